"""The time of a command. This is the only place that reads the clock."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, time

from inner_os.errors import BadInput
from inner_os.machine.times import plain_time, real
from inner_os.text import show


def now() -> datetime:
    value = datetime.now(UTC)
    return value if type(value) is real.datetime else plain_time(value)


def read(given: Callable[[], datetime] | None) -> datetime:
    """A journal's own clock, if it was given one."""
    if given is None:
        return now()
    if not isinstance(value := given(), datetime) or (found := instant(value)) is None:
        raise BadInput(f"the clock must give a datetime, not {show(value)}")
    return found


def instant(given: datetime | str | None) -> datetime | None:
    """A caller's time in UTC. One without a zone is local."""
    if given is None:
        return None
    try:
        value = real.datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        if type(value) is not real.datetime:
            is_time = isinstance(value, datetime)
            value = plain_time(value) if is_time else real.datetime.combine(value, time())
        # The margin leaves room to work out the days on either side.
        if not 1 < value.year < 9999:
            raise ValueError(value)
        return value.astimezone(UTC)
    except (ValueError, OverflowError, OSError, TypeError):
        raise BadInput(
            f"{show(given)} is not a time; write it as 2026-01-31 or 2026-01-31T09:30+01:00"
        ) from None
