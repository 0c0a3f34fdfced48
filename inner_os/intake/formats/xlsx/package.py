"""The zip of XML parts that a workbook is, read as streams and within limits."""

from __future__ import annotations

import posixpath
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, NoReturn
from xml.parsers import expat

from inner_os.errors import BadInput
from inner_os.intake.formats.source import DEEPEST_XML, MAX_LINE
from inner_os.text import show
from inner_os.unpacking import CHUNK, MOST_GROWTH, room_for

Attributes = dict[str, str]

_MAX_HELD_PART = 32 << 20
# Excel itself stops at 65,490 styles.
_MOST_HELD = 200_000
_TOO_LARGE = f"it unpacks past the limit of {MOST_GROWTH} times its size; save it as CSV"


class Package:
    """`size` is that of the file as it was given."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._zip = zipfile.ZipFile(file)
        # Some programs write a part's name with backslashes, or in another case than its links.
        self._parts = {p.filename.replace("\\", "/").lower(): p for p in self._zip.infolist()}
        self._largest = room_for(size)
        # For all reading together: a sheet is read twice, and many sheets can share one part.
        self._room = 3 * self._largest

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise BadInput(_TOO_LARGE)

    def check_held(self, part: str) -> None:
        if self._parts[part.lower()].file_size > _MAX_HELD_PART:
            raise BadInput(f"{show(part)} unpacks past the limit of 32 MiB; save it as CSV")

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and the name of each part that this one, or "" for all, leads to."""
        folder, name = posixpath.split(part)
        found = self.elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        return {
            link["Id"]: (
                link["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/"),
            )
            for link in found
        }

    def elements(self, part: str, tag: str, parent: str | None = None) -> list[Attributes]:
        self.check_held(part)
        return list(self.each(part, tag, parent))

    def each(self, part: str, tag: str, parent: str | None = None) -> Iterator[Attributes]:
        found: list[Attributes] = []

        def start(path: list[str], attributes: Attributes) -> None:
            if path[-1] == tag and (parent is None or path[-2:-1] == [parent]):
                found.append(attributes)

        def all_of_them() -> Iterator[Attributes]:
            for _ in self.walk(part, start):
                yield from found
                found.clear()

        yield from islice(elements := all_of_them(), _MOST_HELD)
        if next(elements, None) is not None:
            raise BadInput(f"{show(part)} is over the limit of {_MOST_HELD:,} <{tag}> elements")

    def walk(
        self,
        part: str,
        start: Callable[[list[str], Attributes], None],
        end: Callable[[str], None] = lambda tag: None,
        text: Callable[[str], None] | None = None,
    ) -> Iterator[None]:
        """Call the handlers, and pause after each chunk. `start` gets the tags from the root."""
        path: list[str] = []
        since_tag = 0

        def opened(tag: str, attributes: Attributes) -> None:
            nonlocal since_tag
            since_tag = 0
            path.append(tag.rpartition(":")[2])
            if len(path) > DEEPEST_XML:
                raise BadInput(f"its elements are nested past the limit of {DEEPEST_XML} levels")
            start(path, attributes)

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = opened
        parser.EndElementHandler = lambda _: end(path.pop())
        parser.CharacterDataHandler = text
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with self._open(part) as content:
            while chunk := content.read(CHUNK):
                self.spend(len(chunk))
                if (since_tag := since_tag + len(chunk)) > MAX_LINE + CHUNK:
                    raise BadInput("an element is over the limit of 4 MiB")
                parser.Parse(chunk, False)
                yield
        parser.Parse(b"", True)
        yield

    def _open(self, part: str) -> IO[bytes]:
        entry = self._parts[part.lower()]
        if entry.file_size > self._largest:
            raise BadInput(_TOO_LARGE)
        # Python unpacks the other methods without a bound, and workbooks may not use them.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("an unknown method of compression")
        return self._zip.open(entry)


def _refuse_doctype(*_: object) -> NoReturn:
    raise ValueError("XML entities and document types are not allowed")
