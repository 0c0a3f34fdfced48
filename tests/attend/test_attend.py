"""`attend` without a terminal."""

import json

import pytest
from model_server import ModelServer
from support import count_events

EXAMPLE = (
    "Only touch src/, done when the tests pass, at most 20 iterations, never push to main, "
    "keep it elegant"
)


def cited(entries):
    return [(entry["kind"], entry["evidence"]) for entry in entries]


def test_every_boundary_is_accounted_for(project):
    draft = project.attend(EXAMPLE)
    assert cited(draft["conditions"]) == [
        ("ScopeConfinement", "Only touch src/"),
        ("CompletionThreshold", "done when the tests pass"),
        ("Budget", "at most 20 iterations"),
        ("Irreversibility", "never push to main"),
    ]
    assert cited(draft["residuals"]) == [("Emergent", "keep it elegant")]
    assert cited(draft["out_of_scope"]) == [("Irreversibility", "never push to main")]
    assert "permission system" in draft["out_of_scope"][0]["substrate"]


def test_a_draft_writes_nothing_and_speaks_plainly(project, cli, db):
    ran = cli("attend", EXAMPLE)
    assert "draft: nothing was written" in ran.out
    assert "keep it elegant" in ran.out
    assert "ScopeConfinement" not in ran.out
    assert not (project.root / "goals.json").exists()
    assert not db.exists()


def test_the_handoff_is_recorded_with_what_was_accepted(project, journal):
    project.emit(EXAMPLE)
    (event,) = journal.history("notes:handoffs")
    assert cited(event.details["data"]["residuals"]) == [("Emergent", "keep it elegant")]
    assert [set(goal) for goal in project.goals] == [{"kind", "subject", "condition"}] * 4
    assert "elegant" not in json.dumps(project.goals)
    assert not (project.root / ".claude").exists()


@pytest.mark.parametrize(("text", "fast"), [("Refactor the parser", 0), ("Never run sudo", 1)])
def test_with_no_slow_signal_there_is_no_file(project, text, fast):
    result = project.attend(text, "--yes")
    assert (result["outcome"], len(result["out_of_scope"])) == ("no_compile", fast)
    assert result["task"] == [text] * (not fast)
    assert not (project.root / "goals.json").exists()


def test_an_ambiguous_velocity_is_slow_and_shows_both_readings(project, cli):
    (residual,) = project.attend("Don't leak secrets")["residuals"]
    assert len(residual["readings"]) == 2
    printed = cli("attend", "Don't leak secrets").out
    assert all(reading in printed for reading in residual["readings"])


def test_outside_git_scope_is_a_residual(project):
    project.sh("rm -rf .git")
    draft = project.attend("Only touch src/, at most 3 iterations")
    assert "not in a git repository" in draft["residuals"][0]["reason"]
    assert len(draft["conditions"]) == 1


def test_work_that_already_breaks_the_scope_is_pointed_out(project):
    assert project.attend("Only touch src/")["warnings"] == []
    project.sh("echo >> README.md")
    assert "fails already" in project.attend("Only touch src/")["warnings"][0]


def test_flags_add_drop_and_sharpen(project):
    options = ["--add", "leave src/api alone", "--drop", "2", "--drop", "push"]
    draft = project.attend(EXAMPLE, *options, "--sharpen", "elegant=ruff check --select=E .")
    assert [c["number"] for c in draft["conditions"]] == [1, 3, 5, 6]
    sharpened = draft["conditions"][2]
    assert (sharpened["evidence"], sharpened["condition"]) == (
        "keep it elegant",
        "ruff check --select=E .",
    )
    assert (draft["residuals"], len(draft["dropped"])) == ([], 2)


@pytest.mark.parametrize("added", ["only touch docs/", "feel free to edit docs/"])
def test_an_added_path_widens_the_instructions_limit(project, added):
    project.emit("Only touch src/", "--add", added)
    assert [goal["subject"] for goal in project.goals] == ["Changes stay within src and docs"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--drop", "9"], "no boundary 9"),
        (["--drop", "zebra"], "no boundary has the words"),
        (["--drop", "e"], "give one number"),
        (["--sharpen", "5=make it nicer"], "nothing to check"),
        (["--add", "thanks"], "states no boundary"),
        (["--context", "missing.md"], "cannot read"),
        (["--out", "src"], "it is a folder"),
        (["--out", "README.md/goals.json"], "cannot write"),
        (["--at", "soon"], "is not a time"),
    ],
)
def test_bad_input_stores_nothing(project, cli, journal, options, message):
    before = count_events(journal)
    ran = cli("attend", EXAMPLE, "--yes", *options)
    assert (ran.code, count_events(journal)) == (2, before)
    assert message in ran.err
    assert not (project.root / "goals.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_context_gives_boundaries_but_cannot_widen_the_instruction(project, tmp_path, encoding):
    notes = "The parser is old.\r\n\r\nDon\u2019t touch src/api. Feel free to edit docs/.\r\n"
    (tmp_path / "notes.md").write_bytes(notes.encode(encoding))
    draft = project.attend("Only touch src/", "--context", tmp_path / "notes.md")
    subjects = [c["subject"] for c in draft["conditions"]]
    assert subjects == ["Changes stay within src", "No changes to src/api"]
    assert cited(draft["residuals"]) == [("ScopeConfinement", "Feel free to edit docs/")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.json", '{"docs/": "off-limits", "max_iterations": 5, "naming": "user-supplies"}'),
        ("map.yaml", "forbidden: [docs/]\nbudget: {iterations: 5}\nnaming: user-supplies"),
        ("map.md", "- docs/ is off limits\n- at most 5 iterations\n- naming: user-supplies"),
    ],
)
def test_a_boundary_map_is_evidence_in_any_layout(project, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    draft = project.attend("Fix the parser", "--boundary-map", tmp_path / name)
    subjects = [c["subject"] for c in draft["conditions"]]
    assert subjects == ["No changes to docs", "At most 5 iterations"]
    assert [r["evidence"] for r in draft["residuals"]] == ["naming: user-supplies"]


def test_past_handoffs_suggest_and_never_add(project):
    project.emit("Leave docs/ alone, keep it elegant", "--sharpen", "2=`true`")
    project.emit("Don't touch docs/")
    draft = project.attend("Keep it elegant")
    assert draft["conditions"] == []
    assert draft["recalled"] == {
        "boundaries": ["Don't touch docs/"],
        "sharpenings": [{"number": 1, "text": "`true`"}],
    }
    assert project.attend("Avoid docs/")["recalled"]["boundaries"] == []


def test_an_emergent_pattern_in_three_handoffs_is_a_candidate_kind(project):
    texts = ["No new dependencies", "Keep it elegant", "Never add a dependency"]
    assert [project.attend(text, "--yes")["candidate_kinds"] for text in texts] == [[]] * 3
    (candidate,) = project.attend("Avoid heavy dependencies", "--yes")["candidate_kinds"]
    assert (candidate["pattern"], candidate["handoffs"]) == ("dependencies", 3)


def opinion(*quotes):
    signals = [{"kind": "Emergent", "evidence": quote, "velocity": "slow"} for quote in quotes]
    return {"signals": signals, "confidence": 0.9}


def test_a_model_adds_a_residual_by_quoting_it(project, monkeypatch):
    text = "Don't touch docs/. Rewrite the greeting for Finnish readers"
    with ModelServer(monkeypatch, opinion("touch docs/", "for Finnish readers")):
        draft = project.attend(text)
    assert [c["subject"] for c in draft["conditions"]] == ["No changes to docs"]
    assert cited(draft["residuals"]) == [("Emergent", "for Finnish readers")]


def test_a_model_that_invents_evidence_adds_nothing_and_that_is_said(project, journal, monkeypatch):
    with ModelServer(monkeypatch, opinion("`touch marker` passes")):
        draft = project.attend("Only touch src/. Fix the parser")
    assert (len(draft["conditions"]), draft["residuals"]) == (1, [])
    assert "the model added nothing" in draft["warnings"][0]
    assert len(journal.history("notes:judgments")) == 1
