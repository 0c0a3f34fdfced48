"""Which event answered each idempotency key."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import sha256

from inner_os.events.codec import Record
from inner_os.projections.projection import Projection, Stored
from inner_os.store.tables import Table, Values
from inner_os.store.transaction import Transaction


def _hashed_key(key: str) -> str:
    """How a person's key is stored. No key as given has a tab."""
    return f"\t{sha256(key.encode()).hexdigest()}"


class Keys(Projection[int]):
    table = Table("idempotency_keys", {"key": str, "position": int})

    def position_of(self, key: str) -> int | None:
        return self.get(key) or self.changed.get(_hashed_key(key))

    def _load(self, stored: Stored, key: str) -> int | None:
        found = stored.db.find_all(self.table, (key, _hashed_key(key)))
        return found[0][1] if found else None

    def fold(self, records: Sequence[Record]) -> None:
        for record in records:
            if (key := getattr(record.event, "key", None)) is not None:
                self.changed.setdefault(_hashed_key(key) if record.person else key, record.position)

    def rows(self) -> Iterable[Values]:
        return self.changed.items()

    def forget(self, db: Transaction, streams: Sequence[str]) -> None:
        rows = (row for stream in streams for page in db.stream_pages(stream) for row in page)
        db.delete(self.table, "position", (row[0] for row in rows))
