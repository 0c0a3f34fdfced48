"""Committed events as they come, and named subscribers that resume where they stopped.

A feed never sleeps: it gives None when it has caught up, so that threads and tasks can each wait
in their own way.
"""

from __future__ import annotations

from collections.abc import Iterator

from inner_os.errors import BadInput, StoreError
from inner_os.journal.engine import Engine
from inner_os.journal.queries import event_of
from inner_os.journal.views import Event
from inner_os.store.tables import SUBSCRIPTIONS
from inner_os.store.transaction import PAGE

POLL_SECONDS = 0.1

Feed = Iterator[Event | None]


def page_after(engine: Engine, position: int, size: int = PAGE) -> list[Event]:
    with engine.read() as session:
        return list(map(event_of, session.decode(session.db.events_after(position, size))))


def all_after(engine: Engine, position: int) -> Iterator[Event]:
    while page := page_after(engine, position):
        yield from page
        position = page[-1].position


def feed(engine: Engine, position: int, size: int = PAGE) -> Feed:
    while True:
        _outside_transactions(engine)
        if page := page_after(engine, position, size):
            yield from page
            position = page[-1].position
        else:
            yield None


def named_feed(engine: Engine, name: str, *, wait: bool) -> Feed:
    # One at a time: a slow subscriber must not be handed a person who has since been erased.
    for event in feed(engine, positions(engine).get(name, 0), size=1):
        if event is None and not wait:
            return
        yield event
        # Being asked for the next event is the sign that this one was handled.
        if event is not None:
            _advance(engine, name, event.position)


def until_closed(engine: Engine, events: Feed) -> Feed:
    try:
        yield from events
    except StoreError:
        if not engine.closed.is_set():
            raise


def blocking(engine: Engine, events: Feed) -> Iterator[Event]:
    for event in until_closed(engine, events):
        if event is None:
            engine.closed.wait(POLL_SECONDS)
        else:
            yield event


def positions(engine: Engine) -> dict[str, int]:
    with engine.read() as session:
        return dict(session.db.scan(SUBSCRIPTIONS)) if session.db.exists(SUBSCRIPTIONS) else {}


def unsubscribe(engine: Engine, name: str) -> bool:
    with engine.write() as session:
        known = name in positions(engine)
        if known:
            session.db.delete(SUBSCRIPTIONS, "name", [name])
        return known


def _advance(engine: Engine, name: str, position: int) -> None:
    _outside_transactions(engine)
    with engine.write() as session:
        session.db.ensure(SUBSCRIPTIONS)
        # Another process with the same name may be further on.
        if position > (session.db.find(SUBSCRIPTIONS, name) or (name, 0))[1]:
            session.db.save(SUBSCRIPTIONS, [(name, position)])


def _outside_transactions(engine: Engine) -> None:
    if engine.in_transaction():
        raise BadInput("following cannot be part of a transaction: it gives only committed events")
