"""A log file as commands: each case's rows, typed and in time order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from operator import itemgetter
from typing import Any

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, CASE, TIME, Columns
from inner_os.intake.formats.delimited import delimited_records
from inner_os.intake.formats.json_lines import json_records
from inner_os.intake.formats.source import Source, open_source
from inner_os.intake.formats.xes import xes_records
from inner_os.intake.layout import MOST_COLUMNS, TOO_WIDE, Layout, Record, text_at
from inner_os.intake.options import LogOptions
from inner_os.intake.values.cells import CellReader, Inconsistent, Line, Row, checked_id
from inner_os.machine import Machine
from inner_os.store.scratch import Groups
from inner_os.unpacking import CHUNK, name_of

# About 80 MB of cells. A row counts as its characters, and this many more for what holds them.
HELD_CHARACTERS = 12_000_000
_CHARACTERS_A_ROW = 60

# A line's number, its layout's number, and its cells.
_Raw = tuple[int, int, Sequence[Any]]


@contextmanager
def read_log(
    path: str | os.PathLike[str],
    machine: Machine,
    options: LogOptions,
    progress: Callable[[int, int], None],
) -> Iterator[Log]:
    """Read a file whole. A row that cannot be read is BadInput, here or from `Log.cases`."""
    with closing(Groups[_Raw]()) as groups:
        log = Log(name_of(path), machine, options, groups)
        with open_source(path) as source:
            log.gather(source, progress)
        yield log


def _records(source: Source, columns: Columns, sheet: str | None) -> Iterator[Record]:
    # By content, since standard input has no name and extensions often lie.
    if source.workbook is not None:
        from inner_os.intake.formats.xlsx.records import workbook_records

        return workbook_records(source, source.workbook, columns, sheet)
    start = ""
    while not start and (chunk := source.text.read(CHUNK)):
        start = chunk.lstrip()
    if not start:
        raise BadInput("it is empty")
    if start.startswith("<"):
        return xes_records(source)
    if "".join(start[:100].split()).startswith("[{"):
        raise BadInput("it is a JSON array; JSON Lines has one object a line (jq -c '.[]')")
    return json_records(source) if start.startswith("{") else delimited_records(source, columns)


class Log:
    def __init__(self, name: str, machine: Machine, options: LogOptions, groups: Groups[_Raw]):
        self.rows = 0
        self._name = name
        self._sheet = options.sheet
        self._groups = groups
        self._arguments = {name for args in machine.commands.values() for name in args}
        self._columns = Columns(options, machine.name, self._arguments)
        self._layouts: list[Layout] = []
        self._reader = CellReader(machine, options, self._columns, self._lines)

    @property
    def columns(self) -> dict[str, str]:
        return self._columns.used()

    def gather(self, source: Source, progress: Callable[[int, int], None]) -> None:
        numbers: dict[tuple[str, ...], int] = {}
        held, spilt_at, count = self._groups.held, 0, 0
        for count, (line, names, cells) in enumerate(
            _records(source, self._columns, self._sheet), 1
        ):
            try:
                if (number := numbers.get(names)) is None:
                    number = numbers[names] = self._learn(names)
                held[text_at(self._layouts[number].case, cells)].append((line, number, cells))
            except BadInput as error:
                raise BadInput(f"line {line}: {error}") from None
            if (size := source.characters + count * _CHARACTERS_A_ROW) - spilt_at > HELD_CHARACTERS:
                self._groups.spill()
                spilt_at = size
            if count % 1000 == 1:
                progress(source.bytes_read(), source.size)
        self.rows = count
        if count:
            self._columns.demand()

    def cases(self) -> Iterator[tuple[str, list[Row]]]:
        """After a row that cannot be read, the rest are only searched for an earlier one."""
        timed = TIME in self._columns.found
        fault: tuple[int, str] | None = None
        for case, raws in self._groups:
            rows, line = [], raws[0][0]
            try:
                checked_id(case, "the case")
                for line, number, cells in raws:
                    rows.append(self._reader.row(line, self._layouts[number], cells))
            except Inconsistent as error:
                raise BadInput(f"{self._name}: {error}") from None
            except BadInput as error:
                fault = min(fault or (line, str(error)), (line, str(error)))
            if fault is None:
                # The sort is stable, so rows with the same time stay in file order.
                yield case, sorted(rows, key=itemgetter(3)) if timed else rows
        if fault:
            raise BadInput("{}: line {}: {}".format(self._name, *fault))

    def _learn(self, names: tuple[str, ...]) -> int:
        if len(names) > MOST_COLUMNS:
            raise BadInput(TOO_WIDE)
        self._columns.learn(names)
        self._columns.demand(CASE, ACTIVITY)
        self._layouts.append(Layout(self._columns, names, self._arguments))
        return len(self._layouts) - 1

    def _lines(self) -> Iterator[Line]:
        for _, raws in self._groups:
            yield from ((line, self._layouts[number], cells) for line, number, cells in raws)
