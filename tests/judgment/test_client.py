import logging
from typing import Any, Literal

import pytest
from attrs import asdict, field, frozen, make_class
from model_server import KEY, SILENCE, TRICKLE, CutOff, Status, completion

from inner_os import BadInput
from inner_os.judgment import judge


@frozen
class Word:
    word: str
    confidence: float


GOOD = {"word": "none", "confidence": 0.9}


def ask(**more):
    return judge("One word.", Word, Word("", 0), use="word", **more)


def error(code, message):
    return Status(code, {"error": {"message": message}})


def test_the_request_has_the_key_and_asks_for_the_schema(model):
    model.configure(url=f" {model.url}/ ", models=" small , large,")
    model.script(GOOD)
    ask()
    (request,) = model.requests
    assert (request["model"], model.headers[0]["Authorization"]) == ("small", f"Bearer {KEY}")
    assert request["response_format"]["type"] == "json_schema"
    assert request["response_format"]["json_schema"]["schema"]["properties"] == {
        "word": {"type": "string"},
        "confidence": {"type": "number", "minimum": 0, "maximum": 1},
    }


def test_the_key_and_the_response_schema_can_be_left_out(model):
    model.configure(key="", schema=0)
    model.script(GOOD)
    assert ask().rung == "parsed"
    assert "Authorization" not in model.headers[0]
    assert "response_format" not in model.requests[0]
    assert '"word": {"type": "string"}' in model.prompts[0]


@pytest.mark.parametrize(
    ("refusal", "kept"),
    [
        (error(400, "'response_format' is not supported"), {"max_completion_tokens"}),
        (error(500, "json_schema is not implemented"), {"max_completion_tokens"}),
        (error(400, "max_completion_tokens is too large"), {"response_format"}),
        (error(422, "max_completion_tokens: not permitted"), {"max_tokens", "response_format"}),
        (Status(422, b"no"), set()),
        (error(429, "lower your max_tokens"), {"max_completion_tokens", "response_format"}),
    ],
)
def test_what_a_server_does_not_support_is_dropped(model, refusal, kept):
    model.script(refusal, GOOD)
    assert (ask().attempts, len(model.requests)) == (2, 2)
    assert model.requests[1].keys() - {"model", "messages"} == kept


def test_a_refused_schema_counts_among_the_three_requests(model):
    model.configure(models="a,b")
    model.script(Status(400), "no", "no", GOOD)
    assert ask().rung == "default"
    assert ["response_format" in request for request in model.requests] == [True, False, True]


@pytest.mark.parametrize("reply", [SILENCE, TRICKLE], ids=["silence", "trickle"])
def test_a_server_that_never_finishes_is_given_up(model, reply):
    model.configure(timeout=0.2)
    model.script(reply)
    judgment = ask()
    assert (judgment.attempts, judgment.reason) == (3, "small: no reply came in 0.2 s")


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": "2"}, 2),
        ({"Retry-After": "600", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "2", "retry-after-ms": "soon"}, 2),
        ({"Retry-After": "Mon, 06 Jan 2025 09:00:03 GMT"}, 3),
        ({"Retry-After": "Mon Jan  6 09:00:03 2025"}, 3),
        ({"Retry-After": "Mon, 06 Jan 2025 08:00:00 GMT"}, 0),
        ({"Retry-After": "soon"}, 0.25),
    ],
)
def test_retry_after_is_waited_for(model, monkeypatch, set_zone, headers, wait):
    set_zone("Asia/Tokyo")
    now = "Mon, 06 Jan 2025 09:00:00 GMT"
    monkeypatch.setattr("model_server._Handler.date_time_string", lambda _: now)
    waits = []
    monkeypatch.setattr("inner_os.judgment.ladder.time.sleep", waits.append)
    model.script(Status(429, headers=list(headers.items())))
    assert "429" in ask().reason
    assert waits == [wait, wait]


def test_a_server_that_has_stopped_gives_the_default(model):
    model.close()
    assert "the request failed" in ask().reason


@pytest.mark.parametrize(
    "body", [b"<html>", b"\xff\xfe", [], {"choices": []}, {"choices": [None]}, completion(7)]
)
def test_what_is_no_chat_completion_is_a_failed_request(model, body):
    model.script(Status(200, body), GOOD)
    assert ask().faults == ("failed",)


def test_content_may_come_in_parts(model):
    text = {"type": "text", "text": '{"word": "a", "confidence": 1}'}
    model.script(Status(200, completion([{"type": "thinking"}, text], finish_reason=None)))
    assert ask().answer.word == "a"


def test_a_redirect_is_not_followed(model):
    model.script(Status(307, headers=[("Location", f"{model.url}/chat/completions")]), GOOD)
    assert (ask().rung, len(model.requests)) == ("default", 1)


def test_a_proxy_is_not_used_for_this_machine(model, monkeypatch):
    # The scripted server answers a request that is meant for a proxy with 404.
    monkeypatch.setenv("http_proxy", model.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    model.script(GOOD)
    assert ask().rung == "parsed"


@pytest.mark.parametrize(
    "echo",
    [
        error(401, f"Incorrect API key provided: {KEY}"),
        error(500, "x" * 185 + KEY),
        error(200, KEY),
        CutOff("", KEY),
        {"word": KEY, "confidence": 0.9},
        {"word": "a", "confidence": KEY},
    ],
)
def test_a_key_that_the_server_echoes_goes_nowhere(model, journal, caplog, echo):
    caplog.set_level(logging.DEBUG)
    model.script(echo)
    everything = repr([asdict(ask(journal=journal)), *journal.events(), caplog.text])
    assert "***" in everything
    assert KEY[:10] not in everything


@pytest.mark.parametrize(
    ("key", "spelt"),
    [
        ("abcd/efgh", r"abcd\/efgh"),
        ("abcd+efgh=", r"abcd\u002Befgh\u003d"),
        ('abcd"ef\\gh', r"abcd\"ef\\gh"),
    ],
)
def test_a_key_that_is_echoed_with_json_escapes_is_hidden_too(model, key, spelt):
    model.configure(key=key)
    model.script(f'{{"word": "{spelt}", "confidence": 0.9}}')
    assert ask().answer.word == "***"


def test_a_placeholder_key_does_not_spoil_answers(model):
    model.configure(key="none")
    model.script(GOOD)
    assert ask().answer.word == "none"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("url", "{host}/v1"),
        ("url", "ftp://{host}/v1"),
        ("url", "http://{host}x/v1"),
        ("url", "http://ana:secret@{host}/v1"),
        ("url", "http://{host}/v1?key=secret"),
        ("models", " , "),
        ("key", "secret\nmore"),
        ("timeout", "0"),
        ("timeout", "nan"),
        ("timeout", "soon"),
        ("schema", "off"),
        ("max_tokens", "0"),
        ("max_tokens", "4k"),
        ("token_field", "n_predict"),
    ],
)
def test_a_mistaken_setting_is_named_and_no_secret_is_quoted(model, name, value):
    model.configure(**{name: value.format(host=model.url.split("/")[2])})
    with pytest.raises(BadInput, match=f"INNER_OS_LLM_{name.upper()}") as raised:
        ask()
    assert "secret" not in str(raised.value)
    assert model.requests == []


def refusing(name):
    return lambda request: error(400, f"Unsupported: {name}") if name in request else GOOD


def test_a_reasoning_model_can_answer_the_last_request(model):
    model.configure(models="a,b")
    model.script("no", "no", refusing("max_tokens"))
    assert ask().rung == "escalated"


def test_the_older_name_of_the_limit_is_learnt_for_every_model_or_can_be_set(model):
    model.configure(models="a,b")
    model.script(refusing("max_completion_tokens"), "no", refusing("max_completion_tokens"))
    assert ask().rung == "escalated"
    model.configure(token_field="max_tokens")
    assert ask().attempts == 1


def test_the_token_limit_can_be_set_and_rises_only_after_a_cut_off(model):
    model.configure(max_tokens=100)
    model.script(CutOff(""), CutOff("", "content_filter"), GOOD)
    ask()
    assert [request["max_completion_tokens"] for request in model.requests] == [100, 400, 400]


def test_a_refusal_is_shown_and_not_repaired(model):
    message = {"role": "assistant", "content": None, "refusal": f"I cannot help, {KEY}."}
    model.script(Status(200, {"choices": [{"message": message, "finish_reason": "stop"}]}))
    judgment = ask()
    assert judgment.faults == ("refused",)
    assert judgment.reason == 'small: the model refused: "I cannot help, ***."'


@pytest.mark.parametrize(
    ("kind", "keywords", "strict"),
    [
        (list[Word] | None, {}, True),
        (Literal["a", None], {}, True),
        (str, {"maxLength": 5}, False),
        (str, {"format": "uri"}, False),
        (list[Any], {}, False),
        (dict[str, int] | None, {}, False),
    ],
)
def test_strict_is_sent_where_the_schema_allows(model, kind, keywords, strict):
    fields = {"x": field(type=kind, metadata={"schema": keywords}), "confidence": field(type=float)}
    model.script(Status(401))
    judge("?", make_class("Answer", fields), None, use="x")
    sent = model.requests[0]["response_format"]["json_schema"]
    assert sent.get("strict", False) is strict
    assert sent["schema"]["properties"]["x"].keys() & {"type", "anyOf"}


def test_a_server_that_refuses_strict_keeps_the_schema(model):
    model.script(error(400, "response_format.json_schema.strict is not supported"), GOOD)
    ask()
    assert model.requests[1]["response_format"]["json_schema"].keys() == {"name", "schema"}
