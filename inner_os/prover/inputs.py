"""What a command brings to a decision, as variables, and what an expression then sees."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from inner_os.machine.expressions.reads import names_in
from inner_os.machine.model import Machine
from inner_os.machine.people import TIMER
from inner_os.prover.expressions import Scope, approved_in, texts_in
from inner_os.prover.operations import Operations
from inner_os.prover.places import (
    Store,
)
from inner_os.prover.terms import (
    Kind,
    Symbols,
    Value,
    plain,
)

_GIVEN = {"actor": Kind.TEXT, "at": Kind.TIME, "now": Kind.TIME, "day": Kind.DATE}
_KINDS = {
    "datetime": (Kind.TIME, Kind.ZONED, Kind.NAIVE),
    "list": (Kind.COLLECTION,),
    "dict": (Kind.COLLECTION,),
}


class Inputs(NamedTuple):
    """With `is_supposed`, no timer holds anything up."""

    args: dict[str, Value]
    given: Callable[[str], Value]
    is_supposed: bool = False


class Variables:
    """`names` are those that the machine reads, and `remembered` what it asks of `approved`."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.symbols = machine, Symbols()
        sources = list(machine.spec.sources())
        for text in (TIMER, *machine.data.values(), *(t for s in sources for t in texts_in(s))):
            self.symbols.value(text)
        self.names = set[str]().union(*map(names_in, sources))
        self.has_time = bool(machine.timed or machine.per_day or self.names & {"at", "now", "day"})
        asked = set[tuple[str, str | None]]().union(*map(approved_in, sources))
        # In `approved('accept').get('amount')`, `get` is no field.
        self.remembered = sorted((e for e in asked if e[1] in (None, *machine.data)), key=str)
        self.groups = [f"member {group}" for group in machine.spec.groups()]
        # A solver takes the variables that exist when it is made, and an example asks for these.
        for name in ("actor", "at", "now", *self.groups):
            self.given(name)

    def given(self, name: str) -> Value:
        """The actor, `at`, `now`, `day`, or whether the actor is a member of a group."""
        kind = _GIVEN.get(name, Kind.BOOL)
        return plain(kind, self.symbols.variable(f"given {name}", kind))

    def arguments(self, trigger: str) -> dict[str, Value]:
        found = {}
        for name, declared in self.machine.commands[trigger].items():
            base = declared.removesuffix("?")
            kinds = _KINDS.get(base) or (Kind(base),)
            terms = {kind: self.symbols.variable(f"argument {name}", kind) for kind in kinds}
            optional = {Kind.NULL: 0} if base != declared else {}
            found[name] = self.symbols.one_of(f"argument {name}", terms | optional)
        return found

    def scope(
        self, data: dict[str, Value], state: str, store: Store, inputs: Inputs, do: Operations
    ) -> Scope:
        def named(name: str) -> Value:
            if name == "state":
                return self.symbols.value(state)
            if name != "day":
                return inputs.given(name)
            if self.machine.per_day:
                # It goes by a zone, which may change between two commands that have one `at`.
                do.doubts.append("when a day ends")
                return inputs.given("day")
            return do.each(partial(do.function, "date"), inputs.given("at"))

        def asked(what: str, name: str, field: str | None) -> Value:
            if what == "in_state":
                return plain(Kind.BOOL, self.machine.find(name) in self.machine.active(state))
            if what == "member":
                return inputs.given(f"member {name}")
            return store["approved", name, field]

        return Scope(data, inputs.args, named, asked, self.machine.data)
