"""A log file as commands: each case's rows, typed and in time order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, CASE, TIME, Columns, column_named
from inner_os.intake.delimited import delimited_records
from inner_os.intake.grouping import Groups
from inner_os.intake.json_lines import SpeltFloat, json_records
from inner_os.intake.layout import Layout, Record, text_at
from inner_os.intake.numbers import NumberReader
from inner_os.intake.options import LogOptions
from inner_os.intake.source import CHUNK, Source, name_of, open_source
from inner_os.intake.times import TimeReader, iso_time
from inner_os.intake.xes import xes_records
from inner_os.machine import Machine
from inner_os.machine.arguments import read_value
from inner_os.machine.days import zone_named
from inner_os.machine.model import make
from inner_os.machine.values import Fields
from inner_os.text import checked_name, show, unknown

# About 80 MB of cells. A row counts as its characters, and this many more for what holds them.
HELD_CHARACTERS = 12_000_000
_CHARACTERS_A_ROW = 60
_TIME_TYPES = ("date", "datetime")
_NUMBER_TYPES = ("int", "float", "decimal")

# A line's number, its layout's number, and its cells.
_Raw = tuple[int, int, Sequence[Any]]


class Row(NamedTuple):
    """`at` and `actor` are None where the file gives none."""

    line: int
    trigger: str
    args: Fields
    at: datetime | None
    actor: str | None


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
        from inner_os.intake.workbook import workbook_records

        return workbook_records(source.workbook, columns, sheet)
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
        self._machine = machine
        self._sheet = options.sheet
        self._groups = groups
        self._arguments = {name for args in machine.commands.values() for name in args}
        self._columns = Columns(options, machine.name, self._arguments)
        self._times = TimeReader(zone_named(options.zone), options.day_first)
        self._numbers = NumberReader(options.decimal_comma)
        self._layouts: list[Layout] = []
        self._surveyed = False
        self._checked_names: set[str] = set(machine.commands)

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
        self._numbers.may_have_decimal_commas = self._columns.separator == ";"

    def cases(self) -> Iterator[tuple[str, list[Row]]]:
        """After a row that cannot be read, the rest are only searched for an earlier one."""
        timed = TIME in self._columns.found
        fault: tuple[int, str] | None = None
        for case, raws in self._groups:
            rows, line = [], raws[0][0]
            try:
                checked_name(case, "the case")
                for line, number, cells in raws:
                    rows.append(self._typed(line, self._layouts[number], cells, timed))
            except _Inconsistent as error:
                raise BadInput(f"{self._name}: {error}") from None
            except BadInput as error:
                fault = min(fault or (line, str(error)), (line, str(error)))
            if fault is None:
                # The sort is stable, so rows with the same time stay in file order.
                yield case, sorted(rows, key=itemgetter(3)) if timed else rows
        if fault:
            raise BadInput("{}: line {}: {}".format(self._name, *fault))

    def _learn(self, names: tuple[str, ...]) -> int:
        self._columns.learn(names)
        self._columns.demand(CASE, ACTIVITY)
        self._layouts.append(Layout(self._columns, names, self._arguments))
        return len(self._layouts) - 1

    def _typed(self, line: int, layout: Layout, cells: Sequence[Any], timed: bool) -> Row:
        trigger, actor = text_at(layout.activity, cells), text_at(layout.actor, cells)
        if trigger not in self._checked_names:
            self._checked_names.add(checked_name(trigger, "the activity"))
        if actor and actor not in self._checked_names:
            self._checked_names.add(checked_name(actor, "the actor"))
        at = None
        if timed:
            if not (text := layout.time_in(cells)):
                raise BadInput(f"it has no time in {show(self._columns.found[TIME])}")
            at = self._time(text).astimezone(UTC)
        args: Fields = {}
        if signature := self._machine.commands.get(trigger):
            for name in layout.nested:
                if not column_named(name, signature):
                    raise BadInput(f"{show(trigger)}: {unknown('argument', name, signature)}")
            for name, kind in signature.items():
                for place in layout.arguments[name]:
                    value = cells[place]
                    if value is not None and (type(value) is not str or value.strip()):
                        args[name] = self._value(name, kind, value)
                        break
            args = self._machine.arguments(trigger, args)
        return make(Row, (line, trigger, args, at, actor or None))

    def _value(self, name: str, declared: str, value: Any) -> Any:
        kind = declared.removesuffix("?")
        if type(value) is not str:
            spelt = type(value) is SpeltFloat and kind in (*_NUMBER_TYPES, "str")
            return read_value(name, kind, value.text) if spelt else value
        if kind == "str":
            return value
        if kind in _TIME_TYPES:
            moment = self._time(value.strip())
            return moment.date() if kind == "date" else moment
        if kind in _NUMBER_TYPES and not value.isdigit():
            self._survey()
            value = self._numbers.plain(value)
        return read_value(name, kind, value)

    def _time(self, text: str) -> datetime:
        if (moment := iso_time(text)) is None:
            self._survey()
            return self._times.read(text)
        return moment if moment.tzinfo else self._times.in_zone(moment)

    def _survey(self) -> None:
        """Only the whole file says how its dates and numbers are spelt, unless they are plain."""
        if self._surveyed:
            return
        self._surveyed = True
        for _, raws in self._groups:
            for line, number, cells in raws:
                try:
                    self._observe(self._layouts[number], cells)
                except BadInput as error:
                    raise _Inconsistent(f"line {line}: {error}") from None

    def _observe(self, layout: Layout, cells: Sequence[Any]) -> None:
        self._times.observe(layout.time_in(cells))
        for name, kind in self._machine.commands.get(text_at(layout.activity, cells), {}).items():
            for value in (cells[place] for place in layout.arguments[name]):
                if isinstance(value, str) and kind.startswith(_TIME_TYPES):
                    self._times.observe(value)
                elif isinstance(value, str) and kind.startswith(_NUMBER_TYPES):
                    self._numbers.observe(value)


class _Inconsistent(Exception):
    """The survey found a fault, in a row other than the one being read."""
