"""The short cuts of `import` and `replay` give just what the long ways do."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import make, sql, step

from inner_os import Journal, StoreError
from inner_os.audit import replay, verify
from inner_os.intake import import_log, importer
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


def imported(path, variant):
    with Journal(path) as journal:
        data = {"n": 0, "sum": 0}
        journal.define(make(STEPS, data=data, commands=COMMANDS, **variant), actor="ana")
        reports = [
            import_log(journal, "m", log, actor="ana", skip_refused=True)
            for log in ("one.csv", "two.csv", "one.csv")
        ]
        assert verify(journal).ok
        assert not replay(journal).differences
    events = sql(path, "SELECT * FROM stored_events WHERE originator_id LIKE 'm/%'")
    return reports, events, sql(path, "SELECT * FROM streams WHERE stream LIKE 'm/%'")


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_a_run_is_stored_in_the_same_bytes_as_its_commands_one_by_one(variant, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOW)
    write_log("one.csv", 1)
    write_log("two.csv", 2)
    quick = imported("quick.db", variant)
    monkeypatch.setattr(importer, "apply_run", lambda *_: 0)
    assert quick == imported("slow.db", variant)
    first = quick[0][0]
    assert min(first.applied, first.proposed, first.refused) > 10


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
