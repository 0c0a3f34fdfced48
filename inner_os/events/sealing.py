"""A person's pseudonym and key, and encryption under it (docs/format.md, "Personal data")."""

from __future__ import annotations

from typing import NamedTuple

from inner_os.events import streams


class Person(NamedTuple):
    pseudonym: str
    id: str
    key: bytes

    def __repr__(self) -> str:
        return f"<Person {self.pseudonym}>"

    def is_well_typed(self) -> bool:
        """SQLite lets any column hold any type."""
        return tuple(map(type, self)) == (str, str, bytes)

    def stored_name(self, stream: str) -> str:
        if stream.startswith(streams.PROPOSAL):
            return stream
        return f"{streams.PERSON}{self.pseudonym}:{stream.partition('/')[0]}"

    def plain_name(self, stream: str) -> str:
        if stream.startswith(streams.PROPOSAL):
            return stream
        return f"{stream.removeprefix(f'{streams.PERSON}{self.pseudonym}:')}/{self.id}"

    # AES-SIV needs no nonce, so a rebuilt row is the same bytes. `place` ties the text to where
    # it is stored, and the id ties it to its person.
    def seal(self, plain: bytes, place: str) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self.key).encrypt(plain, [self.id.encode(), place.encode()])

    def unseal(self, sealed: bytes, place: str) -> bytes:
        """ValueError if the key does not open it."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        if not self.is_well_typed():
            raise ValueError("the key is damaged")
        try:
            return AESSIV(self.key).decrypt(sealed, [self.id.encode(), place.encode()])
        except InvalidTag:
            raise ValueError("the key does not open it") from None
