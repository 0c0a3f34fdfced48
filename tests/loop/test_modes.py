import shutil

import pytest
from support import count_events


@pytest.mark.parametrize(
    ("message", "closed"),
    [
        ("CLOSES Logo.", ["logo"]),
        ("Draw\n\nCloses: #logo, and closes backlog/c++", ["c++", "logo"]),
        ("closes logo-v2", ["logo-v2"]),
        ("closes logos, closes logo.svg, discloses logo, closes the logo", []),
        ("Fixes #logo", ["logo"]),
        ("Draw it\n\nResolved: logo\nfix backlog/c++ at last", ["c++", "logo"]),
        ("Closes #12, logo, and c++.", ["c++", "logo"]),
        ("fixes #logo #c++ & logo-v2", ["c++", "logo", "logo-v2"]),
        ("closes logo, c++ still needs work", ["logo"]),
        ("Do not crash, closes logo", ["logo"]),
        ("fix: logo\n\nFixes logo size. Prefix #logo, auto-closes logo", []),
        ("never closes logo; doesn't yet fix #c++; partially resolves #logo-v2", []),
        ("This does not\nclose #logo or #c++", []),
        ('Revert "closes logo"\n\nFixes #c++', ["c++"]),
    ],
)
def test_a_commit_closes_the_items_that_it_names_whole(project, message, closed):
    project.declare("backlog: {logo: {}, logo-v2: {}, c++: {}}")
    project.commit("closes c++, before the mode")
    project.ok("mode", "start", "coding")
    commit = project.commit(message)
    proposals = project.complete()["proposals"]
    assert [proposal["stream"] for proposal in proposals] == [f"backlog/{id}" for id in closed]
    for proposal in proposals:
        assert [cited["commit"] for cited in proposal["evidence"]["commits"]] == [commit]


def test_without_a_mode_the_loop_runs_and_no_commit_counts(project):
    project.declare()
    project.commit("closes tutorial")
    project.write("LICENSE")
    assert list(project.proposed()) == ["backlog/licence"]


def test_when_the_starting_commit_is_gone_its_time_stands_in(project, monkeypatch):
    project.declare()
    project.commit("First")
    project.ok("mode", "start", "coding")
    shutil.rmtree(".git")
    project.git("init", "-q")
    with monkeypatch.context() as past:
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        project.commit("closes licence")
    project.commit("closes tutorial")
    assert list(project.proposed()) == ["backlog/tutorial"]


def test_without_git_the_checks_still_run(project, monkeypatch):
    project.declare()
    project.write("LICENSE")
    monkeypatch.setenv("PATH", "/nonexistent")
    project.ok("mode", "start", "coding")
    result = project.complete()
    assert [proposal["stream"] for proposal in result["proposals"]] == ["backlog/licence"]
    assert "no commits were read: git could not be run" in result["problems"][0]["problem"]


def test_the_chronicle_folds_a_modes_insights_commits_and_events(project, cli):
    project.declare()
    assert project.ok("mode", "chronicle")["mode"] is None
    project.commit("Before")
    project.ok("mode", "start", "coding")
    project.ok("mode", "note", "examples beat prose")
    project.commit("During")
    project.ok("submit", "backlog/tutorial", "start")
    assert "still open" in cli("mode", "chronicle").out
    project.complete()
    project.commit("After")
    project.ok("submit", "backlog/licence", "start")
    found = project.ok("mode", "chronicle")
    assert [insight["text"] for insight in found["insights"]] == ["examples beat prose"]
    assert [commit["message"] for commit in found["commits"]] == ["During"]
    assert [event["stream"] for event in found["events"]] == ["backlog/tutorial"]
    printed = cli("mode", "chronicle").out
    assert all(text in printed for text in ("examples beat prose", "During", "tutorial start"))


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (["note", "no mode is open"], 1),
        (["note", " "], 2),
        (["start", ""], 2),
        (["complete", "--at", "2999-01-01"], 2),
        (["complete", "--actor", ""], 2),
        (["complete", "--file", "missing.yaml"], 2),
    ],
)
def test_what_is_refused_or_wrong_stores_nothing(project, cli, journal, args, code):
    project.declare()
    project.write("LICENSE")
    before = count_events(journal)
    assert cli("mode", *args).code == code
    assert count_events(journal) == before


def test_an_id_whose_capitals_are_longer_is_closed_in_any_case(project):
    project.declare('backlog: {"stra\\u00dfe": {}}')
    project.ok("mode", "start", "coding")
    project.commit("CLOSES STRASSE")
    assert list(project.proposed()) == ["backlog/stra\u00dfe"]


def test_a_commit_with_an_impossible_date_still_counts(project, cli, monkeypatch):
    project.declare()
    project.ok("mode", "start", "coding")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "@999999999999 +0000")
    project.commit("closes tutorial")
    assert "closes tutorial" in cli("mode", "chronicle").out
    assert list(project.proposed()) == ["backlog/tutorial"]


def test_the_chronicle_can_be_read_as_it_was_at_a_time(project):
    project.ok("mode", "start", "first", "--at", "2025-01-06T09:00")
    project.ok("mode", "note", "early", "--at", "2025-01-06T10:00")
    project.ok("mode", "note", "late", "--at", "2025-01-06T12:00")
    project.complete("--at", "2025-01-06T13:00")
    project.ok("mode", "start", "second", "--at", "2025-01-07T09:00")
    project.commit("Long afterwards")
    then = project.ok("mode", "chronicle", "--at", "2025-01-06T11:00")
    assert (then["mode"], then["completed"], then["commits"]) == ("first", None, [])
    assert [insight["text"] for insight in then["insights"]] == ["early"]


def test_a_commit_between_two_modes_or_two_runs_surfaces(project):
    project.declare()
    project.complete()
    project.commit("closes licence")
    project.ok("reject", project.proposed()["backlog/licence"])
    project.ok("mode", "start", "first")
    project.complete()
    project.commit("closes tutorial")
    project.ok("mode", "start", "second")
    result = project.complete()
    assert [each["stream"] for each in result["proposals"]] == ["backlog/tutorial"]
    assert result["half_states"] == []


@pytest.fixture
def closer(project):
    project.declare()
    project.ok("mode", "start", "coding")
    project.write("tutorial.md", "Hello")
    project.git("add", "tutorial.md")
    return project.commit("Teach (closes tutorial)")


@pytest.mark.parametrize("options", [[], ["--reference"]])
def test_a_revert_takes_a_closing_commit_back_and_its_own_revert_restores_it(
    project, closer, options
):
    project.git("revert", "--no-edit", *options, "HEAD")
    assert project.proposed() == {}
    project.git("revert", "--no-edit", *options, "HEAD")
    assert list(project.proposed()) == ["backlog/tutorial"]


def test_a_revert_without_the_id_goes_by_the_subject(project, closer):
    project.commit("revert: Teach (closes tutorial)")
    assert project.proposed() == {}


def test_a_pending_proposal_stays_without_evidence_in_the_modes_after_a_revert(project, closer):
    pending = project.proposed()["backlog/tutorial"]
    project.git("revert", "--no-edit", closer)
    for name in "abc":
        project.ok("mode", "start", name)
        assert f"inner-os reject {pending}" in project.half_states("backlog/tutorial")


def test_a_done_item_whose_commit_is_reverted_is_a_half_state(project, closer):
    project.ok("approve", approved := project.proposed()["backlog/tutorial"])
    project.ok("mode", "start", "later")
    project.git("revert", "--no-edit", closer)
    assert f"inner-os revert {approved}" in project.half_states("backlog/tutorial")


def test_a_modes_notes_are_in_its_result_and_no_other(project, cli):
    project.declare()
    for name in ("first", "second"):
        project.ok("mode", "start", name)
        project.ok("mode", "note", f"the {name} lesson")
        assert cli("mode", "complete").out.startswith(f"1 note\n  the {name} lesson\n")
    assert project.complete()["insights"] == []
