"""Running a chart: take what a trigger enables, then automatic transitions until it is at rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from inner_os.machine.charts.tree import ROOT, History
from inner_os.machine.days import Day
from inner_os.machine.model import (
    AUTOMATIC,
    ON_ENTER,
    ON_EXIT,
    Context,
    Effect,
    Machine,
    Move,
    Note,
    RuleFault,
    Send,
    Snapshot,
    Transition,
    make,
)
from inner_os.machine.rules import appends_among, failed_guards, too_soon
from inner_os.machine.timers import is_due_at, too_early
from inner_os.machine.values import Fields, with_appended
from inner_os.machine.world import World
from inner_os.text import listed, show

MAX_STEPS = 100


class Choice(NamedTuple):
    """A transition from one of its sources. `domain` is None if it leaves no state."""

    step: Transition
    source: str
    domain: str | None
    left: frozenset[str]


class Course:
    """Where an instance is, and how choices move it. It evaluates nothing."""

    def __init__(self, machine: Machine, active: frozenset[str], history: History) -> None:
        assert machine.chart is not None
        self.machine, self.chart = machine, machine.chart
        self.active, self.history = active, history
        # The states that have just become done.
        self._finished: set[str] = set()

    def choose(self, trigger: str, holds: Callable[[Transition, str], bool]) -> list[Choice]:
        """For each innermost state, the first transition that holds, there or further out."""
        chart, offers = self.chart, self.machine.by_trigger.get(trigger)
        if not offers or self.active.isdisjoint(offers):
            return []
        chosen: list[Choice] = []
        asked: set[str] = set()
        for leaf in sorted(self.active, key=chart.rank.__getitem__):
            for state in () if chart.children[leaf] else (leaf, *chart.ancestors[leaf]):
                if state in asked:
                    break
                asked.add(state)
                ready = (step for step in offers.get(state, ()) if self._is_ready(step, state))
                if step := next((step for step in ready if holds(step, state)), None):
                    chosen.append(self.choice(step, state))
                    break
        return chosen

    def _is_ready(self, step: Transition, source: str) -> bool:
        # One that stays would be taken again and again, since its source is still done.
        if step.done and step.dest is None and not step.trigger:
            return source in self._finished
        return not step.done or self.chart.is_done(source, self.active)

    def choice(self, step: Transition, source: str) -> Choice:
        if step.dest is None:
            return Choice(step, source, None, frozenset())
        domain, above = self.chart.domain(source, self._targets(step, source)), self.chart.ancestors
        return Choice(step, source, domain, frozenset(s for s in self.active if domain in above[s]))

    def _targets(self, step: Transition, source: str) -> list[str]:
        return self.chart.targets(self.chart.split(step.target(source)), self.history)

    def without_conflicts(self, chosen: Iterable[Choice]) -> list[Choice]:
        """Of two that would leave the same state, the inner one wins, and otherwise the first."""
        kept: list[Choice] = []
        for new in chosen:
            rivals = [old for old in kept if old.left & new.left]
            if all(old.source in self.chart.ancestors[new.source] for old in rivals):
                kept = [*(old for old in kept if not old.left & new.left), new]
        return kept

    def move(self, taken: Sequence[Choice]) -> list[list[str]]:
        """Make one step. It gives the states that each choice entered."""
        left = frozenset[str]().union(*(each.left for each in taken))
        if self.chart.histories:
            self.history = dict(sorted((self.history | dict(self.chart.remembered(left))).items()))
        entered = [
            []
            if domain is None
            else self.chart.entered(self._targets(step, source), domain, self.history)
            for step, source, domain, _ in taken
        ]
        self._finished -= left.union(each.source for each in taken if each.step.done)
        self.active = (self.active - left).union(*entered)
        for states in entered:
            self.note_entry(states)
        return entered

    def note_entry(self, states: Iterable[str]) -> None:
        for state in self.chart.final.intersection(states):
            for above in self.chart.ancestors[state]:
                if not self.chart.is_done(above, self.active):
                    break
                self._finished.add(above)


class Run(Course):
    """An instance on its way to rest. Each method may raise RuleFault or BadInput."""

    def __init__(
        self,
        machine: Machine,
        stream: str,
        instance: Snapshot,
        actor: str,
        at: datetime,
        world: World | None,
        day: Day | None = None,
    ) -> None:
        super().__init__(machine, machine.active(instance.state), instance.history or {})
        self.state = instance.state
        self.data = machine.data | instance.data
        self.fields: Fields = {}
        # What was appended to each field since it was last set.
        self.appended: Fields = {}
        self.emitted: list[Note | Send] = []
        self.moves: list[Move] = []
        self.taken: list[Transition] = []
        # Why the transitions that were last tried did not hold.
        self.reasons: list[str] = []
        self._instance, self._stream, self._world, self._day = instance, stream, world, day
        self._when = actor, at, day.date if day else at.date()
        self._steps = 0
        self._due: datetime | None = None
        self._command: tuple[Fields, Any] = {}, None
        self._look()

    def start(self) -> None:
        """A new instance enters its first states with its first command."""
        self.enter(self.chart.entered(self.chart.split(self.state), ROOT, {}))

    def enter(self, states: Iterable[str]) -> None:
        """Act as on entering states that are active already, and come to rest."""
        self.note_entry(states := list(states))
        self._act(ON_ENTER, states)
        self.settle()

    def take(self, trigger: str, args: Fields, due: datetime | None) -> bool:
        """False if no transition takes it."""
        self._due = due
        classes = self.machine.classes
        self._command = args, classes.command(trigger, args) if classes else args
        self._look()
        is_taken = self._step(trigger)
        self._command = {}, None
        return is_taken

    def settle(self) -> None:
        while AUTOMATIC in self.machine.by_trigger:
            self._look()
            if not self._step(AUTOMATIC):
                return
            if self._steps > MAX_STEPS:
                among = dict.fromkeys(move.source for move in self.moves[-MAX_STEPS // 2 :])
                raise RuleFault(
                    f"it has not come to rest after {MAX_STEPS} steps: automatic transitions go "
                    f"on from {listed(among)}"
                )

    def new_history(self) -> History | None:
        return None if self.history == (self._instance.history or {}) else self.history

    def _look(self) -> None:
        """Bring what guards and effects see up to date."""
        context = self._context = make(Context, (self.state, *self._when))
        context._world, context._machine, context._step = self._world, self.machine, self._steps
        context._stream, context._plain = self._stream, (self.data, self._command[0])
        context._approved = self._instance.approved
        self._seen = self.machine.classes.data(self.data) if self.machine.classes else self.data

    def _holds(self, step: Transition, source: str) -> bool:
        machine, instance = self.machine, self._instance
        if step.trigger and machine.creators and not step.is_offered(source, instance.version):
            return False
        failed = []
        if machine.timed and step.trigger:
            if self._due is None:
                failed = too_early(machine, instance, step, source, self._when[1])
            elif not is_due_at(machine, instance, step, source, self._due):
                return False
        failed = failed or failed_guards(step, self._seen, self._cmd(), self._context)
        if self._day and step.back and machine.leads_back(step, source):
            failed += too_soon(instance, source, step.target(source), self._when[1], self._day)
        self.reasons += failed
        return not failed

    def _cmd(self) -> Any:
        return self._command[1 if self.machine.classes else 0]

    def _step(self, trigger: str) -> bool:
        self.reasons = []
        if not (chosen := self.choose(trigger, self._holds)):
            return False
        taken = self.without_conflicts(chosen) if len(chosen) > 1 else chosen
        left = [state for each in taken for state in each.left]
        self._act(ON_EXIT, sorted(left, key=self.chart.rank.__getitem__, reverse=True))
        for each in taken:
            self._apply(each.step.effect)
        entered = self.move(taken)
        for each, states in zip(taken, entered, strict=True):
            self._keep_order(each, states)
        self.taken += (each.step for each in taken)
        self.moves += (
            Move(
                self._steps,
                c.step.number,
                c.source,
                c.step.target(c.source) if c in taken else None,
            )
            for c in (*taken, *(each for each in chosen if each not in taken))
        )
        self.state, self._steps = self.chart.join(self.active), self._steps + 1
        if self.machine.actions:
            self._look()
            arrived = (state for states in entered for state in states)
            self._act(ON_ENTER, sorted(arrived, key=self.chart.rank.__getitem__))
        return True

    def _keep_order(self, choice: Choice, entered: list[str]) -> None:
        """Entering a parent again, or its history, can go back though the arrow does not."""
        if self.machine.spec.monotonic and (back := self.chart.step_back(choice.left, entered)):
            if not choice.step.back:
                who = (
                    show(choice.step.trigger) if choice.step.trigger else "an automatic transition"
                )
                raise RuleFault(
                    f"{who} would go back from {back[0]} to {back[1]}, and a monotonic machine "
                    'needs "back: true" for that'
                )
            if self._day and (wait := too_soon(self._instance, *back, self._when[1], self._day)):
                raise RuleFault(*wait)

    def _act(self, when: str, states: Iterable[str]) -> None:
        for state in states if self.machine.actions else ():
            self._apply(self.machine.actions.get((when, state)))

    def _apply(self, effect: Effect | None) -> None:
        if effect:
            fields, emitted = effect(self._seen, self._cmd(), self._context)
            data = self.data | fields
            appended, rest = appends_among(emitted, data)
            self.emitted += rest
            if fields or appended:
                self.fields |= fields
                kept = {name: items for name, items in self.appended.items() if name not in fields}
                self.appended = with_appended(kept, appended)
                self.data = with_appended(data, appended)
                self._look()
