"""Time Inner OS beside other builds of the same work. docs/performance.md has the method."""

from __future__ import annotations

import compileall
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from statistics import median

import caller_races
import chart_race
import click
import growth
import proof_times
import query_races
import races
import subscriber_race
import timer_races

import inner_os


def side_by_side(entries: Iterable[races.Race], rounds: int) -> Iterator[list[str]]:
    yield ["work", "ours, µs each", "others, µs each (how many times as fast we are)"]
    for race in entries:
        # In turns, so that a slow spell of the machine falls on all.
        turns = range(rounds * race.turns_a_round)
        times = [[races.seconds(work) for work in race.runners.values()] for _ in turns]
        ours, *theirs = (median(side) * 1e6 / race.operations for side in zip(*times, strict=True))
        names = list(race.runners)[1:]
        others = (f"{n} {t:,.1f} ({t / ours:.2f})" for n, t in zip(names, theirs, strict=True))
        yield [race.name, f"{ours:,.1f}", "; ".join(others)]


def at_scale(folder: Path, streams: int) -> Iterator[list[str]]:
    sizes = streams, 10 * streams
    yield ["command", *(f"{size * len(races.LIFE):,} events" for size in sizes), "ratio"]
    for size in sizes:
        races.write_log(folder / f"{size}.csv", size)
        races.new_journal(folder / f"{size}.db")
    for line in ("import ticket {}.csv", "replay", "verify", "export {}.jsonl", "report {}.html"):
        costs = [_cost(folder, f"{size}.db", *line.format(size).split()) for size in sizes]
        cells = (f"{took:.1f} s, {megabytes:.0f} MB" for took, megabytes in costs)
        yield [line.split()[0], *cells, f"{costs[1][0] / costs[0][0]:.1f}"]


def _cost(folder: Path, *words: str) -> tuple[float, float]:
    started = time.perf_counter()
    child = subprocess.Popen(
        races.command_line("ours", *words), cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    races.must(status == 0)
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


@click.command(help=__doc__)
@click.option("--streams", default=10_000, type=click.IntRange(10), help="Each has ten events.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="The median is reported.")
@click.option("--folder", type=click.Path(file_okay=False), help="On the disk to measure.")
@click.option("--postgres", metavar="URL", help="Instead: eight writers on this empty database.")
@click.option(
    "--scale", is_flag=True, help="Instead: costs at ten times the size, on either store."
)
@click.option("--deciding", is_flag=True, help="Instead: only the races in memory.")
@click.option("--timers", is_flag=True, help="Instead: timers, on SQLite or with --postgres.")
@click.option("--proofs", is_flag=True, help="Instead: `prove` beside `check`.")
@click.option(
    "--queries", is_flag=True, help="Instead: pages of find and pending, on either store."
)
@click.option("--subscribers", is_flag=True, help="Instead: catching up, on either store.")
def main(
    streams: int,
    rounds: int,
    folder: str | None,
    postgres: str | None,
    scale: bool,
    deciding: bool,
    timers: bool,
    proofs: bool,
    queries: bool,
    subscribers: bool,
) -> None:
    # An installed package has its bytecode, and a checkout may not.
    package = Path(inner_os.__file__).parent
    for source in (races.HERE, package, package / "aggregates", package / "projections"):
        compileall.compile_dir(source, quiet=2)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name).resolve()
        rows: Iterable[list[str]]
        if scale:
            whole = (
                at_scale(scratch, streams)
                if not postgres
                else [["work", "once", "ten times", "ratio"]]
            )
            rows = chain(whole, growth.rows(postgres, scratch, streams))
        elif proofs:
            rows = proof_times.rows(scratch, rounds)
        elif timers:
            rows = timer_races.rows(postgres, scratch, streams, rounds)
        elif queries:
            rows = query_races.rows(postgres, scratch, streams, rounds)
        elif subscribers:
            rows = subscriber_race.rows(postgres, scratch, streams, rounds)
        elif postgres:
            rows = side_by_side(caller_races.on_postgres(postgres, scratch, streams), rounds)
        else:
            alone = races.on_sqlite(scratch, streams, rounds)
            stored = () if deciding else chain(alone, caller_races.on_sqlite(scratch, streams))
            laps = max(streams // 100, 1)
            in_memory = races.in_memory(streams * len(races.LIFE)), chart_race.race(laps)
            rows = side_by_side(chain(stored, in_memory), rounds)
        for number, row in enumerate(rows):
            click.echo(f"| {' | '.join(row)} |" + ("" if number else "\n|" + "---|" * len(row)))


if __name__ == "__main__":
    main()
