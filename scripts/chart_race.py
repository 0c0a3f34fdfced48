"""Deciding on a chart of 20 states in three regions, beside `python-statemachine`."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from races import Race, Work, must
from statemachine.io import create_machine_class_from_definition

from inner_os.machine.decide import Change, decide
from inner_os.machine.files import parse_machine
from inner_os.machine.model import Command, Machine, Snapshot

# Each region is a ring, with a trigger of its own name. "tick" moves all three.
REGIONS = {
    name: [f"{name}{n}" for n in range(size)]
    for name, size in (("pay", 7), ("ship", 7), ("bill", 6))
}
STEPS = [
    (trigger, source, dest)
    for name, ring in REGIONS.items()
    for trigger in (name, "tick")
    for source, dest in zip(ring, ring[1:] + ring[:1], strict=True)
]
# The regions move at different rates, so that a run is not a handful of configurations.
TRIGGERS = ["pay", "ship", "pay", "bill", "tick", "ship", "pay", "bill", "pay", "tick", "bill"]


def our_chart() -> Machine:
    regions = [{"name": f"{name}_region", "children": ring} for name, ring in REGIONS.items()]
    states = [{"name": "open", "parallel": regions}]
    document = {"name": "order", "initial": "open", "states": states, "transitions": STEPS}
    return parse_machine(json.dumps(document), "json")


def their_chart() -> Any:
    def state(name: str, ring: list[str]) -> Any:
        ways = {trigger: [{"target": dest}] for trigger, source, dest in STEPS if source == name}
        return {"initial": name == ring[0], "on": ways}

    regions: Any = {
        f"{name}_region": {"states": {each: state(each, ring) for each in ring}}
        for name, ring in REGIONS.items()
    }
    states: Any = {"open": {"initial": True, "parallel": True, "states": regions}}
    return create_machine_class_from_definition("Order", states)()


def race(laps: int) -> Race:
    """Each side keeps one instance, which goes on from where its last turn ended."""
    machine, peer, now = our_chart(), their_chart(), datetime.now(UTC)
    instance = machine.new_instance()
    triggers = TRIGGERS * laps

    def ours() -> None:
        nonlocal instance
        for trigger in triggers:
            change = decide(machine, "order/1", instance, Command(trigger, {}, "ana", now))
            assert isinstance(change, Change), change
            instance = Snapshot(change.dest, instance.version + 1, instance.data, now)

    def theirs() -> None:
        for trigger in triggers:
            peer.send(trigger)
        # Ours has just had the same turn.
        active = {machine.tree.name(path) for path in machine.active(instance.state)}
        must(active == set(peer.configuration_values))

    runners: dict[str, Work] = {"ours": ours, "python-statemachine": theirs}
    return Race("deciding on a chart of 20 states in three regions", len(triggers), runners, 10)
