"""When instances entered their states, and the tables of machines that have an `index`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from inner_os import events
from inner_os.decider.schedules import entered_by, is_a_move
from inner_os.events import streams
from inner_os.events.codec import Record, needs_rebuild
from inner_os.machine.model import Snapshot
from inner_os.machine.order import INSTANT, instant_of
from inner_os.projections import Projections
from inner_os.projections.index import PREFIX, Layout, layout_of
from inner_os.projections.projection import Stored
from inner_os.projections.state import Head, State, evolve, head_of
from inner_os.store.tables import Range, Table, Values
from inner_os.store.transaction import PAGE, Transaction, pages_of
from inner_os.text import show

if TYPE_CHECKING:
    from inner_os.journal.session import Session

Named = tuple[str, Head]


class Touched(NamedTuple):
    """What a stream was at the last flush, and its events since."""

    before: Head | None
    records: list[Record]


def layout(session: Session, machine: str) -> Layout | None:
    return layout_of(machine, session.head(streams.DEFINITION + machine))


def since_in(row: Values) -> datetime | None:
    if not (type(key := row[3]) is bytes and (key[:1] != INSTANT or len(key) == 9)):
        raise needs_rebuild(f"the index's row of {show(row[0])} cannot be read")
    return instant_of(key) if key[:1] == INSTANT else None


def sinces(session: Session, heads: Sequence[Named]) -> list[datetime | None]:
    """Of at most a page of instances. Most entered their state with their last event."""
    asked = [head.position for _, head in heads if head.sequence > 1]
    last = {record.position: record.event for record in session.decode(session.db.events(asked))}

    def since(stream: str, head: Head) -> datetime | None:
        at = head.snapshot.at if head.snapshot else None
        if head.sequence == 1 or is_a_move(last.get(head.position)):
            return at
        return session.since(stream) or at

    return [since(*each) for each in heads]


def stored_heads(session: Session, machine: str) -> Iterator[Named]:
    stored, names = (
        Stored(session.db, session.people),
        Range("stream", f"{machine}/", f"{machine}0"),
    )
    after = None
    while page := session.db.walk(State.table, [names], "stream", after, PAGE):
        yield from ((row[0], head_of(row, stored)) for row in page)
        after = page[-1][:1]


def rows(session: Session, its: Layout, heads: Iterable[Named]) -> Iterator[Values]:
    for page in pages_of(each for each in heads if each[1].snapshot):
        for each, since in zip(page, sinces(session, page), strict=True):
            yield its.row(*each, since)


def replayed_rows(session: Session, replayed: Projections) -> dict[Table, Iterator[Values]]:
    """What each index should hold. It reads only the events."""
    heads, reader = replayed.state.changed, session.seeing(replayed)

    def of(machine: str) -> Iterator[Named]:
        return (each for each in heads.items() if each[0].startswith(f"{machine}/"))

    names = [streams.machine_of(each) for each in heads if each.startswith(streams.DEFINITION)]
    known = ((name, layout(reader, name)) for name in names)
    return {its.table: rows(reader, its, of(name)) for name, its in known if its}


def rebuild(session: Session, replayed: Projections) -> None:
    wanted = replayed_rows(session, replayed)
    for name in session.db.tables_from(PREFIX) - {table.name for table in wanted}:
        session.db.drop(name)
    for table, values in wanted.items():
        session.db.fill(table, values)


def update(session: Session, touched: Mapping[str, Touched], heads: Mapping[str, Head]) -> None:
    """Bring the tables up to events that have just been stored."""
    by_machine: dict[str, list[str]] = {}
    for stream in touched:
        by_machine.setdefault(streams.machine_of(stream), []).append(stream)
    for name, own in by_machine.items():
        defined = touched.get(definition := streams.DEFINITION + name)
        its = layout_of(name, heads[definition]) if defined else layout(session, name)
        old = layout_of(name, defined.before) if defined else its
        if old and not (its and its.table.name == old.table.name):
            session.db.drop(old.table.name)
        if its is None:
            continue
        if old is None or its.table.name != old.table.name:
            session.db.fill(its.table, rows(session, its, stored_heads(session, name)))
        elif defined:
            changed = [(s, heads[s]) for s in own if s != definition and heads[s].snapshot]
            session.db.save(its.table, rows(session, its, changed))
        else:
            for table, found in moved(session, session.db, own, touched, heads).items():
                session.db.save(table, found)


def moved(
    session: Session,
    db: Transaction,
    instances: Iterable[str],
    touched: Mapping[str, Touched],
    heads: Mapping[str, Head],
) -> dict[Table, list[Values]]:
    """The new rows of instances whose machines' definitions have not changed."""
    found: dict[Table, list[Values]] = {}
    for name, own in groupby(sorted(instances), streams.machine_of):
        its = layout(session, name)
        for stream in own:
            if its and heads[stream].snapshot:
                since = _since(session, db, its, stream, touched[stream])
                found.setdefault(its.table, []).append(its.row(stream, heads[stream], since))
    return found


def _since(
    session: Session, db: Transaction, its: Layout, stream: str, touched: Touched
) -> datetime | None:
    """Without reading its history, however long that is."""
    since, instance = None, touched.before.snapshot if touched.before else None
    for record in touched.records:
        event = record.event
        if isinstance(event, events.Renamed | events.Settled):
            return session.since(stream)
        if isinstance(event, events.Applied) and (
            is_a_move(event) or _enters_again(session, stream, instance, event)
        ):
            since = event.at
        instance = evolve(instance, [event])
    if since or touched.before is None:
        return since
    row = db.find(its.table, stream)
    return since_in(row) if row else session.since(stream)


def _enters_again(
    session: Session, stream: str, before: Snapshot | None, event: events.Applied
) -> bool:
    machine = session.machine(streams.machine_of(stream))
    return bool(entered_by(machine, before or machine.new_instance(), event))
