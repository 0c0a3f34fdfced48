"""The tables on SQLite: `eventsourcing`'s recorder, and the queries of one transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore

from inner_os.errors import StoreError
from inner_os.journal.format import FORMAT_VERSION, Row
from inner_os.journal.sqlite_pool import Connection
from inner_os.journal.tables import PERSON_KEYS, PROJECTIONS, Table, Tables

_PROJECTION_SCHEMA = (
    "CREATE TABLE streams (stream TEXT PRIMARY KEY, position INTEGER NOT NULL, "
    "sequence INTEGER NOT NULL, hash BLOB NOT NULL, state TEXT, version INTEGER, detail BLOB, "
    "person TEXT) WITHOUT ROWID",
    "CREATE INDEX streams_by_person ON streams (person) WHERE person IS NOT NULL",
    "CREATE TABLE proposals (stream TEXT PRIMARY KEY, position INTEGER NOT NULL, "
    "target TEXT NOT NULL, status TEXT NOT NULL) WITHOUT ROWID",
    "CREATE INDEX proposals_by_target ON proposals (target, status)",
    "CREATE INDEX proposals_pending ON proposals (position) WHERE status = 'pending'",
    "CREATE TABLE idempotency_keys (key TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
)
# An error message that quotes a damaged schema may not decode.
FAULTS = (sqlite3.Error, UnicodeDecodeError)


class Recorder(SQLiteApplicationRecorder):
    """The stock table, with a hash and an explicit position: an implicit rowid can change."""

    def __init__(self, datastore: SQLiteDatastore) -> None:
        super().__init__(datastore)
        # By how many rows each takes, most first. With OR FAIL, SQLite keeps no copy to undo a
        # statement by; the transaction is undone instead.
        self.insert_statements = {
            count: f"INSERT OR FAIL INTO {self.events_table_name} VALUES "
            + ", ".join(["(?,?,?,?,?,?)"] * count)
            for count in (50, 1)
        }
        self.select_events_statement = (
            "SELECT position, originator_id, originator_version, topic, CAST(state AS BLOB), "
            f"CAST(hash AS BLOB) FROM {self.events_table_name} WHERE "
        )

    def construct_create_table_statements(self) -> list[str]:
        return [
            f"CREATE TABLE {self.events_table_name} (position INTEGER PRIMARY KEY, "
            "originator_id TEXT NOT NULL, originator_version INTEGER NOT NULL, "
            "topic TEXT NOT NULL, state BLOB NOT NULL, hash BLOB NOT NULL)",
            f"CREATE UNIQUE INDEX events_by_stream ON {self.events_table_name} "
            "(originator_id, originator_version)",
            # A table, not a pragma, so that it survives a dump and restore.
            "CREATE TABLE inner_os_format (version INTEGER NOT NULL)",
            f"INSERT INTO inner_os_format VALUES ({FORMAT_VERSION})",
            "CREATE TABLE person_keys (pseudonym TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, "
            "key BLOB NOT NULL) WITHOUT ROWID",
            *_PROJECTION_SCHEMA,
        ]


class SQLiteTables(Tables):
    def __init__(
        self, recorder: Recorder, connection: Connection, fault: Callable[[Exception], StoreError]
    ) -> None:
        self._recorder = recorder
        self._connection = connection
        self._fault = fault

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.statements.execute(statement, parameters).fetchall()
        except FAULTS as error:
            connection = self._connection.raw
            if "decode to UTF-8" not in str(error):
                raise self._fault(error) from error
            # Damaged text must still be read, or `verify` could not say where it is.
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            return self.run(statement, parameters)

    def run_many(self, statement: str, records: Iterable[Sequence[Any]]) -> None:
        try:
            self._connection.statements.executemany(statement, records)
        except sqlite3.Error as error:
            raise self._fault(error) from error

    def last_position(self) -> int:
        return int(self.run(self._recorder.select_max_notification_id_statement)[0][0] or 0)

    def insert_events(self, rows: Sequence[Row]) -> None:
        values: list[Any] = []
        for position, stream, sequence, kind, body, digest in rows:
            # sqlite3 binds a bytearray at once, but looks for an adapter for each `bytes`.
            values += position, stream, sequence, kind, bytearray(body), bytearray(digest)
        start = 0
        for count, statement in self._recorder.insert_statements.items():
            while (end := start + 6 * count) <= len(values):
                self.run(statement, values[start:end])
                start = end

    def select_events(self, condition: str, parameters: Sequence[Any]) -> list[Row]:
        return self.run(self._recorder.select_events_statement + condition, parameters)

    def has_table(self, table: Table) -> bool:
        columns = self.run("SELECT name FROM pragma_table_info(?)", [table.name])
        return set(table.columns) <= {name for (name,) in columns}

    def recreate_projections(self) -> None:
        for table in PROJECTIONS:
            self.run(f"DROP TABLE IF EXISTS {table.name}")
        for statement in _PROJECTION_SCHEMA:
            self.run(statement)

    def forget(self, pseudonym: str) -> None:
        super().forget(pseudonym)
        # secure_delete zeroes a deleted row, but not the copies that moving rows between pages
        # left in their unused parts. Emptying the table zeroes its pages whole.
        others = list(self.records(PERSON_KEYS))
        self.run(f"DELETE FROM {PERSON_KEYS.name}")
        self.save(PERSON_KEYS, others)

    def structural_faults(self) -> list[str]:
        return [found for (found,) in self.run("PRAGMA integrity_check(10)") if found != "ok"]
