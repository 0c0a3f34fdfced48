"""The one form that every definition compiles to, and the values that it works on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from attrs import Factory, frozen
from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.approval import Approval
from inner_os.machine.arguments import Signature, check_arguments
from inner_os.machine.charts.tree import ROOT, Chart, History
from inner_os.machine.days import Day, PerDay
from inner_os.machine.definition import Definition, TransitionSpec, read_definition, with_index
from inner_os.machine.durations import duration
from inner_os.machine.people import person
from inner_os.machine.times import real
from inner_os.machine.values import Fields, canonical
from inner_os.machine.world import World
from inner_os.text import checked_name, show, unknown

if TYPE_CHECKING:
    from inner_os.machine.typed.conversion import Classes

EVERY_STATE = "*"
SAME_STATE = "="
NEXT_STATE = ">"
# The trigger of a transition that has none.
AUTOMATIC = ""
ON_ENTER, ON_EXIT = "on_enter", "on_exit"

# Builds a NamedTuple from all of its fields, in half the time of calling the class.
make = tuple.__new__


class _Moment(NamedTuple):
    state: str
    actor: str
    at: datetime
    day: date


class Context(_Moment):
    """What a guard or an update may know beside the data and the command."""

    # Not fields, since programs may unpack the four above.
    _world: World | None = None
    _stream = ""
    # A typed machine's data and arguments as they are stored, for its guards that are expressions.
    _plain: tuple[Fields, Fields]
    # Of a chart: the machine, and how many steps the command has made.
    _machine: Machine | None = None
    _step = 0
    # By trigger, the data after the last one that was approved.
    _approved: Fields | None = None

    @property
    def now(self) -> datetime:
        """When the journal records the command. Unlike `at`, no caller can choose it."""
        return self._world.now if self._world else self.at

    def in_state(self, state: str | Enum) -> bool:
        """Whether the instance is in that state, or in one within it."""
        if self._machine is None:
            return self.state == (state_name(state) if isinstance(state, Enum) else state)
        return self._machine.find(state) in self._machine.active(self.state)

    def approved(self, command: str | type) -> Any:
        """The data just after the last such command that a rule demanded approval for, or None."""
        machine = self._machine
        if not (machine and (classes := machine.classes) and machine.invariants):
            raise BadInput("`approved` is for the functions of a machine that has invariants")
        names = (name for name, kind in classes.commands.items() if command in (name, kind))
        if (trigger := next(names, None)) is None:
            raise BadInput(f"{command!r} is not a command of {machine.name}")
        return None if (fields := self._approved_fields(trigger)) is None else classes.data(fields)

    def _approved_fields(self, trigger: str) -> Fields | None:
        found = (self._approved or {}).get(trigger)
        return None if found is None or self._machine is None else self._machine.data | found

    def member(self, group: str) -> bool:
        """Whether the actor is a member."""
        return person(self.actor) in map(person, self._members(group))

    def _members(self, group: str) -> Sequence[str]:
        if (members := self._world.members(group) if self._world else None) is None:
            raise BadInput(f"there is no group {show(group)}")
        return members


@frozen
class Note:
    """Something for a transition to record that changes neither state nor version."""

    type: str
    data: Mapping[str, Any] = Factory(dict)


@frozen
class Send:
    """A command for the instance `to`: a typed one, or a trigger with its `args`."""

    to: str
    command: object
    args: Mapping[str, Any] = Factory(dict)


@frozen
class Append:
    """One more item, already `storable`, for the list in a field."""

    field: str
    item: Any


Time = Annotated[real.datetime, Meta(tz=True)]
Date = Annotated[real.date, Meta()]


class Timer(Struct, frozen=True, omit_defaults=True, gc=False):
    """Of a trigger's timed transitions, the one at `rank`, in one stay in its source.

    It waits while `due` is not among the times that it has `fired` for. `rounds` is how many
    timers in a row have become due with no time passing.
    """

    trigger: str
    source: str = field(name="from")
    due: Time | None
    rank: int = 0
    fired: tuple[Time, ...] = ()
    rounds: int = 0


class Command(NamedTuple):
    trigger: str
    args: Fields
    actor: str
    at: datetime


class Snapshot(NamedTuple):
    """All that a decision needs of an instance's history."""

    state: str
    version: int
    data: Fields
    at: datetime | None = None
    # The day of the last transition that named a destination.
    day: Day | None = None
    history: History | None = None
    timers: tuple[Timer, ...] | None = None
    approved: Fields | None = None


class Move(Struct, frozen=True, gc=False):
    """A transition that a chart chose in a `step`, from 0. Without `dest`, it lost a conflict."""

    step: int
    transition: int
    source: str = field(name="from")
    dest: str | None = field(name="to")


def arrows(source: str, dest: str, moves: Iterable[Move] | None) -> list[tuple[str, str]]:
    """The source and destination of each transition that a command took."""
    return [(m.source, m.dest) for m in moves or () if m.dest is not None] or [(source, dest)]


def state_name(member: Enum) -> str:
    name = member.value if type(member.value) is str else member.name.lower()
    return checked_name(name, "a state")


class RuleFault(Exception):
    """A condition or an update could not be evaluated."""


# Each takes the data, the command and the context. A guard gives None, or why it does not hold.
Guard = Callable[[Any, Any, Context], str | None]
# An effect gives the fields that it sets, already `storable`, and what else it does.
Emission = Note | Send | Append
Effect = Callable[[Any, Any, Context], tuple[Fields, Iterable[Emission]]]


class Transition(NamedTuple):
    number: int
    trigger: str
    sources: tuple[str, ...]
    dest: str | None
    back: bool
    creates: bool
    approval: Approval | None
    done: bool = False
    guards: tuple[Guard, ...] = ()
    effect: Effect | None = None
    after: timedelta | None = None
    # It takes the data as it is stored.
    due: Callable[[Fields, Context], object] | None = None

    def target(self, source: str) -> str:
        return source if self.dest is None or self.dest == SAME_STATE else self.dest

    def only_creates(self, source: str) -> bool:
        """If it creates and leads nowhere, it has nothing to do once the instance exists."""
        return self.creates and self.target(source) == source

    def is_offered(self, source: str, version: int) -> bool:
        """On a machine that has transitions which create."""
        return not self.only_creates(source) if version else self.creates


class Code(NamedTuple):
    """What stands for a typed machine's code (`typed/fingerprints.py`), and its `upgrade`."""

    fingerprint: str | None = None
    schema: dict[str, str] | None = None
    upgrade: Callable[[Fields, Fields], Fields] | None = None


_NO_CODE = Code()


def _without_rules(number: int, spec: TransitionSpec) -> Transition:
    rule = Approval(**asdict(spec.approval)) if spec.approval else None
    flags = bool(spec.back), bool(spec.creates)
    step = Transition(number, spec.trigger, spec.source, spec.dest, *flags, rule, spec.done)
    return step._replace(after=duration(spec.after)) if spec.after else step


def _chart(spec: Definition) -> Chart:
    """InvalidDefinition if it could not be run: a stored one may have been forged."""
    try:
        chart = Chart(spec.states, spec.structure, spec.final)
    except BadInput as error:
        raise InvalidDefinition([str(error)]) from None
    dests = {spec.initial, *(step.dest for step in spec.transitions)} - {SAME_STATE}
    faults = [f"the state {show(state)}: {why}" for state, why in chart.faults()]
    faults += filter(
        None, (chart.why_not_within(ROOT, chart.split(d)) for d in dests if d is not None)
    )
    named = {*spec.final, *spec.renamed.values()}.union(*(s.source for s in spec.transitions))
    faults += (unknown("state", name, chart.rank) for name in sorted(named - chart.rank.keys()))
    if faults:
        raise InvalidDefinition(faults)
    return chart


class Machine:
    """A checked definition. `definition` is its stored form, and `spec` the same as a type.

    Without `transitions` it has no guards or effects, so it can be read but cannot decide.
    """

    def __init__(
        self,
        definition: Fields,
        transitions: Iterable[Transition] | None = None,
        classes: Classes | None = None,
        code: Code = _NO_CODE,
        actions: Mapping[tuple[str, str], Effect] | None = None,
        invariants: Iterable[Guard] = (),
    ) -> None:
        self.actions = actions or {}
        # They take the data as it is stored.
        self.invariants = tuple(invariants)
        self.code = code
        self.definition = definition
        self.spec = spec = read_definition(definition)
        self.name = spec.name
        self.states = spec.states
        self.initial = spec.initial
        self.final = frozenset(spec.final)
        self.data = spec.data
        self.states_from = spec.states_from
        self.remembered = spec.remembered()
        self.per_day = PerDay(**asdict(spec.per_day)) if spec.per_day else None
        self.backdate = None if spec.backdate is None else duration(spec.backdate)
        self.has_rules = transitions is not None
        if transitions is None:
            transitions = (_without_rules(n, each) for n, each in enumerate(spec.transitions, 1))
        self.transitions = tuple(transitions)
        # Only a typed machine whose code is at hand has them.
        self.classes = classes
        self.rank = {state: rank for rank, state in enumerate(self.states)}
        self.commands: dict[str, Signature] = {
            t.trigger: spec.commands.get(t.trigger, {}) for t in self.transitions if t.trigger
        }
        self.creators = tuple(dict.fromkeys(t.trigger for t in self.transitions if t.creates))
        self._ways_out: dict[str, dict[str, list[Transition]]] = {}
        self.by_trigger: dict[str, dict[str, list[Transition]]] = {}
        for step in self.transitions:
            for source in step.sources:
                self._ways_out.setdefault(source, {}).setdefault(step.trigger, []).append(step)
                self.by_trigger.setdefault(step.trigger, {}).setdefault(source, []).append(step)
        # By number, each timed transition's rank among those of its trigger.
        self.timed: dict[int, int] = {}
        ranks: dict[str, int] = {}
        for number, each in enumerate(spec.transitions, 1):
            if each.timer():
                self.timed[number] = ranks[each.trigger] = ranks.get(each.trigger, -1) + 1
        # None if it is flat and nothing happens by itself: then a command is one transition.
        self.chart = chart = _chart(spec) if spec.is_chart() else None
        self._first = spec.initial
        if chart:
            targets = chart.targets(chart.split(spec.initial), {})
            self._first = chart.join(chart.entered(targets, ROOT, {}))

    def __repr__(self) -> str:
        return f"<Machine {self.name}>"

    def is_same(self, other: Machine) -> bool:
        """Whether it has the same rules, of which the index is none."""
        ours, theirs = (with_index(each.definition, ()) for each in (self, other))
        return canonical(ours) == canonical(theirs)

    def is_code_of(self, stored: Machine) -> bool:
        """A revision without a fingerprint takes any code that has its shape."""
        return stored.code.fingerprint in (None, self.code.fingerprint) and self.is_same(stored)

    def is_revision(self, stored: Machine) -> bool:
        """Whether its fields also accept the same values, so that defining it changes nothing."""
        return stored.code.schema in (None, self.code.schema) and self.is_code_of(stored)

    def spec_of(self, step: Transition) -> TransitionSpec:
        return self.spec.transitions[step.number - 1]

    def label(self, number: int) -> str:
        trigger = self.transitions[number - 1].trigger
        return f"transition {number} ({show(trigger) if trigger else 'automatic'})"

    def new_instance(self) -> Snapshot:
        return Snapshot(self._first, 0, {})

    @cached_property
    def tree(self) -> Chart:
        """Its states, for what is the same on a flat machine."""
        return self.chart or Chart(list(dict.fromkeys(self.states)), {}, self.final)

    def find(self, state: str | Enum) -> str:
        """The path of a state, by any name that it has. Or BadInput."""
        if isinstance(state, Enum):
            members = self.classes.states.items() if self.classes else ()
            own = [path for path, member in members if member is state]
            if members and not own and self.chart:
                raise BadInput(f"{state} is not a state of {self.name}")
            state = own[0] if own else state_name(state)
        return state if self.states_from else self.tree.find(state)

    def active(self, state: str) -> frozenset[str]:
        """All the states that an instance's `state` puts it in."""
        return self.chart.active(state) if self.chart else frozenset([state])

    def leads_back(self, step: Transition, source: str) -> bool:
        tree = self.tree
        return any(tree.comes_before(dest, source) for dest in tree.split(step.target(source)))

    def approval_rules(self) -> list[Approval]:
        return list(dict.fromkeys(step.approval for step in self.transitions if step.approval))

    def signature(self, trigger: str) -> Signature:
        if not isinstance(trigger, str) or trigger not in self.commands:
            raise BadInput(f"{self.name}: {unknown('trigger', trigger, self.commands)}")
        return self.commands[trigger]

    def arguments(self, trigger: str, args: Mapping[str, Any]) -> Fields:
        """The arguments as they will be stored, or BadInput."""
        checked = check_arguments(trigger, self.signature(trigger), args)
        if self.classes is None:
            return checked
        # Through the class and back, so that its validators run and its defaults are recorded.
        return self.classes.call(self.classes.command(trigger, checked))[1]

    def ways_out(self, state: str) -> dict[str, list[Transition]]:
        """By trigger, innermost first."""
        if self.chart is None:
            return self._ways_out.get(EVERY_STATE if self.states_from else state, {})
        return {name: steps for name in self.commands if (steps := self._in_chart(state, name))}

    def _in_chart(self, state: str, trigger: str, version: int | None = None) -> list[Transition]:
        tree, active, offers = self.tree, self.active(state), self.by_trigger.get(trigger, {})
        sources = sorted(
            active & offers.keys(), key=lambda s: (-len(tree.ancestors[s]), tree.rank[s])
        )
        return [
            step
            for source in sources
            for step in offers[source]
            if (not step.done or tree.is_done(source, active))
            and (version is None or not self.creators or step.is_offered(source, version))
        ]

    def candidates(self, instance: Snapshot, trigger: str) -> list[Transition]:
        """The transitions that the instance offers for a trigger, in the order they are tried."""
        if self.chart:
            return self._in_chart(instance.state, trigger, instance.version)
        if not (self.creators or self.states_from):
            try:
                return self._ways_out[instance.state][trigger]
            except KeyError:
                return []
        steps = self.ways_out(instance.state).get(trigger, [])
        if self.creators:
            steps = [step for step in steps if step.is_offered(instance.state, instance.version)]
        if self.states_from and self.next_state(instance) is None:
            steps = [step for step in steps if step.dest != NEXT_STATE]
        return steps

    def allowed(self, instance: Snapshot) -> list[str]:
        if instance.version or AUTOMATIC not in self.by_trigger:
            return self._offered(instance)
        # A new instance moves by itself before its first command, as far as its conditions let it.
        tree, states = self.tree, [instance.state]
        for state in states:
            for step in self._in_chart(state, AUTOMATIC):
                targets = tree.targets(tree.split(step.target(step.sources[0])), {})
                if (after := tree.join(tree.entered(targets, ROOT, {}))) not in states:
                    states.append(after)
        offers = (self._offered(instance._replace(state=state)) for state in states)
        return list(dict.fromkeys(name for each in offers for name in each))

    def _offered(self, instance: Snapshot) -> list[str]:
        return [name for name in self.ways_out(instance.state) if self.candidates(instance, name)]

    def own_states(self, instance: Snapshot) -> list[str]:
        """The ordered states, which some machines take from each instance's data."""
        if self.states_from is None:
            return list(self.states)
        own = (self.data | instance.data).get(self.states_from)
        return list(own) if isinstance(own, list | tuple) else []

    def next_state(self, instance: Snapshot) -> str | None:
        states = self.own_states(instance)
        if instance.version and instance.state not in states:
            return None
        following = states[states.index(instance.state) + 1 :] if instance.version else states[1:]
        return following[0] if following else None
