"""Where an instance may be, what it holds there, and the ways between."""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple

from inner_os.machine.model import Snapshot
from inner_os.prover.terms import (
    Kind,
    Symbols,
    Term,
    Value,
    all_of,
    equal,
    implies,
    is_constant,
)

# What an instance holds, such as ("data", "total") or ("due", 3, "unpaid").
Slot = tuple[Any, ...]
Store = dict[Slot, Value]
# For each slot, the kinds that it may have. Each has its constant, or None if it varies.
Shape = dict[Slot, dict[Kind, Term | None]]
Timer = tuple[int, str]

REVERT = "revert"
# What a revert puts back.
RESTORED = ("data", "approved")


class Place(NamedTuple):
    """`undo` is where a revert would lead, and `passed` where the watched trigger went ungated."""

    state: str
    history: tuple[tuple[str, tuple[str, ...]], ...] = ()
    exists: bool = True
    undo: Place | None = None
    passed: Place | None = None

    def snapshot(self) -> Snapshot:
        history = {name: list(states) for name, states in self.history}
        return Snapshot(self.state, int(self.exists), {}, history=history)

    def bare(self) -> Place:
        return Place(*self[:3])


# Reached by going round the watched trigger's approval.
ROUND = Place("")


class Route(Enum):
    CALLER = "a command, approved if it needs to be"
    TIMER = "a timer's command"
    SPENT = "a timer that fires and changes nothing: it is refused, or only proposes"
    APPROVAL = "the approval of what a timer proposed"
    REVERT = "a revert"


class Edge(NamedTuple):
    """`formula` ties the slots' variables before to those after. `taken` are transitions."""

    source: Place
    dest: Place
    route: Route
    trigger: str
    formula: Term
    taken: frozenset[int]
    doubts: tuple[str, ...]
    hopes: tuple[Term, ...]
    is_gated: bool


class Breach(NamedTuple):
    """When an invariant is `broken` at a place, and when it `holds`. In doubt, it may be both."""

    broken: Term
    holds: Term
    doubts: tuple[str, ...]
    hopes: tuple[Term, ...]


class Shapes:
    """What each place is known to hold. A slot that is always the same needs no variable."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._shapes: dict[Place, Shape] = {}
        self._stores: dict[Place, Store] = {}

    def widen(self, place: Place, store: Store) -> bool:
        has_grown = place not in self._shapes
        shape = self._shapes.setdefault(place, {})
        for slot, value in store.items():
            kinds = shape.setdefault(slot, {})
            for kind, (_, term) in value.items():
                constant = term if is_constant(term) else None
                if kind not in kinds or kinds[kind] not in (None, constant):
                    kinds[kind], has_grown = None if kind in kinds else constant, True
        if has_grown:
            self._stores.pop(place, None)
        return has_grown

    def store(self, place: Place) -> Store:
        if place not in self._stores:
            self._stores[place] = {
                slot: self.symbols.one_of(
                    f"held {slot}",
                    {
                        kind: self.symbols.variable(f"held {slot}", kind)
                        if fixed is None
                        else fixed
                        for kind, fixed in kinds.items()
                    },
                )
                for slot, kinds in self._shapes[place].items()
            }
        return self._stores[place]

    def held(self, place: Place) -> list[str]:
        """The names of a place's variables. With "next" for "held", they are those after a step."""
        names = []
        for slot, kinds in self._shapes[place].items():
            names += [f"kind held {slot}"] * (len(kinds) > 1)
            names += (f"{kind.value} held {slot}" for kind in kinds if kinds[kind] is None)
        return names

    def tied(self, edge: Edge, store: Store) -> Edge:
        symbols, ties = self.symbols, []
        for slot, kinds in self._shapes[edge.dest].items():
            for kind, (when, term) in store[slot].items():
                is_kind = len(kinds) == 1 or symbols.has_kind(f"next {slot}", kind)
                is_term = kinds[kind] is not None or equal(
                    symbols.variable(f"next {slot}", kind), term
                )
                ties.append(implies(when, all_of(is_kind, is_term)))
        return edge._replace(formula=all_of(edge.formula, *ties))


def part(store: Store, part: str) -> dict[str, Value]:
    return {slot[1]: value for slot, value in store.items() if slot[0] == part}
