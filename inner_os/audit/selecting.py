"""Picking events out of a log."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime

from inner_os.errors import BadInput
from inner_os.journal.clock import instant
from inner_os.journal.format import REQUIRED_KEYS
from inner_os.journal.views import Event
from inner_os.projections import entry
from inner_os.text import unknown

_KINDS = (entry.CREATED, *REQUIRED_KEYS, entry.REPROPOSED, entry.SEALED, entry.ERASED)


def select(
    events: Iterable[Event],
    *,
    machine: str | None = None,
    actor: str | None = None,
    kinds: Collection[str] = (),
    since: datetime | str | None = None,
    until: datetime | str | None = None,
) -> Iterator[Event]:
    """Those that meet every filter given. They happened at or after `since`, and before `until`."""
    for kind in kinds:
        if kind not in _KINDS:
            raise BadInput(unknown("kind", kind, _KINDS))
    start, end = instant(since), instant(until)
    if start and end and end < start:
        raise BadInput('"until" is before "since"')
    return (
        event
        for event in (events if machine is None else _of_machine(events, machine))
        if (actor is None or event.actor == actor.strip())
        and (not kinds or event.kind in kinds)
        and (start is None or event.at >= start)
        and (end is None or event.at < end)
    )


def _of_machine(events: Iterable[Event], machine: str) -> Iterator[Event]:
    """Its definitions, its instances' events, and those of the proposals on either."""

    def owns(stream: str) -> bool:
        if stream.startswith(entry.PERSON_PREFIX):
            return stream.split(":")[2:] == [machine]
        return stream.startswith(f"{machine}/") or stream == entry.DEFINITION_PREFIX + machine

    return _with_proposals(events, owns)


def of_stream(events: Iterable[Event], stream: str) -> Iterator[Event]:
    return _with_proposals(events, stream.__eq__)


def _with_proposals(events: Iterable[Event], owns: Callable[[str], bool]) -> Iterator[Event]:
    proposals = set()
    for event in events:
        if event.kind == entry.PROPOSED and owns(str(event.details["target"])):
            proposals.add(event.stream)
        if event.stream in proposals or owns(event.stream):
            yield event
