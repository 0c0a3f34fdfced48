"""The engine behind a `Journal`: transactions, and the loop that decides and writes."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from inner_os import events, forks
from inner_os.decider import decide
from inner_os.decider.outcomes import Refused
from inner_os.decider.view import Decision, Moment, Request, Result, View, extend
from inner_os.errors import BadInput, Conflict
from inner_os.events import streams
from inner_os.events.codec import Damaged, Record, Row, decode, needs_rebuild
from inner_os.journal import clock
from inner_os.journal.catalog import Catalog, Compiled, compile_stored
from inner_os.journal.writer import Writer
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.projections import Projections
from inner_os.projections.projection import Stored
from inner_os.projections.proposals import PENDING, ProposalRow
from inner_os.projections.state import evolve
from inner_os.store.people import People
from inner_os.store.protocol import Store
from inner_os.store.transaction import Transaction

# Short enough to type, with no look-alike letters, and sparse enough that a slip hits nothing.
_ID_LETTERS, _ID_LENGTH = "0123456789abcdefghjkmnpqrstvwxyz", 7
# After a longer wait for the lock, the time that a decision records is no longer true.
_FRESH_SECONDS = 1


class Session(View):
    """The journal as one transaction sees it. Nothing is kept from one session to the next."""

    def __init__(self, db: Transaction, catalog: Catalog, *, marked: bool = False) -> None:
        self._db = db
        self.catalog = catalog
        self.people = People(db)
        stored = Stored(db, self.people)
        super().__init__(Projections(stored))
        self.writer = Writer(stored, self.projections, marked=marked)
        self.refusals: list[Refused] = []
        self.now = clock.now()

    @property
    def db(self) -> Transaction:
        """The store, with everything appended so far in it."""
        self.writer.flush()
        return self._db

    def execute(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        """Decide, take the lock, and write. A session that has lost a race decides again."""
        decision: Decision[Result] | None = None
        if not self._db.locked:
            if stream := request.instance():
                self.projections.state.prefetch(streams.machine_of(stream), [stream])
            try:
                decision = decide(self, request)
            except (BadInput, Conflict, Damaged):
                # Reads without the lock can straddle a commit.
                if self.lock():
                    raise
            else:
                decision = decision if self.lock() else None
        decision = decision or decide(self, request)
        return decision.outcome, self.writer.append(decision.events)

    def lock(self) -> bool:
        """False if what has been read, or the time, is out of date by then."""
        asked = time.monotonic()
        if self._db.lock() and time.monotonic() - asked < _FRESH_SECONDS:
            return True
        self._read_afresh()
        return False

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the transaction that is undone alone if it raises."""
        if not self._db.locked:
            raise BadInput("a guard or an update cannot write to the journal")
        marked = self.writer.marked
        with self.db.savepoint():
            self.now = clock.now()
            try:
                yield
                self.writer.flush()
            except BaseException:
                self.writer.marked = marked
                self._read_afresh()
                raise

    def _read_afresh(self) -> None:
        self.writer.discard()
        self.people.clear()
        self.now = clock.now()

    def decode(self, rows: Iterable[Row]) -> list[Record]:
        return decode(rows, self.people.with_pseudonym)

    def record(self, position: int) -> Record:
        if row := self.db.event(position):
            return self.decode([row])[0]
        raise needs_rebuild(f"they refer to event {position}, which is not there")

    def proposals_on(self, target: str, **equal: str) -> list[ProposalRow]:
        # An import asks this of many cases, and flushing only when it must keeps its batches whole.
        db = self.db if self.projections.proposals.changed else self._db
        stored = self.projections.state.stored_name(target)
        return self.projections.proposals.select(db, target=stored, **equal) if stored else []

    def touched(self, machine: str, names: Sequence[str]) -> set[str]:
        """Which of a machine's streams may have an event or a proposal, asked in one go."""
        db, state = self.db, self.projections.state
        state.prefetch(machine, names)
        if state.is_personal(names[0]):
            return set(names)
        return self.projections.proposals.targets_among(db, names).union(filter(state.get, names))

    def stored(self, name: str) -> Machine | None:
        found = self._compiled(name)
        return found.machine if found else None

    def declared(self, name: str) -> Machine | None:
        found = self._compiled(name)
        return found.declared if found else None

    def _compiled(self, name: str) -> Compiled | None:
        if (head := self.head(streams.DEFINITION + name)) is None:
            return None
        known = self.catalog.compiled(name, head.hash)
        # Only a revision that lacks a fingerprint, where its code has one, can come by one later.
        if known and not (
            known.hashes[1]
            or (known.declared.code.fingerprint is None and known.machine.code.fingerprint)
        ):
            return known
        taken = self.head(streams.CODE + name)
        if known and known.hashes[1] == (taken.hash if taken else None):
            return known
        adopted = self.record(taken.position) if taken else None
        defined = self.record(head.position)
        if not isinstance(defined.event, events.Defined):
            # A later version may keep other kinds on this stream.
            records = self.records(streams.DEFINITION + name)
            defined = [defined, *(r for r in records if isinstance(r.event, events.Defined))][-1]
        return self.catalog.compile(name, head.hash, defined, adopted)

    def with_code(self, stored: Machine) -> Machine:
        return self.catalog.with_code(stored)

    def code(self, name: str) -> Machine | None:
        return self.catalog.code(name)

    def machine_names(self) -> list[str]:
        return sorted({*self.projections.state.machines(self.db), *self.catalog.names()})

    def records(self, stream: str) -> Iterator[Record]:
        if stored := self.projections.state.stored_name(stream):
            for page in self.db.stream_pages(stored):
                yield from self.decode(page)

    def last_change(self, stream: str) -> tuple[Snapshot | None, events.Applied] | None:
        snapshot: Snapshot | None = None
        last = None
        for record in self.records(stream):
            if isinstance(record.event, events.Applied):
                last = snapshot, record.event
            elif isinstance(record.event, events.Upgraded | events.Settled):
                last = None
            snapshot = evolve(snapshot, [record.event])
        return last

    def pending_on(self, target: str) -> list[str]:
        return [row.stream for row in self.proposals_on(target, status=PENDING)]

    def pending_of(self, machine: str) -> list[str]:
        rows = self.projections.proposals.select(self.db, status=PENDING)
        return [row.stream for row in rows if streams.belongs_to(row.target, machine)]

    def moments_since(self, opening: Record) -> list[Moment]:
        asked = opening.event
        assert isinstance(asked, events.Proposed)
        name = streams.machine_of(asked.target)
        machines = {self.revision(name): self.machine(name)}
        own = list(self.records(asked.target))
        later = [record for record in own if record.position > opening.position]
        for record in (
            self.records(streams.DEFINITION + name) if asked.revision not in machines else ()
        ):
            if (
                isinstance(event := record.event, events.Defined)
                and event.version >= asked.revision
            ):
                if event.version not in machines:
                    machines[event.version] = self.with_code(compile_stored(record))
                later += [record] * (event.version > asked.revision)
        first = evolve(None, (r.event for r in own if r.position < opening.position))
        machine = machines.get(asked.revision) or self.machine(name)
        moments = [Moment(first, machine, asked.revision, asked.recorded)]
        for record in sorted(later, key=lambda each: each.position):
            event = record.event
            extend(
                moments,
                record,
                machines[event.version] if isinstance(event, events.Defined) else None,
            )
        return moments

    def answered(self, key: str) -> Record | None:
        position = self.projections.keys.position_of(key)
        return None if position is None else self.record(position)

    def new_proposal(self) -> str:
        while True:
            letters = (_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(_ID_LENGTH))
            if self.head(stream := f"{streams.PROPOSAL}p{''.join(letters)}") is None:
                return stream

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        self.writer.flush()
        return super().instances(machine, state)


_OPENED_HERE: ContextVar[tuple[Session, ...]] = ContextVar("sessions", default=())


class Engine:
    """Opens sessions on a store. Within a write, the same thread's reads and writes join it."""

    def __init__(self, store: Store, catalog: Catalog) -> None:
        self.store = store
        self.catalog = catalog
        self.closed = threading.Event()
        self._local = threading.local()
        self._marked = False
        forks.watch(self)

    def after_fork(self) -> None:
        # An open transaction stays the parent's.
        self._local = threading.local()
        if not self.closed.is_set():
            self.closed = threading.Event()

    def close(self) -> None:
        self.closed.set()
        self.store.close()

    def execute(self, request: Request[Result]) -> Result:
        return self.record(request)[0]

    def record(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        """A request's outcome, and the events that it stored."""
        if outer := self._joined():
            with outer.savepoint():
                outcome, records = outer.execute(request)
            each = outcome if isinstance(outcome, list) else [outcome]
            outer.refusals += [one for one in each if isinstance(one, Refused)]
            return outcome, records
        with self.store.write() as db:
            # Joined, so that if a guard reads the journal, those reads are checked with the rest.
            session, before = self._open(db)
            try:
                result = session.execute(request)
                session.writer.flush()
            finally:
                self._leave(before)
        self._marked = session.writer.marked
        return result

    @contextmanager
    def read(self) -> Iterator[Session]:
        if session := self._joined():
            yield session
            return
        with self.store.read() as db:
            yield Session(db, self.catalog)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session that holds the lock throughout, so none of its decisions can lose a race."""
        if outer := self._joined():
            with outer.savepoint():
                yield outer
            return
        with self.store.write() as db:
            db.lock()
            session, before = self._open(db)
            try:
                yield session
                session.writer.flush()
            finally:
                self._leave(before)
        self._marked = session.writer.marked

    def _open(self, db: Transaction) -> tuple[Session, tuple[Session, ...]]:
        session = self._local.session = Session(db, self.catalog, marked=self._marked)
        before = _OPENED_HERE.get()
        _OPENED_HERE.set((*before, session))
        return session, before

    def _leave(self, before: tuple[Session, ...]) -> None:
        self._local.session = None
        _OPENED_HERE.set(before)

    def in_transaction(self) -> bool:
        return self._joined() is not None

    def _joined(self) -> Session | None:
        session: Session | None = getattr(self._local, "session", None)
        # Tasks share a thread. Joining would tie this one's writes to the other's rollback, and
        # waiting would block the loop that the other needs to finish.
        if session is not None and session not in _OPENED_HERE.get():
            raise Conflict("another task has a transaction open on this journal, across an await")
        return session
