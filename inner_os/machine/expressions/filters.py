"""The `where` of a query: a condition on an instance, and the bounds that it puts on fields."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from enum import Enum
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import UUID

from inner_os.errors import BadInput
from inner_os.machine.expressions.compiler import MAX_LENGTH, Builder
from inner_os.machine.expressions.numbers import exact
from inner_os.machine.expressions.reads import asked_of, names_in, source_of, tree_of
from inner_os.machine.expressions.types import query_faults
from inner_os.machine.model import Context, Machine, Snapshot
from inner_os.machine.order import INSTANT, KEPT, NULL, OTHER, beyond, sort_key
from inner_os.machine.values import Fields, storable
from inner_os.text import show, unknown

_OF_INSTANCE = ("id", "stream", "state", "version", "at", "since")
_RESERVED = ("data", "true", "false", "null")
_FLIPPED: dict[type, type] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_FLIPPED |= {ast.Eq: ast.Eq, ast.Is: ast.Is}


class Bounds(NamedTuple):
    """The keys that a value may have: from `low`, below `high`, and one of any `among`."""

    low: bytes = NULL
    high: bytes = beyond(OTHER)
    among: frozenset[bytes] | None = None

    def both(self, other: Bounds) -> Bounds:
        sets = [each for each in (self.among, other.among) if each is not None]
        among = frozenset.intersection(*sets) if sets else None
        return Bounds(max(self.low, other.low), min(self.high, other.high), among)

    def cut(self) -> Bounds:
        """For keys as an index holds them."""
        high = self.high if len(self.high) <= KEPT else self.high[:KEPT] + b"\0"
        among = self.among and frozenset(key[:KEPT] for key in self.among)
        return Bounds(self.low[:KEPT], high, among)


class _Builder(Builder):
    """Parameters, and what an instance has beside its data, are passed in place of arguments."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.args:
            return ast.Subscript(ast.Name("cmd", ast.Load()), ast.Constant(node.id), ast.Load())
        if node.id in _RESERVED:
            return super().visit_Name(node)
        choices = [*self.args, *(f"data.{name}" for name in self.fields or ())]
        raise BadInput(f"{unknown('name', node.id, choices)} (text needs quotes: '{node.id}')")

    def is_actor(self, node: ast.expr) -> bool:
        # Nobody acts, so `actor` can only be a parameter, and compares as any other does.
        return False


class Filter:
    """`bounds` and `parts` hold of every match, so a store may leave out all else.

    `bounds` is by "data.FIELD", "since", "at" and "stream". `parts` are texts in the stream's name.
    """

    def __init__(
        self, machine: Machine, where: str | None, params: Mapping[str, Any], now: datetime
    ) -> None:
        self._machine, self._now = machine, now
        self._given: Fields = {"now": now} | _checked(params)
        self._own = {name for name in _OF_INSTANCE if name not in self._given}
        self.bounds: dict[str, Bounds] = {}
        self.parts: list[str] = []
        self._of_state: list[Any] = []
        self._holds = None
        self.reads_since = False
        if where is None:
            return
        if not isinstance(where, str) or not where.strip():
            raise BadInput(f'"where" must be a condition such as data.total > 1, not {show(where)}')
        if len(where) > MAX_LENGTH:
            raise BadInput(f"an expression is over the limit of {MAX_LENGTH} characters")
        if odd := sorted(names_in(where) & ({"actor"} - self._given.keys() | {"cmd", "member"})):
            raise BadInput(f"in {show(where)}: no command is made, so there is no `{odd[0]}`")
        self._where, self._holds = where, self._compiled(where)
        for state in asked_of("in_state", where):
            machine.find(state)
        for name in sorted(asked_of("approved", where) - machine.remembered):
            raise BadInput(f"in {show(where)}: no rule of {machine.name} keeps approved({name!r})")
        self.reads_since = "since" in names_in(where) & self._own
        tree = tree_of(where)
        if isinstance(tree, ast.Constant | ast.Tuple | ast.List | ast.Dict | ast.BinOp) and (
            not isinstance(getattr(tree, "value", None), bool)
        ):
            raise BadInput(f"{show(where)} is not a condition: it never gives true or false")
        for test in _conjuncts(tree):
            self._learn_from(test)
        for name in self.bounds.keys() & {"since", "at"}:
            if self.bounds[name].low[:1] not in (NULL, INSTANT):
                raise BadInput(
                    f"in {show(where)}: `{name}` is a time, so compare it with one, "
                    "such as datetime('2026-01-31T09:00Z') or now - days(3)"
                )
        # An empty page would hide the mistake, such as a number that came from a form as text.
        for fault in query_faults(machine.spec, where, self._given):
            raise BadInput(fault)

    def _compiled(self, source: str) -> Any:
        return _Builder(source, [*self._given, *sorted(self._own)], self._machine.data).function()

    def _context(self, state: str) -> Context:
        context = Context(state, "", self._now, self._now.date())
        context._machine = self._machine
        return context

    def holds(self, stream: str, instance: Snapshot, since: datetime | None) -> bool:
        """Not where it cannot be evaluated. `instance` has every field."""
        if self._holds is None:
            return True
        own = stream.partition("/")[2], stream, instance.state, instance.version, instance.at, since
        context = self._context(instance.state)
        context._approved = instance.approved
        try:
            names = dict(zip(_OF_INSTANCE, own, strict=True)) | self._given
            return self._holds(instance.data, names, context) is True
        except Exception:
            return False

    def admits(self, state: str) -> bool:
        """Whether an instance in that state could match."""
        names, context = {"state": state} | self._given, self._context(state)
        try:
            return all(test({}, names, context) for test in self._of_state)
        except Exception:
            return False

    def _reads(self, node: ast.expr) -> set[str]:
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        return names & {*self._own, "data", "in_state", "approved"}

    def _learn_from(self, test: ast.expr) -> None:
        # Whatever cannot be worked out here narrows nothing.
        with suppress(Exception):
            if self._reads(test) <= {"state", "in_state"}:
                self._of_state.append(self._compiled(source_of(test, self._where)))
                return
            match test:
                case ast.Compare(left, ops, others):
                    for op, (one, other) in zip(ops, pairwise([left, *others]), strict=True):
                        self._compared(one, type(op), other)
                case ast.Call(ast.Attribute(subject, "startswith"), [start]):
                    if (name := self._subject(subject)) and type(text := self._value(start)) is str:
                        key = self._key(name, text)
                        self._bound(name, Bounds(key, beyond(key)))

    def _compared(self, left: ast.expr, op: type, right: ast.expr) -> None:
        if self._reads(left) and self._reads(right):
            return
        if name := self._subject(right):
            if op is ast.In and name in ("id", "stream") and type(text := self._value(left)) is str:
                self.parts += [text] * text.isprintable()
            if op in _FLIPPED:
                self._compared(right, _FLIPPED[op], left)
        elif name := self._subject(left):
            value = self._value(right)
            if op is ast.In and isinstance(value, list | tuple):
                self._bound(name, Bounds(among=self._keys(name, value)))
            elif op in _FLIPPED and OTHER not in (keys := self._keys(name, [value])):
                # Values of different kinds cannot be compared, so they do not match.
                low, high = min(keys), max(keys)
                first, last = low[:1], beyond(low[:1])
                ranges: dict[type, tuple[bytes, bytes]]
                ranges = {ast.Lt: (first, high), ast.LtE: (first, high + b"\0")}
                ranges |= {ast.Gt: (low + b"\0", last), ast.GtE: (low, last)}
                among = None if op in ranges else keys
                self._bound(name, Bounds(*ranges.get(op, (low, high + b"\0")), among))

    def _subject(self, node: ast.expr) -> str | None:
        match node:
            case ast.Name("id" | "stream" | "since" | "at" as name) if name in self._own:
                return name
            case ast.Attribute(ast.Name("data"), field) | ast.Subscript(
                ast.Name("data"), ast.Constant(str(field))
            ):
                return f"data.{field}"
        return None

    def _value(self, node: ast.expr) -> Any:
        if self._reads(node):
            raise ValueError("it differs from one instance to the next")
        return self._compiled(source_of(node, self._where))({}, self._given, self._context(""))

    def _keys(self, name: str, values: Iterable[object]) -> frozenset[bytes]:
        """A computed number has two: it meets a float as a float, and a decimal exactly."""
        return frozenset(self._key(name, form) for each in values for form in (each, exact(each)))

    def _key(self, name: str, value: object) -> bytes:
        if isinstance(value, float) and not abs(value) <= sys.float_info.max:
            raise ValueError("it has no digits")
        is_id = name == "id" and isinstance(value, str)
        return sort_key(f"{self._machine.name}/{value}" if is_id else value)

    def _bound(self, name: str, bounds: Bounds) -> None:
        name = "stream" if name == "id" else name
        self.bounds[name] = self.bounds.get(name, Bounds()).both(bounds)


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        for each in node.values:
            yield from _conjuncts(each)
    else:
        yield node


def _checked(params: Mapping[str, Any]) -> Fields:
    if not isinstance(params, Mapping):
        raise BadInput(f'"params" must be a mapping of names to values, not {show(params)}')
    for name in params:
        if not (isinstance(name, str) and name.isidentifier()) or name in (*_RESERVED, "cmd"):
            raise BadInput(f"{show(name)} cannot be the name of a parameter")
    return storable({name: _plain(value) for name, value in params.items()}, '"params"')


def _plain(value: object) -> object:
    """As a typed machine stores it."""
    if isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return value.value if isinstance(value, Enum) else str(value) if type(value) is UUID else value
