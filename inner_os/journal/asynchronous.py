"""The journal for asyncio. Each call runs on a thread, so the event loop never waits for it."""

from __future__ import annotations

import asyncio
import inspect
import os
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
)
from concurrent.futures import Future
from contextlib import AbstractContextManager, aclosing, asynccontextmanager
from datetime import datetime, timedelta
from functools import partial, wraps
from itertools import islice
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Self,
    TypeVar,
    Unpack,
    overload,
)

from inner_os.decider.outcomes import Outcome
from inner_os.errors import StoreError
from inner_os.journal import subscriptions as feeds
from inner_os.journal import worker
from inner_os.journal.async_threads import Threads, within
from inner_os.journal.clock import instant
from inner_os.journal.folds import Projection, Value
from inner_os.journal.handle import Commands, Data, Handle, State
from inner_os.journal.inputs import start_position
from inner_os.journal.journal import Journal, Query, When, engine_of
from inner_os.journal.signing import SigningKey
from inner_os.journal.subscriber import Names, Start, Subscriber
from inner_os.journal.views import Event, Found, Instance, Page
from inner_os.machine import Aggregate
from inner_os.store.lock import Wait

if TYPE_CHECKING:
    from eventsourcing.application import NotificationLog

_Args = ParamSpec("_Args")
_Result = TypeVar("_Result")


def _awaited(
    method: Callable[Concatenate[Journal, _Args], _Result], *, writes: bool = False
) -> Callable[Concatenate[AsyncJournal, _Args], Coroutine[Any, Any, _Result]]:
    @wraps(method)
    async def call(self: AsyncJournal, /, *args: _Args.args, **kwargs: _Args.kwargs) -> _Result:
        return await self._run(partial(method, self._journal, *args, **kwargs), writes=writes)

    return call


class _Unsent(Journal):
    """Its methods check their input, and give back what they would have sent."""

    def __init__(self, journal: Journal) -> None:
        self._engine = journal._engine

    def _send(self, request: Any, shown: Any) -> Any:
        return request, shown


def _shared(
    method: Callable[Concatenate[Journal, _Args], _Result],
) -> Callable[Concatenate[AsyncJournal, _Args], Coroutine[Any, Any, _Result]]:
    """For a method that ends with `_send`."""

    @wraps(method)
    async def call(self: AsyncJournal, /, *args: _Args.args, **kwargs: _Args.kwargs) -> _Result:
        # The first reads the journal, and the second may wait for a person.
        is_slow = kwargs.get("dry_run") or isinstance(kwargs.get("key"), SigningKey)
        if is_slow or self._threads.in_block():
            return await self._run(partial(method, self._journal, *args, **kwargs), writes=True)
        unsent: Any = method(self._unsent, *args, **kwargs)
        request, shown = unsent
        result: _Result = shown(*await self._threads.record(request))
        return result

    return call


async def _pause(seconds: float) -> None:
    # freezegun stops the loop's clock, and with it `asyncio.sleep`.
    is_running = inspect.isbuiltin(time.monotonic)
    await (asyncio.sleep(seconds) if is_running else asyncio.to_thread(time.sleep, seconds))


class AsyncJournal:
    """`Journal`, with each method awaited. Making one opens the store, so do that at start-up."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        machines: Iterable[Aggregate[Any, Any, Any]] = (),
        create: bool = True,
        clock: Callable[[], datetime] | None = None,
        timeout: float | timedelta | None = None,
        shared: bool = False,
    ) -> None:
        self._journal = Journal(
            location, machines=machines, create=create, clock=clock, timeout=timeout, shared=shared
        )
        self._engine = engine_of(self._journal)
        self._unsent = _Unsent(self._journal)
        self._threads = Threads(self._engine)

    async def close(self) -> None:
        await asyncio.to_thread(self._journal.close)
        self._threads.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    define = _awaited(Journal.define, writes=True)
    submit = _shared(Journal.submit)
    propose = _shared(Journal.propose)
    approve = _shared(Journal.approve)
    reject = _shared(Journal.reject)
    revert = _shared(Journal.revert)
    add_witness = _awaited(Journal.add_witness, writes=True)
    revoke_witness = _awaited(Journal.revoke_witness, writes=True)
    erase = _awaited(Journal.erase, writes=True)
    note = _shared(Journal.note)
    unsubscribe = _awaited(Journal.unsubscribe, writes=True)

    state = _awaited(Journal.state)
    instances = _awaited(Journal.instances)
    counts = _awaited(Journal.counts)
    pending = _awaited(Journal.pending)
    proposals = _awaited(Journal.proposals)
    proposal = _awaited(Journal.proposal)
    history = _awaited(Journal.history)
    log = _awaited(Journal.log)
    machine = _awaited(Journal.machine)
    machines = _awaited(Journal.machines)
    witnesses = _awaited(Journal.witnesses)
    groups = _awaited(Journal.groups)
    people = _awaited(Journal.people)
    subscriptions = _awaited(Journal.subscriptions)
    timers = _awaited(Journal.timers)
    why = _awaited(Journal.why)

    @overload
    async def find(
        self, machine: str, **query: Unpack[Query]
    ) -> Page[Found[str, dict[str, Any]], str]: ...
    @overload
    async def find(
        self, machine: Aggregate[State, Data, Any], **query: Unpack[Query]
    ) -> Page[Found[State, Data], str]: ...
    @wraps(Journal.find)
    async def find(self, machine: Any, **query: Unpack[Query]) -> Page[Found[Any, Any], str]:
        return await self._run(lambda: self._journal.find(machine, **query))

    async def tick(self, *, at: When = None) -> int:
        # A batch at a time, so that other tasks' writes get in.
        batches, done = worker.batches(self._engine, instant(at)), []
        while batch := await self._run(lambda: next(batches, None), writes=True):
            done.append(batch)
        return worker.count_fired(done)

    async def work(self, stop: asyncio.Event | None = None) -> None:
        """Fire timers as they fall due, until stopped or cancelled, or the journal is closed."""
        rounds, closed = worker.rounds(self._engine), self._engine.closed
        try:
            while not (stop and stop.is_set()):
                if not await self._run(lambda: next(rounds, None), writes=True):
                    await _pause(worker.POLL_SECONDS)
        except StoreError:
            if not closed.is_set():
                raise

    def open(
        self, machine: Aggregate[State, Data, Commands], id: str
    ) -> AsyncHandle[State, Data, Commands]:
        return AsyncHandle(self, self._journal.open(machine, id))

    async def project(self, projection: Projection[Value], *, rebuild: bool = False) -> Value:
        return await self._run(lambda: self._journal.project(projection, rebuild=rebuild))

    async def events(self, after: int = 0) -> AsyncIterator[Event]:
        position = start_position(after)
        while page := await self._run(partial(feeds.page_after, self._engine, position)):
            for event in page:
                yield event
            position = page[-1].position

    def follow(self, after: int = 0) -> AsyncIterator[Event]:
        return self._waiting(feeds.feed(self._engine, start_position(after)))

    @overload
    def subscribe(
        self,
        name: str,
        *,
        wait: bool = True,
        start: Start = "first",
        batch: None = None,
        machine: Names = None,
        kind: Names = None,
    ) -> AsyncIterator[Event]: ...

    @overload
    def subscribe(
        self,
        name: str,
        *,
        wait: bool = True,
        start: Start = "first",
        batch: int,
        machine: Names = None,
        kind: Names = None,
    ) -> AsyncIterator[list[Event]]: ...

    def subscribe(
        self,
        name: str,
        *,
        wait: bool = True,
        start: Start = "first",
        batch: int | None = None,
        machine: Names = None,
        kind: Names = None,
    ) -> AsyncIterator[Event | list[Event]]:
        subscriber = Subscriber(self._engine, name, wait, start, batch, machine, kind)
        if self._engine.closed.is_set() or start != "now":
            return self._subscribed(subscriber, None)
        # "Now" is this call, which is not awaited, and not the loop's first turn.
        return self._subscribed(subscriber, self._threads.ahead(subscriber.start_now))

    def notification_log(self) -> NotificationLog:
        """Its methods block, as all of `eventsourcing`'s do: call them on a thread."""
        return self._journal.notification_log()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Self]:
        """Store all of the block's commands or none, those of the tasks that it starts too."""
        async with self._threads.block(self._journal.transaction, self._engine.timeout):
            yield self

    @asynccontextmanager
    async def using(self, connection: object) -> AsyncIterator[Self]:
        """Run the block's calls in an application's open transaction, which it never commits."""
        from inner_os.store.hosts import host_of

        loop = asyncio.get_running_loop()

        def bridge(awaitable: Any) -> Any:
            return asyncio.run_coroutine_threadsafe(awaitable, loop).result()

        def joined() -> AbstractContextManager[None]:
            return self._engine.using(host_of(connection, bridge))

        async with self._threads.block(joined, self._engine.timeout, is_hosted=True):
            yield self

    async def _run(self, call: Callable[[], _Result], *, writes: bool = False) -> _Result:
        wait = Wait(self._engine.timeout)
        async with self._threads.turn(writes=writes) as threads:
            if self._engine.closed.is_set():
                raise StoreError("the journal is closed")
            return await within(wait, threads, call)

    async def _subscribed(
        self, subscriber: Subscriber, started: Future[None] | None
    ) -> AsyncIterator[Event | list[Event]]:
        try:
            if started:
                await self._run(partial(feeds.outside_transactions, self._engine))
                await asyncio.shield(asyncio.wrap_future(started))
            async with aclosing(self._waiting(subscriber.feed())) as events:
                async for event in events:
                    yield event
        finally:
            # After a cancellation, a thread may still be in the feed, which cannot then be closed.
            subscriber.close()

    async def _waiting(self, feed: Iterator[_Result | None]) -> AsyncGenerator[_Result]:
        events = feeds.until_closed(self._engine, feed)
        while not self._engine.closed.is_set():
            if not (taken := await self._run(lambda: list(islice(events, 1)))):
                return
            if (event := taken[0]) is None:
                await _pause(feeds.POLL_SECONDS)
            elif event:
                yield event


class AsyncHandle(Generic[State, Data, Commands]):
    """Made by `AsyncJournal.open`: a `Handle`, with each method awaited."""

    def __init__(self, journal: AsyncJournal, handle: Handle[State, Data, Commands]) -> None:
        self.stream = handle.stream
        self._journal = journal
        self._handle = handle

    async def submit(
        self,
        command: Commands,
        *,
        actor: str | None = None,
        at: When = None,
        key: str | None = None,
        expect_version: int | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        trigger, args = self._handle._classes.call(command)
        submit = partial(self._journal.submit, actor=actor, at=at, key=key, dry_run=dry_run)
        return await submit(self.stream, trigger, args, expect_version=expect_version)

    async def propose(
        self,
        command: Commands,
        *,
        actor: str | None = None,
        why: str | None = None,
        evidence: Mapping[str, Any] | None = None,
        at: When = None,
        key: str | None = None,
    ) -> Outcome:
        trigger, args = self._handle._classes.call(command)
        return await self._journal.propose(
            self.stream, trigger, args, actor=actor, why=why, evidence=evidence, at=at, key=key
        )

    async def state(
        self, *, as_of: When = None, version: int | None = None
    ) -> Instance[State, Data]:
        return await self._journal._run(lambda: self._handle.state(as_of=as_of, version=version))
