"""Where things are in a row. A CSV file has one layout; JSON Lines and XES may have many."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from operator import itemgetter
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.intake.columns import (
    ACTIVITY,
    ACTOR,
    FROM,
    TIME,
    Columns,
    column_named,
    place_of,
    simplified,
)
from inner_os.machine.times import real
from inner_os.text import listed, show

NESTED = "args:"
# As in Excel.
MOST_COLUMNS = 16_384
TOO_WIDE = f"it is over the limit of {MOST_COLUMNS:,} columns"

# A line's number, the names of its columns, and its cells.
Record = tuple[int, tuple[str, ...], Sequence[Any]]
# A line's number, the number of its names among those of the file, and its cells.
Raw = tuple[int, int, Sequence[Any]]

DURATION_NAME = re.compile(
    "duration|elapsed|spent|taken|lead|wait|response|cycle|processing|handling|length|total"
    "|hours|effort|service|(?:run|over|up|down|idle|work).?time"
)
_CLOCK_NAME = re.compile(r".*time|timeofday|hour|clock")
_DATE_NAME = re.compile(r".*date|day")
_CLOCK = re.compile(r"\d\d?:\d\d(?!\d)")
_DOTTED_CLOCK = re.compile(r"(?:[01]?\d|2[0-3])(?:\.[0-5]\d){1,2}(?: ?[AaPp]\.?[Mm]\.?)?")
_MIDNIGHT = re.compile(r"[ T](?:00?:00(?::00(?:\.0+)?)?|12:00(?::00)? ?AM)$")
# As SAP's services give a date and a time of day.
_ODATA_DATE = re.compile(r"/Date\(([0-9]{13})\)/")
ODATA_CLOCK = re.compile(r"PT(?=\d)(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)S)?")


class Unreadable(NamedTuple):
    """A cell with no value to give, which is a fault only in a column that is used."""

    why: str


class Layout:
    """Each role's place among the cells, or None where this row has no such column.

    `formerly` is for reading a row as the first release did.
    """

    def __init__(
        self,
        columns: Columns,
        names: tuple[str, ...],
        arguments: Collection[str],
        *,
        formerly: bool = False,
    ) -> None:
        self._columns = columns
        self._names = names
        self.activity, self.time, self.actor, self.old_state = (
            columns.place(role, names) for role in (ACTIVITY, TIME, ACTOR, FROM)
        )
        self._clock = self._place(columns.clock)
        self._suffixes = list(map(self._place, columns.suffixes))
        # The nearest first: an event's own value comes before its case's.
        spellings = (NESTED, "", "case:")
        self.arguments = {
            name: [at for prefix in spellings if (at := self._place(prefix + name)) is not None]
            for name in arguments
        }
        self.nested = [name.removeprefix(NESTED) for name in names if name.startswith(NESTED)]
        time = None if self.time is None else names[self.time]
        others = [name for name in columns.unclaimed(names) if name != time]
        self._clocks = [name for name in others if _CLOCK_NAME.fullmatch(simplified(name))]
        if not formerly:
            self._clocks = [name for name in self._clocks if not DURATION_NAME.search(name.lower())]
        self._dates = [name for name in others if _DATE_NAME.fullmatch(simplified(name))]
        self._date_unasked = bool(
            time and not columns.was_asked(TIME) and _DATE_NAME.fullmatch(simplified(time))
        )
        places = self.activity, self.actor, self.time
        has_parts = self._clocks or self._dates or columns.clock or columns.suffixes
        is_simple = None not in places and not has_parts
        self._main = itemgetter(*places) if is_simple else None
        # Two layouts of a row that agree in this read it alike.
        self.places = places, self._clock, self._suffixes, self._clocks, self._dates, self.arguments

    def _place(self, wanted: str | None) -> int | None:
        name = wanted and column_named(wanted, self._names)
        return place_of(name, self._names) if name else None

    def texts_in(self, cells: Sequence[Any]) -> tuple[str, str, str]:
        """A row's activity, actor and time."""
        if self._main:
            activity, actor, time = self._main(cells)
            if type(activity) is type(actor) is type(time) is str:
                return activity.strip(), actor.strip(), time.strip()
        is_missing = self.actor is not None and is_nan(cells[self.actor])
        actor = "nan" if is_missing else text_at(self.actor, cells)
        return text_at(self.activity, cells), actor, self.time_in(cells)

    def time_in(self, cells: Sequence[Any]) -> str:
        text = self._date_and_clock(cells)
        for place in self._suffixes if text else ():
            text = f"{text} {text_at(place, cells)}".rstrip()
        return text

    def _date_and_clock(self, cells: Sequence[Any]) -> str:
        """Some logs give them a column each."""
        text = text_at(self.time, cells)
        if self._clock is not None and text:
            return _joined(text, text_at(self._clock, cells), self._columns.clock_digits)
        if self._dates and _CLOCK.match(text):
            return f"{self._other_half(self._dates, cells, 'date')} {text}"
        if self._clocks and text and ":" not in text:
            named = dict(zip(self._names, cells, strict=False))
            if clocks := [name for name in self._clocks if _CLOCK.match(str(named[name]).strip())]:
                return f"{text} {self._other_half(clocks, cells, 'time')}"
            if self._date_unasked:
                self._refuse_dotted_clock(named)
        return text

    def _refuse_dotted_clock(self, named: dict[str, Any]) -> None:
        """09.30 is as likely a duration, so it is neither joined to the date nor passed over."""
        date = self._columns.found[TIME]
        for name in self._clocks:
            if _DOTTED_CLOCK.fullmatch(text := str(named[name]).strip()):
                raise BadInput(
                    f"{show(text)} in {show(name)} could be a time of day or a number; write it "
                    f"with a colon, or pass --at-column {show(date)} to use the date alone"
                )

    def _other_half(self, names: list[str], cells: Sequence[Any], half: str) -> str:
        name = column_named(half, names) or names[0]
        if len(names) > 1 and simplified(name) != half:
            choices = listed(map(show, names), "or")
            raise BadInput(f"the {half} could be in {choices}; say which with --at-column")
        self._columns.other_half_of_time = name
        return text_at(place_of(name, self._names), cells)


def without_midnight(date: str) -> str:
    """Databases and spreadsheets add it to a date that has no time."""
    if found := _ODATA_DATE.fullmatch(date):
        days, rest = divmod(int(found[1]), 86_400_000)
        return date if rest else str(real.date(1970, 1, 1) + timedelta(days))
    return _MIDNIGHT.sub("", date)


def _joined(date: str, clock: str, digits: int) -> str:
    if clock.isdigit() and len(clock) <= digits:
        # Stored as a number, 083000 loses its zero.
        clock = ":".join(re.findall("..", clock.zfill(digits)))
    elif found := ODATA_CLOCK.fullmatch(clock):
        clock = ":".join(part.zfill(2) for part in found.groups(""))
    if not clock[:1].isdigit():
        # A zone, or AM or PM.
        return f"{date} {clock}".rstrip()
    return f"{without_midnight(date)} {clock}"


def is_nan(value: object) -> bool:
    """Not the text, but the number that pandas writes for a missing value of any type."""
    return isinstance(value, float) and value != value


def loose_text(value: Any) -> str:
    """Any cell as text to compare. One that holds a list or an object has none."""
    if type(value) is str:
        return value.strip()
    if type(value) in (bool, int):
        return str(value).lower()
    return getattr(value, "text", "")


def text_at(place: int | None, cells: Sequence[Any]) -> str:
    value = None if place is None else cells[place]
    if type(value) is str:
        return value.strip()
    if type(value) is Unreadable:
        raise BadInput(value.why)
    if type(value) in (list, dict, bool, float) or is_nan(value):
        raise BadInput(f"{show(value)} stands where a case, activity, time or actor should")
    return "" if value is None else getattr(value, "text", str(value))
