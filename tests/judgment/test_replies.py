"""What is read from a reply, and what is sent back for repair."""

import json
from datetime import date
from enum import Enum
from typing import Literal

import pytest
from attrs import field, frozen, make_class, validators
from model_server import CutOff

from inner_os import BadInput
from inner_os.judgment import judge
from inner_os.judgment.faults import Unreadable
from inner_os.judgment.replies import object_in


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


@frozen
class Part:
    name: str = field(validator=validators.min_len(1))
    size: Size


@frozen
class Plan:
    step: str
    confidence: float = 1.0
    count: int = 0
    tags: tuple[str, ...] = ()
    kind: Literal["now", "later"] = "now"
    parts: list[Part] | None = None
    due: date | None = None


STEP = 'mind the "}" and </think>'
GOOD = json.dumps({"step": STEP, "confidence": 0.8})
OTHER = '{"step": "wait", "confidence": 0.9}'


def ask(schema=Plan):
    return judge("Plan it.", schema, None, use="plan")


@pytest.mark.parametrize(
    "reply",
    [
        GOOD,
        f"\ufeff\r\n {GOOD}\r\n",
        f"```json\n{GOOD}\n```",
        f"Sure! Here it is:\n```\n{GOOD}\n```\nAnything else?",
        f"I filled in {{step}} [as asked]: {GOOD} (see {{step, confidence}}).",
        f"<think>Perhaps {OTHER}, or {{ not.</think>{GOOD}",
        f"Perhaps {OTHER}.\n</think>\n{GOOD}",
        GOOD[:-1] + ', "mood": "calm"}',
    ],
)
def test_one_object_is_read_whatever_surrounds_it(model, reply):
    model.script(reply)
    judgment = ask()
    assert (judgment.answer, judgment.rung, len(model.requests)) == (Plan(STEP, 0.8), "parsed", 1)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I would wait.",
        '{"step": "wait", "confidence": 0.9,}',
        "{'step': 'wait', 'confidence': 0.9, 'due': None}",
        '{step: "wait", confidence: 0.9}',
        '{"step": "wait", "confidence": NaN}',
        '{"step": "go", "step": "wait", "confidence": 0.9}',
        '{"step": "wait", "confidence": 0.9, "more": {"a": 1, "a": 2}}',
        f"{OTHER}\n{OTHER}",
        f"{OTHER} Or rather:\n```json\n{GOOD}\n```",
        f'{OTHER} Or rather: {{"step": "g',
        f'{OTHER}, "count": 2}}',
        f'{{"draft": {OTHER}, "final":',
        f"[{OTHER}]",
        f"<think>Perhaps {OTHER}",
        f"<think>Perhaps {OTHER}</think>",
        CutOff(OTHER),
        CutOff(OTHER, "content_filter"),
        pytest.param('{"step":' * 10_000, id="deep"),
        pytest.param(OTHER + " " * 300_000, id="long"),
    ],
)
def test_an_unreadable_reply_is_sent_back_and_never_guessed_at(model, reply):
    model.script(reply, GOOD)
    judgment = ask()
    assert (judgment.answer.step, judgment.rung) == (STEP, "repaired")
    assert (judgment.faults, len(model.requests)) == (("unreadable",), 2)
    assert len(model.prompts[1]) < 5000


def test_no_prefix_of_a_reply_is_readable():
    whole = '{"parts": [{"name": "a"}, {}], "step": "use {} or {this}", "confidence": 0.95}'
    assert object_in(whole, "stop") == json.loads(whole)
    for end in range(len(whole)):
        with pytest.raises(Unreadable):
            object_in(whole[:end], "stop")


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"confidence": 1.01}, "from 0 to 1"),
        ({"confidence": 90}, "from 0 to 1"),
        ({"confidence": -0.1}, "from 0 to 1"),
        ({"confidence": "0.9"}, "of type number"),
        ({"confidence": True}, "of type number"),
        ({"confidence": None}, "of type number"),
        ({"confidence": ...}, '"confidence" is missing'),
        ({"step": ...}, '"step" is missing'),
        ({"step": 7}, "of type string"),
        ({"step": "\ud800"}, "not valid Unicode"),
        ({"count": 1.5}, "of type integer"),
        ({"tags": "abc"}, "of type array"),
        ({"tags": ["a", 1]}, '"tags[1]"'),
        ({"kind": "never"}, '"now" or "later"'),
        ({"parts": [{"name": "a", "size": "huge"}]}, '"parts[0].size"'),
        ({"parts": [{"name": "", "size": "small"}]}, "Length of 'name'"),
        ({"due": "soon"}, "due"),
    ],
)
def test_an_invalid_answer_defaults_with_its_fault(model, journal, fields, fault):
    model.script({k: v for k, v in (json.loads(OTHER) | fields).items() if v is not ...})
    judgment = judge("Plan it.", Plan, None, use="plan", journal=journal)
    assert (judgment.rung, judgment.faults) == ("default", ("invalid",) * 3)
    assert fault in judgment.reason
    assert len(model.requests) == 3


def test_an_answer_has_the_types_of_its_class(model):
    parts = [{"name": "lid", "size": "large"}]
    model.script({"step": "a", "confidence": 1, "tags": ["x"], "parts": parts, "due": "2026-01-31"})
    assert ask().answer == Plan(
        "a", 1, 0, ("x",), "now", [Part("lid", Size.LARGE)], date(2026, 1, 31)
    )


@pytest.mark.parametrize(
    "schema",
    [
        dict,
        Part,
        make_class("Worded", {"confidence": field(type=str)}),
        make_class("Raw", {"confidence": field(type=float), "image": field(type=bytes)}),
    ],
)
def test_a_class_that_cannot_be_an_answer_is_refused_even_with_no_model(schema):
    with pytest.raises(BadInput):
        ask(schema)
