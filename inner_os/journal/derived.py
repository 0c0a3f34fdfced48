"""All that is derived from events. Writing and replaying both go through `absorb`."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from inner_os.journal.format import MALFORMED, needs_rebuild
from inner_os.journal.tables import KEYS, PROPOSALS, STREAMS, Record, Table
from inner_os.machine.model import Snapshot
from inner_os.machine.values import dumps, loads
from inner_os.projections import current_state, idempotency, pending
from inner_os.projections.entry import Entry
from inner_os.projections.pending import ProposalRow
from inner_os.text import show


class Head(NamedTuple):
    """A stream's last event, and where the stream stands after it."""

    position: int
    sequence: int
    hash: bytes
    snapshot: Snapshot | None


class Derived:
    def __init__(self) -> None:
        self.heads: dict[str, Head] = {}
        self.proposals: dict[str, ProposalRow] = {}
        self.keys: dict[str, int] = {}

    def head(self, stream: str) -> Head | None:
        return self.heads.get(stream)

    def proposal(self, stream: str) -> ProposalRow | None:
        return self.proposals.get(stream)

    def snapshot(self, stream: str) -> Snapshot | None:
        head = self.head(stream)
        return head.snapshot if head else None

    def absorb(self, entry: Entry, before: Head | None, sequence: int, digest: bytes) -> None:
        snapshot = current_state.fold(before.snapshot if before else None, entry)
        self.heads[entry.stream] = Head(entry.position, sequence, digest, snapshot)
        if row := pending.fold(self.proposal, entry):
            self.proposals[entry.stream] = row
        if (key := idempotency.key_of(entry)) is not None:
            self.keys.setdefault(key, entry.position)

    def records(self) -> dict[Table, Iterable[Record]]:
        """The rows of each projection's table that has any."""
        records: dict[Table, Iterable[Record]] = {}
        if self.heads:
            records[STREAMS] = (_stream_record(*item) for item in self.heads.items())
        if self.proposals:
            records[PROPOSALS] = self.proposals.values()
        if self.keys:
            records[KEYS] = self.keys.items()
        return records


def _stream_record(stream: str, head: Head) -> Record:
    position, sequence, digest, snapshot = head
    if snapshot is None:
        return stream, position, sequence, digest, None, None, None
    detail = {"data": snapshot.data, "at": snapshot.at and snapshot.at.isoformat()}
    if snapshot.day:
        detail |= current_state.day_fields(snapshot.day)
    return stream, position, sequence, digest, snapshot.state, snapshot.version, dumps(detail)


def head_of(record: Record) -> Head:
    stream, position, sequence, digest, state, version, stored = record
    try:
        if state is None:
            return Head(int(position), int(sequence), b"" + digest, None)
        detail = loads(stored)
        at = detail["at"] and datetime.fromisoformat(detail["at"])
        day = current_state.recorded_day(detail) if "day" in detail else None
        snapshot = Snapshot(state, int(version), {} | detail["data"], at, day)
        return Head(int(position), int(sequence), b"" + digest, snapshot)
    except MALFORMED:
        raise needs_rebuild(f"the row of {show(stream)} cannot be read") from None
