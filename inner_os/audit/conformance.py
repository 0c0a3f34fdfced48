"""Whether each event is one that the rules then in force would have let through.

Anyone who can write the file can hash an event correctly. They cannot make it agree with the
definitions and approvals before it, short of forging those in the open too.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime

from inner_os.errors import BadInput
from inner_os.journal import proposals
from inner_os.journal.approvals import is_as_asked
from inner_os.journal.derived import Derived, Head
from inner_os.machine import Machine
from inner_os.machine.approval import ANYONE
from inner_os.machine.compiling import compile_machine
from inner_os.machine.decide import Change, Refusal, decide, destination, too_soon_to_go_back
from inner_os.machine.model import Command, Snapshot, Transition
from inner_os.machine.redefinition import objections
from inner_os.machine.values import Fields, canonical
from inner_os.projections import entry as kinds
from inner_os.projections.current_state import recorded_day
from inner_os.projections.entry import DEFINITION_PREFIX, PROPOSAL_PREFIX, Entry, machine_of
from inner_os.projections.idempotency import key_of
from inner_os.text import show


class Forged(Exception):
    pass


def _demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Forged(otherwise)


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
        self._machines: dict[str, Machine] = {}
        self._open: dict[str, _Open] = {}
        # An approval and its change are stored together, so the change must come next.
        self._just_approved: _Open | None = None
        self._granted: _Open | None = None
        self._digest = b""
        self._checks: dict[str, Callable[[Entry, Snapshot | None], None]] = {
            kinds.DEFINED: self._defined,
            kinds.APPLIED: self._applied,
            kinds.RENAMED: self._renamed,
            kinds.PROPOSED: self._proposed,
            kinds.REPROPOSED: self._reproposed,
            kinds.APPROVED: self._approved,
            kinds.REJECTED: self._rejected,
        }

    def check(self, entry: Entry, before: Head | None, digest: bytes) -> None:
        self._granted, self._just_approved, self._digest = self._just_approved, None, digest
        datetime.fromisoformat(entry.body["recorded"])
        if check := self._checks.get(entry.kind):
            if type(entry.body["actor"]) is not str or entry.at.utcoffset() is None:
                raise ValueError(entry)
            check(entry, before.snapshot if before else None)
        _demand(self._granted is None, "the approval before it was not followed by its change")
        first = entry.position == 1
        _demand(first == (entry.kind == kinds.CREATED), "a journal is created once, by event 1")
        _demand(key_of(entry) not in self._derived.keys, "its idempotency key was already used")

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
        _demand(entry.stream == DEFINITION_PREFIX + new.name, "it is on another machine's stream")
        old, self._machines[new.name] = self._machines.get(new.name), new
        version = before.version if before else 0
        if request := self._approval_of(
            entry, version, demanded=bool(old and old.approval_rules())
        ):
            asked = request.body["args"]["definition"]
            _demand(canonical(asked) == canonical(new.definition), "it is not what was approved")
        _demand(entry.body["version"] == version + 1, f"version {version + 1} is due")
        for objection in objections(old, new) if old else ():
            raise Forged(objection)

    def _applied(self, entry: Entry, before: Snapshot | None) -> None:
        body, machine = entry.body, self._machine(entry.stream)
        _demand(entry.stream.startswith(f"{machine.name}/"), "its stream is not an instance's")
        instance = before or machine.new_instance()
        step = _transition_of(entry, machine, instance)
        if body["version"] != instance.version + 1:
            raise Forged(f"version {instance.version + 1} is due")
        if request := self._approval_of(entry, instance.version, demanded=bool(step.approval)):
            day = recorded_day(body) if "day" in body else None
            _demand(
                proposals.same_command(request.body, body, body["actor"])
                and is_as_asked(request, step.number, body["to"], body["changes"], entry.at, day),
                "it is not the change that was approved",
            )

    def _approval_of(self, entry: Entry, version: int, *, demanded: bool) -> Entry | None:
        """The proposal that an event carries out, if it names one."""
        body, granted = entry.body, self._granted
        if "proposal" not in body and "witnesses" not in body:
            _demand(not demanded, "it lacks the approval that its definition demands")
            return None
        if granted is None or granted.request.stream != PROPOSAL_PREFIX + body["proposal"]:
            raise Forged("it claims an approval that does not come just before it")
        self._granted, asked = None, granted.request.body
        _demand(body["witnesses"] == granted.witnesses, "its witnesses are not those who approved")
        _demand(
            (asked["target"], asked["actor"]) == (entry.stream, body["actor"]),
            "it is not the change that was approved",
        )
        now = (version, self._revision(entry.stream))
        _demand((asked["version"], asked["revision"]) == now, "its proposal was stale")
        return granted.request

    def _renamed(self, entry: Entry, before: Snapshot | None) -> None:
        renamed = self._machine(entry.stream).definition.get("renamed", {})
        _demand(
            before
            and before.state == entry.body["from"]
            and renamed.get(before.state) == entry.body["to"],
            "the definition then in force has no such renaming",
        )

    def _proposed(self, entry: Entry, before: Snapshot | None) -> None:
        body, target = entry.body, entry.body["target"]
        _demand(entry.stream.startswith(PROPOSAL_PREFIX), "its stream is not a proposal's")
        _demand(before is None, "the proposal already exists")
        self._open[entry.stream] = _Open(entry, self._digest)
        machine = self._machine(target)
        instance = self._derived.snapshot(target) or machine.new_instance()
        now = (instance.version, self._revision(target))
        _demand(
            (body["version"], body["revision"]) == now, "it misstates the version it was made on"
        )
        if target.startswith(DEFINITION_PREFIX):
            rules = machine.approval_rules() or [ANYONE]
        else:
            rules = [_transition_of(entry, machine, instance).approval or ANYONE]
        ballot = proposals.opening_ballot(entry.stream, rules, body["actor"], entry.at)
        _demand(_records(body, ballot), "its approval rules are not those of the definition")

    def _reproposed(self, entry: Entry, before: Snapshot | None) -> None:
        _demand(entry.stream in self._open, "its proposal is not pending")

    def _approved(self, entry: Entry, before: Snapshot | None) -> None:
        proposal = self._voted("approve", entry, before)
        proposal.witnesses.append(proposals.witness_of(entry))
        if entry.body["status"] == kinds.APPROVED:
            self._just_approved = self._open.pop(entry.stream)
        _demand(entry.body["subject"] == proposal.digest.hex(), "it approves something else")

    def _rejected(self, entry: Entry, before: Snapshot | None) -> None:
        self._voted("reject", entry, before)
        del self._open[entry.stream]

    def _voted(self, trigger: str, entry: Entry, before: Snapshot | None) -> _Open:
        _demand(entry.stream in self._open, "its proposal is not pending")
        command = Command(trigger, {}, entry.body["actor"], entry.at)
        ballot = proposals.vote(entry.stream, before, command)
        if isinstance(ballot, Refusal):
            raise Forged("; ".join(ballot.reasons))
        _demand(_records(entry.body, ballot), "it misstates the approvals that it has")
        return self._open[entry.stream]


def _records(body: Fields, ballot: Fields) -> bool:
    return all(body[key] == value for key, value in ballot.items())


def _transition_of(entry: Entry, machine: Machine, instance: Snapshot) -> Transition:
    """The transition that an applied or proposed event names, if it could have been taken."""
    body, at = entry.body, entry.at
    if body["from"] != instance.state:
        raise Forged(f"it starts from {show(body['from'])}, but the state was {instance.state}")
    candidates = machine.candidates(instance, body["trigger"])
    step = next((each for each in candidates if each.number == body["transition"]), None)
    try:
        if step is None or destination(machine, instance, step, body["changes"]) != body["to"]:
            raise BadInput
    except BadInput:
        raise Forged(
            f"the definition then in force has no transition {show(body['trigger'])} "
            f"from {show(body['from'])} to {show(body['to'])}"
        ) from None
    _demand(instance.at is None or at >= instance.at, "its time is before the instance's last")
    day = recorded_day(body) if machine.per_day else None
    if day:
        _demand(body.get("dest_named", True) == (step.dest is not None), "it misstates its day")
        if wait := too_soon_to_go_back(machine, instance, step, at, day):
            raise Forged(wait)
    # Where conditions choose between approval rules, naming the easier way must not pass.
    if len(candidates) > 1 and not machine.typed and any(each.approval for each in candidates):
        command = Command(body["trigger"], body["args"], body["actor"], at)
        change = decide(machine, entry.stream, instance, command, day)
        _demand(
            isinstance(change, Change) and change.transition is step,
            "its conditions lead to another transition, so it lacks the approval demanded there",
        )
    return step
