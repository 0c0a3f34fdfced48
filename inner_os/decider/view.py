"""What the decider may ask of a journal, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

from msgspec import Struct, ValidationError, convert
from msgspec.structs import asdict

from inner_os import events
from inner_os.aggregates import GROUP, built_in, built_in_version
from inner_os.decider.invariants import Approvals
from inner_os.errors import BadInput, NotFound, VersionSkew
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.events.sealing import Person
from inner_os.machine import Machine
from inner_os.machine.days import Day
from inner_os.machine.decide import Refusal
from inner_os.machine.durations import duration_text
from inner_os.machine.model import Snapshot, Timer
from inner_os.machine.timers import first_due
from inner_os.machine.values import Fields
from inner_os.projections import Projections
from inner_os.projections.state import evolve
from inner_os.text import unknown

if TYPE_CHECKING:
    from inner_os.decider.sends import Chain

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


class Overdue(Exception):
    """A timer must fire before the request can be decided."""

    def __init__(self, stream: str, timer: Timer, due: datetime) -> None:
        self.stream, self.trigger, self.due = stream, timer.trigger, due


class People(Protocol):
    """Those who have a key."""

    def with_id(self, identity: str) -> Person | None: ...

    def with_pseudonym(self, pseudonym: str) -> Person | None: ...


class Moment(NamedTuple):
    """An instance and the machine in force, after a command or a redefinition."""

    snapshot: Snapshot | None
    machine: Machine
    revision: int
    recorded: datetime
    # None for a moment that is only supposed.
    position: int | None = None


def extend(moments: list[Moment], record: Record, machine: Machine | None = None) -> None:
    """Take in an instance's next event, or a `Defined` with its `machine`."""
    last, event = moments[-1], record.event
    when = event.recorded, record.position
    if machine is not None:
        moments.append(Moment(last.snapshot, machine, last.revision + 1, *when))
    elif isinstance(event, events.Applied):
        after = evolve(last.snapshot, [event])
        moments.append(Moment(after, last.machine, last.revision, *when))
    else:
        # A renaming, an upgrade or coming to rest is part of its redefinition.
        moments[-1] = last._replace(snapshot=evolve(last.snapshot, [event]))


class View(ABC):
    """A journal at one moment, `now`: live, or as far as a replay has come."""

    now: datetime
    people: People
    is_live = True
    strict = True
    _until: int | None = None

    def __init__(self, projections: Projections) -> None:
        self.projections = projections
        self.head = projections.state.get
        self.snapshot = projections.state.snapshot

    @abstractmethod
    def stored(self, name: str) -> Machine | None:
        """The definition in force, with its code if that is at hand and agrees with it."""

    @abstractmethod
    def declared(self, name: str) -> Machine | None:
        """The definition in force, as it is stored."""

    @abstractmethod
    def with_code(self, stored: Machine) -> Machine:
        """The code at hand for a definition, or else the definition."""

    @abstractmethod
    def code(self, name: str) -> Machine | None:
        """The last version of a typed machine that this process was given."""

    @abstractmethod
    def machine_names(self) -> list[str]: ...

    @abstractmethod
    def records(self, stream: str) -> Iterable[Record]:
        """A stream's events. A replay keeps only groups', and proposals' that can still matter."""

    @abstractmethod
    def last_change(self, stream: str) -> tuple[Snapshot | None, events.Applied] | None:
        """An instance's last applied event, after what it was before. None if changed since."""

    @abstractmethod
    def last_asked(self, target: str, request: bytes) -> str | None:
        """The stream of the newest proposal with that `request_of`, at least if it is pending."""

    @abstractmethod
    def pending_of(self, machine: str) -> list[str]:
        """The streams of a machine's pending proposals, to count those that go stale."""

    @abstractmethod
    def moments_since(self, opening: Record) -> list[Moment]:
        """For a proposal with `watch`: its instance when it was made, and after each move."""

    @abstractmethod
    def answered(self, key: str) -> Record | None:
        """The event that has an idempotency key."""

    def sent_after(self, record: Record) -> Iterable[New]:
        """The rest of the chain that an `answered` event began."""
        return ()

    @abstractmethod
    def new_proposal(self) -> str:
        """The name of a stream that has no event."""

    @abstractmethod
    def stays(self, stream: str) -> dict[str, datetime]:
        """When an instance last entered each of its active states."""

    @abstractmethod
    def approvals(self, stream: str) -> Approvals: ...

    # `verify` takes a decision an event at a time, and answers these three from that event.

    def follow(self, chain: Chain) -> Refusal | None:
        return chain.run()

    def arguments(self, machine: Machine, trigger: str, args: Mapping[str, Any]) -> Fields:
        """Of a command that is sent, or a timer's."""
        return machine.arguments(trigger, args)

    def day_of(self, stream: str) -> Day | None:
        """The day that such a command was recorded in."""
        return None

    def plain_name(self, stored: str) -> str | None:
        """None for the stream of a person who has been erased."""
        if not stored.startswith(streams.PERSON):
            return stored
        person = self.people.with_pseudonym(stored.split(":")[1])
        return person and person.plain_name(stored)

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        return self.projections.state.instances(machine, state)

    def members(self, group: str) -> Sequence[str] | None:
        found = self.snapshot(stream := f"{GROUP}/{group}")
        if (until := self._until) is not None:
            found = evolve(None, (r.event for r in self.records(stream) if r.position < until))
        return _group(found).members if found else None

    def groups(self) -> dict[str, Fields]:
        found = ((stream, self.snapshot(stream)) for stream, _, _ in self.instances(GROUP))
        return {stream.partition("/")[2]: asdict(_group(its)) for stream, its in found if its}

    def at_time(self, now: datetime, position: int | None = None) -> Self:
        """With a `position`, groups are as they were before it."""
        then = copy(self)
        then.now, then._until = now, position
        return then

    def can_decide_again(self, machine: Machine) -> bool:
        """Whether to decide a command at a moment when it was not, to see if it is stale."""
        return machine.has_rules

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
                raise VersionSkew(
                    f"the code of {name} differs from its definition in the journal (revision "
                    f"{self.revision(name)}); define it again, and have that approved if the "
                    "machine has approval rules, or give the journal both versions"
                )
            if built_in_version(machine) is None:
                raise VersionSkew(f"the journal has a later {name} than this one; upgrade Inner OS")
            return built_in(name, machine) or code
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


class _Group(Struct):
    members: list[str]
    managed_by: str
    count: int


def _group(snapshot: Snapshot) -> _Group:
    try:
        return convert(snapshot.data, _Group)
    except ValidationError as error:
        raise BadInput(f"a group's data cannot be read: {error}") from None


def let_timers_go_first(view: View, stream: str, at: datetime) -> None:
    """Overdue, if one of the instance's is due by then and by the clock."""
    instance = view.snapshot(stream)
    if instance and (found := first_due(instance.timers, min(at, view.now))):
        raise Overdue(stream, *found)


def too_far_back(machine: Machine, at: datetime, now: datetime) -> list[str]:
    # With a limit of 0, callers' clocks may be as far behind as they may always be ahead.
    if machine.backdate is None or now - at <= (machine.backdate or MAX_AHEAD):
        return []
    limit = duration_text(machine.backdate or MAX_AHEAD)
    return [f"the time {at.isoformat()} is further back than {machine.name} allows ({limit})"]


def too_far_ahead(at: datetime | None, now: datetime) -> list[str]:
    if at is None or at - now <= MAX_AHEAD:
        return []
    return [f"the time {at.isoformat()} is more than five minutes in the future"]


def not_ahead(at: datetime | None, now: datetime) -> datetime:
    """The time of an event that no machine decides, and so none could refuse."""
    if reasons := too_far_ahead(at, now):
        raise BadInput(reasons[0])
    return at or now
