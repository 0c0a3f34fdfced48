"""Holding a subscriber's name, by a lock that the kernel or the server drops with its process.

It is no lease, so there is nothing to renew: a slow holder keeps it, and a dead one is replaced
at once. A hold lasts until the last reference to it goes.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from hashlib import sha256
from typing import Any

from inner_os import forks
from inner_os.errors import StoreError

# The server must not end a holder for being quiet, and must notice one whose host has vanished.
_SETTINGS = """
    SELECT set_config(name, wanted, {local}) FROM pg_settings JOIN (VALUES
        ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
        ('transaction_timeout', '0'), ('tcp_keepalives_idle', '30'),
        ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3')
    ) AS ours (name, wanted) USING (name)
"""


class Hold:
    """This one is for a journal in memory, which no other process can reach.

    Holds with one `key` are on one name of one journal. Each time that the lock is taken, a new
    term begins, and someone else may have held it since the last.
    """

    def __init__(self, *key: object) -> None:
        self.key = key
        self._term, self._is_taken = 0, False
        self._guard, self._pid = threading.Lock(), os.getpid()
        forks.watch(self)

    def take(self) -> int | None:
        """The term, or None while another holds the name. It does not wait."""
        self._notice_fork()
        with self._guard:
            if not self._still_held():
                if not self._lock():
                    return None
                self._term, self._is_taken = self._term + 1, True
            return self._term

    def is_held(self, term: int | None) -> bool:
        self._notice_fork()
        with self._guard:
            return self._still_held() and term == self._term

    def after_fork(self) -> None:
        # A lock lasts until every copy is closed, so a child's would outlive a killed parent.
        self._disown()
        self._is_taken, self._guard, self._pid = False, threading.Lock(), os.getpid()

    def __del__(self) -> None:
        self._notice_fork()
        self._release()

    def _notice_fork(self) -> None:
        # C code may fork and run none of Python's hooks, as uWSGI does.
        if self._pid != os.getpid():
            self.after_fork()

    def _still_held(self) -> bool:
        if self._is_taken and not self._is_alive():
            self._is_taken = False
            self._release()
        return self._is_taken

    def _lock(self) -> bool:
        return True

    def _is_alive(self) -> bool:
        return True

    def _release(self) -> None:
        pass

    def _disown(self) -> None:
        pass


class FileHold(Hold):
    """A lock on an empty file beside an SQLite journal."""

    def __init__(self, database: str, name: str) -> None:
        self._path = f"{database}-subscriber-{sha256(name.encode()).hexdigest()[:16]}"
        self._descriptor: int | None = None
        super().__init__(self._path)

    def _lock(self) -> bool:
        try:
            self._descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o666)
            # The last holder may have deleted the file since it was opened.
            is_ours = _try_lock(self._descriptor) and self._is_alive()
        except OSError as error:
            self._disown()
            raise StoreError(f"cannot lock {self._path}: {error.strerror}") from error
        if not is_ours:
            self._disown()
        return is_ours

    def _is_alive(self) -> bool:
        with suppress(OSError):
            if self._descriptor is not None:
                return os.path.samestat(os.fstat(self._descriptor), os.stat(self._path))
        return False

    def _release(self) -> None:
        if self._is_alive():
            with suppress(OSError):
                os.unlink(self._path)
        self._disown()

    def _disown(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        with suppress(PermissionError):
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            return True
        return False

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False


class ServerHold(Hold):
    """A PostgreSQL advisory lock. `connect` gives a new connection, of psycopg or psycopg2."""

    def __init__(self, connect: Callable[[], Any], journal: str, schema: str, name: str) -> None:
        self._connect, self._journal = connect, journal
        self._number = int.from_bytes(sha256(f"{schema}\0{name}".encode()).digest()[:8]) >> 1
        self._connection: Any = None
        self._is_pooled = False
        super().__init__(journal, self._number)

    def _lock(self) -> bool:
        # One that died while it stood by, as in a restart, is replaced.
        if self._connection is not None and not self._is_alive():
            self._release()
        try:
            if self._connection is None:
                self._open()
            if not self._is_pooled:
                return bool(self._run(f"SELECT pg_try_advisory_lock({self._number})"))
            # A pooler lends a session for one transaction, so that stays open. It keeps no
            # snapshot, and so holds up neither VACUUM nor an erasure.
            self._run("BEGIN ISOLATION LEVEL READ COMMITTED")
            if is_ours := bool(self._run(f"SELECT pg_try_advisory_xact_lock({self._number})")):
                self._run(_SETTINGS.format(local="true"))
            else:
                self._run("ROLLBACK")
            return is_ours
        except StoreError:
            self._release()
            raise

    def _open(self) -> None:
        self._connection = connection = self._connect()
        connection.autocommit = True
        if hasattr(connection, "prepare_threshold"):
            connection.prepare_threshold = None
        # A pooler makes up a process id.
        self._is_pooled = self._run("SELECT pg_backend_pid()") != connection.info.backend_pid
        if not self._is_pooled:
            self._run(_SETTINGS.format(local="false"))

    def _run(self, statement: str) -> object:
        try:
            with closing(self._connection.cursor()) as cursor:
                cursor.execute(statement)
                return cursor.fetchone()[0] if cursor.description else None
        except self._connection.Error as error:
            reason = " ".join(str(error).split())
            raise StoreError(f"cannot use the journal {self._journal}: {reason}") from error

    def _is_alive(self) -> bool:
        with suppress(StoreError):
            return bool(self._run("SELECT true"))
        return False

    def _release(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _disown(self) -> None:
        # Without a word to the server, which would end the parent's session.
        if self._connection is not None and not self._connection.closed:
            nowhere = os.open(os.devnull, os.O_RDWR)
            os.dup2(nowhere, self._connection.fileno())
            os.close(nowhere)
        self._release()
