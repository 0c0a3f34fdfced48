"""A definition as a type. Its stored form is in docs/format.md, "Definitions"."""

from __future__ import annotations

import msgspec
from msgspec import Struct, field

from inner_os.errors import InvalidDefinition
from inner_os.machine.arguments import ANY_TYPE, TYPES
from inner_os.machine.values import Fields
from inner_os.text import unknown


class _Rules(Struct, frozen=True, forbid_unknown_fields=True):
    """A key that this version does not know may be a rule, so it is never ignored."""


class Condition(_Rules, frozen=True):
    """`when` is an expression, or on a typed machine a guard's name."""

    when: str
    reason: str | None = None


class NoteSpec(_Rules, frozen=True):
    type: str
    data: dict[str, str] = field(default_factory=dict)


class ApprovalSpec(_Rules, frozen=True):
    count: int = 1
    by: tuple[str, ...] = ()
    allow_self: bool = False


class DaySpec(_Rules, frozen=True):
    starts: str = "00:00"
    zone: str | None = None
    starts_from: str | None = None
    zone_from: str | None = None


class TransitionSpec(_Rules, frozen=True):
    trigger: str
    source: tuple[str, ...]
    dest: str | None
    conditions: tuple[Condition, ...] = ()
    unless: tuple[Condition, ...] = ()
    set: dict[str, str] = field(default_factory=dict)
    notes: tuple[NoteSpec, ...] = ()
    approval: ApprovalSpec | None = None
    back: bool = False
    creates: bool = False

    def tests(self) -> list[str]:
        """Each thing that must hold, as people are shown it."""
        return [c.when for c in self.conditions] + [f"not ({c.when})" for c in self.unless]


class Definition(_Rules, frozen=True):
    name: str
    states: tuple[str, ...]
    initial: str
    transitions: tuple[TransitionSpec, ...]
    final: tuple[str, ...] = ()
    monotonic: bool = False
    per_day: DaySpec | None = None
    data: Fields = field(default_factory=dict)
    commands: dict[str, dict[str, str]] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    revertible: bool = False
    personal: bool = False
    typed: bool = False
    states_from: str | None = None
    version: int | None = None


def read_definition(stored: Fields) -> Definition:
    """The definition in a stored form, or InvalidDefinition."""
    try:
        # Not strict: the first release stored a typed machine's `personal=1` as it was given.
        definition = msgspec.convert(stored, Definition, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidDefinition([str(error)]) from None
    for signature in definition.commands.values():
        for declared in signature.values():
            if declared.removesuffix("?") not in (*TYPES, ANY_TYPE):
                raise InvalidDefinition([unknown("type", declared, TYPES)])
    return definition


def format_needed(stored: Fields) -> int:
    """The first journal format whose readers know every key of a stored definition."""
    return 2 if "version" in stored else 1
