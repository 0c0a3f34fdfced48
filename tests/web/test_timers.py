"""Timers, `why` and dry runs over HTTP, and the server's own worker."""

import threading
from contextlib import ExitStack

import pytest
from serving import client, in_process, in_thread, secret_for
from support import count_events, make, step

from inner_os.journal.journal import engine_of
from inner_os.store.protocol import ReadOnly
from inner_os.web import schemas, timers

LAPSE = {"stream": "booking/1", "trigger": "lapse", "due": "2026-01-05T09:30:00+00:00"}


@pytest.fixture
def api(box_office):
    with in_thread(box_office) as url, ExitStack() as clients:
        yield lambda role, name="ana": clients.enter_context(
            client(url, secret_for(box_office, name, role))
        )


def hold(seats, **more):
    args = {"show": "opera", "seats": seats}
    return {"stream": "booking/2", "trigger": "hold", "args": args, **more}


def test_timers_are_listed_and_only_a_submitter_may_tick(api, box_office, time_now):
    time_now.wait(minutes=1)
    reader, submitter = api("read"), api("submit")
    submitter.post("/api/submit", json=hold(1))
    assert reader.get("/api/timers?limit=1").json() == {"timers": [LAPSE], "more": True}
    assert reader.get("/api/timers?stream=booking/1").json() == {"timers": [LAPSE], "more": False}
    time_now.wait(hours=1)
    assert [api(role).post("/api/tick").status_code for role in ("read", "propose")] == [403, 403]
    assert submitter.post("/api/tick", json={"at": "2027-01-01"}).status_code == 400
    assert submitter.post("/api/tick", json={"at": LAPSE["due"]}).json() == {"fired": 1}
    assert submitter.post("/api/tick").json() == {"fired": 1}
    assert box_office.history("booking/2")[-1].actor == "inner-os:timer"


def test_why_answers_for_the_tokens_name(api, box_office):
    box_office.define(
        make([step("go", "a", "b"), step("end", "b", "c", conditions=["actor == 'bo'"])])
    )
    box_office.submit("m/1", "go")
    for name, verdict in (("ana", "blocked"), ("bo", "possible")):
        found = api("read", name).get("/api/why?stream=m/1&actor=bo").json()
        assert [each["verdict"] for each in found["triggers"]] == ["blocked", verdict]


def test_why_has_proposals_with_what_they_would_send(api, box_office):
    box_office.submit("show/opera", "release", {"seats": 30})
    assert api("submit").post("/api/submit", json=hold(30)).status_code == 202
    response = api("read").get("/api/why?stream=booking/2")
    schemas.Why.model_validate_json(response.content)
    sent = {"to": "show/opera", "trigger": "take", "args": {"seats": 30}, "changes": {"free": 8}}
    assert [each["sends"] for each in response.json()["pending"]] == [[sent]]


@pytest.mark.parametrize("route", ["why", "timers"])
def test_what_is_no_instance_is_not_served(api, route):
    caller = api("read")
    streams = {"notes:tokens": 400, "notes:tokens/1": 404, "booking/9": 404}
    assert {s: caller.get(f"/api/{route}?stream={s}").status_code for s in streams} == streams


def test_a_dry_run_needs_the_role_of_a_real_one_and_stores_nothing(api, box_office):
    box_office.submit("show/opera", "release", {"seats": 30})
    proposer, submitter = api("propose"), api("submit")
    stored = count_events(box_office)
    assert proposer.post("/api/submit", json=hold(1, dry_run=True)).status_code == 403
    replies = [submitter.post("/api/submit", json=hold(n, dry_run=True)) for n in (1, 30, 99)]
    assert [each.status_code for each in replies] == [200, 202, 422]
    assert [schemas.Outcome.model_validate_json(r.content).dry_run for r in replies] == [True] * 3
    assert count_events(box_office) == stored


def test_a_sent_command_is_no_way_round_a_role(api, box_office):
    relay = step("relay", "a", None, send=[{"to": "cmd.to", "trigger": "approve"}])
    box_office.define(make([relay], ["a"], commands={"relay": {"to": "str"}}))
    asked = api("propose").post("/api/propose", json=hold(1)).json()["proposal"]
    body = {"stream": "m/1", "trigger": "relay", "args": {"to": f"proposal/{asked}"}}
    assert api("submit", "bo").post("/api/submit", json=body).status_code == 422
    assert box_office.proposal(asked).status == "pending"
    assert box_office.state("show/opera").data == {"free": 8}


def test_serve_fires_timers_and_stops_cleanly(box_office, location, time_now):
    with in_process(location) as (_, server):
        fired = next(each for each in box_office.follow() if each.actor == "inner-os:timer")
        server.terminate()
        assert (server.communicate(), server.returncode) == ((b"", b""), 0)
    time_now.now = fired.recorded
    assert (fired.stream, fired.details["to"]) == ("booking/1", "lapsed")


def has_worker():
    return "worker" in [thread.name for thread in threading.enumerate()]


def test_the_worker_ends_with_the_server_and_needs_a_journal_that_it_can_write(
    journal, monkeypatch
):
    with timers.firing(journal, 60):
        assert has_worker()
    assert not has_worker()

    def refuse(_wait):
        raise ReadOnly("no permission to write")

    monkeypatch.setattr(engine_of(journal).store, "write", refuse)
    with timers.firing(journal, 60):
        assert not has_worker()
