"""The pieces of work that the benchmark times: ours first, then what it is set beside."""

from __future__ import annotations

import csv
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple

import baseline
import floor

from inner_os import Journal, load_machine
from inner_os.audit import verify
from inner_os.machine.decide import decide
from inner_os.machine.model import Command, Snapshot

HERE = Path(__file__).parent
DEFINITION = HERE / "ticket.yaml"
LIFE = ["open", "triage", "start", "resolve", *["reopen", "resolve"] * 3]
ARGS = {"points": 3, "note": "seen"}
PAYLOAD = {"actor": "ana", **ARGS}

Work = Callable[[], object]
Commands = Iterator[tuple[str, str]]

PROGRAMS: dict[str, list[object]] = {
    "ours": ["-m", "inner_os", "--db"],
    # Imported, not run: its events name their module, which must be the same in every process.
    "stock": ["-c", "import baseline; baseline.main()"],
    "tuned": ["-c", "import baseline; baseline.main()", "--tuned"],
    "floor": ["floor.py"],
}


class Race(NamedTuple):
    name: str
    operations: int
    runners: dict[str, Work]
    # Short work gets more turns, or one slow spell of the machine would decide its median.
    turns_a_round: int = 4


def command_line(program: str, *words: object) -> list[str]:
    return [sys.executable, *map(str, (*PROGRAMS[program], *words))]


def run(program: str, *words: object) -> None:
    subprocess.run(command_line(program, *words), cwd=HERE, check=True, stdout=subprocess.DEVNULL)


def seconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def must(outcome: object) -> None:
    if not outcome:
        raise RuntimeError(f"the benchmark's work failed: {outcome}")


def write_log(path: Path, streams: int) -> None:
    start = datetime(2024, 1, 1, tzinfo=UTC)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["case", "activity", "timestamp", "actor", "points", "note"])
        for case in range(streams):
            for minute, trigger in enumerate(LIFE, case):
                at = (start + timedelta(minutes=minute)).isoformat()
                rows.writerow([case, trigger, at, "ana", *ARGS.values()])


def new_journal(location: str | Path) -> None:
    with Journal(location) as journal:
        journal.define(DEFINITION)


def back_and_forth(cases: range) -> Commands:
    """Commands that always apply to these tickets."""
    return cycle([(str(n), trigger) for trigger in ("reopen", "resolve") for n in cases])


def submit(journal: Journal, commands: Commands, number: int) -> None:
    for case, trigger in islice(commands, number):
        must(journal.submit(f"ticket/{case}", trigger, ARGS, actor="ana"))


def on_sqlite(folder: Path, streams: int, rounds: int) -> Iterator[Race]:
    events = streams * len(LIFE)
    write_log(log := folder / "log.csv", streams)
    for number in range(rounds):
        new_journal(folder / f"ours{number}.db")

    def importing(program: str, numbers: Iterator[int]) -> None:
        machine = ["ticket"] if program == "ours" else []
        run(program, folder / f"{program}{next(numbers)}.db", "import", *machine, log)

    yield Race(
        "import, whole process", events, {p: partial(importing, p, count()) for p in PROGRAMS}, 1
    )
    db = {program: str(folder / f"{program}0.db") for program in PROGRAMS}
    yield Race("replay, whole process", events, {p: partial(run, p, db[p], "replay") for p in db})
    for number in range(rounds):
        new_journal(folder / f"ours{rounds + number}.db")
    beside: dict[str, Work] = {
        "ours": partial(run, "ours", db["ours"], "verify"),
        "our import": partial(importing, "ours", count(rounds)),
    }
    yield Race("verify, whole process", events, beside, 1)
    with Journal(db["ours"]) as journal:
        hashing = partial(floor.read_and_hash, db["ours"])
        yield Race("verify", events, {"ours": lambda: must(verify(journal).ok), "floor": hashing})
        yield from _single_commands(journal, db, streams)


def _single_commands(journal: Journal, db: dict[str, str], streams: int) -> Iterator[Race]:
    batch = streams // 10
    due = {program: back_and_forth(range(streams - 1)) for program in db}
    apps = {
        name: baseline.application(db[name], tuned=name == "tuned") for name in ("stock", "tuned")
    }

    def theirs(name: str) -> None:
        for command in islice(due[name], batch):
            baseline.submit(apps[name], *command, PAYLOAD)

    def appends() -> None:
        for case in range(batch):
            floor.append(bare, str(case), PAYLOAD)

    with closing(floor.connect(db["floor"])) as bare:
        runners: dict[str, Work] = {
            "ours": partial(submit, journal, due["ours"], batch),
            **{name: partial(theirs, name) for name in apps},
            "floor": appends,
        }
        yield Race("one durable command", batch, runners)

    long = back_and_forth(range(streams - 1, streams))
    with journal.transaction():
        submit(journal, long, streams * len(LIFE))
    runners = {"ours": partial(submit, journal, long, batch), "a short stream": runners["ours"]}
    yield Race(f"a command on a stream of {streams * len(LIFE):,}", batch, runners)

    def processes(program: str) -> None:
        for case, trigger in islice(due[program], 5):
            ours = [f"ticket/{case}", trigger, "points=3", "note=seen"]
            run(program, db[program], "submit", *(ours if program == "ours" else [case, trigger]))

    yield Race("submit, whole process", 5, {p: partial(processes, p) for p in ("ours", "stock")})


def in_memory(decisions: int) -> Race:
    machine = load_machine(DEFINITION)
    instance = Snapshot("working", 3, dict(ARGS))
    command = Command("resolve", ARGS, "ana", datetime.now(UTC))

    def ours() -> None:
        for _ in range(decisions):
            decide(machine, "ticket/1", instance, command)

    def theirs() -> None:
        for _ in range(decisions):
            baseline.decide("working", "resolve", PAYLOAD)

    return Race("deciding in memory", decisions, {"ours": ours, "transitions": theirs})
