"""Deciding a log's rows, and storing them in one transaction."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from attrs import Factory, define, frozen

from inner_os.decider.commands import Answer, Submit, refusal
from inner_os.decider.outcomes import Refused
from inner_os.decider.steps import Call
from inner_os.decider.view import too_far_back
from inner_os.errors import Conflict
from inner_os.events import Applied
from inner_os.intake.fingerprints import (
    earlier_signatures,
    fingerprints,
    formerly_stored,
    recognised,
    state_fingerprints,
    stored_rows,
)
from inner_os.intake.layout import Raw
from inner_os.intake.options import LogOptions
from inner_os.intake.rows import Case, Log, Readings, Stored, read_log
from inner_os.intake.values.cells import Row
from inner_os.journal.engine import Engine
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session, Trial
from inner_os.machine import Machine
from inner_os.machine.sends import known_targets
from inner_os.text import UNPRINTABLE, checked_name, counted

if TYPE_CHECKING:
    from inner_os.intake.states import Router

# Few enough to stay in the processor's cache, and enough to share the cost of a query.
_ROWS_A_BATCH = 500
OUT_OF_ORDER = "it comes before a row of its case that is already stored"
_NEW = frozenset[int](), frozenset[int]()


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
    left_out: int = 0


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
    actor, engine, options = actor_or_default(actor), engine_of(journal), options or LogOptions()
    with engine.read() as session:
        rules = session.rules(checked_name(machine, "the machine's name"))
    lookup = partial(_count_stored, engine, rules)
    reading = read_log(path, rules, options, partial(progress, "reading"), lookup)
    # The file is read before the write lock is taken, so other writers wait only for the deciding.
    with reading as log, suppress(_Undo), engine.trial() if dry_run else engine.write() as session:
        report = ImportReport(rows=log.rows)
        if not rules.is_same(session.rules(machine)):
            raise Conflict(f"{machine} was redefined while the file was read; import it again")
        done, importer = 0, _Importer(session, rules, log, options, actor, report)
        for batch, size in _batches(log.cases()):
            importer.take(batch)
            progress("deciding", done := done + size, report.rows)
        report.columns, report.left_out = log.columns, report.left_out + log.left_out
        report.warnings = [*importer.warnings(), *log.warnings()]
        if dry_run or (report.refused and not skip_refused):
            raise _Undo
        report.stored = True
    return report


def _batches(cases: Iterable[Case]) -> Iterator[tuple[list[Case], int]]:
    """Whole cases, and how many rows they have."""
    batch, size = [], 0
    for case in cases:
        batch.append(case)
        if (size := size + len(case[2])) >= _ROWS_A_BATCH:
            yield batch, size
            batch, size = [], 0
    if batch:
        yield batch, size


def _count_stored(
    engine: Engine, machine: Machine, cases: Iterable[tuple[str, list[Raw]]], read: Readings
) -> Stored:
    rows = found = count = 0
    with engine.read() as session:
        earlier, rest = earlier_signatures(session, machine), iter(cases)
        while batch := {f"{machine.name}/{c}": raws for c, raws in islice(rest, _ROWS_A_BATCH)}:
            count += len(batch)
            # A name that no case can have cannot be asked about either.
            names = [name for name in batch if not UNPRINTABLE.search(name)]
            for stream in session.touched(machine.name, names) if names else ():
                stored, readings = stored_rows(session, stream), read(batch[stream])
                known = (recognised(stored, r, fingerprints(r), earlier) for r in readings)
                most = max(map(len, known), default=0)
                rows, found = rows + most, found + bool(most)
    return Stored(rows, found, count)


class _Importer:
    def __init__(
        self,
        session: Session,
        machine: Machine,
        log: Log,
        options: LogOptions,
        actor: str,
        report: ImportReport,
    ) -> None:
        self._session, self._machine, self._log = session, machine, log
        self._actor, self._report = actor, report
        self._backdated = self._unattributed = self._read_otherwise = self._unmoved = 0
        self._earlier = earlier_signatures(session, machine)
        self._sends = any(step.sends() for step in machine.spec.transitions)
        self._router = None
        if options.state_column is not None:
            from inner_os.intake.states import Router

            self._router = Router(session, machine, log, options.prefer)

    def warnings(self) -> Iterator[str]:
        if self._machine.backdate is not None:
            yield (
                f'an import is exempt from "backdate", and {self._machine.name} would have refused '
                f"{counted(self._backdated, 'row')} of it as too far back"
            )
        for name in sorted({name for *_, name in known_targets(self._machine)}):
            target = self._session.stored(name)
            if name != self._machine.name and target and target.backdate is not None:
                yield f'the commands that an import sends are exempt from the "backdate" of {name}'
        if self._unattributed:
            yield self._log.without_actor(self._unattributed, self._actor)
        if self._read_otherwise:
            yield (
                f"{counted(self._read_otherwise, 'row')} already there, as an earlier import read "
                "the columns; what is stored keeps the time and the actor that it was given then"
            )
        if self._unmoved:
            yield f"{counted(self._unmoved, 'row')} left out, as the case was in that state already"

    def take(self, cases: list[Case]) -> None:
        session, machine, router = self._session, self._machine, self._router
        streams = [f"{machine.name}/{case}" for case, _, _ in cases]
        touched = session.touched(machine.name, streams)
        for stream, (_, rows, raws) in zip(streams, cases, strict=True):
            marks = state_fingerprints(rows) if router else fingerprints(rows)
            known, passed = self._sort_out(stream, rows, raws, marks) if stream in touched else _NEW
            idle = router.begin(stream, {n: marks[n] for n in known}, rows) if router else set()
            self._report.duplicates += len(known)
            if known or passed or idle:
                self._leave_out(len(idle))
                late = [rows[number] for number in sorted(passed - known - idle)]
                self._count(stream, late, [self._refusal(stream, [OUT_OF_ORDER])] * len(late))
                rest = sorted(set(range(len(rows))) - passed - known - idle)
                rows, marks = [rows[n] for n in rest], [marks[n] for n in rest]
            if router:
                self._follow(router, stream, rows, marks)
            else:
                self._submit(stream, rows, marks)
        if isinstance(session, Trial):
            session.forget(streams, heads=not self._sends)

    def _sort_out(
        self, stream: str, rows: list[Row], raws: list[Raw], marks: list[str]
    ) -> tuple[Set[int], Set[int]]:
        """The numbers of the rows that are stored, and of those that have had their turn."""
        stored = stored_rows(self._session, stream)
        known = set(recognised(stored, rows, marks, [] if self._router else self._earlier))
        # Times often tie, so only the file's order shows that an earlier row had its turn.
        passed = set(range(max(known, default=0)))
        for former in self._log.former_rows(raws) if stored and len(known) < len(rows) else ():
            found, before = formerly_stored(stored, rows, former, self._earlier)
            self._read_otherwise += len(found - known)
            known, passed = known | found, passed | before
        return known, passed

    def _submit(self, stream: str, rows: list[Row], marks: list[str]) -> None:
        calls = [
            Call(trigger, args, who or self._actor, at, True, mark)
            for (_, trigger, args, at, who), mark in zip(rows, marks, strict=True)
        ]
        outcomes: list[Answer] = []
        while (first := len(outcomes)) < len(calls):
            request = Submit(stream, calls[first : first + _ROWS_A_BATCH])
            outcomes += self._session.execute(request)[0]
        self._count(stream, rows, outcomes)

    def _follow(self, router: Router, stream: str, rows: list[Row], marks: list[str]) -> None:
        """Which command a row is depends on where the last one has left the instance."""
        taken, outcomes = [], list[Answer]()
        for row, mark in zip(rows, marks, strict=True):
            if (call := router.call(stream, row, row.actor or self._actor, mark)) is None:
                self._leave_out(1)
                continue
            taken.append(row)
            if isinstance(call, list):
                outcomes.append(self._refusal(stream, call))
                continue
            outcomes += self._session.execute(Submit(stream, (call,)))[0]
            if type(event := outcomes[-1]) is Applied:
                router.took(event)
        self._count(stream, taken, outcomes)

    def _leave_out(self, count: int) -> None:
        self._unmoved += count
        self._report.left_out += count

    def _refusal(self, stream: str, reasons: list[str]) -> Refused:
        instance = self._session.snapshot(stream) or self._machine.new_instance()
        return refusal(self._machine, stream, instance, reasons)

    def _count(self, stream: str, rows: list[Row], outcomes: Sequence[Answer]) -> None:
        machine, report, applied = self._machine, self._report, 0
        for row, outcome in zip(rows, outcomes, strict=True):
            if type(outcome) is Applied:
                applied += 1
            elif isinstance(outcome, Refused):
                case, why = stream.partition("/")[2], outcome.reasons
                report.refusals.append(RefusedRow(case, row.trigger, outcome.state, why, row.line))
                report.refused += 1
                continue
            else:
                report.proposed += 1
            if row.actor is None:
                self._unattributed += 1
        if machine.backdate is not None:
            taken = (row.at for row, outcome in zip(rows, outcomes, strict=True) if outcome)
            now = self._session.now
            self._backdated += sum(bool(at and too_far_back(machine, at, now)) for at in taken)
        report.applied += applied
        report.instances += bool(applied)
