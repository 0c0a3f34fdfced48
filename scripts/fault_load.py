"""Faults under load: what is done to busy callers, and what must hold of what they were told."""

from __future__ import annotations

import logging
import os
import random
import signal
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import NamedTuple, NoReturn

from cluster import Cluster
from fault_callers import IN_DOUBT, LOADS, NOT_STORED, STORED, Callers, connect
from fault_work import check_sound, demand, versions

from inner_os import Journal

# Callers who have not ended by then are taken to hang.
PATIENCE = 60
SHORT_TIMEOUT = 0.15


class Blow(NamedTuple):
    """The callers use `location`. `strike` is given their process."""

    location: str
    strike: Callable[[int], object]
    timeout: float = 2 * PATIENCE
    is_fatal: bool = False


Fault = Callable[[str, random.Random], AbstractContextManager[Blow]]


@contextmanager
def kill(location: str, rng: random.Random) -> Iterator[Blow]:
    yield Blow(location, lambda child: os.kill(child, signal.SIGKILL), is_fatal=True)


@contextmanager
def interrupt(location: str, rng: random.Random) -> Iterator[Blow]:
    def strike(child: int) -> None:
        for _ in range(3):
            os.kill(child, signal.SIGINT)
            time.sleep(rng.uniform(0.005, 0.02))

    yield Blow(location, strike)


@contextmanager
def held_lock(location: str, rng: random.Random) -> Iterator[Blow]:
    """For about as long as the callers will wait, so that some give up just as it comes."""

    def strike(_: int) -> None:
        with Journal(location) as journal, journal.transaction():
            time.sleep(SHORT_TIMEOUT * rng.uniform(0.8, 2))

    yield Blow(location, strike, SHORT_TIMEOUT)


@contextmanager
def cut(location: str, rng: random.Random) -> Iterator[Blow]:
    """Before a request or an answer, within it, or just after."""
    from link import breakable

    url, _, schema = location.partition("&schema=")
    with breakable(url) as (linked, cut_after):
        where = rng.randrange(12), rng.choice([0, rng.random(), 1])
        yield Blow(f"{linked}&schema={schema}", lambda _: cut_after(*where))


@contextmanager
def restart(cluster: Cluster, crash: bool, location: str, rng: random.Random) -> Iterator[Blow]:
    def strike(_: int) -> None:
        cluster.stop(crash=crash)
        cluster.start()

    yield Blow(location, strike)


def under_load(
    load: str, fault: Fault, totals: Counter[str], location: str, tag: str, rng: random.Random
) -> None:
    with closing(connect(location)) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS claims (name text)")
    # Also so that the table is on disk before a crash.
    with Journal(location) as journal:
        journal.note("notes:faults", tag)
    with fault(location, rng) as blow:
        reader, writer = os.pipe()
        callers = Callers(blow.location, tag, blow.timeout, writer, rng.random())
        if not (child := os.fork()):
            _run(load, callers)
        os.close(writer)
        told, status = _told(child, reader, blow, rng)
    demand(status != -signal.SIGALRM, "a caller hangs")
    demand(status == (-signal.SIGKILL if blow.is_fatal else 0), f"the callers ended with {status}")
    totals.update(told.values())
    with Journal(location) as journal:
        # With the lock, since a server may still be committing for a caller who has gone.
        with journal.transaction():
            _check(journal, location, tag, told)
        check_sound(journal)


def _run(load: str, callers: Callers) -> NoReturn:
    def fail(*_: object) -> NoReturn:
        traceback.print_exc()
        os._exit(1)

    try:
        # Workers warn that the journal cannot be used.
        logging.disable(logging.WARNING)
        threading.excepthook = fail
        signal.signal(signal.SIGTERM, lambda *_: setattr(callers, "is_ending", True))
        signal.alarm(PATIENCE)
        LOADS[load](callers)
    except BaseException:
        fail()
    os._exit(0)


def _told(child: int, reader: int, blow: Blow, rng: random.Random) -> tuple[dict[str, str], int]:
    with open(reader) as lines:
        try:
            # After a few, so that the fault falls in the work and not in starting up.
            said = [lines.readline() for _ in range(rng.randint(3, 12))]
            time.sleep(rng.uniform(0, 0.01))
            blow.strike(child)
        finally:
            os.kill(child, signal.SIGTERM)
        said += lines
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return dict(map(str.split, filter(None, said))), status


def _check(journal: Journal, location: str, tag: str, told: dict[str, str]) -> None:
    counters, offers = versions(journal, "counter", tag), versions(journal, "offer", tag)
    stored = counters | offers
    for name, word in told.items():
        demand(word != STORED or name in stored, f"{name} was acknowledged, and is lost")
        demand(word != NOT_STORED or name not in stored, f"{name} failed, and is stored")
    for name, version in counters.items():
        demand(version == 1 + name.endswith("twice"), f"{name} is half stored, or stored again")
    approved = {p.stream for p in journal.proposals() if p.status == "approved"}
    demand(
        {stream for stream in approved if stream.startswith(f"counter/{tag}-")}
        == {f"counter/{name}" for name in counters if name.endswith("gated")},
        "an approval and its change have come apart",
    )
    with closing(connect(location)) as connection:
        rows = connection.execute(f"SELECT name FROM claims WHERE name LIKE '{tag}-%'").fetchall()
    demand(
        sorted(name for (name,) in rows) == sorted(n for n in counters if n.endswith("claimed")),
        "an application's row and its command have come apart",
    )

    def received() -> int:
        return sum(versions(journal, "counter", f"{tag}sum").values())

    passed = sum(name.endswith("pass") for name in counters)
    lapsed = sum(offers.values()) - len(offers)
    demand(received() == passed + lapsed, "a command and the one that it sent have come apart")
    journal.tick()
    demand(
        received() == passed + len(offers) and set(versions(journal, "offer", tag).values()) <= {2},
        "a timer was lost, or fired twice",
    )
    for name, word in told.items():
        if word == IN_DOUBT and name.endswith("add"):
            again = journal.submit(f"counter/{name}", "add", actor="ana", key=name)
            demand(again.version == 1, f"{name} was repeated with its key, and applied twice")
