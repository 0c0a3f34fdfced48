"""`--key-file`, for the commands that sign."""

from __future__ import annotations

import os
import sys

import click

from inner_os import BadInput, SigningKey
from inner_os.cli.settings import Settings
from inner_os.machine import same_person
from inner_os.text import escaped

_AGENT = "agent:"

key_file_option = click.option(
    "--key-file",
    type=click.Path(readable=False),
    help=f"Your OpenSSH private key; or, to sign with ssh-agent, its .pub file or {_AGENT}",
)


def load_key(path: str | None) -> SigningKey | None:
    """The key in a file. Its passphrase is asked for, or read from standard input if piped."""

    def ask() -> str:
        if not sys.stdin.isatty():
            return sys.stdin.readline().rstrip("\r\n")
        return str(click.prompt(f"Passphrase for {escaped(str(path))}", hide_input=True, err=True))

    if path == _AGENT:
        return _in_agent(click.get_current_context().ensure_object(Settings))
    return None if path is None else SigningKey(path, ask)


def _in_agent(settings: Settings) -> SigningKey:
    """The agent's witness key: the actor's, if one is named. Else its only key."""
    keys, actor = SigningKey.in_agent(), settings.actor or os.environ.get("INNER_OS_ACTOR")
    holders = {each.public_key: each.name for each in settings.journal().witnesses()}
    known = [key for key in keys if key.public_key in holders]
    theirs = [key for key in known if actor is None or same_person(holders[key.public_key], actor)]
    if len({holders[key.public_key] for key in theirs}) == 1 or (not theirs and len(keys) == 1):
        return (theirs or keys)[0]
    if theirs:
        raise BadInput("the ssh-agent has several people's witness keys; say whose with --actor")
    raise BadInput("the ssh-agent has no witness key of yours; add it with ssh-add")
