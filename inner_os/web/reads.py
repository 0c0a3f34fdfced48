"""The routes that any token may call. A stream goes in the query, as an id may be any text."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from inner_os import Journal
from inner_os.journal.journal import engine_of
from inner_os.web import documents, inbox, schemas, scopes
from inner_os.web.documents import MAX_PAGE, PAGE, Document
from inner_os.web.failures import reply
from inner_os.web.values import read_json, types_in

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
After = Annotated[str, Query(description="The `next` of the page before.")]


def routes(journal: Journal) -> APIRouter:
    router = APIRouter(tags=["read"])

    @router.get("/me", response_model=schemas.Caller)
    def me(request: Request) -> Response:
        """Whom the token names, whether approvals must be signed, and how long the journal is."""
        token, must_sign = request.state.token, bool(journal.witnesses())
        with engine_of(journal).read() as session:
            last = session.db.event_sizes(None, None, 1, True)
        caller = {"actor": token.actor, "role": token.role}
        return reply(caller | {"must_sign": must_sign, "position": last[0][0] if last else 0})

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
    def state(
        request: Request, stream: str, as_of: str | None = None, version: int | None = None
    ) -> Response:
        """An instance now, or at a time or a version."""
        return _typed(request, documents.state(journal, stream, as_of, version))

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
        request: Request,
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
        return _typed(request, documents.instances(journal, machine, limit, params=given, **query))

    @router.get("/log", response_model=schemas.Events)
    def log(
        request: Request,
        stream: str | None = None,
        after: Annotated[int, Query(ge=0)] = 0,
        limit: Limit = PAGE,
        newest_first: bool = False,
    ) -> Response:
        """The events past a position: all, or a stream's with those of its proposals."""
        return _typed(request, documents.log(journal, stream, after, limit, newest_first))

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

    @router.get("/inbox", response_model=schemas.Inbox, name="inbox")
    def inbox_(
        request: Request,
        show: inbox.Show = "mine",
        search: Annotated[str, Query(description="Words that must all occur.")] = "",
        stream: str | None = None,
        machine: str | None = None,
        limit: Annotated[int, Query(ge=1, le=100 * MAX_PAGE)] = MAX_PAGE,
    ) -> Response:
        """The ids of pending proposals, oldest first. `mine` are those the caller could approve."""
        token = request.state.token
        return reply(inbox.matching(journal, token, show, search, stream, machine, limit))

    @router.get("/inbox/proposals", response_model=schemas.InboxProposals)
    def inbox_proposals(
        request: Request, ids: Annotated[list[str], Query(alias="id", max_length=PAGE)]
    ) -> Response:
        """Some proposals, each with what the caller could do about it."""
        return _typed(request, inbox.proposals(journal, request.state.token, ids))

    @router.get("/groups", response_model=schemas.Groups)
    def groups() -> Response:
        """The groups. Change one with the commands of the stream inner-os.group/NAME."""
        return reply(documents.groups(journal))

    @router.get("/proposals/{id}", response_model=schemas.Proposal)
    def proposal(id: str) -> Response:
        """One proposal, decided or not."""
        return reply(documents.proposal(journal, journal.proposal(id)))

    return router


def _typed(request: Request, document: Document) -> Response:
    """JSON has a decimal or a time as text, so a client that formats them must ask which are."""
    is_asked = request.headers.get("prefer") == "types"
    return reply(document | {"types": list(types_in(document))} if is_asked else document)
