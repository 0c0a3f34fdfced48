"""`watch` and `expires`."""

import pytest
from support import forge, make, passed, step

from inner_os import InvalidDefinition, Journal
from inner_os.audit import verify


def shop(field="total", limit=500, paid="paid", refund=None, extra=(), **more):
    rule = {"count": 2, "watch": [field], "expires": "7d"}
    steps = [
        step("amend", ["new", paid], paid, set={field: "cmd.n"}),
        step("tip", paid, None, set={"tip": "cmd.n"}),
        step("pack", paid, None, set={"packed": "not data.packed"}),
        step("lock", paid, None, set={"locked": "not data.locked"}),
        step("hold", paid, "new"),
        step("refund", paid, "refunded", conditions=[f"data.{field} <= {limit}"]),
        step("refund", paid, "refunded", unless=["data.locked"], approval=rule)
        | {"set": {"back": f"data.{field} + data.tip", "when": "now"}}
        | (refund or {}),
        *extra,
    ]
    data = {field: 0, "tip": 0, "back": 0, "when": None, "packed": False, "locked": False}
    commands = {"amend": {"n": "int"}, "tip": {"n": "int"}}
    return make(steps, ["new", paid, "refunded"], data=data, commands=commands, **more)


def half_approved(journal, **more):
    journal.define(shop(**more))
    journal.submit("m/1", "amend", {"n": 900})
    proposal = journal.submit("m/1", "refund", actor="sam").proposal
    journal.approve(proposal, actor="ana")
    return proposal


@pytest.mark.parametrize("personal", [False, True])
def test_a_watched_proposal_outlives_events_that_do_not_concern_it(audited, personal):
    refund = half_approved(audited, personal=personal)
    audited.submit("m/1", "pack")
    audited.submit("m/1", "amend", {"n": 900})
    assert audited.submit("m/1", "refund", actor="sam").proposal == refund
    assert audited.approve(refund, actor="bo").version == 4
    assert audited.state("m/1").data.items() >= {"back": 900, "packed": True}.items()


@pytest.mark.parametrize(
    ("do", "undo", "cause"),
    [
        (("amend", {"n": 5000}), ("amend", {"n": 900}), '"total" of m/1 changed'),
        (("tip", {"n": 5000}), ("tip", {"n": 0}), "no longer gives the result proposed"),
        (("lock",), ("lock",), "would be refused"),
        (("hold",), ("amend", {"n": 900}), "has left paid"),
    ],
)
def test_once_stale_it_stays_stale_though_the_cause_is_undone(audited, do, undo, cause):
    refund = half_approved(audited)
    for command in (do, undo):
        audited.submit("m/1", *command)
        assert cause in audited.proposal(refund).stale_because
        assert cause in audited.approve(refund, actor="bo").reasons[0]
    assert audited.pending(approver="bo") == []
    assert audited.submit("m/1", "refund", actor="sam").proposal != refund
    assert audited.reject(refund, actor="bo").outcome == "rejected"


@pytest.mark.parametrize(
    "new",
    [
        shop(limit=600),
        shop(extra=[step("wave", "paid", None)]),
        shop("amount", renamed_fields={"total": "amount"}),
        shop(paid="settled", renamed={"paid": "settled"}),
    ],
    ids=["limit", "transition", "field", "state"],
)
def test_it_outlives_a_redefinition_that_decides_it_alike(audited, new):
    refund = half_approved(audited)
    asked = audited.define(new, actor="sam")
    assert (asked.makes_stale, passed(audited, asked, "ana", "bo").makes_stale) == (0, 0)
    assert audited.approve(refund, actor="bo").state == "refunded"
    assert audited.state("m/1").data["back"] == 900


@pytest.mark.parametrize(
    "new",
    [
        shop(limit=1000),
        shop(refund={"approval": {"count": 2, "watch": ["total"]}}),
        shop(refund={"set": {"back": "1", "when": "now"}}),
        shop(refund={"notes": [{"type": "pay-out"}]}),
        shop(upgrade={"total": "data.total * 100"}),
    ],
    ids=["no approval", "rule", "changes", "notes", "upgrade"],
)
def test_a_redefinition_that_decides_it_otherwise_says_so_and_is_final(audited, new):
    refund = half_approved(audited)
    asked = audited.define(new, actor="sam")
    assert asked.makes_stale == audited.proposal(asked.proposal).makes_stale == 1
    assert passed(audited, asked, "ana", "bo").makes_stale == 1
    passed(audited, audited.define(shop(), actor="sam"), "ana", "bo")
    assert "stale" in audited.approve(refund, actor="bo").reasons[0]


def test_without_watch_any_move_makes_it_stale_and_it_says_which(audited):
    refund = half_approved(audited, refund={"approval": {"count": 2}})
    assert audited.proposal(refund).stale_because is None
    audited.submit("m/1", "pack")
    assert audited.proposal(refund).stale_because == "m/1 has moved on from version 1"


def test_a_proposal_expires_by_the_journals_clock_whatever_time_is_claimed(audited, wait):
    refund = half_approved(audited)
    wait(days=6, hours=23)
    assert not audited.proposal(refund).stale
    wait(hours=1)
    claimed = audited.proposal(refund).witnesses[0].at
    assert "expired after 7d" in audited.approve(refund, actor="bo", at=claimed).reasons[0]
    assert audited.state("m/1").state == "paid"
    passed(audited, audited.submit("m/1", "refund", actor="sam"), "ana", "bo")


def test_verify_finds_an_approval_of_what_had_been_stale():
    with Journal(":memory:") as journal:
        journal.define(shop())
        journal.submit("m/1", "amend", {"n": 900})
        stream = f"proposal/{journal.submit('m/1', 'refund', actor='sam').proposal}"
        for total in (5000, 900):
            journal.submit("m/1", "amend", {"n": total})
        vote = {"note": None, "status": "pending", "ballot": {"approvers": ["ana"]}}
        position = forge(journal, stream, "approved", vote | {"subject": "00"})
        (found,) = verify(journal).problems
        assert found.position == position and '"total" of m/1 changed' in found.problem


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"watch": ["totl"]}, 'did you mean "total"'),
        ({"expires": "soon"}, "not a duration"),
        ({"expires": 7}, "not a duration"),
        ({"expires": "P1M"}, "not a duration"),
        ({"expires": 0}, "longer than 0"),
    ],
)
def test_a_rule_that_is_misspelt_fails_when_declared(rule, message):
    with pytest.raises(InvalidDefinition, match=message):
        shop(refund={"approval": rule})
