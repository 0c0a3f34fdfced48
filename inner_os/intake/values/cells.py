"""One row's cells as a command: its trigger, typed arguments, time and actor."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.intake.columns import TIME, Columns, column_named
from inner_os.intake.layout import Layout, Unreadable, text_at
from inner_os.intake.options import LogOptions
from inner_os.intake.values.numbers import NumberReader
from inner_os.intake.values.times import TimeReader, iso_time
from inner_os.machine import Machine
from inner_os.machine.arguments import SpeltFloat, read_value
from inner_os.machine.days import zone_named
from inner_os.machine.model import make
from inner_os.machine.values import Fields
from inner_os.text import checked_name, show, unknown

_TIME_TYPES = ("date", "datetime")
_NUMBER_TYPES = ("int", "float", "decimal")
_SHEET_ERRORS = frozenset(("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"))
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]{2}")

# A line's number, its layout, and its cells.
Line = tuple[int, Layout, Sequence[Any]]
# An argument's name, its type, and a place where it may be. The nearest place comes first.
_Slot = tuple[str, str, int]


class Row(NamedTuple):
    """`at` and `actor` are None where the file gives none."""

    line: int
    trigger: str
    args: Fields
    at: datetime | None
    actor: str | None


class Inconsistent(Exception):
    """The survey found a fault, in a row other than the one being read."""


def checked_id(text: str, what: str) -> str:
    """A spreadsheet gives different ids the same text in two ways, and they must not merge."""
    if text in _SHEET_ERRORS:
        raise BadInput(f"{what} is {text}, a spreadsheet's error")
    if "+" in text and _ROUNDED.fullmatch(text):
        raise BadInput(
            f"{what} is {text}, a long number that a spreadsheet has rounded; "
            "export it again with that column as text"
        )
    return checked_name(text, what)


class CellReader:
    """`whole_file` is only called if a time or a number is not plain."""

    def __init__(
        self,
        machine: Machine,
        options: LogOptions,
        columns: Columns,
        whole_file: Callable[[], Iterable[Line]],
    ) -> None:
        self._machine = machine
        self._columns = columns
        self._whole_file = whole_file
        self._times = TimeReader(zone_named(options.zone), options.day_first)
        self._numbers = NumberReader(options.decimal_comma)
        self._surveyed = False
        self._actors = {""}
        self._slots: dict[tuple[Layout, str], list[_Slot] | None] = {}

    def row(self, line: int, layout: Layout, cells: Sequence[Any]) -> Row:
        trigger, actor, time = layout.texts_in(cells)
        try:
            slots = self._slots[layout, trigger]
        except KeyError:
            slots = self._slots[layout, trigger] = self._find_slots(layout, trigger)
        if actor not in self._actors:
            self._actors.add(checked_id(actor, "the actor"))
        at = None
        if TIME in self._columns.found:
            if not time:
                raise BadInput(f"it has no time in {show(self._columns.found[TIME])}")
            if (at := iso_time(time)) is None or at.tzinfo is not UTC:
                at = self._time(time).astimezone(UTC)
        args: Fields = {}
        if slots is not None:
            # Short ASCII text and whole numbers, one for each argument, need no second look.
            plain = 0
            for name, kind, place in slots:
                if name in args or (value := cells[place]) is None:
                    continue
                if type(value) is not str:
                    args[name] = _not_text(name, kind, value)
                elif kind == "int" and value.isascii() and value.isdigit() and len(value) < 19:
                    args[name], plain = int(value), plain + 1
                elif kind == "str" and value.strip():
                    args[name], plain = value, plain + (value.isascii() and len(value) < 1000)
                elif value.strip():
                    args[name] = self._read(name, kind, value)
            machine = self._machine
            if machine.classes or not plain == len(machine.commands[trigger]) < 100:
                args = machine.arguments(trigger, args)
        return make(Row, (line, trigger, args, at, actor or None))

    def _find_slots(self, layout: Layout, trigger: str) -> list[_Slot] | None:
        """None if the trigger takes no arguments."""
        if not (signature := self._machine.commands.get(checked_name(trigger, "the activity"))):
            return None
        for name in layout.nested:
            if not column_named(name, signature):
                raise BadInput(f"{show(trigger)}: {unknown('argument', name, signature)}")
        return [
            (name, declared.removesuffix("?"), place)
            for name, declared in signature.items()
            for place in layout.arguments[name]
        ]

    def _read(self, name: str, kind: str, text: str) -> Any:
        if kind in _NUMBER_TYPES:
            if not text.isdigit():
                self._survey()
                text = self._numbers.plain(text)
        elif kind in _TIME_TYPES:
            moment = self._time(text.strip())
            return moment.date() if kind == "date" else moment
        return read_value(name, kind, text)

    def _time(self, text: str) -> datetime:
        if (moment := iso_time(text)) is None:
            self._survey()
            return self._times.read(text)
        return moment if moment.tzinfo else self._times.in_zone(moment)

    def _survey(self) -> None:
        """Only the whole file says how its dates and numbers are spelt."""
        if self._surveyed:
            return
        self._surveyed = True
        self._numbers.may_have_decimal_commas = self._columns.separator in (";", "\t")
        for line, layout, cells in self._whole_file():
            try:
                self._observe(layout, cells)
            except BadInput as error:
                raise Inconsistent(f"line {line}: {error}") from None

    def _observe(self, layout: Layout, cells: Sequence[Any]) -> None:
        self._times.observe(layout.time_in(cells))
        for name, kind in self._machine.commands.get(text_at(layout.activity, cells), {}).items():
            for value in (cells[place] for place in layout.arguments[name]):
                if isinstance(value, str) and kind.startswith(_TIME_TYPES):
                    self._times.observe(value)
                elif isinstance(value, str) and kind.startswith(_NUMBER_TYPES):
                    self._numbers.observe(value)


def _not_text(name: str, kind: str, value: Any) -> Any:
    """A number, a list or the like, as JSON and workbooks have them."""
    if type(value) is Unreadable:
        raise BadInput(value.why)
    spelt = type(value) is SpeltFloat and kind in (*_NUMBER_TYPES, "str")
    return read_value(name, kind, value.text) if spelt else value
