"""The queries of one open transaction, in the SQL that both stores speak."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import Any, ClassVar, TypeVar, get_args

from inner_os.errors import StoreError
from inner_os.events.codec import Row
from inner_os.store.tables import Among, Only, Range, Table, Test, Values

PAGE = 1000
# Past any position that is stored. Events count from here until the store has numbered them.
UNPLACED = 2**62
# In one statement. SQLite takes 500.
_BRANCHES = 50
EVENT_COLUMNS = "position, originator_id, originator_version, topic, state, hash"

_NEWS = (
    "SELECT position, originator_id FROM stored_events "
    "WHERE position >= ? ORDER BY position DESC LIMIT 100"
)
INSERT_EVENTS = f"INSERT INTO stored_events ({EVENT_COLUMNS})"

_Item = TypeVar("_Item")
# A statement, its parameters, its result, and the only streams that can change it, if known.
_Read = tuple[str, Sequence[Any], list[Any], Collection[str] | None]


class Transaction(ABC):
    """A store supplies the way to run a statement. In a write, `position` is the last event's."""

    _TYPES: ClassVar[dict[type, str]]
    _TABLE_OPTIONS: ClassVar[str]
    _SELECT_EVENTS: ClassVar[str] = f"SELECT {EVENT_COLUMNS} FROM stored_events WHERE"

    def __init__(self, position: int | None) -> None:
        """A write begins unlocked, at any `position` that the journal has had. A read has none."""
        self.position = position or 0
        self.locked = False
        self._reads: list[_Read] | None = None if position is None else []
        self._lost = False

    @abstractmethod
    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def _insert(self, start: str, end: str, rows: Sequence[Values]) -> None:
        """Run "`start` VALUES (...), ... `end`"."""

    @abstractmethod
    def _lock(self, query: str, position: int) -> list[Any]:
        """Take the journal-wide lock, and run a query whose one parameter is a position."""

    @abstractmethod
    def _column_names(self, table: str) -> set[str]: ...

    @abstractmethod
    def tables_from(self, prefix: str) -> set[str]:
        """The names of the tables that start so."""

    @abstractmethod
    def _shut_out_earlier_writers(self, version: int) -> None: ...

    @abstractmethod
    def structural_faults(self) -> list[str]:
        """What the store's own consistency check finds."""

    def _read(
        self, statement: str, parameters: Sequence[Any] = (), streams: Collection[str] | None = None
    ) -> list[Any]:
        result = self._run(statement, parameters)
        if self._reads is not None:
            self._reads.append((statement, parameters, result, streams))
        return result

    def lock(self) -> bool:
        """Shut other writers out until the commit. False if one has changed what was read."""
        if self.locked:
            return True
        reads, self._reads = self._reads, None
        assert reads is not None, "a read cannot become a write"
        since, news = self.position, self._lock(_NEWS, self.position)
        self.locked = True
        self.position = news[0][0] if news else self.last_position()
        if not news or news[-1][0] != since:
            # Too much has happened to list, so every read is made again.
            moved = None
        elif not (moved := {stream for _, stream in news[:-1]}):
            return True
        doubted = [
            read
            for read in reads
            if moved is None or read[3] is None or moved.intersection(read[3])
        ]
        again = self._run_all([(statement, parameters) for statement, parameters, _, _ in doubted])
        return all(rows == read[2] for rows, read in zip(again, doubted, strict=True))

    def _run_all(self, reads: Sequence[tuple[str, Sequence[Any]]]) -> Iterable[list[Any]]:
        return (self._run(*each) for each in reads)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the transaction that is undone alone if it raises."""
        self.check_alive()
        self._run("SAVEPOINT part")
        position = self.position
        try:
            yield
            self._run("RELEASE part")
        except BaseException:
            self.position = position
            try:
                self._drop_unsent()
                self._run("ROLLBACK TO part")
                self._run("RELEASE part")
            except StoreError:
                # After a full disk the store may have rolled back the whole transaction itself.
                self._lost = True
            raise

    def _drop_unsent(self) -> None:  # noqa: B027
        """For a store that holds a change back, to send it with the next statement."""

    def check_alive(self) -> None:
        if self._lost:
            raise given_up()

    def format(self) -> int:
        return int(self._read("SELECT MAX(version) FROM inner_os_format")[0][0])

    def need_format(self, version: int) -> None:
        """Earlier releases check the format only on opening, so their next write must fail too."""
        if self.format() < version:
            self._run("UPDATE inner_os_format SET version = ?", [version])
            self._shut_out_earlier_writers(version)

    # Events

    def append(self, rows: Sequence[Row], derived: Mapping[Table, Iterable[Values]]) -> None:
        """Store events, with the rows that they change in other tables."""
        self.check_alive()
        self._insert(INSERT_EVENTS, "", rows)
        self.position = rows[-1][0]
        for table, values in derived.items():
            self._insert(*upsert(table), list(values))

    def can_commit_unlocked(self) -> bool:
        return False

    def commit_unlocked(
        self,
        rows: Sequence[Row],
        previous: Mapping[str, bytes],
        derived: Mapping[Table, Iterable[Values]],
    ) -> list[tuple[int, bytes]]:
        """`lock`, `append` and the commit as one step, where round trips cost more than all else.

        The rows count from UNPLACED, and `previous` has the hash that each stream goes on from.
        It gives their true positions and hashes, or raises Overtaken.
        """
        raise NotImplementedError

    def last_position(self) -> int:
        return int(self._read("SELECT COALESCE(MAX(position), 0) FROM stored_events")[0][0])

    def event(self, position: int) -> Row | None:
        found = self._read(f"{self._SELECT_EVENTS} position = ?", [position], ())
        return found[0] if found else None

    def events(self, positions: Sequence[int]) -> list[Row]:
        """At most a page of them, in any order."""
        query = f"{self._SELECT_EVENTS} position IN ({_marks(len(positions))})"
        return self._read(query, positions, ()) if positions else []

    def event_sizes(
        self, streams: Sequence[str] | None, after: int | None, size: int, descending: bool
    ) -> list[tuple[int, int]]:
        """The positions and lengths of the next events, of at most a page of streams or of all."""
        where, values = _tested(
            [] if streams is None else [Among("originator_id", streams)], "originator_id"
        )
        # Within streams, their own index must be used, or the whole journal could be read.
        position = "position" if streams is None else "position + 0"
        order = "originator_version" if streams and len(streams) == 1 else position
        if after is not None:
            where.append(f"{position} {'<' if descending else '>'} ?")
            values.append(after)
        tests = " AND ".join(where) or "1 = 1"
        query = (
            f"SELECT position, LENGTH(state) FROM stored_events WHERE {tests} "
            f"ORDER BY {order}{' DESC' * descending} LIMIT {size:d}"
        )
        return self._read(query, values)

    def events_after(self, position: int, size: int = PAGE) -> list[Row]:
        query = f"{self._SELECT_EVENTS} position > ? ORDER BY position LIMIT ?"
        return self._read(query, [position, size])

    def has_kind_after(self, kind: str, position: int) -> bool:
        query = "SELECT 1 FROM stored_events WHERE position > ? AND topic = ? LIMIT 1"
        return bool(self._read(query, [position, kind]))

    def event_pages(self) -> Iterator[list[Row]]:
        """Every row, also one whose position is below 1."""
        page = self._read(f"{self._SELECT_EVENTS} 1 = 1 ORDER BY position LIMIT ?", [PAGE])
        while page:
            yield page
            page = self.events_after(page[-1][0])

    def stream_pages(self, stream: str) -> Iterator[list[Row]]:
        query = (
            f"{self._SELECT_EVENTS} originator_id = ? AND originator_version > ? "
            "ORDER BY originator_version LIMIT ?"
        )
        sequence = 0
        while page := self._read(query, [stream, sequence, PAGE], [stream]):
            yield page
            if len(page) < PAGE:
                break
            sequence = page[-1][2]

    # The other tables

    def find(self, table: Table, key: str) -> Values | None:
        found = self.find_all(table, (key,))
        return found[0] if found else None

    def find_all(self, table: Table, values: Sequence[Any], column: str = "") -> list[Values]:
        """The rows whose key, or other column, is one of at most a page of values."""
        streams = values if table.by_stream and not column else None
        return self._read(_find(table, column or table.key, len(values)), values, streams)

    def select(
        self,
        table: Table,
        columns: Sequence[str] = (),
        *,
        prefix: str = "",
        order_by: str = "",
        **equal: object,
    ) -> list[Values]:
        """The rows with these values, whose key starts with `prefix`, by default in key order."""
        where, parameters = _where(table, prefix, equal)
        query = f"SELECT {', '.join(columns or table.columns)} FROM {table.name} WHERE {where}"
        return self._read(f"{query} ORDER BY {order_by or table.key}", parameters)

    def page(
        self, table: Table, column: str, after: tuple[int, str], most: int, size: int
    ) -> list[Values]:
        """In the order of a column and then the key: the rows past `after`, up to `most`."""
        order = f"{column}, {table.key}"
        query = (
            f"SELECT {', '.join(table.columns)} FROM {table.name} "
            f"WHERE ({order}) > (?, ?) AND {column} <= ? ORDER BY {order} LIMIT ?"
        )
        return self._read(query, [*after, most, size])

    def walk(
        self,
        table: Table,
        tests: Sequence[Test],
        order: str,
        after: Values | None,
        size: int,
        descending: bool = False,
        *,
        leading: Sequence[str] = (),
        branches: Sequence[Values] = ((),),
    ) -> list[Values]:
        """The first rows past `after`, in the order of a column and then the key.

        Each of `branches` has values for the `leading` columns of an index that goes on in that
        order. Their rows are merged, so no branch is read further than `size`.
        """
        keys = list(dict.fromkeys([order, table.key]))
        where, values = _tested(_from(tests, order, after, descending), order)
        if after is not None:
            where.append(f"({', '.join(keys)}) {'<' if descending else '>'} ({_marks(len(keys))})")
            values += after
        way = ", ".join(f"{key} DESC" if descending else key for key in keys)
        rest = f"ORDER BY {way} LIMIT {size:d}"
        rows: list[Values] = []
        for query, given in _union(
            table, ", ".join(table.columns), leading, branches, where, rest, values
        ):
            rows += self._read(f"{query} {rest}", given)
        if len(branches) > _BRANCHES:
            rows.sort(key=itemgetter(*map(list(table.columns).index, keys)), reverse=descending)
        return rows[:size]

    def count_up_to(
        self,
        table: Table,
        tests: Sequence[Test],
        most: int,
        *,
        leading: Sequence[str] = (),
        branches: Sequence[Values] = ((),),
    ) -> int:
        """It stops at about `most`, going by an index on the first test's column."""
        where, values = _tested(tests, column := tests[0].column)
        limit = f"LIMIT {most:d}"
        queries = _union(
            table, column, leading, branches, where, f"ORDER BY {column} {limit}", values
        )
        return sum(
            self._read(f"SELECT COUNT(*) FROM ({query} {limit}) AS found", given)[0][0]
            for query, given in queries
        )

    def distinct(self, table: Table, column: str) -> list[Any]:
        """It leaps from each value to the next, along an index that starts with the column."""
        least = f"SELECT MIN({column}) FROM {table.name}"
        query = (
            f"WITH RECURSIVE seen (value) AS ({least} UNION ALL "
            f"SELECT ({least} WHERE {column} > value) FROM seen WHERE value IS NOT NULL) "
            "SELECT value FROM seen WHERE value IS NOT NULL"
        )
        return [value for (value,) in self._read(query)]

    def count_by(self, table: Table, column: str, prefix: str) -> dict[Any, int]:
        where, parameters = _where(table, prefix, {})
        query = f"SELECT {column}, COUNT(*) FROM {table.name} WHERE {where} GROUP BY {column}"
        return dict(self._read(query, parameters))

    def size(self, table: Table, *tests: Test) -> int:
        where, values = _tested(tests, tests[0].column if tests else "")
        query = f"SELECT COUNT(*) FROM {table.name} WHERE {' AND '.join(where) or '1 = 1'}"
        return int(self._read(query, values)[0][0])

    def maximum(self, table: Table, column: str) -> object:
        return self._read(f"SELECT MAX({column}) FROM {table.name}")[0][0]

    def scan(self, table: Table) -> Iterator[Values]:
        rows = f"SELECT {', '.join(table.columns)} FROM {table.name}"
        order = f"ORDER BY {table.key} LIMIT {PAGE}"
        page = self._read(f"{rows} {order}")
        yield from page
        while len(page) == PAGE:
            page = self._read(f"{rows} WHERE {table.key} > ? {order}", [page[-1][0]])
            yield from page

    def save(self, table: Table, rows: Iterable[Values]) -> None:
        for page in pages_of(rows):
            self._insert(*upsert(table), page)

    def delete(self, table: Table, column: str, values: Iterable[Any]) -> None:
        for page in pages_of(values):
            self._run(f"DELETE FROM {table.name} WHERE {column} IN ({_marks(len(page))})", page)

    def exists(self, table: Table) -> bool:
        return table.columns.keys() <= self._column_names(table.name)

    def ensure(self, table: Table) -> None:
        if not self.exists(table):
            self._run(f"DROP TABLE IF EXISTS {table.name}")
            for statement in self.schema(table):
                self._run(statement)

    def empty(self, table: Table) -> None:
        """Leave the table there and without rows, whatever was wrong with it."""
        if self.exists(table):
            # Not dropped: a PostgreSQL reader older than a new table would find it empty.
            self._run(f"DELETE FROM {table.name}")
            for statement in self.schema(table)[1:]:
                self._run(statement)
        self.ensure(table)

    def fill(self, table: Table, rows: Iterable[Values]) -> None:
        """Leave only these rows in it. A new table gets its indexes last, which is quicker."""
        create, *indexes = self.schema(table)
        if self.exists(table):
            self._run(f"DELETE FROM {table.name}")
        else:
            self.drop(table.name)
            self._run(create)
        self.save(table, rows)
        for statement in indexes:
            self._run(statement)

    def drop(self, name: str) -> None:
        quoted = name.replace('"', '""')
        self._run(f'DROP TABLE IF EXISTS "{quoted}"')

    @classmethod
    def schema(cls, table: Table) -> list[str]:
        """The statement that makes a table, then others that are safe to repeat."""
        columns = (
            f"{name} {cls._TYPES[(get_args(kind) or [kind])[0]]}"
            + (" PRIMARY KEY" if name == table.key else "" if get_args(kind) else " NOT NULL")
            for name, kind in table.columns.items()
        )
        statements = [f"CREATE TABLE {table.name} ({', '.join(columns)}) {cls._TABLE_OPTIONS}"]
        for name, indexed, only, unique in table.indexes:
            where = ""
            if only:
                where = f" WHERE {only[0]} " + (f"= '{only[1]}'" if only[1] else "IS NOT NULL")
            statements.append(
                f"CREATE {'UNIQUE ' * unique}INDEX IF NOT EXISTS {name} "
                f"ON {table.name} ({', '.join(indexed)}){where}"
            )
        return statements

    @classmethod
    def journal_schema(cls, tables: Iterable[Table]) -> list[str]:
        """`eventsourcing`'s table, with a hash and a position that has no gaps and never moves."""
        text, number, data = (f"{cls._TYPES[kind]} NOT NULL" for kind in (str, int, bytes))
        return [
            f"CREATE TABLE stored_events (position {cls._TYPES[int]} PRIMARY KEY, "
            f"originator_id {text}, originator_version {number}, topic {text}, state {data}, "
            f"hash {data})",
            "CREATE UNIQUE INDEX events_by_stream "
            "ON stored_events (originator_id, originator_version)",
            # A table, not a pragma, so that it survives a dump and restore.
            "CREATE TABLE inner_os_format (version INTEGER NOT NULL)",
            "INSERT INTO inner_os_format VALUES (1)",
            *(statement for table in tables for statement in cls.schema(table)),
        ]


def given_up() -> StoreError:
    return StoreError("the store gave this transaction up after a fault; nothing was stored")


def pages_of(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    rest = iter(items)
    while page := list(islice(rest, PAGE)):
        yield page


@lru_cache
def upsert(table: Table) -> tuple[str, str]:
    """What goes before and after VALUES."""
    updates = (f"{column} = excluded.{column}" for column in table.columns if column != table.key)
    return (
        f"INSERT INTO {table.name} ({', '.join(table.columns)})",
        f"ON CONFLICT ({table.key}) DO UPDATE SET {', '.join(updates)}",
    )


@lru_cache
def insertion(start: str, width: int, count: int, end: str) -> str:
    return f"{start} VALUES {', '.join([f'({_marks(width)})'] * count)} {end}"


@lru_cache
def _find(table: Table, column: str, count: int) -> str:
    rows = f"SELECT {', '.join(table.columns)} FROM {table.name} WHERE {column}"
    # For `IN (?, ?)`, SQLite would build a temporary table each time.
    return (
        " UNION ALL ".join([f"{rows} = ?"] * count) if count < 3 else f"{rows} IN ({_marks(count)})"
    )


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _where(table: Table, prefix: str, equal: Mapping[str, object]) -> tuple[str, list[object]]:
    tests = {f"{column} = ?": value for column, value in equal.items()}
    if prefix:
        # A range of the key, so it needs no index of its own.
        beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        tests |= {f"{table.key} >= ?": prefix, f"{table.key} < ?": beyond}
    return " AND ".join(tests) or "1 = 1", list(tests.values())


def _from(tests: Sequence[Test], order: str, after: Values | None, descending: bool) -> list[Test]:
    """Of two bounds on one side, a store may start from either, so only the nearer is kept."""
    kept = list(tests)
    for number, test in enumerate(tests):
        if after and isinstance(test, Range) and test.column == order:
            if descending and after[0] < test.high:
                kept[number] = test._replace(high=None)
            elif not descending and after[0] >= test.low:
                kept[number] = test._replace(low=None)
    return kept


def _tested(tests: Iterable[Test], order: str) -> tuple[list[str], list[Any]]:
    """Only `order` is tested by its bare name, so that no other column's index is chosen."""
    where: list[str] = []
    values: list[Any] = []
    for test in tests:
        column = order if test.column == order else f"COALESCE({test.column}, {test.column})"
        if isinstance(test, Only):
            # Spelt out, since a store cannot tell that a parameter fits a partial index.
            where.append(f"{test.column} = '{test.text}'")
        elif isinstance(test, Range):
            for sign, end in ((">=", test.low), ("<", test.high)):
                if end is not None:
                    where.append(f"{column} {sign} ?")
                    values.append(end)
        elif isinstance(test, Among):
            where.append(f"{column} IN ({_marks(len(test.values))})" if test.values else "1 = 0")
            values += test.values
        else:
            where.append(f"REPLACE({column}, ?, '') != {column}")
            values.append(test.part)
    return where, values


def _union(
    table: Table,
    columns: str,
    leading: Sequence[str],
    branches: Sequence[Values],
    where: Sequence[str],
    rest: str,
    values: Sequence[Any],
) -> Iterator[tuple[str, list[Any]]]:
    tests = " AND ".join([*(f"{column} = ?" for column in leading), *where]) or "1 = 1"
    one = f"SELECT * FROM (SELECT {columns} FROM {table.name} WHERE {tests} {rest}) AS branch"
    for start in range(0, len(branches), _BRANCHES):
        some = branches[start : start + _BRANCHES]
        yield " UNION ALL ".join([one] * len(some)), [v for b in some for v in (*b, *values)]
