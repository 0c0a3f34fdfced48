"""One writer at a time, across threads and processes.

SQLite's own lock is polled, which lets a busy writer starve the others. The kernel queues for
this one. It is a file of its own because closing any descriptor of the database would drop
SQLite's locks on it.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from inner_os import forks, stopwatch
from inner_os.errors import Busy, StoreError

WAIT_SECONDS = 120


class Wait:
    """How long one call may still wait for the lock, in all. Without `seconds`, the default."""

    __slots__ = ("_end", "_seconds", "is_cancelled", "is_sent")

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = WAIT_SECONDS if seconds is None else seconds
        self._end = stopwatch.seconds() + self._seconds
        self.is_cancelled = False
        # While this is set, the store has the whole write, and may commit it without asking.
        self.is_sent = False

    def left(self) -> float:
        return 0 if self.is_cancelled else max(self._end - stopwatch.seconds(), 0)

    def is_over(self) -> bool:
        # A database counts in whole milliseconds, and SQLite's limit is only set near enough.
        return self.left() < 0.05

    def milliseconds(self) -> int:
        """Never 0, which PostgreSQL takes for no limit."""
        return max(int(self.left() * 1000), 1)

    def busy(self) -> Busy:
        return Busy(f"the journal is busy: other writers held it for {self._seconds:g} seconds")

    def check(self) -> None:
        """For when the lock has come: a caller who has given up must not write after all."""
        if self.is_cancelled:
            raise Busy("the call was cancelled while it waited for the journal")

    def send(self, *, is_sent: bool) -> None:
        self.is_sent = is_sent

    def until_answered(self) -> None:
        """For a second at most, since the network may have gone."""
        end = stopwatch.seconds() + 1
        while self.is_sent and stopwatch.seconds() < end:
            time.sleep(0.005)


class SharedWait(Wait):
    """Of calls that share a commit. It ends with the first of theirs."""

    def __init__(self, waits: Sequence[Wait]) -> None:
        self._waits, self._seconds = waits, waits[0]._seconds

    def left(self) -> float:
        return min(wait.left() for wait in self._waits)

    def check(self) -> None:
        for wait in self._waits:
            wait.check()

    def send(self, *, is_sent: bool) -> None:
        for wait in self._waits:
            wait.is_sent = is_sent


def take(get: Callable[[bool, float], bool], wait: Wait, held: list[bool]) -> None:
    """Add a lock's or a queue's answer to `held`, in one call of C, which Ctrl-C cannot part."""
    held.extend(map(get, (True,), (wait.left(),)))


class WriteLock:
    """Without a `database`, it keeps only this process's threads apart."""

    def __init__(self, database: Path | None) -> None:
        self._file = _LockFile(f"{database}-lock") if database and _HAS_FLOCK else None
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._threads = threading.Lock()

    def acquire(self, wait: Wait) -> Callable[[], None]:
        """Wait for the lock, and return the function that releases it. That may be repeated."""
        threads, file = self._threads, self._file
        held: list[bool] = []

        def release() -> None:
            if held == [True]:
                # A child that was forked meanwhile has locks of its own, and holds none of them.
                if file and threads is self._threads:
                    file.unlock()
                del held[0]
                threads.release()

        try:
            take(threads.acquire, wait, held)
            if held != [True]:
                raise wait.busy()
            if file:
                file.lock(wait)
            wait.check()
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

    def lock(self, wait: Wait) -> None:
        if self._descriptor is None:
            try:
                self._descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o666)
            except OSError as error:
                why = f"cannot write to the journal: {self._path}: {error.strerror}"
                raise StoreError(why) from error
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._wait(os.dup(self._descriptor), wait)
        except OSError:
            # A file system without flock: SQLite's lock is left to do the work.
            self.close()

    def unlock(self) -> None:
        if self._descriptor is not None:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def _wait(self, copy: int, limit: Wait) -> None:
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
            waiter.join(limit.left())
            if waiter.is_alive():
                raise limit.busy()
        except BaseException:
            self.close()
            raise
