"""The past as `verify` sees it: a chain of sent commands is checked an event at a time.

The whole cannot be decided at once, since a later command's machine may lack its code, or its
person may have been erased.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from inner_os import events
from inner_os.audit.past import Past
from inner_os.audit.recorded import UNKNOWN_SEND
from inner_os.decider.sends import Chain
from inner_os.decider.staleness import chain_of
from inner_os.decider.view import New
from inner_os.errors import BadInput
from inner_os.events.codec import Record
from inner_os.journal.catalog import Catalog
from inner_os.machine import Machine, Send
from inner_os.machine.days import Day
from inner_os.machine.values import Fields
from inner_os.text import show


class Stepwise(Past):
    """`event` is the one that is being checked. `begun` is the chain that its decision began."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.event: events.Event | None = None
        self.begun: Chain | None = None

    def follow(self, chain: Chain) -> None:
        if isinstance(self.event, events.Proposed):
            # They are held to it when it is approved.
            chain.terms = chain_of(self.event)
        else:
            self.begun = chain

    def arguments(self, machine: Machine, trigger: str, args: Mapping[str, Any]) -> Fields:
        if machine.spec.typed and machine.classes is None and isinstance(self.event, events.Step):
            # Its class may have filled in defaults.
            machine.signature(trigger)
            return self.event.args
        return super().arguments(machine, trigger, args)

    def day_of(self, stream: str) -> Day | None:
        return self.event.day if isinstance(self.event, events.Step) else None


class Deliveries:
    """The commands that an event has sent, and that have yet to come."""

    def __init__(self, chain: Chain, first: Record) -> None:
        assert isinstance(first.event, events.Applied)
        self._chain, self._first = chain, first.event
        self._positions = {0: first.position}

    def missing(self) -> str | None:
        """Why the chain cannot end here."""
        for send, _, _ in reversed(self._chain.waiting):
            if send != UNKNOWN_SEND and not self._chain.is_skipped(send):
                return f"it was not followed by the {show(send.command)} that it sends to {send.to}"
        return None

    def expected(self, record: Record) -> list[New]:
        """What the next command gives, for an event that says it was sent. Or BadInput."""
        chain, event = self._chain, record.event
        assert isinstance(event, events.Applied)
        while chain.waiting:
            send, cause, _ = last = chain.waiting[-1]
            if send == UNKNOWN_SEND and self._positions[cause] == event.caused_by:
                chain.waiting[-1] = last._replace(
                    send=Send(record.stream, event.trigger, event.args)
                )
            elif send == UNKNOWN_SEND or chain.is_skipped(send):
                chain.waiting.pop()
                continue
            self._positions[place := len(chain.events)] = record.position
            if refusal := chain.deliver():
                raise BadInput(f"the rules refuse it: {'; '.join(refusal.reasons)}")
            (stream, sent), *notes = chain.events[place:]
            if isinstance(sent, events.Applied):
                if "rules" in chain.terms[-1] and self._first.proposal is None:
                    raise BadInput("it lacks the approval that its definition demands")
                marks = {"proposal": self._first.proposal, "witnesses": self._first.witnesses}
                sent = replace(sent, caused_by=self._positions[cause], **marks)
            return [(stream, sent), *notes]
        raise BadInput(f"event {event.caused_by} did not send it")
