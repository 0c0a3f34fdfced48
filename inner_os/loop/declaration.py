"""Bringing an intent file's entries and words into the journal. Nothing moves or goes."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from attrs import Factory, frozen

from inner_os.decider.outcomes import Refused
from inner_os.errors import RolledBack
from inner_os.journal.clock import instant
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal
from inner_os.journal.notes import keep_note
from inner_os.loop import record
from inner_os.loop.intent import default_file, differs
from inner_os.loop.intent_file import read_intent

_CREATES = {"backlog": "add", "dimension": "declare", "proof": "declare"}
_UPDATES = {"backlog": "retitle", "dimension": "amend", "proof": "amend"}


@frozen
class Declared:
    """Streams, by what became of them. With any `reasons` it is falsy, and nothing was stored."""

    created: list[str] = Factory(list)
    updated: list[str] = Factory(list)
    unchanged: list[str] = Factory(list)
    dropped: list[str] = Factory(list)
    reasons: list[str] = Factory(list)

    def __bool__(self) -> bool:
        return not self.reasons


def declare(
    journal: Journal,
    file: str | os.PathLike[str] | None = None,
    *,
    actor: str | None = None,
    at: datetime | str | None = None,
) -> Declared:
    """Create the instances that the file names, and update their texts: all of them, or none."""
    actor, at = actor_or_default(actor), instant(at)
    items = [record.id_of(item.stream) for item in journal.instances("backlog")]
    wanted = read_intent(default_file() if file is None else Path(file), items).texts()
    result = Declared()
    with suppress(RolledBack), journal.transaction():
        recorded, earlier = record.instances(journal, *_CREATES), record.declared(journal)
        for stream, texts in wanted.items():
            if stream in recorded and not differs(texts, recorded[stream].data):
                # That the file now names it is stored, so that is a change.
                (result.unchanged if stream in earlier else result.updated).append(stream)
                continue
            (result.updated if stream in recorded else result.created).append(stream)
            trigger = (_UPDATES if stream in recorded else _CREATES)[stream.partition("/")[0]]
            outcome = journal.submit(stream, trigger, texts, actor=actor, at=at)
            if isinstance(outcome, Refused):
                result.reasons.extend(f"{stream}: {reason}" for reason in outcome.reasons)
        result.dropped.extend(sorted(earlier - wanted.keys()))
        if result and (new := [stream for stream in wanted if stream not in earlier]):
            keep_note(
                journal, record.INTENT_NOTES, "declared", {"streams": new}, actor=actor, at=at
            )
    return result if result else Declared(reasons=result.reasons)
