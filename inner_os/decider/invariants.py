"""Holding changes and revisions to a machine's invariants, and keeping what `approved` gives."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from inner_os import events
from inner_os.machine import Context, Machine
from inner_os.machine.invariants import broken, is_gated
from inner_os.machine.model import Snapshot
from inner_os.machine.values import Fields, canonical
from inner_os.projections.state import evolve


def why_broken(machine: Machine, instance: Snapshot, at: datetime) -> list[str]:
    return broken(machine, instance, Context(instance.state, events.SYSTEM, at, at.date()))


def held_to_invariants(
    machine: Machine, before: Snapshot, event: events.Applied, is_approved: bool
) -> events.Applied | list[str]:
    """The event, with the approved data if that changes. Or the reasons against it."""
    if is_approved and event.trigger in machine.remembered:
        data = event.data_after(before.data)
        event = replace(event, approved=(before.approved or {}) | {event.trigger: data})
    reasons = why_broken(machine, evolve(before, [event]) or before, event.at)
    return [f"it would break an invariant: {why}" for why in reasons] or event


class Approvals(NamedTuple):
    """By trigger, an instance's data after its last approved one: now, and before its last change.

    A snapshot has only the triggers that its machine asks about. This is for a revision that asks
    about others.
    """

    now: Fields
    before: Fields


NO_APPROVALS = Approvals({}, {})


def approvals_after(
    machine: Machine,
    renamed: Mapping[str, str],
    known: Approvals,
    before: Snapshot,
    event: events.Event,
) -> Approvals:
    """`machine` is the revision in force, and `renamed` has the fields that it renamed."""
    if isinstance(event, events.Upgraded):
        return Approvals(*(_upgraded(side, renamed, before, event) for side in known))
    if not isinstance(event, events.Applied):
        return known
    if event.reverts:
        return Approvals(known.before, known.before)
    if event.proposal and is_gated(machine, event.transition, event.moves):
        return Approvals(known.now | {event.trigger: event.data_after(before.data)}, known.now)
    return Approvals(known.now, known.now)


def _upgraded(
    approved: Fields, renamed: Mapping[str, str], before: Snapshot, event: events.Upgraded
) -> Fields:
    """A field follows an upgrade if it was as approved. Otherwise it still differs afterwards."""

    def moved(data: Fields) -> Fields:
        return {renamed.get(name, name): value for name, value in data.items()}

    def follow(data: Fields) -> Fields:
        same = [n for n in event.changes if canonical(data.get(n)) == canonical(current.get(n))]
        kept = {name: value for name, value in data.items() if name not in event.removed}
        return kept | {name: event.changes[name] for name in same}

    current = moved(before.data)
    return {trigger: follow(moved(data)) for trigger, data in approved.items()}
