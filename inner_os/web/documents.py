"""What the HTTP API and the MCP server say about a journal, as JSON."""

from __future__ import annotations

from collections import Counter
from typing import Any

from inner_os import (
    Applied,
    BadInput,
    Event,
    Journal,
    NotFound,
    Proposal,
    Proposed,
    Refused,
    Rejected,
)
from inner_os.decider.outcomes import flat_outcome
from inner_os.journal import queries
from inner_os.journal.journal import engine_of
from inner_os.journal.views import flat
from inner_os.machine import redefinition, to_svg
from inner_os.machine.people import AGENT_PREFIX, person
from inner_os.web import tokens
from inner_os.web.choices import choices
from inner_os.web.values import plain

Document = dict[str, Any]

PAGE = 100
MAX_PAGE = 1000


def outcome(result: Applied | Proposed | Refused | Rejected) -> Document:
    return dict(plain(flat_outcome(result)))


def machines(journal: Journal) -> Document:
    # Proposals have their own calls, and change only through them.
    names = [name for name in journal.machines() if name != "proposal"]
    return {"machines": [{"name": name, "counts": journal.counts(name)} for name in names]}


def machine(journal: Journal, name: str) -> Document:
    found = journal.machine(name)
    return {
        "name": name,
        "states": list(found.states),
        "counts": journal.counts(name),
        "commands": plain(found.commands),
        "choices": choices(found),
        "allowed_first": found.allowed(found.new_instance()),
        "definition": plain(found.definition),
    }


def state(journal: Journal, stream: str, as_of: str | None, version: int | None) -> Document:
    return dict(plain(journal.state(stream, as_of=as_of, version=version)))


def why(journal: Journal, stream: str, actor: str) -> Document:
    found = journal.why(stream, actor=actor)
    return {**plain(found), "pending": [proposal(journal, each) for each in found.pending]}


def timers(journal: Journal, stream: str | None, limit: int) -> Document:
    """No cursor: the soonest are what matters, and they leave the list as they fire."""
    found = journal.timers(stream, limit=_checked(limit) + 1)
    return {"timers": plain(found[:limit]), "more": len(found) > limit}


def instances(journal: Journal, name: str, limit: int, **query: Any) -> Document:
    page = journal.find(name, limit=_checked(limit), **query)
    return {"instances": plain(page.items), "next": page.next}


def log(
    journal: Journal, stream: str | None, after: int, limit: int, newest_first: bool
) -> Document:
    if stream == tokens.STREAM:
        raise NotFound(f"{tokens.STREAM} is not served")
    served: list[Event] = []
    # No event is before the first, so 0 is the start from either end.
    cursor, wanted = after or None, _checked(limit)
    while True:
        page = journal.log(stream, limit=wanted, after=cursor, newest_first=newest_first)
        served += (event for event in page.items if event.stream != tokens.STREAM)
        is_full = len(page.items) < wanted or len(served) == limit
        cursor, wanted = page.next, limit - len(served)
        if cursor is None or (is_full and served):
            return {"events": [plain(flat(event)) for event in served], "next": cursor}


def groups(journal: Journal) -> Document:
    return {"groups": plain(journal.groups())}


def pending(
    journal: Journal,
    stream: str | None,
    after: str,
    limit: int,
    approver: str | None,
    machine: str | None,
) -> Document:
    asked = _checked(limit) + 1
    found = journal.pending(
        stream, approver=approver, machine=machine, limit=asked, after=after or None
    )
    following = found[limit - 1].id if len(found) > limit else None
    total: int | None = None
    if not (after or following):
        total = len(found)
    elif approver is None:
        with engine_of(journal).read() as session:
            total = queries.count_pending(session, stream, machine)
    proposals = [proposal(journal, each) for each in found[:limit]]
    return {"proposals": proposals, "total": total, "next": following}


def proposal(journal: Journal, asked: Proposal) -> Document:
    """A proposal, with what it would replace as long as it could still be approved."""
    before: Document = {}
    edits: list[str] = []
    if asked.status == "pending" and not asked.stale:
        if "/" in asked.stream:
            before = {name: asked.data[name] for name in asked.changes if name in asked.data}
        else:
            old = journal.machine(asked.stream.partition(":")[2])
            edits = redefinition.edits_asked(old, asked.args)
    by_agent = person(asked.proposer).startswith(AGENT_PREFIX)
    return {**plain(asked), "by_agent": by_agent, "before": plain(before), "edits": edits}


def diagram(journal: Journal, name: str, version: int | None) -> Document:
    """A machine's diagram, or an instance's with its path up to a version."""
    drawn = journal.machine(name.partition("/")[0])
    if "/" not in name:
        return {"svg": to_svg(drawn)}
    instance = journal.state(name, version=version)
    taken: Counter[tuple[str, str]] = Counter()
    reached = 0
    for event in journal.history(name):
        if reached == version:
            break
        details = event.details
        if event.kind in ("applied", "settled") and "moves" in details:
            taken.update((move["from"], move["to"]) for move in details["moves"] if move["to"])
        elif event.kind == "applied":
            # Where each instance lists its own states, its first command comes from none.
            taken[details["from"] or details["to"], details["to"]] += 1
        reached += event.kind == "applied"
    return {"svg": to_svg(drawn, taken=taken, current=instance.state)}


def _checked(limit: int) -> int:
    if not 1 <= limit <= MAX_PAGE:
        raise BadInput(f'"limit" must be from 1 to {MAX_PAGE}')
    return limit
