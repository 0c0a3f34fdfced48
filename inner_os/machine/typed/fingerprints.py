"""Digests of a typed machine's code, so that editing a rule is a new revision.

Journals store them, so the same code must give the same digest in every release.
"""

from __future__ import annotations

import ast
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, partial
from hashlib import sha256
from importlib.util import find_spec
from types import (
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, get_args, get_origin
from uuid import UUID

import attrs

from inner_os.machine.times import real_class
from inner_os.machine.typed import sources
from inner_os.machine.typed.aggregate import is_record
from inner_os.machine.typed.conversion import fields_of

_PLAIN = (str, bytes, int, float, Decimal, Fraction, date, time, timedelta, UUID, range, type(None))
# Not any Mapping: os.environ differs from host to host.
_VALUES = (*_PLAIN, list, tuple, Set, dict, MappingProxyType, re.Pattern)
_CHECKS = ("__attrs_post_init__", "__post_init__")
# Methods that run without being named.
_IMPLIED = {*_CHECKS, "__init__", "__call__", "__getitem__", "__contains__", "__bool__"}
_IMPLIED |= {f"__{name}__" for name in ("lt", "le", "gt", "ge", "eq", "add", "sub", "mul")}
_MISSING = object()


def fingerprint(functions: Iterable[object], classes: Iterable[type] = ()) -> str:
    """Of functions, and of the constants and the application's code that they can reach."""
    functions, classes = list(functions), list(classes)
    walk = _Walk([*functions, *classes])
    checks = [walk.checks(kind) for kind in classes]
    return _digest([walk.value(functions), checks, walk.attributes()])


def schema(kind: type) -> dict[str, str]:
    """A digest of what each field of a class accepts. That of "" is of the class's own checks."""
    return {name: _digest(part)[:12] for name, part in _Walk([kind]).fields(kind).items()}


def _digest(description: object) -> str:
    return sha256(ascii(description).encode()).hexdigest()[:32]


@attrs.frozen
class _Frozen:
    """attrs gives every frozen class the same `__setattr__`, and has no other sign of one."""


class _Walk:
    """Describes values as nested lists. It runs no property, whose value could vary."""

    def __init__(self, roots: Iterable[object]) -> None:
        # A decorated guard's package is that of the function inside.
        inner = (inspect.unwrap(each) if type(each) is FunctionType else each for each in roots)
        self._packages = set(map(_package, inner)) - {"inner_os", *sys.stdlib_module_names}
        self._open: set[int] = set()
        # `x.limit` could be of any object that the code has reached, so each is asked for it.
        self._owners: dict[int, object] = {}
        self._names = set(_IMPLIED)

    def value(self, value: Any) -> object:
        """None for what is neither a constant nor the application's code."""
        # By its type: `isinstance` would wake a lazy proxy.
        kind = type(value)
        self._reach(kind)
        if issubclass(kind, Enum):
            return value.name, self.value(value.value)
        if issubclass(kind, _PLAIN):
            return real_class(kind).__name__, str(value)
        if id(value) in self._open:
            return None
        self._open.add(id(value))
        try:
            return self._compound(value, kind)
        finally:
            self._open.discard(id(value))

    def _compound(self, value: Any, kind: type) -> object:
        if issubclass(kind, list | tuple):
            return list(map(self.value, value))
        if issubclass(kind, set | frozenset):
            return sorted(map(self.value, value), key=ascii)
        if issubclass(kind, dict | MappingProxyType):
            return sorted(map(self.value, list(value.items())), key=ascii)
        if kind is re.Pattern:
            return value.pattern, value.flags
        if kind is partial:
            return self.value([value.func, value.args, value.keywords])
        if kind is MethodType:
            return self.value([value.__func__, value.__self__])
        if issubclass(kind, property | cached_property | classmethod | staticmethod):
            inner = (getattr(value, name, None) for name in ("fget", "func", "__func__"))
            return self.value(next(filter(None, inner), None))
        if kind is FunctionType and self._is_own(value):
            return self._function(value)
        if (wrapped := _attribute(value, "__wrapped__")) is not _MISSING:
            return self.value(wrapped)
        if _is_frozen(kind):
            names = getattr(kind, "__dataclass_fields__", None) or _attrs_fields(kind)
            return self.value([_attribute(value, name) for name in names])
        self._reach(value)
        return None

    def _reach(self, owner: object) -> None:
        is_namespace = issubclass(type(owner), type | ModuleType)
        if type(owner) is SimpleNamespace or self._is_own(owner if is_namespace else type(owner)):
            self._owners.setdefault(id(owner), owner)

    def _is_own(self, code: Any) -> bool:
        """Whether it is the application's. A library's would change with its upgrades."""
        if (package := _package(code)) in self._packages:
            return True
        if package in sys.stdlib_module_names or package == "inner_os":
            return False
        name = _module(code) if type(code) is FunctionType else getattr(code, "__module__", "")
        home = code if type(code) is ModuleType else sys.modules.get(name)
        return not _is_installed(getattr(home, "__file__", None))

    def _function(self, function: FunctionType) -> object:
        code, (tree, computed) = function.__code__, sources.source_of(function)
        defaults = self.value([function.__defaults__, function.__kwdefaults__])
        if function.__name__ in _IMPLIED and (not tree or code.co_filename.startswith("<")):
            # attrs or dataclasses wrote it.
            return defaults if function.__name__ == "__init__" else None
        local = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        scope = {k: v for k, v in function.__globals__.items() if k not in local}
        computed = {
            name: how
            for name, how in computed.items()
            if issubclass(type(scope.get(name, _MISSING)), _VALUES)
        }
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                scope[name] = cell.cell_contents
        if tree is None:
            read = self._read(sources.names_in(code), scope, computed)
            return self.value(sources.constants_in(code)), defaults, read
        scope |= _imported(tree, function)
        return sources.shape(tree), defaults, self._read(sources.paths_in(tree), scope, computed)

    def _read(
        self,
        paths: Iterable[tuple[str, ...]],
        scope: Mapping[str, object],
        computed: Mapping[str, ast.expr],
    ) -> list[object]:
        read: list[object] = []
        for path in sorted(set(paths)):
            self._names.update(path[1:])
            if how := computed.get(path[0]):
                rest = {name: each for name, each in computed.items() if name != path[0]}
                read.append(
                    (path, sources.shape(how), self._read(sources.paths_in(how), scope, rest))
                )
            elif (described := self.value(self._resolve(scope, path))) is not None:
                read.append((path, described))
        return read

    def _resolve(self, scope: Mapping[str, object], path: tuple[str, ...]) -> object:
        """The value of `settings.LIMIT`. Of `LIMIT.quantize`, that of `LIMIT`."""
        value = scope.get(path[0], _MISSING)
        for name in path[1:]:
            kind = type(value)
            if value is _MISSING or issubclass(kind, (*_VALUES, Enum)) or _is_frozen(kind):
                break
            if kind is ModuleType and _package(value) in sys.stdlib_module_names:
                return _MISSING
            owner, value = value, _attribute(value, name)
            if kind is not ModuleType and not issubclass(type(value), _VALUES):
                # A method reads more of its object.
                self._reach(owner)
        return value

    def attributes(self) -> list[object]:
        """Of the objects reached so far, and of those that this reaches in turn."""
        found: dict[tuple[int, str], object] = {}
        while due := [
            (key, name)
            for key in self._owners
            for name in sorted(self._names)
            if (key, name) not in found
        ]:
            for key, name in due:
                value = _attribute(self._owners[key], name)
                found[key, name] = None if value is _MISSING else self.value(value)
        # Instances by number, so that swapping two limits shows. Classes may be renamed.
        instances = [k for k, it in self._owners.items() if not issubclass(type(it), type)]
        described = {
            ascii((instances.index(key) if key in instances else None, name, value))
            for (key, name), value in found.items()
            if value is not None
        }
        return [*sorted(described)]

    def checks(self, kind: type) -> object:
        """Its validators, which refuse as guards do. This reaches its fields' classes too."""
        self.fields(kind)
        return [
            self._check(check)
            for field in fields_of(kind).values()
            for check in field.checks
            if check
        ]

    def fields(self, kind: type) -> dict[str, object]:
        self._reach(kind)
        described: dict[str, object] = {"": self.value([getattr(kind, n, None) for n in _CHECKS])}
        for name, field in fields_of(kind).items():
            described[name] = self._type(field.type), [self._check(c) for c in field.checks]
        return described

    def _check(self, check: object) -> object:
        # Only the bounds of attrs' own validators: their layout changes with its versions.
        return sorted({ascii(self.value(each)) for each in _leaves(check)})

    def _type(self, kind: Any) -> object:
        if isinstance(kind, type) and issubclass(kind, Enum):
            self._reach(kind)
            return sorted((self.value(member.value) for member in kind), key=ascii)
        if isinstance(kind, type) and is_record(kind) and id(kind) not in self._open:
            self._open.add(id(kind))
            return self.fields(kind)
        name = getattr(get_origin(kind) or real_class(kind), "__name__", None) or self.value(kind)
        return "Union" if name == "UnionType" else name, list(map(self._type, get_args(kind)))


def _module(code: Any) -> str:
    if type(code) is FunctionType:
        # Its `__module__` can be set: attrs sets that of `evolve` to each new class's.
        return str(code.__globals__.get("__name__", code.__module__))
    return str(code.__name__ if type(code) is ModuleType else _attribute(code, "__module__"))


def _package(code: Any) -> str:
    return _module(code).partition(".")[0]


def _is_installed(path: str | None) -> bool:
    return re.search(r"[/\\](site|dist)-packages[/\\]", path or "") is not None


def _attrs_fields(kind: type) -> list[str]:
    return [each.name for each in getattr(kind, "__attrs_attrs__", ())]


def _is_frozen(kind: type) -> bool:
    if parameters := getattr(kind, "__dataclass_params__", None):
        return bool(parameters.frozen)
    return attrs.has(kind) and kind.__setattr__ is _Frozen.__setattr__


def _leaves(check: object) -> Iterator[object]:
    if isinstance(check, list | tuple | Set):
        for each in check:
            yield from _leaves(each)
    elif type(check).__module__.startswith("attr."):
        yield type(check).__name__
        yield from _leaves([getattr(check, name) for name in _attrs_fields(type(check))])
    else:
        yield check


def _attribute(owner: object, name: str) -> object:
    found = inspect.getattr_static(owner, name, _MISSING)
    is_slot = type(found) is MemberDescriptorType and not issubclass(type(owner), type)
    # Only a proxy can tell a setting, such as Django's. It may not be configured.
    if is_slot or (found is _MISSING and name.isupper()):
        try:
            return getattr(owner, name)
        except Exception:
            return _MISSING
    return found


def _imported(tree: ast.AST, function: FunctionType) -> dict[str, object]:
    """What a function imports for itself. It is imported now, unless it is a library."""
    scope: dict[str, object] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Import([ast.alias(str(name)), *_]) | ast.ImportFrom(str(name), _, 0):
                top = name.partition(".")[0]
            case ast.ImportFrom():
                top = _package(function)
            case _:
                continue
        with suppress(ImportError, ValueError):
            if top == _package(function) or not _is_installed(
                getattr(find_spec(top), "origin", "")
            ):
                exec(ast.unparse(node), function.__globals__, scope)
    return scope
