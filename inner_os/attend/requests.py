"""What the task asks for, as far as a boundary could stand in its way."""

from __future__ import annotations

import re
from contextlib import suppress

from attrs import frozen

from inner_os.attend.checks import Paths
from inner_os.attend.clauses import tidied
from inner_os.attend.paths import Outside, named_paths
from inner_os.attend.repository import Repository
from inner_os.attend.wording import begins, has, masked

ADDS = r"add(?:ing)?|creat(?:e|ing)|writ(?:e|ing)|generate|new"
REMOVES = r"delet(?:e|ing)|remov(?:e|ing)|renam(?:e|ing)|mov(?:e|ing)|drop|get rid of"
LEAVE = (
    r"(?:is|are|'s) (?:\w+ ){0,2}(?<!not )(?<!never )(?:fine|ok|okay|allowed|fair game)"
    r"|^(?:you )?(?:may|can)|feel free|exceptions?(?: is|:)"
)
EDITS = (
    r"updat(?:e|ing)|edit(?:ing)?|chang(?:e|ing)|modify|bump|regenerate|rewrite|extend|adjust"
    r"|document|record|note|mention|put|save|append|register|replace|set"
)
_WRITES = rf"{ADDS}|{REMOVES}|{EDITS}"
_UPKEEP = r"updating|updated|mentions|in sync|up[- ]to[- ]date"
_PATH = (
    r"(?P<path>[^\s,]*[/.][^\s,]+|[^\s,]+/|tests?|readme|changelog|docs|documentation|migrations?)"
)
_OBJECT = re.compile(
    rf"(?i)\b(?:{_WRITES}|and) (?:(?:an?|the|some|new|unit|regression|existing|one|more) )*{_PATH}"
    r"(?= (?:for|to|that|which|covering|in|under|and|with|as|if|so|is|are|cases?|files?|entry"
    r"|accordingly)\b|,|$)"
)
_PLACE = re.compile(rf"(?i)\b(?:to|in|into|under|at) (?:the )?{_PATH}(?![\w/])")
_SPOT = re.compile(r"(?i) in (?P<path>\S+\.\w+`?)$")
_REFERENCE = re.compile(
    r"(?i)\b(?:\w+ed|shown|given|written|as|like|link|refer\w*) (?:in|at|to) \S+"
)


@frozen
class Request:
    """A clause of the task. It changes its `objects`, and may change its `places`."""

    text: str
    objects: Paths
    places: Paths

    def says(self, words: str) -> bool:
        return has(words, self.text)


def read_request(text: str, repository: Repository) -> Request:
    clause = _REFERENCE.sub("", tidied(masked(text)))

    def named(pattern: re.Pattern[str]) -> Paths:
        paths: list[str] = []
        for found in (
            pattern.finditer(clause) if has(f"{_WRITES}|{LEAVE}|{_UPKEEP}", clause) else ()
        ):
            with suppress(Outside):
                paths += named_paths(found["path"], repository) or ()
        return tuple(paths)

    # A failing test is fixed elsewhere, but a typo only where it is.
    if begins("fix|repair|correct", clause) and not has(r"tests?|specs?|failures?", clause):
        with suppress(Outside):
            spot = _SPOT.search(clause)
            if spot and (where := named_paths(spot["path"], repository)):
                return Request(text, (), where)
    objects, places = named(_OBJECT), named(_PLACE)
    if not objects and has(f"{LEAVE}|{_UPKEEP}", clause):
        places = named(re.compile(rf"(?i)(?<!\S){_PATH}(?![\w/])"))
    files = tuple(path for path in places if (repository.root / path).is_file())
    if files and begins("bump|update|set|change|edit|modify", clause) and has("in", clause):
        # "Bump the version in setup.py" cannot be done elsewhere.
        return Request(text, files, places)
    if places and objects and begins(ADDS, clause) and all("test" in path for path in places):
        return Request(text, places, places)
    # "Add tests to src/api" says where they go.
    return Request(text, () if places else objects, places)
