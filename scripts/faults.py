"""Break a journal's writers in many ways, and check that nothing is lost or half done.

LOCATION is a new file's path, the URL of a PostgreSQL database, in which schemas are made and
dropped, or the word "cluster". That starts a server with fsync on, and restarts it too.
"""

from __future__ import annotations

import os
import random
import signal
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import click
import fault_load as load
import fault_writers as lone
from cluster import Cluster, programs
from fault_callers import LOADS, connect
from fault_work import KINDS, Broken, demand, set_up

from inner_os import StoreError

# Each check reads the whole journal, so this many faults are followed by a new one.
PER_JOURNAL = 5
# It is given a location, and a tag for the ids that it uses.
Trial = Callable[[str, str, random.Random], None]


def signalled(kind: str, sent: signal.Signals, location: str, tag: str, rng: random.Random) -> None:
    ends_with = KeyboardInterrupt if sent == signal.SIGINT else None
    lone.in_a_writer(location, kind, tag, stop=(sent, rng.uniform(0, 0.02)), ends_with=ends_with)


def trials(
    location: str, cluster: Cluster | None, told: Counter[str]
) -> Iterator[tuple[str, int, Trial]]:
    """Each after its name, and how often it comes in a round. Slow ones come seldom."""
    for kind in KINDS:
        yield f"kill in mid-{kind}", 3, partial(signalled, kind, signal.SIGKILL)
        yield f"Ctrl-C in mid-{kind}", 1, partial(signalled, kind, signal.SIGINT)
    yield "forked writers", 1, lone.forked_writers
    yield "kill of a worker in mid-batch", 1, lone.killed_worker
    faults: list[tuple[str, int, load.Fault]] = [
        ("kill", 5, load.kill),
        ("Ctrl-C", 4, load.interrupt),
        ("held lock", 2, load.held_lock),
    ]
    if "://" in location:
        faults.append(("cut connections", 6, load.cut))
    if cluster:
        faults.append(("fast restart", 1, partial(load.restart, cluster, False)))
        faults.append(("server crash", 1, partial(load.restart, cluster, True)))
    for name, often, fault in faults:
        for callers in LOADS:
            yield f"{name} among {callers}", often, partial(load.under_load, callers, fault, told)


@contextmanager
def new_journal(location: str) -> Iterator[str]:
    """One in which a check fails is left to be looked at."""
    if "://" not in location:
        demand(not os.path.exists(location), f"{location} is there already")
        set_up(location)
        yield location
        for ending in ("", "-wal", "-shm", "-lock"):
            Path(location + ending).unlink(missing_ok=True)
        return
    url, schema = location.partition("&schema=")[0], f"faults_{uuid.uuid4().hex}"
    set_up(location := f"{url}{'?' * ('?' not in url)}&schema={schema}")
    yield location
    with closing(connect(location)) as connection:
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


def campaign(
    location: str, cluster: Cluster | None, size: int, only: str, rng: random.Random
) -> Iterator[str]:
    done, told = Counter[str](), Counter[str]()
    of_a_file = [] if "://" in location else [lone.full_disk, lone.bad_files]
    with new_journal(location) as journal:
        for fault in (lone.read_only, lone.closed_pipe, lone.clock_set_back, *of_a_file):
            if only in (name := fault.__name__.replace("_", " ")):
                fault(journal)
                done[name] += 1
    kinds = [each for each in trials(location, cluster, told) if only in each[0]]
    # Every kind comes once before any comes twice.
    most = max((often for _, often, _ in kinds), default=0)
    order = (each for turn in range(most) for each in kinds if turn < each[1])
    rest = enumerate(islice(cycle(order), max(size - done.total(), 0)), done.total() + 1)
    while some := list(islice(rest, PER_JOURNAL)):
        with new_journal(location) as journal:
            for number, (name, _, trial) in some:
                try:
                    trial(journal, f"f{number}", rng)
                except Broken as broken:
                    raise Broken(f"fault {number}, {name}: {broken}") from None
                done[name] += 1
                if number % 100 == 0:
                    click.echo(f"{number} of {size}", err=True)
    yield from (f"{times} x {name}" for name, times in done.items())
    writes = ", ".join(f"{times} {word}" for word, times in sorted(told.items()))
    yield f"{done.total()} faults. Writes under load: {writes or 'none'}"


def until_full(location: str) -> Iterator[str]:
    set_up(location)
    for kind in lone.FILLING:
        lone.in_a_writer(location, kind, f"full{kind}", ends_with=StoreError)
        yield f"a full disk in mid-{kind}"


@click.command(help=__doc__)
@click.argument("location")
@click.option("--faults", "size", default=200, type=click.IntRange(1))
@click.option("--only", default="", help="Only the kinds of fault whose names have this text.")
@click.option("--seed", default=1)
@click.option(
    "--fill", is_flag=True, help="Instead: fill an empty journal's disk. Use a small one."
)
def main(location: str, size: int, only: str, seed: int, fill: bool) -> None:
    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ExitStack() as stack:
        cluster = None
        if location == "cluster":
            if not (found := programs()):
                raise click.ClickException("PostgreSQL (initdb) is not installed")
            location = (cluster := stack.enter_context(Cluster(found, durable=True))).url()
        elif "://" not in location:
            location = os.path.abspath(location)
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        run = campaign(location, cluster, size, only, random.Random(seed))
        try:
            for survived in until_full(location) if fill else run:
                click.echo(f"ok: {survived}")
        except Broken as broken:
            raise click.ClickException(str(broken)) from None


if __name__ == "__main__":
    main()
