"""The queries of one open transaction. A store supplies the way to run them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from inner_os.journal.format import Row
from inner_os.projections.pending import PENDING, ProposalRow

PAGE = 1000

Record = tuple[Any, ...]


class Table(NamedTuple):
    """A table beside the events. Its first column is its key."""

    name: str
    columns: tuple[str, ...]


STREAMS = Table(
    "streams", ("stream", "position", "sequence", "hash", "state", "version", "detail", "person")
)
PROPOSALS = Table("proposals", ProposalRow._fields)
KEYS = Table("idempotency_keys", ("key", "position"))
PROJECTIONS = (STREAMS, PROPOSALS, KEYS)
# The one table that the events cannot rebuild.
PERSON_KEYS = Table("person_keys", ("pseudonym", "id", "key"))
# These two are made on first use. Their names keep clear of an application's own tables.
SUBSCRIPTIONS = Table("inner_os_subscriptions", ("name", "position"))
USER_PROJECTIONS = Table("inner_os_projections", ("name", "version", "position", "value"))
_COLUMNS_ON_FIRST_USE = {
    SUBSCRIPTIONS: "name TEXT PRIMARY KEY, position BIGINT NOT NULL",
    USER_PROJECTIONS: "name TEXT PRIMARY KEY, version BIGINT NOT NULL, position BIGINT NOT NULL, "
    "value BYTEA NOT NULL",
}
_TABLES = (*PROJECTIONS, PERSON_KEYS, *_COLUMNS_ON_FIRST_USE)

_SELECT = {t: f"SELECT {', '.join(t.columns)} FROM {t.name}" for t in _TABLES}
_FIND = {t: f"{_SELECT[t]} WHERE {t.columns[0]} = ?" for t in _TABLES}
SAVE = {
    t: f"INSERT INTO {t.name} ({', '.join(t.columns)}) VALUES ({', '.join('?' * len(t.columns))}) "
    f"ON CONFLICT ({t.columns[0]}) DO UPDATE SET "
    + ", ".join(f"{column} = excluded.{column}" for column in t.columns[1:])
    for t in _TABLES
}
_HEAD = (
    f"SELECT {', '.join(STREAMS.columns)}, (SELECT MAX(position) FROM stored_events) "
    "FROM streams WHERE stream = ?"
)
# For `IN (?, ?)`, SQLite would build a temporary table each time.
HEADS = f"{_HEAD} UNION ALL {_HEAD}"
# A range of the key, so it needs no index of its own: "0" is the character after "/".
_OF_MACHINE = "FROM streams WHERE stream > ? AND stream < ? AND state IS NOT NULL"


class Tables(ABC):
    @abstractmethod
    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def run_many(self, statement: str, records: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def last_position(self) -> int: ...

    @abstractmethod
    def insert_events(self, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def select_events(self, condition: str, parameters: Sequence[Any]) -> list[Row]: ...

    @abstractmethod
    def has_table(self, table: Table) -> bool: ...

    @abstractmethod
    def recreate_projections(self) -> None: ...

    @abstractmethod
    def structural_faults(self) -> list[str]:
        """What the store's own consistency check finds."""

    def ensure(self, table: Table) -> None:
        if not self.has_table(table):
            self._create(table)

    def _create(self, table: Table) -> None:
        self.run(f"CREATE TABLE {table.name} ({_COLUMNS_ON_FIRST_USE[table]})")

    def event(self, position: int) -> Row | None:
        return next(iter(self.select_events("position = ?", [position])), None)

    def events_after(self, position: int, size: int = PAGE) -> list[Row]:
        return self.select_events("position > ? ORDER BY position LIMIT ?", [position, size])

    def event_pages(self) -> Iterator[list[Row]]:
        page = self.select_events("1 = 1 ORDER BY position LIMIT ?", [PAGE])
        while page:
            yield page
            page = self.events_after(page[-1][0])

    def stream_events(self, stream: str) -> Iterator[Row]:
        condition = "originator_id = ? AND originator_version > ? ORDER BY originator_version"
        sequence = 0
        while page := self.select_events(f"{condition} LIMIT ?", [stream, sequence, PAGE]):
            yield from page
            if len(page) < PAGE:
                break
            sequence = page[-1][2]

    def find(self, table: Table, key: str) -> Record | None:
        found = self.run(_FIND[table], (key,))
        return found[0] if found else None

    def find_all(self, table: Table, keys: Sequence[str]) -> list[Record]:
        marks = ", ".join("?" * len(keys))
        return self.run(f"{_SELECT[table]} WHERE {table.columns[0]} IN ({marks})", keys)

    def size(self, table: Table) -> int:
        return int(self.run(f"SELECT COUNT(*) FROM {table.name}")[0][0])

    def heads(self, one: str, other: str) -> list[Record]:
        """The rows of two streams, each with the journal's last position at its end."""
        return self.run(HEADS, (one, other))

    def touched(self, streams: Sequence[str]) -> list[str]:
        """Those of the streams that have an event, or a proposal on them."""
        marks = ", ".join("?" * len(streams))
        statement = (
            f"SELECT stream FROM streams WHERE stream IN ({marks}) "
            f"UNION ALL SELECT target FROM proposals WHERE target IN ({marks})"
        )
        return [name for (name,) in self.run(statement, [*streams, *streams])]

    def store(self, rows: Sequence[Row], derived: Mapping[Table, Iterable[Record]]) -> None:
        self.insert_events(rows)
        for table, records in derived.items():
            self.save(table, records)

    def save(self, table: Table, records: Iterable[Record]) -> None:
        self.run_many(SAVE[table], records)

    def records(self, table: Table) -> Iterator[Record]:
        key = table.columns[0]
        page = self.run(f"{_SELECT[table]} ORDER BY {key} LIMIT ?", [PAGE])
        while page:
            yield from page
            if len(page) < PAGE:
                break
            following = f"{_SELECT[table]} WHERE {key} > ? ORDER BY {key} LIMIT ?"
            page = self.run(following, [page[-1][0], PAGE])

    def newest_known_position(self) -> int:
        """The last event that the projections have taken in, or 0."""
        newest = (
            self.run("SELECT MAX(position) FROM streams")[0][0] if self.has_table(STREAMS) else 0
        )
        return newest if type(newest) is int else 0

    def person(self, identity: str) -> Record | None:
        return next(iter(self.run(f"{_SELECT[PERSON_KEYS]} WHERE id = ?", [identity])), None)

    def forget(self, pseudonym: str) -> None:
        """Delete a person's key, and all that was derived from their events."""
        theirs = "SELECT stream FROM streams WHERE person = ?"
        events = f"SELECT position FROM stored_events WHERE originator_id IN ({theirs})"
        for statement in (
            f"DELETE FROM idempotency_keys WHERE position IN ({events})",
            f"DELETE FROM proposals WHERE stream IN ({theirs})",
            "UPDATE streams SET detail = NULL, person = NULL WHERE person = ?",
            "DELETE FROM person_keys WHERE pseudonym = ?",
        ):
            self.run(statement, [pseudonym])
        # Nothing says which part of a user's fold came from whom, so each is folded again.
        if self.has_table(USER_PROJECTIONS):
            self.run(f"DELETE FROM {USER_PROJECTIONS.name}")

    def instances(self, machine: str, state: str | None) -> list[tuple[str, str, int]]:
        in_state, extra = ("", []) if state is None else ("AND state = ?", [state])
        statement = f"SELECT stream, state, version {_OF_MACHINE} {in_state} ORDER BY stream"
        return self.run(statement, [f"{machine}/", f"{machine}0", *extra])

    def counts(self, machine: str) -> dict[str, int]:
        statement = f"SELECT state, COUNT(*) {_OF_MACHINE} GROUP BY state"
        return dict(self.run(statement, [f"{machine}/", f"{machine}0"]))

    def streams_starting(self, prefix: str, limit: int) -> list[str]:
        statement = "SELECT stream FROM streams WHERE stream >= ? ORDER BY stream LIMIT ?"
        return [name for (name,) in self.run(statement, [prefix, limit]) if name.startswith(prefix)]

    def proposals(self, target: str | None, *, only_pending: bool) -> list[ProposalRow]:
        conditions = [f"status = '{PENDING}'" if only_pending else "1 = 1"]
        conditions += [] if target is None else ["target = ?"]
        statement = f"{_SELECT[PROPOSALS]} WHERE {' AND '.join(conditions)} ORDER BY position"
        found = self.run(statement, [] if target is None else [target])
        return [ProposalRow(*record) for record in found]
