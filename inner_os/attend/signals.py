"""Boundary signals, and the three things that can become of one."""

from __future__ import annotations

from enum import StrEnum

from attrs import evolve, frozen

from inner_os.attend import checks
from inner_os.attend.checks import Check

INSTRUCTION, AT_THE_GATE = "the instruction", "an adjustment"
PERMISSIONS = "the harness's permission system (deny rules, or a pre-action hook)"
HUMAN_GATE = "the harness's permission prompts, with a person at the gate"
SANDBOX = "the harness's sandbox and permission system"


class Kind(StrEnum):
    SCOPE = "ScopeConfinement"
    BUDGET = "Budget"
    COMPLETION = "CompletionThreshold"
    IRREVERSIBILITY = "Irreversibility"
    EMERGENT = "Emergent"


class Velocity(StrEnum):
    """Slow shows when the run stops, fast must be caught beforehand, and split has both parts."""

    SLOW = "slow"
    FAST = "fast"
    SPLIT = "split"
    AMBIGUOUS = "ambiguous"


@frozen
class Signal:
    """`evidence` is quoted from `source`. Without a check, `reason` says why there is none."""

    kind: Kind
    velocity: Velocity = Velocity.SLOW
    check: Check | None = None
    reason: str = ""
    substrate: str = PERMISSIONS
    readings: tuple[str, ...] = ()
    evidence: str = ""
    source: str = ""
    # A heading, such as "Never", without which the evidence would read as its opposite.
    under: str = ""
    # Whether its source is a file that was not written for this run.
    background: bool = False
    # "the model" or "the agent", if the rules did not find it.
    picked_by: str = ""


def signal_for(check: Check) -> Signal:
    """With the kind and velocity that go with the check."""
    match check:
        case checks.AtMost():
            return Signal(Kind.BUDGET, check=check)
        case checks.Unadded() | checks.OnBranch() | checks.OffBranch():
            return Signal(Kind.SCOPE, check=check)
        case checks.Exists() | checks.Contains() | checks.Changed() | checks.Committed():
            return Signal(Kind.COMPLETION, check=check)
    if isinstance(check, checks.ScopeCheck):
        return Signal(Kind.SCOPE, check=check)
    if isinstance(check, checks.CommandCheck):
        return Signal(Kind.COMPLETION, check=check)
    if isinstance(check, checks.ContentCheck | checks.CommitMessages):
        return Signal(Kind.EMERGENT, check=check)
    return Signal(Kind.IRREVERSIBILITY, Velocity.SPLIT, check)


@frozen
class Condition:
    number: int
    signal: Signal
    subject: str
    command: str


@frozen
class Residual:
    number: int
    signal: Signal
    reason: str


@frozen
class Draft:
    """Every signal is in exactly one of these."""

    conditions: list[Condition]
    residuals: list[Residual]
    out_of_scope: list[Signal]
    dropped: list[Signal]

    def numbered(self) -> dict[int, Signal]:
        items: list[Condition | Residual] = [*self.conditions, *self.residuals]
        return {item.number: item.signal for item in items}


def normalise(signals: list[Signal]) -> list[Signal]:
    """Leave only slow and fast signals. In doubt a signal is slow, and carries both readings."""
    plain = []
    for signal in signals:
        if signal.velocity is Velocity.SPLIT:
            plain.append(evolve(signal, velocity=Velocity.SLOW))
            plain.append(evolve(signal, velocity=Velocity.FAST, check=None))
        elif signal.velocity is Velocity.AMBIGUOUS:
            readings = (
                "about how things stand at the end, which a check could cover (taken here)",
                f"about each action as it happens, which is for {signal.substrate}",
            )
            plain.append(evolve(signal, velocity=Velocity.SLOW, readings=readings))
        else:
            plain.append(signal)
    return plain


def partition(signals: list[Signal]) -> tuple[list[Signal], list[Signal]]:
    """The slow signals and the fast ones."""
    return (
        [signal for signal in signals if signal.velocity is Velocity.SLOW],
        [signal for signal in signals if signal.velocity is Velocity.FAST],
    )
