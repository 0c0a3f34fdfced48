"""Given, when, then: tests of a machine's rules, against a real journal in memory.

given("expense.yaml", ("submit", {"amount": 120})).when("accept").then_proposed("accepted")
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from enum import Enum
from typing import Any, Self

from inner_os.aggregates import GROUP
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused
from inner_os.decider.proposals import Case
from inner_os.decider.timers import REFUSED, Fired
from inner_os.errors import BadInput
from inner_os.events.streams import checked_machine_of
from inner_os.journal import clock, worker
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.sources import MachineSource, load_machine
from inner_os.machine import Aggregate
from inner_os.machine.durations import duration
from inner_os.prover import api, report
from inner_os.prover.results import Proof
from inner_os.text import unknown

__all__ = ["Clock", "Scenario", "assert_proved", "given"]

_ACTOR = "tester"
Machines = MachineSource | list[MachineSource] | tuple[MachineSource, ...]
Groups = Mapping[str, Sequence[str]]


class Clock:
    """For `Journal(clock=)`. It stands still, by default at the present, until it is moved."""

    def __init__(self, now: datetime | str | None = None) -> None:
        self.now = clock.instant(now) or clock.now()

    def __call__(self) -> datetime:
        return self.now

    def advance(self, span: timedelta | str) -> datetime:
        """Let time pass, such as "30m". Timers then fire with `journal.tick()`."""
        self.now += _length(span)
        return self.now

    def set(self, now: datetime | str) -> datetime:
        self.now = clock.instant(now) or self.now
        return self.now


def _length(span: timedelta | str) -> timedelta:
    # Unlike a timer's delay, it need not be whole seconds.
    return span if isinstance(span, timedelta) and span >= timedelta() else duration(span)


def given(
    machine: Machines,
    *history: object,
    at: datetime | str | None = None,
    groups: Groups | None = None,
) -> Scenario:
    """One instance after these commands, each of which must apply.

    A command is a typed command object, a trigger, or a pair of a trigger and its arguments.
    `groups` has the members of each group that the machine names. Of several machines, the
    instance is the first one's.
    """
    scenario = Scenario(machine, groups)
    for command in history:
        scenario.when(command, at=at).then()
    return scenario


def assert_proved(machine: MachineSource, *, timeout: float = api.TIMEOUT) -> Proof:
    """AssertionError, with the steps, unless each invariant is proved and there is no finding."""
    __tracebackhide__ = True
    if not (proof := api.prove(machine, timeout=timeout)).ok:
        lines = report.lines(proof, lambda data: " ".join(f"{n}={v}" for n, v in data.items()))
        raise AssertionError(
            "\n".join(f"{label}: {t}" if label else f"  {t}" for label, t in lines)
        )
    return proof


class Scenario:
    """Each `then` raises AssertionError unless the last `when` or `wait` ended that way."""

    def __init__(self, machine: Machines, groups: Groups | None = None) -> None:
        sources = machine if isinstance(machine, list | tuple) else [machine]
        loaded = [(load_machine(source), source) for source in sources]
        if not loaded:
            raise BadInput("a scenario needs a machine")
        self._machines = {each.name: (each, source) for each, source in loaded}
        # The system's clock, until the first `wait` stops it.
        self._now: datetime | None = None
        self.journal = Journal(":memory:", clock=lambda: self._now or clock.now())
        for name, members in (groups or {}).items():
            made = self.journal.submit(f"{GROUP}/{name}", "create", {"members": list(members)})
            _expect(made, f"the group {name}", made)
        for each, _ in reversed(loaded):
            self.outcome: Outcome = self.journal.define(each, actor=_ACTOR)
            _expect(self.outcome, "the machine to be defined", self.outcome)
        self._seen = 0
        self._proposal = ""
        # After a `wait`, what came of each instance's last timer.
        self._fired: dict[str, Outcome] | None = None
        self.on(f"{loaded[0][0].name}/1")

    def on(self, stream: str) -> Self:
        """Turn to another instance, such as "show/opera". What follows is about that one."""
        if (name := checked_machine_of(stream)) not in self._machines:
            raise BadInput(unknown("machine", name, self._machines))
        self.stream, (self._machine, self._source) = stream, self._machines[name]
        if self._fired is not None:
            self._take(self._fired.get(stream, Applied(stream, *self._standing())))
        return self

    def when(
        self, command: object, *, actor: str = _ACTOR, at: datetime | str | None = None
    ) -> Self:
        trigger, args = self._call(command)
        self._begin()
        self._take(self.journal.submit(self.stream, trigger, args, actor=actor, at=at))
        return self

    def when_approved(self, by: str, *, at: datetime | str | None = None) -> Self:
        """Approve the latest proposal."""
        _expect(self._proposal, "a proposal to approve", self.outcome)
        self._begin()
        self.outcome = self.journal.approve(self._proposal, actor=by, at=at)
        return self

    def wait(self, span: timedelta | str) -> Self:
        """Let time pass, such as "30m", and fire each timer as it falls due.

        The outcome is that of the instance's last timer. With none, `then` sees it as it stands.
        """
        length = _length(span)
        self._begin()
        self._now = self._now or self._last_recorded
        end, self._fired = self._now + length, {}
        while (waiting := self.journal.timers(limit=1)) and waiting[0].due <= end:
            self._now = max(self._now, waiting[0].due)
            for batch in worker.batches(engine_of(self.journal), None):
                _expect(not batch.problems, "each timer to fire", batch.problems)
                self._fired |= {each.stream: self._outcome_of(each) for each in batch.fired}
        self._now = end
        return self.on(self.stream)

    def then(self, state: Enum | str | None = None, /, **fields: object) -> Self:
        """It applied, and left this state and these fields."""
        _expect(isinstance(self.outcome, Applied), "it to apply", self.outcome)
        found = self._standing()[0]
        _expect(self._is(found, state), f"the state {state}", found)
        for name, value in fields.items():
            if isinstance(self._source, Aggregate):
                handle = self.journal.open(self._source, self.stream.partition("/")[2])
                actual = getattr(handle.state().data, name)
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
        events = (e for e in self.journal.events(after=self._seen) if e.stream == self.stream)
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

    def _begin(self) -> None:
        self._fired = None
        for event in self.journal.events(after=self._seen):
            self._seen, self._last_recorded = event.position, event.recorded

    def _take(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if isinstance(outcome, Proposed):
            self._proposal = outcome.proposal

    def _standing(self) -> tuple[str, int]:
        with engine_of(self.journal).read() as session:
            instance = session.snapshot(self.stream) or self._machine.new_instance()
        return instance.state, instance.version

    def _outcome_of(self, fired: Fired) -> Outcome:
        if fired.outcome == Proposed.outcome:
            with engine_of(self.journal).read() as session:
                return Case(session, session.pending_on(fired.stream)[-1]).outcome()
        now = self.journal.state(fired.stream)
        if fired.outcome == Applied.outcome:
            return Applied(now.stream, now.state, now.version)
        *_, note = (e for e in self.journal.history(now.stream) if e.details.get("type") == REFUSED)
        reasons = note.details["data"]["reasons"]
        return Refused(now.stream, now.state, now.version, reasons, now.allowed)


def _expect(holds: object, wanted: str, got: object) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(f"expected {wanted}, but got {got!r}")
