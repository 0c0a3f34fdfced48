"""Folding history from the start, to compare with the projections or to rebuild them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from attrs import frozen

from inner_os.audit.chain import Progress, linked_rows, pages
from inner_os.errors import BadInput, NotFound, StoreError
from inner_os.events.streams import DEFINITION, is_instance
from inner_os.journal import indexes
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.projections import TABLES, Projections
from inner_os.projections.keys import Keys
from inner_os.projections.projection import Stored
from inner_os.projections.state import State, head_of
from inner_os.store.tables import Table, Values
from inner_os.store.transaction import pages_of
from inner_os.text import listed, show


@frozen
class Difference:
    """`stored` and `replayed` hold the values that differ. None is a row that is not there."""

    stream: str
    position: int
    problem: str
    stored: dict[str, Any] | None
    replayed: dict[str, Any] | None


@frozen
class Replay:
    """After a rebuild there are no `differences`; `repaired` lists those that there were."""

    events: int
    instances: int
    differences: list[Difference]
    repaired: list[Difference]


def replay(
    journal: Journal,
    scope: str | None = None,
    *,
    rebuild: bool = False,
    progress: Progress | None = None,
) -> Replay:
    """Report on a machine, a stream or everything. `rebuild` rewrites all of the projections."""
    engine, replayed = engine_of(journal), Projections()
    every_head = replayed.state.changed
    with engine.write() if rebuild else engine.read() as session:
        db = session.db
        # A rebuild checks the chain, or it would turn an edited event into live state.
        for page in pages_of(linked_rows(db, progress)) if rebuild else pages(db, progress):
            replayed.fold(session.decode(page))
        in_scope = _scope(session, replayed.state, scope)
        plain = {h.person.stored_name(s): s for s, h in every_head.items() if h.person}
        found = [
            each
            for each in differences(session, replayed)
            if not each.stream or in_scope(plain.get(each.stream, each.stream))
        ]
        for each in replayed.all if rebuild else ():
            db.empty(each.table)
            db.save(each.table, each.rows())
        if rebuild:
            indexes.rebuild(session, replayed)
    heads = every_head if scope is None else {s: h for s, h in every_head.items() if in_scope(s)}
    return Replay(
        events=sum(head.sequence for head in heads.values()),
        instances=sum(h.snapshot is not None and is_instance(s) for s, h in heads.items()),
        differences=[] if rebuild else found,
        repaired=found if rebuild else [],
    )


def _scope(session: Session, state: State, scope: str | None) -> Callable[[str], bool]:
    if scope is None:
        return lambda stream: True
    if not isinstance(scope, str):
        raise BadInput(f"what to replay is a machine or a stream, not {show(scope)}")
    if "/" in scope and scope in state.changed:
        return lambda stream: stream == scope
    if DEFINITION + scope in state.changed or session.code(scope):
        return lambda stream: stream.startswith(f"{scope}/")
    raise NotFound(f"there is no {'instance' if '/' in scope else 'machine'} {show(scope)}")


def differences(
    session: Session, replayed: Projections, *, is_whole: bool = True
) -> Iterator[Difference]:
    """Where the stored projections disagree with what the events, or some streams', give."""
    db, rows = session.db, replayed.rows()
    rows |= (indexed := indexes.replayed_rows(session, replayed))
    for table in (*TABLES, *indexed):
        if not db.exists(table):
            if table.format <= db.format():
                yield Difference("", 0, f"the table {table.name} is missing or altered", None, None)
            continue
        matched: set[str] = set()
        for page in pages_of(rows.get(table, ())):
            found = {stored[0]: stored for stored in db.find_all(table, [row[0] for row in page])}
            matched.update(found)
            for row in page:
                if (stored := found.get(row[0])) != row:
                    yield _difference(session, table, stored, row)
        if is_whole and db.size(table) > len(matched):
            extra = (stored for stored in db.scan(table) if stored[0] not in matched)
            yield from (_difference(session, table, stored, None) for stored in extra)


def _difference(
    session: Session, table: Table, stored: Values | None, replayed: Values | None
) -> Difference:
    either = replayed or stored
    assert either is not None
    positions = [r[1] for r in (replayed, stored) if r and type(r[1]) is int]
    # A stored position that no event has points at one that was cut off the end.
    position = max(positions) if table is State.table and positions else next(iter(positions), 0)
    stream = str(either[0])
    subject = (
        f"the {table.name} row of {stream}"
        if table is not State.table
        else f"the state of {stream}"
    )
    if table is Keys.table:
        event = session.db.event(position)
        stream, subject = str(event[1]) if event else "", f"the key {show(either[0])}"
    left, right = _readable(session, table, stored), _readable(session, table, replayed)
    if left is None or right is None:
        lack = "is missing from the projections" if left is None else "has no event behind it"
        return Difference(stream, position, f"{subject} {lack}", left, right)
    names = [name for name in right | left if repr(left.get(name)) != repr(right.get(name))]
    problem = f"{subject} disagrees with the events in {listed(names or ['its spelling'])}"
    left, right = ({name: side.get(name) for name in names} for side in (left, right))
    return Difference(stream, position, problem, left, right)


def _readable(session: Session, table: Table, record: Values | None) -> dict[str, Any] | None:
    if record is None:
        return None
    values = dict(zip(list(table.columns)[1:], record[1:], strict=True))
    if table is State.table:
        try:
            if snapshot := head_of(record, Stored(session.db, session.people)).snapshot:
                del values["detail"]
                values |= snapshot._asdict()
        except StoreError:
            values["detail"] = "unreadable"
    return {name: v.hex() if isinstance(v, bytes) else v for name, v in values.items()}
