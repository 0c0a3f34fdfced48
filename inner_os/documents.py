"""Small files that people write: definitions, keys, schedules."""

from __future__ import annotations

from pathlib import Path

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.text import detect_encoding

_MAX_BYTES = 1 << 20


def read_document(path: Path) -> str:
    """The file's text, in whichever encoding it was saved."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > _MAX_BYTES:
        raise InvalidDefinition(["the file is over the limit of 1 MiB"])
    try:
        return content.decode(detect_encoding([content]))
    except UnicodeDecodeError:
        raise BadInput(f"cannot read {path}: it is not text") from None
