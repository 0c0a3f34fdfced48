"""What `machine/expressions/operations.py` does, as formulas.

Whatever is not translated here may give any result, or fail. So a formula allows all that the
evaluator does, and a new function needs no change here to keep proofs right.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import product

import z3

from inner_os.errors import BadInput
from inner_os.machine.expressions.compiler import Expression, compile_expression
from inner_os.machine.model import Context
from inner_os.machine.people import person
from inner_os.machine.values import storable
from inner_os.prover.terms import (
    DAY,
    EPOCH,
    FAULT,
    HOUR,
    MINUTE,
    SECOND,
    SPANS,
    Case,
    Kind,
    Symbols,
    Term,
    Value,
    all_of,
    any_of,
    at_most,
    between,
    chosen,
    either,
    equal,
    implies,
    is_constant,
    less,
    lifted,
    merged,
    minus,
    no,
    plain,
    plus,
    real,
    size,
    sort_of,
    times,
)

_NUMBERS = {Kind.INT, Kind.DECIMAL, Kind.FLOAT}
_EXACT = {Kind.INT, Kind.DECIMAL}
_INSTANTS = {Kind.TIME, Kind.ZONED}
_ORDERED = (_NUMBERS, _INSTANTS, {Kind.NAIVE}, {Kind.DATE}, SPANS)
# Equal values of these kinds can still be told apart: 1.0 from 1.00, and 0.0 from -0.0.
_SPELT = {Kind.DECIMAL, Kind.FLOAT, Kind.ZONED, Kind.NAIVE, Kind.DAYS}
_UNITS = {"days": DAY, "hours": HOUR, "minutes": MINUTE}
_CLOCK = {"hour": (HOUR, 24), "minute": (MINUTE, 60), "second": (SECOND, 60)}
_ON_TEXT = dict.fromkeys(("lower", "upper", "strip"), Kind.TEXT)
_ON_TEXT |= dict.fromkeys(("startswith", "endswith"), Kind.BOOL)
_RESULTS = {"str": Kind.TEXT, "int": Kind.INT, "all": Kind.BOOL, "any": Kind.BOOL}
_DIVISION_ERROR = Fraction(1, 10**27)
NO_CONTEXT = Context("", "", EPOCH, EPOCH.date())


@lru_cache(maxsize=1024)
def _compiled(source: str) -> Expression:
    return compile_expression(source, (), None)


class Operations:
    """Each method gives a result, and adds to `facts` what ties its new variables down.

    The facts can be met whatever the operands are. `doubts` has what was not translated exactly,
    and `hopes` what a counterexample should keep to if the real evaluator is to agree with it.
    """

    def __init__(self, symbols: Symbols, prefix: str) -> None:
        self.symbols, self.prefix, self.count = symbols, prefix, 0
        self.facts: list[Term] = []
        self.hopes: list[Term] = []
        self.doubts: list[str] = []
        # What is being translated, as people are shown it.
        self.subject = ""
        # Whether anything was worked out that is exact only within the evaluator's limits.
        self.rounds = self.grows = False

    def fresh(self, kind: Kind) -> Term:
        self.count += 1
        return self.symbols.variable(f"{self.prefix} {self.count}", kind)

    def guess(self, kind: Kind, doubt: str) -> Term:
        self.doubts.append(doubt)
        return self.fresh(kind)

    def each(self, operation: Callable[..., Value], *values: Value) -> Value:
        """An operation on every kind that its operands may have."""
        parts = []
        for picks in product(*(value.items() for value in values)):
            if (when := all_of(*(own for _, (own, _) in picks))) is not False:
                cases = [Case(kind, term) for kind, (_, term) in picks]
                has_failed = any(case.kind is Kind.FAULT for case in cases)
                parts.append((when, FAULT if has_failed else operation(*cases)))
        return merged(parts)

    # What is not translated

    def evaluated(self, source: str, operands: Sequence[object] = ()) -> Value | None:
        """By the real evaluator. None if its result has no term."""
        try:
            expression = _compiled(source.format(*(f"data.a{n}" for n in range(len(operands)))))
        except BadInput:
            return None
        try:
            data = {f"a{n}": operand for n, operand in enumerate(operands)}
            result = expression(data, {}, NO_CONTEXT)
        except Exception:
            return FAULT
        with suppress(BadInput):
            if isinstance(result, list | tuple | dict):
                storable({"": result}, "")
            # What a float gives beside a decimal depends on how it came about.
            return None if isinstance(result, float) else self.symbols.value(result)
        return None

    def unknown(
        self, form: str, cases: Sequence[Case], kind: Kind = Kind.ANY, *, may_fail: bool = True
    ) -> Value:
        """`form` is the expression, with {} for each operand. The same operands give the same."""
        is_function = bool(cases) and _SPELT.isdisjoint(case.kind for case in cases)
        if is_function and all(is_constant(case.term) for case in cases):
            with suppress(OverflowError):
                operands = [self.symbols.constant(*case) for case in cases]
                if known := self.evaluated(form, operands):
                    return known
        self.doubts.append(self.subject)

        def result(name: str, kind: Kind) -> Term:
            return self._function(name, cases, kind) if is_function else self.fresh(kind)

        value = plain(kind, result(form, kind))
        if not may_fail:
            return value
        self.hopes.append(no(fails := result(f"{form} fails", Kind.BOOL)))
        return chosen(fails, FAULT, value)

    def _function(self, name: str, cases: Sequence[Case], kind: Kind) -> Term:
        code = self.symbols.code([name, kind.value, *(case.kind.value for case in cases)])
        function = z3.Function(f"f{code}", *(sort_of(case.kind) for case in cases), sort_of(kind))
        return self._hard(function(*(lifted(case.term) for case in cases)))

    def _hard(self, term: Term) -> Term:
        self.symbols.hard[term.get_id()] = term
        return term

    # Truth and comparison

    def truth(self, case: Case) -> Value:
        kind, term = case
        if kind in (Kind.COLLECTION, Kind.ANY):
            return self.unknown("bool({})", [case], Kind.BOOL, may_fail=False)
        if kind in (*_NUMBERS, *SPANS, Kind.TEXT):
            return plain(Kind.BOOL, no(equal(term, 0)))
        return plain(Kind.BOOL, term if kind is Kind.BOOL else kind is not Kind.NULL)

    def identical(self, case: Case, constant: bool | None) -> Value:
        if case.kind is Kind.ANY:
            return self.unknown(f"{{}} is {constant}", [case], Kind.BOOL, may_fail=False)
        if constant is None or case.kind is not Kind.BOOL:
            return plain(Kind.BOOL, constant is None and case.kind is Kind.NULL)
        return plain(Kind.BOOL, case.term if constant else no(case.term))

    def is_(self, case: Case, constant: bool | None, *, is_lax: bool) -> Value:
        """`is true` and `is false` fail on what is neither null nor a number, unless `is_lax`."""
        if constant is None or is_lax or case.kind in (Kind.NULL, Kind.BOOL, *_NUMBERS):
            return self.identical(case, constant)
        if case.kind is not Kind.ANY:
            return FAULT
        return self.unknown(f"strictly {{}} is {constant}", [case], Kind.BOOL)

    def equals(self, left: Case, right: Case, *, are_stored: bool, is_lax: bool) -> Value:
        """A stored value equals itself. Unless `is_lax`, values of different kinds are a fault."""
        kinds = {left.kind, right.kind}
        if Kind.NULL in kinds:
            return self.identical(left if right.kind is Kind.NULL else right, None)
        if terms := self._comparable(left, right):
            return plain(Kind.BOOL, equal(*terms))
        if kinds in ({Kind.TEXT}, {Kind.BOOL}):
            return plain(Kind.BOOL, equal(left.term, right.term))
        if _are_apart(kinds):
            return plain(Kind.BOOL, False) if is_lax else FAULT
        if is_lax:
            return self.unknown("laxly {} == {}", [left, right], Kind.BOOL, may_fail=False)
        result = self._compared("{} == {}", left, right)
        if are_stored and kinds in ({Kind.COLLECTION}, {Kind.ANY}):
            return chosen(equal(left.term, right.term), plain(Kind.BOOL, True), result)
        return result

    def is_person(self, actor: Case, other: Case) -> Value:
        if other.kind is not Kind.TEXT:
            if other.kind is Kind.NULL:
                return plain(Kind.BOOL, False)
            return self.unknown("person {} == {}", [actor, other], Kind.BOOL)
        same = equal(self._person(actor), self._person(other))
        return plain(Kind.BOOL, any_of(equal(actor.term, other.term), same))

    def _person(self, name: Case) -> Term:
        """Codes of people are apart from those of texts, and only compared with each other."""
        texts = enumerate(self.symbols.constants)
        first: dict[str, int] = {}
        known = {n: first.setdefault(person(t), n) for n, t in texts if isinstance(t, str)}
        if is_constant(name.term):
            return known[name.term]
        who = self._function("person", [name], Kind.INT)
        self.facts += (implies(equal(name.term, n), equal(who, code)) for n, code in known.items())
        self.hopes.append(hope := equal(who, name.term))
        self.symbols.spellings[hope] = name.term, who
        return who

    def orders(self, left: Case, right: Case, *, strictly: bool) -> Value:
        if terms := self._comparable(left, right):
            return plain(Kind.BOOL, (less if strictly else at_most)(*terms))
        if Kind.NULL in (kinds := {left.kind, right.kind}) or _are_apart(kinds):
            return FAULT
        return self._compared("{} < {}" if strictly else "{} <= {}", left, right)

    def _comparable(self, left: Case, right: Case) -> tuple[Term, Term] | None:
        kinds = {left.kind, right.kind}
        if not any(kinds <= family for family in _ORDERED):
            return None
        is_short = any(is_constant(n) and abs(n) <= 2**53 for _, n in (left, right))
        if kinds == {Kind.INT, Kind.FLOAT} and not is_short:
            # Long ones may be compared by the float's binary value.
            return None
        return _alike(left, right)

    def _compared(self, form: str, left: Case, right: Case) -> Value:
        if _has_long_number(left, right):
            self.doubts.append(self.subject)
            return chosen(self.fresh(Kind.BOOL), FAULT, plain(Kind.BOOL, self.fresh(Kind.BOOL)))
        is_text = left.kind is right.kind is Kind.TEXT
        return self.unknown(form, [left, right], Kind.BOOL, may_fail=not is_text)

    # Arithmetic

    def arithmetic(self, sign: str, left: Case, right: Case) -> Value:
        kinds = {left.kind, right.kind}
        if Kind.NULL in kinds:
            return FAULT
        self.grows = True
        if kinds <= _NUMBERS and (Kind.DECIMAL in kinds or (kinds == {Kind.INT} and sign != "/")):
            kind = Kind.DECIMAL if Kind.DECIMAL in kinds else Kind.INT
            self.rounds |= kind is Kind.DECIMAL
            return self._on_numbers(sign, kind, *_alike(left, right))
        if known := self._on_times(sign, left, right):
            return known
        if sign == "+" and kinds == {Kind.TEXT}:
            return self.unknown("{} + {}", [left, right], Kind.TEXT, may_fail=False)
        return self.unknown(f"{{}} {sign} {{}}", [left, right])

    def _on_numbers(self, sign: str, kind: Kind, left: Term, right: Term) -> Value:
        if sign in ("+", "-", "*"):
            return plain(kind, {"+": plus, "-": minus, "*": self._product}[sign](left, right))
        if (by_zero := equal(right, 0)) is True:
            return FAULT
        if sign == "/":
            result = self._rounded_quotient(left, right)
        else:
            whole, rest = self._divided(left, right, floor=kind is Kind.INT)
            result = rest if sign == "%" else whole if kind is Kind.INT else real(whole)
        return chosen(by_zero, FAULT, plain(kind, result))

    def _product(self, left: Term, right: Term) -> Term:
        result = times(left, right)
        if not (is_constant(left) or is_constant(right)):
            # All that the Horn solver will know of it.
            is_zero = any_of(equal(left, 0), equal(right, 0))
            is_positive = all_of(no(is_zero), equal(less(0, left), less(0, right)))
            self.facts += equal(equal(result, 0), is_zero), equal(less(0, result), is_positive)
            self._hard(result)
        return result

    def _divided(self, left: Term, right: Term, *, floor: bool = True) -> tuple[Term, Term]:
        """Whole numbers round down, and decimals toward zero."""
        if is_constant(left) and is_constant(right):
            whole = left // right if floor else int(left / right)
            return whole, left - whole * right
        whole = self.fresh(Kind.INT)
        rest = minus(left, self._product(whole if floor else real(whole), right))
        has_sign = either(less(right if floor else left, 0), at_most(rest, 0), at_most(0, rest))
        self.facts.append(any_of(equal(right, 0), all_of(has_sign, less(size(rest), size(right)))))
        return whole, rest

    def _rounded_quotient(self, left: Term, right: Term) -> Term:
        """It has 28 digits, so it is only near the true one."""
        cases = [Case(Kind.DECIMAL, left), Case(Kind.DECIMAL, right)]
        if is_constant(left) and is_constant(right):
            operands = [self.symbols.constant(*case) for case in cases]
            is_whole = [*map(Fraction, operands)] == [left, right]
            if is_whole and Kind.DECIMAL in (known := self.evaluated("{} / {}", operands) or {}):
                return known[Kind.DECIMAL][1]
        self.doubts.append(f"the rounding in {self.subject}")
        result = self._function("/", cases, Kind.DECIMAL)
        error = minus(self._product(result, right), left)
        is_near = at_most(size(error), times(size(left), _DIVISION_ERROR))
        self.facts.append(any_of(equal(right, 0), is_near))
        self.hopes.append(equal(error, 0))
        return result

    def _on_times(self, sign: str, left: Case, right: Case) -> Value | None:
        if sign in ("+", "*") and left.kind in SPANS:
            left, right = right, left
        if sign == "*" and left.kind is Kind.INT and right.kind in SPANS:
            return plain(right.kind, self._product(left.term, right.term))
        if sign in ("+", "-") and right.kind in SPANS:
            move = plus if sign == "+" else minus
            moved, is_in_days = move(left.term, right.term), right.kind is Kind.DAYS
            if left.kind in (Kind.TIME, Kind.NAIVE, *SPANS):
                return plain(Kind.DAYS if is_in_days and left.kind in SPANS else left.kind, moved)
            if left.kind is Kind.DATE:
                days, rest = self._divided(right.term, DAY)
                return chosen(equal(rest, 0), plain(Kind.DATE, move(left.term, days)), FAULT)
            if left.kind is Kind.ZONED and is_in_days:
                # No zone is a whole day from UTC.
                shift = self.guess(Kind.INT, f"the time zone in {self.subject}")
                self.facts.append(between(-2 * DAY, shift, 2 * DAY))
                moved = plus(moved, shift)
            if left.kind is Kind.ZONED:
                return plain(Kind.ZONED, moved)
        if sign == "-" and left.kind not in _NUMBERS and (terms := self._comparable(left, right)):
            return plain(Kind.SPAN, times(minus(*terms), DAY if left.kind is Kind.DATE else 1))
        return None

    def negative(self, case: Case) -> Value:
        if case.kind in (*_NUMBERS, *SPANS):
            return plain(case.kind, -case.term)
        return FAULT if case.kind is Kind.NULL else self.unknown("-{}", [case])

    # Functions, methods and parts

    def function(self, name: str, *cases: Case) -> Value:
        match name, cases:
            case "bool", [case]:
                return self.truth(case)
            case "abs", [(Kind.INT | Kind.DECIMAL | Kind.SPAN | Kind.DAYS as kind, term)]:
                return plain(kind, size(term))
            case "days" | "hours" | "minutes", [(Kind.INT, term)]:
                self.grows |= not is_constant(term)
                return plain(Kind.DAYS if name == "days" else Kind.SPAN, times(term, _UNITS[name]))
            case "decimal", [(Kind.INT | Kind.DECIMAL, term)]:
                return plain(Kind.DECIMAL, real(term))
            case "int" | "round" | "round_half_up", [(Kind.INT, term)]:
                return plain(Kind.INT, term)
            case "int", [(Kind.DECIMAL, term)]:
                return plain(Kind.INT, self._divided(term, Fraction(1), floor=False)[0])
            case "round" | "round_half_up", [(Kind.DECIMAL, term)]:
                return plain(Kind.INT, self._nearest(term, to_even=name == "round"))
            case "round" | "round_half_up", [(Kind.DECIMAL, term), (Kind.INT, int(places))] if (
                abs(places) <= 100
            ):
                self.rounds, unit = True, Fraction(10) ** -places
                units = self._nearest(times(term, 1 / unit), to_even=name == "round")
                return plain(Kind.DECIMAL, times(real(units), unit))
            case "date", [(Kind.DATE, term)]:
                return plain(Kind.DATE, term)
            case "date", [(Kind.TIME | Kind.NAIVE, term)]:
                return plain(Kind.DATE, self._divided(term, DAY)[0])
            case "min" | "max", [first, _, *_] if _can_be_ranked(cases):
                values = (plain(*case) for case in cases[1:])
                return reduce(lambda a, b: self._extreme(name, a, b), values, plain(*first))
            case "len", [case]:
                return self._length(case)
        return self.unknown(f"{name}({_blanks(cases)})", cases, _RESULTS.get(name, Kind.ANY))

    def _length(self, case: Case) -> Value:
        is_sized = case.kind in (Kind.TEXT, Kind.COLLECTION)
        length = self.unknown("len({})", [case], Kind.INT, may_fail=not is_sized)
        if Kind.INT in length:
            self.facts.append(at_most(0, term := length[Kind.INT][1]))
            if case.kind is Kind.TEXT:
                self.facts.append(equal(equal(term, 0), equal(case.term, 0)))
            elif is_sized:
                self.facts.append(implies(equal(case.term, self.symbols.code([])), equal(term, 0)))
        return length

    def longer(self, old: Case) -> Value:
        """A list with one more item, of which only the length is known."""
        if old.kind not in (Kind.COLLECTION, Kind.ANY):
            return FAULT
        new = self.unknown("", (), Kind.COLLECTION)
        if old.kind is Kind.COLLECTION:
            cases = old, Case(Kind.COLLECTION, new[Kind.COLLECTION][1])
            before, after = (self._length(each)[Kind.INT][1] for each in cases)
            self.facts.append(equal(after, plus(before, 1)))
        return new

    def _extreme(self, name: str, best: Value, other: Value) -> Value:
        def pick(old: Case, new: Case) -> Value:
            is_better = less(*(_alike(new, old) if name == "min" else _alike(old, new)))
            return chosen(is_better, plain(*new), plain(*old))

        return self.each(pick, best, other)

    def _nearest(self, term: Term, *, to_even: bool) -> Term:
        """A half goes to the even neighbour, or else away from zero."""
        whole, limit = self.fresh(Kind.INT), Fraction(1, 2)
        error = size(minus(term, real(whole)))
        is_even = to_even and equal(whole, times(self.fresh(Kind.INT), 2))
        is_chosen = is_even if to_even else less(size(term), size(real(whole)))
        is_tie = all_of(equal(error, limit), is_chosen)
        self.facts.append(any_of(less(error, limit), is_tie))
        return whole

    def method(self, name: str, *cases: Case) -> Value:
        match name, cases:
            case "date", [(Kind.TIME | Kind.NAIVE, _)]:
                return self.function(name, *cases)
            case "weekday", [(Kind.TIME | Kind.NAIVE | Kind.DATE as own, term)]:
                day = term if own is Kind.DATE else self._divided(term, DAY)[0]
                return plain(Kind.INT, self._divided(plus(day, EPOCH.weekday()), 7)[1])
        kind = _ON_TEXT.get(name, Kind.ANY)
        fitting = {Kind.TEXT: [Kind.TEXT], Kind.BOOL: [Kind.TEXT] * 2}.get(kind)
        may_fail = [case.kind for case in cases] != fitting
        return self.unknown(f"{{}}.{name}({_blanks(cases[1:])})", cases, kind, may_fail=may_fail)

    def part(self, name: str, case: Case) -> Value:
        if name == "days" and case.kind in SPANS:
            return plain(Kind.INT, self._divided(case.term, DAY)[0])
        if name in _CLOCK and case.kind in (Kind.TIME, Kind.NAIVE):
            unit, count = _CLOCK[name]
            return plain(Kind.INT, self._divided(self._divided(case.term, unit)[0], count)[1])
        return self.unknown(f"{{}}.{name}", [case])


def _are_apart(kinds: set[Kind]) -> bool:
    families = (*_ORDERED, {*_NUMBERS, Kind.BOOL}, {Kind.TEXT}, {Kind.COLLECTION})
    return Kind.ANY not in kinds and not any(kinds <= family for family in families)


def _blanks(cases: Sequence[Case]) -> str:
    return ", ".join("{}" for _ in cases)


def _alike(left: Case, right: Case) -> tuple[Term, Term]:
    if {left.kind, right.kind} & {Kind.DECIMAL, Kind.FLOAT}:
        return real(left.term), real(right.term)
    return left.term, right.term


def _can_be_ranked(cases: Sequence[Case]) -> bool:
    kinds = {case.kind for case in cases}
    return any(kinds <= family for family in (_EXACT, *_ORDERED[1:]))


def _has_long_number(*cases: Case) -> bool:
    """Written out beside a float, it is compared with the float's binary value."""
    return any(kind is Kind.INT and is_constant(n) and abs(n) > 2**53 for kind, n in cases)
