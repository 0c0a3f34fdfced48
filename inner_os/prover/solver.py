"""The three questions put to Z3: is it inductive, can it be reached at all, and how soonest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count
from typing import Any

import z3

from inner_os.prover.bounds import Bounds
from inner_os.prover.places import Breach, Edge, Place
from inner_os.prover.system import System
from inner_os.prover.terms import Term, all_of, any_of, implies, is_constant, lifted, no
from inner_os.stopwatch import seconds

# For each place where it could be met, the formula for meeting it there.
Goal = Mapping[Place, Term]

_VISITS = 3
# The Horn solver is quick enough by itself on so many.
_FEW_PLACES = 20


class OutOfTime(Exception):
    """Z3 gave no answer in the time that it had."""


class Solver:
    """Make it once the system has all of its variables. `until` is when the next check gives up."""

    def __init__(self, system: System) -> None:
        self.system, self.until = system, 0.0
        self.edges = [edge for edges in system.edges.values() for edge in edges]
        self.into: dict[Place, list[Edge]] = {}
        for edge in self.edges:
            self.into.setdefault(edge.dest, []).append(edge)
        self._variables = dict(system.symbols.variables)
        self._from = _array(self._variables.values())
        self._copies: dict[int, tuple[Any, list[Any]]] = {}
        self._tries = count()
        self._layers = [{system.start}]
        self._scratch, self._bounds = z3.SimpleSolver(), Bounds(self)

    def is_possible(self, solver: Any, *terms: Term) -> bool:
        """If so, the solver has a model."""
        if any(term is False for term in terms):
            return False
        solver.set("timeout", self.milliseconds())
        flags = _array(term for term in terms if term is not True)
        answer = z3.Z3_solver_check_assumptions(solver.ctx.ref(), solver.solver, len(flags), flags)
        if answer == z3.Z3_L_UNDEF:
            raise OutOfTime
        return bool(answer == z3.Z3_L_TRUE)

    def milliseconds(self) -> int:
        """Those that are left, or OutOfTime."""
        if (left := self.until - seconds()) <= 0:
            raise OutOfTime
        return min(int(left * 1000) + 1, 2**31)

    def could(self, *terms: Term) -> bool:
        if is_constant(whole := all_of(*terms)):
            return bool(whole)
        self._scratch.push()
        try:
            add(self._scratch, whole)
            return self.is_possible(self._scratch)
        finally:
            self._scratch.pop()

    def at(self, step: int, term: Term) -> Term:
        """A formula about that step, from 0. One step's "next" is the next one's "held"."""
        if is_constant(term):
            return term
        if step not in self._copies:
            copies = [self._copy(name, step) for name in self._variables]
            self._copies[step] = _array(copies), copies
        made = z3.Z3_substitute(
            term.ctx_ref(), term.ast, len(self._variables), self._from, self._copies[step][0]
        )
        return type(term)(made, term.ctx)

    def _copy(self, name: str, step: int) -> Any:
        kind, _, rest = name.partition(" ")
        if rest.startswith("next "):
            rest, step = f"held {rest[5:]}", step + 1
        return z3.Const(f"{kind} {rest} {step}".encode().hex(), self._variables[name].sort())

    def suspects(
        self, breaches: Mapping[Place, Breach], known: Iterable[Mapping[Place, Breach]]
    ) -> Goal:
        """Where a step could break an invariant that held before it. With none, it is proved."""
        found, assumed = {}, [breaches, *known]
        for place, breach in breaches.items():
            after = self.at(1, breach.broken)
            for edge in self.into.get(place, ()) if after is not False else ():
                before = (each[edge.source].holds for each in assumed if edge.source.exists)
                try:
                    if not self.could(self.at(0, all_of(edge.formula, *before)), after):
                        continue
                except OutOfTime:
                    pass
                found[place] = breach.broken
                break
        return found

    def is_out_of_reach(self, goal: Iterable[tuple[Place, Term]]) -> bool:
        """By Horn clauses. The invariant that their solver finds is checked, and not trusted."""
        system, goal = self.system, list(goal)
        places = self._leading_to({place for place, _ in goal})
        known = self._bounds.found() if len(places) > _FEW_PLACES else {}
        if known and not any(self.could(known.get(place, True), term) for place, term in goal):
            return True
        relations: dict[Place, list[Any]] = {}
        for place in places:
            held = [self._variables[name] for name in system.shapes.held(place)]
            relation = z3.Function(f"r{len(relations)}", *(v.sort() for v in held), z3.BoolSort())
            relations[place] = [relation(*(self.at(n, each) for each in held)) for n in (0, 1)]
        clauses = [(True, relations[system.start][0])] if system.start in places else []
        for edge in (edge for place in places for edge in self.into.get(place, ())):
            step = all_of(known.get(edge.source, True), self.eased(edge.formula))
            body = all_of(relations[edge.source][0], self.at(0, step))
            clauses.append((body, relations[edge.dest][1]))
        clauses += [
            (all_of(relations[place][0], self.at(0, self.eased(term))), False)
            for place, term in goal
        ]
        self.at(0, z3.BoolVal(True))
        bound = {each.get_id(): each for each in self._copies[0][1]}
        bound |= {each.get_id(): each for pair in relations.values() for each in pair[1].children()}
        bound |= {each.get_id(): each for _, each in self._stand_ins()}
        horn = z3.SolverFor("HORN")
        for body, head in clauses:
            clause = z3.Implies(lifted(body), lifted(head))
            add(horn, z3.ForAll([*bound.values()], clause) if bound else clause)
        horn.set("timeout", self.milliseconds())
        # It either ends soon or goes astray, and on the same course it would go astray again.
        if seed := next(self._tries):
            horn.set("fp.spacer.random_seed", seed)
            horn.set("fp.spacer.order_children", 2)
            horn.set("fp.spacer.global", bool(seed % 2))
        if (answer := horn.check()) == z3.unknown:
            raise OutOfTime
        if answer == z3.unsat:
            return False
        model = horn.model()
        denials = (all_of(body, no(head)) for body, head in clauses)
        return not any(self.could(d if is_constant(d) else model.eval(d)) for d in denials)

    def _stand_ins(self) -> list[tuple[Any, Any]]:
        hard = self.system.symbols.hard
        return [(term, z3.Const(f"h{number}", term.sort())) for number, term in hard.items()]

    def eased(self, term: Term) -> Term:
        """With a variable of its own for each term that the Horn solver cannot take."""
        pairs = [] if is_constant(term) else self._stand_ins()
        return z3.substitute(term, *pairs) if pairs else term

    def _leading_to(self, places: Collection[Place]) -> dict[Place, None]:
        found = dict.fromkeys(waiting := sorted(places, key=str))
        for place in waiting:
            for edge in self.into.get(place, ()):
                if edge.source not in found:
                    found[edge.source] = None
                    waiting.append(edge.source)
        return found

    def layer(self, step: int) -> set[Place]:
        """The places that so many steps could lead to, whatever the data."""
        while len(self._layers) <= step:
            edges = self.system.edges
            self._layers.append({e.dest for p in self._layers[-1] for e in edges.get(p, ())})
        return self._layers[step]

    def walk(self) -> Iterator[Edge]:
        """Edges that some history takes. It is quick, and may miss some."""
        solver, edges, visits = z3.SimpleSolver(), self.system.edges, Counter[Place]()
        trail = [iter(edges[self.system.start])]
        while trail:
            if (edge := next(trail[-1], None)) is None:
                trail.pop()
                solver.pop(min(len(trail), 1))
                continue
            solver.push()
            add(solver, self.at(len(trail) - 1, edge.formula))
            if self.is_possible(solver):
                yield edge
                visits[edge.dest] += 1
                if visits[edge.dest] <= _VISITS:
                    trail.append(iter(edges.get(edge.dest, ())))
                    continue
            solver.pop()


class Unrolling:
    """The histories that meet a goal, shortest first. After OutOfTime it goes on where it was."""

    def __init__(self, solver: Solver, goal: Goal) -> None:
        self._solver, self._goal, self._z3 = solver, goal, z3.SimpleSolver()
        self._reached: dict[tuple[Place, int], Any] = {(solver.system.start, 0): True}
        self._ways: dict[tuple[Place, int], list[tuple[Edge, Any]]] = {}
        self._in_doubt: list[Any] = []
        self._gated: list[Any] = []
        self.length = 1

    def is_over(self) -> bool:
        return not self._solver.layer(self.length)

    def path(self) -> list[Edge] | None:
        """A new one of the present `length`: if it can, one that is exact and needs no approval."""
        solver, length = self._solver, self.length
        solver.milliseconds()
        ends = {
            place: all_of(self._reach(place, length), solver.at(length, term))
            for place, term in self._goal.items()
            if place in solver.layer(length)
        }
        if not ends:
            return None
        wanted = z3.Bool(f"length {length}")
        add(self._z3, implies(wanted, any_of(*ends.values())))
        if not solver.is_possible(self._z3, wanted):
            return None
        model, wishes = self._z3.model(), [wanted]
        for avoided in filter(None, (self._in_doubt, self._gated)):
            if solver.is_possible(self._z3, *wishes, wish := no(any_of(*avoided))):
                model, wishes = self._z3.model(), [*wishes, wish]
        place = next(place for place, end in ends.items() if z3.is_true(model.eval(end, True)))
        path = []
        for step in range(length, 0, -1):
            path.append(next(w for w in self._ways[place, step] if z3.is_true(model.eval(w[1]))))
            place = path[-1][0].source
        add(self._z3, implies(wanted, no(all_of(*(used for _, used in path)))))
        return [edge for edge, _ in reversed(path)]

    def _reach(self, place: Place, length: int) -> Any:
        """Only the steps that can lie on the way there are given to Z3."""
        solver, waiting = self._solver, list[tuple[Place, int]]()

        def flag(node: tuple[Place, int]) -> Any:
            if node not in self._reached:
                self._reached[node] = z3.FreshBool()
                waiting.append(node)
            return self._reached[node]

        wanted = flag((place, length))
        for node in waiting:
            step = node[1] - 1
            edges = (edge for edge in solver.into[node[0]] if edge.source in solver.layer(step))
            ways = self._ways[node] = [(edge, z3.FreshBool()) for edge in edges]
            rules = [implies(self._reached[node], any_of(*(used for _, used in ways)))]
            for edge, used in ways:
                needs = all_of(flag((edge.source, step)), solver.at(step, edge.formula))
                rules.append(implies(used, needs))
                self._in_doubt += [used] * bool(edge.doubts)
                self._gated += [used] * edge.is_gated
            add(self._z3, all_of(*rules))
        return wanted


def add(solver: Any, term: Term) -> None:
    term = lifted(term)
    z3.Z3_solver_assert(solver.ctx.ref(), solver.solver, term.ast)


def _array(terms: Iterable[Any]) -> Any:
    asts = [term.ast for term in terms]
    return (z3.Ast * len(asts))(*asts)
