"""Excel workbooks (.xlsx): the one sheet that has a log's header."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import IO, Any

from inner_os.errors import BadInput, InnerOSError
from inner_os.intake.columns import ACTIVITY, CASE, Columns
from inner_os.intake.delimited import HEADER_WITHIN, fitted, header_names
from inner_os.intake.json_lines import SpeltFloat
from inner_os.intake.layout import Record
from inner_os.text import listed, show, unknown

# Sheets are read as a stream. The shared texts and styles are held whole.
MAX_HELD_PART = 32 << 20
MAX_SHEET = 2 << 30


def workbook_records(file: IO[bytes], columns: Columns, sheet: str | None) -> Iterator[Record]:
    from openpyxl import load_workbook

    try:
        _check_sizes(file)
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            rows, header_line = _find_sheet(book, columns, sheet)
            header = _texts(next(rows))
        names = header_names(header)
        for line, cells in enumerate(rows, header_line + 1):
            if any(_texts(cells)) and _texts(cells) != header:
                yield line, names, fitted(cells, len(names), line)
    except InnerOSError:
        raise
    except Exception as error:
        # openpyxl has no exception of its own for a damaged file.
        raise BadInput(f"it is not a readable .xlsx workbook ({str(error)[:100]})") from error


def _check_sizes(file: IO[bytes]) -> None:
    for part in zipfile.ZipFile(file).infolist():
        limit = MAX_SHEET if part.filename.startswith("xl/worksheets/") else MAX_HELD_PART
        if part.file_size > limit and not part.filename.startswith("xl/media/"):
            size = f"{limit >> 20} MiB"
            raise BadInput(
                f"{show(part.filename)} unpacks past the limit of {size}; save it as CSV"
            )


def _find_sheet(book: Any, columns: Columns, wanted: str | None) -> tuple[Iterator[list[Any]], int]:
    if wanted is not None and wanted not in book.sheetnames:
        raise BadInput(f"--sheet: {unknown('sheet', wanted, book.sheetnames)}")
    headers: dict[str, int] = {}
    widest: list[str] = []
    for sheet in book.worksheets:
        if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible"):
            for line, cells in enumerate(islice(map(_texts, _rows(sheet)), HEADER_WITHIN), 1):
                if columns.is_header(cells):
                    headers.setdefault(sheet.title, line)
                widest = max(widest, cells, key=len)
    if len(headers) > 1:
        raise BadInput(f"the log could be in {listed(map(show, headers), 'or')}; pass --sheet")
    if not headers:
        columns.learn(widest)
        columns.demand(CASE, ACTIVITY)
        raise BadInput("no row is a header with a case and an activity")
    title, line = headers.popitem()
    return islice(_rows(book[title]), line - 1, None), line


def _rows(sheet: Any) -> Iterator[list[Any]]:
    # The size that a sheet claims is often wrong, and rows past it would be dropped.
    sheet.reset_dimensions()
    return ([_value(cell) for cell in row] for row in sheet.iter_rows())


def _texts(cells: list[Any]) -> list[str]:
    return [getattr(cell, "text", cell).strip() for cell in cells]


def _value(cell: Any) -> str | SpeltFloat:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and not value.is_integer():
        # Excel shows 15 digits, and what lies past them is noise.
        return SpeltFloat(f"{value:.15g}")
    if isinstance(value, int | float) and not isinstance(value, bool):
        # An id that is shown as 007 is stored as 7, with the format "000".
        form = cell.number_format or ""
        return f"{int(value):0{len(form) if set(form) == {'0'} else 1}}"
    return "" if value is None else str(value)
