"""`witness add`, `list` and `revoke`."""

from __future__ import annotations

from pathlib import Path

import click

from inner_os import Applied, Journal, Refused
from inner_os.cli.keys import key_file_option, load_key
from inner_os.cli.outcomes import report
from inner_os.cli.output import hint, print_json, say, styled, table
from inner_os.cli.settings import Settings, command, command_group
from inner_os.documents import read_document

_AT = click.option(
    "--at", metavar="TIME", help="The time to record. A key counts from its event on."
)


witness = command_group(
    "witness",
    "Register the keys that approvals must be signed with.",
    "witness add ana ~/.ssh/id_ed25519.pub",
)


def _report(settings: Settings, journal: Journal, outcome: Applied | Refused, done: str) -> int:
    if settings.as_json or isinstance(outcome, Refused):
        return report(settings, journal, outcome)
    say(styled("applied: ", "green", bold=True), done)
    hint("approvals and changes to these keys need --key-file")
    return 0


@command(
    "add",
    "witness add ana ~/.ssh/id_ed25519.pub",
    "witness add bo bo.pub --key-file ~/.ssh/id_ed25519",
    group=witness,
)
@click.argument("name")
@click.argument("public", metavar="KEY.pub", type=click.Path(readable=False, path_type=Path))
@_AT
@key_file_option
def add(settings: Settings, name: str, public: Path, at: str | None, key_file: str | None) -> int:
    """Register an OpenSSH Ed25519 key. All but the first need a holder's signature."""
    line, key = read_document(public), load_key(key_file)
    journal, outcome = settings.write(
        lambda to: (to, to.add_witness(name, line, actor=settings.actor, at=at, key=key))
    )
    return _report(settings, journal, outcome, f"the key is registered as {name}'s")


@command("list", "witness list", group=witness)
def list_(settings: Settings) -> None:
    """Show the valid keys.

    With --json: {witnesses: [{name, public_key, fingerprint}]}.
    """
    keys = settings.journal().witnesses()
    if settings.as_json:
        print_json({"witnesses": keys})
    elif keys:
        table(["name", "fingerprint"], [(key.name, key.fingerprint) for key in keys])
    else:
        say("no key is registered, so approvals are not signed")


@command("revoke", "witness revoke bo --key-file ~/.ssh/id_ed25519", group=witness)
@click.argument("name")
@click.option("--fingerprint", help="Only this one of their keys.")
@_AT
@key_file_option
def revoke(
    settings: Settings, name: str, fingerprint: str | None, at: str | None, key_file: str | None
) -> int:
    """Revoke a person's keys. What they signed before stays valid."""
    journal, key = settings.journal(), load_key(key_file)
    outcome = journal.revoke_witness(
        name, fingerprint=fingerprint, actor=settings.actor, at=at, key=key
    )
    return _report(
        settings, journal, outcome, f"{fingerprint or f'every key of {name}'} is revoked"
    )
