"""A forked child may use the journal that it inherits, or open its own. Neither loses a write."""

import asyncio
import ctypes
import multiprocessing
import os
import subprocess
import sys
import threading
import time

import pytest
from support import make, step

from inner_os import AsyncJournal, Journal, StoreError
from inner_os.audit import verify
from inner_os.store import sqlite_pool

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

FORK = multiprocessing.get_context("fork")
COUNTER = make([step("add", "a", None, set={"n": "data.n + 1"})], ["a"], data={"n": 0})


def started(work, *args):
    process = FORK.Process(target=work, args=args)
    process.start()
    return process


def succeeded(*processes):
    for process in processes:
        process.join(120)
        process.kill()
    return [process.exitcode for process in processes] == [0] * len(processes)


def total(location):
    with Journal(location) as journal:
        assert verify(journal).problems == []
        return journal.state("m/1").data["n"]


@pytest.mark.parametrize("inherited", [True, False])
def test_children_lose_nothing_when_their_parent_closes_the_journal(location, inherited):
    halfway = FORK.Barrier(3)

    def work():
        with journal if inherited else Journal(location) as used:
            for _ in range(2):
                for _ in range(10):
                    assert used.submit("m/1", "add")
                halfway.wait(120)
                halfway.wait(120)

    with Journal(location) as journal:
        journal.define(COUNTER)
        children = [started(work) for _ in range(2)]
        halfway.wait(120)
        assert journal.submit("m/1", "add").version == 21
    halfway.wait(120)
    halfway.wait(120)
    # While the children still have it open, so that their closing cannot make up for a loss.
    assert total(location) == 41
    halfway.wait(120)
    assert succeeded(*children)
    assert total(location) == 41


DAEMON = """
import os, sys
from inner_os import Journal
journal = Journal(sys.argv[1])
journal.submit("m/1", "add")
gone, alive = os.pipe()
if not os.fork():
    os.close(alive)
    os.read(gone, 1)
    for _ in range(20):
        print(journal.submit("m/1", "add").version, flush=True)
    os._exit(0)
"""


def test_a_daemon_loses_nothing_when_its_parent_exits(journal, location):
    journal.define(COUNTER)
    journal.close()
    ran = subprocess.run([sys.executable, "-c", DAEMON, location], capture_output=True, text=True)
    assert (ran.stdout.split()[-1:], ran.stderr) == (["21"], "")
    assert total(location) == 21


def test_an_async_journal_works_in_a_child_and_in_its_parent(location):
    journal = AsyncJournal(location)

    async def add():
        await asyncio.gather(*(journal.submit("m/1", "add") for _ in range(5)))
        async with journal.transaction():
            await journal.submit("m/1", "add")
        assert (await journal.state("m/1")).version >= 6

    asyncio.run(journal.define(COUNTER))
    asyncio.run(add())
    children = [started(lambda: asyncio.run(add())) for _ in range(2)]
    asyncio.run(add())
    assert succeeded(*children)
    asyncio.run(journal.close())
    assert total(location) == 24


def test_forking_while_other_threads_write_loses_nothing(journal, location):
    journal.define(COUNTER)
    done, versions = threading.Event(), []

    def keep_writing():
        while not done.is_set():
            versions.append(journal.submit("m/1", "add").version)

    threads = [threading.Thread(target=keep_writing) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        assert succeeded(*(started(journal.submit, "m/1", "add") for _ in range(8)))
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert total(location) == len(versions) + 8


def test_a_fork_waits_for_other_threads_though_its_own_uses_another_file(journal, db):
    journal.define(COUNTER)
    begun = threading.Event()

    def write():
        with journal.transaction():
            begun.set()
            while not sqlite_pool._process.forks:
                time.sleep(0.001)

    (thread := threading.Thread(target=write)).start()
    begun.wait()
    with Journal("other.db") as other, other.transaction():
        assert succeeded(started(journal.submit, "m/1", "add"))
    thread.join()


def test_a_transaction_stays_the_parents(journal, location, store):
    def child():
        if store == "postgres":
            assert journal.instances("m") == []
            return
        for use in (journal.machines, lambda: Journal(location)):
            with pytest.raises(StoreError, match="fork outside any transaction"):
                use()

    journal.define(COUNTER)
    with journal.transaction():
        journal.submit("m/1", "add")
        assert journal.state("m/1").version == 1
        assert succeeded(started(child))
        journal.submit("m/1", "add")
    assert total(location) == 2


def test_a_child_that_leaves_its_parents_block_neither_commits_nor_undoes_it(journal, location):
    journal.define(COUNTER)
    parent = os.getpid()
    try:
        with journal.transaction():
            journal.submit("m/1", "add")
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
                with Journal(location) as other:
                    assert other.instances("m") == []
    finally:
        if os.getpid() != parent:
            os._exit(not isinstance(sys.exception(), StoreError))
    assert total(location) == 1


def test_a_fork_that_python_is_not_told_of_works_or_is_refused(journal, location, store):
    journal.define(COUNTER)
    journal.submit("m/1", "add")
    if not (child := ctypes.PyDLL(None).fork()):
        try:
            journal.submit("m/1", "add")
        finally:
            os._exit("lazy-apps" in str(sys.exception()))
    refused = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert refused == (store == "sqlite")
    journal.submit("m/1", "add")
    assert total(location) == 3 - refused


HOLDER = """
import os, sys
from inner_os import Journal
with Journal(sys.argv[1]) as journal, journal.transaction():
    journal.submit("m/1", "add")
    if os.fork():
        os.kill(os.getpid(), 9)
    sys.stdin.read()
    os._exit(0)
"""


def test_a_child_does_not_keep_a_killed_parents_lock(journal, location):
    journal.define(COUNTER)
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, location], stdin=subprocess.PIPE
    ) as holder:
        assert holder.wait() == -9
        assert journal.submit("m/1", "add").version == 1
