"""The arguments that can only have one of a few values, so that a form can offer them."""

from __future__ import annotations

import ast
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from inner_os.machine import Machine
from inner_os.machine.expressions.reads import tree_of
from inner_os.machine.typed.conversion import fields_of


def choices(machine: Machine) -> dict[str, dict[str, list[Any]]]:
    """By trigger and argument."""
    found = {
        trigger: {name: values for name in names if (values := _of(machine, trigger, name))}
        for trigger, names in machine.commands.items()
    }
    return {trigger: each for trigger, each in found.items() if each}


def _of(machine: Machine, trigger: str, name: str) -> list[Any]:
    if machine.classes:
        return _of_type(fields_of(machine.classes.commands[trigger])[name].type)
    if machine.spec.typed:
        return []
    steps = (machine.spec_of(step) for step in machine.transitions if step.trigger == trigger)
    return _joined([_listed(step.conditions_text(), name) for step in steps])


def _of_type(kind: Any) -> list[Any]:
    if get_origin(kind) in (Union, UnionType):
        return _joined([_of_type(each) for each in get_args(kind) if each is not NoneType])
    is_enum = isinstance(kind, type) and issubclass(kind, Enum)
    members = kind if is_enum else get_args(kind) if get_origin(kind) is Literal else ()
    return [each.value if isinstance(each, Enum) else each for each in members]


def _listed(conditions: list[str], name: str) -> list[Any]:
    """The values in a condition `cmd.NAME in [...]`."""
    for condition in conditions:
        match tree_of(condition):
            case ast.Compare(left, [ast.In()], [ast.List() | ast.Tuple() as values]):
                with suppress(ValueError):
                    if ast.unparse(left) == f"cmd.{name}":
                        return list(ast.literal_eval(values))
    return []


def _joined(ways: list[list[Any]]) -> list[Any]:
    """One way that takes anything leaves the argument free."""
    values = [value for way in ways for value in way if value is not None]
    is_closed = all(ways) and all(type(value) in (str, int) for value in values)
    return list(dict.fromkeys(values)) if is_closed else []
