"""Logs, spans and counters, with the real OpenTelemetry SDK."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXPENSE, make, sql, step

from inner_os import Journal

# In a process of its own, since OpenTelemetry's providers can be set only once.
STORY = """
import asyncio, io, json, logging, sys
from contextlib import suppress
from pathlib import Path
from inner_os import AsyncJournal, InnerOSError, Journal
from inner_os.intake import import_log
from inner_os.testing import Clock

journal = Journal("j.db", clock=(clock := Clock()))
journal.note("notes:early", "before anyone listens")

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

journal.note("notes:early", "before there is a provider")
provider, spans = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(provider)
metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))
logging.basicConfig(stream=(log := io.StringIO()), format="%(message)s")
logging.getLogger("inner_os").setLevel("DEBUG")

Path("m.yaml").write_text('''
name: m
personal: true
states: [a, b, c]
initial: a
data: {word: ""}
commands: {go: {word: str}}
transitions:
  - {trigger: go, source: a, dest: b, set: {word: cmd.word},
     conditions: [{when: "cmd.word != 'SECRET no'", reason: SECRET reason}]}
  - {trigger: end, source: b, dest: c, after: 1h}
''')
who = {"actor": "SECRET actor"}
journal.define("m.yaml", why="SECRET", **who)
for _ in range(2):
    journal.submit("m/SECRET1", "go", {"word": "SECRET"}, key="SECRET", **who)
assert not journal.submit("m/SECRET2", "go", {"word": "SECRET no"}, **who)
for bad in (("SECRET/1", "go"), ("m/SECRET2", "SECRET"), ("m/SECRET2", "go", {"SECRET": 1})):
    with suppress(InnerOSError):
        journal.submit(*bad, **who)
asked = journal.propose("m/SECRET3", "go", {"word": "SECRET"}, why="SECRET", **who)
journal.approve(asked.proposal, actor="SECRET other", note="SECRET")
with journal.transaction():
    journal.note("notes:SECRET", "SECRET", {"SECRET": 1}, **who)
clock.advance("2h")
assert not journal.submit("m/SECRET1", "go", {"word": "SECRET"}, **who)
assert journal.tick() == 1
Path("log.csv").write_text("case,activity,word\\nSECRET4,go,SECRET\\nSECRET5,go,SECRET\\n")
import_log(journal, "m", "log.csv")
journal.erase("SECRET1", **who)
handled = sum(map(len, journal.subscribe("mail", wait=False, batch=5)))

async def serve():
    async with AsyncJournal("j.db", clock=clock) as awaited:
        with trace.get_tracer("app").start_as_current_span("request"):
            await awaited.submit("m/SECRET6", "go", {"word": "SECRET"})
            async with awaited.transaction():
                await awaited.submit("m/SECRET7", "go", {"word": "SECRET"})

asyncio.run(serve())
print(json.dumps({
    "spans": [json.loads(each.to_json()) for each in spans.get_finished_spans()],
    "metrics": json.loads(reader.get_metrics_data().to_json()),
    "log": log.getvalue(),
    "handled": handled,
}))
"""


def python(folder, *args, **env):
    ran = subprocess.run(
        [sys.executable, *args], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    return json.loads(python(tmp_path_factory.mktemp("story"), "-c", STORY).stdout)


def counted(told, name):
    (scope,) = (s for r in told["metrics"]["resource_metrics"] for s in r["scope_metrics"])
    (metric,) = (each for each in scope["metrics"] if each["name"] == name)
    return {" ".join(p["attributes"].values()): p["value"] for p in metric["data"]["data_points"]}


def test_nothing_that_a_caller_gave_is_in_any_of_them(told):
    assert "secret" not in json.dumps(told).lower()
    assert "operation=submit machine=m trigger=go outcome=refused" in told["log"]


def test_every_route_is_counted_once(told):
    assert counted(told, "inner_os.requests") == {
        "define m applied": 1,
        "submit m go applied": 5,
        "submit m go repeated": 1,
        "submit m go refused": 2,
        "submit m go proposed": 1,
        "submit error NotFound": 1,
        "submit error BadInput": 2,
        "approve m applied": 1,
        "note applied": 1,
        "fire m end applied": 2,
        "erase applied": 1,
    }
    assert counted(told, "inner_os.subscriber.events") == {"mail": told["handled"]}


def test_only_an_error_fails_its_span(told):
    failed = [s for s in told["spans"] if s["status"]["status_code"] == "ERROR"]
    assert [s["attributes"]["error.type"] for s in failed] == ["NotFound", "BadInput", "BadInput"]
    assert told["spans"][1]["attributes"] == {
        "inner_os.operation": "submit",
        "inner_os.machine": "m",
        "inner_os.trigger": "go",
        "inner_os.outcome": "applied",
        "inner_os.position": 5,
    }


def test_a_tasks_spans_are_within_its_own(told):
    *_, plain, in_transaction, request = told["spans"]
    assert plain["parent_id"] == in_transaction["parent_id"] == request["context"]["span_id"]


def test_logging_alone_is_enough_and_is_quiet_above_debug(expenses, caplog):
    caplog.set_level(logging.INFO)
    expenses.submit("expense/1", "submit", {"amount": 5})
    assert caplog.records == []
    caplog.set_level(logging.DEBUG, "inner_os")
    expenses.submit("expense/1", "pay")
    (record,) = caplog.records
    assert record.inner_os.items() >= {"machine": "expense", "outcome": "refused"}.items()


def test_a_workers_warning_names_no_instance(db, time_now, caplog):
    with Journal(db, clock=time_now) as journal:
        journal.define(make([step("go", "a", "b"), step("end", "b", "c", after="1m")]))
        journal.submit('m/ana "quince"' + "x" * 90, "go")
        sql(db, "UPDATE streams SET detail = hash WHERE stream LIKE 'm/%'")
        time_now.wait(hours=1)
        journal.tick()
    assert "a timer of m was left" in caplog.text and "quince" not in caplog.text


def test_a_command_imports_neither_library_unless_it_is_configured(db):
    with Journal(db) as journal:
        journal.define(EXPENSE)
    submit = ["-m", "inner_os", "--db", db, "--actor", "ana", "submit"]
    ran = python(Path(), "-X", "importtime", *submit, "expense/1", "submit", "amount=5")
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "inner_os.journal.engine" in loaded
    assert loaded.isdisjoint({"logging", "opentelemetry", "inner_os.journal.subscriber"})
