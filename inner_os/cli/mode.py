"""`mode`: a stretch of work, and the feedback loop at its end."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inner_os import Event, Journal, Refused
from inner_os.cli.intent import AT
from inner_os.cli.outcomes import report
from inner_os.cli.output import fields_text, hint, local_time, print_json, say, styled, table
from inner_os.cli.settings import Settings, command, command_group
from inner_os.text import counted

if TYPE_CHECKING:
    from inner_os.loop import Feedback
    from inner_os.loop.checks import Problem


mode = command_group(
    "mode", "Track a stretch of work, and run the loop at its end.", "mode start coding"
)


@command("start", "mode start coding", group=mode)
@click.argument("name")
@AT
def start(settings: Settings, name: str, at: str | None) -> int:
    """Begin a mode, a stretch of work that ends with the loop."""
    from inner_os.loop import start_mode

    return _record(
        settings,
        lambda journal: start_mode(journal, name, actor=settings.actor, at=at),
        "started",
        "next: inner-os mode note TEXT as you learn things, and inner-os mode complete at the end",
    )


@command("note", 'mode note "the tests share a port"', group=mode)
@click.argument("text")
@AT
def note(settings: Settings, text: str, at: str | None) -> int:
    """Keep an insight with the open mode."""
    from inner_os.loop import add_insight

    return _record(
        settings,
        lambda journal: add_insight(journal, text, actor=settings.actor, at=at),
        "noted",
        "see it with: inner-os mode chronicle",
    )


def _record(
    settings: Settings, action: Callable[[Journal], Event | Refused], verb: str, advice: str
) -> int:
    journal, result = settings.write(lambda journal: (journal, action(journal)))
    if isinstance(result, Refused):
        return report(settings, journal, result)
    if settings.as_json:
        print_json({"outcome": "applied", "at": result.at, **result.details["data"]})
    else:
        say(styled(f"{verb}: ", "green", bold=True), f"mode {result.details['data']['mode']}")
        hint(advice)
    return 0


@command("chronicle", "mode chronicle", group=mode)
@click.option("--at", metavar="TIME", help="As it was then. Default: now.")
def chronicle(settings: Settings, at: str | None) -> None:
    """Show the latest mode's insights, commits and events, in order.

    With --json: {mode, started, completed, insights, commits, events, problems}.
    """
    from inner_os import loop

    found = loop.chronicle(settings.journal(), at=at)
    if settings.as_json:
        print_json(found)
        return
    if found.started is None:
        say("no mode has been started")
        hint("next: inner-os mode start NAME")
        return
    until = f"to {local_time(found.completed)}" if found.completed else "and still open"
    say(styled(f"mode {found.mode}", bold=True), f", from {local_time(found.started)} {until}")
    lines = [(i.at, i.actor, styled("insight", "cyan"), i.text) for i in found.insights]
    lines += [
        (c.at, c.author, styled("commit", "blue"), f"{c.id[:7]} {c.subject}") for c in found.commits
    ]
    lines += [(e.at, e.actor, styled(e.kind), _what(e)) for e in found.events]
    if lines:
        lines.sort(key=lambda line: line[0])
        table(["at", "who", "kind", "what"], [(local_time(at), *rest) for at, *rest in lines])
    _show_problems(found.problems)


def _what(event: Event) -> str:
    details = event.details
    if "trigger" in details:
        stream = details.get("target", event.stream)
        return f"{stream} {details['trigger']} ({details.get('from')} -> {details.get('to')})"
    if event.kind == "note":
        return f"{event.stream} {details.get('type')} {fields_text(details.get('data', {}))}"
    return event.stream


@command("complete", "mode complete", group=mode)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The intent file. Default: the project's intent.yaml.",
)
@AT
def complete(settings: Settings, file: Path | None, at: str | None) -> None:
    """Run the loop and end the mode. It proposes, and changes nothing.

    It exits with 0 whatever it finds, a faulty intent file included. With --json: {proposals: [{id,
    kind, stream, source, dest, why, evidence}], insights, failed_commands, half_states: [{stream,
    description, would_move}], problems: [{stream, problem}]}.
    """
    from inner_os.loop import complete_mode

    def announce(shell_command: str) -> None:
        if sys.stderr.isatty():
            say(styled(f"running: {shell_command}", dim=True), err=True)

    feedback = settings.write(
        lambda journal: complete_mode(journal, file, actor=settings.actor, at=at, on_run=announce)
    )
    if settings.as_json:
        print_json(feedback)
    else:
        _show_feedback(feedback)


def _show_feedback(feedback: Feedback) -> None:
    if feedback.insights:
        say(styled(counted(len(feedback.insights), "note"), bold=True))
    for insight in feedback.insights:
        say(f"  {insight.text}")
    say(styled(counted(len(feedback.proposals), "proposal"), bold=True))
    for proposal in feedback.proposals:
        what = f"  {proposal.kind}  {proposal.stream}  {proposal.source} -> {proposal.dest}"
        say("  ", styled(proposal.id, "yellow", bold=True), what)
        say(f"    {proposal.why}")
    say(styled(counted(len(feedback.half_states), "half-state"), bold=True))
    for half in feedback.half_states:
        say("  ", styled(half.stream, "cyan"), f"  {half.description}")
        say(styled("    would move: ", dim=True), half.would_move)
    _show_problems(feedback.problems)
    if feedback.proposals:
        hint("nothing changes until you approve. next: inner-os review")


def _show_problems(problems: list[Problem]) -> None:
    if problems:
        say(styled(counted(len(problems), "problem"), "red", bold=True))
    for problem in problems:
        say("  ", styled(f"{problem.stream}  " if problem.stream else "", "cyan"), problem.problem)
