import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import REFUND

from inner_os.journal import clock


@pytest.fixture
def positions(cli):
    return lambda *args: [event["position"] for event in cli(*args, "--json").json["events"]]


def test_a_machines_log_has_its_definitions_instances_and_proposals(varied, positions):
    logs = [positions("log", "--machine", name) for name in ("expense", "diary", "m")]
    assert logs[0] == list(range(2, 15))
    kinds = {event.position: event.kind for event in varied.events()}
    for position in (*logs[0], *logs[1], *logs[2]):
        del kinds[position]
    assert list(kinds.values()) == ["created", "sealed", "erased", "witness-added"]


def test_a_long_log_is_whole_and_aligned_to_its_last_and_widest_row(cli, journal, db):
    with journal.transaction():
        for actor in ["bo"] * 2100 + ["bartholomew"]:
            journal.note("notes:x", "tick", {"text": "a\tb"}, actor=actor)
    lines = cli("log", "--kind", "note").out.splitlines()[1:]
    assert [int(line.split()[0]) for line in lines] == list(range(2, 2103))
    assert len({line.index("notes:x") for line in lines}) == 1


def test_filters_combine(expenses, positions):
    for day, actor in enumerate(["ana", "bo", "bo"], 1):
        expenses.submit(
            f"expense/{day}", "submit", {"amount": 1}, actor=actor, at=f"2024-01-0{day}"
        )
    assert positions("log", "--since", "2024-01-02", "--until", "2024-01-03") == [4]
    assert positions("log", "--kind", "created", "--kind", "defined") == [1, 2]
    assert positions("log", "--actor", "ana", "--kind", "applied") == [3]
    assert positions("log", "expense/2", "--actor", "ana") == []
    assert positions("--actor", "bo", "log") == positions("log") == [1, 2, 3, 4, 5]


def test_since_and_until_take_days_by_name_and_durations(
    expenses, positions, set_zone, monkeypatch
):
    # Yesterday had 25 hours.
    set_zone("Europe/Rome")
    for n, at in enumerate(["25T23:59", "26T00:00", "26T23:59", "27T00:00"]):
        expenses.submit(f"expense/{n}", "submit", {"amount": 1}, at=f"2025-10-{at}")
    monkeypatch.setattr(clock, "now", lambda: datetime(2025, 10, 26, 23, 30, tzinfo=UTC))
    log = "log", "--kind", "applied"
    assert positions(*log, "--since", "yesterday", "--until", "Today") == [4, 5]
    assert positions(*log, "--since", "today") == positions(*log, "--since", "30m") == [6]
    assert positions(*log, "--since", "P1W", "--until", "1d1h30m") == [3]


@pytest.mark.parametrize("option", ["--machine", "--kind", "--since", "--until", "--format"])
def test_a_misspelt_filter_is_an_error_not_an_empty_log(expenses, cli, option):
    ran = cli("log", "--format", "csv", option, "expnse")
    assert (ran.code, ran.out) == (2, "")


@pytest.mark.parametrize("actor", ["=1+1", "+1", "-1", "@SUM(A1)", "＝1+1"])
def test_text_that_looks_like_a_formula_stays_text_in_csv(expenses, cli, actor):
    purpose = '=cmd|"x",\n\x1b[2J\x9b'
    expenses.submit("expense/1", "submit", {"amount": 1, "purpose": purpose}, actor=actor)
    printed = cli("log", "expense/1", "--format", "csv").out
    (row,) = csv.DictReader(io.StringIO(printed))
    assert (row["actor"], row["to"], row["version"]) == (f"'{actor}", "submitted", "1")
    assert json.loads(row["details"])["args"]["purpose"] == purpose
    assert printed.replace("\n", "").isprintable()


def test_a_votes_own_line_says_what_it_was_on(orders, cli):
    refund = orders.submit("order/1", "refund", actor="sam").proposal
    orders.approve(refund, actor="bo")
    orders.reject(refund, actor="cy")
    votes = "--kind", "approved", "--kind", "rejected"
    assert cli("log", *votes).out.count(f"{refund}: refund on order/1") == 2
    rows = list(csv.DictReader(io.StringIO(cli("log", *votes, "--format", "csv").out)))
    assert [(row["trigger"], json.loads(row["details"])["target"]) for row in rows] == [
        ("refund", "order/1")
    ] * 2


def test_a_definitions_log_says_what_each_revision_changed(orders, cli):
    Path("new.yaml").write_text(REFUND.read_text().replace("<= 500", "<= 5000"))
    asked = cli("define", "new.yaml", "--why", "prices rose", "--json").json["proposal"]
    for name in ("bo", "cy"):
        orders.approve(asked, actor=name)
    *_, proposed, _, _, defined, gone, come = cli("log", "definition:order").out.splitlines()
    assert "prices rose" in proposed and "revision 2, approved by bo, cy" in defined
    assert gone.split()[0] == "-" and '<= 500"' in gone
    assert come.split()[0] == "+" and '<= 5000"' in come
