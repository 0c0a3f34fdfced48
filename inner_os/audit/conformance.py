"""Whether each event is the one that the decider gives for the request behind it.

Anyone who can write the file can hash an event correctly. They cannot make it agree with the
definitions and approvals before it, short of forging those in the open too.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple, assert_never

from inner_os import events
from inner_os.aggregates import is_reserved
from inner_os.audit.mismatches import why_different, why_not_decided
from inner_os.audit.recorded import as_recorded
from inner_os.audit.stepwise import Deliveries, Stepwise
from inner_os.decider import decide
from inner_os.decider.approvals import Enact, Reject, Vote
from inner_os.decider.commands import Submit
from inner_os.decider.definitions import Define, machine_in
from inner_os.decider.reverts import Revert
from inner_os.decider.steps import Call, Justification
from inner_os.decider.timers import Fire
from inner_os.decider.view import New, Overdue, Request
from inner_os.decider.witnesses import AddKey, RevokeKey
from inner_os.errors import BadInput, Conflict, StoreError
from inner_os.events import streams
from inner_os.events.codec import Record, encode
from inner_os.events.signatures import fingerprint
from inner_os.journal.catalog import compile_stored, with_fingerprint
from inner_os.journal.signing import is_signed_by
from inner_os.machine import Machine
from inner_os.machine.checks import index_faults
from inner_os.machine.days import Day
from inner_os.machine.migration import Migration
from inner_os.machine.model import AUTOMATIC
from inner_os.machine.rules import compile_machine
from inner_os.machine.timers import waiting
from inner_os.machine.values import Fields
from inner_os.projections.proposals import APPROVED, PENDING
from inner_os.text import counted, show

_NO_CODE = "only the structure of {} was checked, without their code"
_IF_THE_CODE_DIFFERS = (
    "if the code has been edited since, give it a new version= and define it. Its guards, updates "
    "and validators must give the same result at any time, in any process"
)
_OF_A_REVISION = events.Renamed | events.Upgraded | events.Settled | events.Scheduled
_LONGEST_DAY = timedelta(hours=27)


class Forged(Exception):
    pass


def _demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Forged(otherwise)


class _Signed(NamedTuple):
    """Stands in for a signing key: it gives the recorded signature, if that is valid."""

    public_key: str
    value: str

    def sign(self, message: bytes) -> str:
        valid = is_signed_by(self.public_key, message, self.value)
        _demand(valid, "its signature is not valid for it")
        return self.value


class Conformance:
    """`check` sees each event just before `past` folds it."""

    def __init__(self, past: Stepwise) -> None:
        self.past = past
        # The rest of the last decision's events, and the proposal whose change must come next.
        self._due: deque[New] = deque()
        self._approved: str | None = None
        self._deliveries: Deliveries | None = None
        self._has_these_rules = False
        # The machine whose upgrade, or whose rules, have just run on it, and are not at hand.
        self._upgrading: str | None = None
        self._settling: str | None = None
        self._allowed_then: list[tuple[int, str]] = []
        # By machine and message: the first event that it is about, and how many there are.
        self._warnings: dict[tuple[str, str], list[int]] = {}

    def check(self, record: Record) -> None:
        """Forged, unless the rules then in force give this event."""
        event, approved, self._approved = record.event, self._approved, None
        self.past.event, self.past.now = event, event.recorded
        # Neither ends a redefinition or a chain.
        is_aside = isinstance(event, events.Sealed | events.Note) and not getattr(
            event, "timers", 0
        )
        if not (is_aside or isinstance(event, _OF_A_REVISION)):
            self._upgrading = self._settling = None
        self._has_these_rules = self._has_these_rules or events.has_these_rules(event)
        try:
            # An erased person's events, among a redefinition's, cannot be expected.
            if self._due and not isinstance(event, events.Sealed):
                self._compare_due(record)
            elif isinstance(event, events.Applied) and event.caused_by is not None:
                self._expect_sent(record, approved)
            else:
                if self._deliveries and not is_aside:
                    missing, self._deliveries = self._deliveries.missing(), None
                    _demand(not missing, f"the event before it is incomplete: {missing}")
                if request := self._request_behind(record, approved):
                    self._decide_again(request, record)
        except Overdue as overdue:
            timer = f"the timer {show(overdue.trigger)} of {overdue.stream}"
            raise Forged(f"{timer} was due before it, and had not fired") from None
        except (Forged, BadInput, Conflict) as fault:
            self._due.clear()
            raise Forged(str(fault)) from None
        finally:
            if isinstance(event, events.Defined):
                self._redefined(record)
            elif isinstance(event, events.Approved) and event.status == APPROVED:
                self._approved = streams.proposal_id(record.stream)
        is_first = record.position == 1
        _demand(
            is_first == isinstance(event, events.Created), "a journal is created once, by event 1"
        )

    def holds_together(self, run: Sequence[Record]) -> bool:
        """Whether one request gives just these commands and notes, as when it wrote them.

        If not, nothing has changed, and `check` must take them one at a time to say why.
        """
        stream, first = run[0].stream, run[0].event
        machine = self.past.machines.get(streams.machine_of(stream))
        if not machine or self._due or self._approved or self._deliveries:
            return False
        # Missing code is stood in for by one event at a time, and a group's rules read groups.
        has_code = machine.classes and self._has_these_rules and not is_reserved(machine.name)
        if machine.spec.typed and not has_code:
            return False
        self.past.event, self.past.now, self.past.begun = first, first.recorded, None
        try:
            steps = [record.event for record in run if type(record.event) is events.Applied]
            due = decide(self.past, self._submission(stream, steps, None)).events
        except (Forged, BadInput, Conflict, Overdue):
            return False
        given = [(stream, type(record.event), record.body) for record in run]
        if [(name, type(event), encode(event)) for name, event in due[: len(run)]] != given:
            return False
        if self.past.begun:
            return False
        self._due.extend(due[len(run) :])
        self._upgrading = self._settling = None
        return True

    def trust(self, record: Record) -> None:
        """Take in an event without deciding it again, and fold it."""
        event, name = record.event, record.stream.partition(":")[2]
        self._has_these_rules = self._has_these_rules or events.has_these_rules(event)
        if isinstance(event, events.Defined):
            self._redefined(record)
            self._upgrading = self._settling = None
        elif isinstance(event, events.Fingerprinted) and name in self.past.definitions:
            stored = self.past.definitions[name]
            self._put_in_force(name, with_fingerprint(stored, event.fingerprint))
        elif isinstance(event, events.Indexed) and name in self.past.definitions:
            code = self.past.definitions[name].code
            with suppress(BadInput):
                self._put_in_force(name, compile_machine(event.definition, code))
        self.past.fold(record)

    def unfinished(self) -> list[str]:
        if self._approved:
            return ["the approval was not followed by its change"]
        if missing := self._deliveries and self._deliveries.missing():
            return [missing]
        return [
            f"it was not followed by its {event.kind} event" for _, event in list(self._due)[:1]
        ]

    def warnings(self) -> list[tuple[int, str]]:
        return self._allowed_then + [
            (first, message.format(f"{counted(count, 'event')} of {name}"))
            for (name, message), (first, count) in self._warnings.items()
        ]

    def _request_behind(self, record: Record, approved: str | None) -> Request[Any] | None:
        """None for an event that no rule decides."""
        event, stream = record.event, record.stream
        claimed = event.proposal if isinstance(event, events.Applied | events.Defined) else None
        if claimed != approved:
            _demand(claimed, "the approval before it was not followed by its change")
            raise Forged("it claims an approval that does not come just before it")
        match event:
            case events.Applied() | events.Defined() if claimed:
                _demand(
                    streams.PROPOSAL + claimed in self.past.cases, "its proposal is not pending"
                )
                return Enact(claimed, self._day(stream, event))
            case events.Applied() if event.due and event.row is None:
                return self._firing(stream, event)
            case events.Note() if event.timers is not None:
                return self._refused_firing(stream, event)
            case events.Scheduled():
                name = streams.machine_of(stream)
                is_due = name == self._settling and self.past.snapshot(stream)
                _demand(is_due, "no redefinition sets these timers")
                self._warn(record, name, _NO_CODE)
                return None
            case events.Applied():
                _demand(not event.reverts, "it lacks the approval that a revert demands")
                return self._submission(stream, [event], None)
            case events.Proposed():
                return self._proposal(stream, event)
            case events.Defined():
                digests = {"fingerprint": event.fingerprint, "schema": event.schema}
                return self._definition(
                    {"definition": event.definition} | digests, event, event.why
                )
            case events.Approved():
                signer = _signer(event.signature)
                return Vote(self._pending(stream), event.actor, event.note, event.at, signer)
            case events.Rejected():
                return Reject(self._pending(stream), event.actor, event.note, event.at)
            case events.WitnessAdded():
                signed = event.actor, event.at, _signer(event.signature)
                return AddKey(event.name, event.public_key, *signed)
            case events.WitnessRevoked():
                signed = event.actor, event.at, _signer(event.signature)
                return RevokeKey(event.name, fingerprint(event.public_key), *signed)
            case events.Renamed():
                raise Forged("the definition then in force has no such renaming")
            case events.Upgraded():
                name = streams.machine_of(stream)
                is_empty = name == self._settling and not (event.changes or event.removed)
                is_due = (name == self._upgrading or is_empty) and self.past.snapshot(stream)
                _demand(is_due, "the definition then in force has no such upgrade")
                self._warn(record, name, _NO_CODE)
                return None
            case events.Settled():
                name, instance = streams.machine_of(stream), self.past.snapshot(stream)
                is_there = name == self._settling and instance and instance.state == event.source
                _demand(
                    is_there and _is_automatic(self._machine(stream), event),
                    "no redefinition moves the instance so",
                )
                self._warn(record, name, _NO_CODE)
                return None
            case events.Fingerprinted():
                name = stream.removeprefix(streams.CODE)
                stored = self.past.definitions.get(name) if name != stream else None
                if (
                    not stored
                    or stored.code.fingerprint
                    or event.revision != self.past.revision(name)
                ):
                    raise Forged("it is not for a revision that is in force and has no fingerprint")
                self._put_in_force(name, with_fingerprint(stored, event.fingerprint))
                return None
            case events.Indexed():
                name = stream.removeprefix(streams.DEFINITION)
                if not (stored := self.past.definitions.get(name) if name != stream else None):
                    raise Forged("its stream is not a defined machine's")
                new = compile_machine(event.definition, stored.code)
                _demand(new.is_same(stored), "it changes more than the index")
                for fault in index_faults(new.spec.index, new):
                    raise Forged(f"it cannot be an index: {fault}")
                self._expect(Define(new, event.actor, event.why), record)
                self._put_in_force(name, new)
                return None
            case events.Reproposed():
                self._pending(stream)
                if event.key is not None:
                    self.past.answered(event.key)
                return None
            case events.Created() | events.Release():
                _demand(stream == streams.JOURNAL, "its stream is not the journal's own")
                return None
            case events.Note():
                if not stream.startswith(streams.NOTES):
                    _demand("/" in stream and self._machine(stream), "its stream takes no notes")
                return None
            case events.Erased():
                _demand(stream.startswith(streams.PERSON), "its stream is not a person's")
                return None
            case events.Sealed() | events.Unknown():
                return None
            case _:
                assert_never(event)

    def _decide_again(self, request: Request[Any], record: Record) -> None:
        name = streams.machine_of(getattr(record.event, "target", record.stream))
        machine = (
            self.past.machines.get(name) if isinstance(request, Submit | Enact | Fire) else None
        )
        if not (machine and machine.spec.typed and isinstance(record.event, events.Step)):
            self._expect(request, record)
        elif machine.classes is None:
            self._expect(request, record)
            self._warn(record, name, _NO_CODE)
        elif is_reserved(name):
            self._expect(request, record)
        else:
            self._expect_of_users_code(request, record, machine)

    def _expect_of_users_code(self, request: Request[Any], record: Record, code: Machine) -> None:
        """A user's guards can be edited with no change to the stored definition."""
        try:
            self._expect(request, record)
        except Forged as forged:
            self.past.machines[code.name] = self._as_recorded(code)
            try:
                self._expect(request, record)
            except Forged:
                raise forged from None
            finally:
                self.past.machines[code.name] = code
            if self._has_these_rules:
                advice = _IF_THE_CODE_DIFFERS
                raise Forged(f"{forged}; {advice}") from None
            self._warn(
                record,
                code.name,
                "the code at hand decides {} otherwise, before any write of this release",
            )
        if not self._has_these_rules:
            self._due.clear()

    def _expect(self, request: Request[Any], record: Record) -> None:
        try:
            self._expect_now(request, record)
        except (Forged, BadInput) as fault:
            if self._has_these_rules:
                raise
            self.past.strict = False
            try:
                self._expect_now(request, record)
            except (Forged, BadInput):
                raise fault from None
            finally:
                self.past.strict = True
            why = f"only the first release's rules allow it: {fault}"
            self._allowed_then.append((record.position, why))

    def _expect_now(self, request: Request[Any], record: Record) -> None:
        self.past.begun = None
        decision = decide(self.past, request)
        if not decision.events:
            raise Forged(why_not_decided(self.past, record, decision.outcome))
        self._compare(decision.events[0], record)
        self._due.extend(decision.events[1:])
        if self.past.begun:
            self._deliveries = Deliveries(self.past.begun, record)

    def _expect_sent(self, record: Record, approved: str | None) -> None:
        event = record.event
        assert isinstance(event, events.Applied)
        _demand(not approved, "the approval before it was not followed by its change")
        if self._deliveries is None:
            raise Forged(f"event {event.caused_by} did not send it")
        machine = self._machine(record.stream)
        self._day(record.stream, event)
        sent, *notes = self._deliveries.expected(record)
        self._due.extend([sent, *notes])
        self._compare_due(record)
        if machine.spec.typed and machine.classes is None:
            self._warn(record, machine.name, _NO_CODE)

    def _firing(self, stream: str, event: events.Step | events.Note) -> Fire:
        instance = self.past.snapshot(stream)
        due = next((each.due for each in waiting(instance and instance.timers)), None)
        if due is None or due > event.recorded:
            set_for = f"is due at {due.isoformat()}" if due else "is not set"
            raise Forged(f"it fired early: the next timer of {stream} {set_for}")
        if isinstance(event, events.Step):
            self._day(stream, event)
        return Fire(stream, due)

    def _refused_firing(self, stream: str, note: events.Note) -> Fire:
        """Its reasons are taken as they are, since a later release may word them otherwise."""
        request, machine = self._firing(stream, note), self._machine(stream)
        # What another instance, missing code or the writer's own zone made of it is unknown.
        if not (machine.per_day or (machine.spec.typed and machine.classes is None)):
            first = decide(self.past, request).events[0][1]
            is_refused = isinstance(first, events.Note) or bool(getattr(first, "sent", 0))
            _demand(is_refused, "it says that a timer was refused, which the rules take")
        reasons = note.data.get("reasons")
        _demand(reasons, "it gives no reason")
        return Fire(stream, request.by, reasons)

    def _compare_due(self, record: Record) -> None:
        due = self._due.popleft()
        try:
            self._compare(due, record)
        except Forged as forged:
            machine = self.past.machines.get(streams.machine_of(due[0]))
            if machine and machine.classes and not is_reserved(machine.name):
                raise Forged(f"{forged}; {_IF_THE_CODE_DIFFERS}") from None
            raise

    def _compare(self, due: New, record: Record) -> None:
        same = (due[0], due[1].kind, encode(due[1])) == (record.stream, record.kind, record.body)
        if not same and (why := why_different(self.past, due, record)):
            raise Forged(why)

    def _warn(self, record: Record, name: str, message: str) -> None:
        self._warnings.setdefault((name, message), [record.position, 0])[1] += 1

    def _machine(self, stream: str) -> Machine:
        if machine := self.past.machines.get(streams.machine_of(stream)):
            return machine
        raise Forged(f"no definition of {show(streams.machine_of(stream))} comes before it")

    def _pending(self, stream: str) -> str:
        row = self.past.projections.proposals.get(stream)
        _demand(row and row.status == PENDING, "its proposal is not pending")
        _demand(stream.startswith(streams.PROPOSAL), "its stream is not a proposal's")
        return streams.proposal_id(stream)

    def _submission(
        self, stream: str, steps: Sequence[events.Step], why: Justification | None
    ) -> Submit:
        machine = self._machine(stream)
        _demand(stream.startswith(f"{machine.name}/"), "its stream is not an instance's")
        # A typed command's class checks its arguments, and may have filled in its defaults.
        is_checked, calls = bool(machine.spec.typed), []
        for step in steps:
            day = self._day(stream, step) if machine.per_day else None
            command = step.trigger, step.args, step.actor, step.at, is_checked
            calls.append(Call(*command, step.row, step.key, None, why, day))
        return Submit(stream, calls)

    def _proposal(self, stream: str, event: events.Proposed) -> Request[Any]:
        _demand(stream.startswith(streams.PROPOSAL), "its stream is not a proposal's")
        _demand(self.past.head(stream) is None, "the proposal already exists")
        self.past.next_proposal = stream
        if event.target.startswith(streams.DEFINITION):
            return self._definition(event.args, event, event.why)
        if event.due and event.row is None:
            return self._firing(event.target, event)
        if event.reverts is None:
            return self._submission(event.target, [event], Justification(event.why, event.evidence))
        undone = streams.PROPOSAL + event.reverts
        _demand(undone in self.past.cases, "the last change was not the approved one that it names")
        why = event.why if isinstance(event.why, str) else None
        return Revert(event.reverts, event.actor, why, event.at)

    def _definition(self, stored: Fields, event: events.Written, why: object) -> Define:
        try:
            bare = machine_in(stored)
        except BadInput as error:
            why = f"its definition has a rule that this version does not know: {error}"
            raise Forged(why) from None
        # Of any code at hand, only its upgrade has a part in what is stored.
        bare.code = bare.code._replace(upgrade=self.past.with_code(bare).code.upgrade)
        return Define(bare, event.actor, why if isinstance(why, str) else None)

    def _day(self, stream: str, event: events.Step | events.Defined) -> Day | None:
        if isinstance(event, events.Defined) or event.reverts or not self._machine(stream).per_day:
            return None
        # The zone may have been the writer's own, so only the bounds can be checked.
        day, at = event.day, event.at
        near = day and timedelta(0) < day.ends - at <= _LONGEST_DAY
        _demand(
            day and near and abs((day.date - at.date()).days) <= 2,
            "its time is not in the day that it records",
        )
        return day

    def _redefined(self, record: Record) -> None:
        name = streams.machine_of(record.stream)
        old = self.past.definitions.pop(name, None)
        self.past.machines.pop(name, None)
        with suppress(StoreError):
            self._put_in_force(name, new := compile_stored(record))
            if old and not self.past.with_code(new).has_rules:
                self._settling = name
            if old and Migration(old, new).runs_code and not self.past.with_code(new).code.upgrade:
                self._upgrading = name
                self._due = deque(due for due in self._due if type(due[1]) is not events.Upgraded)

    def _put_in_force(self, name: str, stored: Machine) -> None:
        self.past.definitions[name], machine = stored, self.past.with_code(stored)
        self.past.machines[name] = machine if machine.has_rules else self._as_recorded(machine)

    def _as_recorded(self, machine: Machine) -> Machine:
        return as_recorded(machine, lambda: self.past.event, self.past.snapshot)


def _is_automatic(machine: Machine, event: events.Settled) -> bool:
    """Whether automatic transitions alone make its moves, and end in states that there are."""
    ways = machine.by_trigger.get(AUTOMATIC, {}).items()
    known = {(source, step.target(source)) for source, steps in ways for step in steps}
    moved = {(move.source, move.dest) for move in event.moves if move.dest}
    is_whole = machine.tree.is_configuration(event.dest)
    return is_whole and moved <= known and bool(moved or event.dest == event.source)


def _signer(signature: events.Signature | None) -> _Signed | None:
    return _Signed(signature.public_key, signature.value) if signature else None
