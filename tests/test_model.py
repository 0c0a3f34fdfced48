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
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support import group, make, passed, step

from inner_os import Journal, audit
from inner_os.intake import import_log
from inner_os.machine import Approval, machine

NAMES = ["file", "typed", "personal", "watched"]
FINANCE = "inner-os.group/finance"
PEOPLE = st.sampled_from(["ana", "bo", "cy"])
SPELLINGS = st.sampled_from(
    [
        str,
        str.upper,
        " ".join,
        "\u200b".join,
        lambda name: "".join(chr(ord(letter) + 0xFEE0) for letter in name),
    ]
)
STREAMS = st.builds("{}/{}".format, st.sampled_from(NAMES), st.sampled_from(["x", "y"]))
SOME = st.integers(0, 5)
SEEN = set()


def limit(revision):
    """Each revision moves the limit, and renames the middle state."""
    return 100 if revision % 2 else 50


def middle(revision):
    return f"filed{revision}"


def amount_in(name, revision):
    """The watched machine also renames its field each time."""
    return f"amount{revision}" if name == "watched" else "amount"


@frozen
class Claim:
    amount: int = 0
    trail: tuple[str, ...] = ()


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
        amount, rule = amount_in(name, revision), {"count": 2}
        flags = {"revertible": True, "personal": name == "personal"}
        if name == "watched":
            rule |= {"group": "finance", "watch": [amount]}
            flags["renamed_fields"] = {amount_in(name, revision - 1): amount}
        steps = [
            step(
                "file",
                ["draft", filed],
                filed,
                set={amount: "cmd.amount"},
                append={"trail": "'filed'"},
            ),
            step("accept", filed, "accepted", conditions=[f"data.{amount} <= {limit(revision)}"]),
            step("accept", filed, "accepted", approval=rule, append={"trail": "'approved'"}),
            step("reopen", "accepted", "draft"),
        ]
        shape = {"data": {amount: 0, "trail": []}, "commands": {"file": {"amount": "int"}}}
        return make(
            steps, ["draft", filed, "accepted"], name=name, renamed=renamed, **shape, **flags
        )

    def small(claim, _):
        return None if claim.amount <= limit(revision) else "too large"

    draft, filed, accepted = Enum("Status", ["draft", filed, "accepted"])
    renamed = {middle(revision - 1): filed}
    return (
        machine(name, draft, Claim(), renamed=renamed, revertible=True, version=revision)
        .on(
            File,
            [draft, filed],
            filed,
            update=lambda claim, cmd: evolve(claim, amount=cmd.amount),
            append={"trail": lambda claim, cmd: "filed"},
        )
        .on(Accept, filed, accepted, guards=[small])
        .on(Accept, filed, accepted, approval=Approval(count=2), append={"trail": "'approved'"})
        .on(Reopen, accepted, draft)
    )


@frozen
class Instance:
    state: str = "draft"
    amount: int = 0
    version: int = 0
    trail: tuple[str, ...] = ()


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
    # With `watch`: the amount that it was made on, until that no longer holds.
    watched: int | None = None


class Model(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.revisions = dict.fromkeys(NAMES, 1)
        self.instances, self.proposals, self.keys = {}, [], {}
        self.journal = Journal(":memory:")
        self.members = {"ana", "bo", "cy", "treasurer"}
        group(self.journal, "finance", *sorted(self.members))
        for name in NAMES:
            self.journal.define(definition(name, 1))
        self.kept = audit.checkpoint(self.journal)

    @initialize(streams=st.sets(STREAMS, min_size=2))
    def some_large_claims(self, streams):
        for stream in sorted(streams):
            self.file(stream, 500, "ana", None)

    def teardown(self):
        with self.folder, self.journal:
            assert audit.verify(self.journal).problems == []

    def standing(self, stream):
        name = stream.removeprefix("definition:").partition("/")[0]
        return self.instances.get(stream, Instance()).version, self.revisions[name]

    def is_stale(self, proposal):
        if proposal.stream.startswith("watched/") and not proposal.undoes:
            return proposal.watched is None
        return proposal.made_on != self.standing(proposal.stream)

    def look_again(self):
        for each in self.pending():
            now, revision = self.instances.get(each.stream, Instance()), self.revisions["watched"]
            if (now.state, now.amount) != ("filed", each.watched) or now.amount <= limit(revision):
                each.watched = None

    def entitled(self, proposal, people):
        return self.members & people if "watched" in proposal.stream else people

    def pending(self):
        return [each for each in self.proposals if each.status == "pending"]

    def expect(self, outcome, kind, what):
        assert outcome.outcome == kind, outcome
        SEEN.add((what, kind))

    def expect_proposal(self, outcome, what, *asked):
        """The same person asking for the same again gets their pending proposal back."""
        self.expect(outcome, "proposed", what)
        new = Proposal(outcome.proposal, asked[0], asked[1], self.standing(asked[0]), *asked[2:])
        if new.stream.startswith("watched/") and not new.undoes:
            new.watched = self.instances[new.stream].amount
        same = [
            each
            for each in self.pending()
            if (each.stream, each.proposer, each.dest, each.undoes) == (*asked, None)[:4]
            and not self.is_stale(each)
        ]
        assert [outcome.proposal] * outcome.repeat == [each.id for each in same]
        self.proposals += [] if same else [new]

    def move(self, stream, state, adds=(), drops=0, **changes):
        before = self.instances.get(stream, Instance())
        changes["trail"] = (*before.trail[: len(before.trail) - drops], *adds)
        self.instances[stream] = evolve(before, state=state, version=before.version + 1, **changes)
        self.look_again()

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
            self.move(stream, "filed", ["filed"], amount=amount)
            self.keys |= {key: outcome.version} if key else {}

    @precondition(lambda self: self.instances)
    @rule(pick=SOME, who=PEOPLE, refile=st.booleans(), at_once=st.booleans())
    def accept(self, pick, who, refile, at_once):
        stream, instance = sorted(self.instances.items())[pick % len(self.instances)]
        outcome = self.journal.submit(stream, "accept", actor=who)
        if instance.state != "filed":
            self.expect(outcome, "refused", "accept")
        elif instance.amount <= limit(self.standing(stream)[1]):
            self.expect(outcome, "applied", "accept")
            self.move(stream, "accepted")
        else:
            self.expect_proposal(outcome, "accept", stream, who, "accepted")
            if refile:
                self.file(stream, instance.amount, who, None)
            self.approve(0, ["ana", "bo", "cy"] * at_once, str)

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
        spell=SPELLINGS,
    )
    def approve(self, pick, people, spell):
        proposal = self.pending()[-1 - pick % len(self.pending())]
        for who in people:
            self.approve_as(proposal, who, spell)

    def approve_as(self, proposal, who, spell):
        outcome = self.journal.approve(proposal.id, actor=spell(who))
        what = "revert" if proposal.undoes else "change" if proposal.dest else "redefinition"
        is_open = proposal.status == "pending" and not self.is_stale(proposal)
        # Someone who left and came back can leave it with approvals enough, but not yet made.
        is_met = len(self.entitled(proposal, proposal.approvers)) >= 2
        is_twice = who in proposal.approvers and not is_met
        if not is_open or is_twice or not self.entitled(proposal, {who} - {proposal.proposer}):
            return self.expect(outcome, "refused", f"approve a {what}")
        proposal.approvers.add(who)
        if len(self.entitled(proposal, proposal.approvers)) < 2:
            return self.expect(outcome, "proposed", f"approve a {what}")
        self.expect(outcome, "applied", f"approve a {what}")
        if proposal.made_on != self.standing(proposal.stream):
            SEEN.add("outlived a move")
        proposal.status, proposal.made_on = "approved", self.standing(proposal.stream)
        if proposal.undoes:
            proposal.undoes.status = "reverted"
            return self.move(proposal.stream, proposal.dest, drops=1)
        if proposal.dest:
            return self.move(proposal.stream, proposal.dest, ["approved"])
        self.revisions[proposal.stream.removeprefix("definition:")] += 1
        return self.look_again()

    @rule(who=PEOPLE, spell=SPELLINGS)
    def join_or_leave(self, who, spell):
        trigger = "remove" if who in self.members else "add"
        passed(
            self.journal, self.journal.submit(FINANCE, trigger, {"member": spell(who)}), "treasurer"
        )
        self.members ^= {who}

    @precondition(pending)
    @rule(pick=SOME, who=PEOPLE)
    def reject(self, pick, who):
        proposal = self.pending()[pick % len(self.pending())]
        may = who == proposal.proposer or self.entitled(proposal, {who})
        outcome = self.journal.reject(proposal.id, actor=who)
        self.expect(outcome, "rejected" if may else "refused", "reject")
        proposal.status = "rejected" if may else "pending"

    def changes(self):
        return [each for each in self.proposals if each.dest and each.status != "pending"]

    @precondition(changes)
    @rule(pick=SOME, who=PEOPLE, at_once=st.booleans())
    def revert(self, pick, who, at_once):
        done = self.changes()[-1 - pick % len(self.changes())]
        outcome = self.journal.revert(done.id, actor=who)
        version, revision = self.standing(done.stream)
        # `renamed` reaches one revision back, so an older state is gone.
        # An upgrade of the data is a change too.
        reach = 1 if done.stream.startswith("watched/") else 2
        is_last = version == done.made_on[0] + 1 and revision - done.made_on[1] < reach
        if done.status == "approved" and is_last and not done.undoes:
            self.expect_proposal(outcome, "revert", done.stream, who, "filed", done)
            self.approve(0, ["ana", "bo", "cy"] * at_once, str)
        else:
            self.expect(outcome, "refused", "revert")

    @rule(name=st.sampled_from(NAMES), who=PEOPLE)
    def redefine(self, name, who):
        outcome = self.journal.define(definition(name, self.revisions[name] + 1), actor=who)
        self.expect_proposal(outcome, "redefine", f"definition:{name}", who, None)

    @rule(person=st.sampled_from(["x", "y"]))
    def erase(self, person):
        stream = f"personal/{person}"
        assert self.journal.erase(person) == (stream in self.instances)
        SEEN.add(("erase", stream in self.instances))
        self.instances.pop(stream, None)
        self.proposals = [each for each in self.proposals if each.stream != stream]
        self.keys = {key: v for key, v in self.keys.items() if not key.startswith(stream)}

    @rule()
    def verify_what_is_new(self):
        assert audit.verify(self.journal, checkpoint=self.kept, only_new=True).problems == []
        self.kept = audit.checkpoint(self.journal)

    @rule()
    def export_and_restore(self):
        file = Path(self.folder.name) / "export.jsonl"
        with self.journal as old:
            kept = audit.checkpoint(old)
            audit.export(old, file)
        versions = [definition("typed", self.revisions["typed"] + n) for n in (0, 1)]
        self.journal = Journal(":memory:", machines=versions)
        assert audit.restore(self.journal, file).problems == []
        assert audit.checkpoint(self.journal) == kept

    @invariant()
    def the_journal_agrees(self):
        found = {}
        for name in NAMES:
            for each in self.journal.instances(name):
                state = each.state.replace(middle(self.revisions[name]), "filed")
                data = self.journal.state(each.stream).data
                amount = data[amount_in(name, self.revisions[name])]
                found[each.stream] = Instance(state, amount, each.version, tuple(data["trail"]))
        assert found == self.instances
        assert [(each.id, each.stale) for each in self.journal.pending()] == [
            (each.id, self.is_stale(each)) for each in self.pending()
        ]


def run(model, examples):
    SEEN.clear()
    quick = settings(
        max_examples=examples,
        stateful_step_count=60,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(13)(model), settings=quick)


def test_a_journal_does_what_a_simple_model_does():
    run(Model, 80)
    # Or the run could pass by never getting anywhere.
    approved = {(f"approve a {what}", "applied") for what in ("change", "revert", "redefinition")}
    assert approved | {("erase", True), ("revert", "refused"), ("reopen", "applied")} <= SEEN
    assert "outlived a move" in SEEN


@cache
def claims(name, lax=False):
    """Accepting needs two people, who may include the proposer. Paying needs nobody."""
    rule = {"count": 2, "self": True} | (
        {"group": "finance", "watch": []} if name == "staff" else {}
    )
    steps = [
        step("accept", "filed", "accepted", approval=False if lax else rule),
        step("pay", "accepted", "paid"),
    ]
    return make(steps, ["filed", "accepted", "paid"], name=name, final=["paid"], revertible=True)


ANA = SPELLINGS.map(lambda spell: spell("ana"))
CLAIMS = st.sampled_from(["open/new", "open/accepted", "staff/new", "staff/accepted"])
TRIGGERS = st.sampled_from(["accept", "pay"])


class Alone(RuleBasedStateMachine):
    """Ana does whatever she can under her own name, in any spelling. Nobody else acts."""

    def __init__(self):
        super().__init__()
        self.folder, self.journal = tempfile.TemporaryDirectory(), Journal(":memory:")
        group(self.journal, "finance", "ana", "bo", count=2)
        for name in ("open", "staff"):
            self.journal.define(claims(name))
            passed(self.journal, self.journal.submit(f"{name}/accepted", "accept"), "ana", "bo")

    def teardown(self):
        with self.folder, self.journal:
            assert audit.verify(self.journal).problems == []

    def some_proposal(self, pick):
        return self.journal.proposals()[-1 - pick % len(self.journal.proposals())].id

    @rule(how=st.sampled_from(["submit", "propose"]), stream=CLAIMS, trigger=TRIGGERS, who=ANA)
    def ask(self, how, stream, trigger, who):
        getattr(self.journal, how)(stream, trigger, actor=who)

    @rule(stream=CLAIMS, trigger=TRIGGERS, who=ANA)
    def import_a_row(self, stream, trigger, who):
        (name, case), file = stream.split("/"), Path(self.folder.name) / "log.csv"
        file.write_text(f"case,activity,actor\n{case},{trigger},{who}\n")
        import_log(self.journal, name, file)

    @rule(pick=SOME, spellings=st.lists(ANA, min_size=1, max_size=3))
    def approve(self, pick, spellings):
        for who in spellings:
            SEEN.add(self.journal.approve(self.some_proposal(pick), actor=who).outcome)

    @rule(how=st.sampled_from(["reject", "revert"]), pick=SOME, who=ANA)
    def undo(self, how, pick, who):
        SEEN.add((how, getattr(self.journal, how)(self.some_proposal(pick), actor=who).outcome))

    @rule(name=st.sampled_from(["open", "staff"]), who=ANA)
    def loosen_the_rules(self, name, who):
        self.journal.define(claims(name, lax=True), actor=who)

    @rule(member=ANA | st.just("bo"), trigger=st.sampled_from(["add", "remove", "create"]), who=ANA)
    def pack_the_group(self, member, trigger, who):
        args = {"members": [member]} if trigger == "create" else {"member": member}
        self.journal.submit(FINANCE, trigger, args, actor=who)

    @invariant()
    def nothing_that_needs_two_has_changed(self):
        assert self.journal.groups()[0].members == ["ana", "bo"]
        for name in ("open", "staff"):
            assert self.journal.machine(name).definition == claims(name).definition
            (only,) = self.journal.instances(name)
            assert only.stream == f"{name}/accepted"
            assert (only.state, only.version) in [("accepted", 1), ("paid", 2)]


def test_no_calls_by_one_person_make_a_change_that_needs_two():
    run(Alone, 40)
    assert {"applied", "proposed", "refused", ("revert", "proposed")} <= SEEN
