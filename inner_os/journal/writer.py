"""The one writer: it numbers, seals, hashes and projects a batch of events."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from inner_os import events
from inner_os.decider.view import New
from inner_os.events import streams
from inner_os.events.codec import NO_HASH, Record, Row, decode, encode, event_hash, seal
from inner_os.events.sealing import Person
from inner_os.projections import Projections
from inner_os.projections.projection import Stored
from inner_os.store.tables import USER_PROJECTIONS
from inner_os.store.transaction import PAGE


class Writer:
    """Buffers rows until `flush`. The transaction must hold the lock.

    `marked` is whether the journal is known to say where this release's rules begin.
    """

    def __init__(self, stored: Stored, projections: Projections, *, marked: bool) -> None:
        self._db, self._people = stored
        self._projections = projections
        self._rows: list[Row] = []
        self.marked = marked

    def append(self, batch: Sequence[New]) -> list[Record]:
        db, rows, projections, records = self._db, self._rows, self._projections, []
        if batch and not (self.marked and (db.position or rows)):
            batch = [*self._mark(batch[0][1].recorded), *batch]
        for stream, event in batch:
            if (version := event.needs_format()) > 1:
                db.need_format(version)
            if head := projections.state.get(stream):
                sequence, previous, person = head.sequence + 1, head.hash, head.person
            else:
                subject = event.target if isinstance(event, events.Proposed) else stream
                sequence, previous, person = 1, NO_HASH, self._person_of(subject)
            position = db.position + len(rows) + 1
            name, kind = stream, event.kind
            body = stored = encode(event)
            if person:
                name, kind = person.stored_name(stream), events.Sealed.kind
                stored = seal(event, body, position, name, person)
            digest = event_hash(previous, position, name, sequence, kind, stored)
            record = Record(position, stream, event.kind, event, body, digest, person)
            projections.fold((record,))
            rows.append((position, name, sequence, kind, stored, digest))
            records.append(record)
            if len(rows) >= PAGE:
                self.flush()
        return records

    def flush(self) -> None:
        if self._rows:
            self._db.append(self._rows, self._projections.rows())
            self.discard()

    def discard(self) -> None:
        """Drop the buffer, and all that the projections have read."""
        self._rows.clear()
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
        return [(streams.JOURNAL, events.Upgraded(rules=events.RULES, **said))]
