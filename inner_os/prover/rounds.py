"""Ways round an approval: as a place that the system may reach, and as a real history."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from typing import NamedTuple

from inner_os.machine.decide import Change
from inner_os.machine.expressions.compiler import copied_argument
from inner_os.machine.model import Machine
from inner_os.machine.values import Fields
from inner_os.prover.decisions import Decider, Run
from inner_os.prover.inputs import Inputs, Variables
from inner_os.prover.places import (
    ROUND,
    Edge,
    Place,
    Route,
    Store,
    part,
)
from inner_os.prover.replay import Made
from inner_os.prover.terms import (
    NULL,
    Value,
)
from inner_os.prover.trials import decided
from inner_os.text import listed, show


class Watch(NamedTuple):
    """A trigger with a way that needs approval and one that does not.

    `is_undone` says whether an instance in a state has gone back to before it.
    """

    trigger: str
    is_undone: Callable[[str], bool]


def watch_of(start: Place, edges: Iterable[Edge], trigger: str) -> Watch:
    return Watch(trigger, _undoing(start, edges, trigger))


class Watcher:
    def __init__(self, watch: Watch, variables: Variables, decider: Decider) -> None:
        self.machine, self._variables = variables.machine, variables
        self._watch, self._decider = watch, decider

    def after(
        self,
        run: Run,
        place: Place,
        dest: Place,
        after: Store,
        trigger: str,
        change: Change,
        inputs: Inputs,
    ) -> tuple[Place, Store]:
        """Keep what the watched trigger was decided on, and decide it again as the data changes."""
        watch, store, passed = self._watch, run.store, place.passed
        if trigger == watch.trigger:
            if change.rules:
                return dest, after
            args = {name: inputs.args.get(name, NULL) for name in self.machine.commands[trigger]}
            names = [
                *self._variables.groups,
                "actor",
                *(["at", "now", "day"] if self._variables.has_time else []),
            ]
            after |= {("seen", name): value for name, value in part(store, "data").items()}
            after |= {("args", name): value for name, value in args.items()}
            after |= {("given", name): inputs.given(name) for name in names}
            return dest._replace(passed=place.bare()), after
        if passed is None or watch.is_undone(dest.state):
            return dest, after
        old = part(store, "seen"), part(store, "args")
        fields, args = _as_amended(self.machine, watch.trigger, *old, change.fields)

        def needs_approval(data: dict[str, Value], args: dict[str, Value]) -> bool:
            supposed = Inputs(args, lambda name: store["given", name], is_supposed=True)
            again = self._decider.decide(run, passed, watch.trigger, supposed, data)
            return bool(again and again.rules)

        is_free = change.fields and not change.rules
        if is_free and needs_approval(fields, args) and not needs_approval(*old):
            return ROUND, {}
        after |= {slot: value for slot, value in store.items() if slot[0] == "given"}
        after |= {("seen", name): value for name, value in fields.items()}
        after |= {("args", name): value for name, value in args.items()}
        return dest._replace(passed=passed), after


def goes_round(machine: Machine, watch: Watch, history: Sequence[Made]) -> str | None:
    """In words, if a real history ends by going round the approval."""
    machine, trigger = copy(machine), watch.trigger
    machine.timed = {}
    passes = [n for n, each in enumerate(history) if each.move.trigger == trigger]
    passes = [n for n in passes if history[n].changes is not None]
    if not passes or history[passes[-1]].is_gated or history[-1].is_gated:
        return None
    passed, *later = history[passes[-1] :]
    if not later or any(
        each.move.route is Route.REVERT or watch.is_undone(each.after.state) for each in later
    ):
        return None

    def needs_approval(data: Fields, args: Fields) -> bool:
        change = decided(
            machine, passed.before._replace(data=data), passed.move._replace(args=args)
        )
        return bool(change and change.rules)

    old = new = machine.data | passed.before.data, passed.move.args
    for each in later:
        old, new = new, _as_amended(machine, trigger, *new, each.changes or {})
    if needs_approval(*old) or not needs_approval(*new):
        return None
    last = later[-1]
    was = machine.data | last.before.data
    changed = [name for name, value in (last.changes or {}).items() if was[name] != value]
    return (
        f"{show(trigger)} passes with no approval, and {show(last.move.trigger)} then changes "
        f"{listed(changed or [*(last.changes or ())])}, with none, into what would have "
        "needed it"
    )


def _as_amended(
    machine: Machine, trigger: str, data: Fields, args: Fields, changes: Fields
) -> tuple[Fields, Fields]:
    """What a trigger was decided on, after later changes. An argument follows a copy of it."""
    steps = (each for each in machine.spec.transitions if each.trigger == trigger)
    copies = ((field, copied_argument(text)) for each in steps for field, text in each.set.items())
    return data | changes, args | {arg: changes[f] for f, arg in copies if arg and f in changes}


def _undoing(start: Place, all_edges: Iterable[Edge], trigger: str) -> Callable[[str], bool]:
    """An instance is back before a trigger if it could be there without it, and can come to it."""
    edges = [edge for edge in all_edges if edge.route is not Route.REVERT]
    others = [(e.source.state, e.dest.state) for e in edges if e.trigger != trigger]
    before = _spread({start.state}, others)
    sources = {edge.source.state for edge in edges if edge.trigger == trigger}
    before &= _spread(sources, [(dest, source) for source, dest in others])
    after = {edge.dest.state for edge in edges if edge.trigger == trigger}
    return (before - after).__contains__


def _spread(states: set[str], arrows: Collection[tuple[str, str]]) -> set[str]:
    while more := {dest for source, dest in arrows if source in states} - states:
        states |= more
    return states
