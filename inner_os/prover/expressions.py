"""An expression's value as a formula. It follows `machine/expressions/compiler.py`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

from inner_os.machine.expressions.compiler import compile_expression
from inner_os.machine.expressions.numbers import Written
from inner_os.machine.parsing import alone_and_quiet
from inner_os.machine.values import Fields
from inner_os.prover.operations import NO_CONTEXT, Operations
from inner_os.prover.terms import (
    FAULT,
    NULL,
    SPANS,
    Case,
    Kind,
    Term,
    Value,
    all_of,
    any_of,
    chosen,
    has,
    is_constant,
    merged,
    no,
    plain,
)
from inner_os.text import show

_CONSTANTS = {"true": True, "false": False, "null": None}
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
_MOST_CASES = 256


class Scope(NamedTuple):
    """`names` has the actor and the times. `asked` answers `member`, `in_state` and `approved`.

    `first` is the machine's first data.
    """

    data: Mapping[str, Value]
    cmd: Mapping[str, Value]
    names: Callable[[str], Value]
    asked: Callable[[str, str, str | None], Value]
    first: Fields


@lru_cache(maxsize=4096)
def parsed(source: str) -> ast.expr:
    with alone_and_quiet():
        return ast.parse(f"({source}\n)", mode="eval").body


def translate(source: str, scope: Scope, operations: Operations) -> Value:
    """`source` is one that compiles."""
    return _Translator(source, scope, operations).value(parsed(source))


def stored(source: str, scope: Scope, operations: Operations) -> Value:
    """The same, as a field would hold it."""

    def kept(case: Case) -> Value:
        # A number that was worked out is exact only until it is stored, and not all can be stored.
        if case.kind in (Kind.ANY, Kind.COLLECTION) and not is_constant(case.term):
            return operations.unknown("stored {}", [case], case.kind)
        return FAULT if case.kind in SPANS else plain(*case)

    value = translate(source, scope, operations)
    return value if _is_read(parsed(source)) else operations.each(kept, value)


def texts_in(source: str) -> list[str]:
    nodes = (node for node in ast.walk(parsed(source)) if isinstance(node, ast.Constant))
    return [node.value for node in nodes if isinstance(node.value, str)]


def approved_in(source: str) -> set[tuple[str, str | None]]:
    """Each trigger that it gives to `approved`, with None, and with each field that it reads."""
    found: set[tuple[str, str | None]] = set()
    for node in ast.walk(parsed(source)):
        match node.value if isinstance(node, ast.Attribute) else node:
            case ast.Call(ast.Name("approved"), [ast.Constant(str(trigger))]):
                found.add((trigger, getattr(node, "attr", None)))
    return found


def outcomes(value: Value, operations: Operations) -> tuple[Term, Term]:
    """When it is true, and when it is false. As a condition, it otherwise refuses the command."""

    def is_(constant: bool) -> Term:
        return _holds(operations.each(lambda case: operations.identical(case, constant), value))

    is_true = is_(True)
    return is_true, all_of(no(is_true), is_(False)) if Kind.ANY in value else is_(False)


def _holds(value: Value) -> Term:
    return all_of(*value[Kind.BOOL]) if Kind.BOOL in value else False


def _negated(value: Value) -> Value:
    return {k: (when, no(term) if k is Kind.BOOL else term) for k, (when, term) in value.items()}


def _is_read(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(ast.Name("data" | "cmd") | ast.Call(ast.Name("approved"))):
            return True
    return False


def _is_sum(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, _, right):
            return _is_sum(left) and _is_sum(right)
        case ast.UnaryOp(ast.USub(), operand):
            return _is_sum(operand)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


@lru_cache(maxsize=1024)
def _worked_out(source: str) -> int | float | None:
    try:
        number = compile_expression(source, (), None)({}, {}, NO_CONTEXT)
    except Exception:
        return None
    if type(number) is Written:
        return float(number) if Fraction(*number.ratio) == Fraction(repr(number)) else None
    return number if type(number) is int else None


def _is_actor(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "actor"


class _Translator:
    def __init__(self, source: str, scope: Scope, operations: Operations) -> None:
        self._source, self._scope, self._do = f"({source}\n)", scope, operations

    def value(self, node: ast.expr) -> Value:
        do, scope = self._do, self._scope
        if isinstance(node, ast.BinOp) and (number := self._folded(node)) is not None:
            return do.symbols.value(number)
        match node:
            case ast.Constant(float(number)):
                written = ast.get_source_segment(self._source, node) or ""
                is_exact = Decimal(written) == Decimal(repr(number))
                return do.symbols.value(number) if is_exact else self._anything(node)
            case ast.Constant(constant):
                return do.symbols.value(constant)
            case ast.Name(name) if name in _CONSTANTS:
                return do.symbols.value(_CONSTANTS[name])
            case ast.Name("actor" | "state" | "at" | "now" | "day" as name):
                return scope.names(name)
            case ast.Attribute(ast.Name("data" | "cmd" as record), name) | ast.Subscript(
                ast.Name("data" | "cmd" as record), ast.Constant(str(name))
            ):
                return (scope.data if record == "data" else scope.cmd).get(name, NULL)
            case ast.Attribute(ast.Call(ast.Name("approved"), [ast.Constant(str(name))]), field):
                return scope.asked("approved", name, field)
            case ast.Call(
                ast.Name("approved" | "member" | "in_state" as what), [ast.Constant(str(name))]
            ):
                return scope.asked(what, name, None)
            case ast.Attribute(whole, name):
                return self._each(node, partial(do.part, name), whole)
            case ast.Call(ast.Name(name), args, []):
                return self._each(node, partial(do.function, name), *args)
            case ast.Call(ast.Attribute(whole, name), args, []):
                return self._each(node, partial(do.method, name), whole, *args)
            case ast.BinOp(left, op, right) if type(op) in _SIGNS:
                return self._each(node, partial(do.arithmetic, _SIGNS[type(op)]), left, right)
            case ast.UnaryOp(ast.USub(), operand):
                return self._each(node, do.negative, operand)
            case ast.UnaryOp(ast.Not(), operand):
                return _negated(self._each(node, do.truth, operand))
            case ast.BoolOp(op, [*firsts, last]):
                result = self.value(last)
                for each in reversed(firsts):
                    own = self.value(each)
                    ways = (result, own) if isinstance(op, ast.And) else (own, result)
                    result = self._branch(each, own, *ways)
                return result
            case ast.IfExp(test, then, otherwise):
                return self._branch(test, self.value(test), self.value(then), self.value(otherwise))
            case ast.Compare():
                return self._chain(node)
            case ast.List(items) | ast.Tuple(items):
                form = "{}, " * len(items)
                form = f"[{form}]" if isinstance(node, ast.List) else f"({form})"
                if not items:
                    return do.symbols.value([] if isinstance(node, ast.List) else ())
                return self._each(
                    node, lambda *cs: do.unknown(form, cs, Kind.COLLECTION, may_fail=False), *items
                )
            case ast.Subscript(whole, index) if not isinstance(index, ast.Slice):
                return self._each(node, lambda *cases: do.unknown("{}[{}]", cases), whole, index)
        return self._anything(node)

    def _folded(self, node: ast.expr) -> int | float | None:
        """Arithmetic on numbers that are written out, if the result could be written out too."""
        written = _is_sum(node) and ast.get_source_segment(self._source, node)
        return _worked_out(written) if written else None

    def _name(self, node: ast.expr) -> None:
        self._do.subject = _shown(node)

    def _anything(self, node: ast.expr) -> Value:
        self._name(node)
        return self._do.unknown("", ())

    def _each(self, node: ast.expr, operation: Callable[..., Value], *operands: ast.expr) -> Value:
        values, count = [self.value(operand) for operand in operands], 1
        for value in values:
            count *= len(value)
        if count > _MOST_CASES:
            return self._anything(node)
        self._name(node)
        return self._do.each(operation, *values)

    def _branch(self, node: ast.expr, test: Value, then: Value, otherwise: Value) -> Value:
        self._name(node)
        truth = self._do.each(self._do.truth, test)
        yes, fails = _holds(truth), has(truth, Kind.FAULT)
        return merged([(yes, then), (_holds(_negated(truth)), otherwise), (fails, FAULT)])

    def _chain(self, node: ast.Compare) -> Value:
        sides = [node.left, *node.comparators]
        loose = ast.Eq | ast.NotEq | ast.In | ast.NotIn
        is_by_person = all(isinstance(op, loose) for op in node.ops)
        if len(sides) > 2 and any(isinstance(op, ast.In | ast.NotIn) for op in node.ops):
            return self._anything(node)
        values, result = [self.value(side) for side in sides], None
        for n, op in reversed([*enumerate(node.ops)]):
            pair = (sides[n], values[n]), (sides[n + 1], values[n + 1])
            link = self._link(node, op, *pair, is_by_person)
            result = self._branch(node, link, result, link) if result else link
        return result or FAULT

    def _link(
        self,
        node: ast.Compare,
        op: ast.cmpop,
        left: tuple[ast.expr, Value],
        right: tuple[ast.expr, Value],
        is_by_person: bool,
    ) -> Value:
        do = self._do
        self._name(node)
        match op, right[0]:
            case ast.Lt() | ast.LtE(), _:
                return do.each(partial(do.orders, strictly=type(op) is ast.Lt), left[1], right[1])
            case ast.Gt() | ast.GtE(), _:
                return do.each(partial(do.orders, strictly=type(op) is ast.Gt), right[1], left[1])
            case ast.Is() | ast.IsNot(), fixed:
                constant = _CONSTANTS[fixed.id] if isinstance(fixed, ast.Name) else fixed.value  # type: ignore[attr-defined]
                is_lax = self._is_first(left[0], fixed)
                if is_lax and node.ops[1:]:
                    return self._anything(node)
                result = do.each(lambda case: do.is_(case, constant, is_lax=is_lax), left[1])
            case ast.Eq() | ast.NotEq(), _:
                is_lax = self._is_first(left[0], right[0]) or self._is_first(right[0], left[0])
                if is_lax and node.ops[1:]:
                    return self._anything(node)
                result = self._equals(left, right, is_by_person, is_lax)
            case _, ast.List(items) | ast.Tuple(items):
                pairs = [(item, self.value(item)) for item in items]
                self._name(node)
                # An actor in the list is only text, unlike one that is looked for.
                tests = [self._equals(left, pair, _is_actor(left[0]), False) for pair in pairs]
                found = plain(Kind.BOOL, any_of(*map(_holds, tests)))
                is_broken = any_of(*(has(value, Kind.FAULT) for _, value in (left, *pairs)))
                # Whether an item that cannot be compared is reached, or refuses, is left open.
                if (is_odd := any_of(*(has(test, Kind.FAULT) for test in tests))) is not False:
                    do.doubts.append(do.subject)
                    found = chosen(all_of(is_odd, do.fresh(Kind.BOOL)), FAULT, found)
                result = chosen(is_broken, FAULT, found)
            case _:
                is_person = _is_actor(left[0]) or _is_actor(right[0])
                form = "person " * is_person + "{} in {}"
                result = do.each(lambda *cs: do.unknown(form, cs, Kind.BOOL), left[1], right[1])
        return _negated(result) if isinstance(op, ast.IsNot | ast.NotEq | ast.NotIn) else result

    def _is_first(self, field: ast.expr, constant: ast.expr) -> bool:
        """A field may be compared with its first value, whatever it has become."""
        match field:
            case ast.Attribute(ast.Name("data"), name) | ast.Subscript(
                ast.Name("data"), ast.Constant(str(name))
            ):
                first = self._scope.first.get(name)
            case _:
                return False
        match constant:
            case ast.Constant(str(text)):
                return first == text and not text[:1].isdigit()
            case ast.Constant(int(number)):
                return bool(first == number)
            case ast.Name("true" | "false" as name):
                return bool(first == _CONSTANTS[name])
        # The compiler works out such as -1 before it looks.
        return type(folded := self._folded(constant)) is int and first == folded

    def _equals(
        self,
        left: tuple[ast.expr, Value],
        right: tuple[ast.expr, Value],
        is_by_person: bool,
        is_lax: bool,
    ) -> Value:
        if _is_actor(right[0]) and not _is_actor(left[0]):
            left, right = right, left

        def equals(one: Case, other: Case) -> Value:
            if is_by_person and _is_actor(left[0]):
                return self._do.is_person(one, other)
            are_stored = _is_read(left[0]) and _is_read(right[0])
            return self._do.equals(one, other, are_stored=are_stored, is_lax=is_lax)

        return self._do.each(equals, left[1], right[1])


@lru_cache(maxsize=4096)
def _shown(node: ast.expr) -> str:
    return show(ast.unparse(node))
