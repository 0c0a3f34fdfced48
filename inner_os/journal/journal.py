"""The public face of the journal. Each method checks its input and hands it to the engine."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from datetime import datetime, timedelta
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar, Unpack, overload

from attrs import evolve

from inner_os import events, lazy
from inner_os.decider.approvals import Approve, Reject, Vote
from inner_os.decider.commands import Answer, Submit
from inner_os.decider.definitions import Define
from inner_os.decider.notes import AddNote
from inner_os.decider.outcomes import Applied, Outcome, Proposed, Refused, Rejected
from inner_os.decider.proposals import Case
from inner_os.decider.reverts import Revert
from inner_os.decider.steps import Call, Justification
from inner_os.decider.view import Request
from inner_os.decider.witnesses import AddKey, RevokeKey, registered
from inner_os.errors import BadInput
from inner_os.events import signatures
from inner_os.events.codec import Record
from inner_os.events.streams import checked_machine_of
from inner_os.journal import telemetry
from inner_os.journal.catalog import Catalog
from inner_os.journal.clock import instant
from inner_os.journal.engine import Engine
from inner_os.journal.inputs import (
    actor_or_default,
    fields_of,
    optional_count,
    optional_seconds,
    optional_text,
    page_size,
    start_position,
    subscriber_name,
)
from inner_os.journal.signing import SigningKey, plain_public_key
from inner_os.machine import Machine
from inner_os.machine.definition import with_index
from inner_os.projections import TABLES
from inner_os.store.locations import open_store
from inner_os.store.transaction import PAGE
from inner_os.text import checked_name, show

if TYPE_CHECKING:
    from eventsourcing.application import NotificationLog

    from inner_os.journal import (
        erasure,
        folds,
        handle,
        logs,
        outlook,
        queries,
        sources,
        views,
        worker,
    )
    from inner_os.journal import subscriptions as feeds
    from inner_os.journal.subscriber import Names, Start
    from inner_os.machine.typed import aggregate as typed
    from inner_os.store.hosted import HostedStore
    from inner_os.store.protocol import OwnStore
else:
    # A process that only submits needs none of these, and starting is most of its time.
    erasure = lazy.Module("inner_os.journal.erasure")
    feeds = lazy.Module("inner_os.journal.subscriptions")
    folds = lazy.Module("inner_os.journal.folds")
    handle = lazy.Module("inner_os.journal.handle")
    logs = lazy.Module("inner_os.journal.logs")
    outlook = lazy.Module("inner_os.journal.outlook")
    queries = lazy.Module("inner_os.journal.queries")
    sources = lazy.Module("inner_os.journal.sources")
    typed = lazy.Module("inner_os.machine.typed.aggregate")
    views = lazy.Module("inner_os.journal.views")
    worker = lazy.Module("inner_os.journal.worker")

When = datetime | str | None
_Given = TypeVar("_Given")
_Shown = TypeVar("_Shown")


class Query(TypedDict, total=False):
    state: str | Enum | None
    where: str | None
    params: Mapping[str, Any] | None
    order_by: str
    limit: int | None
    after: str | None


class Journal:
    """An append-only record of machines and of all that happened to their instances.

    `location` is a file's path, ":memory:" or a postgresql:// URL. `machines` are typed machines
    whose code this process has. With `create=False`, a missing journal is an error. `clock`
    gives the time, in place of the system's. `timeout` is how many seconds a call may wait for the
    lock. A `shared` journal may be made in an application's SQLite file.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        machines: Iterable[typed.Aggregate[Any, Any, Any]] = (),
        create: bool = True,
        clock: Callable[[], datetime] | None = None,
        timeout: float | timedelta | None = None,
        shared: bool = False,
    ) -> None:
        store = partial(open_store, location, TABLES, create=create, shared=shared)
        self._engine = _engine(store, machines, clock, timeout)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def define(
        self, machine: sources.MachineSource, *, actor: str | None = None, why: str | None = None
    ) -> Outcome:
        """Store a definition. Replacing one that has approval rules is a proposal."""
        from inner_os.machine.checks import Mistyped, warnings_about
        from inner_os.machine.rules import compile_machine

        try:
            new, faults = sources.load_machine(machine), []
        except Mistyped as mistyped:
            # Programs define their machines at every start.
            new, faults = compile_machine(mistyped.definition or {}), mistyped.problems
            with self._engine.read() as session:
                if not ((stored := session.declared(new.name)) and stored.is_same(new)):
                    raise
        outcome = self._engine.execute(
            Define(new, actor_or_default(actor), optional_text(why, "why"))
        )
        if new.classes is not None and not isinstance(outcome, Refused):
            self._engine.catalog.register(new)
        if isinstance(outcome, Refused):
            return outcome
        return evolve(outcome, warnings=[*faults, *warnings_about(new), *(outcome.warnings or ())])

    def open(
        self, machine: typed.Aggregate[handle.State, handle.Data, handle.Commands], id: str
    ) -> handle.Handle[handle.State, handle.Data, handle.Commands]:
        """One instance of a typed machine. It need not exist yet."""
        compiled = self._engine.catalog.register_declared(machine, keep=False)
        return handle.Handle(self, compiled, f"{compiled.name}/{checked_name(id, 'the id')}")

    def submit(
        self,
        stream: str,
        trigger: str,
        args: Mapping[str, Any] | None = None,
        *,
        actor: str | None = None,
        at: When = None,
        key: str | None = None,
        expect_version: int | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Apply a command, or propose it if it needs approval. A `dry_run` stores nothing."""
        expected = optional_count(expect_version, "the expected version")
        return self._submit(stream, trigger, args, actor, at, key, expected, None, dry_run)

    def propose(
        self,
        stream: str,
        trigger: str,
        args: Mapping[str, Any] | None = None,
        *,
        actor: str | None = None,
        why: str | None = None,
        evidence: Mapping[str, Any] | None = None,
        at: When = None,
        key: str | None = None,
    ) -> Outcome:
        """Ask for a command that could apply now. Nothing changes until it is approved."""
        shown = None if evidence is None else fields_of(evidence, "the evidence")
        justification = Justification(optional_text(why, "why"), shown)
        return self._submit(stream, trigger, args, actor, at, key, None, justification)

    def approve(
        self,
        proposal: str,
        *,
        actor: str | None = None,
        note: str | None = None,
        at: When = None,
        key: SigningKey | None = None,
    ) -> Outcome:
        """Add one approval. The last one that is needed makes the change."""
        given = self._signer(actor, key), optional_text(note, "the note"), instant(at), key
        return self._send(Approve(Vote(proposal, *given)), _outcome)

    def reject(
        self, proposal: str, *, actor: str | None = None, note: str | None = None, at: When = None
    ) -> Rejected | Refused:
        given = actor_or_default(actor), optional_text(note, "the note"), instant(at)
        return self._send(Reject(proposal, *given), _outcome)

    def revert(
        self, proposal: str, *, actor: str | None = None, why: str | None = None, at: When = None
    ) -> Proposed | Refused:
        """Propose to undo an approved change that is still its instance's last."""
        given = actor_or_default(actor), optional_text(why, "why"), instant(at)
        return self._send(Revert(proposal, *given), _outcome)

    def tick(self, *, at: When = None) -> int:
        """Fire each timer that is due, by default by now. It gives how many."""
        return worker.count_fired(list(worker.batches(self._engine, instant(at))))

    def work(self, stop: threading.Event | None = None) -> None:
        """Fire timers as they fall due, until `stop` is set or the journal is closed."""
        for _ in worker.work(self._engine, stop):
            pass

    def timers(self, stream: str | None = None, *, limit: int | None = None) -> list[views.Timer]:
        """Those that have yet to fire, soonest first."""
        with self._engine.read() as session:
            return outlook.timers(session, stream, optional_count(limit, "the limit"))

    def why(self, stream: str, *, actor: str | None = None) -> views.Why:
        """What each trigger would do if that actor submitted it now, and what is waited for."""
        with self._engine.trial() as trial:
            return outlook.why(trial, stream, actor_or_default(actor))

    def add_witness(
        self,
        name: str,
        public_key: str,
        *,
        actor: str | None = None,
        at: When = None,
        key: SigningKey | None = None,
    ) -> Applied | Refused:
        """Register the line of a .pub file. From the first on, `key` must sign for the actor."""
        added = checked_name(name, "the name").strip(), plain_public_key(str(public_key))
        return self._engine.execute(AddKey(*added, self._signer(actor, key), instant(at), key))

    def revoke_witness(
        self,
        name: str,
        *,
        fingerprint: str | None = None,
        actor: str | None = None,
        at: When = None,
        key: SigningKey | None = None,
    ) -> Applied | Refused:
        signed = self._signer(actor, key), instant(at), key
        return self._engine.execute(RevokeKey(name, fingerprint, *signed))

    def witnesses(self) -> list[views.WitnessKey]:
        with self._engine.read() as session:
            keys = registered(session)
        return [
            views.WitnessKey(name, key, signatures.fingerprint(key)) for key, name in keys.items()
        ]

    def erase(self, person: str, *, actor: str | None = None, at: When = None) -> bool:
        """Make all that personal machines hold about an id unreadable. False if there is none."""
        person, actor = checked_name(person, "the id"), actor_or_default(actor)
        with telemetry.reporting("erase") as report:
            found = erasure.delete_key(self._engine, person, actor, instant(at))
            report.end("applied" if found else "nothing")
        # Also when there was nobody: an earlier attempt may have stopped just here.
        erasure.finish_erasures(self._engine)
        return found

    def people(self) -> list[str]:
        """The ids that `erase` would find."""
        with self._engine.read() as session:
            return sorted(person.id for person in session.people.everyone())

    def note(
        self,
        stream: str,
        type: str,
        data: Mapping[str, Any] | None = None,
        *,
        actor: str | None = None,
        at: When = None,
    ) -> views.Event:
        """Record something that changes no state, on an instance's stream or on "notes:NAME"."""
        request = note_request(stream, type, data, actor, at)
        return self._send(request, lambda _, records: queries.event_of(records[-1]))

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Store all of this thread's commands in the block, or none.

        An exception undoes them. So does a refusal, and then the block ends with RolledBack.
        """
        with self._engine.transaction():
            yield self

    @contextmanager
    def using(self, connection: object) -> Iterator[Self]:
        """Run the block's calls in an application's open transaction, which it never commits.

        As in `transaction`, an exception or a refusal undoes the block.
        """
        from inner_os.store.hosts import host_of

        with self._engine.using(host_of(connection)):
            yield self

    def state(
        self, stream: str, *, as_of: When = None, version: int | None = None
    ) -> views.Instance[str, dict[str, Any]]:
        """An instance as it is, or as it was at a time or at a version."""
        if as_of is not None and version is not None:
            raise BadInput("ask for a time or for a version, not both")
        moment = instant(as_of), optional_count(version, "the version")
        with self._engine.read() as session:
            if moment == (None, None):
                return queries.current(session, stream)
            return queries.past(session, stream, *moment)

    def instances(self, machine: str, state: str | Enum | None = None) -> list[views.Summary]:
        """With a `state`, those in it or in one within it."""
        with self._engine.read() as session:
            known = session.machine(checked_name(machine, "the machine's name"))
            return [views.Summary(*found) for found in queries.instances(session, known, state)]

    @overload
    def find(
        self, machine: str, **query: Unpack[Query]
    ) -> views.Page[views.Found[str, dict[str, Any]], str]: ...
    @overload
    def find(
        self, machine: typed.Aggregate[handle.State, handle.Data, Any], **query: Unpack[Query]
    ) -> views.Page[views.Found[handle.State, handle.Data], str]: ...
    def find(
        self,
        machine: str | typed.Aggregate[Any, Any, Any],
        *,
        state: str | Enum | None = None,
        where: str | None = None,
        params: Mapping[str, Any] | None = None,
        order_by: str = "stream",
        limit: int | None = 50,
        after: str | None = None,
    ) -> views.Page[views.Found[Any, Any], str]:
        """A page of the instances in a state, or within it, of which `where` holds.

        `params` gives values to names in `where`. `order_by` is "data.FIELD", "since", "at" or
        "stream", after "-" for descending. A typed machine's instances have its own classes.
        """
        from inner_os.journal.finder import Finder

        code, size = None, page_size(limit)
        if isinstance(machine, typed.Aggregate):
            code = self._engine.catalog.register_declared(machine, keep=False)
            state = code.find(state) if isinstance(state, Enum) else state
        name = code.name if code else checked_name(machine, "the machine's name")
        with self._engine.read() as session:
            query = state, where, {} if params is None else params, order_by
            page = Finder(session, session.machine(name), *query).page(size, after)
        return (
            views.Page([handle.as_typed(self, code, each) for each in page.items], page.next)
            if code
            else page
        )

    def counts(self, machine: str) -> dict[str, int]:
        """How many instances are in each innermost state that has any, in the states' order."""
        with self._engine.read() as session:
            known = session.machine(checked_name(machine, "the machine's name"))
            counts: Counter[str] = Counter()
            for state, count in session.projections.state.counts(session.db, machine).items():
                counts.update(dict.fromkeys(known.tree.split(state), count))
        return {state: counts[state] for state in (*known.states, *counts) if state in counts}

    def pending(
        self,
        stream: str | None = None,
        *,
        approver: str | None = None,
        machine: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[views.Proposal]:
        """The undecided proposals, stale ones too, oldest first. `after` is a proposal's id.

        With an `approver`, only those that this person could approve now.
        """
        who = None if approver is None else actor_or_default(approver)
        name = None if machine is None else checked_name(machine, "the machine's name")
        wanted = who, name, optional_count(limit, "the limit"), after
        with self._engine.read() as session:
            return queries.list_proposals(session, stream, *wanted, pending=True)

    def groups(self) -> list[views.Group]:
        """They are instances of `inner-os.group`, and change by its commands."""
        with self._engine.read() as session:
            return [views.Group(name, **fields) for name, fields in session.groups().items()]

    def proposals(
        self, stream: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> list[views.Proposal]:
        """Every proposal, decided ones too, oldest first. `after` is a proposal's id."""
        size = optional_count(limit, "the limit")
        with self._engine.read() as session:
            return queries.list_proposals(session, stream, limit=size, after=after)

    def proposal(self, proposal: str) -> views.Proposal:
        with self._engine.read() as session:
            return queries.proposal(session, Case(session, proposal))

    def events(self, after: int = 0) -> Iterator[views.Event]:
        """Every event past a position, in commit order. It holds no lock between pages."""
        yield from feeds.all_after(self._engine, start_position(after))

    def follow(self, after: int = 0) -> Iterator[views.Event]:
        """Every committed event past a position, waiting for more until the journal is closed."""
        events = feeds.feed(self._engine, start_position(after))
        return feeds.blocking(self._engine, events)

    @overload
    def subscribe(
        self,
        name: str,
        *,
        wait: bool = True,
        start: Start = "first",
        batch: None = None,
        machine: Names = None,
        kind: Names = None,
    ) -> Iterator[views.Event]: ...

    @overload
    def subscribe(
        self,
        name: str,
        *,
        wait: bool = True,
        start: Start = "first",
        batch: int,
        machine: Names = None,
        kind: Names = None,
    ) -> Iterator[list[views.Event]]: ...

    def subscribe(
        self,
        name: str,
        *,
        wait: bool = True,
        start: Start = "first",
        batch: int | None = None,
        machine: Names = None,
        kind: Names = None,
    ) -> Iterator[views.Event | list[views.Event]]:
        """Follow from where this name stopped. An event is done once the next is asked for.

        One process at a time holds a name. `start` is where a new name begins. With `batch`, it
        gives lists of at most that many. `machine` and `kind` each take a name or several.
        """
        from inner_os.journal.subscriber import Subscriber

        subscriber = Subscriber(self._engine, name, wait, start, batch, machine, kind)
        if start == "now":
            subscriber.start_now()
        return feeds.blocking(self._engine, subscriber.feed())

    def notification_log(self) -> NotificationLog:
        """The committed events, for `eventsourcing`'s readers and tracking recorders."""
        return feeds.notification_log(self._engine)

    def subscriptions(self) -> dict[str, int]:
        """The position of the last event that each subscriber is done with."""
        return feeds.positions(self._engine)

    def unsubscribe(self, name: str) -> bool:
        """Forget a subscriber's place. False if it had none."""
        return feeds.unsubscribe(self._engine, subscriber_name(name))

    def project(
        self, projection: folds.Projection[folds.Value], *, rebuild: bool = False
    ) -> folds.Value:
        """A fold of every event so far. It goes on from its stored value, unless `rebuild`."""
        return folds.project(self._engine, projection, rebuild=rebuild)

    def history(self, stream: str) -> list[views.Event]:
        """A stream's events, with those of the proposals on it."""
        with self._engine.read() as session:
            return queries.history(session, stream)

    def log(
        self,
        stream: str | None = None,
        *,
        limit: int = 50,
        after: int | None = None,
        newest_first: bool = False,
    ) -> views.Page[views.Event, int]:
        """A page of `history`, or of all events, past a position. Large events end it early."""
        asked = optional_count(after, '"after"'), page_size(limit) or PAGE
        with self._engine.read() as session:
            return logs.page(session, stream, *asked, newest_first=newest_first)

    def machine(self, name: str) -> Machine:
        """The definition in force."""
        with self._engine.read() as session:
            known = session.machine(checked_name(name, "the machine's name"))
            # Its code may list other fields than are indexed.
            index = (session.declared(known.name) or known).spec.index
        steps = known.transitions if known.has_rules else None
        rules = known.classes, known.code, known.actions, known.invariants
        return Machine(deepcopy(with_index(known.definition, index)), steps, *rules)

    def machines(self) -> list[str]:
        with self._engine.read() as session:
            return session.machine_names()

    def _submit(
        self,
        stream: str,
        trigger: str,
        args: Any,
        actor: str | None,
        at: When,
        key: str | None,
        expect_version: int | None,
        justification: Justification | None,
        dry_run: bool = False,
    ) -> Outcome:
        checked_machine_of(stream)
        call = Call(
            *(trigger, {} if args is None else args, actor_or_default(actor), instant(at)),
            key=None if key is None else checked_name(key, "the key"),
            expect_version=expect_version,
            justification=justification,
        )
        if not dry_run:
            return self._send(Submit(stream, (call,)), partial(_answered, stream))
        with self._engine.trial() as trial:
            answer = _answered(stream, *trial.execute(Submit(stream, (call,))))
        if isinstance(answer, Proposed) and not answer.repeat:
            return evolve(answer, proposal="")
        return answer

    def _send(
        self, request: Request[_Given], shown: Callable[[_Given, list[Record]], _Shown]
    ) -> _Shown:
        """A method that ends with this needs no thread of its own in `AsyncJournal`."""
        return shown(*self._engine.record(request))

    def _signer(self, actor: str | None, key: SigningKey | None) -> str:
        if not isinstance(key, SigningKey | None):
            raise BadInput(f"the key must be a SigningKey, not {show(key)}")
        if key is None or actor is not None:
            return actor_or_default(actor)
        with self._engine.read() as session:
            return actor_or_default(actor, registered(session).get(key.public_key))


def _outcome(outcome: _Given, _: object) -> _Given:
    return outcome


def _answered(stream: str, answers: list[Answer], _: object) -> Outcome:
    (answer,) = answers
    if isinstance(answer, events.Applied):
        return Applied(stream, answer.dest, answer.version)
    return answer


def _engine(
    store: Callable[[], OwnStore | HostedStore],
    machines: Iterable[typed.Aggregate[Any, Any, Any]],
    clock: Callable[[], datetime] | None,
    timeout: float | timedelta | None,
) -> Engine:
    """The store comes last, so that bad input makes no file."""
    if not (clock is None or callable(clock)):
        raise BadInput(f"the clock is a function that gives a datetime, not {show(clock)}")
    catalog, seconds = Catalog(), optional_seconds(timeout, "the timeout")
    for machine in machines:
        catalog.register_declared(machine)
    return Engine(store(), catalog, clock, seconds)


def journal_on(
    store: HostedStore,
    machines: Iterable[typed.Aggregate[Any, Any, Any]] = (),
    clock: Callable[[], datetime] | None = None,
    timeout: float | timedelta | None = None,
) -> Journal:
    """For a framework whose connections are the only ones that the journal uses."""
    journal = Journal.__new__(Journal)
    journal._engine = _engine(lambda: store, machines, clock, timeout)
    return journal


def engine_of(journal: Journal) -> Engine:
    """For Inner OS's own services, such as audit and import. It is not for users."""
    return journal._engine


def note_request(stream: str, type: str, data: object, actor: str | None, at: When) -> AddNote:
    said = checked_name(type, "a note's type"), fields_of(data or {}, "a note")
    return AddNote(stream, *said, actor_or_default(actor), instant(at))
