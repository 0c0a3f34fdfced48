import json
import subprocess
import sys
from datetime import date, timedelta

import pytest
from support import INNER_OS, Terminal, count_events, sql

from inner_os import NotFound, Refused

ID, NOTE, TASK = "user_marmalade", "could not settle", "Count the teaspoons slowly."


def noon(day):
    return f"{date(2024, 1, 1) + timedelta(days=day)}T12:00"


def files(db):
    return b"".join(path.read_bytes() for path in db.parent.glob(f"{db.name}*"))


def test_log_prints_the_status(cli):
    logged = cli("practice", "log", "bo", "--focus", 5, "--stress", 2, "--at", noon(0), "--json")
    assert logged.json == cli("practice", "status", "bo", "--at", noon(0), "--json").json
    assert logged.json == {
        "stage": 0,
        "sessions": 1,
        "consistency": 100,
        "attention_level": 60,
        "emotion_stability": 50,
        "stress_level": 45,
        "rewards": [],
        "next": {
            "stage": 1,
            "missing": [{"name": "sessions", "has": 1, "needs": 7, "met": False}],
            "met": [],
        },
        "streak": 1,
        "day": "2024-01-01",
        "days": [{"day": "2024-01-01", "practised": True}],
        "day_starts": "04:00",
        "zone": None,
    }


def test_status_is_as_of_the_time_asked_about(practice):
    for day in range(8):
        practice.log("bo", at=noon(day))
    then, later = practice.status("bo", at=noon(2)), practice.status("bo", at=noon(15))
    assert (then.stage, then.sessions, then.consistency, then.streak) == (0, 3, 100, 3)
    assert (later.stage, later.sessions, later.consistency, later.streak) == (1, 8, 50, 0)
    assert [part.name for part in later.next.missing] == ["sessions", "consistency"]
    assert (practice.status("bo").stage, practice.status("bo").consistency) == (1, 0)
    with pytest.raises(NotFound):
        practice.status("bo", at=noon(-1))


def test_status_draws_the_days_and_what_is_missing(cli, practice):
    for day in (0, 1, 2, 4, 5, 8, 9):
        practice.log("bo", at=noon(day))
    shown = cli("practice", "status", "bo", "--at", noon(10)).out
    assert "■■■·■■··■■·\n" in shown
    assert f"sessions     {'█' * 15}{'░' * 15}  7 of 14, 7 to go" in shown
    assert f"consistency  {'█' * 30}  63.6 of 60, met" in shown
    assert "Rewards: stage 1" in shown


def test_a_retry_with_a_key_is_one_session(practice):
    first = practice.log("bo", key="k", at=noon(0))
    practice.log("bo", at=noon(1))
    assert practice.log("bo", key="k", at=noon(0)) == first
    assert practice.status("bo").sessions == 2


def test_a_session_before_the_last_or_in_the_future_is_refused(cli, practice):
    practice.log("bo", at=noon(1))
    assert isinstance(practice.log("bo", at=noon(0)), Refused)
    ran = cli("practice", "log", "bo", "--at", "2999-01-01", "--json")
    assert (ran.code, ran.json["outcome"], practice.status("bo").sessions) == (1, "refused", 1)


def test_a_person_has_days_of_their_own(cli, practice):
    cli("practice", "day", "bo", "--zone", "Asia/Tokyo", "--at", noon(0))
    ran = cli("practice", "day", "bo", "--day-starts", "06:00", "--at", noon(0))
    assert "06:00, Asia/Tokyo time" in ran.out
    assert "0 sessions" in cli("practice", "status", "bo").out
    assert practice.log("bo", at="2024-01-01T20:59Z").day == date(2024, 1, 1)
    assert practice.log("bo", at="2024-01-01T21:00Z").day == date(2024, 1, 2)
    assert practice.set_day("bo", zone="local").zone is None


@pytest.mark.parametrize(
    "words",
    [
        ["log", "bo", "--focus", "6"],
        ["log", "bo", "--stress", "2.5"],
        ["log", "bo", "--at", "soon"],
        ["log", " "],
        ["task", "b\x1bo"],
        ["task", "bo", "--at", "2999-01-01"],
        ["status", "bo"],
        ["day", "bo"],
        ["day", "bo", "--zone", "Europe/Atlantis"],
        ["day", "bo", "--day-starts", "25:00"],
    ],
)
def test_bad_input_exits_2_and_stores_nothing(cli, journal, words):
    ran = cli("practice", *words, "--json")
    assert (ran.code, list(ran.json), count_events(journal)) == (2, ["error"], 0)


def test_neither_status_nor_bad_input_makes_a_journal(cli, db):
    assert cli("practice", "status", "bo").code == 4
    assert cli("practice", "log", "bo", "--focus", 0).code == 2
    assert cli("practice", "task", "bo", "--at", "soon").code == 2
    assert not db.exists()


def test_a_terminal_is_asked_the_questions(practice, journal, location):
    terminal = Terminal("--db", location, "practice", "log", "bo")
    terminal.expect("How focused").send("9\n").expect("from 1 to 5").expect("focused").send("5\n")
    terminal.expect("balanced").send("\n").expect("stressed").send("2\n")
    assert terminal.expect("remember").send(f"{NOTE}\n").expect("session 1").finish() == 0
    answers = {"focus": 5, "emotion": None, "stress": 2, "note": NOTE}
    assert journal.history("stage/bo")[0].details["args"] == answers


@pytest.mark.parametrize("key", ["\x03", "\x04"])
def test_leaving_the_questions_stores_nothing(journal, location, key):
    terminal = Terminal("--db", location, "practice", "log", "bo")
    # Python notices a signal that lands just before a read only when that read returns.
    terminal.expect("How focused").send("5\n").expect("balanced").send(f"{key}\n")
    assert (terminal.finish(), count_events(journal)) == (130, 0)


def test_a_terminal_is_not_asked_when_an_answer_is_given(location):
    terminal = Terminal("--db", location, "practice", "log", "bo", "--focus", 4, "--json")
    assert terminal.finish() == 0
    assert json.loads(terminal.screen)["attention_level"] == 55


def test_one_person_climbs_to_stage_5_and_is_erased_while_another_is_untouched(cli, db):
    stages = []
    for day in range(120):
        answers = ["--focus", 4, "--emotion", 4, "--stress", 2, "--note", NOTE]
        last = cli("practice", "log", ID, *answers, "--at", noon(day), "--json").json
        stages.append(last["stage"])
        if day % 10 == 0:
            cli("practice", "log", "bo", "--focus", 2, "--at", noon(day))
    assert [stages.index(stage) + 1 for stage in range(1, 6)] == [7, 14, 30, 60, 120]
    assert (len(last["rewards"]), last["next"]) == (7, None)
    other = [["practice", "status", "bo", "--at", noon(120)], ["log", "stage/bo", "--json"]]
    before = [cli(*words) for words in other]

    assert cli("erase", ID, "--yes", "--json").json == {"erased": True}
    assert cli("practice", "status", ID).code == 2
    assert not any(trace.encode() in files(db) for trace in (ID, NOTE))
    assert [cli("verify").code, cli("replay", "--rebuild").code] == [0, 0]
    assert [cli(*words) for words in other] == before
    assert cli("practice", "log", ID, "--json").json["sessions"] == 1


@pytest.mark.parametrize("actor", ["admin", ID])
def test_erasure_leaves_no_id_text_or_key_while_another_process_has_the_journal_open(
    cli, db, model, actor
):
    model.configure(review=1)
    model.script({"task": TASK, "confidence": 0.9}, {"harmful": False, "confidence": 0.9})
    cli("practice", "log", "bo")
    holding = "import sys, inner_os; j = inner_os.Journal(sys.argv[1]); print(j.people()); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", holding, db], **pipes) as other:
        assert b"bo" in other.stdout.readline()
        cli("practice", "log", ID, "--note", NOTE, "--actor", actor)
        cli("propose", f"stage/{ID}", "log", f"note={NOTE}", "--key", ID, "--actor", actor)
        assert cli("practice", "task", ID, "--actor", actor, "--json").json["text"] == TASK
        ((key,),) = sql(db, "SELECT key FROM person_keys WHERE id = ?", ID)
        assert db.with_name(f"{db.name}-wal").stat().st_size
        assert key in files(db)

        erase = [*INNER_OS, "erase", ID, "--yes", "--actor", actor]
        subprocess.run(erase, check=True, capture_output=True)
        assert cli("practice", "task", ID, "--actor", actor).code == 0
        traces = [key, ID.encode(), NOTE.encode(), TASK.encode()]
        assert [trace for trace in traces if trace in files(db)] == []
        other.communicate(b"\n")
    assert ID not in json.dumps([model.requests, [dict(each) for each in model.headers]])
    assert [cli("verify").code, cli("replay", "--rebuild").code] == [0, 0]
    assert (cli("practice", "status", ID).code, cli("practice", "status", "bo").code) == (2, 0)


def test_a_closed_standard_input_asks_nothing(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert cli("practice", "log", "ana", "--json").json["sessions"] == 1


@pytest.mark.parametrize(("review", "at"), [("yes", "2025-01-06T09:00"), ("0", "2999-01-01")])
def test_a_task_that_is_bad_input_makes_no_journal(cli, db, monkeypatch, review, at):
    monkeypatch.setenv("INNER_OS_LLM_REVIEW", review)
    assert cli("practice", "task", "ana", "--at", at).code == 2
    assert not db.exists()


def test_a_first_task_keeps_its_judgment_and_not_the_id(cli):
    assert cli("practice", "task", "zebediah", "--actor", "zebediah").code == 0
    log = cli("log", "--json")
    assert [e["stream"] for e in log.json["events"] if e["kind"] == "note"] == ["notes:judgments"]
    assert "zebediah" not in log.out
