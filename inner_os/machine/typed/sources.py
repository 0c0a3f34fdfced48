"""A function's syntax tree, and what it reads. Bytecode would differ between Pythons."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from inner_os.machine.parsing import alone_and_quiet

# What does not change a function's meaning, or differs between versions of Python.
_IGNORED = {"ctx", "kind", "type_comment", "type_params", "annotation", "returns", "decorator_list"}
_Function = ast.FunctionDef | ast.Lambda


class Source(NamedTuple):
    """`computed` has the module's names that get their value when it runs, as `{}` or `uuid4()`."""

    tree: _Function | None
    computed: dict[str, ast.expr]


def source_of(function: object) -> Source:
    """Kept from the first call: by a machine's first use, a deploy may have replaced the file."""
    if isinstance(code := getattr(function, "__code__", None), CodeType):
        return _source(code, code.co_filename, getattr(function, "__module__", None))
    return Source(None, {})


def paths_in(node: ast.AST) -> Iterator[tuple[str, ...]]:
    """Each name that is read, with the attributes after it."""
    attributes: list[str] = []
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        node = node.value
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if attributes or isinstance(node, ast.Name):
        yield node.id if isinstance(node, ast.Name) else "", *attributes
    for name, child in ast.iter_fields(node):
        for each in () if name in _IGNORED else child if isinstance(child, list) else [child]:
            if isinstance(each, ast.AST):
                yield from paths_in(each)


def shape(node: object) -> object:
    if isinstance(node, list):
        # Docstrings, and the empty text that Python 3.12 leaves in some f-strings.
        return [shape(each) for each in node if not _is_inert(each)]
    if isinstance(node, ast.Constant):
        return type(node.value).__name__, str(node.value)
    if not isinstance(node, ast.AST):
        return node
    ignored = _IGNORED | {"name"} if isinstance(node, ast.FunctionDef) else _IGNORED
    parts = [
        (k, shape(v)) for k, v in ast.iter_fields(node) if k not in ignored and v not in (None, [])
    ]
    if isinstance(node, ast.JoinedStr):
        parts = [("values", shape([v for v in node.values if getattr(v, "value", None) != ""]))]
    return type(node).__name__, sorted(parts)


def _is_inert(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def names_in(code: CodeType) -> Iterator[tuple[str, ...]]:
    """Without source, as at a prompt, only a function's names and constants can be seen."""
    yield from ((name,) for name in (*code.co_names, *code.co_freevars))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from names_in(inner)


def constants_in(code: CodeType) -> list[object]:
    values = [constants_in(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return [sorted(code.co_names), *values]


@lru_cache(maxsize=1024)
def _source(code: CodeType, filename: str, module: str | None) -> Source:
    linecache.checkcache(filename)
    lines = linecache.getlines(filename, getattr(sys.modules.get(module or ""), "__dict__", None))
    by_line, computed = _parsed("".join(lines))
    spans = [
        ((line, column), (last, end))
        for line, last, column, end in code.co_positions()
        if line and last and column is not None and end
    ]
    found = [
        node
        for node in by_line.get(code.co_firstlineno, ())
        if getattr(node, "name", "<lambda>") == code.co_name
    ]

    # Of several lambdas on a line, the innermost whose body holds most of the code.
    def fit(node: _Function) -> tuple[int, int]:
        body = node.body if isinstance(node, ast.Lambda) else node
        start, stop = (
            (body.lineno, body.col_offset),
            (body.end_lineno or 0, body.end_col_offset or 0),
        )
        return sum(start <= a and b <= stop for a, b in spans), node.col_offset

    return Source(max(found, key=fit, default=None), computed)


@lru_cache(maxsize=16)
def _parsed(source: str) -> tuple[dict[int, list[_Function]], dict[str, ast.expr]]:
    by_line: dict[int, list[_Function]] = {}
    try:
        with alone_and_quiet():
            module = ast.parse(source)
    except SyntaxError:
        return by_line, {}
    for node in ast.walk(module):
        if isinstance(node, _Function):
            first = [node, *getattr(node, "decorator_list", ())]
            by_line.setdefault(min(each.lineno for each in first), []).append(node)
    return by_line, _computed(module)


def _computed(module: ast.Module) -> dict[str, ast.expr]:
    """Those assigned once, with no literal, that the module's own statements leave alone."""
    found: dict[str, ast.expr] = {}
    touched = {n for node in ast.walk(module) if isinstance(node, ast.Global) for n in node.names}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and name not in found and not _has_literal(value):
                    found[name] = value
                    continue
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                continue
            case ast.If(ast.Compare(ast.Name("__name__"))):
                continue
        for node in ast.walk(statement):
            match node:
                case (
                    ast.Name(name, ast.Store())
                    | ast.Subscript(ast.Name(name), _, ast.Store())
                    | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
                ):
                    touched.add(name)
    return {name: value for name, value in found.items() if name not in touched}


def _has_literal(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Constant) for each in ast.walk(node))
