"""A log file as commands: each case's rows, typed and in time order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from sys import intern
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, ACTOR, CASE, TIME, Columns, column_named
from inner_os.intake.delimited import Record, delimited_records
from inner_os.intake.json_lines import SpeltFloat, json_records
from inner_os.intake.options import LogOptions
from inner_os.intake.source import CHUNK, Source, open_source
from inner_os.intake.times import CLOCK_ONLY, TimeReader
from inner_os.intake.xes import xes_records
from inner_os.machine import Machine
from inner_os.machine.arguments import read_value
from inner_os.machine.days import zone_named
from inner_os.machine.values import Fields
from inner_os.text import checked_name, show

_TIME_TYPES = ("date", "datetime")


class Row(NamedTuple):
    """`at` and `actor` are None where the file gives none."""

    line: int
    trigger: str
    args: Fields
    at: datetime | None
    actor: str | None


class Log(NamedTuple):
    cases: dict[str, list[Row]]
    columns: dict[str, str]


def read_log(
    path: str | os.PathLike[str],
    machine: Machine,
    options: LogOptions,
    progress: Callable[[int, int], None],
) -> Log:
    """The whole file, or BadInput with the line of the first row that cannot be read."""
    reader = _RowReader(machine, options)
    with open_source(path) as source:
        for count, (line, cells) in enumerate(_records(source, reader.columns)):
            if not count % 1000:
                progress(source.bytes_read(), source.size)
            reader.take(line, cells)
        return Log(reader.finish(), reader.columns.found)


def _records(source: Source, columns: Columns) -> Iterator[Record]:
    # By content, since standard input has no name and extensions often lie.
    start = ""
    while not start and (chunk := source.text.read(CHUNK)):
        start = chunk.lstrip()
    if not start:
        raise BadInput("it is empty")
    if start.startswith("<"):
        return xes_records(source)
    if start.startswith("{") or "".join(start[:100].split()).startswith("[{"):
        return json_records(source)
    return delimited_records(source, columns)


class _Cells(NamedTuple):
    """A row before its dates are read: only the whole file can say how they are ordered."""

    line: int
    trigger: str
    args: tuple[Any, ...]
    at: str
    actor: str | None


class _RowReader:
    def __init__(self, machine: Machine, options: LogOptions) -> None:
        self.machine = machine
        self.arguments = {name for args in machine.commands.values() for name in args}
        self.columns = Columns(options, machine.name, self.arguments)
        self.times = TimeReader(zone_named(options.zone), options.day_first)
        self.cases: dict[str, list[_Cells]] = {}
        self.argument_columns: dict[str, str] = {}
        # Some logs give the date and the time of day a column each.
        self.date_column: str | None = None
        self.clock_column: str | None = None

    def take(self, line: int, cells: Mapping[str, Any]) -> None:
        try:
            if not cells.keys() <= self.columns.seen.keys():
                self._learn(cells)
            found = self.columns.found
            case, trigger = _text(cells.get(found[CASE])), _text(cells.get(found[ACTIVITY]))
            if case not in self.cases:
                self.cases[checked_name(case, "the case")] = []
            if trigger not in self.machine.commands:
                checked_name(trigger, "the activity")
            actor = _text(cells.get(found.get(ACTOR, "")))
            row = _Cells(
                line,
                intern(trigger),
                self._argument_cells(trigger, cells),
                self._time_text(cells) if TIME in found else "",
                intern(checked_name(actor, "the actor")) if actor else None,
            )
        except BadInput as error:
            raise BadInput(f"line {line}: {error}") from None
        self.cases[case].append(row)

    def finish(self) -> dict[str, list[Row]]:
        if self.cases:
            self.columns.demand()
        timed = TIME in self.columns.found
        cases: dict[str, list[Row]] = {}
        faults = []
        for case in list(self.cases):
            rows = cases[case] = []
            for cells in self.cases.pop(case):
                try:
                    rows.append(self._typed(cells, timed=timed))
                except BadInput as error:
                    faults.append((cells.line, str(error)))
                    break
            if timed:
                # Stable, so rows with the same time stay in file order.
                rows.sort(key=lambda row: row.at or datetime.min.replace(tzinfo=UTC))
        if faults:
            raise BadInput("line {}: {}".format(*min(faults)))
        return cases

    def _learn(self, cells: Mapping[str, Any]) -> None:
        self.columns.learn(cells)
        self.columns.demand(CASE, ACTIVITY)
        for name in self.arguments - self.argument_columns.keys():
            for spelling in (f"args:{name}", name, f"case:{name}"):
                if column := column_named(spelling, cells):
                    self.argument_columns[name] = column
                    break
        self.date_column = self.date_column or column_named("date", cells)
        self.clock_column = self.clock_column or column_named("time", cells)

    def _time_text(self, cells: Mapping[str, Any]) -> str:
        column = self.columns.found[TIME]
        text = _text(cells.get(column))
        if self.date_column and column in (self.date_column, self.clock_column):
            clock = _text(cells.get(self.clock_column or ""))
            if CLOCK_ONLY.match(clock):
                text = f"{_text(cells.get(self.date_column))} {clock}"
        self.times.observe(text)
        return text

    def _argument_cells(self, trigger: str, cells: Mapping[str, Any]) -> tuple[Any, ...]:
        values = []
        for name, kind in self.machine.commands.get(trigger, {}).items():
            value = cells.get(self.argument_columns.get(name, ""))
            if kind.startswith("date") and isinstance(value, str):
                self.times.observe(value)
            values.append(value)
        return tuple(values)

    def _typed(self, cells: _Cells, *, timed: bool) -> Row:
        if timed and not cells.at:
            raise BadInput(f"it has no time in {show(self.columns.found[TIME])}")
        at = self.times.read(cells.at).astimezone(UTC) if timed else None
        args: Fields = {}
        if (signature := self.machine.commands.get(cells.trigger)) is not None:
            for (name, kind), value in zip(signature.items(), cells.args, strict=True):
                if value is not None and not (isinstance(value, str) and not value.strip()):
                    args[name] = self._argument(name, kind.removesuffix("?"), value)
            args = self.machine.arguments(cells.trigger, args)
        return Row(cells.line, cells.trigger, args, at, cells.actor)

    def _argument(self, name: str, kind: str, value: Any) -> Any:
        if not isinstance(value, str):
            return Decimal(value.text) if kind == "decimal" and type(value) is SpeltFloat else value
        if kind not in _TIME_TYPES:
            return read_value(name, kind, value)
        moment = self.times.read(value.strip())
        return moment.date() if kind == "date" else moment


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | dict | bool):
        raise BadInput(f"{show(value)} stands where a case, activity, time or actor should")
    return "" if value is None else getattr(value, "text", str(value))
