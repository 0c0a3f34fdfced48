"""`state`, `list` and `log`."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import click
from click.core import ParameterSource

from inner_os import Event, Journal
from inner_os.cli import completing
from inner_os.cli.outcomes import now_possible
from inner_os.cli.output import (
    bar,
    fields_text,
    hint,
    local_time,
    print_json,
    say,
    styled,
    table,
    value_text,
)
from inner_os.cli.settings import Settings, command
from inner_os.text import UNPRINTABLE, escaped

_CSV_COLUMNS = (
    *("position", "at", "recorded", "actor", "kind", "stream"),
    *("trigger", "from", "to", "version"),
)
_KIND_COLOURS = {
    "applied": "green",
    "proposed": "yellow",
    "approved": "cyan",
    "rejected": "magenta",
}


@command("state", "state expense/42", 'state "ticket/Case 1" --as-of 2012-10-20')
@click.argument("stream", shell_complete=completing.streams)
@click.option("--as-of", metavar="TIME", help="As it was then. A date alone means its start.")
@click.option("--version", type=int, help="As it was after this many commands.")
def state(settings: Settings, stream: str, as_of: str | None, version: int | None) -> None:
    """Show an instance, now or in the past."""
    journal = settings.journal()
    instance = journal.state(stream, as_of=as_of, version=version)
    if settings.as_json:
        print_json(instance)
        return
    is_now = as_of is None and version is None
    current = styled(instance.state, bold=True)
    say(f"{stream} {'is' if is_now else 'was'} ", current, f" (version {instance.version})")
    for name, value in instance.data.items():
        say(f"  {name}: {value_text(value)}")
    if not is_now:
        return
    if instance.allowed:
        hint(now_possible(journal, stream, instance.state, instance.allowed))
    for proposal in journal.pending(stream):
        hint(f"pending: {proposal.id} ({proposal.trigger}{', stale' if proposal.stale else ''})")


@command("list", "list expense --state submitted", "list ticket --count")
@click.argument("machine", required=False, shell_complete=completing.machines)
@click.option("--state", help="Only those in this state.")
@click.option("--count", is_flag=True, help="Count them by state.")
def list_(settings: Settings, machine: str | None, state: str | None, count: bool) -> None:
    """List a machine's instances, or without one the machines."""
    if machine is None and (state or count):
        raise click.UsageError("--state and --count need a MACHINE")
    journal = settings.journal()
    if machine is None:
        _list_machines(settings, journal)
    elif count:
        counts = (
            {state: len(journal.instances(machine, state))} if state else journal.counts(machine)
        )
        if settings.as_json:
            print_json({"counts": counts})
        else:
            most = max(counts.values(), default=0)
            rows = [(name, n, styled(bar(n, most), "cyan")) for name, n in counts.items()]
            table(["state", "instances", ""], rows)
    else:
        instances = journal.instances(machine, state)
        if settings.as_json:
            print_json({"instances": instances})
        elif instances:
            table(
                ["stream", "state", "version"], [(i.stream, i.state, i.version) for i in instances]
            )
        else:
            say(f"{machine} has no instances{f' that are {state}' if state else ''}")


def _list_machines(settings: Settings, journal: Journal) -> None:
    totals = [(name, sum(journal.counts(name).values())) for name in journal.machines()]
    if settings.as_json:
        print_json({"machines": [{"name": name, "instances": total} for name, total in totals]})
    else:
        table(["machine", "instances"], totals)


@command(
    "log",
    "log expense/42",
    "log --machine expense --kind approved --actor bo",
    "log --since 2026-01-01 --until 2026-04-01 --format csv > first-quarter.csv",
)
@click.argument("stream", required=False, shell_complete=completing.streams)
@click.option("--machine", shell_complete=completing.machines, help="Only this machine's.")
@click.option("--kind", "kinds", multiple=True, help="Only those of this kind. May be repeated.")
@click.option("--since", metavar="TIME", help="Only those at or after this time.")
@click.option("--until", metavar="TIME", help="Only those before this time.")
@click.option("--format", "form", type=click.Choice(["table", "csv"]), default="table")
def log(settings: Settings, stream: str | None, form: str, **filters: Any) -> None:
    """Show the events of a stream, or of the whole journal.

    After `log`, --actor shows only that actor's events.
    """
    from inner_os.audit import select

    if form == "csv" and settings.as_json:
        raise click.UsageError("give --json or --format csv, not both")
    # Before the command's name it says who acts, as a script may for every command.
    if click.get_current_context().get_parameter_source("actor") is ParameterSource.COMMANDLINE:
        filters["actor"] = settings.actor
    journal = settings.journal()
    if filters["machine"] is not None:
        journal.machine(filters["machine"])
    events = select(journal.events() if stream is None else journal.history(stream), **filters)
    if form == "csv":
        _print_csv(events)
        return
    if settings.as_json:
        print_json({"events": [_flat(event) for event in events]})
        return
    rows: list[tuple[str | int, ...]] = [
        (
            event.position,
            local_time(event.at),
            event.actor,
            styled(event.kind, _KIND_COLOURS.get(event.kind)),
            *([event.stream] if stream is None else []),
            _summary(event),
        )
        for event in events
    ]
    table(["#", "at", "actor", "kind", *(["stream"] if stream is None else []), "what"], rows)


def _print_csv(events: Iterable[Event]) -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow([*_CSV_COLUMNS, "witnesses", "details"])
    for event in events:
        rest = _flat(event) | {"at": event.at.isoformat(), "recorded": event.recorded.isoformat()}
        cells = [rest.pop(column, "") for column in _CSV_COLUMNS]
        cells.append(_approvers(event))
        details = UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", value_text(rest))
        writer.writerow(map(_inert, [*cells, details]))


def _inert(cell: Any) -> str | int:
    """A spreadsheet runs a cell that starts like a formula, but not after an apostrophe."""
    if type(cell) is int:
        return cell
    text = escaped(str(cell))
    is_formula = normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def _flat(event: Event) -> dict[str, Any]:
    common = ("position", "kind", "stream", "actor", "at", "recorded")
    envelope = {key: getattr(event, key) for key in common}
    return envelope | {key: value for key, value in event.details.items() if key not in envelope}


def _approvers(event: Event) -> str:
    return ", ".join(witness["actor"] for witness in event.details.get("witnesses", ()))


def _summary(event: Event) -> str:
    details, proposal = event.details, event.stream.removeprefix("proposal/")
    witnesses = f", approved by {names}" if (names := _approvers(event)) else ""
    match event.kind:
        case "applied":
            return _step(details) + witnesses
        case "proposed":
            what = _step(details) if "/" in details["target"] else f"redefine {details['target']}"
            return f"{proposal}: {what}" + _remark(details.get("why"))
        case "approved" | "rejected":
            return proposal + " (signed)" * ("signature" in details) + _remark(details.get("note"))
        case "witness-added" | "witness-revoked":
            return f"{details['name']} {details['public_key']}"
        case "sealed":
            return "its person's key is gone"
        case "defined":
            return f"revision {details['version']}{witnesses}"
        case "renamed":
            return f"{details['from']} is now called {details['to']}"
        case "note":
            return f"{details['type']} {fields_text(details['data'])}"
    return fields_text(details)


def _step(details: dict[str, Any]) -> str:
    call = f"{details['trigger']} {details.get('reverts') or fields_text(details['args'])}".rstrip()
    return f"{call} ({details['from']} -> {details['to']})"


def _remark(text: str | None) -> str:
    return f", {value_text(text, limit=80)}" if text else ""
