import random
from enum import Enum

import pytest
from transitions import Machine, MachineError
from transitions.extensions import HierarchicalMachine
from transitions.extensions.states import Timeout, add_state_features

from inner_os import BadInput, InvalidDefinition, Journal, adopt, load_machine


def flat(transitions, states=("a", "b"), kind=Machine, **more):
    settings = {"initial": "a", "auto_transitions": False} | more
    return kind(states=list(states), transitions=transitions, **settings)


def test_an_adopted_machine_takes_the_same_steps_as_the_original(tmp_path):
    def is_big(n):
        return n > 5

    is_odd = lambda n: n % 2 == 1  # noqa: E731
    old = flat(
        [
            ["go", ["a", "c"], "b", is_big, is_odd],
            ["go", "a", "c", is_odd],
            ["go", ["a", "b"], "no"],
            ["stay", "*", "="],
            ["peek", "b", None],
            ["reset", "*", "a", None, is_big],
        ],
        ["a", "b", "c", "no"],
    )
    conditions = {"is_big": "cmd.n > 5", is_odd: {"when": "cmd.n % 2 == 1", "reason": "even"}}
    commands = {trigger: {"n": "int"} for trigger in old.events}
    adopted = adopt(old, "m", conditions=conditions, commands=commands)
    assert adopted.left_out == []
    (tmp_path / "m.json").write_text(adopted.text)
    assert load_machine("m.json").definition == adopted.machine.definition
    chance, visited = random.Random(1), set()
    with Journal(":memory:") as journal:
        journal.define(adopted.machine)
        for _ in range(500):
            trigger, n = chance.choice(list(old.events)), chance.randrange(10)
            try:
                moved = old.trigger(trigger, n)
            except MachineError:
                moved = False
            outcome = journal.submit("m/1", trigger, {"n": n})
            assert (bool(outcome), outcome.state) == (moved, old.state)
            visited.add(old.state)
    assert visited == set(old.states)


def test_all_that_is_left_out_is_listed():
    old = flat(
        [{"trigger": "go", "source": "*", "dest": "b", "before": print}, ["go", "a", "a"],
         ["back", "b", "a"]],
        [{"name": "a", "on_exit": "wave", "timeout": 9, "on_timeout": "ring"},
         {"name": "b", "final": True}],
        add_state_features(Timeout)(type("Timed", (Machine,), {})),
        auto_transitions=True, ignore_invalid_triggers=True, finalize_event="tidy",
    )  # fmt: skip
    old.set_state("b")
    adopted = adopt(old, "m")
    losses = ['"print"', "always taken first", "final state", "to_a and to_b", '"tidy"', '"wave"']
    losses += ['"ring"', "time-outs", "ignore_invalid", "present states"]
    assert len(adopted.left_out) == len(losses)
    assert all(loss in line for loss, line in zip(losses, adopted.left_out, strict=True))
    assert (list(adopted.machine.commands), adopted.machine.final) == (["go"], {"b"})


def test_an_enums_states_go_by_name():
    light = Enum("Light", "RED GREEN")
    adopted = adopt(flat([["go", light.RED, light.GREEN]], light, initial=light.RED), "m")
    assert (adopted.machine.states, adopted.left_out) == (("RED", "GREEN"), [])


@pytest.mark.parametrize(
    ("old", "given", "message"),
    [
        (flat([["go", "a", "b", "os.abort"]]), {}, '"os.abort" of "go" is code'),
        (flat([["go", "a", "b", lambda: 1]]), {"<lambda>": "true"}, "under its function"),
        (flat([["go", "a", "b", "is_ok"]]), {"is_okk": "true"}, 'did you mean "is_ok"'),
        (flat([["go", "a", "b", "is_ok"]]), {"is_ok": "data.x"}, '"x"'),
        (flat([["go", "a", "bb"]]), {}, 'unknown state "bb"'),
        (flat([["go", "a", "a"]], auto_transitions=True), {}, '"b" is unreachable'),
        (flat([["go", "a", "a_xx"]], ["a_x"], HierarchicalMachine), {}, 'did you mean "a_x"'),
        ("a.yaml", {}, "not a transitions.Machine"),
    ],
)
def test_what_would_change_the_rules_is_refused(old, given, message):
    with pytest.raises(BadInput if isinstance(old, str) else InvalidDefinition, match=message):
        adopt(old, "m", conditions=given)
