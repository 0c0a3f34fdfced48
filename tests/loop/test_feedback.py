import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT

ITEM = "backlog/licence"


def test_a_second_run_doubles_nothing_even_if_the_evidence_changed(ripe, journal):
    first = ripe.proposed()
    ripe.write("pyproject.toml", "[project]")
    ripe.commit("closes tutorial, really")
    assert ripe.proposed() == first
    assert len(journal.pending()) == 3


def test_a_shipped_milestone_is_a_half_state_until_it_is_cited(ripe, journal):
    assert "no proof cites that" in ripe.half_states("proof/changelog")
    ripe.ok("approve", ripe.proposed()["proof/changelog"])
    assert "CHANGELOG.md" in journal.state("proof/changelog").data["evidence"]
    assert ripe.half_states("proof/changelog") == ""
    ripe.edit("Changes are announced", "Everyone is happy")
    ripe.declare()
    assert 'proven as "Changes are announced"' in ripe.half_states("proof/changelog")


def test_a_dimension_goes_a_step_at_a_time_and_stops_where_desired(project):
    step = "{catalyst: {met_when: {file: intent.yaml}}}"
    steps = f"{{b: {step}, c: {step}, d: {step}}}"
    project.declare(f"dimensions: {{x: {{states: [a, b, c, d], desired: c, steps: {steps}}}}}")
    for state in "bc":
        assert project.ok("approve", project.proposed()["dimension/x"])["state"] == state
    assert project.proposed() == {}


def test_a_step_with_no_condition_or_an_unchecked_one_is_not_proposed(project):
    step = "{blocker: {says: doubts}, catalyst: {met_when: {file: intent.yaml}}}"
    project.declare(
        f"dimensions: {{x: {{states: [a, b]}}, y: {{states: [a, b], steps: {{b: {step}}}}}}}"
    )
    assert project.proposed() == {}
    assert "inner-os submit dimension/y advance" in project.half_states("dimension/y")


def test_deleting_a_blocker_from_the_file_lifts_it_only_once_declared(project):
    project.declare()
    project.write("pyproject.toml")
    project.edit("blocker: {says: nobody", "# ")
    assert project.proposed() == {}
    assert "=> inner-os declare" in project.half_states("dimension/packaging")
    project.declare()
    assert list(project.proposed()) == ["dimension/packaging"]


def test_only_an_item_that_was_in_the_file_can_be_dropped_from_it(project):
    project.declare()
    project.ok("backlog", "add", "logo", "Draw a logo")
    project.edit("  tutorial:", "  # ")
    assert [half["stream"] for half in project.complete()["half_states"]] == ["backlog/tutorial"]
    project.ok("approve", project.ok("submit", "backlog/tutorial", "cancel")["proposal"])
    assert project.complete()["half_states"] == []


@pytest.mark.parametrize("undone", ["rejected", "reverted"])
def test_declined_evidence_is_described_and_returns_only_when_it_is_new(project, undone):
    project.declare()
    project.write("LICENSE", "to do")
    first = project.proposed()[ITEM]
    if undone == "rejected":
        project.ok("reject", first)
    else:
        project.ok("approve", first)
        project.ok("approve", project.ok("revert", first)["proposal"])
    project.ok("submit", ITEM, "start")
    project.write("LICENSE", "to do")
    assert project.proposed() == {}
    assert f"proposal {first} was {undone}" in project.half_states(ITEM)
    project.write("LICENSE", "MIT")
    assert project.proposed()[ITEM] != first


def test_a_command_is_new_evidence_after_it_has_failed_and_not_when_its_output_varies(project):
    project.declare("backlog: {a: {done_when: {run: echo $$; test ! -e broken}}}")
    project.ok("reject", project.proposed()["backlog/a"])
    assert project.proposed() == {}
    project.write("broken")
    assert project.proposed() == {}
    Path("broken").unlink()
    project.ok("reject", project.proposed()["backlog/a"])
    assert project.proposed() == {}


def test_a_rejected_commit_stays_rejected_and_another_is_new(ripe):
    ripe.ok("reject", ripe.proposed()["backlog/tutorial"])
    ripe.commit("Tidy up")
    assert "backlog/tutorial" not in ripe.proposed()
    ripe.commit("Add the exercises; closes tutorial")
    assert "backlog/tutorial" in ripe.proposed()


def test_a_stale_proposal_is_replaced_though_its_commit_was_in_an_earlier_mode(ripe):
    stale = ripe.proposed()["backlog/tutorial"]
    ripe.ok("submit", "backlog/tutorial", "start")
    ripe.ok("mode", "start", "later")
    ids = [p["id"] for p in ripe.complete()["proposals"] if p["stream"] == "backlog/tutorial"]
    assert len(ids) == 1
    assert ids != [stale]


def test_a_pending_proposal_that_lost_its_evidence_is_still_listed_and_flagged(ripe):
    proposal = ripe.proposed()["dimension/packaging"]
    Path("pyproject.toml").unlink()
    assert ripe.proposed()["dimension/packaging"] == proposal
    assert f"inner-os reject {proposal}" in ripe.half_states("dimension/packaging")


def test_a_commit_that_the_check_contradicts_is_proposed_with_the_doubt(project):
    project.declare()
    project.ok("mode", "start", "coding")
    project.commit("closes licence")
    result = project.complete()
    assert result["proposals"][0]["why"].endswith("but LICENSE does not exist")
    assert [half["stream"] for half in result["half_states"]] == [ITEM]


def test_a_broken_file_is_reported_and_commits_still_count(ripe):
    ripe.edit("desired:", "desire:")
    result = ripe.complete()
    assert [proposal["stream"] for proposal in result["proposals"]] == ["backlog/tutorial"]
    assert 'did you mean "desired"?' in result["problems"][0]["problem"]
    assert result["half_states"] == []


def test_a_proposal_that_the_journal_refuses_is_reported(ripe):
    result = ripe.complete("--at", "2020-01-01")
    assert result["proposals"] == []
    assert [p["problem"].startswith("could not propose") for p in result["problems"]] == [True] * 3


def test_another_files_checks_run_in_its_own_folder(project):
    project.write("plans/next.yaml", "backlog: {a: {done_when: {run: test -e next.yaml}}}")
    project.ok("declare", "plans/next.yaml")
    assert len(project.complete("--file", "plans/next.yaml")["proposals"]) == 1


def test_the_manuals_transcript_is_what_is_printed(project, cli):
    page = (ROOT / "docs" / "apps" / "loop.md").read_text()
    transcript = re.search(r"```console\n(.*?)```", page, re.DOTALL)[1]
    for exchange in transcript.split("$ ")[1:]:
        line, shown = exchange.split("\n", 1)
        program, *args = line.split()
        printed = cli(*args).out if program == "inner-os" else subprocess.getoutput(line)
        assert re.sub(r"\bp\w{7}(?=  backlog-close)", "p7k2m9xq", printed) == shown
