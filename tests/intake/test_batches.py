"""A batch is stored, and replayed, just as its commands are one by one."""

import csv
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import make, sql, step

from inner_os import Journal, StoreError
from inner_os.audit import replay, verify
from inner_os.intake import import_log
from inner_os.journal import clock

NOW = datetime(2024, 6, 1, tzinfo=UTC)
STEPS = [
    step("put", "*", "=", set={"n": "cmd.n"}, conditions=["cmd.n != 0"]),
    step("add", "*", "=", set={"sum": "data.sum + cmd.n"}),
    step("up", "a", "b"),
    step("up", "b", "c"),
    step("down", "b", "a", back=True),
    step("tell", "*", "=", notes=[{"type": "told"}]),
    step("ask", "*", "=", approval=True),
]
COMMANDS = {"put": {"n": "int"}, "add": {"n": "decimal"}}
VARIANTS = {
    "plain": {},
    "by day": {"monotonic": {"per": "day", "zone": "Europe/Rome"}},
}


def write_log(path, seed):
    pick = random.Random(seed)
    triggers = ["put", "add"] * 8 + ["up", "down", "tell", "ask"]
    lines = ["case,activity,timestamp,actor,n"]
    for _ in range(1500):
        at = NOW + timedelta(seconds=pick.choice([-pick.randrange(10**6)] * 30 + [60, 600]))
        cells = pick.randrange(150), pick.choice(triggers), at, pick.choice(["", "bo"])
        lines.append(",".join(map(str, (*cells, pick.randrange(20)))))
    Path(path).write_text("\n".join(lines))


def history(journal, stream):
    """Without what differs by route or by chance: fingerprints, positions and proposals' ids."""
    return [
        (e.kind, e.actor, e.at, {key: value for key, value in e.details.items() if key != "row"})
        for e in journal.history(stream)
        if e.kind != "reproposed"
    ]


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_an_import_stores_what_its_rows_would_as_commands(variant, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOW)
    machine = make(STEPS, data={"n": 0, "sum": 0}, commands=COMMANDS, **variant)
    with Journal(":memory:") as batched, Journal(":memory:") as singly:
        for journal in (batched, singly):
            journal.define(machine, actor="ana")
        write_log("log.csv", 1)
        report = import_log(batched, "m", "log.csv", actor="ana", skip_refused=True)
        assert min(report.applied, report.proposed, report.refused) > 10
        rows = csv.DictReader(Path("log.csv").read_text().splitlines())
        for row in sorted(rows, key=lambda row: row["timestamp"]):
            args = {"n": int(row["n"])} if row["activity"] in COMMANDS else {}
            who = {"actor": row["actor"] or "ana", "at": row["timestamp"]}
            singly.submit(f"m/{row['case']}", row["activity"], args, **who)

        assert batched.instances("m") == singly.instances("m")
        for each in singly.instances("m"):
            assert history(batched, each.stream) == history(singly, each.stream)
        again = import_log(batched, "m", "log.csv", actor="ana", skip_refused=True)
        assert again.duplicates == report.applied + report.proposed
        assert verify(batched).problems == []


@pytest.fixture
def run_of_five(db):
    with Journal(db) as journal:
        journal.define(make(STEPS, data={"n": 0, "sum": 0}, commands=COMMANDS), actor="ana")
        for n in range(1, 6):
            journal.submit("m/1", "put", {"n": n}, actor="ana")
        yield journal


def test_replay_finds_a_key_in_the_middle_of_a_run(run_of_five):
    run_of_five.submit("m/1", "up", actor="ana", key="once")
    run_of_five.submit("m/1", "down", actor="ana")
    assert not replay(run_of_five).differences


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b'{"changes":{}},{"changes":{}}', b"{"])
def test_replay_names_the_event_of_a_run_that_it_cannot_read(run_of_five, db, body):
    sql(db, "UPDATE stored_events SET state = ? WHERE position = 5", body)
    with pytest.raises(StoreError, match="event 5 cannot be read"):
        replay(run_of_five)
