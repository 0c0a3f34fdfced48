"""What reading a journal gives. Each is the caller's own copy: editing it changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, Generic, TypeVar

from attrs import Factory, field, frozen

from inner_os.decider.verdicts import Verdict

State = TypeVar("State", covariant=True)
Data = TypeVar("Data", covariant=True)
Item = TypeVar("Item", covariant=True)
Cursor = TypeVar("Cursor", covariant=True)


@frozen
class Instance(Generic[State, Data]):
    """`active` has the innermost active states. As text, `state` joins their paths."""

    stream: str
    state: State
    version: int
    data: Data
    allowed: list[str]
    active: Sequence[State] = field(factory=list, eq=False)


@frozen(eq=False)
class Found(Instance[State, Data]):
    """An instance, with when it last entered a state and when its last command happened."""

    since: datetime | None = field(default=None, kw_only=True)
    at: datetime | None = field(default=None, kw_only=True)

    def __eq__(self, other: object) -> bool:
        """It equals what `state` gives of the same instance."""
        return isinstance(other, Instance) and _compared(self) == _compared(other)


_compared = attrgetter("stream", "state", "version", "data", "allowed")


@frozen
class Page(Generic[Item, Cursor]):
    """Give `next` as `after` for the page that follows. On the last, it is None."""

    items: Sequence[Item]
    next: Cursor | None


@frozen
class Summary:
    """An instance in a list."""

    stream: str
    state: str
    version: int


@frozen
class Witness:
    actor: str
    at: datetime
    note: str | None
    signed: bool


@frozen
class WitnessKey:
    name: str
    public_key: str
    fingerprint: str


@frozen
class Proposal:
    """A request to move `stream` from `source` to `dest` and set the fields in `changes`."""

    id: str
    stream: str
    trigger: str
    args: dict[str, Any]
    proposer: str
    why: str | None
    stale: bool
    status: str
    at: datetime
    source: str
    dest: str
    changes: dict[str, Any]
    evidence: dict[str, Any]
    witnesses: list[Witness]
    needs: list[str]
    # The id of the proposal whose change this one would undo.
    reverts: str | None
    # Who is still needed, in words, while it can be approved.
    awaits: str | None = None
    stale_because: str | None = None
    # The instance's, as it is now.
    data: dict[str, Any] = Factory(dict)
    # Of a pending redefinition: how many other proposals approving it would make stale.
    makes_stale: int | None = None
    # And how many timers would then be due at once.
    makes_due: int | None = None
    # Each command that it would send: `to`, `trigger`, `args`; if that needs approval, `changes`,
    # and any `appended`.
    sends: list[dict[str, Any]] = Factory(list)
    # The items that it would add to each list, after `changes`.
    appended: dict[str, list[Any]] = Factory(dict)


@frozen
class Timer:
    stream: str
    trigger: str
    due: datetime


@frozen
class Why:
    """What can happen to an instance next. `since` is when it last entered a state."""

    stream: str
    state: str
    since: datetime | None
    triggers: list[Verdict]
    pending: list[Proposal]
    timers: list[Timer]


@frozen
class Group:
    """`count` members of `managed_by` approve a change to it."""

    name: str
    members: list[str]
    managed_by: str
    count: int


@frozen
class Event:
    """`details` holds the other keys of the event's kind (docs/format.md, "Kinds of event")."""

    position: int
    kind: str
    stream: str
    actor: str
    at: datetime
    recorded: datetime
    details: dict[str, Any]


def flat(event: Event) -> dict[str, Any]:
    """As front ends give an event: its details beside its other fields, which they cannot hide."""
    common = ("position", "kind", "stream", "actor", "at", "recorded")
    envelope = {key: getattr(event, key) for key in common}
    return envelope | {key: value for key, value in event.details.items() if key not in envelope}
