"""`replay`."""

from __future__ import annotations

import shlex
from functools import partial

import click
from attrs import asdict

from inner_os import audit
from inner_os.cli import completions
from inner_os.cli.outcomes import bare_reason, what_moves
from inner_os.cli.output import (
    MOST_SHOWN,
    fields_text,
    hint,
    local_time,
    mention_the_rest,
    print_json,
    progress_bar,
    say,
    styled,
    table,
    value_text,
)
from inner_os.cli.settings import Settings, command
from inner_os.events.streams import is_instance
from inner_os.text import counted, listed

# What --against holds when no file follows it.
_FROM_APP = "--app"


@command(
    "replay",
    "replay",
    "replay expense/42",
    "replay --against stricter.yaml",
    "replay --against --app shop:order",
    "replay --rebuild",
)
@click.argument(
    "scope", metavar="[MACHINE|STREAM]", required=False, shell_complete=completions.streams
)
@click.option(
    "--against",
    type=click.Path(readable=False),
    is_flag=False,
    flag_value=_FROM_APP,
    metavar="FILE",
    help="Decide past commands again under this definition, or under a machine of --app.",
)
@click.option("--rebuild", is_flag=True, help="Write all projections again from the events.")
def replay(settings: Settings, scope: str | None, against: str | None, rebuild: bool) -> int:
    """Replay history, or ask what other rules would have done.

    Without --against, the result is compared with stored state, and a STREAM is shown step by
    step. The exit code is 1 if there is any difference.

    With --json: {events, instances, differences, repaired}, and for a stream steps: [{position,
    version, at, actor, trigger, args, source, dest, changes, approvers, due, caused_by, sender,
    appended}].

    With --against and --json: {machine, events, instances, unreadable, differences: [{kind, stream,
    position, version, at, actor, trigger, args, state, ...}], causes: [{kind, state, trigger,
    count, example, reasons}], upgrades: [{stream, before, after}], makes_due}.
    """
    if against is not None:
        if rebuild:
            raise click.UsageError("--against writes nothing, so it cannot go with --rebuild")
        return _what_if(settings, scope, against)
    journal = settings.journal()
    with progress_bar() as progress:
        result = audit.replay(
            journal, scope, rebuild=rebuild, progress=partial(progress, "replaying")
        )
    steps = audit.steps(journal, scope) if scope and is_instance(scope) else None
    if settings.as_json:
        print_json(asdict(result, recurse=False) | ({} if steps is None else {"steps": steps}))
        return 1 if result.differences else 0
    for step in steps or ():
        _show_step(step)
    size = f"{counted(result.events, 'event')} give {counted(result.instances, 'instance')}"
    found = result.differences or result.repaired
    if rebuild:
        say(styled("rebuilt: ", "green", bold=True), f"{size}; {counted(len(found), 'repair')}")
    elif found:
        say(styled("differs: ", "red", bold=True), f"{size}; {counted(len(found), 'difference')}")
    else:
        say(styled("ok: ", "green", bold=True), f"{size}, just as stored")
    for each in found[:MOST_SHOWN]:
        say(f"  {each.problem}")
        if each.stored and each.replayed:
            say(f"    stored:   {fields_text(each.stored)}")
            say(f"    replayed: {fields_text(each.replayed)}")
    mention_the_rest(len(found))
    if result.differences:
        hint("next: inner-os verify to check the events, then inner-os replay --rebuild")
    return 1 if result.differences else 0


def _show_step(step: audit.Step) -> None:
    redefined = "the data was upgraded" if step.source == step.dest else "the machine was redefined"
    call = f"{step.trigger or redefined} {fields_text(step.args)}".rstrip()
    who = step.actor + (f", approved by {listed(step.approvers)}" if step.approvers else "")
    if step.due:
        call += ", when its timer fired"
    if step.caused_by:
        call += f", sent by {step.sender or 'nothing'} in event {step.caused_by}"
    source, dest = what_moves(step.source, step.dest)
    say(
        f"{step.version:>3}  {source} -> ",
        styled(dest, bold=True),
        f": {call}",
        styled(f"  ({who}; {local_time(step.at)}; event {step.position})", dim=True),
    )
    for name, change in step.changes.items():
        values = [value_text(value, 200) for value in change.values()]
        say(f"       {name}: {' -> '.join(values + ['removed'] * ('after' not in change))}")
    for name, items in step.appended.items():
        say(f"       {name}: appends {', '.join(value_text(item, 200) for item in items)}")


def _what_if(settings: Settings, scope: str | None, against: str) -> int:
    from inner_os.cli.machines import declared

    if against == _FROM_APP:
        offered = {machine.name for machine in settings.app_machines()}
        named = (scope or "").partition("/")[0]
        rules = declared(settings, named if named in offered else None)
    else:
        rules = declared(settings, against)
    with progress_bar() as progress:
        result = audit.what_if(
            settings.journal(), rules, scope, progress=partial(progress, "deciding")
        )
    if settings.as_json:
        print_json(result)
        return 1 if result.differences else 0
    size = f"{counted(result.instances, 'instance')} of {result.machine}"
    if result.differences:
        how_many = f"{len(result.differences):,} of {size} would have gone otherwise"
        say(styled("differs: ", "red", bold=True), how_many)
        say()
        rows = [_cause_row(cause) for cause in result.causes[:MOST_SHOWN]]
        table(["instances", "would be", "in state", "trigger", "for example"], rows)
        mention_the_rest(len(result.causes))
        say()
        hint(f"one history: inner-os replay {shlex.quote(result.causes[0].example)}; all: --json")
    else:
        same = f"{counted(result.events, 'command')} on {size} would have gone the same way"
        say(styled("ok: ", "green", bold=True), same)
    if result.upgrades:
        say(f"defining it would change the data of {counted(len(result.upgrades), 'instance')}:")
        for each in result.upgrades[:MOST_SHOWN]:
            before, after = (fields_text(side) or "nothing" for side in (each.before, each.after))
            say(f"  {each.stream}: {before} -> {after}")
        mention_the_rest(len(result.upgrades))
    if result.makes_due:
        say(f"defining it would make {counted(result.makes_due, 'timer')} due at once")
    if result.unreadable:
        hint(f"left out, as their keys are gone: {counted(result.unreadable, 'instance')}")
    return 1 if result.differences else 0


def _cause_row(cause: audit.Cause) -> tuple[str | int, ...]:
    why = "; ".join(bare_reason(each, cause.trigger) for each in cause.reasons)
    kind, trigger = ("harmed", "") if cause.kind == "data" else (cause.kind, cause.trigger)
    return cause.count, kind, cause.state, trigger, f"{cause.example}: {why}"
