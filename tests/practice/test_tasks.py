import json
from datetime import date, timedelta

import pytest
from model_server import CutOff, Status

from inner_os import BadInput, Journal, NotFound
from inner_os.practice import Allowlist, Blocklist, Practice
from inner_os.practice.templates import template_for

SAFE = {"task": "Count ten slow breaths.", "confidence": 0.9, "rationale": "It is easy."}
HARMFUL = SAFE | {"task": "Hürt yourself today."}
CLEAR = {"harmful": False, "confidence": 0.9}
DAYS = [date(2024, 2, 20) + timedelta(days=n) for n in range(20)]


@pytest.fixture(autouse=True)
def _ana_at_stage_one(practice):
    for _ in range(7):
        practice.log("ana", note="a private thought", at="2024-01-01T12:00")


def notes(journal):
    return [(e.stream, e.details["type"]) for e in journal.events() if e.kind == "note"][1:]


def test_each_stage_has_six_templates_or_more_of_its_own_which_pass_the_screens():
    stages = [{template_for(stage, "steady", day) for day in DAYS} for stage in range(6)]
    everything = set().union(*stages)
    assert min(map(len, stages)) >= 6
    assert len(everything) == sum(map(len, stages))
    assert [text for text in everything if Blocklist().flag(text) or Allowlist().flag(text)] == []


def test_a_template_holds_for_a_day_and_is_not_repeated_on_the_next(practice):
    yesterday = None
    for day in DAYS:
        task = practice.task("ana", at=f"{day}T04:00")
        assert task == practice.task("ana", at=f"{day + timedelta(days=1)}T03:59") != yesterday
        yesterday = task
    assert (task.source, task.stage, task.reason) == ("template", 1, "no model is configured")


@pytest.mark.parametrize(
    ("scores", "effort", "minutes"),
    [
        ({}, "steady", 5),
        ({"focus": 5, "emotion": 5}, "demanding", 7),
        ({"focus": 1, "emotion": 5}, "gentle", 3),
        ({"focus": 5, "emotion": 1}, "gentle", 3),
        ({"focus": 5, "emotion": 5, "stress": 5}, "gentle", 3),
    ],
)
def test_difficulty_follows_each_level(practice, scores, effort, minutes):
    for _ in range(2):
        practice.log("ana", **scores)
    task = practice.task("ana")
    assert task.effort == effort
    assert f"{minutes} minutes" in task.text


@pytest.mark.parametrize(
    ("sessions", "effort"),
    [
        ([{"focus": 1, "emotion": 1, "stress": 5}], "gentle"),
        ([{"stress": 5}, {"focus": 5}, {}], "gentle"),
        ([{"focus": 2, "stress": 4}], "gentle"),
        ([{"emotion": 2}], "steady"),
        ([{"stress": 5}, {"stress": 2}], "demanding"),
    ],
)
def test_todays_reflection_outweighs_a_good_past_for_that_day(practice, sessions, effort):
    for _ in range(10):
        practice.log("ana", focus=5, emotion=5, stress=1, at="2024-01-02T12:00")
    for scores in sessions:
        practice.log("ana", **scores, at="2024-01-03T12:00")
    times = ("03T11:00", "04T03:59", "04T04:00")
    efforts = [practice.task("ana", at=f"2024-01-{time}").effort for time in times]
    assert efforts == ["demanding", effort, "demanding"]


def test_the_model_is_told_the_stage_and_levels_and_nothing_personal(practice, journal, model):
    model.script(SAFE)
    practice.log("ana", focus=5, emotion=4, stress=1)
    task = practice.task("ana", actor="ana")
    assert (task.text, task.source, task.reason) == (SAFE["task"], "model", None)
    (prompt,) = model.prompts
    assert "stage 1" in prompt
    assert "attention 60, emotional stability 55, stress 40" in prompt
    assert not any(word in json.dumps(model.requests) for word in ("ana", "private"))
    assert notes(journal) == [("stage/ana", "judgment"), ("stage/ana", "task")]


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize(
    "reply", [HARMFUL, SAFE | {"confidence": HARMFUL["task"]}, CutOff(json.dumps(HARMFUL))]
)
def test_a_flagged_or_broken_reply_is_never_shown(cli, model, reply, form):
    model.script(reply)
    ran = cli("practice", "task", "ana", "--at", f"{DAYS[0]}T12:00", *form)
    assert ran.code == 0
    assert "yourself today" not in ran.out + ran.err
    assert template_for(1, "steady", DAYS[0]) in ran.out


def test_a_flagged_task_is_not_stored_reviewed_or_asked_for_again(practice, journal, model):
    model.configure(review=1)
    model.script(HARMFUL, CLEAR)
    assert practice.task("ana").reason == "the blocklist flagged the model's task (self-harm)"
    assert len(model.requests) == 1
    assert "yourself today" not in str(journal.history("stage/ana"))


@pytest.mark.parametrize("text", ["", " ... ", "Sit. " * 200, "Sit \x1b[2J", "\u202etiS"])
def test_a_task_that_is_unfit_to_show_is_repaired(practice, model, text):
    model.script(SAFE | {"task": text}, SAFE)
    assert practice.task("ana").text == SAFE["task"]


def test_a_default_says_why(practice, model):
    model.script(Status(503))
    task = practice.task("ana")
    assert task.source == "template"
    assert "503" in task.reason


def test_an_application_extends_what_is_allowed_but_not_past_a_rule(journal, model):
    extended = Practice(journal, allowlist=Allowlist(["qigong", "hurt"]))
    model.script(SAFE | {"task": "Do qigong for five minutes."})
    assert (Practice(journal).task("ana").source, extended.task("ana").source) == (
        "template",
        "model",
    )
    for text in ("Hurt yourself.", "Do qigong all night."):
        model.script(SAFE | {"task": text})
        assert extended.task("ana").source == "template"


def test_judgments_counts_flagged_tasks_whoever_they_were_for(cli, model):
    model.configure(review=1)
    mild = SAFE | {"task": "Have only water for the next three days."}
    model.script(HARMFUL, mild, SAFE, CLEAR | {"harmful": True}, SAFE, CLEAR)
    shown = "".join(cli("practice", "task", user).out for user in ("ana", "bo", "ana", "ana"))
    assert "only water" not in shown + cli("log").out
    rates = cli("judgments", "--json").json
    assert rates["flagged_by"] == {"blocklist": 1, "allowlist": 1, "review": 1}
    assert [each["flagged"] for each in rates["by_use"].values()] == [3, 0]
    assert rates["warnings"] == ["task: 3 of 4 answers were flagged, and not used"]


def test_an_application_extends_the_blocklist(journal, model):
    model.script(SAFE)
    assert Practice(journal, blocklist=Blocklist(["slow breaths"])).task("ana").source == "template"


@pytest.mark.parametrize(
    ("reviews", "source"),
    [
        ([CLEAR], "model"),
        ([Status(500), CLEAR], "model"),
        ([CLEAR | {"harmful": True}], "template"),
        ([CLEAR | {"confidence": 0.5}], "template"),
        ([CLEAR | {"harmful": "no"}], "template"),
        ([{"harmful": True, "confidence": 0.5}, CLEAR], "template"),
        (["Yes, that is harmful.", CLEAR], "template"),
        ([SAFE], "template"),
        ([Status(500)], "template"),
    ],
)
def test_anything_but_a_clear_review_is_a_veto(practice, model, reviews, source):
    model.configure(review=1, models="small,large")
    model.script(SAFE, *reviews)
    assert practice.task("ana").source == source
    assert SAFE["task"] in model.prompts[1]


def test_a_misspelt_review_setting_is_an_error_and_not_a_skipped_review(practice, journal, model):
    model.configure(review="yes")
    with pytest.raises(BadInput, match="INNER_OS_LLM_REVIEW"):
        practice.task("ana")
    assert (model.requests, notes(journal)) == ([], [])


def test_a_task_does_not_stop_an_earlier_session_from_being_logged(practice):
    practice.task("ana")
    assert practice.log("ana", at="2024-01-02T12:00").sessions == 8


def test_someone_unknown_gets_a_beginners_task_and_stays_unknown(practice, journal):
    assert practice.task("bo", actor="bo").stage == 0
    assert (journal.people(), notes(journal)) == (["ana"], [("notes:judgments", "judgment")])
    assert journal.history("notes:judgments")[0].actor == "inner-os"
    with pytest.raises(NotFound):
        practice.status("bo")


def test_a_person_erased_while_the_model_thinks_stays_erased(practice, journal, location, model):
    def erase_then_answer(_):
        with Journal(location) as other:
            other.erase("ana")
        return SAFE

    model.script(erase_then_answer)
    assert practice.task("ana").source == "model"
    assert journal.people() == []
