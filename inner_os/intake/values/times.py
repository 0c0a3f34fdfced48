"""Times as logs spell them. What a file leaves ambiguous is an error, never a guess."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from inner_os.errors import BadInput
from inner_os.machine.times import real
from inner_os.text import show

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: number
    for number, month in enumerate(_MONTHS.split(), 1)
    for name in (month, month[:3], month[:4])
}
_CLOCK = r"""
    (?:(?:[ T_]+|,\ *|:)(?:at\ )?
        (?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?
        (?:\ *(?P<half>[ap])\.?m\.?)?
        \ *(?P<utc>z|utc|gmt)?\ *(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?
    )?"""
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_EITHER_ORDER, *_ONE_ORDER = (
    re.compile(_WEEKDAY + date + _CLOCK, re.VERBOSE | re.IGNORECASE | re.ASCII)
    for date in (
        rf"(?P<first>\d\d?)[/.-]\ ?(?P<other>\d\d?)[/.-]\ ?{_YEAR}",
        r"(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)",
        rf"{_DAY}\.?[ /-]?(?P<month>[a-z]{{3,9}})\.?,?[ /-]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[ /-]{_DAY},?[ /-]{_YEAR}",
    )
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)|(?:19|20)\d{6}(?:T|$)")
_EPOCH = re.compile(r"[0-9]{9,10}(\.[0-9]+)?|[0-9]{13}")
_SERIAL = re.compile(r"[0-9]{5}([.,][0-9]+)?")
_COMPACT = re.compile(r"((?:19|20)[0-9]{6}) ?([0-9]{4}|[0-9]{6})")
_YEAR_AT_EITHER_END = re.compile(r"\d\d(?:(?P<dashes>-\d\d-)|[/.] ?\d\d?[/.] ?)\d\d(?!\d)")


def iso_time(text: str) -> datetime | None:
    # Python also takes forms that are more likely something else, such as a number of seconds.
    if not (text[10:14:3] in ("T:", " :") or _ISO.match(text)):
        return None
    try:
        value = real.datetime.fromisoformat(text)
    except ValueError:
        return None
    return value if 1 < value.year < 9999 else None


class TimeReader:
    """For times that are not ISO 8601. Show it all of them with `observe`, then `read` them."""

    def __init__(self, zone: tzinfo, day_first: bool | None) -> None:
        self._zone = zone
        self._day_first = day_first
        self._told = day_first is not None
        self._shown_by = ""
        # The numbers that have stood at each end of a date such as 24/03/01.
        self._starts: set[int] = set()
        self._ends: set[int] = set()
        self._year_can_be_first = True

    def observe(self, text: str) -> None:
        if self._told or text[4:5] == "-" or not (found := _EITHER_ORDER.fullmatch(_tidy(text))):
            return
        first, other = int(found["first"]), int(found["other"])
        if len(found["year"]) == 2:
            self._starts.add(first)
            self._ends.add(last := int(found["year"]))
            self._year_can_be_first &= other <= 12 and 1 <= last <= 31
        if (first > 12) == (other > 12):
            return
        if self._day_first is not None and self._day_first != (first > 12):
            raise BadInput(
                f"{show(text)} and {show(self._shown_by)} put the day and the month in different "
                "orders; neither --day-first nor --month-first fits both"
            )
        self._day_first, self._shown_by = first > 12, text

    def read(self, text: str) -> datetime:
        """The time with its own zone, or else the reader's."""
        try:
            value = self._parsed(text)
            if not 1 < value.year < 9999:
                raise ValueError(text)
        except BadInput:
            raise
        except (ValueError, KeyError, OverflowError):
            raise BadInput(
                f"{show(text)} is not a date or time; write it as 2026-01-31T09:30:00+01:00"
            ) from None
        return value if value.tzinfo else self.in_zone(value)

    def in_zone(self, value: datetime) -> datetime:
        return value.replace(tzinfo=self._zone)

    def _parsed(self, text: str) -> datetime:
        text = _tidy(text)
        if found := _COMPACT.fullmatch(text):
            return real.datetime.fromisoformat("T".join(found.groups()))
        if not self._told and self._may_start_with_year(text):
            raise BadInput(
                f"{show(text)} could have the year first or last; write it with four digits, or "
                "if it is last pass --day-first or --month-first"
            )
        if _SERIAL.fullmatch(text):
            raise BadInput(
                f"{show(text)} looks like a spreadsheet's count of days; give the column a date "
                "format, and save the file again"
            )
        if _EPOCH.fullmatch(text):
            seconds = int(text) / 1000 if text.isdigit() and len(text) > 10 else float(text)
            return real.datetime.fromtimestamp(seconds, UTC)
        if found := _EITHER_ORDER.fullmatch(text):
            return _assembled(found, *self._month_and_day(found))
        for pattern in _ONE_ORDER:
            if found := pattern.fullmatch(text):
                month = found["month"].lower()
                number = int(month) if month.isdigit() else _MONTH_NUMBERS[month]
                return _assembled(found, number, int(found["day"]))
        raise ValueError(text)

    def _may_start_with_year(self, text: str) -> bool:
        if not (found := _YEAR_AT_EITHER_END.match(text)):
            return False
        # A log has more days than years, so the end that varies more is unlikely to be the year.
        ends_like_days = self._year_can_be_first and len(self._ends) > len(self._starts)
        return bool(found["dashes"]) or ends_like_days

    def _month_and_day(self, found: re.Match[str]) -> tuple[int, int]:
        first, other = int(found["first"]), int(found["other"])
        if self._day_first is None and first != other and max(first, other) <= 12:
            raise BadInput(
                f"{show(found[0])} could have the day or the month first, and no other date in "
                "the file settles it; pass --day-first or --month-first"
            )
        month, day = (other, first) if self._day_first else (first, other)
        if self._told and month > 12 >= day:
            flag = "--day-first" if self._day_first else "--month-first"
            raise BadInput(f"{show(found[0])} is not a date with {flag}")
        return month, day


def _tidy(text: str) -> str:
    # Also takes the no-break spaces that spreadsheets put before AM and PM.
    return " ".join(text.split())


def _assembled(found: re.Match[str], month: int, day: int) -> datetime:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        # POSIX's rule for two digits.
        year += 2000 if year < 69 else 1900
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if found["half"].lower() == "p" else 0)
    zone = UTC if found["utc"] else None
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        zone = timezone(-offset if found["sign"] == "-" else offset)
    microsecond = int((found["fraction"] or "").ljust(6, "0")[:6])
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    return real.datetime(year, month, day, hour, minute, second, microsecond, zone)
