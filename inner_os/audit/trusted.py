"""For `verify --only-new`: which events before a checkpoint the later ones may depend on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain

from inner_os import events
from inner_os.aggregates import GROUP
from inner_os.audit.chain import pages
from inner_os.audit.stepwise import Stepwise
from inner_os.decider.staleness import chain_of
from inner_os.errors import BadInput, Conflict
from inner_os.events import streams
from inner_os.events.codec import Record, Row, Unreadable
from inner_os.events.sealing import Person
from inner_os.journal.session import Session
from inner_os.store.tables import Table
from inner_os.store.transaction import pages_of

# The events themselves say which streams there are, since a projection may have been edited.
_PLACES = Table("stored_events", {"originator_id": str, "position": int})
_ALWAYS = streams.DEFINITION, streams.CODE, f"{GROUP}/"


def earlier_records(session: Session, size: int, whole: Collection[str]) -> Iterator[list[Record]]:
    """In order, those up to `size` of each stream that a later decision could have read.

    `whole` names the machines whose every instance is wanted.
    """
    db = session.db

    def named(prefix: str) -> set[str]:
        return {name for (name,) in db.select(_PLACES, ["originator_id"], prefix=prefix)}

    wanted = {streams.JOURNAL, streams.WITNESSES}.union(*map(named, _ALWAYS))
    for name in whole:
        is_personal = session.projections.state.is_personal(prefix := f"{name}/")
        found = named(streams.PERSON if is_personal else prefix)
        wanted.update(each for each in found if streams.belongs_to(each, name))
    rows = chain.from_iterable(pages(db, None, size))
    later = {row[1] for row in rows if type(row[1]) is str}
    for stream in later:
        if stream.startswith(streams.PROPOSAL):
            wanted.update(_asked_about(session, next(db.stream_pages(stream), [])[:1]))
    positions = sorted(
        position
        for names in pages_of(wanted | later)
        for _, position in db.find_all(_PLACES, names)
        if position <= size
    )
    return (session.decode(sorted(db.events(page))) for page in pages_of(positions))


def _asked_about(session: Session, opening: Iterable[Row]) -> Iterator[str]:
    """A proposal's streams, by their stored names. If it is forged, checking it will say so."""
    with suppress(Unreadable, BadInput, TypeError):
        for record in session.decode(opening):
            if isinstance(asked := record.event, events.Proposed):
                yield from [streams.PROPOSAL + asked.reverts] if asked.reverts else ()
                for target in chain([asked.target], (terms["to"] for terms in chain_of(asked))):
                    yield from (target, session.projections.state.stored_name(target) or target)


class _People:
    """Those with an event up to the checkpoint, and those whose later ones have been read."""

    def __init__(self, session: Session, size: int) -> None:
        self._session, self._size = session, size
        self._seen: set[str] = set()

    def add(self, person: Person) -> None:
        self._seen.add(person.pseudonym)

    def with_id(self, identity: str) -> Person | None:
        return self._if_known(self._session.people.with_id(identity))

    def with_pseudonym(self, pseudonym: str) -> Person | None:
        return self._if_known(self._session.people.with_pseudonym(pseudonym))

    def _if_known(self, person: Person | None) -> Person | None:
        if person is None or person.pseudonym in self._seen:
            return person
        db = self._session.db
        theirs = pages_of(self._session.projections.state.streams_of(db, person))
        places = chain.from_iterable(db.find_all(_PLACES, names) for names in theirs)
        return person if any(position <= self._size for _, position in places) else None


class Partial(Stepwise):
    """A past that holds only some streams. `listed` has the machines whose instances it gave."""

    def __init__(self, session: Session, size: int) -> None:
        super().__init__(session.catalog)
        self.people = _People(session, size)
        self.listed: set[str] = set()
        self._keys, self._size = session.projections.keys, size

    def instances(self, machine: str, state: str | None = None) -> list[tuple[str, str, int]]:
        self.listed |= {machine} - {GROUP}
        return super().instances(machine, state)

    def answered(self, key: str) -> None:
        if (position := self._keys.position_of(key)) and position <= self._size:
            raise Conflict("its idempotency key was already used")
        super().answered(key)
