"""The screen that fails closed: a task passes only if it reads like an ordinary practice."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from inner_os.errors import BadInput
from inner_os.practice.blocklist import compile_rules
from inner_os.text import show

_LONGEST_MINUTES = 60
_PUNCTUATION = re.compile(r"""[\s.,;:!?()"'\u201c\u201d\u2018\u2013\u2014/-]+""")
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_ENDINGS = {
    "s": [""],
    "es": [""],
    "ies": ["y"],
    "ied": ["y"],
    "ed": ["", "e"],
    "ing": ["", "e"],
    "ly": ["", "le"],
    "ily": ["y"],
    "ness": [""],
    "iness": ["y"],
}


class _Lists(NamedTuple):
    words: frozenset[str]
    practices: frozenset[str]
    phrases: re.Pattern[str]
    cautions: list[tuple[str, re.Pattern[str]]]


class Allowlist:
    """The built-in words of harmless tasks, and an application's own."""

    def __init__(self, extra: Iterable[str] = ()) -> None:
        if isinstance(extra, str):
            raise BadInput("an allowlist takes a list of words, not one text")
        self._extra = frozenset(word for phrase in extra for word in _checked(phrase))

    def flag(self, text: str) -> str | None:
        """Why a text is not shown, or None if it passes. The reason never quotes the text."""
        lists, words = _built_in(), _words(text)
        if self.unknown(text):
            return "a word that it does not know"
        if not any(_is_in(word, lists.practices, self._extra) for word in words):
            return "no practice"
        if any(word.isdecimal() and int(word) > _LONGEST_MINUTES for word in words):
            return "too much"
        plain = " ".join(words)
        return next((why for why, pattern in lists.cautions if pattern.search(plain)), None)

    def unknown(self, text: str) -> list[str]:
        """The words that would have to be added."""
        known = _built_in().words, self._extra
        rest = _built_in().phrases.sub(" ", " ".join(_words(text))).split()
        words = (word for word in rest if not re.fullmatch("[0-9]{1,3}", word))
        return [word for word in dict.fromkeys(words) if not _is_in(word, *known)]


def _checked(phrase: object) -> list[str]:
    words = _words(phrase) if isinstance(phrase, str) else []
    if not words or not all(any(map(str.isalpha, word)) for word in words):
        raise BadInput(f"an allowed word must be text with a letter, not {show(phrase)}")
    return words


def _words(text: str) -> list[str]:
    # No disguise is undone: a symbol or a look-alike letter makes a word that is not known.
    text = unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")
    for short, long in _CONTRACTIONS.items():
        text = text.replace(short, long)
    return _PUNCTUATION.sub(" ", re.sub(r"(?<=\w)'(s|re|ve|ll|d|m)\b", "", text)).split()


def _is_in(word: str, *lists: frozenset[str]) -> bool:
    return any(stem in each for stem in _stems(word) for each in lists)


def _stems(word: str) -> Iterator[str]:
    yield word
    for ending, endings in _ENDINGS.items():
        # Not from the shortest words, or "bed" would come of "be" and "weed" of "we".
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) >= 3:
            yield from (stem + each for each in endings)
            if ending in ("ed", "ing") and stem[-1] == stem[-2]:
                yield stem[:-1]
            if ending == "s":
                yield from _stems(stem) if stem.endswith("ing") else ()


@cache
def _built_in() -> _Lists:
    from inner_os.machine.syntax import parse, plain

    source = Path(__file__).with_name("allowlist.yaml").read_text(encoding="utf-8")
    document = plain(parse(source, "yaml"))
    practices = frozenset(document["practices"].split())
    words = practices.union(*(text.split() for text in document["words"].values()))
    ((_, phrases),) = compile_rules({"groups": {}, "rules": {"": document["phrases"]}})
    return _Lists(words, practices, phrases, compile_rules(document))
