"""What every projection has: a table, a fold, and a way to forget a person."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

from inner_os.events.codec import Record
from inner_os.store.tables import Table, Values

if TYPE_CHECKING:
    from inner_os.store.people import People
    from inner_os.store.transaction import Transaction

Value = TypeVar("Value")


class Stored(NamedTuple):
    db: Transaction
    people: People


class Projection(ABC, Generic[Value]):
    """Buffers what `fold` changes until it is written. Reads check the buffer first.

    The table's second column is the position of the event behind the row.
    """

    table: ClassVar[Table]

    def __init__(self, stored: Stored | None) -> None:
        self.changed: dict[str, Value] = {}
        self._read: dict[str, Value | None] = {}
        self._stored = stored

    def get(self, key: str) -> Value | None:
        if (value := self.changed.get(key)) is not None or self._stored is None:
            return value
        if key not in self._read:
            self._read[key] = self._load(self._stored, key)
        return self._read[key]

    def clear(self) -> None:
        self.changed.clear()
        self._read.clear()

    def has_read(self) -> bool:
        return bool(self._read)

    def forget_reads(self) -> None:
        self._read.clear()

    @abstractmethod
    def _load(self, stored: Stored, key: str) -> Value | None: ...

    @abstractmethod
    def fold(self, records: Sequence[Record]) -> None: ...

    @abstractmethod
    def rows(self) -> Iterable[Values]:
        """The rows for what is in `changed`."""

    @abstractmethod
    def forget(self, db: Transaction, streams: Sequence[str]) -> None:
        """Delete all that came from an erased person's streams, given by their stored names."""
