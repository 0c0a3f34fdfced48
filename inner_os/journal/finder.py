"""`find`. A store only narrows and orders the candidates; the condition picks the matches."""

from __future__ import annotations

import heapq
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from enum import Enum
from functools import cache
from itertools import groupby, islice, takewhile
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec

from inner_os.errors import BadInput
from inner_os.events.codec import needs_rebuild
from inner_os.journal import indexes, queries
from inner_os.journal.session import Session
from inner_os.journal.views import Found, Page
from inner_os.machine import Machine
from inner_os.machine.expressions.filters import Bounds, Filter
from inner_os.machine.model import Snapshot
from inner_os.machine.order import KEPT, TEXT, sort_key
from inner_os.machine.values import Fields
from inner_os.projections.index import Layout
from inner_os.projections.projection import Stored
from inner_os.projections.state import Head, State, evolve, head_of
from inner_os.store.tables import FEW, Among, Holds, Range, Table, Test, Values
from inner_os.store.transaction import PAGE, pages_of
from inner_os.text import checked_name, show, unknown

# An `in` with more values than this narrows nothing.
_MOST_VALUES = 100
# The machine, the order, the start of the key, the stream, and the position that it was at.
_Cursor = tuple[str, str, bytes, str, Annotated[int, msgspec.Meta(ge=0)]]
# A sort key and a stream.
_Place = tuple[bytes, str]


class _Candidate(NamedTuple):
    stream: str
    head: Head
    since: datetime | None = None
    # Where the index had it. In an application's transaction, the head may be newer than that.
    key: bytes | None = None


class _Match(NamedTuple):
    place: _Place
    candidate: _Candidate
    instance: Snapshot


_PLACE = attrgetter("place")


class Finder:
    def __init__(
        self,
        session: Session,
        machine: Machine,
        state: str | Enum | None,
        where: str | None,
        params: Mapping[str, Any],
        order_by: str,
    ) -> None:
        self._session, self._db, self._machine = session, session.db, machine
        self._state = None if state is None else queries.state_of(machine, state)
        self._filter = Filter(machine, where, params, session.now)
        orders = ["stream", "since", "at", *(f"data.{name}" for name in machine.data)]
        if not isinstance(order_by, str) or order_by.removeprefix("-") not in orders:
            raise BadInput(f"{machine.name}: {unknown('order', str(order_by), orders)}")
        self._order_by, self._order = order_by, order_by.removeprefix("-")
        self._descending = order_by != self._order
        self._admits = cache(self._could_be_in)
        its = indexes.layout(session, machine.name)
        # On PostgreSQL, a revision may have dropped it since this read began.
        self._layout = its if its and self._db.exists(its.table) else None

    def page(self, limit: int | None, after: str | None) -> Page[Found[str, Fields], str]:
        start = None if after is None or after == "" else self._place_of(after)
        size = None if limit is None else limit + 1
        batches, is_ordered = self._candidates(start, min(size or PAGE, PAGE))
        matches = self._matches(batches, start)
        if is_ordered:
            found = list(islice(self._with_long_keys_sorted(matches), size))
        elif size is None:
            found = sorted(matches, key=_PLACE, reverse=self._descending)
        else:
            found = (heapq.nlargest if self._descending else heapq.nsmallest)(size, matches, _PLACE)
        shown = found[:limit]
        items = [each for page in pages_of(shown) for each in self._instances(page)]
        return Page(items, self._cursor(shown[-1]) if len(found) > len(shown) else None)

    def _instances(self, matches: Sequence[_Match]) -> Iterator[Found[str, Fields]]:
        candidates = self._with_since([each.candidate for each in matches])
        for (stream, _, since, _), (_, _, its) in zip(candidates, matches, strict=True):
            active = self._machine.chart.split(its.state) if self._machine.chart else [its.state]
            data, allowed = deepcopy(its.data), self._machine.allowed(its)
            yield Found(
                stream, its.state, its.version, data, allowed, active, since=since, at=its.at
            )

    def _with_since(self, batch: list[_Candidate]) -> list[_Candidate]:
        if all(each.since for each in batch):
            return batch
        times = indexes.sinces(self._session, [each[:2] for each in batch])
        return [each._replace(since=since) for each, since in zip(batch, times, strict=True)]

    def _could_be_in(self, state: str) -> bool:
        is_within = self._state is None or self._state in self._machine.active(state)
        return is_within and self._filter.admits(state)

    def _matches(
        self, batches: Iterable[list[_Candidate]], start: _Place | None
    ) -> Iterator[_Match]:
        needs_since = self._order == "since" or self._filter.reads_since
        for batch in batches:
            kept = [c for c in batch if c.head.snapshot and self._admits(c.head.snapshot.state)]
            for each in self._with_since(kept) if needs_since else kept:
                instance = self._whole(each.head.snapshot)
                if not self._filter.holds(each.stream, instance, each.since):
                    continue
                place = each.key or self._key(instance, each.since), each.stream
                if start is None or (place < start if self._descending else place > start):
                    yield _Match(place, each, instance)

    def _whole(self, instance: Snapshot | None) -> Snapshot:
        """A field added by a redefinition has its first value until a command sets it."""
        instance = instance or self._machine.new_instance()
        return instance._replace(data=self._machine.data | instance.data)

    def _key(self, instance: Snapshot, since: datetime | None) -> bytes:
        if self._order == "stream":
            return b""
        if self._order in ("since", "at"):
            return sort_key(since if self._order == "since" else instance.at)
        return sort_key(instance.data[self._order.removeprefix("data.")])

    def _with_long_keys_sorted(self, matches: Iterable[_Match]) -> Iterator[_Match]:
        """The index orders those whose keys begin alike by their streams."""
        for key, alike in groupby(matches, lambda each: each.place[0][:KEPT]):
            if len(key) == KEPT:
                yield from sorted(alike, key=_PLACE, reverse=self._descending)
            else:
                yield from alike

    # Candidates

    def _candidates(
        self, start: _Place | None, size: int
    ) -> tuple[Iterable[list[_Candidate]], bool]:
        """In batches, and whether they come in the order that is wanted."""
        session, name = self._session, self._machine.name
        if session.projections.state.is_personal(f"{name}/"):
            names = (f"{name}/{person.id}" for person in session.people.everyone())
            heads = (_Candidate(each, head) for each in names if (head := session.head(each)))
            return pages_of(heads), False
        if self._layout:
            return self._from_index(self._layout, start, size)
        tests = self._tests_of_stream()
        if not tests or isinstance(tests[0], Holds):
            tests.append(Range("stream", f"{name}/", f"{name}0"))
        if self._state and not self._machine.chart:
            tests.append(Among("state", [self._state]))
        is_ordered = self._order == "stream"
        after = start[1:] if start and is_ordered else None
        pages = self._pages(State.table, tests, "stream", after, size if is_ordered else PAGE)
        stored = Stored(self._db, session.people)
        return ([_Candidate(r[0], head_of(r, stored)) for r in page] for page in pages), is_ordered

    def _from_index(
        self, its: Layout, start: _Place | None, size: int
    ) -> tuple[Iterable[list[_Candidate]], bool]:
        bounds = {name: each.cut() for name, each in self._filter.bounds.items()}
        tests = {
            name: _tests(its.columns[name], bounds[name])
            for name in its.columns
            if name in bounds and name != "stream"
        }
        if own := self._tests_of_stream():
            tests["stream"] = own
        states = list(filter(self._admits, self._db.distinct(its.table, "state")))
        branches: list[Values] = [(state,) for state in states]
        leading = ["state"]
        for name in its.paired:
            if name != self._order and name in tests and isinstance(one := tests[name][0], Among):
                branches = [(state, key) for state in states for key in one.values]
                leading.append(one.column)
                del tests[name]
                break
        every = [test for each in tests.values() for test in each]
        by: dict[str, Any] = {"leading": leading, "branches": branches}
        for name, (first, *_) in tests.items():
            if name == self._order or isinstance(first, Holds):
                continue
            if self._db.count_up_to(its.table, [first], FEW, **by) < FEW:
                rows = self._db.walk(its.table, every, first.column, None, FEW, **by)
                return self._with_heads([rows]), False
        column = its.columns.get(self._order)
        after: Values | None = None
        if column is None:
            return self._with_heads(
                self._pages(its.table, every, "stream", None, PAGE, **by)
            ), False
        if start and column == "stream":
            after = start[1:]
        elif start and len(start[0]) < KEPT:
            after = start
        elif start:
            after = start[0][:KEPT] + b"\0" * self._descending, ""
        return self._with_heads(
            self._pages(its.table, every, column, after, size, **by),
            list(its.table.columns).index(column),
        ), True

    def _tests_of_stream(self) -> list[Test]:
        """Any bounds come first, and lie within the machine's streams."""
        first, end = f"{self._machine.name}/", f"{self._machine.name}0"
        parts: list[Test] = [Holds("stream", part) for part in self._filter.parts if part]
        if (bounds := self._filter.bounds.get("stream")) is None:
            return parts
        if bounds.among is not None and len(bounds.among) <= _MOST_VALUES:
            names = filter(None, map(_name_in, bounds.among))
            return [Among("stream", [each for each in names if each.startswith(first)]), *parts]
        low, high = _name_in(bounds.low.rstrip(b"\0")), _name_in(bounds.high)
        return [Range("stream", max(low or first, first), min(high or end, end)), *parts]

    def _pages(
        self,
        table: Table,
        tests: list[Test],
        order: str,
        after: Values | None,
        size: int,
        **by: Any,
    ) -> Iterator[list[Values]]:
        """They grow, since a page that was not enough had many rows that did not match."""
        at = [list(table.columns).index(each) for each in dict.fromkeys([order, "stream"])]
        while True:
            page = self._db.walk(table, tests, order, after, size, self._descending, **by)
            yield page
            if len(page) < size:
                return
            after, size = tuple(page[-1][each] for each in at), min(size * 2, PAGE)

    def _with_heads(
        self, pages: Iterable[list[Values]], order: int = 0
    ) -> Iterator[list[_Candidate]]:
        """`order` is the number of the column that has the sort key, if one does."""
        stored = Stored(self._db, self._session.people)

        def candidate(row: Values, head: Values | None) -> _Candidate:
            key = row[order] if order else b""
            if head is None or type(key) is not bytes:
                raise needs_rebuild(f"the index's row of {show(row[0])} cannot be used")
            whole = key if len(key) < KEPT else None
            return _Candidate(row[0], head_of(head, stored), indexes.since_in(row), whole)

        for page in filter(None, pages):
            heads = {row[0]: row for row in self._db.find_all(State.table, [r[0] for r in page])}
            yield [candidate(row, heads.get(row[0])) for row in page]

    # Cursors

    def _cursor(self, last: _Match) -> str:
        key, stream = last.place
        if self._order == "stream":
            return stream
        cursor = (
            self._machine.name,
            self._order_by,
            key[:KEPT],
            stream,
            last.candidate.head.position,
        )
        return urlsafe_b64encode(msgspec.msgpack.encode(cursor)).decode().rstrip("=")

    def _place_of(self, cursor: str) -> _Place:
        name = self._machine.name
        try:
            if self._order == "stream":
                its, _, identity = cursor.partition("/")
                key, stream, position, order = b"", cursor, 0, self._order_by
                checked_name(identity, "the id")
            else:
                packed = urlsafe_b64decode(cursor + "==")
                its, order, key, stream, position = msgspec.msgpack.decode(packed, type=_Cursor)
                checked_name(stream.partition("/")[2], "the id")
        except (ValueError, TypeError, AttributeError):
            its = order = ""
        if (its, order) != (name, self._order_by):
            raise BadInput(
                f"{show(cursor)} is not a cursor of {name} ordered by {self._order_by}; "
                "give the `next` of the page before"
            )
        if len(key) == KEPT:
            # The rest of so long a value is in the instance's history.
            records = takewhile(lambda r: r.position <= position, self._session.records(stream))
            whole = self._key(self._whole(evolve(None, (r.event for r in records))), None)
            key = whole if whole.startswith(key) else key
        return key, stream


def _tests(column: str, bounds: Bounds) -> list[Test]:
    low, high, among = bounds
    if among is None or len(among) > _MOST_VALUES:
        return [Range(column, low, high)]
    return [Among(column, sorted(key for key in among if low <= key < high))]


def _name_in(key: bytes) -> str | None:
    """The text that a key is of, if a store can be asked about it."""
    try:
        return key[1:].decode() if key[:1] == TEXT and b"\0" not in key else None
    except UnicodeDecodeError:
        return None
