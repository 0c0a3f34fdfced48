"""Tokens that end or are for some machines only, and a server whose writes must wait."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from serving import client, in_thread, secret_for
from support import EXPENSE

from inner_os.web import tokens, turns

CLAIM = {"trigger": "submit", "args": {"amount": 120}}


def test_a_token_ends_by_the_journals_clock(timed, time_now):
    token, secret = tokens.issue(timed, "ana", "read", expires="1h")
    with in_thread(timed) as url, client(url, secret) as ana:
        time_now.wait(minutes=59)
        assert (ana.get("/api/me").status_code, tokens.valid(timed)) == (200, [token])
        time_now.wait(minutes=1)
        assert (ana.get("/api/me").status_code, tokens.valid(timed)) == (401, [])


def test_a_token_reaches_only_its_machines_by_every_route(box_office):
    box_office.define(EXPENSE)
    box_office.submit("expense/1", **CLAIM)
    box_office.submit("show/opera", "release", {"seats": 50})
    other = box_office.submit("expense/1", "accept").proposal
    own = box_office.propose("booking/1", "pay").proposal
    chain = box_office.submit("booking/2", "hold", {"show": "opera", "seats": 30}).proposal
    secret = tokens.issue(box_office, "bo", "approve", machines=["booking"])[1]
    with in_thread(box_office) as url, client(url, secret) as bo:
        paths = bo.get("/openapi.json").json()["paths"]
        foreign = dict.fromkeys(["stream", "of"], "expense/1") | {"name": "expense", "id": other}
        # With its own machine beside them, in case a route goes by that.
        query, body = foreign | {"machine": "booking"}, {"stream": "expense/2"} | CLAIM
        passed = {
            path: reply
            for path, methods in paths.items()
            for method in methods
            for options in [{"params": query} if method == "get" else {"json": body}]
            if (reply := bo.request(method, path.format(id=other), **options)).status_code != 403
        }
        public = {"/api/health", "/api/webhooks/clerk"}
        assert passed.keys() - public == {"/api/list"} and "expense" not in passed["/api/list"].text
        assert bo.get("/api/list", params={"machine": "expense"}).status_code == 403
        assert bo.get("/api/log").status_code == bo.get("/api/timers").status_code == 403
        assert [each["name"] for each in bo.get("/api/machines").json()["machines"]] == ["booking"]
        assert {each["id"] for each in bo.get("/api/pending").json()["proposals"]} == {own, chain}
        denied = bo.post(f"/api/proposals/{chain}/approve")
        assert denied.status_code == 403 and "sends commands to others" in denied.text
        assert bo.post(f"/api/proposals/{own}/approve").json()["state"] == "paid"


def test_the_command_line_issues_and_shows_limits(expenses, cli):
    assert cli("token", "add", "bo", "--machine", "expnese").code == 2
    assert cli("token", "add", "bo", "--expires", "soon").code == 2
    assert cli("token", "add", "bo", "--machine", "expense", "--expires", "2d").code == 0
    (token,) = cli("token", "list", "--json").json["tokens"]
    assert token["machines"] == ["expense"] and token["expires"] > token["issued"]


@pytest.mark.parametrize("is_held", [True, False])
def test_reads_go_on_and_writes_past_the_bound_get_503_only_while_none_finishes(
    expenses, monkeypatch, is_held
):
    monkeypatch.setattr(turns, "STALL_SECONDS", 0.05 if is_held else 600)
    secret, taken, done = (
        secret_for(expenses, "ana", "submit"),
        threading.Event(),
        threading.Event(),
    )

    def hold():
        with expenses.transaction():
            taken.set()
            done.wait(None if is_held else 0)

    with in_thread(expenses) as url, client(url, secret) as ana, ThreadPoolExecutor(61) as pool:
        pool.submit(hold)
        taken.wait()
        try:
            bodies = (CLAIM | {"stream": f"expense/{n}"} for n in range(60))
            replies = as_completed([pool.submit(ana.post, "/api/submit", json=b) for b in bodies])
            refused = [next(replies).result() for _ in range(60 - turns.MOST_AT_ONCE) if is_held]
            assert ana.get("/api/health").status_code == ana.get("/api/pending").status_code == 200
        finally:
            done.set()
        assert all((r.status_code, r.headers["retry-after"]) == (503, "1") for r in refused)
        assert {each.result().status_code for each in replies} == {200}
    assert len(expenses.instances("expense")) == 60 - len(refused)
