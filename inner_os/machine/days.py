"""Days that start at a chosen hour, for machines that are monotonic per day."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

from attrs import field, frozen

from inner_os.errors import BadInput
from inner_os.machine.times import real
from inner_os.text import show, unknown


class Day(NamedTuple):
    date: date
    ends: datetime


def zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadInput(unknown("time zone", name, sorted(available_timezones()))) from None


@frozen
class PerDay:
    """Steps back wait for the next day. Without a `zone`, days follow the local one.

    `starts_from` and `zone_from` name data fields in which an instance may hold its own.
    """

    starts: str = "00:00"
    zone: str | None = None
    starts_from: str | None = field(default=None, kw_only=True)
    zone_from: str | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", self.starts):
            raise BadInput(f'a day starts at a time such as "04:00", not {show(self.starts)}')
        if self.zone is not None:
            zone_named(self.zone)

    def of_instance(self, data: Mapping[str, Any]) -> PerDay:
        starts, zone = data.get(self.starts_from or ""), data.get(self.zone_from or "")
        if not all(isinstance(part, str) for part in (starts, zone) if part):
            raise BadInput("the start and the zone of a day must be text")
        return PerDay(starts or self.starts, zone or self.zone) if starts or zone else self

    def day_of(self, at: datetime) -> Day:
        if (past := _PAST.get(None)) and past[:3] == (self.starts, self.zone, at):
            return past[3]
        # Instants are compared, not clock faces, so an hour that repeats turns the day only once.
        day = at.astimezone(self._tzinfo()).date() + timedelta(days=1)
        while at < self._start(day):
            day -= timedelta(days=1)
        return Day(day, self._start(day + timedelta(days=1)))

    def _start(self, day: date) -> datetime:
        hour, minute = map(int, self.starts.split(":"))
        start = real.datetime.combine(day, time(hour, minute), self._tzinfo())
        return real.datetime.fromtimestamp(start.timestamp(), UTC)

    def _tzinfo(self) -> tzinfo | None:
        return None if self.zone is None else zone_named(self.zone)


_PAST: ContextVar[tuple[str, str | None, datetime, Day]] = ContextVar("day")


@contextmanager
def recorded_day(days: PerDay, at: datetime, day: Day) -> Iterator[None]:
    """Within it, `day_of` gives what it once gave, whatever the local zone is here and now."""
    token = _PAST.set((days.starts, days.zone, at, day))
    try:
        yield
    finally:
        _PAST.reset(token)
