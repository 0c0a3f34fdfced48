import asyncio
import random
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum
from functools import partial
from types import SimpleNamespace

import pytest
from transitions import extensions
from transitions.extensions import HierarchicalMachine
from transitions.extensions.nesting import NestedState

from inner_os import InvalidDefinition, Journal, adopt
from inner_os.machine.decide import Change, decide
from inner_os.machine.model import Command, Snapshot

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def parent(name, *children, **more):
    return {"name": name, "children": list(children), "initial": name_of(children[0])} | more


def parallel(name, *regions, **more):
    return {"name": name, "parallel": list(regions)} | more


def name_of(state):
    return state["name"] if isinstance(state, dict) else state


def nested(states, transitions, kind=HierarchicalMachine, **more):
    settings = {"initial": name_of(states[0]), "auto_transitions": False} | more
    return kind(states=states, transitions=transitions, **settings)


def two_regions(*transitions, inner=(), **more):
    """`l` and `r` each have a trigger of their own, which goes round."""
    states = [parallel("p", parent("l", "a", "b"), parent("r", "x", "y"), transitions=inner), "out"]
    rounds = [["l", "p_l_a", "p_l_b"], ["l", "p_l_b", "p_l_a"], ["r", "p_r_x", "p_r_y"]]
    rounds += [["r", "p_r_y", "p_r_x"], ["leave", "p", "out"], ["enter", "out", "p"]]
    return nested(states, [*rounds, *transitions], **more)


def leaves(state):
    return [leaf for each in state for leaf in leaves(each)] if isinstance(state, list) else [state]


def in_its_words(state):
    """An instance's state, as the library's model has it."""
    paths = (path.removeprefix("all/").removesuffix("/itself") for path in state.split(" + "))
    return {path.replace("/", "_") for path in paths}


def after(adopted, triggers):
    with Journal(":memory:") as journal:
        journal.define(adopted.machine)
        return [journal.submit("m/1", trigger) for trigger in triggers.split()][-1].state


def adopt_with_bits(old, used):
    conditions = {function: f"cmd.c{function.args[0]}" for function in used}
    arguments = {"c0": "bool", "c1": "bool"}
    commands = dict.fromkeys(old.get_nested_triggers(), arguments)
    return adopt(old, "m", conditions=conditions, commands=commands)


BITS = [partial(lambda n, **args: args[f"c{n}"], n) for n in range(2)]


def first_disagreement(old, machine, chance, steps=60):
    """The trigger, and the states that were active."""
    instance = machine.new_instance()
    if in_its_words(instance.state) != set(leaves(old.state)):
        return "the start", ()
    for _ in range(steps):
        trigger = chance.choice(list(machine.commands))
        args = {"c0": chance.random() < 0.5, "c1": chance.random() < 0.5}
        moved = False
        with suppress(Exception):
            moved = old.trigger(trigger, **args)
        change = decide(machine, "m/1", instance, Command(trigger, args, "ana", NOW))
        state = change.dest if isinstance(change, Change) else instance.state
        if (isinstance(change, Change), in_its_words(state)) != (moved, set(leaves(old.state))):
            return trigger, machine.active(instance.state)
        instance = Snapshot(state, 1, {})
    return None


def random_machine(chance):
    """It has every shape that the library allows. A ring of its own reaches each state."""
    used, numbers, rings = set(), iter(range(1000)), []

    def some_transitions(paths, most):
        for _ in range(chance.randint(0, most)):
            source = chance.choice(paths)
            near = [path for path in paths if path.split("_")[:-1] == source.split("_")[:-1]]
            dest = chance.choice([*map(chance.choice, (near, near, paths, paths)), "=", None])
            step = {"trigger": chance.choice("tuv"), "dest": dest}
            step["source"] = "*" if chance.random() < 0.1 and dest != "=" else source
            for side in ("conditions", "unless"):
                if chance.random() < 0.25:
                    step[side] = chance.choice(BITS)
                    used.add(step[side])
            yield step

    def family(prefix, depth, are_regions=False):
        names = chance.sample("abcdefgh", chance.randint(2, 3))
        states, paths = [], []
        for name in names:
            state = {"name": name, "final": chance.random() < 0.01}
            paths.append(name)
            if depth < 3 and chance.random() < (0.8 if are_regions else 0.6 / (depth + 1)):
                is_parallel = chance.random() < (0.15 if are_regions else 0.5)
                state["children"], inner = family(f"{prefix}{name}_", depth + 1, is_parallel)
                own = [each["name"] for each in state["children"]]
                if is_parallel:
                    state["initial"] = chance.sample(
                        own, max(2, len(own) - (chance.random() < 0.1))
                    )
                elif chance.random() < 0.9:
                    state["initial"] = chance.choice(own)
                else:
                    rings.append([f"n{next(numbers)}", prefix + name, f"{prefix}{name}_{own[0]}"])
                if chance.random() < 0.3:
                    state["transitions"] = list(some_transitions(inner, 2))
                paths += (f"{name}_{path}" for path in inner)
            states.append(state)
        trigger = f"n{next(numbers)}"
        for source, dest in () if are_regions else zip(names, names[1:] + names[:1], strict=True):
            rings.append([trigger, prefix + source, prefix + dest])
        return states, paths

    states, paths = [], []
    while len(states) == len(paths):
        used.clear(), rings.clear()
        states, paths = family("", 0)
    initial = chance.choice([paths[0]] * 8 + [chance.choice(paths), chance.sample(paths, 2)])
    return nested(states, [*rings, *some_transitions(paths, 6)], initial=initial), used


def trial(seed):
    """Whether anything was listed, whether the run disagreed, and whether there are regions."""
    chance = random.Random(seed)
    old, used = random_machine(chance)
    adopted = adopt_with_bits(old, used)
    if found := first_disagreement(old, adopted.machine, chance, 150):
        trigger, active = found
        heads = [line.partition(": ")[0] for line in adopted.left_out if "earlier" not in line]
        named = [head.split('"')[1::2] for head in heads if '" from "' in head]
        is_listed = any(each[0] == trigger and set(each[1:]) <= active for each in named)
        assert is_listed or (not active and trigger in heads), (seed, found, adopted.left_out)
    has_regions = any(spec.parallel for spec in adopted.machine.spec.structure.values())
    return bool(adopted.left_out), bool(found), has_regions


def test_random_machines_agree_with_the_library_except_where_that_is_listed():
    # The last ends in a final parent that has no initial state.
    trials = [trial(seed) for seed in (*range(200), 4198)]
    assert trials.count((False, False, False)) >= 10
    assert trials.count((False, False, True)) >= 30
    assert trials.count((True, True, True)) >= 30


@pytest.mark.parametrize(
    ("steps", "triggers", "end"),
    [
        ([["go", "p_l_b", "p_r_y"]], "l go", "p/l/b + p/r/y"),
        ([["go", "p", "p_r_y"]], "l go", "p/l/b + p/r/y"),
        ([["go", "p_r", "p_r_y"]], "l go", "p/l/b + p/r/y"),
        ([["go", "p_r", "="]], "l r go", "p/l/b + p/r/x"),
        ([["go", "p_r_y", "p_r"]], "l r go", "p/l/b + p/r/x"),
        ([["go", "p", "="]], "l r go", "p/l/a + p/r/x"),
        ([["go", "*", "p"]], "l r go", "p/l/a + p/r/x"),
        ([["go", "p_l_a", "p_l_b"], ["go", "p_r_x", "p_r_y"]], "go", "p/l/b + p/r/y"),
        ([["go", "p_r_x", None], ["go", "p", "out"]], "go", "p/l/a + p/r/x"),
        ([["go", "p_l_a", "p_l_b"], ["go", "p", "p_r_y"]], "go", "p/l/b + p/r/x"),
    ],
)
def test_a_transition_among_regions_keeps_its_meaning(steps, triggers, end):
    old = two_regions(*steps)
    adopted = adopt(old, "m")
    assert (adopted.left_out, after(adopted, triggers)) == ([], end)
    assert first_disagreement(old, adopt_with_bits(old, ()).machine, random.Random(1), 300) is None


@pytest.mark.parametrize(
    ("old", "line"),
    [
        (
            two_regions(["go", "out", "p_l_b"]),
            '"go" from "out": in out, transitions ends in p/l/b, with a region inactive; '
            "the adopted machine goes to p/l/b + p/r/x",
        ),
        (
            two_regions(["go", "p_l_a", "p_l_b"], ["go", "p_r_x", "out"]),
            '"go" from "p/l/a" and "p/r/x": in p/l/a + p/r/x, transitions takes transitions in '
            "turn and ends in out; the adopted machine goes to p/l/b + p/r/x",
        ),
        (
            two_regions(inner=[["go", "l_a", "l_b"], ["go", "l_b", "r_x"]]),
            '"go" from "p/l/a": in p/l/a + p/r/y, transitions takes transitions in '
            "turn and ends in p/l/b + p/r/x; the adopted machine goes to p/l/b + p/r/y",
        ),
        (
            two_regions(initial="p_r_y"),
            "the start: transitions starts in p/r/y, and the adopted machine in p/l/a + p/r/y",
        ),
    ],
)
def test_a_difference_is_listed_with_a_case(old, line):
    assert adopt(old, "m").left_out == [line]


def test_conditions_in_a_later_region_are_listed():
    old = two_regions(["go", "p_l_a", "p_l_b"], ["go", "p_r_x", "p_r_y", "is_ok"])
    [returned] = adopt(old, "m", conditions={"is_ok": "actor == 'ana'"}).left_out
    assert "if \"actor == 'ana'\" is false, transitions returns False in p/l/b + p/r/x" in returned
    late = adopt(old, "m", conditions={"is_ok": {"when": "in_state('b')"}}).left_out[0]
    assert "tests the state after a region has moved" in late


def test_a_move_on_which_the_library_raises_is_listed():
    regions = parent("l", "a", "b"), parent("r", "x", {"name": "y", "final": True})
    old = nested([parallel("p", *regions)], [["l", "p_l_a", "p_l_b"], ["r", "p_r_x", "p_r_y"]])
    adopted = adopt(old, "m")
    old.r()
    raised = []
    try:
        old.l()
    except AttributeError:
        raised = ['"l" from "p/l/a": in p/l/a + p/r/y, transitions raises AttributeError']
    assert [line.partition(" in p/l/b")[0] for line in adopted.left_out] == raised
    assert adopted.machine.final == {"p/r/y"}


def test_a_trigger_with_too_many_cases_says_so(monkeypatch):
    monkeypatch.setattr("inner_os.machine.adoption.comparison.MAX_CASES", 4)
    old = two_regions(["go", "*", "="])
    assert '"go" may differ in more: only 4 of its cases were tried' in adopt(old, "m").left_out


def test_a_parent_with_no_initial_state_is_a_state_only_where_it_is_entered():
    steps = [["in", "a", "a_x"], ["up", "a_x", "a"], ["on", "a", "b_y"]]
    adopted = adopt(nested(["a_x", "b_y"], steps, initial="a"), "m")
    assert adopted.machine.states == ("a", "a/itself", "a/x", "b", "b/y")
    assert [after(adopted, run) for run in ("in", "in up", "on")] == ["a/x", "a/itself", "b/y"]
    assert [line[:24] for line in adopted.left_out] == ['"a" has no initial state']


def test_a_reused_machine_comes_with_its_remap_and_without_its_automatic_triggers():
    steps = [["up", "one", "two"], ["end", "two", "done"]]
    counter = nested(["one", parent("two", "x"), "done"], steps, auto_transitions=True)
    states = ["idle", {"name": "count", "children": counter, "remap": {"done": "idle"}}]
    adopted = adopt(nested(states, [["start", "idle", "count"]]), "m")
    assert [after(adopted, run) for run in ("start up", "start up end")] == ["count/two/x", "idle"]
    assert "the automatic to_two_x: no call sets a state" in adopted.left_out
    assert "to_two_x" not in adopted.machine.commands


def test_a_transition_inside_a_state_comes_before_a_deeper_one_outside_it():
    states = [parent("a", parent("b", "c"), "d", transitions=[["go", "b", "d"]]), "z"]
    adopted = adopt(nested(states, [["go", "a_b_c", "z"], ["end", "a", "z"]]), "m")
    assert (adopted.left_out, after(adopted, "go")) == ([], "a/d")


def test_enums_and_another_separator():
    class Dotted(HierarchicalMachine):
        state_cls = type("NestedState", (NestedState,), {"separator": "."})

    heat = Enum("Heat", "LOW VERY_HIGH")
    power = Enum("Power", {"OFF": 1, "ON": {"children": heat, "initial": heat.LOW}})
    steps = [["on", power.OFF, power.ON], ["up", heat.LOW, "ON.VERY_HIGH"]]
    old = Dotted(states=power, transitions=steps, initial=power.OFF)
    adopted = adopt(old, "m")
    assert after(adopted, "on up") == "ON/VERY_HIGH"
    assert [line[:21] for line in adopted.left_out] == ["the automatic to_OFF,"]
    old.on()
    assert "present states" in adopt(old, "m").left_out[-1]


def test_an_enum_member_that_names_two_states_is_listed():
    heat = Enum("Heat", "LOW")
    states = [{"name": name, "children": heat, "initial": heat.LOW} for name in "ab"]
    assert adopt(nested(states, [["go", "a", "b"]]), "m").left_out == [
        '"b/LOW": transitions takes it for "a/LOW", the same enum member'
    ]


def test_a_model_can_start_in_several_states():
    adopted = adopt(two_regions(initial=["p_l_b", "p_r_y"]), "m")
    assert (adopted.left_out, after(adopted, "l")) == ([], "p/l/a + p/r/y")
    states = [parent("a", "x", "y", transitions=[["go", "x", "y"]]), "b"]
    adopted = adopt(nested(states, [], initial=["a_x", "b"]), "m")
    assert after(adopted, "go") == "all/a/y + all/b"
    assert adopted.left_out == [
        'the top states are active together, so here they are regions of "all"'
    ]


def test_callbacks_and_marks_of_nested_states_are_listed_and_no_code_runs(caplog):
    def fail():
        raise AssertionError

    x, y = ({"name": name, "final": True} for name in "xy")
    states = [parent("a", x | {"on_exit": fail}, y, on_final="cheer", final=True)]
    steps = [["go", "a_x", "a_y", None, None, fail], ["go", "a_x", "a_x"]]
    old = nested(states, steps, ignore_invalid_triggers=True)
    caplog.set_level("INFO")
    adopted = adopt(old, "m")
    losses = ['before callback "fail"', "always taken first", '"a" is not final here: it has']
    losses += [
        '"a/x" is not final here: "go" leaves',
        '"cheer" of "a"',
        "ignore_",
        '"fail" of "a/x"',
    ]
    assert all(loss in line for loss, line in zip(losses, adopted.left_out, strict=True))
    assert (adopted.machine.final, old.state, caplog.messages) == ({"a/y"}, "a_x", [])


@pytest.mark.parametrize(
    "kind",
    [
        "LockedHierarchicalMachine",
        "HierarchicalAsyncMachine",
        "HierarchicalGraphMachine",
        "LockedHierarchicalGraphMachine",
        "HierarchicalAsyncGraphMachine",
    ],
)
def test_each_variant_is_adopted_alike(kind):
    step, more = ["go", "p_l_a", "p_r_y"], {"graph_engine": "mermaid"} if "Graph" in kind else {}
    old = two_regions(step, kind=getattr(extensions, kind), **more)
    adopted = adopt(old, "m")
    assert (adopted.text, adopted.left_out) == (adopt(two_regions(step), "m").text, [])
    assert asyncio.run(old.go()) if "Async" in kind else old.go()
    assert in_its_words(after(adopted, "go")) == set(old.state)


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([parent("a", "x", initial="xx")], 'unknown initial state "xx"'),
        ([parent("a", "on", {"name": "on_hold"})], "holds the machine's separator"),
        ([parent("a", "x", "y/z")], "cannot name a state"),
        ([parent("a", "x", "y")], '"a/y" is unreachable'),
        ([parent("a", "x", transitions=[["in", "x", "x", "is_ok"]])], '"is_ok" of "in" is code'),
        (["_".join("a" * 33)], "past the limit of 32"),
    ],
)
def test_what_cannot_be_a_chart_is_refused(states, message):
    old = nested(["z", *states], [["go", "z", "a"]], model=SimpleNamespace())
    with pytest.raises(InvalidDefinition, match=message):
        adopt(old, "m")
