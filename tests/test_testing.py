import pytest
from support import EXPENSE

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
