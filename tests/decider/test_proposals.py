from datetime import UTC, datetime

import pytest
from support import count_events, make, step

from inner_os import Applied, Journal, NotFound, Rejected
from inner_os.audit import verify
from inner_os.journal import session


@pytest.fixture
def proposal(expenses):
    expenses.submit("expense/1", "submit", {"amount": 120}, actor="ana", at="2025-01-01")
    return expenses.submit("expense/1", "accept", actor="ana", at="2025-01-02").proposal


def gated(journal, approval=True, **more):
    steps = [step("go", "a", "b", approval=approval, **more)]
    journal.define(make(steps, ["a", "b"], data={"x": None}))
    return journal.submit("m/1", "go", actor="ana", at="2025-01-01T10:00Z").proposal


def test_a_proposal_changes_nothing_until_a_second_person_approves(expenses, proposal):
    assert expenses.state("expense/1").version == 1
    (pending,) = expenses.pending()
    assert (pending.id, pending.proposer, pending.dest) == (proposal, "ana", "accepted")
    for name in ("ana", " ana "):
        assert "their own" in expenses.approve(proposal, actor=name).reasons[0]

    outcome = expenses.approve(proposal, actor="bo", note="seen", at="2025-01-05")
    assert outcome == Applied("expense/1", "accepted", 2)
    assert expenses.pending() == []
    *_, proposed, approved, change = expenses.history("expense/1")
    assert (proposed.kind, approved.kind) == ("proposed", "approved")
    assert (change.actor, change.at) == ("ana", datetime(2025, 1, 5, tzinfo=UTC))
    witness = {"actor": "bo", "at": "2025-01-05T00:00:00+00:00", "note": "seen"}
    assert change.details["witnesses"] == [witness]
    assert verify(expenses).ok


@pytest.mark.parametrize("first", ["approve", "reject"])
@pytest.mark.parametrize("second", ["approve", "reject"])
def test_a_proposal_is_decided_once(expenses, proposal, first, second):
    assert getattr(expenses, first)(proposal, actor="bo")
    before = count_events(expenses)
    assert "is already" in getattr(expenses, second)(proposal, actor="cy").reasons[0]
    assert count_events(expenses) == before


def test_an_unknown_proposal_is_bad_input(expenses):
    with pytest.raises(NotFound):
        expenses.approve("p0000000")


def test_an_identical_pending_proposal_is_returned_not_doubled(expenses, proposal):
    before = count_events(expenses)
    again = expenses.propose("expense/1", "accept", actor="ana", why="again")
    assert (again.proposal, again.repeat, count_events(expenses)) == (proposal, True, before)
    assert expenses.submit("expense/1", "accept", actor="bo").proposal != proposal


def test_a_key_that_met_a_pending_proposal_still_holds_once_that_is_decided(expenses, proposal):
    expenses.submit("expense/1", "accept", actor="ana", key="k")
    expenses.reject(proposal, actor="bo")
    retry = expenses.submit("expense/1", "accept", actor="ana", key="k")
    assert (retry.proposal, retry.repeat, expenses.pending()) == (proposal, True, [])
    assert verify(expenses).ok


def test_approval_goes_stale_when_the_amount_changes(expenses, proposal):
    expenses.submit("expense/1", "withdraw")
    expenses.submit("expense/1", "submit", {"amount": 4000})
    assert expenses.proposal(proposal).stale
    assert "stale" in expenses.approve(proposal, actor="bo").reasons[0]
    assert expenses.submit("expense/1", "accept", actor="ana").proposal != proposal
    assert expenses.reject(proposal, actor="bo") == Rejected("expense/1", "submitted", 3, proposal)


def test_a_note_does_not_make_it_stale(expenses, proposal):
    expenses.note("expense/1", "reminder")
    assert expenses.approve(proposal, actor="bo")


def test_any_possible_command_can_be_proposed_and_then_anyone_approves(expenses):
    assert not expenses.propose("expense/1", "pay")
    asked = expenses.propose("expense/1", "submit", {"amount": 5}, actor="ana", evidence={"n": 1})
    (pending,) = expenses.pending("expense/1")
    assert (pending.changes["amount"], pending.evidence) == (5, {"n": 1})
    assert expenses.instances("expense") == []
    assert expenses.approve(asked.proposal, actor="ana").state == "submitted"


def test_a_count_needs_that_many_different_people(journal):
    proposal = gated(journal, {"count": 2})
    assert journal.approve(proposal, actor="bo").outcome == "proposed"
    assert "already approved" in journal.approve(proposal, actor="bo").reasons[0]
    assert journal.instances("m") == []
    assert journal.approve(proposal, actor="cy").outcome == "applied"
    assert [witness.actor for witness in journal.proposal(proposal).witnesses] == ["bo", "cy"]
    assert verify(journal).ok


def test_only_named_people_approve_and_only_they_or_the_proposer_reject(journal):
    proposal = gated(journal, {"by": ["ana", "bo"]})
    assert not journal.approve(proposal, actor="cy")
    assert not journal.approve(proposal, actor="ana")
    assert not journal.reject(proposal, actor="cy")
    assert journal.reject(proposal, actor="ana").outcome == "rejected"


def test_self_lets_the_proposer_approve(journal):
    assert journal.approve(gated(journal, {"self": True}), actor="ana").outcome == "applied"


def test_guards_see_the_proposer_and_the_approvals_time(journal):
    proposal = gated(journal, conditions=["actor == 'ana'", "day < date('2025-02-01')"])
    assert "2025-02-01" in journal.approve(proposal, actor="bo", at="2025-02-01").reasons[0]
    assert journal.approve(proposal, actor="bo", at="2025-01-31")


def test_a_time_stamp_follows_the_approval(journal):
    proposal = gated(journal, set={"x": "[at, day + days(30)]"})
    assert journal.approve(proposal, actor="bo", at="2025-01-03T08:00Z")
    assert journal.state("m/1").data["x"][0] == datetime(2025, 1, 3, 8, tzinfo=UTC)
    assert verify(journal).ok


def test_any_other_difference_from_what_was_shown_is_refused(journal):
    proposal = gated(journal, set={"x": "day.day * 100"})
    assert "no longer gives" in journal.approve(proposal, actor="bo", at="2025-01-03").reasons[0]


def test_an_approval_cannot_be_dated_before_its_proposal(expenses, proposal):
    assert "before" in expenses.approve(proposal, actor="bo", at="2025-01-01T12:00").reasons[0]


def ask_for(journal, amount, stream="expense/1"):
    return journal.propose(stream, "submit", {"amount": amount}, actor="ana")


def test_a_proposal_does_not_read_all_that_are_pending_on_its_stream(expenses, monkeypatch):
    first = [ask_for(expenses, amount).proposal for amount in range(1, 31)]
    decoded, real = [], session.decode

    def counting(rows, keys):
        decoded.extend(records := real(rows, keys))
        return records

    monkeypatch.setattr(session, "decode", counting)
    assert not ask_for(expenses, 31).repeat
    assert [ask_for(expenses, amount).proposal for amount in (1, 30)] == [first[0], first[-1]]
    assert len(decoded) <= 4


def test_among_many_a_repeat_is_found_whatever_others_did_or_rolled_back(expenses, location):
    first = [ask_for(expenses, amount).proposal for amount in range(1, 11)]
    with pytest.raises(ZeroDivisionError), expenses.transaction():
        ask_for(expenses, 11), ask_for(expenses, 12)
        raise ZeroDivisionError
    with Journal(location) as other:
        theirs = [ask_for(other, amount).proposal for amount in (12, 13)]
        other.reject(first[0], actor="bo")
    assert [ask_for(expenses, amount).proposal for amount in (12, 13, 2)] == [*theirs, first[1]]
    assert [ask_for(expenses, amount).repeat for amount in (11, 1, 1)] == [False, False, True]
