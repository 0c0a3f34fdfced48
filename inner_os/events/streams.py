"""The names of streams (docs/format.md, "Streams")."""

from __future__ import annotations

from inner_os.errors import BadInput
from inner_os.text import checked_name, show

# An instance's stream is "machine/id". No other stream has a slash before its colon.
JOURNAL = "journal"
WITNESSES = "witnesses"
PERSON = "person:"
DEFINITION = "definition:"
CODE = "code:"
NOTES = "notes:"
PROPOSAL = "proposal/"


def is_instance(stream: str) -> bool:
    """Whether a stream is an instance's, a proposal's aside."""
    machine, slash, _ = stream.partition("/")
    return bool(slash) and ":" not in machine and not stream.startswith(PROPOSAL)


def machine_of(stream: str) -> str:
    """The machine that an instance's or a definition's stream belongs to."""
    return stream.removeprefix(DEFINITION).partition("/")[0]


def proposal_id(stream: str) -> str:
    return stream.removeprefix(PROPOSAL)


def checked_machine_of(stream: str) -> str:
    """The machine of a stream that a caller named, or BadInput if it is not `machine/id`."""
    name, slash, identity = stream.partition("/") if isinstance(stream, str) else ("", "", "")
    if not slash:
        raise BadInput(f"a stream is named machine/id, such as expense/42, not {show(stream)}")
    checked_name(identity, "the id")
    return checked_name(name, "the machine's name")


def belongs_to(stream: str, machine: str) -> bool:
    """Whether a stream, by its plain or its stored name, is a machine's or an instance's of it."""
    if stream.startswith(PERSON):
        return stream.split(":")[2:] == [machine]
    return stream.startswith(f"{machine}/") or stream == DEFINITION + machine
