import pytest
from support import EXPENSE, REFUND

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
