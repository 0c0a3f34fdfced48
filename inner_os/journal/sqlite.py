"""The SQLite store: `eventsourcing`'s datastore and recorder, subclassed where they fall short."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from eventsourcing.persistence import ConnectionPoolClosedError, ConnectionUnavailableError
from eventsourcing.sqlite import (
    SQLiteApplicationRecorder,
    SQLiteConnection,
    SQLiteConnectionPool,
    SQLiteCursor,
    SQLiteDatastore,
)

from inner_os.errors import StoreError
from inner_os.journal.format import FORMAT_VERSION, Row, needs_rebuild
from inner_os.journal.lock import WAIT_SECONDS, WriteLock
from inner_os.journal.store import check_format, no_journal, still_being_read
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
_FAULTS = (sqlite3.Error, UnicodeDecodeError)
_SMALLEST_DATABASE = 512
READER_WAIT_SECONDS = 20


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, isolation_level=None, check_same_thread=False, timeout=WAIT_SECONDS
    )


class _Pool(SQLiteConnectionPool):
    def _create_connection(self) -> SQLiteConnection:
        # The stock one caches a single statement, and turns any file it is given into WAL.
        connection = _connect(self.db_name)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        return SQLiteConnection(connection, max_age=None)

    def close(self) -> None:
        # The stock one also closes those in use, under the threads that are running on them.
        with self._put_condition:
            self._closed = True
            while self._pool:
                self._pool.popleft().close()

    def give_back(self, connection: SQLiteConnection) -> None:
        try:
            connection.rollback()
            self.put_connection(connection)
        except ConnectionPoolClosedError:
            connection.close()


class _Datastore(SQLiteDatastore):
    pool: _Pool

    def __init__(self, uri: str, *, in_memory: bool) -> None:
        super().__init__(uri, originator_id_type="text")
        # A second connection to ":memory:" would be a second, empty database.
        size, overflow = (1, 0) if in_memory else (4, 60)
        self.pool = _Pool(
            db_name=uri, pool_size=size, max_overflow=overflow, pool_timeout=WAIT_SECONDS
        )


class _Recorder(SQLiteApplicationRecorder):
    """The stock table, with a hash and an explicit position: an implicit rowid can change."""

    def __init__(self, datastore: _Datastore) -> None:
        super().__init__(datastore)
        self.insert_events_statement = f"INSERT INTO {self.events_table_name} VALUES (?,?,?,?,?,?)"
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


class SQLiteStore:
    def __init__(self, path: Path | None, *, create: bool) -> None:
        """`path` is None for a journal in memory."""
        self.name = ":memory:" if path is None else str(path)
        self._path = path and path.resolve()
        self._lock = WriteLock(self._path)
        self._datastore = _Datastore(self._uri("rw"), in_memory=path is None)
        self._recorder = _Recorder(self._datastore)
        self._in_wal = path is None
        try:
            self._open(create=create)
        except OSError as error:
            raise StoreError(f"cannot open {self.name}: {error.strerror}") from error
        except _FAULTS as error:
            raise self.fault(error) from error

    def close(self) -> None:
        self._datastore.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tables]:
        with self._lock if write else nullcontext():
            connection = self._borrow()
            tables = _SQLiteTables(self, self._recorder, connection.cursor())
            try:
                if write and not self._in_wal:
                    # A journal that was restored from a dump is not in WAL yet.
                    self._in_wal = bool(tables.run("PRAGMA journal_mode = WAL"))
                # IMMEDIATE: a deferred upgrade to a write lock fails at once instead of waiting.
                tables.run("BEGIN IMMEDIATE" if write else "BEGIN")
                yield tables
                tables.run("COMMIT" if write else "ROLLBACK")
            finally:
                self._datastore.pool.give_back(connection)

    def scrub(self) -> None:
        """Leave no copy of deleted rows in the files. The log still has the pages as they were."""
        if self._path is None:
            return
        try:
            with self._lock, closing(_connect(self._uri("rw"))) as connection:
                connection.execute(f"PRAGMA busy_timeout = {int(READER_WAIT_SECONDS * 1000)}")
                busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.Error as error:
            raise self.fault(error) from error
        if busy:
            raise still_being_read()

    def fault(self, error: Exception) -> StoreError:
        text, code = str(error), getattr(error, "sqlite_errorname", "")
        if any(text == f"no such table: {table.name}" for table in PROJECTIONS):
            return needs_rebuild(text)
        if code == "SQLITE_CONSTRAINT_UNIQUE":
            return needs_rebuild("a stream has events that they do not know of")
        if code == "SQLITE_NOTADB":
            return self._foreign()
        if (
            isinstance(error, UnicodeDecodeError)
            or code.startswith("SQLITE_CORRUPT")
            or text.startswith("no such ")
        ):
            return StoreError(f"the journal {self.name} is damaged: {text}")
        return StoreError(f"cannot use the journal {self.name}: {text}")

    def _borrow(self) -> SQLiteConnection:
        try:
            return self._datastore.pool.get_connection()
        except ConnectionPoolClosedError:
            raise StoreError("the journal is closed") from None
        except ConnectionUnavailableError as error:
            raise StoreError(f"the journal {self.name} is busy") from error
        except _FAULTS as error:
            raise self.fault(error) from error

    def _uri(self, mode: str) -> str:
        return ":memory:" if self._path is None else f"{self._path.as_uri()}?mode={mode}"

    def _open(self, *, create: bool) -> None:
        if self._path is None:
            self._recorder.create_table()
        elif not self._is_journal(self._path):
            if not create:
                raise no_journal(self.name)
            if not self._path.parent.is_dir():
                raise StoreError(f"cannot make {self.name}: its folder does not exist")
            # Of several processes that find no journal, one makes it and the rest wait.
            with self._lock:
                if not self._is_journal(self._path):
                    self._create_file()

    def _create_file(self) -> None:
        with closing(_connect(self._uri("rwc"))) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("BEGIN IMMEDIATE")
            self._recorder._create_table(SQLiteCursor(connection.cursor()))
            connection.commit()

    def _is_journal(self, path: Path) -> bool:
        """False if there is nothing there yet. Anything else that is not ours raises."""
        if not path.exists():
            return False
        if not path.is_file():
            raise StoreError(f"{self.name} is not a file")
        if (size := path.stat().st_size) < _SMALLEST_DATABASE:
            if size:
                raise self._foreign()
            return False
        # Read-only, a look would leave new WAL files behind. Read-write, it would fold in theirs.
        mode = "ro" if Path(f"{path}-wal").exists() else "rw"
        with closing(_connect(self._uri(mode))) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not names and connection.execute("PRAGMA application_id").fetchone() == (0,):
                return False
            if "inner_os_format" not in names:
                raise self._foreign()
            (version,) = connection.execute("SELECT MAX(version) FROM inner_os_format").fetchone()
        check_format(self.name, version)
        return True

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.name} is not an Inner OS journal; it was left untouched")


class _SQLiteTables(Tables):
    def __init__(self, store: SQLiteStore, recorder: _Recorder, cursor: SQLiteCursor) -> None:
        self._store = store
        self._recorder = recorder
        self._cursor = cursor.sqlite_cursor

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._cursor.execute(statement, parameters).fetchall()
        except _FAULTS as error:
            connection = self._cursor.connection
            if "decode to UTF-8" not in str(error):
                raise self._store.fault(error) from error
            # Damaged text must still be read, or `verify` could not say where it is.
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            return self.run(statement, parameters)

    def run_many(self, statement: str, records: Iterable[Sequence[Any]]) -> None:
        try:
            self._cursor.executemany(statement, records)
        except sqlite3.Error as error:
            raise self._store.fault(error) from error

    def last_position(self) -> int:
        return int(self.run(self._recorder.select_max_notification_id_statement)[0][0] or 0)

    def insert_events(self, rows: Sequence[Row]) -> None:
        self.run_many(self._recorder.insert_events_statement, rows)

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
