"""Deciding a log's rows, and storing them in one transaction."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from attrs import Factory, define, frozen

from inner_os.decider.commands import Answer, Submit, refusal
from inner_os.decider.outcomes import Refused
from inner_os.decider.steps import Call
from inner_os.decider.view import too_far_back
from inner_os.errors import Conflict
from inner_os.events import Applied
from inner_os.intake.fingerprints import already_stored, earlier_signatures, fingerprints
from inner_os.intake.options import LogOptions
from inner_os.intake.rows import read_log
from inner_os.intake.values.cells import Row
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.text import checked_name, counted

# Few enough to stay in the processor's cache, and enough to share the cost of a query.
_ROWS_A_BATCH = 500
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
    warnings: list[str] = Factory(list)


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
    with engine_of(journal).read() as session:
        rules = session.rules(checked_name(machine, "the machine's name"))
    reading = read_log(path, rules, options or LogOptions(), partial(progress, "reading"))
    # The file is read before the write lock is taken, so other writers wait only for the deciding.
    with reading as log, suppress(_Undo), engine_of(journal).write() as session:
        report = ImportReport(rows=log.rows)
        if not rules.is_same(session.rules(machine)):
            raise Conflict(f"{machine} was redefined while the file was read; import it again")
        done, importer = 0, _Importer(session, rules, actor, report)
        for batch, size in _batches(log.cases()):
            importer.take(batch)
            progress("deciding", done := done + size, report.rows)
        report.columns = log.columns
        if rules.backdate is not None:
            report.warnings.append(
                f'an import is exempt from "backdate", and {machine} would have refused '
                f"{counted(importer.backdated, 'row')} of it as too far back"
            )
        if dry_run or (report.refused and not skip_refused):
            raise _Undo
        report.stored = True
    return report


def _batches(cases: Iterable[tuple[str, list[Row]]]) -> Iterator[tuple[dict[str, list[Row]], int]]:
    """Whole cases, and how many rows they have."""
    batch, size = {}, 0
    for case, rows in cases:
        batch[case] = rows
        if (size := size + len(rows)) >= _ROWS_A_BATCH:
            yield batch, size
            batch, size = {}, 0
    if batch:
        yield batch, size


class _Importer:
    def __init__(self, session: Session, machine: Machine, actor: str, report: ImportReport):
        self._session = session
        self._machine = machine
        self._actor = actor
        self.backdated = 0
        self._report = report
        self._earlier = earlier_signatures(session, machine)

    def take(self, cases: dict[str, list[Row]]) -> None:
        session, machine = self._session, self._machine
        streams = [f"{machine.name}/{case}" for case in cases]
        touched = session.touched(machine.name, streams)
        for stream, rows in zip(streams, cases.values(), strict=True):
            marks, known = fingerprints(rows), set()
            if stream in touched:
                known = already_stored(session, stream, rows, marks, self._earlier)
            self._case(stream, rows, marks, known)

    def _case(self, stream: str, rows: list[Row], marks: list[str], known: set[int]) -> None:
        session, machine, report = self._session, self._machine, self._report
        outcomes: list[Answer] = []
        if known:
            # Times often tie, so only the file's order shows that an earlier row had its turn.
            instance, last = session.snapshot(stream) or machine.new_instance(), max(known)
            outcomes = [
                refusal(machine, stream, instance, [OUT_OF_ORDER])
                for _ in range(last + 1 - len(known))
            ]
            rows = [row for number, row in enumerate(rows) if number not in known]
            marks = marks[last + 1 :]
        calls = [
            Call(trigger, args, who or self._actor, at, True, mark)
            for (_, trigger, args, at, who), mark in zip(rows[len(outcomes) :], marks, strict=True)
        ]
        while left := len(rows) - len(outcomes):
            first = len(calls) - left
            outcomes += session.execute(Submit(stream, calls[first : first + _ROWS_A_BATCH]))[0]

        applied = 0
        for row, outcome in zip(rows, outcomes, strict=True):
            if type(outcome) is Applied:
                applied += 1
            elif isinstance(outcome, Refused):
                case, why = stream.partition("/")[2], outcome.reasons
                report.refusals.append(RefusedRow(case, row.trigger, outcome.state, why, row.line))
            else:
                report.proposed += 1
        if machine.backdate is not None:
            taken = (row.at for row, outcome in zip(rows, outcomes, strict=True) if outcome)
            self.backdated += sum(
                bool(at and too_far_back(machine, at, session.now)) for at in taken
            )
        report.refused = len(report.refusals)
        report.duplicates += len(known)
        report.applied += applied
        report.instances += bool(applied)
