"""A `transitions.Machine` as a definition, with a list of all that could not come along."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import transitions
from attrs import frozen

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.adoption.code import Conditions
from inner_os.machine.adoption.flat import FlatReader
from inner_os.machine.adoption.hierarchy import Hierarchy, is_hierarchy
from inner_os.machine.adoption.nested import NestedReader
from inner_os.machine.files import parse_machine
from inner_os.machine.model import Machine
from inner_os.text import show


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
    tests = Conditions(conditions or {})
    reader = (
        NestedReader(Hierarchy(machine), tests)
        if is_hierarchy(machine)
        else FlatReader(machine, tests)
    )
    document = {
        "name": name,
        **reader.states(),
        "data": dict(data or {}),
        "commands": dict(commands or {}),
        "transitions": list(reader.transitions()),
    }
    if problems := tests.problems():
        raise InvalidDefinition(problems)
    try:
        text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    except (TypeError, ValueError) as error:
        raise BadInput(f"data, commands and conditions must be plain JSON: {error}") from None
    adopted = parse_machine(text, "json")
    return Adoption(adopted, text, list(dict.fromkeys(reader.left_out(adopted))))
