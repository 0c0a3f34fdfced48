import subprocess
import sys
from importlib import import_module

import pytest
from postgres import Cluster
from support import ROOT


def script(name, *args):
    ran = subprocess.run(
        [sys.executable, ROOT / "scripts" / name, *args], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.splitlines()


@pytest.mark.parametrize(("flags", "rows"), [([], 11), (["--deciding"], 2), (["--scale"], 12)])
def test_the_benchmark_runs_every_race(flags, rows):
    assert len(script("benchmark.py", "--streams=10", "--rounds=1", *flags)) == 2 + rows


def test_the_benchmark_races_writers_on_postgres(cluster):
    cluster.sql(None, "CREATE DATABASE writers")
    flags = "--streams=10", "--rounds=1", "--postgres", cluster.url("writers")
    assert len(script("benchmark.py", *flags)) == 2 + 2


def test_the_benchmark_times_a_long_transaction(cluster):
    where = "--postgres", cluster.new_location().partition("&schema=")[0]
    assert len(script("benchmark.py", "--streams=10", "--scale", *where)) == 2 + 1


def test_the_benchmark_times_timers(store, location):
    where = ["--postgres", location.partition("&schema=")[0]] if store == "postgres" else []
    assert len(script("benchmark.py", "--streams=10", "--rounds=1", "--timers", *where)) == 2 + 3


def test_the_benchmark_times_queries(store, location):
    where = ["--postgres", location.partition("&schema=")[0]] if store == "postgres" else []
    assert len(script("benchmark.py", "--streams=10", "--rounds=1", "--queries", *where)) == 2 + 14


@pytest.mark.parametrize(("where", "kinds"), [("faults.db", 27), ("cluster", 37)])
def test_the_journal_survives_each_kind_of_fault(request, where, kinds):
    if where == "cluster":
        # It skips the test where there is no PostgreSQL.
        request.getfixturevalue("cluster")
    *survived, total = script("faults.py", where, f"--faults={kinds}")
    assert len(survived) == kinds and total.startswith(f"ok: {kinds} faults")
    last = "server crash" if where == "cluster" else "held lock"
    assert survived[-1] == f"ok: 1 x {last} among applications"


def test_the_journal_survives_a_full_disk_on_postgres():
    with Cluster(cramped=True) as cluster:
        assert len(script("faults.py", cluster.url(), "--fill")) == 3
        assert "could not extend file" in (cluster.folder / "log").read_text()


def test_the_benchmark_times_subscribers(store, location):
    where = ["--postgres", location] if store == "postgres" else []
    flags = "--streams=10", "--rounds=1", "--subscribers"
    assert len(script("benchmark.py", *flags, *where)) == 2 + 3


def test_the_benchmark_times_a_proof(tmp_path, monkeypatch):
    pytest.importorskip("z3")
    monkeypatch.syspath_prepend(ROOT / "scripts")
    rows = import_module("proof_times").rows(tmp_path, 1)
    assert next(row for row in rows if row[0] == "claim")[-1] == "violated, round_approval"
