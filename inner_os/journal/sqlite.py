"""The SQLite store: one file, one writer at a time, and readers on snapshots."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from eventsourcing.sqlite import SQLiteCursor

from inner_os.errors import StoreError
from inner_os.journal.format import needs_rebuild
from inner_os.journal.lock import WriteLock
from inner_os.journal.sqlite_pool import Datastore, connect
from inner_os.journal.sqlite_tables import FAULTS, Recorder, SQLiteTables
from inner_os.journal.store import check_format, no_journal, still_being_read
from inner_os.journal.tables import PROJECTIONS, Tables

_SMALLEST_DATABASE = 512
READER_WAIT_SECONDS = 20


class SQLiteStore:
    def __init__(self, path: Path | None, *, create: bool) -> None:
        """`path` is None for a journal in memory."""
        self.name = ":memory:" if path is None else str(path)
        self._path = path and path.resolve()
        self._lock = WriteLock(self._path)
        self._datastore = Datastore(self._uri("rw"))
        self._recorder = Recorder(self._datastore)
        self._in_wal = path is None
        try:
            self._open(create=create)
        except OSError as error:
            raise StoreError(f"cannot open {self.name}: {error.strerror}") from error
        except FAULTS as error:
            raise self.fault(error) from error

    def close(self) -> None:
        self._datastore.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tables]:
        pool = self._datastore.pool
        # A second connection to ":memory:" would be a second database, so readers take turns too.
        with self._lock if write or self._path is None else nullcontext():
            try:
                connection = pool.get_connection()
            except FAULTS as error:
                raise self.fault(error) from error
            tables = SQLiteTables(self._recorder, connection.cursor().sqlite_cursor, self.fault)
            try:
                if write and not self._in_wal:
                    # A journal that was restored from a dump is not in WAL yet.
                    self._in_wal = bool(tables.run("PRAGMA journal_mode = WAL"))
                # IMMEDIATE: a deferred upgrade to a write lock fails at once instead of waiting.
                tables.run("BEGIN IMMEDIATE" if write else "BEGIN")
                yield tables
                tables.run("COMMIT" if write else "ROLLBACK")
            finally:
                pool.put_connection(connection)

    def scrub(self) -> None:
        """Leave no copy of deleted rows in the files. The log still has the pages as they were."""
        if self._path is None:
            return
        try:
            with self._lock, closing(connect(self._uri("rw"))) as connection:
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
        with closing(connect(self._uri("rwc"))) as connection:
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
        with closing(connect(self._uri(mode))) as connection:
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
