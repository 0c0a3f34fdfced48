"""Durations as people write them: 90s, 1h30m, 7d, or ISO 8601."""

from __future__ import annotations

import re
from datetime import timedelta

from inner_os.errors import BadInput
from inner_os.text import show

_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(?:([0-9]{{1,9}})\s*{}\s*)?"
_SHORT = "".join(map(_PART.format, _SECONDS))
# No months or years: their length varies.
_ISO = "P{}{}(?:T(?=.){}{}{})?".format(*map(_PART.format, "WDHMS"))
_LONGEST = timedelta(days=365_000)


def duration(given: object) -> timedelta:
    """Whole seconds, from text or a timedelta. The number 0 needs no unit."""
    found = None
    if isinstance(given, timedelta):
        found = None if given.microseconds else given
    elif given == "0" or (type(given) is int and given == 0):
        found = timedelta(0)
    elif isinstance(given, str):
        parts = re.fullmatch(_SHORT, given.strip()) or re.fullmatch(_ISO, given.strip())
        if parts and any(parts.groups()):
            pairs = zip(parts.groups("0"), _SECONDS.values(), strict=True)
            seconds = sum(int(number) * size for number, size in pairs)
            found = timedelta(seconds=seconds) if seconds <= _LONGEST.total_seconds() else None
    if found is None or not timedelta(0) <= found <= _LONGEST:
        raise BadInput(f"{show(given)} is not a duration such as 90s, 30m, 12h, 7d, 2w or 1h30m")
    return found


def duration_text(span: timedelta) -> str:
    """The stored form, which is the same for equal durations."""
    seconds, text = int(span.total_seconds()), ""
    for unit in "dhms":
        number, seconds = divmod(seconds, _SECONDS[unit])
        text += f"{number}{unit}" if number else ""
    return text or "0s"
