"""Opening a proposal, and where one stands. `aggregates/proposal.py` has the rules of voting."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any, cast

from attrs import evolve as changed

from inner_os import events
from inner_os.aggregates import built_in
from inner_os.decider.outcomes import Proposed
from inner_os.decider.staleness import rules_of, why_stale
from inner_os.decider.view import Decision, View
from inner_os.errors import NotFound
from inner_os.events import streams
from inner_os.events.codec import needs_rebuild
from inner_os.machine import Approval, Machine
from inner_os.machine.approval import ANYONE, stored_rule
from inner_os.machine.decide import Refusal, decide
from inner_os.machine.model import Command, Move, Snapshot
from inner_os.machine.people import person
from inner_os.machine.values import Fields, canonical
from inner_os.machine.world import World, is_member
from inner_os.projections.proposals import PENDING
from inner_os.projections.state import evolve
from inner_os.text import checked_name, show

if TYPE_CHECKING:
    from inner_os.aggregates.proposal import Ballot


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
        self._view = view

    def standing(self) -> Snapshot:
        """The ballot. A revert that the first release proposed is held to today's rule."""
        view, asked = self._view, self.asked
        if not (asked.reverts and view.strict and self.status == PENDING):
            return self.ballot
        machine = view.machine(streams.machine_of(asked.target))
        instance = view.snapshot(asked.target) or machine.new_instance()
        rules = rules_of_revert(machine, instance, asked.dest, rules_of(asked.ballot))
        return self.ballot._replace(
            data=self.ballot.data | {"rules": list(map(stored_rule, rules))}
        )

    def groups_of(self, name: str) -> list[str]:
        """Those of its rules' groups that someone is in now."""
        groups = {rule.group for rule in rules_of(self.standing().data) if rule.group}
        return sorted(group for group in groups if is_member(name, group, self._view))

    def electorate(self, *new: events.Approved, voter: str | None = None) -> World:
        return _Electorate(self._view, [*self.approvals, *new], voter)

    def needs(self, *new: events.Approved) -> list[str]:
        return _needs(evolve(self.standing(), new), self.electorate(*new))

    def unmet(self) -> list[Approval]:
        return _ballot(self.standing()).unmet(self.electorate())

    def outcome(self, *new: events.Approved, repeat: bool = False) -> Proposed:
        asked = self.asked
        state, version = asked.source, asked.version
        if asked.watched is not None and (instance := self._view.snapshot(asked.target)):
            state, version = instance.state, instance.version
        return Proposed(asked.target, state, version, self.id, self.needs(*new), repeat)


class _Electorate:
    """The journal, in which an approver counts for a group only if in it both then and now."""

    def __init__(self, view: View, approvals: list[events.Approved], voter: str | None) -> None:
        self.now, self.strict, self.groups = view.now, view.strict, view.groups
        self._view = view
        self._then = {person(each.actor): each.groups or () for each in approvals}
        self._then.pop(person(voter or ""), None)

    def members(self, group: str) -> Sequence[str] | None:
        now = self._view.members(group)
        return now and [name for name in now if group in self._then.get(person(name), [group])]


def propose(
    view: View,
    target: str,
    change: events.Applied,
    revision: int,
    rules: Sequence[Approval],
    /,
    **more: Any,
) -> Decision[Proposed]:
    """Ask for a change, unless the same person has the same one pending."""
    said: dict[str, Any] = {"actor": change.actor, "at": change.at, "recorded": view.now}
    name = streams.machine_of(target)
    request = request_of(change, more.get("emits", {}).get("chain", []))
    # An earlier one of the same was stale when the last was made, and stays so.
    if change.due is None and (stream := view.last_asked(target, request)):
        case = Case(view, stream)
        is_open = case.status == PENDING and revision == view.revision(name)
        if is_open and _goes_the_same_way(view, case, change, rules):
            # A retry must be known by this key or row too.
            again = events.Reproposed(key=change.key, row=change.row, **said)
            is_marked = change.key is not None or change.row is not None
            return Decision(case.outcome(repeat=True), [(stream, again)] * is_marked)
    stream, args = view.new_proposal(), {"rules": [stored_rule(rule) for rule in rules]}
    opened = cast_vote(stream, None, Command("propose", args, change.actor, change.at), view)
    assert not isinstance(opened, Refusal)
    asked = events.Proposed(
        **change.step_fields(version=change.version - 1),
        target=target,
        revision=revision,
        status=opened[0],
        ballot=opened[1],
        **more,
    )
    needs = _needs(evolve(None, [asked]), view)
    outcome = Proposed(target, asked.source, asked.version, streams.proposal_id(stream), needs)
    return Decision(outcome, [(stream, asked)])


def _goes_the_same_way(
    view: View, case: Case, change: events.Applied, rules: Sequence[Approval]
) -> bool:
    """Time or a group can give a command another transition, with nothing gone stale."""
    asked = case.asked
    if why_stale(view, case.opening):
        return False
    if asked.watched is None:
        return (asked.transition, asked.moves) == (change.transition, change.moves)
    return without_watch(rules_of(asked.ballot)) == without_watch(rules)


def cast_vote(
    stream: str, before: Snapshot | None, command: Command, world: World
) -> tuple[events.Status, events.Ballot] | Refusal:
    """What the `proposal` machine makes of a command."""
    rules = built_in("proposal")
    assert rules is not None
    change = decide(rules, stream, before or rules.new_instance(), command, world)
    if isinstance(change, Refusal):
        return change
    return cast(events.Status, change.dest), cast(events.Ballot, change.fields)


def without_watch(rules: Iterable[Approval]) -> list[Approval]:
    """For a revert or a redefinition, which any move makes stale."""
    return list(dict.fromkeys(changed(rule, watch=None) for rule in rules))


def rules_of_revert(
    machine: Machine,
    instance: Snapshot,
    dest: str,
    original: Iterable[Approval],
    moves: Iterable[Move] = (),
) -> list[Approval]:
    """Going back where no transition could needs every rule, or it would be a way round them."""
    rules, order = without_watch(original), machine.own_states(instance)
    now, then = machine.active(instance.state), machine.active(dest)
    left = now - then
    if chart := machine.chart:
        is_back = chart.step_back(now, then) is not None
        # The change may have gone through a final state and on.
        named = [each for move in moves for each in chart.split(move.dest or "")]
        for state in filter(chart.rank.__contains__, named):
            left = left.union(chart.entered([state], chart.specs[state].parent, {}))
    else:
        is_back = dest in order and instance.state in order[order.index(dest) + 1 :]
    if (is_back and machine.spec.monotonic) or machine.final & left:
        every = without_watch([*rules, *machine.approval_rules()])
        # Kept beside others, "anyone" would let anyone reject it.
        return [rule for rule in every if rule != ANYONE] or every
    return rules


def _ballot(snapshot: Snapshot) -> Ballot:
    from inner_os.aggregates.proposal import Ballot

    data = snapshot.data
    return Ballot(data.get("proposer", ""), rules_of(data), data.get("approvers", ()))


def _needs(ballot: Snapshot | None, world: World) -> list[str]:
    if ballot is None or ballot.state != PENDING:
        return []
    needs = _ballot(ballot).needs(world)
    # Someone who left a group and came back counts again, but only a vote makes the change.
    return needs or ["one of its approvers to approve it again"]


def identity(actor: str, trigger: object, args: Fields, reverts: str | None = None) -> bytes:
    """Equal for a command and its repeat. An argument that is null is one that was left out."""
    given = {name: value for name, value in args.items() if value is not None}
    return canonical(
        [
            person(actor),
            ascii(str.__str__(trigger)) if isinstance(trigger, str) else None,
            given,
            reverts,
        ]
    )


def request_of(step: events.Step, chain: list[Fields]) -> bytes:
    """Equal for a proposal and its repeat."""
    return sha256(identity_of(step) + canonical(chain)).digest()


def identity_of(step: events.Step) -> bytes:
    return identity(step.actor, step.trigger, step.args, step.reverts)
