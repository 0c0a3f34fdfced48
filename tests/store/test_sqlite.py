import hashlib
import json
import resource
import sqlite3
from contextlib import closing

import pytest
from support import EXPENSE, sql

from inner_os import BadInput, Journal, StoreError
from inner_os.audit import replay, verify
from inner_os.journal.journal import engine_of


@pytest.fixture
def filled(db):
    with Journal(db) as journal:
        journal.define(EXPENSE)
        journal.submit("expense/é", "submit", {"amount": "1.50"}, actor="ana", key="k")
        journal.submit("expense/é", "accept")
    return db


def test_the_stored_format_is_the_documented_one(filled):
    heads = {}
    rows = sql(filled, "SELECT * FROM stored_events ORDER BY position")
    for position, stream, sequence, kind, body, digest in rows:
        header = f"{position}\n{stream}\n{sequence}\n{kind}\n".encode()
        heads[stream] = hashlib.sha256(heads.get(stream, bytes(32)) + header + body).digest()
        assert digest == heads[stream]
    assert [row[3] for row in rows] == ["created", "defined", "applied", "applied"]
    body = json.loads(rows[2][4])
    assert body | {"at": None, "recorded": None} == {
        "actor": "ana",
        "at": None,
        "recorded": None,
        "key": "k",
        "version": 1,
        "trigger": "submit",
        "args": {"amount": {"$decimal": "1.50"}},
        "transition": 1,
        "from": "draft",
        "to": "submitted",
        "changes": {"amount": {"$decimal": "1.50"}, "purpose": None},
    }


def test_commits_are_durable(filled):
    with Journal(filled) as journal, engine_of(journal).write() as session:
        assert session.db._run("PRAGMA journal_mode") == [("wal",)]
        assert session.db._run("PRAGMA synchronous") == [(2,)]
        assert session.db._run("PRAGMA fullfsync") == [(1,)]


def test_a_dump_and_restore_keeps_everything(filled, tmp_path):
    with closing(sqlite3.connect(filled)) as old, closing(sqlite3.connect("new.db")) as new:
        new.executescript("\n".join(old.iterdump()))
    with Journal("new.db") as journal:
        assert journal.submit("expense/é", "pay")
        assert verify(journal).ok
    assert sql("new.db", "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("kind", ["text", "one byte", "delete", "wal", "eventsourcing"])
def test_someone_elses_file_is_refused_and_left_untouched(tmp_path, kind):
    folder = tmp_path / "theirs"
    folder.mkdir()
    path = folder / "their.db"
    if kind in ("text", "one byte"):
        path.write_text("x" if kind == "one byte" else "words " * 999)
    else:
        sql(path, f"PRAGMA journal_mode = {'wal' if kind == 'wal' else 'delete'}")
        sql(path, f"CREATE TABLE {'stored_events' if kind == 'eventsourcing' else 'users'} (x)")
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(StoreError, match="not an Inner OS journal"):
        Journal(path)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_newer_format_is_refused(filled):
    sql(filled, "UPDATE inner_os_format SET version = 99")
    with pytest.raises(StoreError, match="newer format 99"):
        Journal(filled)


def test_a_truncated_file_is_a_store_error(filled):
    filled.write_bytes(filled.read_bytes()[:6000])
    with pytest.raises(StoreError, match="damaged"), Journal(filled) as journal:
        journal.state("expense/é")


@pytest.mark.parametrize(
    "where", ["", ":memroy:", "sqlite:///a.db", "postgress://u:secret@h/d", None]
)
def test_a_misspelt_location_is_an_error_and_no_store(tmp_path, where):
    with pytest.raises(BadInput) as caught:
        Journal(where)
    assert "secret" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_folder_or_journal_is_an_error(tmp_path):
    with pytest.raises(StoreError, match="folder does not exist"):
        Journal("nowhere/app.db")
    with pytest.raises(StoreError, match="no journal at"):
        Journal("app.db", create=False)
    assert list(tmp_path.iterdir()) == []


def test_an_odd_file_name_is_just_a_name(tmp_path):
    with Journal("a?mode=memory#%20 b.db") as journal:
        journal.define(EXPENSE)
    assert len(sql(tmp_path / "a?mode=memory#%20 b.db", "SELECT * FROM stored_events")) == 2


def test_a_closed_journal_says_so(db):
    journal = Journal(db)
    journal.close()
    with pytest.raises(StoreError, match="closed"):
        journal.machines()


def test_dropped_projections_are_rebuilt_from_the_events_alone(filled):
    for table in ("streams", "proposals", "idempotency_keys"):
        sql(filled, f"DROP TABLE {table}")
    with Journal(filled) as journal:
        with pytest.raises(StoreError, match="replay --rebuild"):
            journal.state("expense/é")
        assert not verify(journal).ok
        assert replay(journal, rebuild=True).repaired
        assert journal.submit(
            "expense/é", "submit", {"amount": "1.50"}, actor="ana", key="k"
        ).repeat
        assert verify(journal).ok


def test_a_lost_state_row_cannot_fork_a_stream(filled):
    sql(filled, "DELETE FROM streams WHERE stream = 'expense/é'")
    with Journal(filled) as journal, pytest.raises(StoreError, match="replay --rebuild"):
        journal.submit("expense/é", "decline")


def test_a_full_disk_stores_nothing_of_a_transaction_even_if_the_error_is_caught(filled):
    with Journal(filled) as journal:
        with engine_of(journal).write() as session:
            session.db._run("PRAGMA max_page_count = 20")
        with pytest.raises(StoreError), journal.transaction():
            journal.note("notes:n", "before")
            with pytest.raises(StoreError, match="full"):
                journal.note("notes:n", "big", {"text": "x" * 500_000})
            journal.note("notes:n", "after")
        assert verify(journal).events == 4


def test_the_log_shrinks_after_a_long_read(db):
    with Journal(db) as journal, Journal(db) as auditor:
        journal.note("notes:n", "first")
        with engine_of(auditor).read() as session:
            session.db.last_position()
            for _ in range(40):
                journal.note("notes:n", "big", {"text": "x" * 500_000})
        log = db.with_name(f"{db.name}-wal")
        assert log.stat().st_size > 20_000_000
        for _ in range(2):
            journal.note("notes:n", "small")
        assert log.stat().st_size <= 8 * 2**20


def test_a_transaction_that_sqlite_undoes_in_a_read_stores_nothing_after_it(db):
    """To make room for a page that it reads, SQLite writes another, and the disk is full."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Journal(db) as journal:
        journal.define(EXPENSE)
        journal.note("notes:old", "long", {"text": "x" * 200_000})
        with pytest.raises(StoreError, match="gave this transaction up"), journal.transaction():
            with engine_of(journal).read() as session:
                session.db._run("PRAGMA cache_size = 20")
            journal.note("notes:new", "long", {"text": "x" * 200_000})
            journal.machines()
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
            try:
                with pytest.raises(StoreError, match="disk"):
                    journal.history("notes:old")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            journal.submit("expense/1", "submit", {"amount": 5})
        assert journal.instances("expense") == [] and verify(journal).ok
