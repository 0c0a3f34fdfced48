"""From a path, ":memory:" or a URL to the store that it names."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from inner_os.errors import BadInput, StoreError
from inner_os.store.address import is_postgres, parse_address
from inner_os.store.protocol import OwnStore
from inner_os.store.sqlite import SQLiteStore
from inner_os.store.tables import Table
from inner_os.text import show


def open_store(
    location: str | os.PathLike[str],
    projections: Sequence[Table],
    *,
    create: bool,
    shared: bool = False,
) -> OwnStore:
    if not isinstance(location, str | os.PathLike):
        raise BadInput(f"a journal's location is a path or a URL, not {show(location)}")
    name = os.fspath(location)
    if name == ":memory:":
        return SQLiteStore(None, projections, create=True)
    if is_postgres(name):
        address = parse_address(name)
        try:
            from inner_os.store.postgres import PostgresStore
        except ImportError as error:
            raise StoreError(
                "PostgreSQL needs an extra; install it with: pip install 'inner-os[postgres]'"
            ) from error
        return PostgresStore(address, projections, create=create)
    # The rest of a URL may hold a password, so only its scheme is quoted.
    if url := re.match(r"\s*([A-Za-z][A-Za-z0-9+.:-]+):/", name):
        raise BadInput(f"a journal is a file's path or a postgresql:// URL, not a {url[1]}: URL")
    if "://" in name or re.search(r"(^|\s)(password|dbname)\s*=", name):
        raise BadInput("give a PostgreSQL journal as postgresql://USER:PASSWORD@HOST/DATABASE")
    if not name.strip() or "\0" in name or name.startswith((":", "file:")):
        raise BadInput(f'a journal is the path of a file or ":memory:", not {show(name)}')
    return SQLiteStore(Path(os.path.expanduser(name)), projections, create=create, shared=shared)
