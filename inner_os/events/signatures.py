"""What a witness signs (docs/format.md, "Signatures")."""

from __future__ import annotations

from base64 import b64decode, b64encode
from hashlib import sha256

from inner_os.events import Approved, KeyChange
from inner_os.machine.values import canonical

# Signed with the rest, so that a signature made for another purpose is no good here.
_PURPOSE = b"inner-os event 1\n"


def message(event: Approved | KeyChange, journal: str | None, stream: str, sequence: int) -> bytes:
    """It names the event's place, so a signature fits no other place in any journal."""
    names = ("note", "subject") if isinstance(event, Approved) else ("name", "public_key")
    place = {"journal": journal, "stream": stream, "sequence": sequence, "kind": event.kind}
    said = {"actor": event.actor, "at": event.at.isoformat()}
    return _PURPOSE + canonical(place | said | {name: getattr(event, name) for name in names})


def fingerprint(public_key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    digest = sha256(b64decode(public_key.split()[1])).digest()
    return f"SHA256:{b64encode(digest).decode().rstrip('=')}"
