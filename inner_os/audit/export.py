"""The whole journal as JSON Lines (docs/format.md, "Exports")."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import orjson
from attrs import frozen

from inner_os.audit.chain import Progress, sound_rows
from inner_os.audit.checkpoints import MerkleTree
from inner_os.audit.output import saving
from inner_os.events.codec import Unreadable, damaged
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.journal.subscriptions import positions_in

MARK = "inner_os_export"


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
    with saving(path, journal, mode=0o600) as file, engine_of(journal).read() as session:
        for line in _lines(session, tree, keys, progress):
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
            people += "pseudonym" in line
    return Export(tree.size, tree.root(), people)


def _lines(
    session: Session, tree: MerkleTree, keys: bool, progress: Progress | None
) -> Iterator[dict[str, Any]]:
    header: dict[str, Any] = {MARK: session.db.format(), "keys": keys}
    if places := positions_in(session.db):
        last = session.db.last_position()
        # In the header, and as text: the first release refuses other lines, and long nested ones.
        places = {name: min(place, last) for name, place in places.items()}
        header["subscriptions"] = orjson.dumps(places).decode()
    yield header
    for person in session.people.everyone() if keys else ():
        if not person.is_well_typed():
            raise damaged("a person's key cannot be read")
        yield {"pseudonym": person.pseudonym, "id": person.id, "key": person.key.hex()}
    for position, stream, sequence, kind, body, digest in sound_rows(session.db, progress):
        tree.add(digest)
        try:
            # As text: as an object, any tool that reformats JSON would change its hash.
            text = body.decode()
        except UnicodeDecodeError:
            raise Unreadable(position, "it is not UTF-8") from None
        place = {"position": position, "stream": stream, "sequence": sequence}
        yield place | {"kind": kind, "body": text, "hash": digest.hex()}
    yield {"size": tree.size, "root": tree.root()}
