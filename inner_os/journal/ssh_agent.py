"""The two requests of the ssh-agent protocol that signing needs, and SSH's wire strings."""

from __future__ import annotations

import os
import socket
from io import BytesIO

from inner_os.errors import BadInput

_LIST, _KEYS, _SIGN, _SIGNATURE = b"\x0b", b"\x0c", b"\x0d", b"\x0e"
# A hardware key waits for a touch.
_WAIT_SECONDS = 120
_LONGEST_REPLY = 1 << 20


def packed(*strings: bytes) -> bytes:
    return b"".join(len(each).to_bytes(4) + each for each in strings)


def unpacked(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """So many strings from the start, and the rest."""
    reader = BytesIO(data)
    return [reader.read(int.from_bytes(reader.read(4))) for _ in range(count)], reader.read()


def public_keys() -> list[bytes]:
    """The agent's public keys, in SSH's wire form."""
    reply = _ask(_LIST, _KEYS, "list its keys")
    count = min(int.from_bytes(reply[:4]), len(reply))
    return unpacked(reply[4:], 2 * count)[0][::2]


def sign(key: bytes, message: bytes) -> bytes:
    """The signature. A security key's is followed by its flags and its counter."""
    (whole,), _ = unpacked(_ask(_SIGN + packed(key, message) + bytes(4), _SIGNATURE, "sign"), 1)
    (_, signature), rest = unpacked(whole, 2)
    return signature + rest


def _ask(request: bytes, answer: bytes, what: str) -> bytes:
    if not (address := os.environ.get("SSH_AUTH_SOCK")) or not hasattr(socket, "AF_UNIX"):
        raise BadInput("there is no ssh-agent: SSH_AUTH_SOCK is not set")
    try:
        with socket.socket(socket.AF_UNIX) as agent:
            agent.settimeout(_WAIT_SECONDS)
            agent.connect(address)
            agent.sendall(packed(request))
            with agent.makefile("rb") as replies:
                reply = replies.read(min(int.from_bytes(replies.read(4)), _LONGEST_REPLY))
    except OSError as error:
        raise BadInput(
            f"cannot use the ssh-agent at {address}: {error.strerror or error}"
        ) from None
    if not reply.startswith(answer):
        raise BadInput(f"the ssh-agent refused to {what}")
    return reply[1:]
