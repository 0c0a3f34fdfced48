"""`erase`."""

from __future__ import annotations

import shlex
import sys

import click

from inner_os import BadInput, Journal, StoreError
from inner_os.audit.mentions import Mention, mentions
from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.text import counted, show

_HOW = {"instance": "has their id", "actor": "has them as the actor", "text": "has the name"}


@command("erase", "erase user_42 --yes")
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--at", metavar="TIME", help="The time to record. Default: now.")
def erase(settings: Settings, user: str, yes: bool, at: str | None) -> None:
    """Erase a person for good, and name what remains of them.

    With --json: {erased}, false if there was nobody. It may also have remains: [{where, how,
    events, first}], where how is instance, actor or text, and first is a position; and
    other_journal, the path of your own journal if `focus` has a day of theirs there.
    """
    # A misspelt --db must not pass for "nobody there". A default journal may just not exist yet.
    unused = settings.named_location() is None and settings.journal_is_missing()
    journal = settings.scratch_journal() if unused else settings.journal()
    if not yes and not sys.stdin.isatty():
        raise BadInput("erasing cannot be undone, and there is no terminal to ask on; pass --yes")
    if not (yes or click.confirm(f"Erase {show(user)}? This cannot be undone.", err=True)):
        print_json({"erased": False}) if settings.as_json else say("nothing was erased")
        return
    erased = journal.erase(user, actor=settings.actor, at=at)
    remains, elsewhere = mentions(journal, user), _other_journal(settings, user)
    if settings.as_json:
        left = {"remains": remains, "other_journal": elsewhere}
        print_json({"erased": erased} | {key: value for key, value in left.items() if value})
        return
    if erased:
        what = "personal machines hold nothing about" if remains or elsewhere else "nothing about"
        ending = "any more" if remains or elsewhere else "can be read any more"
        say(styled("erased: ", "green", bold=True), f"{what} {user} {ending}")
    else:
        place = " on this journal's personal machines" if remains or elsewhere else ""
        say(f"nothing is stored about {user}{place}")
    _show_remains(remains)
    if elsewhere:
        say(styled("not reached: ", "yellow", bold=True), f"{user}'s day, in your own journal")
        hint(f"next: inner-os erase {shlex.quote(user)} --db {shlex.quote(elsewhere)}")
    if erased:
        hint("backups and exports made before now still hold their key")


def _show_remains(remains: list[Mention]) -> None:
    if remains:
        say(styled("not reached: ", "yellow", bold=True), "these can still be read")
    for each in remains:
        count = f"{counted(each.events, 'event')}, from position {each.first}"
        say("  ", styled(each.where, "cyan"), f" {_HOW[each.how]} ({count})")


def _other_journal(settings: Settings, user: str) -> str | None:
    """Within a project, `focus` writes to the user's own journal, which was not the one erased."""
    own = settings.outside_projects()
    if own.address() == settings.address():
        return None
    try:
        with Journal(own.address(), create=False) as journal:
            days = {each.stream for each in journal.instances("fatigue")}
    except StoreError:
        return None
    return own.address() if f"fatigue/{user}" in days else None
