"""Given, when, then: tests of a machine's rules, against a real journal in memory.

given("expense.yaml", ("submit", {"amount": 120})).when("accept").then_proposed("accepted")
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from enum import Enum
from typing import Any, Self

from inner_os.aggregates import GROUP
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused
from inner_os.errors import BadInput
from inner_os.journal.catalog import MachineSource, load_machine
from inner_os.journal.journal import Journal
from inner_os.machine import Aggregate

__all__ = ["Scenario", "given"]

_ACTOR = "tester"
Groups = Mapping[str, Sequence[str]]


def given(
    machine: MachineSource,
    *history: object,
    at: datetime | str | None = None,
    groups: Groups | None = None,
) -> Scenario:
    """One instance after these commands, each of which must apply.

    A command is a typed command object, a trigger, or a pair of a trigger and its arguments.
    `groups` has the members of each group that the machine names.
    """
    scenario = Scenario(machine, groups)
    for command in history:
        scenario.when(command, at=at).then()
    return scenario


class Scenario:
    """Each `then` raises AssertionError unless the last `when` ended that way."""

    def __init__(self, machine: MachineSource, groups: Groups | None = None) -> None:
        self._machine = load_machine(machine)
        self._typed = machine if isinstance(machine, Aggregate) else None
        self.journal = Journal(":memory:")
        for name, members in (groups or {}).items():
            made = self.journal.submit(f"{GROUP}/{name}", "create", {"members": list(members)})
            _expect(made, f"the group {name}", made)
        self.stream = f"{self._machine.name}/1"
        self.outcome: Outcome = self.journal.define(self._machine, actor=_ACTOR)
        _expect(self.outcome, "the machine to be defined", self.outcome)
        self._seen = 0
        self._proposal = ""

    def when(
        self, command: object, *, actor: str = _ACTOR, at: datetime | str | None = None
    ) -> Self:
        trigger, args = self._call(command)
        self._skip_past_events()
        self.outcome = self.journal.submit(self.stream, trigger, args, actor=actor, at=at)
        if isinstance(self.outcome, Proposed):
            self._proposal = self.outcome.proposal
        return self

    def when_approved(self, by: str, *, at: datetime | str | None = None) -> Self:
        """Approve the latest proposal."""
        _expect(self._proposal, "a proposal to approve", self.outcome)
        self._skip_past_events()
        self.outcome = self.journal.approve(self._proposal, actor=by, at=at)
        return self

    def then(self, state: Enum | str | None = None, /, **fields: object) -> Self:
        """It applied, and left this state and these fields."""
        _expect(isinstance(self.outcome, Applied), "it to apply", self.outcome)
        _expect(self._is(self.outcome.state, state), f"the state {state}", self.outcome)
        for name, value in fields.items():
            if self._typed is not None:
                actual = getattr(self.journal.open(self._typed, "1").state().data, name)
            else:
                actual = self.journal.state(self.stream).data[name]
            _expect(actual == value, f"{name} to be {value!r}", actual)
        return self

    def then_proposed(self, dest: Enum | str | None = None) -> Self:
        _expect(isinstance(self.outcome, Proposed), "a proposal", self.outcome)
        asked = self.journal.proposal(self._proposal).dest
        _expect(self._is(asked, dest), f"a proposal of {dest}", asked)
        return self

    def then_refused(self, *because: str) -> Self:
        """It was refused, and each of these texts is part of a reason."""
        _expect(isinstance(self.outcome, Refused), "a refusal", self.outcome)
        reasons = getattr(self.outcome, "reasons", [])
        for text in because:
            _expect(any(text in reason for reason in reasons), f"a reason with {text!r}", reasons)
        return self

    def then_noted(self, *types: str) -> Self:
        """It emitted exactly these types of note, in this order."""
        events = self.journal.events(after=self._seen)
        noted = tuple(event.details["type"] for event in events if event.kind == "note")
        _expect(noted == types, f"the notes {types}", noted)
        return self

    def _call(self, command: object) -> tuple[str, dict[str, Any]]:
        if isinstance(command, str):
            return command, {}
        if isinstance(command, tuple):
            return command
        if self._machine.classes is None:
            raise TypeError(f"a command is a trigger or (trigger, arguments), not {command!r}")
        return self._machine.classes.call(command)

    def _is(self, name: str, wanted: Enum | str | None) -> bool:
        """On a chart, it is enough to be within it."""
        if wanted is None or wanted == name:
            return True
        with suppress(BadInput):
            return self._machine.find(wanted) in self._machine.active(name)
        return False

    def _skip_past_events(self) -> None:
        for event in self.journal.events(after=self._seen):
            self._seen = event.position


def _expect(holds: object, wanted: str, got: object) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(f"expected {wanted}, but got {got!r}")
