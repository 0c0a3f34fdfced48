"""`erase`."""

from __future__ import annotations

import sys

import click

from inner_os import BadInput
from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.text import show


@command("erase", "erase user_42 --yes")
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--at", metavar="TIME", help="The time to record. Default: now.")
def erase(settings: Settings, user: str, yes: bool, at: str | None) -> None:
    """Erase a person from every personal machine, for good."""
    # A misspelt --db must not pass for "nobody there". A default journal may just not exist yet.
    unused = settings.named_location() is None and settings.journal_is_missing()
    journal = settings.scratch_journal() if unused else settings.journal()
    if not yes and not sys.stdin.isatty():
        raise BadInput("erasing cannot be undone, and there is no terminal to ask on; pass --yes")
    agreed = yes or click.confirm(f"Erase {show(user)}? This cannot be undone.", err=True)
    erased = agreed and journal.erase(user, actor=settings.actor, at=at)
    if settings.as_json:
        print_json({"erased": erased})
    elif erased:
        say(styled("erased: ", "green", bold=True), f"nothing about {user} can be read any more")
        hint("backups and exports made before now still hold their key")
    else:
        say(f"nothing is stored about {user}" if agreed else "nothing was erased")
