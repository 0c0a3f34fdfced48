"""Notes about a task, kept so that none brings back a person who has been erased."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar, cast

from attrs import asdict, frozen

from inner_os.aggregates.stage import stage
from inner_os.errors import NotFound
from inner_os.journal.journal import Journal
from inner_os.journal.session import SYSTEM
from inner_os.judgment import Judgment, judge
from inner_os.judgment.ladder import NOTE_TYPE, SHARED_STREAM
from inner_os.practice.tasks import Task

A = TypeVar("A")


@frozen
class Recorder:
    """A note on a personal stream gives its id a key. A model can take minutes to answer, and
    `erase` may run meanwhile, so whether the person is known is asked as each note is written.
    """

    journal: Journal
    user: str
    actor: str
    at: datetime | None

    def judge(
        self, prompt: str, default: A, use: str, check: Callable[[A], str | None] | None
    ) -> Judgment[A]:
        return judge(
            *(prompt, type(default), default),
            use=use,
            # The ladder needs only `note` of a journal.
            journal=cast(Journal, self),
            stream=self._stream(),
            actor=self.actor,
            at=self.at,
            check=check,
        )

    def note_task(self, task: Task) -> None:
        self.note(self._stream(), "task", asdict(task), actor=self.actor, at=self.at)

    def note(
        self, stream: str, type: str, data: Mapping[str, Any], *, actor: str, at: datetime | None
    ) -> None:
        with self.journal.transaction():
            try:
                self.journal.state(stream)
            except NotFound:
                # It still counts toward the models' rates. The actor may be the person.
                if type == NOTE_TYPE:
                    self.journal.note(SHARED_STREAM, type, data, actor=SYSTEM, at=at)
            else:
                self.journal.note(stream, type, data, actor=actor, at=at)

    def _stream(self) -> str:
        return self.journal.open(stage, self.user).stream
