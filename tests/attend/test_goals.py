"""The enforcer."""

import json
import os
import select
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import INNER_OS

from inner_os.attend.hook import DEFAULT_CAP, Stop, answer


def event(folder):
    fields = {"session_id": "s/1", "cwd": str(folder), "stop_hook_active": True}
    return json.dumps(fields | {"hook_event_name": "Stop"})


def run_hook(project, given=None):
    command = [*INNER_OS, "goals", "hook", "goals.json"]
    given = event(project.root / "src") if given is None else given
    done = subprocess.run(command, input=given, text=True, capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.fixture
def stop(project):
    def try_to_stop(session="s", cap=None, seconds=60):
        request = Stop(session, project.root, again=True)
        return answer(project.root / "goals.json", request, cap=cap, seconds=seconds)

    return try_to_stop


def write_goals(project, *conditions):
    goals = [{"kind": "Emergent", "subject": text, "condition": text} for text in conditions]
    (project.root / "goals.json").write_text(json.dumps({"goals": goals}))


def test_the_hook_blocks_until_the_goals_hold(project):
    project.emit(
        "Only touch src/, done when the tests pass, at most 20 iterations, never push to main"
    )
    project.sh("echo >> README.md")
    blocked = run_hook(project)
    assert blocked["decision"] == "block"
    assert "make test" in blocked["reason"]
    assert "README.md" in blocked["reason"]
    assert run_hook(project, given="not JSON")["decision"] == "block"
    project.sh("git checkout README.md; echo fixed > src/app.py")
    assert run_hook(project) == {}


@pytest.mark.parametrize("place", ["../linked", ".claude/worktrees/linked"])
def test_the_hook_checks_the_worktree_that_the_agent_is_in(project, cli, monkeypatch, place):
    project.sh("echo KEY=1 > .env")
    project.emit("Only touch src/, don't touch .env")
    project.sh(f"git worktree add -q {place}; echo >> {place}/src/app.py")
    linked = Stop("s", project.root / place, again=False)
    assert answer(project.root / "goals.json", linked, cap=None, seconds=60) == {}
    project.sh(f"echo >> {place}/README.md")
    assert project.holds()
    monkeypatch.chdir(linked.folder)
    for file in (project.root / "goals.json", Path("goals.json")):
        assert "README.md" in answer(file, linked, cap=None, seconds=60)["reason"]
    assert cli("goals", "check", project.root / "goals.json").code == 1


def test_on_windows_one_line_says_what_to_do(project, cli, stop, monkeypatch):
    write_goals(project, "true")
    monkeypatch.setattr("inner_os.attend.repository.sys", SimpleNamespace(platform="win32"))
    for command in (["attend", "Only touch src/"], ["goals", "check"], ["goals", "install"]):
        ran = cli(*command)
        assert (ran.code, len(ran.err.splitlines())) == (2, 1)
        assert "WSL" in ran.err
    assert "WSL" in stop()["systemMessage"]


def test_install_places_the_skill_and_keeps_an_edited_one(project, cli):
    project.emit("Only touch src/")
    skill = project.root / ".claude/skills/attend/SKILL.md"
    assert cli("goals", "install", "--skill", "--json").json["changed"]
    assert skill.read_text().startswith("---\nname: attend\n")
    assert not cli("goals", "install", "--skill", "--json").json["changed"]
    assert project.holds()
    skill.write_text("mine")
    assert (cli("goals", "install", "--skill").code, skill.read_text()) == (2, "mine")


def test_a_budget_of_three_iterations_never_starts_a_fourth(project, stop):
    project.emit("Done when the tests pass, at most 3 iterations")
    answers = [stop() for _ in range(4)]
    assert [each.get("decision") for each in answers] == ["block", "block", None, None]
    assert "budget is spent" in answers[2]["systemMessage"]
    assert "make test" in answers[2]["systemMessage"]
    assert stop("another session")["decision"] == "block"


def test_a_spent_budget_of_files_ends_the_run(project, stop):
    project.emit("Done when the tests pass, change at most 1 file")
    project.sh("touch a b")
    assert "At most 1 file changed" in stop()["systemMessage"]


def test_the_cap_ends_a_run_that_has_no_budget(project, stop):
    write_goals(project, "false")
    assert stop(cap=2)["decision"] == "block"
    assert "cap of 2" in stop(cap=2)["systemMessage"]


@pytest.mark.parametrize(("budget", "last"), [("", DEFAULT_CAP), (", max 52 iterations", 52)])
def test_the_default_cap_yields_to_a_higher_budget(project, stop, budget, last):
    project.emit(f"Done when `false` passes{budget}")
    assert [stop().get("decision") for _ in range(last)] == ["block"] * (last - 1) + [None]


@pytest.mark.parametrize(
    "text", [None, "{", "[]", '{"goals": [{"condition": ""}]}', '{"goals": 1}']
)
def test_an_unreadable_goals_file_blocks_up_to_the_cap(project, stop, cli, text):
    if text:
        (project.root / "goals.json").write_text(text)
    assert "cannot be read" in stop(cap=2)["reason"]
    assert "decision" not in stop(cap=2)
    assert cli("goals", "check", "goals.json").code == 2


@pytest.mark.parametrize(
    ("document", "key"),
    [
        ({"goals": [{"condition": "true"}], "rooot": "elsewhere"}, "rooot"),
        ({"goals": [{"knid": "Budget", "condition": "true"}]}, "knid"),
    ],
)
def test_a_misspelt_key_in_a_goals_file_is_named(project, cli, document, key):
    (project.root / "goals.json").write_text(json.dumps(document))
    ran = cli("goals", "check", "goals.json")
    assert ran.code == 2
    assert f'unknown key "{key}"' in ran.err


def test_goals_weakened_before_the_first_stop_are_noticed(project, stop, cli):
    project.emit("Done when the tests pass")
    write_goals(project, "true")
    reason = stop()["reason"]
    assert "was changed" in reason
    assert "make test" in reason
    ran = cli("goals", "check", "goals.json", "--json")
    assert (ran.code, ran.json["changed"]) == (1, True)
    project.sh(f"cp {reason.split('Restore it from ')[1].split('.json')[0]}.json goals.json")
    project.sh("echo fixed > src/app.py")
    assert stop() == {}


def test_compiling_again_mid_run_does_not_free_the_agent(project, stop):
    project.emit("Done when the tests pass")
    stop()
    project.emit("Done when README.md exists")
    assert "was changed" in stop()["reason"]


def test_new_goals_after_a_run_has_ended_start_a_new_run(project, stop):
    project.emit("Done when README.md exists")
    assert stop() == {}
    project.emit("Done when the tests pass")
    assert "iteration 1" in stop()["reason"]


def test_a_check_past_its_time_limit_fails_and_is_ended(project, stop):
    write_goals(project, "echo $$ > pid; exec sleep 600")
    assert "timed out" in stop(seconds=1)["reason"]
    with pytest.raises(ProcessLookupError):
        os.kill(int((project.root / "pid").read_text()), 0)


def test_a_child_in_a_group_of_its_own_is_ended_with_its_check(project, stop):
    os.mkfifo(project.root / "held")
    with open(os.open(project.root / "held", os.O_RDONLY | os.O_NONBLOCK), "rb") as held:
        write_goals(project, "exec 3>held; timeout 60 sleep 60 & sleep 60")
        assert "timed out" in stop(seconds=1)["reason"]
        # A pipe reads as ended only once every process that held it has gone.
        assert select.select([held], [], [], 30)[0]


def test_check_runs_at_the_root_of_the_goals_repository(project, cli, tmp_path, monkeypatch):
    project.emit("README.md must exist, at most 2 iterations", "--out", tmp_path / "kept.json")
    monkeypatch.chdir(tmp_path)
    assert cli("goals", "check", "kept.json").code == 0
    ran = cli("goals", "check", "kept.json", "--iteration", "3", "--json")
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert [goal["ok"] for goal in ran.json["goals"]] == [True, False]


def test_install_prints_an_entry_that_works_without_inner_os_on_path(project, cli):
    project.emit("Done when the tests pass")
    ((entry,),) = [g["hooks"] for g in cli("goals", "install", "goals.json").json["hooks"]["Stop"]]
    done = subprocess.run(
        ["sh", "-c", entry["command"]],
        input=event(project.root).encode(),
        env=os.environ | {"PATH": "/usr/bin:/bin"},
        capture_output=True,
    )
    assert json.loads(done.stdout)["decision"] == "block"
    assert not (project.root / ".claude").exists()


def test_install_keeps_the_rest_of_the_settings_and_adds_its_entry_once(project, cli):
    project.sh("mkdir .claude")
    project.emit("Only touch src/")
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    before = {"model": "é", "ratio": 0.5, "hooks": {"PreToolUse": [theirs], "Stop": [theirs]}}
    path = project.root / ".claude" / "settings.json"
    path.write_text(json.dumps(before, indent=4))
    for cap in (5, 6):
        assert cli("goals", "install", "goals.json", "--settings", path, "--cap", cap).code == 0
    after = json.loads(path.read_text())
    assert after["hooks"]["Stop"].pop()["hooks"][0]["command"].endswith("--cap 6")
    assert after == before
    assert path.read_text().startswith('{\n    "model": "é"')
    assert project.holds()


@pytest.mark.parametrize("text", ["{broken", "[]", '{"hooks": {"Stop": {}}}'])
def test_install_leaves_a_file_that_it_cannot_understand(project, cli, tmp_path, text):
    write_goals(project, "true")
    (path := tmp_path / "settings.json").write_text(text)
    assert cli("goals", "install", "goals.json", "--settings", path).code == 2
    assert path.read_text() == text


def test_install_accepts_a_persons_own_edit(project, cli, stop, tmp_path):
    project.emit("Done when the tests pass")
    stop()
    write_goals(project, "true")
    cli("goals", "install", "goals.json", "--settings", tmp_path / "settings.json")
    assert stop() == {}
