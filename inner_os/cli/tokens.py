"""`token add`, `list` and `revoke`."""

from __future__ import annotations

import click
from attrs import asdict

from inner_os.cli.output import hint, local_time, print_json, say, styled, table
from inner_os.cli.settings import Settings, command, command_group
from inner_os.web import tokens

token = command_group(
    "token", "Issue and revoke the tokens that the server asks for.", "token add bo --role approve"
)


@command("add", "token add bo --role approve", group=token)
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(tokens.ROLES),
    default="read",
    help="Each includes those before it. Default: read.",
)
def add(settings: Settings, name: str, role: str) -> None:
    """Issue a token that acts as NAME. It is shown only this once."""
    issued, secret = settings.write(lambda to: tokens.issue(to, name, role, actor=settings.actor))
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
        rows = [(each.id, each.actor, each.role, local_time(each.issued)) for each in found]
        table(["id", "actor", "role", "issued"], rows)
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
