"""Where a person stands on one day."""

from __future__ import annotations

from datetime import date, datetime

from attrs import asdict, frozen

from inner_os.aggregates.own_days import DAYS
from inner_os.aggregates.stage import Progress, Requirement, Reward, Stage, requirements


@frozen
class Next:
    """The threshold of the next stage. With nothing `missing`, a session can climb to it."""

    stage: int
    missing: list[Requirement]
    met: list[Requirement]


@frozen
class Status:
    """`days` has the days that consistency counts, and whether each had a session."""

    stage: int
    sessions: int
    consistency: float
    attention_level: int
    emotion_stability: int
    stress_level: int
    rewards: list[Reward]
    next: Next | None
    streak: int
    day: date
    days: list[Day]
    day_starts: str
    zone: str | None


@frozen
class Day:
    day: date
    practised: bool


def status_of(stage: Stage, progress: Progress, at: datetime) -> Status:
    day = progress.day_for(DAYS.of_instance(asdict(progress)).day_of(at).date)
    return Status(
        stage=stage.value,
        sessions=progress.sessions,
        consistency=float(progress.consistency(day)),
        attention_level=progress.attention_level,
        emotion_stability=progress.emotion_stability,
        stress_level=progress.stress_level,
        rewards=list(progress.rewards),
        next=_next(stage, progress, day),
        streak=progress.streak_on(day),
        day=day,
        days=[Day(*each) for each in progress.window(day).items()],
        day_starts=progress.day_starts,
        zone=progress.zone,
    )


def _next(stage: Stage, progress: Progress, day: date) -> Next | None:
    if stage is max(Stage):
        return None
    parts = list(requirements(Stage(stage + 1), progress, day))
    return Next(stage + 1, [p for p in parts if not p.met], [p for p in parts if p.met])
