"""Checking what callers hand to a journal, before any transaction opens."""

from __future__ import annotations

import os
import re
from pathlib import Path

from inner_os.errors import BadInput, StoreError
from inner_os.journal.address import is_postgres, parse_address
from inner_os.journal.sqlite import SQLiteStore
from inner_os.journal.store import Store
from inner_os.machine.values import storable
from inner_os.text import checked_name, show

_LARGEST_IN_SQL = 2**63 - 1


def open_store(location: str | os.PathLike[str], *, create: bool) -> Store:
    if not isinstance(location, str | os.PathLike):
        raise BadInput(f"a journal's location is a path or a URL, not {show(location)}")
    name = os.fspath(location)
    if name == ":memory:":
        return SQLiteStore(None, create=True)
    if is_postgres(name):
        return _open_postgres(name, create=create)
    # The rest of a URL may hold a password, so only its scheme is quoted.
    if url := re.match(r"\s*([A-Za-z][A-Za-z0-9+.:-]+):/", name):
        raise BadInput(f"a journal is a file's path or a postgresql:// URL, not a {url[1]}: URL")
    if "://" in name or re.search(r"(^|\s)(password|dbname)\s*=", name):
        raise BadInput("give a PostgreSQL journal as postgresql://USER:PASSWORD@HOST/DATABASE")
    if not name.strip() or "\0" in name or name.startswith((":", "file:")):
        raise BadInput(f'a journal is the path of a file or ":memory:", not {show(name)}')
    return SQLiteStore(Path(os.path.expanduser(name)), create=create)


def _open_postgres(url: str, *, create: bool) -> Store:
    address = parse_address(url)
    try:
        from inner_os.journal.postgres import PostgresStore
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs an extra; install it with: pip install 'inner-os[postgres]'"
        ) from error
    return PostgresStore(address, create=create)


def actor_or_default(actor: str | None, key_holder: str | None = None) -> str:
    if actor is None:
        actor = os.environ.get("INNER_OS_ACTOR") or key_holder or _login_name()
    # Trimmed, or "ana " would count as a second person.
    return checked_name(actor, "the actor").strip()


def _login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise BadInput("there is no login name; give --actor or set INNER_OS_ACTOR") from None


def optional_text(text: str | None, what: str) -> str | None:
    if not isinstance(text, str | None):
        raise BadInput(f"{what} must be text, not {show(text)}")
    checked: str | None = storable({"text": text}, what)["text"]
    return checked


def start_position(after: int) -> int:
    return optional_count(after, '"after"') or 0


def subscriber_name(name: str) -> str:
    return checked_name(name, "a subscriber's name")


def optional_count(number: int | None, what: str) -> int | None:
    if number is not None and not (type(number) is int and 0 <= number <= _LARGEST_IN_SQL):
        raise BadInput(f"{what} must be a whole number from 0, not {show(number)}")
    return number
