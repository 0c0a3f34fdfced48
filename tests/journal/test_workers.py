"""Workers beside each other, beside writers, and when things break."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

import pytest
from postgres import Cluster
from support import BOOKING, SHOW, assert_sound, make, sql, step

from inner_os import AsyncJournal, BadInput, Journal, audit
from inner_os.journal import worker
from inner_os.machine import machine

# It says when it is ready, and starts when its input ends.
TICK = """
import sys
from inner_os import Journal
from inner_os.journal import worker
worker._BATCH = 5
with Journal(sys.argv[1]) as journal:
    print(flush=True)
    sys.stdin.read()
    print(journal.tick())
"""


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(worker, "_BATCH", 5)
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.01)


def hold(journal, count):
    """That many bookings take all of show/opera's seats."""
    journal.define(SHOW)
    journal.define(BOOKING)
    with journal.transaction():
        journal.submit("show/opera", "release", {"seats": count})
        for number in range(count):
            journal.submit(f"booking/{number}", "hold", {"show": "opera", "seats": 1})


def free(journal):
    return journal.state("show/opera").data["free"]


def until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


@contextmanager
def working(journal):
    """A worker on a thread. What it raises is raised here."""
    stop = threading.Event()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(journal.work, stop)
        try:
            yield running
        finally:
            stop.set()
        running.result()


def test_several_processes_fire_each_timer_once(timed, location):
    hold(timed, 100)
    line, pipes = [sys.executable, "-c", TICK, location], {"stdin": -1, "stdout": -1}
    workers = [subprocess.Popen(line, **pipes) for _ in range(3)]
    for each in workers:
        each.stdout.readline()
    for each in workers:
        each.stdin.close()
    fired = []
    for each in workers:
        with each:
            fired.append(int(each.stdout.read()))
    assert (sum(fired), free(timed), timed.counts("booking")) == (100, 100, {"lapsed": 100})


def test_several_threads_fire_each_timer_once(timed, location, time_now):
    hold(timed, 60)
    with Journal(location, clock=time_now) as other, working(timed), working(timed), working(other):
        time_now.wait(hours=1)
        until(lambda: not timed.timers())
    assert (free(timed), timed.counts("booking")) == (60, {"lapsed": 60})


def test_a_command_and_its_timer_have_one_winner(timed, location, time_now):
    hold(timed, 40)
    time_now.wait(minutes=29)
    start = threading.Barrier(2)
    # The worker's clock is the system's, by which all are overdue. By the payer's none is.
    with Journal(location) as ahead, ThreadPoolExecutor() as threads:
        ticking = threads.submit(lambda: (start.wait(), ahead.tick())[1])
        start.wait()
        paid = {n for n in reversed(range(40)) if timed.submit(f"booking/{n}", "pay")}
        assert ticking.result() == 40 - len(paid) == free(timed)
    for number in range(40):
        instance = timed.state(f"booking/{number}")
        assert (instance.state, instance.version) == ("paid" if number in paid else "lapsed", 2)


def test_a_late_command_loses_to_its_timer_whoever_fires_it(timed, time_now):
    hold(timed, 40)
    with working(timed):
        time_now.wait(minutes=30)
        assert not any(timed.submit(f"booking/{n}", "pay") for n in reversed(range(40)))
    assert (free(timed), timed.counts("booking")) == (40, {"lapsed": 40})


@pytest.mark.parametrize("crash", [False, True])
def test_a_worker_survives_a_restart_of_postgres(time_now, caplog, crash):
    with Cluster() as cluster, Journal(cluster.new_location(), clock=time_now) as journal:
        hold(journal, 200)
        with working(journal) as running:
            time_now.wait(hours=1)
            until(lambda: free(journal))
            cluster.stop(crash=crash)
            until(lambda: "timers wait" in caplog.text or running.done())
            cluster.start()
            until(lambda: running.done() or not journal.timers())
        assert (free(journal), journal.counts("booking")) == (200, {"lapsed": 200})
        assert_sound(journal)


def test_refused_timers_hold_up_no_other(timed, time_now):
    expire = step("expire", "b", "c", after="1m", conditions=["1 / data.n > 0"])
    timed.define(make([step("go", "a", "b"), expire], data={"n": 0}))
    for number in range(12):
        timed.submit(f"m/{number}", "go")
    hold(timed, 3)
    time_now.wait(hours=1)
    assert (timed.tick(), timed.tick(), free(timed), timed.counts("m")) == (15, 0, 3, {"b": 12})


@pytest.mark.parametrize("personal", [False, True])
def test_a_damaged_row_holds_up_no_other(location, store, request, time_now, caplog, personal):
    run = request.getfixturevalue("cluster").sql if store == "postgres" else sql
    with Journal(location, clock=time_now) as journal:
        steps = [step("go", "a", "b"), step("expire", "b", "c", after="1m")]
        journal.define(make(steps, personal=personal))
        for number in range(12):
            journal.submit(f"m/{number}", "go")
        first = "SELECT MIN(stream) FROM inner_os_timers"
        run(location, f"UPDATE streams SET detail = hash WHERE stream = ({first})")
        time_now.wait(hours=1)
        assert journal.tick() == 11
        assert "replay --rebuild" in caplog.text
        audit.replay(journal, rebuild=True)
        assert (journal.tick(), journal.counts("m")) == (1, {"c": 12})


def test_a_send_to_missing_code_holds_up_no_other(timed, location, time_now, caplog):
    @dataclass(frozen=True)
    class Ring: ...

    state = Enum("State", ["QUIET"])
    timed.define(machine("bell", state.QUIET, Ring()).on(Ring, state.QUIET, None))
    send = [{"to": "'bell/1'", "trigger": "ring"}]
    timed.define(make([step("go", "a", "b"), step("expire", "b", "c", after="1m", send=send)]))
    for number in range(12):
        timed.submit(f"m/{number}", "go")
    hold(timed, 3)
    time_now.wait(hours=1)
    with Journal(location, clock=time_now) as without_the_code, working(without_the_code):
        until(lambda: free(timed) == 3 and "--app" in caplog.text)
    assert caplog.text.count("--app") == 1
    assert (timed.tick(), timed.state("bell/1").version) == (12, 12)


def test_other_writers_get_in_while_a_backlog_is_fired(timed, location, time_now, monkeypatch):
    hold(timed, 20)
    time_now.wait(hours=1)
    fire, seen = worker._fire, []

    def write_and_fire(*batch):
        assert threads.submit(other.submit, "show/play", "release", {"seats": 1}).result()
        seen.append(free(other))
        return fire(*batch)

    monkeypatch.setattr(worker, "_fire", write_and_fire)
    with Journal(location, clock=time_now) as other, ThreadPoolExecutor() as threads:
        assert timed.tick() == 20
    assert seen[:5] == [0, 5, 10, 15, 20]


def test_closing_the_journal_ends_its_worker(timed, location, time_now):
    hold(timed, 100)
    time_now.wait(hours=1)
    with working(journal := Journal(location, clock=time_now)) as running:
        until(lambda: free(timed))
        journal.close()
        running.result(120)
    timed.tick()
    assert free(timed) == 100


def test_async_ticks_fire_each_timer_once_and_let_other_tasks_write(timed, location, time_now):
    hold(timed, 30)
    time_now.wait(hours=1)

    async def main():
        async with AsyncJournal(location, clock=time_now) as journal:
            write = journal.submit("show/play", "release", {"seats": 1})
            return await asyncio.gather(journal.tick(), journal.tick(), write)

    first, second, _ = asyncio.run(main())
    assert first + second == 30 == free(timed)
    assert timed.history("show/play")[0].position < timed.history("show/opera")[-1].position


@pytest.mark.parametrize("ending", ["stop", "cancel", "close"])
def test_an_async_worker_ends_in_mid_backlog_and_loses_nothing(timed, location, time_now, ending):
    hold(timed, 100)

    async def main():
        async with AsyncJournal(location, clock=time_now) as journal:
            task = asyncio.create_task(journal.work(stop := asyncio.Event()))
            time_now.wait(hours=1)
            while not (task.done() or (await journal.state("show/opera")).data["free"]):
                await asyncio.sleep(0)
            if ending == "close":
                await journal.close()
            else:
                {"stop": stop.set, "cancel": task.cancel}[ending]()
            await asyncio.wait([task], timeout=120)
            assert task.cancelled() if ending == "cancel" else task.result() is None

    asyncio.run(main())
    timed.tick()
    assert (free(timed), timed.counts("booking")) == (100, {"lapsed": 100})


def test_a_worker_cannot_run_in_a_transaction(journal, location):
    async def main():
        async with AsyncJournal(location) as awaited, awaited.transaction():
            await awaited.work()

    with pytest.raises(BadInput, match="transaction"):
        asyncio.run(main())
    with pytest.raises(BadInput, match="transaction"), journal.transaction():
        journal.work()
