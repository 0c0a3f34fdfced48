"""What an expression may do to a value. Each operation is bounded in time and size.

One that fails may raise anything: `messages` finds the words.
"""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any

from inner_os.errors import BadInput
from inner_os.machine.arguments import read_value
from inner_os.machine.expressions import times
from inner_os.machine.expressions.comparisons import COMPARISONS, described, within
from inner_os.machine.expressions.numbers import (
    DIVIDING,
    EXACT,
    FLOATS,
    NUMBERS,
    ON_RATIOS,
    Computed,
    Written,
    computed,
    exact,
    ratio_of,
    rounded,
    scaled,
    written,
)
from inner_os.machine.times import real
from inner_os.machine.values import MAX_BYTES, TOO_LARGE
from inner_os.text import show

Operation = Callable[..., Any]

_SEQUENCES = (str, list, tuple)
_EXACT_TYPES = frozenset({int, bool, Written})


def _arithmetic(plain: Operation, on_decimals: Operation) -> Operation:
    on_ratios, is_division = ON_RATIOS[plain], plain is operator.truediv
    is_scaling = is_division or plain is operator.mul

    def operate(left: Any, right: Any) -> Any:
        one, other = type(left), type(right)
        if one in NUMBERS and other in NUMBERS:
            if one is Decimal or other is Decimal:
                if other in FLOATS:
                    number, right = right, exact(right)
                    if is_scaling and other is not float and number.is_endless:
                        above, below = ratio_of(number)
                        return scaled(left, (below, above) if is_division else (above, below))
                elif one in FLOATS:
                    number, left = left, exact(left)
                    if plain is operator.mul and one is not float and number.is_endless:
                        return scaled(right, ratio_of(number))
                return on_decimals(left, right)
            if one not in _EXACT_TYPES or other not in _EXACT_TYPES:
                number = Computed(plain(left, right))
                number.steps = on_ratios, left, right
                return number
            if is_division or one is Written or other is Written:
                a, b = left.ratio if one is Written else (left, 1)
                c, d = right.ratio if other is Written else (right, 1)
                return written(on_ratios(a, b, c, d))
            if abs(result := plain(left, right)) >= TOO_LARGE:
                raise OverflowError
            return result
        if one is datetime and left.tzinfo is UTC and isinstance(right, timedelta):
            return plain(left, right)
        if isinstance(left, _SEQUENCES) or isinstance(right, _SEQUENCES):
            if plain is not operator.add:
                raise TypeError
            if len(joined := left + right) > MAX_BYTES:
                raise BadInput("the result is over the limit of 1 MiB")
            return joined
        return times.calculate(plain, left, right)

    return operate


ARITHMETIC = {
    "Add": _arithmetic(operator.add, EXACT.add),
    "Sub": _arithmetic(operator.sub, EXACT.subtract),
    "Mult": _arithmetic(operator.mul, EXACT.multiply),
    "Div": _arithmetic(operator.truediv, DIVIDING.divide),
    "FloorDiv": _arithmetic(operator.floordiv, EXACT.divide_int),
    "Mod": _arithmetic(operator.mod, EXACT.remainder),
}


def negative(value: Any) -> Any:
    if type(value) in (Written, Computed, times.Days):
        return ARITHMETIC["Mult"](value, -1)
    return value.copy_negate() if type(value) is Decimal else -value


def _abs(value: Any) -> Any:
    if type(value) in (Written, Computed, times.Days):
        return value if value == abs(value) else negative(value)
    return value.copy_abs() if type(value) is Decimal else abs(value)


def scalar(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        raise TypeError
    return value


def _rounding(mode: str) -> Operation:
    def round_(value: Any, digits: Any = None) -> Any:
        if type(value) not in NUMBERS or not (digits is None or isinstance(digits, int)):
            raise TypeError
        if digits is not None and abs(digits) > 100:
            raise BadInput("rounding takes at most 100 digits")
        if mode == decimal.ROUND_HALF_EVEN and type(value) in (int, float, Computed):
            return round(value, digits)
        return rounded(value, digits, mode)

    return round_


def _decimal(value: Any) -> Decimal:
    try:
        return EXACT.plus(read_value("value", "decimal", str(exact(scalar(value)))))
    except BadInput:
        raise ValueError from None


def _float(value: Any) -> float:
    if math.isnan(number := float(value)):
        raise ValueError
    return number


def _date(value: Any) -> date:
    if isinstance(value, date):
        return real.date(value.year, value.month, value.day)
    return real.date.fromisoformat(value)


def _datetime(value: Any) -> datetime:
    if isinstance(value, str):
        value = real.datetime.fromisoformat(value)
    elif not isinstance(value, datetime):
        value = real.datetime.combine(value, time())
    moment: datetime = value
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _extreme(plain: Operation, beats: Operation) -> Operation:
    def choose(*values: Any) -> Any:
        if len(values) == 2 and type(values[0]) is type(values[1]) is int:
            return plain(values)
        values = tuple(values[0]) if len(values) == 1 else values
        if not values:
            raise BadInput(f"{plain.__name__} needs at least one value")
        best = reduce(lambda best, each: each if beats(each, best) else best, values)
        return exact(best) if Decimal in map(type, values) else best

    return choose


def _sum(values: Any) -> Any:
    types = set(map(type, values))
    if not types <= NUMBERS:
        stray = next(each for each in values if type(each) not in NUMBERS)
        raise BadInput(f"sum takes numbers, not {described(stray)}")
    if Decimal in types:
        return reduce(EXACT.add, map(exact, values), Decimal())
    if types <= _EXACT_TYPES:
        return reduce(ARITHMETIC["Add"], values, 0)
    return computed(reduce(operator.add, values, 0), ON_RATIOS[operator.add], *values)


def _get(mapping: Any, key: Any, default: Any = None) -> Any:
    if type(key) is not str and type(mapping) is dict:
        within(key, mapping)
    return dict.get(mapping, key, default)


FUNCTIONS: dict[str, Operation] = {
    "abs": _abs,
    "all": all,
    "any": any,
    "bool": bool,
    "date": _date,
    "datetime": _datetime,
    "days": times.days,
    "decimal": _decimal,
    "float": _float,
    "hours": times.hours,
    "int": lambda value: int(value),
    "len": len,
    "max": _extreme(max, COMPARISONS["Gt"]),
    "min": _extreme(min, COMPARISONS["Lt"]),
    "minutes": times.minutes,
    "round": _rounding(decimal.ROUND_HALF_EVEN),
    "round_half_up": _rounding(decimal.ROUND_HALF_UP),
    "str": lambda value: str(scalar(value)),
    "sum": _sum,
}

METHODS: dict[str, Operation] = {
    "date": real.datetime.date,
    "endswith": str.endswith,
    "get": _get,
    "lower": str.lower,
    "startswith": str.startswith,
    "strip": lambda text: str.strip(text),
    "total_seconds": timedelta.total_seconds,
    "upper": str.upper,
    "weekday": real.date.weekday,
}

PARTS = ("year", "month", "day", "hour", "minute", "second", "days")


def part(value: Any, name: str) -> Any:
    """`value.name`: a key of a dict, or a part of a time. Never a Python attribute of choice."""
    if type(value) is dict:
        return value[name]
    if isinstance(value, date | timedelta) and name in PARTS and hasattr(value, name):
        return getattr(value, name)
    raise TypeError(f"{described(value)} has no {show(name)}")


# By the names that compiled expressions call them.
OPERATIONS: dict[str, Operation] = {
    "negative": negative,
    "part": part,
    "item": operator.getitem,
    "slice": slice,
    "approved_field": lambda fields, name: None if fields is None else fields[name],
    "mapping": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    **ARITHMETIC,
    **COMPARISONS,
    **{f"function_{name}": code for name, code in FUNCTIONS.items()},
    **{f"method_{name}": code for name, code in METHODS.items()},
}
