"""Witness keys. From the first one on, approvals and changes to the keys must be signed."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from inner_os import events
from inner_os.decider.outcomes import Applied, Refused
from inner_os.decider.view import Decision, New, Request, View, not_ahead
from inner_os.errors import NotFound
from inner_os.events.signatures import fingerprint, message
from inner_os.events.streams import JOURNAL, WITNESSES
from inner_os.machine.people import same_person
from inner_os.machine.world import identity
from inner_os.text import show, unknown

_Signed = TypeVar("_Signed", bound=events.Approved | events.KeyChange)


class Signer(Protocol):
    @property
    def public_key(self) -> str: ...

    def sign(self, message: bytes) -> str: ...


class AddKey(Request[Applied | Refused], frozen=True):
    name: str
    public_key: str
    actor: str
    at: datetime | None
    signer: Signer | None


class RevokeKey(Request[Applied | Refused], frozen=True):
    """Without a `fingerprint`, all of the person's keys go."""

    name: str
    fingerprint: str | None
    actor: str
    at: datetime | None
    signer: Signer | None


def registered(view: View) -> dict[str, str]:
    """Each valid public key, with its holder's name."""
    snapshot = view.snapshot(WITNESSES)
    return snapshot.data if snapshot else {}


def why_not_signed(view: View, actor: str, signer: Signer | None) -> list[str]:
    keys = registered(view)
    if signer is None:
        return [f"this must be signed with {actor}'s witness key (--key-file)"] if keys else []
    if (holder := keys.get(signer.public_key)) is None:
        return [f"the key {fingerprint(signer.public_key)} is not a registered witness key"]
    is_theirs = identity(holder, view) == identity(actor, view)
    return [] if is_theirs else [f"that key is {holder}'s, and the actor is {actor}"]


def signed(
    view: View, stream: str, event: _Signed, signer: Signer | None, ahead: int = 0
) -> _Signed:
    """The event, signed as the stream's next, or as that many `ahead` of the next."""
    if signer is None:
        return event
    journal, head = view.snapshot(JOURNAL), view.head(stream)
    sequence = (head.sequence if head else 0) + 1 + ahead
    text = message(event, journal.data.get("journal") if journal else None, stream, sequence)
    return replace(event, signature=events.Signature(signer.public_key, signer.sign(text)))


def add_key(view: View, request: AddKey) -> Decision[Applied | Refused]:
    keys, said = registered(view), _said(view, request)
    if request.public_key in keys and same_person(keys[request.public_key], request.name):
        return Decision(Applied(*_standing(view, 0), repeat=True))
    # Nobody can vouch for the first key.
    signer = request.signer if keys else None
    reasons = why_not_signed(view, request.actor, signer)
    if request.public_key in keys:
        reasons.append(f"that key is already {keys[request.public_key]}'s")
    if reasons:
        return Decision(Refused(*_standing(view, 0), reasons, []))
    added = signed(
        view, WITNESSES, events.WitnessAdded(public_key=request.public_key, **said), signer
    )
    return Decision(Applied(*_standing(view, 1)), [(WITNESSES, added)])


def revoke_key(view: View, request: RevokeKey) -> Decision[Applied | Refused]:
    keys, said, signer = registered(view), _said(view, request), request.signer
    who = identity(request.name, view)
    theirs = [key for key, holder in keys.items() if identity(holder, view) == who]
    if not theirs:
        raise NotFound(unknown("witness", request.name, dict.fromkeys(keys.values())))
    going = [key for key in theirs if request.fingerprint in (None, fingerprint(key))]
    if not going:
        raise NotFound(
            f"{request.name} has no key with the fingerprint {show(request.fingerprint)}"
        )
    reasons = why_not_signed(view, request.actor, signer)
    if len(going) == len(keys):
        reasons.append("no key would be left, so nothing could be approved again; add one first")
    if reasons or signer is None:
        return Decision(Refused(*_standing(view, 0), reasons, []))
    # The signer's own key goes last: it must still be valid for the others.
    going.sort(key=lambda each: each == signer.public_key)
    revoked: list[New] = [
        (
            WITNESSES,
            signed(view, WITNESSES, events.WitnessRevoked(public_key=key, **said), signer, n),
        )
        for n, key in enumerate(going)
    ]
    return Decision(Applied(*_standing(view, len(going))), revoked)


def _said(view: View, request: AddKey | RevokeKey) -> dict[str, Any]:
    at = not_ahead(request.at, view.now)
    return {"actor": request.actor, "at": at, "recorded": view.now, "name": request.name}


def _standing(view: View, changes: int) -> tuple[str, str, int]:
    snapshot = view.snapshot(WITNESSES)
    version = (snapshot.version if snapshot else 0) + changes
    return WITNESSES, "signed" if version else "unsigned", version
