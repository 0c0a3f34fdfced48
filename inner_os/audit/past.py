"""A journal as it was, held in memory, for the decider to decide on again."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime

from inner_os import events
from inner_os.decider.view import View
from inner_os.errors import Conflict
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.projections import Projections


class Past(View):
    """Set `machines`, `now` and `next_proposal` before each decision, and `fold` its events."""

    def __init__(self) -> None:
        super().__init__(Projections())
        self.now = datetime.min.replace(tzinfo=UTC)
        self.machines: dict[str, Machine] = {}
        self.next_proposal = ""
        # The events of each proposal that is pending, or whose change could still be reverted.
        self.cases: dict[str, list[Record]] = {}
        self._approved: dict[str, tuple[Snapshot | None, events.Applied]] = {}

    def fold(self, record: Record) -> None:
        event, stream = record.event, record.stream
        match event:
            case events.Applied():
                if last := self._approved.pop(stream, None):
                    self.cases.pop(f"{streams.PROPOSAL}{last[1].proposal}", None)
                if event.proposal is not None:
                    self._approved[stream] = self.snapshot(stream), event
            case events.Proposed():
                self.cases[stream] = [record]
            case events.Approved() if stream in self.cases:
                self.cases[stream].append(record)
            case events.Rejected():
                self.cases.pop(stream, None)
        self.projections.fold((record,))

    def stored(self, name: str) -> Machine | None:
        return self.machines.get(name)

    def code(self, name: str) -> None:
        """Whatever decided was stored first."""

    def machine_names(self) -> list[str]:
        return sorted(self.machines)

    def records(self, stream: str) -> Iterable[Record]:
        return self.cases.get(stream, ())

    def last_change(self, stream: str) -> tuple[Snapshot | None, events.Applied] | None:
        return self._approved.get(stream)

    def pending_on(self, target: str) -> list[str]:
        """A proposal that was stored was no repeat."""
        return []

    def answered(self, key: str) -> None:
        if self.projections.keys.position_of(key):
            raise Conflict("its idempotency key was already used")

    def new_proposal(self) -> str:
        return self.next_proposal
