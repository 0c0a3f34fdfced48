"""OpenSSH Ed25519 keys. `cryptography` is loaded only when one is used."""

from __future__ import annotations

import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from pathlib import Path

from inner_os.documents import read_document
from inner_os.errors import BadInput

_MAKE_ONE = "make one with: ssh-keygen -t ed25519"


class SigningKey:
    """A private key, from its file. A callable `passphrase` is called only if one is needed."""

    def __init__(
        self, path: str | os.PathLike[str], passphrase: str | Callable[[], str] | None = None
    ) -> None:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_ssh_private_key

        content = read_document(Path(path)).encode()
        if content.lstrip().startswith(b"ssh-"):
            raise BadInput(f"{path} is a public key; signing needs the private one, without .pub")
        try:
            key = load_ssh_private_key(content, None)
        except (ValueError, TypeError, UnsupportedAlgorithm) as error:
            # Which of the two types it raises for this depends on its version.
            if "password" not in str(error):
                raise BadInput(f"{path} is not an OpenSSH private key; {_MAKE_ONE}") from None
            if not (secret := passphrase() if callable(passphrase) else passphrase):
                raise BadInput(f"{path} needs its passphrase") from None
            try:
                key = load_ssh_private_key(content, secret.encode())
            except (ValueError, UnsupportedAlgorithm):
                raise BadInput(f"the passphrase does not open {path}") from None
        if not isinstance(key, Ed25519PrivateKey):
            raise BadInput(f"{path} is not an Ed25519 key; {_MAKE_ONE}")
        self._key = key
        self.public_key = _written(key.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> str:
        """The signature, in Base64."""
        return b64encode(self._key.sign(message)).decode()


def _written(raw: bytes) -> str:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = Ed25519PublicKey.from_public_bytes(raw)
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _raw(public_key: str) -> bytes:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    if "PRIVATE KEY" in public_key:
        raise BadInput("that is a private key; register the public one, which ends in .pub")
    try:
        key = load_ssh_public_key(public_key.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        raise BadInput(f"that is not an OpenSSH public key; {_MAKE_ONE}") from None
    # A security key's "sk-" form loads as Ed25519 too, but cannot sign from a file.
    if not (isinstance(key, Ed25519PublicKey) and public_key.strip().startswith("ssh-ed25519")):
        raise BadInput(f"that is not an Ed25519 key; {_MAKE_ONE}")
    return key.public_bytes_raw()


def plain_public_key(line: str) -> str:
    """A .pub file's line as "ssh-ed25519 AAAA...", without its comment."""
    return _written(_raw(line))


def is_signed_by(public_key: str, message: bytes, signature: str) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        key = Ed25519PublicKey.from_public_bytes(_raw(public_key))
        key.verify(b64decode(signature, validate=True), message)
    except (InvalidSignature, ValueError):
        return False
    return True
