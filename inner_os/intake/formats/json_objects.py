"""The objects in a JSON file: one a line, in arrays, or one after another."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from inner_os.errors import BadInput
from inner_os.intake.formats.source import MAX_LINE, Source
from inner_os.machine.arguments import SpeltFloat, without_repeated_keys
from inner_os.text import show
from inner_os.unpacking import CHUNK

Object = dict[str, Any]

_SPACE = re.compile(r"\s*")
_decoder = json.JSONDecoder(parse_float=SpeltFloat, object_pairs_hook=without_repeated_keys)


def json_objects(source: Source) -> Iterator[tuple[int, Object]]:
    """Each with the line that it starts on."""
    if (text := _Text(source)).peek() == "[":
        return _in_arrays(text)
    is_indented = next(filter(None, map(str.strip, source.lines())), "") == "{"
    return _indented(_Text(source)) if is_indented else _in_lines(source)


def _in_lines(source: Source) -> Iterator[tuple[int, Object]]:
    for line, text in enumerate(source.lines(), 1):
        if not text.strip():
            continue
        try:
            row = _decoder.decode(text)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"line {line}: not one JSON object on one line: {_why(error)}") from None
        if not isinstance(row, dict):
            raise BadInput(f"line {line}: JSON Lines has one object a line, not {show(row)}")
        yield line, row


def _indented(text: _Text) -> Iterator[tuple[int, Object]]:
    while text.peek():
        yield text.object("the file")


def _in_arrays(text: _Text) -> Iterator[tuple[int, Object]]:
    """Several arrays may follow each other, as the pages of an API do."""
    while text.peek():
        text.skip("[")
        is_over = text.peek() == "]"
        while not is_over:
            yield text.object("the array")
            if not (is_over := text.peek() == "]"):
                text.skip(",")
        text.skip("]")


def _why(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return error.msg if isinstance(error, json.JSONDecodeError) else str(error)


class _Text:
    """A window on the file, since a whole array may not fit in memory."""

    def __init__(self, source: Source) -> None:
        source.text.seek(0)
        self._source, self._text, self._at, self.line = source, "", 0, 1

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._move(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read():
                return self._text[self._at : self._at + 1]

    def skip(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            instead = f"not {show(found)}" if found else "but the file is cut short"
            raise BadInput(f"line {self.line}: the JSON array needs {show(mark)} here, {instead}")
        self._at += 1

    def object(self, holder: str) -> tuple[int, Object]:
        self.peek()
        line, row = self.line, self._value()
        if not isinstance(row, dict):
            raise BadInput(f"line {line}: {holder} must hold objects, not {show(row)}")
        return line, row

    def _value(self) -> Any:
        while True:
            try:
                value, end = _decoder.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                is_large = len(self._text) - self._at >= MAX_LINE
                # It may only be that the window ends in the middle of the value.
                if isinstance(error, json.JSONDecodeError) and not is_large and self._read():
                    continue
                what = "not a JSON object of at most 4 MiB" if is_large else "not valid JSON"
                self._move(max(self._at, getattr(error, "pos", 0)))
                raise BadInput(f"line {self.line}: {what}: {_why(error)}") from None
            self._move(end)
            return value

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read(self) -> bool:
        held = len(self._text) - self._at
        if more := self._source.text.read(max(CHUNK, min(held, MAX_LINE - held))):
            self._source.characters += len(more)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
