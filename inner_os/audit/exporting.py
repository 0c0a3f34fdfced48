"""The whole journal as JSON Lines (docs/format.md, "Exports")."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import orjson
from attrs import frozen

from inner_os.audit.chain import Progress, sound_rows
from inner_os.audit.merkle import MerkleTree
from inner_os.audit.saving import saving
from inner_os.journal.format import FORMAT_VERSION, MALFORMED, damaged
from inner_os.journal.journal import Journal
from inner_os.journal.tables import PERSON_KEYS, Tables

MARK = "inner_os_export"
EVENT_KEYS = ("position", "stream", "sequence", "kind", "body", "hash")


@frozen
class Export:
    """`keys` is how many people's keys the file holds."""

    size: int
    root: str
    keys: int


def export(
    journal: Journal,
    path: str | os.PathLike[str],
    *,
    keys: bool = True,
    progress: Progress | None = None,
) -> Export:
    """Write the journal as it is at one moment, to a file that only its owner can read."""
    tree, people = MerkleTree(), 0
    with saving(path, journal, mode=0o600) as file, journal._sessions.read() as session:
        try:
            for line in _lines(session.tables, tree, keys, progress):
                file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
                people += "pseudonym" in line
        except MALFORMED:
            raise damaged("an event or a person's key cannot be read") from None
    return Export(tree.size, tree.root(), people)


def _lines(
    tables: Tables, tree: MerkleTree, keys: bool, progress: Progress | None
) -> Iterator[dict[str, Any]]:
    yield {MARK: FORMAT_VERSION, "keys": keys}
    for pseudonym, identity, key in tables.records(PERSON_KEYS) if keys else ():
        yield {"pseudonym": pseudonym, "id": identity, "key": key.hex()}
    for *header, body, digest in sound_rows(tables, progress):
        tree.add(digest)
        # The body goes as text: as an object, any tool that reformats JSON would change its hash.
        yield dict(zip(EVENT_KEYS, (*header, body.decode(), digest.hex()), strict=True))
    yield {"size": tree.size, "root": tree.root()}
