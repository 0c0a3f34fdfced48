"""A log file as commands: each case's rows, typed and in time order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from operator import attrgetter
from sys import intern
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, ACTOR, CASE, TIME, Columns, column_named
from inner_os.intake.delimited import Record, delimited_records
from inner_os.intake.json_lines import SpeltFloat, json_records
from inner_os.intake.layout import Layout
from inner_os.intake.numbers import NumberReader
from inner_os.intake.options import LogOptions
from inner_os.intake.source import CHUNK, Source, open_source
from inner_os.intake.times import TimeReader
from inner_os.intake.xes import xes_records
from inner_os.machine import Machine
from inner_os.machine.arguments import read_value
from inner_os.machine.days import zone_named
from inner_os.machine.values import Fields
from inner_os.text import checked_name, show, unknown

_TIME_TYPES = ("date", "datetime")
_NUMBER_TYPES = ("int", "float", "decimal")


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
        return Log(reader.finish(), reader.columns.used())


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
    """A row before its dates and numbers are read: only the whole file says how they are spelt."""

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
        self.numbers = NumberReader(options.decimal_comma)
        self.cases: dict[str, list[_Cells]] = {}
        self.layouts: dict[tuple[str, ...], Layout] = {}

    def take(self, line: int, cells: Mapping[str, Any]) -> None:
        try:
            layout = self.layouts.get(tuple(cells)) or self._learn(cells)
            case, trigger = layout.text(CASE, cells), layout.text(ACTIVITY, cells)
            if case not in self.cases:
                self.cases[checked_name(case, "the case")] = []
            if trigger not in self.machine.commands:
                checked_name(trigger, "the activity")
            self.times.observe(at := layout.time(cells))
            actor = layout.text(ACTOR, cells)
            row = _Cells(
                line,
                intern(trigger),
                self._argument_cells(trigger, layout, cells),
                at,
                intern(checked_name(actor, "the actor")) if actor else None,
            )
        except BadInput as error:
            raise BadInput(f"line {line}: {error}") from None
        self.cases[case].append(row)

    def finish(self) -> dict[str, list[Row]]:
        if self.cases:
            self.columns.demand()
        self.numbers.may_have_decimal_commas = self.columns.separator == ";"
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
                rows.sort(key=attrgetter("at"))
        if faults:
            raise BadInput("line {}: {}".format(*min(faults)))
        return cases

    def _learn(self, cells: Mapping[str, Any]) -> Layout:
        self.columns.learn(cells)
        self.columns.demand(CASE, ACTIVITY)
        layout = self.layouts[tuple(cells)] = Layout(self.columns, cells, self.arguments)
        return layout

    def _argument_cells(
        self, trigger: str, layout: Layout, cells: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        signature = self.machine.commands.get(trigger, {})
        for name in layout.nested if signature else ():
            if not column_named(name, signature):
                raise BadInput(f"{show(trigger)}: {unknown('argument', name, signature)}")
        values = []
        for name, kind in signature.items():
            values.append(value := layout.argument(name, cells))
            if isinstance(value, str) and kind.startswith(_TIME_TYPES):
                self.times.observe(value)
            elif isinstance(value, str) and kind.startswith(_NUMBER_TYPES):
                self.numbers.observe(value)
        return tuple(values)

    def _typed(self, cells: _Cells, *, timed: bool) -> Row:
        if timed and not cells.at:
            raise BadInput(f"it has no time in {show(self.columns.found[TIME])}")
        at = self.times.read(cells.at).astimezone(UTC) if timed else None
        args: Fields = {}
        if (signature := self.machine.commands.get(cells.trigger)) is not None:
            for (name, kind), value in zip(signature.items(), cells.args, strict=True):
                if value is not None:
                    args[name] = self._argument(name, kind.removesuffix("?"), value)
            args = self.machine.arguments(cells.trigger, args)
        return Row(cells.line, cells.trigger, args, at, cells.actor)

    def _argument(self, name: str, kind: str, value: Any) -> Any:
        if type(value) is SpeltFloat and kind in _NUMBER_TYPES:
            return read_value(name, kind, value.text)
        if not isinstance(value, str):
            return value
        if kind in _TIME_TYPES:
            moment = self.times.read(value.strip())
            return moment.date() if kind == "date" else moment
        return read_value(name, kind, self.numbers.plain(value) if kind in _NUMBER_TYPES else value)
