"""An expense claim declared in Python. Run this file, or use `--app typed_expense:expense`."""

from decimal import Decimal
from enum import Enum

from attrs import evolve, frozen

from inner_os import Journal, Proposed
from inner_os.machine import machine


class Status(Enum):
    DRAFT = "draft"
    SUBMITTED = "submitted"
    ACCEPTED = "accepted"


@frozen
class Claim:
    amount: Decimal = Decimal(0)
    budget: Decimal = Decimal(500)


@frozen
class Submit:
    amount: Decimal


@frozen
class Accept:
    pass


def within_budget(claim: Claim, cmd: Submit) -> str | None:
    return None if cmd.amount <= claim.budget else f"{cmd.amount} is over the budget"


expense = (
    machine("expense", Status.DRAFT, Claim(), final=[Status.ACCEPTED], monotonic=True)
    .on(Submit, Status.DRAFT, Status.SUBMITTED, guards=[within_budget])
    .on(Accept, Status.SUBMITTED, Status.ACCEPTED, approval=True)
    .fold(Submit, lambda claim, cmd: evolve(claim, amount=cmd.amount))
)


def main() -> None:
    with Journal(":memory:") as journal:
        claim = journal.open(expense, "42")
        claim.submit(Submit(Decimal("120.50")), actor="ana")
        outcome = claim.submit(Accept(), actor="ana")
        if isinstance(outcome, Proposed):
            journal.approve(outcome.proposal, actor="bo")
        print(claim.state().state, claim.state().data.amount)


if __name__ == "__main__":
    main()
