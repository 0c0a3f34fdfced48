"""How a row that is already stored is known again (docs/format.md, "Rows")."""

from __future__ import annotations

from hashlib import sha256

from orjson import OPT_SORT_KEYS, Fragment, dumps

from inner_os.events import Reproposed, Step
from inner_os.intake.values.cells import Row
from inner_os.journal import queries
from inner_os.journal.catalog import compile_stored
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.values import canonical, is_plain

Signatures = dict[str, dict[str, str]]


def fingerprints(rows: list[Row], only: Signatures | None = None) -> list[str]:
    """What the file says in each row, and how often it has said so."""
    seen: dict[bytes, int] = {}
    marks = []
    for _, trigger, args, at, actor in rows:
        if only is not None or None in args.values():
            names = args if only is None else only.get(trigger, ())
            args = {name: args[name] for name in names if args.get(name) is not None}
        # The time is text, and only the arguments can need tags.
        given = args if is_plain(args) else Fragment(canonical(args))
        content = dumps([trigger, given, at, actor], None, OPT_SORT_KEYS)
        times = seen[content] = seen.get(content, 0) + 1
        marks.append(sha256(b"%b%d" % (content, times)).hexdigest()[:16])
    return marks


def earlier_signatures(session: Session, machine: Machine) -> list[Signatures]:
    found = [machine.spec.commands]
    for record in queries.definitions(session, machine.name):
        if (old := compile_stored(record).spec.commands) not in found:
            found.append(old)
    return found[1:]


def already_stored(
    session: Session, stream: str, rows: list[Row], marks: list[str], earlier: list[Signatures]
) -> set[int]:
    """The numbers of the rows that the stream, or a proposal on it, has."""
    streams = [stream] if session.head(stream) else []
    streams += [row.stream for row in session.proposals_on(stream)]
    found = (record.event for name in streams for record in session.records(name))
    stored = {event.row for event in found if isinstance(event, Step | Reproposed)}
    # A row stored before an argument was declared was fingerprinted without it.
    spellings = (marks, *(fingerprints(rows, signatures) for signatures in earlier))
    return {number for each in spellings for number, mark in enumerate(each) if mark in stored}
