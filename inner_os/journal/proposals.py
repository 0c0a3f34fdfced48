"""Opening proposals and reading them. `aggregates/proposal.py` has their rules."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from inner_os.aggregates import built_in
from inner_os.errors import NotFound
from inner_os.journal.catalog import revision
from inner_os.journal.outcomes import Proposed
from inner_os.journal.session import Session
from inner_os.journal.views import Proposal, Witness
from inner_os.machine import Approval
from inner_os.machine.approval import stored_rule
from inner_os.machine.decide import Change, Refusal, decide
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.values import Fields, canonical
from inner_os.projections.entry import (
    APPROVED,
    PROPOSAL_PREFIX,
    PROPOSED,
    REPROPOSED,
    Entry,
    machine_of,
)
from inner_os.projections.pending import PENDING, ProposalRow
from inner_os.text import checked_name, show

if TYPE_CHECKING:
    from inner_os.aggregates.proposal import Ballot

# Short enough to type, with no look-alike letters, and sparse enough that a slip hits nothing.
_ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"
_ID_LENGTH = 7


def vote(stream: str, before: Snapshot | None, command: Command) -> Fields | Refusal:
    """What the proposal machine makes of a command, as the keys of the event to record."""
    rules = built_in("proposal")
    assert rules is not None
    decision = decide(rules, stream, before or rules.new_instance(), command)
    if isinstance(decision, Change):
        return {"status": decision.dest, "ballot": decision.fields}
    return decision


def opening_ballot(stream: str, rules: Iterable[Approval], actor: str, at: datetime) -> Fields:
    args = {"rules": [stored_rule(rule) for rule in rules]}
    ballot = vote(stream, None, Command("propose", args, actor, at))
    assert isinstance(ballot, dict)
    return ballot


def open_proposal(
    session: Session,
    request: Fields,
    rules: Iterable[Approval],
    actor: str,
    at: datetime,
    marks: Fields,
) -> Proposed:
    """Store a request, unless the same person has the same one pending.

    `marks` is an idempotency key or an imported row's fingerprint, to recognise a retry by.
    """
    for row in session.proposals_on(request["target"], only_pending=True):
        earlier = session.request(row)
        if not is_stale(session, earlier.body) and same_command(earlier.body, request, actor):
            if marks:
                session.append(earlier.stream, REPROPOSED, actor, at, marks)
            return proposed(session, earlier, repeat=True)
    stream = _unused_stream(session)
    body = request | opening_ballot(stream, rules, actor, at) | marks
    return proposed(session, session.append(stream, PROPOSED, actor, at, body))


def _unused_stream(session: Session) -> str:
    while True:
        letters = (_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(_ID_LENGTH))
        if session.head(stream := f"{PROPOSAL_PREFIX}p{''.join(letters)}") is None:
            return stream


def same_command(body: Fields, command: Fields, actor: str) -> bool:
    def identity(of: Fields) -> bytes:
        given = {name: value for name, value in of["args"].items() if value is not None}
        return canonical([of["trigger"], given, of.get("reverts")])

    return bool(body["actor"] == actor and identity(body) == identity(command))


def is_stale(session: Session, request: Fields) -> bool:
    target = request["target"]
    instance = session.snapshot(target)
    now = (instance.version if instance else 0, revision(session, machine_of(target)))
    return now != (request["version"], request["revision"])


def id_of(stream: str) -> str:
    return stream.removeprefix(PROPOSAL_PREFIX)


def find(session: Session, proposal: str) -> ProposalRow:
    stream = PROPOSAL_PREFIX + id_of(checked_name(proposal, "the proposal's id"))
    if row := session.proposal(stream):
        return row
    raise NotFound(f"there is no proposal {show(proposal)}; `inner-os pending` lists the open ones")


def _ballot(fields: Fields) -> Ballot:
    from inner_os.aggregates.proposal import Ballot

    rules = tuple(Approval(**rule) for rule in fields["rules"])
    return Ballot(fields["proposer"], rules, tuple(fields["approvers"]))


def needs(session: Session, stream: str) -> list[str]:
    snapshot = session.snapshot(stream)
    return _ballot(snapshot.data).needs() if snapshot and snapshot.state == PENDING else []


def proposed(session: Session, request: Entry, *, repeat: bool = False) -> Proposed:
    body, stream = request.body, request.stream
    return Proposed(
        body["target"], body["from"], body["version"], id_of(stream), needs(session, stream), repeat
    )


def witness_of(approval: Entry) -> Fields:
    return {key: approval.body.get(key) for key in ("actor", "at", "note")}


def view(session: Session, row: ProposalRow) -> Proposal:
    request = session.request(row)
    body = request.body
    return Proposal(
        id=id_of(row.stream),
        stream=body["target"],
        trigger=body["trigger"],
        args=body["args"],
        proposer=body["actor"],
        why=body.get("why"),
        stale=row.status == PENDING and is_stale(session, body),
        status=row.status,
        at=request.at,
        source=body["from"],
        dest=body["to"],
        changes=body["changes"],
        evidence=body.get("evidence", {}),
        witnesses=[
            Witness(
                entry.body["actor"], entry.at, entry.body.get("note"), "signature" in entry.body
            )
            for entry in session.entries(row.stream)
            if entry.kind == APPROVED
        ],
        needs=needs(session, row.stream),
        reverts=body.get("reverts"),
    )
