"""The figures of a report, folded from the events while they are verified."""

from __future__ import annotations

from collections import Counter, deque
from typing import NamedTuple

from inner_os import events
from inner_os.audit.past import Past
from inner_os.audit.report.stays import Stays
from inner_os.events.codec import Record
from inner_os.events.streams import machine_of, proposal_id
from inner_os.journal.catalog import compile_stored
from inner_os.machine import Machine
from inner_os.machine.charts.tree import AND, ROOT, leaves_of
from inner_os.machine.model import AUTOMATIC, arrows
from inner_os.machine.redefinition import edits_asked, renames
from inner_os.machine.values import Fields

# A page with every row of a large journal would not open. `log` has them all.
MOST_ROWS = 200
# A machine may have a trigger of its own that is called "revert".
REVERT = "(revert)"


class Case(NamedTuple):
    """A proposal, with the approvals and the rejection that it has had.

    `edits` are a redefinition's. `data` is the instance's when it was decided.
    """

    id: str
    opening: Record
    asked: events.Proposed
    votes: list[events.Approved | events.Rejected]
    edits: list[str]
    data: Fields | None = None


def moved_by(event: events.Step | events.Settled) -> list[tuple[str, str]]:
    """The transitions that it takes. A revert has none, and gives the regions that it changes."""
    before, after = leaves_of(event.source), leaves_of(event.dest)
    left = AND.join(state for state in before if state not in after)
    entered = AND.join(state for state in after if state not in before)
    return arrows(left or event.source, entered or event.dest, event.moves)


class Figures:
    """One machine's. States go by the names that they have now, and times are in seconds."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.revision = 0
        self.changes = 0
        # By source, trigger and destination.
        self.taken: Counter[tuple[str, str, str]] = Counter()
        self.stays = Stays()
        self.waits: dict[str, list[float]] = {"approved": [], "rejected": []}
        self.decided: deque[Case] = deque(maxlen=MOST_ROWS)
        self.pending: dict[str, Case] = {}

    @property
    def totals(self) -> dict[str, int]:
        decided = {status: len(times) for status, times in self.waits.items()}
        sizes = {"instances": len(self.stays.trails), "pending": len(self.pending)}
        return {"changes": self.changes} | sizes | decided

    def taken_by_parent(self) -> dict[str, list[tuple[tuple[str, str, str], int]]]:
        """Under the parent or region of each one's source, and there the commonest first."""
        tree = self.machine.tree
        groups: dict[str, list[tuple[tuple[str, str, str], int]]] = {s: [] for s in tree.children}
        for step, times in self.taken.most_common():
            groups[tree.specs[step[0]].parent if step[0] in tree.rank else ROOT].append(
                (step, times)
            )
        return {parent: steps for parent, steps in groups.items() if steps}

    def move(self, stream: str, event: events.Applied | events.Settled) -> None:
        self.stays.follow(self.machine, stream, event)
        moves, trigger, asked = event.moves or (), AUTOMATIC, None
        if isinstance(event, events.Applied):
            self.changes += 1
            trigger = REVERT if event.reverts else event.trigger
            # The step that took the command. The others were automatic.
            asked = next((move.step for move in moves if move.transition == event.transition), None)
            if not moves:
                self.taken.update((source, trigger, dest) for source, dest in moved_by(event))
        for move in moves:
            if move.dest is not None:
                self.taken[
                    move.source, trigger if move.step == asked else AUTOMATIC, move.dest
                ] += 1

    def redefine(self, new: Machine) -> None:
        old, self.machine, moved = self.machine.tree, new, renames(self.machine, new)
        self.stays.rename(moved, new.tree)

        def renamed(states: str) -> str:
            return AND.join(dict.fromkeys(moved.get(each, each) for each in old.split(states)))

        taken, self.taken = self.taken, Counter()
        for (source, trigger, dest), count in taken.items():
            self.taken[_as_defined(new, renamed(source), trigger, renamed(dest))] += count


def _as_defined(machine: Machine, source: str, trigger: str, dest: str) -> tuple[str, str, str]:
    """A revision may make the same move from or to a parent of the states that it joined."""
    tree, offers = machine.tree, machine.by_trigger.get(trigger, {})
    ways = [
        (above, trigger, step.target(above))
        for above in (source, *tree.ancestors.get(source, ()))
        for step in offers.get(above, ())
    ]
    if (source, trigger, dest) not in ways:
        for way in ways:
            if way[2] in (dest, *tree.ancestors.get(dest, ())):
                return way
    return source, trigger, dest


class Tally:
    def __init__(self) -> None:
        self.machines: dict[str, Figures] = {}
        self._owners: dict[str, Figures] = {}
        # The view that has folded each event before it is observed.
        self.past: Past | None = None

    def data_of(self, figures: Figures, stream: str) -> Fields:
        """None of a person's, since erasure does not reach the page."""
        if figures.machine.spec.personal:
            return {}
        instance = self.past and self.past.snapshot(stream)
        return figures.machine.data | (instance.data if instance else {})

    def observe(self, record: Record) -> None:
        """After a damaged event, those that build on it may have nothing to count toward."""
        stream = record.stream
        figures = self._owners.get(stream) or self.machines.get(machine_of(stream))
        match event := record.event:
            case events.Applied() | events.Settled() if figures:
                figures.move(stream, event)
            case events.Defined():
                new = compile_stored(record)
                figures = self.machines.setdefault(new.name, Figures(new))
                figures.redefine(new)
                figures.revision = event.version
            case events.Renamed() if figures and stream in figures.stays.trails:
                figures.stays.follow(figures.machine, stream, event)
            case events.Proposed() if figures := self.machines.get(machine_of(event.target)):
                self._owners[stream] = figures
                edits = [] if "/" in event.target else edits_asked(figures.machine, event.args)
                figures.pending[stream] = Case(proposal_id(stream), record, event, [], edits)
            case events.Approved() | events.Rejected() if figures and stream in figures.pending:
                figures.pending[stream].votes.append(event)
                if event.status in figures.waits:
                    case = self._owners.pop(stream).pending.pop(stream)
                    figures.waits[event.status].append((event.at - case.asked.at).total_seconds())
                    data = self.data_of(figures, case.asked.target)
                    figures.decided.append(case._replace(data=data))
