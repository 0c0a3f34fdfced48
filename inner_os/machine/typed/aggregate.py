"""Declaring a machine in Python: an enum of states, frozen classes and plain functions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, timedelta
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
    TypeAlias,
    TypeVar,
    overload,
)

import attrs

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.approval import Approval, stored_rule
from inner_os.machine.charts.tree import AND
from inner_os.machine.days import PerDay
from inner_os.machine.durations import duration, duration_text
from inner_os.machine.model import (
    AUTOMATIC,
    EVERY_STATE,
    NEXT_STATE,
    ON_ENTER,
    ON_EXIT,
    SAME_STATE,
    Code,
    Context,
    Machine,
    Note,
    Send,
    state_name,
)
from inner_os.machine.typed.states import History, States, snake_case
from inner_os.machine.values import Fields
from inner_os.text import checked_name, show

if TYPE_CHECKING:
    from inner_os.machine.expressions.compiler import Expression
    from inner_os.machine.typed.conversion import Classes

State = TypeVar("State")
Member = TypeVar("Member", bound=Enum)
Data = TypeVar("Data")
Commands = TypeVar("Commands")
Cmd = TypeVar("Cmd")
Result = TypeVar("Result")

Rule = Callable[[Data, Cmd], Result] | Callable[[Data, Cmd, Context], Result]
# For what no command asks for: an automatic transition, or entering or leaving a state.
Unasked = Callable[[Data], Result] | Callable[[Data, Context], Result]
# An expression, alone or with its reason, or a function that gives None or why it does not hold.
Invariant: TypeAlias = str | tuple[str, str] | Unasked[Data, str | None]
Sends = Send | Sequence[Send] | None
# Expressions by field, or a function from an instance's old fields to its new ones.
Upgrade = Mapping[str, str] | Callable[[dict[str, Any]], Mapping[str, Any]]


class Relative(Enum):
    ANY = EVERY_STATE
    SAME = SAME_STATE
    NEXT = NEXT_STATE


ANY: Final = Relative.ANY
SAME: Final = Relative.SAME
NEXT: Final = Relative.NEXT

# A region goes by its enum.
Source: TypeAlias = State | type[State] | Collection[State] | Literal[Relative.ANY]
Dest: TypeAlias = (
    State
    | History[State]
    | Sequence[State | History[State]]
    | Literal[Relative.SAME, Relative.NEXT]
    | None
)


class StatesFrom(NamedTuple):
    """In place of an initial state: each instance lists its ordered states in this field."""

    field: str


class Step(NamedTuple):
    """An automatic one has no `command`."""

    command: type | None
    # The transition as a definition holds it, less what its functions add.
    entry: Fields
    guards: tuple[Callable[..., Any] | str, ...]
    update: Callable[..., Any] | None
    notes: tuple[Callable[..., Any], ...]
    approval: Approval | None
    send: tuple[Callable[..., Any], ...]
    append: Mapping[str, Callable[..., Any]]
    due: Callable[..., Any] | None = None


class Action(NamedTuple):
    when: str
    state: str
    update: Callable[..., Any] | None
    notes: tuple[Callable[..., Any], ...]
    append: Mapping[str, Callable[..., Any]]


@attrs.frozen(slots=False, eq=False, repr=False)
class Aggregate(Generic[State, Data, Commands]):
    """A machine declared in Python. Made by `machine`; each method gives a new one."""

    name: str
    _settings: Fields
    _states: States
    _first_data: Data
    _steps: tuple[Step, ...] = ()
    _folds: tuple[tuple[type, Callable[..., Any]], ...] = ()
    _actions: tuple[Action, ...] = ()

    def children(
        self, parent: State, initial: Member, *, final: Collection[Member] = ()
    ) -> Aggregate[State | Member, Data, Commands]:
        """Put the members of `initial`'s enum inside a state, which is then in one of them."""
        return self._with(states=self._states.nest(parent, initial, final, region=False))

    def region(
        self, parent: State, initial: Member, *, final: Collection[Member] = ()
    ) -> Aggregate[State | Member, Data, Commands]:
        """Add a region to a state, which is in all of them at once. It is named after its enum."""
        return self._with(states=self._states.nest(parent, initial, final, region=True))

    def on(
        self,
        command: type[Cmd],
        source: Source[State],
        dest: Dest[State],
        *,
        guards: Sequence[Rule[Data, Cmd, str | None] | str] = (),
        update: Rule[Data, Cmd, Data] | None = None,
        notes: Sequence[Rule[Data, Cmd, Note | None]] = (),
        approval: bool | Approval = False,
        back: bool = False,
        creates: bool = False,
        done: bool = False,
        after: str | timedelta | None = None,
        due: Callable[[Data], date | None] | str | None = None,
        send: Sequence[Rule[Data, Cmd, Sends]] = (),
        append: Mapping[str, Rule[Data, Cmd, object] | str] | None = None,
    ) -> Aggregate[State, Data, Commands | Cmd]:
        """Add a transition. A guard is an expression, or gives None or why it does not hold.

        `append` gives one more item for a list or tuple field. Only that item is recorded.
        """
        if not (isinstance(command, type) and is_record(command)):
            raise InvalidDefinition(
                [f"the command {command!r} is not an attrs class or a dataclass"]
            )
        if not isinstance(approval, bool | Approval):
            raise InvalidDefinition([f"approval is a bool or an Approval, not {show(approval)}"])
        trigger = trigger_of(command)
        if self._commands().get(trigger, command) is not command:
            raise InvalidDefinition([f"two command classes share the trigger {show(trigger)}"])
        rule = Approval() if approval is True else approval or None
        entry: Fields = {"approval": rule and stored_rule(rule), "back": back, "creates": creates}
        try:
            entry |= {
                "done": done,
                "after": None if after is None else duration_text(duration(after)),
            }
        except BadInput as error:
            raise InvalidDefinition([f"after: {error}"]) from None
        if isinstance(due, str):
            entry["due"], due = due.strip(), None
        elif not (due is None or callable(due)):
            raise InvalidDefinition([f"due is an expression or a function, not {show(due)}"])
        keys, makers = self._appends(append)
        rules = _several(guards), update, tuple(notes), rule, _several(send), makers
        step = Step(command, entry | keys, *rules, due)
        return self._with_step(trigger, source, dest, step)

    def auto(
        self,
        source: Source[State],
        dest: Dest[State],
        *,
        done: bool = False,
        guards: Sequence[Unasked[Data, str | None] | str] = (),
        update: Unasked[Data, Data] | None = None,
        notes: Sequence[Unasked[Data, Note | None]] = (),
        back: bool = False,
        send: Sequence[Unasked[Data, Sends]] = (),
        append: Mapping[str, Unasked[Data, object] | str] | None = None,
    ) -> Aggregate[State, Data, Commands]:
        """Add a transition that is taken as soon as its guards hold, and its source is `done`."""
        keys, makers = self._appends(append)
        rules = _several(guards), update, tuple(notes), None, _several(send), makers
        step = Step(None, {"back": back, "done": done} | keys, *rules)
        return self._with_step(AUTOMATIC, source, dest, step)

    def on_enter(
        self,
        state: State | type[State],
        *,
        update: Unasked[Data, Data] | None = None,
        notes: Sequence[Unasked[Data, Note | None]] = (),
        append: Mapping[str, Unasked[Data, object] | str] | None = None,
    ) -> Aggregate[State, Data, Commands]:
        keys, makers = self._appends(append)
        path = self._states.path(state)
        return self._with_action(Action(ON_ENTER, path, update, tuple(notes), makers), keys)

    def on_exit(
        self,
        state: State | type[State],
        *,
        update: Unasked[Data, Data] | None = None,
        notes: Sequence[Unasked[Data, Note | None]] = (),
        append: Mapping[str, Unasked[Data, object] | str] | None = None,
    ) -> Aggregate[State, Data, Commands]:
        keys, makers = self._appends(append)
        path = self._states.path(state)
        return self._with_action(Action(ON_EXIT, path, update, tuple(notes), makers), keys)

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

    def _with(self, **changes: Any) -> Aggregate[Any, Data, Any]:
        grown = attrs.evolve(self, **changes)
        grown._definition(complete=False)
        return grown._remembered()

    def _with_step(
        self, trigger: str, source: Any, dest: Any, step: Step
    ) -> Aggregate[Any, Data, Any]:
        states, path = self._dest(dest)
        entry = {"trigger": trigger, "source": self._sources(source), "dest": path} | step.entry
        return self._with(states=states, steps=(*self._steps, step._replace(entry=entry)))

    def _appends(self, append: Any) -> tuple[Fields, dict[str, Callable[..., Any]]]:
        """The keys that a definition has for it, and its functions."""
        from inner_os.machine.typed.functions import name_of

        given = {} if append is None else append
        if not isinstance(given, Mapping) or not all(
            isinstance(name, str) and (isinstance(item, str) or callable(item))
            for name, item in given.items()
        ):
            raise InvalidDefinition(
                [f"append maps fields to functions or expressions, not {show(append)}"]
            )
        for name in given:
            if not isinstance(getattr(self._first_data, name, ()), list | tuple):
                raise InvalidDefinition([f"append: {show(name)} must start as a tuple or a list"])
        makers = {name: item for name, item in given.items() if callable(item)}
        keys = {
            "append": {name: item.strip() for name, item in given.items() if name not in makers},
            "append_code": {name: name_of(maker) for name, maker in makers.items()},
        }
        return {key: value for key, value in keys.items() if value}, makers

    def _with_action(self, action: Action, keys: Fields) -> Aggregate[Any, Data, Any]:
        from inner_os.machine.typed.functions import name_of

        if any(action[:2] == each[:2] for each in self._actions):
            raise InvalidDefinition([f"{show(action.state)} already has an {action.when}"])
        if names := [name_of(each) for each in (action.update, *action.notes) if each]:
            keys = {"code": names} | keys
        if not keys:
            raise InvalidDefinition([f"{action.when} needs an update, or notes, or append"])
        states = self._states.having(action.state, **{action.when: keys})
        return self._with(states=states, actions=(*self._actions, action))

    def _functions(self) -> list[object] | None:
        """Those that its fingerprint is of. A built-in machine has a version instead."""
        if not any(step.approval for step in self._steps) or self._is_built_in():
            return None
        rules = (rule for step in self._steps for rule in (*step.guards, step.update, *step.notes))
        actions = (rule for each in self._actions for rule in (each.update, *each.notes))
        reactions = (rule for step in self._steps for rule in (*step.send, step.due) if rule)
        return [
            *rules,
            *(fold for _, fold in self._folds),
            *actions,
            *reactions,
            *filter(callable, self._settings["invariants"]),
            *(maker for step in self._steps for maker in step.append.values()),
            *(maker for action in self._actions for maker in action.append.values()),
        ]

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
        return {step.entry["trigger"]: step.command for step in self._steps if step.command}

    def _sources(self, source: Any) -> str | list[str]:
        if source is ANY:
            return EVERY_STATE
        given = set(map(self._states.path, self._each(source)))
        return [path for path in self._states.members if path in given]

    def _each(self, states: Any) -> Collection[Any]:
        """An enum is a region, if it is one, and otherwise all its members."""
        is_one = isinstance(states, str | Enum) or states in [*self._states.members.values()]
        return [states] if is_one or not isinstance(states, Collection) else states

    def _dest(self, dest: Any) -> tuple[States, str | None]:
        """With the history states that it names."""
        states, paths = self._states, []
        if dest is None or dest is SAME or (dest is NEXT and not states.members):
            return states, dest and str(dest.value)
        for each in self._each(dest):
            is_history = isinstance(each, History)
            states, path = states.remembering(each) if is_history else (states, states.path(each))
            paths.append(path)
        return states, AND.join(paths)

    def _definition(self, *, complete: bool) -> Fields:
        from inner_os.machine.checks import checked_definition
        from inner_os.machine.rules import compile_machine
        from inner_os.machine.typed.conversion import signature_of, to_fields
        from inner_os.machine.typed.functions import name_of

        def condition(guard: Callable[..., Any] | str | tuple[str, str]) -> Fields:
            if isinstance(guard, tuple):
                return condition(guard[0]) | {"reason": guard[1]}
            if isinstance(guard, str):
                return {"when": guard.strip(), "expression": True}
            return {"when": name_of(guard)}

        states, renamed = self._states, self._settings["renamed"]
        draft = self._settings | {
            "states": list(states.members),
            "final": list(states.final),
            # A new place may be in an enum that is yet to come.
            "renamed": {old: states.path(new) for old, new in renamed.items() if complete},
            "structure": dict(states.structure),
            "invariants": [*map(condition, self._settings["invariants"] if complete else ())],
            "data": to_fields(self._first_data, "the first data"),
            "commands": {name: signature_of(kind) for name, kind in self._commands().items()},
            "transitions": [
                step.entry
                | {"conditions": list(map(condition, step.guards))}
                | {
                    "due_code": step.due and name_of(step.due),
                    "send_code": [*map(name_of, step.send)],
                }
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
        from inner_os.machine.rules import (
            compile_record,
            due_expression,
            expression_guards,
            expression_invariants,
        )
        from inner_os.machine.typed.conversion import Classes
        from inner_os.machine.typed.functions import (
            as_due,
            as_effect,
            as_guard,
            as_invariant,
            on_plain_fields,
        )

        bare = Machine(self._definition(complete=True))
        for command, _ in self._folds:
            if command not in self._commands().values():
                raise InvalidDefinition([f"{command.__name__} has a fold, but no transition"])
        classes = Classes(self._states.members, type(self._first_data), self._commands())

        def items(sources: dict[str, str], trigger: str = "") -> Expression | None:
            args = bare.commands.get(trigger, ())
            return compile_record(sources, args, bare.data) if sources else None

        transitions = []
        for step, made in zip(self._steps, bare.transitions, strict=True):
            updates = [fold for command, fold in self._folds if command is step.command]
            texts = map(on_plain_fields, expression_guards(bare, made))
            asked = step.command is not None
            guards = (
                next(texts) if isinstance(g, str) else as_guard(g, asked) for g in step.guards
            )
            updates += filter(None, [step.update])
            appends = step.append, items(bare.spec_of(made).append, made.trigger)
            effect = as_effect(updates, step.notes, asked, step.send, *appends)
            due = as_due(step.due, classes) if step.due else due_expression(bare, made)
            transitions.append(
                made._replace(guards=tuple(guards), effect=effect, approval=step.approval, due=due)
            )
        actions = {}
        for when, state, update, notes, makers in self._actions:
            appends = makers, items(getattr(bare.spec.structure[state], when).append)
            if effect := as_effect([*filter(None, [update])], notes, False, (), *appends):
                actions[when, state] = effect
        code = self._code(classes, bare.data)
        invariants = expression_invariants(bare)
        invariants += (
            as_invariant(f, classes) for f in self._settings["invariants"] if callable(f)
        )
        return Machine(bare.definition, transitions, classes, code, actions, invariants)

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
    renamed: Mapping[str, Enum] | None = None,
    revertible: bool = False,
    personal: bool = False,
    version: int | None = None,
    backdate: str | timedelta | Literal[0] | None = None,
    renamed_fields: Mapping[str, str] | None = None,
    upgrade: Upgrade | None = None,
    dropped: Collection[str] = (),
    invariants: Sequence[Invariant[Data]] = (),
    index: Sequence[str] = (),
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
    invariants: Sequence[Invariant[Data]] = (),
    index: Sequence[str] = (),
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
    invariants: Sequence[Invariant[Any]] = (),
    index: Sequence[str] = (),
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
        "states": [],
        **start,
        "final": [],
        "renamed": dict(renamed or {}),
        "revertible": revertible,
        "personal": personal,
        "version": version,
        "backdate": None if backdate is None else duration_text(duration(backdate)),
        "renamed_fields": dict(renamed_fields or {}),
        "upgrade": upgrade if callable(upgrade) else dict(upgrade or {}),
        "dropped": sorted([dropped] if isinstance(dropped, str) else dropped),
        "invariants": _several(invariants),
        "index": list(_several(index)),
    }
    top = States(states)
    return Aggregate(name, settings, attrs.evolve(top, final=tuple(map(top.path, final))), data)


def _several(guards: Any) -> tuple[Any, ...]:
    return (guards,) if isinstance(guards, str) else tuple(guards)


def is_record(kind: type) -> bool:
    return attrs.has(kind) or hasattr(kind, "__dataclass_fields__")


def trigger_of(command: type) -> str:
    """`StartWork` is "start_work", unless the class sets `trigger: ClassVar[str]`."""
    if isinstance(own := vars(command).get("trigger"), str):
        return checked_name(own, "a trigger")
    return snake_case(command.__name__)
