"""The checks that need only an event's row: positions without gaps, and hashes that link up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from inner_os.events.codec import NO_HASH, Row, Unreadable, damaged, event_hash
from inner_os.projections.state import Head, State
from inner_os.store.transaction import Transaction

# Called now and then with how much is done and how much there is.
Progress = Callable[[int, int], None]

_COLUMN_TYPES = (int, str, int, str, bytes, bytes)


def scan(db: Transaction, progress: Progress | None) -> Iterator[Row]:
    return chain.from_iterable(pages(db, progress))


def pages(db: Transaction, progress: Progress | None, after: int = 0) -> Iterator[list[Row]]:
    done, total = 0, db.last_position() - after
    for page in _pages_after(db, after) if after else db.event_pages():
        yield page
        if progress:
            progress(done := done + len(page), total)


def _pages_after(db: Transaction, position: int) -> Iterator[list[Row]]:
    while page := db.events_after(position):
        yield page
        position = page[-1][0]


def are_well_typed(rows: Sequence[Row]) -> bool:
    return tuple(map(type, chain.from_iterable(rows))) == _COLUMN_TYPES * len(rows)


def gap_before(position: int, last: int) -> str | None:
    if position == last + 1:
        return None
    if position <= last:
        return "an event has a position below 1"
    if position == last + 2:
        return f"event {last + 1} is missing"
    return f"events {last + 1} to {position - 1} are missing"


def broken_link(rows: Iterable[Row], before: Head | None) -> str | None:
    """The first among the next rows of one stream."""
    due, previous = (before.sequence + 1, before.hash) if before else (1, NO_HASH)
    for position, stream, sequence, kind, body, digest in rows:
        if sequence != due:
            return f"it is number {sequence} of {stream}, where number {due} is due"
        if digest != event_hash(previous, position, stream, sequence, kind, body):
            return f"its hash does not match: it, or the event before it in {stream}, was changed"
        due, previous = due + 1, digest
    return None


def linked_rows(db: Transaction, progress: Progress | None) -> Iterator[Row]:
    """Every row as it is stored. StoreError at the first that breaks the chain."""
    heads: dict[str, Head] = {}
    last = 0
    for row in scan(db, progress):
        position, stream, sequence, _, _, digest = row
        if not are_well_typed([row]):
            raise Unreadable(position, "a column holds a value of the wrong type")
        if fault := gap_before(position, last) or broken_link([row], heads.get(stream)):
            raise damaged(f"at event {position}, {fault}")
        heads[stream], last = Head(position, sequence, digest, None), position
        yield row


def sound_rows(db: Transaction, progress: Progress | None) -> Iterator[Row]:
    """`linked_rows`, and StoreError too if the projections have seen events beyond them."""
    yield from linked_rows(db, progress)
    if State.newest_position(db) > (last := db.last_position()):
        raise damaged(f"the events after {last} are missing")
