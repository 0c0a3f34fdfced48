"""A machine's code: conditions, which need an expression each, and callbacks, which are listed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from inner_os.machine.values import Fields
from inner_os.text import listed, show, unknown

STEP_HOOKS = ("prepare", "before", "after")
STATE_HOOKS = ("on_enter", "on_exit", "on_timeout")
PRESENT_STATES = "the models' present states: every instance starts in the initial state"
NEVER_TAKEN = "an earlier transition is always taken first"
_MACHINE_HOOKS = (
    *("prepare_event", "before_state_change", "after_state_change"),
    *("finalize_event", "on_exception", "on_final"),
)
_PLAIN_STATES = ("State", "AsyncState", "NestedState", "NestedAsyncState")


class Conditions:
    """The expressions that were given, and those that the machine turns out to need."""

    def __init__(self, expressions: Mapping[Any, Any]) -> None:
        self._expressions = expressions
        self._wanted: dict[Any, str] = {}

    def _key(self, function: Any) -> Any:
        by_function = _kind_of(function) == "function" or function in self._expressions
        return function if by_function else _name(function)

    def of_step(self, trigger: str, step: Any) -> Fields:
        """Its `conditions` and `unless`, as a file has them."""
        found: Fields = {}
        for condition in step.conditions:
            self._wanted.setdefault(key := self._key(condition.func), trigger)
            side = "conditions" if condition.target else "unless"
            found.setdefault(side, []).append(self._expressions.get(key))
        return found

    def source(self, function: Any) -> str:
        """Its expression, less any reason."""
        given = self._expressions.get(self._key(function))
        return str(given.get("when") if isinstance(given, Mapping) else given)

    def problems(self) -> list[str]:
        missing = [
            f"the condition {show(_name(key))} of {show(trigger)} is code, which a journal "
            f"cannot replay; give its expression in conditions=, under its {_kind_of(key)}"
            for key, trigger in self._wanted.items()
            if key not in self._expressions
        ]
        return missing + [
            unknown("condition", _name(key), map(_name, self._wanted))
            for key in self._expressions
            if key not in self._wanted
        ]


def _name(function: Any) -> str:
    return function if isinstance(function, str) else getattr(function, "__name__", repr(function))


def _kind_of(condition: Any) -> str:
    """What identifies it. Every lambda has the same name."""
    is_named = isinstance(condition, str) or _name(condition).isidentifier()
    return "name" if is_named else "function"


def callbacks(owner: Any, hooks: Iterable[str], where: str) -> Iterator[str]:
    for hook in hooks:
        for callback in getattr(owner, hook, ()):
            yield f"the {hook} callback {show(_name(callback))} of {where}: use a subscriber"


def beside_the_table(
    machine: Any, automatic: list[str], states: Mapping[str, Any], hooks: Iterable[str]
) -> Iterator[str]:
    if automatic:
        yield f"the automatic {listed(automatic)}: no call sets a state"
    yield from callbacks(machine, _MACHINE_HOOKS, "the machine")
    for name, state in states.items():
        yield from callbacks(state, hooks, show(name))
        if type(state).__name__ not in _PLAIN_STATES:
            yield "what the states' own class adds, such as time-outs, tags or retries"
        if state.ignore_invalid_triggers or machine.ignore_invalid_triggers:
            yield "ignore_invalid_triggers: a trigger that does not apply gives Refused"
