"""The built-in machines, one file each. They hold rules only."""

from __future__ import annotations

from importlib import import_module

from inner_os.machine import Machine

# Each is the `Aggregate` of the same name in the module of the same name.
BUILT_IN = ("backlog", "dimension", "fatigue", "proof", "proposal", "stage")
# Kept for later ones, since users' journals may have any other name.
_OUR_PREFIX = "inner-os."


def is_reserved(name: str) -> bool:
    return name in BUILT_IN or name.startswith(_OUR_PREFIX)


def built_in(name: str) -> Machine | None:
    if name not in BUILT_IN:
        return None
    compiled: Machine = getattr(import_module(f"{__name__}.{name}"), name).compile()
    return compiled
