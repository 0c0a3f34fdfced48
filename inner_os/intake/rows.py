"""A log file as commands: each case's rows, typed and in time order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import product
from typing import NamedTuple

from attrs import evolve

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, ACTOR, CASE, TIME, Columns, own, place_of
from inner_os.intake.formats.detection import records_of
from inner_os.intake.formats.source import Source, open_source
from inner_os.intake.layout import MOST_COLUMNS, TOO_WIDE, Raw, text_at
from inner_os.intake.lifecycle import Lifecycle
from inner_os.intake.options import LogOptions
from inner_os.intake.sample import Doubt, Sample
from inner_os.intake.selection import Selection
from inner_os.intake.survey import Survey
from inner_os.intake.time_survey import TimeSurvey
from inner_os.intake.values.cells import CellReader, Inconsistent, Row, checked_id
from inner_os.intake.values.missing import NO_VALUE
from inner_os.machine import Machine
from inner_os.machine.days import zone_named
from inner_os.store.scratch import Groups
from inner_os.text import counted, listed, show
from inner_os.unpacking import name_of

# About 80 MB of cells. A row counts as its characters, and this many more for what holds them.
HELD_CHARACTERS = 12_000_000
_CHARACTERS_A_ROW = 60
_ROWS_A_LOOK = 1000
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 1000, 4_000_000

# Its id, its rows, and its cells in file order, also those of rows that are left out.
Case = tuple[str, list[Row], list[Raw]]
# A case's rows in each way that an earlier import may have read them.
Readings = Callable[[list[Raw]], list[list[Row]]]


class Stored(NamedTuple):
    """How many rows a journal has in such a reading, in how many cases, and of how many."""

    rows: int = 0
    cases: int = 0
    all_cases: int = 0


Lookup = Callable[[Iterable[tuple[str, list[Raw]]], Readings], Stored]


@contextmanager
def read_log(
    path: str | os.PathLike[str],
    machine: Machine,
    options: LogOptions,
    progress: Callable[[int, int], None],
    lookup: Lookup = lambda cases, read: Stored(),
) -> Iterator[Log]:
    """Read a file whole. A row that cannot be read is BadInput, here or from `Log.cases`."""
    with ExitStack() as stack:
        log = Log(name_of(path), machine, options, stack)
        with open_source(path) as source:
            log.gather(source, progress)
            log.choose_columns(lookup, source.characters)
        yield log


class Log:
    """`rows` counts all in the file. The other counts are whole once `cases` has ended."""

    reader: CellReader

    def __init__(self, name: str, machine: Machine, options: LogOptions, stack: ExitStack) -> None:
        # A misspelt zone fails now, and not after a long read.
        zone_named(options.zone)
        self.name, self.rows = name, 0
        self._machine, self._options, self._stack = machine, options, stack
        self._arguments = {name for args in machine.commands.values() for name in args}
        self._columns = Columns(options, machine.name, self._arguments)
        self._groups = stack.enter_context(closing(Groups[Raw]()))
        self._shapes: list[tuple[str, ...]] = []
        self._sample: list[Raw] = []
        sample = Sample(self._columns, self._shapes, self._sample)
        self._survey = Survey(self._columns, sample)
        self._times = TimeSurvey(self._columns, sample, options.zone)
        self._selection = Selection(options.only)
        self._lifecycle = Lifecycle(sample)
        self._without_case = 0
        self._remarks: list[str] = []

    @property
    def columns(self) -> dict[str, str]:
        return self._columns.used()

    @property
    def left_out(self) -> int:
        return self._selection.left_out + self._lifecycle.left_out.total()

    def warnings(self) -> list[str]:
        found = list(self._remarks)
        if self._sample and TIME not in self._columns.found:
            found.append("no column holds the time, so rows are dated now; --at-column names one")
        if count := self._without_case:
            found.append(
                f"{counted(count, 'row')} with nan, NULL or the like in "
                f"{show(self.columns[CASE])}, which is taken for a case's name"
            )
        if count := self.reader.ties_in_reverse:
            found.append(
                f"the newest row comes first in {counted(count, 'case')} with tied times, and ties "
                "are taken in file order; export the oldest first if that order is wrong"
            )
        return [*found, *self._lifecycle.warnings()]

    def without_actor(self, count: int, importer: str) -> str:
        said = f"{counted(count, 'row')} put down to {importer}"
        if column := self.columns.get(ACTOR):
            return f"{said}, with no actor in {show(column)}"
        return f"{said}, as no column holds the actor; --actor-column names one"

    def gather(self, source: Source, progress: Callable[[int, int], None]) -> None:
        shapes: dict[tuple[str, ...], tuple[int, int | None]] = {}
        held, spilt_at, count, last = self._groups.held, 0, 0, None
        # The row, and the size, at which to look up from the rows next.
        due = room = 0
        records = records_of(source, self._columns, self._options)
        for count, (line, names, cells) in enumerate(
            self._selection.of(records) if self._options.only else records, 1
        ):
            try:
                if names is not last:
                    last = names
                    shape, place = shapes.get(names) or shapes.setdefault(names, self._learn(names))
                case = None if place is None else cells[place]
                case = case.strip() if type(case) is str else text_at(place, cells)
                held[case].append(raw := (line, shape, cells))
            except BadInput as error:
                raise BadInput(f"line {line}: {error}") from None
            if count < due and source.characters < room:
                continue
            if (size := source.characters + count * _CHARACTERS_A_ROW) - spilt_at > HELD_CHARACTERS:
                self._groups.spill()
                spilt_at = size
            if count <= _SAMPLE_ROWS and (size < _SAMPLE_CHARACTERS or count == 1):
                self._sample.append(raw)
            if count % _ROWS_A_LOOK == 1:
                progress(source.bytes_read(), source.size)
            due = (
                count + 1
                if count < _SAMPLE_ROWS
                else count + _ROWS_A_LOOK - (count - 1) % _ROWS_A_LOOK
            )
            room = spilt_at + HELD_CHARACTERS - count * _CHARACTERS_A_ROW
        self.rows = count + self._selection.left_out
        if count:
            self._columns.demand()

    def _learn(self, names: tuple[str, ...]) -> tuple[int, int | None]:
        """Their number, and the place of the case."""
        if len(names) > MOST_COLUMNS:
            raise BadInput(TOO_WIDE)
        self._columns.learn(names)
        self._columns.demand(CASE, ACTIVITY)
        self._shapes.append(names)
        # For the others too, since that shows which key of an object stands for it.
        places = [self._columns.place(role, names) for role in (CASE, ACTIVITY, TIME, ACTOR)]
        return len(self._shapes) - 1, places[0]

    def choose_columns(self, lookup: Lookup, characters: int) -> None:
        survey = self._survey
        if self._sample:
            survey.choose_classifier(self._machine.commands)
            survey.choose_old_state()
            is_unique = not self._selection.id_repeats and survey.may_be_row_ids()
            if is_unique and all(len(raws) == 1 for _, raws in self._groups):
                self._choose_case(lookup, characters)
            for choose in (self._times.choose, survey.choose_actor):
                try:
                    choose()
                except Doubt as doubt:
                    stored = lookup(self._groups, self._all_readings)
                    if 2 * stored.cases <= stored.all_cases:
                        raise
                    self._remarks.append(f"read as when it was imported before, though {doubt}")
            self._lifecycle.choose(self._columns, self._options)
        self.reader = self._reader(self._columns, formerly=False)

    def _choose_case(self, lookup: Lookup, characters: int) -> None:
        """For a file in which `id` never repeats."""
        survey, alone = (
            self._survey,
            f"each row is a case of its own, by {show(self.columns[CASE])}",
        )
        if not (ids := survey.other_ids()):
            self._remarks += [f"{alone}; --id names another column"] * (len(self._sample) > 1)
            return

        def stored_by(name: str) -> int:
            with suppress(BadInput), closing(self._regrouped(name, characters)) as groups:
                return lookup(groups, self._all_readings).rows
            return 0

        # Row 1 may look stored only because there is an order 1.
        if (stored := lookup(self._groups, self._all_readings).rows) and all(
            stored > stored_by(name) for name in ids
        ):
            self._remarks.append(
                f"{alone}, as when the file was imported before; if the case is in "
                f"{listed(map(show, ids), 'or')}, say so with --id"
            )
            return
        name, bare = survey.case_among(ids, self._raws()), self.columns[CASE]
        self._remarks.append(
            f"the case is {show(name)}, as {show(bare)} never repeats; --id names another"
        )
        self._columns.found[CASE] = name
        self._groups = self._regrouped(name, characters)

    def _regrouped(self, name: str, characters: int) -> Groups[Raw]:
        places = [place_of(name, names) if name in names else None for names in self._shapes]
        groups = self._stack.enter_context(closing(Groups[Raw]()))
        most = HELD_CHARACTERS // (characters // self.rows + _CHARACTERS_A_ROW) + 1
        for count, raw in enumerate(self._raws(), 1):
            try:
                groups.held[text_at(places[raw[1]], raw[2])].append(raw)
            except BadInput as error:
                raise BadInput(f"line {raw[0]}: {error}") from None
            if count % most == 0:
                groups.spill()
        return groups

    def cases(self) -> Iterator[Case]:
        """After a row that cannot be read, the rest are only searched for an earlier one."""
        read, in_order = self.reader.rows, self.reader.in_order
        fault: tuple[int, str] | None = None
        for case, raws in self._groups:
            if not (taken := self._lifecycle.steps(raws)):
                continue
            if case in NO_VALUE:
                self._without_case += len(taken)
            rows: list[Row] = []
            try:
                checked_id(case, "the case")
                rows.extend(read(taken))
            except Inconsistent as error:
                raise BadInput(f"{self.name}: {error}") from None
            except BadInput as error:
                found = taken[len(rows)][0], str(error)
                fault = min(fault or found, found)
            if fault is None:
                yield case, in_order(rows), raws
        if fault:
            raise BadInput("{}: line {}: {}".format(self.name, *fault))

    def _raws(self) -> Iterator[Raw]:
        return (raw for _, raws in self._groups for raw in raws)

    def _reader(self, columns: Columns, *, formerly: bool) -> CellReader:
        machine, options = self._machine, self._options
        return CellReader(machine, options, columns, self._shapes, self._raws, formerly=formerly)

    # How an earlier import may have read the file

    def former_rows(self, raws: list[Raw]) -> list[list[Row]]:
        """A case's rows in each former reading that may differ from this one."""
        is_odd = self.reader.has_departed or self._lifecycle.left_out
        return _readings(self._former_readers if is_odd else self._other_readers, raws)

    def _all_readings(self, raws: list[Raw]) -> list[list[Row]]:
        return _readings(self._former_readers, raws)

    @cached_property
    def _other_readers(self) -> list[CellReader]:
        def places(reader: CellReader) -> list[object]:
            return [layout.places for layout in reader.layouts]

        return [each for each in self._former_readers if places(each) != places(self.reader)]

    @cached_property
    def _former_readers(self) -> list[CellReader]:
        """By names alone, as the first release did, and with or without the flags given now."""
        options, readers = self._options, []
        flags = (dict.fromkeys([name, None]) for name in (options.at_column, options.actor_column))
        for time, actor in () if self._columns.of_states else product(*flags):
            given = evolve(options, at_column=time, actor_column=actor)
            columns = Columns(given, self._machine.name, self._arguments)
            columns.separator = self._columns.separator
            with suppress(BadInput):
                for names in self._shapes:
                    columns.learn(own(names))
                columns.demand(ACTIVITY)
                columns.demand()
                if len(columns.named_like_times) < 2:
                    readers.append(self._reader(columns, formerly=True))
        return readers


def _readings(readers: list[CellReader], raws: list[Raw]) -> list[list[Row]]:
    found = []
    for reader in readers:
        with suppress(BadInput, Inconsistent):
            found.append(reader.in_order(list(reader.rows(raws))))
    return found
