"""Asking Clerk's Backend API which users it no longer has."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from typing import Any

import httpx

from inner_os import BadInput, InnerOSError

DEFAULT_URL = "https://api.clerk.com/v1"
API_VERSION = "2026-05-12"
BATCH = 100
TIMEOUT = 30
ATTEMPTS = 5
LONGEST_WAIT = 120


class SweepFailed(InnerOSError):
    """It is not certain who is gone, so nobody was erased."""

    code = "sweep_failed"

    def __str__(self) -> str:
        return f"{self.args[0]}; nobody was erased"


def is_configured() -> bool:
    return bool(os.environ.get("CLERK_SECRET_KEY", "").strip())


class Clerk:
    """The instance that the environment names. Neither setting is ever quoted."""

    def __init__(self) -> None:
        if not is_configured():
            raise BadInput("set CLERK_SECRET_KEY to the secret key of your Clerk instance")
        self._key = os.environ["CLERK_SECRET_KEY"].strip()
        if not re.fullmatch(r"[!-~]+", self._key):
            raise BadInput("CLERK_SECRET_KEY must be one word of ASCII")
        self._url = _address(os.environ.get("CLERK_API_URL", "").strip() or DEFAULT_URL)

    def gone(self, users: Sequence[str]) -> list[str]:
        """Those that Clerk says do not exist. Missing from a list is not proof enough."""
        try:
            with httpx.Client(
                base_url=self._url,
                headers={"Authorization": f"Bearer {self._key}", "Clerk-API-Version": API_VERSION},
                timeout=TIMEOUT,
                # A proxy cannot reach this machine's own addresses.
                trust_env=self._url.host not in ("localhost", "127.0.0.1", "::1"),
            ) as client:
                batches = (users[start : start + BATCH] for start in range(0, len(users), BATCH))
                listed = {user for batch in batches for user in _listed(client, batch)}
                return [user for user in users if user not in listed and _is_gone(client, user)]
        except (httpx.HTTPError, OSError) as error:
            raise SweepFailed(f"cannot reach Clerk ({type(error).__name__}: {error})") from None


def _address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise BadInput(f"CLERK_API_URL must be an address such as {DEFAULT_URL}")


def _listed(client: httpx.Client, users: Sequence[str]) -> set[str]:
    # Without a limit, Clerk would give the first ten.
    response = _get(client, "users", {"user_id": list(users), "limit": BATCH})
    found = _json(response)
    if response.status_code != 200 or not isinstance(found, list):
        raise _unexpected(response, "a list of users")
    if not all(isinstance(user, dict) and isinstance(user.get("id"), str) for user in found):
        raise _unexpected(response, "a list of users")
    return {user["id"] for user in found}


def _is_gone(client: httpx.Client, user: str) -> bool:
    response = _get(client, f"users/{user}", {})
    match response.status_code, _json(response):
        case 200, {"id": found} if found == user:
            return False
        # A proxy's or a wrong address's 404 has no such code.
        case 404, {"errors": [{"code": "resource_not_found"}, *_]}:
            return True
    raise _unexpected(response, "a user")


def _get(client: httpx.Client, path: str, query: dict[str, Any]) -> httpx.Response:
    for attempt in range(1, ATTEMPTS + 1):
        response = client.get(path, params=query)
        if response.status_code != 429:
            return response
        asked = response.headers.get("Retry-After", "")
        wait = float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else attempt
        if attempt == ATTEMPTS or wait > LONGEST_WAIT:
            break
        time.sleep(wait)
    raise SweepFailed("Clerk keeps limiting the rate of requests (429), so try again later")


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except (ValueError, RecursionError):
        return None


def _unexpected(response: httpx.Response, wanted: str) -> SweepFailed:
    status = response.status_code
    if status in (401, 403):
        return SweepFailed(f"Clerk does not accept CLERK_SECRET_KEY ({status})")
    return SweepFailed(f"asked for {wanted}, Clerk gave something else (status {status})")
