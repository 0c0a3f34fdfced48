"""Digests of a typed machine's code, so that editing a rule is a new revision.

They are of syntax trees, not of bytecode, which differs between versions of Python.
"""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache, partial
from hashlib import sha256
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, get_args, get_origin
from uuid import UUID

from inner_os.machine.typed.aggregate import is_record
from inner_os.machine.typed.conversion import fields_of

_PLAIN = (str, bytes, int, float, Decimal, Fraction, date, time, timedelta, UUID, range, type(None))
# What does not change a function's meaning, or differs between versions of Python.
_IGNORED = {"ctx", "kind", "type_comment", "type_params", "annotation", "returns", "decorator_list"}
_MISSING = object()
_Function = ast.FunctionDef | ast.Lambda


def fingerprint(functions: Iterable[object], classes: Iterable[type] = ()) -> str:
    """Of functions, the plain constants and own helpers that they read, and `classes`' methods."""
    walk = _Walk(tuple(classes))
    return _digest([walk.value(function, None) for function in functions])


def schema(kind: type) -> dict[str, str]:
    """A digest of what each field of a class accepts. That of "" is of the class's own checks."""
    walk = _Walk(())
    return {name: _digest(part)[:12] for name, part in walk.fields(kind).items()}


def remember_source(function: object) -> None:
    """Read it now: by its first use, a deploy may have replaced the file."""
    if isinstance(code := getattr(function, "__code__", None), CodeType):
        _tree(code, code.co_filename, getattr(function, "__module__", None))


def _digest(description: object) -> str:
    return sha256(ascii(description).encode()).hexdigest()[:32]


class _Walk:
    def __init__(self, classes: tuple[type, ...]) -> None:
        self._classes = classes
        self._open: set[int] = set()

    def value(self, value: Any, reader: FunctionType | None) -> object:
        """A description, or None for what is neither a constant nor the application's code."""
        if isinstance(value, Enum):
            return value.name, self.value(value.value, reader)
        if isinstance(value, _PLAIN):
            return type(value).__name__, str(value)
        if id(value) in self._open:
            return None
        self._open.add(id(value))
        try:
            return self._compound(value, reader)
        finally:
            self._open.discard(id(value))

    def _compound(self, value: Any, reader: FunctionType | None) -> object:
        each = partial(self.value, reader=reader)
        if isinstance(value, list | tuple):
            return list(map(each, value))
        if isinstance(value, Set):
            return sorted(map(each, value), key=ascii)
        # Not any Mapping: os.environ differs from host to host.
        if isinstance(value, dict):
            return sorted(((each(k), each(v)) for k, v in value.items()), key=ascii)
        if isinstance(value, re.Pattern):
            return value.pattern, value.flags
        if isinstance(value, partial):
            return each(value.func), each(value.args), each(value.keywords)
        if isinstance(value, property):
            return each(value.fget)
        if isinstance(value, MethodType):
            return self._function(value.__func__, reader, value.__self__)
        if isinstance(value, FunctionType):
            return self._function(value, reader, None)
        if isinstance(value, type | ModuleType):
            return None
        if wrapped := getattr(value, "__wrapped__", None):
            return each(wrapped)
        if isinstance(call := inspect.getattr_static(type(value), "__call__", None), FunctionType):
            return self._function(call, reader, value)
        return None

    def _function(self, function: Any, reader: FunctionType | None, owner: object) -> object:
        if not isinstance(function, FunctionType) or (reader and not _is_own(function, reader)):
            return self.value(getattr(function, "__wrapped__", None), reader)
        code = function.__code__
        scope = dict(function.__globals__)
        scope |= inspect.getclosurevars(function).nonlocals
        if owner is not None and code.co_argcount:
            scope[code.co_varnames[0]] = owner
        tree = _tree(code, code.co_filename, function.__module__)
        paths = set(_paths(tree) if tree else _names(code))
        local = {*code.co_varnames, *code.co_cellvars} - {*code.co_varnames[: owner is not None]}
        found = [(path, _resolve(scope, path)) for path in paths if path[0] not in local]
        # `order.is_large()`: a method or a constant of the data's class, or of a command's.
        attributes = {name for path in paths for name in path[1:]}
        for kind in self._classes:
            own = attributes - fields_of(kind).keys()
            found += [(("", name), inspect.getattr_static(kind, name, _MISSING)) for name in own]
        read = [
            (path, self.value(value, function)) for path, value in found if value is not _MISSING
        ]
        defaults = self.value([function.__defaults__, function.__kwdefaults__], function)
        body = _shape(tree) if tree else self.value(_constants(code), function)
        return body, defaults, sorted((each for each in read if each[1] is not None), key=ascii)

    def fields(self, kind: type) -> dict[str, object]:
        checks = [getattr(kind, name, None) for name in ("__attrs_post_init__", "__post_init__")]
        described: dict[str, object] = {"": self.value(checks, None)}
        for name, field in fields_of(kind).items():
            described[name] = self._type(field.type), [self._check(c) for c in field.checks]
        return described

    def _check(self, check: object) -> object:
        # attrs' own validators are objects whose text shows their bounds.
        is_attrs = type(check).__module__.startswith("attr")
        return re.sub(" at 0x[0-9a-f]+", "", repr(check)) if is_attrs else self.value(check, None)

    def _type(self, kind: Any) -> object:
        if isinstance(kind, type) and issubclass(kind, Enum):
            return [self.value(member.value, None) for member in kind]
        if isinstance(kind, type) and is_record(kind) and id(kind) not in self._open:
            self._open.add(id(kind))
            return self.fields(kind)
        name = getattr(get_origin(kind) or kind, "__name__", None) or self.value(kind, None)
        return "Union" if name == "UnionType" else name, list(map(self._type, get_args(kind)))


def _is_own(function: FunctionType, reader: FunctionType) -> bool:
    """Whether a helper is the application's. A library's would change with its upgrades."""
    packages = [str(each.__module__).partition(".")[0] for each in (function, reader)]
    if packages[0] == packages[1]:
        return True
    is_library = re.search(r"[/\\](site|dist)-packages[/\\]", function.__code__.co_filename)
    return not is_library and packages[0] not in (*sys.stdlib_module_names, "inner_os")


def _resolve(scope: Mapping[str, object], path: tuple[str, ...]) -> object:
    """The value of `settings.LIMIT`. Of `LIMIT.quantize`, that of `LIMIT`."""
    value = scope.get(path[0], _MISSING)
    for name in path[1:]:
        if value is _MISSING or isinstance(
            value, (*_PLAIN, Enum, list, tuple, Set, dict, re.Pattern)
        ):
            break
        value = getattr(value, name, _MISSING)
    return value


def _paths(node: ast.AST) -> Iterator[tuple[str, ...]]:
    """Each name that is read, with the attributes after it."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if attributes or isinstance(node, ast.Name):
        yield node.id if isinstance(node, ast.Name) else "", *attributes
    for name, child in ast.iter_fields(node):
        for each in () if name in _IGNORED else child if isinstance(child, list) else [child]:
            if isinstance(each, ast.AST):
                yield from _paths(each)


def _shape(node: object) -> object:
    if isinstance(node, list):
        # Docstrings, and the empty text that Python 3.12 leaves in some f-strings.
        return [_shape(each) for each in node if not _is_inert(each)]
    if isinstance(node, ast.Constant):
        return type(node.value).__name__, str(node.value)
    if not isinstance(node, ast.AST):
        return node
    ignored = _IGNORED | {"name"} if isinstance(node, ast.FunctionDef) else _IGNORED
    parts = [
        (k, _shape(v)) for k, v in ast.iter_fields(node) if k not in ignored and v not in (None, [])
    ]
    if isinstance(node, ast.JoinedStr):
        parts = [("values", _shape([v for v in node.values if getattr(v, "value", None) != ""]))]
    return type(node).__name__, sorted(parts)


def _is_inert(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _names(code: CodeType) -> Iterator[tuple[str, ...]]:
    """Without source, as at a prompt, only a function's names and constants can be seen."""
    yield from ((name,) for name in (*code.co_names, *code.co_freevars))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _constants(code: CodeType) -> list[object]:
    values = [_constants(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return [sorted(code.co_names), *values]


@lru_cache(maxsize=1024)
def _tree(code: CodeType, filename: str, module: str | None) -> _Function | None:
    linecache.checkcache(filename)
    lines = linecache.getlines(filename, getattr(sys.modules.get(module or ""), "__dict__", None))
    spans = [
        ((line, column), (last, end))
        for line, last, column, end in code.co_positions()
        if line and last and column is not None and end
    ]
    found = [
        node
        for node in _functions_by_line("".join(lines)).get(code.co_firstlineno, ())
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

    return max(found, key=fit, default=None)


@lru_cache(maxsize=16)
def _functions_by_line(source: str) -> dict[int, list[_Function]]:
    found: dict[int, list[_Function]] = {}
    try:
        module = ast.parse(source)
    except SyntaxError:
        return found
    for node in ast.walk(module):
        if isinstance(node, _Function):
            first = [node, *getattr(node, "decorator_list", ())]
            found.setdefault(min(each.lineno for each in first), []).append(node)
    return found
