"""Between typed events and the rows that are stored and hashed (docs/format.md)."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from hashlib import sha256
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import force_setattr, replace

from inner_os.errors import StoreError
from inner_os.events import KINDS, Event, Known, Sealed, Step, Unknown, Written
from inner_os.events.sealing import Person
from inner_os.machine.times import plain_time
from inner_os.machine.values import DOLLAR, Fields, are_plain, dumps, loads, stamp, untagged_fields

NO_HASH = bytes(32)
_encode = msgspec.json.Encoder(enc_hook=plain_time).encode


def _unusual(kind: type) -> Callable[[Known], Sequence[Any]]:
    """It gives the fields that may be tagged, and last when the event's day ends."""
    names = getattr(kind, "tagged", ())
    if issubclass(kind, Step):
        return attrgetter(*names, "day_ends")
    return lambda event: [*(getattr(event, name) for name in names), None]


_UNUSUAL = {kind: _unusual(kind) for kind in KINDS.values()}

# Position, stream, number in the stream, kind, body, hash.
Row = tuple[int, str, int, str, bytes, bytes]
# A person by their pseudonym, unless they are erased.
Keys = Callable[[str], Person | None]


class Record(Struct, frozen=True, gc=False):
    """A stored event. `stream`, `kind` and `body` are as they were before any sealing."""

    position: int
    stream: str
    kind: str
    event: Event
    body: bytes
    hash: bytes
    person: Person | None = None

    def fields(self) -> Fields:
        """Every key of the body, those that this version does not know too."""
        try:
            fields: Fields = loads(self.body)
        except ValueError as error:
            raise Unreadable(self.position, str(error)) from None
        if self.kind == Sealed.kind:
            del fields["sealed"]
        return fields


class Damaged(StoreError):
    """What is stored is not what a release of Inner OS writes."""


class Unreadable(Damaged):
    """Its arguments are the event's position, and why."""

    def __str__(self) -> str:
        return str(damaged("event {} cannot be read ({})".format(*self.args)))


def damaged(what: str) -> Damaged:
    return Damaged(f"the journal is damaged: {what}; `inner-os verify` shows the extent")


def needs_rebuild(what: str) -> Damaged:
    return Damaged(
        f"the journal's projections are damaged: {what}; "
        "`inner-os replay --rebuild` makes them again from the events"
    )


def event_hash(
    previous: bytes, position: int, stream: str, sequence: int, kind: str, body: bytes
) -> bytes:
    # No name holds a line break, so the parts cannot run into each other.
    parts = previous, position, stream.encode(), sequence, kind.encode(), body
    return sha256(b"%b%d\n%b\n%d\n%b\n%b" % parts).digest()


def hashed_after_position(stream: str, sequence: int, kind: str) -> bytes:
    """What `event_hash` puts between the position and the body, for a store that hashes."""
    return b"\n%b\n%d\n%b\n" % (stream.encode(), sequence, kind.encode())


def encode(event: Known) -> bytes:
    *tagged, ends = _UNUSUAL[type(event)](event)
    if ends or not are_plain(tagged) or DOLLAR in (body := _encode(event)):
        stored: dict[str, Any] = {"day_ends": ends.isoformat()} if ends else {}
        for name, fields in zip(event.tagged, tagged, strict=True):
            stored |= {name: Raw(dumps(fields))} if fields else {}
        body = _encode(replace(event, **stored))
    # The first release signs and compares times as text, and spells UTC "+00:00".
    return body.replace(b'Z"', b'+00:00"', 2)


def seal(event: Known, body: bytes, position: int, stream: str, person: Person) -> bytes:
    """The body of the `sealed` event that holds this one. `stream` is the stored name."""
    whole = b'["%b",%b]' % (event.kind.encode(), body)
    sealed = b64encode(person.seal(whole, f"event {position} {stream}")).decode()
    return dumps({"recorded": stamp(event.recorded), "person": person.pseudonym, "sealed": sealed})


@cache
def _decoder(kind: type[Event]) -> Callable[[bytes], Event]:
    return msgspec.json.Decoder(kind).decode


def decode(rows: Iterable[Row], keys: Keys) -> list[Record]:
    """The only place where bytes become events. Unreadable at the first row that holds none."""
    records = []
    last_kind, read = None, _decoder(Unknown)
    for position, stream, _, kind, body, digest in rows:
        if kind != last_kind:
            last_kind, read = kind, _decoder(KINDS.get(kind, Unknown))
        try:
            event = read(body)
            if DOLLAR in body and isinstance(event, Written):
                for name in event.tagged:
                    if fields := getattr(event, name):
                        force_setattr(event, name, untagged_fields(fields))
        except (ValueError, RecursionError) as error:
            raise Unreadable(position, str(error)) from None
        if type(stream) is not str:
            raise Unreadable(position, "its stream is not text")
        if type(event) is Sealed and (person := keys(event.person)):
            records.append(_opened(event, position, stream, digest, person))
        else:
            records.append(Record(position, stream, kind, event, body, digest))
    return records


def _opened(event: Sealed, position: int, stream: str, digest: bytes, person: Person) -> Record:
    try:
        whole = person.unseal(b64decode(event.sealed), f"event {position} {stream}")
        kind, body = msgspec.json.decode(whole, type=tuple[str, Raw])
    except ValueError:
        raise Unreadable(position, "it does not open with its person's key") from None
    row = position, person.plain_name(stream), 0, kind, bytes(body), digest
    return replace(decode([row], lambda _: None)[0], person=person)
