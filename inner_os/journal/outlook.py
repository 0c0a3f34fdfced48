"""What lies ahead of an instance: its timers, and what each trigger would do."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from inner_os import lazy
from inner_os.decider.timers import Fire
from inner_os.decider.verdicts import Verdict, verdict
from inner_os.decider.view import Overdue
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.journal.session import Session
from inner_os.machine.timers import waiting
from inner_os.projections.timers import START

if TYPE_CHECKING:
    from inner_os.journal import queries, views
else:
    # `submit` on the command line asks only for verdicts.
    queries, views = lazy.Module("inner_os.journal.queries"), lazy.Module("inner_os.journal.views")

_NEVER, _ALL = datetime.max.replace(tzinfo=UTC), 2**62


def timers(session: Session, stream: str | None, limit: int | None = None) -> list[views.Timer]:
    """Soonest first."""
    if stream is not None:
        queries.current(session, stream)
        return list(_timers_of(session, stream))[:limit]
    size = _ALL if limit is None else limit
    names = (name for _, name in session.projections.timers.due(session.db, _NEVER, START, size))
    found = (
        t for name in map(session.plain_name, names) if name for t in _timers_of(session, name)
    )
    return sorted(found, key=lambda each: each.due)[:limit]


def _timers_of(session: Session, stream: str) -> Iterator[views.Timer]:
    instance = session.snapshot(stream)
    # Alternatives that are due together fire as one.
    for trigger, due in {(t.trigger, t.due): 0 for t in waiting(instance and instance.timers)}:
        yield from [views.Timer(stream, trigger, due)] if due else ()


def why(trial: Session, stream: str, actor: str) -> views.Why:
    """The verdicts are those that a command would meet, so overdue timers have fired for them."""
    machine = trial.machine(streams.checked_machine_of(stream))
    pending = queries.list_proposals(trial, stream, pending=True)
    state = machine.new_instance().state
    if trial.snapshot(stream) or not pending:
        state = queries.current(trial, stream).state
    since, own = trial.since(stream), list(_timers_of(trial, stream))
    return views.Why(stream, state, since, verdicts(trial, stream, actor), pending, own)


def verdicts(trial: Session, stream: str, actor: str) -> list[Verdict]:
    """For each of the machine's triggers. The instance need not exist."""
    machine = trial.machine(streams.machine_of(stream))
    try:
        while trial.execute(Fire(stream, trial.now))[0]:
            pass
    except BadInput as lack:
        return [Verdict(name, "depends", [f"a timer is due: {lack}"]) for name in machine.commands]
    return [_verdict(trial, stream, trigger, actor) for trigger in machine.commands]


def _verdict(trial: Session, stream: str, trigger: str, actor: str) -> Verdict:
    while True:
        try:
            return verdict(trial, stream, trigger, actor)
        except Overdue as overdue:
            trial.execute(Fire(overdue.stream, overdue.due))
