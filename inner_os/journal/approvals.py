"""Approving and rejecting. Nothing else turns a proposal into a change."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime

from inner_os.journal import clock, commands, definitions, proposals, reverting, witnesses
from inner_os.journal.catalog import Catalog, revision, same_definition
from inner_os.journal.outcomes import Applied, Outcome, Refused, Rejected
from inner_os.journal.session import Session
from inner_os.journal.signing import SigningKey
from inner_os.machine import Machine
from inner_os.machine.days import Day
from inner_os.machine.decide import Change, Refusal, decide, same_but_for_time
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.rules import compile_machine
from inner_os.machine.values import Fields
from inner_os.projections.current_state import recorded_day
from inner_os.projections.entry import (
    APPLIED,
    APPROVED,
    DEFINITION_PREFIX,
    REJECTED,
    Entry,
    machine_of,
)
from inner_os.projections.pending import PENDING

_WHAT_TO_DO = "reject it and propose again"
# Stores a change that has been decided again, given the keys that name its approval.
_Commit = Callable[[Fields], Applied]


def approve(
    session: Session,
    catalog: Catalog,
    proposal: str,
    actor: str,
    note: str | None,
    at: datetime | None,
    key: SigningKey | None,
) -> Outcome:
    case = _Case(session, catalog, proposal, at)
    ballot = case.vote("approve", actor)
    reasons = case.staleness() + (ballot.reasons if isinstance(ballot, Refusal) else [])
    reasons += witnesses.why_not_signed(witnesses.registered(session), actor, key)
    if reasons or isinstance(ballot, Refusal):
        return case.refused(reasons)
    commit = case.redefinition() if case.redefines else case.change()
    if isinstance(commit, Refusal):
        return case.refused(commit.reasons)

    stream = case.request.stream
    witness = {"note": note, "subject": session.row(case.request.position)[5].hex()}
    witnesses.append_signed(session, stream, APPROVED, actor, case.at, witness | ballot, key)
    if ballot["status"] == PENDING:
        return proposals.proposed(session, case.request)
    approvals = [proposals.witness_of(e) for e in session.entries(stream) if e.kind == APPROVED]
    return commit({"proposal": proposals.id_of(stream), "witnesses": approvals})


def reject(
    session: Session,
    catalog: Catalog,
    proposal: str,
    actor: str,
    note: str | None,
    at: datetime | None,
) -> Rejected | Refused:
    case = _Case(session, catalog, proposal, at)
    ballot = case.vote("reject", actor)
    if isinstance(ballot, Refusal):
        return case.refused(ballot.reasons)
    session.append(case.request.stream, REJECTED, actor, case.at, {"note": note} | ballot)
    state, version = case.instance[:2]
    return Rejected(case.target, state, version, proposals.id_of(case.request.stream))


def is_as_asked(
    request: Entry, number: int, dest: str, changes: Fields, at: datetime, day: Day | None
) -> bool:
    """Whether a change made at `at` is the one that a proposal showed."""
    asked = request.body
    then: date = recorded_day(asked).date if "day" in asked else request.at.date()
    days = (day.date if day else at.date()) - then
    return (number, dest) == (asked["transition"], asked["to"]) and same_but_for_time(
        asked["changes"], changes, at - request.at, days
    )


class _Case:
    """A proposal as it stands now, with the instance that it would change."""

    def __init__(self, session: Session, catalog: Catalog, proposal: str, at: datetime | None):
        self.session = session
        self.catalog = catalog
        row = proposals.find(session, proposal)
        self.status = row.status
        self.request = session.request(row)
        self.ballot = session.snapshot(row.stream)
        self.target: str = self.request.body["target"]
        self.redefines = self.target.startswith(DEFINITION_PREFIX)
        self.machine: Machine = catalog.to_read(session, machine_of(self.target))
        self.instance: Snapshot = session.snapshot(self.target) or self.machine.new_instance()
        self.ahead_of_time = clock.too_far_ahead(at, session.now)
        last_vote = self.ballot.at if self.ballot else None
        self.at = at or clock.by_default(session.now, last_vote, self.instance.at)

    def vote(self, trigger: str, actor: str) -> Fields | Refusal:
        stream = self.request.stream
        if self.status != PENDING:
            return Refusal([f"proposal {proposals.id_of(stream)} is already {self.status}"])
        ballot = proposals.vote(stream, self.ballot, Command(trigger, {}, actor, self.at))
        if self.ahead_of_time:
            return Refusal(
                self.ahead_of_time + (ballot.reasons if isinstance(ballot, Refusal) else [])
            )
        return ballot

    def staleness(self) -> list[str]:
        asked = self.request.body
        if self.status != PENDING or not proposals.is_stale(self.session, asked):
            return []
        if revision(self.session, self.machine.name) != asked["revision"]:
            cause = f"{self.machine.name} has been redefined"
        else:
            cause = f"{self.target} has moved on from version {asked['version']}"
        return [f"the proposal is stale: {cause}; {_WHAT_TO_DO}"]

    def change(self) -> _Commit | Refusal:
        asked = self.request.body
        if "reverts" in asked:
            return self._undo
        machine = self.catalog.to_decide(self.session, self.machine.name)
        command = Command(asked["trigger"], asked["args"], asked["actor"], self.at)
        change = decide(machine, self.target, self.instance, command)
        if not isinstance(change, Change):
            return change
        number, dest = change.transition.number, change.dest
        if not is_as_asked(self.request, number, dest, change.fields, self.at, change.day):
            return Refusal([f"the command no longer gives the result proposed; {_WHAT_TO_DO}"])
        return lambda approval: commands.apply(
            self.session, self.target, self.instance, command, change, approval
        )

    def _undo(self, approval: Fields) -> Applied:
        # There is nothing to decide again: the proposal is not stale, so it still fits.
        asked, version = self.request.body, self.instance.version + 1
        body = reverting.undoing_in(asked) | {"version": version} | approval
        self.session.append(self.target, APPLIED, asked["actor"], self.at, body)
        return Applied(self.target, asked["to"], version)

    def redefinition(self) -> _Commit | Refusal:
        asked = self.request.body
        new = compile_machine(asked["args"]["definition"])
        if (code := self.catalog.code(new.name)) and same_definition(code, new):
            new = code
        if reasons := definitions.reasons_against(self.session, self.machine, new):
            return Refusal(reasons)
        return lambda approval: definitions.record(
            self.session, self.machine, new, asked["actor"], self.at, approval
        )

    def refused(self, reasons: list[str]) -> Refused:
        if self.redefines:
            return Refused(self.target, self.instance.state, self.instance.version, reasons, [])
        return commands.refusal(self.machine, self.target, self.instance, reasons)
