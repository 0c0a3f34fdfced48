"""Conditions and `set` values: a small subset of Python, compiled once to a function.

The user's syntax tree is never compiled. A new one is built from the nodes that are allowed, so
whatever this file does not name cannot run.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any, NoReturn

from inner_os.errors import BadInput
from inner_os.machine.expressions import comparisons, operations
from inner_os.machine.expressions.numbers import Written, written
from inner_os.machine.model import Context
from inner_os.machine.parsing import alone_and_quiet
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
# By a sign of it in Python's message, why a text cannot be parsed.
_UNREADABLE = {
    "unterminated|unicode": "a quote is not closed, or a backslash in it is wrong",
    "too many nested": "it is nested too deeply",
    "never closed|unmatched|does not match": "its brackets do not match",
    "'=='|assign": "to compare, write ==",
    "'else'": 'a choice is written "a if b else c"',
    "leading zeros": "a number cannot start with 0; a date is written date('2026-01-31')",
    "invalid .*character|null bytes": "it has a character that belongs only within quotes",
}
_SCOPE: dict[str, Any] = {
    **{each.__name__: each for each in (Exception, type, str, int, bool)},
    "field": dict.get,
    "actor": comparisons.actor,
    "member": Context.member,
    "in_state": Context.in_state,
    "approved": Context._approved_fields,
}
_QUICK_SCOPE = _SCOPE | operations.OPERATIONS
_FOLDED = {
    *operations.ARITHMETIC,
    "negative",
    "function_days",
    "function_hours",
    "function_minutes",
}
_EQUALITIES = ast.Eq, ast.NotEq, ast.Is, ast.IsNot
_OPPOSITES: dict[type, type[ast.cmpop]] = {ast.NotEq: ast.Eq, ast.NotIn: ast.In, ast.IsNot: ast.Is}
_PLAIN_FORM = """
def expression(data, cmd, context):
    return ...
"""
# What fails is run again, by operations that can say why. So is what `verify` retries.
_QUICK_FORM = """
def expression(data, cmd, context):
    try:
        if {}:
            return ...
    except Exception:
        pass
    return again(data, cmd, context)
"""
_IS_STRICT = "(world := context._world) is None or world.strict"


def compile_expression(
    source: str, args: Collection[str], fields: Collection[str] | None
) -> Expression:
    """A function of the data, the arguments and the context, or BadInput. No `fields` is any.

    Where the function fails, it raises TypeError or ValueError with a message for the user.
    """
    if len(source) > MAX_LENGTH:
        raise BadInput(f"an expression is over the limit of {MAX_LENGTH} characters")
    others: dict[bool, Expression] = {}

    def again(data: Fields, cmd: Fields, context: Context) -> Any:
        is_strict = context._world is None or context._world.strict
        if is_strict not in others:
            builder = Builder if is_strict else _FirstReleaseBuilder
            others[is_strict] = builder(source, args, fields).function()
        return others[is_strict](data, cmd, context)

    return _QuickBuilder(source, args, fields).function(again=again)


def copied_argument(source: str) -> str | None:
    """NAME, if the whole expression is `cmd.NAME`."""
    found = re.fullmatch(r"cmd\.(\w+)", source, re.ASCII)
    return found[1] if found else None


def _first_return(node: Any) -> ast.Return:
    return node if isinstance(node, ast.Return) else _first_return(node.body[0])


def _name(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _call(name: str, *args: ast.expr) -> ast.expr:
    return ast.Call(_name(name), list(args), [])


def _is_record(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("cmd", "data")


def _id(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _why_unreadable(error: Exception) -> str:
    said = str(error)
    for sign, why in _UNREADABLE.items():
        if re.search(sign, said):
            return why
    return "a value, an operator or a comma is missing or out of place; text needs quotes"


def _not(node: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), node)


class Builder(ast.NodeVisitor):
    """Each operation is a call, which says in words why it failed."""

    def __init__(self, source: str, args: Collection[str], fields: Collection[str] | None) -> None:
        self.source, self.args, self.fields = source, args, fields
        # The brackets let an expression run over several lines.
        self.text = f"({source}\n)"
        self.constants: dict[str, Any] = {}
        self.locals = 0

    def scope(self) -> dict[str, Any]:
        from inner_os.machine.expressions.messages import WORDED

        return _SCOPE | WORDED

    def form(self, body: ast.expr) -> str:
        return _PLAIN_FORM

    def function(self, **names: Any) -> Expression:
        source = show(self.source)
        try:
            with alone_and_quiet():
                body = self.visit(ast.parse(self.text, mode="eval").body)
                module = ast.parse(self.form(body))
                _first_return(module).value = ast.fix_missing_locations(body)
                code = compile(module, "<expression>", "exec")
        except BadInput as error:
            raise BadInput(f"in {source}: {error}") from None
        except (SyntaxError, ValueError) as error:
            raise BadInput(f"{source} is not an expression: {_why_unreadable(error)}") from None
        except (RecursionError, MemoryError):
            raise BadInput(f"{source} is nested too deeply") from None
        names |= self.constants | {"__builtins__": self.scope()}
        exec(code, names)
        compiled: Expression = names["expression"]
        return compiled

    def _kept(self, node: ast.expr) -> tuple[ast.expr, ast.expr]:
        """For a value that is used twice: its first use, and any later one."""
        self.locals += 1
        name = f"kept{self.locals}"
        return ast.NamedExpr(ast.Name(name, ast.Store()), node), _name(name)

    def _constant(self, value: Any) -> ast.expr:
        if type(value) is int:
            return ast.Constant(value)
        self.constants[name := f"constant{len(self.constants)}"] = value
        return _name(name)

    def _calculated(self, name: str, *operands: ast.expr) -> ast.expr:
        return _call(name, *operands)

    def generic_visit(self, node: ast.AST) -> NoReturn:
        raise BadInput(f"{show(ast.unparse(node))} is not allowed in an expression")

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        value = node.value
        finite = isinstance(value, float) and math.isfinite(value)
        if not (finite or value is None or isinstance(value, int | str)):
            self.generic_visit(node)
        return self._float(node, value) if isinstance(value, float) else ast.Constant(value)

    def _float(self, node: ast.Constant, value: float) -> ast.expr:
        # A float holds 15 digits for certain. Past them, only the text has the number.
        is_long = value and (node.end_col_offset or 0) - node.col_offset > 15
        spelt = ast.get_source_segment(self.text, node) if is_long else None
        return self._constant(written(Decimal(spelt or repr(value)).as_integer_ratio()))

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
        # An optional argument that was left out is null.
        return _call("field", _name(record.id), ast.Constant(key))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if _is_record(node.value):
            return self._member(node.value, node.attr)
        if isinstance(node.value, ast.Call) and _id(node.value.func) == "approved":
            if self.fields is not None and node.attr not in self.fields:
                raise BadInput(unknown("field", node.attr, self.fields))
            return _call("approved_field", self.visit(node.value), ast.Constant(node.attr))
        if node.attr.startswith("_"):
            self.generic_visit(node)
        if isinstance(node.value, ast.Name) and node.attr not in operations.PARTS:
            self.visit(node.value)
            if node.attr in operations.METHODS:
                raise BadInput(f"{show(node.attr)} is a method; write {ast.unparse(node)}()")
            raise BadInput(unknown("part of a time", node.attr, operations.PARTS))
        return _call("part", self.visit(node.value), ast.Constant(node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if _is_record(node.value) and isinstance(node.slice, ast.Constant):
            return self._member(node.value, node.slice.value)
        return self._item(self.visit(node.value), self.visit(node.slice))

    def _item(self, value: ast.expr, key: ast.expr) -> ast.expr:
        return _call("item", value, key)

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        ends = (
            self.visit(end or ast.Constant(None)) for end in (node.lower, node.upper, node.step)
        )
        return _call("slice", *ends)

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
            return self._calculated(f"function_{callee.id}", *map(self.visit, node.args))
        if callee.attr not in operations.METHODS:
            raise BadInput(unknown("method", callee.attr, operations.METHODS))
        return _call(f"method_{callee.attr}", *map(self.visit, [callee.value, *node.args]))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        name = type(node.op).__name__
        if name not in operations.ARITHMETIC:
            self.generic_visit(node)
        return self._calculated(name, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return _not(self.visit(node.operand))
        if not isinstance(node.op, ast.USub):
            self.generic_visit(node)
        return self._calculated("negative", self.visit(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return ast.BoolOp(node.op, [self.visit(value) for value in node.values])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.IfExp(self.visit(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        given = [node.left, *node.comparators]
        by_person = all(isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) for op in node.ops)
        sides = [
            _call("actor", _name("context"))
            if by_person and self.is_actor(side)
            else self.visit(side)
            for side in given
        ]
        tests, left = list[ast.expr](), sides[0]
        for number, op in enumerate(node.ops, 1):
            right = again = sides[number]
            if number < len(node.ops) and not isinstance(right, ast.Constant):
                right, again = self._kept(right)
            is_truth = isinstance(right, ast.Constant) and isinstance(right.value, bool | None)
            if isinstance(op, ast.Is | ast.IsNot) and not is_truth:
                raise BadInput('"is" goes with null, true or false; use == for other values')
            if isinstance(op, _EQUALITIES) and self._asks_if_unset(left, right):
                tests.append(ast.Compare(left, [op], [right]))
            elif opposite := _OPPOSITES.get(type(op)):
                tests.append(_not(self._comparison(opposite(), left, right)))
            else:
                tests.append(self._comparison(op, left, right))
            left = again
        return ast.BoolOp(ast.And(), tests) if tests[1:] else tests[0]

    def is_actor(self, node: ast.expr) -> bool:
        return _id(node) == "actor"

    def _asks_if_unset(self, *sides: ast.expr) -> bool:
        """A field that starts as '' or 0 may be compared with that, whatever it has become."""
        for pair in (sides, sides[::-1]):
            match pair:
                case _, ast.Constant(None):
                    return True
                case (
                    ast.Call(ast.Name("field"), [ast.Name("data"), ast.Constant(name)]),
                    ast.Constant(value),
                ) if isinstance(self.fields, dict) and self.fields[name] == value:
                    # Not '2026-01-31', which is meant as a date.
                    return not (isinstance(value, str) and value[:1].isdigit())
        return False

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> ast.expr:
        return _call(type(op).__name__, left, right)

    def visit_List(self, node: ast.List) -> ast.expr:
        return ast.List([self.visit(item) for item in node.elts], ast.Load())

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        return ast.Tuple([self.visit(item) for item in node.elts], ast.Load())

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        keys = [self.visit(key or self.generic_visit(node)) for key in node.keys]
        values = [self.visit(value) for value in node.values]
        if all(isinstance(key, ast.Constant) for key in keys):
            return ast.Dict(keys, values)
        return _call("mapping", *(part for pair in zip(keys, values, strict=True) for part in pair))


class _QuickBuilder(Builder):
    """It leaves to Python what Python gets right or fails at, and works out constants once."""

    def __init__(self, source: str, args: Collection[str], fields: Collection[str] | None) -> None:
        super().__init__(source, args, fields)
        # Whether the first release could have given another result, and not only a failure.
        self.differs = False

    def scope(self) -> dict[str, Any]:
        return _QUICK_SCOPE

    def form(self, body: ast.expr) -> str:
        return _QUICK_FORM.format(_IS_STRICT if self.differs or self.constants else True)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.differs |= "actor" in map(_id, (node.left, *node.comparators))
        return super().visit_Compare(node)

    def _item(self, value: ast.expr, key: ast.expr) -> ast.expr:
        return ast.Subscript(value, key, ast.Load())

    def _calculated(self, name: str, *operands: ast.expr) -> ast.expr:
        values = [
            each.value if isinstance(each, ast.Constant) else self.constants.get(_id(each))
            for each in operands
        ]
        if name in _FOLDED and all(type(each) in (int, Written) for each in values):
            with suppress(ArithmeticError, TypeError):
                return self._constant(operations.OPERATIONS[name](*values))
        if name.startswith("function_"):
            self.differs |= name.removeprefix("function_") in (
                "max",
                "min",
                "round",
                "sum",
                "decimal",
            )
        else:
            # With a whole number, only a division can give what the first release's did not.
            self.differs |= name == "Div" or int not in map(type, values)
        return _call(name, *operands)

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> ast.expr:
        call = super()._comparison
        if isinstance(op, ast.In):
            listed = right.elts if isinstance(right, ast.List | ast.Tuple) else []
        elif isinstance(op, ast.Eq):
            listed = [right]
        elif isinstance(op, ast.Is):
            listed = []
        else:
            if isinstance(left, ast.Constant) or isinstance(right, ast.Constant):
                return ast.Compare(left, [op], [right])
            listed = []
        types = {type(each.value) if isinstance(each, ast.Constant) else None for each in listed}
        kind = types.pop() if len(types) == 1 else None
        if kind is None or kind not in (str, int, bool):
            self.differs = True
            return call(op, left, right)
        is_actor = isinstance(left, ast.Call) and _id(left.func) == "actor"
        if kind is str and (is_actor or getattr(left, "attr", "") == "state"):
            return ast.Compare(left, [op], [right])
        first, again = self._kept(left)
        is_other = ast.Compare(_call("type", again), [ast.IsNot()], [_name(kind.__name__)])
        otherwise = ast.BoolOp(ast.And(), [is_other, call(op, again, right)])
        return ast.BoolOp(ast.Or(), [ast.Compare(first, [op], [right]), otherwise])


class _FirstReleaseBuilder(Builder):
    """Floats in binary, times by their zone's clock, and any two values may be compared."""

    def scope(self) -> dict[str, Any]:
        from inner_os.machine.expressions.first_release import FIRST_OPERATIONS

        return _SCOPE | FIRST_OPERATIONS

    def _float(self, node: ast.Constant, value: float) -> ast.expr:
        return ast.Constant(value)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        given = [node.left, *node.comparators]
        sides = [self.visit(side) for side in given]
        whole = [s for s in sides if isinstance(s, ast.Constant) and type(s.value) is not float]
        if len(sides) - len(whole) > 1:
            sides = [_call("comparable", side) for side in sides]
        return ast.Compare(sides[0], node.ops, sides[1:])
