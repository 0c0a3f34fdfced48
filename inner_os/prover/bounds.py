"""The least and the most that each number can be at each place.

The Horn solver learns these one step of depth at a time, which on a long machine takes minutes.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import z3

from inner_os.prover.places import Edge, Place, part
from inner_os.prover.terms import Kind, Term, all_of, at_most, is_constant, no

if TYPE_CHECKING:
    from inner_os.prover.solver import Solver

# A field, a kind, and 1 for its most or -1 for its least.
Side = tuple[str, Kind, int]
# A bound that a loop has raised this often is given up.
_RAISES = 2
_EFFORT = 200_000


class Bounds:
    """After OutOfTime it goes on where it was."""

    def __init__(self, solver: Solver) -> None:
        self._solver, system = solver, solver.system
        self._order = {place: number for number, place in enumerate(system.edges)}
        self._limits: dict[Place, dict[Side, Term]] = {system.start: {}}
        self._waiting, self._raises = {system.start}, Counter[tuple[Place, Side]]()

    def found(self) -> dict[Place, Term]:
        """What holds at each place. Each edge has been checked to keep it."""
        edges = self._solver.system.edges
        while self._waiting:
            place = min(self._waiting, key=self._order.__getitem__)
            grown = [edge.dest for edge in edges[place] if edge.dest in edges and self._widen(edge)]
            if not grown:
                self._waiting.remove(place)
        return {place: self._formula(place) for place in edges}

    def _sides(self, place: Place) -> dict[Side, Term]:
        data = part(self._solver.system.shapes.store(place), "data")
        return {
            (name, kind, sign): term if sign > 0 else -term
            for name, value in data.items()
            for kind, (_, term) in value.items()
            for sign in (1, -1)
            if kind in (Kind.INT, Kind.DECIMAL) and not is_constant(term)
        }

    def _formula(self, place: Place) -> Term:
        if (limits := self._limits.get(place)) is None:
            return False
        sides = self._sides(place) if limits else {}
        return all_of(*(at_most(sides[side], limit) for side, limit in limits.items()))

    def _widen(self, edge: Edge) -> bool:
        """Whether the edge led outside the bounds. What Z3 offers as new ones is not trusted."""
        solver, dest = self._solver, edge.dest
        step = solver.at(0, all_of(self._formula(edge.source), solver.eased(edge.formula)))
        if not solver.could(step, no(solver.at(1, self._formula(dest)))):
            return False
        old, new = self._limits.get(dest), {}
        is_loop = self._order[dest] <= self._order[edge.source]
        for side, term in self._sides(dest).items():
            term = solver.at(1, term)
            if old is not None and side not in old:
                continue
            if old is not None and not solver.could(step, no(at_most(term, old[side]))):
                new[side] = old[side]
                continue
            self._raises[dest, side] += is_loop
            most = _most(step, term) if self._raises[dest, side] < _RAISES else None
            if most is not None and not solver.could(step, no(at_most(term, most))):
                new[side] = most
        self._limits[dest] = new
        self._waiting.add(dest)
        return True


def _most(condition: Term, term: Any) -> Any:
    search = z3.Optimize()
    search.set("rlimit", _EFFORT)
    search.add(condition)
    goal = search.maximize(term)
    if search.check() != z3.sat:
        return None
    infinite, most, _ = goal.upper_values()
    return most if z3.is_true(z3.simplify(infinite == 0)) else None
