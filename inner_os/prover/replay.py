"""Running a counterexample in a real journal, whose invariants are looked at but not enforced."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from itertools import chain, count, islice
from typing import Any, NamedTuple

from inner_os.aggregates import GROUP
from inner_os.decider.outcomes import Applied, Proposed
from inner_os.decider.proposals import Case
from inner_os.decider.staleness import rules_of
from inner_os.decider.timers import Fire
from inner_os.decider.view import too_far_back
from inner_os.errors import InnerOSError
from inner_os.journal.catalog import Catalog
from inner_os.journal.journal import Journal, engine_of
from inner_os.machine.expressions.reads import names_in
from inner_os.machine.invariants import is_gated
from inner_os.machine.model import Context, Effect, Emission, Machine, Send, Snapshot
from inner_os.machine.people import TIMER, is_program, person
from inner_os.machine.values import Fields
from inner_os.prover.places import Route
from inner_os.prover.results import Step
from inner_os.text import show

_APPROVERS = ("bo", "cy", "di", "ed", "flo")
_MOST_APPROVERS = 1000
# Ids are random, so a line can only stand for the one that the line before it prints.
_PROPOSAL = "PROPOSAL"


class Move(NamedTuple):
    """`member` says which groups the actor must be in, and which not."""

    route: Route
    trigger: str
    args: Fields
    actor: str
    at: datetime
    now: datetime
    member: Mapping[str, bool]


class Made(NamedTuple):
    """A move, as it went. `changes` is None if it changed nothing."""

    move: Move
    before: Snapshot
    after: Snapshot
    changes: Fields | None
    is_gated: bool


class _Refused(Exception):
    """The journal did not do what the move says."""


def _lenient(machine: Machine, sent: list[Send]) -> Machine:
    """With invariants that always hold. What it sends goes to `sent`: no other machine is here."""

    def quiet(effect: Effect) -> Effect:
        def without_sends(data: Any, cmd: Any, context: Context) -> tuple[Fields, list[Emission]]:
            fields, emitted = effect(data, cmd, context)
            sent.extend(each for each in emitted if isinstance(each, Send))
            return fields, [each for each in emitted if not isinstance(each, Send)]

        return without_sends

    steps = [
        step._replace(effect=step.effect and quiet(step.effect)) for step in machine.transitions
    ]
    holding = [lambda data, cmd, context: None] * len(machine.spec.invariants)
    return Machine(
        machine.definition, steps, machine.classes, machine.code, machine.actions, holding
    )


class _Catalog(Catalog):
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine = machine

    def with_code(self, stored: Machine) -> Machine:
        return self._machine if stored.name == self._machine.name else super().with_code(stored)

    def register(self, machine: Machine, *, keep: bool = True) -> Machine:
        return machine


def replay(
    machine: Machine, moves: Sequence[Move], today: datetime
) -> tuple[list[Made], list[Step]] | None:
    """None if the journal refuses a move. `today` is when the lines are meant to be typed."""
    names = set[str]().union(*map(names_in, machine.spec.sources()))
    reads_clock = "now" in names
    shows_times = bool(names & {"at", "now", "day"}) or any(move.at != today for move in moves)
    run = _Run(machine, moves, shows_times)
    with run.journal:
        try:
            run.begin()
            made, steps = [], []
            for number, move in enumerate(moves):
                later = (
                    each.route for each in moves[number + 1 :] if each.route is not Route.SPENT
                )
                is_late = move.route is not Route.TIMER and too_far_back(machine, move.at, today)
                if is_late or (reads_clock and move.now != today):
                    run.lines.append(f"# when the journal's clock is at {_text(move.now)}")
                made.append(run.make(move, is_undone=next(later, None) is Route.REVERT))
                steps.append(run.step(made[-1]))
        except (_Refused, InnerOSError):
            return None
    return made, steps


class _Run:
    def __init__(self, machine: Machine, moves: Sequence[Move], shows_times: bool) -> None:
        self._machine, self._moves, self._shows_times = machine, moves, shows_times
        self._stream, self._now = f"{machine.name}/1", moves[0].now
        self.journal = Journal(":memory:", clock=lambda: self._now)
        self._engine = engine_of(self.journal)
        self._sent: list[Send] = []
        self._engine.catalog = _Catalog(_lenient(machine, self._sent))
        self.lines: list[str] = []
        self._approvers: list[str] = []
        self._last = ""
        rules, taken = machine.approval_rules(), {person(move.actor) for move in moves}
        names = chain(_APPROVERS, (f"approver{n}" for n in count(1)))
        needed = min(max((rule.count for rule in rules), default=1), _MOST_APPROVERS)
        self._others = list(islice((name for name in names if name not in taken), needed))
        everyone = (*self._others, *(name for rule in rules for name in rule.by))
        self._people = [*{person(name): name for name in everyone}.values()]
        self._members = {group: set[str]() for group in machine.spec.groups()}

    def begin(self) -> None:
        for group, members in self._members.items():
            wanted = {m.actor: m.member[group] for m in reversed(self._moves) if group in m.member}
            taken = set(map(person, wanted))
            others = (n for n in self._people if not (is_program(person(n)) or person(n) in taken))
            names = dict.fromkeys(others, True) | wanted
            listed = [name for name, is_member in names.items() if is_member]
            members.update(map(person, listed))
            self._say("group", "create", group, *listed)
            _must(self.journal.submit(f"{GROUP}/{group}", "create", {"members": listed}, actor="x"))
        _must(self.journal.define(self._machine, actor="x"))

    def make(self, move: Move, *, is_undone: bool) -> Made:
        self._now, before, journal = move.now, self._snapshot(), self.journal
        self._join_groups(move)
        first_line, self._sent[:] = len(self.lines), []
        when = ("--at", _text(move.at)) if self._shows_times else ()
        outcome: Any = None
        if move.route is Route.CALLER:
            # Only what went through a proposal can be reverted.
            verb = "propose" if is_undone else "submit"
            pairs = (f"{name}={_text(value)}" for name, value in move.args.items())
            self._say(verb, self._stream, move.trigger, *pairs, "--actor", move.actor, *when)
            send = getattr(journal, verb)
            outcome = send(self._stream, move.trigger, move.args, actor=move.actor, at=move.at)
        elif move.route is Route.REVERT:
            self._say("revert", _PROPOSAL, "--actor", move.actor, *when)
            outcome = journal.revert(self._last, actor=move.actor, at=move.at)
        elif move.route is not Route.APPROVAL or not self._proposed_by_timer(move):
            waiting = journal.timers(self._stream, limit=1)
            fired = self._engine.execute(Fire(self._stream, move.now))
            if not fired or fired.trigger != move.trigger:
                raise _Refused
            self._say("tick", "--at", _text(waiting[0].due))
        if move.route is Route.APPROVAL:
            outcome = self._proposed_by_timer(move)
        if isinstance(outcome, Proposed):
            self._last = outcome.proposal
            outcome = self._approve(outcome.proposal, move.at, when)
        after = self._snapshot()
        if after.version != before.version + (move.route is not Route.SPENT):
            raise _Refused
        if move.route is Route.SPENT:
            return Made(move, before, after, None, False)
        sent = dict.fromkeys(f"{show(e.command)} to {show(e.to)}" for e in self._sent)
        self.lines[first_line:first_line] = (f"# it sends {e}, which must accept it" for e in sent)
        with self._engine.read() as session:
            _, event = session.last_change(self._stream) or (None, None)
        assert event is not None
        is_timed = move.route in (Route.TIMER, Route.APPROVAL)
        move = move._replace(at=event.at, actor=TIMER if is_timed else move.actor)
        gated = event.reverts is None and is_gated(self._machine, event.transition, event.moves)
        changes = event.changes | {name: after.data[name] for name in event.appended or ()}
        return Made(move, before, after, changes, gated)

    def step(self, made: Made) -> Step:
        move, data = made.move, self._machine.data | made.after.data
        actor = TIMER if move.route is Route.SPENT else move.actor
        given = move.trigger, move.args, actor, move.at, move.now
        step = Step(*given, self._approvers, made.after.state, data, self.lines)
        self._approvers, self.lines = [], []
        return step

    def _snapshot(self) -> Snapshot:
        with self._engine.read() as session:
            return session.snapshot(self._stream) or self._machine.new_instance()

    def _proposed_by_timer(self, move: Move) -> Proposed | None:
        with self._engine.read() as session:
            cases = [Case(session, each) for each in session.pending_on(self._stream)]
            found = [c for c in cases if c.asked.due and c.asked.trigger == move.trigger]
            return found[-1].outcome() if found else None

    def _approve(self, proposal: str, at: datetime, when: Sequence[str]) -> object:
        outcome: object = None
        for name in self._needed(proposal):
            outcome = self.journal.approve(proposal, actor=name, at=at)
            if isinstance(outcome, Applied | Proposed):
                self._approvers.append(name)
                self._say("approve", _PROPOSAL, "--actor", name, *when)
            if isinstance(outcome, Applied):
                break
        return outcome

    def _needed(self, proposal: str) -> list[str]:
        with self._engine.read() as session:
            rules = rules_of(Case(session, proposal).ballot.data)
        return [*dict.fromkeys([*(name for rule in rules for name in rule.by), *self._others])]

    def _join_groups(self, move: Move) -> None:
        for group, is_member in move.member.items():
            members, who = self._members[group], person(move.actor)
            if (who in members) != is_member:
                members ^= {who}
                verb, manager = "add" if is_member else "remove", self._others[0]
                self._say("group", verb, group, move.actor, "--actor", manager)
                self._say("approve", _PROPOSAL, "--actor", manager)
                args = {"member": move.actor}
                asked = self.journal.submit(f"{GROUP}/{group}", verb, args, actor=manager)
                _must(self.journal.approve(getattr(asked, "proposal", ""), actor=manager))

    def _say(self, *words: str) -> None:
        self.lines.append(shlex.join(["inner-os", *words]))


def _must(outcome: object) -> None:
    if not isinstance(outcome, Applied):
        raise _Refused


def _text(value: object) -> str:
    """As the command line reads it."""
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)
