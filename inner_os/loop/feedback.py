"""One run of the loop. All that it has of the journal is a `Proposer`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from attrs import Factory, frozen

from inner_os.decider.outcomes import Refused
from inner_os.errors import BadInput
from inner_os.journal.views import Proposal
from inner_os.loop import rules
from inner_os.loop.checks import Checker, Problem
from inner_os.loop.commits import Commit
from inner_os.loop.intent import Intent, differs
from inner_os.loop.intent_file import read_intent
from inner_os.loop.messages import Undone, closing
from inner_os.loop.record import Proposer, Recorded, id_of
from inner_os.loop.rules import Delta, HalfState, Look, Noticed
from inner_os.machine.values import Fields, canonical

_KINDS = {"advance": "transition", "close": "backlog-close", "cite": "proof-citation"}
_DECLINED = ("rejected", "reverted")


@frozen
class Suggestion:
    """A pending proposal of the loop's."""

    id: str
    kind: str
    stream: str
    source: str
    dest: str
    why: str | None
    evidence: Fields


@frozen
class Insight:
    at: datetime
    actor: str
    text: str


@frozen
class Feedback:
    """`problems` is what could not be looked at; `failed_commands` ran, and did not succeed."""

    proposals: list[Suggestion]
    half_states: list[HalfState]
    problems: list[Problem]
    failed_commands: list[str]
    # The notes of the mode that this run ended.
    insights: list[Insight] = Factory(list)


def run_loop(
    journal: Proposer,
    file: Path,
    commits: list[Commit],
    undone: Undone,
    last_failed: Mapping[str, int],
    on_run: Callable[[str], None],
) -> Feedback:
    recorded, earlier = journal.instances(), journal.proposals()
    items = {id_of(stream) for stream in recorded if stream.startswith("backlog/")}
    checker = Checker(file.parent, recorded, last_failed, on_run)
    problems = checker.problems
    try:
        intent, readable = read_intent(file), True
    except BadInput as error:
        intent, readable = Intent(), False
        lines = str(error).split("\n")
        problems += [Problem(None, f"no check of {file.name} was run: {line}") for line in lines]
    # A file with a fault in it has not dropped its entries. One that is gone has.
    declared = journal.declared() if readable or not os.path.exists(file) else set()
    noticed = list(_against_the_file(intent, file.name, recorded, declared))
    closers = _closers(closing(commits, items), earlier, undone)
    noticed += _reverted_grounds(earlier, recorded, closers, Undone(commits))
    noticed += _against_the_evidence(intent, recorded, closers, checker.finding)

    half_states = [half for half in noticed if isinstance(half, HalfState)]
    deltas = {delta.stream: delta for delta in noticed if isinstance(delta, Delta)}
    unproposed = [_propose(journal, delta, earlier) for delta in deltas.values()]
    problems += [why for why in unproposed if isinstance(why, Problem)]
    half_states += [why for why in unproposed if isinstance(why, HalfState)]
    half_states += [_unsupported(p) for p in earlier if _is_open(p) and p.stream not in deltas]
    pending = [
        Suggestion(p.id, _KINDS[p.trigger], p.stream, p.source, p.dest, p.why, p.evidence)
        for p in journal.proposals()
        if _is_open(p)
    ]
    return Feedback(pending, half_states, problems, checker.failed_commands)


def _against_the_file(
    intent: Intent, file: str, recorded: Mapping[str, Recorded], declared: set[str]
) -> Noticed:
    texts = intent.texts()
    for stream, words in texts.items():
        if stream not in recorded:
            yield HalfState(stream, f"it is in {file}, but not in the journal", "inner-os declare")
        elif differs(words, recorded[stream].data):
            yield HalfState(
                stream, f"{file} and the journal word it differently", "inner-os declare"
            )
    for stream, entry in recorded.items():
        if stream in declared and stream not in texts:
            yield from rules.about_dropped(entry, file)


def _against_the_evidence(
    intent: Intent,
    recorded: Mapping[str, Recorded],
    closers: Mapping[str, list[Fields]],
    look: Look,
) -> Noticed:
    for stream, entry in recorded.items():
        if stream in intent.dimensions:
            yield from rules.about_dimension(entry, intent.dimensions[stream], look)
        elif stream in intent.milestones:
            yield from rules.about_milestone(entry, intent.milestones[stream].check, look)
        elif stream.startswith("backlog/"):
            check = intent.backlog[stream].check if stream in intent.backlog else None
            yield from rules.about_item(entry, check, closers.get(stream, []), look)


def _closers(
    found: dict[str, list[Commit]], earlier: list[Proposal], undone: Undone
) -> dict[str, list[Fields]]:
    """By stream. A commit counts until its proposal is decided, though a new mode has started."""
    closers: dict[str, dict[str, Fields]] = {}
    for proposal in earlier:
        for cited in proposal.evidence.get("commits", ()) if proposal.status == "pending" else ():
            closers.setdefault(proposal.stream, {})[cited["commit"]] = cited
    for item, commits in found.items():
        for commit in commits:
            cited = {"commit": commit.id, "subject": commit.subject[:200]}
            closers.setdefault(f"backlog/{item}", {})[commit.id] = cited
    return {
        stream: [cited for commit, cited in by_id.items() if commit not in undone]
        for stream, by_id in closers.items()
    }


def _reverted_grounds(
    earlier: list[Proposal],
    recorded: Mapping[str, Recorded],
    closers: Mapping[str, list[Fields]],
    undone: Undone,
) -> Noticed:
    for proposal in earlier:
        cited = [each["commit"] for each in proposal.evidence.get("commits", ())]
        stands = proposal.status == "approved" and recorded[proposal.stream].state == proposal.dest
        if (
            stands
            and cited
            and all(c in undone for c in cited)
            and not closers.get(proposal.stream)
        ):
            yield HalfState(
                proposal.stream,
                f"it is done, but commit {cited[-1][:7]}, which closed it, was reverted",
                f"a new commit that closes it, or: inner-os revert {proposal.id}",
            )


def _propose(
    journal: Proposer, delta: Delta, earlier: list[Proposal]
) -> HalfState | Problem | None:
    """None if it is now pending, and otherwise why it is not."""
    same = [old for old in earlier if (old.stream, old.dest) == (delta.stream, delta.dest)]
    if any(map(_is_open, same)):
        return None
    if declined := _declined(delta, same):
        return declined
    outcome = journal.propose(delta.stream, delta.trigger, delta.args, delta.why, delta.evidence)
    if not isinstance(outcome, Refused):
        return None
    return Problem(delta.stream, f"could not propose {delta.trigger}: {'; '.join(outcome.reasons)}")


def _is_open(proposal: Proposal) -> bool:
    return proposal.status == "pending" and not proposal.stale and proposal.trigger in _KINDS


def _declined(delta: Delta, same: list[Proposal]) -> HalfState | None:
    """What to say in place of a proposal, if a person has turned down every piece of evidence."""
    declined = [proposal for proposal in same if proposal.status in _DECLINED]
    seen = {piece for proposal in declined for piece in _pieces(proposal.evidence)}
    if not _pieces(delta.evidence) <= seen:
        return None
    return HalfState(
        delta.stream,
        f"{delta.why}; but proposal {declined[-1].id} was {declined[-1].status}",
        f"new evidence, or {rules.by_hand(delta.stream, delta.trigger)}",
    )


def _pieces(evidence: Fields) -> set[bytes]:
    found = [piece for key, piece in evidence.items() if key != "commits"]
    # Output is left out: timings in it would make every run look like news.
    return {
        canonical({key: value for key, value in piece.items() if key != "output"})
        for piece in [*found, *evidence.get("commits", ())]
    }


def _unsupported(proposal: Proposal) -> HalfState:
    return HalfState(
        proposal.stream,
        f"proposal {proposal.id} is pending, but its evidence was not found this time",
        f"restore the evidence, or: inner-os reject {proposal.id}",
    )
