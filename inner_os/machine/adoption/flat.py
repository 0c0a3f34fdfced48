"""Reading a machine whose states have no parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from inner_os.machine.adoption import code
from inner_os.machine.model import SAME_STATE, Machine
from inner_os.machine.values import Fields
from inner_os.text import show


def merged(trigger: str, by_source: Iterable[tuple[str, list[Fields]]]) -> Iterator[Fields]:
    """The library keeps a list for each source. Those that agree are written once."""
    alike: dict[str, tuple[list[Fields], list[str]]] = {}
    for source, entries in by_source:
        alike.setdefault(repr(entries), (entries, []))[1].append(source)
    for entries, sources in alike.values():
        yield from ({"trigger": trigger, "source": sources, **each} for each in entries)


class FlatReader:
    def __init__(self, machine: Any, conditions: code.Conditions) -> None:
        self._machine, self._conditions = machine, conditions
        self._final = [name for name, state in machine.states.items() if state.final]
        self._automatic = list(filter(self._is_automatic, machine.events))
        self._losses: list[str] = []

    def states(self) -> Fields:
        machine = self._machine
        return {"states": list(machine.states), "initial": machine.initial, "final": self._final}

    def transitions(self) -> Iterator[Fields]:
        for trigger, event in self._machine.events.items():
            if trigger not in self._automatic:
                ways = event.transitions.items()
                entries = ((at, list(self._entries(trigger, at, steps))) for at, steps in ways)
                yield from merged(trigger, entries)

    def left_out(self, adopted: Machine) -> Iterator[str]:
        machine = self._machine
        yield from self._losses
        yield from code.beside_the_table(machine, self._automatic, machine.states, code.STATE_HOOKS)
        if any(machine.get_model_state(model).name != adopted.initial for model in machine.models):
            yield code.PRESENT_STATES

    def _is_automatic(self, trigger: str) -> bool:
        attribute = self._machine.model_attribute
        prefix = "to_" if attribute == "state" else f"to_{attribute}_"
        return bool(
            self._machine.auto_transitions
            and trigger.startswith(prefix)
            and trigger.removeprefix(prefix) in self._machine.states
        )

    def _entries(self, trigger: str, source: str, steps: list[Any]) -> Iterator[Fields]:
        hidden = False
        for step in steps:
            tests = self._conditions.of_step(trigger, step)
            self._losses += code.callbacks(step, code.STEP_HOOKS, show(trigger))
            way = f"{show(trigger)} from {show(source)} to {show(step.dest or source)}"
            if hidden:
                self._losses.append(f"{way}: {code.NEVER_TAKEN}")
            elif source in self._final and step.dest not in (None, source):
                self._losses.append(f"{way}: nothing leaves a final state")
            else:
                yield {"dest": SAME_STATE if step.dest == source else step.dest} | tests
            hidden = hidden or not step.conditions
