"""A proposal's own life: who may approve or reject it, and when it has approvals enough."""

from enum import Enum

from attrs import evolve, frozen

from inner_os.machine import Approval, Context, machine

# The names under which the feedback loop, models and MCP agents propose.
LOOP = "loop"
MODEL_PREFIX = "model:"
AGENT_PREFIX = "agent:"


class Status(Enum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"


@frozen
class Ballot:
    proposer: str = ""
    rules: tuple[Approval, ...] = ()
    approvers: tuple[str, ...] = ()

    def allows(self, person: str) -> bool:
        return any(rule.allows(person, self.proposer) for rule in self.rules)

    def unmet(self, *also: str) -> list[Approval]:
        """The rules that need more approvals. One approval counts toward each that allows it."""
        approvers = (*self.approvers, *also)
        return [rule for rule in self.rules if rule.still_due(approvers, self.proposer)]

    def needs(self) -> list[str]:
        return [rule.describe(self.proposer) for rule in self.unmet()]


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
    if (name := context.actor.lower()) == LOOP or name.startswith((MODEL_PREFIX, AGENT_PREFIX)):
        return f"{context.actor} is the name of a program, and only a person approves"
    if context.actor in ballot.approvers:
        return f"{context.actor} has already approved this proposal"
    if ballot.allows(context.actor):
        return None
    whose = "their own" if context.actor == ballot.proposer else "this"
    return f"{context.actor} may not approve {whose} proposal: it needs {_needs(ballot)}"


def is_the_last_needed(ballot: Ballot, cmd: Approve, context: Context) -> str | None:
    more_due = f"it needs {_needs(ballot)}" if ballot.unmet(context.actor) else None
    return may_approve(ballot, cmd, context) or more_due


def may_reject(ballot: Ballot, _: Reject, context: Context) -> str | None:
    if context.actor == ballot.proposer or ballot.allows(context.actor):
        return None
    return f"{context.actor} may not reject this proposal: only its proposer or an approver may"


def _needs(ballot: Ballot) -> str:
    return ", and ".join(ballot.needs())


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
