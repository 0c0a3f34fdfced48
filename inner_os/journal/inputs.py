"""Checking what callers hand to a journal, before any transaction opens."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import timedelta

from inner_os.errors import BadInput
from inner_os.machine.people import TIMER, same_person
from inner_os.machine.values import Fields, storable
from inner_os.text import checked_name, show

_LARGEST_IN_SQL = 2**63 - 1


def actor_or_default(actor: str | None, key_holder: str | None = None) -> str:
    if actor is None:
        actor = os.environ.get("INNER_OS_ACTOR") or key_holder or _login_name()
    # Trimmed, or "ana " would count as a second person.
    actor = checked_name(actor, "the actor").strip()
    if same_person(actor, TIMER):
        raise BadInput(f"only a timer that is due acts as {TIMER}")
    return actor


def _login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise BadInput("there is no login name; give --actor or set INNER_OS_ACTOR") from None


def optional_text(text: str | None, what: str) -> str | None:
    if not isinstance(text, str | None):
        raise BadInput(f"{what} must be text, not {show(text)}")
    checked: str | None = storable({"text": text}, what)["text"]
    return checked


def fields_of(given: object, what: str) -> Fields:
    if not isinstance(given, Mapping):
        raise BadInput(f"{what} must be a mapping of names to values, not {show(given)}")
    return storable(given, what)


def start_position(after: int) -> int:
    return optional_count(after, '"after"') or 0


def subscriber_name(name: str) -> str:
    return checked_name(name, "a subscriber's name")


def optional_count(number: int | None, what: str) -> int | None:
    if number is not None and not (type(number) is int and 0 <= number <= _LARGEST_IN_SQL):
        raise BadInput(f"{what} must be a whole number from 0, not {show(number)}")
    return number


def optional_seconds(given: float | timedelta | None, what: str) -> float | None:
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    # Both databases count it in milliseconds, in 31 bits.
    if seconds is not None and not (type(seconds) in (int, float) and 0 <= seconds <= 2_000_000):
        raise BadInput(f"{what} must be from 0 to 2,000,000 seconds, not {show(given)}")
    return seconds


def page_size(limit: int | None) -> int | None:
    if limit is not None and not (type(limit) is int and 1 <= limit < _LARGEST_IN_SQL):
        raise BadInput(f"the limit must be a whole number from 1, not {show(limit)}")
    return limit
