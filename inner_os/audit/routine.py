"""A short cut through verification, for the changes that make up nearly all of a journal.

It only ever says "this one is sound". Whatever it does not recognise, sound or not, goes through
the full checks, which are the ones that say what is wrong.
"""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime

from inner_os.journal.derived import Derived
from inner_os.journal.format import MALFORMED, NO_HASH, REQUIRED_KEYS, Row, event_hash
from inner_os.machine import Machine
from inner_os.machine.model import make
from inner_os.machine.values import loads
from inner_os.projections.entry import APPLIED, Entry

# A routine change has no approval, no day and nothing to revert, so no other key.
_KEYS = frozenset({*REQUIRED_KEYS[APPLIED], "transition", "row", "key"})


class Routine:
    def __init__(self, derived: Derived) -> None:
        self._derived = derived
        # By machine: its initial state, and the fields that each routine step may set.
        self._machines: dict[str, tuple[str, dict[tuple[object, ...], Collection[str]]]] = {}

    def learn(self, machine: Machine) -> None:
        steps: dict[tuple[object, ...], Collection[str]] = {}
        self._machines[machine.name] = machine.initial, steps
        unusual = machine.per_day or machine.states_from or machine.creators
        if unusual or machine.definition.get("personal"):
            return
        for step, stored in zip(
            machine.transitions, machine.definition["transitions"], strict=True
        ):
            for source in step.sources:
                if not any(rival.approval for rival in machine.ways_out(source)[step.trigger]):
                    fields = machine.data if machine.typed else stored.get("set", {})
                    steps[step.number, step.trigger, source, step.target(source)] = fields.keys()

    def take(self, row: Row) -> Entry | None:
        """Absorb the event and give it, if it is a sound routine change."""
        position, stream, sequence, kind, stored, digest = row
        derived = self._derived
        try:
            name, slash, _ = stream.partition("/")
            state, steps = self._machines[name]
            before, body = derived.heads.get(stream), loads(stored)
            _, earlier, previous, snapshot, _ = before or (0, 0, NO_HASH, None, None)
            state, version, _, last, _ = snapshot or (state, 0, None, None, None)
            settable = steps[body["transition"], body["trigger"], state, body["to"]]
            at = datetime.fromisoformat(body["at"])
            sound = (
                (kind, slash, sequence) == (APPLIED, "/", earlier + 1)
                and digest == event_hash(previous, position, stream, sequence, kind, stored)
                and _KEYS.issuperset(body)
                and (body["from"], body["version"]) == (state, version + 1)
                and body["changes"].keys() <= settable
                and type(body["actor"]) is str
                and at.tzinfo is UTC
                and (last is None or at >= last)
                and datetime.fromisoformat(body["recorded"])
                and body.get("key") not in derived.keys
            )
        except MALFORMED:
            return None
        if not sound:
            return None
        entry = make(Entry, (position, stream, kind, body))
        derived.absorb(entry, before, sequence, digest, None)
        return entry
