"""What a log file may not say about itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import Factory, field, frozen


@frozen(kw_only=True)
class LogOptions:
    """Columns left as None are found by their names and values. With "" there is none."""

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
    # For a log that has each row's new state, and perhaps its old one, in place of an activity.
    state_column: str | None = None
    from_column: str | None = None
    # Of several triggers that lead to a row's state, the first that is here is taken.
    prefer: Sequence[str] = ()
    # A row is taken if each of these columns has that value, or one of those.
    only: Mapping[str, str | Sequence[str]] = field(default=Factory(dict), hash=False)
    # Whether to take rows whose lifecycle is other than "complete".
    all_lifecycle: bool = False
