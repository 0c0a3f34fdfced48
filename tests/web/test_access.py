"""Who may call the server, and from where."""

from hashlib import sha256

from serving import client, in_thread
from support import count_events

from inner_os.web.gate import MAX_BODY

DECLINE = {"stream": "expense/9", "trigger": "decline"}


def test_only_health_the_webhook_and_the_consoles_files_go_without_a_token(api, url):
    paths = {*api().get("/openapi.json").json()["paths"], "/openapi.json", "/app.py", "/docs"}
    paths -= {"/api/health", "/api/webhooks/clerk"}
    for token in (None, "inner_t0_guess"):
        with client(url, token) as caller:
            for path in paths:
                for method in ("GET", "POST"):
                    response = caller.request(method, path)
                    assert response.status_code == 401, path
                    assert response.headers["WWW-Authenticate"] == "Bearer"
            assert caller.get("/api/health").json() == {"ok": True}
            assert caller.get("/").headers["Content-Type"].startswith("text/html")


def test_each_role_may_do_what_the_ones_before_it_may_and_no_more(api, journal):
    allowed = {}
    for role in ("read", "propose", "submit", "approve"):
        caller = api("bo", role)
        first, second = (journal.propose(f"expense/{role}{n}", "decline").proposal for n in (1, 2))
        responses = {
            "read": caller.get("/api/pending"),
            "propose": caller.post("/api/propose", json=DECLINE | {"stream": f"expense/{role}"}),
            "submit": caller.post("/api/submit", json=DECLINE | {"stream": f"expense/{role}"}),
            "approve": caller.post(f"/api/proposals/{first}/approve"),
            "reject": caller.post(f"/api/proposals/{second}/reject"),
        }
        assert {each.status_code for each in responses.values()} <= {200, 202, 403}
        allowed[role] = " ".join(name for name, each in responses.items() if each.is_success)
    assert allowed == {
        "read": "read",
        "propose": "read propose",
        "submit": "read propose submit",
        "approve": "read propose submit approve reject",
    }


def test_a_proposer_may_withdraw_their_own(api, claim):
    assert api("ana", "read").post(f"/api/proposals/{claim}/reject").status_code == 403
    rejected = api("ana", "propose").post(f"/api/proposals/{claim}/reject")
    assert rejected.json()["outcome"] == "rejected"


def test_a_token_is_issued_listed_and_revoked_while_the_server_runs(cli, url):
    secret = cli("token", "add", "bo", "--role", "submit").out.strip()
    (listed,) = cli("token", "list", "--json").json["tokens"]
    assert (listed["actor"], listed["role"]) == ("bo", "submit")
    with client(url, secret) as caller:
        assert caller.get("/api/me").json()["actor"] == "bo"
        mistake = cli("token", "revoke", secret)
        assert (mistake.code, secret in mistake.err) == (2, False)
        assert cli("token", "revoke", listed["id"]).code == 0
        assert caller.get("/api/me").status_code == 401
    assert cli("token", "revoke", listed["id"]).code == 2
    assert cli("token", "list", "--json").json == {"tokens": []}


def test_only_a_tokens_hash_is_stored_and_that_is_never_served(cli, url):
    secret = cli("token", "add", "bo", "--json").json["token"]
    digest, stored = sha256(secret.encode()).hexdigest(), cli("log", "--json").out
    assert digest in stored and secret.rpartition("_")[2] not in stored
    with client(url, secret) as caller:
        assert "token" not in caller.get("/api/log").text
        assert caller.get("/api/log?stream=notes:tokens").status_code == 404
    with client(url, digest) as caller:
        assert caller.get("/api/me").status_code == 401


def test_an_agents_token_can_only_read_or_propose(cli):
    assert cli("token", "add", "agent:bot", "--role", "submit").code == 2
    assert cli("token", "add", "agent:bot", "--role", "propose").code == 0


def test_other_hosts_and_other_sites_are_refused_even_with_a_token(api, url, journal):
    caller = api()
    stored = count_events(journal)
    for headers in [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "localhost:80@other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ]:
        for method in ("POST", "OPTIONS"):
            response = caller.request(method, "/api/submit", json=DECLINE, headers=headers)
            assert response.status_code == 403, headers
            assert not any(name.startswith("access-control") for name in response.headers)
    assert count_events(journal) == stored
    assert caller.post("/api/submit", json=DECLINE, headers={"Origin": url}).status_code == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert caller.get("/", headers=link).status_code == 200


def test_it_answers_as_a_host_that_was_allowed(journal):
    with in_thread(journal, hosts=["Approvals.example"]) as url, client(url) as caller:
        proxied = {"Host": "approvals.example", "Origin": "https://approvals.example"}
        assert caller.get("/api/health", headers=proxied).status_code == 200


def test_every_reply_has_the_policy_and_no_cookie(api, url):
    with client(url) as stranger:
        responses = [stranger.get("/"), stranger.get("/api/me"), api().get("/api/me")]
    for response in responses:
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "Set-Cookie" not in response.headers


def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_its_size(api):
    body = b" " * (MAX_BODY + 1)
    for path in ("/api/submit", "/api/webhooks/clerk"):
        for content in (body, iter([body[:1000], body[1000:]])):
            response = api().post(path, content=content)
            assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
