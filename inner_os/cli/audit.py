"""`verify` and `replay`."""

from __future__ import annotations

from functools import partial

import click

from inner_os import audit
from inner_os.cli import completing
from inner_os.cli.output import fields_text, hint, print_json, progress_bar, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.text import counted

_MOST_SHOWN = 20


@command("verify", "verify")
def verify(settings: Settings) -> int:
    """Check the hashes, approvals and state of the whole journal."""
    with progress_bar() as progress:
        result = audit.verify(settings.journal(), progress=partial(progress, "verifying"))
    events = counted(result.events, "event")
    if settings.as_json:
        print_json(result)
    elif result.ok:
        say(styled("ok: ", "green", bold=True), f"{events}; hashes, approvals and state all hold")
    else:
        found = counted(len(result.problems), "problem")
        say(styled("damaged: ", "red", bold=True), f"{found} in {events}")
        for each in result.problems[:_MOST_SHOWN]:
            say(f"  event {each.position}: " if each.position else "  ", each.problem)
        _mention_the_rest(len(result.problems))
    return 0 if result.ok else 1


@command("replay", "replay", "replay expense/42", "replay --rebuild")
@click.argument(
    "scope", metavar="[MACHINE|STREAM]", required=False, shell_complete=completing.streams
)
@click.option("--rebuild", is_flag=True, help="Write all projections again from the events.")
def replay(settings: Settings, scope: str | None, rebuild: bool) -> int:
    """Fold history from the start, and compare it with stored state."""
    with progress_bar() as progress:
        result = audit.replay(
            settings.journal(), scope, rebuild=rebuild, progress=partial(progress, "replaying")
        )
    if settings.as_json:
        print_json(result)
        return 1 if result.differences else 0
    size = f"{counted(result.events, 'event')} give {counted(result.instances, 'instance')}"
    found = result.differences or result.repaired
    if rebuild:
        say(styled("rebuilt: ", "green", bold=True), f"{size}; {counted(len(found), 'repair')}")
    elif found:
        say(styled("differs: ", "red", bold=True), f"{size}; {counted(len(found), 'difference')}")
    else:
        say(styled("ok: ", "green", bold=True), f"{size}, just as stored")
    for each in found[:_MOST_SHOWN]:
        say(f"  {each.problem}")
        if each.stored and each.replayed:
            say(f"    stored:   {fields_text(each.stored)}")
            say(f"    replayed: {fields_text(each.replayed)}")
    _mention_the_rest(len(found))
    if result.differences:
        hint("next: inner-os verify to check the events, then inner-os replay --rebuild")
    return 1 if result.differences else 0


def _mention_the_rest(total: int) -> None:
    if total > _MOST_SHOWN:
        hint(f"and {total - _MOST_SHOWN:,} more; --json has all")
