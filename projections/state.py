"""Where each stream stands. It folds recorded results: no guard runs and no clock is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Annotated, assert_never

import msgspec
from msgspec import Meta, Struct

from inner_os import events
from inner_os.events import streams
from inner_os.events.codec import Record, damaged, needs_rebuild
from inner_os.events.sealing import Person
from inner_os.machine.days import Day
from inner_os.machine.model import Snapshot, Timer, make
from inner_os.machine.values import DOLLAR, Fields, dumps, stamp, untagged_fields, with_appended
from inner_os.projections.projection import Projection, Stored
from inner_os.store.tables import Index, Table, Values
from inner_os.store.transaction import Transaction
from inner_os.text import show

_NOTHING_YET = Snapshot("", 0, {})
_STREAM, _EVENT = attrgetter("stream"), attrgetter("event")


class Head(Struct, frozen=True, gc=False):
    """A stream's last event, and where the stream stands after it."""

    position: int
    sequence: int
    hash: bytes
    snapshot: Snapshot | None
    person: Person | None = None


def evolve(snapshot: Snapshot | None, run: Iterable[events.Event]) -> Snapshot | None:
    """A stream's snapshot after some more of its events. The same one if they change nothing."""
    state, version, data, at, day, history, timers, approved = snapshot or _NOTHING_YET
    changed = False
    for event in run:
        # Apart from the `match`, which costs more than all the rest of the commonest event.
        if type(event) is events.Applied:
            state, version, data, at = event.dest, event.version, data | event.changes, event.at
            if event.appended:
                data = with_appended(data, event.appended)
            if event.day_date and event.dest_named and (its := event.day):
                # Each part alone: after a change of zone, a later event's day can be earlier.
                day = Day(max(day.date, its.date), max(day.ends, its.ends)) if day else its
            if event.history is not None:
                history = event.history or None
            if event.timers is not None:
                timers = event.timers or None
            if event.approved is not None:
                approved = event.approved or None
            changed = True
            continue
        match event:
            case events.Proposed() | events.Approved() | events.Rejected():
                state, version, at = event.status, version + 1, event.at
                data = {**data, **event.ballot}
            case events.Defined():
                state, version, data = event.kind, event.version, _of_machine(event.definition)
            case events.Indexed():
                data = _of_machine(event.definition)
            case events.Renamed() | events.Settled():
                state, data = event.dest, data | getattr(event, "changes", {})
                history = history if event.history is None else event.history or None
            case events.Upgraded():
                data = {k: v for k, v in data.items() if k not in event.removed} | event.changes
                approved = approved if event.approved is None else event.approved or None
            case events.Created():
                state, version, data = event.kind, 1, {"journal": event.journal}
            case events.WitnessAdded():
                state, version, data = "signed", version + 1, data | {event.public_key: event.name}
            case events.WitnessRevoked():
                state, version = "signed", version + 1
                data = {key: name for key, name in data.items() if key != event.public_key}
            case events.Scheduled() | events.Note() if event.timers is not None:
                timers = event.timers or None
            case events.Scheduled() | events.Note():
                continue
            case events.Reproposed() | events.Erased() | events.Release():
                continue
            case events.Fingerprinted() | events.Sealed() | events.Unknown():
                continue
            case _:
                assert_never(event)
        changed = True
    if not changed:
        return snapshot
    return make(Snapshot, (state, version, data, at, day, history, timers, approved))


def _of_machine(definition: Fields) -> Fields:
    """What a write must know of it. Personal data is never indexed."""
    known = {"personal": definition.get("personal", False)}
    match definition:
        case {"index": [_, *_] as names, "data": dict(first)} if not known["personal"]:
            known["index"] = {name: first.get(name) for name in map(str, names)}
    return known


class State(Projection[Head]):
    """Streams go by their plain names here. Only the rows have pseudonyms."""

    table = Table(
        "streams",
        {
            "stream": str,
            "position": int,
            "sequence": int,
            "hash": bytes,
            "state": str | None,
            "version": int | None,
            "detail": bytes | None,
            "person": str | None,
        },
        Index("streams_by_person", ("person",), only=("person", None)),
        by_stream=True,
    )

    def fold(self, records: Sequence[Record]) -> None:
        for stream, group in groupby(records, _STREAM):
            run, head = list(group), self.get(stream)
            sequence, snapshot = (head.sequence, head.snapshot) if head else (0, None)
            snapshot, last = evolve(snapshot, map(_EVENT, run)), run[-1]
            self.changed[stream] = Head(
                last.position, sequence + len(run), last.hash, snapshot, last.person
            )

    def snapshot(self, stream: str) -> Snapshot | None:
        head = self.changed.get(stream) or self.get(stream)
        return head.snapshot if head else None

    def is_personal(self, stream: str) -> bool:
        """Whether a stream is that of a personal machine's instance."""
        machine, slash, _ = stream.partition("/")
        return bool(slash) and _is_personal(self.get(streams.DEFINITION + machine))

    def bears_on_an_index(self, stream: str) -> bool:
        """Whether it is a definition's, or an instance's of a machine that has an index."""
        machine, slash, _ = stream.partition("/")
        if not slash or machine == "proposal":
            return stream.startswith(streams.DEFINITION)
        head = self.get(streams.DEFINITION + machine)
        return head is not None and head.snapshot is not None and "index" in head.snapshot.data

    def stored_name(self, stream: str) -> str | None:
        """None for the stream of a person who has no key: nothing can be stored there."""
        if self._stored is None or stream.startswith(streams.PROPOSAL):
            return stream
        if not self.is_personal(stream):
            return stream
        person = self._stored.people.with_id(stream.partition("/")[2])
        return person and person.stored_name(stream)

    def prefetch(self, machine: str, instances: Sequence[str]) -> None:
        """Read the heads of a machine's definition and instances in one query."""
        assert self._stored is not None
        names = streams.DEFINITION + machine, *instances
        found: dict[str, Head | None] = dict.fromkeys(names)
        for values in self._stored.db.find_all(self.table, names):
            is_shared = values[0] == names[0] and values[-1] is None
            found[values[0]] = _shared_head(values) if is_shared else head_of(values, self._stored)
        definition = self._read[names[0]] = found[names[0]]
        # A person's instance is stored under another name.
        if not _is_personal(self.changed.get(names[0]) or definition):
            self._read |= found

    def _load(self, stored: Stored, key: str) -> Head | None:
        name = self.stored_name(key)
        found = stored.db.find(self.table, name) if name else None
        return head_of(found, stored) if found else None

    def rows(self) -> Iterable[Values]:
        return map(_row, self.changed, self.changed.values())

    def forget(self, db: Transaction, streams: Sequence[str]) -> None:
        # The rows stay, since the chain of hashes goes on from them.
        rows = (db.find(self.table, stream) for stream in streams)
        db.save(self.table, [(*row[:6], None, None) for row in rows if row])

    def streams_of(self, db: Transaction, person: Person) -> list[str]:
        return [name for (name,) in db.select(self.table, ["stream"], person=person.pseudonym)]

    def instances(self, machine: str, state: str | None) -> list[tuple[str, str, int]]:
        """Each one's stream, state and version, by stream. Stored ones must be up to date."""
        prefix = f"{machine}/"
        if self._stored is None:
            names = [stream for stream in self.changed if stream.startswith(prefix)]
        elif self.is_personal(prefix):
            names = [prefix + person.id for person in self._stored.people.everyone()]
        else:
            columns, wanted = ("stream", "state", "version"), {"state": state} if state else {}
            found = self._stored.db.select(self.table, columns, prefix=prefix, **wanted)
            return [each for each in found if each[1] is not None]
        known = ((name, self.snapshot(name)) for name in sorted(names))
        return [(n, s.state, s.version) for n, s in known if s and state in (None, s.state)]

    def counts(self, db: Transaction, machine: str) -> dict[str, int]:
        if self.is_personal(f"{machine}/"):
            return Counter(state for _, state, _ in self.instances(machine, None))
        counts = db.count_by(self.table, "state", f"{machine}/")
        return {state: count for state, count in counts.items() if state is not None}

    def machines(self, db: Transaction) -> list[str]:
        found = db.select(self.table, ["stream"], prefix=streams.DEFINITION)
        return [streams.machine_of(stream) for (stream,) in found]

    @classmethod
    def newest_position(cls, db: Transaction) -> int:
        """The last event that the stored rows have taken in, or 0."""
        newest = db.maximum(cls.table, "position") if db.exists(cls.table) else 0
        return newest if type(newest) is int else 0


def _is_personal(definition: Head | None) -> bool:
    return bool(definition and definition.snapshot and definition.snapshot.data.get("personal"))


class _Detail(Struct):
    data: Fields
    at: events.Time | None
    day: events.Date | None = None
    day_ends: events.Time | None = None
    history: list[Annotated[list[str], Meta(min_length=1)]] | None = None
    timers: tuple[Timer, ...] | None = None
    approved: Fields | None = None


_read_detail = msgspec.json.Decoder(_Detail).decode


def _row(stream: str, head: Head) -> Values:
    snapshot, person, place = head.snapshot, head.person, (head.position, head.sequence, head.hash)
    detail = None
    if snapshot is not None:
        state, version, data, at, day, history, timers, approved = snapshot
        fields: Fields = {"data": data, "at": at and stamp(at)}
        if history:
            # Not as keys, which would be escaped if they began with "$".
            fields["history"] = [[name, *history[name]] for name in sorted(history)]
        if approved:
            fields["approved"] = approved
        if timers:
            fields["timers"] = msgspec.json.decode(msgspec.json.encode(timers))
        if day:
            fields |= {"day": day.date.isoformat(), "day_ends": day.ends.isoformat()}
        if person is None:
            return stream, *place, state, version, dumps(fields), None
        detail = person.seal(dumps([state, version, fields]), f"state {head.position}")
    if person is None:
        return stream, *place, None, None, None, None
    return person.stored_name(stream), *place, None, None, detail, person.pseudonym


@lru_cache
def _shared_head(values: Values) -> Head:
    """A definition's row is read for every command, and seldom changes."""
    return head_of(values, None)


def head_of(values: Values, stored: Stored | None) -> Head:
    stream, position, sequence, digest, state, version, text, pseudonym = values
    person = (
        None if pseudonym is None or stored is None else stored.people.with_pseudonym(pseudonym)
    )
    if pseudonym is not None and person is None:
        raise damaged(f"the key for {show(stream)} is missing")
    try:
        if (type(position), type(sequence), type(digest)) != (int, int, bytes):
            raise ValueError(values)
        if text is None and state is None:
            return Head(position, sequence, digest, None, person)
        if type(text) is not bytes:
            raise ValueError(values)
        if person is None:
            detail = _read_detail(text)
        else:
            text = person.unseal(text, f"state {position}")
            state, version, detail = msgspec.json.decode(text, type=tuple[str, int, _Detail])
        if type(state) is not str or type(version) is not int:
            raise ValueError(values)
        data, approved = detail.data, detail.approved
        if DOLLAR in text:
            data, approved = untagged_fields(data), approved and untagged_fields(approved)
    except (ValueError, RecursionError):
        raise needs_rebuild(f"the row of {show(stream)} cannot be read") from None
    day = Day(detail.day, detail.day_ends) if detail.day and detail.day_ends else None
    history = {name: rest for name, *rest in detail.history} if detail.history else None
    snapshot = make(
        Snapshot, (state, version, data, detail.at, day, history, detail.timers, approved)
    )
    return Head(position, sequence, digest, snapshot, person)
