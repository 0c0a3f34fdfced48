"""Values on their way from JSON into a command, and from the journal back to JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import attrs

from inner_os import BadInput, Journal
from inner_os.machine.arguments import Signature, SpeltFloat, read_arguments, without_repeated_keys


def read_json(body: bytes, what: str = "the body") -> Any:
    try:
        return json.loads(body, parse_float=SpeltFloat, object_pairs_hook=without_repeated_keys)
    except RecursionError:
        raise BadInput(f"{what} is nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"{what} is not valid JSON: {error}") from None


def arguments(
    journal: Journal, stream: str, trigger: str, args: Mapping[str, Any], texts: Mapping[str, str]
) -> dict[str, Any]:
    """A command's arguments, from JSON values and from text as a form or a shell gives it."""
    if twice := args.keys() & texts.keys():
        raise BadInput(f"the argument {json.dumps(min(twice))} is given twice")
    signature: Signature = {}
    if "/" in stream and (args or texts):
        machine = journal.machine(stream.partition("/")[0])
        # An unknown trigger is left to the journal, which may know the command as a retry.
        signature = machine.signature(trigger) if texts else machine.commands.get(trigger, {})
    digits = {
        name: value.text if isinstance(value, SpeltFloat) else repr(value)
        for name, value in args.items()
        if isinstance(value, float) and signature.get(name) in ("decimal", "decimal?")
    }
    return {**args, **digits, **(read_arguments(trigger, signature, texts) if signature else texts)}


class _DecimalText(str):
    kind = "decimal"


class _DateText(str):
    kind = "date"


class _TimeText(str):
    kind = "datetime"


def plain(value: Any) -> Any:
    """As the command line's JSON has it: decimals, dates and times are text."""
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, date):
        return (_TimeText if isinstance(value, datetime) else _DateText)(value.isoformat())
    return _DecimalText(value) if isinstance(value, Decimal) else value


def types_in(value: Any, *path: str | int) -> Iterator[list[str | int]]:
    """For each text that `plain` made: the type that it stands for, then the keys to it."""
    if isinstance(value, _DecimalText | _DateText | _TimeText):
        yield [value.kind, *path]
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from types_in(item, *path, key)
