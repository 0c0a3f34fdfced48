"""The routes that change the journal. The actor is always the token's."""

import shlex
from collections.abc import Callable, Coroutine, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator

from inner_os import Applied, Conflict, Journal, Proposed, Refused, Rejected, RolledBack
from inner_os.machine import same_person
from inner_os.web import documents, schemas
from inner_os.web.failures import Forbidden, NotJSON, reply
from inner_os.web.tokens import Token
from inner_os.web.values import arguments, read_json


def _as_sent(header: str) -> str:
    """Headers are read as Latin-1, which browsers send. curl sends the terminal's UTF-8."""
    with suppress(UnicodeError):
        return header.encode("latin-1").decode()
    return header


Key = Annotated[
    Annotated[str, AfterValidator(_as_sent)] | None,
    Header(alias="Idempotency-Key", description="A repeat with it gives the first outcome."),
]
_STATUSES = {"applied": 200, "rejected": 200, "proposed": 202, "refused": 422}
_OUTCOMES: dict[int | str, dict[str, Any]] = {
    200: {"model": schemas.Outcome, "description": "Applied, or rejected"},
    202: {"model": schemas.Outcome, "description": "Proposed: it waits for approval"},
    422: {"model": schemas.Outcome, "description": "Refused: nothing was stored"},
}


class _ExactRoute(APIRoute):
    """FastAPI's own reading would round a decimal, and keep the last of two equal keys."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            if body := await request.body():
                kind = request.headers.get("content-type", "").partition(";")[0]
                if kind.strip().lower() != "application/json":
                    raise NotJSON('send the body as JSON, with "Content-Type: application/json"')
                request = _ReadRequest(request, body)
            return await handle(request)

        return handle_exactly


class _ReadRequest(Request):
    def __init__(self, request: Request, body: bytes) -> None:
        super().__init__(request.scope, request.receive)
        self._bytes, self._document = body, read_json(body)

    async def body(self) -> bytes:
        return self._bytes

    async def json(self) -> Any:
        return self._document


def routes(journal: Journal, shell_options: Sequence[str]) -> APIRouter:
    """`shell_options` lead the command line to this journal, for an approver who must sign."""
    router = APIRouter(tags=["write"], route_class=_ExactRoute, responses=_OUTCOMES)

    def command(body: schemas.Command) -> tuple[str, str, dict[str, Any]]:
        args = arguments(journal, body.stream, body.trigger, body.args, body.text_args)
        return body.stream, body.trigger, args

    @router.post("/submit")
    def submit(request: Request, body: schemas.Submission, key: Key = None) -> Response:
        """Apply a command, or propose it if it needs approval. Role: submit."""
        actor = _actor(request, "submit")
        asked, at = command(body), body.at
        send = partial(
            journal.submit, *asked, actor=actor, at=at, key=key, expect_version=body.expect_version
        )
        if body.dry_run:
            return _reply(send(dry_run=True), dry_run=True)
        # A refusal ends a transaction with RolledBack, but is still the reply.
        with suppress(RolledBack), journal.transaction() if body.why else nullcontext():
            if body.why and isinstance(send(dry_run=True), Proposed):
                outcome = journal.propose(*asked, actor=actor, why=body.why, at=at, key=key)
            else:
                outcome = send()
        return _reply(outcome)

    @router.post("/propose")
    def propose(request: Request, body: schemas.Suggestion, key: Key = None) -> Response:
        """Ask for a command. Nothing changes until it is approved. Role: propose."""
        actor, asked, expected = _actor(request, "propose"), command(body), body.expect_version
        with suppress(RolledBack), nullcontext() if expected is None else journal.transaction():
            outcome = journal.propose(
                *asked, actor=actor, why=body.why, evidence=body.evidence, at=body.at, key=key
            )
            if expected not in (None, outcome.version) and not getattr(outcome, "repeat", False):
                raise Conflict(f"{body.stream} is at version {outcome.version}, not {expected}")
        return _reply(outcome)

    @router.post("/proposals/{id}/approve")
    def approve(request: Request, id: str, body: schemas.Decision | None = None) -> Response:
        """Add an approval. Refused once the journal has witness keys. Role: approve."""
        actor, given = _actor(request, "approve"), body or schemas.Decision()
        outcome = journal.approve(id, actor=actor, note=given.note, at=given.at)
        if isinstance(outcome, Refused) and journal.witnesses():
            asked = journal.proposal(id)
            if asked.status == "pending" and not asked.stale:
                words = ["inner-os", "approve", asked.id, *shell_options, "--actor", actor]
                words += ["--note", given.note] if given.note else []
                return _reply(outcome, command=f"{shlex.join(words)} --key-file ~/.ssh/id_ed25519")
        return _reply(outcome)

    @router.post("/proposals/{id}/reject")
    def reject(request: Request, id: str, body: schemas.Decision | None = None) -> Response:
        """Close a proposal. Role: approve, or propose for one's own."""
        actor, given = _actor(request, "propose"), body or schemas.Decision()
        if not same_person(journal.proposal(id).proposer, actor):
            _actor(request, "approve")
        return _reply(journal.reject(id, actor=actor, note=given.note, at=given.at))

    return router


def timer_routes(journal: Journal) -> APIRouter:
    """Apart from the others, whose replies are all outcomes."""
    router = APIRouter(tags=["write"], route_class=_ExactRoute)

    @router.post("/tick", response_model=schemas.Fired)
    def tick(request: Request, body: schemas.Tick | None = None) -> Response:
        """Fire the timers that are due, under their own actor. Role: submit."""
        _actor(request, "submit")
        return reply({"fired": journal.tick(at=body.at if body else None)})

    return router


def _actor(request: Request, role: str) -> str:
    token: Token = request.state.token
    if not token.may(role):
        raise Forbidden(f"this needs the role {role}, and {token.actor}'s token has {token.role}")
    return token.actor


def _reply(outcome: Applied | Proposed | Refused | Rejected, **more: object) -> Response:
    return reply(documents.outcome(outcome) | more, _STATUSES[outcome.outcome])
