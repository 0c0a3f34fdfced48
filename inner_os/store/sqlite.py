"""The SQLite store: one file, one writer at a time, and readers on snapshots."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from inner_os import stopwatch
from inner_os.errors import Busy, StoreError
from inner_os.events.codec import needs_rebuild
from inner_os.store import protocol
from inner_os.store.lock import Wait, WriteLock
from inner_os.store.protocol import (
    another_database,
    check_format,
    check_free,
    no_journal,
    still_being_read,
)
from inner_os.store.sqlite_files import Files
from inner_os.store.sqlite_pool import FORMAT_GUARD, Loan, Pool
from inner_os.store.sqlite_transaction import FAULTS, SQLiteTransaction
from inner_os.store.tables import PERSON_KEYS, Table
from inner_os.store.transaction import Transaction

if TYPE_CHECKING:
    from inner_os.store.holds import Hold
    from inner_os.store.hosted import HostedStore
    from inner_os.store.hosts import Host

_SMALLEST_DATABASE = 512
# A scrub holds up writers while it waits for readers, so it waits in turns.
_SCRUB_TURN = 0.25


class SQLiteStore:
    is_hosted: ClassVar[Literal[False]] = False

    def __init__(
        self, path: Path | None, projections: Sequence[Table], *, create: bool, shared: bool = False
    ) -> None:
        """`path` is None for a journal in memory. A `shared` one may be an application's file."""
        self._shared = shared
        self.name = ":memory:" if path is None else str(path)
        self._projections = projections
        self._position = 0
        try:
            self._files = None if path is None else Files(path)
            self._lock = WriteLock(self._files.path if self._files else None)
            self._pool = Pool(self._files)
            self._open(create=create)
        except OSError as error:
            raise StoreError(f"cannot open {self.name}: {error.strerror}") from error
        except FAULTS as error:
            raise self.fault(error) from error

    def close(self) -> None:
        self._pool.close()
        self._lock.close()

    @contextmanager
    def read(self, wait: Wait) -> Iterator[Transaction]:
        files = self._files
        with ExitStack() as stack:
            if files is None:
                # A second connection would be a second database, so readers take turns too.
                stack.callback(self._lock.acquire(wait))
            elif files.read_only and not files.is_shared():
                stack.enter_context(files.unchanged())
            loan = self._borrow()
            stack.callback(loan.pool.give_back, loan, keep=not (files and files.read_only))
            yield SQLiteTransaction(loan.connection, self.fault, wait)

    @contextmanager
    def write(self, wait: Wait) -> Iterator[Transaction]:
        files = self._files
        if files and files.read_only:
            raise files.refusal()
        # A second connection to ":memory:" would be a second database, so that is locked at once.
        release, transaction = None if files else self._lock.acquire(wait), None
        try:
            loan = self._borrow()
            try:
                lock = self._lock if files else None
                transaction = SQLiteTransaction(
                    loan.connection, self.fault, wait, self._position, lock
                )
                yield transaction
                if transaction.locked:
                    if files:
                        files.check(loan.connection.companions)
                    transaction.commit()
                    self._position = transaction.position
            finally:
                loan.pool.give_back(loan)
        finally:
            if release := release or (transaction.release if transaction else None):
                try:
                    release()
                except BaseException:
                    # Ctrl-C, which must not leave the lock held.
                    release()
                    raise

    def hosted(self, host: Host) -> HostedStore:
        from inner_os.store.hosted import HostedStore

        is_sqlite = self._files and host.dialect == "sqlite"
        # The first is the main database. Asking begins no read, after which a write could not wait.
        path = host.run("PRAGMA database_list")[0][2] if is_sqlite else None
        if not (self._files and path and Path(path).resolve() == self._files.path):
            raise another_database(self.name)
        return HostedStore(self.name, lambda: host, None)

    def hold(self, name: str) -> Hold:
        from inner_os.store.holds import FileHold, Hold

        if self._files and self._files.read_only:
            raise self._files.refusal()
        return FileHold(str(self._files.path), name) if self._files else Hold(id(self), name)

    def scrub(self) -> None:
        """Leave no copy of deleted rows in the files. The log still has the pages as they were."""
        deadline = stopwatch.seconds() + protocol.READER_WAIT_SECONDS
        while self._files and not self._empty_the_log():
            if stopwatch.seconds() > deadline:
                raise still_being_read()
            time.sleep(_SCRUB_TURN)

    def _empty_the_log(self) -> bool:
        try:
            with ExitStack() as stack:
                connection = stack.enter_context(self._connected("rw"))
                stack.callback(self._lock.acquire(Wait()))
                wait = int(_SCRUB_TURN * 1000)
                connection.execute(f"PRAGMA busy_timeout = {wait}")
                busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.Error as error:
            raise self.fault(error) from error
        return not busy

    def _borrow(self) -> Loan:
        try:
            return self._pool.borrow()
        except FAULTS as error:
            raise self.fault(error) from error

    @contextmanager
    def _connected(self, mode: str) -> Iterator[sqlite3.Connection]:
        loan = self._pool.borrow(mode)
        try:
            yield loan.connection.raw
        finally:
            self._pool.give_back(loan, keep=self._files is None)

    def fault(self, error: Exception) -> StoreError:
        text, code = str(error), getattr(error, "sqlite_errorname", "")
        if any(text == f"no such table: {table.name}" for table in self._projections):
            return needs_rebuild(text)
        if code == "SQLITE_CONSTRAINT_UNIQUE":
            return needs_rebuild("a stream has events that they do not know of")
        if code.startswith("SQLITE_READONLY") and self._files:
            return self._files.refusal()
        if FORMAT_GUARD in text:
            return StoreError(f"{self.name} now has a newer format; upgrade Inner OS")
        if code.startswith("SQLITE_BUSY"):
            return Busy(f"the journal is busy: another connection is writing to {self.name}")
        if code == "SQLITE_NOTADB":
            return self._foreign()
        if (
            isinstance(error, UnicodeDecodeError)
            or code.startswith("SQLITE_CORRUPT")
            or text.startswith("no such ")
        ):
            return StoreError(f"the journal {self.name} is damaged: {text}")
        return StoreError(f"cannot use the journal {self.name}: {text}")

    def _open(self, *, create: bool) -> None:
        files = self._files
        if files is None:
            self._create()
            return
        if not self._is_journal(files.path):
            if not create:
                raise no_journal(self.name)
            if files.read_only:
                raise files.refusal()
            if not files.path.parent.is_dir():
                raise StoreError(f"cannot make {self.name}: its folder does not exist")
            # Of several processes that find no journal, one makes it and the rest wait.
            release = self._lock.acquire(Wait())
            try:
                if not self._is_journal(files.path):
                    self._create()
            finally:
                release()
        files.remember()

    def _create(self) -> None:
        # Loading it takes a sixth of a command's time, so only a new journal pays for that.
        from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

        recorder = SQLiteApplicationRecorder(SQLiteDatastore(":memory:"))
        tables = (PERSON_KEYS, *self._projections)
        recorder.create_table_statements = SQLiteTransaction.journal_schema(tables)
        with self._connected("rwc") as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("BEGIN IMMEDIATE")
            recorder._create_table(SQLiteCursor(connection.cursor()))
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
        with self._connected(mode) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not names and connection.execute("PRAGMA application_id").fetchone() == (0,):
                return False
            if "inner_os_format" not in names and not self._shared:
                raise self._foreign()
            if "inner_os_format" not in names:
                check_free(self.name, names, self._projections)
                return False
            (version,) = connection.execute("SELECT MAX(version) FROM inner_os_format").fetchone()
        check_format(self.name, version)
        return True

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.name} is not an Inner OS journal; it was left untouched")
