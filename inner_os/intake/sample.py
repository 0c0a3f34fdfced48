"""A file's first rows, and what its columns' names suggest."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

from inner_os.errors import BadInput
from inner_os.intake.columns import ACTOR, CASE, CLASSIFIER, INNER, Columns, simplified, words
from inner_os.intake.layout import Raw, loose_text
from inner_os.intake.values.missing import NO_VALUE
from inner_os.text import listed, show

_ID_WORDS = {"id", "key", "number", "no", "nr", "num", "ref", "reference", "uuid", "guid"}
_RUN_TOGETHER_ID = re.compile(r"[A-Z]{3,}(ID|NR)|.{3,}(?<!pa)(?<!val)(?<!vo)id|.{3,}(key|number)")
_WHO = (
    "actor|author|updater|changer|editor|performer|operator|user|agent|resource"
    "|uname|usnam|ernam|aenam"
)
_BY = "(?:changed|updated|modified|edited|performed|executed|done|created)by"
PERSON = re.compile(f"(?:sys|last|event|change)?({_WHO}|{_BY})(?:user)?({'|'.join(INNER[ACTOR])})?")


class Doubt(BadInput):
    """The file can be read in several ways, and the message names the flag that chooses."""


class Sample:
    def __init__(self, columns: Columns, shapes: list[tuple[str, ...]], rows: list[Raw]) -> None:
        self._columns, self._shapes, self.rows = columns, shapes, rows
        self.places = cache(self._places_of)
        self.values = cache(lambda name: [self.text(raw, name) for raw in rows])

    def _places_of(self, name: str) -> list[int | None]:
        return [names.index(name) if name in names else None for names in self._shapes]

    def text(self, raw: Raw, name: str) -> str:
        place = self.places(name)[raw[1]]
        return "" if place is None or (text := loose_text(raw[2][place])) in NO_VALUE else text

    def free(self) -> list[str]:
        """The columns that have no role yet."""
        columns = self._columns
        taken = {*columns.found.values(), *columns.used().values()}
        free = (name for name in columns.unclaimed(columns.seen) if name not in taken)
        return [name for name in free if not name.startswith(("args:", CLASSIFIER))]

    def mostly(self, name: str, test: Callable[[str], object]) -> bool:
        """Not all, so that a bad value is an error on its line and does not hide the column."""
        values = self.values(name)
        values = values[:: len(values) // 40 + 1]
        return 2 * sum(bool(text and test(text)) for text in values) > len(values)

    def varying(self, names: Iterable[str]) -> list[str]:
        """Those that differ between the rows of some case."""
        cases = self.values(self._columns.used()[CASE])

        def varies(name: str) -> bool:
            pairs = {pair for pair in zip(cases, self.values(name), strict=True) if pair[1]}
            return len(pairs) > len({case for case, _ in pairs})

        return list(filter(varies, names))

    def one_of(self, role: str, names: list[str], none: str = "") -> str:
        if len(names) == 1 and not none:
            return names[0]
        flag, choices = self._columns.flags[role], listed(map(show, names), "or")
        nothing = f', or pass {flag} "" {none}' if none else ""
        raise Doubt(f"the {role} could be in {choices}; say which with {flag}{nothing}")


def spaced(name: str) -> str:
    return " ".join(words(name))


def is_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:]) or bool(_RUN_TOGETHER_ID.fullmatch(name))


def is_person(name: str) -> bool:
    return bool(PERSON.fullmatch(simplified(".".join(name.split(".")[-2:]))))
