"""When each instance's next timer is due. Its snapshot has the timers themselves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from inner_os.events.codec import Record
from inner_os.machine.timers import waiting
from inner_os.projections.projection import Projection, Stored
from inner_os.store.tables import Index, Table, Values
from inner_os.store.transaction import Transaction

# A due time in microseconds, and a stored name: the order in which timers fire.
Place = tuple[int, str]
START: Place = -(2**63), ""
_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _TICK


class Timers(Projection[Values]):
    table = Table(
        "inner_os_timers",
        {"stream": str, "position": int, "due": int | None},
        Index("inner_os_timers_by_due", ("due", "stream"), only=("due", None)),
        format=2,
    )

    def _load(self, stored: Stored, key: str) -> Values | None:
        return stored.db.find(self.table, key)

    def fold(self, records: Sequence[Record]) -> None:
        for record in records:
            if (timers := getattr(record.event, "timers", None)) is not None:
                name = record.person.stored_name(record.stream) if record.person else record.stream
                due = next((microseconds(each.due) for each in waiting(timers) if each.due), None)
                self.changed[name] = name, record.position, due

    def rows(self) -> Iterable[Values]:
        return self.changed.values()

    def forget(self, db: Transaction, streams: Sequence[str]) -> None:
        if db.exists(self.table):
            db.delete(self.table, "stream", streams)

    def due(self, db: Transaction, by: datetime, after: Place, size: int) -> list[Place]:
        if db.format() < self.table.format:
            return []
        rows = db.page(self.table, "due", after, microseconds(by), size)
        return [(due, stream) for stream, _, due in rows]
