"""A journal's files on disk: how to open them, and whether they are still the ones we opened."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inner_os.errors import StoreError
from inner_os.store.protocol import ReadOnly
from inner_os.text import listed

Identity = tuple[int, int]
_CLOCK_TICK = 0.1


class Files:
    """The database, and its -wal and -shm companions. `name` is the path as it was given."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.path = path.resolve()
        self._database, self._folder = str(self.path), str(self.path.parent)
        self._last_sound: object = None
        self.log, self._index = f"{self.path}-wal", f"{self.path}-shm"
        self.remember()
        self.read_only = self.obstacle() is not None

    def obstacle(self) -> str | None:
        """Why this process must not write to the journal, if there is one."""
        if not self.path.is_file():
            return None
        if (names := self.path.stat().st_nlink) > 1:
            return (
                f"the file has {names} names (hard links), and SQLite keeps a separate log for "
                "each, which loses writes; remove the other names, or use a symbolic link"
            )
        needed = [self._database, self.log, self._index]
        needed += [] if self.is_shared() else [self._folder]
        barred = [name for name in needed if os.path.exists(name) and not _may_write(name)]
        return f"there is no permission to write {listed(barred)}" if barred else None

    def refusal(self) -> ReadOnly:
        why = self.obstacle() or "it was opened for reading only; open it again"
        return ReadOnly(f"cannot write to the journal {self.name}: {why}")

    def uri(self, mode: str | None) -> str:
        options = self._read_only_mode() or f"mode={mode or 'rw'}"
        return f"{self.path.as_uri()}?{options}"

    def _read_only_mode(self) -> str | None:
        """A way to read that makes no file. One left behind would stop the owner's writes."""
        if not self.read_only:
            return None
        if self.is_shared():
            return "mode=ro"
        has_log = os.path.exists(self.log) and os.path.getsize(self.log)
        return "mode=ro&vfs=unix-none" if has_log else "immutable=1"

    def is_shared(self) -> bool:
        """Whether the files are there through which readers and writers keep apart."""
        return os.path.exists(self.log) and os.path.exists(self._index)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """For a reader that can take no lock, and so must not trust what a writer overtook."""
        before = self._last_change()
        try:
            yield
        finally:
            if self._last_change() != before:
                raise StoreError(f"{self.name} was written to while it was read; try again")

    def _last_change(self) -> tuple[int, int] | None:
        try:
            found = os.stat(self._database)
        except OSError:
            return None
        return found.st_mtime_ns, found.st_size

    def remember(self) -> None:
        self.identity = _identity(self._database)

    def companions(self) -> tuple[Identity, Identity] | None:
        log, index = _identity(self.log), _identity(self._index)
        return (log, index) if log and index else None

    def check(self, companions: tuple[Identity, Identity] | None) -> None:
        """StoreError if a write would go to files that the next reader will not open."""
        try:
            # Any deletion or renaming changes the folder. Asking for the log's own times would
            # make the next sync dearer.
            folder = os.stat(self._folder)
            if (listing := (folder.st_ino, folder.st_mtime_ns, companions)) == self._last_sound:
                return
            found = os.stat(self._database)
        except OSError:
            raise self._gone(self.name) from None
        if (found.st_dev, found.st_ino) != self.identity:
            raise self._gone(self.name)
        if found.st_nlink > 1:
            raise self.refusal()
        if companions != self.companions():
            raise self._gone(f"the -wal or -shm file of {self.name}")
        # A change in the same tick of the file system's clock would not show.
        if time.time() - folder.st_mtime > _CLOCK_TICK:
            self._last_sound = listing

    @staticmethod
    def _gone(what: str) -> StoreError:
        return StoreError(
            f"{what} was deleted, moved or replaced while the journal was open, so nothing more "
            "is stored; export what is still readable, then open the journal again"
        )


def _identity(name: str) -> Identity | None:
    try:
        found = os.stat(name)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _may_write(path: str) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
