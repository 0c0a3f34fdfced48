"""One person's practice. Each session moves three levels, and may earn the next stage."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from enum import IntEnum
from fractions import Fraction
from typing import Any, Literal

from attrs import Attribute, evolve, field, frozen

from inner_os.aggregates.own_days import DAYS, SetDay
from inner_os.errors import BadInput
from inner_os.machine import ANY, SAME, Aggregate, Context, Note, machine
from inner_os.text import show


class Stage(IntEnum):
    ZERO = 0
    ONE = 1
    TWO = 2
    THREE = 3
    FOUR = 4
    FIVE = 5


@frozen
class Threshold:
    sessions: int
    consistency: int = 0
    stability: int = 0


THRESHOLDS = {
    Stage.ONE: Threshold(sessions=7),
    Stage.TWO: Threshold(sessions=14, consistency=60),
    Stage.THREE: Threshold(sessions=30, consistency=80, stability=60),
    Stage.FOUR: Threshold(sessions=60, consistency=90, stability=70),
    Stage.FIVE: Threshold(sessions=120, consistency=95, stability=80),
}
REWARDED_STREAKS = (7, 30)
WINDOW = 30
SCORES = range(1, 6)
_PRACTISED, _MISSED = "x", "."

RewardKind = Literal["stage", "streak"]


@frozen
class Reward:
    """A stage, or a streak of `value` days. `day` and `session` are those that last earned it."""

    kind: RewardKind
    value: int
    times: int
    day: date
    session: int


@frozen
class Progress:
    """No field grows with the years: a reward that is earned again is counted, not listed."""

    sessions: int = 0
    attention_level: int = 50
    emotion_stability: int = 50
    stress_level: int = 50
    last_day: date | None = None
    # A mark for each day since the first session, the last for `last_day`; WINDOW at most.
    marks: str = ""
    streak: int = 0
    rewards: tuple[Reward, ...] = ()
    day_starts: str = "04:00"
    zone: str | None = None

    def window(self, day: date) -> dict[date, bool]:
        """The days that consistency counts on `day`, and whether each had a session."""
        marks = self.marks_on(day)
        first = day - timedelta(days=len(marks) - 1)
        return {first + timedelta(days=n): mark == _PRACTISED for n, mark in enumerate(marks)}

    def consistency(self, day: date) -> Fraction:
        marks = self.marks_on(day)
        return Fraction(100 * marks.count(_PRACTISED), len(marks) or 1)

    def streak_on(self, day: date) -> int:
        """It stands until a whole day has passed without a session."""
        return self.streak if self.last_day and (day - self.last_day).days <= 1 else 0

    def day_for(self, day: date) -> date:
        """A move to the west can turn the calendar back, but not a person's days."""
        return max(day, self.last_day or day)

    def marks_on(self, day: date) -> str:
        gap = (day - self.last_day).days if self.last_day else 0
        return (self.marks + _MISSED * min(gap, WINDOW))[-WINDOW:]


@frozen
class Requirement:
    """One part of a threshold, beside what the person has."""

    name: str
    has: float
    needs: int
    met: bool


def requirements(target: Stage, progress: Progress, day: date) -> Iterator[Requirement]:
    threshold = THRESHOLDS[target]
    for name, has, needs in (
        ("sessions", progress.sessions, threshold.sessions),
        ("consistency", progress.consistency(day), threshold.consistency),
        ("emotion_stability", progress.emotion_stability, threshold.stability),
    ):
        if needs:
            yield Requirement(
                name, has if isinstance(has, int) else float(has), needs, has >= needs
            )


def _a_score(_: object, question: "Attribute[int | None]", score: int | None) -> None:
    if score is not None and not (type(score) is int and score in SCORES):
        raise BadInput(f"{question.name} must be a whole number from 1 to 5, not {show(score)}")


@frozen
class Log:
    """A completed session, with as much of the reflection as was answered."""

    focus: int | None = field(default=None, validator=_a_score)
    emotion: int | None = field(default=None, validator=_a_score)
    stress: int | None = field(default=None, validator=_a_score)
    note: str | None = None


def moved(level: int, score: int | None) -> int:
    return level if score is None else min(max(level + (score - 3) * 5, 0), 100)


def after_session(progress: Progress, cmd: Log, ctx: Context) -> Progress:
    day = progress.day_for(ctx.day)
    after = evolve(
        progress,
        sessions=progress.sessions + 1,
        attention_level=moved(progress.attention_level, cmd.focus),
        emotion_stability=moved(progress.emotion_stability, cmd.emotion),
        stress_level=moved(progress.stress_level, cmd.stress),
    )
    if day == progress.last_day:
        return after
    marks = progress.marks_on(day)[:-1] + _PRACTISED
    after = evolve(after, last_day=day, marks=marks, streak=progress.streak_on(day) + 1)
    return _rewarded(after, "streak", after.streak) if after.streak in REWARDED_STREAKS else after


def _rewarded(progress: Progress, kind: RewardKind, value: int) -> Progress:
    assert progress.last_day is not None
    earned = {(reward.kind, reward.value): reward for reward in progress.rewards}
    before = earned.pop((kind, value), None)
    times = before.times + 1 if before else 1
    reward = Reward(kind, value, times, progress.last_day, progress.sessions)
    return evolve(progress, rewards=(*earned.values(), reward))


def _reward_note(kind: RewardKind) -> Callable[[Progress, Log], Note | None]:
    def reward_note(progress: Progress, _: Log) -> Note | None:
        for reward in progress.rewards:
            if (reward.kind, reward.session) == (kind, progress.sessions):
                return Note("reward", {"kind": kind, "value": reward.value})
        return None

    return reward_note


def with_day_set(progress: Progress, cmd: SetDay) -> Progress:
    starts, zone = cmd.replacing(progress.day_starts, progress.zone)
    return evolve(progress, day_starts=starts, zone=zone)


def _meets(target: Stage) -> Callable[[Progress, Log, Context], str | None]:
    def threshold_is_met(progress: Progress, cmd: Log, ctx: Context) -> str | None:
        after = after_session(progress, cmd, ctx)
        parts = requirements(target, after, after.day_for(ctx.day))
        return (
            "; ".join(f"{part.name} is under {part.needs}" for part in parts if not part.met)
            or None
        )

    return threshold_is_met


def _reaching(target: Stage) -> Callable[[Progress, Log], Progress]:
    return lambda progress, _: _rewarded(progress, "stage", target.value)


def _declared() -> Aggregate[Stage, Progress, Log | SetDay]:
    declared: Aggregate[Stage, Progress, Any] = machine(
        "stage", Stage.ZERO, Progress(), monotonic=DAYS, personal=True
    )
    notes = [_reward_note("streak"), _reward_note("stage")]
    # No command names a stage: the only way up is a session that meets the next threshold.
    for target in THRESHOLDS:
        declared = declared.on(
            Log,
            Stage(target - 1),
            target,
            guards=[_meets(target)],
            update=_reaching(target),
            notes=notes,
        )
    return (
        declared.on(Log, ANY, SAME, notes=notes)
        .on(SetDay, ANY, None, update=with_day_set)
        .fold(Log, after_session)
    )


stage = _declared()
