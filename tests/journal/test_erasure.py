import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import Terminal, forge, make, sql, step

from inner_os import BadInput, Conflict, Journal, NotFound, StoreError
from inner_os.audit import replay, verify
from inner_os.intake import import_log
from inner_os.journal.journal import engine_of
from inner_os.store import protocol

ID, SECRET = "user_marmalade", "cannot sleep"


def diary(states=("calm", "worried"), **more):
    steps = [
        step("write", "*", None, set={"text": "cmd.text"}),
        step("worry", *states, approval={"self": True}),
    ]
    settings = {"data": {"text": ""}, "commands": {"write": {"text": "str"}}, "revertible": True}
    return make(steps, states, name="diary", personal=True, **settings | more)


def fill(journal, person=ID, text=SECRET):
    """Something of every kind about a person, with them as the actor."""
    journal.define(diary(), actor="admin")
    stream, who = f"diary/{person}", {"actor": person}
    journal.submit(stream, "write", {"text": text}, key=f"{person} {text}", **who)
    journal.note(stream, "task", {"text": text}, **who)
    approved = journal.propose(stream, "worry", why=text, **who).proposal
    journal.approve(approved, note=text, **who)
    return journal.revert(approved, why=text, **who).proposal


def files(db):
    return b"".join(path.read_bytes() for path in db.parent.glob(f"{db.name}*"))


def test_a_personal_machine_works_like_any_other(journal):
    pending = fill(journal)
    assert journal.state(f"diary/{ID}").data == {"text": SECRET}
    assert journal.state(f"diary/{ID}", version=1).state == "calm"
    assert (journal.counts("diary"), journal.people()) == ({"worried": 1}, [ID])
    assert [each.stream for each in journal.instances("diary", "worried")] == [f"diary/{ID}"]
    assert [(each.id, each.stream) for each in journal.pending()] == [(pending, f"diary/{ID}")]
    kinds = ["applied", "note", "proposed", "approved", "applied", "proposed"]
    assert [event.kind for event in journal.history(f"diary/{ID}")] == kinds
    assert verify(journal).problems == []
    rebuilt = replay(journal, "diary", rebuild=True)
    assert (rebuilt.instances, rebuilt.repaired) == (1, [])
    again = {"actor": ID, "key": f"{ID} {SECRET}"}
    assert journal.submit(f"diary/{ID}", "write", {"text": SECRET}, **again).repeat
    with pytest.raises(Conflict):
        journal.submit("backlog/1", "add", **again)
    assert journal.approve(pending, actor=ID).state == "calm"


def test_renames_and_imports_reach_personal_instances(journal, tmp_path):
    journal.define(diary())
    (tmp_path / "log.csv").write_text(f"case,activity,text\n{ID},write,{SECRET}\n")
    assert [import_log(journal, "diary", "log.csv").applied for _ in range(2)] == [1, 0]
    assert ID in journal.define(diary(("easy", "worried"))).reasons[0]
    journal.approve(journal.define(diary(("easy", "worried"), renamed={"calm": "easy"})).proposal)
    assert journal.state(f"diary/{ID}").state == "easy"
    assert verify(journal).problems == []


def test_only_the_key_table_names_the_person_even_before_erasure(db):
    with Journal(db) as journal:
        fill(journal)
    with closing(sqlite3.connect(db)) as database:
        tables = [
            name
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
    held = {table: repr(sql(db, f"SELECT * FROM {table}")) for table in tables}
    assert [table for table, rows in held.items() if ID in rows] == ["person_keys"]
    assert "worried" not in held["streams"]
    assert SECRET.encode() not in files(db)


def test_an_erased_person_is_unknown_and_others_are_untouched(journal):
    pending = fill(journal)
    fill(journal, "other", "fine")
    others = journal.history("diary/other")
    assert journal.erase(ID, actor=ID) is True
    for read in (journal.state, journal.history):
        with pytest.raises(NotFound):
            read(f"diary/{ID}")
    with pytest.raises(NotFound):
        journal.approve(pending)
    assert (journal.people(), len(journal.pending())) == (["other"], 1)
    assert journal.history("diary/other") == others
    events = list(journal.events())
    assert ID not in repr(events)
    assert (events[-1].kind, events[-1].actor) == ("erased", "self")
    assert verify(journal).problems == []
    assert replay(journal, rebuild=True).repaired == []
    assert journal.erase(ID) is False
    assert list(journal.events()) == events


def test_the_same_id_may_start_again_with_nothing_of_before(journal):
    fill(journal)
    journal.erase(ID)
    fill(journal)
    assert journal.state(f"diary/{ID}").version == 2
    assert verify(journal).problems == []


def test_no_id_text_or_key_is_left_in_the_files_while_another_process_has_them_open(db):
    people = [f"user_{random.Random(n).getrandbits(64):016x}" for n in range(300)]
    with Journal(db) as journal:
        fill(journal)
        with journal.transaction():
            for person in people:
                journal.submit(f"diary/{person}", "write", {"text": SECRET}, actor=person)
        holder = (
            "import sys, inner_os; j = inner_os.Journal(sys.argv[1]); print(j.people()[0]); input()"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-uc", holder, db], **pipes) as other:
            other.stdout.readline()
            keys = dict(sql(db, "SELECT id, key FROM person_keys"))
            going = [ID, *people[::3]]
            for person in going:
                assert journal.erase(person, actor=person)
            # From another process: closing the file in this one would drop SQLite's locks.
            left = subprocess.run(
                ["cat", *db.parent.glob("journal.db*")], capture_output=True
            ).stdout
            other.communicate(b"\n")
    assert [
        p for p in going if p.encode() in left or keys[p][:16] in left or keys[p][-16:] in left
    ] == []
    assert SECRET.encode() not in left
    assert keys[people[1]] in left


def test_an_erasure_that_a_reader_holds_up_is_not_reported_as_done(db, monkeypatch):
    monkeypatch.setattr(protocol, "READER_WAIT_SECONDS", 0.05)
    with Journal(db) as journal, closing(sqlite3.connect(db, isolation_level=None)) as reader:
        fill(journal)
        reader.execute("BEGIN").execute("SELECT * FROM person_keys").fetchall()
        with pytest.raises(StoreError, match="not complete"):
            journal.erase(ID)
        reader.execute("COMMIT")
        assert journal.erase(ID) is False
        assert ID.encode() not in files(db)


def test_erasing_is_not_part_of_a_transaction(journal):
    with pytest.raises(BadInput, match="transaction"), journal.transaction():
        journal.erase(ID)


def test_a_command_that_stores_nothing_makes_no_key(journal):
    journal.define(diary())
    with pytest.raises(ZeroDivisionError), journal.transaction():
        journal.submit(f"diary/{ID}", "write", {"text": SECRET})
        raise ZeroDivisionError
    assert not journal.submit(f"diary/{ID}", "worry", at="2999-01-01")
    assert journal.people() == []


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("DELETE FROM person_keys", "key is missing"),
        ("UPDATE person_keys SET key = randomblob(64)", "does not open"),
        ("UPDATE person_keys SET key = 5", "does not open"),
        ("UPDATE person_keys SET id = 'someone else'", "does not open"),
    ],
)
def test_a_key_that_is_missing_or_changed_without_an_erasure_is_found(db, change, why):
    with Journal(db) as journal:
        fill(journal)
        sql(db, change)
        first = verify(journal).problems[0]
    assert (first.position, why in first.problem) == (3, True)


def test_a_key_that_outlives_its_erasure_is_found(db):
    with Journal(db) as journal:
        fill(journal)
        (row,) = sql(db, "SELECT * FROM person_keys")
        journal.erase(ID)
        sql(db, "INSERT INTO person_keys VALUES (?, ?, ?)", *row)
        assert "still there" in verify(journal).problems[0].problem


def test_a_personal_event_in_the_clear_is_found(db):
    with Journal(db) as journal:
        journal.define(diary())
        forge(journal, f"diary/{ID}", "note", {"type": "t", "data": {}}, ID)
        assert "not encrypted" in verify(journal).problems[0].problem


def test_erase_asks_first(cli, journal):
    fill(journal)
    assert cli("erase", ID).code == 2
    assert Terminal("erase", ID).expect("cannot be undone").send("\n").finish() == 0
    assert journal.people() == [ID]
    assert Terminal("erase", ID).expect("cannot be undone").send("y\n").finish() == 0
    assert journal.people() == []
    again = cli("erase", ID, "--yes", "--at", "2025-01-01", "--json")
    assert (again.code, again.json) == (0, {"erased": False})
    assert "key is gone" in cli("log").out


def test_a_late_note_does_not_bring_an_erased_person_back(journal):
    fill(journal)
    journal.erase(ID)
    with pytest.raises(NotFound):
        journal.note(f"diary/{ID}", "task")
    assert journal.people() == []


def test_erasing_with_no_journal_is_an_error_only_if_one_was_named(cli, monkeypatch):
    assert cli("erase", ID, "--yes").code == 4
    monkeypatch.delenv("INNER_OS_DB")
    assert cli("erase", ID, "--yes", "--json").json == {"erased": False}


def test_an_unknown_id_takes_no_lock_and_no_scrub(journal, location, monkeypatch):
    fill(journal)
    journal.erase(ID)
    monkeypatch.setattr("inner_os.store.lock.WAIT_SECONDS", 0.05)
    with Journal(location) as other, journal.transaction():
        monkeypatch.setattr(type(engine_of(other).store), "scrub", lambda _: pytest.fail("scrub"))
        assert (other.erase("nobody"), other.erase(ID)) == (False, False)


def test_others_write_while_an_erasure_waits_for_a_reader(db):
    with Journal(db) as journal, closing(sqlite3.connect(db, isolation_level=None)) as reader:
        fill(journal)
        reader.execute("BEGIN").execute("SELECT * FROM person_keys").fetchall()
        with ThreadPoolExecutor(1) as pool:
            erasing = pool.submit(journal.erase, ID)
            while journal.people():
                time.sleep(0.01)
            time.sleep(0.1)
            journal.note("notes:n", "meanwhile")
            reader.execute("COMMIT")
            assert erasing.result() is True


def test_erase_names_what_it_cannot_reach(cli, expenses):
    fill(expenses, "sam")
    expenses.submit("expense/Sam", "submit", {"amount": 5}, actor="bo")
    expenses.submit("expense/1", "submit", {"amount": 5}, actor="sam")
    expenses.propose("expense/1", "decline", actor="SAM")
    expenses.submit("diary/bo", "write", {"text": "lunch with Sam."}, actor="bo")
    expenses.note("notes:n", "n", {"text": "the same sample"}, actor="bo")
    ran = cli("erase", "sam", "--yes")
    assert "can be read any more" not in ran.out
    assert "expense has them as the actor (2 events" in ran.out
    found = cli("erase", "sam", "--yes", "--json").json["remains"]
    assert [(each["where"], each["how"], each["events"]) for each in found] == [
        ("expense/Sam", "instance", 1),
        ("expense", "actor", 2),
        ("diary", "text", 1),
    ]
