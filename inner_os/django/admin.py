"""A model's admin page, with the state, commands, approvals and history of its instance."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.contrib.admin.utils import quote, unquote
from django.core import checks
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused, Rejected
from inner_os.django import journal, panel
from inner_os.django.forms import CommandForm
from inner_os.errors import Busy, Conflict, InnerOSError, NotFound
from inner_os.store.transaction import pages_of
from inner_os.text import show

__all__ = ["MachineAdminMixin"]

if TYPE_CHECKING:
    _Base = admin.ModelAdmin[Any]
else:
    _Base = object


class MachineAdminMixin(_Base):
    """Put it before `ModelAdmin`, and name the `machine`."""

    machine: str

    def get_stream(self, obj: Any) -> str:
        return f"{self.machine}/{obj.pk}"

    def get_actor(self, request: HttpRequest) -> str:
        return request.user.get_username()

    def has_command_permission(self, request: HttpRequest, obj: Any, trigger: str) -> bool:
        return self.has_change_permission(request, obj)

    def has_approve_permission(self, request: HttpRequest, obj: Any) -> bool:
        """Also to reject. The machine's own rules come on top of it."""
        return self.has_change_permission(request, obj)

    @admin.display(description="State")
    def machine_state(self, obj: Any) -> str | None:
        """A column for `list_display`."""
        stream = self.get_stream(obj)
        states = getattr(obj, "_inner_os_states", None)
        return (panel.states(self.machine, [stream]) if states is None else states).get(stream)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        if "machine_state" in listing.list_display:
            for rows in pages_of(listing.result_list):
                states = panel.states(self.machine, [*map(self.get_stream, rows)])
                for row in rows:
                    row._inner_os_states = states
        return listing

    def check(self, **kwargs: Any) -> list[checks.CheckMessage]:
        found = super().check(**kwargs)
        if not isinstance(getattr(self, "machine", None), str):
            wanted = '`machine` must be the name of a machine, such as "order".'
            found.append(checks.Error(wanted, obj=type(self), id="inner_os.E002"))
        return found

    def get_urls(self) -> list[URLPattern]:
        def route(name: str, view: Callable[..., HttpResponse]) -> URLPattern:
            guarded = self.admin_site.admin_view(require_POST(view))
            own = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
            return path(f"<path:object_id>/{name}/", guarded, name=own)

        return [route("submit", self._submit), route("decide", self._decide), *super().get_urls()]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        response = super().render_change_form(request, context, *args, **kwargs)
        row = context.get("original")
        if isinstance(response, TemplateResponse) and row and not context.get("is_popup"):
            if request.method == "POST":
                # A form with errors has edited the row in memory, perhaps its key too.
                row = self.get_object(request, unquote(context["object_id"])) or row
            # Ours extends whichever template the project would have had.
            base = response.resolve_template(response.template_name)
            more = {"inner_os_base": base, "panel": self._panel(request, row, {})}
            response.context_data = (response.context_data or {}) | more
            response.template_name = "admin/inner_os/change_form.html"
        return response

    def _panel(
        self, request: HttpRequest, row: Any, sent: dict[str, CommandForm]
    ) -> dict[str, Any]:
        urls = {f"{name}_url": self._url(name, row) for name in ("submit", "decide", "change")}
        try:
            return urls | panel.of(
                self.get_stream(row),
                self.get_actor(request),
                lambda trigger: self.has_command_permission(request, row, trigger),
                may_decide=self.has_approve_permission(request, row),
                sent=sent,
                before=request.GET.get("events_before", ""),
            )
        except InnerOSError as error:
            # The row's own form still works.
            return urls | {"error": str(error)}

    def _url(self, name: str, row: Any) -> str:
        view = f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}"
        return reverse(view, args=[quote(row.pk)], current_app=self.admin_site.name)

    def _row(self, request: HttpRequest, object_id: str) -> Any:
        row = self.get_object(request, unquote(object_id))
        if not self.has_view_or_change_permission(request, row):
            raise PermissionDenied
        if row is None:
            raise Http404
        return row

    def _submit(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row, trigger = self._row(request, object_id), request.POST.get("trigger", "")
        if not self.has_command_permission(request, row, trigger):
            raise PermissionDenied
        version = request.POST.get("version", "")
        if not (version.isascii() and version.isdigit() and len(version) < 19):
            raise BadRequest("a command's form carries the version that it showed")
        stream, sent = self.get_stream(row), {}
        try:
            form = CommandForm(journal().machine(self.machine).signature(trigger), request.POST)
            sent[trigger], problem = form, f"{trigger} was not sent. Correct its arguments below."
            if form.is_valid():
                actor, args = self.get_actor(request), form.arguments()
                done = journal().submit(
                    stream, trigger, args, actor=actor, expect_version=int(version)
                )
                if not isinstance(done, Refused):
                    return self._report(request, row, trigger, done)
                problem = _sentence(trigger, done)
        except Conflict:
            problem = f"{stream} has changed since you saw it, so {trigger} was not sent."
        except InnerOSError as error:
            problem = _fault(error)
        # Not a redirect, which would lose what was typed.
        self.message_user(request, problem, messages.ERROR)
        context = self.admin_site.each_context(request) | {"opts": self.opts, "original": row}
        context |= {"title": str(row), "panel": self._panel(request, row, sent)}
        request.current_app = self.admin_site.name
        return TemplateResponse(request, "admin/inner_os/command.html", context)

    def _decide(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row, choice = self._row(request, object_id), request.POST.get("decision")
        if not self.has_approve_permission(request, row):
            raise PermissionDenied
        if choice not in ("approve", "reject"):
            raise BadRequest(f"a decision is approve or reject, not {show(choice)}")
        decide = journal().approve if choice == "approve" else journal().reject
        try:
            asked = journal().proposal(request.POST.get("proposal", ""))
            # Permission for this row is none for another's proposals, or for a redefinition.
            if asked.stream != self.get_stream(row):
                raise Http404
            note = request.POST.get("note") or None
            done = decide(asked.id, actor=self.get_actor(request), note=note)
        except NotFound:
            raise Http404 from None
        except InnerOSError as error:
            self.message_user(request, _fault(error), messages.ERROR)
            return HttpResponseRedirect(self._url("change", row))
        if isinstance(done, Proposed):
            self.message_user(request, "Your approval is stored.", messages.SUCCESS)
        return self._report(request, row, asked.trigger, done)

    def _report(
        self, request: HttpRequest, row: Any, trigger: str, done: Outcome | Rejected
    ) -> HttpResponse:
        levels = {"refused": messages.ERROR, "proposed": messages.WARNING}
        level = levels.get(done.outcome, messages.SUCCESS)
        self.message_user(request, _sentence(trigger, done), level)
        return HttpResponseRedirect(self._url("change", row))


def _sentence(trigger: str, done: Outcome | Rejected) -> str:
    match done:
        case Applied():
            return f"Applied {trigger}: {done.stream} is {done.state}."
        case Proposed():
            return f"Nothing changes yet: {trigger} needs {', and '.join(done.needs)}."
        case Refused():
            return f"Refused: {'; '.join(done.reasons)}."
        case Rejected():
            return f"Rejected {trigger}."


def _fault(error: InnerOSError) -> str:
    if isinstance(error, Busy):
        return "The journal was busy, and nothing was stored. Try again."
    return f"It failed: {error}"
