"""Random machines and random commands, from fixed seeds."""

import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import transitions
from support import make, step

from inner_os import Applied, InvalidDefinition, Journal, Proposed
from inner_os.audit import replay, verify

SEEDS = range(40)
PEOPLE = ["ana", "bo", "cy"]
RULES = [True, {"self": True}, {"count": 2}, {"by": ["bo"]}]


def random_machine(rng, *, flat=False):
    """The steps as declared, and the machine. `flat` keeps to what `transitions` also has."""
    while True:
        states = [f"s{n}" for n in range(rng.randint(2, 5))]
        steps = []
        for _ in range(rng.randint(4, 10)):
            source = rng.choice(["*", rng.choice(states), rng.sample(states, 2)])
            entry = step(rng.choice("tuvw"), source, rng.choice([*states, "=", None]))
            for kind in ("conditions", "unless"):
                if rng.random() < 0.4:
                    entry[kind] = [f"cmd.n % {rng.randint(2, 4)} == 0"]
            if not flat:
                entry |= {"back": rng.random() < 0.5, "set": {"total": "data.total + cmd.n"}}
                entry["approval"] = rng.random() < 0.3 and rng.choice(RULES)
            steps.append(entry)
        more = {"commands": {entry["trigger"]: {"n": "int"} for entry in steps}}
        if not flat:
            order = rng.choice([True, {"per": "day", "starts": "04:00", "zone": "Europe/Berlin"}])
            more |= {"monotonic": order, "data": {"total": 0}, "final": states[4:]}
        try:
            return steps, make(steps, states, **more)
        except InvalidDefinition:
            continue


def walk(seed):
    """A journal after random calls, and for each call: its name, its outcome, and the instances
    before and after."""
    rng = random.Random(seed)
    steps, machine = random_machine(rng)
    journal = Journal(":memory:")
    journal.define(machine)
    at, proposals, calls = datetime(2025, 3, 25, tzinfo=UTC), [], []
    for _ in range(150):
        at += timedelta(hours=rng.randint(0, 5))
        who = {"actor": rng.choice(PEOPLE), "at": at}
        name = rng.choice(
            ["submit"] * 4 + ["propose"] + ["approve", "approve", "reject"] * bool(proposals)
        )
        before = {each.stream: journal.state(each.stream) for each in journal.instances("m")}
        if name in ("approve", "reject"):
            outcome = getattr(journal, name)(rng.choice(proposals[-2:]), **who)
        else:
            command = (
                f"m/{rng.randrange(4)}",
                rng.choice(steps)["trigger"],
                {"n": rng.randrange(12)},
            )
            outcome = getattr(journal, name)(*command, **who)
        if isinstance(outcome, Proposed):
            proposals.append(outcome.proposal)
        after = {each.stream: journal.state(each.stream) for each in journal.instances("m")}
        calls.append((name, outcome, before, after))
    changes = [event for event in journal.events() if event.kind == "applied"]
    return SimpleNamespace(
        journal=journal, machine=machine, steps=steps, calls=calls, changes=changes
    )


@pytest.fixture(scope="module")
def walks():
    return [walk(seed) for seed in SEEDS]


def test_live_state_equals_replay(walks):
    for run in walks:
        assert replay(run.journal).differences == []
        assert verify(run.journal).problems == []
        for stream, live in run.calls[-1][3].items():
            own = [event for event in run.changes if event.stream == stream]
            assert live.data == {"total": sum(event.details["args"]["n"] for event in own)}
            assert live == run.journal.state(stream, version=len(own))


def test_rank_never_falls_but_by_a_declared_step_back(walks):
    falls = 0
    for run in walks:
        last_day = {}
        for event in run.changes:
            declared = run.steps[event.details["transition"] - 1]
            if event.details["to"] < event.details["from"]:
                falls += 1
                assert declared["back"]
                assert event.details["from"] not in run.machine.final
                assert not run.machine.per_day or event.details["day"] > last_day[event.stream]
            if declared["dest"] is not None:
                last_day[event.stream] = event.details.get("day")
    assert falls > 50


def test_nothing_changes_without_its_approval(walks):
    approved = 0
    for run in walks:
        for name, outcome, before, after in run.calls:
            assert (before != after) == isinstance(outcome, Applied)
            assert before == after or name in ("submit", "approve")
        for event in run.changes:
            if rule := run.steps[event.details["transition"] - 1]["approval"]:
                approved += 1
                rule = {} if rule is True else rule
                people = {witness["actor"] for witness in event.details["witnesses"]}
                assert len(people) == rule.get("count", 1)
                assert people <= set(rule.get("by", PEOPLE))
                assert rule.get("self") or event.actor not in people
    assert approved > 50


@pytest.mark.parametrize("seed", SEEDS)
def test_flat_machines_agree_with_the_transitions_library(seed):
    rng = random.Random(seed)
    steps, machine = random_machine(rng, flat=True)

    def as_functions(entry):
        return entry | {
            kind: [
                lambda n, text=text: n % int(text.split()[2]) == 0 for text in entry.get(kind, [])
            ]
            for kind in ("conditions", "unless")
        }

    theirs = transitions.Machine(
        states=list(machine.states),
        initial=machine.initial,
        transitions=[as_functions(entry) for entry in steps],
        auto_transitions=False,
        ignore_invalid_triggers=True,
    )
    with Journal(":memory:") as journal:
        journal.define(machine)
        for _ in range(100):
            trigger, n = rng.choice(steps)["trigger"], rng.randrange(12)
            ours = journal.submit("m/1", trigger, {"n": n})
            assert (bool(ours), ours.state) == (bool(theirs.trigger(trigger, n)), theirs.state)
            if not ours:
                assert set(ours.allowed) == set(theirs.get_triggers(theirs.state))
