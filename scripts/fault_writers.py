"""Faults of a lone writer, its process and its files."""

from __future__ import annotations

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from fault_work import KINDS, check_commands, check_sound, commands, demand, versions

from inner_os import Journal, Proposed, StoreError
from inner_os.events import codec
from inner_os.intake import import_log
from inner_os.journal import clock
from inner_os.journal import writer as journal_writer

# Over two of a worker's batches.
TIMERS = 1100
FORKED_COMMANDS = 15
NOBODY = 65534
# Quickest first: the others then meet a disk that is nearly full.
FILLING = ("import", "command", "approval")


def in_a_writer(
    location: str,
    kind: str,
    tag: str,
    *,
    prepare: Callable[[], object] = lambda: None,
    ends_with: type[BaseException] | None = None,
    stop: tuple[signal.Signals, float] | None = None,
) -> None:
    """Run work in a child until a signal or a fault ends it, then check what it left."""
    work, check = KINDS[kind]
    reader, writer = os.pipe()
    if not (child := os.fork()):
        status = 1
        try:
            prepare()
            with Journal(location) as journal:
                for name in work(journal, tag):
                    os.write(writer, f"{name}\n".encode())
        except BaseException as error:
            if ends_with and isinstance(error, ends_with):
                status = 0
            else:
                traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writer)
    with open(reader) as lines:
        # After the first, so that the signal falls in the work and not in starting up.
        acknowledged = lines.readline().split()
        if stop:
            time.sleep(stop[1])
            # Python drops a Ctrl-C that falls in a finaliser, and a person would press it again.
            again = threading.Timer(5, os.kill, (child, stop[0]))
            os.kill(child, stop[0])
            again.start()
        acknowledged += lines.read().split()
        if stop:
            again.cancel()
            again.join()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    demand(status == (0 if ends_with else -signal.SIGKILL), f"the writer ended with {status}")
    with Journal(location) as journal:
        # A server may still be committing for the dead writer. This waits for its lock.
        with journal.transaction():
            pass
        check(journal, tag, acknowledged)
        check_sound(journal)


def killed_worker(location: str, tag: str, rng: random.Random) -> None:
    """A worker dies among overdue timers, which each send a command. Two others take over."""
    rows = (f"{tag}-{number},open,2001-01-01,{tag}-sum\n" for number in range(TIMERS))
    Path("log.csv").write_text("case,activity,timestamp,counter\n" + "".join(rows))
    with Journal(location) as journal:
        import_log(journal, "offer", "log.csv")

    def work(dies_at: int | None) -> None:
        # A kill from outside could come when the work is over. This one is in a transaction.
        hashed, event_hash = count(1), codec.event_hash

        def hash_or_die(*parts: Any) -> bytes:
            if next(hashed) == dies_at:
                os.kill(os.getpid(), signal.SIGKILL)
            return event_hash(*parts)

        vars(journal_writer)["event_hash"] = hash_or_die
        with Journal(location) as journal:
            journal.tick()

    def progress() -> tuple[int, int]:
        with Journal(location) as journal:
            lapsed = sum(versions(journal, "offer", tag).values()) - TIMERS
            return lapsed, versions(journal, "counter", tag).get(f"{tag}-sum", 0)

    _, status = os.waitpid(forked(partial(work, rng.randint(1, 2 * TIMERS))), 0)
    demand(os.waitstatus_to_exitcode(status) == -signal.SIGKILL, "the worker was not killed")
    fired, sent = progress()
    demand(fired == sent, "a timer and the command that it sent have come apart")
    for child in [forked(partial(work, None)) for _ in range(2)]:
        os.waitpid(child, 0)
    demand(progress() == (TIMERS, TIMERS), "a timer was lost, or fired twice")
    with Journal(location) as journal:
        check_sound(journal)


def forked_writers(location: str, tag: str, rng: random.Random) -> None:
    """Children use the journal that they inherit, or their own. The parent closes its, or dies."""
    reader, writer = os.pipe()
    pause, dies = rng.uniform(0, 0.05), rng.random() < 0.5

    def child(journal: Journal, name: str) -> None:
        for done in islice(commands(journal, name), FORKED_COMMANDS):
            os.write(writer, f"{done}\n".encode())
            time.sleep(0.002)

    def parent() -> None:
        with Journal(location) as journal:
            next(commands(journal, f"{tag}-parent"))
            forked(lambda: child(journal, f"{tag}-inherited"))
            forked(lambda: child(Journal(location), f"{tag}-own"))
            time.sleep(pause)
            if dies:
                os.kill(os.getpid(), signal.SIGKILL)

    os.waitpid(forked(parent), 0)
    os.close(writer)
    with open(reader) as lines:
        acknowledged = lines.read().split()
    demand(len(acknowledged) == 2 * FORKED_COMMANDS, "a forked writer failed")
    with Journal(location) as journal:
        check_commands(journal, tag, acknowledged)
        check_sound(journal)


def forked(work: Callable[[], None]) -> int:
    """The child ends without closing anything, as `multiprocessing`'s do."""
    if not (child := os.fork()):
        try:
            work()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    return child


def full_disk(location: str) -> None:
    room = os.path.getsize(location) // 2 + 200_000
    for kind in FILLING:
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))  # noqa: E731
        in_a_writer(location, kind, f"full{kind}", prepare=limit, ends_with=StoreError)


def read_only(location: str) -> None:
    if "://" in location:
        prepare = lambda: os.environ.update(PGOPTIONS="-c default_transaction_read_only=on")  # noqa: E731
        in_a_writer(location, "command", "readonly", prepare=prepare, ends_with=StoreError)
        return
    os.chmod(shutil.copy(location, "locked.db"), 0o444)
    os.chmod(".", 0o755)
    # Root writes to anything.
    prepare = lambda: os.setuid(NOBODY) if os.geteuid() == 0 else None  # noqa: E731
    in_a_writer("locked.db", "command", "readonly", prepare=prepare, ends_with=StoreError)


def bad_files(location: str) -> None:
    whole = Path(location).read_bytes()
    for content in (whole[: len(whole) // 2], whole[:100], b"name,age\n" * 999):
        Path("bad.db").write_bytes(content)
        for line in ("verify", "submit counter/1 add", "list counter"):
            ran = subprocess.run([*inner_os("bad.db"), *line.split()], capture_output=True)
            demand(ran.returncode == 4, f"{line} on a bad file ended with {ran.returncode}")
        demand(Path("bad.db").read_bytes() == content, "a bad file was written to")


def closed_pipe(location: str) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    line = [*inner_os(location), "submit", "counter/piped-1", "add"]
    ran = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    demand((ran.returncode, ran.stderr) == (141, b""), f"a closed pipe gave {ran.stderr!r}")
    with Journal(location) as journal:
        demand(versions(journal, "counter", "piped") == {"piped-1": 1}, "the command is lost")


def clock_set_back(location: str) -> None:
    with Journal(location) as journal:
        asked = journal.submit("counter/piped-1", "gated", actor="ana")
        assert isinstance(asked, Proposed)
        true_clock, clock.now = clock.now, lambda: datetime(2001, 1, 1, tzinfo=UTC)
        try:
            demand(journal.approve(asked.proposal, actor="bo"), "an approval was refused")
            demand(journal.submit("counter/piped-1", "add"), "a command was refused")
        finally:
            clock.now = true_clock
        check_sound(journal)


def inner_os(location: str) -> list[str]:
    return [sys.executable, "-m", "inner_os", "--db", location]
