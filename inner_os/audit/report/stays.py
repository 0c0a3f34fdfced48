"""Where instances were and for how long, in each state of a chart by itself."""

from __future__ import annotations

import heapq
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import groupby
from statistics import median
from typing import NamedTuple

from inner_os import events
from inner_os.machine.charts.steps import Course
from inner_os.machine.charts.tree import AND, Chart, History
from inner_os.machine.model import Machine

_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class StateRow(NamedTuple):
    """How many instances are there `now`, and how many seconds the `stays` that have ended took."""

    state: str
    now: int
    stays: int = 0
    median: float = 0
    ninetieth: float = 0
    longest: float = 0


class Waiter(NamedTuple):
    """The seconds since an instance last entered a state, and since its first command."""

    waited: float
    age: float
    stream: str
    state: str


class Waiting(NamedTuple):
    """The instances that have not ended. `ages` has, by state, the sorted seconds spent there."""

    total: int
    ages: dict[str, list[float]]
    longest: list[Waiter]


class Stays:
    """They are measured last, since a later revision may put earlier states under one parent."""

    def __init__(self) -> None:
        # By stream: a time and the number of a set of active states, again and again.
        self.trails: dict[str, array[int]] = {}
        self._sets: list[frozenset[str]] = []
        self._numbers: dict[frozenset[str], int] = {}
        self._histories: dict[str, History] = {}

    def follow(
        self, machine: Machine, stream: str, event: events.Applied | events.Settled | events.Renamed
    ) -> None:
        at = (event.at - _EPOCH) // _TICK
        trail = self.trails.setdefault(stream, array("q"))
        if not isinstance(event, events.Renamed) and event.moves:
            for active in _passed(machine, event, self._histories.get(stream, {})):
                trail.extend((at, self._number(active)))
        trail.extend((at, self._number(machine.active(event.dest))))
        if event.history is not None:
            self._histories[stream] = event.history

    def _number(self, active: frozenset[str]) -> int:
        if active not in self._numbers:
            self._numbers[active] = len(self._sets)
            self._sets.append(active)
        return self._numbers[active]

    def rename(self, moved: Mapping[str, str], tree: Chart) -> None:
        for number, old in enumerate(self._sets):
            new = frozenset(moved.get(state, state) for state in old)
            self._sets[number] = new.union(*(tree.ancestors.get(each, ())[:-1] for each in new))
        self._numbers.clear()

    def rows(self, machine: Machine) -> list[StateRow]:
        now: Counter[str] = Counter()
        stays: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        for trail in self.trails.values():
            since: dict[str, int] = {}
            before = frozenset[str]()
            for at, number in zip(trail[::2], trail[1::2], strict=True):
                after = self._sets[number]
                for state in before - after:
                    # A command may be dated before a redefinition that came ahead of it.
                    stays[state].append(max(at - since[state], 0) / 1e6)
                since |= dict.fromkeys(after - before, at)
                before = after
            now.update(before)
        rows = []
        for state in dict.fromkeys([*machine.states, *now, *sorted(stays)]):
            if times := sorted(stays.get(state, ())):
                spent = median(times), times[math.ceil(0.9 * len(times)) - 1], times[-1]
                rows.append(StateRow(state, now[state], len(times), *spent))
            else:
                rows.append(StateRow(state, now[state]))
        return rows

    def waiting(self, machine: Machine, now: datetime, most: int) -> Waiting:
        end, tree = (now - _EPOCH) // _TICK, machine.tree

        @cache
        def open_states(number: int) -> list[str]:
            """The innermost ones, less regions that are done. None once it has ended."""
            active = self._sets[number]
            leads_on = any(not active.isdisjoint(each) for each in machine.by_trigger.values())
            if active <= machine.final or not (leads_on or machine.states_from):
                return []
            inner = [each for each in sorted(active) if not tree.children.get(each)]
            return [each for each in inner if each not in machine.final] or inner

        ages: dict[str, list[float]] = {state: [] for state in machine.states}
        waiters = []
        for stream, trail in self.trails.items():
            if not (states := open_states(trail[-1])):
                continue
            spent = [max(end - self._entered(trail, state), 0) / 1e6 for state in states]
            for state, seconds in zip(states, spent, strict=True):
                ages.setdefault(state, []).append(seconds)
            waiters.append(Waiter(min(spent), (end - trail[0]) / 1e6, stream, AND.join(states)))
        found = {state: sorted(times) for state, times in ages.items() if times}
        return Waiting(len(waiters), found, heapq.nlargest(most, waiters))

    def _entered(self, trail: array[int], state: str) -> int:
        place = len(trail) - 2
        while place and state in self._sets[trail[place - 1]]:
            place -= 2
        return trail[place]


def _passed(
    machine: Machine, event: events.Applied | events.Settled, history: History
) -> Iterator[frozenset[str]]:
    """The active states after each step of an event but its last."""
    taken = (move for move in event.moves or () if move.dest is not None)
    steps = [list(moves) for _, moves in groupby(taken, lambda move: move.step)]
    if machine.chart is None or len(steps) < 2:
        return
    course = Course(machine, machine.active(event.source), machine.chart.fitting(history))
    for moves in steps[:-1]:
        # They may be of a revision that was left out as damaged.
        if not all(
            m.source in course.active and 0 < m.transition <= len(machine.transitions)
            for m in moves
        ):
            return
        course.move([course.choice(machine.transitions[m.transition - 1], m.source) for m in moves])
        yield course.active
