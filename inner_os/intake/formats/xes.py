"""XES (IEEE 1849), read a trace at a time. A trace's attributes become "case:" columns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NoReturn
from xml.parsers import expat

from inner_os.errors import BadInput
from inner_os.intake.columns import CLASSIFIER, DERIVED
from inner_os.intake.formats.source import DEEPEST_XML, MAX_LINE, Source
from inner_os.intake.layout import Record
from inner_os.machine.arguments import SpeltFloat
from inner_os.unpacking import CHUNK

_Event = tuple[int, dict[str, Any]]

# What ProM, Disco and pm4py put in a global that has no real default.
_PLACEHOLDERS = {"", "__invalid__", "unknown", "string", "default", "none"}
_MOST_DECLARED = 500
_NANS = ("nan", "NaN")


def xes_records(source: Source) -> Iterator[Record]:
    reader = _Reader()
    source.text.seek(0)
    # Space before the XML declaration is an error, so it goes after it: lines keep their numbers.
    chunk = re.sub(r"\A(\s+)(<\?xml.*?\?>)", r"\2\1", source.text.read(CHUNK))
    try:
        while chunk:
            reader.feed(chunk)
            source.characters += len(chunk)
            for record in reader.take():
                source.characters += reader.derived
                yield record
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
        self._case: dict[str, Any] = {}
        # How many values each event gains, which take memory too.
        self.derived = 0
        self._scope = ""
        self._defaults: dict[str, str] = {}
        self._globals: set[str] = set()
        self._classifiers: dict[str, list[str]] = {}
        self._events: list[_Event] = []
        self._event: _Event = (0, {})
        self._since_tag = 0

    def take(self) -> list[Record]:
        events, self.finished = self.finished, []
        if self._defaults or self._classifiers:
            for _, event in events:
                self._derive(event)
        return [(line, tuple(event), tuple(event.values())) for line, event in events]

    def _derive(self, event: dict[str, Any]) -> None:
        event[DERIVED] = None
        for key, value in self._defaults.items():
            event.setdefault(key, value)
        for name, keys in self._classifiers.items():
            if len(keys) == 1:
                event[name] = event.get(keys[0])
            else:
                event[name] = "+".join([str(event.get(key, "")) for key in keys])

    def feed(self, chunk: str) -> None:
        self._since_tag += len(chunk)
        self.parser.Parse(chunk, False)
        if self._since_tag > MAX_LINE:
            raise BadInput("an element is over the limit of 4 MiB")

    def _refuse_entity(self, *_: object) -> NoReturn:
        raise BadInput(f"line {self.parser.CurrentLineNumber}: XML entities are not allowed")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        path, self._since_tag = self._path, 0
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if not path and tag != "log":
            raise BadInput(f"it is XML but not XES: its root is <{tag[:40]}>, not <log>")
        if len(path) > DEEPEST_XML:
            raise BadInput(f"its elements are nested past the limit of {DEEPEST_XML} levels")
        if tag == "event":
            self._event = (self.parser.CurrentLineNumber, {})
        elif path and "key" in attributes and "value" in attributes:
            value: Any = attributes["value"]
            if tag == "float" and value in _NANS:
                value = SpeltFloat(value)
            if path[-1] == "event":
                self._event[1][attributes["key"]] = value
            elif path[-1] == "trace":
                self._case[f"case:{attributes['key']}"] = value
            elif path[-1] == "global":
                self._declare(tag, attributes["key"], attributes["value"])
        elif tag == "global":
            self._scope = "case:" if attributes.get("scope") == "trace" else ""
        elif tag == "classifier" and len(path) == 1 and attributes.get("scope") != "trace":
            self._classify(attributes.get("name", ""), attributes.get("keys", ""))
        path.append(tag)

    def _declare(self, kind: str, key: str, value: str) -> None:
        """A default time or case would be taken for a real one, and a placeholder for a value."""
        self._globals.add(name := self._scope + key)
        is_real = value.lower() not in {*_PLACEHOLDERS, key.lower(), key.rpartition(":")[2], "nan"}
        if is_real and kind != "date" and name != "case:concept:name":
            self._defaults[name] = value
        self._check_declarations()

    def _classify(self, name: str, keys: str) -> None:
        """A key that has a space should be quoted, but some tools count on its being a global."""
        parts = [quoted or bare for quoted, bare in re.findall(r"'([^']*)'|(\S+)", keys)]
        found: list[str] = []
        while parts and len(parts) <= _MOST_DECLARED:
            runs = range(len(parts), 1, -1)
            size = next((n for n in runs if " ".join(parts[:n]) in self._globals), 1)
            found, parts = [*found, " ".join(parts[:size])], parts[size:]
        if found:
            self._classifiers[CLASSIFIER + (name or keys)] = found
        self._check_declarations()

    def _check_declarations(self) -> None:
        self.derived = len(self._defaults) + sum(map(len, self._classifiers.values()))
        if self.derived > _MOST_DECLARED:
            raise BadInput(f"it has over {_MOST_DECLARED} defaults and keys of classifiers")

    def _end(self, _: str) -> None:
        tag = self._path.pop()
        if tag == "event":
            # The standard lets an event stand outside any trace.
            (self._events if self._path[-1] == "trace" else self.finished).append(self._event)
        elif tag == "trace":
            self.finished += [(line, event | self._case) for line, event in self._events]
            self._case, self._events = {}, []
