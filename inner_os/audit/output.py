"""Writing a file whole or not at all, and never over a journal; and text for a spreadsheet."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

from inner_os.errors import BadInput
from inner_os.journal.journal import Journal, engine_of
from inner_os.text import show

_DATABASE = b"SQLite format 3\0"
_COMPANIONS = ("-wal", "-shm", "-lock", "-journal")


def inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, but not after an apostrophe."""
    # One that has its apostrophe gets another, so that no two texts become the same.
    start = normalize("NFKC", text.lstrip("'")).lstrip()
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) else text


@contextmanager
def saving(path: str | os.PathLike[str], journal: Journal, *, mode: int) -> Iterator[BinaryIO]:
    """The file takes its name when the block ends well. "-" is standard output."""
    name = os.fspath(path)
    if name == "-":
        yield sys.stdout.buffer
        return
    target = Path(name).resolve()
    if os.path.isdir(target):
        raise BadInput(f"cannot write {show(name)}: it is a folder; name a file")
    draft = target.parent / f".inner-os-{os.urandom(6).hex()}.part"
    # A pipe or a device must not be replaced by a file.
    in_place = os.path.exists(name) and not os.path.isfile(name)
    try:
        if _belongs_to_a_database(target, journal):
            raise BadInput(f"{name} is a database, or belongs to one; choose another file")
        where, flags = (name, 0) if in_place else (draft, os.O_CREAT | os.O_EXCL)
        descriptor = os.open(where, flags | os.O_WRONLY | getattr(os, "O_BINARY", 0), mode)
    except OSError as error:
        raise BadInput(f"cannot write {name}: {error.strerror}") from None
    try:
        with open(descriptor, "wb") as file:
            yield file
            if not in_place:
                file.flush()
                os.fsync(descriptor)
        if not in_place:
            draft.replace(target)
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)


def _belongs_to_a_database(target: Path, journal: Journal) -> bool:
    own = engine_of(journal).store.name
    names = [str(target), *(str(target).removesuffix(suffix) for suffix in _COMPANIONS)]
    files = [name for name in dict.fromkeys(names) if os.path.isfile(name)]
    # Asked first, since closing a file drops every lock that this process has on it.
    if os.path.isfile(own) and any(os.path.samefile(name, own) for name in files):
        return True
    for name in files:
        with open(name, "rb") as file:
            if file.read(len(_DATABASE)) == _DATABASE:
                return True
    return False
