import pytest
from support import REFUND, forge, group, make, passed, step

from inner_os import Group
from inner_os.audit import verify, what_if

FINANCE = "inner-os.group/finance"


def change(journal, trigger, member, by="cy"):
    passed(journal, journal.submit(FINANCE, trigger, {"member": member}, actor=by), by)


@pytest.fixture
def refund(orders):
    return orders.submit("order/1", "refund", actor="sam").proposal


def test_only_members_approve_and_each_is_told_who_is_still_needed(orders, refund):
    assert orders.proposal(refund).awaits == "2 members of finance (among ana, bo and cy)"
    assert "zed may not approve" in orders.approve(refund, actor="zed").reasons[0]
    assert orders.approve(refund, actor="BO").needs == ["one more member of finance (ana or cy)"]
    assert orders.approve(refund, actor="ana").state == "refunded"


def test_a_member_does_not_approve_their_own_proposal(orders):
    asked = orders.submit("order/1", "refund", actor="ana")
    assert asked.needs == ["2 members of finance (bo and cy)"]
    assert not orders.approve(asked.proposal, actor="ana")


def test_a_new_member_approves_what_was_already_pending(orders, refund):
    orders.approve(refund, actor="ana")
    joining = orders.submit(FINANCE, "add", {"member": "di"}, actor="di")
    assert not orders.approve(joining.proposal, actor="di")
    assert not orders.approve(refund, actor="di")
    passed(orders, joining, "bo")
    assert orders.approve(refund, actor="di").state == "refunded"
    assert orders.groups() == [Group("finance", ["ana", "bo", "cy", "di"], "finance", 1)]


def test_the_approval_of_someone_who_has_left_no_longer_counts(orders, refund):
    orders.approve(refund, actor="ana")
    change(orders, "remove", "ANA")
    assert orders.approve(refund, actor="bo").needs == ["one more member of finance (cy)"]
    assert orders.approve(refund, actor="cy").state == "refunded"


def test_joining_again_makes_no_change_by_itself(orders, refund):
    orders.approve(refund, actor="ana")
    change(orders, "remove", "ana")
    orders.approve(refund, actor="bo")
    change(orders, "add", "ana")
    assert orders.state("order/1").state == "paid"
    assert orders.approve(refund, actor="ana").state == "refunded"


def test_an_approval_given_before_joining_does_not_count_for_the_group(audited):
    group(audited, "finance", "ana", "bo", "cy")
    steps = [
        step("go", "a", "b", approval={"group": "finance", "count": 2}),
        step("on", "b", "c", approval=True),
    ]
    audited.define(make(steps))
    asked = audited.define(make(steps, revertible=True), actor="sam").proposal
    audited.approve(asked, actor="di")
    change(audited, "add", "di")
    assert audited.approve(asked, actor="ana").outcome == "proposed"
    assert audited.approve(asked, actor="di").outcome == "applied"


def test_another_group_may_manage_one(audited):
    group(audited, "board", "ana", "bo")
    group(audited, "finance", "cy", managed_by="board", count=2)
    asked = audited.submit(FINANCE, "add", {"member": "di"}, actor="ana")
    assert not audited.approve(asked.proposal, actor="cy")
    passed(audited, asked, "ana", "bo")
    refused = audited.submit("inner-os.group/board", "remove", {"member": "bo"})
    assert "too small to approve changes to finance" in refused.reasons[0]


@pytest.mark.parametrize(
    ("name", "trigger", "args", "reason"),
    [
        ("x", "create", {"members": ["ana", "ANA"]}, "already a member"),
        ("x", "create", {"members": ["Agent:x"]}, "program"),
        ("x", "create", {"members": []}, "has 0 members"),
        ("x", "create", {"members": ["ana"], "count": 2}, "would need 2"),
        ("x", "create", {"members": ["ana"], "managed_by": "nobody"}, 'unknown group "nobody"'),
        ("x", "add", {"member": "ana"}, "does not exist"),
        ("finance", "create", {"members": ["eve"]}, "already exists"),
        ("finance", "add", {"member": "loop"}, "program"),
        ("finance", "add", {"member": "Ana"}, "already a member"),
        ("finance", "remove", {"member": "eve"}, "not a member"),
        ("finance", "remove", {"member": "ana"}, "too small"),
    ],
)
def test_a_group_that_could_not_work_is_refused(audited, name, trigger, args, reason):
    group(audited, "finance", "ana")
    assert reason in audited.submit(f"inner-os.group/{name}", trigger, args).reasons[0]


def test_two_removals_cannot_together_leave_a_group_too_small(audited):
    group(audited, "finance", "ana", "bo")
    first, second = (audited.submit(FINANCE, "remove", {"member": m}) for m in ("ana", "bo"))
    passed(audited, first, "ana")
    assert not audited.approve(second.proposal, actor="bo")


def test_a_condition_may_ask_whether_the_actor_is_a_member(audited):
    rules = make([step("go", "a", "b", conditions=['member("finance")'])], ["a", "b"])
    assert 'unknown group "finance"' in audited.define(rules).reasons[0]
    group(audited, "finance", "ana", "cy")
    audited.define(rules)
    assert not audited.submit("m/1", "go", actor="bo")
    assert audited.submit("m/1", "go", actor="ANA").state == "b"
    change(audited, "remove", "ana")
    assert not audited.submit("m/2", "go", actor="ana")
    assert what_if(audited, rules).differences == []


@pytest.mark.parametrize(("count", "warnings"), [(1, 1), (2, 0)])
def test_define_warns_where_fewer_could_admit_a_member_than_a_rule_needs(journal, count, warnings):
    group(journal, "board", "eve", "fay", count=count)
    group(journal, "finance", "ana", "bo", managed_by="board", count=2)
    assert len(journal.define(REFUND).warnings) == warnings


def test_a_forged_member_or_a_strangers_approval_is_found(journal):
    group(journal, "finance", "ana", "bo", "cy")
    journal.define(REFUND)
    journal.submit("order/1", "pay", {"total": 900})
    asked = journal.submit("order/1", "refund", actor="sam").proposal
    journal.approve(asked, actor="ana")
    vote = journal.history(f"proposal/{asked}")[-1].details
    vote |= {"ballot": {"approvers": ["ana", "eve"]}}
    joined = {"trigger": "add", "args": {"member": "eve"}, "transition": 2, "version": 2}
    joined |= {"from": "active", "to": "active", "changes": {"members": ["eve"]}}
    forged = [
        forge(journal, f"proposal/{asked}", "approved", vote, actor="eve"),
        forge(journal, FINANCE, "applied", joined),
    ]
    assert [each.position for each in verify(journal).problems] == forged


def test_what_if_judges_approvers_by_who_was_a_member_then(audited):
    def rules(approval):
        return make([step("go", "a", "b", approval=approval)], ["a", "b"])

    group(audited, "finance", "cy")
    audited.define(rules(True))
    passed(audited, audited.submit("m/1", "go", actor="sam"), "di")
    change(audited, "add", "di")
    passed(audited, audited.submit("m/2", "go", actor="sam"), "di")
    (found,) = what_if(audited, rules({"group": "finance"})).differences
    assert (found.stream, found.kind) == ("m/1", "unapproved")


@pytest.mark.parametrize("rule", [{"count": 3}, {"by": ["eve"]}], ids=str)
def test_define_warns_of_a_rule_that_todays_members_cannot_meet(journal, rule):
    group(journal, "finance", "ana", "bo")
    rules = make([step("go", "a", "b", approval=rule | {"group": "finance"})], ["a", "b"])
    assert "too few who could approve" in journal.define(rules).warnings[0]


def test_a_watched_proposal_is_not_revived_by_its_proposer_joining_again(audited):
    group(audited, "finance", "ana", "cy")
    steps = [
        step("go", "a", "b", conditions=["member('finance')"], approval={"watch": []}),
        step("touch", "a", None),
    ]
    audited.define(make(steps, ["a", "b"]))
    first, second = (audited.submit(s, "go", actor="ana").proposal for s in ("m/1", "m/2"))
    audited.submit("m/2", "touch")
    change(audited, "remove", "ana")
    assert audited.pending(approver="bo") == []
    audited.submit("m/1", "touch")
    change(audited, "add", "ana")
    assert "stale" in audited.approve(first, actor="bo").reasons[0]
    assert audited.approve(second, actor="bo").state == "b"
