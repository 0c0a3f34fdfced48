"""Proposals by the stream that they would change, and whether they are still pending."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inner_os.events import Applied, Approved, Proposed, Rejected
from inner_os.events.codec import Record
from inner_os.events.streams import PROPOSAL
from inner_os.projections.projection import Projection, Stored
from inner_os.store.tables import Index, Table, Values
from inner_os.store.transaction import Transaction

PENDING, APPROVED, REVERTED = "pending", "approved", "reverted"


class ProposalRow(NamedTuple):
    """`target` is a stored name, so a person's has their pseudonym."""

    stream: str
    position: int
    target: str
    status: str


class Proposals(Projection[ProposalRow]):
    table = Table(
        "proposals",
        {"stream": str, "position": int, "target": str, "status": str},
        Index("proposals_by_target", ("target", "status")),
        Index("proposals_pending", ("position",), only=("status", PENDING)),
    )

    def _load(self, stored: Stored, key: str) -> ProposalRow | None:
        found = stored.db.find(self.table, key)
        return ProposalRow(*found) if found else None

    def fold(self, records: Sequence[Record]) -> None:
        for record in records:
            event = record.event
            if type(event) is Applied:
                if event.reverts is not None:
                    self._set_status(PROPOSAL + event.reverts, REVERTED)
            elif isinstance(event, Proposed):
                stream, position, person = record.stream, record.position, record.person
                target = person.stored_name(event.target) if person else event.target
                self.changed[stream] = ProposalRow(stream, position, target, PENDING)
            elif isinstance(event, Approved | Rejected):
                self._set_status(record.stream, event.status)

    def _set_status(self, stream: str, status: str) -> None:
        if row := self.get(stream):
            self.changed[stream] = row._replace(status=status)

    def rows(self) -> Iterable[Values]:
        return self.changed.values()

    def forget(self, db: Transaction, streams: Sequence[str]) -> None:
        db.delete(self.table, "stream", streams)

    def select(self, db: Transaction, **equal: str) -> list[ProposalRow]:
        """The stored rows with that `target` or `status`, oldest first."""
        found = db.select(self.table, (), prefix="", order_by="position", **equal)
        return [ProposalRow(*values) for values in found]

    def targets_among(self, db: Transaction, streams: Sequence[str]) -> set[str]:
        return {target for _, _, target, _ in db.find_all(self.table, streams, "target")}
