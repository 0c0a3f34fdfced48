"""The words that the rules share, and what a rule is.

A rule matches a whole clause or nothing. So a word that it does not know, which might reverse the
meaning, leaves the clause to be a residual.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from attrs import frozen

from inner_os.attend.repository import Repository
from inner_os.attend.signals import Signal

MUST = (
    r"(?:must|should|shall|(?:has|have|needs?|ought|is|are) to|will|(?:has|have) got to)"
    r"(?: all| both| still| always)?"
)
MUST_NOT = (
    r"(?:(?:must|should|shall|may|can|will|is|are) (?:not|never)(?: to)?"
    r"|mustn'?t|shouldn'?t|can'?t|cannot)"
)
NEVER = (
    rf"(?:(?:do not|don'?t|never|{MUST_NOT}|avoid|without|no|not|refrain from"
    r"|(?:are |is )?not (?:allowed|permitted) to|(?:are |is )?forbidden (?:to|from)"
    r"|(?:forbidden|prohibited|not allowed|disallowed|banned)(?=:)"
    r"|(?:under no circumstances|on no account|at no point)(?: should you| may you)?"
    r"|(?:i|we) (?:don'?t|do not) want(?: you)?(?: to| any)?|(?:i|we)(?:'d| would) rather you "
    r"(?:didn'?t|not)"
    r"|(?:try|be careful|take care|remember|make sure|be sure) (?:not to|to not|never to))"
    r"(?: ever| you dare| even| directly| accidentally)?:?)"
)
EXCEPT = (
    r"(?:except(?: for)?|other than|apart from|aside from|besides|save for|excluding"
    r"|with the exception of|barring)"
)
# A clause that opens so is an instruction of its own, which an earlier "don't" does not reach.
STANDS_ALONE = (
    r"(?:you |please )?(?:only|just|stay|stick|keep|limit|restrict|confine|done|stop after|give up"
    r"|at most|max|up to|make sure|ensure|feel free|may|can|must|should|instead|rather|always)"
)
IS = r"(?:is|are|(?:stays?|remains?))"
QUOTED = r"""(?:`[^`]+`|"[^"]+"|'[^']+')"""
AND = r"(?:,? (?:and/or|and|or|nor|plus|&|\+|as well as) |, ?)"

# Inside quotes these stand in for what would end a word or a clause, one character for one.
_SEPARATORS = " \t\n,;.!?:()"
_STAND_INS = "".join(chr(0xF0000 + number) for number in range(len(_SEPARATORS)))
_MASK, _UNMASK = str.maketrans(_SEPARATORS, _STAND_INS), str.maketrans(_STAND_INS, _SEPARATORS)
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\xa0\r", "''\"\"  ")
_QUOTATION = re.compile(
    r"""`[^`\n]+`|(?<!\w)"[^"\n]+"|(?<!\w)'[^'\n]+'(?!\w)|\{[^{}\s]+\}|(?<=\w)\(\)"""
)


def masked(text: str) -> str:
    """The text at the same length, with each quotation made one word."""
    straight = re.sub(r"(`[^`\n]+`)|[^`]+", lambda m: m[1] or m[0].translate(_STRAIGHT), text)
    return _QUOTATION.sub(lambda found: found[0].translate(_MASK), straight)


def unmasked(text: str) -> str:
    return text.translate(_UNMASK)


def unquoted(word: str) -> str:
    return unmasked(word[1:-1] if re.fullmatch(QUOTED, word) else word)


def whole(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def has(pattern: str, text: str) -> bool:
    return re.search(rf"(?<![\w/.-])(?:{pattern})(?![\w/])", text, re.IGNORECASE) is not None


def begins(pattern: str, text: str) -> bool:
    return re.match(rf"(?:{pattern})(?![\w/.-])", text, re.IGNORECASE) is not None


@frozen
class Setting:
    """What a rule may know beside its clause."""

    repository: Repository
    # What the clause before it in the sentence was read as.
    previous: Signal | None = None
    # Whether the sentence has begun to say when the work is done.
    finishing: bool = False
    # The whole sentence, with the heading or lead-in above it.
    around: str = ""
    # The sentence before it.
    before: str = ""
    background: bool = False


Rule = Callable[[str, Setting], list[Signal] | None]
