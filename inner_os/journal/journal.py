"""The public face of the journal. Each method checks its input and opens one transaction."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from datetime import datetime
from typing import Any, Self, TypeVar

from inner_os.errors import BadInput, Conflict, NotFound, RolledBack
from inner_os.journal import (
    approvals,
    commands,
    definitions,
    erasing,
    following,
    projecting,
    proposals,
    reading,
    reverting,
    signing,
    witnesses,
)
from inner_os.journal.catalog import (
    Catalog,
    MachineSource,
    load_machine,
    machine_name,
    record_on_first_use,
)
from inner_os.journal.clock import instant, not_ahead
from inner_os.journal.handle import Commands, Data, Handle, State
from inner_os.journal.inputs import (
    actor_or_default,
    open_store,
    optional_count,
    optional_text,
    start_position,
    subscriber_name,
)
from inner_os.journal.outcomes import Applied, Outcome, Proposed, Refused, Rejected
from inner_os.journal.projecting import Projection, Value
from inner_os.journal.session import Session, Sessions
from inner_os.journal.signing import SigningKey
from inner_os.journal.views import Event, Instance, Proposal, Summary, WitnessKey
from inner_os.machine import Aggregate, Machine
from inner_os.machine.values import Fields, storable
from inner_os.projections.entry import NOTE, NOTES_PREFIX
from inner_os.text import checked_name, show, unknown

When = datetime | str | None
_Result = TypeVar("_Result")


class Journal:
    """An append-only record of machines and of all that happened to their instances.

    `location` is a file's path, ":memory:" or a postgresql:// URL. `machines` are typed machines
    whose code this process has. With `create=False`, a missing journal is an error.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        machines: Iterable[Aggregate[Any, Any, Any]] = (),
        create: bool = True,
    ) -> None:
        # The package's own services (audit, import) use these two. They are not for users.
        self._catalog = Catalog()
        for machine in machines:
            self._catalog.register(_typed(machine))
        self._sessions = Sessions(open_store(location, create=create))

    def close(self) -> None:
        self._sessions.closed.set()
        self._sessions.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def define(self, machine: MachineSource, *, actor: str | None = None) -> Outcome:
        """Store a definition. Replacing one that has approval rules is a proposal."""
        new, actor = load_machine(machine), actor_or_default(actor)
        with self._sessions.write() as session:
            outcome = _noted(session, definitions.define(session, self._catalog, new, actor))
        if new.classes is not None and not isinstance(outcome, Refused):
            self._catalog.register(new)
        return outcome

    def open(
        self, machine: Aggregate[State, Data, Commands], id: str
    ) -> Handle[State, Data, Commands]:
        """One instance of a typed machine. It need not exist yet."""
        compiled = _typed(machine)
        self._catalog.register(compiled)
        return Handle(self, compiled, f"{compiled.name}/{checked_name(id, 'the id')}")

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
    ) -> Outcome:
        """Apply a command, or propose it if its transition needs approval."""
        expected = optional_count(expect_version, "the expected version")
        return self._execute(stream, trigger, args, actor, at, key, expected, None)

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
        grounds: Fields = {"why": optional_text(why, "why")}
        if evidence is not None:
            grounds["evidence"] = _fields(evidence, "the evidence")
        return self._execute(stream, trigger, args, actor, at, key, None, grounds)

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
        given = optional_text(note, "the note"), instant(at), key
        with self._sessions.write() as session:
            signer = _signer(session, actor, key)
            return _noted(
                session, approvals.approve(session, self._catalog, proposal, signer, *given)
            )

    def reject(
        self, proposal: str, *, actor: str | None = None, note: str | None = None, at: When = None
    ) -> Rejected | Refused:
        given = actor_or_default(actor), optional_text(note, "the note"), instant(at)
        with self._sessions.write() as session:
            return _noted(session, approvals.reject(session, self._catalog, proposal, *given))

    def revert(
        self, proposal: str, *, actor: str | None = None, why: str | None = None, at: When = None
    ) -> Proposed | Refused:
        """Propose to undo an approved change that is still its instance's last."""
        given = actor_or_default(actor), optional_text(why, "why"), instant(at)
        with self._sessions.write() as session:
            return _noted(session, reverting.revert(session, self._catalog, proposal, *given))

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
        name, line = checked_name(name, "the name"), signing.plain_public_key(str(public_key))
        with self._sessions.write() as session:
            signed = _signer(session, actor, key), not_ahead(at, session.now), key
            return _noted(session, witnesses.add(session, name.strip(), line, *signed))

    def revoke_witness(
        self,
        name: str,
        *,
        fingerprint: str | None = None,
        actor: str | None = None,
        at: When = None,
        key: SigningKey | None = None,
    ) -> Applied | Refused:
        with self._sessions.write() as session:
            signed = _signer(session, actor, key), not_ahead(at, session.now), key
            return _noted(session, witnesses.revoke(session, name, fingerprint, *signed))

    def witnesses(self) -> list[WitnessKey]:
        with self._sessions.read() as session:
            keys = witnesses.registered(session)
        return [WitnessKey(name, key, signing.fingerprint(key)) for key, name in keys.items()]

    def erase(self, person: str, *, actor: str | None = None, at: When = None) -> bool:
        """Make all that personal machines hold about an id unreadable. False if there is none."""
        return erasing.erase(
            self._sessions, checked_name(person, "the id"), actor_or_default(actor), at
        )

    def people(self) -> list[str]:
        """The ids that `erase` would find."""
        with self._sessions.read() as session:
            return sorted(person.id for person in session.people.everyone())

    def note(
        self,
        stream: str,
        type: str,
        data: Mapping[str, Any] | None = None,
        *,
        actor: str | None = None,
        at: When = None,
    ) -> Event:
        """Record something that changes no state, on an instance's stream or on "notes:NAME"."""
        body = {"type": checked_name(type, "a note's type"), "data": _fields(data or {}, "a note")}
        actor = actor_or_default(actor)
        with self._sessions.write() as session:
            machine = reading.check_stream(session, self._catalog, stream)
            if machine is not None:
                record_on_first_use(session, machine)
                # Or a slow writer would bring back someone who was erased meanwhile.
                if session.is_personal(stream) and session.head(stream) is None:
                    raise NotFound(f"there is no instance {stream}, and a note cannot make one")
            elif not stream.startswith(NOTES_PREFIX):
                raise BadInput(f"a note cannot go on {stream}")
            when = not_ahead(at, session.now)
            return reading.event_of(session.append(stream, NOTE, actor, when, body))

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Store all of this thread's commands in the block, or none.

        An exception undoes them. So does a refusal, and then the block ends with RolledBack.
        """
        with self._sessions.write() as session:
            outer, session.refusals = session.refusals, []
            try:
                yield self
                if session.refusals:
                    reasons = "; ".join(session.refusals[0].reasons)
                    raise RolledBack(f"nothing was stored, as a command was refused: {reasons}")
            finally:
                session.refusals = outer

    def state(
        self, stream: str, *, as_of: When = None, version: int | None = None
    ) -> Instance[str, dict[str, Any]]:
        """An instance as it is, or as it was at a time or at a version."""
        if as_of is not None and version is not None:
            raise BadInput("ask for a time or for a version, not both")
        moment = instant(as_of), optional_count(version, "the version")
        with self._sessions.read() as session:
            if moment == (None, None):
                return reading.current(session, self._catalog, stream)
            return reading.past(session, self._catalog, stream, *moment)

    def instances(self, machine: str, state: str | None = None) -> list[Summary]:
        with self._sessions.read() as session:
            known = self._catalog.to_read(session, checked_name(machine, "the machine's name"))
            if state is not None and not known.states_from and state not in known.rank:
                raise BadInput(f"{machine}: {unknown('state', state, known.states)}")
            wanted = None if state is None else checked_name(state, "the state")
            return [Summary(*found) for found in session.instances(machine, wanted)]

    def counts(self, machine: str) -> dict[str, int]:
        """How many instances are in each state that has any, in the states' order."""
        with self._sessions.read() as session:
            known = self._catalog.to_read(session, checked_name(machine, "the machine's name"))
            counts = session.counts(machine)
        return {state: counts[state] for state in (*known.states, *counts) if state in counts}

    def pending(self, stream: str | None = None) -> list[Proposal]:
        """The undecided proposals, stale ones too, oldest first."""
        with self._sessions.read() as session:
            return reading.list_proposals(session, self._catalog, stream, only_pending=True)

    def proposals(self, stream: str | None = None) -> list[Proposal]:
        """Every proposal, decided ones too, oldest first."""
        with self._sessions.read() as session:
            return reading.list_proposals(session, self._catalog, stream, only_pending=False)

    def proposal(self, proposal: str) -> Proposal:
        with self._sessions.read() as session:
            return proposals.view(session, proposals.find(session, proposal))

    def events(self, after: int = 0) -> Iterator[Event]:
        """Every event past a position, in commit order. It holds no lock between pages."""
        yield from following.all_after(self._sessions, start_position(after))

    def follow(self, after: int = 0) -> Iterator[Event]:
        """Every committed event past a position, waiting for more until the journal is closed."""
        events = following.feed(self._sessions, start_position(after))
        return following.blocking(self._sessions, events)

    def subscribe(self, name: str, *, wait: bool = True) -> Iterator[Event]:
        """Follow from where this name stopped. An event is done once the next is asked for."""
        events = following.named_feed(self._sessions, subscriber_name(name), wait=wait)
        return following.blocking(self._sessions, events)

    def subscriptions(self) -> dict[str, int]:
        """The position of the last event that each subscriber is done with."""
        return following.positions(self._sessions)

    def unsubscribe(self, name: str) -> bool:
        """Forget a subscriber's place. False if it had none."""
        return following.unsubscribe(self._sessions, subscriber_name(name))

    def project(self, projection: Projection[Value], *, rebuild: bool = False) -> Value:
        """A fold of every event so far. It goes on from its stored value, unless `rebuild`."""
        return projecting.project(self._sessions, projection, rebuild=rebuild)

    def history(self, stream: str) -> list[Event]:
        """A stream's events, with those of the proposals on it."""
        with self._sessions.read() as session:
            return reading.history(session, self._catalog, stream)

    def machine(self, name: str) -> Machine:
        """The definition in force."""
        with self._sessions.read() as session:
            known = self._catalog.to_read(session, checked_name(name, "the machine's name"))
        return Machine(deepcopy(known.definition), known.transitions, known.classes)

    def machines(self) -> list[str]:
        with self._sessions.read() as session:
            return self._catalog.names(session)

    def _execute(
        self,
        stream: str,
        trigger: str,
        args: Mapping[str, Any] | None,
        actor: str | None,
        at: When,
        key: str | None,
        expect_version: int | None,
        grounds: Fields | None,
    ) -> Outcome:
        name, actor, when = machine_name(stream), actor_or_default(actor), instant(at)
        marks = {} if key is None else {"key": checked_name(key, "the key")}
        with self._sessions.write() as session:
            session.prefetch(name, stream)
            machine = self._catalog.to_decide(session, name)
            try:
                checked = machine.arguments(trigger, {} if args is None else args)
            except BadInput:
                # A retry is answered even if a redefinition has since dropped its trigger.
                with suppress(BadInput, Conflict):
                    given = stream, trigger, _fields(args or {}, "the arguments"), actor
                    if marks and (first := commands.first_outcome(session, marks, *given)):
                        return first
                raise
            outcome = commands.execute(
                *(session, machine, stream, str.__str__(trigger), checked, actor, when, marks),
                expect_version=expect_version,
                grounds=grounds,
            )
            return _noted(session, outcome)


def _noted(session: Session, outcome: _Result) -> _Result:
    if isinstance(outcome, Refused):
        session.refusals.append(outcome)
    return outcome


def _signer(session: Session, actor: str | None, key: SigningKey | None) -> str:
    if not isinstance(key, SigningKey | None):
        raise BadInput(f"the key must be a SigningKey, not {show(key)}")
    return actor_or_default(
        actor, witnesses.registered(session).get(key.public_key) if key else None
    )


def _typed(machine: object) -> Machine:
    if not isinstance(machine, Aggregate):
        raise BadInput(f"{show(repr(machine))} is not a machine declared in Python")
    return machine.compile()


def _fields(given: object, what: str) -> Fields:
    if not isinstance(given, Mapping):
        raise BadInput(f"{what} must be a mapping of names to values, not {show(given)}")
    return storable(given, what)
