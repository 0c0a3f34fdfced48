"""No user's note damages Inner OS's own records, or passes for one."""

from hashlib import sha256

import pytest
from support import forge, make, step

from inner_os import BadInput
from inner_os.attend.handoffs import past_handoffs
from inner_os.decider.notes import RESERVED
from inner_os.loop import add_insight, chronicle, start_mode
from inner_os.loop.record import declared
from inner_os.web import tokens

OWN = [(stream, kind) for stream, kinds in RESERVED.items() for kind in kinds]
TOKEN = {"id": "t1", "actor": "eve", "role": "approve", "sha256": sha256(b"open").hexdigest()}


@pytest.mark.parametrize(("stream", "kind"), OWN)
def test_a_reserved_type_is_refused_and_any_other_is_stored(journal, stream, kind):
    with pytest.raises(BadInput, match="own records"):
        journal.note(stream, kind, TOKEN)
    assert journal.note(stream, "mine", TOKEN).details["type"] == "mine"
    assert journal.note("notes:mine", kind, TOKEN).stream == "notes:mine"
    assert tokens.recognise(journal, "open") is None


def test_a_note_on_an_instance_cannot_pass_for_a_models_judgment(expenses):
    with pytest.raises(BadInput, match="own records"):
        expenses.note("expense/1", "judgment", {"use": "suggest", "rung": "parsed"})


@pytest.mark.parametrize(
    "data",
    [{}, dict.fromkeys([*TOKEN, "streams", "mode", "head", "text", "failed_commands"], 7)],
)
def test_what_the_first_release_let_users_write_there_does_no_harm(journal, data):
    token, secret = tokens.issue(journal, "ana", "approve")
    start_mode(journal, "build")
    for stream, kind in OWN:
        for each in (kind, "mine"):
            forge(journal, stream, "note", {"type": each, "data": data})
    forge(journal, tokens.STREAM, "note", {"type": "token-issued", "data": TOKEN | {"sha256": "é"}})
    add_insight(journal, "kept")
    assert (tokens.recognise(journal, secret), tokens.recognise(journal, "open")) == (token, None)
    assert [each.text for each in chronicle(journal).insights] == ["kept"]
    assert (declared(journal), past_handoffs(journal)) == (set(), [])


def test_a_note_cannot_displace_a_definition(expenses):
    with pytest.raises(BadInput):
        expenses.note("definition:expense", "remark")
    assert expenses.submit("expense/1", "decline").state == "declined"


def test_a_transitions_note_cannot_pass_for_a_models_judgment(journal):
    note = {"type": "judgment", "data": {"use": "'suggest'", "rung": "'parsed'"}}
    journal.define(make([step("go", "a", "b", notes=[note])], ["a", "b"]))
    assert "own records" in journal.submit("m/1", "go").reasons[0]
