"""Declaring a machine in Python: an enum of states, attrs classes and plain functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, Final, Generic, Literal, NamedTuple, Never, Self, TypeVar, overload

import attrs

from inner_os.errors import InvalidDefinition
from inner_os.machine.approval import Approval, stored_rule
from inner_os.machine.days import PerDay
from inner_os.machine.model import EVERY_STATE, NEXT_STATE, SAME_STATE, Context, Machine, Note
from inner_os.machine.values import Fields
from inner_os.text import checked_name, listed, show

State = TypeVar("State")
Member = TypeVar("Member", bound=Enum)
Data = TypeVar("Data")
Commands = TypeVar("Commands")
Cmd = TypeVar("Cmd")
Result = TypeVar("Result")

Rule = Callable[[Data, Cmd], Result] | Callable[[Data, Cmd, Context], Result]


class Relative(Enum):
    ANY = EVERY_STATE
    SAME = SAME_STATE
    NEXT = NEXT_STATE


ANY: Final = Relative.ANY
SAME: Final = Relative.SAME
NEXT: Final = Relative.NEXT


class StatesFrom(NamedTuple):
    """In place of an initial state: each instance lists its ordered states in this field."""

    field: str


class Step(NamedTuple):
    command: type
    # The transition as a definition holds it, less what its functions add.
    entry: Fields
    guards: tuple[Callable[..., Any], ...]
    update: Callable[..., Any] | None
    notes: tuple[Callable[..., Any], ...]


@attrs.frozen(slots=False, eq=False, repr=False)
class Aggregate(Generic[State, Data, Commands]):
    """A machine declared in Python. Made by `machine`; each method gives a new one."""

    name: str
    _settings: Fields
    _states: Mapping[str, Any]
    _first_data: Data
    _steps: tuple[Step, ...] = ()
    _folds: tuple[tuple[type, Callable[..., Any]], ...] = ()

    def on(
        self,
        command: type[Cmd],
        source: State | Collection[State] | Literal[Relative.ANY],
        dest: State | Literal[Relative.SAME, Relative.NEXT] | None,
        *,
        guards: Sequence[Rule[Data, Cmd, str | None]] = (),
        update: Rule[Data, Cmd, Data] | None = None,
        notes: Sequence[Rule[Data, Cmd, Note | None]] = (),
        approval: bool | Approval = False,
        back: bool = False,
        creates: bool = False,
    ) -> Aggregate[State, Data, Commands | Cmd]:
        """Add a transition. A guard gives None when it holds, and otherwise the reason."""
        if not (isinstance(command, type) and attrs.has(command)):
            raise InvalidDefinition([f"the command {command!r} is not an attrs class"])
        if not isinstance(approval, bool | Approval):
            raise InvalidDefinition([f"approval is a bool or an Approval, not {show(approval)}"])
        trigger = trigger_of(command)
        if self._commands().get(trigger, command) is not command:
            raise InvalidDefinition([f"two command classes share the trigger {show(trigger)}"])
        rule = Approval() if approval is True else approval
        entry = {
            "trigger": trigger,
            "source": self._sources(source),
            "dest": self._dest(dest),
            "approval": stored_rule(rule) if rule else None,
            "back": back,
            "creates": creates,
        }
        step = Step(command, entry, tuple(guards), update, tuple(notes))
        grown: Aggregate[State, Data, Any] = attrs.evolve(self, steps=(*self._steps, step))
        grown._definition(complete=False)
        return grown

    @overload
    def fold(self, command: type[Cmd], update: Callable[[Data, Cmd], Data]) -> Self: ...
    @overload
    def fold(self, command: type[Cmd], update: Callable[[Data, Cmd, Context], Data]) -> Self: ...
    def fold(self, command: type[Cmd], update: Callable[..., Data]) -> Self:
        """Update the data on every transition of `command`, before that transition's own update."""
        return attrs.evolve(self, folds=(*self._folds, (command, update)))

    def compile(self) -> Machine:
        """Run the checks that need the whole machine. A journal does this on first use."""
        return self._compiled

    def __repr__(self) -> str:
        return f"<Aggregate {self.name}>"

    def _commands(self) -> dict[str, type]:
        return {step.entry["trigger"]: step.command for step in self._steps}

    def _sources(self, source: Any) -> str | list[str]:
        if source is ANY:
            return EVERY_STATE
        several = isinstance(source, Collection) and not isinstance(source, str | Enum)
        given = {_name_in(self._states, state) for state in (source if several else [source])}
        return [name for name in self._states if name in given]

    def _dest(self, dest: Any) -> str | None:
        if dest is SAME or (dest is NEXT and not self._states):
            return str(dest.value)
        return None if dest is None else _name_in(self._states, dest)

    def _definition(self, *, complete: bool) -> Fields:
        from inner_os.machine.checks import checked_definition
        from inner_os.machine.typed.conversion import signature_of, to_fields
        from inner_os.machine.typed.functions import name_of

        draft = self._settings | {
            "data": to_fields(self._first_data, "the first data"),
            "commands": {name: signature_of(kind) for name, kind in self._commands().items()},
            "transitions": [
                step.entry | {"conditions": [{"when": name_of(guard)} for guard in step.guards]}
                for step in self._steps
            ],
        }
        return checked_definition(draft, complete=complete)

    @cached_property
    def _compiled(self) -> Machine:
        from inner_os.machine.typed.conversion import Classes
        from inner_os.machine.typed.functions import as_effect, as_guard

        definition = self._definition(complete=True)
        for command, _ in self._folds:
            if command not in self._commands().values():
                raise InvalidDefinition([f"{command.__name__} has a fold, but no transition"])
        transitions = []
        for step, bare in zip(self._steps, Machine(definition).transitions, strict=True):
            updates = [fold for command, fold in self._folds if command is step.command]
            transitions.append(
                bare._replace(
                    guards=tuple(map(as_guard, step.guards)),
                    effect=as_effect([*updates, *filter(None, [step.update])], step.notes),
                )
            )
        classes = Classes(self._states, type(self._first_data), self._commands())
        return Machine(definition, transitions, classes)


@overload
def machine(
    name: str,
    initial: Member,
    data: Data,
    *,
    final: Collection[Member] = (),
    monotonic: bool | PerDay = False,
    renamed: Mapping[str, Member] | None = None,
    revertible: bool = False,
    personal: bool = False,
    version: int | None = None,
) -> Aggregate[Member, Data, Never]: ...
@overload
def machine(
    name: str,
    initial: StatesFrom,
    data: Data,
    *,
    revertible: bool = False,
    personal: bool = False,
    version: int | None = None,
) -> Aggregate[str, Data, Never]: ...
def machine(
    name: str,
    initial: Enum | StatesFrom,
    data: Any,
    *,
    final: Collection[Enum] = (),
    monotonic: bool | PerDay = False,
    renamed: Mapping[str, Enum] | None = None,
    revertible: bool = False,
    personal: bool = False,
    version: int | None = None,
) -> Aggregate[Any, Any, Never]:
    """Start a machine. Its states are the members of `initial`'s enum, in rank order.

    Raise `version` when a guard or an update changes, which the stored shape does not show.
    """
    if version is not None and (type(version) is not int or version < 1):
        raise InvalidDefinition([f"the version is a whole number from 1, not {show(version)}"])
    if isinstance(data, type) or not attrs.has(type(data)):
        raise InvalidDefinition([f"the data must be an instance of an attrs class, not {data!r}"])
    states: dict[str, Enum] = {}
    if isinstance(initial, StatesFrom):
        if not isinstance(getattr(data, initial.field, None), tuple | list):
            raise InvalidDefinition([f"the data has no tuple or list {show(initial.field)}"])
        start: Fields = {"initial": "", "states_from": initial.field, "monotonic": True}
    elif isinstance(initial, Enum):
        states = {_state_name(member): member for member in type(initial)}
        start = {"initial": _state_name(initial), "monotonic": bool(monotonic)}
    else:
        raise InvalidDefinition([f"the initial state {show(initial)} is not a member of an enum"])
    if isinstance(monotonic, PerDay):
        for field in filter(None, (monotonic.starts_from, monotonic.zone_from)):
            if not hasattr(data, field):
                raise InvalidDefinition([f"the data has no field {show(field)}"])
        start["per_day"] = attrs.asdict(monotonic, filter=lambda _, value: value is not None)
    settings = {
        "name": checked_name(name, "the machine's name"),
        "typed": True,
        "states": list(states),
        **start,
        "final": [_name_in(states, state) for state in final],
        "renamed": {old: _name_in(states, new) for old, new in (renamed or {}).items()},
        "revertible": revertible,
        "personal": personal,
        "version": version,
    }
    return Aggregate(name, settings, states, data)


def trigger_of(command: type) -> str:
    """`StartWork` is "start_work", unless the class sets `trigger: ClassVar[str]`."""
    if isinstance(own := vars(command).get("trigger"), str):
        return checked_name(own, "a trigger")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", command.__name__).lower()


def _state_name(member: Enum) -> str:
    return checked_name(
        member.value if type(member.value) is str else member.name.lower(), "a state"
    )


def _name_in(states: Mapping[str, Any], state: object) -> str:
    for name, member in states.items():
        if member is state:
            return name
    if not states:
        raise InvalidDefinition(["states taken from data are reached by ANY, SAME, NEXT or None"])
    raise InvalidDefinition(
        [f"unknown state {state!r}; the choices are {listed(map(str, states.values()))}"]
    )
