"""Which thread runs a task's call. A transaction belongs to one, so each gets its own."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from inner_os import forks
from inner_os.decider.view import Request
from inner_os.errors import RolledBack, StoreError
from inner_os.events.codec import Record
from inner_os.journal import telemetry
from inner_os.journal.commits import Commits, Job
from inner_os.journal.engine import WAIT, Engine
from inner_os.store.lock import Wait

_READERS = 8
_UNDONE = "this task was started in a transaction that has been undone"


_Result = TypeVar("_Result")
Manager = Callable[[], AbstractContextManager[object]]
Runner = ThreadPoolExecutor | Commits


async def within(wait: Wait, threads: Runner, call: Callable[[], _Result]) -> _Result:
    """Its time in the queue for a thread counts as waiting. Cancelled there, it writes nothing."""

    def run() -> _Result:
        token = WAIT.set(wait)
        try:
            return call()
        finally:
            WAIT.reset(token)

    try:
        return await asyncio.wrap_future(threads.submit(telemetry.carried(run)))
    except asyncio.CancelledError:
        await _cancel(wait)
        raise


async def _cancel(wait: Wait) -> None:
    """A write that the store has whole is waited for, so that none lands after its caller left."""
    wait.is_cancelled = True
    if wait.is_sent:
        await asyncio.to_thread(wait.until_answered)


class _TasksJob(Job[_Result]):
    def __init__(self, request: Request[_Result], wait: Wait, ended: _Ended) -> None:
        super().__init__(request, wait)
        self.end, self._ended = ended.loop.create_future(), ended

    def finish(self) -> None:
        self._ended.add(self.end)


class _Ended:
    """Wakes a loop once for all the jobs of a commit."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._ends: deque[asyncio.Future[None]] = deque()
        self._is_called = False

    def add(self, end: asyncio.Future[None]) -> None:
        self._ends.append(end)
        if not self._is_called:
            self._is_called = True
            # The loop may have closed after it cancelled its tasks.
            with suppress(RuntimeError):
                self.loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._is_called = False
        while self._ends:
            if not (end := self._ends.popleft()).done():
                end.set_result(None)


class Block:
    """One `async with` of `transaction` or `using`, which may be within another."""

    def __init__(self, outer: Block | None, *, is_hosted: bool) -> None:
        self._is_hosted: bool = is_hosted or bool(outer and outer._is_hosted)
        self._has_begun = False
        self.outer = outer
        self.thread: ThreadPoolExecutor = outer.thread if outer else ThreadPoolExecutor(1)
        # An inner block holds this, or undoing it would undo other tasks' commands too.
        self.turn = asyncio.Lock()
        self.is_open = True
        self.kept = False
        self._inner: Block | None = None
        self._entered = ExitStack()

    async def begin(self, manager: Manager, wait: Wait) -> None:
        if self.outer:
            self.outer._inner = self
        await within(wait, self.thread, lambda: self._entered.enter_context(manager()))
        self._has_begun = True

    async def end(self, error: BaseException | None) -> None:
        if not self.is_open:
            if error is None:
                raise RolledBack(_UNDONE)
            return
        closing = self._close(error)
        # One that still waits for the lock ends by itself. But the application's connection must
        # be left alone before the application goes on.
        if self._has_begun or self._is_hosted or not isinstance(error, asyncio.CancelledError):
            # Shielded: a second cancellation must not leave the write lock held.
            await asyncio.shield(closing)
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


_CURRENT: ContextVar[Mapping[object, Block]] = ContextVar("blocks")


class Threads:
    """Knows which block a task is in. A task inherits that from where it was started."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Writes take turns anyway. In a queue of their own, waiting ones hold up no read.
        self._writer = engine.commits
        self._ended: _Ended | None = None
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._readers = ThreadPoolExecutor(_READERS, "inner-os-read")
        # A new key, so that a child's tasks are in none of the parent's blocks.
        self._key = object()
        self._ahead: Future[None] | None = None

    def ahead(self, write: Callable[[], None]) -> Future[None]:
        """Begin a write at once, so that it comes before any that is asked for later."""
        self._ahead = self._writer.submit(write)
        return self._ahead

    def close(self) -> None:
        self._readers.shutdown(wait=False)

    def in_block(self) -> bool:
        """Whether this task was started in one, which may have ended since."""
        return self._key in _CURRENT.get({})

    async def record(self, request: Request[_Result]) -> tuple[_Result, list[Record]]:
        """As the engine's, for a task that is in no block. It shares a commit with others."""
        if not telemetry.is_heard():
            return (await self._done(request)).outcome()
        with telemetry.reporting(request) as report:
            report.fired += (job := await self._done(request)).fired
            report.take(request, *job.outcome())
        return job.result

    async def _done(self, request: Request[_Result]) -> Job[_Result]:
        loop, ended = asyncio.get_running_loop(), self._ended
        if ended is None or ended.loop is not loop:
            ended = self._ended = _Ended(loop)
        job = _TasksJob(request, Wait(self._engine.timeout), ended)
        if not self._writer.add(job, self._engine.commit):
            raise StoreError("the journal is closed")
        try:
            await job.end
        except asyncio.CancelledError:
            await _cancel(job.wait)
            raise
        return job

    @asynccontextmanager
    async def turn(self, *, writes: bool) -> AsyncIterator[Runner]:
        async with self._open_block(writes=writes) as block:
            yield block.thread if block else self._writer if writes else self._readers

    @asynccontextmanager
    async def block(
        self, manager: Manager, timeout: float | None, *, is_hosted: bool = False
    ) -> AsyncIterator[None]:
        wait = Wait(timeout)
        async with self._open_block(writes=True) as outer:
            if outer is None and self._ahead and not self._ahead.done():
                await asyncio.wait([asyncio.wrap_future(self._ahead)], timeout=wait.left())
            block, before = Block(outer, is_hosted=is_hosted), _CURRENT.get({})
            _CURRENT.set({**before, self._key: block})
            try:
                await block.begin(manager, wait)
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
    async def _open_block(self, *, writes: bool) -> AsyncIterator[Block | None]:
        """The open block that this task is in, if any. A task can outlive its block."""
        block = _CURRENT.get({}).get(self._key)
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
