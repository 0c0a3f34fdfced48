"""Users' own projections: a fold with a name, stored with how far it has come."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from attrs import field, frozen

from inner_os.errors import BadInput
from inner_os.events import Erased
from inner_os.journal.engine import Engine
from inner_os.journal.inputs import optional_count
from inner_os.journal.queries import event_of
from inner_os.journal.session import Session
from inner_os.journal.views import Event
from inner_os.machine.values import dumps, loads
from inner_os.store.protocol import ReadOnly
from inner_os.store.tables import USER_PROJECTIONS
from inner_os.store.transaction import Transaction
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


def project(engine: Engine, projection: Projection[Value], *, rebuild: bool) -> Value:
    if not isinstance(projection, Projection):
        raise BadInput(f"{show(projection)} is not a Projection")
    while True:
        with engine.read() as session:
            first = 0, loads(dumps(projection.initial))
            start, value = (None if rebuild else _stored(session.db, projection)) or first
            position, value = _folded(session, projection, start, value)
        if position == start:
            return value
        row = projection.name, projection.version, position, _stored_form(projection.name, value)
        with suppress(ReadOnly), engine.write() as session:
            # An erasure since the fold began could not clear a value that was not stored yet.
            if session.db.has_kind_after(Erased.kind, position):
                continue
            session.db.ensure(USER_PROJECTIONS)
            session.db.save(USER_PROJECTIONS, [row])
        return value


def _stored(db: Transaction, projection: Projection[Value]) -> tuple[int, Value] | None:
    match db.exists(USER_PROJECTIONS) and db.find(USER_PROJECTIONS, projection.name):
        case (_, projection.version, int(position), bytes(value)):
            # One that cannot be read is folded again.
            with suppress(ValueError):
                return position, loads(value)
    return None


def _folded(
    session: Session, projection: Projection[Value], position: int, value: Value
) -> tuple[int, Value]:
    while page := session.db.events_after(position):
        for record in session.decode(page):
            before, value = value, projection.fold(value, event_of(record))
            if value is None and isinstance(before, dict | list):
                raise BadInput(f"the fold of {show(projection.name)} must return the new value")
        position = page[-1][0]
    return position, value


def _stored_form(name: str, value: object) -> bytes:
    # By repr, since a Counter equals the dict that it would come back as.
    with suppress(TypeError, ValueError, RecursionError):
        if repr(loads(stored := dumps(value))) == repr(value):
            return stored
    raise BadInput(
        f"the value of the projection {show(name)} would not read back the same; use None, "
        "booleans, finite numbers, text, dates, and plain lists, tuples and dicts with text keys"
    )
