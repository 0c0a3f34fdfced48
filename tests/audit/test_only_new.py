"""`verify --checkpoint FILE --only-new`."""

import json
from pathlib import Path

import pytest
from attrs import evolve
from support import EXPENSE, forge, make, passed, rewrite, sql, step

from inner_os import BadInput, Journal
from inner_os.audit import Checkpoint, checkpoint, verify
from inner_os.journal import session


def only_new(journal, kept):
    return verify(journal, checkpoint=kept, only_new=True)


def problems(journal, kept):
    return [(each.position, each.problem) for each in only_new(journal, kept).problems]


def claim(journal, number, amount=500, **more):
    args = {"amount": amount}
    return journal.submit(f"expense/{number}", "submit", args, actor="ana", **more)


def accepted(**more):
    body = {"trigger": "accept", "args": {}, "transition": 3, "from": "submitted", "to": "accepted"}
    return body | {"changes": {}, "version": 2} | more


def test_what_is_read_follows_the_new_events(expenses, monkeypatch):
    decoded, real = [], session.decode
    monkeypatch.setattr(session, "decode", lambda rows, keys: noted(real(rows, keys)))

    def noted(records):
        decoded.extend(record.stream for record in records)
        return records

    for number in range(30):
        claim(expenses, number)
    asked = expenses.submit("expense/7", "accept", actor="ana")
    kept = checkpoint(expenses)
    passed(expenses, asked, "bo")
    claim(expenses, 30)
    decoded.clear()
    result = only_new(expenses, kept)
    assert (result.ok, result.events) == (True, 3)
    assert {each for each in decoded if each.startswith("expense/")} == {"expense/7"}
    assert only_new(expenses, checkpoint(expenses)).events == 0


def test_a_forged_event_is_decided_again_on_the_trusted_ones(expenses):
    claim(expenses, 1)
    kept = checkpoint(expenses)
    position = forge(expenses, "expense/1", "applied", accepted())
    assert problems(expenses, kept) == [
        (position, "it lacks the approval that its definition demands")
    ]
    assert only_new(expenses, checkpoint(expenses)).ok


def test_a_key_from_before_cannot_be_used_again(db):
    with Journal(db) as journal:
        journal.define(EXPENSE)
        claim(journal, 1, key="k")
        kept = checkpoint(journal)
        claim(journal, 2, key="j")
        ((body,),) = sql(db, "SELECT state FROM stored_events WHERE position = 4")
        rewrite(db, 4, body.replace(b'"j"', b'"k"'))
        assert (4, "its idempotency key was already used") in problems(journal, kept)


@pytest.mark.parametrize("personal", [False, True])
def test_a_redefinition_is_held_to_instances_that_it_left_out(journal, personal):
    journal.define(make([step("go", "a", "b")], ["a", "b"], personal=personal))
    journal.submit("m/1", "go")
    kept = checkpoint(journal)
    renamed = make([step("go", "a", "x")], ["a", "x"], renamed={"b": "x"}, personal=personal)
    body = {"definition": renamed.definition, "version": 2}
    position = forge(journal, "definition:m", "defined", body)
    assert problems(journal, kept) == [(position, "it was not followed by its renamed event")]


@pytest.mark.parametrize(
    ("damage", "position"),
    [
        ("UPDATE stored_events SET state = REPLACE(state, '77', '78') WHERE position = 5", 5),
        ("DELETE FROM stored_events WHERE position = 5", 5),
        ("DELETE FROM stored_events WHERE position = 6", 6),
        ("DELETE FROM stored_events WHERE position > 3", 4),
        ("UPDATE streams SET state = 'paid' WHERE stream = 'expense/3'", 5),
        ("UPDATE stored_events SET hash = zeroblob(32) WHERE position = 4", 4),
    ],
)
@pytest.mark.parametrize("has_path", [True, False])
def test_damage_from_the_checkpoint_on_is_found(db, damage, position, has_path):
    with Journal(db) as journal:
        journal.define(EXPENSE)
        claim(journal, 1), claim(journal, 2)
        kept = checkpoint(journal)
        kept = kept if has_path else Checkpoint(kept.size, kept.root)
        claim(journal, 3, 77), claim(journal, 4)
        assert only_new(journal, kept).ok
        sql(db, damage)
        assert problems(journal, kept)[0][0] == position


@pytest.mark.parametrize("size", range(1, 9))
def test_another_journals_checkpoint_is_refused_at_any_size(size):
    with Journal(":memory:") as ours, Journal(":memory:") as other:
        for journal in (ours, other):
            for number in range(size):
                journal.note("notes:n", "remark", {"n": number})
        assert only_new(ours, checkpoint(ours)).ok
        for kept in (checkpoint(other), evolve(checkpoint(ours), path=())):
            assert "not those that the checkpoint covers" in problems(ours, kept)[0][1]


def test_on_the_command_line(expenses, cli):
    Path("kept.json").write_text(cli("checkpoint", "--json").out)
    claim(expenses, 1)
    asked = "verify", "--checkpoint", "kept.json", "--only-new"
    assert cli(*asked, "--json").json == {"ok": True, "events": 1, "problems": [], "warnings": []}
    assert "the 2 before them were trusted" in cli(*asked).out
    kept = json.loads(Path("kept.json").read_text())
    Path("kept.json").write_text(json.dumps(kept | {"path": ["xyz"]}))
    assert "is not a checkpoint" in cli(*asked).err
    del kept["path"]
    Path("kept.json").write_text(json.dumps(kept))
    old = cli(*asked)
    assert (old.code, "a new checkpoint is quicker" in old.out + old.err) == (0, True)
    assert "needs --checkpoint" in cli("verify", "--only-new").err
    with pytest.raises(BadInput, match="needs a checkpoint"):
        verify(expenses, only_new=True)
