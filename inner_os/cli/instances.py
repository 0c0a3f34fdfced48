"""`state` and `list`."""

from __future__ import annotations

import click

from inner_os import Journal
from inner_os.cli import completions
from inner_os.cli.outcomes import say_what_is_possible
from inner_os.cli.output import (
    bar,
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
        say_what_is_possible(journal, settings.actor, stream)
    for timer in journal.timers(stream):
        hint(f"timer: {timer.trigger}, due {local_time(timer.due)}")
    for proposal in journal.pending(stream):
        hint(f"pending: {proposal.id} ({proposal.trigger}{', stale' if proposal.stale else ''})")


@command("list", "list expense --state submitted", "list ticket --count")
@click.argument("machine", required=False, shell_complete=completions.machines)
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
        elif not counts:
            say(f"{machine} has no instances")
        else:
            most = max(counts.values())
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
