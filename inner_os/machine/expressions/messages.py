"""Why an operation failed, in the language's words and never in Python's."""

from __future__ import annotations

import decimal
from datetime import date, timedelta
from typing import Any

from inner_os.errors import BadInput
from inner_os.machine.expressions.comparisons import COMPARISONS, Incomparable, described
from inner_os.machine.expressions.operations import OPERATIONS, Operation
from inner_os.machine.values import MAX_DIGITS
from inner_os.text import counted, listed, show

_SIGNS = {"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "FloorDiv": "//", "Mod": "%"}
_TAKES = {
    "negative": "a number or a duration",
    "function_abs": "a number or a duration",
    "function_bool": "one value",
    "function_date": "a date, a time, or text such as '2026-01-31'",
    "function_datetime": "a date, a time, or text such as '2026-01-31T09:30Z'",
    "function_int": "a number, or text such as '12'",
    "function_len": "text, a list or a mapping",
    "function_str": "one value that is no list or mapping",
    "function_sum": "a list of numbers",
    "method_date": "a time",
    "method_get": "a mapping, a key, and perhaps a default",
    "method_total_seconds": "a duration",
    "method_weekday": "a date or a time",
    **dict.fromkeys(("function_all", "function_any"), "a list"),
    **dict.fromkeys(("function_days", "function_hours", "function_minutes"), "a number"),
    **dict.fromkeys(("function_decimal", "function_float"), "a number, or text such as '12.50'"),
    **dict.fromkeys(("function_max", "function_min"), "a list, or several values"),
    **dict.fromkeys(
        ("function_round", "function_round_half_up"),
        "a number, and perhaps a whole number of digits",
    ),
    **dict.fromkeys(("method_lower", "method_upper", "method_strip"), "text"),
    **dict.fromkeys(("method_startswith", "method_endswith"), "text, and the text to look for"),
}


def _why(name: str, args: tuple[Any, ...], error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"there is no key {show(error.args[0])}"
    if isinstance(error, BadInput | Incomparable) or name == "part":
        return str(error)
    if name in COMPARISONS:
        is_ours = isinstance(error, TypeError)
        return str(error if is_ours else Incomparable(*args))
    if isinstance(error, ArithmeticError):
        if isinstance(error, ZeroDivisionError) or (name in _SIGNS and not args[1]):
            return "division by zero"
        if name in ("function_days", "function_hours", "function_minutes") or any(
            isinstance(each, date | timedelta) for each in args
        ):
            return "the result is beyond the years 1 to 9999"
        is_float = not isinstance(error, decimal.DecimalException) and (
            name in ("Div", "function_float") or any(isinstance(each, float) for each in args)
        )
        limit = "what a float can hold" if is_float else f"the limit of {MAX_DIGITS} digits"
        return f"the result is over {limit}"
    if name == "item":
        return _why_no_item(*args, error)  # type: ignore[call-arg]
    if name == "mapping":
        return "a list or a mapping cannot be a key"
    given = [*map(described, args)]
    if name in _SIGNS:
        return f"{_SIGNS[name]} does not work on {listed(given)}"
    what = name.partition("_")[2] or "a minus sign"
    return f"{what} takes {_TAKES[name]}, but got {listed(given) or 'nothing'}"


def _why_no_item(value: Any, key: Any, error: Exception) -> str:
    if isinstance(error, IndexError):
        size = counted(len(value), "character" if isinstance(value, str) else "item")
        return f"there is no index {show(key)} among {size}"
    if type(key) is slice:
        return "a slice is of text or a list, by whole numbers, and its step is not 0"
    return f"{described(value)} cannot be indexed by {described(key)}"


def _worded(name: str, operation: Operation) -> Operation:
    def operate(*args: Any) -> Any:
        try:
            return operation(*args)
        except Exception as error:
            is_mapping_sliced = name == "item" and type(args[1]) is slice
            cause = TypeError() if is_mapping_sliced else error
            kind = TypeError if isinstance(cause, TypeError) else ValueError
            raise kind(_why(name, args, cause)) from None

    return operate


# The same operations, but each raises TypeError or ValueError with a message for the user.
WORDED = {name: _worded(name, operation) for name, operation in OPERATIONS.items()}
