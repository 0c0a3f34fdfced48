"""Machines: loading one, the code of the typed ones at hand, and stored ones compiled once."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from inner_os import events
from inner_os.aggregates import BUILT_IN, built_in, is_reserved, shape
from inner_os.documents import read_document
from inner_os.errors import BadInput, StoreError
from inner_os.events.codec import Record, needs_rebuild
from inner_os.machine import Aggregate, Machine
from inner_os.machine.rules import compile_machine
from inner_os.text import show

MachineSource = str | os.PathLike[str] | Machine | Aggregate[Any, Any, Any]


def load_machine(source: MachineSource) -> Machine:
    """The checked machine in a YAML, TOML or JSON file, or of a typed declaration."""
    if isinstance(source, Aggregate):
        return source.compile()
    from inner_os.machine.files import checked_again, parse_machine

    if isinstance(source, Machine):
        return checked_again(source)
    if not isinstance(source, str | os.PathLike):
        raise BadInput(f"a machine is a path or a declared machine, not {show(repr(source))}")
    path = Path(source)
    syntax = {".toml": "toml", ".json": "json"}.get(path.suffix.lower(), "yaml")
    return parse_machine(read_document(path), syntax)


def compile_stored(record: Record) -> Machine:
    """The machine of a `defined` event, without any code."""
    if not isinstance(record.event, events.Defined):
        raise needs_rebuild(f"event {record.position} is not a definition")
    try:
        return compile_machine(record.event.definition)
    except BadInput as error:
        raise StoreError(
            f"the definition in event {record.position} has a rule that this version does not "
            f"know ({error}); upgrade Inner OS"
        ) from None


class Catalog:
    def __init__(self) -> None:
        self._code: dict[str, Machine] = {}
        # By name: the hash of the event that defined it, the code then at hand, and the machine.
        self._compiled: dict[str, tuple[bytes, Machine | None, Machine]] = {}

    def register(self, machine: Machine) -> Machine:
        if is_reserved(machine.name) and machine is not built_in(machine.name):
            raise BadInput(f"the name {show(machine.name)} is reserved for a built-in machine")
        self._code[machine.name] = machine
        return machine

    def register_declared(self, declared: object) -> Machine:
        if not isinstance(declared, Aggregate):
            raise BadInput(f"{show(repr(declared))} is not a machine declared in Python")
        return self.register(declared.compile())

    def code(self, name: str) -> Machine | None:
        return self._code.get(name) or built_in(name)

    def names(self) -> set[str]:
        return {*self._code, *BUILT_IN}

    def compiled(self, name: str, digest: bytes) -> Machine | None:
        """What `compile` gave for the event with that hash, if it still holds."""
        known = self._compiled.get(name)
        is_current = known and known[0] == digest and known[1] is self._code.get(name)
        return known[2] if known and is_current else None

    def compile(self, name: str, record: Record) -> Machine:
        # Read first, since another thread may register code while this one compiles.
        registered = self._code.get(name)
        machine = self.with_code(compile_stored(record))
        self._compiled[name] = record.hash, registered, machine
        return machine

    def with_code(self, stored: Machine) -> Machine:
        """The code at hand if it is that of a stored definition, else the definition alone."""
        code = self.code(stored.name) if stored.spec.typed else None
        if code and (
            shape(code) == shape(stored) if code.name in BUILT_IN else code.is_same(stored)
        ):
            return code
        return stored
