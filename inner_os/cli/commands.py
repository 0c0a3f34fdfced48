"""`submit` and `propose`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from inner_os import BadInput, Journal
from inner_os.cli import completions
from inner_os.cli.outcomes import AnyOutcome, report, report_dry_run
from inner_os.cli.settings import Settings, command
from inner_os.machine.arguments import read_arguments
from inner_os.text import show


def _command_line(function: Callable[..., Any]) -> Callable[..., Any]:
    for parameter in (
        click.option("--key", help="An idempotency key: a repeat with it stores nothing more."),
        click.option("--at", metavar="TIME", help="When it happened. Default: now."),
        click.argument(
            "pairs", metavar="[NAME=VALUE]...", nargs=-1, shell_complete=completions.arguments
        ),
        click.argument("trigger", shell_complete=completions.triggers),
        click.argument("stream", shell_complete=completions.streams),
    ):
        function = parameter(function)
    return function


def _send(
    settings: Settings,
    method: Callable[..., AnyOutcome],
    stream: str,
    trigger: str,
    pairs: tuple[str, ...],
    **options: Any,
) -> int:
    texts: dict[str, str] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise BadInput(f"an argument is NAME=VALUE, not {show(pair)}")
        if name in texts:
            raise BadInput(f"the argument {show(name)} is given twice")
        texts[name] = text

    def send(journal: Journal) -> tuple[Journal, AnyOutcome]:
        args = {}
        if texts and "/" in stream:
            signature = journal.machine(stream.partition("/")[0]).signature(trigger)
            args = read_arguments(trigger, signature, texts)
        return journal, method(journal, stream, trigger, args, actor=settings.actor, **options)

    tell = report_dry_run if options.get("dry_run") else report
    return tell(settings, *settings.write(send))


@command("submit", 'submit expense/42 submit amount=120 note="train to Porto"')
@_command_line
@click.option("--expect-version", type=int, help="Fail unless the instance is at this version.")
@click.option("--dry-run", is_flag=True, help="Only say what would happen, and store nothing.")
def submit(settings: Settings, **given: Any) -> int:
    """Apply a command, or propose it if it needs approval.

    STREAM is machine/id. Give a list or a dict as JSON.
    """
    return _send(settings, Journal.submit, **given)


@command("propose", 'propose expense/42 decline --why "no receipt"')
@_command_line
@click.option("--why", help="The reason, for whoever decides.")
def propose(settings: Settings, **given: Any) -> int:
    """Ask for a command. Nothing changes until it is approved."""
    return _send(settings, Journal.propose, **given)
