"""A command on an instance: applied, proposed or refused."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import UnsetType

from inner_os import events
from inner_os.decider import definitions, proposals
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused
from inner_os.decider.view import Decision, New, Request, View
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


class Justification(NamedTuple):
    why: str | UnsetType | None
    evidence: Fields | None


class Submit(Request[Outcome], frozen=True):
    """With a `justification`, it is only proposed. `day` is for deciding the past again.

    `row` is an imported row's fingerprint. `checked` says that `args` are as they will be stored.
    """

    stream: str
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

    def instance(self) -> str:
        return self.stream


def submit(view: View, request: Submit) -> Decision[Outcome]:
    stream, trigger, args = request.stream, request.trigger, request.args
    machine = view.rules(stream.partition("/")[0])
    if not request.checked:
        try:
            args, trigger = machine.arguments(trigger, args), str.__str__(trigger)
        except BadInput:
            # A retry is answered even if a redefinition has since dropped its trigger.
            with suppress(BadInput, Conflict):
                if isinstance(args, Mapping) and (first := _first(view, request, args)):
                    return Decision(first)
            raise
    if request.key is not None and (first := _first(view, request, args)):
        return Decision(first)

    instance = view.snapshot(stream) or machine.new_instance()
    new = definitions.install(view, machine) if machine.spec.typed else []
    for name, renamed in new:
        instance = (name == stream and evolve(instance, renamed)) or instance
    if request.expect_version not in (None, instance.version):
        raise Conflict(f"{stream} is at version {instance.version}, not {request.expect_version}")

    at, reasons = view.time_of(request.at, instance.at)
    command = make(Command, (trigger, args, request.actor, at))
    change = decide(machine, stream, instance, command, request.day)
    if isinstance(change, Refusal):
        return Decision(refusal(machine, stream, instance, change.reasons + reasons))
    if reasons:
        return Decision(refusal(machine, stream, instance, reasons))

    event = applied(view, instance, command, change, request.key, request.row)
    rule = change.transition.approval
    if rule is None and request.justification is None:
        new.append((stream, event))
        if change.notes:
            new += notes_of(view, stream, command, change)
        return Decision(Applied(stream, change.dest, event.version), new)
    revision = view.revision(machine.name) + bool(new)
    asked = proposals.propose(
        view, stream, event, revision, [rule or ANYONE], *(request.justification or ())
    )
    return Decision(asked.outcome, [*new, *asked.events])


def applied(
    view: View,
    instance: Snapshot,
    command: Command,
    change: Change,
    key: str | None = None,
    row: str | None = None,
) -> events.Applied:
    trigger, args, actor, at = command
    transition, dest, changes, _, day = change
    return events.Applied(
        actor=actor,
        at=at,
        recorded=view.now,
        trigger=trigger,
        args=args,
        transition=transition.number,
        source=instance.state,
        dest=dest,
        changes=changes,
        day_date=day.date if day else None,
        day_ends=day.ends if day else None,
        dest_named=not day or transition.dest is not None,
        version=instance.version + 1,
        key=key,
        row=row,
    )


def notes_of(view: View, stream: str, command: Command, change: Change) -> list[New]:
    said: dict[str, Any] = {"actor": command.actor, "at": command.at, "recorded": view.now}
    return [(stream, events.Note(type=n.type, data=dict(n.data), **said)) for n in change.notes]


def refusal(machine: Machine, stream: str, instance: Snapshot, reasons: list[str]) -> Refused:
    return Refused(stream, instance.state, instance.version, reasons, machine.allowed(instance))


def _first(view: View, request: Submit, args: Fields) -> Applied | Proposed | None:
    """The outcome that the request's key had, if it has been used."""
    if request.key is None or (record := view.answered(request.key)) is None:
        return None
    first: Applied | Proposed
    step: events.Step
    if isinstance(event := record.event, events.Applied):
        first, step = Applied(record.stream, event.dest, event.version, repeat=True), event
    elif isinstance(event, events.Proposed | events.Reproposed):
        case = proposals.Case(view, record.stream)
        first, step, record = case.outcome(repeat=True), case.asked, case.opening
    else:
        raise needs_rebuild(f"event {record.position} does not have the key {show(request.key)}")
    given = proposals.identity(request.actor, request.trigger, storable(args, "the arguments"))
    if first.stream != request.stream or given != proposals.identity_of(step):
        raise Conflict(
            f"the key {show(request.key)} was already used for another command, in event "
            f"{record.position}; a repeat needs the same stream, trigger, arguments and actor"
        )
    return first
