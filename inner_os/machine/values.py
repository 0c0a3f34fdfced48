"""Which values a journal holds, and their exact form as JSON (docs/format.md, "Values")."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import orjson

from inner_os.errors import BadInput
from inner_os.machine.times import plain_time, real
from inner_os.text import show

Fields = dict[str, Any]

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
# Python refuses to print or read a whole number of more than 4,300 digits.
MAX_DIGITS = 4000
TOO_LARGE: int = 10**MAX_DIGITS
# Past this, JSON readers that keep numbers as doubles would round.
_LEAST_EXACT, _EXACT_IN_JSON = -(2**53), 2**53
_NOTHING_THAT_NEEDS_A_TAG = orjson.OPT_STRICT_INTEGER | orjson.OPT_PASSTHROUGH_DATETIME
# As numbers, which bytes are searched for several times faster than for bytes.
DOLLAR, _BRACKET = b"$["


class _Unstorable(Exception):
    field: str | None = None


def storable(fields: Mapping[str, Any], what: str, limit: int = MAX_BYTES) -> Fields:
    """A private copy of `fields` that reads back unchanged, or BadInput naming what would not."""
    if _is_small_and_flat(fields):
        return dict(fields)
    try:
        copy: Fields = _copy(fields, MAX_DEPTH + 1, [limit])
    except _Unstorable as error:
        where = what if error.field is None else f"{show(error.field)} in {what}"
        raise BadInput(f"cannot store {where}: {error}") from None
    return copy


def _is_small_and_flat(fields: Mapping[str, Any]) -> bool:
    """Most arguments are, and then a shallow copy is all that the walk below would make."""
    for key, value in fields.items():
        kind = type(value)
        if kind is str:
            plain = len(value) < 1000 and value.isascii()
        else:
            plain = value is None or kind is bool or (kind is int and value.bit_length() < 64)
        if not (plain and type(key) is str and len(key) < 1000 and key.isascii()):
            return False
    return len(fields) < 100


def _copy(value: Any, levels: int, room: list[int]) -> Any:
    # Subclasses such as StrEnum become the plain value, which compares equal to them.
    if isinstance(value, str):
        room[0] -= (len(value) if value.isascii() else _utf8_length(value)) + 1
        value = str.__str__(value)
    elif value is None or value is True or value is False:
        room[0] -= 4
    elif isinstance(value, int):
        if abs(value) >= TOO_LARGE:
            raise _Unstorable(f"a number is over the limit of {MAX_DIGITS} digits")
        room[0] -= 2 + value.bit_length() // 3
        value = int(value)
    elif isinstance(value, dict | list | tuple | Mapping):
        if not levels:
            raise _Unstorable(f"it is nested past the limit of {MAX_DEPTH} levels")
        room[0] -= 2
        value = _copy_container(value, levels - 1, room)
    else:
        value = _copy_scalar(value)
        room[0] -= len(str(value))
    if room[0] < 0:
        raise _Unstorable("the total size is over the limit of 1 MiB")
    return value


def _utf8_length(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise _Unstorable("the text is not valid Unicode") from None


def _copy_container(value: Any, levels: int, room: list[int]) -> Any:
    if isinstance(value, list | tuple):
        items = [_copy(item, levels, room) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    copy = {}
    for key, item in value.items():
        if not isinstance(key, str):
            raise _Unstorable(f"the key {show(key)} is not text")
        try:
            copy[_copy(key, levels, room)] = _copy(item, levels, room)
        except _Unstorable as error:
            error.field = key
            raise
    return copy


def _copy_scalar(value: Any) -> Any:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _Unstorable(f"{value} is not a finite number")
        return float(value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise _Unstorable(f"{value} is not a finite number")
        if abs(value.adjusted()) >= MAX_DIGITS or len(value.as_tuple().digits) > MAX_DIGITS:
            raise _Unstorable(f"a number is over the limit of {MAX_DIGITS} digits")
        return Decimal(value)
    if isinstance(value, datetime):
        return _read_time(_write_time(value))
    if isinstance(value, date):
        return plain_time(value)
    raise _Unstorable(f"a {type(value).__name__} has no stored form")


def with_appended(data: Fields, appended: Fields | None) -> Fields:
    """The data with more items in some of its lists. A forged event may name what is no list."""
    if not appended:
        return data
    return data | {
        name: [*old, *items] if isinstance(old := data.get(name), list | tuple) else items
        for name, items in appended.items()
    }


def are_plain(mappings: Iterable[Fields | None]) -> bool:
    """True if no value needs a tag. Most mappings are flat, and no other is looked into.

    A key needs one if it begins with "$", which is quicker to look for in the JSON.
    """
    for fields in mappings:
        if fields:
            for value in fields.values():
                if type(value) is str:
                    continue
                if type(value) is int:
                    if not _LEAST_EXACT < value < _EXACT_IN_JSON:
                        return False
                elif type(value) is not bool and value is not None:
                    return False
    return True


def dumps(value: Any, option: int = 0) -> bytes:
    """A storable value as JSON."""
    # Most values need no tag. orjson refuses those that do, but for tuples and keys with a "$".
    try:
        plain = orjson.dumps(value, option=option | _NOTHING_THAT_NEEDS_A_TAG)
    except TypeError:
        return orjson.dumps(_tagged(value), option=option)
    # A tuple reads back as a list, and finding that out is quicker than walking a long one.
    has_tuple = plain.find(_BRACKET, type(value) is list) >= 0 and orjson.loads(plain) != value
    if has_tuple or (DOLLAR in plain and b'"$' in plain):
        return orjson.dumps(_tagged(value), option=option)
    return plain


def canonical(value: Any) -> bytes:
    """Equal bytes for values that are the same. Unlike `==`, it tells 1 from 1.0 and true."""
    return dumps(value, orjson.OPT_SORT_KEYS)


def loads(stored: bytes) -> Any:
    value = orjson.loads(stored)
    return _untagged(value) if DOLLAR in stored else value


def stamp(at: datetime) -> str:
    """`at.isoformat()` of a time in UTC, in a third of the time."""
    return orjson.dumps(at, plain_time)[1:-1].decode()


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {
            "$" + key if key[:1] == "$" else key: item if type(item) is str else _tagged(item)
            for key, item in value.items()
        }
    if kind is int:
        return value if -_EXACT_IN_JSON < value < _EXACT_IN_JSON else {"$int": str(value)}
    if kind is list:
        return [_tagged(item) for item in value]
    if kind is tuple:
        return {"$tuple": [_tagged(item) for item in value]}
    if kind is Decimal:
        return {"$decimal": str(value)}
    if not isinstance(value, date):
        return value
    if isinstance(value, datetime):
        return {"$datetime": _write_time(value)}
    return {"$date": date.isoformat(value)}


def untagged_fields(parsed: Fields) -> Fields:
    """Parsed JSON as the values that it stands for, or ValueError."""
    return {key.removeprefix("$"): _untagged(item) for key, item in parsed.items()}


def _untagged(value: Any) -> Any:
    if type(value) is list:
        return [_untagged(item) for item in value]
    if type(value) is not dict:
        return value
    if len(value) == 1 and (tag := next(iter(value))) in _READERS:
        content = value[tag]
        if type(content) is not (list if tag == "$tuple" else str):
            raise ValueError(f"{tag} holds {show(content)}")
        try:
            return _READERS[tag](content)
        except ArithmeticError:
            raise ValueError(f"{tag} holds {show(content)}") from None
    return untagged_fields(value)


def _write_time(value: datetime) -> str:
    from zoneinfo import ZoneInfo

    zone = value.tzinfo.key if isinstance(value.tzinfo, ZoneInfo) else None
    return datetime.isoformat(value) + (f"[{zone}]" if zone else "")


def _read_time(text: str) -> datetime:
    stamp, _, zone = text.removesuffix("]").partition("[")
    value = real.datetime.fromisoformat(stamp)
    if not zone:
        return value
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        candidates = [value.replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1)]
    except (ZoneInfoNotFoundError, OSError):
        return value
    # If the zone's rules have changed since, the recorded offset is the truth.
    return next((c for c in candidates if c.utcoffset() == value.utcoffset()), value)


_READERS: dict[str, Callable[[Any], Any]] = {
    "$int": int,
    "$decimal": Decimal,
    "$date": real.date.fromisoformat,
    "$datetime": _read_time,
    "$tuple": lambda items: tuple(_untagged(items)),
}
