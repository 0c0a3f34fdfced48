import subprocess

import pytest
from ssh import keygen
from support import Terminal, forge

from inner_os import BadInput, Journal, SigningKey
from inner_os.audit import replay, verify
from inner_os.journal.journal import engine_of


@pytest.fixture
def keys(journal):
    """Ana's and Bo's keys are registered. Eve's is not."""
    lines = {name: keygen(name) for name in ("ana", "bo", "eve")}
    loaded = {name: SigningKey(name) for name in lines}
    assert journal.add_witness("ana", lines["ana"])
    assert journal.add_witness("bo", lines["bo"], key=loaded["ana"])
    return loaded


def closing(journal, item="1"):
    journal.submit(f"backlog/{item}", "add")
    return journal.submit(f"backlog/{item}", "close", actor="loop").proposal


def test_from_the_first_key_on_an_approval_needs_the_approvers_own(journal, keys):
    proposal = closing(journal)
    assert "--key-file" in journal.approve(proposal, actor="ana").reasons[0]
    assert "is bo's" in journal.approve(proposal, actor="ana", key=keys["bo"]).reasons[0]
    assert "not a registered" in journal.approve(proposal, actor="eve", key=keys["eve"]).reasons[0]
    assert journal.approve(proposal, key=keys["bo"]).state == "done"
    (witness,) = journal.proposal(proposal).witnesses
    assert (witness.actor, witness.signed) == ("bo", True)
    assert verify(journal).problems == []


def test_changing_the_keys_needs_a_holders_signature(journal, keys):
    assert not journal.add_witness("eve", keys["eve"].public_key, actor="ana")
    assert not journal.add_witness("eve", keys["eve"].public_key, actor="eve", key=keys["eve"])
    assert not journal.revoke_witness("bo", actor="ana")
    assert (
        "already bo's"
        in journal.add_witness("cy", keys["bo"].public_key, key=keys["bo"]).reasons[0]
    )
    assert [key.name for key in journal.witnesses()] == ["ana", "bo"]


def test_a_revoked_key_signs_nothing_more_and_what_it_signed_stays_valid(journal, keys):
    journal.approve(closing(journal), key=keys["bo"])
    assert journal.revoke_witness("bo", key=keys["ana"])
    replay(journal, rebuild=True)
    assert not journal.approve(closing(journal, "2"), actor="bo", key=keys["bo"])
    assert "no key would be left" in journal.revoke_witness("ana", key=keys["ana"]).reasons[0]
    assert verify(journal).problems == []


def test_a_person_may_hold_several_keys_and_give_them_all_up(journal, keys):
    journal.add_witness("ana", keys["eve"].public_key, key=keys["ana"])
    assert journal.revoke_witness("ana", key=keys["ana"])
    assert [key.name for key in journal.witnesses()] == ["bo"]
    assert verify(journal).problems == []


def test_approvals_from_before_the_first_key_stay_valid(journal):
    journal.approve(closing(journal))
    journal.add_witness("ana", keygen("ana"))
    assert verify(journal).ok


def forge_copy(journal, event, stream=None, **changed):
    body = {key: value for key, value in (event.details | changed).items() if value != "gone"}
    forge(journal, stream or event.stream, event.kind, body, event.actor, event.at)
    return verify(journal).problems[0].problem


@pytest.mark.parametrize(
    ("changed", "why"), [({}, "not valid for it"), ({"signature": "gone"}, "not signed")]
)
def test_a_signature_is_good_for_one_proposal(journal, keys, changed, why):
    first, second = closing(journal, "1"), closing(journal, "2")
    journal.approve(first, key=keys["ana"])
    with engine_of(journal).read() as session:
        subject = session.head(f"proposal/{second}").hash.hex()
    approval = journal.history(f"proposal/{first}")[-1]
    assert why in forge_copy(journal, approval, f"proposal/{second}", subject=subject, **changed)


def test_a_signature_is_good_for_one_journal(journal, keys):
    with Journal(":memory:") as other:
        other.add_witness("ana", keys["ana"].public_key)
        assert "not valid for it" in forge_copy(other, journal.history("witnesses")[1])


def test_a_signed_registration_cannot_be_played_again_after_its_revocation(journal, keys):
    journal.revoke_witness("bo", key=keys["ana"])
    assert "not valid for it" in forge_copy(journal, journal.history("witnesses")[1])


def test_an_unsigned_key_slipped_in_is_found(journal, keys):
    body = {"name": "eve", "public_key": keys["eve"].public_key}
    forge(journal, "witnesses", "witness-added", body, "eve")
    assert "not signed" in verify(journal).problems[0].problem


def test_the_wrong_kind_of_key_file_is_named(journal, tmp_path):
    other = keygen("other", kind="ecdsa")
    keygen("locked", "open sesame")
    (tmp_path / "words").write_text("hello")
    for path, passphrase, message in [
        ("other", None, "not an Ed25519"),
        ("locked.pub", None, "is a public key"),
        ("locked", None, "needs its passphrase"),
        ("locked", "wrong", "does not open"),
        ("words", None, "not an OpenSSH private key"),
        ("missing", None, "cannot read"),
    ]:
        with pytest.raises(BadInput, match=message):
            SigningKey(path, passphrase)
    private = (tmp_path / "locked").read_text()
    for line, message in [
        (other, "not an Ed25519"),
        (private, "private key"),
        ("x", "not an OpenSSH"),
    ]:
        with pytest.raises(BadInput, match=message):
            journal.add_witness("ana", line)


def test_the_command_line_asks_for_the_passphrase_and_shows_ssh_fingerprints(cli, journal):
    keygen("ana", "open sesame")
    assert cli("witness", "add", "ana", "ana.pub", "--at", "2025-01-01").code == 0
    listed = subprocess.run(["ssh-keygen", "-lf", "ana.pub"], capture_output=True, text=True)
    assert listed.stdout.split()[1] in cli("witness", "list").out
    proposal = closing(journal)
    assert cli("approve", proposal).code == 1
    terminal = Terminal("approve", proposal, "--key-file", "ana")
    assert terminal.expect("Passphrase for ana: ").send("open sesame\n").finish() == 0
    assert "sesame" not in terminal.screen
    assert "(signed)" in cli("log", "backlog/1").out
    assert cli("revert", proposal, "--json").json["outcome"] == "proposed"
    assert cli("witness", "revoke", "nobody").code == 2
