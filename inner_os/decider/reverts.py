"""Proposing to undo an approved change. The undoing is one more event; nothing is removed."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from inner_os import events
from inner_os.decider import commands, proposals
from inner_os.decider.invariants import held_to_invariants
from inner_os.decider.outcomes import Proposed, Refused
from inner_os.decider.schedules import with_timers
from inner_os.decider.staleness import rules_of
from inner_os.decider.view import Decision, Request, View, let_timers_go_first, too_far_back
from inner_os.events import streams
from inner_os.machine import Machine
from inner_os.machine.charts.tree import AND, History, leaves_of
from inner_os.machine.model import AUTOMATIC, RuleFault, Snapshot
from inner_os.machine.timers import follows_data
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
    let_timers_go_first(view, target, at)

    reasons += too_far_back(machine, at, view.now)
    last = None
    if case.asked.transition is None:
        reasons.append("only a transition can be reverted; propose the change that you want")
    elif not machine.spec.revertible:
        reasons.append(f"{machine.name} is not revertible")
    elif case.asked.sent:
        reasons.append(f"proposal {case.id} sends other commands, so it cannot be reverted")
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
    was = _as_renamed(machine, was)
    history = before.history or {} if before else {}
    is_revised = case.asked.revision != view.revision(machine.name)
    if why := why_no_way_back(machine, target, was, history, before is None, is_revised):
        return Decision(commands.refusal(machine, target, instance, [why]))
    undoing = events.Applied(
        actor=request.actor,
        at=at,
        recorded=view.now,
        trigger="revert",
        args={},
        reverts=case.id,
        source=instance.state,
        dest=was,
        changes={n: earlier[n] for n in change.changes | (change.appended or {}) if n in earlier},
        version=instance.version + 1,
        history=None if history == (instance.history or {}) else history,
    )
    if isinstance(made := undone(view, machine, target, instance, undoing), list):
        return Decision(commands.refusal(machine, target, instance, made))
    rules = original = proposals.without_watch(rules_of(case.asked.ballot))
    if view.strict:
        rules = proposals.rules_of_revert(machine, instance, was, original, change.moves or ())
    more: dict[str, Any] = {"why": request.why} | (
        {} if rules == original else {"rules": events.RULES}
    )
    return proposals.propose(view, target, undoing, view.revision(machine.name), rules, **more)


def undone(
    view: View, machine: Machine, stream: str, instance: Snapshot, event: events.Applied
) -> events.Applied | list[str]:
    """A revert's event, with the approved data and the timers that it leaves. Or why not."""
    if len(machine.invariants) < len(machine.spec.invariants) or follows_data(machine):
        machine = view.rules(machine.name)
    if machine.remembered and (last := view.last_change(stream)) and last[1].approved is not None:
        event = replace(event, approved=(last[0] and last[0].approved) or {})
    held = held_to_invariants(machine, instance, event, False)
    try:
        return held if isinstance(held, list) else with_timers(machine, stream, instance, held)
    except RuleFault as fault:
        return list(map(str, fault.args))


def _as_renamed(machine: Machine, state: str) -> str:
    renamed = machine.spec.renamed
    if machine.chart is None:
        return renamed.get(state, state)

    def now(path: str) -> str:
        for old, new in renamed.items() if path not in machine.rank else ():
            _, found, rest = f"/{path}/".partition(f"/{old}/")
            if found:
                return f"{new}/{rest}".rstrip("/")
        return path

    return AND.join(map(now, leaves_of(state)))


def why_no_way_back(
    machine: Machine, target: str, was: str, history: History, is_first: bool, is_revised: bool
) -> str | None:
    tree = machine.tree
    if machine.states_from:
        return None
    if not tree.is_configuration(was) or tree.fitting(history) != history:
        return f"{was}, where {target} was, is no longer a state"
    first = machine.active(was)
    acts = first & {state for _, state in machine.spec.actions()}
    may_move = machine.chart and machine.candidates(Snapshot(was, 1, {}), AUTOMATIC)
    if is_first and (acts or may_move):
        return f"the command that made {target} also entered its first states, so it cannot go"
    if is_revised and may_move:
        return f"{machine.name} has been redefined since, and {target} might not rest in {was}"
    return None
