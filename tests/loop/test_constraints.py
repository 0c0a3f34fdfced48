"""The loop notices and proposes; only an approval changes what is so."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from inner_os.cli import mode
from inner_os.loop import modes

KINDS = {
    "backlog/tutorial": "backlog-close",
    "dimension/packaging": "transition",
    "proof/changelog": "proof-citation",
}


def test_the_loop_proposes_all_three_kinds_and_applies_none(ripe, journal):
    before, position = ripe.what_is_so(), list(journal.events())[-1].position
    proposals = ripe.complete()["proposals"]
    assert {proposal["stream"]: proposal["kind"] for proposal in proposals} == KINDS
    assert all(proposal["evidence"] for proposal in proposals)
    assert ripe.what_is_so() == before
    assert [event.kind for event in journal.events(position)] == ["proposed"] * 3 + ["note"]
    assert [(p.id, p.proposer) for p in journal.pending()] == [(p["id"], "loop") for p in proposals]


def test_the_loop_is_handed_an_object_that_only_reads_and_proposes(ripe, monkeypatch):
    handed, real = [], modes.run_loop
    monkeypatch.setattr(modes, "run_loop", lambda *args: handed.append(args[0]) or real(*args))
    ripe.complete()
    public = {name for name in dir(handed[0]) if not name.startswith("_")}
    assert public == {"declared", "instances", "proposals", "propose"}
    # Even a command that needs no approval only becomes a proposal.
    assert ripe.journal.state("backlog/tutorial").allowed[0] == "start"
    outcome = type(handed[0])(ripe.journal).propose("backlog/tutorial", "start", {}, "why", {})
    assert (outcome.outcome, outcome.state) == ("proposed", "open")


def test_each_change_comes_with_its_own_witnessed_approval(ripe, journal):
    ends = {"backlog/tutorial": "done", "dimension/packaging": "installable"}
    for stream, proposal in ripe.proposed().items():
        before = ripe.what_is_so()
        assert ripe.ok("approve", proposal)["state"] == ends.get(stream, "proven")
        assert [name for name, now in ripe.what_is_so().items() if now != before[name]] == [stream]
        assert [w["actor"] for w in journal.history(stream)[-1].details["witnesses"]] == ["ana"]
    assert ripe.ok("verify")["ok"]


@pytest.mark.parametrize("stream", KINDS)
def test_no_raw_command_gets_round_the_approval(project, journal, stream):
    project.declare()
    samples = {"states": ["published", "local"], "desired": "published"}
    before = journal.state(stream).state
    for trigger, signature in journal.machine(stream.partition("/")[0]).commands.items():
        args = {name: samples.get(name, "x") for name, kind in signature.items() if "?" not in kind}
        journal.submit(stream, trigger, args, actor="ana")
        assert journal.state(stream).state in (before, "in_progress")


def test_a_proposal_left_for_a_year_is_still_only_pending(project, journal):
    long_ago = (datetime.now(UTC) - timedelta(days=366)).isoformat()
    project.ok("declare", "--at", long_ago)
    project.write("LICENSE")
    (old,) = project.complete("--at", long_ago)["proposals"]
    before = project.what_is_so()
    assert project.complete()["proposals"] == [old]
    (pending,) = journal.pending()
    assert (pending.at.isoformat(), pending.stale) == (long_ago, False)
    assert project.what_is_so() == before


def test_half_a_step_is_described_and_no_transition_is_made_up(project):
    project.declare()
    assert project.complete()["half_states"] == []
    project.write("pyproject.toml")
    assert project.half_states("dimension/packaging").endswith("once backlog/licence is done")
    assert project.proposed() == {}
    Path("pyproject.toml").unlink()
    project.close("licence")
    assert project.half_states("dimension/packaging").endswith("once pyproject.toml exists")
    assert project.proposed() == {}


def test_intent_is_not_erased_to_match_reality(ripe):
    for proposal in ripe.proposed().values():
        ripe.ok("approve", proposal)
    before = ripe.what_is_so()
    Path("LICENSE").unlink()
    Path("CHANGELOG.md").write_text("")
    ripe.edit("  packaging:", "  shipping:")
    text = Path("intent.yaml").read_text()
    assert "it is done, but LICENSE does not exist" in ripe.half_states("backlog/licence")
    assert "it is proven, but" in ripe.half_states("proof/changelog")
    assert "no longer in intent.yaml" in ripe.half_states("dimension/packaging")
    assert "not in the journal" in ripe.half_states("dimension/shipping")
    assert ripe.proposed() == {}
    assert (ripe.what_is_so(), Path("intent.yaml").read_text()) == (before, text)


def test_every_run_shows_all_that_is_pending_and_nothing_turns_that_off(ripe, cli):
    ids = ripe.proposed().values()
    for _ in ("after the mode has ended", "with a broken file"):
        printed = cli("mode", "complete").out
        assert all(proposal in printed for proposal in ids)
        ripe.write("intent.yaml", "backlog: [")
    options = {option.name for option in mode.complete.params}
    assert options == {"file", "at", "db", "actor", "app", "as_json"}


def test_a_mode_cannot_be_ended_by_starting_another(ripe, cli):
    ran = cli("mode", "start", "other")
    assert (ran.code, "mode complete" in ran.out) == (1, True)
    assert "backlog/tutorial" in ripe.proposed()
