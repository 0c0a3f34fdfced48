"""The engine behind a `Journal`: it opens sessions, and knows which one a thread is in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime

from inner_os import forks
from inner_os.decider.outcomes import Refused
from inner_os.decider.view import Request, Result
from inner_os.errors import Conflict
from inner_os.events.codec import Record
from inner_os.journal import clock
from inner_os.journal.catalog import Catalog
from inner_os.journal.session import Session, Trial
from inner_os.store.protocol import Store
from inner_os.store.transaction import Transaction

_OPENED_HERE: ContextVar[tuple[Session, ...]] = ContextVar("sessions", default=())


class Engine:
    """Opens sessions on a store. Within a write, the same thread's reads and writes join it."""

    def __init__(
        self, store: Store, catalog: Catalog, given_clock: Callable[[], datetime] | None
    ) -> None:
        self._clock = given_clock
        self.store = store
        self.catalog = catalog
        self.closed = threading.Event()
        self._local = threading.local()
        self._marked = False
        forks.watch(self)

    def after_fork(self) -> None:
        # An open transaction stays the parent's.
        self._local = threading.local()
        if not self.closed.is_set():
            self.closed = threading.Event()

    def now(self) -> datetime:
        return clock.read(self._clock)

    def close(self) -> None:
        self.closed.set()
        self.store.close()

    def execute(self, request: Request[Result]) -> Result:
        return self.record(request)[0]

    def record(self, request: Request[Result]) -> tuple[Result, list[Record]]:
        """A request's outcome, and the events that it stored."""
        if outer := self._joined():
            with outer.savepoint():
                result = _executed(outer, request)
            if not isinstance(result, Conflict):
                each = result[0] if isinstance(result[0], list) else [result[0]]
                outer.refusals += [one for one in each if isinstance(one, Refused)]
        else:
            with self.store.write() as db:
                # Joined, so that if a guard reads the journal, those reads are checked too.
                session, before = self._open(db)
                try:
                    result = _executed(session, request)
                    session.writer.flush()
                finally:
                    self._leave(before)
            self._marked = session.writer.marked
        if isinstance(result, Conflict):
            raise result
        return result

    @contextmanager
    def read(self) -> Iterator[Session]:
        if session := self._joined():
            yield session
            return
        with self.store.read() as db:
            yield Session(db, self.catalog, self.now)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session that holds the lock throughout, so none of its decisions can lose a race."""
        if outer := self._joined():
            with outer.savepoint():
                yield outer
            return
        with self.store.write() as db:
            db.lock()
            session, before = self._open(db)
            try:
                yield session
                session.writer.flush()
            finally:
                self._leave(before)
        self._marked = session.writer.marked

    @contextmanager
    def trial(self) -> Iterator[Session]:
        """A session that decides as a write would, and stores nothing."""
        with self.read() as outer:
            joined, before = (
                self._joined(),
                self._enter(session := Trial(outer.db, self.catalog, self.now)),
            )
            try:
                yield session
            finally:
                self._leave(before, joined)

    def _open(self, db: Transaction) -> tuple[Session, tuple[Session, ...]]:
        session = Session(db, self.catalog, self.now, marked=self._marked)
        return session, self._enter(session)

    def _enter(self, session: Session) -> tuple[Session, ...]:
        self._local.session, before = session, _OPENED_HERE.get()
        _OPENED_HERE.set((*before, session))
        return before

    def _leave(self, before: tuple[Session, ...], joined: Session | None = None) -> None:
        self._local.session = joined
        _OPENED_HERE.set(before)

    def in_transaction(self) -> bool:
        return self._joined() is not None

    def _joined(self) -> Session | None:
        session: Session | None = getattr(self._local, "session", None)
        # Tasks share a thread. Joining would tie this one's writes to the other's rollback, and
        # waiting would block the loop that the other needs to finish.
        if session is not None and session not in _OPENED_HERE.get():
            raise Conflict("another task has a transaction open on this journal, across an await")
        return session


def _executed(session: Session, request: Request[Result]) -> tuple[Result, list[Record]] | Conflict:
    """A timer that caused a conflict is stored, or the caller would meet it on every retry."""
    fired = len(session.fired)
    try:
        return session.execute(request)
    except Conflict as conflict:
        if len(session.fired) == fired:
            raise
        return conflict
