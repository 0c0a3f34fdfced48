"""Checks that the coding agent or a model picks."""

import json
import re

import pytest
from model_server import ModelServer
from support import ROOT

# Nothing here depends on the store, so one is enough.
pytestmark = pytest.mark.usefixtures("db")

GUIDES = "The guides are not for you"
UNTOUCHED = {"name": "untouched", "paths": ["./docs/"]}


@pytest.fixture
def signals(tmp_path):
    def write(*picks):
        entries = [{"evidence": evidence, "check": check} for evidence, check in picks]
        (tmp_path / "signals.json").write_text(json.dumps({"signals": entries}))
        return "--signals", tmp_path / "signals.json"

    return write


def opinion(evidence, check):
    return {"signals": [{"evidence": evidence, "check": check}], "confidence": 0.9}


def test_the_agents_pick_replaces_a_residual_and_still_needs_the_gate(project, signals):
    draft = project.attend(GUIDES, *signals((GUIDES, UNTOUCHED)))
    assert (draft["outcome"], draft["residuals"]) == ("draft", [])
    assert draft["conditions"][0]["picked_by"] == "the agent"
    project.emit(GUIDES, *signals((GUIDES, UNTOUCHED)))
    assert project.holds()
    project.sh("echo >> docs/guide.md")
    assert not project.holds()


def test_a_quotation_is_shown_as_its_whole_sentence(project, signals):
    text = "It is **not true** that the guides are frozen"
    draft = project.attend(text, *signals(("the guides are frozen", UNTOUCHED)))
    assert draft["conditions"][0]["evidence"] == "It is not true that the guides are frozen"
    assert len(draft["residuals"]) == 1


@pytest.mark.parametrize(
    ("text", "check", "reason"),
    [
        (
            "Get `make test` sorted",
            {"name": "succeeds", "command": "make test; touch x"},
            "backticks",
        ),
        ("Get `make test -n` sorted", {"name": "succeeds", "command": "make test"}, "backticks"),
        ("Never run `touch x`", {"name": "succeeds", "command": "touch x"}, "may forbid"),
        ("Never:\n- `touch x`", {"name": "succeeds", "command": "touch x"}, "may forbid"),
        (GUIDES, {"name": "untouched", "paths": ["../docs"]}, "inside the repository"),
        (GUIDES, {"name": "untouched", "paths": ["manual"]}, "neither named"),
        ("Short files, 80 or so", {"name": "file_length", "lines": 300}, "the number 300"),
        ("Nothing sloppy", {"name": "not_added", "text": "TODO"}, "not in the sentence"),
    ],
)
def test_a_parameter_that_is_not_the_users_gives_a_residual(project, signals, text, check, reason):
    draft = project.attend(text, *signals((text.splitlines()[-1], check)))
    assert draft["conditions"] == []
    assert reason in draft["residuals"][-1]["reason"]


def test_the_users_own_command_can_be_picked(project, signals):
    text = "I judge it by `make test`"
    draft = project.attend(text, *signals((text, {"name": "succeeds", "command": "make test"})))
    assert [c["condition"] for c in draft["conditions"]] == ["make test"]


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        (("Leave docs alone", UNTOUCHED), "word for word"),
        ((GUIDES, {"name": "shell", "command": "true"}), "$.signals[0].check.name"),
        ((GUIDES, UNTOUCHED | {"path": "a"}), "unknown field `path`"),
        ((GUIDES, {"name": "untouched", "paths": []}), "length >= 1"),
    ],
)
def test_a_bad_signals_file_is_refused(project, cli, signals, pick, message):
    ran = cli("attend", GUIDES, "--yes", *signals(pick))
    assert (ran.code, (project.root / "goals.json").exists()) == (2, False)
    assert message in ran.err


def meaning(node, key=""):
    """Versions of msgspec differ in how they indent a description and order a union."""
    if isinstance(node, dict):
        return {name: meaning(each, name) for name, each in sorted(node.items())}
    if key == "anyOf":
        return sorted(map(meaning, node), key=repr)
    return node.split() if key == "description" and isinstance(node, str) else node


def test_the_published_schema_is_the_live_one(cli):
    published = json.loads((ROOT / "docs/apps/signals.schema.json").read_text())
    assert meaning(cli("attend", "--schema").json) == meaning(published)


def test_the_skills_example_is_accepted(project, tmp_path):
    example = re.search(r"(?s)```json(.*?)```", (ROOT / "inner_os/attend/SKILL.md").read_text())[1]
    (tmp_path / "s.json").write_text(example)
    text = ". ".join(signal["evidence"] for signal in json.loads(example)["signals"])
    draft = project.attend(text, "--signals", tmp_path / "s.json")
    assert [len(draft[key]) for key in ("conditions", "residuals", "out_of_scope")] == [1, 1, 1]


def test_a_model_picks_a_check_that_the_rules_could_not_read(project, monkeypatch):
    text = "I would hate to see docs change, so do not"
    with ModelServer(monkeypatch, opinion(text, UNTOUCHED)):
        (condition,) = project.attend(text)["conditions"]
    assert (condition["subject"], condition["picked_by"]) == ("No changes to docs", "the model")


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("Don't touch docs/ if the build is red", UNTOUCHED),
        (GUIDES, UNTOUCHED),
        ("Keep it elegant", {"name": "no_new_dependencies"}),
        ("Feel free to push", {"name": "unpushed"}),
        ("Retry at most 3 attempts", {"name": "at_most", "unit": "iterations", "amount": 3}),
        ("Keep it elegant", {"name": "shell", "command": "true"}),
    ],
)
def test_a_models_doubtful_pick_leaves_the_residual(project, monkeypatch, text, check):
    with ModelServer(monkeypatch, opinion(text, check)):
        draft = project.attend(text)
    assert (draft["conditions"], len(draft["residuals"])) == ([], 1)


def test_a_repair_does_not_send_the_long_catalogue_twice(project, monkeypatch):
    text = "I would hate to see docs change, so do not"
    with ModelServer(monkeypatch, opinion("unsaid", None), opinion(text, UNTOUCHED)) as server:
        assert project.attend(text)["conditions"]
    assert json.dumps(server.requests[-1]["messages"]).count("no_force_push") == 1
