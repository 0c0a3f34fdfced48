"""`--key-file`, for the commands that sign."""

from __future__ import annotations

import sys

import click

from inner_os import SigningKey
from inner_os.text import escaped

key_file_option = click.option(
    "--key-file",
    type=click.Path(readable=False),
    help="Your OpenSSH private key, once the journal has witness keys.",
)


def load_key(path: str | None) -> SigningKey | None:
    """The key in a file. Its passphrase is asked for, or read from standard input if piped."""

    def ask() -> str:
        if not sys.stdin.isatty():
            return sys.stdin.readline().rstrip("\r\n")
        return str(click.prompt(f"Passphrase for {escaped(str(path))}", hide_input=True, err=True))

    return None if path is None else SigningKey(path, ask)
