"""The tables beside the events, described without SQL. Each projection declares its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# One row of a table, in the order of its columns.
Values = tuple[Any, ...]


class Index(NamedTuple):
    """`only` keeps it to the rows with that text in a column, or with None, any value there."""

    name: str
    columns: tuple[str, ...]
    only: tuple[str, str | None] | None = None
    unique: bool = False


class Range(NamedTuple):
    """A column's value is at least `low`, and below `high`."""

    column: str
    low: Any
    high: Any


class Among(NamedTuple):
    column: str
    values: Sequence[Any]


class Holds(NamedTuple):
    """A column's text has this in it."""

    column: str
    part: str


class Only(NamedTuple):
    """The `only` of one of the table's indexes. Its text is ours, and never a user's."""

    column: str
    text: str


Test = Range | Among | Holds | Only
# Up to so many rows are sorted. If a test leaves more, walking in order soon fills a page.
FEW = 1000


class Table:
    """The first column is the key. A column is `str`, `int` or `bytes`, perhaps `| None`.

    A row of a table that is `by_stream` changes only with an event of the stream that is its key.
    No copy of a `secret` column may outlive its row. A journal may lack a table of a later
    `format` than its own.
    """

    def __init__(
        self,
        name: str,
        columns: Mapping[str, Any],
        *indexes: Index,
        by_stream: bool = False,
        secret: tuple[str, ...] = (),
        format: int = 1,
    ) -> None:
        self.name = name
        self.columns = columns
        self.key = next(iter(columns))
        self.indexes = indexes
        self.by_stream = by_stream
        self.secret = secret
        self.format = format


# The one table that the events cannot rebuild.
PERSON_KEYS = Table(
    "person_keys",
    {"pseudonym": str, "id": str, "key": bytes},
    Index("person_keys_by_id", ("id",), unique=True),
    secret=("id", "key"),
)
# These two are made on first use. Their names keep clear of an application's own tables.
SUBSCRIPTIONS = Table("inner_os_subscriptions", {"name": str, "position": int})
USER_PROJECTIONS = Table(
    "inner_os_projections",
    {"name": str, "version": int, "position": int, "value": bytes},
    secret=("value",),
)
