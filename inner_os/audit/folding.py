"""All that the events give, folded from the first."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter

from inner_os.audit.chain import Progress, linked_rows, pages
from inner_os.journal.derived import Derived
from inner_os.journal.format import MALFORMED, Row, unreadable
from inner_os.journal.people import People
from inner_os.journal.tables import Tables
from inner_os.machine.values import loads
from inner_os.projections.entry import APPLIED

_STREAM_AND_KIND, _BODY = itemgetter(1, 3), itemgetter(4)


def fold_checked(tables: Tables, progress: Progress | None) -> Derived:
    """StoreError at the first event that cannot be read, or that breaks the chain."""
    derived, people = Derived(), People(tables)
    for row in linked_rows(tables, progress):
        _absorb(derived, people, row)
    return derived


def fold_quickly(tables: Tables, progress: Progress | None) -> Derived:
    """It checks no hash, and takes a stream's run of plain changes in one step."""
    derived, people = Derived(), People(tables)
    for page in pages(tables, progress):
        for (_, kind), rows in groupby(page, _STREAM_AND_KIND):
            run = list(rows)
            if not (kind == APPLIED and len(run) > 1 and _absorbed_at_once(derived, run)):
                for row in run:
                    _absorb(derived, people, row)
    return derived


def _absorbed_at_once(derived: Derived, run: list[Row]) -> bool:
    """False leaves the run to `_absorb`, which is the one to say what is wrong with it."""
    position, stream, _, _, _, digest = run[-1]
    try:
        bodies = loads(b"[%b]" % b",".join(map(_BODY, run)))
        for body in bodies:
            if "key" in body or "day" in body or "reverts" in body:
                return False
        if len(bodies) != len(run):
            return False
        derived.absorb_changes("" + stream, bodies, position, digest)
    except MALFORMED:
        return False
    return True


def _absorb(derived: Derived, people: People, row: Row) -> None:
    try:
        entry, person = people.opened(row)
        before = derived.heads.get("" + entry.stream)
        derived.absorb(entry, before, before.sequence + 1 if before else 1, row[5], person)
    except MALFORMED:
        raise unreadable(row[0]) from None
