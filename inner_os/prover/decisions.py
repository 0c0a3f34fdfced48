"""The real `decide`, run on a copy of the machine whose guards and effects work on formulas.

Each time that a guard could go either way, the run is repeated for the other.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import z3

from inner_os.decider.notes import is_reserved_note
from inner_os.machine.approval import ANYONE
from inner_os.machine.decide import Change, decide
from inner_os.machine.definition import Action, TransitionSpec
from inner_os.machine.model import Command, Context, Machine, RuleFault, Transition
from inner_os.prover.expressions import Scope, outcomes, stored, translate
from inner_os.prover.inputs import Inputs, Variables
from inner_os.prover.operations import Operations
from inner_os.prover.places import (
    Place,
    Store,
)
from inner_os.prover.terms import (
    EPOCH,
    FAULT,
    Kind,
    Symbols,
    Term,
    Value,
    all_of,
    any_of,
    but_for_faults,
    chosen,
    has,
    is_constant,
    no,
    plain,
)
from inner_os.prover.timers import Timers

T = TypeVar("T")
_UNCHECKED_STEPS = 2
# In Z3's own units, which unlike seconds are the same on any computer.
_EFFORT = 100_000


class Impossible(Exception):
    """The path so far cannot happen."""


class Path:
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
                raise Impossible
            self._others += ([*self._tape, n] for n in open_[1:])
            self._tape.append(open_[0])
        choice: int = self._tape[self._place]
        self._place += 1
        self.conditions.append(options[choice])
        return choice

    def possible(self, options: Sequence[Term]) -> list[Term]:
        """With False for each that the path so far rules out."""
        solver = z3.SimpleSolver()
        solver.set("rlimit", _EFFORT)
        solver.add(all_of(*self.conditions, *self.do.facts))
        return [
            False if not is_constant(each) and solver.check(each) == z3.unsat else each
            for each in options
        ]

    def require(self, work: Callable[[], Term]) -> None:
        self.fork(self.once(work))


class Run(NamedTuple):
    """One path through one step. Without `minds_refusals`, a fault is no path at all."""

    path: Path
    store: Store
    timers: Timers
    minds_refusals: bool


class Decider:
    def __init__(self, variables: Variables) -> None:
        self.machine, self._variables = variables.machine, variables
        self._copy = self._on_formulas()

    def _on_formulas(self) -> Machine:
        machine = self.machine
        steps = [
            step._replace(
                sources=(source,),
                # Only whether there is a rule matters, and a group's would read the data.
                approval=step.approval and ANYONE,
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

    def decide(
        self, run: Run, place: Place, trigger: str, inputs: Inputs, data: Any
    ) -> Change | None:
        self._path, self._store, self._timers, self._minds_refusals = run
        self._inputs = inputs
        instance = place.snapshot()._replace(data=data)
        change = decide(self._copy, "", instance, Command(trigger, {}, "", EPOCH))
        return change if isinstance(change, Change) else None

    def _seen(self, data: dict[str, Value], context: Context) -> Scope:
        return self._variables.scope(data, context.state, self._store, self._inputs, self._path.do)

    def _guard(
        self, step: Transition, source: str, data: Any, _: object, context: Context
    ) -> str | None:
        def options() -> Sequence[Term]:
            found = self._tested(step, source, self._seen(data, context))
            # Automatic transitions that undo each other would otherwise multiply the paths.
            return found if context._step < _UNCHECKED_STEPS else self._path.possible(found)

        if (choice := self._path.fork(*self._path.once(options))) == 2:
            raise RuleFault("")
        return "no" if choice else None

    def _tested(self, step: Transition, source: str, scope: Scope) -> tuple[Term, Term, Term]:
        """When a transition is taken, when the next is tried, and when the command is refused."""
        machine, do, spec = self.machine, self._path.do, self.machine.spec_of(step)
        holds = self._inputs.is_supposed or not step.trigger or self._timers.lets(step, source)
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
        if any(is_reserved_note("", note.type, note.data) for note in spec.notes):
            return {}, True
        values = {name: stored(source, scope, do) for name, source in spec.set.items()}
        for name, source in spec.append.items():
            item, do.subject = stored(source, scope, do), f"appending to {name}"
            values[name] = chosen(
                has(item, Kind.FAULT), FAULT, do.each(do.longer, scope.data[name])
            )
        fields = {name: but_for_faults(value) for name, value in values.items()}
        sends = spec.send if isinstance(spec, TransitionSpec) else ()
        sources = [source for note in spec.notes for source in note.data.values()]
        sources += (source for send in sends for source in (send.to, *send.args.values()))
        # They can only refuse the command, so a doubt about their values is none about the data.
        doubts, after = do.doubts[:], scope._replace(data={**scope.data, **fields})
        emitted = [stored(source, after, do) for source in sources]
        do.doubts[:] = doubts
        return fields, any_of(*(has(each, Kind.FAULT) for each in (*values.values(), *emitted)))
