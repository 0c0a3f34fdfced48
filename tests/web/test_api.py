import shlex
from decimal import Decimal

import pytest
from ssh import keygen
from support import EXPENSE, count_events, make, step

from inner_os.audit import verify
from inner_os.machine import to_svg
from inner_os.web import schemas

CLAIM = {"stream": "expense/1", "trigger": "submit", "args": {"amount": 120}}
JSON = {"Content-Type": "application/json"}


def all_pages(caller, path, key, **query):
    found, pages = [], 0
    while True:
        page = caller.get(path, params=query).json()
        found, pages = found + page[key], pages + 1
        if page["next"] is None:
            return found, pages
        query["after"] = page["next"]


def test_a_claim_is_submitted_refused_proposed_and_approved(api, journal):
    ana, bo = api("ana"), api("bo")
    assert ana.post("/api/submit", json=CLAIM).status_code == 200
    refused = ana.post("/api/submit", json={"stream": "expense/1", "trigger": "pay"})
    assert (refused.status_code, refused.json()["outcome"]) == (422, "refused")
    assert refused.json()["allowed"] == ["withdraw", "accept", "decline"]
    proposed = ana.post("/api/submit", json={"stream": "expense/1", "trigger": "accept"})
    assert proposed.status_code == 202
    approve = f"/api/proposals/{proposed.json()['proposal']}/approve"
    assert "their own" in ana.post(approve).json()["reasons"][0]
    assert bo.post(approve, json={"note": "seen"}).json()["state"] == "accepted"
    assert "already approved" in bo.post(approve).json()["reasons"][0]
    change = journal.history("expense/1")[-1]
    assert (change.actor, change.details["witnesses"][0]["actor"]) == ("ana", "bo")
    assert verify(journal).problems == []


def test_state_and_log_are_the_command_lines_json(api, claim, cli):
    caller = api()
    state = caller.get("/api/state", params={"stream": "expense/1", "version": 1}).json()
    assert state == cli("state", "expense/1", "--json").json
    log = caller.get("/api/log", params={"stream": "expense/1"}).json()
    assert log["events"] == cli("log", "expense/1", "--json").json["events"]


def test_a_decimal_keeps_the_digits_that_were_sent(api, journal):
    body = (
        '{"stream": "expense/1", "trigger": "submit", "args": {"amount": 0.10000000000000000010}}'
    )
    api().post("/api/submit", content=body, headers=JSON)
    assert str(journal.state("expense/1").data["amount"]) == "0.10000000000000000010"


def test_an_id_may_be_any_text(api):
    caller, stream = api(), "expense/../a b?#%2F&é/"
    caller.post("/api/submit", json=CLAIM | {"stream": stream})
    assert caller.get("/api/state", params={"stream": stream}).json()["stream"] == stream


@pytest.mark.parametrize("route", ["/api/submit", "/api/propose"])
def test_a_key_gives_the_first_outcome_and_fits_no_other_command(api, journal, route):
    caller, key = api(), {"Idempotency-Key": "k1"}
    first = caller.post(route, json=CLAIM, headers=key)
    stored = count_events(journal)
    again = caller.post(route, json=CLAIM, headers=key)
    assert (again.status_code, again.json()) == (first.status_code, first.json() | {"repeat": True})
    assert caller.post(route, json=CLAIM | {"stream": "expense/2"}, headers=key).status_code == 409
    assert count_events(journal) == stored


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("route", ["submit", "propose"])
def test_a_key_with_an_accent_is_the_same_key_outside_http(api, journal, route, encoding):
    getattr(journal, route)(*CLAIM.values(), actor="ana", key="café")
    key = {"Idempotency-Key": "café".encode(encoding)}
    assert api("ana").post(f"/api/{route}", json=CLAIM, headers=key).json()["repeat"]


def test_bad_requests_get_their_status_and_store_nothing(api, journal):
    caller = api()
    stored = count_events(journal)
    for change, status, words in [
        ({"stream": "expnse/1"}, 404, 'did you mean "expense"'),
        ({"stream": "expense"}, 400, "machine/id"),
        ({"stream": "notes:tokens"}, 400, "machine/id"),
        ({"stream": "proposal/p1", "trigger": "approve", "args": {}}, 400, "changes only by"),
        ({"trigger": "sumbit"}, 400, "unknown trigger"),
        ({"args": {"amount": True}}, 400, "must be a decimal"),
        ({"args": {}, "text_args": {"amount": "ten"}}, 400, "must be a decimal"),
        ({"text_args": {"amount": "10"}}, 400, "given twice"),
        ({"args": {"amount": 1, "purpose": "x" * 1_100_000}}, 400, "1 MiB"),
        ({"actor": "bo"}, 400, '"actor" in the body'),
        ({"expect_version": "0"}, 400, "expect_version"),
        ({"expect_version": 3}, 409, "at version 0"),
        ({"at": "soon"}, 400, "not a time"),
    ]:
        response = caller.post("/api/submit", json=CLAIM | change)
        assert response.status_code == status, change
        assert words in response.json()["error"]["message"]
    start = '{"stream": "expense/1", "trigger": "submit", "args": '
    for body in [
        *("", "[]", "null", "{", b"\xff\xfe\xfd", "[" * 100_000),
        start + '{"amount": 1, "amount": 2}}',
        start + '{"amount": NaN}}',
        start + '{"amount": 1e999999999}}',
        start + '{"amount": 1, "purpose": "\\ud800"}}',
    ]:
        assert caller.post("/api/submit", content=body, headers=JSON).status_code == 400, body
    assert caller.post("/api/submit", data={"stream": "expense/1"}).status_code == 415
    for path, status in [
        ("/api/state", 400),
        ("/api/state?stream=expense/9", 404),
        ("/api/log?limit=0", 400),
        (f"/api/log?after={10**30}", 400),
        ("/api/list?machine=expense&state=%00", 400),
        ("/api/proposals/nope", 404),
        ("/api/nothing", 404),
        ("/api/submit", 405),
    ]:
        response = caller.get(path)
        assert (response.status_code, list(response.json())) == (status, ["error"]), path
    assert count_events(journal) == stored


def test_pages_hold_everything_once(api, journal):
    for number in range(6):
        journal.submit(f"expense/{number}", "submit", {"amount": 200})
        journal.submit(f"expense/{number}", "accept")
    caller = api()
    found, pages = all_pages(caller, "/api/list", "instances", machine="expense", limit=2)
    assert ([each["stream"] for each in found], pages) == ([f"expense/{n}" for n in range(6)], 3)
    found, pages = all_pages(caller, "/api/log", "events", limit=5)
    assert ([event["position"] for event in found], pages) == (list(range(1, 15)), 3)
    found, pages = all_pages(caller, "/api/log", "events", stream="expense/1", limit=1)
    assert [event["kind"] for event in found] == ["applied", "proposed"]


def test_deciding_a_page_of_proposals_skips_none_of_the_next(api, journal):
    made = [journal.propose(f"expense/{n}", "decline").proposal for n in range(4)]
    caller = api()
    first = caller.get("/api/pending?limit=2").json()
    for proposal in first["proposals"]:
        caller.post(f"/api/proposals/{proposal['id']}/reject")
    rest = caller.get("/api/pending", params={"after": first["next"]}).json()
    assert [each["id"] for each in first["proposals"] + rest["proposals"]] == made


def test_a_proposal_shows_what_it_would_replace(api, journal):
    journal.submit("expense/1", "submit", {"amount": 20})
    journal.submit("expense/1", "withdraw")
    caller = api()
    made = caller.post("/api/propose", json=CLAIM | {"why": "taxi", "evidence": {"km": 1.5}}).json()
    shown = caller.get(f"/api/proposals/{made['proposal']}").json()
    assert (shown["before"]["amount"], shown["changes"]["amount"]) == ("20", "120")
    assert (shown["why"], shown["evidence"], shown["by_agent"]) == ("taxi", {"km": 1.5}, False)
    assert journal.state("expense/1").data["amount"] == Decimal(20)


def test_a_proposed_redefinition_shows_its_edits(api, journal, tmp_path):
    (tmp_path / "new.yaml").write_text(EXPENSE.read_text().replace("<= 100]", "<= 999]"))
    journal.define("new.yaml")
    removed, added = api().get("/api/pending").json()["proposals"][0]["edits"]
    assert (removed[0], added[0]) == ("-", "+")
    assert "<= 100" in removed and "<= 999" in added


def test_a_diagram_counts_the_steps_up_to_a_version_and_declaring_is_no_advance(api, journal):
    journal.submit("dimension/x", "declare", {"states": ["low", "high"], "desired": "high"})
    journal.approve(journal.submit("dimension/x", "advance").proposal)
    drawn = api().get("/api/diagram?of=dimension/x&version=1").json()["svg"]
    assert drawn == to_svg(journal.machine("dimension"), taken={("low", "low"): 1}, current="low")


def test_two_approvals_need_two_people_however_many_tokens_one_has(api, journal):
    journal.define(make([step("go", "a", "b", approval={"count": 2})], states=["a", "b"]))
    approve = f"/api/proposals/{journal.submit('m/1', 'go', actor='ana').proposal}/approve"
    statuses = [api(name).post(approve).status_code for name in ("bo", "bo", "cy")]
    assert statuses == [202, 422, 200]


def test_with_witness_keys_an_approval_is_refused_with_a_command_that_works(
    api, journal, claim, cli
):
    journal.add_witness("bo", keygen("bo"))
    note = "it's $(fine)"
    refused = api("bo").post(f"/api/proposals/{claim}/approve", json={"note": note})
    assert (refused.status_code, journal.proposal(claim).status) == (422, "pending")
    program, *words, _ = shlex.split(refused.json()["command"])
    assert (program, cli(*words, "bo").code) == ("inner-os", 0)
    (witness,) = journal.proposal(claim).witnesses
    assert (witness.actor, witness.note, witness.signed) == ("bo", note, True)


def test_replies_are_as_openapi_describes_them(api, claim):
    caller = api("bo")
    paths = caller.get("/openapi.json").json()["paths"]
    query = {"stream": "expense/1", "machine": "expense", "name": "expense", "of": "expense/1"}
    query["id"] = claim
    checked = 0
    for path, methods in paths.items():
        ((method, operation),) = methods.items()
        if "security" not in operation:
            assert path in ("/api/health", "/api/webhooks/clerk")
            continue
        is_bare = "{id}" in path or path == "/api/tick"
        body = None if is_bare else CLAIM | {"stream": f"expense/{path}"}
        response = caller.request(method, path.format(id=claim), params=query, json=body)
        described = operation["responses"][str(response.status_code)]
        name = described["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        getattr(schemas, name).model_validate_json(response.content)
        checked += 1
    assert checked == 19


def test_a_store_that_fails_is_a_503_that_does_not_say_where_it_is(api, journal, caplog):
    caller = api()
    journal.close()
    for path in ("/api/health", "/api/pending"):
        response = caller.get(path)
        assert (response.status_code, response.json()["error"]["code"]) == (503, "store")
    assert "closed" in caplog.text and "closed" not in response.text


def test_groups_and_their_rules_hold_over_http(api, orders):
    sam, bo, di = api("sam", "submit"), api("bo"), api("di")
    refund = {"stream": "order/1", "trigger": "refund"}
    assert sam.post("/api/submit", json=refund | {"at": "2020-01-01"}).status_code == 422
    asked = sam.post("/api/submit", json=refund).json()["proposal"]
    assert bo.post(f"/api/proposals/{asked}/approve").status_code == 202
    assert api("BO").post(f"/api/proposals/{asked}/approve").status_code == 422
    assert di.get("/api/pending", params={"for": "di"}).json()["proposals"] == []

    join = {"stream": "inner-os.group/finance", "trigger": "add", "args": {"member": "di"}}
    joining = di.post("/api/submit", json=join).json()["proposal"]
    assert di.post(f"/api/proposals/{joining}/approve").status_code == 422
    assert bo.post(f"/api/proposals/{joining}/approve").status_code == 200
    assert di.get("/api/groups").json()["groups"][0]["members"] == ["ana", "bo", "cy", "di"]
    (shown,) = di.get("/api/pending", params={"for": "di", "machine": "order"}).json()["proposals"]
    assert shown["awaits"] == "one more member of finance (ana, cy or di)"
    assert (shown["data"]["total"], shown["stale_because"]) == ("900", None)
    assert di.post(f"/api/proposals/{asked}/approve").json()["state"] == "refunded"


def test_instances_are_found_by_their_data_and_ids(api, journal):
    for number, amount in enumerate([30, 200, 1000, 5]):
        journal.submit(f"expense/case {number}", "submit", {"amount": amount})
    caller = api()
    query = {"machine": "expense", "where": "data.amount > least and part in id", "limit": 2}
    query |= {"params": '{"least": 29.99, "part": "se "}', "order_by": "-data.amount"}
    found, pages = all_pages(caller, "/api/list", "instances", **query)
    assert ([each["data"]["amount"] for each in found], pages) == (["1000", "200", "30"], 2)
    assert schemas.Summary.model_validate(found[0], strict=False).since
    for bad in (
        {"params": "{"},
        {"params": "[]"},
        {"where": "x >"},
        {"order_by": "x"},
        {"after": "x"},
    ):
        assert caller.get("/api/list", params=query | bad).status_code == 400


def test_a_log_goes_newest_first_and_pending_counts_all_its_pages(api, journal):
    caller = api()
    for number in range(3):
        journal.submit(f"expense/{number}", "submit", {"amount": 500})
        journal.submit(f"expense/{number}", "accept", actor="ana")
        api(f"reader{number}")
    forwards, _ = all_pages(caller, "/api/log", "events", limit=1)
    backwards, _ = all_pages(caller, "/api/log", "events", limit=2, newest_first=True)
    assert forwards == backwards[::-1]
    assert len(forwards) == 8
    queries = {}, {"machine": "expense"}, {"for": "bo"}, {"for": "bo", "limit": 3}
    pages = (caller.get("/api/pending", params={"limit": 1} | each).json() for each in queries)
    assert [page["total"] for page in pages] == [3, 3, None, 3]


@pytest.mark.parametrize(
    ("route", "more"), [("submit", {"why": "taxi"}), ("propose", {"expect_version": 0})]
)
def test_a_refusal_is_the_same_with_a_reason_or_an_expected_version(api, route, more):
    caller, body = api(), {"stream": "expense/1", "trigger": "withdraw"}
    plain, got = (caller.post(f"/api/{route}", json=each) for each in (body, body | more))
    assert (got.status_code, got.json()) == (422, plain.json())
