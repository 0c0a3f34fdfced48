"""Between a typed machine's classes and the plain values that a journal stores."""

from __future__ import annotations

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin
from uuid import UUID

import attrs
import cattrs
from cattrs.strategies import configure_union_passthrough

from inner_os.errors import BadInput
from inner_os.machine.approval import Approval, stored_rule
from inner_os.machine.arguments import ANY_TYPE, TYPES
from inner_os.machine.times import plain_time, real, real_class
from inner_os.machine.typed.aggregate import is_record
from inner_os.machine.values import MAX_BYTES, Fields, canonical, dumps, loads, storable
from inner_os.text import listed, show, unknown

T = TypeVar("T")

_TYPE_NAMES = {kind: name for name, kind in TYPES.items()} | {UUID: "str"}


class Field(NamedTuple):
    type: Any
    is_optional: bool
    is_argument: bool
    checks: tuple[object, ...] = ()


@lru_cache(maxsize=256)
def fields_of(kind: Any) -> dict[str, Field]:
    """The fields of an attrs class or a dataclass."""
    if attrs.has(kind):
        return {
            f.name: Field(
                f.type, f.default is not attrs.NOTHING, f.init, (f.validator, f.converter)
            )
            for f in attrs.fields(attrs.resolve_types(kind))
        }
    hints, missing = typing.get_type_hints(kind), dataclasses.MISSING
    return {
        f.name: Field(hints[f.name], not f.default is f.default_factory is missing, f.init)
        for f in dataclasses.fields(kind)
    }


def _strict(value: Any, kind: type) -> Any:
    # The stock hooks call the type, which turns "false" into True and 1.9 into 1.
    if type(value) is kind:
        return value
    if isinstance(value, date) and type(plain := plain_time(value)) is real_class(kind):
        return plain
    if kind in (float, Decimal) and type(value) is int:
        return kind(value)
    # JSON has no other way to carry these.
    if type(value) is str and kind in (Decimal, UUID):
        return kind(value)
    if type(value) is str and issubclass(kind, date):
        return plain_time(kind.fromisoformat(value))
    raise TypeError(f"{show(value)} is not of type {kind.__name__}")


def _sorted_list(items: Any) -> list[Any]:
    return sorted(items, key=canonical)


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(
        unstruct_collection_overrides={tuple: list, Sequence: list, Set: _sorted_list}
    )
    configure_union_passthrough(str | int | float | bool | None, converter)
    for kind in (str, int, float, bool, Decimal, real.date, real.datetime, UUID):
        converter.register_structure_hook_func(lambda t, k=kind: real_class(t) is k, _strict)  # type: ignore[misc]
    converter.register_unstructure_hook(UUID, str)
    converter.register_unstructure_hook(Approval, stored_rule)
    converter.register_structure_hook(Approval, lambda rule, _: Approval(**rule))
    # Nothing says what an `Any` was, so it is stored as it is or not at all.
    converter.register_unstructure_hook_func(lambda kind: kind is Any, lambda value: value)
    return converter


def from_fields(fields: Mapping[str, Any], kind: type[T], what: str) -> T:
    try:
        return _converter().structure(fields, kind)
    except Exception as error:
        faults = cattrs.transform_error(error, "", lambda cause, _: _explained(cause))
        raise BadInput(f"{what}: {'; '.join(map(_tidied, faults))}") from error


def _explained(cause: BaseException) -> str:
    return "a value is missing" if isinstance(cause, KeyError) else str(cause.args[0])


def _tidied(fault: str) -> str:
    why, _, where = fault.rpartition(" @ ")
    return f"{where.removeprefix('.')}: {why}" if where else why


def to_fields(value: Any, what: str, limit: int = MAX_BYTES) -> Fields:
    """The fields of an instance, or BadInput if they would not read back the same."""
    try:
        plain = _converter().unstructure(value)
    except Exception as error:
        raise BadInput(f"{what}: a field does not have its declared type ({error})") from error
    fields = storable(plain, what, limit)
    again = from_fields(fields, type(value), what)
    for name in fields_of(value.__class__):
        if getattr(again, name) != getattr(value, name):
            raise BadInput(f"{what}: {name} would not read back the same; check its type")
    return fields


def with_item(data: Any, name: str, item: Any, *, is_plain: bool) -> tuple[Any, Any]:
    """The data with one more item in a field, and that item as it is stored. Or BadInput.

    Only the item is converted. One that `is_plain` came from an expression.
    """
    what, field = f"what it appends to {show(name)}", fields_of(data.__class__)[name].type
    try:
        plain = [item] if is_plain else _converter().unstructure([item], field)
        (again,) = _converter().structure(storable({name: plain}, "it")[name], field)
        (stored,) = storable({name: _converter().unstructure([again], field)}, "it")[name]
        if not is_plain and again != item:
            raise TypeError("it would not read back the same; check its type")
        old = getattr(data, name)
        grown = (*old, again) if isinstance(old, tuple) else [*old, again]
        # Through the class, so that its validators run.
        if attrs.has(kind := data.__class__):
            return attrs.evolve(data, **{str(attrs.fields_dict(kind)[name].alias): grown}), stored
        return dataclasses.replace(data, **{name: grown}), stored
    except Exception as error:
        faults = cattrs.transform_error(error, "", lambda cause, _: _explained(cause))
        raise BadInput(f"{what}: {'; '.join(map(_tidied, faults))}") from error


def signature_of(command: type) -> dict[str, str]:
    """A command class's fields, in the type names that definition files use."""
    return {
        name: _type_name(field.type, optional=field.is_optional)
        for name, field in fields_of(command).items()
        if field.is_argument
    }


def _type_name(kind: Any, *, optional: bool = False) -> str:
    origin = get_origin(kind) or real_class(kind)
    if origin in (typing.Union, types.UnionType):
        members = [member for member in get_args(kind) if member is not type(None)]
        optional = optional or len(members) < len(get_args(kind))
        names = {_type_name(member) for member in members}
    elif origin is Literal:
        names = {_type_name(type(value)) for value in get_args(kind)}
    elif not isinstance(origin, type):
        names = {ANY_TYPE}
    elif issubclass(origin, Enum):
        names = {_type_name(type(member.value)) for member in origin}
    elif origin in _TYPE_NAMES:
        names = {_TYPE_NAMES[origin]}
    elif is_record(origin) or issubclass(origin, Mapping):
        names = {"dict"}
    else:
        names = {"list" if issubclass(origin, Sequence | Set) else ANY_TYPE}
    return (names.pop() if len(names) == 1 else ANY_TYPE) + ("?" if optional else "")


def _own_copy(fields: Fields) -> Any:
    # Users' functions get these, and a list that one of them edits must not be the one stored.
    return loads(dumps(fields))


@attrs.frozen
class Classes:
    """The classes of one typed machine."""

    states: Mapping[str, Any]
    data_class: type
    commands: Mapping[str, type]

    def state(self, name: str) -> Any:
        # History may hold a state that has since been renamed.
        return self.states.get(name, name)

    def data(self, fields: Fields) -> Any:
        what = "the stored data no longer fits its class"
        return from_fields(_own_copy(fields), self.data_class, what)

    def upgraded(
        self, function: Callable[[Fields], Any], first: Fields, old: Fields, kept: Fields
    ) -> Fields:
        """The fields that an `upgrade` function gives, as they are stored beside `kept`."""
        try:
            given = dict(function(_own_copy(old)))
        except Exception as error:
            raise BadInput(f"the upgrade raised {type(error).__name__}: {error}") from error
        for name in given.keys() - first.keys() - old.keys():
            raise BadInput(f"the upgrade gave an {unknown('field', name, first)}")
        new = {name: value for name, value in given.items() if name in first}
        what = "what the upgrade gave does not fit the class"
        plain = to_fields(
            from_fields(first | kept | _converter().unstructure(new), self.data_class, what), what
        )
        return {name: plain[name] for name in new}

    def command(self, trigger: str, args: Fields) -> Any:
        what = f"the arguments of {show(trigger)}"
        return from_fields(_own_copy(args), self.commands[trigger], what)

    def without_commands(self) -> Classes:
        """For deciding before the arguments are known: what stands for them is passed as it is."""
        return _WithoutCommands(self.states, self.data_class, self.commands)

    def call(self, command: object) -> tuple[str, Fields]:
        """A command object as a trigger and its arguments."""
        for trigger, kind in self.commands.items():
            if type(command) is kind:
                return trigger, to_fields(command, f"the arguments of {show(trigger)}")
        known = listed((kind.__name__ for kind in self.commands.values()), "or")
        raise BadInput(f"the command must be a {known}, not {show(repr(command))}")


class _WithoutCommands(Classes):
    def command(self, trigger: str, args: Fields) -> Any:
        return args
