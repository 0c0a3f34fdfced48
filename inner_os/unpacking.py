"""What logs and exports share: standard input's name, and the limit on how far a file unpacks."""

from __future__ import annotations

import gzip
import os
from collections.abc import Iterator
from typing import IO

from inner_os.errors import BadInput

CHUNK = 1 << 16
GZIP = b"\x1f\x8b"
# Logs pack well, but not this well. An export's hashes do not pack at all.
MOST_GROWTH, _ALWAYS_UNPACKED = 200, 32 << 20


def name_of(path: str | os.PathLike[str]) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def room_for(packed: int) -> int:
    """How large a file of this size may be once it is unpacked."""
    return max(_ALWAYS_UNPACKED, MOST_GROWTH * packed)


def gunzipped(packed: IO[bytes], what: str) -> Iterator[bytes]:
    """The whole content in chunks, or BadInput past the limit. `what` it should be: "a log"."""
    packed.seek(0)
    with gzip.GzipFile(fileobj=packed, mode="rb") as content:
        while chunk := content.read(CHUNK):
            if content.tell() > room_for(packed.tell()):
                raise BadInput(
                    f"it unpacks past the limit of {MOST_GROWTH} times its size; "
                    f"if it really is {what}, gunzip it first"
                )
            yield chunk
    packed.seek(0)
