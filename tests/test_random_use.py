"""Random use of charts, timers, sends and invariants together. The journal must stay sound."""

import random
from collections import Counter

import pytest
from support import Clock, assert_sound, make, step

from inner_os import Journal, audit

NAMES, IDS = ["one", "two", "own"], ["x", "y"]
TRIGGERS = ["go", "back", "poke", "bump"]
RULES = [False] * 5 + [True, {"watch": []}, {"watch": ["n"]}]


def random_machine(rng, name, *, may_send):
    """`own` is personal. Any of them may be flat or nested, whatever the last revision was."""
    is_nested = rng.random() < 0.5
    both = [{"name": "r", "children": ["b", "c"]}, {"name": "s", "children": ["d", "e"]}]
    states = ["a", {"name": "p", "parallel": both}] if is_nested else ["a", "b", "c"]

    def more():
        keys = {"approval": rng.choice(RULES)}
        if rng.random() < 0.3:
            keys["conditions"] = [f"data.n % 3 != {rng.randrange(3)}"]
        if may_send and name != "own" and rng.random() < 0.25:
            to = f"'{rng.choice(NAMES)}/{rng.choice(IDS)}'"
            keys["send"] = [{"to": to, "trigger": rng.choice(TRIGGERS)}]
        return keys

    steps = [
        step("go", "a", "b", **more()),
        step("go", "b", "c", set={"n": "data.n + 1"}, **more()),
        step("back", "c", "a", **more()),
        step("poke", "*", rng.choice([None, "="]), **more()),
        step("bump", "*", None, set={"n": "data.n + 1", "when": "at + minutes(45)"}, **more()),
        step("lapse", "b", rng.choice(["a", "c", None]), after=rng.choice(["30m", "1h"]), **more()),
        step("remind", "*", None, due="data.when", **more()),
    ]
    steps += [step("flip", "d", "e", after="20m", **more())] * is_nested
    if rng.random() < 0.3:
        steps.append({"source": "c", "dest": "a", "conditions": ["data.n % 4 == 3"]})
    invariant = "approved('bump') == null or data.n - approved('bump').n < 3"
    return make(
        steps,
        states,
        name=name,
        data={"n": 0, "when": None},
        renamed={"b": "p/r/b", "c": "p/r/c"} if is_nested else {"p": "a"},
        invariants=[invariant] * (rng.random() < 0.5),
        upgrade={"n": f"data.n + {rng.randrange(2)}"},
        revertible=True,
        personal=name == "own",
    )


def use(seed, *, ticks, may_send):
    """What each request came to, and where the instances end."""
    rng, clock, outcomes = random.Random(seed), Clock(), []
    with Journal(":memory:", clock=clock) as journal:
        for name in NAMES:
            assert journal.define(random_machine(rng, name, may_send=may_send))
        asked = []
        for _ in range(120):
            stream, luck = f"{rng.choice(NAMES)}/{rng.choice(IDS)}", rng.random()
            clock.wait(minutes=rng.choice([0, 0, 0, 1, 25]))
            if ticks and random.Random(len(outcomes)).random() < 0.3:
                journal.tick()
            if luck < 0.55 or not asked:
                ask = journal.submit if luck < 0.45 else journal.propose
                outcome = ask(stream, rng.choice(TRIGGERS), actor="ana")
            elif luck < 0.85:
                outcome = journal.approve(rng.choice(asked[-3:]), actor="bo")
            elif luck < 0.92:
                outcome = journal.revert(rng.choice(asked[-3:]), actor="ana")
            elif not may_send:
                continue
            elif luck < 0.94:
                journal.erase(stream[-1])
                known = {each.id for each in journal.proposals()}
                asked = [each for each in asked if each in known]
                continue
            else:
                outcome = journal.define(
                    random_machine(rng, stream[:3], may_send=True), actor="ana"
                )
                if outcome.outcome == "proposed":
                    outcome = journal.approve(outcome.proposal, actor="bo")
                for each in journal.pending(stream=stream)[-2:]:
                    journal.approve(each.id, actor="cy")
            asked += [outcome.proposal] if outcome.outcome == "proposed" else []
            outcomes.append((outcome.outcome, outcome.state, outcome.version))
        journal.tick()
        assert_sound(journal)
        ends = [journal.state(each.stream) for name in NAMES for each in journal.instances(name)]
        for each in ends:
            journal.why(each.stream)
        for name in NAMES:
            audit.what_if(journal, journal.machine(name))
        keys = Counter(key for event in journal.events() for key in (event.kind, *event.details))
        assert all(each.due > clock() for each in journal.timers())
    return outcomes, ends, keys


def test_whatever_is_done_the_journal_verifies_replays_and_restores():
    seen = sum((use(seed, ticks=True, may_send=True)[2] for seed in range(10)), Counter())
    wanted = ["caused_by", "due", "scheduled", "reverts", "approved", "renamed", "sealed", "emits"]
    assert [key for key in wanted if not seen[key]] == []


@pytest.mark.parametrize("seed", range(0, 12, 4))
def test_no_outcome_depends_on_whether_a_worker_ran(seed):
    one, other = (use(seed, ticks=ticks, may_send=False)[:2] for ticks in (False, True))
    assert one == other
