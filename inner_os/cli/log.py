"""`log`."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import click
from click.core import ParameterSource
from msgspec import convert

from inner_os import Event, Journal, StoreError
from inner_os.audit.history import of_stream, select, sender_of
from inner_os.audit.output import inert
from inner_os.cli import completions
from inner_os.cli.output import (
    fields_text,
    json_text,
    local_time,
    say,
    styled,
    table,
    value_text,
)
from inner_os.cli.settings import Settings, command
from inner_os.decider.sends import MAX_COMMANDS, SKIPPED
from inner_os.decider.timers import REFUSED
from inner_os.events.streams import machine_of
from inner_os.journal.journal import engine_of
from inner_os.journal.queries import event_of
from inner_os.journal.views import flat
from inner_os.machine.model import Timer
from inner_os.machine.redefinition import edits, shown
from inner_os.machine.timers import waiting
from inner_os.store.transaction import PAGE
from inner_os.text import UNPRINTABLE, counted, escaped, listed

_CSV_COLUMNS = (
    *("position", "at", "recorded", "actor", "kind", "stream"),
    *("trigger", "from", "to", "version"),
)
_ASKED = "target", "trigger", "from", "to"
_KIND_COLOURS = {
    "applied": "green",
    "proposed": "yellow",
    "approved": "cyan",
    "rejected": "magenta",
}


@command(
    "log",
    "log expense/42",
    "log --machine expense --kind approved --actor bo --since 7d",
    "log expense/42 --newest-first --limit 20",
    "log --since 2026-01-01 --until 2026-04-01 --format csv > first-quarter.csv",
)
@click.argument("stream", required=False, shell_complete=completions.streams)
@click.option("--machine", shell_complete=completions.machines, help="Only this machine's.")
@click.option("--kind", "kinds", multiple=True, help="Only those of this kind. May be repeated.")
@click.option("--since", metavar="TIME", help="Only those at or after this time.")
@click.option("--until", metavar="TIME", help="Only those before this time.")
@click.option("--format", "form", type=click.Choice(["table", "csv"]), default="table")
@click.option("--follow", is_flag=True, help="Go on showing new events, until Ctrl-C.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="At most this many.")
@click.option("--after", metavar="CURSOR", type=click.IntRange(0), help="Go on past this position.")
@click.option("--newest-first", is_flag=True, help="From the end backwards.")
def log(
    settings: Settings,
    stream: str | None,
    form: str,
    follow: bool,
    limit: int | None,
    after: int | None,
    newest_first: bool,
    **filters: Any,
) -> None:
    """Show the events of a stream, or of the whole journal.

    A TIME may also be today, yesterday, or a duration such as 2h: that long ago.
    After `log`, --actor shows only that actor's events.

    With --json: {events: [{position, kind, stream, actor, at, recorded, ...}]}, and next after
    --limit or --after.

    CSV has position, at, recorded, actor, kind, stream, trigger, from, to, version, witnesses, and
    the rest as JSON in details. A vote has its proposal's trigger, from, to and target, a revision
    its edits, and a sent command its sender.
    """
    if form == "csv" and settings.as_json:
        raise click.UsageError("give --json or --format csv, not both")
    if follow and (limit or newest_first):
        raise click.UsageError("--follow goes with neither --limit nor --newest-first")
    # Before the command's name it says who acts, as a script may for every command.
    if click.get_current_context().get_parameter_source("actor") is ParameterSource.COMMANDLINE:
        filters["actor"] = settings.actor
    journal = settings.journal()
    if filters["machine"] is not None:
        journal.machine(filters["machine"])
    events = _pages(journal, stream, after, newest_first, limit)
    if follow:
        if stream is not None:
            journal.log(stream, limit=1)
        events = journal.follow(after or 0)
        events = events if stream is None else of_stream(events, stream, partial(_target, journal))
    if not settings.as_json:
        events = explained(journal, events, from_the_start=not (after or newest_first))
    events, following = select(events, target_of=partial(_target, journal), **filters), None
    if limit:
        found = list(islice(events, limit + 1))
        events, following = (
            iter(found[:limit]),
            found[limit - 1].position if found[limit:] else None,
        )
    if form == "csv":
        _print_csv(events, flush=follow)
    elif follow:
        (_follow_as_json if settings.as_json else _follow)(events)
    elif settings.as_json:
        _print_json(events, {"next": following} if limit or after else {})
    else:
        _print_table(events, with_stream=stream is None)
    if following and not settings.as_json:
        say(styled(f"there are more: --after {following}", dim=True), err=form == "csv")


def _pages(
    journal: Journal, stream: str | None, after: int | None, newest_first: bool, limit: int | None
) -> Iterator[Event]:
    size, after = min((limit or PAGE) + 1, PAGE), after or None
    while True:
        page = journal.log(stream, limit=size, after=after, newest_first=newest_first)
        yield from page.items
        if (after := page.next) is None:
            return
        size = min(size * 2, PAGE)


def _opening(journal: Journal, proposal: str) -> dict[str, Any]:
    """For a vote that a page has without its proposal."""
    with engine_of(journal).read() as session:
        first = next(session.records(proposal), None)
        return event_of(first).details if first and first.kind == "proposed" else {}


def _target(journal: Journal, proposal: str) -> str:
    return str(_opening(journal, proposal).get("target", ""))


def _revision_before(journal: Journal, event: Event) -> dict[str, Any] | None:
    earlier = _pages(journal, event.stream, event.position, True, 1)
    found = next((each.details for each in earlier if each.kind == "defined"), None)
    return found and shown(found["definition"], found.get("fingerprint"))


def explained(
    journal: Journal, events: Iterable[Event], *, from_the_start: bool = True
) -> Iterator[Event]:
    """With what earlier events hold: a vote's subject, a revision's edits, a command's sender."""
    senders: dict[int, str] = {}
    asked: dict[str, dict[str, Any]] = {}
    revisions: dict[str, dict[str, Any]] = {}
    for event in events:
        details = event.details
        if not from_the_start and event.kind in ("approved", "rejected"):
            opening = _opening(journal, event.stream)
            details |= {key: opening[key] for key in _ASKED if key in opening}
        elif event.kind == "applied":
            if cause := details.get("caused_by"):
                details["sender"] = senders.get(cause) or _sender(journal, event)
            # A chain's events are adjacent, so only the last chain's are kept.
            if not cause or len(senders) > MAX_COMMANDS:
                senders.clear()
            senders[event.position] = event.stream
        elif event.kind == "proposed":
            asked[event.stream] = {key: details[key] for key in _ASKED}
        elif event.kind in ("approved", "rejected") and event.stream in asked:
            details |= (
                asked[event.stream] if details["status"] == "pending" else asked.pop(event.stream)
            )
        elif event.kind == "defined" and "transitions" in details["definition"]:
            new = shown(details["definition"], details.get("fingerprint"))
            old = (
                revisions.get(event.stream) if from_the_start else _revision_before(journal, event)
            )
            if old:
                details["edits"] = edits(old, new)
            revisions[event.stream] = new
        yield event


def _sender(journal: Journal, event: Event) -> str | None:
    with engine_of(journal).read() as session:
        return sender_of(session, event.position, event.details["caused_by"])


def is_refused_timer(event: Event) -> bool:
    """Users' notes may have the same type, but none has `timers`."""
    details = event.details
    is_marked = event.kind == "note" and details["type"] == REFUSED and "timers" in details
    return is_marked and {"trigger", "reasons"} <= details["data"].keys()


def _print_table(events: Iterable[Event], *, with_stream: bool) -> None:
    headings = ["#", "at", "actor", "kind", "stream", "what"]
    shown = [n for n, heading in enumerate(headings) if heading != "stream" or with_stream]
    whole = (row for event in events for row in _rows(event))
    rows = ([cells[n] for n in shown] for cells in whole)
    if first := next(rows, None):
        table([headings[n] for n in shown], chain([first], rows))
    else:
        say("no event matches")


def _print_json(events: Iterable[Event], end: dict[str, Any]) -> None:
    # All are read first, so that a fault gives an error and not half an object.
    texts = [json_text(flat(event)) for event in events]
    sys.stdout.write('{"events": [')
    sys.stdout.writelines(f", {text}" if number else text for number, text in enumerate(texts))
    sys.stdout.write(f"], {json_text(end)[1:]}\n" if end else "]}\n")


def _cells(event: Event) -> tuple[int, str, str, str, str, str]:
    kind = styled(event.kind, _KIND_COLOURS.get(event.kind))
    return event.position, local_time(event.at), event.actor, kind, event.stream, summary(event)


def _rows(event: Event) -> Iterator[Sequence[str | int]]:
    yield _cells(event)
    yield from (["", "", "", "", "", edit] for edit in _edits(event))


def _edits(event: Event) -> list[str]:
    return event.details.get("edits", []) if event.kind == "defined" else []


def _follow(events: Iterable[Event]) -> None:
    for event in events:
        position, at, actor, kind, stream, what = _cells(event)
        say(f"{position:>5}  {at}  {actor}  ", kind, f"  {stream}  {what}")
        for edit in _edits(event):
            say(f"{'':7}{edit}")


def _follow_as_json(events: Iterable[Event]) -> None:
    """Still one object, an event to a line. Ctrl-C or a fault closes it."""
    click.echo('{"events": [')
    end: dict[str, Any] = {}
    status = 0
    try:
        for number, event in enumerate(events):
            click.echo(f"{',' if number else ' '}{json_text(flat(event))}")
    except KeyboardInterrupt:
        status = 130
    except StoreError as error:
        end, status = {"error": {"code": error.code, "message": str(error)}}, 4
    click.echo(f"], {json_text(end)[1:]}" if end else "]}")
    raise click.exceptions.Exit(status)


def _print_csv(events: Iterable[Event], *, flush: bool) -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow([*_CSV_COLUMNS, "witnesses", "details"])
    for event in events:
        rest = flat(event) | {"at": event.at.isoformat(), "recorded": event.recorded.isoformat()}
        cells = [rest.pop(column, "") for column in _CSV_COLUMNS]
        cells.append(_approvers(event))
        details = UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", value_text(rest))
        writer.writerow(map(_inert, [*cells, details]))
        if flush:
            sys.stdout.flush()


def _inert(cell: Any) -> str | int:
    return cell if type(cell) is int else inert(escaped(str(cell)))


def _approvers(event: Event) -> str:
    return ", ".join(witness["actor"] for witness in event.details.get("witnesses", ()))


def summary(event: Event) -> str:
    details, proposal = event.details, event.stream.removeprefix("proposal/")
    witnesses = f", approved by {names}" if (names := _approvers(event)) else ""
    match event.kind:
        case "applied":
            return _step(details) + _origin(details) + witnesses
        case "proposed":
            asked = _asked(details, _step(details)) + _origin(details)
            return f"{proposal}: {asked}{_remark(details.get('why'))}"
        case "approved" | "rejected":
            what = f": {_asked(details, details['trigger'])}" if "target" in details else ""
            signed = " (signed)" * ("signature" in details)
            return proposal + what + signed + _remark(details.get("note"))
        case "witness-added" | "witness-revoked":
            return f"{details['name']} {details['public_key']}"
        case "sealed":
            return "its person's key is gone"
        case "defined":
            return f"revision {details['version']}{witnesses}{_remark(details.get('why'))}"
        case "indexed":
            fields = listed(details["definition"].get("index", ["nothing"]), limit=100)
            return f"{fields}{_remark(details.get('why'))}"
        case "upgraded" if not (details["changes"] or details["removed"]):
            triggers = listed(details.get("approved") or ["nothing"])
            return f"its data stays; `approved` now recalls {triggers}"
        case "upgraded":
            removed = f" removes {listed(details['removed'])}" if details["removed"] else ""
            return f"{fields_text(details['changes'])}{removed}".strip()
        case "renamed":
            return f"{details['from']} is now called {details['to']}"
        case "settled":
            return f"{_arrows(details)} {fields_text(details['changes'])}".rstrip()
        case "scheduled":
            return _timers(details["timers"])
        case "note" if is_refused_timer(event):
            reasons = "; ".join(details["data"]["reasons"])
            return f"the timer of {details['data']['trigger']} was refused: {reasons}"
        case "note" if details["type"] == SKIPPED and set(details["data"]) == {
            "machine",
            "trigger",
        }:
            return "{trigger} was not sent: {machine} has no such person".format(**details["data"])
        case "note":
            return f"{details['type']} {fields_text(details['data'])}"
    return fields_text(details)


def _origin(details: dict[str, Any]) -> str:
    said = ", when its timer fired" if details.get("due") else ""
    if cause := details.get("caused_by"):
        said += f", sent by {details.get('sender') or 'nothing'} in event {cause}"
    return said + (
        f", sending {counted(details['sent'], 'command')}" if details.get("sent") else ""
    )


def _timers(stored: list[dict[str, Any]]) -> str:
    timers = waiting(convert(stored, tuple[Timer, ...]))
    said = (f"{each.trigger} is due at {local_time(each.due)}" for each in timers if each.due)
    return ", ".join(dict.fromkeys(said)) or "no timer waits"


def _asked(details: dict[str, Any], step: str) -> str:
    target = details["target"]
    return f"{step} on {target}" if "/" in target else f"redefine {machine_of(target)}"


def _step(details: dict[str, Any]) -> str:
    call = f"{details['trigger']} {details.get('reverts') or fields_text(details['args'])}".rstrip()
    return f"{call} ({_arrows(details)})"


def _arrows(details: dict[str, Any]) -> str:
    """Of a chart, only what moved."""
    moves = [move for move in details.get("moves", ()) if move["to"] is not None]
    return ", ".join(f"{each['from']} -> {each['to']}" for each in moves or [details])


def _remark(text: str | None) -> str:
    return f", {value_text(text, limit=80)}" if text else ""
