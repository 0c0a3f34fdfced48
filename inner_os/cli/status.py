"""`status`: all that needs attention, on one screen."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from inner_os import BadInput, Journal, Proposal
from inner_os.cli.focus import output as focus_output
from inner_os.cli.focus.steps import reader
from inner_os.cli.output import (
    MOST_SHOWN,
    hint,
    mention_the_rest,
    print_json,
    say,
    span_text,
    styled,
)
from inner_os.cli.settings import Settings, command
from inner_os.focus import Status
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import engine_of
from inner_os.journal.subscriptions import lags
from inner_os.journal.views import Timer
from inner_os.text import counted


@command("status", "status", "status --actor bo")
def status(settings: Settings) -> None:
    """Show what waits for you, and what is stale or overdue.

    With --json: {actor, waiting, stale, overdue, subscribers: [{name, position, lag}], focus}.
    """
    journal, actor = settings.journal(), actor_or_default(settings.actor)
    now, day = engine_of(journal).now(), _focus_day(settings)
    waiting = journal.pending(approver=actor)
    stale = [each for each in journal.pending() if each.stale]
    overdue, subscribers = _overdue(journal, now), lags(engine_of(journal))
    if settings.as_json:
        found = {"actor": actor, "waiting": waiting, "stale": stale, "overdue": overdue}
        focus = day and focus_output.status_fields(day)
        print_json(found | {"subscribers": subscribers, "focus": focus})
        return
    if not waiting:
        say(f"nothing waits for {actor}")
    lines = [f"{_named(each)}, by {each.proposer}" for each in waiting]
    _section(f"waiting for {actor}", lines, "inner-os review, or inner-os approve ID")
    lines = [f"{_named(each)}: {each.stale_because}" for each in stale]
    _section("stale proposals", lines, "inner-os reject ID")
    lines = [f"{t.trigger} on {t.stream}, by {span_text(now - t.due)}" for t in overdue]
    _section("overdue timers", lines, "inner-os tick, or keep inner-os worker running")
    lines = [
        f"{each.name} is " + (f"{counted(each.lag, 'event')} behind" if each.lag else "up to date")
        for each in subscribers
    ]
    _section("subscribers", lines)
    if day:
        say(styled("your focus day:", bold=True))
        focus_output.status(day)
        focus_output.next_command(day)


def _named(proposal: Proposal) -> str:
    return f"{proposal.id}  {proposal.trigger} on {proposal.stream}"


def _section(heading: str, lines: Sequence[str], advice: str = "") -> None:
    if not lines:
        return
    say(styled(f"{heading}: ", bold=True), f"{len(lines):,}")
    for line in lines[:MOST_SHOWN]:
        say(f"  {line}")
    mention_the_rest(len(lines))
    if advice:
        hint(f"next: {advice}")


def _overdue(journal: Journal, now: datetime) -> list[Timer]:
    """Without reading all those that are not due yet, which may be millions."""
    limit = 64
    while len(found := journal.timers(limit=limit)) == limit and found[-1].due <= now:
        limit *= 4
    return [timer for timer in found if timer.due <= now]


def _focus_day(settings: Settings) -> Status | None:
    try:
        day = reader(settings).status()
    except BadInput:
        # The journal may have another machine under that name.
        return None
    return day if day.started else None
