"""One command on one instance, as events. Submitting, sending and approving all come here."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct, UnsetType
from msgspec.structs import replace

from inner_os import events
from inner_os.decider.invariants import held_to_invariants
from inner_os.decider.notes import is_reserved_note
from inner_os.decider.schedules import with_timers
from inner_os.decider.view import New, View
from inner_os.machine import Machine
from inner_os.machine.days import Day
from inner_os.machine.decide import Change, Refusal, decide
from inner_os.machine.model import Command, RuleFault, Snapshot, make
from inner_os.machine.values import Fields

_POSES = "its note would pass for one of Inner OS's own records; give it another type"


class Justification(NamedTuple):
    why: str | UnsetType | None
    evidence: Fields | None


class Call(Struct, frozen=True, gc=False):
    """A command. With a `justification` it is only proposed. `day` is for deciding the past again.

    `checked` says that `args` are as they will be stored. `row` is an imported row's fingerprint.
    `due` makes it that timer's command, and `rounds` are those of the timer that led to it.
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
    due: datetime | None = None
    rounds: int = 0


class Made(NamedTuple):
    """What a command would store, whether or not it needs approval. `events` begin with `event`."""

    event: events.Applied
    change: Change
    events: list[New]


def attempt(
    view: View, machine: Machine, stream: str, instance: Snapshot, call: Call, at: datetime
) -> Made | Refusal:
    command = make(Command, (call.trigger, call.args, call.actor, at))
    change = decide(machine, stream, instance, command, view, call.day, call.due)
    if isinstance(change, Refusal):
        return change
    transition, dest, changes, notes, day, rules, moves, history, sends, appended = change
    event = events.Applied(
        actor=call.actor,
        at=at,
        recorded=view.now,
        trigger=call.trigger,
        args=call.args,
        transition=transition.number,
        source=instance.state,
        dest=dest,
        changes=changes,
        version=instance.version + 1,
        key=call.key,
        row=call.row,
        appended=appended,
    )
    if moves or sends or call.due:
        event = replace(event, moves=moves, history=history, due=call.due, sent=len(sends))
    if day:
        is_named = dest != instance.state or transition.dest is not None
        event = replace(event, day_date=day.date, day_ends=day.ends, dest_named=is_named)
    if machine.invariants or machine.remembered:
        if isinstance(held := held_to_invariants(machine, instance, event, bool(rules)), list):
            return Refusal(held)
        event = held
    if machine.timed:
        try:
            event = with_timers(machine, stream, instance, event, call.rounds)
        except RuleFault as fault:
            return Refusal(list(map(str, fault.args)))
    new: list[New] = [(stream, event)]
    for note in notes:
        if view.strict and is_reserved_note(stream, note.type, note.data):
            return Refusal([_POSES])
        said: dict[str, Any] = {"actor": call.actor, "at": at, "recorded": view.now}
        new.append((stream, events.Note(type=note.type, data=dict(note.data), **said)))
    return make(Made, (event, change, new))
