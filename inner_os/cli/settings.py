"""The options that every command shares, and the journal that they lead to."""

from __future__ import annotations

import os
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from inner_os.errors import BadInput, NotFound
from inner_os.text import show, unknown

if TYPE_CHECKING:
    from inner_os.journal.journal import Journal
    from inner_os.machine import Aggregate

FOLDER = ".inner-os"
FILE = "journal.db"

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")


class Settings:
    def __init__(self, *, as_json: bool = False) -> None:
        self.as_json = as_json
        self.db: str | None = None
        self.actor: str | None = None
        self.app: str | None = None
        self._in_projects = True

    def outside_projects(self) -> Settings:
        """The same, but a journal that is not named is the user's own and never a project's."""
        own = copy(self)
        own._in_projects = False
        return own

    def named_location(self) -> str | None:
        named = self.db if self.db is not None else os.environ.get("INNER_OS_DB") or None
        if named == ":memory:":
            raise BadInput("a journal in memory would be gone when the command ends; give a path")
        return named

    def location(self) -> str:
        """Where the journal is, fit to print: a URL is without its password."""
        address = self.address()
        if not _is_url(address):
            return address
        from inner_os.store.address import is_postgres, parse_address

        return parse_address(address).name if is_postgres(address) else "an unknown kind of URL"

    def address(self) -> str:
        """Where the journal is, to open it. Never print this."""
        if (named := self.named_location()) is not None:
            return named
        here = Path.cwd()
        for folder in (here, *here.parents) if self._in_projects else ():
            if (folder / FOLDER).is_dir():
                return str(folder / FOLDER / FILE)
        from platformdirs import user_data_path

        return str(user_data_path("inner-os", appauthor=False) / FILE)

    def app_machines(self) -> list[Aggregate[Any, Any, Any]]:
        if not (spec := self.app or os.environ.get("INNER_OS_APP")):
            return []
        from inner_os.cli.app import load_app

        return load_app(spec)

    def journal(self, *, create: bool = False) -> Journal:
        """The journal, closed when the command ends."""
        from inner_os.journal.journal import Journal

        location, machines = self.address(), self.app_machines()
        if create and self.named_location() is None:
            Path(location).parent.mkdir(parents=True, exist_ok=True)
        journal = Journal(location, machines=machines, create=create)
        return click.get_current_context().with_resource(journal)

    def journal_is_missing(self) -> bool:
        address = self.address()
        if not _is_url(address):
            return bool(address) and not os.path.exists(os.path.expanduser(address))
        from inner_os.projections import TABLES
        from inner_os.store.locations import open_store
        from inner_os.store.protocol import NoJournal

        try:
            open_store(address, TABLES, create=False).close()
        except NoJournal:
            return True
        return False

    def write(self, action: Callable[[Journal], _Result]) -> _Result:
        """Run an action that may be the journal's first. If it stores nothing, none is made."""
        if self.journal_is_missing():
            trial = self.scratch_journal()
            try:
                result = action(trial)
            except NotFound as error:
                where = show(self.location(), limit=500)
                raise NotFound(f"{error} (there is no journal at {where} yet)") from None
            if next(trial.events(), None) is None:
                return result
        return action(self.journal(create=True))

    def scratch_journal(self) -> Journal:
        from inner_os.journal.journal import Journal

        journal = Journal(":memory:", machines=self.app_machines())
        return click.get_current_context().with_resource(journal)


def _is_url(address: str) -> bool:
    return ":/" in address[2:] or "password=" in address


def _remember(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    settings = ctx.ensure_object(Settings)
    if option.name == "as_json":
        settings.as_json = settings.as_json or value
    elif value is not None:
        setattr(settings, str(option.name), value)


def shared_options(function: _Function) -> _Function:
    """They go on the root and on each command, so that they work before or after its name."""
    shared: Any = {"callback": _remember, "expose_value": False}
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object.", **shared),
        click.option("--app", metavar="MODULE:NAME", help="Machines declared in Python.", **shared),
        click.option("--actor", metavar="NAME", help="Who acts. Default: your login.", **shared),
        click.option(
            "--db", type=click.Path(readable=False), help="File or postgresql:// URL.", **shared
        ),
    ):
        function = option(function)
    return function


def command(
    name: str, *examples: str, group: click.Group | None = None
) -> Callable[[Callable[..., Any]], click.Command]:
    """Declare a command. It takes the settings first, and may return its exit code."""
    lines = "".join(f"\n  inner-os {example}" for example in examples)
    epilog = f"\b\nExample{'s' if len(examples) > 1 else ''}:{lines}"

    def declare(function: Callable[..., Any]) -> click.Command:
        made = click.command(name, epilog=epilog)(click.pass_obj(function))
        shared_options(made)
        if group is not None:
            group.add_command(made)
        return made

    return declare


class Group(click.Group):
    """It lists its commands as they were declared, and names the nearest to a misspelt one."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            raise click.UsageError(unknown("command", args[0], names), ctx)
        return super().resolve_command(ctx, args)


def command_group(name: str, summary: str, example: str) -> Group:
    return shared_options(Group(name, help=summary, epilog=f"Example: inner-os {example}"))
