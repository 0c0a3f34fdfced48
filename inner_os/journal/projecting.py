"""Users' own projections: a fold with a name, stored with how far it has come."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from attrs import field, frozen

from inner_os.errors import BadInput
from inner_os.journal.format import MALFORMED
from inner_os.journal.inputs import optional_count
from inner_os.journal.reading import event_of
from inner_os.journal.session import Session, Sessions
from inner_os.journal.store import ReadOnly
from inner_os.journal.tables import USER_PROJECTIONS, Tables
from inner_os.journal.views import Event
from inner_os.machine.values import dumps, loads
from inner_os.projections.entry import ERASED
from inner_os.text import checked_name, show

Value = TypeVar("Value")


@frozen
class Projection(Generic[Value]):
    """`fold` gives the value after an event, and must be pure. Raise `version` when it changes."""

    name: str
    initial: Value
    fold: Callable[[Value, Event], Value]
    version: int = field(default=1, kw_only=True)

    def __attrs_post_init__(self) -> None:
        checked_name(self.name, "a projection's name")
        if optional_count(self.version, "a projection's version") is None:
            raise BadInput("a projection's version must be a whole number")
        if not callable(self.fold):
            raise BadInput(f"a projection's fold must be a function, not {show(self.fold)}")
        _stored_form(self.name, self.initial)


def project(sessions: Sessions, projection: Projection[Value], *, rebuild: bool) -> Value:
    if not isinstance(projection, Projection):
        raise BadInput(f"{show(projection)} is not a Projection")
    while True:
        with sessions.read() as session:
            first = 0, loads(dumps(projection.initial))
            start, value = (None if rebuild else _stored(session.tables, projection)) or first
            position, value = _folded(session, projection, start, value)
        if position == start:
            return value
        record = projection.name, projection.version, position, _stored_form(projection.name, value)
        with suppress(ReadOnly), sessions.write() as session:
            tables = session.tables
            # An erasure since the fold began could not clear a value that was not stored yet.
            if not tables.select_events("position > ? AND topic = ?", [position, ERASED]):
                tables.ensure(USER_PROJECTIONS)
                tables.save(USER_PROJECTIONS, [record])
            else:
                continue
        return value


def _stored(tables: Tables, projection: Projection[Value]) -> tuple[int, Value] | None:
    record = tables.has_table(USER_PROJECTIONS) and tables.find(USER_PROJECTIONS, projection.name)
    if record and record[1] == projection.version:
        # One that cannot be read is folded again.
        with suppress(*MALFORMED):
            return int(record[2]), loads(record[3])
    return None


def _folded(
    session: Session, projection: Projection[Value], position: int, value: Value
) -> tuple[int, Value]:
    while page := session.tables.events_after(position):
        for row in page:
            before, value = value, projection.fold(value, event_of(session.opened(row)))
            if value is None and isinstance(before, dict | list):
                raise BadInput(f"the fold of {show(projection.name)} must return the new value")
        position = page[-1][0]
    return position, value


def _stored_form(name: str, value: object) -> bytes:
    # By repr, since a Counter equals the dict that it would come back as.
    with suppress(*MALFORMED):
        if repr(loads(stored := dumps(value))) == repr(value):
            return stored
    raise BadInput(
        f"the value of the projection {show(name)} would not read back the same; use None, "
        "booleans, finite numbers, text, dates, and plain lists, tuples and dicts with text keys"
    )
