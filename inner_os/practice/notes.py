"""The notes about a task, which go on its person's own stream."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from attrs import asdict, frozen

from inner_os.aggregates.stage import stage
from inner_os.errors import NotFound
from inner_os.journal.journal import Journal
from inner_os.judgment import Judgment, judge
from inner_os.judgment.ladder import keep_for_rates
from inner_os.judgment.rates import FLAG_TYPE
from inner_os.practice.tasks import Task

A = TypeVar("A")


@frozen
class Recorder:
    journal: Journal
    user: str
    actor: str
    at: datetime | None

    def judge(
        self, prompt: str, default: A, use: str, check: Callable[[A], str | None] | None
    ) -> Judgment[A]:
        return judge(
            prompt,
            type(default),
            default,
            use=use,
            journal=self.journal,
            stream=self._stream(),
            actor=self.actor,
            at=self.at,
            check=check,
        )

    def note_flag(self, screen: str) -> None:
        flag = {"use": "task", "screen": screen}
        keep_for_rates(self.journal, self._stream(), FLAG_TYPE, flag, self.actor, self.at)

    def note_task(self, task: Task) -> None:
        # Someone unknown, or erased while a model answered, stays unknown.
        with suppress(NotFound):
            self.journal.note(self._stream(), "task", asdict(task), actor=self.actor, at=self.at)

    def _stream(self) -> str:
        return self.journal.open(stage, self.user).stream
