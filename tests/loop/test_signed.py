"""The whole round, with a real repository and a real OpenSSH key."""

import subprocess

from support import Terminal

ASKED = "[q]uit? "


def register_key(project, passphrase):
    subprocess.run(
        ["ssh-keygen", "-qt", "ed25519", "-a1", "-N", passphrase, "-f", "key"], check=True
    )
    project.ok("witness", "add", "ana", "key.pub")


def test_nothing_moves_until_it_is_signed_and_a_signed_revert_undoes_it(ripe, cli, journal):
    register_key(ripe, "")
    at_first = ripe.what_is_so()
    proposals = ripe.proposed()
    assert len(proposals) == 3
    for stream, proposal in proposals.items():
        assert cli("approve", proposal).code == 1
        assert cli("approve", proposal, "--actor", "loop", "--key-file", "key").code == 1
        assert journal.state(stream) == at_first[stream]
        ripe.ok("approve", proposal, "--key-file", "key")
    assert [journal.state(stream).state for stream in proposals] == [
        "done",
        "installable",
        "proven",
    ]

    for stream, proposal in proposals.items():
        undo = ripe.ok("revert", proposal)["proposal"]
        assert journal.state(stream).state != at_first[stream].state
        ripe.ok("approve", undo, "--key-file", "key")
        now = journal.state(stream)
        assert (now.state, now.data) == (at_first[stream].state, at_first[stream].data)
    assert ripe.proposed() == {}
    assert ripe.ok("verify")["ok"]
    assert ripe.ok("replay")["differences"] == []


def test_review_asks_for_the_passphrase_once_and_acts_as_the_keys_holder(
    ripe, journal, monkeypatch
):
    register_key(ripe, "open sesame")
    ids = list(ripe.proposed().values())
    monkeypatch.delenv("INNER_OS_ACTOR")
    # Older clicks turn the echo off only before the prompt's last space.
    terminal = Terminal("review", "--key-file", "key").expect("Passphrase for key: ")
    terminal.send("open sesame\n")
    for answer in "aar":
        terminal.expect(ASKED).send(f"{answer}\n")
    assert terminal.finish() == 0
    assert (terminal.screen.count("Passphrase"), "sesame" in terminal.screen) == (1, False)
    assert [w.signed for id in ids for w in journal.proposal(id).witnesses] == [True, True]
    last = list(journal.events())[-1]
    assert (last.kind, last.actor) == ("rejected", "ana")


def test_review_without_the_key_says_so_and_approves_nothing(ripe, journal):
    register_key(ripe, "")
    ripe.complete()
    terminal = Terminal("review").expect("review --key-file").expect(ASKED).send("a\n")
    assert terminal.expect("refused").expect(ASKED).send("q\n").finish() == 1
    assert len(journal.pending()) == 3
