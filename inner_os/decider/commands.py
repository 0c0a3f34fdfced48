"""A command on an instance: applied, proposed or refused."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct, UnsetType
from msgspec.structs import replace

from inner_os import events
from inner_os.decider import definitions, proposals
from inner_os.decider.notes import is_reserved_note
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused
from inner_os.decider.staleness import emitted
from inner_os.decider.view import Decision, New, Request, View, too_far_back
from inner_os.errors import BadInput, Conflict
from inner_os.events.codec import needs_rebuild
from inner_os.machine import Machine
from inner_os.machine.approval import ANYONE
from inner_os.machine.days import Day
from inner_os.machine.decide import Change, Refusal, decide
from inner_os.machine.model import Command, Snapshot, make
from inner_os.machine.values import Fields, storable
from inner_os.projections.state import evolve
from inner_os.text import show

_POSES = "its note would pass for one of Inner OS's own records; give it another type"


class Justification(NamedTuple):
    why: str | UnsetType | None
    evidence: Fields | None


# A command that is applied now is answered by its event.
Answer = events.Applied | Outcome


class Call(Struct, frozen=True, gc=False):
    """A command. With a `justification` it is only proposed. `day` is for deciding the past again.

    `checked` says that `args` are as they will be stored. `row` is an imported row's fingerprint.
    """

    trigger: str
    args: Fields
    actor: str
    at: datetime | None = None
    checked: bool = False
    row: str | None = None
    key: str | None = None
    expect_version: int | None = None
    justification: Justification | None = None
    day: Day | None = None


class Submit(Request[list[Answer]], frozen=True):
    """Commands on one instance, each decided on the result of the last.

    The outcomes may end early, at a proposal or a key, which are looked up in the view. Submit the
    rest once those so far are written.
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
        if call.expect_version is not None and call.expect_version != instance.version:
            raise Conflict(f"{stream} is at version {instance.version}, not {call.expect_version}")

        at, reasons = view.time_of(call.at, instance.at)
        if machine.backdate is not None and call.row is None:
            reasons += too_far_back(machine, at, view.now)
        command = make(Command, (call.trigger, call.args, call.actor, at))
        change = decide(machine, stream, instance, command, view, call.day)
        if type(change) is not Change or reasons:
            reasons = (change.reasons if isinstance(change, Refusal) else []) + reasons
            outcomes.append(refusal(machine, stream, instance, reasons))
            continue

        if (
            change.notes
            and view.strict
            and any(is_reserved_note(stream, n.type, n.data) for n in change.notes)
        ):
            outcomes.append(refusal(machine, stream, instance, [_POSES]))
            continue

        event = applied(view, instance, command, change, call.key, call.row)
        if change.rules or call.justification:
            if outcomes:
                # A pending proposal is compared with the view, which lacks this batch so far.
                break
            revision = view.revision(machine.name) + any(
                type(e) is events.Defined for _, e in setup
            )
            more = call.justification._asdict() if call.justification else {}
            if change.rules and all(rule.watch is not None for rule in change.rules):
                data = machine.data | instance.data
                more |= {
                    "watched": {n: data[n] for rule in change.rules for n in rule.watch or ()},
                    "emits": emitted(change.notes),
                }
            asked = proposals.propose(
                view, stream, event, revision, change.rules or [ANYONE], **more
            )
            outcomes.append(asked.outcome)
            new += asked.events
            break
        outcomes.append(event)
        new.append((stream, event))
        if change.notes:
            new += notes_of(view, stream, command, change)
        if call.key is not None:
            break
    return Decision(outcomes, [*setup, *new] if new else ())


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


def applied(
    view: View,
    instance: Snapshot,
    command: Command,
    change: Change,
    key: str | None = None,
    row: str | None = None,
) -> events.Applied:
    trigger, args, actor, at = command
    transition, dest, changes, _, day, _, moves, history = change
    event = events.Applied(
        actor=actor,
        at=at,
        recorded=view.now,
        trigger=trigger,
        args=args,
        transition=transition.number,
        source=instance.state,
        dest=dest,
        changes=changes,
        version=instance.version + 1,
        key=key,
        row=row,
    )
    if moves:
        event = replace(event, moves=moves, history=history)
    if day is None:
        return event
    is_named = dest != instance.state or transition.dest is not None
    return replace(event, day_date=day.date, day_ends=day.ends, dest_named=is_named)


def notes_of(view: View, stream: str, command: Command, change: Change) -> list[New]:
    said: dict[str, Any] = {"actor": command.actor, "at": command.at, "recorded": view.now}
    return [(stream, events.Note(type=n.type, data=dict(n.data), **said)) for n in change.notes]


def refusal(machine: Machine, stream: str, instance: Snapshot, reasons: list[str]) -> Refused:
    return Refused(stream, instance.state, instance.version, reasons, machine.allowed(instance))


def _first(view: View, stream: str, call: Call) -> Applied | Proposed | None:
    """The outcome that the command's key had, if it has been used."""
    if call.key is None or (record := view.answered(call.key)) is None:
        return None
    first: Applied | Proposed
    step: events.Step
    if isinstance(event := record.event, events.Applied):
        first, step = Applied(record.stream, event.dest, event.version, repeat=True), event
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
