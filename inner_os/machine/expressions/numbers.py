"""Numbers that stay exact on their way to a decimal.

`1 - 0.07` is a float, as it always was. It also knows that it is 93/100, which is what a decimal
meets. A float that is stored is a plain one again.
"""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

from inner_os.machine.values import MAX_DIGITS, TOO_LARGE

# Not a Fraction, which takes ten times as long.
Ratio = tuple[int, int]

# Contexts of our own: a decision must not depend on the application's decimal settings.
EXACT = decimal.Context(
    prec=MAX_DIGITS, rounding=decimal.ROUND_HALF_EVEN, Emax=MAX_DIGITS, Emin=-MAX_DIGITS
)
DIVIDING = EXACT.copy()
DIVIDING.prec = 28


class _Result(float):
    """Once it has met a decimal, it has its own, and knows if that was cut short, as of 1/3."""

    __slots__ = ("decimal", "is_endless")
    decimal: Decimal | None
    is_endless: bool


class Written(_Result):
    """Made of whole numbers and numbers in the expression: the float nearest to `ratio`."""

    __slots__ = ("ratio",)
    ratio: Ratio


class Computed(_Result):
    """The result of float arithmetic, with a rule on ratios and the operands to give it."""

    __slots__ = ("steps",)
    steps: tuple[Any, ...]


FLOATS = frozenset({float, Written, Computed})
WHOLE = frozenset({int, bool})
NUMBERS = FLOATS | WHOLE | {Decimal}

ON_RATIOS: dict[Callable[..., Any], Callable[[int, int, int, int], Ratio]] = {
    operator.add: lambda a, b, c, d: (a * d + c * b, b * d),
    operator.sub: lambda a, b, c, d: (a * d - c * b, b * d),
    operator.mul: lambda a, b, c, d: (a * c, b * d),
    operator.truediv: lambda a, b, c, d: (a * d, b * c),
    operator.floordiv: lambda a, b, c, d: (a * d // (b * c), 1),
    operator.mod: lambda a, b, c, d: (a * d % (b * c), b * d),
}


def written(ratio: Ratio) -> Written:
    above, below = ratio
    if abs(below) >= TOO_LARGE:
        raise OverflowError
    number = Written(above / below)
    number.ratio, number.decimal = ratio, None
    return number


def computed(value: float, *steps: Any) -> Computed:
    number = Computed(value)
    number.steps = steps
    return number


def ratio_of(number: Any) -> Ratio:
    if type(number) is Written:
        return number.ratio
    if type(number) is not Computed:
        return (Decimal(repr(number)) if type(number) is float else number).as_integer_ratio()
    rule, *operands = number.steps
    return reduce(lambda a, b: _reduced(*rule(*a, *b)), map(ratio_of, operands))


def _reduced(above: int, below: int) -> Ratio:
    if not below:
        raise ZeroDivisionError
    common = math.gcd(above, below) * (1 if below > 0 else -1)
    if below // common >= TOO_LARGE:
        raise OverflowError
    return above // common, below // common


def exact(value: Any) -> Any:
    """A float as the decimal that it stands for. Anything else is given back."""
    kind = type(value)
    if kind is Written:
        if value.decimal is None:
            value.decimal = _as_decimal(value)
        return value.decimal
    if kind is float:
        return Decimal(repr(value))
    return _as_decimal(value) if kind is Computed else value


def _as_decimal(number: _Result) -> Decimal:
    shortest, number.is_endless = Decimal(repr(number)), False
    try:
        above, below = _reduced(*ratio_of(number))
        if shortest.as_integer_ratio() == (above, below):
            return shortest
    except (OverflowError, ValueError):
        # An infinity was among its operands.
        return shortest
    number.is_endless = pow(10, below.bit_length(), below) != 0
    return (DIVIDING if number.is_endless else EXACT).divide(above, below)


def scaled(value: Decimal, by: Ratio) -> Decimal:
    """With the division last, so that a third of 300 is 100."""
    above, below = _reduced(*by)
    return DIVIDING.divide(EXACT.multiply(value, above), below)


def rounded(value: Any, digits: int | None, rounding: str) -> Any:
    """A whole number without `digits`, and with them a number of the type that it was."""
    places = EXACT.scaleb(1, -(digits or 0))
    result = Decimal(exact(value)).quantize(places, rounding, EXACT)
    if digits is None or type(value) in WHOLE:
        return int(result)
    if type(value) is Decimal:
        return result
    return written(result.as_integer_ratio()) if type(value) is Written else float(result)
