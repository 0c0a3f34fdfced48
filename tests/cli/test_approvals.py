"""`group`, `pending` and `define`, as a company would use them."""

from pathlib import Path

from support import REFUND


def test_a_member_joins_and_approves(cli):
    assert cli("define", REFUND).code == 1
    assert cli("group", "create", "finance", "ana", "bo").code == 0
    assert "can admit a new one" in cli("define", REFUND, "--json").json["warnings"][0]
    cli("submit", "order/1", "pay", "total=900")
    refund = cli("submit", "order/1", "refund", "--json").json
    assert refund["needs"] == ["2 members of finance, which has only bo who could"]
    joining = cli("group", "add", "finance", "di", "--json").json["proposal"]
    assert "is now ana, bo and di" in cli("approve", joining).out
    assert cli("group", "list", "--json").json["groups"] == [
        {"name": "finance", "members": ["ana", "bo", "di"], "managed_by": "finance", "count": 1}
    ]
    assert (
        "one more member of finance (di)" in cli("approve", refund["proposal"], "--actor", "bo").out
    )
    assert "order/1 is refunded" in cli("approve", refund["proposal"], "--actor", "di").out
    assert cli("verify").code == 0


def test_a_misspelt_group_is_named(orders, cli):
    ran = cli("group", "remove", "finanse", "bo")
    assert ran.code == 2 and 'did you mean "finance"' in ran.err


def test_pending_filters_and_pages(orders, cli):
    def ids(*args):
        page = cli("pending", "--json", *args).json
        return [each["id"] for each in page["proposals"]], page["next"]

    asked = []
    for number, proposer in enumerate(["sam", "bo", "sam", "sam"], 2):
        orders.submit(f"order/{number}", "pay", {"total": 900})
        asked.append(orders.submit(f"order/{number}", "refund", actor=proposer).proposal)
    other = orders.propose("backlog/1", "add").proposal
    assert ids("--machine", "order") == (asked, None)
    assert ids("--for", "eve") == ([other], None)
    page, cursor = ids("--for", "BO", "--limit", 2)
    assert page == [asked[0], asked[2]]
    orders.reject(asked[2], actor="bo")
    assert ids("--for", "BO", "--limit", 2, "--after", cursor) == ([asked[3], other], None)
    assert [cli("pending", flag, "nonesuch").code for flag in ("--after", "--machine")] == [2, 2]


def test_a_rule_change_says_how_many_it_makes_stale_and_they_say_why(orders, cli):
    refund = orders.submit("order/1", "refund", actor="sam").proposal
    Path("new.yaml").write_text(REFUND.read_text().replace("7d", "3d"))
    asked = cli("define", "new.yaml", "--json").json
    assert asked["makes_stale"] == 1
    assert "1 pending proposal stale" in cli("pending").out
    cli("approve", asked["proposal"], "--actor", "bo")
    assert "stale" in cli("approve", asked["proposal"], "--actor", "cy").out
    shown = cli("pending").out
    assert refund in shown and "no longer has this transition under this rule" in shown
