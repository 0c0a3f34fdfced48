"""What the journal asks of a store, and the errors that every store words alike."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol

from inner_os.errors import StoreError
from inner_os.journal.format import FORMAT_VERSION
from inner_os.journal.tables import Tables


class Store(Protocol):
    name: str

    def transaction(self, *, write: bool) -> AbstractContextManager[Tables]:
        """A write has the journal to itself. A read sees one moment, and holds up no write."""

    def scrub(self) -> None:
        """Leave no copy of the rows that an erasure deleted."""

    def close(self) -> None: ...


class NoJournal(StoreError):
    """There is nothing at the location, so a journal could be made there."""


class ReadOnly(StoreError):
    """The journal can be read, but this process may not write to it."""


def no_journal(name: str) -> NoJournal:
    return NoJournal(f"there is no journal at {name}")


def still_being_read() -> StoreError:
    return StoreError(
        "the erasure is not complete: the key is deleted, but another process is still "
        "reading an older copy of it; run erase again when that has finished"
    )


def check_format(name: str, version: object) -> None:
    if type(version) is not int or version < 1:
        raise StoreError(f"the journal {name} is damaged: it has no format version")
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{name} has the newer format {version}, and this version of Inner OS reads "
            f"format {FORMAT_VERSION}; upgrade Inner OS"
        )
