"""Approving and rejecting. Nothing else turns a proposal into a change."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from inner_os import events
from inner_os.decider import commands, definitions, witnesses
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused, Rejected
from inner_os.decider.proposals import Case, cast_vote
from inner_os.decider.reverts import undone
from inner_os.decider.revisions import plan
from inner_os.decider.sends import Chain, last_on
from inner_os.decider.staleness import (
    chain_of,
    delays_since,
    is_as_asked,
    rules_of,
    terms_of,
    why_stale,
)
from inner_os.decider.steps import Call, Made, attempt
from inner_os.decider.view import (
    Decision,
    New,
    Overdue,
    Request,
    View,
    let_timers_go_first,
    too_far_back,
)
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.machine import Machine
from inner_os.machine.days import Day
from inner_os.machine.decide import Refusal, same_but_for_time
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.people import same_person
from inner_os.machine.values import Fields
from inner_os.projections.proposals import APPROVED, PENDING

_WHAT_TO_DO = "reject it and propose again"
_OTHER_RESULT = f"the command no longer gives the result proposed; {_WHAT_TO_DO}"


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
    voted = _voted(case, approval)
    if approval.status == PENDING:
        return voted
    # Whatever had to be stored first goes before the approval, which its change follows at once.
    first = next(n for n, (_, event) in enumerate(change.events) if getattr(event, "proposal", 0))
    return Decision(change.outcome, [*change.events[:first], *voted.events, *change.events[first:]])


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
    if trigger == "approve":
        reasons += too_far_back(view.machine(streams.machine_of(case.asked.target)), at, view.now)
    command, ballot = Command(trigger, {}, request.actor, at), case.standing()
    if _may_approve_again(case, request.actor):
        others = [n for n in ballot.data["approvers"] if not same_person(n, request.actor)]
        ballot = ballot._replace(data=ballot.data | {"approvers": others})
    cast = cast_vote(case.stream, ballot, command, case.electorate(voter=request.actor))
    if isinstance(cast, Refusal):
        return Refusal(reasons + cast.reasons)
    if reasons:
        return Refusal(reasons)
    said = {"actor": request.actor, "at": at, "recorded": view.now, "note": request.note}
    if view.strict and not any(rule.group for rule in rules_of(ballot.data)):
        lax = case.electorate()
        lax.strict = False
        said["rules"] = 1 if cast_vote(case.stream, case.ballot, command, lax) == cast else 2
    return said | {"status": cast[0], "ballot": cast[1]}


def _may_approve_again(case: Case, actor: str) -> bool:
    """An approval counts only for the groups that its approver was in when they gave it."""
    earlier = [each.groups for each in case.approvals if same_person(each.actor, actor)]
    if not earlier or earlier[-1] is None or "approvers" not in case.ballot.data:
        return False
    return bool(set(case.groups_of(actor)) - set(earlier[-1])) or not case.unmet()


def could_approve(view: View, case: Case, actor: str) -> bool:
    return not why_not_approve(view, case, actor)


def why_not_approve(view: View, case: Case, actor: str) -> list[str]:
    """As far as this process can tell. The approver may have a key, or code, that it lacks."""
    fields = _cast(view, case, "approve", Vote(case.id, actor, None, None, None))
    if isinstance(fields, Refusal):
        return fields.reasons
    if stale := _staleness(view, case):
        return stale
    with suppress(BadInput, Overdue):
        if streams.is_instance(case.asked.target):
            made = _transition(view, case, _instance(view, case), fields["at"], None)
            return made.reasons if isinstance(made, Refusal) else []
    return []


def why_not_reject(view: View, case: Case, actor: str) -> list[str]:
    fields = _cast(view, case, "reject", Reject(case.id, actor, None, None))
    return fields.reasons if isinstance(fields, Refusal) else []


def _approval(view: View, case: Case, request: Vote) -> events.Approved | Refused:
    fields = _cast(view, case, "approve", request)
    at = request.at or view.now if isinstance(fields, Refusal) else fields["at"]
    let_timers_go_first(view, case.asked.target, at)
    reasons = _staleness(view, case) if case.status == PENDING else []
    reasons += fields.reasons if isinstance(fields, Refusal) else []
    reasons += witnesses.why_not_signed(view, request.actor, request.signer)
    if reasons or isinstance(fields, Refusal):
        return _refused(view, case, reasons)
    if any(rule.group for rule in rules_of(case.standing().data)):
        fields["groups"] = case.groups_of(request.actor)
    if request.signer and witnesses.registered(view)[request.signer.public_key] != request.actor:
        fields["rules"] = events.RULES
    approval = events.Approved(subject=case.opening.hash.hex(), **fields)
    return witnesses.signed(view, case.stream, approval, request.signer)


def _voted(case: Case, approval: events.Approved) -> Decision[Proposed]:
    return Decision(case.outcome(approval), [(case.stream, approval)])


def _staleness(view: View, case: Case) -> list[str]:
    cause = why_stale(view, case.opening)
    return [f"the proposal is stale: {cause}; {_WHAT_TO_DO}"] if cause else []


def _change(
    view: View, case: Case, approvals: list[events.Approved], day: Day | None
) -> Decision[Applied | Refused]:
    """What was asked for, decided again as of the last approval."""
    asked, at = case.asked, approvals[-1].at
    if asked.target.startswith(streams.DEFINITION):
        made = _redefinition(view, case, at)
    else:
        made = _transition(view, case, _instance(view, case), at, day)
    if isinstance(made, Refusal):
        return Decision(_refused(view, case, made.reasons))
    marks = {"proposal": case.id, "witnesses": [each.witness() for each in approvals]}
    kind = events.Applied if streams.is_instance(asked.target) else events.Defined
    marked = [(s, replace(e, **marks) if type(e) is kind else e) for s, e in made.events]
    return Decision(made.outcome, marked)


def _redefinition(view: View, case: Case, at: datetime) -> Decision[Applied] | Refusal:
    asked = case.asked
    stored = definitions.machine_in(asked.args)
    # What is stored is what was approved, whichever code is at hand.
    new = copy(view.with_code(stored))
    new.code = stored.code._replace(upgrade=new.code.upgrade)
    made = plan(view, view.declared(new.name), new, asked.actor, at)
    if made.reasons:
        return Refusal(made.reasons)
    return definitions.defined(view, new, made, asked.actor, at, case.id)


def _transition(
    view: View, case: Case, instance: Snapshot, at: datetime, day: Day | None
) -> Decision[Applied] | Refusal:
    asked, stream = case.asked, case.asked.target
    name = streams.machine_of(stream)
    if asked.reverts is not None:
        return _undoing(view, case, instance, at)
    machine = view.rules(name)
    if not view.machine(name).has_rules:
        return Refusal([f"Inner OS has a new version of {name}; {_WHAT_TO_DO}"])
    call = Call(asked.trigger, asked.args, asked.actor, day=day, due=asked.due)
    made = attempt(view, machine, stream, instance, call, at)
    if isinstance(made, Refusal):
        return made
    terms = terms_of(view, case.opening)
    if isinstance(terms, str) or not is_as_asked(
        view, asked, terms, machine, instance, made.change, at
    ):
        return Refusal([_OTHER_RESULT])
    new = _sent_on(view, asked, machine, instance, call, made) if made.change.sends else made.events
    if isinstance(new, Refusal):
        return new
    last = last_on(stream, new)
    outcome = Applied(stream, last.dest, last.version)
    return Decision(outcome, [*definitions.install(view, machine), *new])


def _sent_on(
    view: View, asked: events.Proposed, machine: Machine, instance: Snapshot, call: Call, made: Made
) -> list[New] | Refusal:
    """The chain, if it is the one proposed. A replay lacks the commands of people since erased."""
    delays = delays_since(asked, made.event.at, view.now, made.change.day)
    shown = [each for each in chain_of(asked) if view.is_live or view.plain_name(each["to"])]

    def is_approved(terms: Fields) -> bool:
        return bool(shown) and same_but_for_time(shown.pop(0), terms, *delays)

    chain = Chain(view, machine, instance, call, made, [], is_approved)
    if refused := view.follow(chain):
        return refused
    return (
        Refusal([_OTHER_RESULT]) if shown and not chain.waiting else [*chain.setup, *chain.events]
    )


def _undoing(
    view: View, case: Case, instance: Snapshot, at: datetime
) -> Decision[Applied] | Refusal:
    """There is nothing to decide again: the proposal is not stale, so it still fits."""
    asked, stream = case.asked, case.asked.target
    fields = asked.step_fields(at=at, recorded=view.now, version=instance.version + 1)
    machine = view.machine(streams.machine_of(stream))
    if isinstance(event := undone(view, machine, stream, instance, events.Applied(**fields)), list):
        return Refusal(event)
    return Decision(Applied(stream, event.dest, event.version), [(stream, event)])


def _instance(view: View, case: Case) -> Snapshot:
    target = case.asked.target
    return view.snapshot(target) or view.machine(streams.machine_of(target)).new_instance()


def _refused(view: View, case: Case, reasons: list[str]) -> Refused:
    target, instance = case.asked.target, _instance(view, case)
    if target.startswith(streams.DEFINITION):
        return Refused(target, instance.state, instance.version, reasons, [])
    return commands.refusal(view.machine(streams.machine_of(target)), target, instance, reasons)
