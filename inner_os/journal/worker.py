"""Firing the timers that are due. The journal is the queue, so any number of workers may run."""

from __future__ import annotations

import heapq
import re
import threading
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from inner_os.decider.timers import Fire, Fired
from inner_os.errors import BadInput, InnerOSError, StoreError
from inner_os.events import streams
from inner_os.events.codec import Damaged
from inner_os.journal import telemetry
from inner_os.journal.engine import Engine
from inner_os.journal.session import Session
from inner_os.machine.timers import first_due
from inner_os.projections.timers import START, Place, microseconds

POLL_SECONDS = 0.25
# Other writers wait for one batch at most.
_BATCH = 500


class Batch(NamedTuple):
    """`problems` say why some timers were left for a process that can fire them."""

    fired: list[Fired]
    problems: list[str]


def batches(engine: Engine, at: datetime | None) -> Iterator[Batch]:
    """All that is due by then, a transaction at a time, in the order of the due times."""
    now = engine.now()
    if at is not None and at > now:
        raise BadInput(f"the time {at.isoformat()} is in the future, and no timer fires early")
    by, place, has_fired = at or now, START, False
    while True:
        with engine.read() as session:
            page = session.projections.timers.due(session.db, by, place, _BATCH)
            due, problems = _within_reach(session, page)
        batch = _fire(engine, due, by, page[-1] if len(page) == _BATCH else None)
        yield Batch(batch.fired, problems + batch.problems)
        has_fired = has_fired or bool(batch.fired)
        if len(page) == _BATCH:
            place = page[-1]
        elif has_fired:
            # Firing may have set others that are due already.
            place, has_fired = START, False
        else:
            return


def _within_reach(session: Session, page: list[Place]) -> tuple[list[Place], list[str]]:
    """By their plain names, less those whose code this process lacks."""
    named = [(due, name) for due, stored in page if (name := session.plain_name(stored))]
    problems = {}
    for name in {streams.machine_of(stream) for _, stream in named}:
        try:
            session.rules(name)
        except (BadInput, StoreError) as error:
            problems[name] = f"timers of {name} are due, and were left: {error}"
    return [p for p in named if streams.machine_of(p[1]) not in problems], [*problems.values()]


def _fire(engine: Engine, queue: list[Place], by: datetime, horizon: Place | None) -> Batch:
    """A timer that one of these sets is fired too, if it comes before the next page."""
    if not queue:
        return Batch([], [])
    problems, spare = [], _BATCH
    with engine.write() as session:
        start = len(session.fired)
        session.prefetch(stream for _, stream in queue)
        heapq.heapify(queue)
        while queue:
            stream = heapq.heappop(queue)[1]
            try:
                _, records = session.execute(Fire(stream, by))
            except (BadInput, Damaged) as error:
                # It is logged, and what an error quotes may be a person's id.
                why = re.sub('".*"', '"..."', str(error).replace(stream, "..."))
                problems.append(f"a timer of {streams.machine_of(stream)} was left: {why}")
                continue
            for record in records if spare > 0 else ():
                if found := first_due(getattr(record.event, "timers", None), by):
                    place = microseconds(found[1]), record.stream
                    if horizon is None or place <= horizon:
                        heapq.heappush(queue, place)
                        spare -= 1
        return Batch(session.fired[start:], problems)


def rounds(engine: Engine) -> Iterator[Batch | None]:
    """Ticks until the journal is closed. It gives None when it is time to wait."""
    if engine.in_transaction():
        raise BadInput("a worker cannot run inside a transaction")
    said: set[str] = set()
    while not engine.closed.is_set():
        problems: set[str] = set()
        try:
            for batch in batches(engine, None):
                problems.update(batch.problems)
                yield batch
        except InnerOSError as error:
            if engine.closed.is_set():
                return
            problems.add(f"timers wait until the journal can be used again: {error}")
        # Once each, however long it lasts.
        for problem in sorted(problems - said):
            telemetry.log("WARNING", "%s", problem)
        said = problems
        yield None


def work(engine: Engine, stop: threading.Event | None) -> Iterator[Batch]:
    stop = stop or engine.closed
    for batch in rounds(engine):
        if batch:
            yield batch
        if stop.wait(0 if batch else POLL_SECONDS):
            return


def count_fired(done: list[Batch]) -> int:
    for problem in dict.fromkeys(problem for batch in done for problem in batch.problems):
        telemetry.log("WARNING", "%s", problem)
    return sum(len(batch.fired) for batch in done)
