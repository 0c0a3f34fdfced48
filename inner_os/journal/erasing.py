"""Erasing a person: their events stay, and the only key that opens them goes."""

from __future__ import annotations

from datetime import datetime

from inner_os.errors import BadInput
from inner_os.journal.clock import not_ahead
from inner_os.journal.session import Sessions
from inner_os.projections.entry import ERASED, PERSON_PREFIX


def erase(sessions: Sessions, identity: str, actor: str, at: datetime | str | None) -> bool:
    if sessions.in_transaction():
        raise BadInput(
            "erasing cannot be part of a transaction: it is complete only once committed"
        )
    with sessions.write() as session:
        when = not_ahead(at, session.now)
        person = session.people.with_id(identity)
        if person is not None:
            session.tables.forget(person.pseudonym)
            # People often erase themselves, and this event is not encrypted.
            who = "self" if identity.casefold() in actor.casefold() else actor
            session.append(PERSON_PREFIX + person.pseudonym, ERASED, who, when, {})
    # Also when there was nobody: an earlier attempt may have stopped just here.
    sessions.store.scrub()
    return person is not None
