"""Machines: the code of the typed ones at hand, and stored ones compiled once."""

from __future__ import annotations

from typing import NamedTuple

from inner_os import events, forks
from inner_os.aggregates import BUILT_IN, GROUP, built_in, is_reserved, shape
from inner_os.errors import BadInput, StoreError
from inner_os.events.codec import Record, needs_rebuild
from inner_os.journal.repeats import Repeats
from inner_os.machine import Machine, parsing
from inner_os.machine.model import Code
from inner_os.machine.rules import compile_machine
from inner_os.text import show

# Here, since the rules know nothing of processes.
forks.watch(parsing.TURN)


def compile_stored(record: Record) -> Machine:
    """The machine of a `defined` event, without any code."""
    if not isinstance(record.event, events.Defined):
        raise needs_rebuild(f"event {record.position} is not a definition")
    try:
        event = record.event
        return compile_machine(event.definition, Code(event.fingerprint, event.schema))
    except BadInput as error:
        raise StoreError(
            f"the definition in event {record.position} has a rule that this version does not "
            f"know ({error}); upgrade Inner OS"
        ) from None


def with_fingerprint(stored: Machine, fingerprint: str) -> Machine:
    return compile_machine(stored.definition, stored.code._replace(fingerprint=fingerprint))


class Compiled(NamedTuple):
    """The revision in force: as it is stored, and with the `versions` then at hand."""

    hashes: tuple[bytes, bytes | None]
    versions: tuple[Machine, ...] | None
    declared: Machine
    machine: Machine


class Catalog:
    def __init__(self) -> None:
        self._versions: dict[str, tuple[Machine, ...]] = {}
        self._opened: dict[str, Machine] = {}
        self._compiled: dict[str, Compiled] = {}
        self.repeats = Repeats()

    def register(self, machine: Machine, *, keep: bool = True) -> Machine:
        """Add a version, in place of any that the journal cannot tell from it.

        Without `keep`, it also replaces the last that came so. Opening an instance with edited
        code is then an error, and not a decision by the code from before.
        """
        if is_reserved(machine.name) and machine is not built_in(machine.name):
            raise BadInput(f"the name {show(machine.name)} is reserved for a built-in machine")
        known = self._versions.get(machine.name, ())
        last = self._opened.pop(machine.name, None) if keep else self._opened.get(machine.name)
        if machine not in known:
            others = (e for e in known if not machine.is_revision(e) and (keep or e is not last))
            self._versions[machine.name] = *others, machine
            if not keep:
                self._opened[machine.name] = machine
        return machine

    def register_declared(self, declared: object, *, keep: bool = True) -> Machine:
        from inner_os.machine import Aggregate

        if not isinstance(declared, Aggregate):
            raise BadInput(f"{show(repr(declared))} is not a machine declared in Python")
        return self.register(declared.compile(), keep=keep)

    def code(self, name: str) -> Machine | None:
        versions = self._versions.get(name)
        return versions[-1] if versions else built_in(name)

    def has_code(self) -> bool:
        """Whether deciding may run an application's own functions."""
        return bool(self._versions)

    def names(self) -> set[str]:
        # Groups are listed once there are any.
        return {*self._versions, *BUILT_IN} - {GROUP}

    def compiled(self, name: str, digest: bytes) -> Compiled | None:
        """What `compile` gave for a definition's stream with that hash, if it still holds."""
        known = self._compiled.get(name)
        is_current = (
            known and known.hashes[0] == digest and known.versions is self._versions.get(name)
        )
        return known if is_current else None

    def compile(
        self, name: str, digest: bytes, defined: Record, adopted: Record | None
    ) -> Compiled:
        """`adopted` is the last event on the machine's `code:` stream."""
        # Read first, since another thread may register code while this one compiles.
        versions, declared = self._versions.get(name), compile_stored(defined)
        match defined.event, adopted and adopted.event:
            case events.Defined(version=n), events.Fingerprinted() as taken if taken.revision == n:
                declared = with_fingerprint(declared, taken.fingerprint)
        hashes = digest, adopted.hash if adopted else None
        self._compiled[name] = made = Compiled(hashes, versions, declared, self.with_code(declared))
        return made

    def with_code(self, stored: Machine) -> Machine:
        """The code at hand if it is that of a stored definition, else the definition alone."""
        if not stored.spec.typed:
            return stored
        if code := built_in(stored.name, stored):
            return code if shape(code) == shape(stored) else stored
        versions = self._versions.get(stored.name, ())
        # Of several that would do, the first: the revision is older than what tells them apart.
        fitting = [each for each in versions if each.is_code_of(stored)]
        return min(fitting, key=lambda each: not each.is_revision(stored), default=stored)
