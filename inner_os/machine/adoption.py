"""A flat `transitions.Machine` as a definition, with a list of all that could not come along."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import transitions
from attrs import frozen

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.files import parse_machine
from inner_os.machine.model import SAME_STATE, Machine
from inner_os.machine.values import Fields
from inner_os.text import listed, show, unknown

_MACHINE_CALLBACKS = (
    *("prepare_event", "before_state_change", "after_state_change"),
    *("finalize_event", "on_exception", "on_final"),
)
_PLAIN_STATES = ("State", "AsyncState", "NestedState", "NestedAsyncState")


@frozen
class Adoption:
    """`text` is the machine as a JSON definition file. `left_out` has a sentence for each loss."""

    machine: Machine
    text: str
    left_out: list[str]


def adopt(
    machine: transitions.Machine,
    name: str,
    *,
    conditions: Mapping[Any, str | Mapping[str, str]] | None = None,
    data: Mapping[str, Any] | None = None,
    commands: Mapping[str, Mapping[str, str]] | None = None,
) -> Adoption:
    """Read a machine's table, running none of its code.

    `conditions` gives an expression for each of its conditions, by name or by function. Without
    one this raises, as leaving a condition out would allow what the machine forbids.
    """
    if not isinstance(machine, transitions.Machine):
        raise BadInput(f"{show(repr(machine))} is not a transitions.Machine")
    states: Mapping[Any, Any] = machine.states
    if nested := [show(key) for key, state in states.items() if getattr(state, "states", None)]:
        raise InvalidDefinition([f"only a flat machine can be adopted; {listed(nested)} has parts"])
    reader = _Reader(machine, conditions or {})
    document = {
        "name": name,
        "states": list(states),
        "initial": machine.initial,
        "final": reader.final,
        "data": dict(data or {}),
        "commands": dict(commands or {}),
        "transitions": list(reader.transitions()),
    }
    if problems := reader.problems():
        raise InvalidDefinition(problems)
    try:
        text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    except (TypeError, ValueError) as error:
        raise BadInput(f"data, commands and conditions must be plain JSON: {error}") from None
    left_out = dict.fromkeys([*reader.left_out, *_beside_the_table(machine)])
    return Adoption(parse_machine(text, "json"), text, list(left_out))


class _Reader:
    def __init__(self, machine: Any, expressions: Mapping[Any, Any]) -> None:
        self.final = [name for name, state in machine.states.items() if state.final]
        self.left_out: list[str] = []
        self._machine = machine
        self._expressions = expressions
        self._wanted: dict[Any, str] = {}

    def transitions(self) -> Iterator[Fields]:
        automatic = []
        for trigger, event in self._machine.events.items():
            if self._is_automatic(trigger):
                automatic.append(trigger)
                continue
            # The library keeps a list for each source. Those that agree are written once.
            alike: dict[str, tuple[list[Fields], list[str]]] = {}
            for source, steps in event.transitions.items():
                entries = list(self._entries(trigger, source, steps))
                alike.setdefault(repr(entries), (entries, []))[1].append(source)
            for entries, sources in alike.values():
                yield from ({"trigger": trigger, "source": sources, **each} for each in entries)
        if automatic:
            self.left_out.append(f"the automatic {listed(automatic)}: no call sets a state")

    def problems(self) -> list[str]:
        missing = [
            f"the condition {show(_name(key))} of {show(trigger)} is code, which a journal cannot "
            f"replay; give its expression in conditions=, under its {_kind_of(key)}"
            for key, trigger in self._wanted.items()
            if key not in self._expressions
        ]
        return missing + [
            unknown("condition", _name(key), map(_name, self._wanted))
            for key in self._expressions
            if key not in self._wanted
        ]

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
            entry: Fields = {"dest": SAME_STATE if step.dest == source else step.dest}
            for condition in step.conditions:
                key = "conditions" if condition.target else "unless"
                entry.setdefault(key, []).append(self._expression(trigger, condition.func))
            self.left_out += _callbacks(step, ("prepare", "before", "after"), show(trigger))
            way = f"{show(trigger)} from {show(source)} to {show(step.dest or source)}"
            if hidden:
                self.left_out.append(f"{way}: an earlier transition is always taken first")
            elif source in self.final and step.dest not in (None, source):
                self.left_out.append(f"{way}: nothing leaves a final state")
            else:
                yield entry
            hidden = hidden or not step.conditions

    def _expression(self, trigger: str, function: Any) -> Any:
        by_function = _kind_of(function) == "function" or function in self._expressions
        key = function if by_function else _name(function)
        self._wanted.setdefault(key, trigger)
        return self._expressions.get(key)


def _name(callback: Any) -> str:
    return callback if isinstance(callback, str) else getattr(callback, "__name__", repr(callback))


def _kind_of(condition: Any) -> str:
    """What identifies it. Every lambda has the same name."""
    return "name" if isinstance(condition, str) or _name(condition).isidentifier() else "function"


def _callbacks(owner: Any, hooks: tuple[str, ...], where: str) -> Iterator[str]:
    for hook in hooks:
        for callback in getattr(owner, hook, ()):
            yield f"the {hook} callback {show(_name(callback))} of {where}: use a subscriber"


def _beside_the_table(machine: Any) -> Iterator[str]:
    yield from _callbacks(machine, _MACHINE_CALLBACKS, "the machine")
    for name, state in machine.states.items():
        yield from _callbacks(state, ("on_enter", "on_exit", "on_timeout"), show(name))
        if type(state).__name__ not in _PLAIN_STATES:
            yield "what the states' own class adds, such as time-outs, tags or retries"
        if state.ignore_invalid_triggers or machine.ignore_invalid_triggers:
            yield "ignore_invalid_triggers: a trigger that does not apply gives Refused"
    if any(machine.get_model_state(model).name != machine.initial for model in machine.models):
        yield "the models' present states: every instance starts in the initial state"
