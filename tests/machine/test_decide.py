from datetime import UTC, datetime, timedelta

import pytest
from support import EXPENSE, make, step

from inner_os.machine import PerDay
from inner_os.testing import given

TWO = ("a", "b")


def test_a_refusal_names_every_failed_condition_and_what_is_possible():
    conditions = [{"when": "1 > 2", "reason": "first"}, "2 > 1", "3 > 4"]
    machine = make([step("go", "a", "b", conditions=conditions, unless="5 > 4")], TWO)
    outcome = given(machine).when("go").outcome
    assert outcome.reasons == [
        "first",
        'the condition "3 > 4" must hold',
        'the condition "5 > 4" must not hold',
    ]
    assert outcome.allowed == ["go"]
    assert not outcome


def test_the_wrong_state_is_explained():
    scenario = given(EXPENSE, ("submit", {"amount": 5})).when("pay")
    scenario.then_refused('expense/1 is submitted, and "pay" needs accepted')
    assert scenario.outcome.allowed == ["withdraw", "accept", "decline"]


def test_the_first_transition_whose_conditions_hold_is_taken():
    given(EXPENSE, ("submit", {"amount": 100})).when("accept").then("accepted")
    given(EXPENSE, ("submit", {"amount": 101})).when("accept").then_proposed("accepted")


@pytest.mark.parametrize("kind", ["conditions", "unless"])
@pytest.mark.parametrize(
    ("condition", "why"),
    [("null", "gave null, not a boolean"), ("'yes'", "not a boolean"), ("1 / 0 > 1", "by zero")],
)
def test_a_broken_condition_says_why_and_opens_no_other_way(kind, condition, why):
    machine = make([step("go", "a", "b", **{kind: [condition]}), step("go", "a", "c")])
    given(machine).when("go").then_refused(why)


def test_a_condition_may_lean_on_the_one_before_it():
    careful = step("go", "a", "b", conditions=["data.x != null", "len(data.x) > 1"])
    given(make([careful, step("go", "a", "c")], data={"x": None})).when("go").then("c")


def test_an_update_that_fails_halfway_changes_nothing():
    machine = make([step("go", "a", "b", set={"x": "1", "y": "1 / 0"})], TWO, data={"x": 0, "y": 0})
    scenario = given(machine).when("go").then_refused('for "y"', "division by zero")
    assert scenario.journal.instances("m") == []


def test_updates_all_see_the_data_as_it_was():
    swap = step("go", "a", "b", set={"x": "data.y", "y": "data.x"})
    given(make([swap], TWO, data={"x": 1, "y": 2})).when("go").then("b", x=2, y=1)


def test_data_cannot_grow_without_bound():
    double = step("grow", "a", None, set={"x": "[data.x, data.x]"})
    scenario = given(make([double], ["a"], data={"x": "." * 100_000}), "grow", "grow", "grow")
    scenario.when("grow").then_refused("1 MiB")


def test_nothing_leaves_a_final_state():
    scenario = given(EXPENSE, "decline").when("decline").then_refused("which is final")
    assert scenario.outcome.allowed == []


def test_only_a_creating_transition_makes_an_instance():
    machine = make([step("add", "a", "a", creates=True), step("go", "a", "b")], TWO)
    scenario = given(machine).when("go").then_refused('only "add" creates it')
    scenario.when("add").then("a").when("add").then_refused("already exists").when("go").then("b")


def test_a_transition_may_emit_notes():
    notes = [{"type": "reward", "data": {"total": "data.n"}}]
    machine = make([step("go", "a", "b", set={"n": "data.n + 1"}, notes=notes)], TWO, data={"n": 1})
    scenario = given(machine).when("go").then("b").then_noted("reward")
    assert scenario.journal.history("m/1")[-1].details == {"type": "reward", "data": {"total": 2}}
    assert scenario.journal.state("m/1").version == 1


def daily(**calendar):
    steps = [step("tire", "*", "b"), step("rest", "b", "a", back=True), step("jot", "*", None)]
    return make([*steps, step("confirm", "*", "=")], TWO, monotonic={"per": "day", **calendar})


def test_a_step_back_waits_for_the_next_day():
    scenario = given(daily(starts="04:00", zone="UTC"), "tire", at="2025-03-01T22:00Z")
    scenario.when("rest", at="2025-03-02T03:59:59Z").then_refused("a day after 2025-03-01")
    scenario.when("rest", at="2025-03-02T04:00Z").then("a")


def test_naming_the_same_state_restarts_the_wait_but_null_does_not():
    scenario = given(daily(zone="UTC"), "tire", at="2025-03-01T10:00Z")
    scenario.when("confirm", at="2025-03-02T10:00Z").when("rest", at="2025-03-02T11:00Z")
    scenario.then_refused("a day after 2025-03-02")
    scenario.when("jot", at="2025-03-03T10:00Z").when("rest", at="2025-03-03T11:00Z").then("a")


def test_changing_the_zone_lifts_nothing_early(set_zone):
    scenario = given(daily(), "tire", at="2025-03-01T11:00Z")
    set_zone("Pacific/Kiritimati")
    scenario.when("rest", at="2025-03-01T12:00Z").then_refused("must wait")
    set_zone("Pacific/Honolulu")
    scenario.when("rest", at="2025-03-02T01:00Z").then_refused("must wait")
    scenario.when("rest", at="2025-03-02T10:00Z").then("a")


@pytest.mark.parametrize("zone", ["Europe/Berlin", None])
@pytest.mark.parametrize("starts", ["00:00", "02:30", "04:00"])
@pytest.mark.parametrize("eve", [(2025, 3, 29), (2025, 10, 25)])
def test_a_day_of_23_or_25_hours_turns_over_once(set_zone, zone, starts, eve):
    set_zone("Europe/Berlin")
    noon = datetime(*eve, 12, tzinfo=UTC)
    moments = [noon + timedelta(minutes=10 * n) for n in range(6 * 24)]
    days = [PerDay(starts, zone).day_of(moment) for moment in moments]
    assert days == sorted(days)
    assert len(set(days)) == 2
    assert all(moment < day.ends for moment, day in zip(moments, days, strict=True))
