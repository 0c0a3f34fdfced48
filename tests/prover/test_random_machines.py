"""Verdicts on seeded random machines, against a search that uses only the real decider.

INNER_OS_SEEDS=START:STOP tries others.
"""

import json
import os
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from random import Random

import pytest

from inner_os import Applied, InvalidDefinition, Journal, Proposed, Refused
from inner_os.decider.reverts import why_no_way_back
from inner_os.machine import Context
from inner_os.machine.decide import Change, decide
from inner_os.machine.files import parse_machine
from inner_os.machine.invariants import broken
from inner_os.machine.model import Command, Snapshot
from inner_os.prover.api import proof_of
from inner_os.stopwatch import seconds

pytest.importorskip("z3")

NOW = datetime(2026, 1, 5, tzinfo=UTC)
START, STOP = map(int, os.environ.get("INNER_OS_SEEDS", "0:500").split(":"))
BATCH = 100
ARGUMENTS = {
    "int": [-1, 0, 1, 3],
    "int?": [None, -1, 0, 3],
    "decimal": [Decimal(text) for text in ("-1", "0.5", "3")],
}
REGIONS = [
    {"name": "left", "children": ["b", {"name": "c", "final": True}]},
    {"name": "right", "children": ["d", {"name": "e", "final": True}]},
]
SHAPES = [
    (["a", "b"], "ab"),
    (["a", "b", "c"], "abc"),
    (["a", {"name": "p", "parallel": REGIONS}], "abcde"),
    (["a", {"name": "p", "children": ["b", "c", {"name": "h", "history": "deep"}]}], "abc"),
]


def random_machine(seed):
    pick = (random := Random(seed)).choice

    def number(*names):
        name, constant = pick(names), pick([-2, 1, 2, 3])
        sign = pick(["+", "-", "*", "//", "%"])
        return pick([name, name, f"{name} {sign} {constant}", f"{name} - {pick(names)}", "1"])

    def test(*names):
        name, sign = pick(names), pick(["<", "<=", ">", ">=", "==", "!="])
        return f"{name} {sign} {pick([number(*names), 0, 2])}"

    while True:
        states, leaves = pick(SHAPES)
        is_chart, steps = isinstance(states[-1], dict), []
        # Each state has a way in, so that most of what is drawn passes `check`.
        arrows = [*pairwise(leaves)]
        arrows += [(pick(leaves), pick([*leaves, None, None])) for _ in range(pick([1, 2]))]
        for source, dest in arrows:
            trigger = pick(["go", "go", "put", *[None] * is_chart])
            names = ["data.x", "data.y", *["cmd.n"] * 2 * (trigger == "put")]
            dest = "h" if dest == "b" and "history" in str(states) and pick([0, 1]) else dest
            step = {"source": source, "dest": dest} | ({"trigger": trigger} if trigger else {})
            if not trigger or random.random() < 0.5:
                step[pick(["conditions", "unless"])] = [test(*names)]
            if trigger and random.random() < 0.7:
                step["set"] = {pick("xy"): number(*names)}
            if trigger and random.random() < 0.25:
                step["approval"] = True
            if trigger and source == "a" and random.random() < 0.1:
                step["creates"] = True
            steps.append(step)
        random.shuffle(steps)
        triggers = [step["trigger"] for step in steps if "trigger" in step]
        claim = test("data.x", "data.y")
        others = [f"not in_state('{pick(leaves)}')", test("data.x", "data.y"), "data.x == null"]
        others += (f"approved('{name}').x == data.x" for name in triggers[:1])
        draft = {"name": "m", "states": states, "initial": "a", "transitions": steps}
        draft |= {"data": {"x": 0, "y": pick([0, 1, 1, None])}, "revertible": pick([0, 0, 1]) == 1}
        draft["commands"] = {"put": {"n": pick([*ARGUMENTS])}} if "put" in triggers else {}
        draft["invariants"] = [f"{pick(others)} or {claim}"]
        try:
            return parse_machine(json.dumps(draft), "json", "m"), draft
        except InvalidDefinition:
            continue


def after_a_revert(machine, commands):
    """An instance whose first command has been undone, if a journal allows that."""
    new, stream = machine.new_instance(), "m/1"
    can_begin = any(isinstance(decide(machine, stream, new, each), Change) for each in commands)
    why_not = why_no_way_back(machine, stream, new.state, {}, is_first=True, is_revised=False)
    if machine.spec.revertible and can_begin and not why_not:
        return new._replace(version=1, data=machine.data)
    return None


def search(machine, depth=5):
    """The length of a shortest history that breaks the invariant, and the transitions taken."""
    commands = [
        Command(trigger, {"n": n} if signature else {}, "ana", NOW)
        for trigger, signature in machine.commands.items()
        for n in (ARGUMENTS[signature["n"]] if signature else [None])
    ]
    layer, seen, taken, shortest = [machine.new_instance()], set(), set(), None
    reverted = after_a_revert(machine, commands)
    for length in range(1, depth + 1):
        found = []
        for before in layer:
            for command in commands:
                if isinstance(change := decide(machine, "m/1", before, command), Change):
                    taken |= {m.transition for m in change.moves or () if m.dest}
                    taken.add(change.transition.number)
                    data, approved = before.data | change.fields, before.approved or {}
                    approved = approved | {command.trigger: data} if change.rules else approved
                    history = before.history if change.history is None else change.history
                    found.append(Snapshot(change.dest, 1, data, NOW, None, history, None, approved))
        if length == 2 and reverted:
            found.append(reverted)
        layer = [each for each in found if not (repr(each) in seen or seen.add(repr(each)))]
        if any(broken(machine, e, Context(e.state, "", NOW, NOW.date())) for e in layer):
            shortest = shortest or length
    return shortest, taken


def is_refused_only_at_the_end(machine, steps):
    with Journal(":memory:", clock=lambda: NOW + timedelta(days=1)) as journal:
        journal.define(machine)
        outcomes, proposal = [], None
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            if step.trigger == "revert":
                outcome = journal.revert(proposal, actor=step.actor, at=step.at)
            else:
                send = (
                    journal.propose
                    if following and following.trigger == "revert"
                    else journal.submit
                )
                outcome = send("m/1", step.trigger, step.args, actor=step.actor, at=step.at)
            if isinstance(outcome, Proposed):
                outcome = journal.approve(proposal := outcome.proposal, actor="bo", at=step.at)
            outcomes.append(outcome)
    *first, last = outcomes
    assert all(isinstance(each, Applied) for each in first), outcomes
    return isinstance(last, Refused) and "would break an invariant" in last.reasons[0]


@pytest.mark.parametrize("first", range(START, STOP, BATCH))
def test_what_is_proved_holds_and_what_is_violated_replays(first, monkeypatch):
    from inner_os.prover.analysis import answers

    if first // BATCH % 2:
        # As for a long machine: bounds are worked out first, and no short history is tried.
        monkeypatch.setattr("inner_os.prover.solver._FEW_PLACES", 0)
        monkeypatch.setattr("inner_os.prover.analysis._SHORT", 1)
    tally = Counter()
    for seed in range(first, first + BATCH):
        machine, draft = random_machine(seed)
        # In this process, to save starting Z3 each time. Findings cost most, so a fifth get them.
        found = {}
        for question, answer in answers(machine, NOW, seconds() + 20):
            found[question] = answer
            if seed % 5 and question[0] == "invariant":
                break
        (result,) = proof_of(machine, found, "out of time").results
        shortest, taken = search(machine)
        where = f"seed {seed}: {draft}"
        tally[result.verdict] += 1
        if result.verdict == "violated":
            assert is_refused_only_at_the_end(machine, result.steps), where
            assert len(result.steps) <= (shortest or len(result.steps)), where
        else:
            assert shortest is None, f"{result}, {where}"
        never = {n for (kind, n), answer in found.items() if kind == "never_taken" and answer}
        assert not never & taken, where
    assert min(tally["proved"], tally["violated"]) >= BATCH // 5, tally
    assert tally["unknown"] <= BATCH // 20, tally
