"""Deciding past commands again under another definition. Nothing is written."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from heapq import merge
from itertools import count, pairwise
from typing import Any, Literal

from attrs import Factory, frozen
from msgspec.structs import replace

from inner_os import events
from inner_os.aggregates import GROUP
from inner_os.audit.chain import Progress, pages
from inner_os.audit.past import Past
from inner_os.decider import decisions
from inner_os.decider.approvals import Approve, Vote
from inner_os.decider.commands import Submit
from inner_os.decider.outcomes import Applied, Refused
from inner_os.decider.reverts import Revert
from inner_os.decider.revisions import plan
from inner_os.decider.sends import Chain
from inner_os.decider.staleness import rules_of
from inner_os.decider.steps import Call, Justification
from inner_os.decider.timers import Fire
from inner_os.decider.view import Decision, New, Request
from inner_os.errors import BadInput, NotFound
from inner_os.events import streams
from inner_os.events.codec import NO_HASH, Record
from inner_os.journal import queries
from inner_os.journal.catalog import Catalog, compile_stored
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.journal.sources import MachineSource, load_machine
from inner_os.machine import Machine
from inner_os.machine.charts.tree import AND
from inner_os.machine.days import Day
from inner_os.machine.decide import Refusal
from inner_os.machine.redefinition import renames
from inner_os.machine.timers import waiting
from inner_os.machine.values import Fields
from inner_os.text import listed, show, unknown

Kind = Literal["refused", "elsewhere", "unapproved", "data"]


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


@frozen
class Cause:
    """The differences that are alike. `example` is the stream of the first, with its `reasons`."""

    kind: str
    state: str
    trigger: str
    count: int
    example: str
    reasons: list[str]


@frozen
class Upgrade:
    """The fields of a live instance that defining the machine would change or remove."""

    stream: str
    before: Fields
    after: Fields


@frozen
class WhatIf:
    """`events` counts the commands of `instances`. `unreadable` instances have lost their key."""

    machine: str
    events: int
    instances: int
    unreadable: int
    differences: list[Divergence]
    causes: list[Cause]
    upgrades: list[Upgrade] = Factory(list)
    # How many timers defining it now would make due at once.
    makes_due: int = 0


def what_if(
    journal: Journal,
    machine: MachineSource,
    scope: str | None = None,
    *,
    progress: Progress | None = None,
) -> WhatIf:
    """The first command of each instance that `machine` would have treated differently."""
    rules = load_machine(machine)
    name, stream = rules.name, scope if scope and "/" in scope else None
    if scope is not None and scope.partition("/")[0] != name:
        raise BadInput(f"the definition is that of {show(name)}, so it cannot decide {show(scope)}")
    if name == "proposal" or not rules.has_rules:
        raise BadInput(f"{name} cannot be decided again without its code")
    found: dict[str, Divergence | None] = {}
    commands, keyless = 0, set()
    with engine_of(journal).read() as session:
        if stream:
            queries.current(session, stream)
        elif not session.revision(name):
            # Code that was never used here would pass a gate that has checked nothing.
            known = session.projections.state.machines(session.db)
            raise NotFound(unknown("machine", name, known))
        past = {r.position: compile_stored(r) for r in queries.definitions(session, name)}
        trial, last = _Trial(rules, past, session), {}
        for record in _records(session, rules, stream, progress):
            event = record.event
            is_other = streams.is_instance(record.stream) and stream not in (None, record.stream)
            if is_other or not streams.belongs_to(record.stream, name):
                trial.observe(record)
            elif isinstance(event, events.Sealed):
                keyless.add(record.stream)
            elif isinstance(event, events.Upgraded):
                trial.upgrade(record, event)
            elif isinstance(event, events.Applied):
                commands, last[record.stream] = commands + 1, (record.position, event)
                found[record.stream] = found.get(record.stream) or trial.run(record, event)
        made = plan(session, session.declared(name), rules, events.SYSTEM, session.now)
        upgrades = [
            upgrade
            for each, own in made.by_stream().items()
            if each in found and (upgrade := _upgrade(session, each, own))
        ]
    for each in made.harmed.keys() & last.keys():
        position, step = last[each]
        place, command = (
            (each, position, step.version, step.at),
            (step.actor, step.trigger, step.args),
        )
        harm = Divergence(
            *place, *command, "data", step.dest, step.dest, step.dest, [made.harmed[each]]
        )
        found[each] = found[each] or harm
    differences = sorted(filter(None, found.values()), key=lambda each: each.position)
    return WhatIf(
        name,
        commands,
        len(found),
        len(keyless),
        differences,
        _causes(differences),
        upgrades,
        len(made.due),
    )


def _upgrade(session: Session, stream: str, own: list[events.Known]) -> Upgrade | None:
    changes: Fields = {}
    removed: list[str] = []
    for event in own:
        changes |= event.changes if isinstance(event, events.Upgraded | events.Settled) else {}
        removed += event.removed if isinstance(event, events.Upgraded) else ()
    data = queries.current(session, stream).data
    before = {name: data[name] for name in (*removed, *changes) if name in data}
    return Upgrade(stream, before, changes) if changes or removed else None


def _records(
    session: Session, rules: Machine, only: str | None, progress: Progress | None
) -> Iterator[Record]:
    """A machine's instances' events, or one's, in order with all that they could depend on."""
    name, sends = rules.name, any(step.sends() for step in rules.spec.transitions)
    if only and not sends:
        names = {only, *(stream for stream, _, _ in session.instances(GROUP))}
        yield from merge(*map(session.records, names), key=lambda record: record.position)
        return

    def is_wanted(stream: str) -> bool:
        if sends:
            return not stream.startswith(streams.PROPOSAL)
        return streams.belongs_to(stream, name) or stream.startswith(f"{GROUP}/")

    for page in pages(session.db, progress):
        yield from session.decode(row for row in page if is_wanted(str(row[1])))


class _Supposed(Past):
    """A group that did not exist yet has the members that it has today."""

    def __init__(self, today: Mapping[str, Fields]) -> None:
        super().__init__(Catalog())
        self._today, self._numbers = today, count()

    def new_proposal(self) -> str:
        """The real one's name if that is free, so that a revert finds it."""
        is_free = self.next_proposal and self.head(self.next_proposal) is None
        return self.next_proposal if is_free else f"{streams.PROPOSAL}{next(self._numbers)}"

    def members(self, group: str) -> Sequence[str] | None:
        return super().members(group) or self._today.get(group, {}).get("members")

    def follow(self, chain: Chain) -> Refusal | None:
        """The rest of a chain is taken to apply, from where a machine's code is missing."""
        with suppress(BadInput):
            return chain.run()
        return None


class _Trial:
    """A history of its own, under other `rules`. `past` has the real ones, by their position."""

    def __init__(self, rules: Machine, past: Mapping[int, Machine], session: Session) -> None:
        self._rules, self._session = rules, session
        # By instance, the last proposal that a timer made.
        self._by_timer: dict[str, New] = {}
        # By its real name, each approved proposal that has another here, as a timer's does.
        self._aliases: dict[str, str] = {}
        self._since, self._past = list(past), list(past.values())
        # What each revision renamed in turn, ending with the other rules.
        self._renames = [renames(old, new) for old, new in pairwise([*self._past, rules])]
        self.view = _Supposed(session.groups())
        self.view.machines[rules.name] = rules

    def observe(self, record: Record) -> None:
        """Other machines do as they really did."""
        if isinstance(record.event, events.Defined):
            machine = self._session.with_code(compile_stored(record))
            self.view.machines[machine.name] = machine
        self.view.fold(record)

    def upgrade(self, record: Record, event: events.Upgraded) -> None:
        """An upgrade that has run is a fact, as far as the other rules have its fields."""
        changes = {name: value for name, value in event.changes.items() if name in self._rules.data}
        if self.view.snapshot(record.stream):
            self.view.fold(
                replace(record, event=replace(event, changes=changes, removed=[], approved=None))
            )

    def run(self, record: Record, event: events.Applied) -> Divergence | None:
        view, revision = self.view, max(bisect(self._since, record.position) - 1, 0)
        state = (view.snapshot(record.stream) or self._rules.new_instance()).state
        split = self._past[revision].tree.split if self._past else self._rules.tree.split
        ends = [self._name_now(each, revision) for each in split(event.dest)]
        to = AND.join(ends)

        def diverges(kind: Kind, would_be: str, reasons: list[str]) -> Divergence:
            place = record.stream, record.position, event.version, event.at
            command = event.actor, event.trigger, event.args
            return Divergence(*place, *command, kind, state, to, would_be, reasons)

        view.now = event.recorded
        # The day may have followed the writer's own zone, which only the event remembers.
        same_days = bool(self._past) and self._rules.per_day == self._past[revision].per_day
        day = event.day if same_days else None
        try:
            asked = self._timers(record, event) if not (event.due and event.row) else None
            if not event.due or event.row:
                view.next_proposal = f"{streams.PROPOSAL}{event.proposal}"
                decision = self._decide(self._request(record.stream, event, day), record)
                outcome = decision.outcome if event.reverts else decision.outcome[0]
                if isinstance(outcome, Refused):
                    return diverges("refused", outcome.state, outcome.reasons)
                asked = next(each for each in decision.events if isinstance(each[1], events.Step))
        except BadInput as fault:
            return diverges("refused", state, [str(fault)])
        if asked is None:
            now = (view.snapshot(record.stream) or self._rules.new_instance()).state
            is_there = self._rules.active(now).issuperset(ends)
            return None if is_there else diverges("refused", now, [self._later(record)])
        proposal, step = asked
        assert isinstance(step, events.Step)
        # A region that the other rules add is no difference.
        if not self._rules.active(step.dest).issuperset(ends):
            return diverges("elsewhere", step.dest, [f"it would lead to {step.dest}, not to {to}"])
        if not isinstance(step, events.Proposed):
            return None
        if event.proposal and event.proposal != streams.proposal_id(proposal):
            self._aliases[event.proposal] = streams.proposal_id(proposal)
        approvers = [witness.actor for witness in event.witnesses or ()]
        for person in approvers:
            approval = Approve(Vote(proposal, person, None, event.at, None), day)
            if isinstance(self._decide(approval, record).outcome, Applied):
                return None
        had = f"was approved by {listed(approvers)}" if approvers else "had no approval"
        needs = ", and ".join(rule.describe(world=view) for rule in rules_of(step.ballot))
        return diverges("unapproved", state, [f"it would need {needs}, and {had}"])

    def _request(self, stream: str, event: events.Applied, day: Day | None) -> Request[Any]:
        if event.reverts is not None:
            proposal = self._aliases.get(event.reverts, event.reverts)
            if streams.PROPOSAL + proposal not in self.view.cases:
                raise BadInput("the change that it reverts would not be the last")
            return Revert(proposal, event.actor, None, event.at)
        declared = self._rules.commands.get(event.trigger, {})
        args = {name: v for name, v in event.args.items() if v is not None or name in declared}
        # What was a proposal is one again, so that it can be reverted again.
        why = Justification(None, None) if event.proposal else None
        # As with an imported row, its actor and time were not a caller's choice. An approved
        # change may have been a row, and its time is checked as the approval's.
        row = "sent" if event.caused_by or event.proposal else event.row
        call = Call(event.trigger, args, event.actor, event.at, row=row, justification=why, day=day)
        return Submit(stream, [call])

    def _timers(self, record: Record, event: events.Applied) -> New | None:
        """Fire those due by a real event's time. If that was a timer's, it gives its proposal."""
        self.view.next_proposal = ""
        due = Fire(record.stream, event.at)
        while self._rules.timed and (fired := self._decide(due, record).outcome):
            # One that it makes due at once has a real event of its own.
            if event.due and fired.trigger == event.trigger and fired.outcome != Refused.outcome:
                break
        asked = self._by_timer.pop(record.stream, None) if event.due else None
        return asked if asked and getattr(asked[1], "trigger", None) == event.trigger else None

    def _later(self, record: Record) -> str:
        instance = self.view.snapshot(record.stream)
        trigger = getattr(record.event, "trigger", "")
        due = [t.due for t in waiting(instance and instance.timers) if t.trigger == trigger]
        when = f"not due until {due[0].isoformat()}" if due and due[0] else "not taken"
        return f"its timer {show(trigger)} would be {when}"

    def _decide(self, request: Request[Any], real: Record) -> Decision[Any]:
        """What is sent is left out, since the real events of its instances come by themselves."""
        view = self.view
        for decision in decisions(view, request):
            for stream, event in decision.events:
                if getattr(event, "caused_by", None):
                    break
                view.fold(
                    Record(real.position, stream, event.kind, event, b"", NO_HASH, real.person)
                )
                if isinstance(event, events.Proposed) and event.due:
                    self._by_timer[event.target] = stream, event
        return decision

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


def _causes(differences: list[Divergence]) -> list[Cause]:
    groups: dict[tuple[str, ...], list[Divergence]] = {}
    for each in differences:
        # A reason may quote the instance's own name, amounts and dates.
        gist = (re.sub(r"\d[\d.,]*", "", why.replace(each.stream, "")) for why in each.reasons)
        ends = (each.to, each.would_be) if each.kind == "elsewhere" else ()
        groups.setdefault((each.kind, each.state, each.trigger, *ends, *gist), []).append(each)
    return [
        Cause(first.kind, first.state, first.trigger, 1 + len(rest), first.stream, first.reasons)
        for first, *rest in sorted(groups.values(), key=len, reverse=True)
    ]
