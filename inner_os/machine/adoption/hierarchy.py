"""A `HierarchicalMachine`'s states and transitions, by path."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from enum import Enum
from typing import Any, NamedTuple

from transitions.extensions.nesting import HierarchicalMachine

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.charts.tree import ROOT, Chart, why_not_a_part
from inner_os.machine.definition import StateSpec
from inner_os.text import show, unknown


class Arrow(NamedTuple):
    """The library's `step`. It was declared inside `scope`, and names states from there."""

    scope: str
    source: str
    dest: str | None
    step: Any


def is_hierarchy(machine: Any) -> bool:
    return isinstance(machine, HierarchicalMachine) and (
        len(flattened(machine.initial)) > 1 or any(s.states for s in machine.states.values())
    )


def inside(parent: str, name: str) -> str:
    return f"{parent}/{name}" if parent else name


def flattened(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [each for item in value for each in flattened(item)]
    return [] if value is None else [value]


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


class Hierarchy:
    """`chart` has two kinds of state more than the machine: `top`, and those in `itself`."""

    def __init__(self, machine: Any) -> None:
        self.machine, self._separator = machine, machine.state_cls.separator
        named = [self.as_path(name) for name in flattened(machine.initial)]
        # The library can be in several top states at once. Regions here need a parent.
        self.top = "all" if len({path.partition("/")[0] for path in named}) > 1 else ROOT
        self.initial = [inside(self.top, path) for path in named]
        self.states: dict[str, Any] = {}
        # The children that the library enters by default.
        self.first: dict[str, list[str]] = {}
        # For each parent that has none, a child to be in while it is in no other.
        self.itself: dict[str, str] = {}
        self._specs: dict[str, StateSpec] = {}
        self._read(self.top, machine, ROOT)
        try:
            self.chart = Chart(list(self._specs), self._specs)
        except BadInput as error:
            raise InvalidDefinition([str(error)]) from None
        if not self.initial:
            raise InvalidDefinition(["the machine has no initial state"])
        self.automatic: list[str] = []
        # By trigger, in the order that the library tries them: inner scopes, then inner sources.
        self.arrows: dict[str, list[Arrow]] = {}
        for scope, owner in ({self.top: machine} | self.states).items():
            self._read_events(scope, owner)
        above = self.chart.ancestors
        for arrows in self.arrows.values():
            arrows.sort(key=lambda each: (-len(above[each.scope]), -len(above[each.source])))

    def as_path(self, name: str) -> str:
        return name.replace(self._separator, "/")

    def start(self) -> list[str]:
        """Where the library puts a new model. A list it takes as it is."""
        is_list = isinstance(self.machine.initial, list)
        return self.initial if is_list else self._defaults(self.initial[0])

    def present(self, model: Any) -> list[str]:
        return [
            self.paths_of(each)[0]
            if isinstance(each, Enum)
            else inside(self.top, self.as_path(each))
            for each in flattened(getattr(model, self.machine.model_attribute))
        ]

    def paths_of(self, member: Enum) -> list[str]:
        states = self.states.items()
        return [path for path, s in states if s.name == member.name and s.value == member]

    def _defaults(self, path: str) -> list[str]:
        return [leaf for child in self.first[path] for leaf in self._defaults(child)] or [path]

    def _read(self, path: str, owner: Any, parent: str) -> None:
        names = [] if owner is self.machine else flattened(owner.initial)
        first = list(dict.fromkeys(getattr(each, "name", each) for each in names))
        for name in (*first, *owner.states):
            if name not in owner.states:
                why = unknown("initial state", name, owner.states)
                raise InvalidDefinition([f"in {show(path)}: {why}"])
            if self._separator in name:
                why = f"{show(name)} holds the machine's separator, {show(self._separator)}"
                raise InvalidDefinition([f"{why}, so it reads as two states"])
            if fault := why_not_a_part(name):
                raise InvalidDefinition([fault])
        self.first[path] = [inside(path, name) for name in first]
        started = dict.fromkeys(
            name
            for each in self.initial
            for name in owner.states
            if f"{each}/".startswith(f"{inside(path, name)}/")
        )
        is_parallel = len(first) > 1 or len(started) > 1
        if path:
            initial = () if is_parallel else tuple(self.first[path])
            self._specs[path] = StateSpec(parent, is_parallel, initial)
        if path and owner.states and not (first or is_parallel):
            self.itself[path] = inside(path, _unused("itself", owner.states))
            self._specs[self.itself[path]] = StateSpec(path)
        # Regions take a trigger in the order in which they were entered.
        for name in dict.fromkeys([*first, *started] * is_parallel + list(owner.states)):
            self.states[inside(path, name)] = owner.states[name]
            self._read(inside(path, name), owner.states[name], path)

    def _read_events(self, scope: str, owner: Any) -> None:
        for trigger, event in owner.events.items():
            if self._is_automatic(scope, owner, trigger):
                self.automatic += [trigger] * (trigger not in self.automatic)
                continue
            for source, steps in event.transitions.items():
                for step in steps:
                    start = self._find(trigger, source, [scope])
                    dest = step.dest and self._find(trigger, step.dest, [scope, self.top])
                    self.arrows.setdefault(trigger, []).append(Arrow(scope, start, dest, step))

    def _is_automatic(self, scope: str, owner: Any, trigger: str) -> bool:
        name = trigger.removeprefix("to_")
        if name == trigger or inside(scope, self.as_path(name)) not in self.states:
            return False
        if owner is self.machine:
            return bool(owner.auto_transitions)
        # A reused machine brings along those that lead to its nested states.
        sources = owner.events[trigger].transitions.keys()
        return self._separator in name and sources >= owner.states.keys()

    def _find(self, trigger: str, name: str, scopes: list[str]) -> str:
        for scope in scopes:
            if (path := inside(scope, self.as_path(name))) in self.states:
                return path
        why = unknown("state", name, self._names_in(scopes[0]))
        raise InvalidDefinition([f"a transition of {show(trigger)}: {why}"])

    def _names_in(self, scope: str) -> Iterator[str]:
        for path in self.states:
            if scope in self.chart.ancestors[path]:
                yield path.removeprefix(inside(scope, "")).replace("/", self._separator)
