"""`token add`, `list` and `revoke`."""

from __future__ import annotations

from typing import Any

import click
from attrs import asdict

from inner_os.cli import completions
from inner_os.cli.output import hint, local_time, print_json, say, styled, table
from inner_os.cli.settings import Settings, command, command_group
from inner_os.web import tokens

token = command_group(
    "token", "Issue and revoke the tokens that the server asks for.", "token add bo --role approve"
)


@command(
    "add",
    "token add bo --role approve",
    "token add shop --role submit --machine order --expires 90d",
    group=token,
)
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(tokens.ROLES),
    default="read",
    help="Each includes those before it. Default: read.",
)
@click.option("--expires", metavar="DURATION", help="Such as 12h or 90d. Default: never.")
@click.option(
    "--machine",
    "machines",
    multiple=True,
    shell_complete=completions.machines,
    help="Only for this machine. May be repeated.",
)
def add(settings: Settings, name: str, role: str, **limits: Any) -> None:
    """Issue a token that acts as NAME. It is shown only this once."""
    issued, secret = settings.write(
        lambda to: tokens.issue(to, name, role, actor=settings.actor, **limits)
    )
    if settings.as_json:
        print_json({"token": secret, **asdict(issued)})
        return
    # The secret alone goes to standard output, for TOKEN=$(inner-os token add ...).
    label = styled("issued: ", "green", bold=True)
    say(label, f"{issued.id} lets {issued.actor} {role}; it is shown only this once", err=True)
    say(secret)


@command("list", "token list", group=token)
def list_(settings: Settings) -> None:
    """Show the valid tokens, without their secrets."""
    found = tokens.valid(settings.journal())
    if settings.as_json:
        print_json({"tokens": found})
    elif found:
        rows = [
            (
                *(each.id, each.actor, each.role, local_time(each.issued)),
                local_time(each.expires) if each.expires else "never",
                ", ".join(each.machines or ["all"]),
            )
            for each in found
        ]
        table(["id", "actor", "role", "issued", "expires", "machines"], rows)
    else:
        say("no token is valid")
        hint("next: inner-os token add NAME --role approve")


@command("revoke", "token revoke t3f9a01c47e", group=token)
@click.argument("identity", metavar="ID")
def revoke(settings: Settings, identity: str) -> None:
    """Revoke a token. Running servers refuse it at once."""
    revoked = tokens.revoke(settings.journal(), identity, actor=settings.actor)
    if settings.as_json:
        print_json({"revoked": revoked})
    else:
        say(styled("revoked: ", "green", bold=True), f"{revoked.actor}'s token {revoked.id}")
