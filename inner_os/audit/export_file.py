"""Reading an export, as often as needed, a line at a time."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import TextIOWrapper
from typing import IO, Any

import msgspec
import orjson

from inner_os.audit.chain import Progress
from inner_os.audit.checkpoints import Checkpoint
from inner_os.audit.export import MARK
from inner_os.errors import BadInput, StoreError
from inner_os.events import FORMAT
from inner_os.events.codec import Row
from inner_os.events.sealing import Person
from inner_os.store.transaction import PAGE
from inner_os.text import checked_name, detect_encoding
from inner_os.unpacking import CHUNK, GZIP, gunzipped, name_of

# Far above the largest event, with its escapes escaped.
_MAX_LINE = 64 << 20
# A few keys and values, with nothing nested.
_FLAT = re.compile(r'\s*+\{(?:"(?:[^"\\]++|\\.)*+"|[^"\[{]++){0,99}+')


class DamagedExport(Exception):
    pass


class ExportFile:
    def __init__(self, raw: IO[bytes], name: str) -> None:
        self._raw, self._size = raw, raw.seek(0, os.SEEK_END)
        raw.seek(0)
        # A byte that does not decode is damage like any other, and fails its event's hash.
        encoding = detect_encoding([raw.read(4)])
        self._text = TextIOWrapper(raw, encoding, errors="replace")
        try:
            header = _parsed(next(self._lines())[1])
            version, self.has_keys = header.get(MARK), header.get("keys")
            if type(version) is not int or version < 1 or type(self.has_keys) is not bool:
                raise ValueError(header)
        except (ValueError, StopIteration):
            raise BadInput(f"{name} is not what `inner-os export` writes") from None
        self.format, self._places = version, header.get("subscriptions", "{}")
        if version > FORMAT:
            raise StoreError(f"{name} has the newer format {version}; upgrade Inner OS")

    def positions(self, size: int) -> dict[str, int]:
        """Each subscriber's, among that many events, or DamagedExport."""
        with suppress(ValueError, TypeError):
            places = msgspec.json.decode(self._places, type=dict[str, int])
            if all(checked_name(name, "a name") and 0 <= places[name] <= size for name in places):
                return places
        raise DamagedExport("the subscribers' positions in line 1 are damaged")

    def _lines(self) -> Iterator[tuple[int, str]]:
        self._text.seek(0)
        lines = iter(lambda: self._text.readline(_MAX_LINE), "")
        return ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())

    def records(self, progress: Progress | None) -> Iterator[Person | Row | Checkpoint]:
        """The keys, then the events, then the closing line, or DamagedExport."""
        lines, begun, closed = self._lines(), False, False
        next(lines)
        for number, line in lines:
            try:
                record = _record(_parsed(line))
            except ValueError:
                raise DamagedExport(f"line {number} cannot be read") from None
            is_key = isinstance(record, Person)
            if closed or (is_key and (begun or not self.has_keys)):
                raise DamagedExport(f"line {number} is out of place")
            begun, closed = not is_key, isinstance(record, Checkpoint)
            yield record
            if progress and not number % PAGE:
                progress(self._raw.tell(), self._size)
        if not closed:
            raise DamagedExport("the file is cut short: it has no closing line")


def _parsed(line: str) -> dict[str, Any]:
    # Parsed, a long line of small values would take thirty times its size.
    if len(line) > CHUNK and not _FLAT.fullmatch(line):
        raise ValueError("not flat")
    return msgspec.convert(orjson.loads(line), dict)


class _KeyLine(msgspec.Struct):
    pseudonym: str
    id: str
    key: str


class _EventLine(msgspec.Struct):
    position: int
    stream: str
    sequence: int
    kind: str
    body: str
    hash: str


def _record(line: dict[str, Any]) -> Person | Row | Checkpoint:
    if "pseudonym" in line:
        key = msgspec.convert(line, _KeyLine)
        names = checked_name(key.pseudonym, "a pseudonym"), checked_name(key.id, "an id")
        return Person(*names, bytes.fromhex(key.key))
    if "root" in line:
        return msgspec.convert(line, Checkpoint)
    event = msgspec.convert(line, _EventLine)
    place = event.position, event.stream, event.sequence, event.kind
    return *place, event.body.encode(), bytes.fromhex(event.hash)


@contextmanager
def open_export(path: str | os.PathLike[str]) -> Iterator[ExportFile]:
    name = name_of(path)
    with ExitStack() as stack:
        try:
            raw: IO[bytes] = (
                sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            )
        except OSError as error:
            raise BadInput(f"cannot read {name}: {error.strerror}") from None
        if path == "-" or not raw.seekable():
            shutil.copyfileobj(raw, raw := stack.enter_context(tempfile.TemporaryFile()))
        raw.seek(0)
        if raw.read(len(GZIP)) == GZIP:
            _unpack(raw, raw := stack.enter_context(tempfile.TemporaryFile()), name)
        yield ExportFile(raw, name)


def _unpack(packed: IO[bytes], plain: IO[bytes], name: str) -> None:
    try:
        plain.writelines(gunzipped(packed, "an export"))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput(f"{name}: the gzip file is damaged or cut short") from None
