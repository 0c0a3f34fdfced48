"""XES (IEEE 1849), read a trace at a time. A trace's attributes become "case:" columns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat

from inner_os.errors import BadInput
from inner_os.intake.formats.source import DEEPEST_XML, MAX_LINE, Source
from inner_os.intake.layout import Record
from inner_os.unpacking import CHUNK

_Event = tuple[int, dict[str, str]]


def xes_records(source: Source) -> Iterator[Record]:
    reader = _Reader()
    source.text.seek(0)
    # Space before the XML declaration is an error, so it goes after it: lines keep their numbers.
    chunk = re.sub(r"\A(\s+)(<\?xml.*?\?>)", r"\2\1", source.text.read(CHUNK))
    try:
        while chunk:
            reader.feed(chunk)
            source.characters += len(chunk)
            yield from reader.take()
            chunk = source.text.read(CHUNK)
        reader.parser.Parse("", True)
    except expat.ExpatError as error:
        why = expat.ErrorString(error.code)
        raise BadInput(f"line {error.lineno}: not valid XML: {why}") from None
    yield from reader.take()


class _Reader:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entity
        self.finished: list[_Event] = []
        self._path: list[str] = []
        self._case: dict[str, str] = {}
        self._events: list[_Event] = []
        self._event: _Event = (0, {})
        self._since_tag = 0

    def take(self) -> list[Record]:
        events, self.finished = self.finished, []
        return [(line, tuple(event), tuple(event.values())) for line, event in events]

    def feed(self, chunk: str) -> None:
        self._since_tag += len(chunk)
        self.parser.Parse(chunk, False)
        if self._since_tag > MAX_LINE:
            raise BadInput("an element is over the limit of 4 MiB")

    def _refuse_entity(self, *_: object) -> NoReturn:
        raise BadInput(f"line {self.parser.CurrentLineNumber}: XML entities are not allowed")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        path, tag, self._since_tag = self._path, tag.rpartition(":")[2], 0
        if not path and tag != "log":
            raise BadInput(f"it is XML but not XES: its root is <{tag[:40]}>, not <log>")
        if len(path) > DEEPEST_XML:
            raise BadInput(f"its elements are nested past the limit of {DEEPEST_XML} levels")
        if tag == "event":
            self._event = (self.parser.CurrentLineNumber, {})
        elif path and "key" in attributes and "value" in attributes:
            if path[-1] == "event":
                self._event[1][attributes["key"]] = attributes["value"]
            elif path[-1] == "trace":
                self._case[f"case:{attributes['key']}"] = attributes["value"]
        path.append(tag)

    def _end(self, _: str) -> None:
        tag = self._path.pop()
        if tag == "event":
            # The standard lets an event stand outside any trace.
            (self._events if self._path[-1] == "trace" else self.finished).append(self._event)
        elif tag == "trace":
            self.finished += [(line, event | self._case) for line, event in self._events]
            self._case, self._events = {}, []
