"""Who must approve a transition."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import field, frozen

from inner_os.errors import BadInput
from inner_os.machine.values import Fields
from inner_os.text import checked_name, listed, show


def _people(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        names = [names]
    return tuple(sorted({checked_name(name, "an approver's name").strip() for name in names}))


@frozen(kw_only=True)
class Approval:
    """`count` different people, from `by` if given, and not the proposer unless `allow_self`."""

    count: int = 1
    by: tuple[str, ...] = field(default=(), converter=_people)
    allow_self: bool = False

    def __attrs_post_init__(self) -> None:
        if type(self.count) is not int or self.count < 1:
            raise BadInput(f'"count" must be a whole number from 1, not {show(self.count)}')
        if self.by and self.count > len(self.by):
            raise BadInput(f'"count" is {self.count}, but "by" names only {listed(self.by)}')

    def allows(self, person: str, proposer: str) -> bool:
        return (self.allow_self or person != proposer) and (not self.by or person in self.by)

    def still_due(self, approvers: Iterable[str], proposer: str) -> int:
        """How many more approvals the rule needs."""
        return max(0, self.count - sum(self.allows(name, proposer) for name in set(approvers)))

    def describe(self, proposer: str = "the proposer") -> str:
        if self.by:
            who = listed(self.by, "or") if self.count == 1 else f"{self.count} of {listed(self.by)}"
        else:
            who = "one person" if self.count == 1 else f"{self.count} people"
        barred = not self.allow_self and (not self.by or proposer in self.by)
        if barred and len(self.by) == self.count:
            return f"{who}, but {proposer} proposed it, so someone else must propose it instead"
        return f"{who} other than {proposer}" if barred else who


def stored_rule(rule: Approval) -> Fields:
    return {"count": rule.count, "by": list(rule.by), "allow_self": rule.allow_self}


# The rule for a proposal that no transition demanded.
ANYONE = Approval(allow_self=True)
