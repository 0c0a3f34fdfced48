"""Times as logs spell them. What a file leaves ambiguous is an error, never a guess."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

from inner_os.errors import BadInput
from inner_os.machine.days import zone_named
from inner_os.machine.times import real
from inner_os.text import show

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: number
    for number, month in enumerate(_MONTHS.split(), 1)
    for name in (month, month[:3], month[:4])
}
_CLOCK = r"""
    (?:(?:[ T_]+|,\ *|:|\ ?[-@]\ ?(?=\d\d?[:.]\d\d(?:[:.]\d|\ ?[ap]m)|(?<=\ )\d))(?:at\ )?
        (?P<hour>\d{1,2})
        (?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?
            |(?=\ ?[ap]\.?m))
        (?:\ *(?P<half>[ap])\.?m\.?|\ uhr)?
        \ *(?P<utc>z|utc|gmt)?\ *(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?
    )?"""
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_EITHER_ORDER, *_ONE_ORDER = (
    _WEEKDAY + date + _CLOCK
    for date in (
        rf"(?P<first>\d\d?)[/.-]\ ?(?P<other>\d\d?)[/.-]\ ?{_YEAR}",
        r"(?P<year>\d{4})[/.-]\ ?(?P<month>\d\d?|[a-z]{3,9})[/.-]\ ?(?P<day>\d\d?)\.?",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}\.?[ /-]?(?P<month>[a-z]{{3,9}})\.?,?[ /-]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[ /-]{_DAY},?[ /-]{_YEAR}",
    )
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|T\d{4}|$)|(?:19|20)\d{6}(?:T|$)")
# Seconds, or thousandths, millionths or billionths of them.
_EPOCH = re.compile(r"([0-9]{9,10})(?:\.([0-9]+))?|([0-9]{10})((?:[0-9]{3}){1,3})(?:\.0+)?")
_SERIAL = re.compile(r"[0-9]{5}([.,][0-9]+)?")
_COMPACT = re.compile(
    r"((?:19|20)[0-9]{6})[ _-]?([0-9]{4}|[0-9]{6}(?:\.[0-9]+)?) ?(Z|[+-][0-9:]+)?"
)
_FINER = r"[:.][0-9]{2}[.,][0-9]{6}([0-9]{1,3})|^[0-9]{8}.?[0-9]{6}\.[0-9]{6}([0-9]{1,3})"
_ZONE = (
    r" ?\[(?P<region>[\w/+:-]+)\]$| (?P<bare>[A-Z][A-Za-z]+(?:/[\w+-]+)+)$"
    r"|(?<![A-Za-z])(?P<short>[A-Z]{1,4}T|UTC|MES?Z|MSK)$"
)
# Hours east of UTC. CST, IST, BST and others stand for several zones, so they are not here.
_ABBREVIATIONS = (
    "UT=0 UTC=0 GMT=0 WET=0 WEST=1 CET=1 CEST=2 MEZ=1 MESZ=2 EET=2 EEST=3 MSK=3 SAST=2 HKT=8 SGT=8 "
    "JST=9 KST=9 AWST=8 ACST=9.5 AEST=10 AEDT=11 NZST=12 NZDT=13 BRT=-3 EST=-5 EDT=-4 CDT=-5 "
    "MST=-7 MDT=-6 PST=-8 PDT=-7 AKST=-9 AKDT=-8 HST=-10"
)
_HOURS = dict(each.split("=") for each in _ABBREVIATIONS.split())
_TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
# Other spellings, each with how to bring it into one of those above.
_RESPELLINGS = [
    (r"(?<=[\dA-Z]) m=[+-][\d.]+$", ""),  # Go
    (r"(:\d\d(?:\.\d+)? ?(?:GMT|UTC)?[+-]\d\d:?\d\d) \(.+\)$", r"\1"),  # JavaScript
    (r" \(([\w/+:-]+)\)$", r" \1"),
    (r"(?i)([ap])\. m\.", r"\1m"),
    (r"^(\d{4}-\d\d-\d\d) (\d\d)(\d\d)(\d\d)?(?= |$)", r"\1T\2\3\4"),
    (r"^(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)$", r"\1T00:00\2"),  # XML Schema
    (r"^((?:19|20)\d{12})(\d{3})$", r"\1.\2"),
    (r"([+-]\d{4}) [+-]\d\d(?:\d\d)?$", r"\1"),  # Go
    (rf"^((?:\w{{3}} )?\w{{3}} \d\d?) ({_TIME_OF_DAY})( \S+)? (\d{{4}})", r"\1 \4 \2\3"),  # C
    (rf"^({_TIME_OF_DAY}),? (.+\d)$", r"\2 \1"),
    (r"^/Date\((\d{13})(?:[+-]\d{4})?\)/$", r"\1"),  # .NET, SAP
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?(?=\d|$)", r"\1-\2-\3 "),
]
_YEAR_AT_EITHER_END = re.compile(r"\d\d(?:(?P<dashes>-\d\d-)|[/.] ?\d\d?[/.] ?)\d\d(?!\d)")
_from_iso = real.datetime.fromisoformat


@cache
def _form(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, since most logs have only ISO 8601."""
    return re.compile(pattern, re.VERBOSE | re.IGNORECASE | re.ASCII)


def iso_time(text: str) -> datetime | None:
    # Python also takes forms that are more likely something else, such as a number of seconds.
    if not (text[10:14:3] in ("T:", " :") or _ISO.match(text)):
        return None
    try:
        value = _from_iso(text)
    except ValueError:
        return None
    return value if 1 < value.year < 9999 else None


def nanoseconds(text: str) -> int:
    """Those past the microsecond, which a stored time lacks but the order of rows goes by."""
    if found := _EPOCH.fullmatch(text):
        finer = int((found[2] or found[4] or "")[6:9].ljust(3, "0"))
        # Seconds with a fraction are rounded, where the others are cut off.
        return finer - 1000 if found[2] and finer >= 500 else finer
    return int((found[1] or found[2]).ljust(3, "0")) if (found := re.search(_FINER, text)) else 0


def is_time(text: str) -> bool:
    """Whether it is one under some flags."""
    # A spreadsheet's count of days is refused, with advice, once its column is known for the time.
    if iso_time(text) or (_SERIAL.fullmatch(text) and text[0] in "345"):
        return True
    for day_first in (True, False) if len(text) < 100 and not text.isalpha() else ():
        try:
            return bool(TimeReader(UTC, day_first).read(text))
        except _UnknownZone:
            return True
        except BadInput:
            continue
    return False


def lacks_zone(text: str) -> bool:
    """Whether a time, or a time of day, depends on the zone that it is read in."""
    return ":" in text and not re.search(rf":.*\d ?(?:Z|[+-]\d[\d:]*)$|{_ZONE}", text)


class _UnknownZone(BadInput):
    pass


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
        if self._told or text[4:5] == "-":
            return
        if not (found := _form(_EITHER_ORDER).fullmatch(_tidy(text))):
            is_odd = ":" in text and text[:1].isdigit()
            if not (is_odd and (found := _form(_EITHER_ORDER).fullmatch(_respelt(text)[0]))):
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
            try:
                value = self._parsed(text)
            except BadInput:
                raise
            except (ValueError, KeyError):
                value = self._unusual(text)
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

    def _unusual(self, text: str) -> datetime:
        plain, zone = _respelt(text)
        value = iso_time(plain) or self._parsed(plain)
        # Beside an offset, a name adds nothing to the instant.
        if zone is None or value.tzinfo:
            return value
        if short := zone["short"]:
            return self._abbreviated(value, short)
        name = zone["region"] or zone["bare"]
        # Oracle writes EUROPE/ROME.
        return value.replace(
            tzinfo=zone_named(name.title() if "/" in name and name.isupper() else name)
        )

    def _abbreviated(self, value: datetime, short: str) -> datetime:
        for fold in (0, 1):
            if (local := value.replace(tzinfo=self._zone, fold=fold)).tzname() == short:
                return local
        if (hours := _HOURS.get(short)) is None:
            raise _UnknownZone(
                f"{show(short)} does not say which zone it is; pass one that uses that name, as in "
                "--zone America/Chicago"
            )
        return value.replace(tzinfo=timezone(timedelta(hours=float(hours))))

    def _parsed(self, text: str) -> datetime:
        text = _tidy(text)
        if found := _COMPACT.fullmatch(text):
            return real.datetime.fromisoformat("{}T{}{}".format(*found.groups("")))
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
        if found := _EPOCH.fullmatch(text):
            if found[1]:
                return real.datetime.fromtimestamp(float(text), UTC)
            whole = real.datetime.fromtimestamp(int(found[3]), UTC)
            return whole.replace(microsecond=int(found[4].ljust(6, "0")[:6]))
        if found := _form(_EITHER_ORDER).fullmatch(text):
            return _assembled(found, *self._month_and_day(found))
        for pattern in _ONE_ORDER:
            if found := _form(pattern).fullmatch(text):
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


def _respelt(text: str) -> tuple[str, re.Match[str] | None]:
    """In a usual spelling, and apart from the name of its zone."""
    if len(text := _tidy(text)) > 200:
        return text, None
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    zone = re.search(_ZONE, text)
    return (text[: zone.start()] if zone else text).strip(), zone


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
    if (hour, minute, second, microsecond) == (24, 0, 0, 0):
        return real.datetime(year, month, day, tzinfo=zone) + timedelta(days=1)
    if (minute, second) == (59, 60):
        # A leap second.
        second, microsecond = 59, 999_999
    return real.datetime(year, month, day, hour, minute, second, microsecond, zone)
