"""One writer at a time, across threads and processes.

SQLite's own lock is polled, which lets a busy writer starve the others. The kernel queues for
this one. It is a file of its own because closing any descriptor of the database would drop
SQLite's locks on it.
"""

from __future__ import annotations

import os
import sys
import threading
from pathlib import Path

from inner_os.errors import StoreError

WAIT_SECONDS = 120


class WriteLock:
    def __init__(self, database: Path | None) -> None:
        self._path = database and f"{database}-lock"
        self._threads = threading.Lock()
        self._held: int | None = None

    def __enter__(self) -> None:
        if not self._threads.acquire(timeout=WAIT_SECONDS):
            raise busy()
        try:
            self._held = _lock_file(self._path) if self._path else None
        except BaseException:
            self._threads.release()
            raise

    def __exit__(self, *_: object) -> None:
        if self._held is not None:
            _unlock_file(self._held)
        self._threads.release()


def busy() -> StoreError:
    return StoreError(f"the journal is busy: another writer has held it for {WAIT_SECONDS} seconds")


if sys.platform == "win32":
    # There is no flock here. SQLite's lock still keeps writers apart, only less fairly.
    def _lock_file(path: str) -> int | None:
        return None

    def _unlock_file(descriptor: int) -> None:
        pass

else:
    import fcntl

    def _lock_file(path: str) -> int | None:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
        except OSError as error:
            raise StoreError(f"cannot write to the journal: {path}: {error.strerror}") from error
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _wait_for(descriptor)
        except OSError:
            # A file system without flock: SQLite's lock is left to do the work.
            os.close(descriptor)
            return None
        return descriptor

    def _wait_for(descriptor: int) -> None:
        # flock has no time-out, so a thread waits on a copy. The lock goes with the last copy
        # to close: if we have given up by then, the thread lets it go at once.
        copy = os.dup(descriptor)

        def wait() -> None:
            try:
                fcntl.flock(copy, fcntl.LOCK_EX)
            finally:
                os.close(copy)

        waiter = threading.Thread(target=wait, daemon=True)
        try:
            waiter.start()
            waiter.join(WAIT_SECONDS)
            if waiter.is_alive():
                raise busy()
        except BaseException:
            os.close(descriptor)
            raise

    def _unlock_file(descriptor: int) -> None:
        # Closing is not enough if a forked child holds a copy.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
