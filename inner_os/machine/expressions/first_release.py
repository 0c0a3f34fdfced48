"""The operations whose results were other in the first release, for `verify` to retry with."""

from __future__ import annotations

import decimal
import operator
from datetime import timedelta
from decimal import Decimal
from functools import reduce
from typing import Any

from inner_os.machine.expressions.numbers import EXACT, exact
from inner_os.machine.expressions.operations import ARITHMETIC, OPERATIONS, Operation


def _arithmetic(name: str, plain: Operation) -> Operation:
    def operate(left: Any, right: Any) -> Any:
        types = {type(left), type(right)}
        is_same = types & {Decimal, str, list, tuple} or (types == {int} and name != "Div")
        return ARITHMETIC[name](left, right) if is_same else plain(left, right)

    return operate


def _comparable(value: Any) -> Any:
    return type(value)(map(exact, value)) if type(value) in (list, tuple) else exact(value)


def _round(value: Any, digits: int | None = None) -> Any:
    if digits is not None and abs(digits) > 100:
        raise ValueError
    with decimal.localcontext(EXACT):
        return round(value, digits)


_ADD = _arithmetic("Add", operator.add)
FIRST_OPERATIONS: dict[str, Operation] = OPERATIONS | {
    "Add": _ADD,
    "Sub": _arithmetic("Sub", operator.sub),
    "Mult": _arithmetic("Mult", operator.mul),
    "Div": _arithmetic("Div", operator.truediv),
    "FloorDiv": _arithmetic("FloorDiv", operator.floordiv),
    "Mod": _arithmetic("Mod", operator.mod),
    "comparable": _comparable,
    "function_days": lambda count: timedelta(days=count),
    "function_float": float,
    "function_max": max,
    "function_min": min,
    "function_round": _round,
    "function_sum": lambda values: reduce(_ADD, values, 0),
    "method_get": dict.get,
}
