"""Proposing to undo an approved change. The undoing is one more event; nothing is removed."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from inner_os import events
from inner_os.decider import commands, proposals
from inner_os.decider.outcomes import Proposed, Refused
from inner_os.decider.staleness import rules_of
from inner_os.decider.view import Decision, Request, View, too_far_back
from inner_os.events import streams
from inner_os.projections.proposals import APPROVED


class Revert(Request[Proposed | Refused], frozen=True):
    proposal: str
    actor: str
    why: str | None
    at: datetime | None


def revert(view: View, request: Revert) -> Decision[Proposed | Refused]:
    case = proposals.Case(view, request.proposal)
    target = case.asked.target
    machine = view.machine(streams.machine_of(target))
    instance = view.snapshot(target) or machine.new_instance()
    at, reasons = view.time_of(request.at, instance.at)

    reasons += too_far_back(machine, at, view.now)
    last = None
    if case.asked.transition is None:
        reasons.append("only a transition can be reverted; propose the change that you want")
    elif not machine.spec.revertible:
        reasons.append(f"{machine.name} is not revertible")
    elif case.status != APPROVED:
        reasons.append(f"proposal {case.id} is {case.status}, so there is nothing to undo")
    elif not (last := view.last_change(target)) or last[1].proposal != case.id:
        reasons.append(
            f"{target} has changed since proposal {case.id}; only its last change can go"
        )
    if instance.at and at < instance.at:
        reasons.append(f"the time {at.isoformat()} is before the last event of {target}")
    if reasons or last is None:
        return Decision(commands.refusal(machine, target, instance, reasons))

    before, change = last
    was, earlier = change.source, machine.data | (before.data if before else {})
    if machine.states_from and before is None:
        # It cannot go back to having no states.
        earlier[machine.states_from] = own = machine.own_states(instance)
        was = own[0] if own else was
    was = machine.spec.renamed.get(was, was)
    if not machine.states_from and was not in machine.rank:
        gone = f"{was}, where {target} was, is no longer a state"
        return Decision(commands.refusal(machine, target, instance, [gone]))
    undoing = events.Applied(
        actor=request.actor,
        at=at,
        recorded=view.now,
        trigger="revert",
        args={},
        reverts=case.id,
        source=instance.state,
        dest=was,
        changes={name: earlier[name] for name in change.changes if name in earlier},
        version=instance.version + 1,
    )
    rules = original = proposals.without_watch(rules_of(case.asked.ballot))
    if view.strict:
        rules = proposals.rules_of_revert(machine, instance, was, original)
    more: dict[str, Any] = {"why": request.why} | (
        {} if rules == original else {"rules": events.RULES}
    )
    return proposals.propose(view, target, undoing, view.revision(machine.name), rules, **more)
