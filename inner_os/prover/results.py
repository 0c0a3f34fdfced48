"""What `prove` gives."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from attrs import Factory, frozen

PROVED: Literal["proved"] = "proved"
VIOLATED: Literal["violated"] = "violated"
UNKNOWN: Literal["unknown"] = "unknown"


@frozen
class Step:
    """A command, a timer's (by its `actor`) or a revert, and the `state` and `data` after it.

    `now` is the journal's clock. `commands` are the lines that make the step.
    """

    trigger: str
    args: dict[str, Any]
    actor: str
    at: datetime
    now: datetime
    approvers: list[str]
    state: str
    data: dict[str, Any]
    commands: list[str]


@frozen
class Result:
    """`why` is the reason for `unknown`, what `steps` break, or what a proof takes as given."""

    invariant: str
    verdict: Literal["proved", "violated", "unknown"]
    steps: list[Step] = Factory(list)
    why: str | None = None


@frozen
class Finding:
    kind: Literal["never_taken", "round_approval"]
    message: str
    steps: list[Step] = Factory(list)


@frozen
class Proof:
    """`unsettled` has the findings that could be neither shown nor ruled out."""

    ok: bool
    results: list[Result]
    findings: list[Finding]
    unsettled: list[str]

    def __bool__(self) -> bool:
        return self.ok
