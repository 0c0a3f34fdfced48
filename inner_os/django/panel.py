"""What the admin shows of an instance. It only reads, and templates escape all of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from inner_os.cli.log import explained, summary
from inner_os.cli.output import appended_text, effects_text, fields_text, value_text
from inner_os.django import journal
from inner_os.django.forms import CommandForm
from inner_os.errors import NotFound
from inner_os.events.streams import checked_machine_of
from inner_os.journal import outlook
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import engine_of
from inner_os.journal.views import Proposal

_EVENTS_SHOWN = 50
# `find` looks up so many streams by name, and would scan for more.
_STREAMS_AT_ONCE = 100


def states(machine: str, streams: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for start in range(0, len(streams), _STREAMS_AT_ONCE):
        wanted = {"shown": list(streams[start : start + _STREAMS_AT_ONCE])}
        try:
            page = journal().find(machine, where="stream in shown", params=wanted, limit=None)
        except NotFound:
            # It is not defined yet, which a row's own page says.
            break
        found |= {each.stream: _innermost(each.active) for each in page.items}
    return found


def _innermost(active: Sequence[str]) -> str:
    return " + ".join(path.rpartition("/")[2] for path in active)


def of(
    stream: str,
    actor: str,
    may_submit: Callable[[str], bool],
    *,
    may_decide: bool,
    sent: Mapping[str, CommandForm],
    before: str,
) -> dict[str, Any]:
    """`sent` has a form to show again, and `before` is where the history's page starts."""
    machine, now = journal().machine(checked_machine_of(stream)), engine_of(journal()).now()
    try:
        # First, so that whatever comes after it makes the forms' version too old.
        instance, timers = journal().state(stream), journal().timers(stream)
    except NotFound:
        instance, timers = None, []
    # As `why` gives them, but a row's first command has no instance yet.
    with engine_of(journal()).trial() as trial:
        verdicts = outlook.verdicts(trial, stream, actor_or_default(actor))
    pending = journal().pending(stream)
    mine = {each.id for each in journal().pending(stream, approver=actor)} if pending else set()
    return {
        "stream": stream,
        "instance": instance,
        "version": instance.version if instance else 0,
        "data": _texts(instance.data if instance else {}),
        "timers": [(each, each.due <= now) for each in timers],
        "commands": [
            (each, sent.get(each.trigger) or CommandForm(machine.signature(each.trigger)))
            for each in verdicts
            if each.verdict != "blocked" and may_submit(each.trigger)
        ],
        "proposals": [_proposal(each) | {"may_approve": each.id in mine} for each in pending],
        "may_decide": may_decide,
        "must_sign": bool(pending and journal().witnesses()),
        **(_history(stream, before) if instance or journal().proposals(stream) else {}),
    }


def _texts(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, v if isinstance(v, str) else value_text(v)) for name, v in fields.items()]


def _proposal(asked: Proposal) -> dict[str, Any]:
    sends = (
        f"{each['trigger']} {fields_text(each['args'], None)} to {each['to'] or 'someone erased'}"
        + effects_text(each)
        for each in asked.sends
    )
    facts = {
        "Why": asked.why,
        "Evidence": fields_text(asked.evidence, None),
        "Arguments": fields_text(asked.args, None),
        "Moves": asked.source != asked.dest and f"{asked.source} → {asked.dest}",
        "Sets": fields_text(asked.changes, None),
        "Appends": appended_text(asked.appended, None),
        "Sends": "; ".join(sends),
        "Undoes": asked.reverts,
        "Approved by": ", ".join(
            each.actor + (f" ({each.note})" if each.note else "") for each in asked.witnesses
        ),
        "Needs": asked.awaits,
        "Stale": asked.stale_because,
    }
    return {"asked": asked, "facts": [each for each in facts.items() if each[1]]}


def _history(stream: str, before: str) -> dict[str, Any]:
    after = int(before) if before.isascii() and before.isdigit() and len(before) < 19 else None
    page = journal().log(stream, limit=_EVENTS_SHOWN, after=after, newest_first=True)
    events = list(explained(journal(), reversed(page.items)))
    return {"history": [(each, summary(each)) for each in reversed(events)], "older": page.next}
