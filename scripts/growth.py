"""The benchmark's costs that could outgrow their job: each at one size, and at ten times that."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

import races
from races import must, seconds

from inner_os import Journal, audit, load_machine
from inner_os.intake import import_log
from inner_os.journal.journal import engine_of

# Seconds, and if it is the point, bytes.
Cost = tuple[float | None, int | None]
Job = Callable[[Path, int], Cost]

DIARY = {
    "name": "diary",
    "states": ["open"],
    "initial": "open",
    "data": {"lines": []},
    "commands": {"add": {"text": "str"}},
    "transitions": [
        {"trigger": "add", "source": "open", "dest": None, "append": {"lines": "cmd.text"}}
    ],
}
NEW_EVENTS = 100


def _diary(path: Path, **more: object) -> Journal:
    path.with_suffix(".json").write_text(json.dumps(DIARY | more))
    journal = Journal(path)
    journal.define(path.with_suffix(".json"))
    return journal


def _each(call: Callable[[str, str, dict[str, str]], object], size: int) -> None:
    for number in range(size):
        must(call("diary/1", "add", {"text": f"{number:100}"}))


def appending(path: Path, size: int) -> Cost:
    with _diary(path) as journal:
        took = seconds(partial(_each, journal.submit, size))
    return took, path.stat().st_size


def proposing(path: Path, size: int) -> Cost:
    with _diary(path) as journal:
        return seconds(partial(_each, journal.propose, size)), None


def _among_people(work: Callable[[Journal], object], path: Path, size: int) -> Cost:
    with _diary(path, personal=True) as journal:
        with journal.transaction():
            for number in range(size):
                must(journal.submit(f"diary/{number}", "add", {"text": "x"}, key=f"k{number}"))
        return seconds(lambda: must(work(journal))), None


def parsing(path: Path, size: int) -> Cost:
    lines = [
        f"name: long\ninitial: s0\ndata: {{x: 0}}\nstates: {[f's{n}' for n in range(size + 1)]}"
    ]
    lines.append("transitions:")
    lines += (
        f"  - {{trigger: t{n}, source: s{n}, dest: s{n + 1}, conditions: [data.x < {n}], "
        f"set: {{x: data.x + {n}}}}}"
        for n in range(size)
    )
    (file := path.with_suffix(".yaml")).write_text("\n".join(lines))
    return seconds(partial(load_machine, file)), file.stat().st_size


def _tickets(location: str | Path, log: Path, streams: int) -> Journal:
    races.write_log(log, streams)
    journal = Journal(location)
    journal.define(races.DEFINITION)
    import_log(journal, "ticket", log)
    return journal


def verifying_what_is_new(path: Path, size: int) -> Cost:
    streams = max(size // len(races.LIFE), 10)
    with _tickets(path, path.with_suffix(".csv"), streams) as journal:
        kept = audit.checkpoint(journal)
        races.submit(journal, races.back_and_forth(range(10)), NEW_EVENTS)
        check = partial(audit.verify, journal, checkpoint=kept, only_new=True)
        return seconds(lambda: must(check().ok)), None


def log_after_a_long_read(path: Path, size: int) -> Cost:
    with _tickets(path, path.with_suffix(".csv"), 1) as journal, Journal(path) as reader:
        commands = races.back_and_forth(range(1))
        with engine_of(reader).read() as session:
            session.db.last_position()
            races.submit(journal, commands, size)
        races.submit(journal, commands, 10)
        return None, Path(f"{path}-wal").stat().st_size


def one_transaction(url: str, path: Path, size: int) -> Cost:
    location = f"{url}{'&' if '?' in url else '?'}schema=growth_{uuid4().hex[:8]}"
    with _tickets(location, path.with_suffix(".csv"), 1) as journal:

        def work() -> None:
            with journal.transaction():
                races.submit(journal, races.back_and_forth(range(1)), size)

        return seconds(work), None


def rows(postgres: str | None, folder: Path, streams: int) -> Iterator[list[str]]:
    # The smaller size, at the default of 10,000 streams.
    jobs: list[tuple[str, int, Job]] = [
        ("appending {} items of 100 bytes; the journal", 300, appending),
        ("{} proposals on one stream", 60, proposing),
        (f"verify --only-new, {NEW_EVENTS} events after {{}}", 50_000, verifying_what_is_new),
        ("counting {} people", 1000, partial(_among_people, lambda each: each.counts("diary"))),
        ("erasing one of {} people", 1000, partial(_among_people, lambda each: each.erase("0"))),
        ("parsing {} transitions; the file", 800, parsing),
        ("the WAL, after {} commands during one read", 1000, log_after_a_long_read),
    ]
    if postgres:
        jobs = [
            ("one PostgreSQL transaction of {} commands", 400, partial(one_transaction, postgres))
        ]
    for number, (name, usual, job) in enumerate(jobs):
        size = max(usual * streams // 10_000, 1)
        # Once unmeasured, for what a process does only the first time.
        _, *costs = (job(folder / f"growth{number}-{n}.db", n or 1) for n in (0, size, 10 * size))
        ratios = (
            f"{large / small:.1f}" for small, large in zip(*costs, strict=True) if small and large
        )
        yield [name.format(f"{size:,} and {10 * size:,}"), *map(_text, costs), ", ".join(ratios)]


def _text(cost: Cost) -> str:
    took, size = cost
    parts = f"{took:.3f} s" if took else "", f"{size / 1e6:.2f} MB" if size else ""
    return ", ".join(filter(None, parts))
