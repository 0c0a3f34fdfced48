"""Words near a rule that make it say less than it does alone."""

from __future__ import annotations

import re

from inner_os.attend.checks import Check, FileLength, NotAdded, Succeeds, Untouched
from inner_os.attend.wording import begins, has

# A remark that loosens the rule before it, in a way that no rule can read.
_TAKES_BACK = (
    r"exempt\w*|(?<!no )(?<!without )exceptions?(?= is| are|:|$)|up to you|your call|^or don'?t$"
    r"|scratch that|never ?mind|(?:just|only) a (?:suggestion|guideline|preference)"
    r"|(?:soft|not a hard) (?:limit|rule|requirement)|(?:does not|doesn't|no longer) appl\w+"
    r"|if you (?:really )?(?:must|have to)"
)
# A ban beside this is on editing by hand, and the files may well change.
_BY_A_TOOL = (
    r"re-?generat(?:e|ing)|re-?run|rebuild|to (?:update|refresh) (?:it|them)"
    r"|(?:run|use) \S*(?:gen|install|lock|sync|build)\S*|(?:run|use) \w+ (?:install|add|lock)"
    r"|edit the \w+ instead"
)
_FAILS_ANYWAY = r"known to fail|already fail\w*|pre-?existing failures?|expected to fail"
_MADE_BY_A_TOOL = re.compile(r"gen|lock|dist|build|go\.sum|snap|pb2?\b")
# Under such a heading, a rule on what the code says is for that part of the code.
_A_PART = (
    r"front-?end|back-?end|client|server|ui|api|cli|components?|scripts|mobile|web|\S+/\S*"
    r"|migrations|handlers|controllers|services|library|production"
)
_NEW_ONE = (
    r"(?<!not )(?<!n't )(?<!never )(?<!or )(?:add|create|write) (?:a )?new (?:one|migration)s?"
)


def qualified(check: Check, nearby: list[str], titles: tuple[str, ...]) -> Check | None:
    """What is left of a check, if anything. `nearby` is its sentence and the next."""

    def says(words: str) -> bool:
        return any(has(words, sentence) for sentence in nearby)

    if says(_TAKES_BACK):
        return None
    match check:
        case Succeeds() if says(_FAILS_ANYWAY) and not says("fix"):
            return None
        # "Avoid old.py, it is deprecated" is about using it.
        case Untouched() if begins("avoid", nearby[0]) and says("deprecated|use"):
            return None
        case Untouched(paths) if any(map(_MADE_BY_A_TOOL.search, paths)) and says(_BY_A_TOOL):
            return None
        case Untouched(paths, but) if all("migration" in p for p in paths) and says(_NEW_ONE):
            return Untouched(paths, but, only_existing=True)
        case NotAdded(_, ()) | FileLength(_, ()) if any(has(_A_PART, title) for title in titles):
            return None
    return check
