"""Clerk's webhook: a signed `user.deleted` erases that person."""

from __future__ import annotations

import asyncio
import os
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from inner_os import BadInput, Journal, StoreError
from inner_os.web.failures import Forbidden
from inner_os.web.values import read_json

ACTOR = "clerk"
# Svix gives up on a delivery after 15 seconds.
ANSWER_SECONDS = 10
_SECRET = "CLERK_WEBHOOK_SIGNING_SECRET"


def configured_verifier() -> Webhook | None:
    if not (secret := os.environ.get(_SECRET, "").strip()):
        return None
    # Decoded here because the library skips what is not Base64, and would take a slip for a key.
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        if key := b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            return Webhook(key)
    raise BadInput(f"{_SECRET} must be as Clerk's dashboard shows it: whsec_ and then Base64")


async def receive(
    journal: Journal, verifier: Webhook | None, headers: Mapping[str, str], body: bytes
) -> bool:
    """Whether somebody was erased. A repeat, or an event of no concern, is not an error."""
    if verifier is None:
        raise Forbidden(f"the webhook is off, as the server has no {_SECRET}")
    parts = ("id", "timestamp", "signature")
    try:
        verifier.verify(body, {f"webhook-{p}": headers.get(f"svix-{p}", "") for p in parts})
    except (WebhookVerificationError, ValueError, RecursionError) as error:
        raise Forbidden(f"the delivery cannot be verified: {error}") from None
    match read_json(body):
        case {"type": "user.deleted", "data": {"id": str(user)}}:
            # What is not a valid id was never stored.
            with suppress(BadInput):
                return await _erase_in_time(journal, user)
    return False


async def _erase_in_time(journal: Journal, user: str) -> bool:
    # Not one of the server's own threads, which may all be waiting for the same lock.
    erasing = asyncio.to_thread(journal.erase, user, actor=ACTOR)
    try:
        return await asyncio.wait_for(erasing, ANSWER_SECONDS)
    except TimeoutError:
        raise StoreError(
            f"an erasure was not complete after {ANSWER_SECONDS} seconds; it goes on, and Clerk "
            "will deliver the deletion again"
        ) from None
