"""The journal as one transaction sees it, and the loop that decides and writes."""

from __future__ import annotations

import os
import time
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, Self
from weakref import ref

from msgspec.structs import replace

from inner_os import events
from inner_os.decider import decide, decisions
from inner_os.decider.invariants import NO_APPROVALS, Approvals, approvals_after
from inner_os.decider.outcomes import Refused
from inner_os.decider.proposals import request_of
from inner_os.decider.schedules import Stays, entered_by, stays_after
from inner_os.decider.staleness import chain_of
from inner_os.decider.timers import Fired
from inner_os.decider.view import Decision, Moment, New, Overdue, Request, Result, View, extend
from inner_os.errors import BadInput, Conflict
from inner_os.events import streams
from inner_os.events.codec import Damaged, Record, Row, decode, needs_rebuild
from inner_os.journal.catalog import Catalog, Compiled, compile_stored
from inner_os.journal.writer import Writer
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.machine.redefinition import Revision, revision_of
from inner_os.projections import Projections
from inner_os.projections.projection import Stored
from inner_os.projections.proposals import PENDING, ProposalRow
from inner_os.projections.state import evolve
from inner_os.store.people import People
from inner_os.store.protocol import Overtaken
from inner_os.store.transaction import UNPLACED, Transaction

# Short enough to type, with no look-alike letters, and sparse enough that a slip hits nothing.
_ID_LETTERS, _ID_LENGTH = "0123456789abcdefghjkmnpqrstvwxyz", 7
# After a longer wait for the lock, the time that a decision records is no longer true.
_FRESH_SECONDS = 1


class Session(View):
    """Only the catalog is kept from one session to the next."""

    people: People

    def __init__(
        self,
        db: Transaction,
        catalog: Catalog,
        clock: Callable[[], datetime],
        *,
        marked: bool = False,
    ) -> None:
        self._db, self._clock = db, clock
        self.catalog = catalog
        self.people = People(db)
        stored = Stored(db, self.people)
        super().__init__(Projections(stored))
        self.writer = Writer(stored, self.projections, ref(self), marked=marked)
        self.refusals: list[Refused] = []
        self.fired: list[Fired] = []
        self._revisions: dict[str, list[tuple[int, Revision]]] = {}
        self._is_deciding = self._has_answered = False
        self.now = self._clock()

    @property
    def db(self) -> Transaction:
        """The store, with everything appended so far in it."""
        self.writer.flush()
        return self._db

    def prefetch(self, instances: Iterable[str]) -> None:
        """Read in one query for each machine what several requests will ask for."""
        for machine, own in groupby(sorted(set(instances)), streams.machine_of):
            # A damaged row is met again by its own request.
            with suppress(Damaged):
                self.projections.state.prefetch(machine, list(own))

    def execute(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        """Decide, and write. A session that has lost a race decides again, with the lock.

        It takes the lock first only if the store cannot take it with the commit.
        """
        self.check_not_deciding()
        self._is_deciding = True
        try:
            decision = None if self._db.locked else self._decide_unlocked(request)
            return self._settle([decision] if decision else decisions(self, request))
        finally:
            self._is_deciding, self._has_answered = False, True

    def _decide_unlocked(self, request: Request[Result]) -> Decision[Result] | None:
        if (stream := request.instance()) and not self.projections.state.has_read():
            self.projections.state.prefetch(streams.machine_of(stream), [stream])
        try:
            decision = decide(self, request)
        except Overdue:
            self.lock()
        except (BadInput, Conflict, Damaged):
            # Reads without the lock can straddle a commit.
            if not self.writer.needs_lock(()) or self.lock():
                raise
        else:
            if not self.writer.needs_lock(decision.events) or self.lock():
                return decision
        return None

    def check_not_deciding(self) -> None:
        if self._is_deciding:
            raise BadInput("a guard or an update cannot write to the journal")

    def _settle(self, decided: Iterable[Decision[Any]]) -> tuple[Any, list[Record]]:
        for each in decided:
            outcome, records = each.outcome, self._write(each.events)
            if type(outcome) is Fired:
                self.fired.append(outcome)
        return outcome, records

    def _write(self, batch: Sequence[New]) -> list[Record]:
        return self.writer.append(batch)

    def lock(self) -> bool:
        """False if what has been read, or the time, is out of date by then."""
        if self._has_answered and not self._db.locked:
            # An earlier answer rests on provisional rows, or on reads that may be out of date.
            raise Overtaken
        asked = time.monotonic()
        if self._db.lock() and time.monotonic() - asked < _FRESH_SECONDS:
            return True
        self._read_afresh()
        return False

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the transaction that is undone alone if it raises."""
        self.check_not_deciding()
        marked = self.writer.marked
        with self.db.savepoint():
            self.now = self._clock()
            try:
                yield
                self.writer.flush()
            except BaseException:
                self.writer.marked, self.writer.is_whole = marked, True
                self._read_afresh()
                raise

    def _read_afresh(self) -> None:
        self.writer.discard()
        self.people.clear()
        self._revisions.clear()
        self.now = self._clock()

    def seeing(self, replayed: Projections) -> Self:
        """For reading history when the stored projections may be damaged."""
        other = copy(self)
        View.__init__(other, replayed)
        other._revisions = {}
        return other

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
            # Its index has changed. A later version may keep other kinds on this stream too.
            for record in self.records(streams.DEFINITION + name):
                match defined.event, record.event:
                    case _, events.Defined():
                        defined = record
                    case events.Defined() as last, events.Indexed(definition=indexed):
                        defined = replace(defined, event=replace(last, definition=indexed))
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

    def last_asked(self, target: str, request: bytes) -> str | None:
        db = self.db if self.projections.proposals.changed else self._db
        stored = self.projections.state.stored_name(target)
        return stored and self.catalog.repeats.last(db, self.decode, stored, request)

    def pending_of(self, machine: str) -> list[str]:
        rows = self.projections.proposals.select(self.db, status=PENDING)
        return [row.stream for row in rows if streams.belongs_to(row.target, machine)]

    def moments_since(self, opening: Record) -> list[Moment]:
        asked = opening.event
        assert isinstance(asked, events.Proposed)
        name = streams.machine_of(asked.target)
        machines = {self.revision(name): self.machine(name)}
        head = self.head(asked.target)
        if head and head.position < opening.position and asked.revision in machines:
            return [Moment(head.snapshot, machines[asked.revision], asked.revision, asked.recorded)]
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

    def stays(self, stream: str) -> Stays:
        stays = Stays()
        for revision, before, event in self._history(stream):
            stays = stays_after(revision.machine, revision.states, stays, before, event)
        return stays

    def since(self, stream: str) -> datetime | None:
        """When an instance last entered a state. A state that is renamed is not entered."""
        stays, since = Stays(), None
        for revision, before, event in self._history(stream):
            stays = stays_after(revision.machine, revision.states, stays, before, event)
            if isinstance(event, events.Renamed):
                since = max(stays.values(), default=since)
            elif isinstance(event, events.Applied | events.Settled):
                since = event.at if entered_by(revision.machine, before, event) else since
        return since

    def approvals(self, stream: str) -> Approvals:
        known = NO_APPROVALS
        for revision, before, event in self._history(stream):
            known = approvals_after(revision.machine, revision.fields, known, before, event)
        return known

    def _history(self, stream: str) -> Iterator[tuple[Revision, Snapshot, events.Event]]:
        """Each event of an instance, after the revision in force and what the instance was."""
        revisions, snapshot = self._revisions_of(streams.machine_of(stream)), None
        for record in self.records(stream) if revisions else ():
            place = bisect(revisions, record.position, key=itemgetter(0))
            revision = revisions[max(place - 1, 0)][1]
            yield revision, snapshot or revision.machine.new_instance(), record.event
            snapshot = evolve(snapshot, [record.event])

    def _revisions_of(self, name: str) -> list[tuple[int, Revision]]:
        """Each after its position."""
        known = self._revisions.setdefault(name, [])
        if len(known) != self.revision(name):
            known.clear()
            for record in self.records(streams.DEFINITION + name):
                if isinstance(record.event, events.Defined):
                    old = known[-1][1].machine if known else None
                    known.append((record.position, revision_of(compile_stored(record), old)))
        return known

    def answered(self, key: str) -> Record | None:
        position = self.projections.keys.position_of(key)
        return None if position is None else self.record(position)

    def sent_after(self, record: Record) -> Iterator[New]:
        position = record.position
        while getattr(record.event, "sent", 0) and (row := self.db.event(position := position + 1)):
            (later,) = self.decode([row])
            if isinstance(later.event, events.Applied) and later.event.caused_by:
                yield later.stream, later.event
            elif not isinstance(later.event, events.Note | events.Sealed):
                return

    def new_proposal(self) -> str:
        while True:
            letters = (_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(_ID_LENGTH))
            if self.head(stream := f"{streams.PROPOSAL}p{''.join(letters)}") is None:
                return stream

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        self.writer.flush()
        return super().instances(machine, state)


class Trial(Session):
    """It takes in its own decisions, but takes no lock and stores nothing."""

    def __init__(self, db: Transaction, catalog: Catalog, clock: Callable[[], datetime]) -> None:
        super().__init__(db, catalog, clock)
        # Compiled definitions are cached by their hashes, so no two trials may share one.
        self._next, self._salt = UNPLACED, os.urandom(16)
        self._supposed: dict[str, list[Record]] = {}
        # By the plain name of their target.
        self._proposed: dict[str, list[str]] = {}

    def execute(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        """It reads one snapshot, so there is no race to lose."""
        return self._settle(decisions(self, request))

    def check_not_deciding(self) -> None:
        raise BadInput("a guard or an update cannot write to the journal")

    def lock(self) -> bool:
        return True

    def _write(self, batch: Sequence[New]) -> list[Record]:
        records = [
            Record(position, stream, event.kind, event, b"", self._salt + b"%d" % position)
            for position, (stream, event) in enumerate(batch, self._next)
        ]
        self._next += len(records)
        for record in records:
            self._supposed.setdefault(record.stream, []).append(record)
            if isinstance(record.event, events.Proposed):
                self._proposed.setdefault(record.event.target, []).append(record.stream)
        self.projections.fold(records)
        return records

    def forget(self, instances: Iterable[str], *, heads: bool) -> None:
        """Free what was supposed of instances that no later request is about.

        Without `heads`, commands may still be sent to them, so where they stand is kept.
        """
        for instance in instances:
            if heads or instance not in self._proposed:
                for stream in (instance, *self._proposed.pop(instance, ())):
                    self._supposed.pop(stream, None)
                    for projection in self.projections.all if heads else ():
                        projection.changed.pop(stream, None)
        for projection in self.projections.all:
            projection.forget_reads()
        self.fired.clear()

    def record(self, position: int) -> Record:
        if position < UNPLACED:
            return super().record(position)
        return next(r for each in self._supposed.values() for r in each if r.position == position)

    def records(self, stream: str) -> Iterator[Record]:
        yield from super().records(stream)
        yield from self._supposed.get(stream, ())

    def proposals_on(self, target: str, **equal: str) -> list[ProposalRow]:
        own = map(self.projections.proposals.changed.__getitem__, self._proposed.get(target, ()))
        found = [row for row in own if equal.get("status") in (None, row.status)]
        return [*super().proposals_on(target, **equal), *found]

    def last_asked(self, target: str, request: bytes) -> str | None:
        for stream in reversed(self._proposed.get(target, ())):
            asked = self._supposed[stream][0].event
            if isinstance(asked, events.Proposed) and request_of(asked, chain_of(asked)) == request:
                return stream
        return super().last_asked(target, request)

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        names = {name for name, _, _ in super().instances(machine)}
        names.update(n for n in self.projections.state.changed if n.startswith(f"{machine}/"))
        found = ((name, self.snapshot(name)) for name in sorted(names))
        return [(n, s.state, s.version) for n, s in found if s and state in (None, s.state)]
