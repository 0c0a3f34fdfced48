"""What the decider may ask of a journal, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from msgspec import Struct

from inner_os import events
from inner_os.aggregates import built_in, built_in_version
from inner_os.errors import BadInput, NotFound
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.projections import Projections
from inner_os.text import unknown

MAX_AHEAD = timedelta(minutes=5)

Result = TypeVar("Result", covariant=True)
# An event that has no position yet, after its stream's name.
New = tuple[str, events.Known]


class Request(Struct, Generic[Result], frozen=True, gc=False):
    """Something asked of the journal. `Result` is the type of its outcome."""

    def instance(self) -> str | None:
        """The instance that it is about, if that is known before anything is read."""
        return None


class Decision(Struct, Generic[Result], frozen=True, gc=False):
    outcome: Result
    events: Sequence[New] = ()


class View(ABC):
    """A journal at one moment, `now`: live, or as far as a replay has come."""

    now: datetime

    def __init__(self, projections: Projections) -> None:
        self.projections = projections
        self.head = projections.state.get
        self.snapshot = projections.state.snapshot

    @abstractmethod
    def stored(self, name: str) -> Machine | None:
        """The definition in force, with its code if that is at hand and agrees with it."""

    @abstractmethod
    def code(self, name: str) -> Machine | None:
        """The typed machine of that name that this process has."""

    @abstractmethod
    def machine_names(self) -> list[str]: ...

    @abstractmethod
    def records(self, stream: str) -> Iterable[Record]:
        """A stream's events. A replay keeps only those of proposals that can still matter."""

    @abstractmethod
    def last_change(self, stream: str) -> tuple[Snapshot | None, events.Applied] | None:
        """An instance's last applied event, after what it was before that."""

    @abstractmethod
    def pending_on(self, target: str) -> list[str]:
        """The streams of the pending proposals that a new one could repeat."""

    @abstractmethod
    def answered(self, key: str) -> Record | None:
        """The event that has an idempotency key."""

    @abstractmethod
    def new_proposal(self) -> str:
        """The name of a stream that has no event."""

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        return self.projections.state.instances(machine, state)

    def revision(self, name: str) -> int:
        """How many times a machine has been defined."""
        snapshot = self.snapshot(streams.DEFINITION + name)
        return snapshot.version if snapshot else 0

    def machine(self, name: str) -> Machine:
        """The machine to read an instance with."""
        if machine := self.stored(name) or self.code(name):
            return machine
        raise NotFound(unknown("machine", name, self.machine_names()))

    def rules(self, name: str) -> Machine:
        """The machine to decide with. It may still have to be stored."""
        machine = self.machine(name)
        if name == "proposal":
            raise BadInput("a proposal changes only by `approve` or `reject`")
        if machine.classes is None and (code := self.code(name)):
            if code is not built_in(name):
                raise BadInput(
                    f"the code of {name} differs from its definition in the journal; define it "
                    "again, and have that approved if the machine has approval rules"
                )
            if built_in_version(machine) is None:
                raise BadInput(f"the journal has a later {name} than this one; upgrade Inner OS")
            return code
        if not machine.has_rules:
            raise BadInput(
                f"{name} is declared in Python, and deciding needs its code: pass "
                "--app module:name, or machines=[...] to Journal"
            )
        return machine

    def time_of(self, at: datetime | None, *earlier: datetime | None) -> tuple[datetime, list[str]]:
        """A request's time, and why it cannot be. The clock may be behind `earlier` events."""
        if at is not None and at <= self.now:
            return at, []
        default = max([self.now, *filter(None, earlier)])
        return (default, []) if at in (None, default) else (at, too_far_ahead(at, self.now))


def too_far_ahead(at: datetime | None, now: datetime) -> list[str]:
    if at is None or at - now <= MAX_AHEAD:
        return []
    return [f"the time {at.isoformat()} is more than five minutes in the future"]
