"""Keeping an instance's timers in step with its changes, and with its machine's revisions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec.structs import replace

from inner_os import events
from inner_os.machine import Context, Machine
from inner_os.machine.model import Snapshot, Timer
from inner_os.machine.timers import (
    Timers,
    entered,
    follows_data,
    rescheduled,
    spent,
    timed_in,
    timer_of,
)
from inner_os.projections.state import evolve

# When each active state was last entered.
Stays = dict[str, datetime]


def _context(machine: Machine, stream: str, state: str, at: datetime) -> Context:
    context = Context(state, events.SYSTEM, at, at.date())
    context._machine, context._stream = machine, stream
    return context


def entered_by(machine: Machine, before: Snapshot, event: events.Applied | events.Settled) -> Stays:
    number = event.transition if isinstance(event, events.Applied) else None
    return dict.fromkeys(entered(machine, before, event.dest, number, event.moves), event.at)


def is_a_move(event: events.Event | None) -> bool:
    """Whether it is a command that entered a state, as far as can be told without its machine."""
    return isinstance(event, events.Applied) and (event.source != event.dest or event.version == 1)


def with_timers(
    machine: Machine, stream: str, before: Snapshot, event: events.Applied, rounds: int = 0
) -> events.Applied:
    """The event, with the timers that it leaves if they differ. RuleFault if a `due` fails."""
    had = before.timers or ()
    # Most timers lead to a state that has none, where there is nothing to work out.
    if not any(timed_in(machine, event.dest)):
        return replace(event, timers=()) if had else event
    stays = entered_by(machine, before, event)
    kept = spent(had, event.trigger, event.due) if event.due else had
    after = before._replace(
        state=event.dest,
        data=event.data_after(before.data),
        timers=tuple(each for each in kept if each.source not in stays),
    )
    context = _context(machine, stream, event.dest, event.at)
    timers = rescheduled(machine, after, context, stays, rounds)
    return event if timers == had else replace(event, timers=timers)


def stays_after(
    machine: Machine, moved: Mapping[str, str], stays: Stays, before: Snapshot, event: events.Event
) -> Stays:
    """`machine` is the revision in force, and `moved` has the states that it renamed."""
    if isinstance(event, events.Applied | events.Settled):
        known = stays | entered_by(machine, before, event)
    elif isinstance(event, events.Renamed):
        known = {moved.get(state, state): since for state, since in stays.items()}
        # A new parent has been active for as long as any state in it.
        for state, since in sorted(known.items(), key=lambda each: each[1]):
            for above in machine.tree.ancestors.get(state, ()):
                known.setdefault(above, since)
    else:
        return stays
    return {state: known.get(state, event.at) for state in machine.active(event.dest)}


def timers_changed(old: Machine, new: Machine) -> bool:
    """Whether an instance that a revision leaves alone could have other timers under it."""

    def rules(machine: Machine) -> object:
        steps = [each for each in machine.spec.transitions if each.timer()]
        data = machine.data if follows_data(machine) else None
        code = (machine.code[:2], machine.spec.version) if any(s.due_code for s in steps) else None
        return [(each.trigger, each.source, each.timer()) for each in steps], data, code

    return rules(old) != rules(new)


class Rescheduling:
    """An instance's timers under a revision. `moved` has the states that it renames."""

    def __init__(self, old: Machine, new: Machine, moved: Mapping[str, str], at: datetime) -> None:
        self._new, self._moved, self._at = new, moved, at
        self._delays = {
            (step.trigger, rank): step.after
            for number, rank in old.timed.items()
            for step in [old.transitions[number - 1]]
        }

    def needs_stays(self, instance: Snapshot, changes: list[events.Known]) -> bool:
        """They take its whole history to find, so a delay that is as it was is left alone."""
        new, after = self._new, evolve(instance, changes) or instance
        return any(
            after.state != instance.state
            or any(isinstance(each, events.Settled) for each in changes)
            or timer_of(new, instance.timers, step, source) is None
            or self._delays.get((step.trigger, new.timed[step.number])) != step.after
            for step, source in timed_in(new, after.state)
            if step.after is not None
        )

    def timers(
        self, stream: str, instance: Snapshot, changes: Iterable[events.Known], stays: Stays
    ) -> Timers:
        """`changes` are the revision's other events on it. RuleFault if a `due` fails."""
        new, name = self._new, self._moved.get
        had: Iterable[Timer] = [
            replace(each, source=name(each.source, each.source)) for each in instance.timers or ()
        ]
        for event in changes:
            if isinstance(event, events.Settled):
                again = entered_by(new, instance, event)
                had = [each for each in had if each.source not in again]
            stays = stays and stays_after(new, self._moved, stays, instance, event)
            instance = evolve(instance, [event]) or instance
        context = _context(new, stream, instance.state, self._at)
        return rescheduled(new, instance._replace(timers=tuple(had)), context, stays)
