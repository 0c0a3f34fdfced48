"""`export` and `restore`."""

from __future__ import annotations

from functools import partial

import click

from inner_os import BadInput, Journal, audit
from inner_os.cli import completions
from inner_os.cli.output import hint, print_json, progress_bar, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.cli.verify import show_problems
from inner_os.text import counted

_FILE = click.Path(readable=False, allow_dash=True)


@command(
    "export",
    "export journal.jsonl",
    "export - --no-keys | gzip > for-the-auditor.jsonl.gz",
    "export expenses.xes --machine expense",
)
@click.argument("file", type=_FILE)
@click.option("--no-keys", is_flag=True, help="Leave out the keys that open personal data.")
@click.option("--machine", shell_complete=completions.machines, help="Write this machine's log.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["xes", "csv"], case_sensitive=False),
    help="That log's, if FILE's extension does not say.",
)
def export(
    settings: Settings, file: str, no_keys: bool, machine: str | None, form: str | None
) -> None:
    """Write the journal as JSON Lines, or a log as XES or CSV.

    FILE may be - for standard output.

    With --json: {size, root, keys}, or for a machine {machine, cases, events, personal}.
    """
    if form and machine is None:
        raise click.UsageError("--format needs --machine")
    if file == "-" and settings.as_json:
        raise BadInput("--json and the export cannot share standard output; name a file")
    journal = settings.journal()
    if machine is not None:
        if no_keys and journal.machine(machine).spec.personal:
            raise BadInput(f"{machine} is personal, and its log would be in the clear")
        _export_log(settings, journal, machine, file, form)
        return
    if file.lower().endswith((".xes", ".csv")):
        say("warning: this is JSON Lines; XES and CSV need --machine", err=True)
    with progress_bar() as progress:
        made = audit.export(
            journal, file, keys=not no_keys, progress=partial(progress, "exporting")
        )
    if settings.as_json:
        print_json(made)
    elif file != "-":
        say(styled("exported: ", "green", bold=True), f"{counted(made.size, 'event')} to {file}")
        hint(f"root {made.root}")
        if made.keys:
            keys = counted(made.keys, "personal key")
            say(f"  it holds {keys}, which no erasure will reach; --no-keys leaves them out")


def _export_log(
    settings: Settings, journal: Journal, machine: str, file: str, form: str | None
) -> None:
    with progress_bar() as progress:
        exporting = partial(progress, "exporting")
        made = audit.export_log(journal, machine, file, format=form, progress=exporting)
    if settings.as_json:
        print_json(made)
    elif file != "-":
        size = f"{counted(made.events, 'event')} of {counted(made.cases, 'case')}"
        say(styled("exported: ", "green", bold=True), f"{size} to {file}")
        if made.personal:
            say("  it holds personal data in the clear, which no erasure will reach")


@command("restore", "restore journal.jsonl --db copy.db")
@click.argument("file", type=_FILE)
def restore(settings: Settings, file: str) -> int:
    """Verify an export, and fill an empty journal from it.

    FILE may be gzipped, or - for standard input. If it is damaged, nothing is stored.

    With --json: {ok, size, root, unreadable, problems}.
    """
    with progress_bar() as progress:
        result = audit.restore(
            partial(settings.journal, create=True),
            file,
            progress=partial(progress, "restoring"),
        )
    if settings.as_json:
        print_json(result)
    elif result.ok:
        size = counted(result.size, "event")
        say(styled("restored: ", "green", bold=True), f"{size}, with the root {result.root}")
        if result.unreadable:
            keys = counted(result.unreadable, "personal key")
            say(f"  the export lacks {keys}: that data stays unreadable, and verify will say so")
    else:
        found = counted(len(result.problems), "problem")
        say(styled("nothing stored: ", "red", bold=True), f"the export has {found}")
        show_problems(result.problems)
    return 0 if result.ok else 1
