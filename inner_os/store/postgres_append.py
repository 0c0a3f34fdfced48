"""The statement that checks a write's reads, numbers and hashes its events, and stores them.

Sent together with the lock and the commit, it lets no round trip pass while the lock is held.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, get_args

from inner_os.events.codec import Row, hashed_after_position
from inner_os.store.tables import Table, Values
from inner_os.store.transaction import INSERT_EVENTS, UNPLACED, upsert

_CASTS = {str: "?::text", int: "?::bigint", bytes: "?::bytea"}
_DIGEST = "sha256(record_send(found))"


class Check(NamedTuple):
    """A read, and the digests of the rows that it gave."""

    statement: str
    parameters: Sequence[Any]
    digests: bytes


@lru_cache(maxsize=256)
def with_digests(read: str) -> str:
    """The same rows, each with one more column."""
    return f"SELECT found.*, {_DIGEST} FROM ({read}) AS found"


def checked_append(
    checks: Sequence[Check],
    rows: Sequence[Row],
    previous: Mapping[str, bytes],
    derived: Mapping[Table, Iterable[Values]],
) -> tuple[str, list[Any]]:
    """It gives each event's position and hash, or one row of nulls for no events.

    If a read would now give something else, it stores nothing and gives no row.
    """
    parameters = [each for check in checks for each in (*check.parameters, check.digests)]
    first = dict(previous)
    for _, stream, sequence, kind, body, _ in rows:
        middle = hashed_after_position(stream, sequence, kind)
        parameters += stream, sequence, kind, body, middle, first.pop(stream, None)
    changed = {table: list(values) for table, values in derived.items()}
    parameters += chain.from_iterable(chain.from_iterable(changed.values()))
    sizes = tuple((table, len(values)) for table, values in changed.items())
    reads = tuple(check.statement for check in checks)
    return _statement(reads, len(rows), len(rows) > len(previous), sizes), parameters


@lru_cache(maxsize=256)
def _statement(
    reads: tuple[str, ...], events: int, has_runs: bool, tables: tuple[tuple[Table, int], ...]
) -> str:
    digests = f"SELECT COALESCE(string_agg({_DIGEST}, ''), '') FROM"
    unchanged = " AND ".join(f"({digests} ({read}) AS found) = ?" for read in reads) or "true"
    last = f"SELECT COALESCE((SELECT MAX(position) FROM stored_events), 0) WHERE {unchanged}"
    if not events:
        return f"SELECT NULL::bigint, NULL::bytea FROM ({last}) AS last"
    cells = ", ".join(_CASTS[kind] for kind in (str, int, str, bytes, bytes, bytes))
    given = ", ".join(f"({number:d}, {cells})" for number in range(1, events + 1))
    # Each stream's first event follows a stored hash, and its others the one before them.
    hashed = f"{_hashed('previous')} WHERE previous IS NOT NULL"
    if has_runs:
        hashed += (
            f" UNION ALL {_hashed('hashed.hash')}, hashed "
            "WHERE (hashed.stream, hashed.sequence + 1) = (new.stream, new.sequence)"
        )
    parts = [
        f"last (position) AS ({last})",
        f"new (number, stream, sequence, kind, body, middle, previous) AS (VALUES {given})",
        f"hashed (number, position, stream, sequence, kind, body, hash) AS ({hashed})",
        f"stored AS ({INSERT_EVENTS} "
        "SELECT position, stream, sequence, kind, body, hash FROM hashed)",
        *(f"table{number} AS ({_derived(*each)})" for number, each in enumerate(tables)),
    ]
    return f"WITH RECURSIVE {', '.join(parts)} SELECT position, hash FROM hashed ORDER BY number"


def _hashed(previous: str) -> str:
    """As `event_hash` does."""
    position = "last.position + new.number"
    return (
        f"SELECT new.number, {position}, new.stream, new.sequence, new.kind, new.body, sha256("
        f"{previous} || convert_to(({position})::text, 'UTF8') || new.middle || new.body) "
        "FROM last, new"
    )


def _derived(table: Table, count: int) -> str:
    """A row's position may be that of an event stored before. Its hash is always a new one's."""
    cells = ", ".join(_CASTS[(get_args(kind) or [kind])[0]] for kind in table.columns.values())
    number = f"given.position - {UNPLACED:d}"
    placed = {
        "position": f"CASE WHEN {number} > 0 THEN {number} + last.position ELSE given.position END",
        "hash": f"(SELECT hash FROM hashed WHERE number = {number})",
    }
    start, end = upsert(table)
    return (
        f"{start} SELECT {', '.join(placed.get(name, f'given.{name}') for name in table.columns)} "
        f"FROM last, (VALUES {', '.join([f'({cells})'] * count)}) "
        f"AS given ({', '.join(table.columns)}) {end}"
    )
