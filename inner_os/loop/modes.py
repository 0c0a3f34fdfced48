"""A mode is a stretch of work, kept as notes. The only way to end one runs the loop."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TypedDict

from attrs import evolve, frozen

from inner_os.decider.outcomes import Refused
from inner_os.decider.view import not_ahead
from inner_os.errors import BadInput
from inner_os.journal.clock import instant
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal, When, engine_of
from inner_os.journal.notes import keep_note, kept_notes
from inner_os.journal.views import Event
from inner_os.loop.checks import Problem
from inner_os.loop.commits import Commit, GitFault, commits_between, head
from inner_os.loop.feedback import Feedback, Insight, run_loop
from inner_os.loop.intent import default_file
from inner_os.loop.messages import Undone
from inner_os.loop.record import MODE_NOTES, Proposer
from inner_os.text import checked_name, show

_STARTED, _INSIGHT, _COMPLETED = "mode_started", "insight", "mode_completed"


class _Started(TypedDict):
    mode: str
    head: str | None


class _Noted(TypedDict):
    text: str


class _Completed(TypedDict):
    head: str | None
    failed_commands: list[str]


@frozen
class Chronicle:
    """The latest mode, if there has been one. `completed` is None while it is open."""

    mode: str | None
    started: datetime | None
    completed: datetime | None
    insights: list[Insight]
    commits: list[Commit]
    events: list[Event]
    problems: list[Problem]


@frozen
class _Mode:
    start: Event
    end: Event | None

    @property
    def name(self) -> str:
        return str(self.start.details["data"]["mode"])


def start_mode(
    journal: Journal, name: str, *, actor: str | None = None, at: When = None
) -> Event | Refused:
    """Begin a mode at the commit that is checked out. One mode is open at a time."""
    data = {"mode": checked_name(name, "the mode's name"), "head": head(Path.cwd())}
    with journal.transaction():
        if (mode := _latest(journal)) and not mode.end:
            reason = f"the mode {show(mode.name)} is open; end it with `inner-os mode complete`"
            return Refused(MODE_NOTES, "open", 0, [reason], [])
        return keep_note(journal, MODE_NOTES, _STARTED, data, actor=actor, at=at)


def add_insight(
    journal: Journal, text: str, *, actor: str | None = None, at: When = None
) -> Event | Refused:
    if not text.strip():
        raise BadInput("the note is empty")
    with journal.transaction():
        if (mode := _latest(journal)) is None or mode.end:
            reason = "no mode is open; begin one with `inner-os mode start NAME`"
            return Refused(MODE_NOTES, "closed", 0, [reason], [])
        data = {"mode": mode.name, "text": text}
        return keep_note(journal, MODE_NOTES, _INSIGHT, data, actor=actor, at=at)


def chronicle(journal: Journal, *, at: When = None) -> Chronicle:
    """The latest mode's insights, with the commits and events of its time; or as it was `at`."""
    when = instant(at)
    if (mode := _latest(journal, when)) is None:
        return Chronicle(None, None, None, [], [], [], [])
    events = []
    for event in journal.events(after=mode.start.position):
        if mode.end and event.position == mode.end.position:
            break
        if event.stream != MODE_NOTES and not (when and event.at > when):
            events.append(event)
    insights = [each for each in _insights(journal, mode) if not (when and each.at > when)]
    last = mode.end.details["data"]["head"] if mode.end else None
    commits, problems = _commits(mode.start, last or "HEAD")
    if when and not mode.end:
        commits = [commit for commit in commits if commit.at <= when]
    completed = mode.end.at if mode.end else None
    return Chronicle(mode.name, mode.start.at, completed, insights, commits, events, problems)


def complete_mode(
    journal: Journal,
    file: str | os.PathLike[str] | None = None,
    *,
    actor: str | None = None,
    at: When = None,
    on_run: Callable[[str], None] = lambda command: None,
) -> Feedback:
    """Run the loop, then end the open mode if there is one. `on_run` hears of each command."""
    actor, when = actor_or_default(actor), instant(at)
    not_ahead(when, engine_of(journal).now())
    mode, end = _latest(journal), head(Path.cwd())
    commits, undone, problems = _evidence(journal, mode, end or "HEAD")
    path = default_file() if file is None else Path(file).absolute()
    feedback = run_loop(
        Proposer(journal, when), path, commits, undone, _last_failed(journal), on_run
    )
    data = {
        "mode": mode.name if mode and not mode.end else None,
        "head": end,
        "proposals": [proposal.id for proposal in feedback.proposals],
        "failed_commands": feedback.failed_commands,
    }
    keep_note(journal, MODE_NOTES, _COMPLETED, data, actor=actor, at=when)
    insights = _insights(journal, mode) if mode and not mode.end else []
    return evolve(feedback, problems=problems + feedback.problems, insights=insights)


def _evidence(
    journal: Journal, mode: _Mode | None, end: str
) -> tuple[list[Commit], Undone, list[Problem]]:
    """The commits since the mode before this one ended, so that none falls between two."""
    marks = kept_notes(journal, MODE_NOTES, {_STARTED: _Started, _COMPLETED: _Completed})
    if not marks:
        return [], Undone([]), []
    ended = [
        note
        for note in marks
        if note.details["type"] == _COMPLETED and mode and note.position < mode.start.position
    ]
    commits, problems = _commits(since := ended[-1] if ended else marks[0], end)
    # A pending proposal may cite a commit of any earlier mode, which any later one may undo.
    ever = commits if since is marks[0] or problems else _commits(marks[0], end)[0]
    return commits, Undone(ever or commits), problems


def _insights(journal: Journal, mode: _Mode) -> list[Insight]:
    return [
        Insight(note.at, note.actor, note.details["data"]["text"])
        for note in kept_notes(journal, MODE_NOTES, {_INSIGHT: _Noted})
        if mode.start.position < note.position
        and not (mode.end and mode.end.position < note.position)
    ]


def _latest(journal: Journal, by: datetime | None = None) -> _Mode | None:
    end = None
    for note in reversed(
        kept_notes(journal, MODE_NOTES, {_STARTED: _Started, _COMPLETED: _Completed})
    ):
        if by and note.at > by:
            continue
        if note.details["type"] == _STARTED:
            return _Mode(note, end)
        if note.details["type"] == _COMPLETED:
            end = note
    return None


def _last_failed(journal: Journal) -> dict[str, int]:
    return {
        command: note.position
        for note in kept_notes(journal, MODE_NOTES, {_COMPLETED: _Completed})
        for command in note.details["data"]["failed_commands"]
    }


def _commits(since: Event, end: str) -> tuple[list[Commit], list[Problem]]:
    start = since.details["data"]["head"]
    try:
        return commits_between(Path.cwd(), start, end, since.at), []
    except GitFault as fault:
        return [], [Problem(None, f"no commits were read: {fault}")]
