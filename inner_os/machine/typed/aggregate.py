"""Declaring a machine in Python: an enum of states, frozen classes and plain functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from enum import Enum
from functools import cached_property, partial
from typing import (
    TYPE_CHECKING,
    Any,
    Final,
    Generic,
    Literal,
    NamedTuple,
    Never,
    Self,
    TypeVar,
    overload,
)

import attrs

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.approval import Approval, stored_rule
from inner_os.machine.days import PerDay
from inner_os.machine.durations import duration, duration_text
from inner_os.machine.model import EVERY_STATE, NEXT_STATE, SAME_STATE, Code, Context, Machine, Note
from inner_os.machine.values import Fields
from inner_os.text import checked_name, listed, show

if TYPE_CHECKING:
    from inner_os.machine.typed.conversion import Classes

State = TypeVar("State")
Member = TypeVar("Member", bound=Enum)
Data = TypeVar("Data")
Commands = TypeVar("Commands")
Cmd = TypeVar("Cmd")
Result = TypeVar("Result")

Rule = Callable[[Data, Cmd], Result] | Callable[[Data, Cmd, Context], Result]
# Expressions by field, or a function from an instance's old fields to its new ones.
Upgrade = Mapping[str, str] | Callable[[dict[str, Any]], Mapping[str, Any]]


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
    guards: tuple[Callable[..., Any] | str, ...]
    update: Callable[..., Any] | None
    notes: tuple[Callable[..., Any], ...]
    approval: Approval | None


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
        guards: Sequence[Rule[Data, Cmd, str | None] | str] = (),
        update: Rule[Data, Cmd, Data] | None = None,
        notes: Sequence[Rule[Data, Cmd, Note | None]] = (),
        approval: bool | Approval = False,
        back: bool = False,
        creates: bool = False,
    ) -> Aggregate[State, Data, Commands | Cmd]:
        """Add a transition. A guard is an expression, or gives None or why it does not hold."""
        if not (isinstance(command, type) and is_record(command)):
            raise InvalidDefinition(
                [f"the command {command!r} is not an attrs class or a dataclass"]
            )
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
        step = Step(
            command,
            entry,
            (guards,) if isinstance(guards, str) else tuple(guards),
            update,
            tuple(notes),
            rule or None,
        )
        grown: Aggregate[State, Data, Any] = attrs.evolve(self, steps=(*self._steps, step))
        grown._definition(complete=False)
        return grown._remembered()

    @overload
    def fold(self, command: type[Cmd], update: Callable[[Data, Cmd], Data]) -> Self: ...
    @overload
    def fold(self, command: type[Cmd], update: Callable[[Data, Cmd, Context], Data]) -> Self: ...
    def fold(self, command: type[Cmd], update: Callable[..., Data]) -> Self:
        """Update the data on every transition of `command`, before that transition's own update."""
        return attrs.evolve(self, folds=(*self._folds, (command, update)))._remembered()

    def compile(self) -> Machine:
        """Run the checks that need the whole machine. A journal does this on first use."""
        return self._compiled

    def __repr__(self) -> str:
        return f"<Aggregate {self.name}>"

    def _functions(self) -> list[object] | None:
        """Those that its fingerprint is of. A built-in machine has a version instead."""
        if not any(step.approval for step in self._steps) or self._is_built_in():
            return None
        rules = (rule for step in self._steps for rule in (*step.guards, step.update, *step.notes))
        return [*rules, *(fold for _, fold in self._folds)]

    def _is_built_in(self) -> bool:
        home = f"inner_os.aggregates.{self.name.removeprefix('inner-os.')}"
        return type(self._first_data).__module__.startswith(home)

    def _remembered(self) -> Self:
        if functions := self._functions():
            from inner_os.machine.typed.sources import source_of

            for function in functions:
                source_of(function)
        return self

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
        from inner_os.machine.rules import compile_machine
        from inner_os.machine.typed.conversion import signature_of, to_fields
        from inner_os.machine.typed.functions import name_of

        def condition(guard: Callable[..., Any] | str) -> Fields:
            if isinstance(guard, str):
                return {"when": guard.strip(), "expression": True}
            return {"when": name_of(guard)}

        draft = self._settings | {
            "data": to_fields(self._first_data, "the first data"),
            "commands": {name: signature_of(kind) for name, kind in self._commands().items()},
            "transitions": [
                step.entry | {"conditions": list(map(condition, step.guards))}
                for step in self._steps
            ],
        }
        if callable(upgrade := draft["upgrade"]):
            from inner_os.machine.typed.fingerprints import fingerprint

            draft |= {"upgrade": {}, "upgrade_code": fingerprint([upgrade]) if complete else None}
        definition = checked_definition(draft, complete=complete)
        try:
            compile_machine(definition)
        except BadInput as error:
            raise InvalidDefinition([str(error)]) from None
        return definition

    @cached_property
    def _compiled(self) -> Machine:
        from inner_os.machine.rules import expression_guards
        from inner_os.machine.typed.conversion import Classes
        from inner_os.machine.typed.functions import as_effect, as_guard, on_plain_fields

        bare = Machine(self._definition(complete=True))
        for command, _ in self._folds:
            if command not in self._commands().values():
                raise InvalidDefinition([f"{command.__name__} has a fold, but no transition"])
        transitions = []
        for step, made in zip(self._steps, bare.transitions, strict=True):
            updates = [fold for command, fold in self._folds if command is step.command]
            texts = map(on_plain_fields, expression_guards(bare, made))
            guards = (next(texts) if isinstance(g, str) else as_guard(g) for g in step.guards)
            effect = as_effect([*updates, *filter(None, [step.update])], step.notes)
            transitions.append(
                made._replace(guards=tuple(guards), effect=effect, approval=step.approval)
            )
        classes = Classes(self._states, type(self._first_data), self._commands())
        return Machine(bare.definition, transitions, classes, self._code(classes, bare.data))

    def _code(self, classes: Classes, first: Fields) -> Code:
        if self._is_built_in():
            return Code()
        from inner_os.machine.typed.fingerprints import fingerprint, schema

        functions, upgrade = self._functions(), self._settings["upgrade"]
        own = [classes.data_class, *classes.commands.values()]
        return Code(
            None if functions is None else fingerprint(functions, own),
            schema(classes.data_class),
            partial(classes.upgraded, upgrade, first) if callable(upgrade) else None,
        )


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
    backdate: str | timedelta | Literal[0] | None = None,
    renamed_fields: Mapping[str, str] | None = None,
    upgrade: Upgrade | None = None,
    dropped: Collection[str] = (),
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
    backdate: str | timedelta | Literal[0] | None = None,
    renamed_fields: Mapping[str, str] | None = None,
    upgrade: Upgrade | None = None,
    dropped: Collection[str] = (),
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
    backdate: str | timedelta | Literal[0] | None = None,
    renamed_fields: Mapping[str, str] | None = None,
    upgrade: Upgrade | None = None,
    dropped: Collection[str] = (),
) -> Aggregate[Any, Any, Never]:
    """Start a machine. Its states are the members of `initial`'s enum, in rank order.

    Raise `version` when its rules change in a way that neither its shape nor its fingerprint shows.
    """
    if version is not None and (type(version) is not int or version < 1):
        raise InvalidDefinition([f"the version is a whole number from 1, not {show(version)}"])
    if isinstance(data, type) or not is_record(type(data)):
        raise InvalidDefinition(
            [f"the data must be an instance of an attrs class or a dataclass, not {data!r}"]
        )
    states: dict[str, Enum] = {}
    if isinstance(initial, StatesFrom):
        if not isinstance(getattr(data, initial.field, None), tuple | list):
            raise InvalidDefinition([f"the data has no tuple or list {show(initial.field)}"])
        start: Fields = {"initial": "", "states_from": initial.field, "monotonic": True}
    elif isinstance(initial, Enum):
        states = {state_name(member): member for member in type(initial)}
        start = {"initial": state_name(initial), "monotonic": bool(monotonic)}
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
        "backdate": None if backdate is None else duration_text(duration(backdate)),
        "renamed_fields": dict(renamed_fields or {}),
        "upgrade": upgrade if callable(upgrade) else dict(upgrade or {}),
        "dropped": sorted([dropped] if isinstance(dropped, str) else dropped),
    }
    return Aggregate(name, settings, states, data)


def is_record(kind: type) -> bool:
    return attrs.has(kind) or hasattr(kind, "__dataclass_fields__")


def trigger_of(command: type) -> str:
    """`StartWork` is "start_work", unless the class sets `trigger: ClassVar[str]`."""
    if isinstance(own := vars(command).get("trigger"), str):
        return checked_name(own, "a trigger")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", command.__name__).lower()


def state_name(member: Enum) -> str:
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
