"""A proposal's own life: who may approve or reject it, and when it has approvals enough."""

from enum import Enum

from attrs import evolve, frozen

from inner_os.machine import Approval, Context, machine
from inner_os.machine.people import is_program
from inner_os.machine.world import World, identity


class Status(Enum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"


@frozen
class Ballot:
    proposer: str = ""
    rules: tuple[Approval, ...] = ()
    approvers: tuple[str, ...] = ()

    def allows(self, person: str, world: World | None) -> bool:
        return any(rule.allows(person, self.proposer, world) for rule in self.rules)

    def unmet(self, world: World | None, *also: str) -> list[Approval]:
        """The rules that need more approvals. One approval counts toward each that allows it."""
        approvers = (*self.approvers, *also)
        return [rule for rule in self.rules if rule.still_due(approvers, self.proposer, world)]

    def needs(self, world: World | None) -> list[str]:
        words = (rule.describe(self.proposer, self.approvers, world) for rule in self.unmet(world))
        return list(dict.fromkeys(words))


@frozen
class Propose:
    rules: tuple[Approval, ...]


@frozen
class Approve:
    pass


@frozen
class Reject:
    pass


def may_approve(ballot: Ballot, _: Approve, context: Context) -> str | None:
    actor, world = context.actor, context._world
    if is_program(identity(actor, world).lower()):
        return f"{actor} is the name of a program, and only a person approves"
    if not identity(actor, world):
        return "the approver's name has no visible letter"
    if _is_among(context, *ballot.approvers):
        return f"{actor} has already approved this proposal"
    if ballot.allows(actor, world):
        return None
    whose = "their own" if _is_among(context, ballot.proposer) else "this"
    return f"{actor} may not approve {whose} proposal: it needs {_needs(ballot, context)}"


def is_the_last_needed(ballot: Ballot, cmd: Approve, context: Context) -> str | None:
    if why_not := may_approve(ballot, cmd, context):
        return why_not
    more_due = ballot.unmet(context._world, context.actor)
    return f"it needs {_needs(ballot, context)}" if more_due else None


def may_reject(ballot: Ballot, _: Reject, context: Context) -> str | None:
    if _is_among(context, ballot.proposer) or ballot.allows(context.actor, context._world):
        return None
    return f"{context.actor} may not reject this proposal: only its proposer or an approver may"


def _is_among(context: Context, *names: str) -> bool:
    world = context._world
    return identity(context.actor, world) in (identity(name, world) for name in names)


def _needs(ballot: Ballot, context: Context) -> str:
    return ", and ".join(ballot.needs(context._world))


def opened(_: Ballot, cmd: Propose, context: Context) -> Ballot:
    return Ballot(context.actor, cmd.rules)


def signed(ballot: Ballot, _: Approve, context: Context) -> Ballot:
    return evolve(ballot, approvers=(*ballot.approvers, context.actor))


proposal = (
    machine(
        "proposal",
        Status.PENDING,
        Ballot(),
        final=[Status.APPROVED, Status.REJECTED],
        monotonic=True,
    )
    .on(Propose, Status.PENDING, Status.PENDING, creates=True, update=opened)
    .on(Approve, Status.PENDING, Status.APPROVED, guards=[is_the_last_needed], update=signed)
    .on(Approve, Status.PENDING, None, guards=[may_approve], update=signed)
    .on(Reject, Status.PENDING, Status.REJECTED, guards=[may_reject])
)
