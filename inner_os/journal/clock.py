"""The time of a command. This is the only place that reads the clock."""

from __future__ import annotations

from datetime import UTC, date, datetime, time, timedelta

from inner_os.errors import BadInput
from inner_os.text import show

MAX_AHEAD = timedelta(minutes=5)


def now() -> datetime:
    return datetime.now(UTC)


def instant(given: datetime | str | None) -> datetime | None:
    """A caller's time in UTC. One without a zone is local."""
    if given is None:
        return None
    try:
        value = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        if type(value) is date:
            value = datetime.combine(value, time())
        # The margin leaves room to work out the days on either side.
        if not 1 < value.year < 9999:
            raise ValueError(value)
        return value.astimezone(UTC)
    except (ValueError, OverflowError, OSError, AttributeError):
        raise BadInput(
            f"{show(given)} is not a time; write it as 2026-01-31 or 2026-01-31T09:30+01:00"
        ) from None


def by_default(present: datetime, *earlier: datetime | None) -> datetime:
    """Now, unless the clock is behind events that are already stored."""
    return max([present, *filter(None, earlier)])


def too_far_ahead(at: datetime | None, present: datetime) -> list[str]:
    if at is None or at <= present or at - present <= MAX_AHEAD:
        return []
    return [f"the time {at.isoformat()} is more than five minutes in the future"]


def not_ahead(given: datetime | str | None, present: datetime) -> datetime:
    """The time of an event that no machine decides, and so none could refuse."""
    at = instant(given)
    if reasons := too_far_ahead(at, present):
        raise BadInput(reasons[0])
    return at or present
