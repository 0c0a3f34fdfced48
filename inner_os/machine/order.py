"""One order for all values, as bytes that sort the same in Python and in either store."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from inner_os.machine.times import real

NULL, NUMBER, TEXT, DATE, LOCAL_TIME, INSTANT, OTHER = (bytes([n]) for n in range(1, 8))
# An index holds this much of a key. PostgreSQL refuses an entry of more than 2,704 bytes.
KEPT = 200
_EPOCH, _TICK, _MIDDLE = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1), 2**63
_INVERTED, _RAISED = bytes(range(255, -1, -1)), bytes([*range(1, 256), 0])


def sort_key(value: object) -> bytes:
    """Equal for values that a condition finds equal. All lists and mappings have the same one."""
    if isinstance(value, str):
        return TEXT + value.encode(errors="surrogatepass")
    if isinstance(value, int | float | Decimal):
        return NUMBER + _number(Decimal(repr(value) if isinstance(value, float) else value))
    if isinstance(value, datetime):
        kind = LOCAL_TIME if value.utcoffset() is None else INSTANT
        ticks = ((value if kind is INSTANT else value.replace(tzinfo=UTC)) - _EPOCH) // _TICK
        return kind + (ticks + _MIDDLE).to_bytes(8)
    if isinstance(value, date):
        return DATE + value.toordinal().to_bytes(4)
    return NULL if value is None else OTHER


def _number(value: Decimal) -> bytes:
    """Its sign, its magnitude, and its digits."""
    if not value:
        return b"\1"
    negative, digits, _ = value.as_tuple()
    size = (value.adjusted() + 2**15).to_bytes(2) + bytes(digits).rstrip(b"\0").translate(_RAISED)
    # The last byte puts -1 after -1.5, whose digits it begins.
    return b"\0" + size.translate(_INVERTED) + b"\xff" if negative else b"\2" + size


def instant_of(key: bytes) -> datetime:
    return real.datetime(1970, 1, 1, tzinfo=UTC) + (int.from_bytes(key[1:]) - _MIDDLE) * _TICK


def beyond(prefix: bytes) -> bytes:
    """Above every key of a kind, or of a text, that starts so. Neither ends in 255."""
    return prefix[:-1] + bytes([prefix[-1] + 1])
