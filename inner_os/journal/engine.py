"""The engine behind a `Journal`: it opens sessions, and knows which one a thread is in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from inner_os import forks
from inner_os.decider.outcomes import Refused
from inner_os.decider.view import Request, Result
from inner_os.errors import BadInput, Conflict, RolledBack, StoreError
from inner_os.events.codec import Damaged, Record
from inner_os.journal import clock, telemetry
from inner_os.journal.catalog import Catalog
from inner_os.journal.commits import Commits, Job
from inner_os.journal.session import Session, Trial
from inner_os.store.lock import SharedWait, Wait
from inner_os.store.protocol import Overtaken, OwnStore

if TYPE_CHECKING:
    from inner_os.store.hosted import HostedStore
    from inner_os.store.hosts import Host

_OPENED_HERE: ContextVar[tuple[Session, ...]] = ContextVar("sessions", default=())
# Set where a call has begun to wait before it reaches the engine, as in a queue for a thread.
WAIT: ContextVar[Wait | None] = ContextVar("wait", default=None)


class _Block:
    """A block on an application's connection. No session stays open while its code runs."""

    def __init__(self, engine: Engine, store: HostedStore) -> None:
        self.engine, self.store = engine, store
        self.session: Session | None = None
        self.refusals: list[Refused] = []
        # A task that was started in it may outlive it.
        self.is_open = True


_BLOCKS: ContextVar[tuple[_Block, ...]] = ContextVar("blocks", default=())


class _Reported(Session):
    """For those who run requests in a session that they hold, as imports and workers do."""

    def execute(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        if not telemetry.is_heard():
            return super().execute(request)
        earlier = len(self.fired)
        with telemetry.reporting(request) as report:
            report.take(request, *(result := super().execute(request)))
            report.fired += self.fired[earlier:]
        return result


class Engine:
    """Opens sessions on a store. Within a write, the same thread's reads and writes join it."""

    def __init__(
        self,
        store: OwnStore | HostedStore,
        catalog: Catalog,
        given_clock: Callable[[], datetime] | None,
        timeout: float | None,
    ) -> None:
        self._clock = given_clock
        self.timeout = timeout
        self.store = store
        self.catalog = catalog
        self.commits = Commits()
        self.closed = threading.Event()
        self._local = threading.local()
        self._marked = False
        self.on_close: Callable[[Engine], None] | None = None
        forks.watch(self)

    def after_fork(self) -> None:
        # An open transaction stays the parent's.
        self._local = threading.local()
        for block in _BLOCKS.get():
            block.is_open = False
        if not self.closed.is_set():
            self.closed = threading.Event()

    def now(self) -> datetime:
        return clock.read(self._clock)

    def close(self) -> None:
        self.closed.set()
        if self.on_close:
            self.on_close(self)
        self.store.close()
        self.commits.close()

    def execute(self, request: Request[Result]) -> Result:
        return self.record(request)[0]

    def record(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        """A request's outcome, and the events that it stored."""
        if not telemetry.is_heard():
            return self._done(request).outcome()
        with telemetry.reporting(request) as report:
            report.fired += (job := self._done(request)).fired
            report.take(request, *job.outcome())
        return job.result

    def _done(self, request: Request[Result]) -> Job[Result]:
        job, block = Job(request, self._wait()), self._block()
        if outer := self._joined(block):
            outer.check_not_deciding()
            outer.now = self.now()
            _run(job, outer)
        elif block or self.store.is_hosted:
            self.commit((job,), block)
        else:
            job = self.commits.run(job, self.commit, has_code=self.catalog.has_code())
        if (around := outer or block) and not job.error:
            answer: object = job.result[0]
            each = answer if isinstance(answer, list) else [answer]
            around.refusals += [one for one in each if isinstance(one, Refused)]
        return job

    def commit(self, jobs: Sequence[Job[Any]], block: _Block | None = None) -> None:
        """Run them in one transaction. If it raises, what they hold counts for nothing."""
        wait = SharedWait([job.wait for job in jobs]) if len(jobs) > 1 else jobs[0].wait
        try:
            self._attempt(jobs, block, wait, is_locked=False)
            return
        except Overtaken:
            for job in jobs:
                job.is_bound = False
        self._attempt(jobs, block, wait, is_locked=True)

    def _attempt(
        self, jobs: Sequence[Job[Any]], block: _Block | None, wait: Wait, *, is_locked: bool
    ) -> None:
        store = block.store if block else self.store
        writing = store.write(wait)
        try:
            with writing as db:
                if is_locked:
                    db.lock()
                session = Session(db, self.catalog, self.now, marked=self._marked)
                if len(jobs) > 1:
                    session.prefetch(filter(None, (job.request.instance() for job in jobs)))
                for job in jobs:
                    job.run(partial(self._step, job, session, block))
                for job in jobs:
                    job.bind()
                session.writer.finish()
        except KeyboardInterrupt as error:
            # It may have come just before the store's own clean-up, which would keep the lock.
            if not store.is_hosted:
                writing.__exit__(type(error), error, error.__traceback__)
            raise
        self._committed(store, session)

    def _step(self, job: Job[Any], session: Session, block: _Block | None) -> None:
        # Joined, so that if a guard reads the journal, those reads are checked too.
        before = _OPENED_HERE.get()
        try:
            self._enter(session, block)
            _run(job, session)
        finally:
            # Not in a function: Ctrl-C as that began would leave later calls in a dead session.
            (block or self._local).session = None
            _OPENED_HERE.set(before)

    @contextmanager
    def read(self) -> Iterator[Session]:
        if session := self._joined(block := self._block()):
            yield session
            return
        with (block.store if block else self.store).read(self._wait()) as db:
            yield Session(db, self.catalog, self.now)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session that holds the lock throughout, so none of its decisions can lose a race."""
        if outer := self._joined(block := self._block()):
            with outer.savepoint():
                yield outer
            return
        store = block.store if block else self.store
        with store.write(self._wait()) as db:
            db.lock()
            session = _Reported(db, self.catalog, self.now, marked=self._marked)
            before = _OPENED_HERE.get()
            try:
                self._enter(session, block)
                yield session
                session.writer.flush()
            finally:
                (block or self._local).session = None
                _OPENED_HERE.set(before)
        self._committed(store, session)

    @contextmanager
    def trial(self) -> Iterator[Session]:
        """A session that decides as a write would, and stores nothing."""
        joined = self._joined(block := self._block())
        with self.read() as outer:
            before, session = _OPENED_HERE.get(), Trial(outer.db, self.catalog, self.now)
            try:
                self._enter(session, block)
                yield session
            finally:
                (block or self._local).session = joined
                _OPENED_HERE.set(before)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's commands or none. A refusal ends it with RolledBack."""
        block = self._block()
        store = block.store if block else self.store
        if store.is_hosted:
            with self._on(store):
                # The lock, so that what the block reads stays so.
                with self.write():
                    pass
                yield
        else:
            with self.write() as session, _all_or_none(session):
                yield

    @contextmanager
    def using(self, host: Host) -> Iterator[None]:
        from inner_os.store.hosts import outside_transaction

        if self.store.is_hosted:
            raise BadInput("this journal joins its application's transactions by itself")
        if self._joined(None):
            raise BadInput("`using` cannot be inside a transaction of the journal's own")
        if self.closed.is_set():
            raise StoreError("the journal is closed")
        if not host.in_transaction():
            raise outside_transaction()
        with self._on(self.store.hosted(host)):
            yield

    @contextmanager
    def _on(self, store: HostedStore) -> Iterator[None]:
        block, before = _Block(self, store), _BLOCKS.get()
        with store.block(), _all_or_none(block):
            _BLOCKS.set((*before, block))
            try:
                yield
            finally:
                block.is_open = False
                _BLOCKS.set(before)

    def _committed(self, store: OwnStore | HostedStore, session: Session) -> None:
        # An application may yet roll back.
        if not store.is_hosted:
            self._marked = session.writer.marked

    def _wait(self) -> Wait:
        return WAIT.get() or Wait(self.timeout)

    def _enter(self, session: Session, block: _Block | None) -> None:
        (block or self._local).session = session
        _OPENED_HERE.set((*_OPENED_HERE.get(), session))

    def in_transaction(self) -> bool:
        return self.in_block() or (self.store.is_hosted and self.store.in_transaction())

    def in_block(self) -> bool:
        """In `transaction`, `using` or a write: not in one that only a framework knows of."""
        return bool(self._block() or self._joined(None))

    def _block(self) -> _Block | None:
        for block in reversed(_BLOCKS.get()):
            if block.engine is self and block.is_open:
                return block
        return None

    def _joined(self, block: _Block | None) -> Session | None:
        session: Session | None = getattr(block or self._local, "session", None)
        # Tasks share a thread. Joining would tie this one's writes to the other's rollback, and
        # waiting would block the loop that the other needs to finish.
        if session is not None and session not in _OPENED_HERE.get():
            raise Conflict("another task has a transaction open on this journal, across an await")
        return session


@contextmanager
def _all_or_none(block: Session | _Block) -> Iterator[None]:
    outer, block.refusals = block.refusals, []
    try:
        yield
        if block.refusals:
            reasons = "; ".join(block.refusals[0].reasons)
            error = RolledBack(f"nothing was stored, as a command was refused: {reasons}")
            error.refusal = block.refusals[0]
            raise error
    finally:
        block.refusals = outer


def _run(job: Job[Any], session: Session) -> None:
    """It raises only what spoils the transaction. A request that fails has written nothing.

    Timers that fired on its way are stored all the same, or a retry would meet them again.
    """
    earlier = len(session.fired)
    try:
        # `record` reports it, together with its wait and its commit.
        job.result, job.error = Session.execute(session, job.request), None
    except Exception as error:
        if not session.writer.is_whole or not isinstance(error, BadInput | Conflict | Damaged):
            raise
        job.error = error
    job.fired = session.fired[earlier:]
