"""`report`."""

from __future__ import annotations

from functools import partial

import click
from attrs import asdict

from inner_os import BadInput, audit
from inner_os.cli import completions
from inner_os.cli.output import print_json, progress_bar, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.cli.verify import show_verification
from inner_os.text import show


@command("report", "report audit.html", "report tickets.html ticket")
@click.argument("file", metavar="FILE.html", type=click.Path(readable=False))
@click.argument("machine", required=False, shell_complete=completions.machines)
def report(settings: Settings, file: str, machine: str | None) -> int:
    """Write one page with diagrams, times, approvals and checks.

    With --json: that of verify, and file.
    """
    if not file.lower().endswith((".html", ".htm")):
        raise BadInput(f"the report's file comes first, and ends in .html; {show(file)} does not")
    with progress_bar() as progress:
        result = audit.report(
            settings.journal(), file, machine, progress=partial(progress, "verifying")
        )
    if settings.as_json:
        print_json({"file": file, **asdict(result)})
    else:
        say(styled("written: ", "green", bold=True), file)
        show_verification(result)
    return 0 if result.ok else 1
