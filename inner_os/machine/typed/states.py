"""A typed machine's states: an enum for the top, and one for each parent's children."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from enum import Enum
from typing import Any, Generic, Self, TypeVar

import attrs

from inner_os.errors import InvalidDefinition
from inner_os.machine.charts.tree import why_not_a_part
from inner_os.machine.model import state_name
from inner_os.machine.values import Fields
from inner_os.text import listed, show

Member = TypeVar("Member", covariant=True)


@attrs.frozen
class History(Generic[Member]):
    """As a destination: whichever of an enum's states was last active, or at first `default`."""

    of: type[Member]
    deep: bool = attrs.field(default=False, kw_only=True)
    default: Member | None = attrs.field(default=None, kw_only=True)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


@attrs.frozen
class States:
    """`members` has each path's member, or for a region its enum. They are in document order."""

    members: Mapping[str, Any] = attrs.Factory(dict)
    structure: Mapping[str, Fields] = attrs.Factory(dict)
    final: tuple[str, ...] = ()

    def path(self, state: object) -> str:
        for path, member in self.members.items():
            if member is state:
                return path
        if not self.members:
            raise InvalidDefinition(
                ["states taken from data are reached by ANY, SAME, NEXT or None"]
            )
        choices = listed(map(str, self.members.values()))
        raise InvalidDefinition([f"unknown state {state!r}; the choices are {choices}"])

    def nest(
        self, parent: object, initial: object, final: Collection[object], *, region: bool
    ) -> Self:
        if not isinstance(initial, Enum):
            raise InvalidDefinition(
                [f"the initial state {show(initial)} is not a member of an enum"]
            )
        enum, above = type(initial), self.path(parent)
        if any(member is initial for member in self.members.values()):
            raise InvalidDefinition([f"{enum.__name__} already has a place in this machine"])
        is_parallel = self.structure.get(above, {}).get("parallel")
        if self._within(above) != [above] and not (region and is_parallel):
            raise InvalidDefinition(
                [f"{parent} already has {'regions' if is_parallel else 'children'}"]
            )
        home = f"{above}/{snake_case(enum.__name__)}" if region else above
        if region and home in self.members:
            raise InvalidDefinition([f"{parent} already has a region called {enum.__name__}"])
        new: dict[str, Any] = {home: enum} if region else {}
        new |= {f"{home}/{state_name(member)}": member for member in enum}
        every = [*self.members.values(), *enum]
        names = (state_name(member) for member in every if isinstance(member, Enum))
        if faults := list(filter(None, map(why_not_a_part, names))):
            raise InvalidDefinition(faults)
        items = list(self.members.items())
        end = list(self.members).index(self._within(above)[-1]) + 1
        grown = attrs.evolve(self, members=dict([*items[:end], *new.items(), *items[end:]]))
        for path in new:
            grown = grown.having(path, parent=path.rpartition("/")[0])
        grown = grown.having(above, parallel=region).having(home, initial=[grown.path(initial)])
        return attrs.evolve(grown, final=(*self.final, *map(grown.path, final)))

    def _within(self, state: str) -> list[str]:
        return [path for path in self.members if f"{path}/".startswith(f"{state}/")]

    def having(self, path: str, **keys: object) -> Self:
        return attrs.evolve(
            self, structure={**self.structure, path: self.structure.get(path, {}) | keys}
        )

    def remembering(self, history: History[Any]) -> tuple[Self, str]:
        """With that history state, and its path. One is made for each that is used."""
        first = next(iter(history.of), None) if issubclass(history.of, Enum) else history.of
        if not (parent := self.structure.get(self.path(first), {}).get("parent")):
            raise InvalidDefinition([f"{history.of.__name__} has no parent, so it has no history"])
        depth = "deep" if history.deep else "shallow"
        path = f"{parent}/{depth} history"
        default = [] if history.default is None else [self.path(history.default)]
        if self.structure.get(path, {}).get("default", default) != default:
            raise InvalidDefinition([f"the history of {history.of.__name__} has two defaults"])
        return self.having(path, parent=parent, history=depth, default=default), path
