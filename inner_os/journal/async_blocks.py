"""Transactions for tasks. A transaction belongs to one thread, so each gets one of its own."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from contextvars import ContextVar

from inner_os.errors import RolledBack
from inner_os.journal.journal import Journal

_UNDONE = "this task was started in a transaction that has been undone"


class Block:
    """One `async with journal.transaction()`, which may be within another."""

    def __init__(self, outer: Block | None) -> None:
        self.outer = outer
        self.thread: ThreadPoolExecutor = outer.thread if outer else ThreadPoolExecutor(1)
        # An inner block holds this, or undoing it would undo other tasks' commands too.
        self.turn = asyncio.Lock()
        self.is_open = True
        self.kept = False
        self._inner: Block | None = None
        self._entered = ExitStack()

    async def begin(self, journal: Journal) -> None:
        if self.outer:
            self.outer._inner = self
        await asyncio.wrap_future(
            self.thread.submit(self._entered.enter_context, journal.transaction())
        )

    async def end(self, error: BaseException | None) -> None:
        if not self.is_open:
            if error is None:
                raise RolledBack(_UNDONE)
            return
        # Shielded: a second cancellation must not leave the write lock held.
        await asyncio.shield(self._close(error))
        self.kept = error is None

    def _close(self, error: BaseException | None) -> asyncio.Future[bool | None]:
        self.is_open = False
        if self._inner and self._inner.is_open:
            self._inner._close(RolledBack(_UNDONE))
        raised = (type(error), error, error.__traceback__) if error else (None, None, None)
        ending = self.thread.submit(self._entered.__exit__, *raised)
        if self.outer is None:
            self.thread.shutdown(wait=False)
        return asyncio.wrap_future(ending)


_CURRENT: ContextVar[Mapping[Journal, Block]] = ContextVar("blocks")


class Blocks:
    """Knows which block a task is in. A task inherits that from where it was started."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @asynccontextmanager
    async def block(self) -> AsyncIterator[None]:
        async with self.turn(writes=True) as outer:
            block, before = Block(outer), _CURRENT.get({})
            _CURRENT.set({**before, self._journal: block})
            try:
                await block.begin(self._journal)
                yield
                await block.turn.acquire()
            except BaseException as error:
                await block.end(error)
                raise
            else:
                try:
                    await block.end(None)
                finally:
                    block.turn.release()
            finally:
                _CURRENT.set(before)

    @asynccontextmanager
    async def turn(self, *, writes: bool) -> AsyncIterator[Block | None]:
        """The open block that this task is in, if any. A task can outlive its block."""
        block = _CURRENT.get({}).get(self._journal)
        while block is not None:
            async with block.turn:
                if block.is_open:
                    yield block
                    return
            # Or the rest of a `gather` would be stored after its first half was undone.
            if writes and not block.kept:
                raise RolledBack(_UNDONE)
            block = block.outer
        yield None
