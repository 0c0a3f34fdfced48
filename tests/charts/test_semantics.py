import json
import random
from collections import Counter
from datetime import UTC, datetime

import pytest
from oracle import TRIGGERS, Interpreter, random_chart
from support import assert_sound, make, shared, step

from inner_os import InvalidDefinition, Journal
from inner_os.machine.decide import Refusal, decide
from inner_os.machine.files import parse_machine
from inner_os.machine.model import Command

AT = datetime(2026, 1, 1, tzinfo=UTC)


def names(active):
    return {path.rpartition("/")[2] for path in active}


def test_the_public_suite_passes_through_a_journal_that_is_reopened_between_events(location):
    files = sorted(shared("data/scxml").glob("*.scxml"))
    assert len(files) >= 34
    for file in files:
        case = json.loads(file.with_suffix(".json").read_text())
        with Journal(location) as journal:
            name = journal.define(file).stream.removeprefix("definition:")
            stream, first = f"{name}/1", journal.machine(name).new_instance().state
            assert names(first.split(" + ")) == set(case["initialConfiguration"]), file
        for each in case["events"]:
            with Journal(location) as journal:
                outcome = journal.submit(stream, each["event"]["name"])
            assert names(outcome.active) == set(each["nextConfiguration"]), file
    with Journal(location) as journal:
        assert_sound(journal)


def run_beside_the_oracle(seed, journal, seen):
    rng = random.Random(seed)
    root, document = random_chart(rng)
    try:
        chart = parse_machine(json.dumps(document | {"name": f"m{seed}"}), "json")
    except InvalidDefinition as error:
        assert all("no condition can end" in each for each in error.problems), seed
        return
    journal.define(chart)
    oracle, stream = Interpreter(root), f"m{seed}/1"
    common = [each for each in TRIGGERS if each in chart.commands]
    for _ in range(30):
        trigger = rng.choice(common if common and rng.random() < 0.8 else list(chart.commands))
        is_taken, outcome = oracle.send(trigger), journal.submit(stream, trigger)
        assert outcome.outcome == ("applied" if is_taken else "refused"), (seed, outcome)
        if is_taken:
            now = journal.state(stream)
            assert outcome.active == now.active == oracle.leaves(), seed
            assert now.data["trace"] == oracle.trace, seed
            seen.update(["several regions"] * (len(now.active) > 1))
            seen.update(["history"] * bool(oracle.history) + ["automatic"] * (oracle.steps > 1))
        else:
            seen["never at rest" if oracle.steps > 100 else "not taken"] += 1


def test_random_charts_do_what_the_recommendation_says_and_replay_as_they_ran():
    seen = Counter()
    with Journal(":memory:") as journal:
        for seed in range(80):
            run_beside_the_oracle(seed, journal, seen)
        assert_sound(journal)
    assert len(seen) == 5 and min(seen.values()) > 20, seen


@pytest.mark.parametrize("seed", range(20))
def test_a_flat_machine_decides_as_it_would_if_it_were_run_as_a_chart(seed):
    rng, states = random.Random(seed), list("wxyz")
    steps = [
        step(
            rng.choice(TRIGGERS),
            ["w", rng.choice(states[1:])],
            rng.choice([*states, "=", None]),
            conditions=[f"data.n % 3 != {rng.randrange(3)}"],
            set={"n": f"data.n + {rng.randrange(3)}"},
            approval=rng.random() < 0.3,
            creates=seed % 2 == 0 and rng.random() < 0.5,
        )
        for _ in range(8)
    ]
    steps += [step(f"to {state}", "*", state, creates=seed % 2 == 0) for state in states]
    flat = make(steps, states, data={"n": 0})
    chart = make(
        steps, [*states[:3], {"name": "z", "on_exit": {"set": {"n": "data.n"}}}], data={"n": 0}
    )
    assert (flat.chart, bool(chart.chart)) == (None, True)
    instance = flat.new_instance()
    for trigger in rng.choices(list(flat.commands), k=100):
        one, other = (
            decide(m, "m/1", instance, Command(trigger, {}, "ana", AT)) for m in (flat, chart)
        )
        assert set(flat.allowed(instance)) == set(chart.allowed(instance))
        if isinstance(one, Refusal):
            assert one == other
            continue
        assert (one.transition.number, one.dest, one.rules) == (
            other.transition.number,
            other.dest,
            other.rules,
        )
        assert instance.data | one.fields == instance.data | other.fields
        instance = instance._replace(
            state=one.dest, version=instance.version + 1, data=instance.data | one.fields
        )
