"""Which names are one person, and which are programs."""

from __future__ import annotations

import re
from functools import lru_cache
from unicodedata import category, normalize

# The names under which the feedback loop, models and MCP agents propose.
LOOP = "loop"
MODEL_PREFIX = "model:"
AGENT_PREFIX = "agent:"
TIMER = "inner-os:timer"

# Unicode's default-ignorable characters, and others that most fonts leave blank.
_INVISIBLE = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\ufffc\U00016fe4\U0001d159\U000e0000-\U000e0fff]"
)


@lru_cache(maxsize=4096)
def person(name: str) -> str:
    """The same for names that differ only in case, Unicode form, spacing or invisible marks."""
    seen = name if name.isascii() else re.sub(_INVISIBLE, "", normalize("NFKD", name))
    letters = "".join(c for c in seen if not c.isspace() and category(c) not in ("Cc", "Cf"))
    # Through the capitals too, since Turkish has two small letters for one "I".
    folded = normalize("NFKD", normalize("NFKD", letters).upper().casefold())
    return folded.replace("i\u0307", "i")


def same_person(one: str, other: str) -> bool:
    """Whether two names are one person to approval rules."""
    return person(one) == person(other)


def is_program(name: str) -> bool:
    """`name` is as `person` gives it."""
    return name in (LOOP, TIMER) or name.startswith((MODEL_PREFIX, AGENT_PREFIX))
