"""What became of a request. `state` and `version` are the instance's, afterwards."""

from __future__ import annotations

from typing import ClassVar

from attrs import frozen


@frozen
class Applied:
    """The change is on disk. With `repeat`, it already was, and nothing new was stored."""

    outcome: ClassVar[str] = "applied"
    stream: str
    state: str
    version: int
    repeat: bool = False


@frozen
class Proposed:
    """Nothing has changed yet. `proposal` is the id to approve, and `needs` says who must."""

    outcome: ClassVar[str] = "proposed"
    stream: str
    state: str
    version: int
    proposal: str
    needs: list[str]
    repeat: bool = False


@frozen
class Refused:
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
class Rejected:
    """The proposal is closed, and its change will not be made."""

    outcome: ClassVar[str] = "rejected"
    stream: str
    state: str
    version: int
    proposal: str


Outcome = Applied | Proposed | Refused
