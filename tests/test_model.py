"""Random use of a real journal beside a simple model of it. Add each new feature here."""

import tempfile
from enum import Enum
from functools import cache
from pathlib import Path

from attrs import define, evolve, field, frozen
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support import make, step

from inner_os import Journal, audit
from inner_os.machine import Approval, machine

NAMES = ["file", "typed", "personal"]
PEOPLE = st.sampled_from(["ana", "bo", "cy"])
STREAMS = st.builds("{}/{}".format, st.sampled_from(NAMES), st.sampled_from(["x", "y"]))
SOME = st.integers(0, 5)
SEEN = set()


def limit(revision):
    """Each revision moves the limit, and renames the middle state."""
    return 100 if revision % 2 else 50


def middle(revision):
    return f"filed{revision}"


@frozen
class Claim:
    amount: int = 0


@frozen
class File:
    amount: int


@frozen
class Accept:
    pass


@frozen
class Reopen:
    pass


@cache
def definition(name, revision):
    filed, renamed = middle(revision), {middle(revision - 1): middle(revision)}
    if name != "typed":
        steps = [
            step("file", ["draft", filed], filed, set={"amount": "cmd.amount"}),
            step("accept", filed, "accepted", conditions=[f"data.amount <= {limit(revision)}"]),
            step("accept", filed, "accepted", approval={"count": 2}),
            step("reopen", "accepted", "draft"),
        ]
        shape = {"data": {"amount": 0}, "commands": {"file": {"amount": "int"}}}
        flags = {"revertible": True, "personal": name == "personal"}
        return make(
            steps, ["draft", filed, "accepted"], name=name, renamed=renamed, **shape, **flags
        )

    def small(claim, _):
        return None if claim.amount <= limit(revision) else "too large"

    draft, filed, accepted = Enum("Status", ["draft", filed, "accepted"])
    renamed = {middle(revision - 1): filed}
    return (
        machine(name, draft, Claim(), renamed=renamed, revertible=True, version=revision)
        .on(File, [draft, filed], filed, update=lambda claim, cmd: evolve(claim, amount=cmd.amount))
        .on(Accept, filed, accepted, guards=[small])
        .on(Accept, filed, accepted, approval=Approval(count=2))
        .on(Reopen, accepted, draft)
    )


@frozen
class Instance:
    state: str = "draft"
    amount: int = 0
    version: int = 0


@define
class Proposal:
    """`dest` is None for a redefinition. `undoes` is the proposal that a revert is of."""

    id: str
    stream: str
    proposer: str
    made_on: tuple
    dest: str | None
    undoes: "Proposal | None" = None
    approvers: set = field(factory=set)
    status: str = "pending"


class Model(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.revisions = dict.fromkeys(NAMES, 1)
        self.instances, self.proposals, self.keys = {}, [], {}
        self.journal = Journal(":memory:")
        for name in NAMES:
            self.journal.define(definition(name, 1))

    def teardown(self):
        with self.folder, self.journal:
            assert audit.verify(self.journal).problems == []

    def standing(self, stream):
        name = stream.removeprefix("definition:").partition("/")[0]
        return self.instances.get(stream, Instance()).version, self.revisions[name]

    def pending(self):
        return [each for each in self.proposals if each.status == "pending"]

    def expect(self, outcome, kind, what):
        assert outcome.outcome == kind, outcome
        SEEN.add((what, kind))

    def expect_proposal(self, outcome, what, *asked):
        """The same person asking for the same again gets their pending proposal back."""
        self.expect(outcome, "proposed", what)
        new = Proposal(outcome.proposal, asked[0], asked[1], self.standing(asked[0]), *asked[2:])
        same = [p for p in self.pending() if evolve(p, id=new.id, approvers=set()) == new]
        assert [outcome.proposal] * outcome.repeat == [each.id for each in same]
        self.proposals += [] if same else [new]

    def move(self, stream, state, **changes):
        before = self.instances.get(stream, Instance())
        self.instances[stream] = evolve(before, state=state, version=before.version + 1, **changes)

    @rule(stream=STREAMS, amount=st.sampled_from([10, 75, 500]), who=PEOPLE, key=st.none() | SOME)
    def file(self, stream, amount, who, key):
        key = key if key is None else f"{stream} {amount} {who} {key}"
        outcome = self.journal.submit(stream, "file", {"amount": amount}, actor=who, key=key)
        if key in self.keys:
            assert (outcome.repeat, outcome.version) == (True, self.keys[key])
        elif self.instances.get(stream, Instance()).state == "accepted":
            self.expect(outcome, "refused", "file")
        else:
            self.expect(outcome, "applied", "file")
            self.move(stream, "filed", amount=amount)
            self.keys |= {key: outcome.version} if key else {}

    @precondition(lambda self: self.instances)
    @rule(pick=SOME, who=PEOPLE)
    def accept(self, pick, who):
        stream, instance = sorted(self.instances.items())[pick % len(self.instances)]
        outcome = self.journal.submit(stream, "accept", actor=who)
        if instance.state != "filed":
            self.expect(outcome, "refused", "accept")
        elif instance.amount <= limit(self.standing(stream)[1]):
            self.expect(outcome, "applied", "accept")
            self.move(stream, "accepted")
        else:
            self.expect_proposal(outcome, "accept", stream, who, "accepted")

    @precondition(lambda self: any(i.state == "accepted" for i in self.instances.values()))
    @rule(stream=STREAMS)
    def reopen(self, stream):
        is_accepted = self.instances.get(stream, Instance()).state == "accepted"
        outcome = self.journal.submit(stream, "reopen")
        self.expect(outcome, "applied" if is_accepted else "refused", "reopen")
        if is_accepted:
            self.move(stream, "draft")

    @precondition(pending)
    @rule(
        pick=SOME,
        people=st.lists(PEOPLE, min_size=1, max_size=3, unique=True)
        | st.permutations(["ana", "bo", "cy"]),
    )
    def approve(self, pick, people):
        proposal = self.pending()[-1 - pick % len(self.pending())]
        for who in people:
            self.approve_as(proposal, who)

    def approve_as(self, proposal, who):
        outcome = self.journal.approve(proposal.id, actor=who)
        what = "revert" if proposal.undoes else "change" if proposal.dest else "redefinition"
        is_open = proposal.status == "pending" and proposal.made_on == self.standing(
            proposal.stream
        )
        if not is_open or who in (proposal.proposer, *proposal.approvers):
            return self.expect(outcome, "refused", f"approve a {what}")
        proposal.approvers.add(who)
        if len(proposal.approvers) < 2:
            return self.expect(outcome, "proposed", f"approve a {what}")
        self.expect(outcome, "applied", f"approve a {what}")
        proposal.status = "approved"
        if proposal.undoes:
            proposal.undoes.status = "reverted"
        if proposal.dest:
            return self.move(proposal.stream, proposal.dest)
        self.revisions[proposal.stream.removeprefix("definition:")] += 1
        return None

    @precondition(pending)
    @rule(pick=SOME, who=PEOPLE)
    def reject(self, pick, who):
        proposal = self.pending()[pick % len(self.pending())]
        self.expect(self.journal.reject(proposal.id, actor=who), "rejected", "reject")
        proposal.status = "rejected"

    def changes(self):
        return [each for each in self.proposals if each.dest and each.status != "pending"]

    @precondition(changes)
    @rule(pick=SOME, who=PEOPLE)
    def revert(self, pick, who):
        done = self.changes()[-1 - pick % len(self.changes())]
        outcome = self.journal.revert(done.id, actor=who)
        version, revision = self.standing(done.stream)
        # `renamed` reaches one revision back, so an older state is gone.
        is_last = version == done.made_on[0] + 1 and revision - done.made_on[1] < 2
        if done.status == "approved" and is_last and not done.undoes:
            self.expect_proposal(outcome, "revert", done.stream, who, "filed", done)
        else:
            self.expect(outcome, "refused", "revert")

    @rule(name=st.sampled_from(NAMES), who=PEOPLE)
    def redefine(self, name, who):
        outcome = self.journal.define(definition(name, self.revisions[name] + 1), actor=who)
        self.expect_proposal(outcome, "redefine", f"definition:{name}", who, None)
        if name == "typed":
            # A process that has the new code decides nothing until that is in force.
            for approver in ("dee", "eli"):
                self.approve_as(self.proposals[-1], approver)

    @rule(person=st.sampled_from(["x", "y"]))
    def erase(self, person):
        stream = f"personal/{person}"
        assert self.journal.erase(person) == (stream in self.instances)
        SEEN.add(("erase", stream in self.instances))
        self.instances.pop(stream, None)
        self.proposals = [each for each in self.proposals if each.stream != stream]
        self.keys = {key: v for key, v in self.keys.items() if not key.startswith(stream)}

    @rule()
    def export_and_restore(self):
        file = Path(self.folder.name) / "export.jsonl"
        with self.journal as old:
            kept = audit.checkpoint(old)
            audit.export(old, file)
        self.journal = Journal(":memory:", machines=[definition("typed", self.revisions["typed"])])
        assert audit.restore(self.journal, file).problems == []
        assert audit.checkpoint(self.journal) == kept

    @invariant()
    def the_journal_agrees(self):
        found = {}
        for name in NAMES:
            for each in self.journal.instances(name):
                state = each.state.replace(middle(self.revisions[name]), "filed")
                amount = self.journal.state(each.stream).data["amount"]
                found[each.stream] = Instance(state, amount, each.version)
        assert found == self.instances
        assert [(each.id, each.stale) for each in self.journal.pending()] == [
            (each.id, each.made_on != self.standing(each.stream)) for each in self.pending()
        ]


def test_a_journal_does_what_a_simple_model_does():
    SEEN.clear()
    quick = settings(
        max_examples=60,
        stateful_step_count=60,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(13)(Model), settings=quick)
    # Or the run could pass by never getting anywhere.
    approved = {(f"approve a {what}", "applied") for what in ("change", "revert", "redefinition")}
    assert approved | {("erase", True), ("revert", "refused"), ("reopen", "applied")} <= SEEN
