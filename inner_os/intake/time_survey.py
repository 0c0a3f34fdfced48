"""Choosing the columns that say when a row happened, by their values."""

from __future__ import annotations

import re

from inner_os.intake.columns import TIME, Columns, simplified
from inner_os.intake.layout import DURATION_NAME, ODATA_CLOCK, without_midnight
from inner_os.intake.sample import Doubt, Sample, is_id, is_person, spaced
from inner_os.intake.values.times import is_time, lacks_zone
from inner_os.text import listed, show

WHEN = re.compile(
    "time|dat|stamp|epoch|when|creat|modif|chang|occur|logged|start|begin|finish|complet"
    r"|\b(end|ended|at|on|ts)\b"
)
# Dates about the case or the export, which do not say when a row happened.
_PLAN = re.compile(
    r"\b(due|deadline|dob|eta|until|valid)\b|birth|expir|plann|expect|target|promis"
    r"|\b(synced|exported|extracted|ingested|emitted)\b"
)
_START, _END = re.compile(r"\b(start|begin)"), re.compile(r"\b(end|finish|complet|stop)")
_CLOCK_NAME = re.compile(r"ti?me?\b|clock|hour$|ze?it\b|zet\b|uhr|heure|\bh?ora\b|hhmm|hms\b")
_CLOCK = re.compile(
    r"([01]?\d|2[0-4]):[0-5]\d(:[0-6]\d([.,]\d+)?)? ?([AaPp]\.?[Mm]\.?|Z|[+-][\d:]+)?"
)
_COMPACT_CLOCK = re.compile(r"([01]\d|2[0-4])([0-5]\d){1,2}")
_HAS_CLOCK = re.compile(r":|/Date|\d,?[ -]\d\d?[.h]\d\d|\d{8}[ T_-]\d|-\d\d[T ]\d")
_HALF_OF_DAY = re.compile(r"[AaPp]\.?[Mm]\.?")
_ZONE_NAME = re.compile(r"time ?zone|\btz|(utc|gmt) ?offset")
_UTC = re.compile(r"(?i)(etc/)?(utc|gmt|z)|[+-]?[0:]+|")


class TimeSurvey:
    """`choose` corrects `columns`, or raises Doubt. `zone` is that of times without one."""

    def __init__(self, columns: Columns, sample: Sample, zone: str) -> None:
        self._columns, self._sample, self._zone = columns, sample, zone

    def choose(self) -> None:
        columns = self._columns
        name = columns.used().get(TIME)
        if name and columns.clock is None and self._is_clock(name):
            if dates := [each for each in self._dates() if self._has_no_clock(each)]:
                dates = [each for each in dates if simplified(each) == "date"] or dates
                columns.found[TIME] = self._best_date(_partners(name, dates))
                columns.clock = name
        elif not columns.was_asked(TIME) and (name is None or self._is_unsure(name)):
            self._choose_date(name)
        if TIME in columns.found and columns.clock is None:
            self._choose_clock(columns.used()[TIME])
        if columns.clock and self._digits(columns.clock) in (3, 4):
            columns.clock_digits = 4
        if TIME not in columns.found:
            return
        if columns.clock is None and not columns.was_asked(TIME):
            self._prefer_finer(columns.used()[TIME])
        if "+" not in (columns.asked[TIME] or ""):
            self._choose_suffixes(columns.used()[TIME].split(" + "))

    def _prefer_finer(self, day: str) -> None:
        """A column that won by its name alone may have only the day, or no time at all."""
        sample = self._sample
        if not self._has_no_clock(day):
            return
        if not (events := [name for name in self._dates() if not _PLAN.search(spaced(name))]):
            return
        finer = [name for name in events if not self._has_no_clock(name)]
        days = list(map(without_midnight, sample.values(day)))
        if not sample.mostly(day, is_time):
            sample.one_of(TIME, [day, *events])
        elif same := [n for n in finer if all(map(str.startswith, sample.values(n), days))]:
            self._columns.found[TIME] = self._best_date(same)
        else:
            sample.one_of(TIME, [day, *sample.varying(finer if sample.varying([day]) else events)])

    def _choose_suffixes(self, parts: list[str]) -> None:
        columns, sample = self._columns, self._sample
        free, clock = sample.free(), parts[-1]
        if sample.mostly(clock, lambda text: ":" in text and text[-1].isdigit()):
            halves = [name for name in free if sample.mostly(name, _HALF_OF_DAY.fullmatch)]
            columns.suffixes = halves[:1]
        if columns.was_asked(TIME) or self._zone != "UTC":
            return
        # It may as well be where the customer lives, beside times in UTC.
        for name in (name for name in free if _ZONE_NAME.search(spaced(name))):
            if sample.mostly(clock, lacks_zone) and not all(
                map(_UTC.fullmatch, sample.values(name))
            ):
                alone = "+".join([*parts, *columns.suffixes])
                raise Doubt(
                    f"the times may be in the zones of {show(name)}; pass --at-column "
                    f"{show(f'{alone}+{name}')} if so, or {show(alone)} if they are in UTC"
                )

    def _is_unsure(self, name: str) -> bool:
        """`created_at` is as often the case's time as the row's."""
        return name in self._columns.named_like_times or simplified(name) == "createdat"

    def _choose_date(self, named: str | None) -> None:
        columns, dates = self._columns, self._dates()
        if named and self._sample.mostly(named, is_time):
            is_plan = _PLAN.search(spaced(named))
            if dates and (is_plan or not self._sample.varying([named])):
                events = [name for name in dates if not _PLAN.search(spaced(name))]
                if better := events if is_plan else self._sample.varying(events):
                    columns.found[TIME] = self._best_date(better)
        elif dates:
            columns.found[TIME] = self._best_date(dates)
        elif len(columns.named_like_times) > 1:
            self._sample.one_of(TIME, columns.named_like_times)

    def _dates(self) -> list[str]:
        def is_full(name: str) -> bool:
            # A bare number is as likely an id, unless its name or its eight digits say otherwise.
            if is_id(name) or is_person(name):
                return False
            if WHEN.search(spaced(name)):
                return self._sample.mostly(name, is_time)
            return self._sample.mostly(
                name, lambda text: _is_more_than_a_number(text) and is_time(text)
            )

        return [
            name for name in self._sample.free() if not name.startswith("case:") and is_full(name)
        ]

    def _best_date(self, dates: list[str]) -> str:
        if not (events := [name for name in dates if not _PLAN.search(spaced(name))]):
            return self._sample.one_of(TIME, dates, "to date the rows now")
        events = self._sample.varying(events) or events
        # As with a lifecycle, a step is taken when it is complete.
        ends = [name for name in events if not _START.search(spaced(name))]
        is_span = len(ends) == 1 and _END.search(spaced(ends[0]))
        return self._sample.one_of(TIME, ends if is_span else events)

    def _has_no_clock(self, name: str) -> bool:
        def is_day(text: str) -> bool:
            day = without_midnight(text)
            return not (_HAS_CLOCK.search(day) or (_is_number(day) and day[8:]))

        return is_day(self._sample.values(name)[0]) and all(map(is_day, self._sample.values(name)))

    def _is_clock(self, name: str) -> bool:
        if DURATION_NAME.search(name.lower()) or self._sample.values(name)[0][4:5] == "-":
            return False
        if self._sample.mostly(name, _CLOCK.fullmatch):
            return True
        if not _CLOCK_NAME.search(spaced(name)):
            return False
        if (digits := self._digits(name)) < 3:
            return self._sample.mostly(name, ODATA_CLOCK.fullmatch)
        width = digits + digits % 2
        return self._sample.mostly(name, lambda text: _COMPACT_CLOCK.fullmatch(text.zfill(width)))

    def _digits(self, name: str) -> int:
        return max((len(text) for text in self._sample.values(name) if text.isdigit()), default=0)

    def _choose_clock(self, date: str) -> None:
        if not self._has_no_clock(date):
            return
        clocks = list(filter(self._is_clock, self._sample.free()))
        clocks = _partners(date, [n for n in clocks if simplified(n) == "time"] or clocks)
        if len(clocks) > 1:
            raise Doubt(
                f"the time of day could be in {listed(map(show, clocks), 'or')}; say which, as in "
                f"--at-column {show(f'{date}+{clocks[0]}')}"
            )
        for clock in clocks:
            is_padded = any(text.startswith("0") for text in self._sample.values(clock))
            if self._digits(clock) not in (3, 4) or is_padded or _stem(clock) in ("", _stem(date)):
                self._columns.clock = clock
            elif not self._columns.was_asked(TIME):
                raise Doubt(
                    f"{show(clock)} could hold times of day or numbers; pass --at-column "
                    f"{show(f'{date}+{clock}')}, or {show(date)} to use the date alone"
                )


def _is_number(text: str) -> bool:
    return text.replace(",", ".").replace(".", "", 1).isdigit()


def _is_more_than_a_number(text: str) -> bool:
    return not _is_number(text) or (len(text) == 8 and text.isdigit())


def _stem(name: str) -> str:
    return re.sub("date?|day|time?|ze?it|zet|dt$|tm$", "", simplified(name))


def _partners(half: str, names: list[str]) -> list[str]:
    """`End Time` goes with `End Date`. Without such a pair, any may."""
    return [name for name in names if _stem(name) == _stem(half)] or names
