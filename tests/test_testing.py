from datetime import timedelta

import pytest
from support import BOOKING, EXPENSE, REFUND, SHOW, START, make, step

from inner_os import BadInput
from inner_os.aggregates.stage import Log, stage
from inner_os.testing import given

SUBMIT = ("submit", {"amount": 500})


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: given(EXPENSE, "pay"),
        lambda: given(EXPENSE).when(SUBMIT).then("paid"),
        lambda: given(EXPENSE).when(SUBMIT).then(amount=1),
        lambda: given(EXPENSE).when(SUBMIT).then_refused(),
        lambda: given(EXPENSE).when(SUBMIT).then_proposed(),
        lambda: given(EXPENSE).when(SUBMIT).then_noted("reward"),
        lambda: given(EXPENSE).when(SUBMIT).when_approved("bo"),
        lambda: given(EXPENSE).when("pay").then_refused("another reason"),
        lambda: given(EXPENSE, SUBMIT).when("accept").then(),
        lambda: given(EXPENSE, SUBMIT).when("accept").then_proposed("paid"),
    ],
)
def test_a_wrong_expectation_fails(wrong):
    with pytest.raises(AssertionError, match="expected"):
        wrong()


def test_a_machine_that_names_a_group_is_given_its_members():
    order = given(REFUND, ("pay", {"total": 900}), groups={"finance": ["ana", "bo"]})
    order.when("refund").when_approved("eve").then_refused("member")
    order.when_approved("ana").when_approved("bo").then("refunded")


def held():
    night = given([BOOKING, SHOW]).on("show/opera").when(("release", {"seats": 10}))
    return night.on("booking/1").when(("hold", {"show": "opera", "seats": 2}))


def expiring(**more):
    return make([step("go", "a", "b"), step("expire", "b", "c", after="1h", **more)])


def test_time_passes_for_several_machines():
    night = held().then("held").on("show/opera").then("open", free=8)
    night.on("booking/1").wait(timedelta(minutes=30, microseconds=-1)).then("held")
    night.wait(timedelta(microseconds=1)).then("lapsed").on("show/opera").then(free=10)
    assert night.journal.timers() == []


def test_a_timer_is_proposed_refused_or_noted():
    given(expiring(approval=True), "go").wait("2h").then_proposed("c").when_approved("bo").then("c")
    given(expiring(notes=[{"type": "late"}]), "go").wait("1h").then("c").then_noted("late")
    refused = given(expiring(conditions=[{"when": "1 > 2", "reason": "never"}]), "go").wait("1h")
    refused.then_refused("never").then_noted("timer-refused").on("m/2").then("a").then_noted()
    assert refused.on("m/1").outcome.reasons == ["never"]


def test_each_timer_fires_at_its_own_time():
    scenario = given(expiring(approval={"expires": "1d"}), "go").wait("2d").then_proposed()
    assert scenario.when_approved("bo").outcome.outcome == "refused"


def test_a_backdated_command_starts_a_timer_that_is_due_already():
    scenario = given(expiring(), "go", at=START).wait("0").then("c")
    assert scenario.journal.history("m/1")[-1].at == START + timedelta(hours=1)


def test_a_typed_instance_is_found_by_its_id():
    scenario = given([SHOW, stage]).on(f"{stage.compile().name}/ana").when(Log(3), at=START)
    assert scenario.then(last_day=START.date()).stream.endswith("/ana")


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: held().wait("29m").then("lapsed"),
        lambda: held().wait("30m").then("held"),
        lambda: held().wait("30m").then_refused(),
        lambda: held().on("show/opera").then(free=10),
        lambda: held().on("booking/2").then("held"),
        lambda: given(expiring(approval=True), "go").wait("1h").then(),
        lambda: given(expiring(approval=True), "go").wait("1h").wait("1h").then_proposed(),
    ],
)
def test_a_wrong_expectation_of_a_timer_or_another_instance_fails(wrong):
    with pytest.raises(AssertionError, match="expected"):
        wrong()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: given([]), "needs a machine"),
        (lambda: held().on("shwo/1"), "show"),
        (lambda: held().wait("soon"), "not a duration"),
        (lambda: held().wait(timedelta(hours=-1)), "not a duration"),
    ],
)
def test_a_scenario_refuses_bad_input(wrong, message):
    with pytest.raises(BadInput, match=message):
        wrong()
