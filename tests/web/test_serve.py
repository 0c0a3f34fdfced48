"""The commands as processes."""

import os
import re
import shlex
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from serving import (
    DIARY,
    WEBHOOK_SECRET,
    as_agent,
    client,
    deletion,
    deliver,
    in_process,
    secret_for,
)
from ssh import keygen
from support import Terminal, make, step

from inner_os.audit import verify


def test_two_servers_an_agent_a_browser_and_clerk_share_one_journal(
    expenses, location, console, monkeypatch
):
    journal, writers, each = expenses, 8, 15
    add = step("add", "a", "=", set={"total": "data.total + 1"})
    journal.define(make([add], states=["a"], data={"total": 0}))
    journal.define(DIARY)
    journal.submit("diary/user_a", "write", {"text": "private"})
    journal.submit("expense/1", "submit", {"amount": 120}, actor="ana")
    token = secret_for(journal, "ana", "submit")
    monkeypatch.setenv("CLERK_WEBHOOK_SIGNING_SECRET", WEBHOOK_SECRET)

    def write(writer):
        # Two writers send each key, one to each server.
        with client(urls[writer % 2], token) as caller:
            body = {"stream": "m/1", "trigger": "add"}
            keys = [{"Idempotency-Key": f"{writer // 2}-{number}"} for number in range(each)]
            return [caller.post("/api/submit", json=body, headers=key).json() for key in keys]

    with in_process(location) as (one, _), in_process(location) as (two, _):
        urls = [one, two]
        with ThreadPoolExecutor(writers) as pool:
            outcomes = [outcome for sent in pool.map(write, range(writers)) for outcome in sent]
            erasures = list(pool.map(deliver, urls, [deletion("user_a")] * 2))
        asked = {"stream": "expense/1", "trigger": "accept", "why": "the receipt matches"}
        as_agent(location, [("propose", asked)])
        page = console(two)
        expect(page.get_by_role("article")).to_contain_text("agent:mcp agent")
        page.get_by_role("button", name="Approve: ").click()
        expect(page.get_by_role("status")).to_contain_text("expense/1 is accepted")

    total = writers // 2 * each
    assert sorted(outcome["version"] for outcome in outcomes) == sorted([*range(1, total + 1)] * 2)
    assert journal.state("m/1").data == {"total": total}
    assert sorted(answer.json()["erased"] for answer in erasures) == [False, True]
    assert [event.kind for event in journal.events()].count("erased") == 1
    assert journal.people() == []
    change = journal.history("expense/1")[-1]
    assert (change.actor, change.details["witnesses"][0]["actor"]) == ("agent:mcp", "bo")
    assert verify(journal).problems == []


def test_it_listens_on_loopback_and_stops_on_ctrl_c(expenses, location):
    terminal = Terminal("serve", "--db", location, "--port", 0).expect("Ctrl-C stops it")
    with client(re.search(r"http://127\.0\.0\.1:\d+", terminal.screen)[0]) as caller:
        assert caller.get("/api/health").status_code == 200
    assert terminal.send("\x03").finish() == 0
    assert "inner-os token add" in terminal.screen and "Traceback" not in terminal.screen


def test_the_command_for_signing_names_a_file_but_no_url_and_nothing_is_logged(
    journal, claim, location
):
    journal.add_witness("bo", keygen("bo"))
    token = secret_for(journal, "bo", "approve")
    with in_process(location) as (url, server), client(url, token) as caller:
        command = caller.post(f"/api/proposals/{claim}/approve").json()["command"]
        server.terminate()
        assert (server.communicate(), server.returncode) == ((b"", b""), 0)
    place = [] if "://" in location else ["--db", location]
    assert shlex.split(command)[2:-2] == [claim, *place, "--actor", "bo"]


@pytest.mark.parametrize("command", ["serve", "mcp", "token list", "sweep"])
def test_a_missing_journal_is_an_error_and_is_not_made(cli, clerk, command):
    assert cli(*command.split(), "--db", "none.db").code == 4
    assert not os.path.exists("none.db")


def test_bad_settings_stop_it_before_it_starts(expenses, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = "serve", "--port", taken.getsockname()[1]
        assert "cannot listen" in cli(*serve).err
        assert "not a host name" in cli(*serve, "--allow-host", "https://a.example").err
        for secret in ("whsec_", "whsec_not base64!"):
            monkeypatch.setenv("CLERK_WEBHOOK_SIGNING_SECRET", secret)
            ran = cli(*serve)
            assert (ran.code, "CLERK_WEBHOOK_SIGNING_SECRET" in ran.err) == (2, True)


def test_without_the_extras_it_says_how_to_get_them_and_still_sweeps(expenses, location, clerk):
    script = """
import sys
sys.modules.update(dict.fromkeys("fastapi starlette pydantic uvicorn standardwebhooks mcp".split()))
from inner_os.cli.main import run
print([run([*words.split(), "--db", sys.argv[1]]) for words in sys.argv[2:]])
"""
    commands = ["serve", "mcp", "token add bo", "sweep"]
    ran = subprocess.run([sys.executable, "-c", script, location, *commands], capture_output=True)
    assert ran.stdout.endswith(b"[2, 2, 0, 0]\n")
    assert b"pip install 'inner-os[serve]'" in ran.stderr and b"'inner-os[mcp]'" in ran.stderr
