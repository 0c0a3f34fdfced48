"""The figures of a report, folded from the events while they are verified."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict, deque
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from inner_os.journal.format import MALFORMED
from inner_os.machine import Machine
from inner_os.machine.redefinition import renames
from inner_os.machine.rules import compile_machine
from inner_os.projections import entry as kinds
from inner_os.projections.entry import Entry, machine_of

# A page with every row of a large journal would not open. `log` has them all.
MOST_ROWS = 200
# A machine may have a trigger of its own that is called "revert".
REVERT = "(revert)"


class Case(NamedTuple):
    """A proposal, with the approvals and the rejection that it has had."""

    request: Entry
    votes: list[Entry]

    def waited(self) -> float:
        return (self.votes[-1].at - self.request.at).total_seconds()


class Figures:
    """One machine's. States go by the names that they have now, and times are in seconds."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.revision = 0
        # By stream: its state, and since when.
        self.instances: dict[str, tuple[str, datetime]] = {}
        self.taken: Counter[tuple[str, str, str]] = Counter()
        self.stays: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.waits: dict[str, list[float]] = {kinds.APPROVED: [], kinds.REJECTED: []}
        self.decided: deque[Case] = deque(maxlen=MOST_ROWS)
        self.pending: dict[str, Case] = {}

    def move(self, entry: Entry) -> None:
        source, dest = "" + entry.body["from"], "" + entry.body["to"]
        trigger = REVERT if "reverts" in entry.body else "" + entry.body["trigger"]
        self.taken[source, trigger, dest] += 1
        known = self.instances.get(entry.stream)
        if known is None or known[0] != dest:
            at = entry.at
            self.instances[entry.stream] = dest, at
            if known:
                self.stays[known[0]].append((at - known[1]).total_seconds())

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

    def observe(self, entry: Entry) -> None:
        # After a damaged event, the ones that build on it may have nothing to count toward.
        with suppress(*MALFORMED):
            self._take(entry)

    def _take(self, entry: Entry) -> None:
        kind, stream, body = entry.kind, entry.stream, entry.body
        if kind == kinds.APPLIED:
            self.machines[stream.partition("/")[0]].move(entry)
        elif kind == kinds.DEFINED:
            new = compile_machine(body["definition"])
            figures = self.machines.setdefault(new.name, Figures(new))
            figures.redefine(new)
            figures.revision = body["version"]
        elif kind == kinds.RENAMED:
            instances = self.machines[machine_of(stream)].instances
            instances[stream] = body["to"], instances[stream][1]
        elif kind == kinds.PROPOSED:
            figures = self._owners[stream] = self.machines[machine_of(body["target"])]
            figures.pending[stream] = Case(entry, [])
        elif kind in (kinds.APPROVED, kinds.REJECTED):
            figures = self._owners[stream]
            figures.pending[stream].votes.append(entry)
            if body["status"] in figures.waits:
                case = self._owners.pop(stream).pending.pop(stream)
                figures.waits[body["status"]].append(case.waited())
                figures.decided.append(case)
