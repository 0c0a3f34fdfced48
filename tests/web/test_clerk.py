import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from serving import CLERK_KEY, DIARY, deletion, deliver, in_process, in_thread, signed
from support import count_events

from inner_os.audit import verify
from inner_os.journal.notes import keep_note
from inner_os.web import sweeps
from inner_os.web.clerk import Clerk

NOT_FOUND = {"errors": [{"code": "resource_not_found"}]}


def enrol(journal, *people):
    with journal.transaction():
        journal.define(DIARY)
        for person in people:
            journal.submit(f"diary/{person}", "write", {"text": "private"}, actor=person)


@pytest.fixture
def users(journal, clerk):
    """Of three users, Clerk has lost b and c. A fourth person was never Clerk's."""
    enrol(journal, "local", "user_a", "user_b", "user_c")
    clerk.users = {"user_a"}


def test_a_signed_deletion_erases_that_person_once(url, journal):
    enrol(journal, "user_a", "user_b")
    answers = [deliver(url, deletion("user_a")) for _ in range(2)]
    assert [(a.status_code, a.json()["erased"]) for a in answers] == [(200, True), (200, False)]
    assert journal.people() == ["user_b"]
    assert [event.actor for event in journal.events() if event.kind == "erased"] == ["clerk"]
    assert verify(journal).problems == []


def test_a_deletion_takes_a_persons_practice_out_of_all_that_is_served(url, api, cli):
    cli("practice", "log", "user_a", "--note", "private")
    caller = api()
    assert "private" in caller.get("/api/log").text
    deliver(url, deletion("user_a"))
    served = caller.get("/api/log").text + caller.get("/api/list?machine=stage").text
    assert "private" not in served and "user_a" not in served
    assert cli("practice", "status", "user_a").code == 2


def test_deliveries_of_no_concern_are_acknowledged(url, journal):
    enrol(journal, "user_a")
    stored = count_events(journal)
    others = [
        {"type": "user.updated", "data": {"id": "user_a"}},
        {"type": "user.deleted", "data": {"deleted": True}},
        {"type": "user.deleted", "data": None},
        [],
    ]
    bodies = [json.dumps(event).encode() for event in others]
    for body in bodies + [deletion(user) for user in ("user_z", "", None, 7)]:
        response = deliver(url, body)
        assert (response.status_code, response.json()) == (200, {"erased": False}), body
    assert count_events(journal) == stored


def test_a_signed_body_that_cannot_be_read_is_refused(url):
    for body in (b"", b"not JSON", b"[" * 100_000):
        assert deliver(url, body).status_code == 403


def test_a_delivery_that_is_not_freshly_signed_changes_nothing(url, journal):
    enrol(journal, "user_a")
    body = deletion("user_a")
    for headers in [
        {},
        signed(deletion("user_b")),
        signed(body, secret="whsec_b3RoZXI="),
        signed(body, age=330),
        signed(body, age=-400),
        signed(body) | {"svix-id": "msg_2"},
        signed(body) | {"svix-signature": "v1"},
        signed(body) | {"svix-signature": b"v1,\xff"},
        signed(body) | {"svix-timestamp": "inf"},
    ]:
        assert deliver(url, body, headers).status_code == 403, headers
    assert journal.people() == ["user_a"]
    # While a secret is rotated, a delivery has a signature for each.
    headers = signed(body, age=200)
    headers["svix-signature"] = f"v1,b2xk {headers['svix-signature']}"
    assert deliver(url, body, headers).json() == {"erased": True}


def test_without_a_secret_every_delivery_is_refused(journal):
    enrol(journal, "user_a")
    body = deletion("user_a")
    with in_thread(journal) as url:
        assert deliver(url, body, signed(body, secret="whsec_")).status_code == 403
    assert journal.people() == ["user_a"]


def test_svixs_published_example_verifies_at_its_own_time_only(url, monkeypatch):
    class Then(datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(1731705121, tz)

    body = b'{"event_type":"ping","data":{"success":true}}'
    headers = {
        "svix-id": "msg_loFOjxBNrRLzqYUf",
        "svix-timestamp": "1731705121",
        "svix-signature": "v1,rAvfW3dJ/X/qxhsaXPOyyCGmRKsaKWcsNccKXlIktD0=",
    }
    assert deliver(url, body, headers).status_code == 403
    monkeypatch.setattr("standardwebhooks.webhooks.datetime", Then)
    assert deliver(url, body, headers).status_code == 200


def test_a_sweep_erases_only_clerks_users_that_are_gone(users, cli, journal):
    stored = count_events(journal)
    assert cli("sweep", "--dry-run").out.splitlines() == [
        "checked 3 users with Clerk, and would erase 2",
        "  user_b",
        "  user_c",
    ]
    assert count_events(journal) == stored
    assert cli("sweep", "--json").json == {"checked": 3, "erased": 2, "dry_run": False}
    assert journal.people() == ["local", "user_a"]


def test_users_are_asked_for_by_the_hundred_and_a_missing_one_by_itself(clerk, cli, journal):
    clerk.users = {f"user_{number}" for number in range(130)}
    enrol(journal, *clerk.users)
    clerk.users.remove("user_7")
    clerk.unlisted = {"user_8"}
    assert cli("sweep", "--json").json["erased"] == 1
    assert clerk.paths == ["/v1/users", "/v1/users", "/v1/users/user_7", "/v1/users/user_8"]
    assert set(journal.people()) == clerk.users


def test_any_doubtful_answer_erases_nobody(users, clerk, cli, journal):
    last = "/v1/users/user_c"
    for path, answers in [
        ("/v1/users", [(500, {}, {})]),
        ("/v1/users", [(404, NOT_FOUND, {})]),
        ("/v1/users", [(200, {"data": []}, {})]),
        ("/v1/users", [(200, ["user_a"], {})]),
        (last, [(404, b"<html>Not Found</html>", {})]),
        (last, [(404, {"errors": [{"code": "instance_not_found"}]}, {})]),
        (last, [(500, NOT_FOUND, {})]),
        (last, [(200, b"<html>Sign in</html>", {})]),
        (last, [(302, b"", {"Location": "/v1/users/user_b"})]),
        (last, [(429, {}, {"Retry-After": "0"})] * 5),
        (last, [(429, {}, {"Retry-After": "86400"})]),
    ]:
        clerk.faults = {path: answers}
        ran = cli("sweep", "--force", "--json")
        assert (ran.code, ran.json["error"]["code"]) == (1, "sweep_failed")
        assert len(journal.people()) == 4


def test_a_wrong_key_or_a_dead_server_erases_nobody(users, clerk, cli, journal, monkeypatch):
    monkeypatch.setenv("CLERK_SECRET_KEY", "sk_test_wrong")
    ran = cli("sweep")
    assert (ran.code, "CLERK_SECRET_KEY" in ran.err, "sk_test" in ran.err) == (1, True, False)
    clerk.shutdown()
    clerk.server_close()
    assert "cannot reach Clerk" in cli("sweep").err
    assert len(journal.people()) == 4


def test_a_sweep_waits_as_long_as_clerk_asks(users, clerk, cli, monkeypatch):
    waits = []
    monkeypatch.setattr("inner_os.web.clerk.time.sleep", waits.append)
    clerk.faults = {"/v1/users": [(429, {}, {"Retry-After": "7"})]}
    assert (cli("sweep", "--json").json["erased"], waits) == (2, [7])


@pytest.mark.parametrize(("known", "gone", "code"), [(2, 3, 1), (3, 3, 0), (0, 4, 0)])
def test_most_of_five_or_more_being_gone_needs_force(clerk, cli, journal, known, gone, code):
    clerk.users = {f"user_k{number}" for number in range(known)}
    enrol(journal, *clerk.users, *(f"user_g{number}" for number in range(gone)))
    assert cli("sweep").code == code
    assert len(journal.people()) == (known + gone if code else known)
    assert cli("sweep", "--force").code == 0
    assert len(journal.people()) == known


@pytest.mark.parametrize(
    ("name", "value"),
    [("CLERK_SECRET_KEY", ""), ("CLERK_SECRET_KEY", f"{CLERK_KEY}\nx"), ("CLERK_API_URL", "v1")],
)
def test_a_bad_setting_is_named_and_nothing_is_asked(users, clerk, cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    ran = cli("sweep")
    assert (ran.code, name in ran.err, CLERK_KEY in ran.err, clerk.paths) == (2, True, False, [])


@pytest.mark.parametrize(("days", "left"), [(6.9, 4), (7.1, 2)])
def test_a_sweep_is_due_a_week_after_the_last(users, journal, days, left):
    keep_note(
        journal,
        sweeps.STREAM,
        "swept",
        {"checked": 0, "erased": 0},
        at=datetime.now(UTC) - timedelta(days=days),
    )
    sweeps.sweep_if_due(journal, Clerk())
    assert len(journal.people()) == left


def test_the_server_sweeps_when_it_has_a_key_and_tries_again_after_a_failure(
    users, clerk, journal, location
):
    clerk.faults = {"/v1/users": [(500, {}, {})]}
    with in_process(location) as (_, server):
        assert b"nobody was erased" in server.stderr.readline()
    with in_process(location) as (_, server):
        assert b"checked 3 and erased 2" in server.stderr.readline()
    assert journal.people() == ["local", "user_a"]
    asked = len(clerk.paths)
    sweeps.sweep_if_due(journal, Clerk())
    assert len(clerk.paths) == asked


def test_a_later_sweep_finishes_an_erasure_that_a_reader_held_up(users, cli, db, monkeypatch):
    monkeypatch.setattr("inner_os.store.protocol.READER_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(db, isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM person_keys").fetchall()
        assert [cli("sweep").code for _ in range(2)] == [4, 4]
        reader.execute("COMMIT")
        assert cli("sweep", "--json").json["checked"] == 1
        left = b"".join(path.read_bytes() for path in db.parent.glob(f"{db.name}*"))
    assert (b"user_a" in left, b"user_b" in left, b"user_c" in left) == (True, False, False)


def test_a_delivery_is_answered_while_its_erasure_still_waits(url, journal, monkeypatch):
    enrol(journal, "user_a")
    with journal.transaction(), monkeypatch.context() as patch:
        patch.setattr("inner_os.web.webhook.ANSWER_SECONDS", 0.05)
        assert deliver(url, deletion("user_a")).status_code == 503
    assert deliver(url, deletion("user_a")).status_code == 200
    assert journal.people() == []
