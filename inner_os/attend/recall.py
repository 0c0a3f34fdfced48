"""What earlier handoffs suggest. None of it enters a draft unless a person adds it."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from attrs import frozen

from inner_os.attend.handoffs import Handoff, trace
from inner_os.attend.repository import Repository
from inner_os.attend.signals import Draft, Kind

HABIT, CANDIDATE = 2, 3
_COMMON = (
    "keep make sure must should never always please with without that this them they code have "
    "dont does stay very only avoid anything everything from into when more than your things "
    "change changes touch existing before after done need needs will about"
)


@frozen
class CandidateKind:
    """A word that boundaries of no named kind have shared across handoffs."""

    pattern: str
    handoffs: int
    examples: list[str]


def _signals(handoff: Handoff) -> list[dict[str, Any]]:
    return [*handoff["conditions"], *handoff["residuals"], *handoff["out_of_scope"]]


def _own(past: list[Handoff], repository: Repository) -> list[Handoff]:
    return [handoff for handoff in past if handoff["repository"] == str(repository.root)]


def habits(past: list[Handoff], draft: Draft, repository: Repository) -> list[str]:
    """Boundaries that earlier runs in this repository kept having, and that this one lacks."""

    def identity(entry: dict[str, Any]) -> str:
        return str(entry.get("subject", entry["evidence"])).partition(", until ")[0].casefold()

    now = [entry for entries in trace(draft).values() for entry in entries]
    stated = {*map(identity, now), *(entry["evidence"].casefold() for entry in now)}
    seen: Counter[str] = Counter()
    words: dict[str, str] = {}
    for handoff in _own(past, repository):
        said = {identity(entry): entry["evidence"] for entry in _signals(handoff)}
        seen.update(said.keys())
        words |= said
    missing = [
        words[key] for key, times in seen.most_common() if times >= HABIT and key not in stated
    ]
    return [text for text in dict.fromkeys(missing) if text.casefold() not in stated]


def earlier_sharpenings(
    past: list[Handoff], draft: Draft, repository: Repository
) -> dict[int, str]:
    """For each residual that was sharpened here before, by number: the latest words used."""
    known = {
        evidence.casefold(): text
        for handoff in _own(past, repository)
        for evidence, text in handoff["sharpened"].items()
    }
    return {
        r.number: known[key]
        for r in draft.residuals
        if (key := r.signal.evidence.casefold()) in known
    }


def candidate_kinds(handoffs: list[Handoff]) -> list[CandidateKind]:
    # By a word's first letters, so that "dependency" and "dependencies" count together.
    seen: dict[str, dict[int, tuple[str, str]]] = {}
    for index, handoff in enumerate(handoffs):
        for entry in _signals(handoff):
            if entry["kind"] == Kind.EMERGENT and not entry.get("background"):
                for word in re.findall(r"[^\W\d_]{4,}", entry["evidence"].casefold()):
                    if word not in _COMMON.split():
                        stem = word.removesuffix("s")[:6]
                        seen.setdefault(stem, {})[index] = (word, entry["evidence"])
    found: dict[tuple[str, ...], CandidateKind] = {}
    for uses in seen.values():
        if len(uses) >= CANDIDATE:
            words, examples = zip(*uses.values(), strict=True)
            # Words that always come together are one pattern.
            pattern = f"{found[examples].pattern} {words[0]}" if examples in found else words[0]
            found[examples] = CandidateKind(pattern, len(uses), list(dict.fromkeys(examples)))
    return list(found.values())
