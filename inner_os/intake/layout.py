"""Where things are in a row. A CSV file has one layout; JSON Lines and XES may have many."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from inner_os.errors import BadInput
from inner_os.intake.columns import FLAGS, TIME, Columns, column_named, simplified
from inner_os.text import listed, show

NESTED = "args:"

_CLOCK_NAME = re.compile(r".*time|timeofday|hour|clock")
_DATE_NAME = re.compile(r".*date|day")
_CLOCK = re.compile(r"\d\d?:\d\d(?!\d)")


class Layout:
    def __init__(self, columns: Columns, names: Collection[str], arguments: Collection[str]):
        self._columns = columns
        self.roles = {role: column_named(name, names) for role, name in columns.found.items()}
        # The nearest first: an event's own value comes before its case's.
        spellings = (NESTED, "", "case:")
        self._arguments = {
            name: list(filter(None, (column_named(prefix + name, names) for prefix in spellings)))
            for name in arguments
        }
        self.nested = [name.removeprefix(NESTED) for name in names if name.startswith(NESTED)]
        others = [name for name in columns.unclaimed(names) if name != self.roles.get(TIME)]
        self._clocks = [name for name in others if _CLOCK_NAME.fullmatch(simplified(name))]
        self._dates = [name for name in others if _DATE_NAME.fullmatch(simplified(name))]

    def text(self, role: str, cells: Mapping[str, Any]) -> str:
        column = self.roles.get(role)
        return _text(cells[column]) if column else ""

    def argument(self, name: str, cells: Mapping[str, Any]) -> Any:
        for column in self._arguments[name]:
            value = cells[column]
            if value is not None and not (isinstance(value, str) and not value.strip()):
                return value
        return None

    def time(self, cells: Mapping[str, Any]) -> str:
        """Some logs give the date and the time of day a column each."""
        text = self.text(TIME, cells)
        if self._dates and _CLOCK.match(text):
            return f"{self._partner(self._dates, cells, 'date')} {text}"
        if self._clocks and text and ":" not in text:
            clocks = [name for name in self._clocks if _CLOCK.match(str(cells[name]).strip())]
            return f"{text} {self._partner(clocks, cells, 'time')}" if clocks else text
        return text

    def _partner(self, names: list[str], cells: Mapping[str, Any], half: str) -> str:
        name = column_named(half, names) or names[0]
        if len(names) > 1 and simplified(name) != half:
            choices = listed(map(show, names), "or")
            raise BadInput(f"the {half} could be in {choices}; say which with {FLAGS[TIME]}")
        self._columns.other_half_of_time = name
        return _text(cells[name])


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | dict | bool):
        raise BadInput(f"{show(value)} stands where a case, activity, time or actor should")
    return "" if value is None else getattr(value, "text", str(value))
