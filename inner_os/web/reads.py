"""The routes that any token may call. A stream goes in the query, as an id may be any text."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from inner_os import Journal
from inner_os.web import documents, schemas, scopes
from inner_os.web.documents import MAX_PAGE, PAGE
from inner_os.web.failures import reply
from inner_os.web.values import read_json

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
After = Annotated[str, Query(description="The `next` of the page before.")]


def routes(journal: Journal) -> APIRouter:
    router = APIRouter(tags=["read"])

    @router.get("/me", response_model=schemas.Caller)
    def me(request: Request) -> Response:
        """Whom the token names, and whether this journal's approvals must be signed."""
        token, must_sign = request.state.token, bool(journal.witnesses())
        return reply({"actor": token.actor, "role": token.role, "must_sign": must_sign})

    @router.get("/machines", response_model=schemas.Machines)
    def machines(request: Request) -> Response:
        """The machines, with how many instances are in each state."""
        return reply(scopes.only(request, documents.machines(journal), "machines", "name"))

    @router.get("/machine", response_model=schemas.Machine)
    def machine(name: str) -> Response:
        """A machine's states, its commands' arguments and its definition."""
        return reply(documents.machine(journal, name))

    @router.get("/diagram", response_model=schemas.Diagram)
    def diagram(of: str, version: int | None = None) -> Response:
        """The diagram of a machine, or of a stream with the path that it took."""
        return reply(documents.diagram(journal, of, version))

    @router.get("/state", response_model=schemas.Instance)
    def state(stream: str, as_of: str | None = None, version: int | None = None) -> Response:
        """An instance now, or at a time or a version."""
        return reply(documents.state(journal, stream, as_of, version))

    @router.get("/why", response_model=schemas.Why)
    def why(request: Request, stream: str) -> Response:
        """What each trigger would do for the caller now, and what the instance waits for."""
        return reply(documents.why(journal, stream, request.state.token.actor))

    @router.get("/timers", response_model=schemas.Timers)
    def timers(stream: str | None = None, limit: Limit = PAGE) -> Response:
        """The timers that wait, soonest first."""
        return reply(documents.timers(journal, stream, limit))

    @router.get("/list", response_model=schemas.Instances, name="list")
    def list_(
        machine: str,
        state: str | None = None,
        after: After = "",
        limit: Limit = PAGE,
        where: Annotated[str | None, Query(examples=["data.total > least"])] = None,
        params: Annotated[str, Query(description="Values for names in `where`, as JSON.")] = "{}",
        order_by: Annotated[str, Query(examples=["-data.total", "since", "at"])] = "stream",
    ) -> Response:
        """A machine's instances of which `where` holds, by default in the order of their names."""
        query = {"state": state, "where": where or None, "order_by": order_by, "after": after}
        given = read_json(params.encode(errors="replace"), '"params"')
        return reply(documents.instances(journal, machine, limit, params=given, **query))

    @router.get("/log", response_model=schemas.Events)
    def log(
        stream: str | None = None,
        after: Annotated[int, Query(ge=0)] = 0,
        limit: Limit = PAGE,
        newest_first: bool = False,
    ) -> Response:
        """The events past a position: all, or a stream's with those of its proposals."""
        return reply(documents.log(journal, stream, after, limit, newest_first))

    @router.get("/pending", response_model=schemas.Proposals)
    def pending(
        request: Request,
        stream: str | None = None,
        after: After = "",
        limit: Limit = PAGE,
        approver: Annotated[str | None, Query(alias="for")] = None,
        machine: str | None = None,
    ) -> Response:
        """The undecided proposals, oldest first. With `for`, those that person could approve."""
        found = documents.pending(journal, stream, after, limit, approver, machine)
        return reply(scopes.only(request, found, "proposals", "stream"))

    @router.get("/groups", response_model=schemas.Groups)
    def groups() -> Response:
        """The groups. Change one with the commands of the stream inner-os.group/NAME."""
        return reply(documents.groups(journal))

    @router.get("/proposals/{id}", response_model=schemas.Proposal)
    def proposal(id: str) -> Response:
        """One proposal, decided or not."""
        return reply(documents.proposal(journal, journal.proposal(id)))

    return router
