"""Time that is given, frozen, or of a subclass."""

import json
import subprocess
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import attrs
import pytest
from freezegun import freeze_time
from support import BOOKING, SHOW, START, assert_sound

from inner_os import BadInput, Journal, StoreError
from inner_os.focus import Focus
from inner_os.judgment import suggest
from inner_os.judgment.schemas import schema_of
from inner_os.loop import complete_mode
from inner_os.loop.shell import run_command
from inner_os.practice import Practice
from inner_os.store import protocol
from inner_os.web.sweeps import sweep_if_due


@pytest.mark.parametrize(
    ("fake", "imported"),
    [
        ("freezegun", "before"),
        ("freezegun", "inside"),
        ("time-machine", "inside"),
        ("subclasses", "inside"),
    ],
)
def test_a_faked_time_stores_the_same_bytes(fake, imported, set_zone):
    set_zone("America/New_York")
    line = [sys.executable, Path(__file__).with_name("story.py"), fake, imported]
    ran = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    during, after = json.loads(ran.stdout)
    assert during == after and len(during) > 20


def test_timers_follow_a_frozen_clock(journal):
    with freeze_time(START) as frozen:
        journal.define(SHOW)
        journal.define(BOOKING)
        journal.submit("show/opera", "release", {"seats": 10})
        journal.submit("booking/1", "hold", {"show": "opera", "seats": 2})
        assert journal.tick() == 0
        frozen.tick(timedelta(minutes=30))
        assert journal.tick() == 1
        assert_sound(journal)
    assert journal.history("booking/1")[-1].recorded == START + timedelta(minutes=30)


@pytest.mark.parametrize("command", ["sleep 600", "exec sleep 600 >&- 2>&-"])
def test_a_commands_time_limit_holds_while_time_is_frozen(command):
    with freeze_time(START):
        assert run_command(command, Path.cwd(), 0.1).code is None


def test_erasure_gives_up_on_a_reader_while_time_is_frozen(cluster, monkeypatch):
    monkeypatch.setattr(protocol, "READER_WAIT_SECONDS", 0.1)
    with Journal(location := cluster.new_location()) as journal, freeze_time(START):
        Practice(journal).log("ana")
        with cluster.connect(location) as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 FROM streams")
            with pytest.raises(StoreError, match="read"):
                journal.erase("ana")


def test_an_answers_schema_may_have_frozen_times():
    with freeze_time(START):
        answer = attrs.make_class(
            "Answer", {"day": attrs.field(type=date), "confidence": attrs.field(type=float)}
        )
        assert schema_of(answer)["properties"]["day"]["format"] == "date"


def test_practice_and_focus_go_by_the_journals_clock(timed, time_now):
    assert Practice(timed).log("ana") == Practice(timed).status("ana", at=START)
    assert Practice(timed).status("ana") == Practice(timed).status("ana", at=START)
    focus = Focus(timed, "ana")
    assert focus.preflight("GREEN").at == START and focus.status().started
    time_now.wait(days=1)
    assert not focus.status().started


def test_a_time_is_in_the_future_by_the_journals_clock(box_office):
    tomorrow = START + timedelta(days=1)
    assert tomorrow < datetime.now(START.tzinfo)
    assert "future" in suggest(box_office, "booking/1", at=tomorrow).reason
    with pytest.raises(BadInput, match="future"):
        complete_mode(box_office, at=tomorrow, on_run=pytest.fail)


def test_the_weekly_sweep_goes_by_the_journals_clock(timed, time_now):
    class Clerk:
        def gone(self, users):
            return []

    for _ in range(3):
        sweep_if_due(timed, Clerk())
        time_now.wait(days=4)
    assert [each.at for each in timed.history("notes:sweeps")] == [START, START + timedelta(days=8)]
