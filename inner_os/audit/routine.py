"""A short cut through verification, for the changes that make up nearly all of a journal.

It only ever says "these are sound". Whatever it does not recognise, sound or not, goes through
the full checks, which are the ones that say what is wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime

from inner_os.journal.derived import Derived, Head
from inner_os.journal.format import MALFORMED, NO_HASH, REQUIRED_KEYS, Row, event_hash
from inner_os.machine import Machine
from inner_os.machine.values import Fields, loads
from inner_os.projections.entry import APPLIED

# A routine change has no approval, no day and nothing to revert, so no other key.
_KEYS = frozenset({*REQUIRED_KEYS[APPLIED], "transition", "row", "key"})
_NO_HEAD = Head(0, 0, NO_HASH, None)
_read_time = datetime.fromisoformat


class Routine:
    def __init__(self, derived: Derived) -> None:
        self._derived = derived
        # By machine: its initial state, and the fields that each routine step may set.
        self._machines: dict[str, tuple[str, dict[tuple[object, ...], frozenset[str]]]] = {}

    def learn(self, machine: Machine) -> None:
        steps: dict[tuple[object, ...], frozenset[str]] = {}
        self._machines[machine.name] = machine.initial, steps
        unusual = machine.per_day or machine.states_from or machine.creators
        if unusual or machine.definition.get("personal"):
            return
        for step, stored in zip(
            machine.transitions, machine.definition["transitions"], strict=True
        ):
            for source in step.sources:
                if not any(rival.approval for rival in machine.ways_out(source)[step.trigger]):
                    fields = machine.data if machine.spec.typed else stored.get("set", {})
                    steps[step.number, step.trigger, source, step.target(source)] = frozenset(
                        fields
                    )

    def take(self, run: Sequence[Row]) -> list[Fields] | None:
        """Absorb adjoining events of one stream and give their bodies, if all are sound routine."""
        derived, (position, stream, *_) = self._derived, run[0]
        bodies, keys = [], {}
        try:
            name, slash, _ = stream.partition("/")
            state, steps = self._machines[name]
            _, sequence, digest, snapshot, _ = derived.heads.get(stream) or _NO_HEAD
            state, version, _, last, _ = snapshot or (state, 0, None, None, None)
            for row in run:
                stored, sequence, version = row[4], sequence + 1, version + 1
                digest = event_hash(digest, position, stream, sequence, APPLIED, stored)
                body = loads(stored)
                at = _read_time(body["at"])
                if not (
                    slash
                    and row == (position, stream, sequence, APPLIED, stored, digest)
                    and _KEYS.issuperset(body)
                    and body["from"] == state
                    and body["version"] == version
                    and steps[body["transition"], body["trigger"], state, body["to"]].issuperset(
                        body["changes"].keys()
                    )
                    and type(body["actor"]) is str
                    and at.tzinfo is UTC
                    and (last is None or at >= last)
                    and _read_time(body["recorded"])
                ):
                    return None
                if "key" in body:
                    key = body["key"]
                    if type(key) is not str or key in keys or key in derived.keys:
                        return None
                    keys[key] = position
                bodies.append(body)
                position, state, last = position + 1, body["to"], at
        except MALFORMED:
            return None
        derived.absorb_changes(stream, bodies, position - 1, digest)
        derived.keys.update(keys)
        return bodies
