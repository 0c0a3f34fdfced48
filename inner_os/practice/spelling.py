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
_LATIN = {alike: letter for letter, alikes in _LOOK_ALIKES.items() for alike in alikes}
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
