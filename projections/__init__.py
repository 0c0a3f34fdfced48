"""The read models, one file each. Every one is a fold of events, so all can be rebuilt."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from inner_os.events.codec import Record
from inner_os.projections.keys import Keys
from inner_os.projections.projection import Stored
from inner_os.projections.proposals import Proposals
from inner_os.projections.state import State
from inner_os.projections.timers import Timers
from inner_os.store.tables import Table, Values


class Projections:
    """Without `stored` they start empty, as for a replay."""

    def __init__(self, stored: Stored | None = None) -> None:
        self.state = State(stored)
        self.proposals = Proposals(stored)
        self.keys = Keys(stored)
        self.timers = Timers(stored)
        self.all = (self.state, self.proposals, self.keys, self.timers)

    def fold(self, records: Sequence[Record]) -> None:
        for each in self.all:
            each.fold(records)

    def rows(self) -> dict[Table, Iterable[Values]]:
        """What the folded events have changed, in each table that they touched."""
        return {each.table: each.rows() for each in self.all if each.changed}


TABLES = tuple(each.table for each in Projections().all)
