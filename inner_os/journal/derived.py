"""All that is derived from events. Writing and replaying both go through `absorb`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from inner_os.journal.format import MALFORMED, damaged, needs_rebuild
from inner_os.journal.people import People, Person, disguised
from inner_os.journal.tables import KEYS, PROPOSALS, STREAMS, Record, Table
from inner_os.machine.model import Snapshot, make
from inner_os.machine.values import Fields, dumps, loads, stamp
from inner_os.projections import current_state, idempotency, pending
from inner_os.projections.entry import (
    APPLIED,
    DEFINITION_PREFIX,
    PROPOSED,
    Entry,
)
from inner_os.projections.pending import ProposalRow
from inner_os.text import show


class Head(NamedTuple):
    """A stream's last event, and where the stream stands after it."""

    position: int
    sequence: int
    hash: bytes
    snapshot: Snapshot | None
    person: Person | None = None


class Derived:
    """Streams go by their plain names here. Only the records have pseudonyms."""

    def __init__(self) -> None:
        self.heads: dict[str, Head] = {}
        self.proposals: dict[str, ProposalRow] = {}
        self.keys: dict[str, int] = {}

    def head(self, stream: str) -> Head | None:
        return self.heads.get(stream)

    def proposal(self, stream: str) -> ProposalRow | None:
        return self.proposals.get(stream)

    def snapshot(self, stream: str) -> Snapshot | None:
        head = self.heads.get(stream) or self.head(stream)
        return head.snapshot if head else None

    def is_personal(self, stream: str) -> bool:
        """Whether a stream is that of a personal machine's instance."""
        machine, slash, _ = stream.partition("/")
        definition = self.head(DEFINITION_PREFIX + machine) if slash else None
        return bool(definition and definition.snapshot and definition.snapshot.data.get("personal"))

    def absorb(
        self, entry: Entry, before: Head | None, sequence: int, digest: bytes, person: Person | None
    ) -> None:
        position, stream, kind, body = entry
        snapshot = current_state.fold(before.snapshot if before else None, entry)
        self.heads[stream] = make(Head, (position, sequence, digest, snapshot, person))
        # Nearly every event is one that the other two projections have no use for.
        if kind == APPLIED and "key" not in body and "reverts" not in body:
            return
        if row := pending.fold(self.proposal, entry):
            if person and entry.kind == PROPOSED:
                row = row._replace(target=person.stored_name(row.target))
            self.proposals[row.stream] = row
        if (key := idempotency.key_of(entry)) is not None:
            self.keys.setdefault(disguised(key) if person else key, entry.position)

    def absorb_changes(
        self, stream: str, bodies: Sequence[Fields], position: int, digest: bytes
    ) -> None:
        """`absorb` for applied events that set only state and data, given the last one's place."""
        before = self.head(stream)
        sequence, snapshot = (before.sequence, before.snapshot) if before else (0, None)
        snapshot = current_state.fold_changes(snapshot, bodies)
        self.heads[stream] = make(Head, (position, sequence + len(bodies), digest, snapshot, None))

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
    position, sequence, digest, snapshot, person = head
    state, version, detail = None, None, None
    if snapshot is not None:
        fields = {"data": snapshot.data, "at": snapshot.at and stamp(snapshot.at)}
        if snapshot.day:
            fields |= current_state.day_fields(snapshot.day)
        if person is None:
            state, version, detail = snapshot.state, snapshot.version, dumps(fields)
        else:
            whole = dumps([snapshot.state, snapshot.version, fields])
            detail = person.seal(whole, f"state {position}")
    if person is None:
        return stream, position, sequence, digest, state, version, detail, None
    return (
        person.stored_name(stream),
        position,
        sequence,
        digest,
        None,
        None,
        detail,
        person.pseudonym,
    )


def head_of(record: Record, people: People) -> Head:
    stream, position, sequence, digest, state, version, detail, pseudonym = record
    person = None if pseudonym is None else people.with_pseudonym(pseudonym)
    if pseudonym is not None and person is None:
        raise damaged(f"the key for {show(stream)} is missing")
    try:
        place = int(position), int(sequence), b"" + digest
        if detail is None and state is None:
            return Head(*place, None, person)
        if person is None:
            fields = loads(detail)
        else:
            state, version, fields = loads(person.unseal(detail, f"state {position}"))
        at = fields["at"] and datetime.fromisoformat(fields["at"])
        day = current_state.recorded_day(fields) if "day" in fields else None
        snapshot = make(Snapshot, ("" + state, int(version), {} | fields["data"], at, day))
        return make(Head, (*place, snapshot, person))
    except MALFORMED:
        raise needs_rebuild(f"the row of {show(stream)} cannot be read") from None
