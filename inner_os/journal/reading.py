"""An instance now or in the past, and the events of a stream."""

from __future__ import annotations

from copy import deepcopy
from datetime import datetime

from inner_os.errors import NotFound
from inner_os.journal import proposals
from inner_os.journal.catalog import Catalog, machine_name
from inner_os.journal.format import MALFORMED, unreadable
from inner_os.journal.session import Session
from inner_os.journal.views import Event, Instance, Proposal
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.machine.values import Fields
from inner_os.projections import current_state
from inner_os.projections.entry import (
    DEFINITION_PREFIX,
    JOURNAL_STREAM,
    NOTES_PREFIX,
    RENAMED,
    WITNESSES,
    Entry,
)
from inner_os.text import checked_name, counted


def current(session: Session, catalog: Catalog, stream: str) -> Instance[str, Fields]:
    machine = catalog.to_read(session, machine_name(stream))
    snapshot = session.snapshot(stream)
    if snapshot is None:
        raise _no_instance(stream)
    # A field added by a redefinition has its first value until a command sets it.
    data = deepcopy(machine.data | snapshot.data)
    return Instance(stream, snapshot.state, snapshot.version, data, machine.allowed(snapshot))


def past(
    session: Session, catalog: Catalog, stream: str, as_of: datetime | None, version: int | None
) -> Instance[str, Fields]:
    latest = current(session, catalog, stream)
    snapshot: Snapshot | None = None
    found = None
    for entry in session.entries(stream):
        try:
            before, snapshot = snapshot, current_state.fold(snapshot, entry)
            if snapshot is None or snapshot is before:
                continue
            if as_of is not None and entry.at <= as_of:
                found = entry.position, snapshot
            elif snapshot.version == version and entry.kind != RENAMED:
                found = entry.position, snapshot
                break
        except MALFORMED:
            raise unreadable(entry.position) from None
    if found is None:
        if as_of is not None:
            raise NotFound(f"{stream} did not exist yet at {as_of.isoformat()}")
        raise NotFound(
            f"{stream} has no version {version}: it has {counted(latest.version, 'version')}"
        )
    position, then = found
    machine = catalog.as_at(session, machine_name(stream), position)
    return Instance(stream, then.state, then.version, then.data, machine.allowed(then))


def check_stream(session: Session, catalog: Catalog, stream: str) -> Machine | None:
    """The machine if this names an instance, None if it names another kind of stream."""
    if stream in (JOURNAL_STREAM, WITNESSES) or str(stream).startswith(
        (DEFINITION_PREFIX, NOTES_PREFIX)
    ):
        checked_name(stream, "the stream")
        return None
    return catalog.to_read(session, machine_name(stream))


def history(session: Session, catalog: Catalog, stream: str) -> list[Event]:
    check_stream(session, catalog, stream)
    streams = [stream, *(row.stream for row in session.proposals_on(stream))]
    entries = sorted(entry for name in streams for entry in session.entries(name))
    if not entries:
        raise _no_instance(stream)
    return [event_of(entry) for entry in entries]


def list_proposals(
    session: Session, catalog: Catalog, stream: str | None, *, only_pending: bool
) -> list[Proposal]:
    if stream is None:
        rows = session.tables.proposals(None, only_pending=only_pending)
    else:
        check_stream(session, catalog, stream)
        rows = session.proposals_on(stream, only_pending=only_pending)
    return [proposals.view(session, row) for row in rows]


def event_of(entry: Entry) -> Event:
    details = dict(entry.body)
    try:
        recorded = details.pop("recorded")
        at = datetime.fromisoformat(details.pop("at", recorded))
        actor = details.pop("actor", "")
        stored_at = datetime.fromisoformat(recorded)
    except MALFORMED:
        raise unreadable(entry.position) from None
    return Event(entry.position, entry.kind, entry.stream, actor, at, stored_at, details)


def _no_instance(stream: str) -> NotFound:
    return NotFound(f"there is no instance {stream}: no command has been applied to it")
