"""What the shell offers after Tab: names from the journal. It never fails and never writes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from inner_os.cli.settings import Settings
from inner_os.errors import InnerOSError

if TYPE_CHECKING:
    from inner_os import Journal

_MOST = 200
_Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(names: Callable[[Journal, click.Context, str], Iterable[str]]) -> _Completer:
    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from inner_os import Journal

        settings = ctx.ensure_object(Settings)
        try:
            location = ":memory:" if settings.journal_is_missing() else settings.address()
            with Journal(location, create=False) as journal:
                return [name for name in names(journal, ctx, typed) if name.startswith(typed)][
                    :_MOST
                ]
        except InnerOSError:
            return []

    return complete


def _machine_in(ctx: click.Context) -> str:
    return str(ctx.params.get("stream") or "").partition("/")[0]


@_completer
def machines(journal: Journal, ctx: click.Context, typed: str) -> Iterable[str]:
    return journal.machines()


@_completer
def streams(journal: Journal, ctx: click.Context, typed: str) -> Iterable[str]:
    machine, slash, _ = typed.partition("/")
    if not slash:
        return [f"{name}/" for name in journal.machines()]
    return [instance.stream for instance in journal.instances(machine)]


@_completer
def triggers(journal: Journal, ctx: click.Context, typed: str) -> Iterable[str]:
    return journal.machine(_machine_in(ctx)).commands


@_completer
def arguments(journal: Journal, ctx: click.Context, typed: str) -> Iterable[str]:
    signature = journal.machine(_machine_in(ctx)).commands.get(ctx.params.get("trigger") or "", {})
    return [f"{name}=" for name in signature]


@_completer
def proposals(journal: Journal, ctx: click.Context, typed: str) -> Iterable[str]:
    return [proposal.id for proposal in journal.pending()]
