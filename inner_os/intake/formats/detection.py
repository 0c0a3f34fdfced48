"""Which reader a file needs."""

from __future__ import annotations

from collections.abc import Iterator

from inner_os.errors import BadInput
from inner_os.intake.columns import Columns
from inner_os.intake.formats.source import Source
from inner_os.intake.layout import Record
from inner_os.intake.options import LogOptions
from inner_os.unpacking import CHUNK


def records_of(source: Source, columns: Columns, options: LogOptions) -> Iterator[Record]:
    # By content, since standard input has no name and extensions often lie.
    if source.workbook is not None:
        from inner_os.intake.formats.xlsx.records import workbook_records

        return workbook_records(source, source.workbook, columns, options.sheet)
    if source.parquet is not None:
        from inner_os.intake.formats.parquet import parquet_records

        columns.has_objects = True
        return parquet_records(source, source.parquet)
    start = ""
    while not start and (chunk := source.text.read(CHUNK)):
        start = chunk.lstrip()
    if not start:
        raise BadInput("it is empty")
    if start.startswith("<"):
        from inner_os.intake.formats.xes import xes_records

        return xes_records(source)
    if not "".join(start[:1000].split()).startswith(("[{", "[]", "{")):
        from inner_os.intake.formats.delimited import delimited_records

        return delimited_records(source, columns)
    from inner_os.intake.formats.json_rows import json_records

    columns.has_objects = True
    return json_records(source, columns, options.only)
