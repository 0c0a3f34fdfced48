"""An event as a row of bytes, and its hash (docs/format.md)."""

from __future__ import annotations

from hashlib import sha256

from inner_os.errors import StoreError
from inner_os.machine.model import make
from inner_os.machine.values import loads
from inner_os.projections import entry as kinds
from inner_os.projections.entry import Entry

FORMAT_VERSION = 1
NO_HASH = bytes(32)

# Position, stream, number in the stream, kind, body, hash.
Row = tuple[int, str, int, str, bytes, bytes]

_COMMON = {"actor", "at", "recorded"}
_STEP = {*_COMMON, "trigger", "args", "from", "to", "changes", "version"}
_VOTE = {*_COMMON, "status", "ballot"}
REQUIRED_KEYS = {
    kinds.DEFINED: {*_COMMON, "definition", "version"},
    kinds.APPLIED: _STEP,
    kinds.RENAMED: {*_COMMON, "from", "to"},
    kinds.NOTE: {*_COMMON, "type", "data"},
    kinds.PROPOSED: {*_STEP, *_VOTE, "target", "revision"},
    kinds.APPROVED: {*_VOTE, "subject"},
    kinds.REJECTED: _VOTE,
    kinds.WITNESS_ADDED: {*_COMMON, "name", "public_key"},
    kinds.WITNESS_REVOKED: {*_COMMON, "name", "public_key"},
}

# What reading bytes that are not the JSON they should be can raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def event_hash(
    previous: bytes, position: int, stream: str, sequence: int, kind: str, body: bytes
) -> bytes:
    # No name holds a line break, so the parts cannot run into each other.
    header = f"{position}\n{stream}\n{sequence}\n{kind}\n".encode()
    return sha256(previous + header + body).digest()


def entry_of(row: Row) -> Entry:
    position, stream, _, kind, stored, _ = row
    try:
        body = loads(stored)
    except MALFORMED:
        body = None
    if type(body) is not dict:
        raise unreadable(position)
    return make(Entry, (position, stream, kind, body))


def damaged(what: str) -> StoreError:
    return StoreError(f"the journal is damaged: {what}; `inner-os verify` shows the extent")


def unreadable(position: int) -> StoreError:
    return damaged(f"event {position} cannot be read")


def needs_rebuild(what: str) -> StoreError:
    return StoreError(
        f"the journal's projections are damaged: {what}; "
        "`inner-os replay --rebuild` makes them again from the events"
    )
