"""Reading a machine whose states have parts."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from inner_os.machine.adoption import code
from inner_os.machine.adoption.comparison import Comparison
from inner_os.machine.adoption.flat import merged
from inner_os.machine.adoption.hierarchy import Arrow, Hierarchy
from inner_os.machine.adoption.routes import Route, routes
from inner_os.machine.charts.tree import AND, ROOT
from inner_os.machine.model import SAME_STATE, Machine
from inner_os.machine.values import Fields
from inner_os.text import listed, show


class NestedReader:
    def __init__(self, old: Hierarchy, conditions: code.Conditions) -> None:
        self._old, self._chart, self._conditions = old, old.chart, conditions
        self._losses: list[str] = []
        self._routes = {
            trigger: routes(old.chart, list(self._not_hidden(trigger, arrows)))
            for trigger, arrows in old.arrows.items()
        }
        self._needless = set(old.itself.values()) - self._reached()

    def states(self) -> Fields:
        initial = self._old.initial
        return {
            "states": self._children(ROOT),
            "initial": initial if len(initial) > 1 else initial[0],
            "final": list(self._final()),
        }

    def transitions(self) -> Iterator[Fields]:
        for trigger, table in self._routes.items():
            kept = (source for source in table if source not in self._needless)
            entries = ((at, [self._entry(trigger, each) for each in table[at]]) for at in kept)
            yield from merged(trigger, entries)

    def left_out(self, adopted: Machine) -> Iterator[str]:
        old = self._old
        start, ours = old.start(), adopted.new_instance().state
        if (theirs := AND.join(old.itself.get(each, each) for each in start)) != ours:
            yield f"the start: transitions starts in {theirs}, and the adopted machine in {ours}"
        yield from self._of_states()
        comparison = Comparison(old, adopted, self._conditions)
        for trigger, table in self._routes.items():
            yield from comparison.differences(trigger, table)
        yield from self._losses
        hooks = (*code.STATE_HOOKS, "on_final")
        yield from code.beside_the_table(old.machine, old.automatic, old.states, hooks)
        if any(set(old.present(model)) != set(start) for model in old.machine.models):
            yield code.PRESENT_STATES

    def _not_hidden(self, trigger: str, arrows: list[Arrow]) -> Iterator[Arrow]:
        settled = set()
        for arrow in arrows:
            _, source, dest, step = arrow
            is_conditional = self._conditions.of_step(trigger, step)
            self._losses += code.callbacks(step, code.STEP_HOOKS, show(trigger))
            if source in settled:
                way = f"{show(trigger)} from {show(source)} to {show(dest or source)}"
                self._losses.append(f"{way}: {code.NEVER_TAKEN}")
                continue
            if not is_conditional:
                settled.add(source)
            yield arrow

    def _all_routes(self) -> Iterator[tuple[str, Route]]:
        for trigger, table in self._routes.items():
            yield from ((trigger, each) for own in table.values() for each in own)

    def _reached(self) -> set[str]:
        chart, size = self._chart, 0
        reached = set(chart.entered(self._old.initial, ROOT, {}))
        while size < len(reached):
            size = len(reached)
            for _, (_, source, dest, *_) in self._all_routes():
                if dest and source in reached:
                    reached.update(chart.entered([dest], chart.domain(source, [dest]), {}))
        return reached

    def _children(self, parent: str) -> list[Fields | str]:
        chart = self._chart
        found: list[Fields | str] = []
        for path in (each for each in chart.children[parent] if each not in self._needless):
            spec, children = chart.specs[path], self._children(path)
            entry = {
                "name": chart.name(path),
                "parallel" if spec.parallel else "children": children,
            }
            if spec.initial:
                entry["initial"] = chart.name(spec.initial[0])
            found.append(entry if children else chart.name(path))
        return found

    def _final(self) -> Iterator[str]:
        """In the library the mark forbids nothing, so where it would here, it gives way."""
        ways_out = {r.source: t for t, r in self._all_routes() if r.dest not in (None, r.source)}
        for path in (path for path, state in self._old.states.items() if state.final):
            if self._chart.children[path]:
                self._losses.append(f"{show(path)} is not final here: it has children")
            elif trigger := ways_out.get(path):
                self._losses.append(f"{show(path)} is not final here: {show(trigger)} leaves it")
            else:
                yield path

    def _entry(self, trigger: str, route: Route) -> Fields:
        tests = self._conditions.of_step(trigger, route.arrow.step)
        needs = [f"in_state({state!r})" for state in route.needs]
        shuns = [*(f"in_state({s!r})" for s in route.shuns), *map(self._is_taken, route.rivals)]
        entry: Fields = {"dest": SAME_STATE if route.dest == route.source else route.dest}
        for side, first in (("conditions", needs), ("unless", shuns)):
            if expressions := first + tests.get(side, []):
                entry[side] = expressions
        return entry

    def _is_taken(self, arrow: Arrow) -> str:
        tests = (
            f"{'' if each.target else 'not '}({self._conditions.source(each.func)})"
            for each in arrow.step.conditions
        )
        return " and ".join([f"in_state({arrow.source!r})", *tests])

    def _of_states(self) -> Iterator[str]:
        old, chart = self._old, self._chart
        if old.top:
            yield f"the top states are active together, so here they are regions of {show(old.top)}"
        for path, state in old.states.items():
            if path in old.itself and old.itself[path] not in self._needless:
                yield (
                    f"{show(path)} has no initial state: where transitions is in none of its "
                    f"children, the adopted machine is in {show(old.itself[path])}"
                )
            regions = chart.children[path] if chart.specs[path].parallel else []
            if extra := [show(each) for each in regions if each not in old.first[path]]:
                yield f"{show(path)} is parallel, so here entering it also enters {listed(extra)}"
            if isinstance(state.value, Enum) and (first := old.paths_of(state.value)[0]) != path:
                yield f"{show(path)}: transitions takes it for {show(first)}, the same enum member"
