"""`discover`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click
from attrs import fields_dict

from inner_os.cli.imports import either_flag, import_
from inner_os.cli.output import print_json, progress_bar, say
from inner_os.cli.settings import Settings, command
from inner_os.intake import LogOptions, discovery


@command("discover", "discover receipt.csv --name receipt > receipt.yaml")
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option("--name", required=True, help="What to call the machine.")
def discover(
    settings: Settings, file: str, name: str, day_first: bool, month_first: bool, **columns: Any
) -> None:
    """Draft a definition under which a whole event log imports.

    FILE is read as `import` reads it. Nothing is stored.

    With --json: {machine, definition, rows, cases, columns, warnings}.
    """
    order = either_flag(day_first, month_first, "--day-first or --month-first")
    options = LogOptions(day_first=order, **columns)
    with progress_bar() as progress:
        draft = discovery.discover(file, name, options, progress=partial(progress, "reading"))
    if settings.as_json:
        print_json(draft)
        return
    for line in draft.definition.splitlines():
        say(line)


# A draft has no arguments, and only one way to each state.
_AS_FOR_IMPORT = {*fields_dict(LogOptions), "month_first"} - {"decimal_comma", "prefer"}
discover.params[2:2] = [each for each in import_.params if each.name in _AS_FOR_IMPORT]
