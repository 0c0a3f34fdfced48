"""The figures of a report, folded from the events while they are verified."""

from __future__ import annotations

import math
from array import array
from collections import Counter, defaultdict, deque
from datetime import datetime
from statistics import median
from typing import NamedTuple

from inner_os import events
from inner_os.events.codec import Record
from inner_os.events.streams import machine_of, proposal_id
from inner_os.journal.catalog import compile_stored
from inner_os.machine import Machine
from inner_os.machine.redefinition import renames

# A page with every row of a large journal would not open. `log` has them all.
MOST_ROWS = 200
# A machine may have a trigger of its own that is called "revert".
REVERT = "(revert)"


class Case(NamedTuple):
    """A proposal, with the approvals and the rejection that it has had."""

    id: str
    opening: Record
    asked: events.Proposed
    votes: list[events.Approved | events.Rejected]


class StateRow(NamedTuple):
    """How many instances are there `now`, and how long the `stays` that have ended took."""

    state: str
    now: int
    stays: int = 0
    median: float = 0
    ninetieth: float = 0
    longest: float = 0


class Figures:
    """One machine's. States go by the names that they have now, and times are in seconds."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.revision = 0
        # By stream: its state, and since when.
        self.instances: dict[str, tuple[str, datetime]] = {}
        self.taken: Counter[tuple[str, str, str]] = Counter()
        self.stays: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.waits: dict[str, list[float]] = {"approved": [], "rejected": []}
        self.decided: deque[Case] = deque(maxlen=MOST_ROWS)
        self.pending: dict[str, Case] = {}

    @property
    def totals(self) -> dict[str, int]:
        decided = {status: len(times) for status, times in self.waits.items()}
        sizes = {"instances": len(self.instances), "pending": len(self.pending)}
        return {"changes": self.taken.total()} | sizes | decided

    def states(self) -> list[StateRow]:
        now, rows = Counter(state for state, _ in self.instances.values()), []
        left = (state for state, times in self.stays.items() if times)
        for state in dict.fromkeys([*self.machine.states, *now, *left]):
            if times := sorted(self.stays.get(state, ())):
                spent = median(times), times[math.ceil(0.9 * len(times)) - 1], times[-1]
                rows.append(StateRow(state, now[state], len(times), *spent))
            else:
                rows.append(StateRow(state, now[state]))
        return rows

    def move(self, stream: str, event: events.Applied) -> None:
        self.taken[event.source, REVERT if event.reverts else event.trigger, event.dest] += 1
        known = self.instances.get(stream)
        if known is None or known[0] != event.dest:
            self.instances[stream] = event.dest, event.at
            if known:
                self.stays[known[0]].append((event.at - known[1]).total_seconds())

    def redefine(self, new: Machine) -> None:
        moved, self.machine = renames(self.machine, new), new
        taken, self.taken = self.taken, Counter()
        for (source, trigger, dest), count in taken.items():
            self.taken[moved.get(source, source), trigger, moved.get(dest, dest)] += count
        for old, name in moved.items():
            self.stays[name].extend(self.stays.pop(old, ()))


class Tally:
    def __init__(self) -> None:
        self.machines: dict[str, Figures] = {}
        self._owners: dict[str, Figures] = {}

    def observe(self, record: Record) -> None:
        """After a damaged event, those that build on it may have nothing to count toward."""
        stream = record.stream
        figures = self._owners.get(stream) or self.machines.get(machine_of(stream))
        match event := record.event:
            case events.Applied() if figures:
                figures.move(stream, event)
            case events.Defined():
                new = compile_stored(record)
                figures = self.machines.setdefault(new.name, Figures(new))
                figures.redefine(new)
                figures.revision = event.version
            case events.Renamed() if figures and stream in figures.instances:
                figures.instances[stream] = event.dest, figures.instances[stream][1]
            case events.Proposed() if figures := self.machines.get(machine_of(event.target)):
                self._owners[stream] = figures
                figures.pending[stream] = Case(proposal_id(stream), record, event, [])
            case events.Approved() | events.Rejected() if figures and stream in figures.pending:
                figures.pending[stream].votes.append(event)
                if event.status in figures.waits:
                    case = self._owners.pop(stream).pending.pop(stream)
                    figures.waits[event.status].append((event.at - case.asked.at).total_seconds())
                    figures.decided.append(case)
