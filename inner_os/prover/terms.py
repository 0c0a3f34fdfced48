"""Formulas, and values whose type may depend on a formula. What is constant never reaches Z3."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from inner_os.machine.values import canonical

# A bool, an int, a Fraction, or an expression of Z3.
Term = Any

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TICK = timedelta(microseconds=1)
SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND


class Kind(Enum):
    """Times and spans count microseconds, and dates days. Text, and the last three, are codes."""

    BOOL = "bool"
    INT = "int"
    DECIMAL = "decimal"
    # As the decimal that it is written as, which is how it compares.
    FLOAT = "float"
    TEXT = "str"
    DATE = "date"
    # In UTC, in any other zone, and in none.
    TIME = "datetime"
    ZONED = "zoned"
    NAIVE = "naive"
    SPAN = "span"
    # A span that may be in days, which go by a zone's calendar.
    DAYS = "days"
    NULL = "null"
    # The evaluation failed.
    FAULT = "fault"
    # A list or a dict. Values with one code are the same, and others may be.
    COLLECTION = "collection"
    ANY = "any"


SPANS = frozenset({Kind.SPAN, Kind.DAYS})


class Case(NamedTuple):
    kind: Kind
    term: Term = 0


# For each kind that it may have: when it has it, and what it then is. Exactly one applies.
Value = dict[Kind, tuple[Term, Term]]


def is_constant(term: Term) -> bool:
    return not isinstance(term, z3.ExprRef)


def lifted(term: Term) -> Any:
    if not is_constant(term):
        return term
    if isinstance(term, bool):
        return z3.BoolVal(term)
    return z3.RealVal(str(term)) if isinstance(term, Fraction) else z3.IntVal(term)


def real(term: Term) -> Term:
    if is_constant(term):
        return Fraction(term)
    return z3.ToReal(term) if term.is_int() else term


def _folding(operation: Callable[[Any, Any], Any]) -> Callable[[Term, Term], Term]:
    def apply(left: Term, right: Term) -> Term:
        if is_constant(left) and is_constant(right):
            return operation(left, right)
        return operation(lifted(left), lifted(right))

    return apply


plus, minus, times = map(_folding, (operator.add, operator.sub, operator.mul))
less, at_most, _equal = map(_folding, (operator.lt, operator.le, operator.eq))


def equal(left: Term, right: Term) -> Term:
    return left is right or _equal(left, right)


def _joining(make: Any, neutral: bool) -> Callable[..., Term]:
    def join(*terms: Term) -> Term:
        kept = [term for term in terms if term is not neutral]
        if any(term is (not neutral) for term in kept):
            return not neutral
        if len(kept) < 2:
            return kept[0] if kept else neutral
        # z3.And and z3.Or check and convert each operand, which takes most of a small proof's time.
        operands = (z3.Ast * len(kept))(*(term.ast for term in kept))
        return z3.BoolRef(make(kept[0].ctx_ref(), len(kept), operands), kept[0].ctx)

    return join


all_of, any_of = _joining(z3.Z3_mk_and, True), _joining(z3.Z3_mk_or, False)


def no(term: Term) -> Term:
    if is_constant(term):
        return not term
    return z3.BoolRef(z3.Z3_mk_not(term.ctx_ref(), term.ast), term.ctx)


def implies(condition: Term, consequence: Term) -> Term:
    return any_of(no(condition), consequence)


def between(least: Term, term: Term, most: Term) -> Term:
    return all_of(at_most(least, term), at_most(term, most))


def either(condition: Term, then: Term, otherwise: Term) -> Term:
    if is_constant(condition):
        return then if condition else otherwise
    if then is otherwise or (is_constant(then) and is_constant(otherwise) and then == otherwise):
        return then
    if isinstance(then, bool | z3.BoolRef):
        return any_of(all_of(condition, then), all_of(no(condition), otherwise))
    return z3.If(condition, lifted(then), lifted(otherwise))


def size(term: Term) -> Term:
    return either(less(term, 0), -term, term)


def plain(kind: Kind, term: Term = 0) -> Value:
    return {kind: (True, term)}


NULL, FAULT = plain(Kind.NULL), plain(Kind.FAULT)


def merged(parts: Iterable[tuple[Term, Value]]) -> Value:
    """One value from several, of whose conditions exactly one holds."""
    value: Value = {}
    for condition, part in parts:
        for kind, (own, term) in part.items() if condition is not False else ():
            if (when := all_of(condition, own)) is False:
                continue
            if kind in value:
                when, term = any_of(value[kind][0], when), either(when, term, value[kind][1])
            value[kind] = when, term
    return {kind: (True, term) for kind, (_, term) in value.items()} if len(value) == 1 else value


def chosen(condition: Term, then: Value, otherwise: Value) -> Value:
    return merged([(condition, then), (no(condition), otherwise)])


def has(value: Value, *kinds: Kind) -> Term:
    return any_of(*(value[kind][0] for kind in kinds if kind in value))


def but_for_faults(value: Value) -> Value:
    """For where it is known not to have failed."""
    return merged([(True, {k: v for k, v in value.items() if k is not Kind.FAULT})]) or NULL


def sort_of(kind: Kind) -> Any:
    if kind is Kind.BOOL:
        return z3.BoolSort()
    return z3.RealSort() if kind in (Kind.DECIMAL, Kind.FLOAT) else z3.IntSort()


class Symbols:
    """A proof's variables by name, and the codes of the texts and collections that it has met."""

    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self.constants: list[Any] = []
        self._codes: dict[bytes, int] = {}
        # Terms that the Horn solver cannot take, by their id: unknown functions, and products.
        self.hard: dict[int, Any] = {}
        # By the hope that a name has its usual spelling: that name, and whose it is.
        self.spellings: dict[Any, tuple[Term, Term]] = {}
        self.code("")

    def variable(self, name: str, kind: Kind) -> Any:
        return self._variable(f"{kind.value} {name}", kind)

    def _variable(self, name: str, kind: Kind) -> Any:
        if name not in self.variables:
            # Users' names stay out of Z3, which would cut one short at a NUL.
            self.variables[name] = z3.Const(f"v{len(self.variables)}", sort_of(kind))
        return self.variables[name]

    def one_of(self, name: str, terms: dict[Kind, Term]) -> Value:
        """A value that may have any of these kinds."""
        flags = [self.has_kind(name, kind) for kind in list(terms)[1:]]
        whens = [no(any_of(*flags)), *flags]
        return {kind: (when, terms[kind]) for kind, when in zip(terms, whens, strict=True)}

    def has_kind(self, name: str, kind: Kind) -> Term:
        return equal(self._variable(f"kind {name}", Kind.INT), _TAGS[kind])

    def code(self, constant: Any) -> int:
        code = self._codes.setdefault(canonical(constant), len(self.constants))
        if code == len(self.constants):
            self.constants.append(constant)
        return code

    def value(self, given: Any) -> Value:
        return plain(*self._case(given))

    def _case(self, given: Any) -> Case:
        match given:
            case None:
                return Case(Kind.NULL)
            case bool():
                return Case(Kind.BOOL, given)
            case int():
                return Case(Kind.INT, given)
            case Decimal():
                return Case(Kind.DECIMAL, Fraction(given))
            case float():
                return Case(Kind.FLOAT, Fraction(repr(given)))
            case datetime(tzinfo=None):
                return Case(Kind.NAIVE, (given.replace(tzinfo=UTC) - EPOCH) // TICK)
            case datetime():
                kind = Kind.TIME if given.tzinfo is UTC else Kind.ZONED
                return Case(kind, (given - EPOCH) // TICK)
            case date():
                return Case(Kind.DATE, (given - EPOCH.date()).days)
            case timedelta():
                return Case(Kind.SPAN if type(given) is timedelta else Kind.DAYS, given // TICK)
        return Case(Kind.TEXT if isinstance(given, str) else Kind.COLLECTION, self.code(given))

    def constant(self, kind: Kind, term: Any) -> Any:
        """The value that a constant term stands for. It may be out of range, or have no code."""
        match kind:
            case Kind.NULL:
                return None
            case Kind.DECIMAL:
                places = next((n for n in range(60) if (term * 10**n).denominator == 1), 60)
                return Decimal(f"{int(term * 10**places)}E-{places}")
            case Kind.FLOAT:
                return float(term)
            case Kind.TIME | Kind.ZONED:
                return EPOCH + term * TICK
            case Kind.NAIVE:
                return (EPOCH + term * TICK).replace(tzinfo=None)
            case Kind.DATE:
                return EPOCH.date() + timedelta(term)
            case Kind.SPAN | Kind.DAYS:
                return term * TICK
        return term if kind in (Kind.BOOL, Kind.INT) else self.constants[term]


_TAGS = {kind: tag for tag, kind in enumerate(Kind)}
