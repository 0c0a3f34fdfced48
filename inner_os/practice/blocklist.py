"""Finding blocked words and phrases in a task. blocklist.yaml lists them and gives the syntax."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from inner_os.errors import BadInput
from inner_os.practice.spelling import STAND_INS, plain_words, readings
from inner_os.text import show

_ADDED = "added by the application"
# A space may fall anywhere within a phrase, or be missing. Only its two ends must be a word's.
_JOIN = " ?"
# Whole words, so that "stillness" is no illness; or those words' letters, spaced out.
_GAP = r"(?:(?: \S+){1,3}? |(?: \S){4,24}? | ?)"


class Blocklist:
    """The built-in rules, and an application's own words and phrases."""

    def __init__(self, extra: Iterable[str] = ()) -> None:
        if isinstance(extra, str):
            raise BadInput("a blocklist takes a list of phrases, not one text")
        self._extra = [_whole_words(_letters(_checked(phrase))) for phrase in extra]

    def flag(self, text: str) -> str | None:
        """The category that a text falls under, or None if it passes."""
        spellings = readings(text)
        for category, pattern in (*_built_in(), *((_ADDED, each) for each in self._extra)):
            if any(map(pattern.search, spellings)):
                return category
        return None


def _checked(phrase: object) -> str:
    if not isinstance(phrase, str) or not plain_words(phrase):
        raise BadInput(f"a blocked phrase must be text with a letter or digit, not {show(phrase)}")
    return plain_words(phrase)


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)")


def _letters(words: str) -> str:
    return _JOIN.join(
        f"[{letter}{STAND_INS[letter]}]" if letter in STAND_INS else letter
        for letter in words.replace(" ", "")
    )


@cache
def _built_in() -> list[tuple[str, re.Pattern[str]]]:
    from inner_os.machine.syntax import parse, plain

    source = Path(__file__).with_name("blocklist.yaml").read_text(encoding="utf-8")
    return compile_rules(plain(parse(source, "yaml")))


def compile_rules(document: Mapping[str, Any]) -> list[tuple[str, re.Pattern[str]]]:
    """A pattern for each category in `rules`, to search plain words with."""
    return [
        (category, _whole_words("|".join(_rule(rule, document["groups"]) for rule in rules)))
        for category, rules in document["rules"].items()
    ]


def _rule(rule: str, groups: Mapping[str, str]) -> str:
    if " .... " in rule:
        return "(?: .*)? ".join(_rule(part, groups) for part in rule.split(" .... "))
    runs = (
        _JOIN.join(_choice(slot.split("/"), groups) for slot in run.split())
        for run in rule.split(" ... ")
    )
    return _GAP.join(runs)


def _choice(words: Iterable[str], groups: Mapping[str, str]) -> str:
    return f"(?:{'|'.join(_word(word, groups) for word in words)})"


def _word(word: str, groups: Mapping[str, str]) -> str:
    if word == "NUMBER":
        return "[0-9]{1,6}"
    if word.isupper():
        return _choice(groups[word].split(), groups)
    if word.endswith("~"):
        return _inflected(word.removesuffix("~"))
    return _letters(plain_words(word))


def _inflected(word: str) -> str:
    if word.endswith("e"):
        stem, endings = word[:-1], ["e", "es", "ed", "ing"]
        return f"{_letters(stem)}{_JOIN}(?:{'|'.join(map(_letters, endings))})"
    endings = ["s", "es", "ed", "ing", f"{word[-1]}ed", f"{word[-1]}ing"]
    return f"{_letters(word)}(?:{_JOIN}(?:{'|'.join(map(_letters, endings))}))?"
