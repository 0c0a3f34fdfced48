"""One instance's history, with what each step did to its data."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from attrs import frozen

from inner_os.journal import reading
from inner_os.journal.format import MALFORMED, unreadable
from inner_os.journal.journal import Journal
from inner_os.machine.model import Snapshot
from inner_os.machine.values import Fields, canonical
from inner_os.projections.current_state import fold
from inner_os.projections.entry import APPLIED, RENAMED, Entry, is_instance


@frozen
class Step:
    """`changes` has each changed field's `after`, and its `before` unless the field is new.

    A step without a `trigger` is the renaming of the state.
    """

    position: int
    version: int
    at: datetime
    actor: str
    trigger: str | None
    args: Fields
    source: str
    dest: str
    changes: dict[str, dict[str, Any]]
    approvers: list[str]


def steps(journal: Journal, stream: str) -> list[Step]:
    found: list[Step] = []
    snapshot: Snapshot | None = None
    with journal._sessions.read() as session:
        reading.check_stream(session, journal._catalog, stream)
        for entry in session.entries(stream) if is_instance(stream) else ():
            try:
                before, snapshot = snapshot, fold(snapshot, entry)
                if snapshot and entry.kind in (APPLIED, RENAMED):
                    found.append(_step(entry, before.data if before else {}, snapshot))
            except MALFORMED:
                raise unreadable(entry.position) from None
    return found


def _step(entry: Entry, old: Fields, after: Snapshot) -> Step:
    body = entry.body
    changes = {
        name: ({"before": old[name]} if name in old else {}) | {"after": value}
        for name, value in body.get("changes", {}).items()
        if name not in old or canonical(old[name]) != canonical(value)
    }
    return Step(
        *(entry.position, after.version, entry.at, body["actor"]),
        *(body.get("trigger"), body.get("args", {}), body["from"], after.state),
        changes=changes,
        approvers=[witness["actor"] for witness in body.get("witnesses", ())],
    )
