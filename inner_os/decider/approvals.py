"""Approving and rejecting. Nothing else turns a proposal into a change."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from inner_os import events
from inner_os.decider import commands, definitions, witnesses
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused, Rejected
from inner_os.decider.proposals import Case, cast_vote, outcome_of, why_stale
from inner_os.decider.view import Decision, Request, View
from inner_os.events import streams
from inner_os.machine.days import Day
from inner_os.machine.decide import Refusal, decide, same_but_for_time
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.rules import compile_machine
from inner_os.projections.proposals import APPROVED, PENDING
from inner_os.projections.state import evolve

_WHAT_TO_DO = "reject it and propose again"


class Vote(Request[Proposed | Refused], frozen=True):
    """The first half of `Approve`: one person's approval. `verify` checks each half by itself."""

    proposal: str
    actor: str
    note: str | None
    at: datetime | None
    signer: witnesses.Signer | None


class Enact(Request[Applied | Refused], frozen=True):
    """The second half: the change that a proposal's last approval leads to."""

    proposal: str
    day: Day | None


class Approve(Request[Outcome], frozen=True):
    vote: Vote
    day: Day | None = None


class Reject(Request[Rejected | Refused], frozen=True):
    proposal: str
    actor: str
    note: str | None
    at: datetime | None


def approve(view: View, request: Approve) -> Decision[Outcome]:
    case = Case(view, request.vote.proposal)
    approval = _approval(view, case, request.vote)
    if isinstance(approval, Refused):
        return Decision(approval)
    # Also before the last approval, so that nobody approves what could not be done.
    change = _change(view, case, [*case.approvals, approval], request.day)
    if isinstance(change.outcome, Refused):
        return change
    if approval.status == PENDING:
        return _voted(case, approval)
    return Decision(change.outcome, [(case.stream, approval), *change.events])


def vote(view: View, request: Vote) -> Decision[Proposed | Refused]:
    case = Case(view, request.proposal)
    approval = _approval(view, case, request)
    return Decision(approval) if isinstance(approval, Refused) else _voted(case, approval)


def enact(view: View, request: Enact) -> Decision[Applied | Refused]:
    case = Case(view, request.proposal)
    if case.status != APPROVED:
        return Decision(_refused(view, case, [f"proposal {case.id} is {case.status}"]))
    if stale := _staleness(view, case):
        return Decision(_refused(view, case, stale))
    return _change(view, case, case.approvals, request.day)


def reject(view: View, request: Reject) -> Decision[Rejected | Refused]:
    case = Case(view, request.proposal)
    fields = _cast(view, case, "reject", request)
    if isinstance(fields, Refusal):
        return Decision(_refused(view, case, fields.reasons))
    state, version = _instance(view, case)[:2]
    outcome = Rejected(case.asked.target, state, version, case.id)
    return Decision(outcome, [(case.stream, events.Rejected(**fields))])


def _cast(view: View, case: Case, trigger: str, request: Vote | Reject) -> dict[str, Any] | Refusal:
    """The fields that an `approved` and a `rejected` event share."""
    if case.status != PENDING:
        return Refusal([f"proposal {case.id} is already {case.status}"])
    at, reasons = view.time_of(request.at, case.ballot.at, _instance(view, case).at)
    cast = cast_vote(case.stream, case.ballot, Command(trigger, {}, request.actor, at))
    if isinstance(cast, Refusal):
        return Refusal(reasons + cast.reasons)
    if reasons:
        return Refusal(reasons)
    said = {"actor": request.actor, "at": at, "recorded": view.now, "note": request.note}
    return said | {"status": cast[0], "ballot": cast[1]}


def _approval(view: View, case: Case, request: Vote) -> events.Approved | Refused:
    fields = _cast(view, case, "approve", request)
    reasons = _staleness(view, case) if case.status == PENDING else []
    reasons += fields.reasons if isinstance(fields, Refusal) else []
    reasons += witnesses.why_not_signed(view, request.actor, request.signer)
    if reasons or isinstance(fields, Refusal):
        return _refused(view, case, reasons)
    approval = events.Approved(subject=case.opening.hash.hex(), **fields)
    return witnesses.signed(view, case.stream, approval, request.signer)


def _voted(case: Case, approval: events.Approved) -> Decision[Proposed]:
    outcome = outcome_of(case.stream, case.asked, evolve(case.ballot, [approval]))
    return Decision(outcome, [(case.stream, approval)])


def _staleness(view: View, case: Case) -> list[str]:
    cause = why_stale(view, case.asked)
    return [f"the proposal is stale: {cause}; {_WHAT_TO_DO}"] if cause else []


def _change(
    view: View, case: Case, approvals: list[events.Approved], day: Day | None
) -> Decision[Applied | Refused]:
    """What was asked for, decided again as of the last approval."""
    asked, at = case.asked, approvals[-1].at
    if asked.target.startswith(streams.DEFINITION):
        made = _redefinition(view, asked, at)
    else:
        made = _transition(view, asked, _instance(view, case), at, day)
    if isinstance(made, Refusal):
        return Decision(_refused(view, case, made.reasons))
    (stream, change), *rest = made.events
    change = replace(change, proposal=case.id, witnesses=[each.witness() for each in approvals])
    return Decision(made.outcome, [(stream, change), *rest])


def _redefinition(view: View, asked: events.Proposed, at: datetime) -> Decision[Applied] | Refusal:
    new = compile_machine(asked.args.get("definition", {}))
    if (code := view.code(new.name)) and code.is_same(new):
        new = code
    old = view.machine(streams.machine_of(asked.target))
    if reasons := definitions.reasons_against(view, old, new):
        return Refusal(reasons)
    return definitions.defined(view, old, new, asked.actor, at)


def _transition(
    view: View, asked: events.Proposed, instance: Snapshot, at: datetime, day: Day | None
) -> Decision[Applied] | Refusal:
    stream, outcome = asked.target, Applied(asked.target, asked.dest, instance.version + 1)
    if asked.reverts is not None:
        # There is nothing to decide again: the proposal is not stale, so it still fits.
        undoing = asked.step_fields(at=at, recorded=view.now, version=outcome.version)
        return Decision(outcome, [(stream, events.Applied(**undoing))])
    machine = view.rules(streams.machine_of(stream))
    if machine is not view.stored(machine.name):
        return Refusal([f"Inner OS has a new version of {machine.name}; {_WHAT_TO_DO}"])
    command = Command(asked.trigger, asked.args, asked.actor, at)
    change = decide(machine, stream, instance, command, day)
    if isinstance(change, Refusal):
        return change
    event = commands.applied(view, instance, command, change)
    if not _is_as_asked(asked, event):
        return Refusal([f"the command no longer gives the result proposed; {_WHAT_TO_DO}"])
    return Decision(outcome, [(stream, event), *commands.notes_of(view, stream, command, change)])


def _is_as_asked(asked: events.Proposed, made: events.Applied) -> bool:
    days = (made.day_date or made.at.date()) - (asked.day_date or asked.at.date())
    return (made.transition, made.dest) == (asked.transition, asked.dest) and same_but_for_time(
        asked.changes, made.changes, made.at - asked.at, days
    )


def _instance(view: View, case: Case) -> Snapshot:
    target = case.asked.target
    return view.snapshot(target) or view.machine(streams.machine_of(target)).new_instance()


def _refused(view: View, case: Case, reasons: list[str]) -> Refused:
    target, instance = case.asked.target, _instance(view, case)
    if target.startswith(streams.DEFINITION):
        return Refused(target, instance.state, instance.version, reasons, [])
    return commands.refusal(view.machine(streams.machine_of(target)), target, instance, reasons)
