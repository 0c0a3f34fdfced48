"""Deciding a log's rows, and storing them in one transaction."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256

from attrs import Factory, define, frozen

from inner_os.errors import Conflict
from inner_os.intake.options import LogOptions
from inner_os.intake.rows import Row, read_log
from inner_os.journal.catalog import same_definition
from inner_os.journal.commands import execute, refusal
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal
from inner_os.journal.outcomes import Applied, Outcome, Proposed
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.values import canonical, stamp
from inner_os.projections.entry import DEFINED, DEFINITION_PREFIX
from inner_os.text import checked_name

Signatures = dict[str, dict[str, str]]

OUT_OF_ORDER = "it comes before a row of its case that is already stored"


@frozen
class RefusedRow:
    id: str
    trigger: str
    state: str
    reasons: list[str]
    line: int


@define
class ImportReport:
    """The counts say what the rows came to, and `stored` whether any of that was kept."""

    rows: int = 0
    applied: int = 0
    proposed: int = 0
    refused: int = 0
    duplicates: int = 0
    instances: int = 0
    refusals: list[RefusedRow] = Factory(list)
    stored: bool = False
    columns: dict[str, str] = Factory(dict)


class _Undo(Exception):
    pass


def import_log(
    journal: Journal,
    machine: str,
    path: str | os.PathLike[str],
    options: LogOptions | None = None,
    *,
    actor: str | None = None,
    skip_refused: bool = False,
    dry_run: bool = False,
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None,
) -> ImportReport:
    """Import a file, or standard input for "-". `actor` is for rows that name none.

    With a refused row nothing is stored, unless `skip_refused`.
    """
    actor = actor_or_default(actor)
    with journal._sessions.read() as session:
        rules = journal._catalog.to_decide(session, checked_name(machine, "the machine's name"))
    reading = read_log(path, rules, options or LogOptions(), partial(progress, "reading"))
    # The file is read before the write lock is taken, so other writers wait only for the deciding.
    with reading as log, suppress(_Undo), journal._sessions.write() as session:
        report = ImportReport(rows=log.rows)
        if not same_definition(rules, journal._catalog.to_decide(session, machine)):
            raise Conflict(f"{machine} was redefined while the file was read; import it again")
        done, earlier = 0, _earlier_signatures(session, rules)
        for case, rows in log.cases():
            _import_case(session, rules, earlier, case, rows, actor, report)
            progress("deciding", done := done + len(rows), report.rows)
        report.columns = log.columns
        if dry_run or (report.refused and not skip_refused):
            raise _Undo
        report.stored = True
    return report


def _import_case(
    session: Session,
    machine: Machine,
    earlier: list[Signatures],
    case: str,
    rows: list[Row],
    actor: str,
    report: ImportReport,
) -> None:
    stream = f"{machine.name}/{case}"
    prints = list(_fingerprints(rows))
    known: set[int] = set()
    if stored := _stored_fingerprints(session, stream):
        # A row stored before an argument was declared was fingerprinted without it.
        for marks in (prints, *(_fingerprints(rows, signatures) for signatures in earlier)):
            known |= {number for number, mark in enumerate(marks) if mark in stored}
    last_stored = max(known, default=-1)
    applied = 0
    for number, (row, mark) in enumerate(zip(rows, prints, strict=True)):
        if number in known:
            report.duplicates += 1
            continue
        outcome: Outcome
        if number < last_stored:
            # Times often tie, so only the file's order shows that this row had its turn.
            instance = session.snapshot(stream) or machine.new_instance()
            outcome = refusal(machine, stream, instance, [OUT_OF_ORDER])
        else:
            _, trigger, args, at, who = row
            outcome = execute(
                session, machine, stream, trigger, args, who or actor, at, {"row": mark}
            )
        if isinstance(outcome, Applied):
            applied += 1
        elif isinstance(outcome, Proposed):
            report.proposed += 1
        else:
            report.refused += 1
            reasons = outcome.reasons
            report.refusals.append(RefusedRow(case, row.trigger, outcome.state, reasons, row.line))
    report.applied += applied
    report.instances += bool(applied)


def _earlier_signatures(session: Session, machine: Machine) -> list[Signatures]:
    found = [machine.definition.get("commands", {})]
    for entry in session.entries(DEFINITION_PREFIX + machine.name):
        if (
            entry.kind == DEFINED
            and (old := entry.body["definition"].get("commands", {})) not in found
        ):
            found.append(old)
    return found[1:]


def _fingerprints(rows: list[Row], only: Signatures | None = None) -> Iterator[str]:
    """What the file says in each row, and how often it has said so (docs/format.md, "Rows")."""
    seen: dict[bytes, int] = {}
    for _, trigger, args, at, actor in rows:
        if only is not None or None in args.values():
            names = args if only is None else only.get(trigger, ())
            args = {name: args[name] for name in names if args.get(name) is not None}
        content = canonical([trigger, args, at and stamp(at), actor])
        times = seen[content] = seen.get(content, 0) + 1
        yield sha256(b"%b%d" % (content, times)).hexdigest()[:16]


def _stored_fingerprints(session: Session, stream: str) -> set[str]:
    streams = [stream] if session.head(stream) else []
    streams += [row.stream for row in session.proposals_on(stream)]
    entries = (entry for name in streams for entry in session.entries(name))
    return {entry.body["row"] for entry in entries if "row" in entry.body}
