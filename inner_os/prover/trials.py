"""Trying small arguments with the real `decide`, for what Z3 cannot see into. It proves nothing."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice, product
from typing import Any

from inner_os.errors import BadInput
from inner_os.machine.decide import Change, decide
from inner_os.machine.model import Command, Machine, Snapshot
from inner_os.machine.values import Fields, canonical
from inner_os.prover.expressions import parsed
from inner_os.prover.places import Route
from inner_os.prover.replay import Made, Move

_MOST_DECISIONS, _MOST_CHOICES = 20_000, 200


class Groups:
    """A world in which the actor is in just these groups."""

    strict = True

    def __init__(self, move: Move) -> None:
        self.now, self._move = move.now, move

    def members(self, group: str) -> Sequence[str]:
        return [self._move.actor] if self._move.member.get(group) else []

    def groups(self) -> dict[str, Fields]:
        return {}


def decided(machine: Machine, instance: Snapshot, move: Move) -> Change | None:
    command = Command(move.trigger, move.args, move.actor, move.at)
    change = decide(machine, f"{machine.name}/1", instance, command, Groups(move))
    return change if isinstance(change, Change) else None


def histories(machine: Machine, now: datetime) -> Iterator[list[Made]]:
    """Shortest first. No time passes in them."""
    moves = list(_moves(machine, now))
    waiting, seen = deque([list[Made]()]), set[bytes]()
    for _ in range(_MOST_DECISIONS // max(len(moves), 1)):
        if not waiting:
            return
        past = waiting.popleft()
        before = past[-1].after if past else machine.new_instance()
        for move in moves:
            if (change := decided(machine, before, move)) is None:
                continue
            data, approved = change.data_after(before.data), before.approved or {}
            changes = change.fields | {name: data[name] for name in change.appended or ()}
            if change.rules:
                approved = approved | {move.trigger: data}
            history = before.history if change.history is None else change.history
            after = Snapshot(
                change.dest, before.version + 1, data, now, None, history, None, approved
            )
            yield (made := [*past, Made(move, before, after, changes, bool(change.rules))])
            if (key := canonical([after.state, data, history, approved])) not in seen:
                seen.add(key)
                waiting.append(made)


def _moves(machine: Machine, now: datetime) -> Iterator[Move]:
    values = _values(machine, now)
    member = dict.fromkeys(machine.spec.groups(), True)
    for trigger, signature in machine.commands.items():
        choices = [
            [None] * kind.endswith("?") + values[kind.removesuffix("?")]
            for kind in signature.values()
        ]
        for picks in islice(product(*choices), _MOST_CHOICES):
            given = {name: v for name, v in zip(signature, picks, strict=True) if v is not None}
            with suppress(BadInput):
                args = machine.arguments(trigger, given)
                args = {name: value for name, value in args.items() if value is not None}
                yield Move(Route.CALLER, trigger, args, "ana", now, now, member)


def _values(machine: Machine, now: datetime) -> dict[str, list[Any]]:
    """By type: a few plain ones, and those on either side of what the definition mentions."""
    nodes = (node for source in machine.spec.sources() for node in ast.walk(parsed(source)))
    written = [node.value for node in nodes if isinstance(node, ast.Constant)]
    limits = [int(each) for each in written if isinstance(each, int | float)]
    whole = [*dict.fromkeys([1, *(n + step for n in limits for step in (0, 1)), 0, -1, 2, 10**6])]
    texts = ["a", "", "Aa", *(each for each in written if isinstance(each, str))]
    days = [now + timedelta(days) for days in (0, 1, -1)]
    return {
        "int": whole,
        "decimal": [*map(Decimal, whole), Decimal("0.5")],
        "float": [*(float(n) for n in whole if abs(n) < 2**53), 0.1],
        "bool": [True, False],
        "str": [*dict.fromkeys(texts)],
        "date": [each.date() for each in days],
        "datetime": days,
        "list": [[], [1], ["a"], [1, 2, 3]],
        "dict": [{}, {"a": 1}],
        "any": [1, "a"],
    }
