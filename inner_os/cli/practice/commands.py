"""`practice log`, `status`, `task` and `day`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from inner_os import Refused
from inner_os.cli.outcomes import report_without_offers
from inner_os.cli.output import ask_line, hint, print_json, say, styled
from inner_os.cli.settings import Settings, command, command_group
from inner_os.journal.clock import instant
from inner_os.journal.notes import keep_note
from inner_os.text import checked_name

if TYPE_CHECKING:
    from inner_os.practice import Practice, Status

_QUESTIONS = (
    "How focused were you? 1 scattered, 5 absorbed",
    "How emotionally balanced? 1 shaken, 5 steady",
    "How stressed do you feel? 1 at ease, 5 very stressed",
)
_AT = click.option("--at", metavar="TIME", help="When. Default: now.")


practice = command_group(
    "practice",
    "Log practice sessions, and get the day's task.",
    "practice log ana",
)


@command(
    "log", "practice log ana", "practice log ana --focus 4 --emotion 5 --stress 2", group=practice
)
@click.argument("user")
@click.option("--focus", type=int, metavar="1-5", help="How focused: 5 is absorbed.")
@click.option("--emotion", type=int, metavar="1-5", help="How balanced: 5 is steady.")
@click.option("--stress", type=int, metavar="1-5", help="How stressed: 5 is very.")
@click.option("--note", metavar="TEXT", help="Anything to remember.")
@_AT
def log(
    settings: Settings,
    user: str,
    focus: int | None,
    emotion: int | None,
    stress: int | None,
    note: str | None,
    at: str | None,
) -> int:
    """Record a completed session. Given no answer, it asks on a terminal."""
    from inner_os.cli.practice.output import show_session

    # Checked first, so that nobody answers the questions in vain.
    user, when = checked_name(user, "the id"), instant(at)
    if (focus, emotion, stress, note) == (None,) * 4 and sys.stdin.isatty():
        say(styled("Enter skips a question.", dim=True), err=True)
        focus, emotion, stress = map(_ask_score, _QUESTIONS)
        note = ask_line("Anything to remember?") or None

    return _store(
        settings,
        lambda to: to.log(
            user,
            focus=focus,
            emotion=emotion,
            stress=stress,
            note=note,
            actor=settings.actor,
            at=when,
        ),
        lambda status: show_session(user, status),
    )


@command("status", "practice status ana", group=practice)
@click.argument("user")
@_AT
def status(settings: Settings, user: str, at: str | None) -> None:
    """Show the stage, the last 30 days, and what the next stage needs.

    With --json: {stage, sessions, consistency, attention_level, emotion_stability, stress_level,
    streak, day, days, day_starts, zone, next: {stage, missing, met}, rewards: [{kind, value, times,
    day, session}]}.
    """
    from inner_os.cli.practice.output import show_status
    from inner_os.practice import Practice

    found = Practice(settings.journal()).status(user, at=at)
    if settings.as_json:
        print_json(found)
    else:
        show_status(user, found)


@command("task", "practice task ana", group=practice)
@click.argument("user")
@_AT
def task(settings: Settings, user: str, at: str | None) -> None:
    """Give a task that fits the person's stage and levels.

    With --json: {text, source, stage, effort, reason}.
    """
    from inner_os.practice import Practice

    # Bad input must make no journal, and the trial run of `settings.write` would ask a model twice.
    is_new = settings.journal_is_missing()
    used = settings.scratch_journal() if is_new else settings.journal(create=True)
    given = Practice(used).task(checked_name(user, "the id"), actor=settings.actor, at=at)
    if is_new:
        journal = settings.journal(create=True)
        for note in (event for event in used.events() if event.kind == "note"):
            kind, data = note.details["type"], note.details["data"]
            keep_note(journal, note.stream, kind, data, actor=note.actor, at=note.at)
    if settings.as_json:
        print_json(given)
        return
    say(styled(given.text, bold=True))
    source = f"a template, as {given.reason}" if given.reason else "written by a model"
    hint(f"stage {given.stage}, {given.effort}; {source}")


@command("day", "practice day ana --zone Europe/Berlin --day-starts 05:00", group=practice)
@click.argument("user")
@click.option("--day-starts", metavar="HH:MM", help="At first, 04:00.")
@click.option("--zone", help="The days' time zone. At first, local.")
@_AT
def day(
    settings: Settings, user: str, day_starts: str | None, zone: str | None, at: str | None
) -> int:
    """Set when a person's days start."""
    return _store(
        settings,
        lambda to: to.set_day(user, starts=day_starts, zone=zone, actor=settings.actor, at=at),
        lambda now: say(
            styled("applied: ", "green", bold=True),
            f"{user}'s days start at {now.day_starts}, {now.zone or 'local'} time",
        ),
    )


def _store(
    settings: Settings,
    action: Callable[[Practice], Status | Refused],
    describe: Callable[[Status], None],
) -> int:
    from inner_os.practice import Practice

    journal, result = settings.write(lambda to: (to, action(Practice(to))))
    if isinstance(result, Refused):
        return report_without_offers(settings, journal, result)
    (print_json if settings.as_json else describe)(result)
    return 0


def _ask_score(question: str) -> int | None:
    while (answer := ask_line(f"{question}:")) not in ("", "1", "2", "3", "4", "5"):
        say("  type a whole number from 1 to 5, or press Enter", err=True)
    return int(answer) if answer else None
