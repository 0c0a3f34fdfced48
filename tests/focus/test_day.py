import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, count_events

from inner_os import Journal
from inner_os.aggregates.fatigue import fatigue
from inner_os.aggregates.fatigue_policy import decide

PAGE = ROOT / "docs" / "apps" / "focus.md"
EXAMPLE = ROOT / "examples" / "schedule.yaml"
SYL = "open --class SYL --exit bullet --illegal refactor"
CTX = "open --class CTX --exit tidy --illegal refactor"


@pytest.fixture
def focus(cli):
    """A command on Tuesday, 7 January 2025."""
    return lambda line, at="09:00": cli("focus", *shlex.split(line), "--at", f"2025-01-07T{at}")


def fenced(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)


def played(cli, transcript):
    """What each command printed, and what the transcript shows."""
    exchanges = [e.split("\n", 1) for e in transcript.split("$ inner-os ")[1:]]
    return [(cli(*shlex.split(line)).out, shown) for line, shown in exchanges]


@pytest.fixture
def whole_day(cli):
    return played(cli, (ROOT / "tests" / "focus" / "whole_day.txt").read_text())


def test_the_manuals_transcript_is_what_is_printed(cli):
    printed, shown = zip(*played(cli, *fenced("console")), strict=True)
    assert printed == shown


def test_a_whole_day_prints_its_transcript(whole_day):
    assert whole_day
    for printed, shown in whole_day:
        assert printed == shown


def test_a_whole_day_replays_to_the_same_decisions(whole_day, journal, cli):
    again, verdicts = Journal(":memory:"), []
    for event in journal.history("fatigue/ana"):
        if event.kind == "applied":
            again.submit(event.stream, event.details["trigger"], event.details["args"], at=event.at)
            then = journal.open(fatigue, "ana").state(as_of=event.at)
            assert again.open(fatigue, "ana").state() == then
            if event.details["trigger"] == "tick":
                assert decide(then.data.last_tick.inputs) == then.data.last_tick.output
                verdicts.append(then.data.last_tick.output.decision)
    printed = "".join(out for out, _ in whole_day)
    assert verdicts == re.findall(r"Decision: (?!DENY)(\w+)", printed)
    assert verdicts == re.findall(r"decision decision=(\w+)", cli("log", "fatigue/ana").out)
    assert "DOWNGRADE" in verdicts
    assert (cli("replay").code, cli("verify").code) == (0, 0)


def test_the_week_counts_each_day(whole_day, cli):
    days = cli("focus", "week", "--at", "2025-01-08T12:00", "--json").json["days"]
    assert [(d["date"], d["mode"], d["ticks"], d["resets"]) for d in days[-3:]] == [
        ("2025-01-06", "YELLOW", 4, 2),
        ("2025-01-07", "GREEN", 0, 0),
        ("2025-01-08", None, 0, 0),
    ]


def test_status_is_per_actor_and_can_look_back(focus):
    focus("preflight --mode yellow")
    focus(SYL, "10:00")
    assert focus("status --json", "10:00").json["block"]["exit_condition"] == "bullet"
    earlier = focus("status --json", "09:30").json
    assert (earlier["mode"], earlier["band"], earlier["block"]) == ("YELLOW", "OK", None)
    assert focus("--actor bo --json status").json["mode"] is None


def test_a_denied_block_is_deferred_once_even_as_the_journals_first_event(focus, cli):
    ran = focus(f"{CTX} --json")
    assert (ran.code, ran.json["decision"], ran.json["outcome"]) == (1, "DENY_ILLEGAL", "refused")
    assert Path("deferred.md").read_text() == "- [CTX] tidy (2025-01-07 09:00)\n"
    assert "denial" in cli("log", "fatigue/ana").out
    assert cli("verify").code == 0


def test_a_denial_stands_when_the_notes_file_cannot_be_written(focus):
    Path("deferred.md").mkdir()
    ran = focus(CTX)
    assert (ran.code, "DENY_ILLEGAL" in ran.out, "cannot write" in ran.err) == (1, True, True)


def test_the_schedule_opens_a_window_and_shuts_it_again(focus):
    Path("home/config/inner-os").mkdir(parents=True)
    shutil.copy(EXAMPLE, "home/config/inner-os/schedule.yaml")
    focus("preflight --mode green")
    assert focus(CTX, "13:59").code == 1
    assert focus(CTX, "14:00").code == 0
    assert focus("tick --otest pass --json", "15:29").json["decision"] == "CONTINUE"
    assert focus("tick --otest pass --json", "15:30").json["decision"] == "DENY_ILLEGAL"
    focus("close", "15:31")
    assert "reason=daily_limit" in focus(f"{CTX} --window deferred", "17:00").out


def test_an_option_takes_several_values_or_is_repeated(focus):
    focus("preflight --mode green")
    moves = focus(f"{SYL} email --illegal chat --json").json["block"]["illegal_moves"]
    assert moves == ["refactor", "email", "chat"]
    assert focus("tick --otest pass unsure --otest pass --json").json["decision"] == "RESET_SHORT"


def test_the_start_of_the_day_holds_from_the_preflight_that_sets_it(focus):
    focus("preflight --mode red --day-starts 02:00", "03:00")
    assert focus("preflight --mode green", "05:00").code == 1


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("preflight --mode green --zone Asia/Tokyo", 1),
        ("preflight --mode red --zone Mars/Olympus", 2),
        ("preflight --mode red --day-starts 4", 2),
        ("preflight", 2),
        (SYL, 1),
        ("open --class SYL --exit '' --illegal x", 2),
        (f"{CTX} --schedule absent.yaml", 2),
        ("tick --otest maybe", 2),
        ("run", 2),
    ],
)
def test_what_is_refused_or_wrong_stores_nothing(focus, journal, line, code):
    focus("preflight --mode yellow")
    focus(SYL)
    before = count_events(journal)
    ran = focus(f"{line} --json")
    assert (ran.code, count_events(journal)) == (code, before)
    assert ("error" if code == 2 else "reasons") in ran.json


@pytest.mark.parametrize("at", ["2025-01-07T08:00", "2999-01-01"])
def test_a_block_at_an_impossible_time_is_not_deferred(focus, cli, at):
    focus("preflight --mode green")
    assert cli("focus", *CTX.split(), "--at", at).code == 1
    assert not Path("deferred.md").exists()


def test_a_new_user_is_shown_the_way_and_no_journal_is_made(cli, monkeypatch):
    assert cli("focus", "status").code == 4
    monkeypatch.delenv("INNER_OS_DB")
    for words in ([], ["week"], ["reset", "short"], ["close"]):
        assert "next: inner-os focus preflight" in cli("focus", *words).out
    assert list(Path().iterdir()) == []


def test_a_blocks_text_cannot_steer_the_terminal(focus):
    focus("preflight --mode green")
    assert "until: \\x1b[2J" in focus("open --class SYL --exit \x1b[2J --illegal x").out


def test_the_prompt_holds_the_policys_table(cli):
    assert "YELLOW + NEAR_LIMIT: DOWNGRADE, mode RED" in cli("focus", "prompt").out


def test_a_line_added_after_closing_keeps_what_the_work_was(focus):
    for line in ("preflight --mode green", SYL, "close"):
        focus(line)
    pointer = focus("close --next sources --json").json["end_pointer"]
    assert (pointer["exit_condition"], pointer["next"]) == ("bullet", "sources")


def test_a_note_needs_no_preflight_and_is_erased_with_the_day(focus, cli):
    assert focus("note 'the brief is unclear'").out.startswith("Noted.")
    focus("preflight --mode red")
    assert focus("note enough").code == 0
    assert focus("note ' '").code == 2
    assert re.findall("unclear|enough", cli("log", "fatigue/ana").out) == ["unclear", "enough"]
    assert cli("erase", "ana", "--yes", "--json").json == {"erased": True}
    assert (cli("state", "fatigue/ana").code, cli("verify").code) == (2, 0)
    assert "unclear" not in cli("log").out


def test_a_short_reset_says_that_the_long_one_is_still_due(focus):
    for line in ("preflight --mode yellow", SYL, "tick --otest fail"):
        focus(line)
    assert "The long one is still due" in focus("reset short").out
    assert "`focus reset long`" in focus("tick --otest pass").out


@pytest.mark.parametrize(
    ("night", "morning", "mode", "ago"),
    [
        ("red", "04:05", "green", "15 minutes"),
        ("red", "09:49", "yellow", "5 hours"),
        ("red", "09:50", "green", None),
        ("red", "04:05", "red", None),
        ("yellow", "04:05", "green", None),
    ],
)
def test_a_preflight_soon_after_a_red_night_warns(focus, night, morning, mode, ago):
    focus(f"preflight --mode {night}", "03:50")
    focus("tick", morning)
    ran = focus(f"preflight --mode {mode} --json", morning)
    assert (ran.code, ran.json["mode"]) == (0, mode.upper())
    assert f"RED {ago} ago" in ran.json["warning"] if ago else "warning" not in ran.json


def test_a_person_has_one_day_in_every_project_unless_a_journal_is_named(focus, cli, monkeypatch):
    monkeypatch.delenv("INNER_OS_DB")
    focus("preflight --mode red")
    cli("init")
    assert focus("preflight --mode green").code == 1
    assert focus("status --json").json["mode"] == "RED"
    assert focus("preflight --mode green --db .inner-os/journal.db").code == 0
    other = cli("erase", "ana", "--yes", "--json").json["other_journal"]
    assert cli("erase", "ana", "--yes", "--db", other, "--json").json == {"erased": True}
    assert focus("status --json").json["mode"] is None


def test_a_projects_status_shows_the_persons_one_day(cli, monkeypatch):
    monkeypatch.delenv("INNER_OS_DB")
    cli("init")
    assert cli("status", "--json").json["focus"] is None
    cli("focus", "preflight", "--mode", "red")
    assert cli("status", "--json").json["focus"]["mode"] == "RED"


def test_days_in_a_projects_journal_are_pointed_to(focus, cli, monkeypatch):
    monkeypatch.delenv("INNER_OS_DB")
    cli("init")
    assert focus("status").err == ""
    focus("preflight --mode red --db .inner-os/journal.db")
    assert ".inner-os/journal.db" in focus("status").err


def test_run_says_in_one_line_that_windows_lacks_what_it_needs(focus, monkeypatch):
    monkeypatch.delattr("signal.SIGHUP")
    ran = focus("run")
    assert (ran.code, len(ran.err.splitlines()), "Windows" in ran.err) == (2, 1, True)
