"""A definition as a type. Its stored form is in docs/format.md, "Definitions"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct, field

from inner_os.errors import InvalidDefinition
from inner_os.machine.arguments import ANY_TYPE, TYPES
from inner_os.machine.expressions.reads import asked_of, names_in
from inner_os.machine.values import Fields
from inner_os.text import unknown

# The first release stored a typed machine's `personal=1` or `back="yes"` as it was given.
Flag = bool | int | str
_KEYS_OF_FORMAT_2 = {"version", "backdate", "renamed_fields", "dropped", "upgrade", "upgrade_code"}
_KEYS_OF_FORMAT_2 |= {"structure", "scxml", "invariants", "index"}
_NAMES_OF_FORMAT_2 = {"now", "member", "in_state", "approved", "round_half_up"}


class _Rules(Struct, frozen=True, forbid_unknown_fields=True):
    """A key that this version does not know may be a rule, so it is never ignored."""


class Condition(_Rules, frozen=True):
    """`when` is an expression, or on a typed machine a guard's name unless `expression`."""

    when: str
    reason: str | None = None
    expression: bool = False


class NoteSpec(_Rules, frozen=True):
    type: str
    data: dict[str, str] = field(default_factory=dict)


class SendSpec(_Rules, frozen=True):
    to: str
    trigger: str
    args: dict[str, str] = field(default_factory=dict)


class ApprovalSpec(_Rules, frozen=True):
    count: int = 1
    by: tuple[str, ...] = ()
    allow_self: Flag = False
    group: str | None = None
    watch: tuple[str, ...] | None = None
    expires: str | None = None


class DaySpec(_Rules, frozen=True):
    starts: str = "00:00"
    zone: str | None = None
    starts_from: str | None = None
    zone_from: str | None = None


class Action(_Rules, frozen=True):
    """What a state does on entry or exit. On a typed machine, `code` names its functions."""

    set: dict[str, str] = field(default_factory=dict)
    notes: tuple[NoteSpec, ...] = ()
    code: tuple[str, ...] = ()
    append: dict[str, str] = field(default_factory=dict)
    append_code: dict[str, str] = field(default_factory=dict)


class StateSpec(_Rules, frozen=True):
    parent: str = ""
    parallel: bool = False
    initial: tuple[str, ...] = ()
    history: str | None = None
    default: tuple[str, ...] = ()
    on_enter: Action | None = None
    on_exit: Action | None = None


class TransitionSpec(_Rules, frozen=True):
    """An automatic one has an empty `trigger`. Several destinations are joined by " + "."""

    trigger: str
    source: tuple[str, ...]
    dest: str | None
    conditions: tuple[Condition, ...] = ()
    unless: tuple[Condition, ...] = ()
    set: dict[str, str] = field(default_factory=dict)
    notes: tuple[NoteSpec, ...] = ()
    approval: ApprovalSpec | None = None
    back: Flag = False
    creates: Flag = False
    done: bool = False
    after: str | None = None
    due: str | None = None
    send: tuple[SendSpec, ...] = ()
    append: dict[str, str] = field(default_factory=dict)
    # The names of a typed machine's functions.
    due_code: str | None = None
    send_code: tuple[str, ...] = ()
    append_code: dict[str, str] = field(default_factory=dict)

    def timer(self) -> str | None:
        """As people are shown it."""
        due = self.due or self.due_code
        return f"after {self.after}" if self.after else due and f"due {due}"

    def sends(self) -> bool:
        return bool(self.send or self.send_code)

    def conditions_text(self) -> list[str]:
        return [c.when for c in self.conditions] + [f"not ({c.when})" for c in self.unless]

    def tests(self) -> list[str]:
        """Each thing that must hold, as people are shown it."""
        return ["done"] * self.done + self.conditions_text()


class Definition(_Rules, frozen=True):
    name: str
    states: tuple[str, ...]
    initial: str
    transitions: tuple[TransitionSpec, ...]
    final: tuple[str, ...] = ()
    monotonic: Flag = False
    per_day: DaySpec | None = None
    data: Fields = field(default_factory=dict)
    commands: dict[str, dict[str, str]] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    revertible: Flag = False
    personal: Flag = False
    typed: Flag = False
    states_from: str | None = None
    version: int | None = None
    backdate: str | None = None
    renamed_fields: dict[str, str] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    upgrade: dict[str, str] = field(default_factory=dict)
    # The digest of a typed machine's upgrade function.
    upgrade_code: str | None = None
    structure: dict[str, StateSpec] = field(default_factory=dict)
    invariants: tuple[Condition, ...] = ()
    # No rule: it changes only how quickly `find` answers.
    index: tuple[str, ...] = ()
    # Read from SCXML, which allows unreachable states and hidden transitions.
    scxml: bool = False

    def is_chart(self) -> bool:
        return bool(self.structure) or any(s.done or not s.trigger for s in self.transitions)

    def actions(self) -> dict[tuple[str, str], Action]:
        """By "on_enter" or "on_exit", and state."""
        return {
            (when, state): action
            for state, spec in self.structure.items()
            for when in ("on_enter", "on_exit")
            if (action := getattr(spec, when))
        }

    def effects(self) -> list[TransitionSpec | Action]:
        return [*self.transitions, *self.actions().values()]

    def appended_to(self) -> set[str]:
        return {name for each in self.effects() for name in each.append | each.append_code}

    def sources(self) -> Iterator[str]:
        """Every expression of its transitions, states and invariants."""
        yield from (each.when for each in self.invariants if each.expression or not self.typed)
        for step in self.transitions:
            tests = (*step.conditions, *step.unless)
            yield from (each.when for each in tests if each.expression or not self.typed)
            yield from [step.due] if step.due else ()
            yield from (source for send in step.send for source in (send.to, *send.args.values()))
        for effect in self.effects():
            yield from (*effect.set.values(), *effect.append.values())
            yield from (source for note in effect.notes for source in note.data.values())

    def remembered(self) -> frozenset[str]:
        """The triggers that `approved` may ask about. A function may ask about any."""
        if self.typed and not all(each.expression for each in self.invariants):
            return frozenset(step.trigger for step in self.transitions if step.approval)
        return frozenset[str]().union(*(asked_of("approved", each) for each in self.sources()))

    def groups(self) -> list[str]:
        """The groups that it names."""
        named = {step.approval.group for step in self.transitions if step.approval}
        named = named.union(*(asked_of("member", source) for source in self.sources()))
        return sorted(name for name in named if name)


def read_definition(stored: Fields) -> Definition:
    """The definition in a stored form, or InvalidDefinition."""
    try:
        definition = msgspec.convert(stored, Definition)
    except msgspec.ValidationError as error:
        raise InvalidDefinition([str(error)]) from None
    for signature in definition.commands.values():
        for declared in signature.values():
            if declared.removesuffix("?") not in (*TYPES, ANY_TYPE):
                raise InvalidDefinition([unknown("type", declared, TYPES)])
    return definition


def with_index(stored: Fields, index: Iterable[str]) -> Fields:
    others = {key: value for key, value in stored.items() if key != "index"}
    return others | {"index": fields} if (fields := list(index)) else others


def format_needed(stored: Fields) -> int:
    """The first journal format whose readers know every key of a stored definition."""
    try:
        spec = read_definition(stored)
    except InvalidDefinition:
        return 2
    rules = [step.approval for step in spec.transitions if step.approval]
    is_new = (
        stored.keys() & _KEYS_OF_FORMAT_2
        or spec.is_chart()
        or spec.appended_to()
        or any(step.timer() or step.sends() for step in spec.transitions)
        or any(rule.group or rule.expires or rule.watch is not None for rule in rules)
        or any(each.expression for step in spec.transitions for each in step.conditions)
        or any(names_in(source) & _NAMES_OF_FORMAT_2 for source in spec.sources())
    )
    return 2 if is_new else 1
