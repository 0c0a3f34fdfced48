import pytest
from attrs import frozen

from inner_os.judgment import judge

GOOD, UNSURE = {"confidence": 0.9}, {"confidence": 0.1}


@frozen
class Sure:
    confidence: float


@pytest.fixture
def record(model, expenses):
    def one_judgment(use, *replies, stream=None):
        model.script(*replies)
        judge("Sure?", Sure, Sure(0), use=use, journal=expenses, stream=stream)

    return one_judgment


def test_judgments_are_counted_on_every_stream_and_by_use(record, model, journal, cli):
    record("task", GOOD)
    record("task", "no", GOOD, stream="expense/1")
    record("suggest", "no", stream="expense/2")
    model.configure(models="a,b")
    record("suggest", UNSURE, GOOD)
    journal.note("notes:court", "judgment", {"rung": ["high"], "verdict": "guilty"})
    rates = cli("judgments", "--json").json
    assert rates["counts"] == {"parsed": 1, "repaired": 1, "escalated": 1, "default": 1}
    assert (rates["total"], rates["default_rate"], rates["warnings"]) == (4, 0.25, [])
    assert {use: each["default_rate"] for use, each in rates["by_use"].items()} == {
        "suggest": 0.5,
        "task": 0,
    }
    assert rates["by_use"]["suggest"]["causes"] == {"unreadable": 1}
    assert cli("judgments").out.splitlines()[-1].split()[:6] == ["all", *"1111", "25.0%"]


def test_a_use_that_mostly_defaults_is_warned_of_among_healthy_ones(record, cli):
    for reply in (GOOD, GOOD, GOOD):
        record("task", reply)
    for reply in (UNSURE, UNSURE, GOOD):
        record("suggest", reply)
    ran = cli("judgments")
    assert (ran.code, ran.out.count("warning")) == (0, 1)
    assert "warning: suggest: 2 of 3 judgments fell to the default" in ran.out
    assert "is under 0.6" in ran.out


def test_a_healthy_past_does_not_hide_a_model_that_has_just_broken(record, cli):
    for reply in [GOOD] * 15 + [UNSURE] * 11:
        record("task", reply)
    warnings = cli("judgments", "--json").json["warnings"]
    assert warnings == ["task: 11 of the last 20 judgments fell to the default"]


def test_with_none_recorded_the_counts_are_zero(expenses, cli):
    rates = cli("judgments", "--json").json
    assert (set(rates["counts"].values()), rates["by_use"], rates["default_rate"]) == ({0}, {}, 0)
    assert "no judgment" in cli("judgments").out


@pytest.mark.parametrize("args", [["judgments"], ["suggest", "expense/1"]])
def test_no_journal_is_created(cli, db, args):
    assert (cli(*args, "--db", db).code, db.exists()) == (4, False)
