"""One frozen class for each kind of event. docs/format.md, "Kinds of event", explains the keys."""

from typing import Annotated, Any, ClassVar, Literal, NotRequired, TypedDict, final, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, field

from inner_os.events.streams import DEFINITION
from inner_os.machine.charts.tree import History
from inner_os.machine.days import Day
from inner_os.machine.definition import format_needed
from inner_os.machine.model import Date as Date
from inner_os.machine.model import Move, Timer
from inner_os.machine.model import Time as Time
from inner_os.machine.values import Fields, with_appended

# The newest journal format that this version reads and writes.
FORMAT = 2
# Raised by a release that refuses something which an earlier one allowed.
RULES = 2
# The actor of what the journal records by itself. The caller might be a person to erase one day.
SYSTEM = "inner-os"

_BASE64 = "([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
PublicKey = Annotated[
    str, Meta(pattern=rf"\A(ssh-ed25519|sk-ssh-ed25519@openssh\.com) {_BASE64}\Z")
]
Status = Literal["pending", "approved", "rejected"]


class Signature(Struct, frozen=True):
    public_key: PublicKey
    value: str


class Witness(Struct, frozen=True):
    """An approval, as the change that it led to quotes it."""

    actor: str
    at: str
    note: str | None = None


class Rule(TypedDict):
    count: Annotated[int, Meta(ge=1)]
    by: list[str]
    allow_self: bool
    group: NotRequired[str]
    watch: NotRequired[list[str]]
    expires: NotRequired[str]


class Ballot(TypedDict, total=False):
    """The fields of the `proposal` machine that an event changed."""

    proposer: str
    rules: list[Rule]
    approvers: list[str]


class Written(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What every event has that this version writes."""

    kind: ClassVar[str]
    # The fields that hold users' values, which may be tagged in storage.
    tagged: ClassVar[tuple[str, ...]] = ()
    # `codec.encode` relies on these two coming first.
    at: Time
    recorded: Time
    actor: str

    def needs_format(self) -> int:
        """The first format whose readers would not misread it."""
        return 1


class Created(Written, frozen=True, kw_only=True):
    kind = "created"
    format: int
    journal: str
    rules: int = 1


class Release(Written, frozen=True, kw_only=True):
    """A release with newer rules writes to the journal from here on."""

    kind = "release"
    rules: int


class Defined(Written, frozen=True, kw_only=True):
    kind = "defined"
    tagged = ("definition",)
    definition: Fields
    version: int
    fingerprint: str | None = None
    schema: dict[str, str] | None = None
    why: str | None = None
    proposal: str | None = None
    witnesses: list[Witness] | None = None

    def needs_format(self) -> int:
        # The first release would go on deciding with the code of the revision before.
        return 2 if self.fingerprint and self.version > 1 else format_needed(self.definition)


class Fingerprinted(Written, frozen=True, kw_only=True):
    """A revision that had no fingerprint has met its code."""

    kind = "fingerprinted"
    revision: int
    fingerprint: str


class Indexed(Written, frozen=True, kw_only=True):
    """The definition in force, with another `index`. It is no revision.

    It holds the whole, since the first release takes its stream's last event for the definition.
    """

    kind = "indexed"
    tagged = ("definition",)
    definition: Fields
    why: str | None = None

    def needs_format(self) -> int:
        return 2


class Step(Written, frozen=True, kw_only=True):
    """A command and its result, whether made or only asked for."""

    trigger: str
    args: Fields
    transition: int | None = None
    reverts: str | None = None
    source: str = field(name="from")
    dest: str = field(name="to")
    changes: Fields
    day_date: Date | None = field(default=None, name="day")
    day_ends: Time | None = None
    dest_named: bool = True
    version: int
    key: str | None = None
    row: str | None = None
    moves: list[Move] | None = None
    history: History | None = None
    due: Time | None = None
    sent: int = 0
    appended: dict[str, list[Any]] | None = None

    def data_after(self, data: Fields) -> Fields:
        return with_appended(data | self.changes, self.appended)

    def step_fields(self, **changed: object) -> dict[str, Any]:
        """What an `Applied` and a `Proposed` share, to make one from the other."""
        return {name: getattr(self, name) for name in Step.__struct_fields__} | changed

    @property
    def day(self) -> Day | None:
        return Day(self.day_date, self.day_ends) if self.day_date and self.day_ends else None


@final
class Applied(Step, frozen=True, kw_only=True):
    kind = "applied"
    tagged = ("args", "changes", "approved", "appended")
    approved: Fields | None = None
    timers: tuple[Timer, ...] | None = None
    # Until it is written, this is negative, and counts back from the event's own position.
    caused_by: int | None = None
    proposal: str | None = None
    witnesses: list[Witness] | None = None


class Scheduled(Written, frozen=True, kw_only=True):
    """The instance's timers changed, and nothing else did."""

    kind = "scheduled"
    timers: tuple[Timer, ...]


class Renamed(Written, frozen=True, kw_only=True):
    kind = "renamed"
    source: str = field(name="from")
    dest: str = field(name="to")
    history: History | None = None


class Settled(Written, frozen=True, kw_only=True):
    """After a redefinition, the instance acted on entering new states, or moved by itself."""

    kind = "settled"
    tagged = ("changes",)
    source: str = field(name="from")
    dest: str = field(name="to")
    changes: Fields
    moves: list[Move]
    history: History | None = None


class Upgraded(Written, frozen=True, kw_only=True):
    """A redefinition changed the instance's data, or what `approved` gives of it."""

    kind = "upgraded"
    tagged = ("changes", "approved")
    changes: Fields
    removed: list[str]
    approved: Fields | None = None


class Note(Written, frozen=True, kw_only=True):
    """Only the note of a timer that was refused has `timers`."""

    kind = "note"
    tagged = ("data",)
    type: str
    data: Fields
    timers: tuple[Timer, ...] | None = None


class Proposed(Step, frozen=True, kw_only=True):
    kind = "proposed"
    tagged = ("args", "changes", "evidence", "watched", "emits", "appended")
    target: str
    revision: int
    why: str | UnsetType | None = UNSET
    evidence: Fields | None = None
    watched: Fields | None = None
    emits: Fields | None = None
    rules: Literal[1, 2] = 1
    status: Status
    ballot: Ballot

    def needs_format(self) -> int:
        if not self.target.startswith(DEFINITION):
            return self.rules
        asked = self.args.get("definition")
        return format_needed(asked) if isinstance(asked, dict) and len(self.args) == 1 else 2


class Reproposed(Written, frozen=True, kw_only=True):
    kind = "reproposed"
    key: str | None = None
    row: str | None = None


class Voted(Written, frozen=True, kw_only=True):
    """`rules` is 2 where the first release would have decided otherwise, as on a `Proposed`."""

    note: str | None
    status: Status
    ballot: Ballot
    rules: Literal[1, 2] = 1

    def needs_format(self) -> int:
        return self.rules


class Approved(Voted, frozen=True, kw_only=True):
    kind = "approved"
    subject: str
    groups: list[str] | None = None
    signature: Signature | None = None

    def witness(self) -> Witness:
        return Witness(self.actor, self.at.isoformat(), self.note)


class Rejected(Voted, frozen=True):
    kind = "rejected"


class KeyChange(Written, frozen=True, kw_only=True):
    name: str
    public_key: PublicKey
    signature: Signature | None = None

    def needs_format(self) -> int:
        return 2 if self.public_key.startswith("sk-") else 1


class WitnessAdded(KeyChange, frozen=True):
    kind = "witness-added"


class WitnessRevoked(KeyChange, frozen=True):
    kind = "witness-revoked"


class Erased(Written, frozen=True):
    kind = "erased"


class Sealed(Struct, frozen=True):
    """A person's event, as it is stored. Readers meet one only when the key is gone."""

    kind: ClassVar[str] = "sealed"
    recorded: Time
    person: str
    sealed: str


class Unknown(Struct, frozen=True):
    """A kind from a later version. It is kept, and nothing is folded from it."""

    recorded: Time
    actor: str = ""
    at: Time | None = None


Known = (
    Applied
    | Note
    | Proposed
    | Reproposed
    | Approved
    | Rejected
    | Defined
    | Fingerprinted
    | Indexed
    | Renamed
    | Upgraded
    | Settled
    | Scheduled
    | WitnessAdded
    | WitnessRevoked
    | Erased
    | Created
    | Release
)
Event = Known | Sealed | Unknown
KINDS: dict[str, type[Known | Sealed]] = {each.kind: each for each in (*get_args(Known), Sealed)}


def has_these_rules(event: Event) -> bool:
    """Whether it says that what follows was written by this release, or a later one."""
    return isinstance(event, Created | Release) and event.rules >= RULES
