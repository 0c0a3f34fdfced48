"""One process at a time holds a subscriber's name."""

import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
import psycopg2
import pytest
from support import assert_one_holder_at_a_time, elsewhere, holder

from inner_os import AsyncJournal, Journal
from inner_os.journal.journal import journal_on
from inner_os.store.hosted import HostedStore
from inner_os.store.hosts import PsycopgHost, SQLiteHost


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("inner_os.journal.subscriptions.POLL_SECONDS", 0.01)


@pytest.fixture
def notes(journal):
    for _ in range(3):
        journal.note("notes:n", "tick")
    return journal


@pytest.fixture
def cut(location, store, request):
    """Takes every name from its holder, as a restart of the server would."""

    def cut_holders():
        if store == "sqlite":
            for file in Path().glob("*-subscriber-*"):
                file.unlink()
        else:
            ending = "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = %s"
            request.getfixturevalue("cluster").sql(location, ending, "advisory")

    return cut_holders


def test_a_stalled_holder_keeps_its_name_and_a_killed_one_is_replaced(notes, location):
    assert_one_holder_at_a_time(notes, location)


def test_another_name_or_journal_is_not_held_up(notes, location, store):
    other = location + "x" if store == "postgres" else "other.db"
    with Journal(other) as second:
        second.note("notes:n", "tick")
    next(held := notes.subscribe("mail"))
    assert (elsewhere(location, "post"), elsewhere(other)) == ([1, 2, 3, 4], [1, 2])
    assert elsewhere(location) == []
    held.close()


def test_a_break_an_error_and_closing_each_let_go(notes, location):
    def is_free():
        with ThreadPoolExecutor(1) as pool, Journal(location) as other:
            return pool.submit(lambda: next(other.subscribe("mail"))).result(60).position == 1

    for _ in notes.subscribe("mail"):
        break
    assert is_free()
    with pytest.raises(ZeroDivisionError) as kept:
        for _ in notes.subscribe("mail"):
            raise ZeroDivisionError
    assert is_free() and kept
    next(events := notes.subscribe("mail"))
    notes.close()
    assert is_free() and list(events) == []
    assert list(Path().glob("*-subscriber-*")) == []


def test_a_loop_that_was_left_but_kept_does_not_hold_up_its_own_thread(notes, location):
    next(kept := notes.subscribe("mail"))
    with Journal(location) as second:
        assert len(list(second.subscribe("mail", wait=False))) == 4
    kept.close()


def test_a_cancelled_task_lets_go_and_a_task_stands_by(notes, location):
    async def main():
        async with AsyncJournal(location) as journal:
            with holder(location) as process:
                assert [e async for e in journal.subscribe("mail", wait=False)] == []
                coming = asyncio.ensure_future(anext(events := journal.subscribe("mail")))
                process.kill()
                assert (await coming).position == 2
            assert [(await anext(events)).position for _ in range(2)] == [3, 4]
            waiting = asyncio.ensure_future(anext(events))
            while await journal.subscriptions() != {"mail": 4}:
                await asyncio.sleep(0.01)
            waiting.cancel()
            await asyncio.wait([waiting])
            await journal.note("notes:n", "tick")
            assert elsewhere(location, wait_for=1) == [5]

    asyncio.run(main())


def test_a_holder_that_lost_its_name_does_not_move_the_position(notes, location, cut):
    old = notes.subscribe("mail", wait=False, batch=4)
    assert len(next(old)) == 4
    cut()
    with holder(location):
        assert list(old) == []
        assert notes.subscriptions() == {"mail": 1}


@pytest.mark.parametrize(("done_elsewhere", "rest"), [(0, [2, 3, 4]), (3, [3, 4])])
def test_a_holder_that_regains_its_name_repeats_nothing(notes, location, cut, done_elsewhere, rest):
    next(old := notes.subscribe("mail"))
    cut()
    assert len(elsewhere(location, wait_for=done_elsewhere)) == done_elsewhere
    assert [next(old).position for _ in rest] == rest


FORKING = """
import os, sys, inner_os
journal = inner_os.Journal(sys.argv[1])
events = journal.subscribe("mail", wait=False)
next(events)
if os.fork() == 0:
    print(list(events), list(journal.subscribe("mail", wait=False)), flush=True)
    journal.close()
    sys.exit()
os.wait()
if os.fork() == 0:
    print("forked", flush=True)
sys.stdin.read()
"""


def test_a_child_neither_shares_nor_ends_nor_outlasts_its_parents_hold(notes, location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FORKING, location], **pipes) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["[] []\n", "forked\n"]
        assert (elsewhere(location), notes.subscriptions()) == ([], {})
        os.kill(parent.pid, signal.SIGKILL)
        assert elsewhere(location, wait_for=1) == [1]


def test_a_server_that_ends_idle_sessions_leaves_a_holder_alone(cluster):
    location = cluster.new_location()
    hasty = location.replace("&schema", "&options=-c%20idle_session_timeout%3D50&schema")
    with Journal(location) as journal:
        journal.note("notes:n", "tick")
    with Journal(hasty) as journal:
        next(held := journal.subscribe("mail"))
        cluster.sql(location, "SELECT pg_sleep(0.2)")
        assert elsewhere(location) == []
        held.close()


def committing(kind):
    class Framework(kind):
        """As Django's: a call that is outside a transaction gets one of its own."""

        @contextmanager
        def savepoint(self):
            self.run("BEGIN")
            try:
                yield
            finally:
                self.run("COMMIT")

    return Framework


@pytest.mark.parametrize("driver", [psycopg, psycopg2], ids=lambda driver: driver.__name__)
def test_a_journal_on_an_applications_connection_takes_turns_too(notes, location, store, driver):
    url, _, schema = location.partition("&schema=")
    with ExitStack() as stack:
        if store == "sqlite":
            connection = sqlite3.connect(location, isolation_level=None, check_same_thread=False)
            host = committing(SQLiteHost)(connection)
        else:
            connection = driver.connect(url, options=f"-c search_path={schema}")
            connection.autocommit = True
            host = committing(PsycopgHost)(connection)
        stack.enter_context(closing(connection))
        hosted = stack.enter_context(journal_on(HostedStore("shop", lambda: host, None)))
        next(held := hosted.subscribe("mail"))
        assert elsewhere(location) == []
        held.close()
        assert_one_holder_at_a_time(hosted, location)
