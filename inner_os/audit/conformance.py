"""Whether each event is one that the rules then in force would have let through.

Anyone who can write the file can hash an event correctly. They cannot make it agree with the
definitions and approvals before it, short of forging those in the open too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from inner_os.aggregates import built_in
from inner_os.audit.forgery import Forged, check_key_change, check_signature, demand, transition_of
from inner_os.audit.routine import Routine
from inner_os.journal import proposals
from inner_os.journal.approvals import is_as_asked
from inner_os.journal.catalog import same_definition
from inner_os.journal.derived import Derived, Head
from inner_os.journal.format import Row
from inner_os.journal.reverting import restoration, undoing_in
from inner_os.machine import Approval, Machine
from inner_os.machine.approval import ANYONE
from inner_os.machine.decide import Refusal
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.redefinition import objections
from inner_os.machine.rules import compile_machine
from inner_os.machine.values import Fields, canonical
from inner_os.projections import entry as kinds
from inner_os.projections.current_state import recorded_day
from inner_os.projections.entry import DEFINITION_PREFIX, PROPOSAL_PREFIX, Entry, machine_of
from inner_os.projections.idempotency import key_of
from inner_os.text import show


class _Open:
    """A proposal that has not led to its change."""

    def __init__(self, request: Entry, digest: bytes) -> None:
        self.request = request
        self.digest = digest
        self.witnesses: list[Fields] = []


class Conformance:
    """Sees each event just before `derived` absorbs it."""

    def __init__(self, derived: Derived) -> None:
        self._derived = derived
        self._routine = Routine(derived)
        self._machines: dict[str, Machine] = {}
        self._open: dict[str, _Open] = {}
        # An approval and its change are stored together, so the change must come next.
        self._just_approved: _Open | None = None
        self._granted: _Open | None = None
        self._digest = b""
        # By stream, while its last change is an approved one: what was before, it, and its rules.
        self._undoable: dict[str, tuple[Snapshot | None, Entry, list[Approval]]] = {}
        self._checks: dict[str, Callable[[Entry, Snapshot | None], None]] = {
            kinds.DEFINED: self._defined,
            kinds.APPLIED: self._applied,
            kinds.RENAMED: self._renamed,
            kinds.PROPOSED: self._proposed,
            kinds.REPROPOSED: self._reproposed,
            kinds.APPROVED: self._approved,
            kinds.REJECTED: self._rejected,
            kinds.WITNESS_ADDED: self._key_changed,
            kinds.WITNESS_REVOKED: self._key_changed,
        }

    def take_routine(self, run: Sequence[Row]) -> list[Fields] | None:
        """Check and absorb a stream's routine changes in one go. None leaves them to `check`."""
        if self._just_approved or not (bodies := self._routine.take(run)):
            return None
        self._undoable.pop(run[0][1], None)
        return bodies

    def check(self, entry: Entry, before: Head | None, digest: bytes) -> None:
        self._granted, self._just_approved, self._digest = self._just_approved, None, digest
        datetime.fromisoformat(entry.body["recorded"])
        if check := self._checks.get(entry.kind):
            if type(entry.body["actor"]) is not str or entry.at.utcoffset() is None:
                raise ValueError(entry)
            check(entry, before.snapshot if before else None)
        demand(self._granted is None, "the approval before it was not followed by its change")
        first = entry.position == 1
        demand(first == (entry.kind == kinds.CREATED), "a journal is created once, by event 1")
        key = key_of(entry)
        demand(key is None or type(key) is str, "its idempotency key is not text")
        demand(key not in self._derived.keys, "its idempotency key was already used")

    def unfinished(self) -> list[str]:
        return ["the approval was not followed by its change"] if self._just_approved else []

    def _machine(self, stream: str) -> Machine:
        if machine := self._machines.get(machine_of(stream)):
            return machine
        raise Forged(f"no definition of {show(machine_of(stream))} comes before it")

    def _revision(self, stream: str) -> int:
        snapshot = self._derived.snapshot(DEFINITION_PREFIX + machine_of(stream))
        return snapshot.version if snapshot else 0

    def _defined(self, entry: Entry, before: Snapshot | None) -> None:
        new = compile_machine(entry.body["definition"])
        demand(entry.stream == DEFINITION_PREFIX + new.name, "it is on another machine's stream")
        old, self._machines[new.name] = self._machines.get(new.name), new
        self._routine.learn(new)
        # A release that changes a built-in machine must accept its earlier forms here.
        if (shipped := built_in(new.name)) and not same_definition(shipped, new):
            raise Forged(f"it is not the definition of the built-in {new.name}")
        version = before.version if before else 0
        if request := self._approval_of(
            entry, version, demanded=bool(old and old.approval_rules())
        ):
            asked = request.body["args"]["definition"]
            demand(canonical(asked) == canonical(new.definition), "it is not what was approved")
        demand(entry.body["version"] == version + 1, f"version {version + 1} is due")
        for objection in objections(old, new) if old else ():
            raise Forged(objection)

    def _applied(self, entry: Entry, before: Snapshot | None) -> None:
        body, machine = entry.body, self._machine(entry.stream)
        demand(entry.stream.startswith(f"{machine.name}/"), "its stream is not an instance's")
        instance = before or machine.new_instance()
        self._undoable.pop(entry.stream, None)
        step = None if "reverts" in body else transition_of(entry, machine, instance)
        if body["version"] != instance.version + 1:
            raise Forged(f"version {instance.version + 1} is due")
        request = self._approval_of(
            entry, instance.version, demanded=not step or bool(step.approval)
        )
        if request is None:
            return
        if step is None:
            asked = request.body if "reverts" in request.body else None
            as_asked = asked and canonical(undoing_in(asked)) == canonical(undoing_in(body))
            demand(as_asked and "day" not in body, "it is not the change that was approved")
            return
        day = recorded_day(body) if "day" in body else None
        demand(
            proposals.same_command(request.body, body, body["actor"])
            and is_as_asked(request, step.number, body["to"], body["changes"], entry.at, day),
            "it is not the change that was approved",
        )
        self._undoable[entry.stream] = before, entry, [step.approval or ANYONE]

    def _approval_of(self, entry: Entry, version: int, *, demanded: bool) -> Entry | None:
        """The proposal that an event carries out, if it names one."""
        body, granted = entry.body, self._granted
        if "proposal" not in body and "witnesses" not in body:
            demand(not demanded, "it lacks the approval that its definition demands")
            return None
        if granted is None or granted.request.stream != PROPOSAL_PREFIX + body["proposal"]:
            raise Forged("it claims an approval that does not come just before it")
        self._granted, asked = None, granted.request.body
        demand(body["witnesses"] == granted.witnesses, "its witnesses are not those who approved")
        demand(
            (asked["target"], asked["actor"]) == (entry.stream, body["actor"]),
            "it is not the change that was approved",
        )
        now = (version, self._revision(entry.stream))
        demand((asked["version"], asked["revision"]) == now, "its proposal was stale")
        return granted.request

    def _renamed(self, entry: Entry, before: Snapshot | None) -> None:
        renamed = self._machine(entry.stream).definition.get("renamed", {})
        demand(
            before
            and before.state == entry.body["from"]
            and renamed.get(before.state) == entry.body["to"],
            "the definition then in force has no such renaming",
        )

    def _proposed(self, entry: Entry, before: Snapshot | None) -> None:
        body, target = entry.body, entry.body["target"]
        demand(entry.stream.startswith(PROPOSAL_PREFIX), "its stream is not a proposal's")
        demand(before is None, "the proposal already exists")
        self._open[entry.stream] = _Open(entry, self._digest)
        machine = self._machine(target)
        instance = self._derived.snapshot(target) or machine.new_instance()
        now = (instance.version, self._revision(target))
        demand(
            (body["version"], body["revision"]) == now, "it misstates the version it was made on"
        )
        if target.startswith(DEFINITION_PREFIX):
            rules = machine.approval_rules() or [ANYONE]
        elif "reverts" in body:
            rules = self._rules_of_undone(entry, machine, instance)
        else:
            rules = [transition_of(entry, machine, instance).approval or ANYONE]
        ballot = proposals.opening_ballot(entry.stream, rules, body["actor"], entry.at)
        demand(_records(body, ballot), "its approval rules are not those of the definition")

    def _rules_of_undone(self, entry: Entry, machine: Machine, now: Snapshot) -> list[Approval]:
        demand(machine.definition.get("revertible"), f"{machine.name} was not revertible")
        demand(entry.body["target"] in self._undoable, "the last change was not an approved one")
        before, change, rules = self._undoable[entry.body["target"]]
        due = restoration(machine, before, change, now)
        demand(canonical(undoing_in(entry.body)) == canonical(due), "it does not restore what was")
        return rules

    def _key_changed(self, entry: Entry, before: Snapshot | None) -> None:
        check_key_change(entry, self._derived)

    def _reproposed(self, entry: Entry, before: Snapshot | None) -> None:
        demand(entry.stream in self._open, "its proposal is not pending")

    def _approved(self, entry: Entry, before: Snapshot | None) -> None:
        proposal = self._voted("approve", entry, before)
        proposal.witnesses.append(proposals.witness_of(entry))
        if entry.body["status"] == kinds.APPROVED:
            self._just_approved = self._open.pop(entry.stream)
        demand(entry.body["subject"] == proposal.digest.hex(), "it approves something else")
        check_signature(entry, self._derived)

    def _rejected(self, entry: Entry, before: Snapshot | None) -> None:
        self._voted("reject", entry, before)
        del self._open[entry.stream]

    def _voted(self, trigger: str, entry: Entry, before: Snapshot | None) -> _Open:
        demand(entry.stream in self._open, "its proposal is not pending")
        command = Command(trigger, {}, entry.body["actor"], entry.at)
        ballot = proposals.vote(entry.stream, before, command)
        if isinstance(ballot, Refusal):
            raise Forged("; ".join(ballot.reasons))
        demand(_records(entry.body, ballot), "it misstates the approvals that it has")
        return self._open[entry.stream]


def _records(body: Fields, ballot: Fields) -> bool:
    return all(body[key] == value for key, value in ballot.items())
