"""What must hold of every instance at rest, and the approved data that it may ask about."""

from __future__ import annotations

from collections.abc import Sequence

from inner_os.machine.model import Context, Machine, Move, RuleFault, Snapshot


def broken(machine: Machine, instance: Snapshot, context: Context) -> list[str]:
    """The reason of each invariant that does not hold. One that cannot be evaluated does not."""
    context._machine, context._approved = machine, instance.approved
    data, reasons = machine.data | instance.data, list[str]()
    for invariant in machine.invariants:
        try:
            reasons += filter(None, [invariant(data, {}, context)])
        except RuleFault as fault:
            reasons += map(str, fault.args)
    return reasons


def is_gated(machine: Machine, number: int | None, moves: Sequence[Move] | None) -> bool:
    """Whether a rule demanded approval for a recorded command."""
    taken: set[int | None] = {move.transition for move in moves or () if move.dest}
    return any(s.approval for s in machine.transitions if s.number in (taken or [number]))
