"""`attend`."""

from __future__ import annotations

import json
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.errors import BadInput
from inner_os.text import counted, show

if TYPE_CHECKING:
    from inner_os.attend.drafting import Drafting
    from inner_os.attend.preparing import Prepared

_FILE = click.Path(path_type=Path, readable=False)


def _print_schema(ctx: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from inner_os.attend.picks import signals_schema

        click.echo(json.dumps(signals_schema(), indent=2))
        ctx.exit()


@command(
    "attend",
    'attend "Only touch src/, done when the tests pass, at most 20 iterations"',
    'attend "Leave docs/ alone, keep it tidy" --sharpen "tidy=ruff check ." --yes',
)
@click.argument("text")
@click.option("--context", multiple=True, type=_FILE, help="Background text to read too.")
@click.option("--no-agent-files", is_flag=True, help="Do not read AGENTS.md and CLAUDE.md.")
@click.option("--signals", type=_FILE, help="Checks that the coding agent picked, as JSON.")
@click.option(
    "--schema",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_schema,
    help="Print the JSON Schema of --signals, with the catalogue of checks.",
)
@click.option("--all", "in_full", is_flag=True, help="Show every sentence and every command.")
@click.option("--boundary-map", type=_FILE, help="Boundaries that were settled earlier.")
@click.option("--out", type=_FILE, default="goals.json", show_default=True, help="The goals file.")
@click.option("--add", multiple=True, metavar="TEXT", help="One more boundary.")
@click.option("--drop", multiple=True, metavar="WHICH", help="A boundary's number, or words of it.")
@click.option("--sharpen", multiple=True, metavar="WHICH=TEXT", help="Replace one by a check.")
@click.option("--yes", is_flag=True, help="Confirm without asking.")
@click.option("--at", metavar="TIME", help="When the run starts. Default: now.")
def attend(settings: Settings, text: str, out: Path, yes: bool, **given: Any) -> int:
    """Turn what you say about an unattended run into checks.

    With --json: {outcome: draft|emitted|no_compile, file, task, background, warnings, recalled,
    candidate_kinds, conditions: [{kind, evidence, source, number, subject, condition}], residuals:
    [{kind, evidence, source, number, reason}], out_of_scope, dropped}.
    """
    from inner_os.attend.handoffs import emit, trace
    from inner_os.attend.preparing import prepare
    from inner_os.attend.recall import candidate_kinds
    from inner_os.attend.repository import Repository, require_posix
    from inner_os.attend.sources import agent_files, read_sources
    from inner_os.cli.attend.trace import show_draft

    require_posix()
    found = [] if given["no_agent_files"] else agent_files(Repository(Path.cwd()))
    prepared = prepare(
        read_sources(text, [*given["context"], *found], given["boundary_map"]),
        signals=given["signals"],
        out=out,
        location=settings.location(),
        journal=None if settings.journal_is_missing() else settings.journal(),
        scratch=settings.scratch_journal(),
        actor=settings.actor,
        at=given["at"],
    )
    drafting = prepared.drafting
    _adjust(drafting, given["add"], given["sharpen"], given["drop"])
    if not settings.as_json:
        show_draft(prepared, in_full=given["in_full"])
    asks = not yes and not settings.as_json and sys.stdin.isatty() and sys.stdout.isatty()
    if asks and drafting.draft.numbered():
        from inner_os.cli.attend.gate import ask

        if not ask(prepared):
            say("nothing was written")
            return 1
    outcome, handoffs = "draft" if drafting.draft.numbered() else "no_compile", prepared.past
    if outcome == "draft" and (yes or asks):
        drafting.confirm()
        journal = settings.journal(create=True)
        outcome, handoffs = "emitted", [*handoffs, emit(drafting, out, journal, settings.actor)]
    candidates = candidate_kinds(handoffs)
    if settings.as_json:
        file = str(out) if outcome == "emitted" else None
        more = {"file": file, "candidate_kinds": candidates, **prepared.remarks()}
        print_json({"outcome": outcome, **trace(drafting.draft), **more})
        return 0
    for candidate in candidates:
        say(
            f"{show(candidate.pattern)} has come up in {candidate.handoffs} handoffs and fits no "
            "kind of boundary: it is a candidate for a kind of its own"
        )
    _conclude(outcome, prepared)
    return 0


def _adjust(drafting: Drafting, add: list[str], sharpen: list[str], drop: list[str]) -> None:
    for text in add:
        drafting.add(text)
    for direction in sharpen:
        if found := re.fullmatch(r"([^=`]+)=>?(.*)", direction, re.DOTALL):
            drafting.sharpen(found[1], found[2])
        elif len(drafting.draft.residuals) == 1:
            drafting.sharpen(str(drafting.draft.residuals[0].number), direction)
        else:
            raise BadInput(f"--sharpen takes WHICH=TEXT, like '3=make lint', not {show(direction)}")
    for which in drop:
        drafting.drop(which)


def _conclude(outcome: str, prepared: Prepared) -> None:
    draft, out = prepared.drafting.draft, prepared.out
    if outcome == "no_compile":
        say(styled("nothing to compile: ", "yellow", bold=True), "no boundary shows at a stop")
        hint(f"{out} is from before, and unchanged" if out.exists() else "no file was written")
    elif outcome == "draft":
        say(styled("draft: ", "yellow", bold=True), "nothing was written")
        hint("adjust it with --add, --drop or --sharpen, and confirm it with --yes")
    elif not draft.conditions:
        say(styled("nothing is guarded: ", "yellow", bold=True), f"{out} has no check")
        hint(f"{len(draft.residuals)} accepted as unguarded; --sharpen turns one into a check")
    else:
        checks = counted(len({condition.command for condition in draft.conditions}), "check")
        accepted = f", with {len(draft.residuals)} accepted as unguarded" if draft.residuals else ""
        say(styled("emitted: ", "green", bold=True), f"{checks} to {out}{accepted}")
        install = f"inner-os goals install {shlex.quote(str(out))}"
        hint(f"nothing enforces them yet: {install} --settings .claude/settings.local.json")
