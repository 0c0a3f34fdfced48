"""`import`."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from inner_os import BadInput
from inner_os.cli import completions
from inner_os.cli.outcomes import bare_reason
from inner_os.cli.output import hint, print_json, progress_bar, say, styled, table
from inner_os.cli.settings import Settings, command
from inner_os.intake import ImportReport, LogOptions, RefusedRow, import_log
from inner_os.text import counted, show

_GROUPS_SHOWN = 15


@command(
    "import",
    "import ticket helpdesk.xes.gz --skip-refused",
    "import order - --id order_no --zone Europe/Rome --day-first < orders.csv",
    "import ticket changes.json --only field=status --state-column new_value",
)
@click.argument("machine", shell_complete=completions.machines)
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option("--skip-refused", is_flag=True, help="Store the other rows if some are refused.")
@click.option("--dry-run", is_flag=True, help="Decide every row, and store nothing.")
@click.option("--id", "id_column", metavar="COLUMN", help="The column of the case.")
@click.option("--trigger", "trigger_column", metavar="COLUMN", help="The column of the activity.")
@click.option("--state-column", metavar="COLUMN", help="That of the new state, if no activity.")
@click.option("--from-column", metavar="COLUMN", help="The column of the old state.")
@click.option(
    "--prefer", metavar="TRIGGER", multiple=True, help="Take it where several lead to a state."
)
@click.option("--at-column", metavar="COLUMN", help="The column of the time, or DATE+TIME+ZONE.")
@click.option("--actor-column", metavar="COLUMN", help="The column of the actor.")
@click.option(
    "--only",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=lambda ctx, option, pairs: _selection(pairs),
    help="Take only these rows. May be repeated.",
)
@click.option("--all-lifecycle", is_flag=True, help='Take rows that are not "complete" too.')
@click.option("--sheet", help="The sheet of a workbook, if several look like a log.")
@click.option("--zone", default="UTC", help="The zone of times that have none. Default: UTC.")
@click.option("--day-first", is_flag=True, help="Read 01/02/2024 as 1 February.")
@click.option("--month-first", is_flag=True, help="Read 01/02/2024 as 2 January.")
@click.option("--decimal-comma", is_flag=True, help="Read 1,234 as a little over one.")
@click.option("--decimal-point", is_flag=True, help="Read 1,234 as over a thousand.")
def import_(
    settings: Settings,
    machine: str,
    file: str,
    skip_refused: bool,
    dry_run: bool,
    day_first: bool,
    month_first: bool,
    decimal_comma: bool,
    decimal_point: bool,
    **columns: Any,
) -> int:
    """Import an event log, each row as a command.

    FILE is CSV, TSV, JSON Lines, a JSON array, XES, Parquet or .xlsx, gzipped or not, or - for
    standard input. If any row is refused, nothing is stored. Importing a file again adds only its
    new rows.

    With --json: {rows, applied, proposed, refused, duplicates, left_out, instances, refusals,
    stored, columns, warnings}.
    """
    options = LogOptions(
        day_first=either_flag(day_first, month_first, "--day-first or --month-first"),
        decimal_comma=either_flag(
            decimal_comma, decimal_point, "--decimal-comma or --decimal-point"
        ),
        **columns,
    )
    flags: dict[str, Any] = {
        "actor": settings.actor,
        "skip_refused": skip_refused,
        "dry_run": dry_run,
    }
    with progress_bar() as progress, _rereadable(file, settings.journal_is_missing()) as path:
        result = settings.write(
            lambda journal: import_log(journal, machine, path, options, progress=progress, **flags)
        )
    failed = bool(result.refused) and not skip_refused
    if settings.as_json:
        print_json(result)
    else:
        _describe(machine, result, failed=failed)
    return 1 if failed else 0


def _selection(pairs: tuple[str, ...]) -> dict[str, list[str]]:
    only: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, value = pair.partition("=")
        if not (equals and column):
            raise click.BadParameter(f"write it as COLUMN=VALUE, not {show(pair)}")
        only.setdefault(column.strip(), []).append(value)
    return only


def either_flag(one: bool, other: bool, flags: str) -> bool | None:
    if one and other:
        raise BadInput(f"give {flags}, not both")
    return one if one or other else None


@contextmanager
def _rereadable(file: str, needed: bool) -> Iterator[str]:
    """The first write to a journal is tried before the file is made, and a pipe reads only once."""
    if not needed or (file != "-" and not Path(file).is_fifo()):
        yield file
        return
    with tempfile.TemporaryDirectory() as folder, click.open_file(file, "rb") as piped:
        with open(copy := Path(folder, "input"), "wb") as kept:
            shutil.copyfileobj(piped, kept)
        yield str(copy)


def _describe(machine: str, result: ImportReport, *, failed: bool) -> None:
    if result.stored:
        label = styled("imported: ", "green", bold=True)
    else:
        label = styled("nothing stored: ", "red" if failed else "yellow", bold=True)
    would = "applied" if result.stored else "would apply"
    parts = [f"{result.applied:,} {would} to {counted(result.instances, 'instance')}"]
    others = {
        "proposed": result.proposed,
        "refused": result.refused,
        "already there": result.duplicates,
        "left out": result.left_out,
    }
    parts += [f"{number:,} {what}" for what, number in others.items() if number]
    say(label, f"of {counted(result.rows, 'row')}, {', '.join(parts)}")
    if result.rows:
        hint("columns: " + ", ".join(f"{role} = {name}" for role, name in result.columns.items()))
    for warning in result.warnings:
        say(f"  {warning}")
    if result.refusals:
        say()
        _show_refusals(result.refusals, "new state" if "state" in result.columns else "trigger")
        say()
    if failed:
        hint("next: change the definition, or pass --skip-refused to store the other rows")
    elif result.stored:
        hint(f"next: inner-os {'pending' if result.proposed else f'list {machine} --count'}")


def _show_refusals(refusals: list[RefusedRow], step: str) -> None:
    groups: dict[tuple[str, str], list[RefusedRow]] = {}
    for row in refusals:
        groups.setdefault((row.state, row.trigger), []).append(row)
    commonest = sorted(groups.values(), key=len, reverse=True)
    rows = []
    for group in commonest[:_GROUPS_SHOWN]:
        first = group[0]
        why = bare_reason(first.reasons[0], first.trigger)
        rows.append(
            (len(group), first.state, first.trigger, f"{first.id} (line {first.line}): {why}")
        )
    table(["refused", "in state", step, "for example"], rows)
    if rest := commonest[_GROUPS_SHOWN:]:
        hint(
            f"and {counted(sum(map(len, rest)), 'row')} in {len(rest)} more groups; --json has all"
        )
