import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
from support import ROOT


@contextmanager
def running(location):
    """The example under uvicorn, as its docstring says to start it."""
    command = [sys.executable, "-m", "uvicorn", "--app-dir", ROOT / "examples", "fastapi_app:app"]
    environment = os.environ | {"INNER_OS_DB": location}
    with subprocess.Popen(
        [*command, "--port", "0"], env=environment, stderr=subprocess.PIPE, text=True
    ) as server:

        def logged(pattern):
            return next(found for line in server.stderr if (found := re.search(pattern, line)))[0]

        try:
            url = logged(r"http://127\.0\.0\.1:\d+")
            settings = {"headers": {"X-User": "ana"}, "trust_env": False, "timeout": 60}
            with httpx.Client(base_url=url, **settings) as client:
                yield client, logged
        finally:
            server.terminate()


def test_a_claim_is_submitted_approved_and_passed_on_across_a_restart(location):
    claim = {"json": {"amount": "120.50"}, "headers": {"Idempotency-Key": "k"}}
    with running(location) as (client, _):
        assert client.post("/claims/1", **claim).json()["state"] == "submitted"
        assert client.post("/claims/2", **claim).status_code == 409
        assert client.get("/claims/2").status_code == 404
        refused = client.post("/claims/2", json={"amount": 0})
        assert refused.json()["reasons"] == ["the amount must be above zero"]
        proposed = client.post("/claims/1/accept")
        assert proposed.status_code == 202
    with running(location) as (client, logged):
        assert client.post("/claims/1", **claim).json()["repeat"] is True
        approve = f"/proposals/{proposed.json()['proposal']}/approve"
        assert client.post(approve).status_code == 409
        assert client.post(approve, headers={"X-User": "bo"}).status_code == 200
        assert client.get("/claims/1").json()["state"] == "accepted"
        assert client.get("/claimed").json() == {"ana": "120.50"}
        assert logged("payroll: .*") == "payroll: expense/1 is accepted"
