"""`manage.py inner_os ...`: the command line, on the project's database and machines."""

from __future__ import annotations

import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import click
from django.core.management import BaseCommand, CommandError, CommandParser

from inner_os.cli.main import run
from inner_os.cli.settings import Settings
from inner_os.django import database, project
from inner_os.errors import BadInput
from inner_os.journal.journal import Journal
from inner_os.machine import Aggregate

# They use the journal from an event loop and threads of their own, where Django's cannot be.
_SERVERS = ("serve", "mcp")


class _Project(Settings):
    """With --db, it is another journal, and the project gives only its typed machines."""

    def named_location(self) -> str | None:
        if self.db is not None:
            return super().named_location()
        return database.address()

    def app_machines(self) -> list[Aggregate[Any, Any, Any]]:
        return [*project.typed_machines(), *super().app_machines()]

    def journal_is_missing(self) -> bool:
        return self.db is not None and super().journal_is_missing()

    def journal(self, *, create: bool = False) -> Journal:
        if self.db is not None:
            return super().journal(create=create)
        context = click.get_current_context()
        journal = context.with_resource(project.new_journal(super().app_machines()))
        # Before `migrate`, this says so.
        journal.machines()
        if context.info_name not in _SERVERS:
            return journal
        if self.address() == ":memory:":
            raise BadInput(f"`{context.info_name}` cannot reach a database that is in memory")
        return super().journal()


class _Parser(CommandParser):
    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        options, rest = self.parse_known_args(args, namespace)
        options.args = rest
        return options


class Command(BaseCommand):
    help = "Runs an inner-os command on this project's database and machines."
    requires_system_checks = ()

    def create_parser(self, prog_name: str, subcommand: str, **_: Any) -> CommandParser:
        """Django's other options are left out, since --version and --help are ours too."""
        parser = _Parser(add_help=False, allow_abbrev=False)
        parser.add_argument("--settings")
        parser.add_argument("--pythonpath")
        parser.set_defaults(
            verbosity=1, traceback=False, no_color=False, force_color=False, skip_checks=True
        )
        return parser

    def print_help(self, prog_name: str, subcommand: str) -> None:
        run(["--help"])

    def handle(self, *args: str, **options: Any) -> None:
        out, err = options.get("stdout") or sys.stdout, options.get("stderr") or sys.stderr
        with redirect_stdout(out), redirect_stderr(err):
            status = run(list(args), _Project)
        if status and getattr(self, "_called_from_command_line", False):
            sys.exit(status)
        if status:
            raise CommandError(f"inner-os exited with {status}", returncode=status)
