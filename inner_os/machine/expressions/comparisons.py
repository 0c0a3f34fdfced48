"""Comparing values. Two that could never be equal are an error, and not a silent false."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from inner_os.machine.expressions.numbers import FLOATS, NUMBERS, Written, exact
from inner_os.machine.expressions.times import instant
from inner_os.machine.model import Context
from inner_os.machine.people import person
from inner_os.machine.times import real
from inner_os.text import show

# The kinds of value, in the words of a message. True and false count as 1 and 0.
NUMBER, TEXT, DATE, TIME, DURATION = "a number", "text", "a date", "a time", "a duration"
LIST, MAPPING, NULL, NO_ZONE = "a list", "a mapping", "null", "a time without a zone"
_KINDS: dict[type, str] = dict.fromkeys(NUMBERS, NUMBER) | {
    str: TEXT,
    real.datetime: TIME,
    real.date: DATE,
    timedelta: DURATION,
    list: LIST,
    tuple: LIST,
    dict: MAPPING,
    type(None): NULL,
}
# The pairs that are easily taken for each other, and the way out.
REMEDIES = {
    frozenset({DATE, TEXT}): "write date('2026-01-31')",
    frozenset({TIME, TEXT}): "write datetime('2026-01-31T09:30Z')",
    frozenset({NO_ZONE, TEXT}): "text is never a time",
    frozenset({DATE, TIME}): "date(...) gives a time's date",
    frozenset({DATE, NO_ZONE}): "date(...) gives a time's date",
    frozenset({TIME, NO_ZONE}): "datetime(...) takes one without a zone as UTC",
}
# Python compares two of one of these rightly.
_PLAIN = frozenset({int, str, Decimal, float, Written, bool, real.date})
_LAST_EXACT_FLOAT = 2**53


class Incomparable(TypeError):
    def __init__(self, left: Any, right: Any) -> None:
        kinds = kind_of(left), kind_of(right)
        super().__init__(why_incomparable(described(left), described(right), kinds))


def why_incomparable(left: str, right: str, kinds: Iterable[str]) -> str:
    remedy = REMEDIES.get(frozenset(kinds))
    return f"{left} cannot be compared with {right}" + (f"; {remedy}" if remedy else "")


def kind_of(value: Any) -> str:
    kind = _KINDS.get(type(value)) or next(
        (kind for base, kind in _KINDS.items() if isinstance(value, base)), "a value"
    )
    return NO_ZONE if kind is TIME and value.tzinfo is None else kind


def described(value: Any) -> str:
    kind = kind_of(value)
    if kind in (LIST, MAPPING, NULL, DURATION) or type(value) is bool:
        return kind if kind is DURATION else show(value)
    shown = value.isoformat() if isinstance(value, date) else show(value)
    if kind is NO_ZONE:
        return f"the time {shown} (without a zone)"
    return f"the {kind.removeprefix('a ')} {shown}"


def _aligned(kind: str, left: Any, right: Any) -> tuple[Any, Any]:
    """Two values of that kind, in a form that Python compares rightly."""
    if kind is NUMBER:
        types = type(left), type(right)
        if Decimal in types or (int in types and abs(left) > _LAST_EXACT_FLOAT):
            return exact(left), exact(right)
    elif kind is TIME:
        return instant(left), instant(right)
    return left, right


def _same(left: Any, right: Any) -> bool:
    """Within lists and mappings, kinds may differ, unless one is easily taken for the other."""
    if type(left) is type(right) and type(left) in _PLAIN:
        return bool(left == right)
    if (kind := kind_of(left)) is not kind_of(right):
        if frozenset({kind, kind_of(right)}) in REMEDIES and "" not in (left, right):
            raise Incomparable(left, right)
        return False
    if kind is LIST:
        return len(left) == len(right) and all(map(_same, left, right))
    if kind is MAPPING:
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    return bool(operator.eq(*_aligned(kind, left, right)))


def equal(left: Any, right: Any) -> Any:
    if type(left) is type(right) and type(left) in _PLAIN:
        return left == right
    if left is None or right is None:
        return left is right
    if (kind := kind_of(left)) is not kind_of(right):
        raise Incomparable(left, right)
    return left == right if kind is TEXT else _same(left, right)


def identical(left: Any, right: bool) -> bool:
    """`is true` and `is false`."""
    if left is not None and type(left) not in NUMBERS and kind_of(left) is not NUMBER:
        raise Incomparable(left, right)
    return left is right


def _ordering(plain: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def compare(left: Any, right: Any) -> Any:
        one, other = type(left), type(right)
        if one is other and one in _PLAIN:
            return plain(left, right)
        if one in FLOATS and other in FLOATS:
            return plain(left, right)
        if one is Decimal and other in NUMBERS:
            return plain(left, exact(right))
        if one is other is datetime and left.tzinfo is right.tzinfo is UTC:
            return plain(left, right)
        if (kind := kind_of(left)) is not kind_of(right) or kind in (NULL, MAPPING):
            raise Incomparable(left, right)
        if kind is LIST:
            differing = (pair for pair in zip(left, right, strict=False) if not _same(*pair))
            return compare(*next(differing, (len(left), len(right))))
        return plain(*_aligned(kind, left, right))

    return compare


def within(item: Any, among: Any) -> bool:
    if isinstance(among, str):
        if not isinstance(item, str):
            raise TypeError(f"text holds only text, not {described(item)}")
        return item in among
    if not isinstance(among, list | tuple | dict):
        raise TypeError(f'"in" needs a list, a mapping or text, not {described(among)}')
    if type(item) is str or item is None:
        if item in among:
            return True
        if item is None or type(next(iter(among), "")) is str:
            return False
    elif type(item) is _Person and type(next(iter(among), "")) is str:
        # By equality, and not by hash as a mapping would.
        return item in iter(among)
    kind, others, is_possible = kind_of(item), [], False
    for each in among:
        if type(each) is type(item) or kind_of(each) is kind:
            if _same(item, each):
                return True
            is_possible = True
        else:
            others.append(each)
    for each in others:
        _same(item, each)
    if others and not is_possible and None not in others:
        raise Incomparable(item, others[0])
    return False


COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": equal,
    "In": within,
    "Is": identical,
    "Lt": _ordering(operator.lt),
    "LtE": _ordering(operator.le),
    "Gt": _ordering(operator.gt),
    "GtE": _ordering(operator.ge),
}


class _Person(str):
    """The actor in a comparison: equal to their name in any spelling."""

    _who: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self._who == person(str.__str__(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


_KINDS[_Person] = TEXT


@lru_cache(maxsize=1024)
def _as_person(name: str) -> _Person:
    made = _Person(name)
    made._who = person(name)
    return made


def actor(context: Context) -> str:
    return _as_person(context.actor)
