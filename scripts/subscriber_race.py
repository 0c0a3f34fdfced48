"""The benchmark's subscriber: it catches up one event at a time and in batches."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

import click
import races

from inner_os import Journal
from inner_os.intake import import_log

# One at a time, the rate is steady, and the whole journal would take minutes.
MOST_SINGLE = 2000


def microseconds(journal: Journal, batch: int | None, total: int) -> float:
    """For each event, from asking for the name to storing the last position."""
    started = time.perf_counter()
    if batch is None:
        total = min(total, MOST_SINGLE)
        seen = sum(1 for _ in islice(journal.subscribe("race", wait=False), total))
    else:
        seen = sum(map(len, journal.subscribe("race", wait=False, batch=batch)))
    took = time.perf_counter() - started
    races.must(seen == total and journal.unsubscribe("race"))
    return took * 1e6 / total


def rows(url: str | None, folder: Path, streams: int, rounds: int) -> Iterator[list[str]]:
    sizes = None, 100, 1000
    with Journal(url or folder / "subscribers.db") as journal:
        if next(journal.events(), None):
            raise click.UsageError("that journal is not empty")
        races.must(journal.define(races.DEFINITION))
        races.write_log(log := folder / "log.csv", streams)
        import_log(journal, "ticket", log)
        total = sum(1 for _ in journal.events())
        # In turns, so that a slow spell of the machine falls on all.
        times = [[microseconds(journal, size, total) for size in sizes] for _ in range(rounds)]
    medians = [median(side) for side in zip(*times, strict=True)]
    yield ["batch", "µs for each event", "times the rate of one at a time"]
    for size, each in zip(sizes, medians, strict=True):
        yield [str(size or "none"), f"{each:,.1f}", f"{medians[0] / each:.1f}"]
