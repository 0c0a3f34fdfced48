"""Many callers at once: threads and tasks on SQLite, and processes on PostgreSQL."""

from __future__ import annotations

import asyncio
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path

import baseline
from races import ARGS, PAYLOAD, Race, Work, back_and_forth, must, new_journal, run, write_log

from inner_os import AsyncJournal, Journal

CALLERS, WRITERS = 32, 8
# The link's own work adds some tenths of a millisecond.
ROUND_TRIP = 0.0023
Submit = Callable[[str, str, baseline.Payload], object]


def _shares(callers: int, each: int) -> list[range]:
    return [range(number * each, (number + 1) * each) for number in range(callers)]


def _there_and_back(submit: Submit, cases: range) -> None:
    for command in islice(back_and_forth(cases), 2 * len(cases)):
        submit(*command, PAYLOAD)


def _ours(journal: Journal, case: str, trigger: str, _: object) -> None:
    must(journal.submit(f"ticket/{case}", trigger, ARGS, actor="ana"))


def _filled(location: str, log: Path, cases: int) -> None:
    write_log(log, cases)
    new_journal(location)
    run("ours", location, "import", "ticket", log)


def on_sqlite(folder: Path, streams: int) -> Iterator[Race]:
    shares = _shares(CALLERS, max(streams // 320, 1))
    cases = range(shares[-1].stop)
    _filled(path := str(folder / "callers.db"), folder / "callers.csv", len(cases))

    async def task(journal: AsyncJournal, own: range) -> None:
        for case, trigger in islice(back_and_forth(own), 2 * len(own)):
            must(await journal.submit(f"ticket/{case}", trigger, ARGS, actor="ana"))

    async def tasks() -> None:
        await asyncio.gather(*(task(awaited, own) for own in shares))

    with Journal(path) as journal, ThreadPoolExecutor(CALLERS) as pool, asyncio.Runner() as loop:
        work, awaited = partial(_there_and_back, partial(_ours, journal)), AsyncJournal(path)
        ways: dict[str, Work] = {
            "threads": lambda: list(pool.map(work, shares)),
            "asyncio tasks": lambda: loop.run(tasks()),
        }
        for name, ours in ways.items():
            runners: dict[str, Work] = {"ours": ours, "one caller": partial(work, cases)}
            yield Race(f"SQLite, {CALLERS} {name}", 2 * len(cases), runners)
        loop.run(awaited.close())


def on_postgres(url: str, folder: Path, streams: int) -> Iterator[Race]:
    import link
    import locked_row
    import psycopg

    shares = _shares(WRITERS, max(streams // 100, 1))
    _filled(url, log := folder / "log.csv", cases := shares[-1].stop)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA stock")
    run("stock", url, "import", log)
    for schema in ("plain", "fsm"):
        locked_row.create(url, schema, cases)
    with link.delayed(url, ROUND_TRIP) as far:
        for where, address in (("on loopback", url), (f"{_round_trip(far):.1f} ms away", far)):
            with multiprocessing.Pool(WRITERS, _connect, [address]) as pool:
                runners: dict[str, Work] = {
                    name: partial(pool.map, partial(_writer, name, address), shares, 1)
                    for name in ("ours", "stock", "plain SQL", "django-fsm-2")
                }
                yield Race(f"PostgreSQL, {WRITERS} writers {where}", 2 * cases, runners, 1)


def _round_trip(url: str) -> float:
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        started = time.perf_counter()
        for _ in range(100):
            connection.execute("SELECT 1")
        return (time.perf_counter() - started) * 10


@cache
def _connect(url: str) -> dict[str, Submit]:
    import locked_row

    return {
        "ours": partial(_ours, Journal(url)),
        "stock": partial(baseline.submit, baseline.application(url, create=False)),
        "plain SQL": locked_row.plain_sql(url),
        "django-fsm-2": locked_row.django_fsm(url),
    }


def _writer(name: str, url: str, cases: range) -> None:
    _there_and_back(_connect(url)[name], cases)
