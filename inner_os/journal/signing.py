"""OpenSSH Ed25519 keys, in a file or in ssh-agent. `cryptography` is loaded only to use one."""

from __future__ import annotations

import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

from inner_os.documents import read_document
from inner_os.errors import BadInput

_MAKE_ONE = "make one with: ssh-keygen -t ed25519"
_PLAIN, _SECURITY_KEY = "ssh-ed25519", "sk-ssh-ed25519@openssh.com"
_SIGNATURE_BYTES = 64


class SigningKey:
    """A private key from its file, or the one in ssh-agent whose .pub file this is.

    A callable `passphrase` is called only if one is needed.
    """

    def __init__(
        self, path: str | os.PathLike[str], passphrase: str | Callable[[], str] | None = None
    ) -> None:
        content = read_document(Path(path))
        if not content.lstrip().startswith(("ssh-", "sk-")):
            self.public_key, self._sign = _from_file(content.encode(), path, passphrase)
            return
        try:
            self._use_agent(plain_public_key(content))
        except BadInput as error:
            raise BadInput(
                f"{path} is a public key; signing needs the private one, without .pub, or an "
                f"ssh-agent that holds it ({error})"
            ) from None

    @classmethod
    def in_agent(cls) -> list[SigningKey]:
        """Each Ed25519 key that ssh-agent holds."""
        found = []
        for line in _agents_keys():
            found.append(key := cls.__new__(cls))
            key._use_agent(line)
        return found

    def _use_agent(self, line: str) -> None:
        from inner_os.journal import ssh_agent

        if line not in _agents_keys():
            raise BadInput("the agent does not have it; add it with ssh-add")
        self.public_key, self._sign = line, partial(ssh_agent.sign, b64decode(line.split()[1]))

    def sign(self, message: bytes) -> str:
        """The signature, in Base64."""
        signature = b64encode(self._sign(message)).decode()
        # Or a faulty agent's answer would be stored, and the journal never verify again.
        if not is_signed_by(self.public_key, message, signature):
            raise BadInput("the signature that came back is not valid for its key")
        return signature


def _agents_keys() -> list[str]:
    from inner_os.journal import ssh_agent

    keys = ssh_agent.public_keys()
    named = ((ssh_agent.unpacked(key, 1)[0][0].decode(errors="replace"), key) for key in keys)
    return [
        f"{kind} {b64encode(key).decode()}"
        for kind, key in named
        if kind in (_PLAIN, _SECURITY_KEY)
    ]


def _from_file(
    content: bytes, path: object, passphrase: str | Callable[[], str] | None
) -> tuple[str, Callable[[bytes], bytes]]:
    from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        PublicFormat,
        load_ssh_private_key,
    )

    through_agent = f"run `ssh-add {path}`, and give {path}.pub instead"
    try:
        key = load_ssh_private_key(content, None)
    except UnsupportedAlgorithm as error:
        if "cipher" not in str(error):
            raise BadInput(f"{path} cannot sign by itself ({error}); {through_agent}") from None
        cipher = str(error).rpartition(": ")[2].removeprefix("b")
        raise BadInput(
            f"{path} is encrypted with {cipher}, which cannot be read here; change that with "
            f"`ssh-keygen -p -Z aes256-ctr -f {path}`, or {through_agent}"
        ) from None
    except (ValueError, TypeError) as error:
        # Which of the two types it raises for this depends on its version.
        if "password" not in str(error):
            raise BadInput(f"{path} is not an OpenSSH private key; {_MAKE_ONE}") from None
        if not (secret := passphrase() if callable(passphrase) else passphrase):
            raise BadInput(f"{path} needs its passphrase") from None
        try:
            key = load_ssh_private_key(content, secret.encode(errors="surrogateescape"))
        except (ValueError, InvalidTag):
            raise BadInput(f"the passphrase does not open {path}") from None
    if not isinstance(key, Ed25519PrivateKey):
        raise BadInput(f"{path} is not an Ed25519 key; {_MAKE_ONE}")
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode(), key.sign


def plain_public_key(line: str) -> str:
    """A .pub file's line as "ssh-ed25519 AAAA...", without its comment."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    if "PRIVATE KEY" in line:
        raise BadInput("that is a private key; register the public one, which ends in .pub")
    try:
        load_ssh_public_key(line.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        raise BadInput(f"that is not an OpenSSH public key; {_MAKE_ONE}") from None
    kind, key, *_ = line.split()
    if kind not in (_PLAIN, _SECURITY_KEY):
        raise BadInput(f"that is not an Ed25519 key; {_MAKE_ONE}")
    return f"{kind} {b64encode(b64decode(key)).decode()}"


def is_signed_by(public_key: str, message: bytes, signature: str) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    from inner_os.journal.ssh_agent import unpacked

    with suppress(InvalidSignature, ValueError):
        (kind, raw, application), _ = unpacked(
            b64decode(plain_public_key(public_key).split()[1]), 3
        )
        value = b64decode(signature, validate=True)
        if kind.decode() == _SECURITY_KEY:
            # What such a key signs is in OpenSSH's PROTOCOL.u2f.
            value, flags_and_counter = value[:_SIGNATURE_BYTES], value[_SIGNATURE_BYTES:]
            message = sha256(application).digest() + flags_and_counter + sha256(message).digest()
        Ed25519PublicKey.from_public_bytes(raw).verify(value, message)
        return True
    return False
