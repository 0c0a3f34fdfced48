"""What an expression may do to a value. Each operation is bounded in time and size."""

from __future__ import annotations

import decimal
import operator
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache, reduce
from typing import Any

from inner_os.machine.arguments import read_value
from inner_os.machine.model import Context
from inner_os.machine.people import person
from inner_os.machine.times import real
from inner_os.machine.values import MAX_BYTES, MAX_DIGITS, TOO_LARGE
from inner_os.text import show

Operation = Callable[..., Any]

# Contexts of our own: a decision must not depend on the application's decimal settings.
_EXACT = decimal.Context(
    prec=MAX_DIGITS, rounding=decimal.ROUND_HALF_EVEN, Emax=MAX_DIGITS, Emin=-MAX_DIGITS
)
_DIVIDING = _EXACT.copy()
_DIVIDING.prec = 28
_SEQUENCES = (str, list, tuple)


def exact(value: Any) -> Any:
    """A float as the decimal that it is written as, so that 19.99 equals Decimal("19.99")."""
    if type(value) is list or type(value) is tuple:
        return type(value)(Decimal(repr(item)) if type(item) is float else item for item in value)
    return Decimal(repr(value)) if type(value) is float else value


def _arithmetic(plain: Operation, on_decimals: Operation) -> Operation:
    def operate(left: Any, right: Any) -> Any:
        if type(left) is Decimal or type(right) is Decimal:
            return on_decimals(exact(left), exact(right))
        if isinstance(left, _SEQUENCES) or isinstance(right, _SEQUENCES):
            if plain is not operator.add:
                raise TypeError("text and lists can only be joined, with +")
            if len(joined := left + right) > MAX_BYTES:
                raise ValueError("the result is over the limit of 1 MiB")
            return joined
        result = plain(left, right)
        if type(result) is int and abs(result) >= TOO_LARGE:
            raise ValueError(f"the result is over the limit of {MAX_DIGITS} digits")
        return result

    return operate


ARITHMETIC = {
    "Add": _arithmetic(operator.add, _EXACT.add),
    "Sub": _arithmetic(operator.sub, _EXACT.subtract),
    "Mult": _arithmetic(operator.mul, _EXACT.multiply),
    "Div": _arithmetic(operator.truediv, _DIVIDING.divide),
    "FloorDiv": _arithmetic(operator.floordiv, _EXACT.divide_int),
    "Mod": _arithmetic(operator.mod, _EXACT.remainder),
}


def negative(value: Any) -> Any:
    return value.copy_negate() if type(value) is Decimal else -value


class _Person(str):
    """The actor in a comparison: equal to their name in any spelling."""

    _who: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self._who == person(str.__str__(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


@lru_cache(maxsize=1024)
def _as_person(name: str) -> _Person:
    made = _Person(name)
    made._who = person(name)
    return made


def actor(context: Context) -> str:
    is_strict = context._world is None or context._world.strict
    return _as_person(context.actor) if is_strict else context.actor


def listed(value: Any) -> Any:
    """A dict's keys as a list, which is searched by equality and not by hash."""
    return list(value) if type(value) is dict else value


def _scalar(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        raise TypeError(f"{show(value)} cannot be converted")
    return value


def _number(value: Any) -> Any:
    if not isinstance(value, int | float | Decimal):
        raise TypeError(f"{show(value)} is not a number")
    return value


def _round(value: Any, digits: int | None = None) -> Any:
    if digits is not None and abs(digits) > 100:
        raise ValueError("round takes at most 100 digits")
    with decimal.localcontext(_EXACT):
        return round(value, digits)


def _decimal(value: Any) -> Decimal:
    return _EXACT.plus(read_value("value", "decimal", str(_scalar(value))))


def _date(value: Any) -> date:
    if isinstance(value, date):
        return real.date(value.year, value.month, value.day)
    return real.date.fromisoformat(value)


def _datetime(text: str) -> datetime:
    value = real.datetime.fromisoformat(text)
    return value if value.tzinfo else value.replace(tzinfo=UTC)


FUNCTIONS: dict[str, Operation] = {
    "abs": lambda value: value.copy_abs() if type(value) is Decimal else abs(value),
    "all": all,
    "any": any,
    "bool": bool,
    "date": _date,
    "datetime": _datetime,
    "days": lambda count: timedelta(days=count),
    "decimal": _decimal,
    "float": float,
    "hours": lambda count: timedelta(hours=count),
    "int": lambda value: int(value),
    "len": len,
    "max": max,
    "min": min,
    "minutes": lambda count: timedelta(minutes=count),
    "round": _round,
    "str": lambda value: str(_scalar(value)),
    "sum": lambda values: reduce(ARITHMETIC["Add"], map(_number, values), 0),
}

METHODS: dict[str, Operation] = {
    "date": real.datetime.date,
    "endswith": str.endswith,
    "get": dict.get,
    "lower": str.lower,
    "startswith": str.startswith,
    "strip": lambda text: str.strip(text),
    "total_seconds": timedelta.total_seconds,
    "upper": str.upper,
    "weekday": date.weekday,
}

PARTS = ("year", "month", "day", "hour", "minute", "second", "days")


def part(value: Any, name: str) -> Any:
    """`value.name`: a key of a dict, or a part of a time. Never a Python attribute of choice."""
    if type(value) is dict:
        return value[name]
    if isinstance(value, date | timedelta) and name in PARTS:
        return getattr(value, name)
    raise TypeError(f"{show(value)} has no {show(name)}")
