"""The practice commands, for an application to embed."""

from __future__ import annotations

from datetime import date, datetime
from typing import Any

from inner_os.aggregates.own_days import SetDay
from inner_os.aggregates.stage import Log, Progress, Stage, stage
from inner_os.decider.outcomes import Outcome, Refused
from inner_os.errors import BadInput, NotFound
from inner_os.journal import clock
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal, When, engine_of
from inner_os.practice.allowlist import Allowlist
from inner_os.practice.blocklist import Blocklist
from inner_os.practice.notes import Recorder
from inner_os.practice.status import Status, status_of
from inner_os.practice.tasks import Task, choose_task
from inner_os.practice.templates import effort_for
from inner_os.text import show


class Practice:
    """People's practice in one journal. The two lists screen the tasks that a model writes."""

    def __init__(
        self,
        journal: Journal,
        *,
        blocklist: Blocklist | None = None,
        allowlist: Allowlist | None = None,
    ) -> None:
        if not isinstance(blocklist, Blocklist | None):
            raise BadInput(f"the blocklist must be a Blocklist, not {show(blocklist)}")
        if not isinstance(allowlist, Allowlist | None):
            raise BadInput(f"the allowlist must be an Allowlist, not {show(allowlist)}")
        self._journal = journal
        self._allowlist = allowlist or Allowlist()
        self._now = engine_of(journal).now
        self._blocklist = blocklist or Blocklist()

    def log(
        self,
        user: str,
        *,
        focus: int | None = None,
        emotion: int | None = None,
        stress: int | None = None,
        note: str | None = None,
        actor: str | None = None,
        at: When = None,
        key: str | None = None,
    ) -> Status | Refused:
        """Record a completed session. A retry with the same `key` does not count twice."""
        session = Log(focus, emotion, stress, note)
        outcome = self._journal.open(stage, user).submit(session, actor=actor, at=at, key=key)
        return self._after(user, outcome, at)

    def set_day(
        self,
        user: str,
        *,
        starts: str | None = None,
        zone: str | None = None,
        actor: str | None = None,
        at: When = None,
    ) -> Status | Refused:
        """Set when the person's days start, or their zone. The zone "local" is the computer's."""
        if starts is None and zone is None:
            raise BadInput("give the time at which the days start, their zone, or both")
        outcome = self._journal.open(stage, user).submit(SetDay(starts, zone), actor=actor, at=at)
        return self._after(user, outcome, at)

    def status(self, user: str, *, at: When = None) -> Status:
        """Where the person stands now, or stood at a time. NotFound if they are unknown."""
        person, when = self._journal.open(stage, user), clock.instant(at)
        try:
            found = person.state(as_of=when)
        except NotFound:
            then = f" by {when.isoformat()}" if when else ""
            raise NotFound(f"{show(user)} is unknown: no session was logged{then}") from None
        return status_of(found.state, found.data, when or self._now())

    def task(self, user: str, *, actor: str | None = None, at: When = None) -> Task:
        """A task for the day. Someone unknown gets a beginner's, and stays unknown."""
        when = clock.instant(at)
        recorder = Recorder(self._journal, user, actor_or_default(actor), when)
        try:
            status = self.status(user, at=when)
            today = self._reflection(user, status.day, when)
        except NotFound:
            status, today = status_of(Stage.ZERO, Progress(), when or self._now()), Log()
        effort = effort_for(status, today)
        task, screen = choose_task(status, effort, self._blocklist, self._allowlist, recorder.judge)
        if screen:
            recorder.note_flag(screen)
        recorder.note_task(task)
        return task

    def _reflection(self, user: str, day: date, by: datetime | None) -> Log:
        """The day's latest answer to each question."""
        answers: dict[str, Any] = {}
        its_day = None
        for event in self._journal.history(self._journal.open(stage, user).stream):
            if event.kind == "applied" and not (by and event.at > by):
                its_day = event.details["changes"].get("last_day", its_day)
                if event.details["trigger"] == "log" and its_day == day:
                    answers |= {key: score for key, score in event.details["args"].items() if score}
        return Log(**answers)

    def _after(self, user: str, outcome: Outcome, at: When) -> Status | Refused:
        if isinstance(outcome, Refused):
            return outcome
        person = self._journal.open(stage, user)
        found = person.state()
        # After a repeat or a race. Reading a past version costs more, so it is not the rule.
        if found.version != outcome.version:
            found = person.state(version=outcome.version)
        return status_of(found.state, found.data, clock.instant(at) or self._now())
