"""The built-in machines, one file each. They hold rules only."""

from __future__ import annotations

from functools import cache
from hashlib import sha256
from importlib import import_module

from inner_os.machine import Machine
from inner_os.machine.values import canonical

GROUP = "inner-os.group"
# Each is the `Aggregate` of the same name, less our prefix, in the module of that name.
BUILT_IN = ("backlog", "dimension", "fatigue", "proof", "proposal", "stage", GROUP)
# The `shape` of each version before the present one, oldest first.
EARLIER_SHAPES: dict[str, tuple[str, ...]] = {"fatigue": ("e791938fb08de1b0b331541c6918cb2f",)}
# Personal now, but not at first. That never changes in a journal, so each has a `plain_NAME` too.
_ONCE_PLAIN = ("fatigue",)
# Kept for later ones, since users' journals may have any other name.
_OUR_PREFIX = "inner-os."


def is_reserved(name: str) -> bool:
    return name in BUILT_IN or name.startswith(_OUR_PREFIX)


def built_in(name: str, stored: Machine | None = None) -> Machine | None:
    """The present version: for a journal that has `stored`, the one that can replace it."""
    if name in _ONCE_PLAIN and stored and not stored.spec.personal:
        return _compiled(name, "plain_")
    return _compiled(name) if name in BUILT_IN else None


@cache
def _compiled(name: str, form: str = "") -> Machine:
    short = name.removeprefix(_OUR_PREFIX)
    compiled: Machine = getattr(import_module(f"{__name__}.{short}"), form + short).compile()
    return compiled


def shape(machine: Machine) -> str:
    """A digest of a definition. The names of its guards are left out, so they can change."""
    steps = [
        stored | {"conditions": len(spec.conditions)}
        for stored, spec in zip(
            machine.definition["transitions"], machine.spec.transitions, strict=True
        )
    ]
    return sha256(canonical(machine.definition | {"transitions": steps})).hexdigest()[:32]


def built_in_version(machine: Machine) -> int | None:
    """Which version of a built-in machine a definition is, if this release knows it."""
    if (shipped := built_in(machine.name, machine)) is None:
        return None
    shapes, its = [*EARLIER_SHAPES.get(machine.name, ()), shape(shipped)], shape(machine)
    return shapes.index(its) + 1 if its in shapes else None
