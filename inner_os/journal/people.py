"""People's keys and pseudonyms, and events sealed under them (docs/format.md, "Personal data")."""

from __future__ import annotations

import os
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import NamedTuple

from inner_os.journal.format import MALFORMED, Row, damaged, entry_of
from inner_os.journal.tables import PERSON_KEYS, Tables
from inner_os.machine.values import dumps, loads
from inner_os.projections.entry import PERSON_PREFIX, PROPOSAL_PREFIX, SEALED, Entry

_KEY_BYTES = 64


class Person(NamedTuple):
    pseudonym: str
    id: str
    key: bytes

    def __repr__(self) -> str:
        return f"<Person {self.pseudonym}>"

    def stored_name(self, stream: str) -> str:
        if stream.startswith(PROPOSAL_PREFIX):
            return stream
        return f"{PERSON_PREFIX}{self.pseudonym}:{stream.partition('/')[0]}"

    def plain_name(self, stream: str) -> str:
        if stream.startswith(PROPOSAL_PREFIX):
            return stream
        return f"{stream.removeprefix(f'{PERSON_PREFIX}{self.pseudonym}:')}/{self.id}"

    # AES-SIV needs no nonce, so a rebuilt row is the same bytes. `place` ties the text to where
    # it is stored, and the id ties it to its person.
    def seal(self, plain: bytes, place: str) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self.key).encrypt(plain, [self.id.encode(), place.encode()])

    def unseal(self, sealed: bytes, place: str) -> bytes:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        try:
            return AESSIV(self.key).decrypt(sealed, [self.id.encode(), place.encode()])
        except InvalidTag:
            raise ValueError("the key does not open it") from None

    def sealed_body(self, entry: Entry) -> bytes:
        place = f"event {entry.position} {self.stored_name(entry.stream)}"
        sealed = b64encode(self.seal(dumps([entry.kind, entry.body]), place)).decode()
        return dumps({"recorded": entry.body["recorded"], "person": self.pseudonym, SEALED: sealed})


def disguised(key: str) -> str:
    """How a person's idempotency key is indexed. No key as given has a tab."""
    return f"\t{sha256(key.encode()).hexdigest()}"


class People:
    """The key table, as one transaction sees it."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._known: dict[str, Person | None] = {}

    def with_id(self, identity: str) -> Person | None:
        record = self._tables.person(identity)
        return Person(*record) if record else None

    def with_pseudonym(self, pseudonym: str) -> Person | None:
        if pseudonym not in self._known:
            record = self._tables.find(PERSON_KEYS, pseudonym)
            self._known[pseudonym] = Person(*record) if record else None
        return self._known[pseudonym]

    def named_in(self, stream: str) -> Person | None:
        """The person whose pseudonym a stored stream's name holds."""
        person = self.with_pseudonym(stream.removeprefix(PERSON_PREFIX).partition(":")[0])
        return person if person and stream.startswith(PERSON_PREFIX) else None

    def everyone(self) -> list[Person]:
        return [Person(*record) for record in self._tables.records(PERSON_KEYS)]

    def enrol(self, identity: str) -> Person:
        person = Person(os.urandom(16).hex(), identity, os.urandom(_KEY_BYTES))
        self._tables.save(PERSON_KEYS, [person])
        return person

    def opened(self, row: Row) -> tuple[Entry, Person | None]:
        """An event as it was written. Without its key it stays `sealed`, under its pseudonym."""
        entry = entry_of(row)
        if entry.kind != SEALED:
            return entry, None
        try:
            sealed = b64decode(entry.body.pop(SEALED))
            person = self.with_pseudonym("" + entry.body["person"])
            if person is None:
                return entry, None
            kind, body = loads(person.unseal(sealed, f"event {entry.position} {entry.stream}"))
        except MALFORMED:
            raise damaged(f"event {entry.position} does not open with its person's key") from None
        return Entry(entry.position, person.plain_name(entry.stream), kind, body), person
