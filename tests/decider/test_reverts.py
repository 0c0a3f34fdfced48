import pytest
from support import forge, make, passed, step

from inner_os.audit import replay, verify


def define(journal, **more):
    steps = [
        step("start", "a", "b", set={"n": 1}),
        step("end", "b", "c", set={"n": 2}, approval={"count": 2}),
        step("touch", "c", None),
    ]
    settings = {"data": {"n": 0}, "final": ["c"], "monotonic": True, "revertible": True}
    journal.define(make(steps, **settings | more))


def approved(journal, outcome):
    for name in ("bo", "cy"):
        result = journal.approve(outcome.proposal, actor=name)
    assert result.outcome == "applied"
    return outcome.proposal


def ended(journal, **more):
    define(journal, **more)
    journal.submit("m/1", "start")
    return approved(journal, journal.submit("m/1", "end", actor="ana"))


def test_a_revert_restores_state_and_data_under_the_originals_rule(journal):
    original = ended(journal)
    undo = journal.revert(original, actor="ana", why="too early")
    assert journal.revert(original, actor="ana").proposal == undo.proposal
    assert journal.state("m/1").state == "c"
    assert not journal.approve(undo.proposal, actor="ana")
    approved(journal, undo)
    instance = journal.state("m/1")
    assert (instance.state, instance.data, instance.version) == ("b", {"n": 1}, 3)
    assert journal.state("m/1", version=2).state == "c"
    assert verify(journal).problems == []
    replay(journal, rebuild=True)
    assert [each.status for each in journal.proposals("m/1")] == ["reverted", "approved"]
    assert "nothing to undo" in journal.revert(original).reasons[0]
    assert "only a transition" in journal.revert(undo.proposal).reasons[0]


def test_only_a_revertible_machine_can_be_reverted(journal):
    assert "not revertible" in journal.revert(ended(journal, revertible=False)).reasons[0]


def test_only_the_last_change_can_be_reverted(journal):
    original = ended(journal)
    undo = journal.revert(original, actor="ana")
    journal.submit("m/1", "touch")
    assert "stale" in journal.approve(undo.proposal, actor="bo").reasons[0]
    assert "has changed since" in journal.revert(original).reasons[0]


def test_a_pending_proposal_has_nothing_to_undo(journal):
    define(journal)
    assert "is pending" in journal.revert(journal.propose("m/1", "start").proposal).reasons[0]


def test_reverting_the_first_change_restores_the_first_values(journal):
    define(journal)
    first = journal.propose("m/1", "start").proposal
    journal.approve(first)
    approved(journal, journal.revert(first))
    assert (journal.state("m/1").state, journal.state("m/1").data) == ("a", {"n": 0})
    assert verify(journal).ok


@pytest.mark.parametrize("kind", ["applied", "proposed"])
def test_a_forged_revert_is_found(journal, kind):
    original = ended(journal)
    body = {
        "trigger": "revert",
        "args": {},
        "reverts": original,
        "from": "c",
        "to": "a",
        "changes": {},
    }
    stream = "m/1"
    if kind == "applied":
        body |= {"version": 3}
    else:
        honest = journal.history(f"proposal/{original}")[0].details
        stream, body = "proposal/x", honest | body | {"version": 2}
    position = forge(journal, stream, kind, body)
    assert [problem.position for problem in verify(journal).problems] == [position]


def paid_once(journal, **more):
    """Accepting needs two others. Paying needs nobody, but ana has approved her own."""
    steps = [step("accept", "a", "b", approval={"count": 2}), step("pay", "b", "c")]
    journal.define(make(steps, revertible=True, **more))
    passed(journal, journal.submit("m/1", "accept", actor="ana"), "bo", "cy")
    payment = journal.propose("m/1", "pay", actor="ana")
    passed(journal, payment, "ana")
    return payment.proposal


@pytest.mark.parametrize("more", [{"final": ["c"]}, {"monotonic": True}], ids=str)
def test_one_person_cannot_revert_a_payment_to_be_paid_again(audited, more):
    undo = audited.revert(paid_once(audited, **more), actor="ana")
    assert undo.needs == ["2 people other than ana"]
    assert "their own" in audited.approve(undo.proposal, actor="ana").reasons[0]
    assert not audited.submit("m/1", "pay")
    assert passed(audited, undo, "bo", "cy").state == "b"


def test_a_revert_that_no_order_forbids_needs_only_the_originals_rule(audited):
    assert passed(audited, audited.revert(paid_once(audited), actor="ana"), "ana").state == "b"
