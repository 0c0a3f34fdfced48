"""Text reduced to plain lower-case words, however it was disguised."""

from __future__ import annotations

import re
import unicodedata

# Cyrillic, Greek and Armenian letters, in lower case, that pass for a Latin one in either case.
_LOOK_ALIKES = {
    "a": "\u0430\u03b1",
    "b": "\u0432\u044c\u03b2",
    "c": "\u0441\u03f2",
    "d": "\u0501",
    "e": "\u0435\u0454\u04bd\u03b5\u0259",
    "g": "\u050d\u0581",
    "h": "\u043d\u04bb\u0570",
    "i": "\u0456\u04cf\u03b9\u0269\u01c0",
    "j": "\u0458\u03f3",
    "k": "\u043a\u03ba\u0138",
    "m": "\u043c\u03fb",
    "n": "\u043f\u0578",
    "o": "\u043e\u03bf\u03c3\u0585",
    "p": "\u0440\u03c1",
    "q": "\u051b\u0566",
    "r": "\u0433",
    "s": "\u0455\u057f",
    "t": "\u0442\u03c4",
    "u": "\u057d",
    "v": "\u0475",
    "w": "\u051d\u0461\u03c9",
    "x": "\u0445\u03c7",
    "y": "\u0443\u04af\u03b3",
    "z": "\u03b6",
}
# Cherokee, Lisu and Coptic, and the estimated sign, each under the Latin letters that they mimic.
_ALPHABETS = {
    "abcdeghijklmprrsstvwyz": "\u13aa\u13f4\u13df\u13a0\u13ac\u13c0\u13bb\u13a5\u13ab\u13e6\u13de"
    "\u13b7\u13e2\u13a1\u13d2\u13d5\u13da\u13a2\u13d9\u13b3\u13a9\u13c3",
    "abcdefghijklmnoprstuvwxyz": "\ua4ee\ua4d0\ua4da\ua4d3\ua4f0\ua4dd\ua4d6\ua4e7\ua4f2\ua4d9"
    "\ua4d7\ua4e1\ua4df\ua4e0\ua4f3\ua4d1\ua4e3\ua4e2\ua4d4\ua4f4\ua4e6\ua4ea\ua4eb\ua4ec\ua4dc",
    "abcehikmnoptxy": "\u2c81\u2c83\u2ca5\u2c89\u2c8f\u2c93\u2c95\u2c99\u2c9b\u2c9f\u2ca3\u2ca7"
    "\u2cad\u2ca9",
    "e": "\u212e",
}
_LATIN = {alike: letter for letter, alikes in _LOOK_ALIKES.items() for alike in alikes} | {
    alike: letter
    for letters, alikes in _ALPHABETS.items()
    for letter, alike in zip(letters, alikes, strict=True)
}
# NFKD would make a sigma of these, which look like a c.
_LUNATE_SIGMAS = str.maketrans("\u03f2\u03f9", "cc")

# These have more than one reading, so the text keeps them and a pattern accepts each reading.
STAND_INS = {
    "a": "4",
    "b": "8",
    "e": "3",
    "g": "9",
    "h": "\u03b7",
    "i": "l1",
    "l": "i1",
    "m": "\u03bc",
    "n": "\u03b7\u03bd",
    "o": "0",
    "s": "5",
    "t": "7",
    "u": "\u03c5\u03bc",
    "v": "\u03bd",
    "y": "\u03c5",
}
_SYMBOL_LETTERS = {"@": "a", "$": "s", "!": "i", "|": "l", "\u20ac": "e"}
_SYMBOL = re.compile(r"[@$|\u20ac]|!(?=[\w|!]*\w)")
# Small capitals, letters with a stroke or hook, and letters in boxes: NFKD leaves them all.
_NAMED_LETTER = re.compile(
    r"(?:LATIN (?:\w+ )*?LETTER|REGIONAL INDICATOR SYMBOL LETTER)"
    r"(?: SMALL CAPITAL| DOTLESS| SCRIPT)? (?:([A-Z])|(A)LPHA)(?: WITH .*)?$"
)
# Unicode calls these letters, but they show as nothing.
_FILLERS = "\u115f\u1160"


def plain_words(text: str) -> str:
    """Letters and digits, with one space wherever anything else stood."""
    decomposed = unicodedata.normalize("NFKD", text.translate(_LUNATE_SIGMAS)).casefold()
    return " ".join("".join(map(_plain, decomposed)).split())


def readings(text: str) -> set[str]:
    """Its plain words with symbols as punctuation, and with symbols as the letters they mimic."""
    spelt = _SYMBOL.sub(lambda found: _SYMBOL_LETTERS[found[0]], text)
    return {plain_words(text), plain_words(spelt)}


def _plain(character: str) -> str:
    if unicodedata.category(character).startswith("M"):
        return ""
    if character in _LATIN:
        return _LATIN[character]
    if named := _NAMED_LETTER.search(unicodedata.name(character, "")):
        return (named[1] or named[2]).lower()
    return character if character.isalnum() and character not in _FILLERS else " "
