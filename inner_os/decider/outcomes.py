"""What became of a request. `state` and `version` are the instance's, afterwards.

`makes_stale`, `warnings` and `makes_due` are None, except for a definition.
"""

from __future__ import annotations

from typing import Any, ClassVar

from attrs import asdict, field, frozen

from inner_os.machine.charts.tree import leaves_of


class _Standing:
    __slots__ = ()
    state: str

    @property
    def active(self) -> list[str]:
        """The paths of the innermost active states, which `state` joins."""
        return leaves_of(self.state)


@frozen
class Applied(_Standing):
    """The change is on disk. With `repeat`, it already was, and nothing new was stored."""

    outcome: ClassVar[str] = "applied"
    stream: str
    state: str
    version: int
    repeat: bool = False
    makes_stale: int | None = field(default=None, eq=False, repr=False)
    warnings: list[str] | None = field(default=None, eq=False, repr=False)
    makes_due: int | None = field(default=None, eq=False, repr=False)


@frozen
class Proposed(_Standing):
    """Nothing has changed yet. `proposal` is the id to approve, and `needs` says who must."""

    outcome: ClassVar[str] = "proposed"
    stream: str
    state: str
    version: int
    proposal: str
    needs: list[str]
    repeat: bool = False
    makes_stale: int | None = field(default=None, eq=False, repr=False)
    warnings: list[str] | None = field(default=None, eq=False, repr=False)
    makes_due: int | None = field(default=None, eq=False, repr=False)


@frozen
class Refused(_Standing):
    """Nothing was stored. `allowed` lists the triggers that the state offers. It is falsy."""

    outcome: ClassVar[str] = "refused"
    stream: str
    state: str
    version: int
    reasons: list[str]
    allowed: list[str]

    def __bool__(self) -> bool:
        return False


@frozen
class Rejected(_Standing):
    """The proposal is closed, and its change will not be made."""

    outcome: ClassVar[str] = "rejected"
    stream: str
    state: str
    version: int
    proposal: str


Outcome = Applied | Proposed | Refused


def flat_outcome(outcome: Outcome | Rejected) -> dict[str, Any]:
    """As front ends give it."""
    fields = asdict(outcome, filter=lambda _, value: value is not None)
    return {"outcome": outcome.outcome} | fields | {"active": outcome.active}
