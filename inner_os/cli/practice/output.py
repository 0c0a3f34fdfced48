"""A person's practice as a picture: levels, the last 30 days, and what the next stage needs."""

from __future__ import annotations

import math
from datetime import timedelta

from inner_os.aggregates.stage import WINDOW, Reward
from inner_os.cli.output import bar, hint, say, styled
from inner_os.practice import Status
from inner_os.text import counted

_BAR_WIDTH = 30


def show_session(user: str, status: Status) -> None:
    say(styled("logged: ", "green", bold=True), f"session {status.sessions}, on {status.day}")
    for reward in status.rewards:
        if reward.session == status.sessions:
            say(styled("reward: ", "yellow", bold=True), _reward_text(reward))
    say()
    show_status(user, status)


def show_status(user: str, status: Status) -> None:
    streak = f", {counted(status.streak, 'day')} in a row" if status.streak > 1 else ""
    headline = styled(f"{user} is at stage {status.stage} of 5", bold=True)
    say(headline, f": {counted(status.sessions, 'session')}{streak}")
    _draw_bar("attention", status.attention_level, 100, "cyan", str(status.attention_level))
    _draw_bar("stability", status.emotion_stability, 100, "cyan", str(status.emotion_stability))
    _draw_bar("stress", status.stress_level, 100, "magenta", str(status.stress_level))
    say()
    _draw_days(status)
    say()
    _draw_next(status)
    if status.rewards:
        say()
        say(styled("Rewards: ", bold=True), ", ".join(map(_reward_text, status.rewards)))


def _draw_days(status: Status) -> None:
    marks = [styled("■", "green") if each.practised else "·" for each in status.days]
    share = f"{sum(each.practised for each in status.days)} of {counted(len(marks), 'day')}"
    say(
        styled("Last 30 days", bold=True), f": consistency {_figure(status.consistency)}% ({share})"
    )
    say(f"  {'practised':<12} ", " " * (WINDOW - len(marks)), *marks)
    first = status.day - timedelta(days=WINDOW - 1)
    hint(f"{'':<12} {first}{status.day!s:>{WINDOW - 10}}")


def _draw_next(status: Status) -> None:
    if status.next is None:
        say("This is the last stage.")
        return
    say(styled(f"For stage {status.next.stage}", bold=True))
    for part in (*status.next.missing, *status.next.met):
        left = "met" if part.met else f"{_figure(part.needs - part.has)} to go"
        figures = f"{_figure(part.has)} of {part.needs}, {left}"
        colour = "green" if part.met else "yellow"
        _draw_bar(part.name.removeprefix("emotion_"), part.has, part.needs, colour, figures)
    if not status.next.missing:
        hint("a session climbs one stage at most, so the next one can reach it")


def _draw_bar(label: str, value: float, most: int, colour: str, figures: str) -> None:
    # Rounded down, so that only what is met looks full.
    filled = bar(min(math.floor(value * _BAR_WIDTH / most), _BAR_WIDTH), _BAR_WIDTH, _BAR_WIDTH)
    empty = styled("░" * (_BAR_WIDTH - len(filled)), dim=True)
    say(f"  {label:<12} ", styled(filled, colour), empty, f"  {figures}")


def _figure(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")


def _reward_text(reward: Reward) -> str:
    name = f"stage {reward.value}" if reward.kind == "stage" else f"{reward.value}-day streak"
    return name if reward.times == 1 else f"{name} ({reward.times} times)"
