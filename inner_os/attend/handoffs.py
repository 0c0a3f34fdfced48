"""Emitting the goals, and the record of that in the journal."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from inner_os.attend.drafting import Drafting
from inner_os.attend.goals_file import goals_of, write_json
from inner_os.attend.records import Records
from inner_os.attend.repository import Repository
from inner_os.attend.signals import Draft, Signal
from inner_os.errors import BadInput
from inner_os.journal.journal import Journal
from inner_os.journal.notes import keep_note, kept_notes

STREAM, TYPE = "notes:handoffs", "handoff"
Handoff = dict[str, Any]


def paths_aside(repository: Repository, out: Path, journal: str) -> tuple[str, ...]:
    """What changes because a run is guarded, or because its checks are run."""
    aside = [repository.relative(out), ".inner-os", ".claude/settings*.json", "*.pyc"]
    aside += [".claude/worktrees", ".claude/skills/attend"]
    if "://" not in journal and (file := repository.relative(Path(journal).expanduser())):
        # With its lock and write-ahead log.
        aside += [] if file.startswith(".inner-os/") else [file, f"{file}-*"]
    return tuple(filter(None, aside))


def trace(draft: Draft) -> dict[str, list[dict[str, Any]]]:
    """What became of every signal."""

    def cited(signal: Signal, **more: object) -> dict[str, Any]:
        both = {"readings": list(signal.readings)} if signal.readings else {}
        quoted = {"kind": signal.kind.value, "evidence": signal.evidence, "source": signal.source}
        picked = {"picked_by": signal.picked_by} if signal.picked_by else {}
        standing = {"background": True} if signal.background else {}
        check = (
            {"check": json.loads(msgspec.json.encode(signal.check))} if "subject" in more else {}
        )
        return quoted | more | check | picked | standing | both

    return {
        "conditions": [
            cited(c.signal, number=c.number, subject=c.subject, condition=c.command)
            for c in draft.conditions
        ],
        "residuals": [cited(r.signal, number=r.number, reason=r.reason) for r in draft.residuals],
        "out_of_scope": [cited(s, substrate=s.substrate) for s in draft.out_of_scope],
        "dropped": [cited(signal) for signal in draft.dropped],
    }


def emit(drafting: Drafting, out: Path, journal: Journal, actor: str | None) -> Handoff:
    """Write the goals file and record the handoff. If the file cannot be written, neither is."""
    if not drafting.confirmed:
        raise BadInput("the draft has not been confirmed")
    repository = drafting.run.repository
    outside = repository.relative(out) is None or not repository.is_git
    goals = goals_of(drafting.draft, str(repository.root) if outside else None)
    handoff: Handoff = {
        "repository": str(repository.root),
        "commit": repository.head,
        "file": str(out.absolute()),
        "sharpened": drafting.sharpened,
        **trace(drafting.draft),
    }
    with journal.transaction():
        keep_note(journal, STREAM, TYPE, handoff, actor=actor, at=drafting.run.start)
        write_json(out, goals.document())
        Records(out).confirm(goals)
    return handoff


class _Signal(TypedDict):
    kind: str
    evidence: str


class _Handoff(TypedDict):
    repository: str
    sharpened: dict[str, str]
    conditions: list[_Signal]
    residuals: list[_Signal]
    out_of_scope: list[_Signal]


def past_handoffs(journal: Journal) -> list[Handoff]:
    return [note.details["data"] for note in kept_notes(journal, STREAM, {TYPE: _Handoff})]
