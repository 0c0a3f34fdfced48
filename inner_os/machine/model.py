"""The one form that every definition compiles to, and the values that it works on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import Factory, frozen
from msgspec.structs import asdict

from inner_os.errors import BadInput
from inner_os.machine.approval import Approval
from inner_os.machine.arguments import Signature, check_arguments
from inner_os.machine.days import Day, PerDay
from inner_os.machine.definition import TransitionSpec, read_definition
from inner_os.machine.durations import duration
from inner_os.machine.people import person
from inner_os.machine.values import Fields, canonical
from inner_os.machine.world import World
from inner_os.text import show, unknown

if TYPE_CHECKING:
    from inner_os.machine.typed.conversion import Classes

EVERY_STATE = "*"
SAME_STATE = "="
NEXT_STATE = ">"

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

    @property
    def now(self) -> datetime:
        """When the journal records the command. Unlike `at`, no caller can choose it."""
        return self._world.now if self._world else self.at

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


class RuleFault(Exception):
    """A condition or an update could not be evaluated."""


# Each takes the data, the command and the context. A guard gives None, or why it does not hold.
Guard = Callable[[Any, Any, Context], str | None]
# An effect gives the fields that it sets, already `storable`, and its notes.
Effect = Callable[[Any, Any, Context], tuple[Fields, Iterable[Note]]]


class Transition(NamedTuple):
    number: int
    trigger: str
    sources: tuple[str, ...]
    dest: str | None
    back: bool
    creates: bool
    approval: Approval | None
    guards: tuple[Guard, ...] = ()
    effect: Effect | None = None

    def target(self, source: str) -> str:
        return source if self.dest is None or self.dest == SAME_STATE else self.dest

    def only_creates(self, source: str) -> bool:
        """If it creates and leads nowhere, it has nothing to do once the instance exists."""
        return self.creates and self.target(source) == source


class Code(NamedTuple):
    """What stands for a typed machine's code (`typed/fingerprints.py`), and its `upgrade`."""

    fingerprint: str | None = None
    schema: dict[str, str] | None = None
    upgrade: Callable[[Fields, Fields], Fields] | None = None


_NO_CODE = Code()


def _without_rules(number: int, spec: TransitionSpec) -> Transition:
    rule = Approval(**asdict(spec.approval)) if spec.approval else None
    return Transition(
        number, spec.trigger, spec.source, spec.dest, bool(spec.back), bool(spec.creates), rule
    )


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
    ) -> None:
        self.code = code
        self.definition = definition
        self.spec = spec = read_definition(definition)
        self.name = spec.name
        self.states = spec.states
        self.initial = spec.initial
        self.final = frozenset(spec.final)
        self.data = spec.data
        self.states_from = spec.states_from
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
            step.trigger: spec.commands.get(step.trigger, {}) for step in self.transitions
        }
        self.creators = tuple(dict.fromkeys(t.trigger for t in self.transitions if t.creates))
        self._ways_out: dict[str, dict[str, list[Transition]]] = {}
        for step in self.transitions:
            for source in step.sources:
                self._ways_out.setdefault(source, {}).setdefault(step.trigger, []).append(step)

    def __repr__(self) -> str:
        return f"<Machine {self.name}>"

    def is_same(self, other: Machine) -> bool:
        return canonical(self.definition) == canonical(other.definition)

    def is_code_of(self, stored: Machine) -> bool:
        """A revision without a fingerprint takes any code that has its shape."""
        return stored.code.fingerprint in (None, self.code.fingerprint) and self.is_same(stored)

    def is_revision(self, stored: Machine) -> bool:
        """Whether its fields also accept the same values, so that defining it changes nothing."""
        return stored.code.schema in (None, self.code.schema) and self.is_code_of(stored)

    def spec_of(self, step: Transition) -> TransitionSpec:
        return self.spec.transitions[step.number - 1]

    def new_instance(self) -> Snapshot:
        return Snapshot(self.initial, 0, {})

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
        return self._ways_out.get(EVERY_STATE if self.states_from else state, {})

    def candidates(self, instance: Snapshot, trigger: str) -> list[Transition]:
        """The transitions that the instance offers for a trigger, in the order they are tried."""
        if not (self.creators or self.states_from):
            try:
                return self._ways_out[instance.state][trigger]
            except KeyError:
                return []
        steps = self.ways_out(instance.state).get(trigger, [])
        if self.creators and not instance.version:
            steps = [step for step in steps if step.creates]
        elif self.creators:
            steps = [step for step in steps if not step.only_creates(instance.state)]
        if self.states_from and self.next_state(instance) is None:
            steps = [step for step in steps if step.dest != NEXT_STATE]
        return steps

    def allowed(self, instance: Snapshot) -> list[str]:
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
