"""Reading history: one instance step by step, and picking events out of a log."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from attrs import Factory, frozen

from inner_os.errors import BadInput
from inner_os.events import KINDS, Applied, Proposed, Renamed, Settled, Upgraded, streams
from inner_os.journal import clock, queries
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.journal.views import Event
from inner_os.machine.durations import duration
from inner_os.machine.model import Snapshot
from inner_os.machine.people import same_person
from inner_os.machine.values import Fields, canonical
from inner_os.projections.state import evolve
from inner_os.text import show, unknown

_DAYS_BACK = {"today": 0, "yesterday": 1}

_Lookup = Callable[[str], str] | None


@frozen
class Step:
    """`changes` has each changed field's `after`, and its `before` unless the field is new.

    A step without a `trigger` is a redefinition's: it moves the instance, or changes its data. A
    field that it removes has no `after`. A timer's step has its `due` time. A sent command has the
    position that it was `caused_by`, and that event's stream as its `sender`. `appended` has the
    items that it then added to each list.
    """

    position: int
    version: int
    at: datetime
    actor: str
    trigger: str | None
    args: Fields
    source: str
    dest: str
    changes: dict[str, dict[str, Any]]
    approvers: list[str]
    due: datetime | None = None
    caused_by: int | None = None
    sender: str | None = None
    appended: dict[str, list[Any]] = Factory(dict)


def steps(journal: Journal, stream: str) -> list[Step]:
    found = []
    snapshot: Snapshot | None = None
    with engine_of(journal).read() as session:
        queries.check_stream(session, stream)
        for record in session.records(stream) if streams.is_instance(stream) else ():
            before, snapshot = snapshot, evolve(snapshot, [event := record.event])
            if snapshot is None or not isinstance(event, Applied | Renamed | Settled | Upgraded):
                continue
            when = record.position, snapshot.version, event.at, event.actor
            if isinstance(event, Renamed):
                found.append(Step(*when, None, {}, event.source, event.dest, {}, []))
                continue
            changes = _changed(before.data if before else {}, event.changes)
            if isinstance(event, Settled):
                found.append(Step(*when, None, {}, event.source, event.dest, changes, []))
                continue
            if isinstance(event, Upgraded):
                changes |= {
                    name: {"before": before.data.get(name)} for name in event.removed if before
                }
                if event.changes or event.removed:
                    found.append(Step(*when, None, {}, snapshot.state, snapshot.state, changes, []))
                continue
            approvers = [witness.actor for witness in event.witnesses or ()]
            what = event.trigger, event.args, event.source, event.dest
            sender = sender_of(session, record.position, event.caused_by)
            origin = event.due, event.caused_by, sender
            found.append(Step(*when, *what, changes, approvers, *origin, event.appended or {}))
    return found


def sender_of(session: Session, position: int, cause: int | None) -> str | None:
    """None also for a forged cause, so that the history of a damaged journal can be read."""
    row = session.db.event(cause) if cause and 0 < cause < position else None
    return session.decode([row])[0].stream if row else None


def _changed(old: Fields, changes: Fields) -> dict[str, Fields]:
    return {
        name: ({"before": old[name]} if name in old else {}) | {"after": value}
        for name, value in changes.items()
        if name not in old or canonical(old[name]) != canonical(value)
    }


def select(
    events: Iterable[Event],
    *,
    machine: str | None = None,
    actor: str | None = None,
    kinds: Collection[str] = (),
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    target_of: Callable[[str], str] | None = None,
) -> Iterator[Event]:
    """Those that meet every filter given. They happened at or after `since`, and before `until`.

    Each of those may also be "today", "yesterday", or a duration: that long ago.
    `target_of` gives the target of a proposal whose first event is not among the earlier ones.
    """
    for kind in kinds:
        if kind not in KINDS:
            raise BadInput(unknown("kind", kind, KINDS))
    now = clock.now()
    start, end = _bound(since, now), _bound(until, now)
    if start and end and end < start:
        raise BadInput('"until" is before "since"')
    return (
        event
        for event in (events if machine is None else _of_machine(events, machine, target_of))
        if (actor is None or same_person(event.actor, actor))
        and (not kinds or event.kind in kinds)
        and (start is None or event.at >= start)
        and (end is None or event.at < end)
    )


def _bound(given: datetime | str | None, now: datetime) -> datetime | None:
    if not isinstance(given, str):
        return clock.instant(given)
    if (back := _DAYS_BACK.get(given.strip().lower())) is not None:
        # By the date, since a day may have 23 or 25 hours.
        return clock.instant((now.astimezone().date() - timedelta(back)).isoformat())
    with suppress(BadInput):
        return now - duration(given)
    with suppress(BadInput):
        return clock.instant(given)
    raise BadInput(
        f"{show(given)} is not a time; write today, yesterday, a duration such as 12h or 7d, "
        "2026-01-31, or 2026-01-31T09:30+01:00"
    )


def _of_machine(events: Iterable[Event], machine: str, target_of: _Lookup) -> Iterator[Event]:
    """Its definitions, its instances' events, and those of the proposals on either."""
    return _with_proposals(events, lambda stream: streams.belongs_to(stream, machine), target_of)


def of_stream(events: Iterable[Event], stream: str, target_of: _Lookup = None) -> Iterator[Event]:
    return _with_proposals(events, stream.__eq__, target_of)


def _with_proposals(
    events: Iterable[Event], owns: Callable[[str], bool], target_of: _Lookup
) -> Iterator[Event]:
    is_ours: dict[str, bool] = {}
    for event in events:
        stream = event.stream
        if event.kind == Proposed.kind:
            is_ours[stream] = owns(str(event.details["target"]))
        elif target_of and stream.startswith(streams.PROPOSAL) and stream not in is_ours:
            is_ours[stream] = owns(target_of(stream))
        if is_ours.get(stream) or owns(stream):
            yield event
