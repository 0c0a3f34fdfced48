"""Committed events as they come, and named subscribers that resume where they stopped.

A feed never sleeps: it gives None when it has caught up, so that threads and tasks can each wait
in their own way.
"""

from __future__ import annotations

from collections.abc import Iterator

from inner_os.errors import BadInput, StoreError
from inner_os.journal.reading import event_of
from inner_os.journal.session import Sessions
from inner_os.journal.tables import PAGE, SUBSCRIPTIONS
from inner_os.journal.views import Event

POLL_SECONDS = 0.1

Feed = Iterator[Event | None]


def page_after(sessions: Sessions, position: int, size: int = PAGE) -> list[Event]:
    with sessions.read() as session:
        rows = session.tables.events_after(position, size)
        return [event_of(session.opened(row)) for row in rows]


def all_after(sessions: Sessions, position: int) -> Iterator[Event]:
    while page := page_after(sessions, position):
        yield from page
        position = page[-1].position


def feed(sessions: Sessions, position: int, size: int = PAGE) -> Feed:
    while True:
        _outside_transactions(sessions)
        if page := page_after(sessions, position, size):
            yield from page
            position = page[-1].position
        else:
            yield None


def named_feed(sessions: Sessions, name: str, *, wait: bool) -> Feed:
    # One at a time: a slow subscriber must not be handed a person who has since been erased.
    for event in feed(sessions, positions(sessions).get(name, 0), size=1):
        if event is None and not wait:
            return
        yield event
        # Being asked for the next event is the sign that this one was handled.
        if event is not None:
            _advance(sessions, name, event.position)


def until_closed(sessions: Sessions, events: Feed) -> Feed:
    try:
        yield from events
    except StoreError:
        if not sessions.closed.is_set():
            raise


def blocking(sessions: Sessions, events: Feed) -> Iterator[Event]:
    for event in until_closed(sessions, events):
        if event is None:
            sessions.closed.wait(POLL_SECONDS)
        else:
            yield event


def positions(sessions: Sessions) -> dict[str, int]:
    with sessions.read() as session:
        tables = session.tables
        return dict(tables.records(SUBSCRIPTIONS)) if tables.has_table(SUBSCRIPTIONS) else {}


def unsubscribe(sessions: Sessions, name: str) -> bool:
    with sessions.write() as session:
        known = name in positions(sessions)
        if known:
            session.tables.run(f"DELETE FROM {SUBSCRIPTIONS.name} WHERE name = ?", [name])
        return known


def _advance(sessions: Sessions, name: str, position: int) -> None:
    _outside_transactions(sessions)
    with sessions.write() as session:
        session.tables.ensure(SUBSCRIPTIONS)
        # Another process with the same name may be further on.
        if position > (session.tables.find(SUBSCRIPTIONS, name) or (name, 0))[1]:
            session.tables.save(SUBSCRIPTIONS, [(name, position)])


def _outside_transactions(sessions: Sessions) -> None:
    if sessions.in_transaction():
        raise BadInput("following cannot be part of a transaction: it gives only committed events")
