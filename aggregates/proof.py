"""A milestone's claim. It is proven once a person approves the evidence cited for it."""

from enum import Enum

from attrs import evolve, frozen

from inner_os.machine import Approval, machine


class Status(Enum):
    UNPROVEN = "unproven"
    PROVEN = "proven"


@frozen
class Claim:
    says: str = ""
    evidence: str = ""
    # The words that were approved. Amending needs no approval, so it must not alter them.
    proven_as: str = ""


@frozen
class Declare:
    says: str = ""


@frozen
class Amend:
    says: str


@frozen
class Cite:
    evidence: str


def cites_something(_: Claim, cmd: Cite) -> str | None:
    return None if cmd.evidence.strip() else "the evidence is empty"


proof = (
    machine(
        "proof", Status.UNPROVEN, Claim(), final=[Status.PROVEN], monotonic=True, revertible=True
    )
    .on(Declare, Status.UNPROVEN, Status.UNPROVEN, creates=True)
    .on(
        Cite,
        Status.UNPROVEN,
        Status.PROVEN,
        guards=[cites_something],
        approval=Approval(allow_self=True),
    )
    .on(Amend, list(Status), None)
    .fold(Declare, lambda claim, cmd: evolve(claim, says=cmd.says))
    .fold(Cite, lambda claim, cmd: evolve(claim, evidence=cmd.evidence, proven_as=claim.says))
    .fold(Amend, lambda claim, cmd: evolve(claim, says=cmd.says))
)
