"""The last seven days, folded from the recorded results of a person's commands."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from typing import Any

from attrs import Factory, define, frozen

from inner_os.aggregates.fatigue_terms import Band, Mode
from inner_os.focus.day import Focus, Status
from inner_os.machine import PerDay


@frozen
class Moment:
    at: datetime
    mode: Mode
    band: Band


@define
class DaySummary:
    """`mode` and `band` are the day's last, or None if it had no preflight."""

    date: date
    mode: Mode | None = None
    band: Band | None = None
    blocks: int = 0
    ticks: int = 0
    resets: int = 0
    timeline: list[Moment] = Factory(list)


def week(focus: Focus, status: Status) -> list[DaySummary]:
    today = PerDay(status.data.day_starts, status.data.zone).day_of(status.at).date
    today = max(today, status.data.day or today)
    days = {day: DaySummary(day) for day in (today - timedelta(days=n) for n in range(6, -1, -1))}
    data: dict[str, Any] = {}
    for event in focus.journal.history(status.stream) if status.version else []:
        if event.kind != "applied" or event.at > status.at:
            continue
        data |= event.details["changes"]
        trigger, day = event.details["trigger"], days.get(data["day"])
        # Of the commands that name no destination, only a close in its own day is part of one.
        in_day = event.details.get("dest_named", True) or (
            trigger == "close" and event.at < data["day_ends"]
        )
        if day and in_day:
            day.mode, day.band = Mode(event.details["to"]), Band(data["band"])
            day.timeline.append(Moment(event.at, day.mode, day.band))
            day.blocks += trigger == "open"
            day.ticks += trigger == "tick"
            day.resets += trigger == "reset"
    return list(days.values())
