"""Which machine is in force under each name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from inner_os.aggregates import BUILT_IN, built_in, is_reserved
from inner_os.errors import BadInput, InvalidDefinition, NotFound
from inner_os.journal.format import MALFORMED, damaged
from inner_os.journal.session import SYSTEM, Session
from inner_os.machine import Aggregate, Machine
from inner_os.machine.rules import compile_machine
from inner_os.machine.values import MAX_BYTES, canonical
from inner_os.projections.entry import DEFINED, DEFINITION_PREFIX
from inner_os.text import checked_name, detect_encoding, show, unknown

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


def read_document(path: Path) -> str:
    """The text of a small file that a person wrote, in whichever encoding they saved it."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_BYTES:
        raise InvalidDefinition(["the file is over the limit of 1 MiB"])
    try:
        return content.decode(detect_encoding([content]))
    except UnicodeDecodeError:
        raise BadInput(f"cannot read {path}: it is not text") from None


def machine_name(stream: str) -> str:
    """The machine of an instance's stream, or BadInput if it is not `machine/id`."""
    name, slash, identity = stream.partition("/") if isinstance(stream, str) else ("", "", "")
    if not slash:
        raise BadInput(f"a stream is named machine/id, such as expense/42, not {show(stream)}")
    checked_name(identity, "the id")
    return checked_name(name, "the machine's name")


def same_definition(one: Machine, other: Machine) -> bool:
    return canonical(one.definition) == canonical(other.definition)


def takes_reserved_name(machine: Machine) -> bool:
    return is_reserved(machine.name) and machine is not built_in(machine.name)


class Catalog:
    """The stored definitions, compiled once, and the code of the typed machines at hand."""

    def __init__(self) -> None:
        self._code: dict[str, Machine] = {}
        # By name: the hash of the event that defined it, the code then at hand, and the machine.
        self._compiled: dict[str, tuple[bytes, Machine | None, Machine]] = {}

    def register(self, machine: Machine) -> None:
        if takes_reserved_name(machine):
            raise BadInput(f"the name {show(machine.name)} is reserved for a built-in machine")
        self._code[machine.name] = machine

    def code(self, name: str) -> Machine | None:
        return self._code.get(name) or built_in(name)

    def names(self, session: Session) -> list[str]:
        streams = session.tables.streams_starting(DEFINITION_PREFIX, 100_000)
        stored = [stream.removeprefix(DEFINITION_PREFIX) for stream in streams]
        return sorted({*stored, *self._code, *BUILT_IN})

    def stored(self, session: Session, name: str) -> Machine | None:
        """The definition in the journal, with its code if that is at hand and agrees with it."""
        head = session.head(DEFINITION_PREFIX + name)
        if head is None:
            return None
        # Read once, since another thread may register code while this one compiles.
        registered = self._code.get(name)
        digest, known, machine = self._compiled.get(name, (None, None, None))
        if digest != head.hash or known is not registered:
            machine = self._compile(session, head.position)
            if machine.spec.typed and (code := self.code(name)) and same_definition(code, machine):
                machine = code
            self._compiled[name] = (head.hash, registered, machine)
        return machine

    def as_at(self, session: Session, name: str, position: int) -> Machine:
        """The definition that was in force at a position."""
        rows = session.tables.stream_events(DEFINITION_PREFIX + name)
        earlier = [row[0] for row in rows if row[0] < position]
        return self._compile(session, earlier[-1]) if earlier else self.to_read(session, name)

    def to_read(self, session: Session, name: str) -> Machine:
        if machine := self.stored(session, name) or self.code(name):
            return machine
        raise NotFound(unknown("machine", name, self.names(session)))

    def to_decide(self, session: Session, name: str) -> Machine:
        machine = self.to_read(session, name)
        if name == "proposal":
            raise BadInput("a proposal changes only by `approve` or `reject`")
        if machine.classes is None and self.code(name):
            raise BadInput(
                f"the code of {name} differs from its definition in the journal; define it "
                "again, and have that approved if the machine has approval rules"
            )
        if machine.classes is None and machine.spec.typed:
            raise BadInput(
                f"{name} is declared in Python, and deciding needs its code: pass "
                "--app module:name, or machines=[...] to Journal"
            )
        return machine

    @staticmethod
    def _compile(session: Session, position: int) -> Machine:
        try:
            return compile_machine(session.entry(position).body["definition"])
        except MALFORMED:
            raise damaged(f"the definition in event {position} cannot be read") from None


def revision(session: Session, name: str) -> int:
    """How many times a machine has been defined."""
    snapshot = session.snapshot(DEFINITION_PREFIX + name)
    return snapshot.version if snapshot else 0


def record_on_first_use(session: Session, machine: Machine) -> None:
    """A machine that only the code knows is stored with its first event, for readers without it."""
    if machine.spec.typed and not revision(session, machine.name):
        body = {"definition": machine.definition, "version": 1}
        session.append(DEFINITION_PREFIX + machine.name, DEFINED, SYSTEM, session.now, body)
