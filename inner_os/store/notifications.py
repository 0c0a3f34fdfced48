"""A journal as `eventsourcing`'s NotificationLog, for its readers and tracking recorders."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from eventsourcing.application import LocalNotificationLog
from eventsourcing.persistence import Notification

from inner_os.errors import BadInput
from inner_os.events.codec import decode
from inner_os.store.people import People
from inner_os.store.transaction import PAGE, Transaction
from inner_os.text import show


class JournalLog(LocalNotificationLog):
    """It has no recorder: one would give a person's events as they are stored, sealed."""

    def __init__(self, read: Callable[[], AbstractContextManager[Transaction]]) -> None:
        self._read = read
        self.section_size = PAGE

    def select(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> list[Notification]:
        if type(limit) is not int or limit < 0:
            raise BadInput(f"the limit must be a whole number from 0, not {show(limit)}")
        after = 0 if start is None else start - inclusive_of_start
        found: list[Notification] = []
        with self._read() as db:
            keys, last = People(db).with_pseudonym, db.last_position()
            last = last if stop is None else min(stop, last)
            while len(found) < limit and after < last:
                size = PAGE if topics else min(limit - len(found), PAGE)
                rows = db.events_after(after, size)
                found += (
                    Notification(record.stream, row[2], record.kind, record.body, record.position)
                    for row, record in zip(rows, decode(rows, keys), strict=True)
                    if record.position <= last and (not topics or record.kind in topics)
                )
                after = rows[-1][0]
        return found[:limit]
