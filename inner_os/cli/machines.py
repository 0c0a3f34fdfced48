"""`check`, `define` and `diagram`."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import click

from inner_os import BadInput, InvalidDefinition, NotFound, StoreError, load_machine
from inner_os.aggregates import BUILT_IN
from inner_os.cli.outcomes import report
from inner_os.cli.output import print_json, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.decider.revisions import why_not_sendable
from inner_os.journal.journal import engine_of
from inner_os.machine import Machine, to_dot, to_mermaid, to_svg
from inner_os.machine.checks import warnings_about
from inner_os.machine.sends import known_targets
from inner_os.text import counted, listed

_FILE = click.Path(readable=False)
_DRAWERS: dict[str, Callable[[Machine], str]] = {
    "mermaid": to_mermaid,
    "dot": to_dot,
    "svg": to_svg,
}


def declared(settings: Settings, file: str | None) -> Machine:
    """The machine in a file, or one of those that --app gives."""
    offered = {machine.name: machine for machine in settings.app_machines()}
    if file is not None:
        return load_machine(offered.get(file, file))
    if len(offered) != 1:
        raise BadInput(
            f"name one of {listed(offered, 'or')}" if offered else "give a FILE or --app"
        )
    return load_machine(*offered.values())


def named(settings: Settings, source: str) -> Machine:
    """The machine in a file, of --app, or in the journal."""
    path = Path(source)
    is_path = "/" in source or path.suffix.lower() in (".yaml", ".yml", ".toml", ".json", ".scxml")
    if (
        is_path
        or os.path.isfile(source)
        or source in (each.name for each in settings.app_machines())
    ):
        return declared(settings, source)
    if not settings.journal_is_missing():
        return settings.journal().machine(source)
    if source in BUILT_IN:
        return settings.scratch_journal().machine(source)
    raise NotFound(f"{source} is no file, and there is no journal at {settings.location()}")


@command("check", "check expense.yaml", "check --app shop:order")
@click.argument("file", required=False, type=_FILE)
def check(settings: Settings, file: str | None) -> int:
    """Check a definition, and store nothing.

    If there is a journal, the commands that it sends are checked against the machines there.

    With --json: {ok, problems: [{severity, message}]}.
    """
    machine = None
    try:
        machine = declared(settings, file)
        problems = [("warning", message) for message in warnings_about(machine)]
    except InvalidDefinition as error:
        problems = [("error", message) for message in error.problems]
    if machine and any(known_targets(machine)):
        problems += _against_the_journal(settings, machine)
        machine = None if "error" in dict(problems) else machine
    if settings.as_json:
        found = [{"severity": severity, "message": message} for severity, message in problems]
        print_json({"ok": machine is not None, "problems": found})
        return 0 if machine else 1
    for severity, message in problems:
        say(styled(f"{severity}: ", "red" if severity == "error" else "yellow", bold=True), message)
    if machine:
        states, steps = len(machine.states), len(machine.transitions)
        size = f"{counted(states, 'state')} and {counted(steps, 'transition')}"
        say(styled("ok: ", "green", bold=True), f"{machine.name} has {size}")
    return 0 if machine else 1


def _against_the_journal(settings: Settings, machine: Machine) -> list[tuple[str, str]]:
    try:
        if settings.journal_is_missing():
            return []
        with engine_of(settings.journal()).read() as session:
            faults, warnings = why_not_sendable(session, machine)
    except StoreError as error:
        faults, warnings = [], [f"its sends were not checked against the journal: {error}"]
    return [("error", each) for each in faults] + [("warning", each) for each in warnings]


@command("define", "define expense.yaml", "define --app shop:order")
@click.argument("file", required=False, type=_FILE)
@click.option("--why", help="The reason, for whoever decides and for the log.")
def define(settings: Settings, file: str | None, why: str | None) -> int:
    """Store a machine's definition, or a new revision of it.

    FILE is YAML, TOML, JSON or SCXML. If the definition in force has approval rules, the new one
    is a proposal that must satisfy each of them.

    The same content again is a repeat. With --json: an outcome, with machine, makes_stale (pending
    proposals), makes_due (timers) and warnings.
    """
    from inner_os.machine.checks import Mistyped

    source: Machine | str
    try:
        source = declared(settings, file)
    except Mistyped:
        # The journal takes it if it is already in force.
        if not (file and os.path.isfile(source := file)):
            raise
    journal, outcome = settings.write(
        lambda to: (to, to.define(source, actor=settings.actor, why=why))
    )
    name = outcome.stream.partition(":")[2]
    return report(settings, journal, outcome, machine=name, makes_stale=0, makes_due=0, warnings=[])


@command("diagram", "diagram expense.yaml", "diagram backlog --format svg > backlog.svg")
@click.argument("source", metavar="FILE|MACHINE", type=_FILE)
@click.option("--format", "form", type=click.Choice(list(_DRAWERS)), default="mermaid")
def diagram(settings: Settings, source: str, form: str) -> None:
    """Draw a machine, as Mermaid, Graphviz or SVG.

    With --json: {machine, format, diagram}.
    """
    machine = named(settings, source)
    text = _DRAWERS[form](machine)
    if settings.as_json:
        print_json({"machine": machine.name, "format": form, "diagram": text})
    else:
        for line in text.splitlines():
            say(line)
