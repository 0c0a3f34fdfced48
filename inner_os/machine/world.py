"""What a decision may know of the journal beyond its own instance."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from inner_os.machine.people import person
from inner_os.machine.values import Fields


class World(Protocol):
    """`strict` is False only to decide the first release's events by its own, looser rules."""

    now: datetime
    strict: bool

    def members(self, group: str) -> Sequence[str] | None:
        """None if there is no such group."""

    def groups(self) -> dict[str, Fields]:
        """Every group's data, by its name."""


def identity(name: str, world: World | None) -> str:
    return person(name) if world is None or world.strict else name


def is_member(name: str, group: str, world: World | None) -> bool:
    return world is not None and person(name) in map(person, world.members(group) or ())
