"""Proposals by the stream that they would change, and whether they are still pending."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from inner_os.events import Applied, Approved, Proposed, Rejected
from inner_os.events.codec import Record
from inner_os.events.streams import DEFINITION, PERSON, PROPOSAL, belongs_to
from inner_os.machine import Machine
from inner_os.projections.projection import Projection, Stored
from inner_os.store.tables import FEW, Among, Index, Only, Range, Table, Test, Values
from inner_os.store.transaction import PAGE, Transaction

PENDING, APPROVED, REVERTED = "pending", "approved", "reverted"
_IS_PENDING = Only("status", PENDING)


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
        Index("proposals_pending", ("position",), only=_IS_PENDING),
        # A journal of the first release lacks it until a rebuild, and is only slower for that.
        Index("proposals_pending_by_target", ("target", "position"), only=_IS_PENDING),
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

    @classmethod
    def pending_after(cls, db: Transaction, target: str, position: int) -> Iterator[list[int]]:
        """In pages, the positions of a target's later proposals that are pending."""
        while True:
            tests: list[Test] = [_IS_PENDING, Range("position", position + 1, None)]
            page = db.walk(
                cls.table, tests, "position", None, PAGE, leading=["target"], branches=[(target,)]
            )
            if page:
                yield [row[1] for row in page]
            if len(page) < PAGE:
                return
            position = page[-1][1]

    def after(
        self, db: Transaction, position: int, size: int, *, pending: bool, of: Machine | None = None
    ) -> Iterator[ProposalRow]:
        """Oldest first. They are read as they are asked for, at first `size` at a time."""
        status: list[Test] = [_IS_PENDING] * pending
        if of is None:
            return self._walk(db, status, position, size)
        found: list[Iterable[ProposalRow]] = []
        for targets in _targets(of):
            tests = [targets, *status]
            if db.count_up_to(self.table, tests, FEW) < FEW:
                few = map(ProposalRow._make, db.walk(self.table, tests, "target", None, FEW))
                found.append(sorted((row for row in few if row.position > position), key=_POSITION))
            else:
                found.append(self._walk(db, tests, position, size))
        rows = heapq.merge(*found, key=_POSITION)
        return (row for row in rows if belongs_to(row.target, of.name))

    def _walk(
        self, db: Transaction, tests: list[Test], position: int, size: int
    ) -> Iterator[ProposalRow]:
        while True:
            later = [*tests, Range("position", position + 1, None)]
            page = db.walk(self.table, later, "position", None, size)
            yield from map(ProposalRow._make, page)
            if len(page) < size:
                return
            position, size = page[-1][1], min(size * 2, PAGE)

    def count_pending(self, db: Transaction, of: Machine | None) -> int:
        if of and of.spec.personal:
            return sum(1 for _ in self.after(db, 0, PAGE, pending=True, of=of))
        parts = [[each] for each in _targets(of)] if of else [[]]
        return sum(db.size(self.table, *tests, _IS_PENDING) for tests in parts)

    def targets_among(self, db: Transaction, streams: Sequence[str]) -> set[str]:
        return {target for _, _, target, _ in db.find_all(self.table, streams, "target")}


_POSITION = attrgetter("position")


def _targets(machine: Machine) -> list[Test]:
    """Its instances and its definition. People's streams do not begin with their machine."""
    start = PERSON if machine.spec.personal else f"{machine.name}/"
    instances = Range("target", start, start[:-1] + chr(ord(start[-1]) + 1))
    return [instances, Among("target", [DEFINITION + machine.name])]
