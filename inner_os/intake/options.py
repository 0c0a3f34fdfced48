"""What a log file may not say about itself."""

from __future__ import annotations

from attrs import frozen


@frozen(kw_only=True)
class LogOptions:
    """Columns left as None are found by their usual names."""

    id_column: str | None = None
    trigger_column: str | None = None
    at_column: str | None = None
    actor_column: str | None = None
    # For times that have none of their own.
    zone: str = "UTC"
    # How to read 01/02/2024. With None, the file must show it.
    day_first: bool | None = None
    # How to read 1,234. With None, the file must show it.
    decimal_comma: bool | None = None
    # Of a workbook in which several sheets look like a log.
    sheet: str | None = None
