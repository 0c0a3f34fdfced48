"""Connections to SQLite, in a pool that is safe to fork.

A child inherits SQLite's record of the file locks that its parent holds, but not the locks. Any
connection that it makes to that file then takes none, and the parent deletes the write-ahead log
under it. So every connection is closed before a fork, and opened again when it is next needed.
"""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable
from typing import NoReturn, cast
from weakref import WeakSet

from inner_os.errors import StoreError
from inner_os.events import FORMAT
from inner_os.store import lock
from inner_os.store.sqlite_files import Files, Identity

# How long a fork waits for other threads to finish their transactions.
FORK_WAIT_SECONDS = 5
# A journal of format N takes events only from connections with this function, followed by N.
FORMAT_GUARD = "upgrade_inner_os_for_format_"
_MOST_IDLE = 4
_NEAR_ENOUGH = 20
# macOS's fsync stops at the drive's cache. Elsewhere, `fullfsync` does nothing.
_SETTINGS: tuple[str, ...] = ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON")
# 16 MB at most. With less, an import writes the same pages of the index again and again.
_SETTINGS += ("cache_size = -16000",)
# A long read or import makes the log grow. It is cut back to twice its usual size.
_SETTINGS += ("journal_size_limit = 8388608",)


class Connection:
    def __init__(self, uri: str, files: Files | None) -> None:
        self.raw = sqlite3.connect(
            uri, uri=True, isolation_level=None, check_same_thread=False, timeout=lock.WAIT_SECONDS
        )
        self.statements = self.raw.cursor()
        try:
            if "vfs=unix-none" in uri:
                # This keeps the log's index in memory, where it would be the -shm file.
                self.raw.execute("PRAGMA locking_mode = EXCLUSIVE")
            for setting in _SETTINGS:
                self.raw.execute(f"PRAGMA {setting}")
        except BaseException:
            self.raw.close()
            raise
        for version in range(2, FORMAT + 1):
            self.raw.create_function(f"{FORMAT_GUARD}{version}", 0, int)
        self._files, self._patience = files, lock.WAIT_SECONDS * 1000
        self.companions = files.companions() if files else None

    def wait_at_most(self, milliseconds: int) -> None:
        """Near enough, so that a write which has not waited runs no statement for it."""
        if abs(milliseconds - self._patience) > _NEAR_ENOUGH:
            self.raw.execute(f"PRAGMA busy_timeout = {milliseconds:d}")
            self._patience = milliseconds

    def use_wal(self, run: Callable[[str], object]) -> None:
        """A journal that was restored from a dump is not in WAL yet."""
        if self._files:
            run("PRAGMA journal_mode = WAL")
            # The first read makes the files.
            run("PRAGMA schema_version")
            self.companions = self._files.companions()

    def abandon(self) -> None:
        """Never use or close it: in a child, even a rollback would damage the parent's work."""
        from ctypes import py_object, pythonapi

        pythonapi.Py_IncRef(py_object(self.raw))
        pythonapi.Py_IncRef(py_object(self.statements))
        self.statements = cast(sqlite3.Cursor, _Abandoned())


class _Abandoned:
    def __getattr__(self, name: str) -> NoReturn:
        raise StoreError("this transaction was begun before a fork, and belongs to the parent")


class Loan:
    """A thread's use of a connection, from before that is opened until it is given back."""

    __slots__ = ("__weakref__", "connection", "pool", "thread")
    connection: Connection

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.thread = threading.get_ident()

    def place(self) -> object:
        return self.pool.files.path if self.pool.files else self.pool


class Pool:
    """It never waits for a connection, since writers queue for the lock."""

    def __init__(self, files: Files | None) -> None:
        self._closed = False
        self.files = files
        self.idle: list[Connection] = []
        with _process.guard:
            _process.pools.add(self)

    def borrow(self, mode: str | None = None) -> Loan:
        """With a `mode`, the connection is a new one that SQLite opens in that way."""
        loan, files = Loan(self), self.files
        _process.check(files)
        with _process.guard:
            if _process.forks:
                _process.wait_for_fork(loan.thread)
            if self._closed:
                raise StoreError("the journal is closed")
            _process.loans.add(loan)
            if self.idle and not mode:
                loan.connection = self.idle.pop()
                return loan
        try:
            loan.connection = Connection(files.uri(mode) if files else ":memory:", files)
        except BaseException:
            _process.dismiss(loan)
            raise
        return loan

    def give_back(self, loan: Loan, *, keep: bool = True) -> None:
        if loan not in _process.loans:
            return
        try:
            loan.connection.raw.rollback()
            if keep and len(self.idle) < _MOST_IDLE:
                self.idle.append(loan.connection)
            else:
                loan.connection.raw.close()
        finally:
            _process.dismiss(loan)
        if self._closed:
            self.close_idle()

    def close(self) -> None:
        """Those in use are closed when their threads give them back."""
        self._closed = True
        self.close_idle()

    __del__ = close

    def close_idle(self) -> None:
        _process.check(None)
        with _process.guard:
            while self.idle:
                self.idle.pop().raw.close()


class _Process:
    """Every connection of this process, since SQLite shares its locks among all of them."""

    def __init__(self) -> None:
        self.pools: WeakSet[Pool] = WeakSet()
        self._inherited: set[Identity] = set()
        self._start()

    def _start(self) -> None:
        self.guard = threading.RLock()
        # Weak, since Ctrl-C can keep one from being given back.
        self.loans: WeakSet[Loan] = WeakSet()
        self._changed = threading.Condition(self.guard)
        self.forks = 0
        self._pid = os.getpid()

    def check(self, files: Files | None) -> None:
        # C code may fork and run none of Python's hooks, as uWSGI does.
        if self._pid != os.getpid():
            self.in_child()
        if self._inherited and files and files.identity in self._inherited:
            raise StoreError(
                f"this process was forked while {files.name} was in use, and SQLite could lose "
                "its writes; fork outside any transaction, or start the process with "
                '"spawn" (under uWSGI, with lazy-apps)'
            )

    def wait_for_fork(self, thread: int) -> None:
        # A thread that has a loan may need a second one to finish the first.
        while self.forks and all(each.thread != thread for each in self.loans):
            self._changed.wait()

    def dismiss(self, loan: Loan) -> None:
        with self.guard:
            self.loans.discard(loan)
            if self.forks:
                self._changed.notify_all()

    def disown(self, pool: Pool, connection: Connection | None) -> None:
        if connection:
            connection.abandon()
        if pool.files is None:
            pool._closed = True
        elif pool.files.identity:
            self._inherited.add(pool.files.identity)

    def before_fork(self) -> None:
        self.guard.acquire()
        self.forks += 1
        me = threading.get_ident()
        # Others who use a file that this thread has in use may be waiting for it.
        mine = {each.place() for each in self.loans if each.thread == me}
        try:
            self._changed.wait_for(
                lambda: all(each.place() in mine for each in self.loans), FORK_WAIT_SECONDS
            )
        finally:
            for pool in list(self.pools):
                if pool.files:
                    pool.close_idle()

    def in_parent(self) -> None:
        self.forks -= 1
        self._changed.notify_all()
        self.guard.release()

    def in_child(self) -> None:
        for loan in self.loans:
            self.disown(loan.pool, getattr(loan, "connection", None))
        for pool in list(self.pools):
            while pool.files and pool.idle:
                self.disown(pool, pool.idle.pop())
        self._start()


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_process.before_fork,
        after_in_parent=_process.in_parent,
        after_in_child=_process.in_child,
    )
