"""Where each stream stands. It folds recorded results: no guard runs and no clock is read."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime

from inner_os.machine.days import Day
from inner_os.machine.model import Snapshot, make
from inner_os.machine.values import Fields
from inner_os.projections.entry import (
    APPLIED,
    APPROVED,
    CREATED,
    DEFINED,
    PROPOSED,
    REJECTED,
    RENAMED,
    WITNESS_ADDED,
    WITNESS_REVOKED,
    Entry,
)

_NOTHING_YET = Snapshot("", 0, {})


def fold(before: Snapshot | None, entry: Entry) -> Snapshot | None:
    """The snapshot after an event. Notes and unknown kinds leave it as it is."""
    _, _, kind, body = entry
    last = before or _NOTHING_YET
    if kind == APPLIED:
        day = last.day
        if "day" in body and body.get("dest_named", True):
            day = _later(day, recorded_day(body))
        data, at = last.data | body["changes"], datetime.fromisoformat(body["at"])
        return make(Snapshot, (body["to"], body["version"], data, at, day))
    if kind in (PROPOSED, APPROVED, REJECTED):
        return Snapshot(body["status"], last.version + 1, last.data | body["ballot"], entry.at)
    if kind == DEFINED:
        personal = body["definition"].get("personal", False)
        return Snapshot(DEFINED, body["version"], {"personal": personal})
    if kind == CREATED:
        return Snapshot(CREATED, 1, {"journal": body["journal"]})
    if kind in (WITNESS_ADDED, WITNESS_REVOKED):
        keys = {key: name for key, name in last.data.items() if key != body["public_key"]}
        added = {body["public_key"]: body["name"]} if kind == WITNESS_ADDED else {}
        return Snapshot("signed", last.version + 1, keys | added)
    if kind == RENAMED:
        return last._replace(state=body["to"])
    return before


def fold_changes(before: Snapshot | None, bodies: Sequence[Fields]) -> Snapshot:
    """The snapshot after a run of applied events that have no day."""
    _, _, earlier, _, day = before or _NOTHING_YET
    data = dict(earlier)
    for body in bodies:
        data |= body["changes"]
    at = datetime.fromisoformat(body["at"])
    return make(Snapshot, (body["to"], body["version"], data, at, day))


def recorded_day(body: Fields) -> Day:
    return Day(date.fromisoformat(body["day"]), datetime.fromisoformat(body["day_ends"]))


def day_fields(day: Day) -> Fields:
    return {"day": day.date.isoformat(), "day_ends": day.ends.isoformat()}


def _later(known: Day | None, day: Day) -> Day:
    # Each part on its own: after a change of zone, a later event can have an earlier day.
    return day if known is None else Day(max(known.date, day.date), max(known.ends, day.ends))
