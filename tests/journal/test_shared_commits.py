"""Callers are lined up behind a held lock, so that what shares a commit does not depend on luck."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import StrEnum

import pytest
from attrs import frozen
from support import EXPENSE, assert_sound

from inner_os import Applied, AsyncJournal, BadInput, Busy, Conflict, Refused, StoreError
from inner_os.journal.engine import WAIT, Engine
from inner_os.journal.journal import engine_of
from inner_os.journal.writer import Writer
from inner_os.machine import machine
from inner_os.store.lock import Wait


@pytest.fixture
def commits(monkeypatch):
    """How many requests each transaction that committed had."""
    sizes, real = [], Engine.commit

    def commit(self, jobs, block=None):
        real(self, jobs, block)
        sizes.append(len(jobs))

    monkeypatch.setattr(Engine, "commit", commit)
    return sizes


@contextmanager
def queue_held(engine):
    go = threading.Event()
    engine.commits.submit(go.wait)
    try:
        yield
    finally:
        go.set()


def together(location, calls):
    """Each is given an AsyncJournal. All are queued before any runs."""

    async def main():
        async with AsyncJournal(location) as journal:
            await journal.note("notes:n", "first")
            with queue_held(journal._engine):
                tasks = [asyncio.create_task(call(journal)) for call in calls]
                await asyncio.sleep(0)
            return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(main())


def in_threads(journal, calls):
    """As `together`. A caller that seems to be under way makes the others queue."""
    commits = engine_of(journal).commits
    with ThreadPoolExecutor(len(calls)) as pool:
        commits._callers.add(None)
        with queue_held(engine_of(journal)):
            futures = []
            for call in calls:
                futures.append(pool.submit(call, journal))
                while len(commits._open or ()) < len(futures):
                    time.sleep(0.001)
        commits._callers.discard(None)
        return [future.exception() or future.result() for future in futures]


@pytest.fixture(params=["tasks", "threads"])
def at_once(request, expenses, location):
    yield (
        lambda *calls: (
            together(location, calls) if request.param == "tasks" else in_threads(expenses, calls)
        )
    )
    assert_sound(expenses)


def claim(number, amount=5, **more):
    return lambda j: j.submit(f"expense/{number}", "submit", {"amount": amount}, **more)


def test_waiting_callers_share_one_commit(at_once, expenses, commits):
    outcomes = at_once(*map(claim, range(20)))
    assert outcomes == [Applied(f"expense/{n}", "submitted", 1) for n in range(20)]
    assert commits[-1] == 20 == len(expenses.instances("expense"))


def test_each_is_decided_on_the_result_of_those_before(at_once, commits):
    def then(trigger):
        return lambda j: j.submit("expense/1", trigger)

    outcomes = at_once(claim(1), claim(1), then("accept"), then("pay"))
    assert [(each.outcome, each.state) for each in outcomes] == [
        ("applied", "submitted"),
        ("refused", "submitted"),
        ("applied", "accepted"),
        ("applied", "paid"),
    ]
    assert commits[-1] == 4


def test_one_callers_error_undoes_no_others(at_once, expenses, commits):
    found = at_once(claim(1), claim(2, "x"), claim(3, expect_version=7), claim(1), claim(4))
    assert [type(each) for each in found] == [Applied, BadInput, Conflict, Refused, Applied]
    assert [each.stream for each in expenses.instances("expense")] == ["expense/1", "expense/4"]
    assert commits[-1] == 5


def test_a_key_that_is_sent_twice_in_one_commit_applies_once(at_once):
    first, again, other = at_once(claim(1, key="k"), claim(1, key="k"), claim(2, key="k"))
    assert (first.repeat, again.repeat, type(other)) == (False, True, Conflict)


def test_two_approvals_in_one_commit_make_the_change_once(at_once, expenses):
    expenses.submit("expense/1", "submit", {"amount": 500}, actor="sam")
    asked = expenses.submit("expense/1", "accept", actor="sam").proposal
    votes = (lambda j, name=name: j.approve(asked, actor=name) for name in ("sam", "bo", "cy"))
    found = at_once(claim(2), *votes)
    assert [each.outcome for each in found] == ["applied", "refused", "applied", "refused"]
    assert expenses.state("expense/1").version == 2


@pytest.mark.parametrize("error", [StoreError("no room"), MemoryError()])
def test_a_fault_in_one_callers_write_is_that_callers_alone(at_once, expenses, monkeypatch, error):
    real = Writer._append_run

    def append_run(self, stream, run):
        records = real(self, stream, run)
        if stream == "expense/2":
            raise error
        return records

    monkeypatch.setattr(Writer, "_append_run", append_run)
    found = at_once(claim(1), claim(2), claim(3))
    assert [type(each) for each in found] == [Applied, type(error), Applied]
    assert [each.stream for each in expenses.instances("expense")] == ["expense/1", "expense/3"]


def test_a_note_comes_back_with_its_true_position_and_hash(at_once, expenses):
    notes = at_once(*(lambda j, n=n: j.note("notes:n", f"n{n}") for n in range(3)))
    assert notes == list(expenses.events())[-3:]


def test_tasks_writes_keep_the_order_they_were_called_in(location):
    found = together(location, [claim(1), lambda j: j.define(EXPENSE), claim(1)])
    assert isinstance(found[0], BadInput) and found[2] == Applied("expense/1", "submitted", 1)


def test_a_cancelled_task_is_left_out_of_its_commit(expenses, location):
    async def main():
        async with AsyncJournal(location) as journal:
            with queue_held(journal._engine):
                tasks = [asyncio.create_task(claim(n)(journal)) for n in range(3)]
                await asyncio.sleep(0)
                tasks[1].cancel()
                await asyncio.sleep(0)
            await asyncio.wait(tasks)

    asyncio.run(main())
    assert [each.stream for each in expenses.instances("expense")] == ["expense/0", "expense/2"]


class Door(StrEnum):
    SHUT = "shut"
    OPEN = "open"


@frozen
class Nothing:
    pass


@frozen
class Push:
    pass


def door(guard):
    return machine("door", Door.SHUT, Nothing()).on(Push, Door.SHUT, Door.OPEN, guards=[guard])


def test_a_guard_runs_on_its_callers_thread_and_sees_the_commit_so_far(audited, commits):
    mine, seen = threading.local(), {}

    def has_a_key(data, command, context):
        seen[mine.name] = len(audited.instances("door"))

    def push(name):
        def call(journal):
            mine.name = name
            return journal.submit(f"door/{name}", "push")

        return call

    audited.define(door(has_a_key))
    assert [each.outcome for each in in_threads(audited, [*map(push, "abc")])] == ["applied"] * 3
    assert (seen, commits[-1]) == ({"a": 0, "b": 1, "c": 2}, 3)
    mine.name = "verify"


def test_ctrl_c_in_one_thread_undoes_no_others(journal):
    def is_calm(data, command, context):
        if context.actor == "ana":
            raise KeyboardInterrupt

    journal.define(door(is_calm))
    names = "bo", "ana", "cy"
    found = in_threads(
        journal, [lambda j, n=n: j.submit(f"door/{n}", "push", actor=n) for n in names]
    )
    assert [type(each) for each in found] == [Applied, KeyboardInterrupt, Applied]
    assert [each.stream for each in journal.instances("door")] == ["door/bo", "door/cy"]


def test_threads_write_on_after_the_main_one_has_ended(expenses, location):
    program = """if True:
        import sys, threading
        from inner_os import Journal
        journal = Journal(sys.argv[1])
        def write(first):
            threading.main_thread().join()
            for number in range(first, first + 10):
                journal.submit(f"expense/{number}", "submit", {"amount": 5})
        for first in (0, 10, 20):
            threading.Thread(target=write, args=[first]).start()
    """
    ran = subprocess.run([sys.executable, "-c", program, location], capture_output=True, text=True)
    assert (ran.stderr, len(expenses.instances("expense"))) == ("", 30)


def test_a_transaction_that_goes_on_after_half_a_write_stores_nothing(expenses, monkeypatch):
    real = Writer._append_run

    def append_run(self, stream, run):
        real(self, stream, run)
        raise KeyboardInterrupt

    with pytest.raises(StoreError, match="gave this transaction up"), expenses.transaction():
        claim(1)(expenses)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Writer, "_append_run", append_run)
            claim(2)(expenses)
    assert expenses.instances("expense") == []


def test_an_alarm_in_one_threads_step_reaches_that_thread(journal, monkeypatch):
    """As a task queue's time limit does, from a signal handler. It does not come a second time."""
    real, alarms = Writer._append_run, [TimeoutError()]

    def append_run(self, stream, run):
        if stream == "door/ana" and alarms:
            raise alarms.pop()
        return real(self, stream, run)

    journal.define(door(lambda data, command, context: None))
    monkeypatch.setattr(Writer, "_append_run", append_run)
    names = "bo", "ana", "cy"
    found = in_threads(journal, [lambda j, n=n: j.submit(f"door/{n}", "push") for n in names])
    assert [type(each) for each in found] == [Applied, TimeoutError, Applied]
    assert [each.stream for each in journal.instances("door")] == ["door/bo", "door/cy"]


@pytest.mark.parametrize("names", [("ana", "bo"), ("bo", "ana")])
def test_a_thread_waits_for_anothers_guard_only_until_its_timeout(journal, names):
    has_left = threading.Event()

    def is_slow(data, command, context):
        if context.actor == "ana" and not has_left.wait(20):
            return "bo is still waiting"
        return None

    def push(name):
        def call(journal):
            token = WAIT.set(Wait(1 if name == "bo" else 60))
            try:
                return journal.submit(f"door/{name}", "push", actor=name)
            finally:
                WAIT.reset(token)
                has_left.set()

        return call

    journal.define(door(is_slow))
    found = dict(zip(names, in_threads(journal, [*map(push, names)]), strict=True))
    assert (type(found["ana"]), type(found["bo"])) == (Applied, Busy)
    assert [each.stream for each in journal.instances("door")] == ["door/ana"]
