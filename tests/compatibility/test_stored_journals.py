"""What a release stored must open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest
from compatibility.write_journal import VALUES

from inner_os import Journal, audit
from inner_os.focus import Focus
from inner_os.intake import import_log
from inner_os.practice import Practice

HERE = Path(__file__).parent
KINDS = {
    *("created", "defined", "applied", "renamed", "note", "sealed", "erased"),
    *("proposed", "reproposed", "approved", "rejected", "witness-added", "witness-revoked"),
}


@pytest.fixture(params=["the database", "its export"])
def old(request, tmp_path):
    if request.param == "the database":
        shutil.copy(HERE / "format-1.db", tmp_path / "old.db")
    with Journal(tmp_path / "old.db") as journal:
        if request.param == "its export":
            assert audit.restore(journal, HERE / "format-1.jsonl").ok
        yield journal


def test_it_verifies_and_replays(old):
    assert {event.kind for event in old.events()} == KINDS
    kept = audit.load_checkpoint(HERE / "format-1.checkpoint.json")
    assert audit.verify(old, checkpoint=kept).problems == []
    assert audit.replay(old).differences == []
    assert json.loads((HERE / "format-1.checkpoint.json").read_text())["size"] == len(
        list(old.events())
    )


def test_it_reads_as_it_was_written(old):
    assert repr(old.state("box/1").data["kept"]) == repr(VALUES)
    assert [old.state(name).state for name in ("box/1", "backlog/licence")] == ["new", "open"]
    assert [(each.stream, each.stale) for each in old.pending()] == [("expense/1", False)]
    assert [key.name for key in old.witnesses()] == ["ana"]
    assert old.people() == ["stays"]
    assert Practice(old).status("stays").attention_level == 60


def test_work_goes_on_in_it(old, tmp_path):
    assert old.submit("box/1", "keep", {"values": VALUES}, key="box", actor="ana").repeat
    (tmp_path / "log.csv").write_text("case,activity,time,amount\n1,submit,2025-01-01,120.50\n")
    assert import_log(old, "expense", "log.csv").duplicates == 1
    assert not Focus(old, "ana").preflight("GREEN", at="2025-01-06T10:00Z")
    assert Practice(old).log("stays").sessions == 2
    for stream, trigger in (("backlog/licence", "start"), ("dimension/packaging", "advance")):
        assert old.submit(stream, trigger)
    assert old.submit("proof/changelog", "cite", {"evidence": "seen"})
    assert audit.verify(old).ok
