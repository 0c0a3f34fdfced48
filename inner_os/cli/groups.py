"""`group create`, `add`, `remove` and `list`."""

from __future__ import annotations

from typing import Any

import click

from inner_os import Applied, Journal, NotFound
from inner_os.aggregates import GROUP
from inner_os.cli.outcomes import report_without_offers
from inner_os.cli.output import hint, print_json, say, styled, table
from inner_os.cli.settings import Settings, command, command_group
from inner_os.text import checked_name, counted, unknown

group = command_group(
    "group", "Keep the groups that approval rules name.", "group create finance ana bo"
)


def _stream(name: str) -> str:
    return f"{GROUP}/{checked_name(name, 'the name')}"


@command(
    "create",
    "group create finance ana bo cy --count 2",
    "group create support di --managed-by finance",
    group=group,
)
@click.argument("name")
@click.argument("members", metavar="MEMBER...", nargs=-1, required=True)
@click.option("--managed-by", metavar="GROUP", help="Who approves changes. Default: itself.")
@click.option("--count", default=1, type=click.IntRange(1), help="How many of them. Default: 1.")
def create(settings: Settings, name: str, **args: Any) -> int:
    """Make a group. From then on, each change to it is a proposal."""
    journal, outcome = settings.write(
        lambda to: (to, to.submit(_stream(name), "create", args, actor=settings.actor))
    )
    if settings.as_json or not isinstance(outcome, Applied):
        return report_without_offers(settings, journal, outcome)
    size = counted(len(args["members"]), "member")
    say(styled("applied: ", "green", bold=True), f"the group {name} has {size}")
    hint(f"a change needs {counted(args['count'], 'member')} of {args['managed_by'] or name}")
    return 0


def _change(settings: Settings, trigger: str, name: str, member: str) -> int:
    journal: Journal = settings.journal()
    if name not in (names := [each.name for each in journal.groups()]):
        raise NotFound(unknown("group", name, names))
    outcome = journal.submit(_stream(name), trigger, {"member": member}, actor=settings.actor)
    return report_without_offers(settings, journal, outcome)


@command("add", "group add finance di", group=group)
@click.argument("name")
@click.argument("member")
def add(settings: Settings, name: str, member: str) -> int:
    """Propose a new member."""
    return _change(settings, "add", name, member)


@command("remove", "group remove finance bo", group=group)
@click.argument("name")
@click.argument("member")
def remove(settings: Settings, name: str, member: str) -> int:
    """Propose that a member leaves. Their approvals of pending proposals then stop counting."""
    return _change(settings, "remove", name, member)


@command("list", "group list", group=group)
def list_(settings: Settings) -> None:
    """Show each group's members.

    With --json: {groups: [{name, members, managed_by, count}]}.
    """
    groups = settings.journal().groups()
    if settings.as_json:
        print_json({"groups": groups})
    elif groups:
        rows = [(g.name, f"{g.count} of {g.managed_by}", ", ".join(g.members)) for g in groups]
        table(["group", "a change needs", "members"], rows)
    else:
        say("there is no group; make one with: inner-os group create NAME MEMBER...")
