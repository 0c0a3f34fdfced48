"""One writer at a time, across threads and processes.

SQLite's own lock is polled, which lets a busy writer starve the others. The kernel queues for
this one. It is a file of its own because closing any descriptor of the database would drop
SQLite's locks on it.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from inner_os import forks
from inner_os.errors import StoreError

WAIT_SECONDS = 120


def busy() -> StoreError:
    return StoreError(f"the journal is busy: another writer has held it for {WAIT_SECONDS} seconds")


class WriteLock:
    """Without a `database`, it keeps only this process's threads apart."""

    def __init__(self, database: Path | None) -> None:
        self._file = _LockFile(f"{database}-lock") if database and _HAS_FLOCK else None
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._threads = threading.Lock()

    def acquire(self) -> Callable[[], None]:
        """Wait for the lock, and return the function that releases it."""
        threads, file = self._threads, self._file
        if not threads.acquire(timeout=WAIT_SECONDS):
            raise busy()

        def release() -> None:
            # A child that was forked meanwhile has locks of its own, and holds none of them.
            if file and threads is self._threads:
                file.unlock()
            threads.release()

        try:
            if file:
                file.lock()
        except BaseException:
            release()
            raise
        return release

    def close(self) -> None:
        """Close the lock file, unless a thread is using it."""
        if self._file and self._threads.acquire(blocking=False):
            self._file.close()
            self._threads.release()


# On Windows, SQLite's lock still keeps writers apart, only less fairly.
_HAS_FLOCK = sys.platform != "win32"
if _HAS_FLOCK:
    import fcntl


class _LockFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._waiting: set[int] = set()
        forks.watch(self)

    def after_fork(self) -> None:
        # The lock lasts until every copy is closed, so a child's would outlive a killed parent.
        self.close()
        while self._waiting:
            os.close(self._waiting.pop())

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    __del__ = close

    def lock(self) -> None:
        if self._descriptor is None:
            try:
                self._descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o666)
            except OSError as error:
                why = f"cannot write to the journal: {self._path}: {error.strerror}"
                raise StoreError(why) from error
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._wait(os.dup(self._descriptor))
        except OSError:
            # A file system without flock: SQLite's lock is left to do the work.
            self.close()

    def unlock(self) -> None:
        if self._descriptor is not None:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def _wait(self, copy: int) -> None:
        # flock has no time-out, so a thread waits on a copy. If we have given up and closed ours
        # by the time it gets the lock, closing the copy releases it.
        def wait() -> None:
            try:
                fcntl.flock(copy, fcntl.LOCK_EX)
            finally:
                self._waiting.discard(copy)
                os.close(copy)

        self._waiting.add(copy)
        waiter = threading.Thread(target=wait, daemon=True)
        try:
            waiter.start()
            waiter.join(WAIT_SECONDS)
            if waiter.is_alive():
                raise busy()
        except BaseException:
            self.close()
            raise
