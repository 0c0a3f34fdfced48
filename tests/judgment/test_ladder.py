import json

import pytest
from attrs import frozen
from model_server import HANG_UP, CutOff, Status
from support import count_events

from inner_os import BadInput
from inner_os.judgment import judge, model_configured


@frozen
class Verdict:
    urgent: bool
    confidence: float


DEFAULT = Verdict(urgent=False, confidence=0)
GOOD = {"urgent": True, "confidence": 0.9}
UNSURE = {"urgent": True, "confidence": 0.59}
BAD = "Hard to say."


def ask(**more):
    return judge("Is the flooded cellar urgent?", Verdict, DEFAULT, use="triage", **more)


@pytest.mark.parametrize(
    ("models", "replies", "rung", "asked"),
    [
        ("a", [GOOD], "parsed", "a"),
        ("a,b", [GOOD | {"confidence": 0.6}], "parsed", "a"),
        ("a", [BAD, GOOD], "repaired", "aa"),
        ("a", [BAD, BAD, GOOD], "repaired", "aaa"),
        ("a", [BAD, BAD, BAD, GOOD], "default", "aaa"),
        ("a", [CutOff(json.dumps(GOOD)), GOOD], "repaired", "aa"),
        ("a", [UNSURE, GOOD], "escalated", "aa"),
        ("a", [UNSURE, UNSURE, GOOD], "default", "aa"),
        ("a", [UNSURE, BAD, GOOD], "escalated", "aaa"),
        ("a", [BAD, BAD, UNSURE, GOOD], "default", "aaa"),
        ("a,b", [BAD, GOOD], "repaired", "aa"),
        ("a,b", [BAD, BAD, GOOD], "escalated", "aab"),
        ("a,b", [BAD, UNSURE, GOOD], "escalated", "aab"),
        ("a,b", [UNSURE, GOOD], "escalated", "ab"),
        ("a,b", [UNSURE, BAD, GOOD], "escalated", "abb"),
        ("a,b", [UNSURE, UNSURE, GOOD], "default", "ab"),
        ("a,b,c", [UNSURE, BAD, GOOD], "escalated", "abc"),
        ("a,b,c,d", [UNSURE, UNSURE, UNSURE, GOOD], "default", "abc"),
        ("a", [Status(429), GOOD], "parsed", "aa"),
        ("a", [HANG_UP, GOOD], "parsed", "aa"),
        ("a", [BAD, Status(500), GOOD], "repaired", "aaa"),
        ("a", [Status(500), Status(429), Status(503), GOOD], "default", "aaa"),
        ("a,b", [Status(500), Status(500), GOOD], "escalated", "aab"),
        ("a", [Status(401), GOOD], "default", "a"),
        ("a,b", [Status(404), GOOD], "escalated", "ab"),
        ("a", [Status(429, headers=[("Retry-After", "600")]), GOOD], "default", "a"),
    ],
)
def test_each_fault_leads_to_its_rung(model, models, replies, rung, asked):
    model.configure(models=models)
    model.script(*replies)
    judgment = ask()
    assert (judgment.rung, judgment.attempts) == (rung, len(asked))
    assert model.asked == list(judgment.models) == list(asked)
    assert (judgment.answer is DEFAULT) == bool(judgment.reason) == (rung == "default")


def test_a_repair_shows_the_model_its_reply_the_fault_and_the_schema(model):
    model.script('{"urgent": "very", "confidence": 0.9}', GOOD)
    assert ask().answer == Verdict(True, 0.9)
    *_, question, reply, repair = model.requests[1]["messages"]
    assert "flooded cellar" in question["content"]
    assert reply == {"role": "assistant", "content": '{"urgent": "very", "confidence": 0.9}'}
    assert '"urgent" must be of type boolean, not "very"' in repair["content"]
    assert '"required": ["urgent", "confidence"]' in repair["content"]


def test_after_an_unsure_answer_the_next_model_is_asked_afresh(model):
    model.configure(models="a,b")
    model.script(BAD, UNSURE, GOOD)
    ask()
    assert model.prompts[2] == model.prompts[0]


def test_a_single_model_that_is_unsure_is_asked_for_more_effort(model):
    model.script(UNSURE, GOOD)
    ask()
    assert model.prompts[1].startswith(model.prompts[0])
    assert "more care" in model.prompts[1]


def test_the_callers_check_makes_an_answer_invalid(model):
    model.script(GOOD, GOOD | {"urgent": False})
    judgment = ask(check=lambda verdict: "nothing is urgent today" if verdict.urgent else None)
    assert (judgment.rung, judgment.answer.urgent) == ("repaired", False)
    assert "nothing is urgent today" in model.prompts[1]


def test_with_no_model_the_default_is_given_and_recorded(journal):
    assert not model_configured()
    judgment = ask(journal=journal)
    assert (judgment.answer, judgment.rung, judgment.attempts) == (DEFAULT, "default", 0)
    (note,) = journal.history("notes:judgments")
    assert note.details["data"]["reason"] == judgment.reason == "no model is configured"


def test_a_judgment_about_an_instance_is_noted_on_its_stream_alone(model, expenses):
    model.configure(models="a,b")
    model.script(BAD, UNSURE, GOOD)
    before = count_events(expenses)
    ask(journal=expenses, stream="expense/1", actor="bo", at="2026-01-31T09:00Z")
    (note,) = list(expenses.events())[before:]
    assert (note.stream, note.actor, note.at.hour) == ("expense/1", "bo", 9)
    assert note.details["type"] == "judgment"
    assert note.details["data"].pop("seconds") > 0
    assert note.details["data"] == {
        "use": "triage",
        "rung": "escalated",
        "attempts": 3,
        "models": ["a", "a", "b"],
        "faults": ["unreadable", "unsure"],
        "confidence": 0.9,
        "reason": None,
    }


@pytest.mark.parametrize("bad", [{"at": "soon"}, {"at": "2999-01-01"}, {"actor": " "}])
def test_bad_input_costs_no_request(model, journal, bad):
    with pytest.raises(BadInput):
        ask(journal=journal, **bad)
    assert model.requests == []
