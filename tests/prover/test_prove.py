"""`prove` as its users meet it. Each subject has a machine that is proved, and one that is not."""

import re
import shlex
import sys
import time
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from itertools import pairwise

import pytest
from attrs import evolve, frozen
from support import ROOT, edited, make, step

from inner_os import BadInput, Journal, prove
from inner_os.aggregates import BUILT_IN, built_in
from inner_os.machine import machine
from inner_os.machine.definition import Action, TransitionSpec
from inner_os.testing import assert_proved

pytest.importorskip("z3")

CLAIM = ROOT / "examples" / "claim.yaml"
SHOP = ROOT / "examples" / "django_shop" / "shop" / "machines"
FIX = "source: [submitted, accepted]", "source: submitted"


def result(transitions, invariant, **more):
    (found,) = prove(make(transitions, invariants=[invariant], **more), timeout=120).results
    return found


def way(found):
    assert found.verdict == "violated", found
    return [each.trigger for each in found.steps]


def put(*conditions, to="cmd.n", **more):
    return [step("put", "a", None, conditions=conditions, set={"x": to}, **more)]


def number(kind, first=0):
    return {"states": ["a"], "data": {"x": first}, "commands": {"put": {"n": kind}}}


def test_the_claims_hole_is_shown_with_small_values_and_its_fix_is_proved():
    proof = prove(CLAIM)
    assert way(proof.results[0]) == ["submit", "accept", "amend", "pay"]
    assert [each.data["amount"] for each in proof.results[0].steps] == [1, 1, 101, 101]
    assert [each.kind for each in proof.findings] == ["round_approval"]
    assert assert_proved(edited(CLAIM, *FIX)).results[0].verdict == "proved"
    with pytest.raises(AssertionError, match="inner-os submit claim/1 amend amount=101"):
        assert_proved(CLAIM)


def test_the_readme_shows_what_is_printed(cli, tmp_path):
    shown, fixed = re.findall(r"```shell-session\n.*\n([^`]*)```", (ROOT / "README.md").read_text())
    assert cli("prove", str(CLAIM))[:2] == (1, shown)
    (file := tmp_path / "claim.yaml").write_text(CLAIM.read_text().replace(*FIX))
    assert cli("prove", str(file))[:2] == (0, fixed)


def test_the_printed_lines_reproduce_it(cli, tmp_path):
    gate = "approval: {group: finance, count: 2}"
    text = (
        CLAIM.read_text().replace("approval: true", gate).replace("[data.amount <= 100]", "[false]")
    )
    (file := tmp_path / "claim.yaml").write_text(text)
    proof = cli("prove", str(file), "--json").json
    lines = [line for each in proof["results"][0]["steps"] for line in each["commands"]]
    lines.insert(1, f"inner-os define {file}")
    proposal, ran = "", []
    for line in lines:
        ran.append(cli(*shlex.split(line.replace("PROPOSAL", proposal))[1:], "--json"))
        proposal = ran[-1].json.get("proposal") or proposal
    assert [each.code for each in ran] == [0] * 7 + [1]
    assert "only the approved amount is paid" in ran[-1].json["reasons"][0]
    assert cli("prove", "claim", "--json").json["results"][0]["verdict"] == "violated"


def test_an_order_and_its_stock_are_proved_and_an_amended_refund_is_not():
    order = SHOP / "order.yaml"
    for file in (order, SHOP / "stock.yaml"):
        assert [each.verdict for each in assert_proved(file, timeout=120).results] == ["proved"]
    amend = "  - {trigger: amend, source: refunded, dest: null, set: {total: data.total + 1}}\n"
    # As it is, the shop cancels a refunded order at once.
    stays = "not in_state('sent')", "in_state('packed')"
    proof = prove(edited(order, *stays, "transitions:\n", f"transitions:\n{amend}"), timeout=120)
    assert way(proof.results[0]) == ["place", "pay", "refund", "amend"]
    assert proof.results[0].steps[1].commands[0].startswith('# it sends "reserve" to "stock/')


@pytest.mark.parametrize(("limit", "verdict"), [(72, "proved"), (71, "violated")])
def test_a_long_machine_with_ways_back_is_settled_by_its_bounds(limit, verdict):
    states, steps = [f"s{n}" for n in range(25)], []
    on = {"conditions": ["1 <= cmd.n <= 3"], "set": {"x": "data.x + cmd.n"}}
    for one, other in pairwise(states):
        steps += step("put", one, other, **on), step("back", other, one, set={"x": "data.x - 3"})
    rest = number("int") | {"states": states}
    assert result(steps, f"state != 's24' or data.x <= {limit}", **rest).verdict == verdict


def test_a_long_way_is_found_and_one_that_never_comes_is_ruled_out():
    count = {"states": ["a"], "data": {"x": 0}}
    assert len(way(result(put(to="data.x + 1"), "data.x < 25", **count))) == 25
    assert result(put(to="data.x + 2"), "data.x != 25", **count).verdict == "proved"


@pytest.mark.parametrize(
    ("kind", "conditions", "to", "invariant", "verdict"),
    [
        ("int", ["cmd.n > 0"], "cmd.n", "data.x == 0 or data.x >= 1", "proved"),
        ("decimal", ["cmd.n > 0"], "cmd.n", "data.x == 0 or data.x >= 1", "violated"),
        ("int?", [], "cmd.n", "data.x < 0 or data.x >= 0", "violated"),
        ("int", [], "cmd.n % 3", "data.x >= 0", "proved"),
        ("decimal", [], "cmd.n % 3", "data.x >= 0", "violated"),
        ("int", [], "cmd.n * cmd.n", "data.x >= 0", "proved"),
        ("decimal", ["0 < cmd.n < 9"], "cmd.n / 2", "data.x < 5", "proved"),
        ("decimal", [], "cmd.n / 3 * 3 - cmd.n", "data.x == 0", "violated"),
        ("decimal", ["cmd.n > 0"], "cmd.n * (1 - 0.07)", "data.x > 0", "proved"),
        ("float", ["cmd.n < 0.3"], "cmd.n", "data.x < 0.3", "proved"),
        ("float", [], "cmd.n + 0.2 - 0.2 - cmd.n", "data.x == 0", "violated"),
        ("str", ["cmd.n in ['a', 'b']"], "cmd.n", "data.x != 'c'", "proved"),
        ("str", ["len(cmd.n) < 3"], "cmd.n", "len(data.x) < 3", "proved"),
        ("str", ["cmd.n.startswith('zq')"], "cmd.n", "len(data.x) != 1", "unknown"),
        ("str", [], "cmd.n", "data.x is not true", "violated"),
        ("list", [], "len(cmd.n)", "data.x < 3", "violated"),
        ("str", ["actor != 'bo'"], "actor", "data.x != 'bo'", "proved"),
        ("str", ["actor == 'bo'"], "actor", "data.x == 'bo'", "violated"),
        ("datetime", ["cmd.n > at"], "cmd.n - at > hours(0)", "data.x is true", "proved"),
    ],
)
def test_values(kind, conditions, to, invariant, verdict):
    assert result(put(*conditions, to=to), invariant, **number(kind)).verdict == verdict


def test_a_proof_says_what_it_takes_as_given():
    found = result(put("cmd.n > 0", to="data.x + cmd.n"), "data.x > 0", **number("decimal"))
    assert (found.verdict, found.why) == ("proved", "as long as no number needs over 4,000 digits")


def test_a_field_may_be_compared_with_its_first_value_even_a_negative_one():
    steps = [step("put", "a", "b", set={"x": "at"}), step("go", "b", "c", unless=["data.x == -1"])]
    assert way(result(steps, "state != 'c'", data={"x": -1})) == ["put", "go"]


def test_one_person_may_come_back_in_another_spelling():
    def twice(test, invariant):
        steps = [step("one", "a", "b", set={"x": "actor"})]
        steps.append(step("two", "b", "c", conditions=[test], set={"y": "actor"}))
        return result(steps, f"state != 'c' or {invariant}", data={"x": "", "y": ""})

    assert twice("actor != data.x", "data.x != data.y").verdict == "proved"
    found = twice("actor == data.x", "data.x == data.y")
    assert sorted(each.actor for each in found.steps) == ["Ana", "ana"]


def test_the_proposer_is_not_given_the_name_of_the_only_approver():
    steps = [step("go", "a", "b", approval={"by": ["ana"]})]
    (only,) = result(steps, "state != 'b'", states=["a", "b"]).steps
    assert (only.actor, only.approvers) == ("eve", ["ana"])


def test_automatic_transitions_that_undo_each_other_do_not_multiply():
    regions = [{"name": n, "children": [f"no {n}", f"some {n}"]} for n in "xy"]
    steps = [step("put", "p", None, set={"x": "cmd.n", "y": "cmd.n - 5"})]
    for n in "xy":
        steps.append({"source": f"no {n}", "dest": f"some {n}", "conditions": [f"data.{n} > 0"]})
        steps.append({"source": f"some {n}", "dest": f"no {n}", "conditions": [f"data.{n} <= 0"]})
    rest = number("int") | {"states": [{"name": "p", "parallel": regions}], "initial": "p"}
    rest["data"] = {"x": 0, "y": 0}
    assert result(steps, "in_state('some x') or in_state('no y')", **rest).verdict == "proved"


def test_a_proof_names_the_routes_and_the_instances_that_it_leaves_out():
    steps = [step("hold", "a", "b"), step("lapse", "b", "c", after="30m", set={"x": "actor"})]
    found = result(steps, "data.x in ['', 'inner-os:timer']", data={"x": ""})
    assert (found.verdict, "no imported row" in found.why) == ("proved", True)
    found = result(put(to="1"), "data.x > 0", **number("int"), upgrade={"x": "-5"})
    assert found.why == "as long as the instance began under this revision"


def test_a_timer_whose_note_is_reserved_is_refused():
    note = {"type": "judgment", "data": {"use": "1", "rung": "1"}}
    late = "state != 'd' or data.paid - data.since < hours(1)"
    assert way(held(late, notes=[note])) == ["hold", "lapse", "pay"]


def test_the_prover_knows_every_key_that_could_change_an_instance():
    """A new key that it ignored would give false proofs. Translate it, and then list it."""
    effects = {"set", "notes", "append", "append_code"}
    assert set(Action.__struct_fields__) == {*effects, "code"}
    assert set(TransitionSpec.__struct_fields__) == {
        *("trigger", "source", "dest", "conditions", "unless", "approval", "back", "creates"),
        *("done", "after", "due", "due_code", "send", "send_code", *effects),
    }


def test_a_condition_that_fails_opens_no_later_transition():
    def going(*conditions):
        steps = [step("go", "a", "b", conditions=conditions), step("go", "a", "c")]
        return result(steps, "state != 'c'", data={"x": None})

    assert going("data.x > 0", "false").verdict == "proved"
    assert way(going("false", "data.x > 0")) == ["go"]


def test_a_revert_of_the_first_command_leaves_an_instance_with_its_first_data():
    steps = [step("open", "a", "b", creates=True, set={"x": "1"})]
    rest = {"states": ["a", "b"], "data": {"x": 0}}
    assert result(steps, "data.x == 1", **rest).verdict == "proved"
    found = result(steps, "data.x == 1", revertible=True, **rest)
    assert way(found) == ["open", "revert"]
    assert found.steps[0].commands[0].startswith("inner-os propose m/1 open")


def test_at_is_the_callers_choice_within_backdate():
    def late(**more):
        return result(put(to="now - at > hours(1)"), "not data.x", **number("int"), **more)

    assert late(backdate="1h").verdict == "proved"
    (only,) = late(backdate="2h").steps
    assert timedelta(hours=1) < only.now - only.at <= timedelta(hours=2)


def held(invariant, backdate="0", **lapse):
    steps = [
        step("hold", "a", "b", set={"since": "at"}),
        step("lapse", "b", "c", **(lapse if "due" in lapse else {"after": "30m"} | lapse)),
        step("pay", "b", "d", set={"paid": "at"}),
    ]
    data = {"since": None, "paid": None}
    return result(steps, invariant, states=[*"abcd"], data=data, backdate=backdate)


@pytest.mark.parametrize("timer", [{}, {"due": "data.since + minutes(30)"}])
def test_an_overdue_timer_goes_first_unless_a_caller_is_ahead_of_the_clock(timer):
    assert held("state != 'd' or data.paid - data.since < minutes(35)", **timer).verdict == "proved"
    assert way(held("state != 'd' or data.paid - data.since < minutes(30)", **timer)) == [
        "hold",
        "pay",
    ]


def test_a_timer_is_a_step_and_may_be_refused_or_only_propose():
    assert [each.actor for each in held("state != 'c'").steps] == ["ana", "inner-os:timer"]
    assert held("state != 'c'", approval=True).steps[-1].approvers == ["bo"]
    late = "state != 'd' or data.paid - data.since < hours(1)"
    assert way(held(late, approval=True)) == ["hold", "lapse", "pay"]
    assert held(late, send=[{"to": "'other/1'", "trigger": "go"}]).verdict == "unknown"
    by_hand = held("state != 'c'", conditions=["actor == 'cy'"])
    assert [each.actor for each in by_hand.steps] == ["ana", "inner-os:timer", "cy"]


def test_members_come_and_go():
    steps = [
        step("one", "a", "b", conditions=["member('staff')"], set={"x": "actor"}),
        step("two", "b", "c", conditions=["actor == data.x"], unless=["member('staff')"]),
    ]
    found = result(steps, "state != 'c'", data={"x": ""})
    assert found.steps[1].commands[0].startswith("inner-os group remove staff ana")


def test_a_transition_that_no_history_enables_is_a_finding():
    steps = [
        *put("cmd.n >= 0", to="data.x + cmd.n"),
        step("go", "a", "b", conditions=["data.x < 0"]),
    ]
    steps.append(step("far", "a", "b", conditions=["data.x > 1000"]))
    proof = prove(make(steps, **number("int") | {"states": ["a", "b"]}))
    assert [(each.kind, each.message) for each in proof.findings] == [
        ("never_taken", 'no history enables transition 2 ("go")')
    ]
    assert (proof.ok, proof.unsettled) == (False, [])


@pytest.mark.parametrize(
    ("amend", "is_found"),
    [
        ("source: accepted, dest: null", True),
        ("source: accepted, dest: submitted", False),
        ("source: accepted, dest: null, approval: true", False),
        ("source: accepted, dest: null, conditions: [cmd.amount <= data.amount]", False),
    ],
)
def test_only_an_unapproved_change_that_stays_accepted_goes_round(amend, is_found):
    proof = prove(edited(CLAIM, "source: [submitted, accepted], dest: null", amend))
    assert [each.kind for each in proof.findings] == ["round_approval"] * is_found
    assert proof.unsettled == []


class Stage(Enum):
    OPEN = "open"
    PAID = "paid"


@frozen
class Bill:
    amount: Decimal = Decimal(0)


@frozen
class Amend:
    amount: Decimal


@frozen
class Pay:
    pass


def bill(guard, invariant="state != 'paid' or data.amount <= 100"):
    return (
        machine("bill", Stage.OPEN, Bill(), invariants=[invariant])
        .on(Amend, Stage.OPEN, None, update=lambda data, cmd: evolve(data, amount=cmd.amount))
        .on(Pay, Stage.OPEN, Stage.PAID, guards=[guard])
    )


def is_small(data, *_):
    return None if data.amount <= 100 else "too much"


def test_python_code_is_never_taken_on_trust():
    assert prove(bill("data.amount <= 100")).ok
    (opaque,) = prove(bill(is_small)).results
    assert opaque.verdict == "unknown"
    assert "the guard is_small" in opaque.why
    assert way(prove(bill(lambda data, cmd: None)).results[0]) == ["amend", "pay"]
    assert way(prove(bill(is_small, lambda data: is_small(data))).results[0]) == ["amend"]


def test_a_typed_machine_whose_code_is_not_at_hand_is_unknown(db):
    with Journal(db) as journal:
        journal.define(bill(is_small))
    with Journal(db) as journal:
        assert "not at hand" in prove(journal.machine("bill")).results[0].why


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_machine_has_no_finding(name):
    assert prove(built_in(name)).findings == []


def test_at_its_time_limit_it_says_unknown_whatever_is_running():
    (found,) = prove(bill(lambda data, cmd: time.sleep(3600)), timeout=0.5).results
    assert (found.verdict, found.why) == ("unknown", "it was not settled in 0.5 s")


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "3", True])
def test_the_time_limit_must_be_one(timeout):
    with pytest.raises(BadInput, match="seconds above 0"):
        prove(CLAIM, timeout=timeout)


def test_without_the_extra_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    ran = cli("prove", str(CLAIM))
    assert ran.code == 2
    assert "pip install 'inner-os[prove]'" in ran.err


def test_a_list_that_is_appended_to_is_never_taken_to_be_unchanged():
    add = [step("add", "a", None, append={"x": 1})]
    assert way(result(add, "len(data.x) < 2", states=["a"], data={"x": []})) == ["add", "add"]
    far = make(add, states=["a"], data={"x": []}, invariants=["len(data.x) < 900"])
    assert prove(far, timeout=2).results[0].verdict != "proved"
    add[0]["conditions"] = ["len(data.x) < 2"]
    assert result(add, "len(data.x) <= 2", states=["a"], data={"x": []}).verdict == "proved"
