"""The kinds of value that an expression can give, and the comparisons that can never be true."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from inner_os.machine.arguments import Signature
from inner_os.machine.definition import Action, Definition, TransitionSpec
from inner_os.machine.expressions.comparisons import (
    DATE,
    DURATION,
    LIST,
    MAPPING,
    NO_ZONE,
    NULL,
    NUMBER,
    REMEDIES,
    TEXT,
    TIME,
    kind_of,
    why_incomparable,
)
from inner_os.machine.expressions.operations import PARTS
from inner_os.machine.expressions.reads import nodes_of
from inner_os.text import show

# All that a value may be, null aside.
Kinds = frozenset[str]
_ANY = frozenset({NUMBER, TEXT, DATE, TIME, DURATION, LIST, MAPPING})
_NONE: Kinds = frozenset()


def _table(names: Mapping[str, str]) -> dict[str, Kinds]:
    return {name: frozenset({kind}) for kind, each in names.items() for name in each.split()}


_OF_TYPES = _table(
    {NUMBER: "int float decimal bool", TEXT: "str", DATE: "date", TIME: "datetime"}
    | {LIST: "list", MAPPING: "dict"}
)
_OF_NAMES = _table(
    {NUMBER: "true false", TEXT: "state actor", DATE: "day", TIME: "at now", MAPPING: "cmd data"}
) | {"null": _NONE}
_OF_CALLS = _table(
    {
        NUMBER: "all any bool decimal float int len round round_half_up sum member in_state "
        "startswith endswith total_seconds weekday",
        TEXT: "str lower upper strip",
        DATE: "date",
        TIME: "datetime",
        DURATION: "days hours minutes",
    }
)


def _of_value(value: object) -> Kinds:
    kind = kind_of(value)
    return frozenset({TIME if kind is NO_ZONE else kind}) - {NULL}


def _of_arithmetic(op: ast.operator, left: str, right: str) -> str | None:
    if left == right:
        if left in (DATE, TIME):
            return DURATION
        return NUMBER if isinstance(op, ast.Div | ast.FloorDiv) else left
    other = {left, right} - {DURATION}
    return None if len(other) > 1 else DURATION if NUMBER in other else other.pop()


class _Scope:
    def __init__(self, fields: Mapping[str, Kinds], args: Signature) -> None:
        self._fields, self._args = fields, args

    def kinds(self, node: ast.AST) -> Kinds:
        match node:
            case ast.Constant(value):
                return _of_value(value)
            case ast.Name(name):
                return _OF_NAMES.get(name, _ANY)
            case ast.Attribute(ast.Name("cmd" | "data" as record), name) | ast.Subscript(
                ast.Name("cmd" | "data" as record), ast.Constant(str(name))
            ):
                if record == "data":
                    return self._fields.get(name, _ANY)
                return _OF_TYPES.get(self._args.get(name, "").removesuffix("?"), _ANY)
            case ast.Attribute(ast.Call(ast.Name("approved")), name):
                return self._fields.get(name, _ANY)
            case ast.Attribute(value, name) if name in PARTS and MAPPING not in self.kinds(value):
                return frozenset({NUMBER})
            case ast.Call(ast.Name("abs"), [value]) | ast.UnaryOp(ast.USub(), value):
                return self.kinds(value)
            case ast.Call(ast.Name("min" | "max"), [_, _, *_] as values) | ast.BoolOp(_, values):
                return _NONE.union(*map(self.kinds, values))
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
                return _OF_CALLS.get(name, _ANY)
            case ast.Compare() | ast.UnaryOp():
                return frozenset({NUMBER})
            case ast.IfExp(_, one, other):
                return self.kinds(one) | self.kinds(other)
            case ast.BinOp(left, op, right):
                lefts, rights = self.kinds(left), self.kinds(right)
                return frozenset(
                    filter(None, (_of_arithmetic(op, a, b) for a in lefts for b in rights))
                )
            case ast.List() | ast.Tuple():
                return frozenset({LIST})
            case ast.Dict():
                return frozenset({MAPPING})
        return _ANY

    def of(self, source: str) -> Kinds:
        return _NONE.union(*map(self.kinds, nodes_of(source)[1:2]))

    def faults(self, source: str) -> Iterator[str]:
        for node in nodes_of(source):
            if isinstance(node, ast.Compare):
                sides = pairwise([node.left, *node.comparators])
                for op, (left, right) in zip(node.ops, sides, strict=True):
                    yield from (f"in {show(source)}: {why}" for why in self._of(op, left, right))

    def _of(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> list[str]:
        if not isinstance(op, ast.In | ast.NotIn):
            return self._clash(left, right)
        if isinstance(right, ast.List | ast.Tuple | ast.Dict):
            items = [*filter(None, right.keys if isinstance(right, ast.Dict) else right.elts)]
            if not all(self._clash(left, item) for item in items):
                items = [item for item in items if self._is_mistaken(left, item)]
            return [why for item in items for why in self._clash(left, item)][:1]
        among = self.kinds(right)
        if among and not among & {LIST, MAPPING, TEXT}:
            return [f'"in" needs a list, a mapping or text, and {self._named(right)} is none']
        return self._clash(left, right) if among == {TEXT} else []

    def _is_mistaken(self, left: ast.expr, item: ast.expr) -> bool:
        return self.kinds(left) | self.kinds(item) in REMEDIES and ast.unparse(item) != "''"

    def _clash(self, left: ast.expr, right: ast.expr) -> list[str]:
        one, other = self.kinds(left), self.kinds(right)
        if not (one and other) or one & other:
            return []
        return [why_incomparable(self._named(left), self._named(right), one | other)]

    def _named(self, node: ast.expr) -> str:
        kinds = " or ".join(sorted(self.kinds(node)))
        return f"{show(ast.unparse(node), 40)[1:-1]} ({kinds})"


def _sources(effect: TransitionSpec | Action, is_typed: bool) -> Iterator[str]:
    yield from (*effect.set.values(), *effect.append.values())
    yield from (source for note in effect.notes for source in note.data.values())
    if isinstance(effect, TransitionSpec):
        tests = (*effect.conditions, *effect.unless)
        yield from (each.when for each in tests if each.expression or not is_typed)
        yield from filter(None, [effect.due])
        yield from (source for send in effect.send for source in (send.to, *send.args.values()))


def _effects(spec: Definition) -> list[tuple[int | str, TransitionSpec | Action, Signature]]:
    return [
        *((n, t, spec.commands.get(t.trigger, {})) for n, t in enumerate(spec.transitions, 1)),
        *((state, action, {}) for (_, state), action in spec.actions().items()),
    ]


def _of_fields(spec: Definition) -> dict[str, Kinds]:
    """A field is what it starts as or is ever set to. Code and upgrades may set anything."""
    given = {*spec.upgrade, *spec.renamed_fields.values()}
    fields = {k: _of_value(v) for k, v in spec.data.items() if not (spec.typed or k in given)}
    updates = [
        (k, v, args) for _, each, args in _effects(spec) for k, v in each.set.items() if k in fields
    ]
    # One that is still growing after so many rounds ends a long chain of copies.
    for _ in range(10):
        before = dict(fields)
        for name, source, args in updates:
            fields[name] |= _Scope(fields, args).of(source)
        if fields == before:
            return fields
    return {}


def type_faults(spec: Definition) -> Iterator[tuple[int | str, str]]:
    """Each with its transition's number, or else its state, or its invariant."""
    # What is nested too deeply is left to run time.
    with suppress(RecursionError):
        fields = _of_fields(spec)
        for place, effect, args in _effects(spec):
            for source in _sources(effect, bool(spec.typed)):
                yield from ((place, why) for why in _Scope(fields, args).faults(source))
        for source in (each.when for each in spec.invariants if each.expression or not spec.typed):
            yield from ((source, why) for why in _Scope(fields, {}).faults(source))


class _QueryScope(_Scope):
    def __init__(self, spec: Definition, params: Mapping[str, object]) -> None:
        super().__init__(_of_fields(spec), {})
        self._params = params
        self._names = _table({TEXT: "id stream", NUMBER: "version", TIME: "since"})
        self._names |= {name: _of_value(value) for name, value in params.items()}

    def kinds(self, node: ast.AST) -> Kinds:
        if isinstance(node, ast.Name) and node.id in self._names:
            return self._names[node.id]
        return super().kinds(node)

    def _of(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> list[str]:
        if isinstance(right, ast.Name) and isinstance(given := self._params.get(right.id), list):
            right = ast.List([*map(ast.Constant, {type(each): each for each in given}.values())])
        return super()._of(op, left, right)


def query_faults(spec: Definition, where: str, params: Mapping[str, object]) -> Iterator[str]:
    with suppress(RecursionError):
        yield from _QueryScope(spec, params).faults(where)
