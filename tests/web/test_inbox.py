"""The routes and options that the console needs, as any client may use them."""

from datetime import UTC, datetime
from decimal import Decimal

from serving import client, in_thread
from support import count_events, make, step

from inner_os.web import tokens


def standing(caller, *ids):
    found = caller.get("/api/inbox/proposals", params={"id": ids}).json()["proposals"]
    return [(each["cannot_approve"] is None, each["can_reject"]) for each in found]


def test_what_the_inbox_offers_is_what_a_decision_then_gets(api, orders):
    for name, role in [
        ("bo", "approve"),
        ("bo", "submit"),
        ("sam", "approve"),
        ("sam", "propose"),
        ("sam", "read"),
        ("di", "approve"),
    ]:
        caller, asked = api(name, role), orders.submit("order/1", "refund", actor="sam").proposal
        offered, mine = standing(caller, asked, "pmissing"), caller.get("/api/inbox").json()["ids"]
        done = [
            caller.post(f"/api/proposals/{asked}/{verb}").is_success
            for verb in ("approve", "reject")
        ]
        assert (offered, mine) == ([tuple(done)], [asked] * done[0]), (name, role)


def test_a_token_for_some_machines_sees_and_is_offered_only_those(box_office):
    box_office.submit("show/opera", "release", {"seats": 50})
    other = box_office.propose("show/opera", "release", {"seats": 1}).proposal
    chain = box_office.submit("booking/2", "hold", {"show": "opera", "seats": 30}).proposal
    secret = tokens.issue(box_office, "bo", "approve", machines=["booking"])[1]
    with in_thread(box_office) as url, client(url, secret) as bo:
        assert bo.get("/api/inbox").json()["ids"] == []
        assert bo.get("/api/inbox?show=all").json() == {"ids": [chain], "more": False}
        assert standing(bo, other, chain) == [(False, True)]


def test_a_why_and_a_version_hold_on_both_routes_and_for_repeats(api, audited):
    ana = api("ana")
    body = {"stream": "expense/1", "trigger": "submit", "args": {"amount": 120}, "why": "a trip"}
    assert ana.post("/api/submit", json=body).status_code == 200
    body |= {"trigger": "accept", "args": {}}
    events = count_events(audited)
    for route in ("submit", "propose"):
        assert ana.post(f"/api/{route}", json=body | {"expect_version": 0}).status_code == 409
    assert count_events(audited) == events
    options = {"json": body | {"expect_version": 1}, "headers": {"Idempotency-Key": "k"}}
    asked = ana.post("/api/submit", **options).json()["proposal"]
    assert audited.proposal(asked).why == "a trip"
    assert audited.approve(asked, actor="bo").outcome == "applied"
    for route in ("submit", "propose"):
        assert ana.post(f"/api/{route}", **options).json()["repeat"]


def test_types_are_given_only_when_asked_and_choices_only_where_they_are_all(api, journal, db):
    steps = [
        step("go", "a", "b", conditions=["cmd.x in ['p']", "cmd.y in [1]"], set={"v": "cmd.v"}),
        step("go", "a", "c", conditions=["cmd.x in ['q', 'p']"]),
    ]
    declared = {"go": {"x": "str", "y": "int", "v": "list"}}
    journal.define(make(steps, commands=declared, data={"v": []}))
    values = ["1.5", Decimal("1.5"), {"at": datetime(2026, 1, 1, tzinfo=UTC)}]
    journal.submit("m/1", "go", {"x": "p", "y": 1, "v": values})
    caller = api()
    typed = caller.get("/api/state?stream=m/1", headers={"Prefer": "types"}).json()
    assert typed.pop("types") == [["decimal", "data", "v", 1], ["datetime", "data", "v", 2, "at"]]
    assert typed == caller.get("/api/state?stream=m/1").json()
    assert caller.get("/api/machine?name=m").json()["choices"] == {"go": {"x": ["p", "q"]}}
