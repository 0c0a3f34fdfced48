"""CSV and its relatives: any of the usual separators, and a title above the header."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import islice

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTIVITY, CASE, Columns
from inner_os.intake.formats.source import MAX_LINE, Source
from inner_os.intake.layout import Record

_SEPARATORS = ",\t;|"
# The lines that SAP's lists and database shells draw around a header.
_RULER = re.compile(r"[-+=]{5,}\s*")
HEADER_WITHIN = 50
_LONGEST_HEADER = 100_000
_CUT_SHORT = (
    "the file stops before this row's last cell, so it may be cut short; "
    "if it is whole, end it with a line break"
)


def delimited_records(source: Source, columns: Columns) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    above, separator, padded = _find_header(source, columns)
    columns.separator = separator
    lines = islice(source.lines(), above, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    line = above + 1
    try:
        header = next(reader)
        names = header_names(header)
        line = first_row = above + reader.line_num + 1
        all_whole, width = True, len(names)
        for cells in reader:
            if padded:
                cells = [cell.strip() for cell in cells]
            if len(cells) != width:
                if _RULER.fullmatch("".join(cells)):
                    cells = []
                if all_whole and len(cells) < width and "".join(cells).strip():
                    all_whole = False
                    if line > first_row and above + reader.line_num == source.unended_line:
                        raise BadInput(f"line {line}: {_CUT_SHORT}")
                cells = _fitted(cells, width, line)
                # The cells that a short row gains take memory too.
                source.characters += width
            # A header comes again where exports were joined end to end.
            if (cells[0].strip() or "".join(cells).strip()) and cells != header:
                yield line, names, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"line {line}: a quotation mark is out of place ({error})") from None


def _find_header(source: Source, columns: Columns) -> tuple[int, str, bool]:
    widest: list[str] = []
    for above, line in enumerate(islice(source.lines(), HEADER_WITHIN)):
        if "\0" in line:
            raise BadInput("it is not a CSV, TSV, JSON, XES, Parquet or .xlsx file")
        if line.startswith('{"'):
            raise BadInput("line 1: JSON Lines may have nothing above its objects")
        if line.strip() == "[" or line.startswith(("[{", "[ {")):
            raise BadInput("line 1: a JSON array may have nothing above it")
        for separator in _SEPARATORS:
            reader = csv.reader(
                [line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True
            )
            cells = [cell.strip() for cell in next(reader, [])]
            if len(cells) > 1 and columns.is_header(cells):
                unquoted = "".join(line.split('"')[::2])
                return above, separator, f"{separator} " in unquoted
            if len(cells) > len(widest):
                widest = cells
    columns.learn(widest)
    columns.demand(CASE, ACTIVITY)
    raise BadInput("no line is a header with a case and an activity")


def header_names(header: list[str]) -> tuple[str, ...]:
    return tuple(cell.strip() or f"(column {number})" for number, cell in enumerate(header, 1))


def _fitted(cells: list[str], width: int, line: int) -> list[str]:
    if "".join(cells[width:]).strip():
        raise BadInput(
            f"line {line}: it has {len(cells)} cells, and the header {width}; "
            "a value that holds the separator needs quotation marks"
        )
    return (cells + [""] * width)[:width]
