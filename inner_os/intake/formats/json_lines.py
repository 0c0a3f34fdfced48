"""JSON Lines: one object a line. Arguments may stand beside the case or under "args"."""

from __future__ import annotations

import json
from collections.abc import Iterator

from inner_os.errors import BadInput
from inner_os.intake.formats.source import Source
from inner_os.intake.layout import NESTED, Record
from inner_os.machine.arguments import SpeltFloat, without_repeated_keys
from inner_os.text import show


def json_records(source: Source) -> Iterator[Record]:
    decoder = json.JSONDecoder(parse_float=SpeltFloat, object_pairs_hook=without_repeated_keys)
    for line, text in enumerate(source.lines(), 1):
        if not text.strip():
            continue
        try:
            row = decoder.decode(text)
        except (ValueError, RecursionError) as error:
            why = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise BadInput(f"line {line}: not one JSON object on one line: {why}") from None
        if not isinstance(row, dict):
            raise BadInput(f"line {line}: JSON Lines has one object a line, not {show(row)}")
        if isinstance(row.get("args"), dict):
            row |= {NESTED + name: value for name, value in row["args"].items()}
        yield line, tuple(row), tuple(row.values())
