"""`why`: how an instance came to be where it is, what it waits for, and what could move it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

import click

from inner_os import Event, Journal
from inner_os.cli import completions
from inner_os.cli.log import explained, is_refused_timer, summary
from inner_os.cli.output import local_time, print_json, say, span_text, styled, table
from inner_os.cli.settings import Settings, command
from inner_os.cli.timers import how_soon
from inner_os.decider.verdicts import Verdict
from inner_os.events.streams import machine_of
from inner_os.journal.journal import engine_of
from inner_os.journal.views import Why
from inner_os.machine import Machine
from inner_os.machine.diagrams.drawing import sends_text

_COLOURS = {"possible": "green", "needs_approval": "yellow", "depends": "cyan", "blocked": "red"}
_MOVES = ("applied", "settled", "renamed")


@command("why", "why booking/42", "why expense/42 --actor bo")
@click.argument("stream", shell_complete=completions.streams)
def why(settings: Settings, stream: str) -> None:
    """Say why an instance is where it is, and what could move it.

    Each trigger is decided as if you submitted it now, and nothing is stored.

    With --json: {stream, state, since, triggers: [{trigger, verdict, reasons}], pending, timers}.
    """
    journal = settings.journal()
    found = journal.why(stream, actor=settings.actor)
    if settings.as_json:
        print_json(found)
        return
    machine, now = journal.machine(machine_of(stream)), engine_of(journal).now()
    if since := found.since:
        age = f", since {local_time(since)} ({span_text(now - since)} ago)"
        say(f"{stream} is ", styled(found.state, bold=True), age)
    elif found.pending:
        say(f"{stream} does not exist yet")
    else:
        say(f"{stream} is ", styled(found.state, bold=True))
    for label, text in [*_past(journal, machine, found), *_awaited(found, now)]:
        say(styled(f"  {label:<9}", dim=True), text)
    say()
    if any(timer.due <= now for timer in found.timers):
        say("An overdue timer fires before any command does. After it:")
    order = list(_COLOURS)
    verdicts = sorted(found.triggers, key=lambda each: order.index(each.verdict))
    table(["trigger", "verdict", "why"], [_row(machine, found.state, each) for each in verdicts])


def _past(journal: Journal, machine: Machine, found: Why) -> Iterator[tuple[str, str]]:
    """The last move, the last command, and what has been tried in vain."""
    latest: dict[tuple[str, str], Event] = {}
    for event in explained(journal, journal.history(found.stream)):
        details = event.details
        if event.kind in _MOVES:
            is_move = details["from"] != details["to"] or details.get("version") == 1
            latest.pop(("last", ""), None)
            latest["came by" if is_move else "last", ""] = event
            for label in ("timer", "rejected"):
                latest.pop((label, details.get("trigger", "")), None)
        elif is_refused_timer(event):
            latest["timer", details["data"]["trigger"]] = event
        elif event.kind == "rejected":
            latest["rejected", details["trigger"]] = event
    # A trigger that the state no longer offers, or that is awaited again, holds nothing up.
    stuck = set(machine.ways_out(found.state)) - {each.trigger for each in found.pending}
    stuck -= {timer.trigger for timer in found.timers}
    for (label, trigger), event in sorted(latest.items(), key=lambda each: each[1].position):
        if not trigger or trigger in stuck:
            when = f"{event.actor}; {local_time(event.at)}; event {event.position}"
            yield label, f"{summary(event)}  ({when})"
            if label == "timer":
                yield "", f"it will not fire again, but anyone may now submit {trigger}"


def _awaited(found: Why, now: datetime) -> Iterator[tuple[str, str]]:
    for timer in found.timers:
        advice = "; `inner-os worker` or `tick` fires it" if timer.due <= now else ""
        due = f"{local_time(timer.due)} ({how_soon(timer.due, now)})"
        yield "timer", f"{timer.trigger} is due at {due}{advice}"
    for each in found.pending:
        waits = f"is stale: {each.stale_because}" if each.stale else f"needs {each.awaits}"
        yield "pending", f"{each.id} ({each.trigger}, by {each.proposer}) {waits}"


def _row(machine: Machine, state: str, each: Verdict) -> tuple[str, str, str]:
    reasons = list(each.reasons)
    if each.verdict != "blocked":
        steps = machine.ways_out(state).get(each.trigger, ())
        sends = dict.fromkeys(filter(None, (sends_text(machine.spec_of(step)) for step in steps)))
        reasons += [f"it would send {', or '.join(sends)}"] * bool(sends)
    verdict = styled(each.verdict.replace("_", " "), _COLOURS[each.verdict])
    return each.trigger, verdict, "; ".join(reasons)
