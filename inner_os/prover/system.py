"""A machine as places, and a formula for each way from one to another.

The ways come from the real `decide`, run on a copy of the machine whose guards and effects work on
formulas. Each time that a guard could go either way, the run is repeated for the other.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import partial
from typing import Any, NamedTuple, TypeVar

from inner_os.decider.reverts import why_no_way_back
from inner_os.decider.view import MAX_AHEAD
from inner_os.machine.decide import Change, decide
from inner_os.machine.definition import Action, Condition, TransitionSpec
from inner_os.machine.expressions.compiler import copied_argument
from inner_os.machine.expressions.reads import fields_in, names_in
from inner_os.machine.model import Command, Context, Machine, RuleFault, Snapshot, Transition
from inner_os.machine.people import TIMER
from inner_os.machine.timers import entered, timed_in
from inner_os.machine.values import Fields
from inner_os.prover.expressions import Scope, approved_in, outcomes, stored, texts_in, translate
from inner_os.prover.operations import Operations
from inner_os.prover.terms import (
    DAY,
    EPOCH,
    FAULT,
    NULL,
    TICK,
    Case,
    Kind,
    Symbols,
    Term,
    Value,
    all_of,
    any_of,
    at_most,
    chosen,
    either,
    equal,
    has,
    implies,
    is_constant,
    less,
    merged,
    minus,
    no,
    plain,
    plus,
)

T = TypeVar("T")
# What an instance holds, such as ("data", "total") or ("due", 3, "unpaid").
Slot = tuple[Any, ...]
Store = dict[Slot, Value]
# For each slot, the kinds that it may have. Each has its constant, or None if it varies.
Shape = dict[Slot, dict[Kind, Term | None]]
Timer = tuple[int, str]

REVERT = "revert"
_LAST, _CLOCK = ("last",), ("clock",)
# What a revert puts back.
_RESTORED = ("data", "approved")
_NO, _YES = plain(Kind.BOOL, False), plain(Kind.BOOL, True)
_KINDS = {
    "datetime": (Kind.TIME, Kind.ZONED, Kind.NAIVE),
    "list": (Kind.COLLECTION,),
    "dict": (Kind.COLLECTION,),
}


class Place(NamedTuple):
    """`undo` is where a revert would lead. `passed` is where the watched trigger went unapproved."""

    state: str
    history: tuple[tuple[str, tuple[str, ...]], ...] = ()
    exists: bool = True
    undo: Place | None = None
    passed: Place | None = None

    def snapshot(self) -> Snapshot:
        history = {name: list(states) for name, states in self.history}
        return Snapshot(self.state, int(self.exists), {}, history=history)

    def bare(self) -> Place:
        return Place(*self[:3])


# Reached by going round the watched trigger's approval.
ROUND = Place("")


class Route(Enum):
    CALLER = "a command, approved if it needs to be"
    TIMER = "a timer's command"
    SPENT = "a timer that fires and changes nothing: it is refused, or only proposes"
    APPROVAL = "the approval of what a timer proposed"
    REVERT = "a revert"


class Edge(NamedTuple):
    """`formula` ties the slots' variables before to those after. `taken` are transitions."""

    source: Place
    dest: Place
    route: Route
    trigger: str
    formula: Term
    taken: frozenset[int]
    doubts: tuple[str, ...]
    hopes: tuple[Term, ...]


class Breach(NamedTuple):
    """When an invariant is `broken` at a place, and when it `holds`. In doubt, it may be both."""

    broken: Term
    holds: Term
    doubts: tuple[str, ...]
    hopes: tuple[Term, ...]


class Watch(NamedTuple):
    """A trigger with a way that needs approval and one that does not.

    `is_undone` says whether an instance in a state has gone back to before it.
    """

    trigger: str
    is_undone: Callable[[str], bool]


class _Inputs(NamedTuple):
    """`timer` is the one that fires. With `is_supposed`, no timer holds anything up."""

    args: dict[str, Value]
    given: Callable[[str], Value]
    timer: Timer | None = None
    is_supposed: bool = False


class _Impossible(Exception):
    """The path so far cannot happen."""


class _Path:
    """One run. It begins by repeating the `tape` of an earlier one, up to a different choice."""

    def __init__(self, symbols: Symbols, tape: list[Any], others: list[list[Any]]) -> None:
        self.do, self.conditions = Operations(symbols, "step"), list[Term]()
        self._tape, self._others, self._place = tape, others, 0

    def once(self, work: Callable[[], T]) -> T:
        do = self.do
        if self._place == len(self._tape):
            self._tape.append((work(), do.count, do.facts[:], do.hopes[:], do.doubts[:]))
        result: T
        result, do.count, do.facts[:], do.hopes[:], do.doubts[:] = self._tape[self._place]
        self._place += 1
        return result

    def fork(self, *options: Term) -> int:
        if self._place == len(self._tape):
            if not (open_ := [n for n, option in enumerate(options) if option is not False]):
                raise _Impossible
            self._others += ([*self._tape, n] for n in open_[1:])
            self._tape.append(open_[0])
        choice: int = self._tape[self._place]
        self._place += 1
        self.conditions.append(options[choice])
        return choice

    def require(self, work: Callable[[], Term]) -> None:
        self.fork(self.once(work))


class System:
    """It allows every history that the machine does. Where an edge has doubts, it allows more."""

    def __init__(self, machine: Machine, watch: Watch | None = None) -> None:
        self.machine, self.symbols, self._watch = machine, Symbols(), watch
        sources = list(machine.spec.sources())
        for text in (TIMER, *machine.data.values(), *(t for s in sources for t in texts_in(s))):
            self.symbols.value(text)
        self.names = set[str]().union(*map(names_in, sources))
        self.has_time = bool(machine.timed or machine.per_day or self.names & {"at", "now", "day"})
        self._remembered = sorted(set().union(*map(approved_in, sources)), key=str)
        self._groups = [f"member {group}" for group in machine.spec.groups()]
        self._copy = self._on_formulas()
        # Whether decimals are worked out, and whether an invariant works anything out.
        self.rounds = self.grows = False
        self.start = Place(machine.new_instance().state, exists=False)
        self._shapes: dict[Place, Shape] = {}
        self._stores: dict[Place, Store] = {}
        self.edges = self._explore()

    # Places and their variables

    def _explore(self) -> dict[Place, list[Edge]]:
        """A place is gone through again whenever it turns out to hold more than was known."""
        first: Store = {("data", n): self.symbols.value(v) for n, v in self.machine.data.items()}
        first |= {("approved", *each): NULL for each in self._remembered}
        self._widen(self.start, first)
        found: dict[Place, list[tuple[Edge, Store]]] = {}
        waiting = deque([self.start])
        while waiting:
            place = waiting.popleft()
            found[place] = ways = list(self._ways(place))
            for edge, store in ways:
                if self._widen(edge.dest, store) and edge.dest not in (ROUND, *waiting):
                    waiting.append(edge.dest)
        return {place: [self._tied(*way) for way in ways] for place, ways in found.items()}

    def _widen(self, place: Place, store: Store) -> bool:
        has_grown = place not in self._shapes
        shape = self._shapes.setdefault(place, {})
        for slot, value in store.items():
            kinds = shape.setdefault(slot, {})
            for kind, (_, term) in value.items():
                constant = term if is_constant(term) else None
                if kind not in kinds or kinds[kind] not in (None, constant):
                    kinds[kind], has_grown = None if kind in kinds else constant, True
        if has_grown:
            self._stores.pop(place, None)
        return has_grown

    def store(self, place: Place) -> Store:
        if place not in self._stores:
            self._stores[place] = {
                slot: self.symbols.one_of(
                    f"held {slot}",
                    {
                        kind: self.symbols.variable(f"held {slot}", kind)
                        if fixed is None
                        else fixed
                        for kind, fixed in kinds.items()
                    },
                )
                for slot, kinds in self._shapes[place].items()
            }
        return self._stores[place]

    def held(self, place: Place) -> list[str]:
        """The names of a place's variables. With "next" for "held", they are those after a step."""
        names = []
        for slot, kinds in self._shapes[place].items():
            names += [f"kind held {slot}"] * (len(kinds) > 1)
            names += (f"{kind.value} held {slot}" for kind in kinds if kinds[kind] is None)
        return names

    def _tied(self, edge: Edge, store: Store) -> Edge:
        symbols, ties = self.symbols, []
        for slot, kinds in self._shapes[edge.dest].items():
            for kind, (when, term) in store[slot].items():
                is_kind = len(kinds) == 1 or symbols.has_kind(f"next {slot}", kind)
                is_term = kinds[kind] is not None or equal(
                    symbols.variable(f"next {slot}", kind), term
                )
                ties.append(implies(when, all_of(is_kind, is_term)))
        return edge._replace(formula=all_of(edge.formula, *ties))

    def breach(self, place: Place, invariant: Condition) -> Breach:
        do = Operations(self.symbols, f"invariant {invariant.when}")
        if self.machine.spec.typed and not invariant.expression:
            holds = do.guess(Kind.BOOL, f"the function {invariant.when}")
        else:
            store, inputs = self.store(place), _Inputs({}, self.given)
            scope = self._scope(_part(store, "data"), place.state, store, inputs, do)
            holds = outcomes(translate(invariant.when, scope, do), do)[0]
        self.rounds, self.grows = self.rounds or do.rounds, self.grows or do.grows
        sides = all_of(no(holds), *do.facts), all_of(holds, *do.facts)
        return Breach(*sides, tuple(do.doubts), tuple(do.hopes))

    # What a command brings

    def given(self, name: str) -> Value:
        """The actor, `at`, `now`, or whether the actor is a member of a group."""
        kind = {"actor": Kind.TEXT, "at": Kind.TIME, "now": Kind.TIME}.get(name, Kind.BOOL)
        return plain(kind, self.symbols.variable(f"given {name}", kind))

    def arguments(self, trigger: str) -> dict[str, Value]:
        found = {}
        for name, declared in self.machine.commands[trigger].items():
            base = declared.removesuffix("?")
            kinds = _KINDS.get(base) or (Kind(base),)
            terms = {kind: self.symbols.variable(f"argument {name}", kind) for kind in kinds}
            optional = {Kind.NULL: 0} if base != declared else {}
            found[name] = self.symbols.one_of(f"argument {name}", terms | optional)
        return found

    def _scope(
        self, data: dict[str, Value], state: str, store: Store, inputs: _Inputs, do: Operations
    ) -> Scope:
        def named(name: str) -> Value:
            if name == "state":
                return self.symbols.value(state)
            if name != "day":
                return inputs.given(name)
            if self.machine.per_day:
                return do.unknown("day {}", [Case(Kind.TIME, self._time("at"))], Kind.DATE)
            return do.each(partial(do.function, "date"), inputs.given("at"))

        def asked(what: str, name: str, field: str | None) -> Value:
            if what == "in_state":
                return plain(Kind.BOOL, self.machine.find(name) in self.machine.active(state))
            if what == "member":
                return inputs.given(f"member {name}")
            return store["approved", name, field]

        return Scope(data, inputs.args, named, asked, self.machine.data)

    # The copy of the machine

    def _on_formulas(self) -> Machine:
        machine = self.machine
        steps = [
            step._replace(
                sources=(source,),
                guards=(partial(self._guard, step, source),),
                effect=partial(self._effect, machine.spec_of(step), step),
            )
            for step in machine.transitions
            for source in step.sources
        ]
        actions = {
            key: partial(self._effect, action, None)
            for key, action in machine.spec.actions().items()
        }
        copy = Machine(machine.definition, steps, actions=actions)
        # The guards see to both.
        copy.timed, copy.per_day = {}, None
        return copy

    def _decide(self, place: Place, trigger: str, inputs: _Inputs, data: Any) -> Change | None:
        self._inputs = inputs
        instance = place.snapshot()._replace(data=data)
        change = decide(self._copy, "", instance, Command(trigger, {}, "", EPOCH))
        return change if isinstance(change, Change) else None

    def _seen(self, data: dict[str, Value], context: Context) -> Scope:
        return self._scope(data, context.state, self._store, self._inputs, self._path.do)

    def _guard(
        self, step: Transition, source: str, data: Any, _: object, context: Context
    ) -> str | None:
        choice = self._path.fork(
            *self._path.once(lambda: self._tested(step, source, self._seen(data, context)))
        )
        if choice == 2:
            raise RuleFault("")
        return "no" if choice else None

    def _tested(self, step: Transition, source: str, scope: Scope) -> tuple[Term, Term, Term]:
        """When a transition is taken, when the next is tried, and when the command is refused."""
        machine, do, spec = self.machine, self._path.do, self.machine.spec_of(step)
        holds = self._is_in_time(step, source) if step.trigger else True
        passes = [no(holds)]
        for tests, is_wanted in ((spec.conditions, True), (spec.unless, False)):
            for test in tests if holds is not False else ():
                if machine.spec.typed and not test.expression:
                    yes = do.guess(Kind.BOOL, f"the guard {test.when}")
                    sides = yes, all_of(no(yes), do.fresh(Kind.BOOL))
                else:
                    sides = outcomes(translate(test.when, scope, do), do)
                passes.append(all_of(holds, sides[is_wanted]))
                holds = all_of(holds, sides[not is_wanted])
        if machine.per_day and step.back:
            passes.append(all_of(holds, waits := do.guess(Kind.BOOL, "when a day ends")))
            holds = all_of(holds, no(waits))
        is_passed = any_of(*passes)
        return holds, is_passed, self._minds_refusals and no(any_of(holds, is_passed))

    def _effect(
        self,
        spec: TransitionSpec | Action,
        step: Transition | None,
        data: Any,
        _: object,
        context: Context,
    ) -> tuple[dict[str, Value], tuple[()]]:
        fields, fails = self._path.once(lambda: self._made(spec, step, self._seen(data, context)))
        if self._path.fork(no(fails), self._minds_refusals and fails):
            raise RuleFault("")
        return fields, ()

    def _made(
        self, spec: TransitionSpec | Action, step: Transition | None, scope: Scope
    ) -> tuple[dict[str, Value], Term]:
        machine, do = self.machine, self._path.do
        if machine.spec.typed:
            if step and machine.has_rules and not step.effect:
                return {}, False
            what = f"the code of {machine.label(step.number)}" if step else "a state's code"
            fields = {name: plain(Kind.ANY, do.guess(Kind.ANY, what)) for name in machine.data}
            return fields, do.fresh(Kind.BOOL)
        values = {name: stored(source, scope, do) for name, source in spec.set.items()}
        fields = {name: _but_for_faults(value) for name, value in values.items()}
        fields |= {n: plain(Kind.ANY, do.guess(Kind.ANY, f"appending to {n}")) for n in spec.append}
        sends = spec.send if isinstance(spec, TransitionSpec) else ()
        sources = [source for note in spec.notes for source in note.data.values()]
        sources += (source for send in sends for source in (send.to, *send.args.values()))
        # They can only refuse the command, so a doubt about their values is none about the data.
        doubts, after = do.doubts[:], scope._replace(data={**scope.data, **fields})
        emitted = [stored(source, after, do) for source in sources]
        do.doubts[:] = doubts
        faults = [has(each, Kind.FAULT) for each in (*values.values(), *emitted)]
        return fields, any_of(*faults, *(do.fresh(Kind.BOOL) for _ in spec.append))

    # Time

    def _time(self, name: str) -> Term:
        return self.given(name)[Kind.TIME][1]

    def _timers(self, place: Place) -> list[Timer]:
        found = timed_in(self.machine, place.state) if place.exists else ()
        return [(step.number, source) for step, source in found]

    def _due(self, timer: Timer) -> tuple[Term, Term, Term]:
        """Whether it is set, its time, and whether it has fired for that time."""
        is_set, due = self._store["due", *timer].get(Kind.TIME, (False, 0))
        return is_set, due, self._store["spent", *timer][Kind.BOOL][1]

    def _goes_with(self, timer: Timer, firing: Timer | None) -> Term:
        triggers = {
            self.machine.transitions[each[0] - 1].trigger for each in (timer, firing or timer)
        }
        if firing is None or len(triggers) > 1:
            return False
        is_set, due, _ = self._due(timer)
        return all_of(is_set, equal(due, self._due(firing)[1]))

    def _is_in_time(self, step: Transition, source: str) -> Term:
        timer, firing = (step.number, source), self._inputs.timer
        if self._inputs.is_supposed or not (firing or step.number in self.machine.timed):
            return True
        if ("due", *timer) not in self._store:
            return False
        is_set, due, is_spent = self._due(timer)
        if firing:
            return self._goes_with(timer, firing)
        return all_of(is_set, is_spent, at_most(due, self._time("at")))

    def _timely(self, place: Place, route: Route, firing: Timer | None) -> Term:
        """What the journal lets `at` and `now` be."""
        if not self.has_time:
            return True
        at, now, limit = self._time("at"), self._time("now"), self.machine.backdate
        last, clock = (
            self._store[slot][Kind.TIME][1] if place.exists else None for slot in (_LAST, _CLOCK)
        )
        rules = [at_most(last, at), at_most(clock, now)] if place.exists else []
        waiting = {}
        for timer in self._timers(place):
            is_set, due, is_spent = self._due(timer)
            waiting[timer] = all_of(is_set, no(is_spent), no(self._goes_with(timer, firing))), due
        if firing:
            is_set, own, is_spent = self._due(firing)
            rules += is_set, at_most(own, at), any_of(at_most(own, now), is_spent)
            if route is not Route.APPROVAL:
                rules += no(is_spent), equal(at, either(less(own, last), last, own))
                return all_of(*rules, *(implies(w, at_most(own, d)) for w, d in waiting.values()))
        rules.append(at_most(at, plus(now, MAX_AHEAD // TICK)))
        if limit is not None:
            rules.append(at_most(minus(now, at), (limit or MAX_AHEAD) // TICK))
        overdue = (all_of(w, at_most(due, at), at_most(due, now)) for w, due in waiting.values())
        if (is_held_up := any_of(*overdue)) is not False:
            # A chain of sent commands that comes to an instance twice lets no timer in between.
            is_again = route is Route.CALLER and all_of(equal(at, last), equal(now, clock))
            rules.append(any_of(no(is_held_up), is_again))
            self._path.do.hopes.append(no(is_held_up))
        return all_of(*rules)

    def _spent(self, place: Place, firing: Timer | None) -> Store:
        return {
            (flag, *timer): chosen(self._goes_with(timer, firing), _YES, self._store[flag, *timer])
            for timer in self._timers(place)
            for flag in ("spent", "fired")
        }

    def _rescheduled(
        self, place: Place, dest: Place, stays: Iterable[str], after: Store, firing: Timer | None
    ) -> tuple[Store, Term]:
        """The times and timers after a change, and when a `due` refuses it."""
        do, at, fails = self._path.do, self._time("at"), list[Term]()
        new: Store = {_LAST: self.given("at"), _CLOCK: self.given("now")} if self.has_time else {}
        old = self._store | self._spent(place, firing)
        for timer in self._timers(dest):
            step, is_new = self.machine.transitions[timer[0] - 1], timer[1] in stays
            spent, fired = (_NO if is_new else old[f, *timer] for f in ("spent", "fired"))
            if step.after is not None:
                due = (
                    plain(Kind.TIME, plus(at, step.after // TICK)) if is_new else old["due", *timer]
                )
            else:
                due, failing = self._worked_out(step, dest.state, after)
                fails.append(failing)
                if not is_new:
                    is_set, time = due.get(Kind.TIME, (False, 0))
                    was_set, was, _ = self._due(timer)
                    # It may have come back to a time that it has fired for.
                    again = all_of(fired[Kind.BOOL][1], do.fresh(Kind.BOOL))
                    do.hopes.append(no(again))
                    is_same = all_of(is_set, was_set, equal(time, was))
                    spent = chosen(is_same, spent, plain(Kind.BOOL, again))
            new |= {("due", *timer): due, ("spent", *timer): spent, ("fired", *timer): fired}
        return new, any_of(*fails)

    def _worked_out(self, step: Transition, state: str, store: Store) -> tuple[Value, Term]:
        do, spec, data = self._path.do, self.machine.spec_of(step), _part(store, "data")
        value = plain(Kind.ANY)
        if spec.due:
            scope = self._scope(data, state, store, _Inputs({}, self.given), do)
            value = translate(spec.due, scope, do)

        def instant(case: Case) -> Value:
            if case.kind in (Kind.TIME, Kind.ZONED, Kind.NAIVE, Kind.DATE):
                return plain(Kind.TIME, case.term * (DAY if case.kind is Kind.DATE else 1))
            if case.kind is not Kind.ANY:
                return NULL if case.kind is Kind.NULL else FAULT
            time = plain(Kind.TIME, do.guess(Kind.TIME, f"when {spec.trigger} is due"))
            return chosen(do.fresh(Kind.BOOL), FAULT, chosen(do.fresh(Kind.BOOL), NULL, time))

        due = do.each(instant, value)
        # Failing on a null field only means that it is never due.
        read = (has(data[name], Kind.NULL, Kind.ANY) for name in fields_in(spec.due or ""))
        if (is_excused := all_of(has(value, Kind.FAULT), any_of(*read))) is not False:
            do.hopes.append(is_never := do.fresh(Kind.BOOL))
            due = chosen(all_of(is_excused, is_never), NULL, due)
        return _but_for_faults(due), has(due, Kind.FAULT)

    # The ways out of a place

    def _ways(self, place: Place) -> Iterator[tuple[Edge, Store]]:
        self._store = self.store(place)
        is_settled = place.exists or not self.machine.chart
        for trigger in self.machine.ways_out(place.state) if is_settled else self.machine.commands:
            yield from self._paths(place, Route.CALLER, trigger, None)
        for timer in self._timers(place):
            trigger = self.machine.transitions[timer[0] - 1].trigger
            for route in (Route.TIMER, Route.SPENT, Route.APPROVAL):
                yield from self._paths(place, route, trigger, timer)
        if place.undo:
            yield from self._paths(place, Route.REVERT, REVERT, None)

    def _paths(
        self, place: Place, route: Route, trigger: str, timer: Timer | None
    ) -> Iterator[tuple[Edge, Store]]:
        tapes: list[list[Any]] = [[]]
        self._minds_refusals = route is Route.SPENT or self._watch is not None
        while tapes:
            path = self._path = _Path(self.symbols, tapes.pop(), tapes)
            try:
                path.require(lambda: self._timely(place, route, timer))
                if route is Route.REVERT:
                    dest, store, taken = *self._reverted(place), frozenset[int]()
                else:
                    dest, store, taken = self._commanded(place, route, trigger, timer)
            except _Impossible:
                continue
            do, self.rounds = path.do, self.rounds or path.do.rounds
            formula, doubts = all_of(*path.conditions, *do.facts), (*dict.fromkeys(do.doubts),)
            yield Edge(place, dest, route, trigger, formula, taken, doubts, (*do.hopes,)), store

    def _commanded(
        self, place: Place, route: Route, trigger: str, timer: Timer | None
    ) -> tuple[Place, Store, frozenset[int]]:
        machine, path, store = self.machine, self._path, self._store
        inputs = _Inputs(path.once(lambda: self.arguments(trigger)), self.given, timer)
        if timer:
            own = dict.fromkeys(self._groups, _NO) | {"actor": self.symbols.value(TIMER)}
            # A typed command's class may fill in its defaults.
            args = inputs.args if machine.spec.typed else {}
            inputs = _Inputs(args, lambda name: own.get(name) or self.given(name), timer)
        change = self._decide(place, trigger, inputs, _part(store, "data"))
        if change is None and route is not Route.SPENT:
            raise _Impossible
        if change is None:
            return place, self._after_nothing(place, timer), frozenset()
        numbers = [m.transition for m in change.moves or () if m.dest] or [change.transition.number]
        specs = [machine.spec.transitions[number - 1] for number in numbers]
        # Another instance may refuse what is sent, or need approval for it.
        sends = any(spec.sends() for spec in specs)
        if (route is Route.TIMER and change.rules) or (
            route is Route.APPROVAL and not (change.rules or sends)
        ):
            raise _Impossible
        history = place.history
        if change.history is not None:
            history = tuple((name, tuple(states)) for name, states in change.history.items())
        dest = Place(change.dest, history)
        after = path.once(lambda: self._changed(trigger, change))
        stays = entered(machine, place.snapshot(), dest.state, numbers[0], change.moves)
        times, fails = path.once(lambda: self._rescheduled(place, dest, stays, after, timer))
        if route is Route.SPENT:
            assert timer is not None
            # Timers that fall due with no time passing are cut off after a number of rounds.
            is_at_once = at_most(self._due(timer)[1], store[_LAST][Kind.TIME][1])
            may_fail = bool(sends or machine.spec.typed or machine.per_day)
            if not change.rules:
                path.do.doubts.append(f"whether the timer of {trigger} is refused")
            path.fork(any_of(bool(change.rules), may_fail, fails, is_at_once))
            return place, self._after_nothing(place, timer), frozenset()
        path.fork(no(fails))
        after = after | times
        if route is not Route.TIMER and self._may_be_undone(place, specs):
            dest = dest._replace(undo=place.bare()._replace(exists=True))
            after |= {("undo", *slot): store[slot] for slot in store if slot[0] in _RESTORED}
        if self._watch:
            dest, after = self._watched(place, dest, after, trigger, change, inputs)
        return dest, after, frozenset(numbers)

    def _changed(self, trigger: str, change: Change) -> Store:
        after = {slot: value for slot, value in self._store.items() if slot[0] in _RESTORED}
        after |= {("data", name): value for name, value in change.fields.items()}
        for name, field in self._remembered:
            if change.rules and name == trigger:
                whole = plain(Kind.COLLECTION, self._path.do.fresh(Kind.COLLECTION))
                after["approved", name, field] = after["data", field] if field else whole
        return after

    def _after_nothing(self, place: Place, timer: Timer | None) -> Store:
        return self._store | self._spent(place, timer) | {_CLOCK: self.given("now")}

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

    def _reverted(self, place: Place) -> tuple[Place, Store]:
        dest = place.undo
        assert dest is not None
        after = {slot[1:]: value for slot, value in self._store.items() if slot[0] == "undo"}
        stays = entered(self.machine, place.snapshot(), dest.state, None, None)
        times, fails = self._path.once(lambda: self._rescheduled(place, dest, stays, after, None))
        self._path.fork(no(fails))
        return dest, after | times

    def _watched(
        self, place: Place, dest: Place, after: Store, trigger: str, change: Change, inputs: _Inputs
    ) -> tuple[Place, Store]:
        """Keep what the watched trigger was decided on, and decide it again as the data changes."""
        assert self._watch is not None
        watch, store, passed = self._watch, self._store, place.passed
        if trigger == watch.trigger:
            if change.rules:
                return dest, after
            args = {name: inputs.args.get(name, NULL) for name in self.machine.commands[trigger]}
            names = [*self._groups, "actor", *(["at", "now"] if self.has_time else [])]
            after |= {("seen", name): value for name, value in _part(store, "data").items()}
            after |= {("args", name): value for name, value in args.items()}
            after |= {("given", name): inputs.given(name) for name in names}
            return dest._replace(passed=place.bare()), after
        if passed is None or watch.is_undone(dest.state):
            return dest, after
        old = _part(store, "seen"), _part(store, "args")
        fields, args = as_amended(self.machine, watch.trigger, *old, change.fields)

        def needs_approval(data: dict[str, Value], args: dict[str, Value]) -> bool:
            supposed = _Inputs(args, lambda name: store["given", name], None, True)
            again = self._decide(passed, watch.trigger, supposed, data)
            return bool(again and again.rules)

        is_free = change.fields and not change.rules
        if is_free and needs_approval(fields, args) and not needs_approval(*old):
            return ROUND, {}
        after |= {slot: value for slot, value in store.items() if slot[0] == "given"}
        after |= {("seen", name): value for name, value in fields.items()}
        after |= {("args", name): value for name, value in args.items()}
        return dest._replace(passed=passed), after


def as_amended(
    machine: Machine, trigger: str, data: Fields, args: Fields, changes: Fields
) -> tuple[Fields, Fields]:
    """What a trigger was decided on, after later changes. An argument follows a copy of it."""
    steps = (each for each in machine.spec.transitions if each.trigger == trigger)
    copies = ((field, copied_argument(text)) for each in steps for field, text in each.set.items())
    return data | changes, args | {arg: changes[f] for f, arg in copies if arg and f in changes}


def _part(store: Store, part: str) -> dict[str, Value]:
    return {slot[1]: value for slot, value in store.items() if slot[0] == part}


def _but_for_faults(value: Value) -> Value:
    """For where it is known not to have failed."""
    return merged([(True, {k: v for k, v in value.items() if k is not Kind.FAULT})]) or NULL
