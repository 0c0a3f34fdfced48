"""`focus` and its commands."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from attrs import evolve

from inner_os import BadInput
from inner_os.aggregates.fatigue import reset_due
from inner_os.aggregates.fatigue_data import Length
from inner_os.aggregates.fatigue_terms import Band, Mode, Pattern, Result, Window
from inner_os.aggregates.own_days import DAYS, LOCAL_ZONE
from inner_os.cli.focus import output, questions
from inner_os.cli.focus.steps import Steps, find_schedule, note_earlier_days, reader
from inner_os.cli.output import print_json, say
from inner_os.cli.settings import Group, Settings, command, shared_options
from inner_os.documents import read_document
from inner_os.focus import Schedule
from inner_os.focus import decide as decide_on
from inner_os.focus.document import parse_json
from inner_os.focus.schedule import MOST_MINUTES
from inner_os.machine.values import MAX_BYTES
from inner_os.text import detect_encoding

_LISTS = ("--illegal", "--otest")


class _Group(Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        return super().resolve_command(ctx, _spread(args))


def _spread(args: list[str]) -> list[str]:
    """`--otest pass fail` as `--otest pass --otest fail`, which is all that click reads."""
    spread: list[str] = []
    for word in args:
        if len(spread) > 1 and spread[-2] in _LISTS and not word.startswith("-"):
            spread.append(spread[-2])
        spread.append(word)
    return spread


@click.group(cls=_Group, invoke_without_command=True, epilog="Example: inner-os focus run")
@shared_options
@click.pass_context
def focus(ctx: click.Context) -> Any:
    """Pace a working day, one decision at a time."""
    return None if ctx.invoked_subcommand else ctx.invoke(status)


def _one_of(kind: Any) -> click.Choice[str]:
    return click.Choice([member.value for member in kind], case_sensitive=False)


_AT = click.option("--at", metavar="TIME", help="When it is. Default: now.")
_SCHEDULE = click.option(
    "--schedule",
    type=click.Path(path_type=Path),
    envvar="INNER_OS_SCHEDULE",
    help="Your windows, O-tests and timer. Default: schedule.yaml beside the journal.",
)
_NO_MODEL = click.option("--no-model", is_flag=True, help="Do not have a model word the step.")
_STARTS = click.option("--day-starts", metavar="HH:MM", help=f"At first, {DAYS.starts}.")
_ZONE = click.option("--zone", help=f"The days' time zone. At first, {LOCAL_ZONE}.")


def _minutes(name: str, what: str) -> Callable[[Any], Any]:
    limits = click.FloatRange(0, MOST_MINUTES, min_open=True)
    return click.option(name, type=limits, metavar="MINUTES", help=f"The length of {what}.")


@command("run", "focus run", "focus run --work 15", group=focus)
@_minutes("--work", "a stretch of work")
@_minutes("--short", "a short reset")
@_minutes("--long", "a long reset")
@_SCHEDULE
@_NO_MODEL
@_AT
def run(
    settings: Settings,
    schedule: Path | None,
    no_model: bool,
    at: str | None,
    **minutes: float | None,
) -> int:
    """Be led through work, O-tests and resets, by a timer.

    Ctrl-C pauses, and the same command resumes.
    """
    if sys.platform == "win32" or not hasattr(signal, "SIGHUP"):
        raise BadInput("`focus run` does not work on Windows; use `focus tick` and your own timer")
    from inner_os.cli.focus.run import Run

    if settings.as_json or not questions.on_terminal():
        raise BadInput("`focus run` talks to a person on a terminal; a script can use `focus tick`")
    plan = find_schedule(settings, schedule)
    given = {name: value for name, value in minutes.items() if value is not None}
    steps = Steps(settings, guided=True, use_model=not no_model)
    return Run(steps, evolve(plan, minutes={**plan.minutes, **given}), at).lead()


@command("preflight", "focus preflight --mode green", group=focus)
@click.option("--mode", type=_one_of(Mode), help="How you are. On a terminal it is asked.")
@click.option("--band", type=_one_of(Band), default="OK", help="How tired. Default: ok.")
@_STARTS
@_ZONE
@_AT
def preflight(settings: Settings, mode: str | None, **given: Any) -> int:
    """Start or resume the day, and see where you stopped."""
    note_earlier_days(settings, None)
    return Steps(settings).preflight(mode or questions.mode(), **given)


@command("open", 'focus open --class syl --exit "one bullet" --illegal refactor', group=focus)
@click.option("--class", "pattern", type=_one_of(Pattern), help="SYL: the task. CTX: around it.")
@click.option("--exit", "goal", metavar="TEXT", help="What ends the block.")
@click.option("--illegal", metavar="TEXT...", multiple=True, help="What you will not do in it.")
@click.option("--window", type=_one_of(Window), help="One is open, whatever the schedule says.")
@_SCHEDULE
@_AT
def open_(
    settings: Settings,
    pattern: str | None,
    goal: str | None,
    illegal: tuple[str, ...],
    window: str | None,
    schedule: Path | None,
    at: str | None,
) -> int:
    """Open a block of work. On a terminal, what is left out is asked."""
    block = questions.block(pattern, goal, illegal)
    # A fault in the usual schedule file must not stand in the way of SYL work.
    needed = schedule or block.pattern == Pattern.CTX
    plan = find_schedule(settings, schedule) if needed else Schedule()
    return Steps(settings).open(block, window, plan, at)


@command("tick", "focus tick", "focus tick --otest pass unsure", group=focus)
@click.option("--otest", "results", type=_one_of(Result), multiple=True, help="How each one went.")
@_SCHEDULE
@_NO_MODEL
@_AT
def tick(
    settings: Settings,
    results: tuple[str, ...],
    schedule: Path | None,
    no_model: bool,
    at: str | None,
) -> int:
    """Get the next decision. On a terminal, the O-tests are asked.

    With --json: the decision, as from `focus decide`.
    """
    steps = Steps(settings, use_model=not no_model)
    otests = {str(number): result for number, result in enumerate(results, 1)}
    if questions.on_terminal() and (now := steps.status(at)).started and now.data.block:
        otests = otests or questions.otests(find_schedule(settings, schedule).otests)
        if (due := reset_due(now.data)) and set(otests.values()) == {Result.PASS}:
            length = due.removeprefix("reset_")
            if now.mode is not Mode.RED and questions.took_reset(length):
                steps.do(lambda focus: focus.reset(length, at=at))
    return steps.tick(otests, at)


@command("reset", "focus reset short", group=focus)
@click.argument("length", type=_one_of(Length))
@_AT
def reset(settings: Settings, length: str, at: str | None) -> int:
    """Record a reset that you have finished."""
    return Steps(settings).reset(length, at)


@command("note", 'focus note "the brief does not say which format"', group=focus)
@click.argument("text")
@_AT
def note(settings: Settings, text: str, at: str | None) -> int:
    """Write a note. It is allowed at any time, in any mode."""
    return Steps(settings).note(text, at)


@command("close", 'focus close --next "check the second bullet"', group=focus)
@click.option("--next", "next_step", metavar="TEXT", help="Where to pick up.")
@_AT
def close(settings: Settings, next_step: str | None, at: str | None) -> int:
    """Close the block, and write the end pointer."""
    return Steps(settings).close(next_step, at)


@command("status", "focus status", group=focus)
@_AT
def status(settings: Settings, at: str | None) -> None:
    """Show the mode, the band, the block and what to do next.

    With --json: {mode, band, block, started, ...}.
    """
    note_earlier_days(settings, at)
    now = reader(settings).status(at)
    if settings.as_json:
        print_json(output.status_fields(now))
    else:
        output.status(now)
        output.next_command(now)


@command("week", "focus week", group=focus)
@_AT
def week(settings: Settings, at: str | None) -> None:
    """Draw the mode and the band over the last seven days.

    With --json: {days: [{date, mode, band, blocks, ticks, resets, timeline: [{at, mode, band}]}]}.
    """
    from inner_os.cli.focus.week import draw
    from inner_os.focus.week import week as last_week

    note_earlier_days(settings, at)
    person = reader(settings)
    now = person.status(at)
    days = last_week(person, now)
    if settings.as_json:
        print_json({"days": days})
    else:
        draw(days, now.data.zone)


@command("decide", "focus decide snapshot.json", group=focus)
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@_STARTS
@_ZONE
@_AT
def decide(
    settings: Settings, file: str, day_starts: str | None, zone: str | None, at: str | None
) -> None:
    """Apply the bare policy to JSON. - is standard input.

    With --json: {decision, recommended_mode, recommended_fatigue_band, required_action, why,
    next_micro_step, log_line, fallback, notes_only_reason, violations}.
    """
    document = parse_json(_piped() if file == "-" else read_document(Path(file)))
    zone = None if zone == LOCAL_ZONE else zone
    decision = decide_on(document, at=at, day_starts=day_starts or DAYS.starts, zone=zone)
    if settings.as_json:
        print_json(decision)
        return
    output.decision(decision)
    for fault in decision.violations:
        if fault not in decision.why and fault not in decision.log_line:
            say(f"note: {fault}", err=True)


def _piped() -> str:
    content = sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise BadInput("the input is over the limit of 1 MiB")
    try:
        return content.decode(detect_encoding([content]))
    except UnicodeDecodeError:
        raise BadInput("the input is not text") from None


@command("prompt", "focus prompt", group=focus)
def prompt(settings: Settings) -> None:
    """Print a system prompt that has a chat model follow the policy."""
    from inner_os.focus.prompt import system_prompt

    if settings.as_json:
        print_json({"prompt": system_prompt()})
    else:
        click.echo(system_prompt())
