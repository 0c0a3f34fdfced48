"""Arithmetic on dates, times and durations."""

from __future__ import annotations

import operator
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

from inner_os.errors import BadInput
from inner_os.machine.expressions.numbers import ON_RATIOS, computed

_NO_TIME = timedelta()


class Days(timedelta):
    """A duration of which `on_clock` came from `days`. That part moves a zone's clock."""

    __slots__ = ("on_clock",)
    on_clock: timedelta


def _duration(whole: timedelta, on_clock: timedelta) -> timedelta:
    if not on_clock:
        return whole
    made = Days(whole.days, whole.seconds, whole.microseconds)
    made.on_clock = on_clock
    return made


def _on_clock(value: Any) -> Any:
    return getattr(value, "on_clock", _NO_TIME) if isinstance(value, timedelta) else value


def days(count: Any) -> timedelta:
    made = Days(float(count) if type(count) is Decimal else count)
    made.on_clock = +made
    return made


def hours(count: Any) -> timedelta:
    return timedelta(hours=float(count) if type(count) is Decimal else count)


def minutes(count: Any) -> timedelta:
    return timedelta(minutes=float(count) if type(count) is Decimal else count)


def instant(time: datetime) -> datetime:
    """Python compares two times of one zone by its clock, which goes back once a year."""
    if type(time.tzinfo) is timezone or (offset := time.utcoffset()) is None:
        return time
    return time.replace(tzinfo=timezone(offset))


def calculate(plain: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """TypeError unless the operation means something for the two."""
    if isinstance(left, date):
        if isinstance(right, timedelta):
            return _moved(plain, left, right)
        if isinstance(left, datetime) and isinstance(right, datetime):
            return plain(instant(left), instant(right))
        return plain(left, right)
    if isinstance(right, date):
        if plain is not operator.add or not isinstance(left, timedelta):
            raise TypeError
        return _moved(plain, right, left)
    left, right = (float(each) if type(each) is Decimal else each for each in (left, right))
    result = plain(left, right)
    if type(result) is float and isinstance(left, timedelta):
        # Twenty minutes over an hour is a third when it meets a decimal.
        return computed(result, ON_RATIOS[plain], left // left.resolution, right // left.resolution)
    if type(result) is not timedelta or plain is operator.mod:
        return result
    return _duration(result, plain(_on_clock(left), _on_clock(right)))


def _moved(plain: Callable[[Any, Any], Any], start: date, by: timedelta) -> Any:
    moved = plain(start, by)
    if not isinstance(start, datetime):
        if by.seconds or by.microseconds:
            raise BadInput("a date moves by whole days; datetime(...) makes it a time")
    elif type(zone := start.tzinfo) is not timezone and zone is not None:
        on_clock = _on_clock(by)
        start = plain(start, on_clock) if on_clock else start
        return plain(start.astimezone(UTC), by - on_clock).astimezone(zone)
    return moved
