"""A journal as it was, held in memory, for the decider to decide on again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Protocol

from inner_os import events
from inner_os.aggregates import GROUP
from inner_os.decider.invariants import NO_APPROVALS, Approvals, approvals_after
from inner_os.decider.schedules import Stays, stays_after
from inner_os.decider.view import Moment, People, View, extend
from inner_os.errors import Conflict, NotFound
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.events.sealing import Person
from inner_os.journal.catalog import Catalog
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.machine.redefinition import Revision, revision_of
from inner_os.projections import Projections

_GROUPS = f"{GROUP}/"


class Acquainted(People, Protocol):
    def add(self, person: Person) -> None: ...


class _People:
    """Those whose events have been read so far."""

    def __init__(self) -> None:
        self._by_id: dict[str, Person] = {}
        self._by_pseudonym: dict[str, Person] = {}

    def add(self, person: Person) -> None:
        self._by_id[person.id] = self._by_pseudonym[person.pseudonym] = person

    def with_id(self, identity: str) -> Person | None:
        return self._by_id.get(identity)

    def with_pseudonym(self, pseudonym: str) -> Person | None:
        return self._by_pseudonym.get(pseudonym)


class Past(View):
    """Set `machines`, `now` and `next_proposal` before each decision, and `fold` its events."""

    is_live = False
    people: Acquainted

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(Projections())
        self._catalog = catalog
        self.people = _People()
        # Only of instances that did not enter all their states with their last command.
        self._stays: dict[str, Stays] = {}
        # Only of instances that have had one.
        self._approvals: dict[str, Approvals] = {}
        self._revisions: dict[str, Revision] = {}
        # By instance and proposal, for each pending one that has `watch`.
        self._watching: dict[str, dict[str, list[Moment]]] = {}
        self.now = datetime.min.replace(tzinfo=UTC)
        self.machines: dict[str, Machine] = {}
        self.definitions: dict[str, Machine] = {}
        self.next_proposal = ""
        # The events of each group, and of each proposal that is pending or could be reverted.
        self.cases: dict[str, list[Record]] = {}
        self._approved: dict[str, tuple[Snapshot | None, events.Applied]] = {}

    def fold_commands(self, run: Sequence[Record]) -> None:
        """Commands on one instance, none of which had an approval, and their notes."""
        stream, end = run[0].stream, len(run)
        machine = self.machines[streams.machine_of(stream)]
        if machine.chart or stream in self._watching or stream.startswith(_GROUPS):
            end = 0
        # A move to another state ends all that is remembered of the commands before it.
        while end and not _moves(run[end - 1].event):
            end -= 1
        if end:
            self._take_note(run[end - 1])
            self.projections.fold(run[:end])
        for record in run[end:]:
            self.fold(record)

    def fold(self, record: Record) -> None:
        self._take_note(record)
        self.projections.fold((record,))

    def _take_note(self, record: Record) -> None:
        """Of what the projections do not keep."""
        event, stream = record.event, record.stream
        if self._watching:
            self._watch(record)
        if record.person:
            self.people.add(record.person)
        self._remember(stream, event)
        if stream.startswith(_GROUPS):
            self.cases.setdefault(stream, []).append(record)
        match event:
            case events.Applied() | events.Upgraded() | events.Settled():
                if last := self._approved.pop(stream, None):
                    self.cases.pop(f"{streams.PROPOSAL}{last[1].proposal}", None)
                if isinstance(event, events.Applied) and event.proposal is not None:
                    self._approved[stream] = self.snapshot(stream), event
            case events.Proposed():
                self.cases[stream] = [record]
                name = streams.machine_of(event.target)
                if event.watched is not None and (machine := self.stored(name)):
                    first = Moment(
                        self.snapshot(event.target), machine, self.revision(name), event.recorded
                    )
                    self._watching.setdefault(event.target, {})[stream] = [first]
            case events.Approved() if stream in self.cases:
                self.cases[stream].append(record)
            case events.Rejected() if case := self.cases.pop(stream, None):
                self._unwatch(getattr(case[0].event, "target", ""), stream)

    def _remember(self, stream: str, event: events.Event) -> None:
        """What a later revision may ask of an instance's history."""
        if (machine := self.machines.get(name := streams.machine_of(stream))) is None:
            return
        revision = self._revisions.get(name)
        if isinstance(event, events.Defined):
            self._revisions[name] = revision_of(machine, revision and revision.machine)
            return
        _, old, states, fields = revision or revision_of(machine, None)
        if stream in self._approvals or getattr(event, "proposal", None):
            known, before = self.approvals(stream), self.snapshot(stream) or machine.new_instance()
            self._approvals[stream] = approvals_after(machine, fields, known, before, event)
        if not machine.chart and _moves(event):
            self._stays.pop(stream, None)
        elif isinstance(event, events.Applied | events.Renamed | events.Settled):
            before = self.snapshot(stream) or machine.new_instance()
            stays = self._stays_under(old if isinstance(event, events.Renamed) else machine, stream)
            self._stays[stream] = stays_after(machine, states, stays, before, event)

    def approvals(self, stream: str) -> Approvals:
        return self._approvals.get(stream, NO_APPROVALS)

    def stays(self, stream: str) -> Stays:
        return self._stays_under(self.machine(streams.machine_of(stream)), stream)

    def _stays_under(self, machine: Machine, stream: str) -> Stays:
        if stream in self._stays or not ((instance := self.snapshot(stream)) and instance.at):
            return self._stays.get(stream, {})
        return dict.fromkeys(machine.active(instance.state), instance.at)

    def _watch(self, record: Record) -> None:
        event, stream = record.event, record.stream
        if isinstance(event, events.Applied):
            self._unwatch(stream, f"{streams.PROPOSAL}{event.proposal}")
        for moments in self._watching.get(stream, {}).values():
            extend(moments, record)
        if isinstance(event, events.Defined) and (new := self.stored(streams.machine_of(stream))):
            for target, cases in self._watching.items():
                for moments in cases.values() if streams.belongs_to(target, new.name) else ():
                    extend(moments, record, new)

    def _unwatch(self, target: str, proposal: str) -> None:
        cases = self._watching.get(target, {})
        if cases.pop(proposal, None) and not cases:
            del self._watching[target]

    def moments_since(self, opening: Record) -> list[Moment]:
        target = getattr(opening.event, "target", "")
        if moments := self._watching.get(target, {}).get(opening.stream):
            return moments
        raise NotFound(f"no definition comes before {opening.stream}")

    def can_decide_again(self, machine: Machine) -> bool:
        # Its writer may have had no code, or another local zone. The change itself is checked.
        return not (machine.spec.typed or machine.per_day)

    def declared(self, name: str) -> Machine | None:
        return self.definitions.get(name) or self.stored(name)

    def with_code(self, stored: Machine) -> Machine:
        return self._catalog.with_code(stored)

    def pending_of(self, machine: str) -> list[str]:
        """How many go stale is said to the caller, and not stored."""
        return []

    def stored(self, name: str) -> Machine | None:
        return self.machines.get(name)

    def code(self, name: str) -> None:
        """Whatever decided was stored first."""

    def machine_names(self) -> list[str]:
        return sorted(self.machines)

    def records(self, stream: str) -> Iterable[Record]:
        return self.cases.get(stream, ())

    def last_change(self, stream: str) -> tuple[Snapshot | None, events.Applied] | None:
        return self._approved.get(stream)

    def last_asked(self, target: str, request: bytes) -> None:
        """A proposal that was stored was no repeat."""

    def answered(self, key: str) -> None:
        """A command that was stored was no repeat, so a key that is found is a Conflict."""
        if self.projections.keys.position_of(key):
            raise Conflict("its idempotency key was already used")

    def new_proposal(self) -> str:
        return self.next_proposal


def _moves(event: events.Event) -> bool:
    return type(event) is events.Applied and event.source != event.dest
