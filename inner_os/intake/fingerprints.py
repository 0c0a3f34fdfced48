"""How a row that is already stored is known again (docs/format.md, "Rows")."""

from __future__ import annotations

from datetime import datetime, timedelta
from hashlib import sha256
from operator import attrgetter

from orjson import OPT_SORT_KEYS as _SORTED
from orjson import Fragment, dumps

from inner_os.events import Reproposed, Step
from inner_os.intake.values.cells import Row
from inner_os.journal import queries
from inner_os.journal.catalog import compile_stored
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.values import DOLLAR, are_plain, canonical

Signatures = dict[str, dict[str, str]]
# A local time that is read as UTC can be this far ahead.
_WIDEST_ZONE = timedelta(hours=14)
_ARGS = attrgetter("args")


def fingerprints(rows: list[Row], only: Signatures | None = None) -> list[str]:
    """What the file says in each row, and how often it has said so."""
    seen: dict[bytes, int] = {}
    marks = []
    is_plain = are_plain(map(_ARGS, rows))
    for _, trigger, args, at, actor in rows:
        if args and (only is not None or None in args.values()):
            names = args if only is None else only.get(trigger, ())
            args = {name: args[name] for name in names if args.get(name) is not None}
        # The time is text, and only the arguments can need tags.
        if not is_plain or DOLLAR in (content := dumps([trigger, args, at, actor], None, _SORTED)):
            content = dumps([trigger, Fragment(canonical(args)), at, actor], None, _SORTED)
        times = seen[content] = seen.get(content, 0) + 1
        marks.append(sha256(b"%b%d" % (content, times)).hexdigest()[:16])
    return marks


def state_fingerprints(rows: list[Row]) -> list[str]:
    """The file does not say which trigger such a row is, and so neither which arguments it has."""
    return fingerprints([row._replace(trigger=f"\n{row.trigger.casefold()}") for row in rows])


def earlier_signatures(session: Session, machine: Machine) -> list[Signatures]:
    found = [machine.spec.commands]
    for record in queries.definitions(session, machine.name):
        if (old := compile_stored(record).spec.commands) not in found:
            found.append(old)
    return found[1:]


def stored_rows(session: Session, stream: str) -> dict[str, datetime]:
    """The fingerprints that the stream, or a proposal on it, has, and when each was recorded."""
    streams = [stream] if session.head(stream) else []
    streams += [row.stream for row in session.proposals_on(stream)]
    found = (record.event for name in streams for record in session.records(name))
    return {e.row: e.recorded for e in found if isinstance(e, Step | Reproposed) and e.row}


def recognised(
    stored: dict[str, datetime], rows: list[Row], marks: list[str], earlier: list[Signatures]
) -> dict[int, datetime]:
    """The numbers of the rows that are stored, each with when it was."""
    # A row stored before an argument was declared was fingerprinted without it.
    spellings = (marks, *(fingerprints(rows, signatures) for signatures in earlier))
    return {n: stored[mark] for each in spellings for n, mark in enumerate(each) if mark in stored}


def formerly_stored(
    stored: dict[str, datetime], rows: list[Row], former: list[Row], earlier: list[Signatures]
) -> tuple[set[int], set[int]]:
    """Of `rows`, those that were stored when read as `former`, and those that had a turn then."""
    numbers = {id(row.raw): number for number, row in enumerate(rows)}
    today = [numbers.get(id(row.raw)) for row in former]

    def was_in_the_file(place: int, then: datetime) -> bool:
        # Without its time a row looks like any other of its activity, but it had happened by then.
        at = None if former[place].at or (number := today[place]) is None else rows[number].at
        return at is None or at <= then + _WIDEST_ZONE

    latest = max(stored.values())
    places = [place for place in range(len(former)) if was_in_the_file(place, latest)]
    older = [former[place] for place in places]
    matches = recognised(stored, older, fingerprints(older), earlier)
    found = [n for n, recorded in matches.items() if was_in_the_file(places[n], recorded)]
    known, passed = (
        {number for n in each if (number := today[places[n]]) is not None}
        for each in (found, range(max(found, default=0)))
    )
    return known, passed
