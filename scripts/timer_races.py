"""The benchmark's timers: an idle tick, a backlog, and how late an idle worker fires."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import races
from races import seconds

from inner_os import Journal
from inner_os.intake import import_log

OFFER = """
name: offer
states: [none, open, lapsed]
initial: none
data: {points: 0, note: ""}
commands: {open: {points: int, note: str}}
transitions:
  - {trigger: open, source: none, dest: open, set: {points: cmd.points, note: cmd.note}}
  - {trigger: lapse, source: open, dest: lapsed, after: 30d}
"""
ALARM = """
name: alarm
states: [none, set, rung]
initial: none
data: {rings: null}
commands: {set: {rings: datetime}}
transitions:
  - {trigger: set, source: none, dest: set, set: {rings: cmd.rings}}
  - {trigger: ring, source: set, dest: rung, due: data.rings}
"""
TICKS = 200


def rows(url: str | None, folder: Path, streams: int, rounds: int) -> Iterator[list[str]]:
    """Each journal is a file, or with a `url` a schema of that database."""
    names = (f"timers{number}" for number in count())
    (folder / "offer.yaml").write_text(OFFER)
    (folder / "alarm.yaml").write_text(ALARM)
    with ExitStack() as journals:

        def new() -> Journal:
            name, mark = next(names), "&" if url and "?" in url else "?"
            location = f"{url}{mark}schema={name}" if url else folder / f"{name}.db"
            journal = journals.enter_context(Journal(location))
            for definition in (races.DEFINITION, folder / "offer.yaml", folder / "alarm.yaml"):
                races.must(journal.define(definition))
            return journal

        yield ["work", "measured", "beside"]
        yield _backlog(new, folder, streams, rounds)
        few, many, sizes = new(), new(), (streams // 10, streams * 100)
        for journal, size in zip((few, many), sizes, strict=True):
            import_log(journal, "offer", _offers(folder, size, days_ago=20))
        idle = [[seconds(partial(_fire, each, 0)) for each in (few, many)] for _ in range(TICKS)]
        small, large = (median(side) * 1e6 for side in zip(*idle, strict=True))
        yield [
            f"a tick with nothing due and {sizes[1]:,} waiting",
            f"{large:,.0f} µs",
            f"with {sizes[0]:,}: {small:,.0f} µs ({large / small:.2f} times as long)",
        ]
        late = _lateness(many, 7 * rounds)
        yield [
            f"an idle worker's delay, of {len(late)} timers",
            f"at most {max(late) * 1e3:.0f} ms",
            f"median {median(late) * 1e3:.0f} ms",
        ]


def _fire(journal: Journal, expected: int) -> None:
    races.must(journal.tick() == expected)


def _offers(folder: Path, size: int, days_ago: int) -> Path:
    start = datetime.now(UTC) - timedelta(days=days_ago)
    with (path := folder / "offers.csv").open("w") as file:
        file.write("case,activity,timestamp,actor,points,note\n")
        for case in range(size):
            at = start + timedelta(days=1) * case / size
            file.write(f"{case},open,{at.isoformat()},ana,3,seen\n")
    return path


def _backlog(new: Callable[[], Journal], folder: Path, streams: int, rounds: int) -> list[str]:
    size = streams * len(races.LIFE)
    races.write_log(tickets := folder / "log.csv", streams)
    offers, times = _offers(folder, size, days_ago=40), []
    for _ in range(rounds):
        with new() as timed, new() as other:
            setting = seconds(partial(import_log, timed, "offer", offers))
            firing = seconds(partial(_fire, timed, size))
            times.append((firing, setting, seconds(partial(import_log, other, "ticket", tickets))))
    ours, *imports = (size / median(side) for side in zip(*times, strict=True))
    logs = "the rows that set them", "the benchmark's log"
    beside = (
        f"importing {log}: {rate:,.0f} ({ours / rate:.2f})"
        for log, rate in zip(logs, imports, strict=True)
    )
    return [f"firing {size:,} overdue timers", f"{ours:,.0f} a second", "; ".join(beside)]


def _lateness(journal: Journal, timers: int) -> list[float]:
    """Seconds from a due time until a reader sees the timer's result."""
    stop, late = threading.Event(), []
    (worker := threading.Thread(target=journal.work, args=[stop])).start()
    try:
        for number in range(timers):
            # Spread over the worker's pause.
            due = datetime.now(UTC) + timedelta(seconds=0.25 * (number + 1) / timers)
            races.must(journal.submit(stream := f"alarm/{number}", "set", {"rings": due}))
            while journal.state(stream).state != "rung":
                races.must(worker.is_alive())
                time.sleep(0.005)
            late.append((datetime.now(UTC) - due).total_seconds())
    finally:
        stop.set()
        worker.join()
    return late
