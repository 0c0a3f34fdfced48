"""A machine as places, and a formula for each way from one to another."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from inner_os.decider.reverts import why_no_way_back
from inner_os.machine.decide import Change
from inner_os.machine.definition import Condition, TransitionSpec
from inner_os.machine.model import Machine
from inner_os.machine.people import TIMER
from inner_os.machine.timers import entered
from inner_os.prover.decisions import Decider, Impossible, Path, Run
from inner_os.prover.expressions import outcomes, translate
from inner_os.prover.inputs import Inputs, Variables
from inner_os.prover.operations import Operations
from inner_os.prover.places import (
    RESTORED,
    REVERT,
    ROUND,
    Breach,
    Edge,
    Place,
    Route,
    Shapes,
    Store,
    Timer,
    part,
)
from inner_os.prover.rounds import Watch, Watcher
from inner_os.prover.terms import (
    NULL,
    Kind,
    Value,
    all_of,
    any_of,
    no,
    plain,
)
from inner_os.prover.timers import Timers, timers_in


class _Outcome(NamedTuple):
    dest: Place
    store: Store
    taken: frozenset[int] = frozenset()
    is_gated: bool = False


class System:
    """It allows every history that the machine does. Where an edge has doubts, it allows more."""

    def __init__(self, machine: Machine, watch: Watch | None = None) -> None:
        self.machine, self.variables = machine, Variables(machine)
        self.symbols = self.variables.symbols
        self.shapes, self._decider = Shapes(self.symbols), Decider(self.variables)
        self._watcher = watch and Watcher(watch, self.variables, self._decider)
        # Whether decimals are worked out, and whether an invariant or a timer works anything out.
        self.rounds = self.grows = False
        self.start = Place(machine.new_instance().state, exists=False)
        self.edges = self._explore()

    def _explore(self) -> dict[Place, list[Edge]]:
        """A place is gone through again whenever it turns out to hold more than was known."""
        first: Store = {("data", n): self.symbols.value(v) for n, v in self.machine.data.items()}
        first |= {("approved", *each): NULL for each in self.variables.remembered}
        self.shapes.widen(self.start, first)
        found: dict[Place, list[tuple[Edge, Store]]] = {}
        waiting = deque([self.start])
        while waiting:
            place = waiting.popleft()
            found[place] = ways = list(self._ways(place))
            for edge, store in ways:
                if self.shapes.widen(edge.dest, store) and edge.dest not in (ROUND, *waiting):
                    waiting.append(edge.dest)
        return {place: [self.shapes.tied(*way) for way in ways] for place, ways in found.items()}

    def breach(self, place: Place, invariant: Condition) -> Breach:
        do = Operations(self.symbols, f"invariant {invariant.when}")
        if self.machine.spec.typed and not invariant.expression:
            holds = do.guess(Kind.BOOL, f"the function {invariant.when}")
        else:
            store, inputs = self.shapes.store(place), Inputs({}, self.variables.given)
            scope = self.variables.scope(part(store, "data"), place.state, store, inputs, do)
            holds = outcomes(translate(invariant.when, scope, do), do)[0]
        self.rounds, self.grows = self.rounds or do.rounds, self.grows or do.grows
        sides = all_of(no(holds), *do.facts), all_of(holds, *do.facts)
        return Breach(*sides, tuple(do.doubts), tuple(do.hopes))

    def _ways(self, place: Place) -> Iterator[tuple[Edge, Store]]:
        is_settled = place.exists or not self.machine.chart
        for trigger in self.machine.ways_out(place.state) if is_settled else self.machine.commands:
            yield from self._paths(place, Route.CALLER, trigger, None)
        for timer in timers_in(self.machine, place):
            trigger = self.machine.transitions[timer[0] - 1].trigger
            for route in (Route.TIMER, Route.SPENT, Route.APPROVAL):
                yield from self._paths(place, route, trigger, timer)
        if place.undo:
            yield from self._paths(place, Route.REVERT, REVERT, None)

    def _paths(
        self, place: Place, route: Route, trigger: str, timer: Timer | None
    ) -> Iterator[tuple[Edge, Store]]:
        tapes: list[list[Any]] = [[]]
        store, minds_refusals = (
            self.shapes.store(place),
            route is Route.SPENT or bool(self._watcher),
        )
        while tapes:
            path = Path(self.symbols, tapes.pop(), tapes)
            do = path.do
            run = Run(path, store, Timers(self.variables, place, store, timer, do), minds_refusals)
            try:
                path.require(partial(run.timers.timely, route))
                if route is Route.REVERT:
                    made = self._reverted(run, place)
                else:
                    made = self._commanded(run, place, route, trigger)
            except Impossible:
                continue
            finally:
                self.rounds |= do.rounds
                # Past the limits a command is refused, and only a timer's leaves a trace.
                self.grows |= do.grows and route is Route.SPENT
            formula, doubts = all_of(*path.conditions, *do.facts), (*dict.fromkeys(do.doubts),)
            what = route, trigger, formula, made.taken, doubts, (*do.hopes,), made.is_gated
            yield Edge(place, made.dest, *what), made.store

    def _commanded(self, run: Run, place: Place, route: Route, trigger: str) -> _Outcome:
        machine, (path, store, timers, _) = self.machine, run
        inputs = self._inputs(path.once(lambda: self.variables.arguments(trigger)), route)
        change = self._decider.decide(run, place, trigger, inputs, part(store, "data"))
        if change is None and route is not Route.SPENT:
            raise Impossible
        if change is None:
            return _Outcome(place, timers.after_nothing())
        numbers = [m.transition for m in change.moves or () if m.dest] or [change.transition.number]
        specs = [machine.spec.transitions[number - 1] for number in numbers]
        # Another instance may refuse what is sent, or need approval for it.
        sends = any(spec.sends() for spec in specs)
        if (route is Route.TIMER and change.rules) or (
            route is Route.APPROVAL and not (change.rules or sends)
        ):
            raise Impossible
        history = place.history
        if change.history is not None:
            history = tuple((name, tuple(states)) for name, states in change.history.items())
        dest = Place(change.dest, history)
        after = path.once(lambda: self._changed(run, trigger, change))
        stays = entered(machine, place.snapshot(), dest.state, numbers[0], change.moves)
        times, fails = path.once(lambda: timers.rescheduled(dest, stays, after))
        if route is Route.SPENT:
            may_fail = bool(sends or machine.spec.typed or machine.per_day)
            if not change.rules:
                path.do.doubts.append(f"whether the timer of {trigger} is refused")
            path.fork(any_of(bool(change.rules), may_fail, fails, timers.is_at_once()))
            return _Outcome(place, timers.after_nothing())
        path.fork(no(fails))
        after = after | times
        if route is not Route.TIMER and self._may_be_undone(place, specs):
            dest = dest._replace(undo=place.bare()._replace(exists=True))
            after |= {("undo", *slot): store[slot] for slot in store if slot[0] in RESTORED}
        if self._watcher:
            dest, after = self._watcher.after(run, place, dest, after, trigger, change, inputs)
        return _Outcome(dest, after, frozenset(numbers), bool(change.rules))

    def _inputs(self, args: dict[str, Value], route: Route) -> Inputs:
        symbols, given = self.symbols, self.variables.given
        if route is Route.CALLER:
            return Inputs(args, given)
        own = dict.fromkeys(self.variables.groups, symbols.value(False))
        own["actor"] = symbols.value(TIMER)
        # A typed command's class may fill in its defaults.
        return Inputs(args if self.machine.spec.typed else {}, lambda n: own.get(n) or given(n))

    def _changed(self, run: Run, trigger: str, change: Change) -> Store:
        after = {slot: value for slot, value in run.store.items() if slot[0] in RESTORED}
        after |= {("data", name): value for name, value in change.fields.items()}
        for name, field in self.variables.remembered:
            if change.rules and name == trigger:
                whole = plain(Kind.COLLECTION, run.path.do.fresh(Kind.COLLECTION))
                after["approved", name, field] = after["data", field] if field else whole
        return after

    def _may_be_undone(self, place: Place, specs: list[TransitionSpec]) -> bool:
        """Anyone may propose any command, and so revert it.

        Without timers, a revert only returns to where the instance has been, unless it was new.
        """
        machine = self.machine
        if not machine.spec.revertible or any(spec.send for spec in specs):
            return False
        if place.exists:
            return bool(machine.timed)
        return not why_no_way_back(machine, "", place.state, {}, is_first=True, is_revised=False)

    def _reverted(self, run: Run, place: Place) -> _Outcome:
        dest = place.undo
        assert dest is not None
        after = {slot[1:]: value for slot, value in run.store.items() if slot[0] == "undo"}
        stays = entered(self.machine, place.snapshot(), dest.state, None, None)
        times, fails = run.path.once(lambda: run.timers.rescheduled(dest, stays, after))
        run.path.fork(no(fails))
        return _Outcome(dest, after | times)
