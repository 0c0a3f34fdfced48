"""Keeping a token to its machines. A route that is not listed here is closed to such a token."""

from __future__ import annotations

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from inner_os import Journal
from inner_os.events.streams import machine_of
from inner_os.text import listed
from inner_os.web.documents import Document
from inner_os.web.failures import Forbidden
from inner_os.web.tokens import Token

# By route, the parameter that names its machine or stream.
_NAMED_BY = {"machine": "name", "diagram": "of", "list": "machine"}
_NAMED_BY |= dict.fromkeys(["state", "why", "log", "timers"], "stream")
# These leave out what the token may not see.
_FILTERED = ("me", "groups", "machines", "pending", "inbox", "inbox_proposals")


async def check(journal: Journal, request: Request) -> None:
    token: Token = request.state.token
    if token.machines is None:
        return
    route, query = request.scope["route"].name, request.query_params
    names: list[object] = [None]
    if route in _FILTERED:
        names = [query[key] for key in ("stream", "machine") if key in query]
    elif route in _NAMED_BY:
        names = [query.get(_NAMED_BY[route])]
    elif route in ("submit", "propose") and isinstance(body := await request.json(), dict):
        names = [body.get("stream")]
    elif route in ("proposal", "approve", "reject"):
        asked = await run_in_threadpool(journal.proposal, request.path_params["id"])
        # An approval is of the whole chain.
        names = [asked.stream, *(each["to"] for each in asked.sends if route == "approve")]
    if not all(isinstance(name, str) and token.reaches(machine_of(name)) for name in names):
        said = f"{token.actor}'s token is only for {listed(token.machines)}"
        is_sent_on = route == "approve" and token.reaches(machine_of(str(names[0])))
        raise Forbidden(said + ", and the proposal sends commands to others" * is_sent_on)


def only(request: Request, document: Document, items: str, key: str) -> Document:
    """Less what is of other machines. Such a page may be short, and has no total."""
    token: Token = request.state.token
    if token.machines is None:
        return document
    kept = [each for each in document[items] if token.reaches(machine_of(each[key]))]
    return document | {items: kept} | ({"total": None} if "total" in document else {})
