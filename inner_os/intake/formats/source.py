"""A log file or standard input as text, whatever its compression and encoding."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any

from inner_os.errors import BadInput
from inner_os.text import detect_encoding
from inner_os.unpacking import CHUNK, GZIP, gunzipped, name_of

# Room for arguments at their limit of 1 MiB, with their quoting.
MAX_LINE = 4 << 20
DEEPEST_XML = 64
_ZIP = b"PK\x03\x04"
# Its mark, and the start of a page's header or of the footer. A CSV file may start with PAR1 too.
_PARQUET = b"PAR1\x15"


class Source:
    def __init__(self, raw: IO[bytes], content: Any) -> None:
        self._raw = raw
        self.size = os.fstat(raw.fileno()).st_size
        self.characters = 0
        # The number of the last line, once that is known to lack a line break.
        self.unended_line = 0
        start = _start_of(content)
        self.workbook: IO[bytes] | None = content if start.startswith(_ZIP) else None
        self.parquet: IO[bytes] | None = content if start.startswith(_PARQUET) else None
        encoding = "utf-8" if self.workbook or self.parquet else _encoding_of(content)
        self.text = io.TextIOWrapper(content, encoding, newline="")

    def bytes_read(self) -> int:
        return self._raw.tell()

    def lines(self) -> Iterator[str]:
        """From the start, each time."""
        return chain.from_iterable(self._blocks())

    def _blocks(self) -> Iterator[list[str]]:
        self.text.seek(0)
        count = 0
        while block := self.text.read(CHUNK) + self.text.readline(MAX_LINE):
            lines = io.StringIO(block, newline="").readlines()
            if len(lines[-1]) >= MAX_LINE:
                raise BadInput("a line is over the limit of 4 MiB")
            self.characters += len(block)
            count += len(lines)
            if not block.endswith(("\n", "\r")):
                self.unended_line = count
            yield lines


@contextmanager
def open_source(path: str | os.PathLike[str]) -> Iterator[Source]:
    """Faults met while reading, in the block too, become BadInput that names the file."""
    name = name_of(path)
    try:
        with ExitStack() as stack:
            raw: IO[bytes] = (
                sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            )
            if path == "-" or not raw.seekable():
                # Finding the encoding and the header each take a pass of their own.
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(raw, copy)
                raw = copy
            content: Any = raw
            if _start_of(raw).startswith(GZIP):
                # A pass of its own, so that the readers need not mind the limit.
                for _ in gunzipped(raw, "a log"):
                    pass
                content = stack.enter_context(gzip.GzipFile(fileobj=raw, mode="rb"))
            yield Source(raw, content)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
    except UnicodeError:
        raise BadInput(f"{name}: it is not text in UTF-8, UTF-16 or Windows-1252") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput(f"{name}: the gzip file is damaged or cut short") from None
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None


def _start_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(200)
    file.seek(0)
    return start


def _encoding_of(content: IO[bytes]) -> str:
    start = _start_of(content)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput("it is an old or encrypted Excel file; save it as .xlsx or CSV")
    encoding = detect_encoding(iter(lambda: content.read(CHUNK), b""))
    content.seek(0)
    return encoding
