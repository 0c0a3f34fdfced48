import asyncio
import inspect
import runpy
from decimal import Decimal
from functools import wraps

import pytest
from support import EXPENSE, ROOT

from inner_os import (
    AsyncHandle,
    AsyncJournal,
    Handle,
    Journal,
    NotFound,
    Projection,
    RolledBack,
    StoreError,
)


def in_a_loop(test):
    @wraps(test)
    def run(books):
        asyncio.run(asyncio.wait_for(test(books), 100))

    return run


@pytest.fixture
def books(location):
    journal = AsyncJournal(location)
    asyncio.run(journal.define(EXPENSE))
    yield journal
    asyncio.run(journal.close())


async def stored(books):
    return [each.stream.removeprefix("expense/") for each in await books.instances("expense")]


def decline(books, name):
    return books.submit(f"expense/{name}", "decline")


@pytest.mark.parametrize(("plain", "twin"), [(Journal, AsyncJournal), (Handle, AsyncHandle)])
def test_the_methods_and_their_parameters_are_the_same(plain, twin):
    def methods(kind):
        return {
            name: [(p.name, p.kind, p.default) for p in inspect.signature(m).parameters.values()]
            for name, m in vars(kind).items()
            if not name.startswith("_")
        }

    assert methods(twin) == methods(plain)


@in_a_loop
async def test_many_tasks_share_one_journal(books):
    assert all(await asyncio.gather(*(decline(books, n) for n in range(30))))
    assert await books.counts("expense") == {"declined": 30}
    assert [event.position async for event in books.events(after=2)] == list(range(3, 33))
    assert await books.project(Projection("n", 0, lambda n, event: n + 1)) == 32
    with pytest.raises(NotFound):
        await books.state("expense/none")
    await books.close()
    with pytest.raises(StoreError, match="closed"):
        await decline(books, "late")


@in_a_loop
async def test_a_typed_handle_is_awaited(books):
    typed = runpy.run_path(ROOT / "examples" / "typed_expense.py")
    async with AsyncJournal(":memory:") as journal:
        claim = journal.open(typed["expense"], "1")
        assert await claim.submit(typed["Submit"](Decimal(5)), key="k", expect_version=0)
        asked = await claim.propose(typed["Accept"](), actor="ana", why="due")
        assert (await journal.proposal(asked.proposal)).why == "due"
        await journal.approve(asked.proposal, actor="bo")
        assert (await claim.state(version=1)).state is typed["Status"].SUBMITTED


@in_a_loop
async def test_other_tasks_neither_see_nor_join_a_transaction_nor_block_it(books):
    opened, looked = asyncio.Event(), asyncio.Event()

    async def holder():
        with pytest.raises(RolledBack):
            async with books.transaction():
                await decline(books, "undone")
                opened.set()
                await looked.wait()
                assert await stored(books) == ["undone"]
                assert not await decline(books, "undone")

    async def bystander():
        await opened.wait()
        writes = [asyncio.create_task(decline(books, n)) for n in range(20)]
        await asyncio.sleep(0)
        assert await stored(books) == []
        looked.set()
        await asyncio.gather(*writes)

    await asyncio.gather(holder(), bystander())
    assert await stored(books) == sorted(map(str, range(20)))


@in_a_loop
async def test_an_inner_block_is_undone_alone_even_beside_other_tasks(books):
    async def failing():
        with pytest.raises(ZeroDivisionError):
            async with books.transaction():
                await decline(books, "undone")
                raise ZeroDivisionError

    async with books.transaction():
        await asyncio.gather(failing(), decline(books, "a"), failing(), decline(books, "b"))
    assert await stored(books) == ["a", "b"]


@in_a_loop
async def test_a_task_that_outlives_its_block_writes_only_if_that_was_kept(books):
    async def later(name, go):
        await go.wait()
        return await decline(books, name)

    go = asyncio.Event()
    async with books.transaction():
        kept = asyncio.create_task(later("kept", go))
    with pytest.raises(ZeroDivisionError):
        async with books.transaction():
            undone = asyncio.create_task(later("undone", go))
            raise ZeroDivisionError
    go.set()
    assert await kept
    with pytest.raises(RolledBack):
        await undone


@in_a_loop
async def test_an_inner_block_left_open_by_a_task_is_undone_with_the_outer(books):
    inside, go = asyncio.Event(), asyncio.Event()

    async def inner():
        async with books.transaction():
            await decline(books, "inner")
            inside.set()
            await go.wait()

    with pytest.raises(ZeroDivisionError):
        async with books.transaction():
            task = asyncio.create_task(inner())
            await inside.wait()
            raise ZeroDivisionError
    go.set()
    with pytest.raises(RolledBack):
        await task
    await decline(books, "after")
    assert await stored(books) == ["after"]


@in_a_loop
async def test_cancelling_undoes_a_transaction_and_frees_the_lock_even_while_waiting(books):
    inside = asyncio.Event()

    async def hold(name):
        async with books.transaction():
            await decline(books, name)
            inside.set()
            await asyncio.Event().wait()

    holder = asyncio.create_task(hold("held"))
    await inside.wait()
    waiter = asyncio.create_task(hold("waiting"))
    for task in (waiter, waiter, holder):
        await asyncio.sleep(0.01)
        task.cancel()
    await asyncio.wait([holder, waiter])
    await decline(books, "after")
    assert await stored(books) == ["after"]


@in_a_loop
async def test_followers_wait_for_new_events_and_end_with_the_journal(books):
    assert [event.position async for event in books.subscribe("mail", wait=False)] == [1, 2]
    feeds = books.follow(after=2), books.subscribe("mail")
    coming = asyncio.gather(*map(anext, feeds))
    await decline(books, "new")
    assert [event.stream for event in await coming] == ["expense/new"] * 2
    ending = asyncio.gather(*(anext(feed, "ended") for feed in feeds))
    await books.close()
    assert await ending == ["ended"] * 2
