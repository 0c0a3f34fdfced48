"""deferred.md: where CTX work that has to wait is put down, so that it can be let go of."""

from __future__ import annotations

import codecs
import re
from datetime import datetime
from pathlib import Path

from inner_os.text import detect_encoding, escaped

# The file has its mark already, and these encodings would write another.
_AFTER_THE_MARK = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def defer(path: Path, text: str, at: datetime) -> None:
    """Add one line, in the encoding and with the line ends that the file was saved with."""
    inert = re.sub(r"[\\<\[]", r"\\\g<0>", escaped(" ".join(text.split())))
    with path.open("a+b") as file:
        file.seek(0)
        saved = file.read()
        encoding = _AFTER_THE_MARK.get(saved[:2]) or detect_encoding([saved]).removesuffix("-sig")
        before = saved.decode(encoding, "replace").lstrip("\ufeff")
        end = "\r\n" if "\r\n" in before else "\n"
        gap = end if before and not before.endswith("\n") else ""
        line = f"{gap}- [CTX] {inert} ({at.astimezone():%Y-%m-%d %H:%M}){end}"
        file.write(line.encode(encoding, "xmlcharrefreplace"))
