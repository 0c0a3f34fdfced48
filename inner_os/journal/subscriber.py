"""A named subscriber: it holds its name, reads what it wants, and stores how far it has come."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Generator
from itertools import count
from typing import TYPE_CHECKING, Literal
from weakref import WeakSet

from inner_os import events, forks
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.journal import telemetry
from inner_os.journal.engine import Engine
from inner_os.journal.inputs import subscriber_name
from inner_os.journal.queries import event_of
from inner_os.journal.session import Session
from inner_os.journal.subscriptions import outside_transactions
from inner_os.journal.views import Event
from inner_os.store.tables import SUBSCRIPTIONS
from inner_os.store.transaction import PAGE, Transaction
from inner_os.text import checked_name, show, unknown

if TYPE_CHECKING:
    from inner_os.store.holds import Hold

Start = Literal["first", "now"]
Names = str | Collection[str] | None

# A server takes a moment to see that a holder has gone, so even `wait=False` asks this often.
_TRIES = 10


class Subscriber:
    def __init__(
        self,
        engine: Engine,
        name: str,
        wait: bool,
        start: Start,
        batch: int | None,
        machine: Names,
        kind: Names,
    ) -> None:
        if start not in ("first", "now"):
            raise BadInput(f'"start" is "first" or "now", not {show(start)}')
        if batch is not None and not (type(batch) is int and batch > 0):
            raise BadInput(f"a batch's size must be a whole number from 1, not {show(batch)}")
        self.engine, self.name, self._wait, self._batch = engine, subscriber_name(name), wait, batch
        self._machines, self._kinds = _names(machine, "a machine's name"), _names(kind, "a kind")
        for each in sorted(self._kinds - events.KINDS.keys()):
            raise BadInput(unknown("kind", each, events.KINDS))
        self.thread = threading.current_thread()
        self.hold: Hold | None = None
        self.is_closed = False
        self._term: int | None = None
        # How far it has handed events out, and how far the store says that it is done.
        self._position = self._stored = 0

    def start_now(self) -> None:
        """A name that has a position keeps it, or a restart would skip what came meanwhile."""
        outside_transactions(self.engine)
        self._check_machines()
        with self.engine.write() as session:
            if self._place(session.db) is None:
                session.db.ensure(SUBSCRIPTIONS)
                session.db.save(SUBSCRIPTIONS, [(self.name, session.db.position)])

    def feed(self) -> Generator[Event | list[Event] | None]:
        """It gives None when it is time to wait, and an empty list if it only passed over some."""
        outside_transactions(self.engine)
        self._check_machines()
        try:
            _running.join(self)
            while (yield from self._take_name()):
                if (yield from self._deliver()):
                    return
                telemetry.log("WARNING", "the subscriber %s has lost its name", self.name)
        finally:
            self.close()

    def close(self) -> None:
        """Let go of the name. Any thread may call it."""
        self.is_closed, self.hold = True, None

    def _take_name(self) -> Generator[None, None, bool]:
        for tries in count(1):
            self._term = self._ask(lambda hold: hold.take())
            if self._term:
                break
            if self.is_closed or (tries == _TRIES and not self._wait):
                return False
            if tries == 1:
                telemetry.log("INFO", "the subscriber %s stands by: its name is held", self.name)
            yield None
        with self.engine.read() as session:
            stored = self._place(session.db) or 0
        # If nobody moved on while the name was lost, what was handled need not come again.
        if stored != self._stored:
            self._position = self._stored = stored
        telemetry.log("INFO", "the subscriber %s goes on from %d", self.name, self._position)
        return True

    def _deliver(self) -> Generator[Event | list[Event] | None, None, bool]:
        """True once it is finished, and False if it has lost the name."""
        # Being asked for more is the sign that the last events were handled.
        while self._advance():
            with self.engine.read() as session:
                if not self._position:
                    # A restore may have filled the journal since it began to wait.
                    self._position = self._stored = self._place(session.db) or 0
                found = self._read(session)
            if found:
                yield found if self._batch else found[0]
                telemetry.handled(self.name, len(found))
            elif self._position != self._stored:
                yield []
            elif self._wait:
                yield None
            else:
                return True
        return self.is_closed

    def _advance(self) -> bool:
        outside_transactions(self.engine)
        if self._position == self._stored:
            return self._is_holder()
        with self.engine.write() as session:
            # Asked under the lock, since the wait for that may have been long.
            if not self._is_holder():
                return False
            stored = self._place(session.db)
            if stored is None:
                session.db.ensure(SUBSCRIPTIONS)
            # Another loop that shares the hold may be further on.
            if self._position > (stored or 0):
                session.db.save(SUBSCRIPTIONS, [(self.name, self._position)])
        self._stored = self._position
        return True

    def _is_holder(self) -> bool:
        return bool(self._ask(lambda hold: hold.is_held(self._term)))

    def _ask(self, question: Callable[[Hold], int | None]) -> int | None:
        """The feed has no reference of its own, which would keep the name after `close`."""
        return question(hold) if (hold := self.hold) else None

    def _place(self, db: Transaction) -> int | None:
        row = db.find(SUBSCRIPTIONS, self.name) if db.exists(SUBSCRIPTIONS) else None
        return row[1] if row else None

    def _read(self, session: Session) -> list[Event]:
        """Nothing is read ahead: a slow subscriber must not be handed a person erased since."""
        found: list[Event] = []
        wanted = self._batch or 1
        size, end = min(wanted, PAGE), self._position + max(wanted, PAGE)
        while self._position < end and (rows := session.db.events_after(self._position, size)):
            for record in session.decode(rows):
                self._position = record.position
                if self._wants(session, record):
                    found.append(event_of(record))
                    if len(found) == wanted:
                        return found
            size = min(size * 4, PAGE)
        return found

    def _wants(self, session: Session, record: Record) -> bool:
        if self._kinds and record.kind not in self._kinds:
            return False
        if not self._machines:
            return True
        if isinstance(record.event, events.Erased):
            # It names no machine, and whoever copies a personal one's data must hear of it.
            return any(session.projections.state.is_personal(f"{m}/") for m in self._machines)
        stream = record.stream
        if stream.startswith(streams.PROPOSAL):
            is_first = isinstance(record.event, events.Proposed)
            opening = record if is_first else next(session.records(stream), record)
            stream = getattr(opening.event, "target", "")
        return any(streams.belongs_to(stream, machine) for machine in self._machines)

    def _check_machines(self) -> None:
        """With a misspelt one, it would pass over every event for good."""
        for name in sorted(self._machines):
            with self.engine.read() as session:
                session.machine(name)


def _names(given: Names, what: str) -> frozenset[str]:
    if given is None:
        return frozenset()
    several = given if isinstance(given, Collection) and not isinstance(given, str) else [given]
    if not several:
        raise BadInput(f"a filter needs {what}; leave it out to get every event")
    return frozenset(checked_name(each, what) for each in several)


class _Running:
    """The subscribers of this process.

    One that was left with `break` may still be referred to, and cannot be told from one that is
    busy. So those of one journal or one thread share a hold, and do not wait for each other.
    """

    def __init__(self) -> None:
        self._all: WeakSet[Subscriber] = WeakSet()
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._guard = threading.Lock()

    def join(self, new: Subscriber) -> None:
        own = new.engine.store.hold(new.name)
        new.engine.on_close = self.close
        with self._guard:
            near = (e.hold for e in self._all if e.engine is new.engine or e.thread is new.thread)
            new.hold = next((hold for hold in near if hold and hold.key == own.key), own)
            self._all.add(new)
        if new.is_closed or new.engine.closed.is_set():
            new.close()

    def close(self, engine: Engine) -> None:
        with self._guard:
            for each in self._all:
                if each.engine is engine:
                    each.close()


_running = _Running()
