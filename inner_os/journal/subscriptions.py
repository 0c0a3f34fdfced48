"""Committed events as they come, and the positions of named subscribers.

A feed never sleeps: it gives None when it has caught up, so that threads and tasks can each wait
in their own way.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from attrs import frozen

from inner_os.errors import BadInput, StoreError
from inner_os.journal.engine import Engine
from inner_os.journal.queries import event_of
from inner_os.journal.views import Event
from inner_os.store.tables import SUBSCRIPTIONS
from inner_os.store.transaction import Transaction

if TYPE_CHECKING:
    from eventsourcing.application import NotificationLog

POLL_SECONDS = 0.1

Item = TypeVar("Item")


@frozen
class Lag:
    name: str
    position: int
    lag: int


def page_after(engine: Engine, position: int) -> list[Event]:
    with engine.read() as session:
        return list(map(event_of, session.decode(session.db.events_after(position))))


def all_after(engine: Engine, position: int) -> Iterator[Event]:
    while page := page_after(engine, position):
        yield from page
        position = page[-1].position


def feed(engine: Engine, position: int) -> Iterator[Event | None]:
    while True:
        outside_transactions(engine)
        if page := page_after(engine, position):
            yield from page
            position = page[-1].position
        else:
            yield None


def until_closed(engine: Engine, events: Iterator[Item]) -> Generator[Item]:
    try:
        yield from events
    except StoreError:
        if not engine.closed.is_set():
            raise


def blocking(engine: Engine, events: Iterator[Item | None]) -> Iterator[Item]:
    # Closed here, or the traceback of a Ctrl-C would keep a subscriber's name held.
    with closing(until_closed(engine, events)) as open_events:
        for event in open_events:
            if event is None:
                engine.closed.wait(POLL_SECONDS)
            elif event:
                yield event


def notification_log(engine: Engine) -> NotificationLog:
    from inner_os.store.notifications import JournalLog

    @contextmanager
    def committed() -> Iterator[Transaction]:
        outside_transactions(engine)
        with engine.read() as session:
            yield session.db

    return JournalLog(committed)


def positions(engine: Engine) -> dict[str, int]:
    with engine.read() as session:
        return positions_in(session.db)


def positions_in(db: Transaction) -> dict[str, int]:
    return dict(db.scan(SUBSCRIPTIONS)) if db.exists(SUBSCRIPTIONS) else {}


def lags(engine: Engine) -> list[Lag]:
    with engine.read() as session:
        places, last = positions_in(session.db), session.db.last_position()
    return [Lag(name, place, last - place) for name, place in sorted(places.items())]


def unsubscribe(engine: Engine, name: str) -> bool:
    with engine.write() as session:
        known = name in positions(engine)
        if known:
            session.db.delete(SUBSCRIPTIONS, "name", [name])
        return known


def outside_transactions(engine: Engine) -> None:
    if engine.in_transaction():
        raise BadInput("following cannot be part of a transaction: it gives only committed events")
