"""Excel workbooks (.xlsx): the one sheet that has a log's header."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import IO, Any
from xml.parsers import expat

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, CASE, Columns
from inner_os.intake.formats.delimited import HEADER_WITHIN, header_names
from inner_os.intake.formats.source import Source
from inner_os.intake.formats.xlsx.book import Book
from inner_os.intake.formats.xlsx.package import Package
from inner_os.intake.formats.xlsx.sheet import merged_down, sheet_rows
from inner_os.intake.layout import Record, Unreadable
from inner_os.text import listed, show, unknown

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError),
    *(ValueError, TypeError, LookupError, OverflowError),
)


def workbook_records(
    source: Source, file: IO[bytes], columns: Columns, sheet: str | None
) -> Iterator[Record]:
    try:
        book = Book(Package(file, source.size))
        for line, names, cells in _records(book, columns, *_find_sheet(book, columns, sheet)):
            # One shared text can fill any number of cells.
            size = len(cells) + sum(len(cell) for cell in cells if type(cell) is str)
            book.package.spend(size)
            source.characters += size
            yield line, names, cells
    except BadInput:
        raise
    except _DAMAGE as error:
        why = show(str(error), 100)
        raise BadInput(f"it is not a readable .xlsx workbook ({why})") from error


def _records(book: Book, columns: Columns, part: str, header_line: int) -> Iterator[Record]:
    spans = merged_down(book, part)
    rows = dropwhile(lambda row: row[0] != header_line, sheet_rows(book, part))
    names = header_names(header := _texts(next(rows)[1]))
    columns.learn(names)
    case, activity = (names.index(columns.found[role]) for role in (CASE, ACTIVITY))
    merged: dict[int, tuple[int, Any]] = {}
    for line, filled in rows:
        # What stands to the right of the header is a note, since cells cannot slip as in CSV.
        cells = [filled.get(place, "") for place in range(len(names))]
        texts = [_text(cell) for cell in cells]
        # Formulas are often filled down past the last row, and give errors there.
        is_blank = not (any(texts) or Unreadable in (type(cells[case]), type(cells[activity])))
        if is_blank or texts == header:
            book.package.spend(len(cells))
            continue
        if spans:
            merged = {place: span for place, span in merged.items() if line <= span[0]}
            for place, (_, value) in merged.items():
                cells[place] = value
            for place, value in filled.items():
                # An activity that spans two rows may be one event or two.
                if place != activity and place < len(cells) and (line, place) in spans:
                    merged[place] = spans[line, place], value
        yield line, names, cells


def _find_sheet(book: Book, columns: Columns, wanted: str | None) -> tuple[str, int]:
    """Its part, and the line of its header."""
    if wanted is not None and wanted not in book.sheets:
        raise BadInput(f"--sheet: {unknown('sheet', wanted, book.sheets)}")
    visible = [title for title, sheet in book.sheets.items() if sheet.visible]
    headers, widest = _headers(book, columns, visible if wanted is None else [wanted])
    if len(headers) > 1:
        raise BadInput(f"the log could be in {listed(map(show, headers), 'or')}; pass --sheet")
    if headers:
        title, line = headers.popitem()
        return book.sheets[title].part, line
    hidden = [title for title, sheet in book.sheets.items() if not sheet.visible]
    if wanted is None and (headers := _headers(book, columns, hidden)[0]):
        choices = listed(map(show, headers), "or")
        raise BadInput(f"only a hidden sheet looks like a log; pass --sheet {choices}")
    if not widest:
        raise BadInput("it is empty")
    columns.learn(widest)
    columns.demand(CASE, ACTIVITY)
    raise BadInput("no row is a header with a case and an activity")


def _headers(book: Book, columns: Columns, titles: list[str]) -> tuple[dict[str, int], list[str]]:
    """The line of each sheet's header, and the row that comes nearest to being one."""
    headers: dict[str, int] = {}
    widest: list[str] = []
    for title in titles:
        for line, filled in islice(sheet_rows(book, book.sheets[title].part), HEADER_WITHIN):
            texts = [text for cell in filled.values() if (text := _text(cell))]
            book.package.spend(sum(map(len, texts)))
            if columns.is_header(texts):
                headers[title] = line
                break
            widest = max(widest, texts, key=len)
    return headers, widest


def _texts(filled: dict[int, Any]) -> list[str]:
    return [_text(filled.get(place, "")) for place in range(max(filled) + 1)]


def _text(cell: Any) -> str:
    return cell.strip() if type(cell) is str else getattr(cell, "text", "")
