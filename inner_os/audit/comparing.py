"""Where the stored projections disagree with what the events give."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from attrs import frozen

from inner_os.errors import StoreError
from inner_os.journal.derived import Derived, head_of
from inner_os.journal.people import People
from inner_os.journal.tables import KEYS, PAGE, PROJECTIONS, STREAMS, Record, Table, Tables
from inner_os.text import listed, show


@frozen
class Difference:
    """`stored` and `replayed` hold the values that differ. None is a row that is not there."""

    stream: str
    position: int
    problem: str
    stored: dict[str, Any] | None
    replayed: dict[str, Any] | None


def differences(tables: Tables, derived: Derived) -> Iterator[Difference]:
    replayed = derived.records()
    for table in PROJECTIONS:
        if not tables.has_table(table):
            yield Difference("", 0, f"the table {table.name} is missing or altered", None, None)
            continue
        matched: set[str] = set()
        records = iter(replayed.get(table, ()))
        while batch := list(islice(records, PAGE)):
            found = {stored[0]: stored for stored in tables.find_all(table, [r[0] for r in batch])}
            matched.update(record[0] for record in batch if record[0] in found)
            for record in batch:
                if (stored := found.get(record[0])) != record:
                    yield _difference(tables, table, stored, record)
        if tables.size(table) > len(matched):
            extra = (stored for stored in tables.records(table) if stored[0] not in matched)
            yield from (_difference(tables, table, stored, None) for stored in extra)


def _difference(
    tables: Tables, table: Table, stored: Record | None, replayed: Record | None
) -> Difference:
    either = replayed or stored
    assert either is not None
    positions = [r[1] for r in (replayed, stored) if r and type(r[1]) is int]
    # A stored position that no event has points at one that was cut off the end.
    position = max(positions) if table is STREAMS and positions else next(iter(positions), 0)
    stream = str(either[0])
    subject = (
        f"the {table.name} row of {stream}" if table is not STREAMS else f"the state of {stream}"
    )
    if table is KEYS:
        event = tables.event(position)
        stream, subject = str(event[1]) if event else "", f"the key {show(either[0])}"
    left, right = _readable(tables, table, stored), _readable(tables, table, replayed)
    if left is None or right is None:
        lack = "is missing from the projections" if left is None else "has no event behind it"
        return Difference(stream, position, f"{subject} {lack}", left, right)
    names = [name for name in right | left if repr(left.get(name)) != repr(right.get(name))]
    problem = f"{subject} disagrees with the events in {listed(names or ['its spelling'])}"
    left, right = ({name: side.get(name) for name in names} for side in (left, right))
    return Difference(stream, position, problem, left, right)


def _readable(tables: Tables, table: Table, record: Record | None) -> dict[str, Any] | None:
    if record is None:
        return None
    values = dict(zip(table.columns[1:], record[1:], strict=True))
    if table is STREAMS:
        try:
            if snapshot := head_of(record, People(tables)).snapshot:
                del values["detail"]
                values |= snapshot._asdict()
        except StoreError:
            values["detail"] = "unreadable"
    return {name: v.hex() if isinstance(v, bytes) else v for name, v in values.items()}
