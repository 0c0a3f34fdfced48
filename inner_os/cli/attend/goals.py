"""`goals check`, `goals hook` and `goals install`: the enforcer."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings, command, command_group

_PATH = click.Path(path_type=Path, readable=False)
_FILE = click.argument("file", type=_PATH, default="goals.json")
_TIMEOUT = click.option(
    "--timeout",
    "seconds",
    type=click.FloatRange(0, 86400, min_open=True),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="The time limit of each check.",
)
_CAP = click.option(
    "--cap",
    type=click.IntRange(1),
    metavar="N",
    help="End the run at this iteration. Default: 50, or a higher stated budget.",
)


goals = command_group("goals", "Enforce the checks that `attend` wrote.", "goals check goals.json")


@command("check", "goals check goals.json", group=goals)
@_FILE
@click.option(
    "--iteration",
    type=click.IntRange(0),
    default=1,
    envvar="INNER_OS_ITERATION",
    metavar="N",
    help="Which iteration this is. Default: INNER_OS_ITERATION, else 1.",
)
@_TIMEOUT
def check(settings: Settings, file: Path, iteration: int, seconds: float) -> int:
    """Run every check once.

    It exits with 1 if one fails or the file was changed. With --json: {ok, changed, goals:
    [{subject, kind, ok, output}]}.
    """
    from inner_os.attend.checking import check_file
    from inner_os.attend.repository import require_posix

    require_posix()
    results, changed = check_file(file, iteration, seconds)
    ok = not changed and all(result.ok for result in results)
    if settings.as_json:
        each = [
            {"subject": r.goal.subject, "kind": r.goal.kind, "ok": r.ok, "output": r.output}
            for r in results
        ]
        print_json({"ok": ok, "goals": each, "changed": changed})
        return int(not ok)
    for result in results:
        mark = styled("holds  ", "green") if result.ok else styled("fails  ", "red", bold=True)
        say(mark, result.goal.subject)
        for line in [] if result.ok else result.output.splitlines():
            hint(f"     {line}")
    held = f"{sum(result.ok for result in results)} of {len(results)} hold"
    say(held if results else f"{file} has no check, so nothing is guarded")
    if changed:
        say(styled("changed: ", "red", bold=True), f"{file} is not what was confirmed")
        hint("if the change is yours, accept it with: inner-os goals install --settings PATH")
    return int(not ok)


@command("hook", "goals hook goals.json < stop-event.json", group=goals)
@_FILE
@_TIMEOUT
@_CAP
def hook(settings: Settings, file: Path, seconds: float, cap: int | None) -> None:
    """Be a Claude Code Stop hook: block a stop until the checks hold.

    It prints {}, {decision: "block", reason} or {systemMessage}.
    """
    from inner_os.attend.hook import answer, parse_stop

    given = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    print_json(answer(file, parse_stop(given), cap=cap, seconds=seconds))


@command(
    "install",
    "goals install goals.json",
    "goals install goals.json --settings .claude/settings.local.json",
    "goals install --skill",
    group=goals,
)
@_FILE
@click.option("--settings", "target", type=_PATH, help="Merge the entry into this file.")
@click.option("--skill", is_flag=True, help="Place the agent's skill in .claude/skills/attend.")
@_TIMEOUT
@_CAP
def install(
    settings: Settings,
    file: Path,
    target: Path | None,
    skill: bool,
    seconds: float,
    cap: int | None,
) -> None:
    """Print the hook's settings entry, or merge it into a settings file."""
    from inner_os.attend import installing
    from inner_os.attend.repository import Repository, require_posix

    require_posix()
    placed = {}
    if skill:
        path, written = installing.place_skill(Repository(Path.cwd()).root / ".claude" / "skills")
        placed = {"skill": str(path)}
        if not settings.as_json:
            say(f"the skill is {'now' if written else 'already'} in {path}")
        elif target is None:
            print_json(placed | {"changed": written})
        if target is None:
            return
    if target is None:
        entry = installing.with_entry({}, installing.hook_entry(file, cap, seconds))
        click.echo(json.dumps(entry, indent=None if settings.as_json else 2))
        return
    changed = installing.install(file, target, cap, seconds)
    if settings.as_json:
        print_json({"settings": str(target), "changed": changed} | placed)
    else:
        say(f"the hook for {file} is {'now' if changed else 'already'} in {target}")
        hint("start a new Claude Code session; take the entry out when the run is over")
