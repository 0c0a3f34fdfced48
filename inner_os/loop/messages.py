"""What commit messages say: the items that they close, and the commits that they undo."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from inner_os.loop.commits import Commit

_VERB = re.compile(r"(?<![\w/-])(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+", re.IGNORECASE)
# Up to two words before the verb, in the same clause.
_DENIAL = re.compile(
    r"(?:\b(?:not|never|no longer|cannot|nor|neither|nothing|almost|nearly|partly|partially)"
    r"|n['\u2019]t)(?: +\w+){0,2}\s+\Z",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r" *[,&] *(?:and +)?| +and +| +(?=#|backlog/)", re.IGNORECASE)
_CLAUSE_END = re.compile(r" *(?:$|[^\w\s]|and\b)", re.IGNORECASE | re.MULTILINE)
# The subjects that `git revert` writes, and the conventional one.
_QUOTING = re.compile(
    r'(revert|reapply)(?: "(.*)"(?: \(#\d+\))?|(?:\(.*?\))?: +(.*))', re.IGNORECASE
)
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})(?: \((?s:.*?)\d\d\))?")


class Undone:
    """The commits that these, given oldest first, have reverted and not put back."""

    def __init__(self, commits: Sequence[Commit]) -> None:
        self._ids: tuple[str, ...] = ()
        # For a revert whose message has lost the id.
        subjects: set[str] = set()
        for commit in reversed(commits):
            if commit.subject in subjects:
                subjects.remove(commit.subject)
                self._ids += (commit.id,)
            if commit.id in self:
                continue
            if named := _REVERTS.findall(commit.message):
                self._ids += tuple(named)
            elif (quoted := _QUOTING.fullmatch(commit.subject)) and _undoes(commit.subject):
                subjects.add(quoted[2] or quoted[3] or "")

    def __contains__(self, commit: str) -> bool:
        return commit.startswith(self._ids)


def closing(commits: Iterable[Commit], items: Collection[str]) -> dict[str, list[Commit]]:
    """For each item's id, the commits that say that they close it."""
    # Longest first, and whole: "closes logo-v2" says nothing of "logo".
    by_folded = {item.casefold(): item for item in items}
    ids = "|".join(map(re.escape, sorted({*items, *by_folded}, key=len, reverse=True))) or "(?!)"
    # A list may have other trackers' numbers among our ids.
    entry = re.compile(rf"(#|backlog/)?({ids})(?![-./]*\w)|(#)([\w-]+)", re.IGNORECASE)
    found: dict[str, list[Commit]] = {}
    for commit in commits:
        typed = _closed_in(_own_words(commit), entry)
        for item in {name if name in items else by_folded.get(name.casefold()) for name in typed}:
            if item is not None:
                found.setdefault(item, []).append(commit)
    return found


def _closed_in(message: str, entry: re.Pattern[str]) -> Iterator[str]:
    for verb in _VERB.finditer(message):
        if _DENIAL.search(message, max(verb.start() - 80, 0), verb.start()):
            continue
        word, at = verb[1].lower(), verb.end()
        while found := entry.match(message, at):
            # Ids are words too: "fixes logo size" and "fix: logo" close nothing.
            is_plain = word == "closes" and at == verb.end()
            is_alone = word != "fix" and _CLAUSE_END.match(message, found.end())
            if not (found[1] or found[3] or is_plain or is_alone):
                break
            yield found[2] or found[4]
            if not (separator := _SEPARATOR.match(message, found.end())):
                break
            at = separator.end()


def _own_words(commit: Commit) -> str:
    """Without what a revert quotes of the commit that it undoes."""
    message = commit.message.partition("\n")[2] if _undoes(commit.subject) else commit.message
    return _REVERTS.sub("", message)


def _undoes(subject: str) -> bool:
    """A revert of a revert does not."""
    undoes = False
    while quoted := _QUOTING.fullmatch(subject):
        undoes ^= quoted[1].lower() == "revert"
        subject = quoted[2] or quoted[3] or ""
    return undoes
