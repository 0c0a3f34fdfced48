"""One recorded change at a time, as other rules would have made it."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from attrs import frozen

from inner_os.errors import BadInput
from inner_os.journal.reverting import restoration
from inner_os.machine import Approval, Machine
from inner_os.machine.decide import Refusal, decide
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.redefinition import renames
from inner_os.machine.values import Fields
from inner_os.projections.current_state import day_fields, fold, recorded_day
from inner_os.projections.entry import Entry
from inner_os.text import listed

Kind = Literal["refused", "elsewhere", "unapproved"]


@frozen
class Divergence:
    """From `state` the command led `to` a state. Under the other rules it `would_be` in this."""

    stream: str
    position: int
    version: int
    at: datetime
    actor: str
    trigger: str
    args: Fields
    kind: Kind
    state: str
    to: str
    would_be: str
    reasons: list[str]


class _Step(NamedTuple):
    """The keys that the event would have had, and the approval that it would have needed."""

    body: Fields
    rule: Approval | None


class Retrial:
    """`past` has the definitions that were in force, by the position of their event."""

    def __init__(self, rules: Machine, past: Mapping[int, Machine]) -> None:
        self._rules = rules
        self._since, self._past = list(past), list(past.values())
        # What each revision renamed in turn, ending with the other rules.
        self._renames = [renames(old, new) for old, new in pairwise([*self._past, rules])]
        self._instances: dict[str, Snapshot] = {}
        # By stream, while its last change is an approved one: what was before, and the change.
        self._undoable: dict[str, tuple[Snapshot | None, _Step]] = {}

    def decide(self, entry: Entry) -> Divergence | None:
        body, stream, before = entry.body, entry.stream, self._instances.get(entry.stream)
        instance = before or self._rules.new_instance()
        revision = max(bisect(self._since, entry.position) - 1, 0)
        to = self._name_now(body["to"], revision)

        def diverges(kind: Kind, would_be: str, reasons: list[str]) -> Divergence:
            recorded = {key: body[key] for key in ("version", "actor", "trigger", "args")}
            return Divergence(
                stream=stream,
                position=entry.position,
                at=entry.at,
                **recorded,
                kind=kind,
                state=instance.state,
                to=to,
                would_be=would_be,
                reasons=reasons,
            )

        if "reverts" in body:
            step = self._reverted(entry, instance)
        else:
            step = self._decided(entry, instance, self._past[revision])
        if isinstance(step, Refusal):
            return diverges("refused", instance.state, step.reasons)
        if (dest := step.body["to"]) != to:
            return diverges("elsewhere", dest, [f"it would lead to {dest}, not to {to}"])
        approvers = [witness["actor"] for witness in body.get("witnesses", ())]
        if step.rule and step.rule.still_due(approvers, body["actor"]):
            had = f"was approved by {listed(approvers)}" if approvers else "had no approval"
            needs = f"it would need {step.rule.describe()}, and {had}"
            return diverges("unapproved", instance.state, [needs])

        again = step.body | {"at": body["at"], "version": instance.version + 1}
        self._instances[stream] = fold(before, entry._replace(body=again)) or instance
        self._undoable.pop(stream, None)
        if "proposal" in body and "reverts" not in body:
            self._undoable[stream] = before, step
        return None

    def _decided(self, entry: Entry, instance: Snapshot, then: Machine) -> _Step | Refusal:
        rules, body = self._rules, entry.body
        declared = rules.commands.get(body["trigger"], {})
        given = {k: v for k, v in body["args"].items() if v is not None or k in declared}
        try:
            args = rules.arguments(body["trigger"], given)
        except BadInput as fault:
            return Refusal([str(fault)])
        # The day may have followed the writer's own zone, which only the event remembers.
        same_days = "day" in body and rules.per_day == then.per_day
        command = Command(body["trigger"], args, body["actor"], entry.at)
        day = recorded_day(body) if same_days else None
        change = decide(rules, entry.stream, instance, command, day)
        if isinstance(change, Refusal):
            return change
        keys = {"from": instance.state, "to": change.dest, "changes": change.fields}
        if change.day and change.transition.dest is not None:
            keys |= day_fields(change.day)
        return _Step(keys, change.transition.approval)

    def _reverted(self, entry: Entry, instance: Snapshot) -> _Step | Refusal:
        if not self._rules.definition.get("revertible"):
            return Refusal([f"{self._rules.name} is not revertible"])
        before, (undone, rule) = self._undoable[entry.stream]
        change = entry._replace(body=undone | {"proposal": entry.body["reverts"]})
        return _Step(restoration(self._rules, before, change, instance), rule)

    def _name_now(self, state: str, revision: int) -> str:
        """What the other rules call a state. They may be older than its renaming."""
        name = state
        for moved in self._renames[revision:]:
            name = moved.get(name, name)
        for moved in reversed(self._renames):
            if name not in self._rules.rank:
                earlier = [old for old, new in moved.items() if new == name]
                name = state if state in earlier else next(iter(earlier), name)
        return name
