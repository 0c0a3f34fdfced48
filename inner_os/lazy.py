"""Names that a package offers, but loads only on first use, so that commands start quickly."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module


def loader(package: str, homes: dict[str, list[str]]) -> Callable[[str], object]:
    """A module's `__getattr__`. `homes` has the names that each module of the package holds."""

    def load(name: str) -> object:
        for module, names in homes.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
