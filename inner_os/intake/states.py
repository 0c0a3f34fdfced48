"""A log of states: which trigger takes an instance to the state that a row names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache

from inner_os.decider.steps import Call, Made, attempt
from inner_os.decider.timers import Fire
from inner_os.errors import BadInput
from inner_os.events import Applied
from inner_os.intake.columns import simplified
from inner_os.intake.rows import Log
from inner_os.intake.values.cells import Row
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.charts.steps import Run
from inner_os.machine.decide import Refusal
from inner_os.machine.model import RuleFault, Snapshot
from inner_os.machine.timers import first_due
from inner_os.text import listed, show, unknown

States = frozenset[str]


class Router:
    """It asks the decider where each trigger would lead, and stores only timers that are due."""

    def __init__(self, session: Session, machine: Machine, log: Log, prefer: Sequence[str]) -> None:
        self._session, self._machine, self._log = session, machine, log
        self._prefer = [prefer] if isinstance(prefer, str) else prefer
        for trigger in self._prefer:
            if trigger not in machine.commands:
                raise BadInput(f"--prefer: {unknown('trigger', trigger, machine.commands)}")
        self._named = cache(self._states_named)
        # The states that the case's last command went through, which a log may list one by one.
        self._passed: States = frozenset()

    def begin(self, stream: str, known: dict[int, str], rows: list[Row]) -> set[int]:
        """Start on a case. `known` has the fingerprints of the rows that are stored.

        It gives the other rows that name where the instance was anyway, at their point in its past.
        """
        self._passed, records = frozenset(), self._session.records(stream)
        exists = self._session.head(stream)
        past = [r.event for r in records if type(r.event) is Applied] if exists else []
        if not (past or known):
            return set()
        places = {event.row: place for place, event in enumerate(past)}
        last, place, idle = max(known, default=-1), -1, set()
        for number, row in enumerate(rows):
            if number in known:
                place = places.get(known[number], place)
            elif number < last or (past and row.at and row.at < past[-1].at):
                there = self._visited(past[place]) if place >= 0 else self._first(stream, row)
                # Timers and sent commands may have moved it on by then.
                for event in past[place + 1 :]:
                    if event.row or (row.at and event.at > row.at):
                        break
                    there |= self._visited(event)
                with suppress(BadInput):
                    idle |= {number} if self._named(row.trigger) <= there else set()
        self._passed = self._visited(past[-1]) if past else frozenset()
        return idle

    def call(self, stream: str, row: Row, actor: str, mark: str) -> Call | list[str] | None:
        """Or why the row is refused, or None if the instance is there already."""
        session, machine = self._session, self._machine
        try:
            wanted = self._named(row.trigger)
        except BadInput as error:
            return [str(error)]
        while True:
            instance = session.snapshot(stream) or machine.new_instance()
            at, reasons = session.time_of(row.at, instance.at)
            if reasons or not (due := first_due(instance.timers, min(at, session.now))):
                break
            with suppress(BadInput):
                args = self._log.reader.row(row.raw, due[0].trigger).args
                call = Call(due[0].trigger, args, actor, row.at, True, mark, due=due[1])
                made = attempt(session, machine, stream, instance, call, at)
                if type(made) is Made and self._leads_to(wanted, instance, made):
                    # The row is the timer's own, which the decider knows by its trigger.
                    return Call(call.trigger, args, actor, row.at, True, mark)
            _, records = session.execute(Fire(stream, due[1]))
            for record in records:
                if record.stream == stream and type(record.event) is Applied:
                    self._passed = self._visited(record.event)
        there = machine.active(instance.state) | self._passed
        there |= frozenset() if instance.version else self._first(stream, row)
        if reasons:
            return reasons
        ways = list(self._ways(stream, instance, wanted, row, Call("", {}, actor, row.at), at))
        if not (open_ways := {name: way for name, way in ways if not isinstance(way, list)}):
            why = [reason for _, way in ways if isinstance(way, list) for reason in way]
            nowhere = f"no transition leads from {instance.state} to {show(row.trigger)}"
            return None if wanted <= there else why or [nowhere]
        with suppress(BadInput):
            if (old := self._log.reader.old_state(row)) and not self._named(old) <= there:
                return [f"the row leaves {show(old)}, but {stream} is {instance.state}"]
        chosen = [name for name in self._prefer if name in open_ways][:1] or list(open_ways)
        where = f"{self._log.name}: line {row.line}"
        if len(chosen) > 1:
            raise BadInput(
                f"{where}: {listed(map(show, chosen))} each lead from {instance.state} to "
                f"{show(row.trigger)}; say which to take, as in --prefer {show(chosen[0])}"
            )
        if isinstance(way := open_ways[chosen[0]], BadInput):
            raise BadInput(f"{where}: {way}")
        return Call(chosen[0], way.args, actor, row.at, True, mark)

    def took(self, event: Applied) -> None:
        self._passed = self._visited(event)

    def _ways(
        self, stream: str, instance: Snapshot, wanted: States, row: Row, who: Call, at: datetime
    ) -> Iterator[tuple[str, Call | BadInput | list[str]]]:
        """Each trigger that may lead there, with its command, its cells' fault, or why not."""
        machine = self._machine
        for trigger in machine.allowed(instance):
            steps = machine.candidates(instance, trigger)
            aims = any(self._aims_at(wanted, instance, s.dest, s.creates) for s in steps)
            if not (aims or machine.chart or machine.states_from):
                continue
            try:
                args = self._log.reader.row(row.raw, trigger).args
            except BadInput as error:
                # Passing it over would let a missing column choose the trigger.
                if aims or (machine.states_from and any(step.dest for step in steps)):
                    yield trigger, error
                continue
            call = Call(trigger, args, who.actor, who.at, True)
            made = attempt(self._session, machine, stream, instance, call, at)
            if isinstance(made, Refusal):
                if aims:
                    yield trigger, made.reasons
            elif self._leads_to(wanted, instance, made):
                yield trigger, call
            elif aims:
                yield trigger, [f"{show(trigger)} would lead to {made.event.dest}"]

    def _aims_at(self, wanted: States, instance: Snapshot, dest: str | None, creates: bool) -> bool:
        """Whether a transition names the state. To stay, it must name just that one."""
        machine = self._machine
        if wanted <= machine.active(instance.state):
            named = frozenset(machine.tree.split(dest or ""))
            return named == wanted if instance.version else creates
        if dest is None or not (chart := machine.chart):
            return wanted == {dest}
        parts = [part for part in chart.split(dest) if part in chart.specs]
        history = instance.history or {}
        entered = chart.entered(chart.targets(parts, history), "", history) if parts else ()
        return wanted <= machine.active(dest).union(entered)

    def _leads_to(self, wanted: States, instance: Snapshot, made: Made) -> bool:
        step = made.change.transition
        if wanted <= self._machine.active(instance.state):
            stays = self._aims_at(wanted, instance, step.dest, step.creates)
            return stays and wanted <= self._visited(made.event)
        return wanted <= self._visited(made.event)

    def _visited(self, event: Applied) -> States:
        """Where a command left its instance, and the states on its way there."""
        active = self._machine.active
        return active(event.dest).union(*(active(m.dest) for m in event.moves or () if m.dest))

    def _first(self, stream: str, row: Row) -> States:
        """A new instance's states, and those that it moves on to by itself."""
        machine, new = self._machine, self._machine.new_instance()
        found = machine.active(new.state)
        if machine.chart:
            with suppress(RuleFault, BadInput):
                at = row.at or self._session.now
                run = Run(machine, stream, new, row.actor or "", at, self._session)
                run.start()
                found = found.union(run.active, *(machine.active(m.dest or "") for m in run.moves))
        return found

    def _states_named(self, text: str) -> States:
        """`In Progress` is `in_progress`, unless the machine has both."""
        machine, tree = self._machine, self._machine.tree
        found = set()
        for name in tree.split(text):
            try:
                found.add(machine.find(name))
            except BadInput:
                simple = simplified(name)
                alike = [s for s in tree.rank if simple in map(simplified, (s, tree.name(s)))]
                if len(alike) != 1 or not simple:
                    raise
                found.add(alike[0])
        return frozenset(found)
