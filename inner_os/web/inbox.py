"""The pending proposals as one caller sees them: which match, and which they could decide."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Literal

from inner_os import Journal, NotFound, events
from inner_os.decider.approvals import why_not_approve, why_not_reject
from inner_os.decider.proposals import Case
from inner_os.decider.staleness import chain_of, why_stale
from inner_os.events.streams import machine_of
from inner_os.journal import queries
from inner_os.journal.journal import engine_of
from inner_os.journal.session import Session
from inner_os.journal.views import Witness
from inner_os.machine import same_person
from inner_os.text import listed
from inner_os.web import documents
from inner_os.web.documents import Document
from inner_os.web.tokens import Token
from inner_os.web.values import plain

Show = Literal["mine", "own", "stale", "all"]


def matching(
    journal: Journal,
    token: Token,
    show: Show,
    search: str,
    stream: str | None,
    machine: str | None,
    limit: int,
) -> Document:
    """Only ids, so that a client can follow a long queue and read what it shows."""
    words = search.casefold().split()
    with engine_of(journal).read() as session:

        def is_wanted(case: Case) -> bool:
            if not (token.reaches(machine_of(case.asked.target)) and _has(session, case, words)):
                return False
            if show == "mine":
                return not _cannot_approve(session, case, token)
            if show == "own":
                return same_person(case.asked.actor, token.actor)
            return show == "all" or why_stale(session, case.opening) is not None

        approver = token.actor if show == "mine" else None
        cases = queries.pending_cases(session, stream, machine, approver)
        ids = [case.id for case in islice(filter(is_wanted, cases), limit + 1)]
    return {"ids": ids[:limit], "more": len(ids) > limit}


def proposals(journal: Journal, token: Token, ids: Iterable[str]) -> Document:
    """Decided ones too. One whose person has been erased is left out."""
    found = []
    with engine_of(journal).read() as session:
        for each in ids:
            with suppress(NotFound):
                case = Case(session, each)
                if token.reaches(machine_of(case.asked.target)):
                    found.append((queries.proposal(session, case), _standing(session, case, token)))
    return {"proposals": [documents.proposal(journal, asked) | more for asked, more in found]}


def _standing(session: Session, case: Case, token: Token) -> Document:
    last = [*session.records(case.stream)][-1].event if case.status == "rejected" else None
    rejection = None
    if isinstance(last, events.Rejected):
        rejection = Witness(last.actor, last.at, last.note, False)
    role = "propose" if same_person(case.asked.actor, token.actor) else "approve"
    return {
        "rejection": plain(rejection),
        "cannot_approve": _cannot_approve(session, case, token),
        "can_reject": token.may(role) and not why_not_reject(session, case, token.actor),
    }


def _cannot_approve(session: Session, case: Case, token: Token) -> str | None:
    if not token.may("approve"):
        return f"your token has the role {token.role}, which does not approve"
    for terms in chain_of(case.asked) if token.machines else ():
        if not ((to := session.plain_name(terms["to"])) and token.reaches(machine_of(to))):
            return f"it sends to other machines than your token's ({listed(token.machines or ())})"
    return ", and ".join(why_not_approve(session, case, token.actor)) or None


def _has(session: Session, case: Case, words: list[str]) -> bool:
    if not words:
        return True
    asked, instance = case.asked, session.snapshot(case.asked.target)
    said = [case.id, asked.target, asked.trigger, asked.actor, asked.why or None, asked.evidence]
    text = "\n".join(_texts([*said, asked.args, instance and instance.data])).casefold()
    return all(word in text for word in words)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, Decimal) and abs(value.adjusted()) < 100:
        yield f"{value:f}"
    elif value is not None:
        yield str(value)
