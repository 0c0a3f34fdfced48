"""Finding the proposal that a new one would repeat, without reading every pending one each time."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from inner_os import events
from inner_os.decider.proposals import request_of
from inner_os.decider.staleness import chain_of
from inner_os.events.codec import Record, Row
from inner_os.projections.proposals import Proposals
from inner_os.store.transaction import Transaction

# With fewer pending, reading them costs no more than remembering them.
_FEW = 4
_MOST_TARGETS = 1000


class _Seen(NamedTuple):
    """By request, a target's newest proposal up to `position`.

    It holds only if the journal has the event `witness`: what was read may have been rolled back.
    """

    streams: dict[bytes, str]
    position: int
    witness: tuple[int, bytes]


class Repeats:
    def __init__(self) -> None:
        self._seen: OrderedDict[str, _Seen] = OrderedDict()

    def last(
        self,
        db: Transaction,
        decode: Callable[[Iterable[Row]], list[Record]],
        target: str,
        request: bytes,
    ) -> str | None:
        """`target` is a stored name. The proposal may have been decided since it was seen."""
        # Taken out while it is in use, so no two threads share one.
        seen = self._seen.pop(target, None)
        if seen and (not (row := db.event(seen.witness[0])) or row[5] != seen.witness[1]):
            seen = None
        streams, position = (seen.streams, seen.position) if seen else ({}, 0)
        count = len(streams)
        for page in Proposals.pending_after(db, target, position):
            for record in decode(sorted(db.events(page))):
                if isinstance(asked := record.event, events.Proposed):
                    streams[request_of(asked, chain_of(asked))] = record.stream
            position, count = page[-1], count + len(page)
        found = streams.get(request)
        if (seen or count >= _FEW) and (row := db.event(db.last_position())):
            self._seen[target] = _Seen(streams, position, (row[0], row[5]))
            if len(self._seen) > _MOST_TARGETS:
                self._seen.popitem(last=False)
        return found
