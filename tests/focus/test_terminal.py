import os
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import Terminal

from inner_os.focus import Focus

MOMENT = "0.001"
ASKED = "[y/n/?]"


@pytest.fixture
def ana(cli, journal, set_zone):
    # It is about noon there, so that no test runs into the turn of the day.
    set_zone(f"NOON{datetime.now(UTC).hour - 12:+}")
    return Focus(journal, "ana")


@pytest.fixture
def working(ana):
    ana.preflight("green")
    ana.open("syl", "one bullet", ["refactor"])
    return ana


def test_a_tick_asks_the_o_tests_and_asks_again_after_a_slip(working):
    terminal = Terminal("focus", "tick")
    for answer in ("x", "", "y", "pass", "Y"):
        terminal.expect(ASKED).send(f"{answer}\n")
    assert terminal.expect("CONTINUE").expect("inner-os focus tick").finish() == 0
    results = working.status().data.last_tick.inputs.otest_results
    assert [test.id for test in results] == ["recall", "reread", "count"]


def test_ones_own_o_tests_are_asked_up_to_the_first_doubt(working):
    Path("mine.yaml").write_text("otests: {a: Awake?, b: Sure?}")
    terminal = Terminal("focus", "tick", "--schedule", "mine.yaml")
    assert terminal.expect("Awake?").send("?\n").expect("RESET_SHORT").finish() == 0
    assert "Sure?" not in terminal.screen


@pytest.mark.parametrize("key", ["\x03", "\x04"])
def test_leaving_the_questions_records_nothing(working, key):
    assert Terminal("focus", "tick").expect(ASKED).send(key).finish() == 130
    assert working.status().data.last_tick is None


def test_a_run_leads_from_the_preflight_to_the_close(ana):
    terminal = Terminal("focus", "run", "--work", MOMENT, "--short", MOMENT, "--long", MOMENT)
    for shown, typed in [
        ("How are you?", "g"),
        ("What kind", "s"),
        ("What ends it?", "one bullet"),
        ("not do?", "refactor"),
        *[(ASKED, "n"), ("are back", "")] * 2,
        (ASKED, "n"),
        ("Where will you pick up?", "the second bullet"),
    ]:
        terminal.expect(shown).send(f"{typed}\n")
    assert terminal.finish() == 0
    assert "Short reset is over" in terminal.screen
    assert "Long reset is over" in terminal.screen
    now = ana.status()
    assert (now.mode, now.data.resets, now.data.end_pointer.next) == ("RED", 2, "the second bullet")
    assert Terminal("focus", "run").expect("RED lasts").finish() == 0


@pytest.mark.parametrize("stop", [None, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_its_own_timer(working, stop):
    terminal = Terminal("focus", "run", "--work", "600").expect("Ctrl-C: pause")
    terminal.process.send_signal(stop) if stop else terminal.send("\x03")
    terminal.finish()
    timer = working.status().data.timer
    assert (timer.since is None) == (stop != signal.SIGKILL)
    resumed = Terminal("focus", "run", "--work", "1").expect("Ctrl-C: pause")
    assert int(resumed.screen.split("Work ")[1].split(":")[0]) >= 590
    resumed.send("d\n").expect("pick up?").send("\n")
    assert (resumed.finish(), working.status().data.block) == (0, None)


def test_a_run_stopped_at_the_o_tests_or_in_a_reset_goes_on_from_there(working):
    first = Terminal("focus", "run").expect("Ctrl-C: pause").send("\n")
    assert first.expect(ASKED).send("\x03").expect("Paused").finish() == 130
    second = Terminal("focus", "run").expect(ASKED).send("n\n").expect("Short reset 0")
    assert (second.send("\x03").finish(), "Work " in second.screen) == (130, False)
    assert working.tick({"a": "pass"}).data.last_tick.inputs.timer_phase == "RESET_SHORT"
    third = Terminal("focus", "run").expect("Short reset 0").send("\n").expect("Work 2")
    assert (third.send("\x03").finish(), working.status().data.resets) == (130, 1)


def test_closing_the_window_pauses_a_run_that_began_at_another_time(ana):
    ana.preflight("green", at="2025-01-06T09:00")
    ana.open("syl", "one bullet", ["refactor"], at="2025-01-06T09:00")
    terminal = Terminal("focus", "run", "--at", "2025-01-06T09:01").expect("Ctrl-C: pause")
    os.close(terminal.master)
    terminal.process.wait()
    timer = ana.status("2025-01-06T10:00").data.timer
    assert (timer.since, timer.seconds > 0) == (None, True)


@pytest.mark.parametrize(("answer", "decision"), [("y", "CONTINUE"), ("n", "RESET_SHORT")])
def test_a_passed_tick_asks_about_a_reset_that_was_not_recorded(working, answer, decision):
    working.tick({"a": "fail"})
    terminal = Terminal("focus", "tick", "--otest", "pass").expect("Did you take it?")
    assert terminal.send(f"{answer}\n").expect(decision).finish() == 0
    assert working.status().mode == "GREEN"
