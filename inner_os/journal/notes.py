"""The notes that Inner OS's own tools keep: tokens, modes, handoffs, judgments and sweeps."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from inner_os import events
from inner_os.errors import NotFound
from inner_os.journal import queries
from inner_os.journal.journal import Journal, When, engine_of, note_request
from inner_os.journal.views import Event


def keep_note(
    journal: Journal,
    stream: str,
    type: str,
    data: Mapping[str, Any],
    *,
    actor: str | None = None,
    at: When = None,
) -> Event:
    """As `Journal.note`, which refuses the types that are reserved for this."""
    request = msgspec.structs.replace(note_request(stream, type, data, actor, at), own=True)
    return queries.event_of(engine_of(journal).record(request)[1][-1])


def kept_notes(journal: Journal, stream: str, shapes: Mapping[str, type]) -> list[Event]:
    """A stream's notes of these types, whose data fits the TypedDict given for the type."""
    try:
        return [event for event in journal.history(stream) if _fits(event, shapes)]
    except NotFound:
        return []


def _fits(event: Event, shapes: Mapping[str, type]) -> bool:
    # The first release let anyone write any note here.
    if event.kind == events.Note.kind and (shape := shapes.get(event.details["type"])):
        with suppress(msgspec.ValidationError):
            msgspec.convert(event.details["data"], shape)
            return True
    return False
