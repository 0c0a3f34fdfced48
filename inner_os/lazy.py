"""Names that a package offers, but loads only on first use, so that commands start quickly."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType


def loader(
    package: str, homes: dict[str, list[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` has the names that each module holds."""

    def load(name: str) -> object:
        for module, names in homes.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    class Package(ModuleType):
        def __setattr__(self, name: str, value: object) -> None:
            # Importing the module `verify` would otherwise hide the function `verify`.
            if not (isinstance(value, ModuleType) and any(name in each for each in homes.values())):
                super().__setattr__(name, value)

    sys.modules[package].__class__ = Package
    return load, lambda: sys.modules[package].__all__


class Module:
    """Stands for a module, and imports it when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, name: str) -> object:
        return getattr(import_module(self.__name), name)
