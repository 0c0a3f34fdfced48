"""Break a journal's writers in many ways, and check that nothing is lost or half done.

LOCATION is a new file's path, or the URL of an empty PostgreSQL database.
"""

from __future__ import annotations

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import click

from inner_os import Journal, Proposed, StoreError
from inner_os.audit import verify
from inner_os.events import codec
from inner_os.intake import import_log
from inner_os.journal import clock
from inner_os.journal import writer as journal_writer

COUNTER = """
name: {name}
personal: {personal}
states: [open]
initial: open
data: {{n: 0}}
transitions:
  - {{trigger: add, source: open, dest: null, set: {{n: data.n + 1}}}}
  - {{trigger: gated, source: open, dest: null, set: {{n: data.n + 1}}, approval: true}}
"""
OFFER = """
name: offer
states: [new, open, lapsed]
initial: new
data: {counter: ""}
commands: {open: {counter: str}}
transitions:
  - {trigger: open, source: new, dest: open, set: {counter: cmd.counter}}
  - trigger: lapse
    source: open
    dest: lapsed
    after: 1h
    send: [{to: "'counter/' + data.counter", trigger: add}]
"""
# Over two of a worker's batches.
TIMERS = 1100
IMPORTED_CASES, IMPORTED_ROWS = 20, 5
FORKED_COMMANDS = 15
NOBODY = 65534
# Quickest first: the others then meet a disk that is nearly full.
FILLING = ("import", "command", "approval")

# Work goes on for ever, and yields a stream's id once the journal has acknowledged it.
Work = Callable[[Journal, str], Iterator[str]]
Check = Callable[[Journal, str, list[str]], None]


class Broken(Exception):
    pass


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def versions(journal: Journal, machine: str, tag: str) -> dict[str, int]:
    found = ((each.stream.partition("/")[2], each.version) for each in journal.instances(machine))
    return {name: version for name, version in found if name.startswith(f"{tag}-")}


def commands(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        with journal.transaction():
            for half in "ab":
                journal.submit(f"counter/{tag}-{number}", "add", key=f"{tag}-{number}{half}")
        yield f"{tag}-{number}"


def check_commands(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    stored = versions(journal, "counter", tag)
    demand(stored.keys() >= set(acknowledged), "an acknowledged command is lost")
    demand(set(stored.values()) <= {2}, "half of a transaction is stored")
    for name in stored:
        again = journal.submit(f"counter/{name}", "add", key=f"{name}a")
        demand(getattr(again, "repeat", False), "a retry was applied again")


def approvals(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        asked = journal.submit(f"counter/{tag}-{number}", "gated", actor="ana")
        assert isinstance(asked, Proposed)
        journal.approve(asked.proposal, actor="bo")
        yield f"{tag}-{number}"


def check_approvals(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    changed = versions(journal, "counter", tag).keys()
    demand(changed >= set(acknowledged), "an acknowledged approval is lost")
    # The one after the last acknowledged is the one that was under way.
    name = f"{tag}-{len(acknowledged)}"
    approved = any(p.status == "approved" for p in journal.proposals(f"counter/{name}"))
    demand(approved == (name in changed), "an approval and its change have come apart")


def imports(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        rows = [f"{tag}-{number}-{case},add\n" for case in range(IMPORTED_CASES)] * IMPORTED_ROWS
        Path("log.csv").write_text("case,activity\n" + "".join(rows))
        import_log(journal, "counter", "log.csv")
        yield f"{tag}-{number}"


def check_imports(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    rows, whole = sum(versions(journal, "counter", tag).values()), IMPORTED_CASES * IMPORTED_ROWS
    demand(rows >= whole * len(acknowledged), "an acknowledged import is lost")
    demand(rows % whole == 0, "part of an import is stored")


def erasures(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        journal.submit(f"diary/{tag}-{number}", "add")
        journal.erase(f"{tag}-{number}")
        yield f"{tag}-{number}"


def check_erasures(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    keyed = {person for person in journal.people() if person.startswith(f"{tag}-")}
    demand(not keyed & set(acknowledged), "an erased person is back")
    demand(keyed == versions(journal, "diary", tag).keys(), "a person is half erased")


KINDS: dict[str, tuple[Work, Check]] = {
    "command": (commands, check_commands),
    "approval": (approvals, check_approvals),
    "import": (imports, check_imports),
    "erasure": (erasures, check_erasures),
}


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
        demand((found := verify(journal)).ok, f"the journal does not verify: {found.problems[:3]}")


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
        demand(verify(journal).ok, "the journal does not verify")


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
        demand(verify(journal).ok, "the journal does not verify")


def inner_os(location: str) -> list[str]:
    return [sys.executable, "-m", "inner_os", "--db", location]


def set_up(location: str) -> None:
    with Journal(location) as journal:
        if next(journal.events(), None):
            raise click.UsageError("the journal must be empty")
        for name, personal in (("counter", "false"), ("diary", "true")):
            Path("machine.yaml").write_text(COUNTER.format(name=name, personal=personal))
            journal.define("machine.yaml")
        Path("machine.yaml").write_text(OFFER)
        journal.define("machine.yaml")


def until_full(location: str) -> Iterator[str]:
    for kind in FILLING:
        in_a_writer(location, kind, f"full{kind}", ends_with=StoreError)
        yield f"a full disk in mid-{kind}"


def campaign(location: str, kills: int, rng: random.Random) -> Iterator[str]:
    for kind in KINDS:
        for number in range(kills // len(KINDS)):
            stop = signal.SIGKILL, rng.uniform(0, 0.02)
            in_a_writer(location, kind, f"kill{kind}{number}", stop=stop)
        yield f"{kills // len(KINDS)} kills in mid-{kind}"
        for number in range(interrupts := max(kills // 40, 1)):
            stop = signal.SIGINT, rng.uniform(0, 0.02)
            in_a_writer(
                location, kind, f"int{kind}{number}", stop=stop, ends_with=KeyboardInterrupt
            )
        yield f"{interrupts} times Ctrl-C in mid-{kind}"
    for number in range(forks := max(kills // 10, 2)):
        forked_writers(location, f"fork{number}", rng)
    yield f"{forks} times forked writers"
    of_a_file = [] if "://" in location else [full_disk, bad_files]
    for fault in (read_only, closed_pipe, clock_set_back, *of_a_file):
        fault(location)
        yield fault.__name__.replace("_", " ")
    # Last, since the many events would slow each check above.
    for number in range(kills // len(KINDS)):
        killed_worker(location, f"worker{number}", rng)
    with Journal(location) as journal:
        demand(not journal.timers() and verify(journal).ok, "the journal does not verify")
    yield f"{kills // len(KINDS)} kills of a worker in mid-batch"


@click.command(help=__doc__)
@click.argument("location")
@click.option("--kills", default=200, type=click.IntRange(4))
@click.option("--seed", default=1)
@click.option("--fill", is_flag=True, help="Instead: fill the journal's disk. Use a small one.")
def main(location: str, kills: int, seed: int, fill: bool) -> None:
    location = location if "://" in location else os.path.abspath(location)
    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            set_up(location)
            rng = random.Random(seed)
            for survived in until_full(location) if fill else campaign(location, kills, rng):
                click.echo(f"ok: {survived}")
        except Broken as broken:
            raise click.ClickException(str(broken)) from None


if __name__ == "__main__":
    main()
