"""Opening a proposal, and where one stands. `aggregates/proposal.py` has the rules of voting."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

from msgspec import UNSET, UnsetType

from inner_os import events
from inner_os.aggregates import built_in
from inner_os.decider.outcomes import Proposed
from inner_os.decider.view import Decision, View
from inner_os.errors import NotFound
from inner_os.events import streams
from inner_os.events.codec import needs_rebuild
from inner_os.machine import Approval
from inner_os.machine.approval import stored_rule
from inner_os.machine.decide import Refusal, decide
from inner_os.machine.model import Command, Snapshot
from inner_os.machine.values import Fields, canonical
from inner_os.projections.proposals import PENDING
from inner_os.projections.state import evolve
from inner_os.text import checked_name, show


class Case:
    """A proposal as it stands now. `asked` is the event that opened it."""

    def __init__(self, view: View, proposal: str) -> None:
        self.id = streams.proposal_id(checked_name(proposal, "the proposal's id"))
        self.stream = streams.PROPOSAL + self.id
        row, ballot = view.projections.proposals.get(self.stream), view.snapshot(self.stream)
        if row is None:
            raise NotFound(
                f"there is no proposal {show(proposal)}; `inner-os pending` lists the open ones"
            )
        records = list(view.records(self.stream))
        asked = records[0].event if records and records[0].position == row.position else None
        if not isinstance(asked, events.Proposed) or ballot is None:
            raise needs_rebuild(f"event {row.position} is not the one that opened {self.stream}")
        self.opening, self.asked, self.ballot, self.status = records[0], asked, ballot, row.status
        self.approvals = [r.event for r in records if isinstance(r.event, events.Approved)]

    def outcome(self, *, repeat: bool = False) -> Proposed:
        return outcome_of(self.stream, self.asked, self.ballot, repeat=repeat)


def propose(
    view: View,
    target: str,
    change: events.Applied,
    revision: int,
    rules: Iterable[Approval],
    why: str | UnsetType | None = UNSET,
    evidence: Fields | None = None,
) -> Decision[Proposed]:
    """Ask for a change, unless the same person has the same one pending."""
    said: dict[str, Any] = {"actor": change.actor, "at": change.at, "recorded": view.now}
    for stream in view.pending_on(target):
        case = Case(view, stream)
        is_current = (case.asked.version + 1, case.asked.revision) == (change.version, revision)
        if is_current and identity_of(case.asked) == identity_of(change):
            # A retry must be known by this key or row too.
            again = events.Reproposed(key=change.key, row=change.row, **said)
            is_marked = change.key is not None or change.row is not None
            return Decision(case.outcome(repeat=True), [(stream, again)] * is_marked)
    stream, args = view.new_proposal(), {"rules": [stored_rule(rule) for rule in rules]}
    opened = cast_vote(stream, None, Command("propose", args, change.actor, change.at))
    assert not isinstance(opened, Refusal)
    asked = events.Proposed(
        **change.step_fields(version=change.version - 1),
        target=target,
        revision=revision,
        why=why,
        evidence=evidence,
        status=opened[0],
        ballot=opened[1],
    )
    return Decision(outcome_of(stream, asked, evolve(None, [asked])), [(stream, asked)])


def cast_vote(
    stream: str, before: Snapshot | None, command: Command
) -> tuple[events.Status, events.Ballot] | Refusal:
    """What the `proposal` machine makes of a command."""
    rules = built_in("proposal")
    assert rules is not None
    change = decide(rules, stream, before or rules.new_instance(), command)
    if isinstance(change, Refusal):
        return change
    return cast(events.Status, change.dest), cast(events.Ballot, change.fields)


def why_stale(view: View, asked: events.Proposed) -> str | None:
    name, instance = streams.machine_of(asked.target), view.snapshot(asked.target)
    if view.revision(name) != asked.revision:
        return f"{name} has been redefined"
    if (instance.version if instance else 0) != asked.version:
        return f"{asked.target} has moved on from version {asked.version}"
    return None


def rules_of(ballot: Fields | events.Ballot) -> tuple[Approval, ...]:
    return tuple(Approval(**rule) for rule in ballot.get("rules", ()))


def needs(ballot: Snapshot | None) -> list[str]:
    from inner_os.aggregates.proposal import Ballot

    if ballot is None or ballot.state != PENDING:
        return []
    data = ballot.data
    return Ballot(data.get("proposer", ""), rules_of(data), data.get("approvers", ())).needs()


def outcome_of(
    stream: str, asked: events.Proposed, ballot: Snapshot | None, *, repeat: bool = False
) -> Proposed:
    name = streams.proposal_id(stream)
    return Proposed(asked.target, asked.source, asked.version, name, needs(ballot), repeat)


def identity(actor: str, trigger: object, args: Fields, reverts: str | None = None) -> bytes:
    """Equal for a command and its repeat. An argument that is null is one that was left out."""
    given = {name: value for name, value in args.items() if value is not None}
    return canonical([actor, trigger if isinstance(trigger, str) else None, given, reverts])


def identity_of(step: events.Step) -> bytes:
    return identity(step.actor, step.trigger, step.args, step.reverts)
