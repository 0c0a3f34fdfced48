"""From a path through the system to commands with small, plain values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from itertools import chain, count
from typing import Any

import z3

from inner_os.machine.people import TIMER, person
from inner_os.prover.places import Edge, Route
from inner_os.prover.replay import Move
from inner_os.prover.solver import OutOfTime, Solver, add
from inner_os.prover.terms import (
    DAY,
    EPOCH,
    HOUR,
    MINUTE,
    SECOND,
    TICK,
    Kind,
    Term,
    Value,
    all_of,
    at_most,
    between,
    equal,
    is_constant,
    no,
    real,
    times,
)

_SPANS = (0, MINUTE, 30 * MINUTE, HOUR, DAY, 7 * DAY, 31 * DAY, 366 * DAY, 36600 * DAY)
_SIZES = (10, 100, 1000, 10**4, 10**6, 10**9)
_ACTORS, _WORDS = ("ana", "eve", "gus", "ida"), ("a", "b", "c", "d")


class Example:
    """Each wish for a plainer value is kept if the path still leads to its `end`."""

    def __init__(
        self, solver: Solver, path: Sequence[Edge], end: Term, hopes: Sequence[Term], now: datetime
    ) -> None:
        self._solver, self._system, self._path = solver, solver.system, path
        self._z3, self._now = z3.SimpleSolver(), (now - EPOCH) // TICK
        self._texts: dict[int, str] = {}
        formulas = (solver.at(step, edge.formula) for step, edge in enumerate(path))
        add(self._z3, all_of(*formulas, solver.at(len(path), end)))
        if not solver.is_possible(self._z3):
            raise OutOfTime
        self._model = self._z3.model()
        steps = enumerate([*(edge.hopes for edge in path), hopes])
        hoped = [(step, hope) for step, own in steps for hope in own]
        with suppress(OutOfTime):
            for step, hope in hoped:
                self._wish([solver.at(step, hope)])
            self._make_plain()
        # The codes of names that must be another spelling of someone's, and whose.
        self._aliases: dict[int, int] = {}
        for step, hope in hoped:
            if pair := self._system.symbols.spellings.get(hope):
                name, who = (self._number(solver.at(step, term)) for term in pair)
                self._aliases |= {name: who} if name != who else {}

    def _wish(self, choices: Sequence[Term] | Iterator[Term]) -> None:
        """The first that can be had."""
        for choice in choices:
            is_so = choice if is_constant(choice) else z3.is_true(self._model.eval(choice, True))
            if not is_so and self._solver.is_possible(self._z3, choice):
                is_so, self._model = True, self._z3.model()
            if is_so:
                add(self._z3, choice)
                return

    def _given(self, step: int, name: str) -> Term:
        ((_, term),) = self._system.variables.given(name).values()
        return self._solver.at(step, term)

    def _arguments(self, step: int) -> dict[str, Value]:
        edge, at = self._path[step], self._solver.at
        values = (
            self._system.variables.arguments(edge.trigger) if edge.route is Route.CALLER else {}
        )
        return {
            name: {kind: (at(step, when), at(step, term)) for kind, (when, term) in value.items()}
            for name, value in values.items()
        }

    def _make_plain(self) -> None:
        system, steps = self._system, range(len(self._path))
        # Codes that no text has: the first for people, and the second for other words.
        someone, word = -1, -2
        for step in steps if system.variables.has_time else ():
            at, now = self._given(step, "at"), self._given(step, "now")
            self._wish(between(at, now, at + span) for span in _SPANS)
            self._wish([at_most(now, self._now)])
        for step in reversed(steps) if system.variables.has_time else ():
            for name in ("now", "at"):
                self._plain_time(self._given(step, name), self._now, is_past=True)
        for step in steps:
            if "actor" in system.variables.names:
                actor = self._given(step, "actor")
                others = no(equal(actor, system.symbols.code(TIMER))), no(equal(actor, 0))
                self._wish([equal(actor, someone), at_most(actor, word - 1), all_of(*others)])
            for group in system.machine.spec.groups() if "member" in system.variables.names else ():
                is_member = self._given(step, f"member {group}")
                before = self._given(step - 1, f"member {group}") if step else is_member
                self._wish([equal(is_member, before)])
            for value in self._arguments(step).values():
                self._wish(
                    value[kind][0] for kind in sorted(value, key=lambda k: k is not Kind.NULL)
                )
                kind = self._kind(value)
                term = value[kind][1]
                if kind in (Kind.INT, Kind.DECIMAL, Kind.FLOAT):
                    self._plain_number(term)
                elif kind in (Kind.TIME, Kind.ZONED, Kind.NAIVE):
                    self._plain_time(term, self._now)
                elif kind is Kind.DATE:
                    today = self._now // DAY
                    self._wish(between(today - n // DAY, term, today + n // DAY) for n in _SPANS)
                elif kind is Kind.TEXT:
                    self._wish([equal(term, word), at_most(term, word), no(equal(term, 0))])

    def _plain_number(self, term: Term) -> None:
        if term.is_real():
            whole = real(z3.FreshInt())
            self._wish(equal(times(term, 10**places), whole) for places in (0, 1, 2, 4, 9))
        near = (between(least, term, n) for n in _SIZES for least in (1, -n))
        self._wish(chain([equal(term, 1)], near))
        # The least, or for a negative one the greatest, by halves.
        value = self._number(term)
        sign, low, high = (-1 if value < 0 else 1), 0, int(abs(value))
        while high - low > 1 and high <= _SIZES[-1]:
            self._wish([between(Fraction(1, 2), real(term * sign), Fraction((low + high) // 2))])
            found = int(abs(self._number(term)))
            low, high = (low, found) if found < high else ((low + high) // 2, high)
        self._wish([equal(term, self._number(term))])

    def _plain_time(self, term: Term, now: int, *, is_past: bool = False) -> None:
        whole = z3.FreshInt()
        near = (between(now - span, term, now + span * (not is_past)) for span in _SPANS)
        self._wish(near)
        self._wish(equal(term, now + whole * unit) for unit in (DAY, HOUR, MINUTE, SECOND))
        self._wish([equal(term, self._number(term))])

    def _number(self, term: Term) -> Any:
        if is_constant(term):
            return term
        found = self._model.eval(term, True)
        if z3.is_bool(found):
            return z3.is_true(found)
        found = found.approx(20) if z3.is_algebraic_value(found) else found
        return found.as_long() if found.is_int() else found.as_fraction()

    def _kind(self, value: Value) -> Kind:
        return next(kind for kind, (when, _) in value.items() if self._number(when))

    def _text(self, code: int, names: Sequence[str]) -> str:
        constants = self._system.symbols.constants
        if 0 <= code < len(constants) and isinstance(constants[code], str):
            return str(constants[code])
        if code not in self._texts:
            known = [t for t in (*constants, *self._texts.values()) if isinstance(t, str)]
            if (who := self._aliases.pop(code, None)) is not None:
                usual = self._text(who, names)
                spaced = (f"{usual[:1]}{' ' * n}{usual[1:]}" for n in count(1))
                choices, taken = chain([usual.title(), usual.upper()], spaced), {*known, usual}
            else:
                # Someone who is named as an approver could not approve what they proposed.
                known += (n for rule in self._system.machine.approval_rules() for n in rule.by)
                choices = chain(names, (f"{names[0]}{n}" for n in count(2)))
                taken = set(map(person, known))
            self._texts[code] = next(name for name in choices if name not in taken)
        return self._texts[code]

    def _plain(self, value: Value, declared: str) -> Any:
        term = self._number(value[kind := self._kind(value)][1])
        if kind is Kind.TEXT:
            return self._text(term, _WORDS)
        if kind in (Kind.COLLECTION, Kind.ANY):
            return {"list": [], "dict": {}}.get(declared.removesuffix("?"), 1)
        return self._system.symbols.constant(kind, term)

    def moves(self) -> list[Move]:
        """OverflowError if one needs a time or a float that there is not."""
        system, steps, moves = self._system, range(len(self._path)), []
        has_actor, has_groups = (
            "actor" in system.variables.names,
            "member" in system.variables.names,
        )
        codes = [self._number(self._given(step, "actor")) if has_actor else -1 for step in steps]
        actors = [self._text(code, _ACTORS) for code in codes]
        for step, edge in enumerate(self._path):
            at, now = (
                EPOCH
                + TICK
                * (self._number(self._given(step, n)) if system.variables.has_time else self._now)
                for n in ("at", "now")
            )
            signature = system.machine.commands.get(edge.trigger, {})
            args = {n: self._plain(v, signature[n]) for n, v in self._arguments(step).items()}
            member = {
                group: self._number(self._given(step, f"member {group}"))
                for group in system.machine.spec.groups()
                if has_groups and edge.route is Route.CALLER
            }
            given = {name: value for name, value in args.items() if value is not None}
            moves.append(Move(edge.route, edge.trigger, given, actors[step], at, now, member))
        return moves
