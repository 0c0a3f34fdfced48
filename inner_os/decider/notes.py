"""Notes: events that change no state."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime

from inner_os import events
from inner_os.decider import definitions
from inner_os.decider.view import Decision, Request, View, not_ahead
from inner_os.errors import BadInput, NotFound
from inner_os.events import streams
from inner_os.machine.values import Fields
from inner_os.text import checked_name, show

# The notes that Inner OS's own tools keep and act on, by stream. Any other type there is free.
RESERVED = {
    "notes:handoffs": ("handoff",),
    "notes:intent": ("declared",),
    "notes:judgments": ("judgment",),
    "notes:mode": ("mode_started", "insight", "mode_completed"),
    "notes:sweeps": ("swept",),
    "notes:tokens": ("token-issued", "limited-token-issued", "token-revoked"),
}


class AddNote(Request[None], frozen=True):
    """Only a note that is Inner OS's `own` may be of a reserved type."""

    stream: str
    type: str
    data: Fields
    actor: str
    at: datetime | None
    own: bool = False


def add_note(view: View, request: AddNote) -> Decision[None]:
    stream, new = request.stream, []
    if is_named_stream(stream):
        if not stream.startswith(streams.NOTES):
            raise BadInput(f"a note cannot go on {stream}")
    else:
        machine = view.machine(streams.checked_machine_of(stream))
        new = definitions.install(view, machine)
        # Or a slow writer would bring back someone who was erased meanwhile.
        if machine.spec.personal and view.head(stream) is None:
            raise NotFound(f"there is no instance {stream}, and a note cannot make one")
    if not request.own and is_reserved_note(stream, request.type, request.data):
        raise BadInput(
            f"a note of the type {show(request.type)} on {stream} would pass for one of Inner "
            "OS's own records; give it another type"
        )
    at = not_ahead(request.at, view.now)
    note = events.Note(
        actor=request.actor, at=at, recorded=view.now, type=request.type, data=request.data
    )
    return Decision(None, [*new, (stream, note)])


def is_named_stream(stream: str) -> bool:
    """Whether a caller's stream is of another kind than an instance's. BadInput if it is odd."""
    if stream in (streams.JOURNAL, streams.WITNESSES) or str(stream).startswith(
        (streams.DEFINITION, streams.CODE, streams.NOTES)
    ):
        return bool(checked_name(stream, "the stream"))
    return False


def is_reserved_note(stream: str, kind: str, data: Mapping[str, object]) -> bool:
    # A model's judgment goes on the stream that it is about, and is known by these two keys.
    return kind in RESERVED.get(stream, ()) or (kind == "judgment" and {"use", "rung"} <= set(data))
