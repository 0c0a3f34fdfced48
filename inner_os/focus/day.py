"""One person's day in a journal. The rules are the aggregate's; this feeds and reads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, TypeVar

from attrs import evolve, frozen

from inner_os.aggregates.fatigue import denial, fatigue, is_started
from inner_os.aggregates.fatigue_data import (
    Close,
    Length,
    Open,
    Preflight,
    Reset,
    SetTimer,
    Tick,
    Workday,
)
from inner_os.aggregates.fatigue_terms import (
    Band,
    Decision,
    Mode,
    OTest,
    Pattern,
    Phase,
    Result,
    Window,
)
from inner_os.aggregates.own_days import SetDay
from inner_os.decider.outcomes import Refused
from inner_os.decider.view import not_ahead, too_far_ahead
from inner_os.errors import BadInput, NotFound, RolledBack
from inner_os.focus.schedule import Schedule
from inner_os.journal import clock
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal, When, engine_of
from inner_os.text import counted, unknown

Choice = TypeVar("Choice", bound=StrEnum)

# A new day that starts sooner than this after working in RED has had no night before it.
_A_NIGHT = timedelta(hours=6)


@frozen
class Status:
    """Where a person stands. Unless `started`, the mode and the data are an earlier day's."""

    stream: str
    version: int
    at: datetime
    started: bool
    mode: Mode
    data: Workday
    # Only a preflight gives one.
    warning: str | None = None


@frozen
class Denied:
    """A CTX block that the policy forbids. The denial is noted in the journal. It is falsy."""

    decision: Decision
    refused: Refused
    at: datetime

    def __bool__(self) -> bool:
        return False


class Focus:
    """Each command gives the status that it led to, or `Refused`."""

    def __init__(self, journal: Journal, actor: str | None = None) -> None:
        self.journal = journal
        self.actor = actor_or_default(actor)
        self._handle = journal.open(fatigue, self.actor)
        self.stream = self._handle.stream

    def status(self, at: When = None) -> Status:
        return self._status(at, as_of=at)

    def preflight(
        self,
        mode: str,
        band: str = Band.OK,
        *,
        day_starts: str | None = None,
        zone: str | None = None,
        at: When = None,
    ) -> Status | Refused:
        """Start or resume the day. `day_starts` and `zone` are kept for later days too."""
        command = Preflight(_member(Mode, mode), _member(Band, band))
        days = [] if day_starts is None and zone is None else [SetDay(day_starts, zone)]
        before, outcome = self._status(at), self._send(*days, command, at=at)
        if isinstance(outcome, Refused) or before.mode is not Mode.RED or outcome.mode is Mode.RED:
            return outcome
        return evolve(outcome, warning=self._short_night(outcome.at))

    def open(
        self,
        pattern_class: str,
        exit_condition: str,
        illegal_moves: Sequence[str],
        *,
        window: str | Schedule | None = None,
        at: When = None,
    ) -> Status | Denied | Refused:
        """Open a block. `window` is one that is open now, or the schedule that says."""
        moves = (illegal_moves,) if isinstance(illegal_moves, str) else tuple(illegal_moves)
        command = Open(_member(Pattern, pattern_class), exit_condition, moves)
        before = self._status(at)
        if isinstance(window, str):
            command = evolve(command, window=_member(Window, window))
        elif window and (found := window.window_at(before.at, before.data.zone)):
            command = evolve(command, window=found[0], window_ends=found[1])
        outcome = self._send(command, at=at)
        if not isinstance(outcome, Refused) or too_far_ahead(
            before.at, engine_of(self.journal).now()
        ):
            return outcome
        now = self._status(at)
        decision = denial(now.data, command, now.mode, now.at)
        if decision is None or decision.why not in outcome.reasons:
            return outcome
        note = {
            "decision": decision.decision.value,
            "exit_condition": exit_condition,
            "why": decision.why,
        }
        self._note("denial", note, now.at)
        return Denied(decision, outcome, now.at)

    def tick(self, otests: Mapping[str, str] | None = None, *, at: When = None) -> Status | Refused:
        """Decide on the O-tests' outcomes, by name. The decision is in `data.last_tick`."""
        results = (OTest(name, _member(Result, told)) for name, told in (otests or {}).items())
        return self._send(Tick(tuple(results)), at=at)

    def reset(self, length: str, *, at: When = None) -> Status | Refused:
        return self._send(Reset(_member(Length, length)), at=at)

    def close(self, next: str | None = None, *, at: When = None) -> Status | Refused:
        return self._send(Close((next or "").strip() or None), at=at)

    def note(self, text: str, *, at: When = None) -> Status:
        """Keep a line with the day. It needs no preflight, and is allowed in any mode."""
        if not isinstance(text, str) or not text.strip():
            raise BadInput("the note is empty")
        self._note("note", {"text": text.strip()}, clock.instant(at))
        return self._status(at)

    def set_timer(
        self, phase: str, seconds: float, *, paused: bool = False, at: When = None
    ) -> Status | Refused:
        return self._send(SetTimer(_member(Phase, phase), float(seconds), paused), at=at)

    def _note(self, kind: str, data: Mapping[str, str], at: datetime | None) -> None:
        not_ahead(at, engine_of(self.journal).now())
        with self.journal.transaction():
            # A note cannot be a person's first event, so a command that changes nothing is.
            if not self._status(at).version:
                self._handle.submit(SetDay(), actor=self.actor, at=at)
            self.journal.note(self.stream, kind, data, actor=self.actor, at=at)

    def _short_night(self, at: datetime) -> str | None:
        # What was typed between the two days names no destination, and is no work.
        worked = [
            event.at
            for event in self.journal.history(self.stream)
            if event.kind == "applied"
            and event.details["to"] == Mode.RED
            and event.details.get("dest_named", True)
        ]
        if not worked or (rest := at - worked[-1]) >= _A_NIGHT:
            return None
        hours, minutes = divmod(int(rest.total_seconds()) // 60, 60)
        ago = counted(hours, "hour") if hours else counted(minutes, "minute")
        return f"you were in RED {ago} ago, and a new day is not a night's sleep"

    def _status(self, at: When, as_of: When = None) -> Status:
        when = clock.instant(at) or engine_of(self.journal).now()
        try:
            found = self._handle.state(as_of=as_of)
        except NotFound:
            return Status(self.stream, 0, when, False, Mode.GREEN, Workday())
        started = is_started(found.data, when)
        return Status(self.stream, found.version, when, started, found.state, found.data)

    def _send(self, *commands: Any, at: When) -> Status | Refused:
        # One transaction, so that the status is these commands' and not a later writer's.
        with suppress(RolledBack), self.journal.transaction():
            for command in commands:
                outcome = self._handle.submit(command, actor=self.actor, at=at)
                if isinstance(outcome, Refused):
                    break
            else:
                return self._status(at)
        assert isinstance(outcome, Refused)
        return outcome


def _member(kind: type[Choice], name: str) -> Choice:
    for member in kind:
        if member.casefold() == str(name).casefold():
            return member
    raise BadInput(unknown(kind.__name__.lower(), name, [member.value for member in kind]))
