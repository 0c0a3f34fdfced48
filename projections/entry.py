"""An event as the folds see it, and the names of its kinds and streams (docs/format.md)."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from inner_os.machine.values import Fields

CREATED = "created"
DEFINED = "defined"
APPLIED = "applied"
RENAMED = "renamed"
NOTE = "note"
PROPOSED = "proposed"
REPROPOSED = "reproposed"
APPROVED = "approved"
REJECTED = "rejected"
WITNESS_ADDED = "witness-added"
WITNESS_REVOKED = "witness-revoked"
SEALED = "sealed"
ERASED = "erased"

# An instance's stream is "machine/id". No other stream has a slash before its colon.
JOURNAL_STREAM = "journal"
WITNESSES = "witnesses"
PERSON_PREFIX = "person:"
DEFINITION_PREFIX = "definition:"
NOTES_PREFIX = "notes:"
PROPOSAL_PREFIX = "proposal/"


class Entry(NamedTuple):
    position: int
    stream: str
    kind: str
    body: Fields

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.body["at"])


def is_instance(stream: str) -> bool:
    """Whether a stream is an instance's, a proposal's aside."""
    machine, slash, _ = stream.partition("/")
    return bool(slash) and ":" not in machine and not stream.startswith(PROPOSAL_PREFIX)


def machine_of(stream: str) -> str:
    """The machine that an instance's or a definition's stream belongs to."""
    return stream.removeprefix(DEFINITION_PREFIX).partition("/")[0]
