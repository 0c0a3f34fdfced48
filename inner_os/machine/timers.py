"""An instance's timers: which it has, when each is due, and who may take a timed transition."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from operator import attrgetter

from msgspec.structs import replace

from inner_os.machine.model import Context, Machine, Move, RuleFault, Snapshot, Timer, Transition
from inner_os.machine.times import plain_time
from inner_os.text import show

Timers = tuple[Timer, ...]
# A stay can last for ever, so it cannot keep every time that it has fired for.
_FIRINGS_KEPT = 16


def waiting(timers: Timers | None) -> list[Timer]:
    """Those that will fire, in order."""
    live = [each for each in timers or () if each.due and each.due not in each.fired]
    return sorted(live, key=attrgetter("due")) if len(live) > 1 else live


def first_due(timers: Timers | None, by: datetime) -> tuple[Timer, datetime] | None:
    for timer in waiting(timers):
        return (timer, timer.due) if timer.due and timer.due <= by else None
    return None


def spent(timers: Timers | None, trigger: str, due: datetime) -> Timers:
    """Alternatives, and regions, that are due together fire as one command."""
    return tuple(
        replace(each, fired=(*each.fired, due)[-_FIRINGS_KEPT:])
        if (each.trigger, each.due) == (trigger, due) and due not in each.fired
        else each
        for each in timers or ()
    )


def timer_of(
    machine: Machine, timers: Timers | None, step: Transition, source: str
) -> Timer | None:
    key = step.trigger, source, machine.timed.get(step.number)
    return next((t for t in timers or () if (t.trigger, t.source, t.rank) == key), None)


def is_due_at(
    machine: Machine, instance: Snapshot, step: Transition, source: str, due: datetime
) -> bool:
    """A timer takes only the transitions that it was set for."""
    timer = timer_of(machine, instance.timers, step, source)
    return timer is not None and timer.due == due


def too_early(
    machine: Machine, instance: Snapshot, step: Transition, source: str, at: datetime
) -> list[str]:
    """Why nobody may ask for a timed transition yet."""
    if step.number not in machine.timed:
        return []
    timer = timer_of(machine, instance.timers, step, source)
    if timer is None or timer.due is None:
        return [f"{show(step.trigger)} waits for its timer, which is not set"]
    if timer.due in timer.fired and timer.due <= at:
        return []
    return [f"{show(step.trigger)} waits for its timer, which is due at {timer.due.isoformat()}"]


def entered(
    machine: Machine, before: Snapshot, state: str, number: int | None, moves: Sequence[Move] | None
) -> Collection[str]:
    """The states that a change entered, for the first time or again. It may have been forged."""
    after, steps = machine.active(state), dict(enumerate(machine.transitions, 1))
    if not before.version:
        return after
    found = set(after - machine.active(before.state))
    if (chart := machine.chart) is None:
        return after if number in steps and steps[number].dest is not None else found
    history = chart.fitting(before.history or {})
    for move in moves or ():
        step = steps.get(move.transition)
        if step and move.dest and step.dest is not None and move.source in step.sources:
            targets = chart.targets(chart.split(step.target(move.source)), history)
            domain = chart.domain(move.source, targets)
            found.update(each for each in after if domain in chart.ancestors[each])
    return found


def follows_data(machine: Machine) -> bool:
    """Whether it has a `due`, which unlike `after` takes its rules to work out."""
    return any(machine.transitions[number - 1].after is None for number in machine.timed)


def timed_in(machine: Machine, state: str) -> Iterator[tuple[Transition, str]]:
    """Each timed transition, with each of its sources that is active."""
    active = machine.active(state)
    for number in machine.timed:
        step = machine.transitions[number - 1]
        for source in [state] if machine.states_from else step.sources:
            if source in active:
                yield step, source


def rescheduled(
    machine: Machine,
    instance: Snapshot,
    context: Context,
    stays: Mapping[str, datetime],
    rounds: int = 0,
) -> Timers:
    """The timers of an instance that has changed, but still has its old ones. Or RuleFault.

    `stays` says when a state was entered, for each `after` that must be worked out anew.
    `rounds` counts the timers that have led to this change with no time passing.
    """
    timers = []
    for step, source in timed_in(machine, instance.state):
        old = timer_of(machine, instance.timers, step, source)
        if step.due:
            due = _instant(step.due(machine.data | instance.data, context), step.trigger)
        elif step.after is not None and source in stays:
            due = stays[source] + step.after if stays[source] < _LAST - step.after else None
        else:
            due = old.due if old else None
        if old is None or old.due != due:
            is_at_once = due is not None and due <= context.at
            rank, fired = machine.timed[step.number], old.fired if old else ()
            old = Timer(step.trigger, source, due, rank, fired, (rounds + 1) * is_at_once)
        timers.append(old)
    return tuple(timers)


_FIRST, _LAST = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _instant(value: object, trigger: str) -> datetime | None:
    if value is None:
        return None
    if not isinstance(value, date):
        raise RuleFault(f'"due" of {show(trigger)} gave {show(value)}, not a time, a date or null')
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return plain_time(max(moment, _FIRST).astimezone(UTC)) if moment < _LAST else None
