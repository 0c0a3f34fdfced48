"""The table of people's keys, as one transaction sees it."""

from __future__ import annotations

import os

from inner_os.events.sealing import Person
from inner_os.store.tables import PERSON_KEYS
from inner_os.store.transaction import Transaction

_KEY_BYTES = 64


class People:
    def __init__(self, db: Transaction) -> None:
        self._db = db
        self._known: dict[str, Person | None] = {}

    def with_id(self, identity: str) -> Person | None:
        found = self._db.select(PERSON_KEYS, id=identity)
        return Person(*found[0]) if found else None

    def with_pseudonym(self, pseudonym: str) -> Person | None:
        if pseudonym not in self._known:
            found = self._db.find(PERSON_KEYS, pseudonym)
            self._known[pseudonym] = Person(*found) if found else None
        return self._known[pseudonym]

    def everyone(self) -> list[Person]:
        return [Person(*values) for values in self._db.scan(PERSON_KEYS)]

    def enrol(self, identity: str) -> Person:
        person = Person(os.urandom(16).hex(), identity, os.urandom(_KEY_BYTES))
        self._db.save(PERSON_KEYS, [person])
        return person

    def forget(self, person: Person) -> None:
        self._db.delete(PERSON_KEYS, "pseudonym", [person.pseudonym])
        self.clear()

    def clear(self) -> None:
        self._known.clear()
