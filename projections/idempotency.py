"""Which event answered each idempotency key."""

from __future__ import annotations

from inner_os.projections.entry import APPLIED, PROPOSED, REPROPOSED, Entry


def key_of(entry: Entry) -> str | None:
    return entry.body.get("key") if entry.kind in (APPLIED, PROPOSED, REPROPOSED) else None
