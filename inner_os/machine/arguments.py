"""The argument types of commands: checking values, and reading them from text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any, Self

from inner_os.errors import BadInput
from inner_os.machine.times import real
from inner_os.machine.values import Fields, storable
from inner_os.text import listed, show, unknown

# Argument name to type name. A type name that ends in "?" is optional.
Signature = Mapping[str, str]

TYPES: dict[str, type] = {
    "str": str,
    "int": int,
    "float": float,
    "decimal": Decimal,
    "bool": bool,
    "date": real.date,
    "datetime": real.datetime,
    "list": list,
    "dict": dict,
}
_CLASSES: dict[str | None, type] = {f"{n}{mark}": TYPES[n] for n in TYPES for mark in ("", "?")}
# For the fields of typed commands that no name above describes. Their class checks them.
ANY_TYPE = "any"

_EXPECTED = {
    "str": "text (str)",
    "int": "a whole number (int)",
    "float": "a number (float)",
    "decimal": "a decimal such as 12.50",
    "bool": "true or false (bool)",
    "date": "a date such as 2026-01-31",
    "datetime": "a datetime such as 2026-01-31T09:30",
    "list": 'a list such as ["a", 1]',
    "dict": 'a dict such as {"a": 1}',
    ANY_TYPE: "a value",
}
# Not 1.000, which is a thousand in much of the world.
_WHOLE = re.compile(r"([+-]?[0-9]+)(\.00?)?")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,6})?")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def check_arguments(trigger: str, signature: Signature, args: Mapping[str, Any]) -> Fields:
    """A private copy of `args` with the declared types, or BadInput."""
    if type(args) is dict and _is_just_as_declared(signature, args):
        return args.copy()
    if not isinstance(args, Mapping):
        raise BadInput(f"the arguments must be a mapping of names to values, not {show(args)}")
    checked = storable(args, "the arguments")
    for name, value in checked.items():
        if type(value) is _CLASSES.get(signature.get(name)):
            continue
        declared = _declared(trigger, signature, name)
        kind = declared.removesuffix("?")
        if value is not None or kind == declared:
            checked.update(storable({name: _widened(name, kind, value)}, "the arguments"))
    if len(checked) < len(signature):
        missing = [
            f"{show(name)} ({declared})"
            for name, declared in signature.items()
            if name not in checked and not declared.endswith("?")
        ]
        if missing:
            noun = "argument" if len(missing) == 1 else "arguments"
            raise BadInput(f"{show(trigger)} needs the {noun} {listed(missing)}")
    return checked


def _is_just_as_declared(signature: Signature, args: Fields) -> bool:
    """Most arguments are short texts and small numbers, which need no second look."""
    for name, value in args.items():
        kind = type(value)
        if type(name) is not str or kind is not _CLASSES.get(signature.get(name)):
            return False
        if kind is str:
            if len(value) > 1000 or not value.isascii():
                return False
        elif not (kind is bool or (kind is int and value.bit_length() < 64)):
            return False
    return len(args) == len(signature) < 100


def read_arguments(trigger: str, signature: Signature, texts: Mapping[str, str]) -> Fields:
    """Arguments as typed on a command line. An empty one is null, unless it is text."""
    args = {}
    for name, text in texts.items():
        declared = _declared(trigger, signature, name)
        left_empty = not text and declared.endswith("?") and declared != "str?"
        args[name] = None if left_empty else read_value(name, declared.removesuffix("?"), text)
    return args


def read_value(name: str, kind: str, text: str) -> Any:
    if kind == "str":
        return text
    if kind == "int" and len(text) < 20 and text.isascii() and text.isdigit():
        return int(text)
    try:
        return _READERS[kind](text.strip())
    except (ValueError, KeyError, OverflowError, RecursionError):
        raise _mistyped(name, kind, text) from None


def _declared(trigger: str, signature: Signature, name: str) -> str:
    if name not in signature:
        raise BadInput(f"{show(trigger)}: {unknown('argument', name, signature)}")
    return signature[name]


def _mistyped(name: str, kind: str, value: object) -> BadInput:
    return BadInput(f"the argument {show(name)} must be {_EXPECTED[kind]}, not {show(value)}")


def _widened(name: str, kind: str, value: Any) -> Any:
    """A value of another type, where nothing is lost by taking it."""
    given = type(value)
    if kind == ANY_TYPE or (kind == "list" and given is tuple):
        return value
    if kind == "decimal" and given is int:
        return Decimal(value)
    if kind == "decimal" and given is float:
        raise BadInput(f'the argument {show(name)} is a decimal: pass Decimal("{value}"), no float')
    if kind == "float" and given is int and abs(value) <= 2**53:
        return float(value)
    # JSON has no other way to carry these three.
    if kind in ("decimal", "date", "datetime") and given is str:
        return read_value(name, kind, value)
    raise _mistyped(name, kind, value)


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    if found := pattern.fullmatch(text):
        return found
    raise ValueError(text)


def _local_unless_zoned(text: str) -> datetime:
    value = real.datetime.fromisoformat(text)
    return value if value.tzinfo else value.astimezone()


class SpeltFloat(float):
    """A number with its spelling, so that 12.50 can still become an exact decimal."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> Fields:
    """For `json.loads`, which would keep only the last of two values."""
    fields: Fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {show(key)} is given twice")
        fields[key] = value
    return fields


def _json(text: str) -> Any:
    # Not orjson: it reads a whole number past 64 bits as a float.
    return json.loads(text, object_pairs_hook=without_repeated_keys)


def _json_or_text(text: str) -> Any:
    try:
        return _json(text)
    except ValueError:
        return text


_READERS: dict[str, Callable[[str], Any]] = {
    "int": lambda text: int(_matched(_WHOLE, text)[1]),
    "float": lambda text: float(_matched(_NUMBER, text)[0]),
    "decimal": lambda text: Decimal(_matched(_NUMBER, text)[0]),
    "bool": lambda text: _BOOLEANS[text.lower()],
    "date": real.date.fromisoformat,
    "datetime": _local_unless_zoned,
    "list": _json,
    "dict": _json,
    ANY_TYPE: _json_or_text,
}
