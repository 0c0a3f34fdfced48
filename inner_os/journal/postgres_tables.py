"""The tables on PostgreSQL: `eventsourcing`'s recorder, and the queries of one transaction."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import psycopg
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore
from psycopg.sql import SQL, Composed

from inner_os.errors import BadInput, StoreError
from inner_os.journal.format import FORMAT_VERSION, Row
from inner_os.journal.postgres_pool import Connection
from inner_os.journal.tables import (
    HEADS,
    PROJECTIONS,
    SAVE,
    STREAMS,
    USER_PROJECTIONS,
    Record,
    Table,
    Tables,
)

# "C" orders text by its bytes, as SQLite does. Listing a machine's instances relies on that.
_TEXT = 'text COLLATE "C"'
_PROJECTION_SCHEMA = (
    f"CREATE TABLE IF NOT EXISTS streams (stream {_TEXT} PRIMARY KEY, position bigint NOT NULL, "
    f"sequence bigint NOT NULL, hash bytea NOT NULL, state {_TEXT}, version bigint, detail bytea, "
    f"person {_TEXT}) WITH (fillfactor = 80)",
    "CREATE INDEX IF NOT EXISTS streams_by_person ON streams (person) WHERE person IS NOT NULL",
    f"CREATE TABLE IF NOT EXISTS proposals (stream {_TEXT} PRIMARY KEY, position bigint NOT NULL, "
    f"target {_TEXT} NOT NULL, status {_TEXT} NOT NULL)",
    "CREATE INDEX IF NOT EXISTS proposals_by_target ON proposals (target, status)",
    "CREATE INDEX IF NOT EXISTS proposals_pending ON proposals (position) WHERE status = 'pending'",
    f"CREATE TABLE IF NOT EXISTS idempotency_keys (key {_TEXT} PRIMARY KEY, "
    "position bigint NOT NULL)",
)
_SCHEMA = (
    f"CREATE TABLE stored_events (position bigint PRIMARY KEY, originator_id {_TEXT} NOT NULL, "
    "originator_version bigint NOT NULL, topic text NOT NULL, state bytea NOT NULL, "
    "hash bytea NOT NULL)",
    "CREATE UNIQUE INDEX events_by_stream ON stored_events (originator_id, originator_version)",
    "CREATE TABLE inner_os_format (version integer NOT NULL)",
    f"INSERT INTO inner_os_format VALUES ({FORMAT_VERSION})",
    f"CREATE TABLE person_keys (pseudonym {_TEXT} PRIMARY KEY, id {_TEXT} NOT NULL UNIQUE, "
    "key bytea NOT NULL)",
    # The planner's statistics would keep samples of these columns after an erasure.
    "ALTER TABLE person_keys ALTER id SET STATISTICS 0, ALTER key SET STATISTICS 0",
    *_PROJECTION_SCHEMA,
)
_COLUMNS = "position, originator_id, originator_version, topic, state, hash"
_INSERT = f"INSERT INTO stored_events ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
_EVENT_AND_HEAD = f"WITH event AS ({_INSERT}) {SAVE[STREAMS]}"
# Every command runs these two, while other writers wait.
_HOT = (HEADS, _EVENT_AND_HEAD)


class Recorder(PostgresApplicationRecorder):
    """The stock table, with a hash and an explicit position: a sequence would leave gaps."""

    def __init__(self, datastore: PostgresDatastore) -> None:
        super().__init__(datastore)
        self.sql_create_statements = list(map(_composed, _SCHEMA))
        self.insert_events_statement = _composed(_INSERT)
        self.select_events_statement = _composed(f"SELECT {_COLUMNS} FROM stored_events WHERE ")
        self.max_notification_id_statement = _composed("SELECT MAX(position) FROM stored_events")


def _composed(statement: str) -> Composed:
    return Composed([SQL(statement)])


@lru_cache(maxsize=512)
def _for_psycopg(statement: str) -> str:
    """With "%s" for each "?" that is not in quotes."""
    marks = r"'[^']*'|\"[^\"]*\"|\?"
    return re.sub(marks, lambda m: "%s" if m[0] == "?" else m[0], statement.replace("%", "%%"))


class PostgresTables(Tables):
    def __init__(
        self,
        recorder: Recorder,
        connection: Connection,
        fault: Callable[[psycopg.Error], StoreError],
    ) -> None:
        self._recorder = recorder
        self._connection = connection
        self._fault = fault

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        if any(type(value) is str and "\0" in value for value in parameters):
            raise BadInput("a name cannot hold a NUL character")
        try:
            connection = self._connection
            cursor = (
                connection.kept_cursors[statement] if statement in _HOT else connection.cursor()
            )
            cursor.execute(_for_psycopg(statement), parameters, binary=True)
            return [] if cursor.rownumber is None else cursor.fetchall()
        except psycopg.Error as error:
            raise self._fault(error) from error

    def run_many(self, statement: str, records: Iterable[Sequence[Any]]) -> None:
        batch = list(records)
        if len(batch) == 1:
            # The pipeline that `executemany` opens costs more than one row does.
            self.run(statement, batch[0])
            return
        try:
            self._connection.cursor().executemany(_for_psycopg(statement), batch)
        except psycopg.Error as error:
            raise self._fault(error) from error

    def last_position(self) -> int:
        return int(self.run(self._recorder.max_notification_id_statement.as_string())[0][0] or 0)

    def insert_events(self, rows: Sequence[Row]) -> None:
        self.run_many(self._recorder.insert_events_statement.as_string(), rows)

    def store(self, rows: Sequence[Row], derived: Mapping[Table, Iterable[Record]]) -> None:
        if len(rows) > 1 or len(derived) > 1:
            super().store(rows, derived)
            return
        # The commonest write, in one round trip.
        (head,) = derived[STREAMS]
        self.run(_EVENT_AND_HEAD, (*rows[0], *head))

    def select_events(self, condition: str, parameters: Sequence[Any]) -> list[Row]:
        return self.run(self._recorder.select_events_statement.as_string() + condition, parameters)

    def has_table(self, table: Table) -> bool:
        statement = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(?)"
        return set(table.columns) <= {name for (name,) in self.run(statement, [table.name])}

    def _create(self, table: Table) -> None:
        super()._create(table)
        if table is USER_PROJECTIONS:
            self.run(f"ALTER TABLE {table.name} ALTER value SET STATISTICS 0")

    def recreate_projections(self) -> None:
        # A reader whose snapshot is older than a new table would find that table empty.
        for table in PROJECTIONS:
            clear = "DELETE FROM" if self.has_table(table) else "DROP TABLE IF EXISTS"
            self.run(f"{clear} {table.name}")
        for statement in _PROJECTION_SCHEMA:
            self.run(statement)

    def structural_faults(self) -> list[str]:
        """The server has no check of its own files that an ordinary role may run."""
        return []
