"""Erasure's two steps: a person's key is deleted, and then the store is scrubbed of its copies."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from functools import partial

from inner_os import events
from inner_os.decider.view import not_ahead
from inner_os.errors import BadInput
from inner_os.events.streams import PERSON
from inner_os.journal.engine import Engine
from inner_os.machine.people import person as who_is
from inner_os.store.protocol import ReadOnly
from inner_os.store.tables import Table
from inner_os.store.transaction import Transaction

# How far the erasures are scrubbed. It is about these files, so it is no event and is not exported.
_SCRUBS = Table("inner_os_scrubs", {"name": str, "position": int})
_ROW = "erasures"


def delete_key(engine: Engine, person: str, actor: str, at: datetime | None) -> bool:
    """False if there is no such person, which takes no lock to find out."""
    if engine.in_block():
        raise BadInput(
            "erasing cannot be part of a transaction: it is complete only once committed"
        )
    not_ahead(at, engine.now())
    with engine.read() as session:
        if session.people.with_id(person) is None:
            return False
    # People often erase themselves, and this event is not encrypted.
    actor = "self" if who_is(person) in who_is(actor) else actor
    with engine.write() as session:
        if found := session.people.with_id(person):
            event = events.Erased(actor=actor, at=at or session.now, recorded=session.now)
            session.writer.erase(found, event)
    return found is not None


def finish_erasures(engine: Engine) -> None:
    """Scrub the store if any erasure, by anyone, has not been followed by a scrub."""
    if engine.store.is_hosted:
        # The record of the scrub too, or one that failed would pass for done.
        engine.store.after_commit(partial(_finish, engine))
    else:
        _finish(engine)


def _finish(engine: Engine) -> None:
    with engine.read() as session:
        heads = session.db.select(
            session.projections.state.table, ["stream", "position"], prefix=PERSON
        )
        # A person's own stream holds only their erasure. Their instances' have a second colon.
        last = max((position for name, position in heads if name.count(":") == 1), default=0)
        if last <= _scrubbed(session.db):
            return
    engine.store.scrub()
    # For a role that may not make the table, the cost is only another scrub.
    with suppress(ReadOnly), engine.write() as session:
        session.db.ensure(_SCRUBS)
        session.db.save(_SCRUBS, [(_ROW, max(last, _scrubbed(session.db)))])


def _scrubbed(db: Transaction) -> int:
    row = db.find(_SCRUBS, _ROW) if db.exists(_SCRUBS) else None
    return int(row[1]) if row else 0
