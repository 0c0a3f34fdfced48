"""`state` and `list`."""

from __future__ import annotations

import shlex
from collections import Counter
from typing import Any

import click

from inner_os import Journal
from inner_os.cli import completions
from inner_os.cli.outcomes import say_what_is_possible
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


@command("state", "state expense/42", 'state "ticket/Case 1" --as-of 2012-10-20')
@click.argument("stream", shell_complete=completions.streams)
@click.option("--as-of", metavar="TIME", help="As it was then. A date alone means its start.")
@click.option("--version", type=int, help="As it was after this many commands.")
def state(settings: Settings, stream: str, as_of: str | None, version: int | None) -> None:
    """Show an instance, now or in the past.

    With --json: {stream, state, active, version, data, allowed}.
    """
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
        say_what_is_possible(journal, settings.actor, stream)
    for timer in journal.timers(stream):
        hint(f"timer: {timer.trigger}, due {local_time(timer.due)}")
    for proposal in journal.pending(stream):
        hint(f"pending: {proposal.id} ({proposal.trigger}{', stale' if proposal.stale else ''})")


@command(
    "list",
    "list expense --state submitted",
    'list expense --where "data.amount > 100" --order-by -data.amount --limit 20',
    "list ticket --count",
)
@click.argument("machine", required=False, shell_complete=completions.machines)
@click.option("--state", help="Only those in this state.")
@click.option("--where", metavar="CONDITION", help="Only those of which this holds.")
@click.option("--order-by", metavar="KEY", help="data.FIELD, since, at or stream. -KEY descends.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="At most this many.")
@click.option("--after", metavar="CURSOR", help="Go on from where the page before ended.")
@click.option("--count", is_flag=True, help="Count them by state.")
def list_(settings: Settings, machine: str | None, count: bool, **options: Any) -> None:
    """List a machine's instances, or without one the machines.

    With --json: {instances: [{stream, state, active, version, data, allowed, since, at}], next},
    {counts} or {machines: [{name, instances}]}.
    """
    query = {name: value for name, value in options.items() if value is not None}
    flags = [f"--{name.replace('_', '-')}" for name in query]
    if machine is None and (flags or count):
        raise click.UsageError(f"{[*flags, '--count'][0]} needs a MACHINE")
    if count and (others := [flag for flag in flags if flag not in ("--state", "--where")]):
        raise click.UsageError(f"give --count or {others[0]}, not both")
    journal = settings.journal()
    if machine is None:
        _list_machines(settings, journal)
    elif count:
        _count(settings, journal, machine, options["state"], options["where"])
    else:
        _list_instances(settings, journal, machine, {"limit": None} | query)


def _count(
    settings: Settings, journal: Journal, machine: str, state: str | None, where: str | None
) -> None:
    if where is not None:
        found = journal.find(machine, state=state, where=where, limit=None).items
        tally = Counter(name for each in found for name in each.active)
        names = *journal.machine(machine).states, *tally
        counts = {state: len(found)} if state else {n: tally[n] for n in names if n in tally}
    elif state:
        counts = {state: len(journal.instances(machine, state))}
    else:
        counts = journal.counts(machine)
    if settings.as_json:
        print_json({"counts": counts})
    elif not counts:
        say(f"{machine} has no instances{' that match' * (where is not None)}")
    else:
        most = max(counts.values())
        rows = [(name, n, styled(bar(n, most), "cyan")) for name, n in counts.items()]
        table(["state", "instances", ""], rows)


def _list_instances(
    settings: Settings, journal: Journal, machine: str, query: dict[str, Any]
) -> None:
    page = journal.find(machine, **query)
    if settings.as_json:
        print_json({"instances": page.items, "next": page.next})
    elif page.items:
        rows = (
            (
                i.stream,
                i.state,
                i.version,
                local_time(i.since) if i.since else "",
                fields_text(i.data, 30),
            )
            for i in page.items
        )
        table(["stream", "state", "version", "since", "data"], rows)
        if page.next:
            hint(f"there are more: --after {shlex.quote(page.next)}")
    elif "where" in query or "after" in query:
        say(f"no {'more ' * ('after' in query)}instances of {machine} match")
    else:
        state = query.get("state")
        say(f"{machine} has no instances{f' that are {state}' if state else ''}")


def _total(journal: Journal, name: str) -> int:
    """An instance of a chart counts in each of its regions."""
    is_chart = journal.machine(name).chart is not None
    return len(journal.instances(name)) if is_chart else sum(journal.counts(name).values())


def _list_machines(settings: Settings, journal: Journal) -> None:
    totals = [(name, _total(journal, name)) for name in journal.machines()]
    if settings.as_json:
        print_json({"machines": [{"name": name, "instances": total} for name, total in totals]})
    else:
        table(["machine", "instances"], totals)
