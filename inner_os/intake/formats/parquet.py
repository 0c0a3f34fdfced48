"""Parquet, read a batch at a time. A row's number stands for its line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

from inner_os.errors import BadInput
from inner_os.intake.formats.delimited import header_names
from inner_os.intake.formats.source import Source
from inner_os.intake.layout import NESTED, Record
from inner_os.machine.arguments import SpeltFloat
from inner_os.text import show
from inner_os.unpacking import MOST_GROWTH, room_for

try:
    import pyarrow as pa
    from pyarrow import parquet, types
except ImportError:
    raise BadInput(
        "Parquet needs an extra; install it with: pip install 'inner-os[parquet]'"
    ) from None

_ROWS_A_BATCH = 1024


def parquet_records(source: Source, file: IO[bytes]) -> Iterator[Record]:
    line, room = 0, room_for(source.size)
    try:
        table = parquet.ParquetFile(file)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        _check_size(sum(group.total_byte_size for group in groups), room)
        for batch in table.iter_batches(_ROWS_A_BATCH, use_threads=False):
            # One value in a dictionary can fill any number of cells.
            source.characters += batch.nbytes + batch.num_rows * batch.num_columns
            _check_size(source.characters, room)
            columns = list(_flattened("", batch.schema.names, batch.columns))
            names = header_names([name for name, _ in columns])
            for cells in zip(*(_cells(column) for _, column in columns), strict=True):
                yield (line := line + 1), names, cells
    except BadInput:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(f"it is not a readable Parquet file ({show(str(error), 100)})") from None


def _check_size(size: int, room: int) -> None:
    if size > room:
        raise BadInput(f"it unpacks past the limit of {MOST_GROWTH} times its size; save it as CSV")


def _flattened(prefix: str, names: list[str], columns: list[Any]) -> Iterator[tuple[str, Any]]:
    for name, column in zip(names, columns, strict=True):
        path = prefix + name
        yield path, column
        if types.is_struct(column.type):
            inner = [field.name for field in column.type]
            yield from _flattened(NESTED if path == "args" else f"{path}.", inner, column.flatten())


def _cells(column: Any) -> list[Any]:
    """As text, like a CSV file's, but for lists, objects and numbers that have a fraction."""
    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if types.is_nested(kind):
        return list(column.to_pylist())
    if types.is_timestamp(kind) and kind.tz:
        # What is stored is UTC, so no table of zones is needed.
        return [text and f"{text}Z" for text in _cells(column.cast(pa.timestamp(kind.unit)))]
    try:
        texts: list[Any] = column.cast(pa.string()).to_pylist()
    except pa.ArrowException:
        # Bytes, as a UUID is, and other types that Arrow has no spelling for.
        values = column.to_pylist()
        return [v.hex() if isinstance(v, bytes) else v if v is None else str(v) for v in values]
    if types.is_floating(kind):
        # pandas keeps whole numbers as floats once one is missing, and Arrow gives those exponents.
        numbers = (text and float(text) for text in texts)
        texts = [
            f"{n:.0f}" if n and n.is_integer() and abs(n) < 2**53 else text
            for n, text in zip(numbers, texts, strict=True)
        ]
    is_number = types.is_floating(kind) or types.is_decimal(kind)
    return [text and SpeltFloat(text) for text in texts] if is_number else texts
