"""One sheet's rows, as a stream.

Not openpyxl's reader: that has no bound on memory, drops rows that are out of order, and gives a
merged cell, or a formula that was never worked out, as an empty one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from openpyxl.utils.cell import column_index_from_string, get_column_letter, range_boundaries

from inner_os.errors import BadInput
from inner_os.intake.formats.source import MAX_LINE
from inner_os.intake.formats.xlsx.book import Book, is_text, unescaped
from inner_os.intake.formats.xlsx.package import Attributes
from inner_os.intake.layout import MOST_COLUMNS, TOO_WIDE, Unreadable

# A row's number, and its cells that are not empty by their places, from 0.
SheetRow = tuple[int, dict[int, Any]]


def sheet_rows(book: Book, part: str) -> Iterator[SheetRow]:
    """Without the blank ones."""
    reader = _Reader(book)
    for _ in book.package.walk(part, reader.start, reader.end, reader.text):
        yield from reader.finished
        reader.finished.clear()


def merged_down(book: Book, part: str) -> dict[tuple[int, int], int]:
    """The last row of each merged cell that spans rows, by its first row and its place."""
    spans = {}
    for merge in book.package.each(part, "mergeCell"):
        column, first, _, last = range_boundaries(merge["ref"])
        if last > first:
            spans[first, column - 1] = last
    return spans


class _Reader:
    def __init__(self, book: Book) -> None:
        self.finished: list[SheetRow] = []
        self._book = book
        self._line, self._place, self._size = 0, -1, 0
        self._cells: dict[int, Any] = {}
        self._cell: Attributes = {}
        self._pieces: list[str] = []
        self._wanted = self._is_formula = self._has_value = False

    def start(self, path: list[str], attributes: Attributes) -> None:
        tag = path[-1]
        self._wanted = tag == "v" or is_text(path)
        if tag == "c":
            self._cell, self._pieces = attributes, []
            self._is_formula = self._has_value = False
        elif self._wanted:
            self._has_value = True
        elif tag == "f":
            self._is_formula = True
        elif tag == "row":
            self._line = int(float(attributes.get("r", self._line + 1)))
            self._cells, self._place, self._size = {}, -1, 0

    def text(self, text: str) -> None:
        if self._wanted:
            self._pieces.append(text)
            self._grow(len(text))

    def end(self, tag: str) -> None:
        self._wanted = False
        if tag == "c":
            letters = self._cell.get("r", "").rstrip("0123456789")
            self._place = column_index_from_string(letters) - 1 if letters else self._place + 1
            if self._place >= MOST_COLUMNS:
                raise BadInput(f"line {self._line}: {TOO_WIDE}")
            if (value := self._value()) != "":
                self._cells[self._place] = value
        elif tag == "row" and self._cells:
            self.finished.append((self._line, self._cells))
            self._cells = {}

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_LINE:
            raise BadInput(f"line {self._line}: it is over the limit of 4 MiB")

    def _value(self) -> Any:
        kind, text = self._cell.get("t", "n"), "".join(self._pieces)
        if self._is_formula and not self._is_result(kind, text):
            return self._unreadable("a formula with no saved result; save the file from Excel")
        if not text or kind in ("inlineStr", "str"):
            return unescaped(text)
        if kind == "s":
            self._grow(len(shared := self._book.texts[int(text)]))
            return shared
        if kind == "b":
            return str(text in ("1", "true"))
        if kind == "d":
            return text.removesuffix("T00:00:00")
        if kind == "e":
            return self._unreadable(f"the error {text[:20]}")
        try:
            return self._book.number(text.strip(), self._cell.get("s", "0"))
        except OverflowError:
            return self._unreadable("a number that is too large for its date format")

    def _is_result(self, kind: str, text: str) -> bool:
        # In place of one, programs write no value, an empty number, or 0.
        stand_in = not text or (text == "0" and self._book.is_uncalculated)
        return self._has_value and not (kind == "n" and stand_in)

    def _unreadable(self, what: str) -> Unreadable:
        return Unreadable(f"the cell {get_column_letter(self._place + 1)}{self._line} holds {what}")
