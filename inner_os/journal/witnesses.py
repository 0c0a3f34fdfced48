"""Witness keys. From the first one on, approvals and changes to the keys must be signed."""

from __future__ import annotations

from datetime import datetime

from inner_os.errors import NotFound
from inner_os.journal.derived import Derived
from inner_os.journal.outcomes import Applied, Refused
from inner_os.journal.session import Session
from inner_os.journal.signing import SigningKey, fingerprint
from inner_os.machine.values import Fields, canonical
from inner_os.projections.entry import JOURNAL_STREAM, WITNESS_ADDED, WITNESS_REVOKED, WITNESSES
from inner_os.text import show, unknown

# Signed with the rest, so that a signature made for another purpose is no good here.
_PURPOSE = b"inner-os event 1\n"
_SIGNED_KEYS = ("actor", "at", "note", "subject", "name", "public_key")


def registered(journal: Derived) -> dict[str, str]:
    """Each valid public key, with its holder's name."""
    snapshot = journal.snapshot(WITNESSES)
    return snapshot.data if snapshot else {}


def message(journal: Derived, stream: str, kind: str, body: Fields) -> bytes:
    """What is signed for the next event of a stream. It fits no other place in any journal."""
    identity, head = journal.snapshot(JOURNAL_STREAM), journal.head(stream)
    place = {
        "journal": identity.data["journal"] if identity else None,
        "stream": stream,
        "sequence": head.sequence + 1 if head else 1,
        "kind": kind,
    }
    return _PURPOSE + canonical(place | {key: body[key] for key in _SIGNED_KEYS if key in body})


def why_not_signed(keys: dict[str, str], actor: str, key: SigningKey | None) -> list[str]:
    if key is None:
        return [f"this must be signed with {actor}'s witness key (--key-file)"] if keys else []
    if (holder := keys.get(key.public_key)) is None:
        return [f"the key {fingerprint(key.public_key)} is not a registered witness key"]
    return [] if holder == actor else [f"that key is {holder}'s, and the actor is {actor}"]


def append_signed(
    session: Session,
    stream: str,
    kind: str,
    actor: str,
    at: datetime,
    body: Fields,
    key: SigningKey | None,
) -> None:
    if key is not None:
        signed = message(session, stream, kind, {"actor": actor, "at": at.isoformat(), **body})
        body = body | {"signature": {"public_key": key.public_key, "value": key.sign(signed)}}
    session.append(stream, kind, actor, at, body)


def add(
    session: Session, name: str, public_key: str, actor: str, at: datetime, key: SigningKey | None
) -> Applied | Refused:
    keys = registered(session)
    if keys.get(public_key) == name:
        return Applied(*_standing(session), repeat=True)
    # Nobody can vouch for the first key.
    signer = key if keys else None
    reasons = why_not_signed(keys, actor, signer)
    if public_key in keys:
        reasons.append(f"that key is already {keys[public_key]}'s")
    if reasons:
        return Refused(*_standing(session), reasons, [])
    body = {"name": name, "public_key": public_key}
    append_signed(session, WITNESSES, WITNESS_ADDED, actor, at, body, signer)
    return Applied(*_standing(session))


def revoke(
    session: Session, name: str, only: str | None, actor: str, at: datetime, key: SigningKey | None
) -> Applied | Refused:
    keys = registered(session)
    if name not in keys.values():
        raise NotFound(unknown("witness", name, dict.fromkeys(keys.values())))
    going = [k for k, holder in keys.items() if holder == name and only in (None, fingerprint(k))]
    if not going:
        raise NotFound(f"{name} has no key with the fingerprint {show(only)}")
    reasons = why_not_signed(keys, actor, key)
    if len(going) == len(keys):
        reasons.append("no key would be left, so nothing could be approved again; add one first")
    if reasons or key is None:
        return Refused(*_standing(session), reasons, [])
    # The signer's own key goes last: it must still be valid for the others.
    for public_key in sorted(going, key=lambda each: each == key.public_key):
        body = {"name": name, "public_key": public_key}
        append_signed(session, WITNESSES, WITNESS_REVOKED, actor, at, body, key)
    return Applied(*_standing(session))


def _standing(session: Session) -> tuple[str, str, int]:
    snapshot = session.snapshot(WITNESSES)
    return (WITNESSES, snapshot.state, snapshot.version) if snapshot else (WITNESSES, "unsigned", 0)
