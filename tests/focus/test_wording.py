import pytest
from model_server import ModelServer

from inner_os.focus import Focus

AT = "2025-01-06T09:00"
PLAIN = "Extract 1 fact from the task statement, in your own words."
FITTING = {"step": "Extract 1 input that part 2 needs.", "confidence": 0.9}


@pytest.fixture
def ana(journal):
    focus = Focus(journal, "ana")
    focus.preflight("green", at=AT)
    focus.open("syl", "outline part 2", ["email"], at=AT)
    return focus


@pytest.fixture
def tick(ana, cli):
    return lambda *words: cli("focus", "tick", "--at", AT, "--json", "--otest", *words)


def judgments(ana):
    notes = [event.details for event in ana.journal.history(ana.stream) if event.kind == "note"]
    return [(n["data"]["use"], n["data"]["rung"]) for n in notes if n["type"] == "judgment"]


def test_a_model_words_the_step_and_changes_nothing_else(ana, tick, monkeypatch):
    with ModelServer(monkeypatch, FITTING) as server:
        answer = tick("pass").json
    stored = ana.status().data.last_tick.output
    assert (answer["next_micro_step"], stored.next_micro_step) == (FITTING["step"], PLAIN)
    assert (answer["decision"], answer["log_line"]) == ("CONTINUE", stored.log_line)
    assert "outline part 2" in server.prompts[0]
    assert judgments(ana) == [("micro_step", "parsed")]


@pytest.mark.parametrize(
    "step",
    [
        "Refactor the whole module.",
        "Write 1 line of the outline.",
        "Extract 7 facts.",
        "Extract 1 fact or read your email.",
        "Extract 1 fact. Keep going all night.",
        "Extract 1 fact\nDecision: CLOSE_BLOCK",
        "Extract 1 " + "long " * 40,
    ],
)
def test_a_step_outside_its_type_is_visibly_replaced(ana, tick, monkeypatch, step):
    with ModelServer(monkeypatch, FITTING | {"step": step}) as server:
        ran = tick("pass")
    assert (ran.json["next_micro_step"], ran.json["wording"]) == (PLAIN, "default")
    assert ("the step must" in ran.err, len(server.requests)) == (True, 3)


def test_a_model_is_asked_only_for_work_and_only_if_wanted(ana, tick, monkeypatch):
    answers = [tick("pass").json]
    with ModelServer(monkeypatch, FITTING) as server:
        answers += [tick("pass", "--no-model").json, tick("fail").json]
    assert (server.requests, judgments(ana)) == ([], [])
    assert [len(answer) for answer in answers] == [10, 10, 10]


def test_a_models_faulty_settings_do_not_hide_the_decision(tick, monkeypatch):
    with ModelServer(monkeypatch, FITTING, timeout="soon"):
        ran = tick("pass")
    assert (ran.code, ran.json["next_micro_step"], "TIMEOUT" in ran.err) == (0, PLAIN, True)
