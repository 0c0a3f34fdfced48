"""Text from users: decoding it, accepting it as a name, and quoting it in messages."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable
from itertools import chain

from inner_os.errors import BadInput

MAX_NAME_BYTES = 512
# Comparing a name with more would make a message slow.
_MOST_COMPARED = 1000

# Controls, line breaks, lone surrogates, and the marks that reorder text on a screen.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_NOT_UTF8 = "[\udc80-\udcff]"
_BEYOND_ASCII = "[^\x00-\x7f\udc80-\udcff]"

# The library knows more marks than these. Each of these codecs drops its mark.
_BY_MARK = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "utf_32": "utf-32"}


def detect_encoding(chunks: Iterable[bytes]) -> str:
    """The encoding of a whole file: by its mark or XML declaration, else UTF-8, else Windows-1252.

    `charset_normalizer.from_bytes` would need the whole file, and goes by how text looks: it takes
    short UTF-8 and Windows-1252 for UTF-16, swaps UTF-16's byte order, and accepts mixed files.
    """
    rest = iter(chunks)
    start = next(rest, b"")
    declared = re.match(rb"\s*<\?xml[^>]*encoding=[\"']([\w-]+)", start)
    if declared and not declared[1].lower().startswith(b"utf"):
        try:
            b"a".decode(name := declared[1].decode())
        except LookupError:
            raise BadInput(f"the encoding {name} is unknown") from None
        # Files that claim Latin-1 or ASCII are often UTF-8 or Windows-1252.
        if codecs.lookup(name).name not in ("iso8859-1", "ascii", "cp1252"):
            return name
    # No mark is ASCII, so most files are spared the import.
    if not start[:4].isascii():
        from charset_normalizer.utils import identify_sig_or_bom

        if (marked := identify_sig_or_bom(start)[0]) in _BY_MARK:
            return _BY_MARK[marked]
    # UTF-16 without a mark gives itself away by the zero half of each Latin letter.
    if len(start) >= 4 and start[1] == start[3] == 0 != start[0]:
        return "utf-16-le"
    if len(start) >= 4 and start[0] == start[2] == 0 != start[1]:
        return "utf-16-be"
    return "utf-8" if _is_utf8(chain([start], rest)) else "cp1252"


def _is_utf8(chunks: Iterable[bytes]) -> bool:
    """BadInput if only a part is: either encoding would misread the other part."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    lines, has_utf8, stray_line = 1, False, None
    for chunk in chain(chunks, [b""]):
        text = decoder.decode(chunk, final=not chunk)
        if not text.isascii():
            has_utf8 = has_utf8 or bool(re.search(_BEYOND_ASCII, text))
            if stray_line is None and (stray := re.search(_NOT_UTF8, text)):
                stray_line = lines + text.count("\n", 0, stray.start())
        # A zero byte means that it is not text at all, which the caller will say.
        if has_utf8 and stray_line and "\0" not in text:
            raise BadInput(
                f"line {stray_line}: it is not UTF-8, though other parts of the file are"
            )
        lines += text.count("\n")
    return stray_line is None


def checked_name(name: object, what: str) -> str:
    """An id, actor, key, state or trigger: printable text of at most 512 bytes."""
    if not isinstance(name, str):
        raise BadInput(f"{what} must be text, not {show(name)}")
    if not name.strip():
        raise BadInput(f"{what} is empty")
    if not name.isprintable() and UNPRINTABLE.search(name):
        raise BadInput(f"{what} must be printable text, not {show(name)}")
    if len(name) * 4 > MAX_NAME_BYTES and len(name.encode()) > MAX_NAME_BYTES:
        raise BadInput(f"{what} is over the limit of {MAX_NAME_BYTES} bytes")
    return str.__str__(name)


def escaped(text: str) -> str:
    """The text with whatever would steer a terminal spelt out instead."""
    return UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(value: object, limit: int = 80) -> str:
    """A value as a message quotes it: short, and on one line."""
    if isinstance(value, str):
        return f'"{escaped(value[:limit])}{"..." if len(value) > limit else ""}"'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | tuple | dict):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and value.bit_length() > 256:
        return "a very large number"
    return escaped(str(value)[:limit])


def listed(names: Iterable[str], last: str = "and", limit: int = 12) -> str:
    """Names as a sentence lists them: "a, b and c"."""
    items = list(names)
    if len(items) > limit:
        items[limit:] = [f"{len(items) - limit} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that a name is unknown, and give the nearest valid one."""
    from difflib import get_close_matches
    from unicodedata import normalize

    choices = list(valid)
    compared = choices if len(choices) <= _MOST_COMPARED else []
    by_folded = {choice.casefold(): choice for choice in compared}
    typed = str(name)[:100]
    if nearest := get_close_matches(typed.casefold(), by_folded, n=1, cutoff=0.5):
        meant = by_folded[nearest[0]]
        hint = f"did you mean {show(meant)}?"
        if meant != typed and normalize("NFKC", meant) == normalize("NFKC", typed):
            hint += " It looks the same, but is spelt with other Unicode characters"
    else:
        hint = f"the choices are {listed(choices)}" if choices else "there are none"
    return f"unknown {what} {show(name)}; {hint}"
