"""`tick`, `worker` and `timers`."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import click

from inner_os.cli import completions
from inner_os.cli.outcomes import label, warn
from inner_os.cli.output import local_time, print_json, say, span_text, styled, table
from inner_os.cli.settings import Settings, command
from inner_os.decider.timers import Fired
from inner_os.journal import telemetry, worker
from inner_os.journal.clock import instant
from inner_os.journal.journal import engine_of
from inner_os.text import counted


@command("tick", "tick", "tick --at 2026-01-05T09:30")
@click.option("--at", metavar="TIME", help="Only those due by this time. Default: now.")
def tick(settings: Settings, at: str | None) -> None:
    """Fire every timer that is due.

    It exits with 0 even if some are refused, or left for lack of code. With --json: {fired,
    warnings}.
    """
    fired, problems = 0, list[str]()
    for batch in worker.batches(engine_of(settings.journal()), instant(at)):
        fired += len(batch.fired)
        problems += (each for each in batch.problems if each not in problems)
        for each in () if settings.as_json else batch.fired:
            _show(each)
    if settings.as_json:
        print_json({"fired": fired, "warnings": problems})
        return
    say(f"{counted(fired, 'timer')} fired" if fired or problems else "no timer is due")
    for problem in problems:
        warn(problem)


@command("worker", "worker", "worker --app shop:order")
def worker_(settings: Settings) -> None:
    """Fire timers as they fall due, until SIGTERM or Ctrl-C.

    Any number may run, on any hosts: each timer fires once.

    The first signal ends it after the batch in hand, with exit 0, and a second at once. It prints a
    line for each timer, or with --json only {fired}, when it ends.
    """
    fired = 0
    with _stop_on_signals() as stop, _showing_warnings():
        engine = engine_of(settings.journal())
        say(f"firing the timers of {settings.location()}; Ctrl-C stops it", err=True)
        for batch in worker.work(engine, stop):
            fired += len(batch.fired)
            for each in () if settings.as_json else batch.fired:
                _show(each, f"{local_time(engine.now())}  ")
    if settings.as_json:
        print_json({"fired": fired})


def _show(fired: Fired, when: str = "") -> None:
    say(when, label(fired.outcome), f"{fired.trigger} on {fired.stream}")


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """The first lets the batch in hand finish. A second acts as it would have."""
    stop = threading.Event()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        # This thread may have been interrupted while it held the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for number in before:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage(), err=True)


@contextmanager
def _showing_warnings() -> Iterator[None]:
    telemetry.logger().addHandler(handler := _Warnings(logging.WARNING))
    try:
        yield
    finally:
        telemetry.logger().removeHandler(handler)


@command("timers", "timers", "timers booking/42", "timers --limit 20")
@click.argument("stream", required=False, shell_complete=completions.streams)
@click.option("--limit", type=click.IntRange(1, 10**9), help="At most this many.")
def timers(settings: Settings, stream: str | None, limit: int | None) -> None:
    """List the timers that wait, soonest first.

    With --json: {timers: [{stream, trigger, due}]}.
    """
    journal = settings.journal()
    found, now = journal.timers(stream, limit=limit), engine_of(journal).now()
    if settings.as_json:
        print_json({"timers": found})
    elif found:
        rows = [(t.stream, t.trigger, local_time(t.due), how_soon(t.due, now)) for t in found]
        table(["stream", "trigger", "due", ""], rows)
    else:
        say("no timer waits")


def how_soon(due: datetime, now: datetime) -> str:
    if due > now:
        return f"in {span_text(due - now)}"
    return styled(f"overdue by {span_text(now - due)}", "red")
