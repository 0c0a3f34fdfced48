"""A command on an instance: applied, proposed or refused."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from inner_os import events
from inner_os.decider import definitions, proposals
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused
from inner_os.decider.sends import Chain, last_on
from inner_os.decider.staleness import chain_rules, emitted
from inner_os.decider.steps import Call, Made, attempt
from inner_os.decider.view import Decision, New, Overdue, Request, View, too_far_back
from inner_os.errors import BadInput, Conflict
from inner_os.events import streams
from inner_os.events.codec import needs_rebuild
from inner_os.machine import Machine
from inner_os.machine.approval import ANYONE
from inner_os.machine.decide import Refusal
from inner_os.machine.model import Snapshot
from inner_os.machine.people import TIMER
from inner_os.machine.timers import first_due, spent
from inner_os.machine.values import Fields, storable
from inner_os.projections.state import evolve
from inner_os.text import show

# A command that is applied now is answered by its event.
Answer = events.Applied | Outcome


class Submit(Request[list[Answer]], frozen=True):
    """Commands on one instance, each decided on the result of the last.

    The outcomes may end early, at a proposal, a key, a timer or a send, which all go by the view.
    Submit the rest once those so far are written.
    """

    stream: str
    calls: Sequence[Call]

    def instance(self) -> str:
        return self.stream


def submit(view: View, request: Submit) -> Decision[list[Answer]]:
    stream = request.stream
    machine = view.rules(stream.partition("/")[0])
    instance = view.snapshot(stream) or machine.new_instance()
    if setup := definitions.install(view, machine):
        instance = evolve(instance, [event for name, event in setup if name == stream]) or instance
    outcomes: list[Answer] = []
    new: list[New] = []
    event = None
    for call in request.calls:
        if event:
            instance, event = evolve(instance, (event,)) or instance, None
        if not call.checked:
            call = _checked(view, machine, stream, call)
        if call.key is not None and (first := _first(view, stream, call)):
            outcomes.append(first)
            break
        at, reasons = view.time_of(call.at, instance.at)
        if (
            instance.timers
            and not call.due
            and (due := first_due(instance.timers, min(at, view.now)))
        ):
            if call.row and call.trigger == due[0].trigger:
                # The log has the timer's own row.
                call = replace(call, due=due[1])
            elif outcomes:
                break
            else:
                raise Overdue(stream, *due)
        if call.expect_version is not None and call.expect_version != instance.version:
            raise Conflict(f"{stream} is at version {instance.version}, not {call.expect_version}")
        if call.row is None and call.due is None:
            reasons += _why_not_from_a_caller(view, machine, call, at)

        made = attempt(view, machine, stream, instance, call, at)
        if type(made) is not Made or reasons:
            reasons = (made.reasons if isinstance(made, Refusal) else []) + reasons
            outcomes.append(refusal(machine, stream, instance, reasons))
            continue
        if made.change.rules or made.change.sends or call.justification:
            if not outcomes:
                return _with_others(view, machine, instance, call, made, setup)
            break
        outcomes.append(event := made.event)
        new += made.events
        if call.key is not None:
            break
    return Decision(outcomes, [*setup, *new] if new else ())


def _why_not_from_a_caller(view: View, machine: Machine, call: Call, at: datetime) -> list[str]:
    if call.actor == TIMER and view.strict:
        return [f"only a timer that is due acts as {TIMER}"]
    return too_far_back(machine, at, view.now) if machine.backdate is not None else []


def _with_others(
    view: View, machine: Machine, instance: Snapshot, call: Call, made: Made, setup: list[New]
) -> Decision[list[Answer]]:
    """A command that is sent on, or proposed, or both."""
    stream, new, terms = made.events[0][0], made.events, list[Fields]()
    if made.change.sends:
        chain = Chain(view, machine, instance, call, made, setup)
        if refused := view.follow(chain):
            return Decision([refusal(machine, stream, instance, refused.reasons)])
        setup, new, terms = chain.setup, chain.events, chain.terms
    own = made.change.rules
    if not (rules := [*dict.fromkeys([*own, *chain_rules(terms)])]) and not call.justification:
        return Decision([last_on(stream, new)], [*setup, *new])

    more: dict[str, Any] = call.justification._asdict() if call.justification else {}
    if own and all(rule.watch is not None for rule in own):
        data = machine.data | instance.data
        more["watched"] = {name: data[name] for rule in own for name in rule.watch or ()}
        more["emits"] = emitted(view, made.change)
    if terms:
        more["emits"] = more.get("emits", {}) | {"chain": terms}
    revision = definitions.revision_after(view, setup, streams.DEFINITION + machine.name)
    asked = proposals.propose(view, stream, made.event, revision, rules or [ANYONE], **more)
    new = list(asked.events)
    if call.due:
        timers, at = spent(instance.timers, call.trigger, call.due), made.event.at
        fired = events.Scheduled(actor=events.SYSTEM, at=at, recorded=view.now, timers=timers)
        new.append((stream, fired))
    return Decision([asked.outcome], [*setup, *new] if new else ())


def _checked(view: View, machine: Machine, stream: str, call: Call) -> Call:
    try:
        args = machine.arguments(call.trigger, call.args)
    except BadInput:
        # A retry is answered even if a redefinition has since dropped its trigger.
        with suppress(BadInput, Conflict):
            if isinstance(call.args, Mapping) and _first(view, stream, call):
                return call
        raise
    return replace(call, trigger=str.__str__(call.trigger), args=args)


def refusal(machine: Machine, stream: str, instance: Snapshot, reasons: list[str]) -> Refused:
    return Refused(stream, instance.state, instance.version, reasons, machine.allowed(instance))


def _first(view: View, stream: str, call: Call) -> Applied | Proposed | None:
    """The outcome that the command's key had, if it has been used."""
    if call.key is None or (record := view.answered(call.key)) is None:
        return None
    first: Applied | Proposed
    step: events.Step
    if isinstance(event := record.event, events.Applied):
        last = last_on(record.stream, [(record.stream, event), *view.sent_after(record)])
        first, step = Applied(record.stream, last.dest, last.version, repeat=True), event
    elif isinstance(event, events.Proposed | events.Reproposed):
        case = proposals.Case(view, record.stream)
        first, step, record = case.outcome(repeat=True), case.asked, case.opening
    else:
        raise needs_rebuild(f"event {record.position} does not have the key {show(call.key)}")
    given = proposals.identity(call.actor, call.trigger, storable(call.args, "the arguments"))
    if first.stream != stream or given != proposals.identity_of(step):
        raise Conflict(
            f"the key {show(call.key)} was already used for another command, in event "
            f"{record.position}; a repeat needs the same stream, trigger, arguments and actor"
        )
    return first
