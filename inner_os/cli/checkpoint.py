"""`checkpoint`."""

from __future__ import annotations

from functools import partial

import click
from attrs import asdict

from inner_os import audit
from inner_os.cli.keys import load_key
from inner_os.cli.output import hint, print_json, progress_bar, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.events.signatures import fingerprint
from inner_os.text import counted


@command(
    "checkpoint",
    "checkpoint --json > checkpoint.json",
    "checkpoint --key-file ~/.ssh/id_ed25519 --json > checkpoint.json",
)
@click.option("--key-file", type=click.Path(readable=False), help="Sign with this OpenSSH key.")
def checkpoint(settings: Settings, key_file: str | None) -> None:
    """Print a commitment to the whole history, to keep elsewhere.

    With --json: {size, root, path, signature}.
    """
    journal, key = settings.journal(), load_key(key_file)
    with progress_bar() as progress:
        made = audit.checkpoint(journal, key=key, progress=partial(progress, "hashing"))
    if settings.as_json:
        print_json(asdict(made, filter=lambda _, value: value is not None))
        return
    size = counted(made.size, "event")
    say(styled("checkpoint: ", "green", bold=True), f"{size}, with the root {made.root}")
    if key:
        say(f"  signed with {fingerprint(key.public_key)}")
    hint("save it with --json, where those who write this journal cannot change it")
    hint("later: inner-os verify --checkpoint FILE")
