"""One row's cells as a command: its trigger, typed arguments, time and actor."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.intake.columns import TIME, Columns, column_named, own
from inner_os.intake.layout import Layout, Raw, Unreadable, is_nan, loose_text, text_at
from inner_os.intake.options import LogOptions
from inner_os.intake.values.missing import NO_VALUE, is_missing
from inner_os.intake.values.numbers import NumberReader
from inner_os.intake.values.times import TimeReader, iso_time, nanoseconds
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
_AT = itemgetter(3)
# An ISO 8601 time that is no longer than this has no digit past the microsecond.
_MICROSECONDS = len("2026-01-31T09:30:00.000000")

# An argument's name, its type, and a place where it may be. The nearest place comes first.
_Slot = tuple[str, str, int]
# A trigger's slots, and how many plain values spare a row the machine's own check.
_Plan = tuple[Sequence[_Slot], int]
_NO_ARGUMENTS: _Plan = (), 0


class Row(NamedTuple):
    """`at` and `actor` are None where the file gives none.

    In a log of states, `trigger` is the new state, and there are no `args` yet.
    """

    raw: Raw
    trigger: str
    args: Fields
    at: datetime | None
    actor: str | None

    @property
    def line(self) -> int:
        return self.raw[0]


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
    """`whole_file` is only called if a time or a number is not plain.

    `formerly` reads as the first release did. `has_departed` says that it would have read
    one of the cells so far otherwise.
    """

    def __init__(
        self,
        machine: Machine,
        options: LogOptions,
        columns: Columns,
        shapes: Iterable[tuple[str, ...]],
        whole_file: Callable[[], Iterable[Raw]],
        *,
        formerly: bool = False,
    ) -> None:
        arguments = {
            name: kind for args in machine.commands.values() for name, kind in args.items()
        }
        # A row with a state may have any trigger's arguments.
        self._any_trigger = arguments if columns.of_states else None
        self.layouts = [
            Layout(columns, own(names) if formerly else names, arguments, formerly=formerly)
            for names in shapes
        ]
        self.has_departed = False
        # Cases whose rows run from the newest to the oldest, but for ties.
        self.ties_in_reverse = 0
        self._machine = machine
        self._columns = columns
        self._formerly = formerly
        self._whole_file = whole_file
        self._times = TimeReader(zone_named(options.zone), options.day_first)
        self._numbers = NumberReader(options.decimal_comma)
        self._surveyed = self._may_have_nanoseconds = False
        self._is_timed = TIME in columns.found
        self._actors = {""}
        self._plans: list[dict[str, _Plan]] = [{} for _ in self.layouts]

    def row(self, raw: Raw, taking: str) -> Row:
        """A row with a state, as the trigger that it may stand for."""
        return next(self.rows([raw], taking))

    def rows(self, raws: Iterable[Raw], taking: str | None = None) -> Iterator[Row]:
        actors, is_timed, formerly, last = self._actors, self._is_timed, self._formerly, None
        for raw in raws:
            _, shape, cells = raw
            if shape != last:
                last, texts_in, plans = shape, self.layouts[shape].texts_in, self._plans[shape]
            if formerly:
                cells = [loose_text(cell) if is_nan(cell) else cell for cell in cells]
            trigger, actor, time = texts_in(cells)
            if taking:
                trigger = taking
                slots, due = self._plan(self.layouts[shape], trigger)
            else:
                slots, due = plans.get(trigger) or self._first_plan(shape, trigger)
            if actor not in actors:
                if actor in NO_VALUE and not formerly:
                    actor, self.has_departed = "", True
                else:
                    actors.add(checked_id(actor, "the actor"))
            at = None
            if is_timed:
                if (at := iso_time(time)) is None or at.tzinfo is not UTC:
                    if at is None and (not time or is_missing(time)):
                        raise BadInput(f"it has no time in {show(self._columns.found[TIME])}")
                    at = self._time(time, at).astimezone(UTC)
                if len(time) > _MICROSECONDS:
                    self._may_have_nanoseconds = True
            args: Fields = {}
            # Short ASCII text and whole numbers, one for each argument, need no second look.
            for name, kind, place in slots:
                if name in args or (value := cells[place]) is None:
                    continue
                if type(value) is not str:
                    if is_nan(value):
                        self.has_departed = True
                    else:
                        args[name] = _not_text(name, kind, value)
                elif kind == "int" and value.isascii() and value.isdigit() and len(value) < 19:
                    args[name], due = int(value), due - 1
                elif kind == "str" and value.strip():
                    args[name], due = value, due - (value.isascii() and len(value) < 1000)
                elif value.strip():
                    try:
                        args[name] = self._read(name, kind, value)
                    except BadInput:
                        if not is_missing(value):
                            raise
            if due:
                args = self._machine.arguments(trigger, args)
            yield make(Row, (raw, trigger, args, at, actor or None))

    def in_order(self, rows: list[Row]) -> list[Row]:
        """The sort is stable, so rows with the same time stay in file order."""
        if not self._is_timed:
            return rows
        ordered = sorted(rows, key=_AT)
        if ordered and ordered[0] is not rows[0]:
            times = list(map(_AT, rows))
            is_tied = len({(row.at, row.trigger) for row in rows}) > len(set(times))
            self.ties_in_reverse += is_tied and times == sorted(times, reverse=True)
        if self._may_have_nanoseconds and not self._formerly and len({*map(_AT, rows)}) < len(rows):
            finer = sorted(ordered, key=lambda row: (row.at, self._nanoseconds(row)))
            self.has_departed |= finer != ordered
            return finer
        return ordered

    def old_state(self, row: Row) -> str:
        _, shape, cells = row.raw
        place = self.layouts[shape].old_state
        text = "" if place is None else loose_text(cells[place])
        return "" if text in NO_VALUE else text

    def _nanoseconds(self, row: Row) -> int:
        return nanoseconds(self.layouts[row.raw[1]].time_in(row.raw[2]))

    def _first_plan(self, shape: int, activity: str) -> _Plan:
        if self._columns.of_states:
            checked_id(activity, "the state")
        plan = (
            _NO_ARGUMENTS if self._columns.of_states else self._plan(self.layouts[shape], activity)
        )
        return self._plans[shape].setdefault(activity, plan)

    def _plan(self, layout: Layout, trigger: str) -> _Plan:
        if not (signature := self._machine.commands.get(checked_name(trigger, "the activity"))):
            return _NO_ARGUMENTS
        for name in layout.nested:
            if not column_named(name, signature):
                raise BadInput(f"{show(trigger)}: {unknown('argument', name, signature)}")
        slots = [
            (name, declared.removesuffix("?"), place)
            for name, declared in signature.items()
            for place in layout.arguments[name]
        ]
        # A class has validators to run, and so many short values could pass the limit on size.
        return slots, len(signature) + bool(self._machine.classes or len(signature) >= 100)

    def _read(self, name: str, kind: str, text: str) -> Any:
        if kind in _NUMBER_TYPES:
            if not text.isdigit():
                self._survey()
                text = self._numbers.plain(text)
        elif kind in _TIME_TYPES:
            moment = self._time(text.strip(), iso_time(text.strip()))
            return moment.date() if kind == "date" else moment
        return read_value(name, kind, text)

    def _time(self, text: str, moment: datetime | None) -> datetime:
        """`moment` is what the text says in ISO 8601, if it is that."""
        if moment is None:
            self._survey()
            self._may_have_nanoseconds |= len(text) > 16
            return self._times.read(text)
        return moment if moment.tzinfo else self._times.in_zone(moment)

    def _survey(self) -> None:
        """Only the whole file says how its dates and numbers are spelt."""
        if self._surveyed:
            return
        self._surveyed = True
        self._numbers.may_have_decimal_commas = self._columns.separator in (";", "\t")
        for line, shape, cells in self._whole_file():
            try:
                self._observe(self.layouts[shape], cells)
            except BadInput as error:
                raise Inconsistent(f"line {line}: {error}") from None

    def _observe(self, layout: Layout, cells: Sequence[Any]) -> None:
        self._times.observe(layout.time_in(cells))
        signature = self._any_trigger or self._machine.commands.get(
            text_at(layout.activity, cells), {}
        )
        for name, kind in signature.items():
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
