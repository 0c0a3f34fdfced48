from support import Terminal

ASKED = "[q]uit? "


def test_each_proposal_is_shown_with_its_evidence_then_approved_rejected_or_left(ripe, journal):
    ids = list(ripe.proposed().values())
    terminal = Terminal("review").expect("Teach the basics").expect("open -> done")
    terminal.expect(ASKED).send("yes please\n").expect(ASKED).send("a read it\n")
    terminal.expect("pyproject.toml").expect("local -> installable").expect(ASKED).send("Reject\n")
    terminal.expect("unproven -> proven").expect(ASKED).send("\n")
    assert terminal.expect("1 approved, 1 rejected, 1 still pending").finish() == 0
    assert [journal.proposal(id).status for id in ids] == ["approved", "rejected", "pending"]
    assert [(w.actor, w.note) for w in journal.proposal(ids[0]).witnesses] == [("ana", "read it")]


def test_one_that_an_answer_made_stale_cannot_be_approved_and_quitting_leaves_it(project, journal):
    project.declare()
    for trigger in ("close", "cancel"):
        project.ok("submit", "backlog/tutorial", trigger)
    terminal = Terminal("review").expect(ASKED).send("a\n").expect("stale").expect(ASKED)
    terminal.send("a\n").expect(ASKED).send("q\n")
    assert terminal.finish() == 0
    assert terminal.screen.count("[a]pprove") == 1
    assert [proposal.trigger for proposal in journal.pending()] == ["cancel"]


def test_ctrl_c_ends_it_and_an_answer_typed_afterwards_decides_nothing(ripe, journal):
    ripe.complete()
    # Python notices a signal that comes just before its read only when that read returns.
    assert Terminal("review").expect(ASKED).send("\x03a\n").finish() == 130
    assert len(journal.pending()) == 3


def test_without_a_terminal_it_names_the_commands_for_scripts(ripe, cli):
    ran = cli("review", "--json")
    assert (ran.code, "inner-os pending" in ran.json["error"]["message"]) == (2, True)


def test_a_closed_standard_input_is_no_terminal(ripe, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert cli("review").code == 2


def test_a_bad_time_is_reported_before_any_question(ripe, cli):
    assert "not a time" in cli("review", "--at", "teatime").err
