"""The one writer: it numbers, seals, hashes and projects a batch of events."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any
from weakref import ref

from msgspec.structs import force_setattr, replace

from inner_os import events
from inner_os.decider.view import New
from inner_os.events import streams
from inner_os.events.codec import NO_HASH, Record, Row, decode, encode, event_hash, seal
from inner_os.events.sealing import Person
from inner_os.journal import indexes
from inner_os.projections import Projections
from inner_os.projections.projection import Stored
from inner_os.store.protocol import Overtaken
from inner_os.store.tables import USER_PROJECTIONS
from inner_os.store.transaction import PAGE, UNPLACED, given_up

if TYPE_CHECKING:
    from inner_os.journal.session import Session

_STREAM = itemgetter(0)
# About a page of ordinary events.
_MOST_BYTES = 400_000


class Writer:
    """Buffers rows until `flush`. Without the lock, their positions and hashes are provisional.

    `marked` is whether the journal is known to say where this release's rules begin.
    """

    def __init__(
        self, stored: Stored, projections: Projections, session: ref[Session], *, marked: bool
    ) -> None:
        self._db, self._people = stored
        self._projections = projections
        self._rows: list[Row] = []
        self._bytes = 0
        self.marked = marked
        # Weak, so that a session is freed as soon as it ends.
        self._session = session
        # Definitions, and the instances of machines that have an index.
        self._touched: dict[str, indexes.Touched] = {}
        # Without the lock: the records so far, and the hash that each stream goes on from.
        self._unplaced: list[Record] = []
        self._previous: dict[str, bytes] = {}
        # False once an exception has left part of a change behind, until a rollback.
        self.is_whole = True

    def needs_lock(self, batch: Sequence[New]) -> bool:
        """A store cannot number an event whose body, or whose seal, has a position in it."""
        if not (self._db.can_commit_unlocked() and self.marked and self._db.position):
            return True
        state = self._projections.state
        for stream, event in batch:
            subject = event.target if isinstance(event, events.Proposed) else stream
            if getattr(event, "caused_by", None) or state.is_personal(subject):
                return True
            if stream.startswith(streams.DEFINITION) or (
                (head := state.get(stream)) and head.person
            ):
                return True
        return False

    def append(self, batch: Sequence[New]) -> list[Record]:
        self._begin_change()
        if batch and not (self.marked and (self._db.position or self._rows)):
            batch = [*self._mark(batch[0][1].recorded), *batch]
        records = []
        for stream, run in groupby(batch, _STREAM):
            records += self._append_run(stream, list(run))
            if len(self._rows) >= PAGE or self._bytes > _MOST_BYTES:
                self._flush()
        if not self._db.locked:
            self._unplaced += records
        self.is_whole = True
        return records

    def _begin_change(self) -> None:
        if not self.is_whole:
            raise given_up()
        self.is_whole = False

    def _append_run(self, stream: str, run: list[New]) -> list[Record]:
        if head := self._projections.state.get(stream):
            sequence, digest, person = head.sequence, head.hash, head.person
        else:
            first = run[0][1]
            subject = first.target if isinstance(first, events.Proposed) else stream
            sequence, digest, person = 0, NO_HASH, self._person_of(subject)
        name = person.stored_name(stream) if person else stream
        rows, records, position = self._rows, [], self._db.position + len(self._rows)
        if not self._db.locked:
            position = UNPLACED + len(rows)
            self._previous.setdefault(name, digest)
        for _, event in run:
            position, sequence = position + 1, sequence + 1
            if type(event) is not events.Applied:
                if (version := event.needs_format()) > 1:
                    self._need_format(version)
            elif event.caused_by:
                event = replace(event, caused_by=position + event.caused_by)
            kind = stored_kind = event.kind
            body = stored = encode(event)
            if person:
                stored_kind, stored = events.Sealed.kind, seal(event, body, position, name, person)
            digest = event_hash(digest, position, name, sequence, stored_kind, stored)
            rows.append((position, name, sequence, stored_kind, stored, digest))
            self._bytes += len(stored)
            records.append(Record(position, stream, kind, event, body, digest, person))
        self._projections.fold(records)
        if self._projections.state.bears_on_an_index(stream):
            self._touched.setdefault(stream, indexes.Touched(head, [])).records.extend(records)
        return records

    def _need_format(self, version: int) -> None:
        self._db.need_format(version)
        for each in self._projections.all:
            if 1 < each.table.format <= version:
                self._db.ensure(each.table)

    def finish(self) -> None:
        """The last step of a write. Without the lock, it commits too, or raises Overtaken."""
        if self._db.locked:
            self.flush()
            return
        derived, touched = self._projections.rows(), self._touched
        if touched and (session := self._session()):
            heads = self._projections.state.changed
            derived |= indexes.moved(session, self._db, touched, touched, heads)
        if not self._db.can_commit_unlocked():
            raise Overtaken
        placed = self._db.commit_unlocked(self._rows, self._previous, derived)
        # Callers hold these already, and look at them only after the commit.
        for record, (position, digest) in zip(self._unplaced, placed, strict=True):
            force_setattr(record, "position", position)
            force_setattr(record, "hash", digest)

    def flush(self) -> None:
        if self._rows or not self.is_whole:
            self._begin_change()
            self._flush()
            self.is_whole = True

    def _flush(self) -> None:
        if not self._db.locked:
            raise Overtaken
        self._db.append(self._rows, self._projections.rows())
        if self._touched and (session := self._session()):
            touched, heads = dict(self._touched), dict(self._projections.state.changed)
            self.discard()
            # It reads through the session, which refuses while a change is half made.
            self.is_whole = True
            try:
                indexes.update(session, touched, heads)
            except BaseException:
                self.is_whole = False
                raise
            self.is_whole = False
        else:
            self.discard()

    def discard(self) -> None:
        """Drop the buffer, and all that the projections have read."""
        self._rows.clear()
        self._bytes = 0
        self._touched.clear()
        for each in self._projections.all:
            each.clear()

    def erase(self, person: Person, event: events.Erased) -> None:
        """Delete a person's key, and all that was derived from their events."""
        self.flush()
        theirs = self._projections.state.streams_of(self._db, person)
        for each in self._projections.all:
            each.forget(self._db, theirs)
        self._people.forget(person)
        # Nothing says which part of a user's fold came from whom, so each is folded again.
        if self._db.exists(USER_PROJECTIONS):
            self._db.empty(USER_PROJECTIONS)
        self.discard()
        self.append([(streams.PERSON + person.pseudonym, event)])

    def _person_of(self, stream: str) -> Person | None:
        if not self._projections.state.is_personal(stream):
            return None
        identity = stream.partition("/")[2]
        return self._people.with_id(identity) or self._people.enrol(identity)

    def _mark(self, now: datetime) -> list[New]:
        """The event that begins a journal, or says that this release now writes to an older one."""
        self.marked = True
        said: dict[str, Any] = {"actor": events.SYSTEM, "at": now, "recorded": now}
        if not self._db.position:
            identity = os.urandom(16).hex()
            created = events.Created(format=1, journal=identity, rules=events.RULES, **said)
            return [(streams.JOURNAL, created)]
        for page in self._db.stream_pages(streams.JOURNAL):
            if any(events.has_these_rules(r.event) for r in decode(page, lambda _: None)):
                return []
        return [(streams.JOURNAL, events.Release(rules=events.RULES, **said))]
