"""A machine's `index`: a table of its own, with a row of sort keys for each instance.

It is derived from the instances' heads and from when each entered its state, which takes the
definitions to tell. So `journal/indexes.py` keeps it up, and not a fold.
"""

from __future__ import annotations

from datetime import datetime
from functools import lru_cache
from hashlib import sha256

from inner_os.machine.order import KEPT, sort_key
from inner_os.machine.values import Fields, canonical
from inner_os.projections.state import Head
from inner_os.store.tables import Index, Table, Values

PREFIX = "inner_os_index_"
# So many of the first fields can be held equal while another orders. Each pair costs every write.
PAIRED = 3


class Layout:
    """`fields` has each indexed field's first value, which older instances may not hold yet."""

    def __init__(self, machine: str, fields: Fields) -> None:
        self.fields = fields
        own = {f"data.{name}": f"field{number}" for number, name in enumerate(fields)}
        # By the names that a query uses.
        self.columns = {"stream": "stream", "since": "since", "at": "at"} | own
        self.paired = [*own][:PAIRED]
        # Another layout is another table, so a reader's definition always fits what it reads.
        digest = sha256(canonical([machine, *map(list, fields.items())])).hexdigest()[:16]
        self.table = _table(PREFIX + digest, tuple(self.columns.values()))

    def row(self, stream: str, head: Head, since: datetime | None) -> Values:
        instance = head.snapshot
        assert instance is not None
        values = (instance.data.get(name, first) for name, first in self.fields.items())
        keys = (sort_key(each)[:KEPT] for each in (since, instance.at, *values))
        return stream, head.position, instance.state, *keys


def layout_of(machine: str, definition: Head | None) -> Layout | None:
    fields = definition and definition.snapshot and definition.snapshot.data.get("index")
    return Layout(machine, fields) if fields and isinstance(fields, dict) else None


@lru_cache
def _table(name: str, orders: tuple[str, ...]) -> Table:
    # The state comes first in each, and a query for several states merges theirs.
    lists = (
        ("state", *equal, *dict.fromkeys([order, "stream"]))
        for equal in [(), *zip(orders[3:][:PAIRED])]
        for order in orders
        if order not in equal and not (equal and order == "stream")
    )
    return Table(
        name,
        {"stream": str, "position": int, "state": str} | dict.fromkeys(orders[1:], bytes),
        *(Index(f"{name}_{number}", columns) for number, columns in enumerate(lists)),
        format=2,
    )
