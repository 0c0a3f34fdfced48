"""Where an adopted chart differs from its original, found by trying each trigger on both.

The library's rules for regions have too many corners to restate. So it runs a copy of the
machine that has none of the user's code, and whose conditions give the answers that we choose.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice, product
from types import SimpleNamespace
from typing import Any, NamedTuple

from transitions import MachineError
from transitions.extensions.nesting import HierarchicalMachine, NestedState

from inner_os.machine.adoption.code import Conditions
from inner_os.machine.adoption.hierarchy import Arrow, Hierarchy, flattened, inside
from inner_os.machine.adoption.routes import Route
from inner_os.machine.charts.steps import Course
from inner_os.machine.charts.tree import AND, ROOT
from inner_os.machine.expressions.reads import names_in
from inner_os.machine.model import Machine, Transition
from inner_os.machine.values import Fields
from inner_os.text import listed, show

# For each trigger. The cases multiply with each region that takes it.
MAX_CASES = 5000


class _State(NestedState):
    separator = "/"

    def enter(self, event_data: Any) -> None:
        """Unlike the library's, it writes nothing to the user's log."""

    exit = enter


class _Copy(HierarchicalMachine):
    state_cls = _State

    def callbacks(self, funcs: Any, event_data: Any) -> None:
        for function in funcs:
            function()


class _Result(NamedTuple):
    leaves: list[str]
    is_accepted: bool
    taken: list[Arrow]
    error: Exception | None = None


class Comparison:
    def __init__(self, old: Hierarchy, adopted: Machine, conditions: Conditions) -> None:
        self._old, self._adopted, self._conditions = old, adopted, conditions
        self._chart = adopted.tree
        self._parents = {child: parent for parent, child in old.itself.items()}
        # Of the case being tried: what each condition gives, and what the library has done.
        self._answers: dict[str, bool] = {}
        self._taken: list[Arrow] = []
        self._asked_late: list[Arrow] = []
        self._ends = list(self._last_finals(old.top))
        self._declared: dict[str, list[Fields]] = {}
        for trigger, arrows in old.arrows.items():
            for arrow in arrows:
                self._declared.setdefault(arrow.scope, []).append(self._step(trigger, arrow))
        top = self._state(old.top)
        self._copy: Any = _Copy(None, top["children"], None, auto_transitions=False)
        self._copy.add_transitions(top["transitions"])

    def differences(self, trigger: str, table: dict[str, list[Route]]) -> Iterator[str]:
        """For each kind of difference, a case from each smallest set of sources that has it."""
        found: dict[str, dict[frozenset[str], str]] = {}
        cases = self._cases(trigger)
        for leaves in islice(cases, MAX_CASES):
            theirs, ours = self._theirs(trigger, leaves), self._ours(trigger, leaves, table)
            if kind := self._kind(theirs, ours):
                arrows = (*theirs.taken, *ours.taken, *self._asked_late)
                sources = self._chart.active(AND.join(leaves)) & {each.source for each in arrows}
                if sources not in found.setdefault(kind, {}):
                    found[kind][sources] = self._case(leaves, kind, theirs, ours)
        for alike in found.values():
            for sources, case in alike.items():
                if not any(other < sources for other in alike):
                    named = map(show, sorted(sources, key=self._chart.rank.__getitem__))
                    yield f"{show(trigger)} from {listed(named)}: {case}"
        if next(cases, None):
            yield f"{show(trigger)} may differ in more: only {MAX_CASES:,} of its cases were tried"

    def _kind(self, theirs: _Result, ours: _Result) -> str | None:
        """What the library does differently, with `{}` for where it ends."""
        if theirs.error and theirs.taken:
            return f"raises {type(theirs.error).__name__} in {{}}"
        if set(theirs.leaves) != set(ours.leaves):
            if not self._is_whole(theirs.leaves):
                return "ends in {}, with a region inactive"
            return "takes transitions in turn and ends in {}" if theirs.taken[1:] else "ends in {}"
        if theirs.is_accepted != ours.is_accepted:
            return f"returns {theirs.is_accepted} in {{}}"
        return "tests the state after a region has moved" if self._asked_late else None

    def _case(self, leaves: list[str], kind: str, theirs: _Result, ours: _Result) -> str:
        given = [f"{show(test)} is {show(answer)}" for test, answer in self._answers.items()]
        here = f"goes to {AND.join(ours.leaves)}" if ours.is_accepted else "refuses it"
        return (
            f"in {AND.join(leaves)}{f', if {listed(given)}' * bool(given)}, transitions "
            f"{kind.format(AND.join(theirs.leaves))}; the adopted machine {here}"
        )

    def _is_whole(self, leaves: list[str]) -> bool:
        known = self._chart.rank.keys() >= set(leaves)
        return known and self._chart.is_configuration(self._chart.join(leaves))

    # Cases

    def _cases(self, trigger: str) -> Iterator[list[str]]:
        """Each configuration that matters, once for each way that the conditions asked can go."""
        named = set(self._ends)
        for _, source, dest, step in self._old.arrows[trigger]:
            named |= {source, dest or source}
            # The library looks a destination up from the top too, wherever it was declared.
            named.add(inside(self._old.top, self._old.as_path(step.dest or "")))
        lines = (path.split("/") for path in named)
        marked = {"/".join(line[:n]) for line in lines for n in range(len(line) + 1)}
        for leaves in self._configurations(ROOT, marked):
            waiting: list[dict[str, bool]] = [{}]
            while waiting:
                self._answers = waiting.pop()
                fixed = len(self._answers)
                yield leaves
                asked = list(self._answers.items())
                waiting += (
                    dict([*asked[:n], (asked[n][0], False)]) for n in range(fixed, len(asked))
                )

    def _last_finals(self, path: str) -> Iterator[str]:
        """The library can raise on any move while the last region is in a final state."""
        old, children = self._old, self._old.chart.children[path]
        if path in old.states and old.states[path].final:
            yield old.itself.get(path, path)
        is_parallel = old.chart.specs[path].parallel and path != old.top
        for child in children[-1:] if is_parallel else children:
            yield from self._last_finals(child)

    def _configurations(self, state: str, marked: Collection[str]) -> Iterator[list[str]]:
        chart, children = self._chart, self._chart.children[state]
        if not children:
            yield [state]
        elif chart.specs[state].parallel:
            regions = (islice(self._configurations(r, marked), MAX_CASES + 1) for r in children)
            yield from (list(chain(*parts)) for parts in product(*regions))
        else:
            # One stands for all that the trigger does not name: not the default, so a reset shows.
            rest = [each for each in children if each not in marked]
            rest.sort(key=lambda each: each in chart.first_in(state))
            for child in (*(each for each in children if each in marked), *rest[:1]):
                yield from self._configurations(child, marked)

    def _holds(self, arrow: Arrow) -> bool:
        return all(
            self._answers.setdefault(self._conditions.source(each.func), True) == each.target
            for each in arrow.step.conditions
        )

    # The adopted machine

    def _ours(self, trigger: str, leaves: list[str], table: dict[str, list[Route]]) -> _Result:
        active, offers = self._chart.active(AND.join(leaves)), self._adopted.by_trigger[trigger]

        def route(step: Transition, source: str) -> Route:
            return table[source][offers[source].index(step)]

        def holds(step: Transition, source: str) -> bool:
            arrow, _, _, needs, shuns, rivals = route(step, source)
            return (
                active.issuperset(needs)
                and active.isdisjoint(shuns)
                and not any(each.source in active and self._holds(each) for each in rivals)
                and self._holds(arrow)
            )

        course = Course(self._adopted, active, {})
        taken = course.without_conflicts(course.choose(trigger, holds))
        course.move(taken)
        arrows = [route(each.step, each.source).arrow for each in taken]
        return _Result(self._chart.split(self._chart.join(course.active)), bool(taken), arrows)

    # The library

    def _state(self, path: str) -> Fields:
        chart = self._old.chart
        children = (each for each in chart.children[path] if each not in self._parents)
        return {
            "name": chart.name(path),
            "children": [self._state(each) for each in children],
            "initial": [chart.name(each) for each in self._old.first[path]],
            "final": path in self._old.states and self._old.states[path].final,
            "transitions": self._declared.get(path, []),
        }

    def _step(self, trigger: str, arrow: Arrow) -> Fields:
        step, as_path = arrow.step, self._old.as_path
        return {
            # A prefix, since the library keeps some names for itself.
            "trigger": f"on {trigger}",
            "source": as_path(step.source),
            "dest": step.dest and as_path(step.dest),
            "conditions": partial(self._ask, arrow),
            "before": lambda: self._taken.append(arrow),
        }

    def _ask(self, arrow: Arrow) -> bool:
        if any(each.dest for each in self._taken):
            sources = (self._conditions.source(each.func) for each in arrow.step.conditions)
            if any(names_in(each) & {"state", "in_state"} for each in sources):
                self._asked_late.append(arrow)
        return self._holds(arrow)

    def _theirs(self, trigger: str, leaves: list[str]) -> _Result:
        old, error = self._old, None
        self._taken, self._asked_late = [], []
        names = [self._parents.get(each, each).removeprefix(inside(old.top, "")) for each in leaves]
        model = SimpleNamespace(state=names)
        try:
            is_accepted = self._copy.trigger_event(model, f"on {trigger}")
        except MachineError:
            is_accepted = False
        except Exception as raised:
            is_accepted, error = False, raised
        paths = [inside(old.top, each) for each in flattened(model.state)]
        return _Result([old.itself.get(p, p) for p in paths], is_accepted, self._taken, error)
