"""How a row that is already stored is known again (docs/format.md, "Rows")."""

from __future__ import annotations

from hashlib import sha256

from inner_os.intake.values.cells import Row
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.values import canonical
from inner_os.projections.entry import DEFINED, DEFINITION_PREFIX

Signatures = dict[str, dict[str, str]]


def fingerprints(rows: list[Row], only: Signatures | None = None) -> list[str]:
    """What the file says in each row, and how often it has said so."""
    seen: dict[bytes, int] = {}
    marks = []
    for _, trigger, args, _, actor, stamped in rows:
        if only is not None or None in args.values():
            names = args if only is None else only.get(trigger, ())
            args = {name: args[name] for name in names if args.get(name) is not None}
        content = canonical([trigger, args, stamped, actor])
        times = seen[content] = seen.get(content, 0) + 1
        marks.append(sha256(b"%b%d" % (content, times)).hexdigest()[:16])
    return marks


def earlier_signatures(session: Session, machine: Machine) -> list[Signatures]:
    found = [machine.definition.get("commands", {})]
    for entry in session.entries(DEFINITION_PREFIX + machine.name):
        if (
            entry.kind == DEFINED
            and (old := entry.body["definition"].get("commands", {})) not in found
        ):
            found.append(old)
    return found[1:]


def already_stored(
    session: Session, stream: str, rows: list[Row], marks: list[str], earlier: list[Signatures]
) -> set[int]:
    """The numbers of the rows that the stream, or a proposal on it, has."""
    streams = [stream] if session.head(stream) else []
    streams += [row.stream for row in session.proposals_on(stream)]
    entries = (entry for name in streams for entry in session.entries(name))
    stored = {entry.body["row"] for entry in entries if "row" in entry.body}
    # A row stored before an argument was declared was fingerprinted without it.
    spellings = (marks, *(fingerprints(rows, signatures) for signatures in earlier))
    return {number for each in spellings for number, mark in enumerate(each) if mark in stored}
