"""One transaction's view of the journal: it reads streams, and appends events to them."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime

from inner_os import forks
from inner_os.errors import Conflict, StoreError
from inner_os.journal import clock
from inner_os.journal.derived import Derived, Head, head_of
from inner_os.journal.format import (
    FORMAT_VERSION,
    NO_HASH,
    REQUIRED_KEYS,
    Row,
    damaged,
    event_hash,
    needs_rebuild,
)
from inner_os.journal.outcomes import Refused
from inner_os.journal.people import People, Person, disguised
from inner_os.journal.store import Store
from inner_os.journal.tables import KEYS, PAGE, PROPOSALS, STREAMS, Tables
from inner_os.machine.model import make
from inner_os.machine.values import Fields, dumps, stamp
from inner_os.projections.entry import (
    APPLIED,
    CREATED,
    DEFINITION_PREFIX,
    JOURNAL_STREAM,
    PROPOSED,
    SEALED,
    Entry,
)
from inner_os.projections.pending import ProposalRow

# The actor of what the journal records by itself. The caller might be a person to erase one day.
SYSTEM = "inner-os"


class Session(Derived):
    """What it inherits holds the rows not yet written; anything else is read from the tables.

    Nothing is kept from one transaction to the next, so no decision rests on stale state.
    """

    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self._tables = tables
        self.people = People(tables)
        self._rows: list[Row] = []
        self._read: dict[str, Head | None] = {}
        self._position: int | None = None
        self._lost = False
        self.refusals: list[Refused] = []
        self._read_clock()

    def _read_clock(self) -> None:
        self.now = clock.now()
        self.recorded = stamp(self.now)

    @property
    def tables(self) -> Tables:
        """The tables, with everything appended so far in them."""
        self.flush()
        return self._tables

    def head(self, stream: str) -> Head | None:
        if head := self.heads.get(stream):
            return head
        if stream not in self._read:
            stored = self._stored_name(stream)
            record = self._tables.find(STREAMS, stored) if stored else None
            self._read[stream] = head_of(record, self.people) if record else None
        return self._read[stream]

    def prefetch(self, machine: str, stream: str) -> None:
        """Read all that a command needs in one query, as other writers are waiting."""
        for record in self.tables.heads(DEFINITION_PREFIX + machine, stream):
            self._read[record[0]] = head_of(record[:-1], self.people)
            self._position = record[-1] or 0

    def untouched(self, streams: Sequence[str]) -> set[str]:
        """Which streams of one machine surely have no event and no proposal, asked in one go."""
        if self.is_personal(streams[0]):
            return set()
        new = set(streams).difference(self.tables.touched(streams))
        self._read.update(dict.fromkeys(new))
        return new

    def _stored_name(self, stream: str) -> str | None:
        """None for the stream of a person who has no key: nothing can be stored there."""
        if not self.is_personal(stream):
            return stream
        person = self.people.with_id(stream.partition("/")[2])
        return person and person.stored_name(stream)

    def _person_of(self, stream: str) -> Person | None:
        if not self.is_personal(stream):
            return None
        identity = stream.partition("/")[2]
        return self.people.with_id(identity) or self.people.enrol(identity)

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        if not self.is_personal(f"{machine}/"):
            return self.tables.instances(machine, state)
        streams = sorted(f"{machine}/{person.id}" for person in self.people.everyone())
        found = ((stream, self.snapshot(stream)) for stream in streams)
        return [
            (s, its.state, its.version) for s, its in found if its and state in (None, its.state)
        ]

    def counts(self, machine: str) -> dict[str, int]:
        if not self.is_personal(f"{machine}/"):
            return self.tables.counts(machine)
        return Counter(state for _, state, _ in self.instances(machine))

    def proposal(self, stream: str) -> ProposalRow | None:
        record = self.proposals.get(stream) or self._tables.find(PROPOSALS, stream)
        return ProposalRow(*record) if record else None

    def proposals_on(self, target: str, *, only_pending: bool = False) -> list[ProposalRow]:
        # An import asks this of many cases, and writing only when it must keeps its batches whole.
        tables = self.tables if self.proposals else self._tables
        stored = self._stored_name(target)
        return tables.proposals(stored, only_pending=only_pending) if stored else []

    def opened(self, row: Row) -> Entry:
        entry = self.people.opened(row)[0]
        if not entry.body.keys() >= REQUIRED_KEYS.get(entry.kind, set()):
            raise damaged(f"event {entry.position} lacks a key that its kind has")
        return entry

    def request(self, row: ProposalRow) -> Entry:
        """The event that opened a proposal."""
        entry = self.entry(row.position)
        if (entry.stream, entry.kind) != (row.stream, PROPOSED):
            raise needs_rebuild(f"event {row.position} is not the one that opened {row.stream}")
        return entry

    def entry(self, position: int) -> Entry:
        return self.opened(self.row(position))

    def row(self, position: int) -> Row:
        if row := self.tables.event(position):
            return row
        raise needs_rebuild(f"they refer to event {position}, which is not there")

    def entries(self, stream: str) -> Iterator[Entry]:
        stored = self._stored_name(stream)
        return map(self.opened, self.tables.stream_events(stored) if stored else ())

    def keyed(self, key: str) -> Entry | None:
        record = self.tables.find(KEYS, key) or self.tables.find(KEYS, disguised(key))
        return self.entry(record[1]) if record else None

    def append(self, stream: str, kind: str, actor: str, at: datetime, body: Fields) -> Entry:
        if self._position is None:
            self._position = self._tables.last_position()
        if not self._position and kind != CREATED:
            identity = {"format": FORMAT_VERSION, "journal": os.urandom(16).hex()}
            self.append(JOURNAL_STREAM, CREATED, SYSTEM, self.now, identity)
        position = self._position + 1
        body = {"actor": actor, "at": stamp(at), "recorded": self.recorded, **body}
        entry = make(Entry, (position, stream, kind, body))
        if before := self.heads.get(stream) or self.head(stream):
            sequence, previous, person = before.sequence + 1, before.hash, before.person
        else:
            sequence, previous = 1, NO_HASH
            person = self._person_of(body["target"] if kind == PROPOSED else stream)
        if person is None:
            stored = dumps(body)
        else:
            stream, kind, stored = person.stored_name(stream), SEALED, person.sealed_body(entry)
        digest = event_hash(previous, position, stream, sequence, kind, stored)
        self.absorb(entry, before, sequence, digest, person)
        self._rows.append((position, stream, sequence, kind, stored, digest))
        self._position = position
        if len(self._rows) >= PAGE:
            self.flush()
        return entry

    def append_changes(self, stream: str, bodies: Sequence[Fields]) -> None:
        """`append` for whole applied events with no key and no day, outside personal machines."""
        position = self._position or self._tables.last_position()
        before = self.head(stream)
        sequence, digest = (before.sequence, before.hash) if before else (0, NO_HASH)
        for stored in map(dumps, bodies):
            position, sequence = position + 1, sequence + 1
            digest = event_hash(digest, position, stream, sequence, APPLIED, stored)
            self._rows.append((position, stream, sequence, APPLIED, stored, digest))
        self.absorb_changes(stream, bodies, position, digest)
        self._position = position
        if len(self._rows) >= PAGE:
            self.flush()

    def flush(self) -> None:
        if self._lost:
            raise StoreError("the store gave this transaction up after a fault; nothing was stored")
        if self._rows:
            self._tables.store(self._rows, self.records())
            self._forget()

    def _forget(self) -> None:
        for unwritten in (self._rows, self.heads, self.proposals, self.keys, self._read):
            unwritten.clear()

    @contextmanager
    def savepoint(self) -> Iterator[Session]:
        """A part of the transaction that is undone alone if it raises."""
        self.tables.run("SAVEPOINT part")
        self._read_clock()
        try:
            yield self
            self.tables.run("RELEASE part")
        except BaseException:
            self._forget()
            self._position = None
            self.people = People(self._tables)
            try:
                self._tables.run("ROLLBACK TO part")
                self._tables.run("RELEASE part")
            except StoreError:
                # After a full disk the store may have rolled back the whole transaction itself.
                self._lost = True
            raise


_OPENED_HERE: ContextVar[tuple[Session, ...]] = ContextVar("sessions", default=())


class Sessions:
    """Opens sessions on a store. Within a write, the same thread's reads and writes join it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.closed = threading.Event()
        self._local = threading.local()
        forks.watch(self)

    def after_fork(self) -> None:
        # An open transaction stays the parent's.
        self._local = threading.local()
        if not self.closed.is_set():
            self.closed = threading.Event()

    def in_transaction(self) -> bool:
        return self._joined() is not None

    def _joined(self) -> Session | None:
        session: Session | None = getattr(self._local, "session", None)
        # Tasks share a thread. Joining would tie this one's writes to the other's rollback, and
        # waiting would block the loop that the other needs to finish.
        if session is not None and session not in _OPENED_HERE.get():
            raise Conflict("another task has a transaction open on this journal, across an await")
        return session

    @contextmanager
    def read(self) -> Iterator[Session]:
        if session := self._joined():
            yield session
            return
        with self.store.transaction(write=False) as tables:
            yield Session(tables)

    @contextmanager
    def write(self) -> Iterator[Session]:
        if outer := self._joined():
            with outer.savepoint():
                yield outer
            return
        with self.store.transaction(write=True) as tables:
            session = self._local.session = Session(tables)
            before = _OPENED_HERE.get()
            _OPENED_HERE.set((*before, session))
            try:
                yield session
                session.flush()
            finally:
                self._local.session = None
                _OPENED_HERE.set(before)
