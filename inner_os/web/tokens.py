"""Bearer tokens. Each is a note that holds its hash, so every server on a journal knows it."""

from __future__ import annotations

import hmac
import secrets
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import Annotated, TypedDict

from attrs import evolve, frozen
from msgspec import Meta

from inner_os import BadInput, Event, Journal, NotFound
from inner_os.events import Time
from inner_os.journal.clock import instant
from inner_os.journal.journal import engine_of
from inner_os.journal.notes import keep_note, kept_notes
from inner_os.machine.durations import duration
from inner_os.machine.people import AGENT_PREFIX, person
from inner_os.text import checked_name, show, unknown

STREAM = "notes:tokens"
# Each role may do all that the earlier ones may.
ROLES = ("read", "propose", "submit", "approve")

_ISSUED, _REVOKED = "token-issued", "token-revoked"
# A type of its own, or the first release would take the token and ignore its limits.
_LIMITED = "limited-token-issued"


class _Revoked(TypedDict):
    id: str


class _Issued(_Revoked):
    actor: str
    role: str
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class _Limited(_Issued):
    expires: Time | None
    machines: list[str] | None


@frozen
class Token:
    """Without `machines`, it is for all."""

    id: str
    actor: str
    role: str
    issued: datetime
    expires: datetime | None = None
    machines: list[str] | None = None

    def reaches(self, machine: str) -> bool:
        return self.machines is None or machine in self.machines

    def may(self, role: str) -> bool:
        return self.role in ROLES[ROLES.index(role) :]


def issue(
    journal: Journal,
    name: str,
    role: str,
    *,
    actor: str | None = None,
    expires: str | None = None,
    machines: Sequence[str] = (),
) -> tuple[Token, str]:
    """A new token for `name`, and its secret, which nothing can show again."""
    name = checked_name(name, "the name").strip()
    if role not in ROLES:
        raise BadInput(unknown("role", role, ROLES))
    if person(name).startswith(AGENT_PREFIX) and role not in ("read", "propose"):
        raise BadInput(f"{show(name)} names an agent, and an agent may only read or propose")
    identity = f"t{secrets.token_hex(5)}"
    secret = f"inner_{identity}_{secrets.token_hex(32)}"
    data: dict[str, object] = {
        "id": identity,
        "actor": name,
        "role": role,
        "sha256": _digest(secret),
    }
    if is_limited := expires is not None or bool(machines):
        data["expires"] = None if expires is None else engine_of(journal).now() + duration(expires)
        data["machines"] = sorted({journal.machine(each).name for each in machines}) or None
    note = keep_note(journal, STREAM, _LIMITED if is_limited else _ISSUED, data, actor=actor)
    return _token(note), secret


def revoke(journal: Journal, identity: str, *, actor: str | None = None) -> Token:
    with journal.transaction():
        if (note := _in_force(journal).get(identity)) is None:
            # Not quoted: it may be the secret, given by mistake.
            raise NotFound("no valid token has that id; `inner-os token list` shows them")
        keep_note(journal, STREAM, _REVOKED, {"id": identity}, actor=actor)
    return _token(note)


def valid(journal: Journal) -> list[Token]:
    return [_token(note) for note in _in_force(journal).values()]


def recognise(journal: Journal, secret: str) -> Token | None:
    """Nothing is cached, so a revocation holds from the next request, on every server."""
    digest = _digest(secret)
    for note in _in_force(journal).values():
        if hmac.compare_digest(note.details["data"]["sha256"], digest):
            return _token(note)
    return None


def _in_force(journal: Journal) -> dict[str, Event]:
    notes = kept_notes(journal, STREAM, {_ISSUED: _Issued, _LIMITED: _Limited, _REVOKED: _Revoked})
    found, now = dict[str, Event](), engine_of(journal).now()
    for note in notes:
        if note.details["type"] == _REVOKED:
            found.pop(note.details["data"]["id"], None)
        elif (expires := _token(note).expires) is None or now < expires:
            found[note.details["data"]["id"]] = note
    return found


def _token(note: Event) -> Token:
    data = note.details["data"]
    token = Token(data["id"], data["actor"], data["role"], note.at)
    if note.details["type"] != _LIMITED:
        return token
    return evolve(token, expires=instant(data["expires"]), machines=data["machines"])


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()
