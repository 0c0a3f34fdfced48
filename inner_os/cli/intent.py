"""`declare`, and the everyday views: `backlog` and `dimension`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from attrs import asdict

from inner_os import Journal
from inner_os.cli.outcomes import report
from inner_os.cli.output import hint, print_json, say, styled, table
from inner_os.cli.settings import Settings, command, command_group
from inner_os.text import counted, listed

AT = click.option("--at", metavar="TIME", help="When it happened. Default: now.")
_COLOURS = {"in_progress": "yellow", "done": "green", "cancelled": "magenta"}


@command("declare", "declare", "declare plans/intent.yaml")
@click.argument("file", required=False, type=click.Path(readable=False, path_type=Path))
@AT
def declare(settings: Settings, file: Path | None, at: str | None) -> int:
    """Record what an intent file declares.

    It creates instances and updates their words, all or none, and deletes nothing. With --json:
    {outcome, created, updated, unchanged, dropped, reasons}.
    """
    from inner_os import loop
    from inner_os.loop.intent import default_file

    result = settings.write(
        lambda journal: loop.declare(journal, file, actor=settings.actor, at=at)
    )
    if settings.as_json:
        print_json({"outcome": "applied" if result else "refused", **asdict(result)})
    elif not result:
        say(styled("refused: ", "red", bold=True), "nothing was stored")
        for reason in result.reasons:
            say(f"  {reason}")
    else:
        for verb, streams in (("created", result.created), ("updated", result.updated)):
            for stream in streams:
                say(styled(f"{verb}: ", "green", bold=True), stream)
        if not (result.created or result.updated):
            say(f"nothing changed (the file names {counted(len(result.unchanged), 'instance')})")
        if result.dropped:
            say(f"no longer in the file, and left as they are: {listed(result.dropped)}")
        if file and file.resolve() != default_file().resolve():
            hint(f"the loop reads this file's checks with: inner-os mode complete --file {file}")
        else:
            hint("next: inner-os mode start NAME, and after the work inner-os mode complete")
    return 0 if result else 1


backlog = command_group("backlog", "Add and list backlog items.", "backlog list")


@command("add", 'backlog add logo "Draw a logo"', group=backlog)
@click.argument("item", metavar="ID")
@click.argument("title")
@AT
def add(settings: Settings, item: str, title: str, at: str | None) -> int:
    """Add an open item."""
    stream, args = f"backlog/{item}", {"title": title}
    journal, outcome = settings.write(
        lambda journal: (journal, journal.submit(stream, "add", args, actor=settings.actor, at=at))
    )
    return report(settings, journal, outcome)


@command("list", "backlog list", group=backlog)
def list_items(settings: Settings) -> None:
    """List the items, with the proposals that wait on them.

    With --json: {items: [{id, stream, state, version, title, pending}]}.
    """
    items = _listing(settings.journal(), "backlog")
    if settings.as_json:
        print_json({"items": items})
    elif not items:
        say("the backlog is empty")
        hint("next: inner-os backlog add ID TITLE, or inner-os declare")
    else:
        rows = [
            (i["id"], styled(i["state"], _COLOURS.get(i["state"])), i["title"], _waiting(i))
            for i in items
        ]
        table(["id", "state", "title", "pending"], rows)


dimension = command_group("dimension", "List the dimensions.", "dimension list")


@command("list", "dimension list", group=dimension)
def list_dimensions(settings: Settings) -> None:
    """Show where each dimension is, and what its next step waits for.

    With --json: {dimensions: [{id, stream, state, version, states, desired, next, blocker,
    catalyst, pending}]}.
    """
    from inner_os.loop.record import next_state

    journal = settings.journal()
    dimensions = _listing(journal, "dimension")
    for entry in dimensions:
        step = entry["next"] = next_state(entry["state"], entry)
        entry["blocker"] = entry.pop("blockers").get(step)
        entry["catalyst"] = entry.pop("catalysts").get(step)
    if settings.as_json:
        print_json({"dimensions": dimensions})
    elif not dimensions:
        say("there are no dimensions")
        hint("next: name them in intent.yaml, then inner-os declare")
    else:
        columns = ["id", "state", "desired", "next", "blocker", "catalyst"]
        rows = [
            (*(entry[name] or "-" for name in columns), _waiting(entry)) for entry in dimensions
        ]
        table([*columns, "pending"], rows)


def _listing(journal: Journal, machine: str) -> list[dict[str, Any]]:
    from inner_os.loop.record import id_of, instances

    pending = [proposal for proposal in journal.pending() if not proposal.stale]
    return [
        {"id": id_of(stream), "stream": stream, "state": found.state, "version": found.version}
        | found.data
        | {"pending": [proposal.id for proposal in pending if proposal.stream == stream]}
        for stream, found in instances(journal, machine).items()
    ]


def _waiting(entry: dict[str, Any]) -> str:
    return styled(" ".join(entry["pending"]), "yellow")
