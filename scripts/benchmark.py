"""Time Inner OS beside scripts/baseline.py. docs/performance.md explains each row."""

from __future__ import annotations

import csv
import hashlib
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count, cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

import baseline
import click

from inner_os import Journal, load_machine
from inner_os.audit import verify
from inner_os.machine.decide import decide
from inner_os.machine.model import Command, Snapshot

HERE = Path(__file__).parent
LIFE = ["open", "triage", "start", "resolve", *["reopen", "resolve"] * 3]
ARGS = {"points": 3, "note": "seen"}
PAYLOAD = {"actor": "ana", **ARGS}
Work = Callable[[], object]


class Race(NamedTuple):
    name: str
    against: str
    operations: int
    ours: Work
    theirs: Work


def write_log(path: Path, streams: int) -> None:
    start = datetime(2024, 1, 1, tzinfo=UTC)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["case", "activity", "timestamp", "actor", "points", "note"])
        for case in range(streams):
            for minute, trigger in enumerate(LIFE, case):
                at = (start + timedelta(minutes=minute)).isoformat()
                rows.writerow([case, trigger, at, "ana", *ARGS.values()])


def run_ours(db: Path, *words: object) -> None:
    _run("-m", "inner_os", "--db", db, *words)


def run_stock(db: Path, *words: object) -> None:
    # Imported, not run: its events name their module, which must be the same in every process.
    _run("-c", "import baseline; baseline.main()", db, *words)


def _run(*words: object) -> None:
    command = [sys.executable, *map(str, words)]
    subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.DEVNULL)


def back_and_forth(cases: int) -> Iterator[tuple[str, str]]:
    """Commands that always apply to the first `cases` tickets."""
    return cycle([(str(n), trigger) for trigger in ("reopen", "resolve") for n in range(cases)])


def must(outcome: object) -> None:
    if not outcome:
        raise RuntimeError(f"the benchmark's work failed: {outcome}")


def import_race(folder: Path, streams: int) -> Race:
    write_log(log := folder / "log.csv", streams)
    rounds = count(), count()

    def ours() -> None:
        # Defining is timed too, in this process; it takes a few milliseconds.
        with Journal(db := folder / f"ours{next(rounds[0])}.db") as journal:
            journal.define(HERE / "ticket.yaml")
        run_ours(db, "import", "ticket", log)

    def theirs() -> None:
        run_stock(folder / f"stock{next(rounds[1])}.db", "import", log)

    return Race("import, whole process", "stock", streams * len(LIFE), ours, theirs)


def reading_races(ours: Path, stock: Path, events: int) -> Iterator[Race]:
    replays = lambda: run_ours(ours, "replay"), lambda: run_stock(stock, "replay")
    yield Race("replay, whole process", "stock", events, *replays)

    def verified() -> None:
        with Journal(ours) as journal:
            must(verify(journal).ok)

    def floor() -> None:
        with closing(sqlite3.connect(ours)) as database:
            for row in database.execute("SELECT * FROM stored_events ORDER BY position"):
                hashlib.sha256(row[5] + row[4]).digest()

    yield Race("verify", "reading and hashing", events, verified, floor)


def writing_races(ours: Path, stock: Path, streams: int) -> Iterator[Race]:
    cases = streams // 10
    mine, theirs = back_and_forth(streams - 1), back_and_forth(streams - 1)
    app = baseline.application(str(stock))
    with Journal(ours) as journal:

        def submit(commands: Iterator[tuple[str, str]], number: int = cases) -> None:
            for _ in range(number):
                case, trigger = next(commands)
                must(journal.submit(f"ticket/{case}", trigger, ARGS, actor="ana"))

        def submit_stock() -> None:
            for _ in range(cases):
                baseline.submit(app, *next(theirs), PAYLOAD)

        yield Race("one durable command", "stock", cases, lambda: submit(mine), submit_stock)

        long = ((str(streams - 1), trigger) for trigger in cycle(["reopen", "resolve"]))
        with journal.transaction():
            submit(long, streams * len(LIFE))
        name = f"a command on a stream of {streams * len(LIFE):,}"
        yield Race(name, "a short stream", cases, lambda: submit(long), lambda: submit(mine))

    def process() -> None:
        case, trigger = next(mine)
        run_ours(ours, "submit", f"ticket/{case}", trigger, "points=3", "note=seen")

    stock_process = lambda: run_stock(stock, "submit", *next(theirs))  # noqa: E731
    yield Race("submit, whole process", "stock", 1, process, stock_process)


def deciding_race(decisions: int) -> Race:
    machine = load_machine(HERE / "ticket.yaml")
    instance = Snapshot("working", 3, dict(ARGS))
    command = Command("resolve", ARGS, "ana", datetime.now(UTC))

    def ours() -> None:
        for _ in range(decisions):
            decide(machine, "ticket/1", instance, command)

    def theirs() -> None:
        for _ in range(decisions):
            baseline.decide("working", "resolve", PAYLOAD)

    return Race("deciding in memory", "transitions", decisions, ours, theirs)


def races(folder: Path, streams: int) -> Iterator[Race]:
    yield import_race(folder, streams)
    ours, stock = folder / "ours0.db", folder / "stock0.db"
    yield from reading_races(ours, stock, streams * len(LIFE))
    yield from writing_races(ours, stock, streams)
    yield deciding_race(streams * len(LIFE))


def seconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@click.command()
@click.option("--streams", default=10_000, type=click.IntRange(10), help="Each has ten events.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="The median is reported.")
@click.option("--folder", type=click.Path(file_okay=False), help="On the disk to measure.")
def main(streams: int, rounds: int, folder: str | None) -> None:
    click.echo(
        "| work | ours, µs each | beside | theirs, µs each | our speed |\n" + "|---" * 5 + "|"
    )
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for race in races(Path(scratch).resolve(), streams):
            # In turns, so that a slow spell of the machine falls on both.
            times = [(seconds(race.ours), seconds(race.theirs)) for _ in range(rounds)]
            ours, theirs = (
                median(side) * 1e6 / race.operations for side in zip(*times, strict=True)
            )
            cells = (
                race.name,
                f"{ours:,.1f}",
                race.against,
                f"{theirs:,.1f}",
                f"{theirs / ours:.2f}",
            )
            click.echo(f"| {' | '.join(cells)} times |")


if __name__ == "__main__":
    main()
