"""What the journal asks of a store, and the errors that every store words alike."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from inner_os.errors import BadInput, StoreError
from inner_os.events import FORMAT
from inner_os.store.lock import Wait
from inner_os.store.tables import PERSON_KEYS, Table
from inner_os.store.transaction import Transaction
from inner_os.text import listed

if TYPE_CHECKING:
    from inner_os.store.holds import Hold
    from inner_os.store.hosted import HostedStore
    from inner_os.store.hosts import Host

# How long an erasure waits for readers that may still see what it deleted.
READER_WAIT_SECONDS = 20


class Store(Protocol):
    name: str

    def read(self, wait: Wait) -> AbstractContextManager[Transaction]:
        """It sees one moment, and holds up no write."""

    def write(self, wait: Wait) -> AbstractContextManager[Transaction]:
        """It holds up nobody until its `lock`, and commits if the block ends well."""

    def hold(self, name: str) -> Hold:
        """A lock on a subscriber's name, not yet taken."""

    def scrub(self) -> None:
        """Leave no copy of the rows that an erasure deleted."""

    def close(self) -> None: ...


class OwnStore(Store, Protocol):
    """One with connections of its own."""

    is_hosted: ClassVar[Literal[False]]

    def hosted(self, host: Host) -> HostedStore:
        """The same journal on an application's connection. BadInput if that is to another."""


def another_database(name: str) -> BadInput:
    return BadInput(f"the connection is to another database than the journal {name}")


class NoJournal(StoreError):
    """There is nothing at the location, so a journal could be made there."""


class ReadOnly(StoreError):
    """The journal can be read, but this process may not write to it."""


class Unreachable(StoreError):
    """There is no connection to the store, or it was lost in a commit."""


class Overtaken(BaseException):
    """A write that began without the lock must begin again with it. Nothing was stored.

    No Exception, since it may pass through a guard that reads the journal.
    """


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
    if version > FORMAT:
        raise StoreError(
            f"{name} has the newer format {version}, and this version of Inner OS reads "
            f"up to format {FORMAT}; upgrade Inner OS"
        )


def check_free(name: str, tables: Iterable[str], projections: Iterable[Table]) -> None:
    """Before a journal is made among an application's `tables`."""
    ours = {"stored_events", PERSON_KEYS.name, *(table.name for table in projections)}
    if taken := sorted(ours.intersection(each.lower() for each in tables)):
        raise StoreError(
            f"{name} has someone else's {listed(taken)}, which a journal needs for its own; it "
            "was left untouched"
        )
