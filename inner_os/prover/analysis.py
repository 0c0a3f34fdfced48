"""Settling each question about a machine. They take turns, so that a hard one holds up no other."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import datetime
from functools import partial
from typing import TypeVar

from inner_os.machine.definition import Condition
from inner_os.machine.invariants import broken
from inner_os.machine.model import Context, Machine
from inner_os.machine.values import MAX_DIGITS
from inner_os.prover.api import Answer, Question, watched_triggers
from inner_os.prover.examples import Example
from inner_os.prover.places import ROUND, Breach, Edge, Place
from inner_os.prover.replay import Made, Move, replay
from inner_os.prover.results import PROVED, UNKNOWN, VIOLATED, Finding, Result, Step
from inner_os.prover.rounds import goes_round, watch_of
from inner_os.prover.solver import Goal, OutOfTime, Solver, Unrolling
from inner_os.prover.system import System
from inner_os.prover.timers import timers_in
from inner_os.prover.trials import histories
from inner_os.stopwatch import seconds
from inner_os.text import listed, show

T = TypeVar("T")
# It yields None when its turn is used up.
Work = Generator[tuple[Question, Answer] | None, None, T]
# Whether a history shows what is looked for, and if so in what words.
Test = Callable[[Sequence[Made]], str | None]
Shown = tuple[list[Step], str]

# Turns double. One of `_PATIENCE` seconds is the last for what is unlikely to be worth more.
_FIRST_TURN, _PATIENCE = 0.5, 4.0
# Histories of up to this length are tried before a proof is.
_SHORT = 4
_MOST_FALSE_LEADS, _MOST_STEPS_PAST_A_LEAD = 8, 20
_MAY_BE_SHORTER = "there may be a shorter way"


def answers(machine: Machine, now: datetime, deadline: float) -> Iterator[tuple[Question, Answer]]:
    analysis = _Analysis(machine, now)
    waiting = deque((work, _FIRST_TURN) for work in analysis.questions())
    while waiting and seconds() < deadline:
        work, analysis.turn = waiting.popleft()
        analysis.deadline = deadline
        for answer in work:
            if answer is None:
                waiting.append((work, analysis.turn * 2))
                break
            yield answer


class _Analysis:
    def __init__(self, machine: Machine, now: datetime) -> None:
        self._machine, self._now = machine, now
        self.turn, self.deadline = _FIRST_TURN, 0.0
        self._proved: list[dict[Place, Breach]] = []

    def questions(self) -> Iterator[Work[None]]:
        machine = self._machine
        if machine.states_from:
            yield from (self._by_trial(n) for n in range(len(machine.spec.invariants)))
            return
        system = System(machine)
        places = [place for place in system.edges if place.exists]
        breaches = [
            {place: system.breach(place, each) for place in places}
            for each in machine.spec.invariants
        ]
        solver = Solver(system)
        yield from (self._invariant(solver, *each) for each in enumerate(breaches))
        yield from (self._round(solver, trigger) for trigger in watched_triggers(machine))
        yield self._never_taken(solver)

    def _give_turn(self, solver: Solver) -> None:
        solver.until = min(seconds() + self.turn, self.deadline)

    # Invariants

    def _invariant(self, solver: Solver, number: int, breaches: dict[Place, Breach]) -> Work[None]:
        invariant = self._machine.spec.invariants[number]
        self._give_turn(solver)
        goal = solver.suspects(breaches, self._proved)
        found = yield from self._reach(solver, goal, breaches, partial(self._breaks, invariant))
        if found is None:
            self._proved.append(breaches)
            result = Result(invariant.when, PROVED, [], _premises(solver.system))
        elif isinstance(found, str):
            result = Result(invariant.when, UNKNOWN, [], found)
        else:
            result = Result(invariant.when, VIOLATED, *found)
        yield ("invariant", number), result

    def _by_trial(self, number: int) -> Work[None]:
        invariant = self._machine.spec.invariants[number]
        result = Result(invariant.when, UNKNOWN, [], "each instance has states of its own")
        if found := self._tried(partial(self._breaks, invariant)):
            result = Result(invariant.when, VIOLATED, found[0], f"{found[1]}; {_MAY_BE_SHORTER}")
        yield ("invariant", number), result

    def _breaks(self, invariant: Condition, history: Sequence[Made]) -> str | None:
        machine, last = copy(self._machine), history[-1]
        # A typed machine has those that are expressions first.
        ordered = sorted(machine.spec.invariants, key=lambda each: not each.expression)
        own = next(n for n, each in enumerate(ordered) if each is invariant)
        machine.invariants = machine.invariants[own : own + 1]
        context = Context(last.after.state, "", last.move.at, last.move.at.date())
        return "; ".join(broken(machine, last.after, context)) or None

    # Reaching a goal

    def _reach(
        self, solver: Solver, goal: Goal, breaches: dict[Place, Breach], test: Test
    ) -> Work[Shown | str | None]:
        """None if no history meets it. Otherwise a shortest one that does, or why it is open."""
        unrolling, is_allowed = Unrolling(solver, goal), False
        doubts: list[str] = []
        # The lengths of histories that Z3 offered, and the journal did not bear out.
        leads: list[int] = []
        self._give_turn(solver)
        while goal and not unrolling.is_over() and len(leads) < _MOST_FALSE_LEADS:
            try:
                path = None if leads.count(unrolling.length) > 2 else unrolling.path()
            except OutOfTime:
                if self.turn >= _PATIENCE and (
                    leads or (is_allowed and solver.system.symbols.hard)
                ):
                    return self._left_open(test, leads, doubts or _doubts(solver.edges, breaches))
                yield None
            else:
                if path:
                    end = breaches.get(path[-1].dest, Breach(True, True, (), ()))
                    shown = self._shown(self._moves(solver, path, end), test)
                    if shown := shown or (None if leads else self._tried(test, len(path))):
                        return _unless_shortest(shown, leads)
                    leads.append(len(path))
                    doubts += _doubts(path, {path[-1].dest: end})
                    self._give_turn(solver)
                    continue
                unrolling.length += 1
                if leads and unrolling.length > leads[-1] + _MOST_STEPS_PAST_A_LEAD:
                    break
                if unrolling.length != _SHORT + 1:
                    continue
            self._give_turn(solver)
            with suppress(OutOfTime):
                if not (is_allowed or leads) and solver.is_out_of_reach(goal.items()):
                    return None
                is_allowed = True
            self._give_turn(solver)
        return self._left_open(test, leads, doubts) if leads else None

    def _moves(self, solver: Solver, path: Sequence[Edge], end: Breach) -> list[Move]:
        solver.until = min(seconds() + _PATIENCE * 2, self.deadline)
        try:
            return Example(solver, path, end.broken, end.hopes, self._now).moves()
        except (OverflowError, OutOfTime):
            return []

    def _left_open(self, test: Test, leads: Sequence[int], doubts: Sequence[str]) -> Shown | str:
        if shown := self._tried(test):
            return _unless_shortest(shown, leads or [0])
        if not self._machine.has_rules:
            return "its code is not at hand; give it with --app"
        if not (doubts or leads):
            return "Z3 could not settle its products of two variables"
        if not doubts:
            return "Z3 found ways to break it, but a journal did not bear them out"
        return f"it may depend on what cannot be translated: {listed([*dict.fromkeys(doubts)][:4])}"

    def _shown(self, moves: Sequence[Move], test: Test) -> Shown | None:
        if not (moves and self._machine.has_rules):
            return None
        done = replay(self._machine, moves, self._now)
        if done is None or (why := test(done[0])) is None:
            return None
        triggers = {move.trigger for move in moves} | {""}
        if any(s.sends() for s in self._machine.spec.transitions if s.trigger in triggers):
            why += "; sent commands are taken as accepted"
        return done[1], why

    def _tried(self, test: Test, longest: int | None = None) -> Shown | None:
        for history in histories(self._machine, self._now) if self._machine.has_rules else ():
            if len(history) > (longest or len(history)) or seconds() > self.deadline:
                break
            if test(history):
                return self._shown([each.move for each in history], test)
        return None

    # Findings

    def _round(self, plain: Solver, trigger: str) -> Work[None]:
        watch = watch_of(plain.system.start, plain.edges, trigger)
        solver = Solver(System(self._machine, watch))
        goal = {ROUND: True} if ROUND in solver.into else {}
        work = self._reach(solver, goal, {}, partial(goes_round, self._machine, watch))
        found = yield from self._briefly(work)
        answer: Answer = None
        if isinstance(found, str):
            answer = f"whether the approval of {show(trigger)} can be got round: {found}"
        elif found:
            answer = Finding("round_approval", found[1], found[0])
        yield ("round_approval", trigger), answer

    def _briefly(self, work: Work[T]) -> Work[T | str]:
        """Nobody asked for a finding, so it is not worth the whole of the time."""
        while True:
            try:
                next(work)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            if self.turn >= _PATIENCE:
                return "Z3 gave no answer in the time that it had"
            yield None

    def _never_taken(self, solver: Solver) -> Work[None]:
        left = {step.number for step in self._machine.transitions}
        self._give_turn(solver)
        with suppress(OutOfTime):
            for edge in solver.walk():
                yield from ((("never_taken", number), None) for number in edge.taken & left)
                if not (left := left - edge.taken):
                    return
                self._give_turn(solver)
        for number in sorted(left):
            label = self._machine.label(number)
            found = yield from self._briefly(self._is_never_taken(solver, number))
            answer: Answer = None
            if isinstance(found, str):
                answer = f"whether {label} is ever taken: {found}"
            elif found:
                answer = Finding("never_taken", f"no history enables {label}")
            yield ("never_taken", number), answer

    def _is_never_taken(self, solver: Solver, number: int) -> Work[bool]:
        goal = [(edge.source, edge.formula) for edge in solver.edges if number in edge.taken]
        while True:
            self._give_turn(solver)
            with suppress(OutOfTime):
                goal = [(place, term) for place, term in goal if solver.could(term)]
                return not goal or solver.is_out_of_reach(goal)
            yield None


def _premises(system: System) -> str | None:
    """What a proof takes as given, where it could matter to this machine."""
    machine, names, given = system.machine, system.variables.names, []
    if system.rounds or system.grows:
        given.append(f"no number needs over {MAX_DIGITS:,} digits")
    if system.grows and system.variables.has_time:
        given.append("no time lies outside the years 1 to 9999")
    if "now" in names:
        given.append("the journal's clock never goes back")
    if "now" in names and machine.backdate is not None:
        given.append("no imported row, and nothing that a late timer sends, gets round `backdate`")
    if _rests_on_timers(system):
        given.append("no imported row or sent command goes ahead of a timer that is due")
    spec = machine.spec
    if spec.upgrade or spec.upgrade_code or spec.renamed or spec.renamed_fields:
        given.append("the instance began under this revision")
    return f"as long as {'; '.join(given)}" if given else None


def _rests_on_timers(system: System) -> bool:
    """Whether it could matter when a timer fires, or that it is the timer that does."""
    machine = system.machine
    triggers = [machine.transitions[number - 1].trigger for number in machine.timed]
    return bool(triggers) and (
        not system.variables.names.isdisjoint({"actor", "member", "at", "now", "day"})
        or any(machine.commands[trigger] for trigger in triggers)
        or any(len(timers_in(machine, place)) > 1 for place in system.edges)
    )


def _doubts(edges: Sequence[Edge], breaches: dict[Place, Breach]) -> list[str]:
    parts: list[Edge | Breach] = [*edges, *breaches.values()]
    return [doubt for each in parts for doubt in each.doubts]


def _unless_shortest(shown: Shown, leads: Collection[int]) -> Shown:
    steps, why = shown
    return (
        (steps, f"{why}; {_MAY_BE_SHORTER}")
        if min(leads, default=len(steps)) < len(steps)
        else shown
    )
