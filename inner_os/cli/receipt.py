"""`receipt`."""

from __future__ import annotations

from functools import partial

import click

from inner_os import BadInput, audit
from inner_os.cli import completions
from inner_os.cli.output import hint, print_json, progress_bar, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.text import counted


@command(
    "receipt",
    "receipt expense/42 receipt.json",
    "receipt expense/42 receipt.json --checkpoint checkpoint.json",
)
@click.argument("stream", shell_complete=completions.streams)
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option(
    "--checkpoint", type=click.Path(readable=False), help="The one that its reader trusts."
)
def receipt(settings: Settings, stream: str, file: str, checkpoint: str | None) -> None:
    """Write one instance's history, with proof of each event.

    It holds no event of any other instance. FILE may be - for standard output.

    With --json: {stream, events, size, root, warnings}.
    """
    if file == "-" and settings.as_json:
        raise BadInput("--json and the receipt cannot share standard output; name a file")
    under = None if checkpoint is None else audit.load_checkpoint(checkpoint)
    journal = settings.journal()
    with progress_bar() as progress:
        hashing = partial(progress, "hashing")
        made = audit.receipt(journal, stream, file, checkpoint=under, progress=hashing)
    if settings.as_json:
        print_json(made)
        return
    if file != "-":
        say(styled("receipt: ", "green", bold=True), f"{counted(made.events, 'event')} to {file}")
        hint(f"under the checkpoint of {counted(made.size, 'event')}, with the root {made.root}")
        hint(f"its reader runs: inner-os verify --receipt {file} --checkpoint FILE")
    for warning in made.warnings:
        say(styled("warning: ", "yellow", bold=True), warning, err=file == "-")
