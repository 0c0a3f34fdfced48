"""What the tests share, beside the fixtures in conftest.py."""

import importlib.util
import json
import os
import pty
import select
import signal
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pytest

from inner_os import Journal, audit
from inner_os.events import Unknown
from inner_os.events.codec import NO_HASH, Record, Unreadable, event_hash
from inner_os.journal.journal import engine_of
from inner_os.machine.files import parse_machine
from inner_os.machine.values import dumps

ROOT = Path(__file__).parent.parent
EXPENSE = ROOT / "examples" / "expense.yaml"
ORDER = ROOT / "examples" / "order.yaml"
BOOKING = ROOT / "examples" / "booking.yaml"
SHOW = ROOT / "examples" / "show.yaml"
REFUND = ROOT / "examples" / "refund.yaml"
START = datetime(2026, 1, 5, 9, tzinfo=UTC)
INNER_OS = [sys.executable, "-m", "inner_os"]


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Clock:
    """For `Journal(clock=)`. It stands still until it is moved."""

    def __init__(self):
        self.now = START

    def __call__(self):
        return self.now

    def wait(self, **span):
        self.now += timedelta(**span)
        return self.now


def make(transitions, states=("a", "b", "c"), **more):
    """A machine called "m", from the keys of a definition file."""
    document = {"name": "m", "states": states, "initial": states[0], "transitions": transitions}
    return parse_machine(json.dumps(document | more), "json")


def step(trigger, source, dest, **more):
    return {"trigger": trigger, "source": source, "dest": dest, **more}


def edited(file, *pairs):
    """The machine in a file, with each old text replaced by the new one after it."""
    text = file.read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return parse_machine(text)


def group(journal, name, *members, **more):
    made = journal.submit(f"inner-os.group/{name}", "create", {"members": list(members)} | more)
    assert made.outcome == "applied", made


def passed(journal, proposed, *people):
    """Approve as each in turn. The last must be the one that makes the change."""
    outcomes = [journal.approve(proposed.proposal, actor=name) for name in people]
    assert [each.outcome for each in outcomes] == [*["proposed"] * (len(people) - 1), "applied"]
    return outcomes[-1]


def assert_sound(journal):
    """It verifies and replays, and so does a copy of it, which has no typed machine's code."""
    problems = audit.verify(journal).problems
    assert problems == [], problems
    assert audit.replay(journal).differences == []
    audit.export(journal, "sound.jsonl")
    with Journal(":memory:") as copy:
        assert audit.restore(copy, "sound.jsonl").problems == []


def module(source, name="shop"):
    """Import source text from a file of its own, as a deploy would."""
    path = Path(tempfile.mkdtemp(dir=".")).resolve() / f"{name}.py"
    path.write_text(textwrap.dedent(source))
    spec = importlib.util.spec_from_file_location(name, path)
    spec.loader.exec_module(made := importlib.util.module_from_spec(spec))
    return made


def count_events(journal):
    return sum(1 for _ in journal.events())


def sql(path, statement, *parameters):
    """Reach past the journal, as someone with the file could."""
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, parameters).fetchall()


def forge(journal, stream, kind, body, actor="ana", at=None):
    """Append an event with a correct hash and matching projections, past every rule."""
    now = datetime.now(UTC).isoformat()
    stored = dumps({"actor": actor, "at": at.isoformat() if at else now, "recorded": now} | body)
    with engine_of(journal).write() as session:
        head, position = session.head(stream), session.db.position + 1
        place = position, stream, head.sequence + 1 if head else 1, kind
        row = *place, stored, event_hash(head.hash if head else NO_HASH, *place, stored)
        try:
            records = session.decode([row])
        except Unreadable:
            records = [Record(position, stream, kind, Unknown(session.now), stored, row[5])]
        session.projections.fold(records)
        session.db.append([row], session.projections.rows())
    return position


def rewrite(path, position, body):
    """Replace an event's body in an SQLite file, and make its stream's hashes match."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        edit = "UPDATE stored_events SET state = ? WHERE position = ? RETURNING originator_id"
        ((stream,),) = database.execute(edit, [body, position])
        digest, query = NO_HASH, "SELECT * FROM stored_events WHERE originator_id = ? ORDER BY 1"
        for row in database.execute(query, [stream]).fetchall():
            digest = event_hash(digest, *row[:5])
            database.execute(
                "UPDATE stored_events SET hash = ? WHERE position = ?", [digest, row[0]]
            )
        database.execute("UPDATE streams SET hash = ? WHERE stream = ?", [digest, stream])


def shared(name):
    """A file that is not ours to distribute. The test is skipped where it is absent."""
    path = Path(os.environ.get("INNER_OS_SHARED", ROOT.parent / "shared")) / name
    if not path.exists():
        pytest.skip(f"the public data ({name}) is not beside the checkout")
    return path


class Terminal:
    """`inner-os` on a real pseudo-terminal."""

    def __init__(self, *args):
        self.master, slave = pty.openpty()
        # The shell's redirection makes the terminal the controlling one, so Ctrl-C works.
        wrapper = ["sh", "-c", 'exec "$@" <"$0" >"$0" 2>"$0"', os.ttyname(slave)]
        self.process = subprocess.Popen(
            [*wrapper, *INNER_OS, *map(str, args)],
            start_new_session=True,
            pass_fds=[slave],
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(slave)
        self.screen = ""
        self._read_to = 0

    def _read(self):
        if not select.select([self.master], [], [], 60)[0]:
            self.process.kill()
            raise AssertionError(f"the terminal went quiet after:\n{self.screen}")
        try:
            chunk = os.read(self.master, 65536)
        except OSError:
            return False
        self.screen += chunk.decode(errors="replace")
        return bool(chunk)

    def expect(self, text):
        while text not in self.screen[self._read_to :]:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._read_to = self.screen.index(text, self._read_to) + len(text)
        return self

    def send(self, keys):
        os.write(self.master, keys.encode())
        return self

    def finish(self):
        while self._read():
            pass
        os.close(self.master)
        return self.process.wait()


_HOLDER = """
import sys, inner_os
for event in inner_os.Journal(sys.argv[1]).subscribe("mail"):
    if event.position == 2:
        print("busy", flush=True)
        sys.stdin.read()
"""


@contextmanager
def holder(location):
    """A process that holds the name "mail", and is in the middle of event 2."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _HOLDER, location], **pipes) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            yield process
        finally:
            process.kill()


def elsewhere(location, name="mail", wait_for=None):
    """The positions that a subscriber gets which has nothing in common with this thread's."""

    def subscribe():
        events = journal.subscribe(name, wait=wait_for is not None)
        return [event.position for event in islice(events, wait_for)]

    with ThreadPoolExecutor(1) as pool, Journal(location) as journal:
        return pool.submit(subscribe).result(60)


def assert_one_holder_at_a_time(journal, location):
    with holder(location) as process, ThreadPoolExecutor(1) as pool:
        # Stopped, it could not even renew a lease.
        process.send_signal(signal.SIGSTOP)
        assert list(journal.subscribe("mail", wait=False)) == []
        standby = pool.submit(next, journal.subscribe("mail"))
        assert wait([standby], 0.2).not_done
        process.kill()
        assert standby.result(60).position == 2
