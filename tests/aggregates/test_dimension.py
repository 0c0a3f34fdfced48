import pytest

from inner_os.aggregates.dimension import Advance, Amend, Declare, dimension
from inner_os.testing import given

API = Declare(("sketch", "beta", "stable"), "stable", {"beta": "flaky tests"})


def at_beta():
    return given(dimension, API).when(Advance()).when_approved("ana").then("beta")


def test_only_declare_creates_one_and_in_its_first_state():
    scenario = given(dimension).when(Advance()).then_refused("does not exist")
    scenario.when(Amend(("a",), "a")).then_refused("does not exist")
    scenario.when(API).then("sketch", desired="stable", blockers={"beta": "flaky tests"})
    scenario.when(API).then_refused("already exists")


def test_each_step_needs_an_approval_and_none_follows_the_last():
    scenario = at_beta().when(Advance(), actor="ana").then_proposed("stable")
    scenario.when_approved("ana").then("stable").when(Advance()).then_refused("last state")


def test_later_states_can_be_edited():
    scenario = at_beta().when(Amend(("sketch", "beta", "candidate"), "candidate")).then("beta")
    scenario.when(Advance()).then_proposed("candidate")


@pytest.mark.parametrize(
    "states", [("beta", "stable"), ("sketch", "stable", "beta"), ("idea", "beta", "stable")]
)
def test_states_up_to_the_current_one_cannot_be_edited(states):
    at_beta().when(Amend(states, "stable")).then_refused("cannot be edited")


@pytest.mark.parametrize("plan", [Declare(("a", "b"), "c"), Declare(("a",), "a", {}, {"c": "x"})])
def test_a_plan_names_only_its_own_states(plan):
    given(dimension).when(plan).then_refused('unknown state "c"')
