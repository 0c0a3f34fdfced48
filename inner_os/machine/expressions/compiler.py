"""Conditions and `set` values: a small subset of Python, compiled once to a function.

The user's syntax tree is never compiled. A new one is built from the nodes that are allowed, so
whatever this file does not name cannot run.
"""

from __future__ import annotations

import ast
import math
import re
import warnings
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from inner_os.errors import BadInput
from inner_os.machine.expressions import operations
from inner_os.machine.model import Context
from inner_os.machine.values import Fields
from inner_os.text import show, unknown

Expression = Callable[[Fields, Fields, Context], Any]

MAX_LENGTH = 2000
_CONSTANTS = {"true": True, "false": False, "null": None}
_OF_CONTEXT = (*Context._fields, "now")
_NAMES = ("cmd", "data", *_OF_CONTEXT)
_ASKING = {
    "member": "a group's name in quotes, as in member('finance')",
    "in_state": "a state's name in quotes, as in in_state('shipping/sent')",
    "approved": "a trigger in quotes, as in approved('accept').amount",
}
_SCOPE: dict[str, Any] = {
    "__builtins__": {},
    "exact": operations.exact,
    "negative": operations.negative,
    "part": operations.part,
    "actor": operations.actor,
    "listed": operations.listed,
    "member": Context.member,
    "in_state": Context.in_state,
    "approved": Context._approved_fields,
    "approved_field": lambda fields, name: None if fields is None else fields[name],
    **operations.ARITHMETIC,
    **{f"function_{name}": code for name, code in operations.FUNCTIONS.items()},
    **{f"method_{name}": code for name, code in operations.METHODS.items()},
}


def compile_expression(
    source: str, args: Collection[str], fields: Collection[str] | None
) -> Expression:
    """A function of the data, the arguments and the context, or BadInput. No `fields` is any."""
    if len(source) > MAX_LENGTH:
        raise BadInput(f"an expression is over the limit of {MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            # The brackets let an expression run over several lines.
            parsed = ast.parse(f"({source}\n)", mode="eval").body
            function = ast.parse("lambda data, cmd, context: 0", mode="eval")
            assert isinstance(function.body, ast.Lambda)
            function.body.body = _Builder(args, fields).visit(parsed)
            code = compile(ast.fix_missing_locations(function), "<expression>", "eval")
    except BadInput as error:
        raise BadInput(f"in {show(source)}: {error}") from None
    except (SyntaxError, ValueError) as error:
        why = error.msg if isinstance(error, SyntaxError) else error
        raise BadInput(f"{show(source)} is not an expression: {why}") from None
    except (RecursionError, MemoryError):
        raise BadInput(f"{show(source)} is nested too deeply") from None
    compiled: Expression = eval(code, _SCOPE)
    return compiled


def copied_argument(source: str) -> str | None:
    """NAME, if the whole expression is `cmd.NAME`."""
    found = re.fullmatch(r"cmd\.(\w+)", source, re.ASCII)
    return found[1] if found else None


def _name(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _call(name: str, *args: ast.expr) -> ast.expr:
    return ast.Call(_name(name), list(args), [])


def _is_record(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("cmd", "data")


def _needs_no_rounding(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and not isinstance(node.value, float)


class _Builder(ast.NodeVisitor):
    def __init__(self, args: Collection[str], fields: Collection[str] | None) -> None:
        self.args = args
        self.fields = fields

    def generic_visit(self, node: ast.AST) -> NoReturn:
        raise BadInput(f"{show(ast.unparse(node))} is not allowed in an expression")

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        value = node.value
        finite = isinstance(value, float) and math.isfinite(value)
        if not (finite or value is None or isinstance(value, int | str)):
            self.generic_visit(node)
        return ast.Constant(value)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in _CONSTANTS:
            return ast.Constant(_CONSTANTS[node.id])
        if node.id in _OF_CONTEXT:
            return ast.Attribute(_name("context"), node.id, ast.Load())
        if _is_record(node):
            return _name(node.id)
        choices = [
            *_NAMES,
            *(f"cmd.{a}" for a in self.args),
            *(f"data.{f}" for f in self.fields or ()),
        ]
        raise BadInput(f"{unknown('name', node.id, choices)} (text needs quotes: '{node.id}')")

    def _member(self, record: ast.expr, key: Any) -> ast.expr:
        assert isinstance(record, ast.Name)
        what, known = ("argument", self.args) if record.id == "cmd" else ("field", self.fields)
        if known is not None and key not in known:
            raise BadInput(unknown(what, key, known))
        # `get`, because an optional argument that was left out is null.
        return _call("method_get", _name(record.id), ast.Constant(key))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if _is_record(node.value):
            return self._member(node.value, node.attr)
        if isinstance(node.value, ast.Call) and getattr(node.value.func, "id", "") == "approved":
            if self.fields is not None and node.attr not in self.fields:
                raise BadInput(unknown("field", node.attr, self.fields))
            return _call("approved_field", self.visit(node.value), ast.Constant(node.attr))
        if node.attr.startswith("_"):
            self.generic_visit(node)
        if isinstance(node.value, ast.Name) and node.attr not in operations.PARTS:
            self.visit(node.value)
            raise BadInput(unknown("part of a time", node.attr, operations.PARTS))
        return _call("part", self.visit(node.value), ast.Constant(node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if _is_record(node.value) and isinstance(node.slice, ast.Constant):
            return self._member(node.value, node.slice.value)
        return ast.Subscript(self.visit(node.value), self.visit(node.slice), ast.Load())

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        return ast.Slice(*(end and self.visit(end) for end in (node.lower, node.upper, node.step)))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = node.func
        if node.keywords or not isinstance(callee, ast.Name | ast.Attribute):
            self.generic_visit(node)
        if isinstance(callee, ast.Name) and callee.id in _ASKING:
            match node.args:
                case [ast.Constant(str(name))]:
                    return _call(callee.id, _name("context"), ast.Constant(name))
            raise BadInput(f"{callee.id} takes {_ASKING[callee.id]}")
        if isinstance(callee, ast.Name):
            if callee.id not in operations.FUNCTIONS:
                raise BadInput(unknown("function", callee.id, [*operations.FUNCTIONS, *_ASKING]))
            return _call(f"function_{callee.id}", *map(self.visit, node.args))
        if callee.attr not in operations.METHODS:
            raise BadInput(unknown("method", callee.attr, operations.METHODS))
        return _call(f"method_{callee.attr}", *map(self.visit, [callee.value, *node.args]))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        name = type(node.op).__name__
        if name not in operations.ARITHMETIC:
            self.generic_visit(node)
        return _call(name, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return ast.UnaryOp(ast.Not(), self.visit(node.operand))
        if not isinstance(node.op, ast.USub):
            self.generic_visit(node)
        return _call("negative", self.visit(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return ast.BoolOp(node.op, [self.visit(value) for value in node.values])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.IfExp(self.visit(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        sides = [self.visit(side) for side in (node.left, *node.comparators)]
        for op, right in zip(node.ops, sides[1:], strict=True):
            fixed = isinstance(right, ast.Constant) and isinstance(right.value, bool | None)
            if isinstance(op, ast.Is | ast.IsNot) and not fixed:
                raise BadInput('"is" goes with null, true or false; use == for other values')
        if sum(not _needs_no_rounding(side) for side in sides) > 1:
            sides = [_call("exact", side) for side in sides]
        if all(isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) for op in node.ops):
            for number, side in enumerate((node.left, *node.comparators)):
                if isinstance(side, ast.Name) and side.id == "actor":
                    sides[number] = _call("actor", _name("context"))
            for number, op in enumerate(node.ops, 1):
                given = (node.left, *node.comparators)[number - 1]
                if isinstance(op, ast.In | ast.NotIn) and getattr(given, "id", "") == "actor":
                    sides[number] = _call("listed", sides[number])
        return ast.Compare(sides[0], node.ops, sides[1:])

    def visit_List(self, node: ast.List) -> ast.expr:
        return ast.List([self.visit(item) for item in node.elts], ast.Load())

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        return ast.Tuple([self.visit(item) for item in node.elts], ast.Load())

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        keys = [key and self.visit(key) for key in node.keys]
        return ast.Dict(keys, [self.visit(value) for value in node.values])
