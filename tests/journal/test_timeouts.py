"""Nothing here is timed: a call that ignored its limit would wait for a lock that never comes."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from support import count_events

from inner_os import AsyncJournal, BadInput, Busy, Journal
from inner_os.store import lock


@contextmanager
def held(journal):
    """Another thread has the lock."""
    taken, done = threading.Event(), threading.Event()

    def hold():
        with journal.transaction():
            taken.set()
            done.wait()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(hold)
        taken.wait()
        try:
            yield
        finally:
            done.set()


@pytest.fixture
def waits(monkeypatch):
    """The limit of each wait that is begun."""
    begun, real = [], lock.Wait.__init__

    def record(self, seconds=None):
        begun.append(seconds)
        real(self, seconds)

    monkeypatch.setattr(lock.Wait, "__init__", record)
    return begun


def test_a_call_has_one_limit_for_all_its_waiting(expenses, location, waits):
    with Journal(location, timeout=timedelta(milliseconds=50)) as hasty, held(expenses):

        def write(number):
            with pytest.raises(Busy):
                hasty.submit(f"expense/{number}", "decline")

        waits.clear()
        with ThreadPoolExecutor(12) as pool:
            list(pool.map(write, range(12)))
        assert waits == [0.05] * 12
        assert hasty.instances("expense") == []


def test_queued_tasks_wait_from_when_they_were_called(expenses, location, waits):
    async def main():
        async with AsyncJournal(location, timeout=0.05) as journal:
            waits.clear()
            calls = (journal.submit(f"expense/{n}", "decline") for n in range(20))
            tasks = [asyncio.create_task(each) for each in calls]
            await asyncio.sleep(0)
            assert waits == [0.05] * 20
            found = await asyncio.gather(*tasks, return_exceptions=True)
            assert ({type(each) for each in found}, len(waits)) == ({Busy}, 20)

    with held(expenses):
        asyncio.run(main())


@pytest.mark.parametrize("in_a_block", [False, True])
def test_a_task_that_is_cancelled_while_it_waits_returns_and_never_writes(
    expenses, location, in_a_block
):
    async def write(journal):
        if not in_a_block:
            return await journal.submit("expense/1", "decline")
        async with journal.transaction():
            return await journal.submit("expense/1", "decline")

    async def main():
        async with AsyncJournal(location, timeout=100_000) as journal:
            with held(expenses), pytest.raises(TimeoutError):
                await asyncio.wait_for(write(journal), 0.1)
            await journal.note("notes:n", "after")

    stored = count_events(expenses)
    asyncio.run(main())
    assert count_events(expenses) == stored + 1


@pytest.mark.parametrize("timeout", [-1, "5", float("nan"), float("inf"), True])
def test_a_timeout_is_a_number_of_seconds(timeout, db):
    with pytest.raises(BadInput, match="the timeout"):
        Journal(db, timeout=timeout)
    assert not db.exists()
