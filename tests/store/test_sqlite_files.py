"""A journal's files may be linked, deleted or read-only. No write is acknowledged and then lost."""

import multiprocessing
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import EXPENSE

from inner_os import Journal, Projection, StoreError
from inner_os.audit import checkpoint, export, replay, verify

FORK = multiprocessing.get_context("fork")
NOBODY = 65534


@pytest.fixture
def books(db):
    with Journal(db) as journal:
        journal.define(EXPENSE)
        journal.submit("expense/1", "decline")
        yield journal


def test_no_name_of_a_hard_linked_journal_takes_a_write(books, db):
    os.link(db, "other.db")
    for opened in (lambda: books, lambda: Journal("other.db"), lambda: Journal(db)):
        with pytest.raises(StoreError, match="hard links"):
            opened().note("notes:n", "lost")
    assert Journal(db).state("expense/1").state == "declined"
    os.unlink("other.db")
    assert books.note("notes:n", "kept").position == 4


def test_a_symbolic_link_is_the_same_journal(books, db):
    os.symlink(db, "other.db")
    with Journal("other.db") as other:
        other.submit("expense/2", "decline")
    assert books.counts("expense") == {"declined": 2}


@pytest.mark.parametrize("gone", [[""], ["-wal"], ["-shm"], ["", "-wal", "-shm", "-lock"]])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_journal_whose_files_went_acknowledges_nothing(books, db, gone, replaced):
    for suffix in gone:
        os.unlink(f"{db}{suffix}")
        if replaced:
            Path(f"{db}{suffix}").touch()
    with pytest.raises(StoreError, match="deleted, moved or replaced"):
        books.submit("expense/2", "decline")
    assert export(books, "rescued.jsonl").size == 3


def test_files_deleted_within_a_transaction_fail_it(books, db):
    with pytest.raises(StoreError, match="deleted"), books.transaction():
        books.submit("expense/2", "decline")
        db.unlink()


@pytest.fixture
def folder():
    """Not under pytest's own, which is closed to other users."""
    made = Path(tempfile.mkdtemp())
    yield made
    made.chmod(0o700)
    shutil.rmtree(made)


def as_an_auditor(work):
    """What `work` gives in a process that file permissions apply to."""
    reader, writer = FORK.Pipe()

    def run():
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        try:
            writer.send(work())
        except StoreError as error:
            writer.send(str(error))

    process = FORK.Process(target=run)
    process.start()
    process.join()
    assert process.exitcode == 0
    return reader.recv()


def read_everything(path):
    with Journal(path) as journal:
        counted = journal.project(Projection("count", 0, lambda count, _: count + 1))
        sizes = verify(journal).events, replay(journal).events, checkpoint(journal).size, counted
        return sizes, verify(journal).ok, journal.state("expense/1").state


@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
@pytest.mark.parametrize("copied", [[""], ["", "-wal"], ["", "-wal", "-shm"]])
def test_a_read_only_copy_is_read_whole_and_left_as_it_was(books, db, folder, folder_mode, copied):
    copy = folder / "copy.db"
    # Also loads every module that the auditor, who cannot read this checkout, will need.
    read_everything(db)
    if copied == [""]:
        books.close()
    for suffix in copied:
        # By another process: closing the file in this one would drop SQLite's locks.
        subprocess.run(["install", "-m", "444", f"{db}{suffix}", f"{copy}{suffix}"], check=True)
    folder.chmod(folder_mode)
    before = {file.name: file.read_bytes() for file in folder.iterdir()}

    assert as_an_auditor(lambda: read_everything(copy)) == ((3, 3, 3, 3), True, "declined")
    assert "no permission to write" in as_an_auditor(lambda: Journal(copy).note("notes:n", "no"))
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_read_only_reader_that_a_writer_overtakes_says_so(books, db, folder):
    read_everything(db)
    books.close()
    copy = Path(shutil.copy(db, folder))
    copy.chmod(0o666)
    folder.chmod(0o555)

    def overtaken():
        return verify(Journal(copy), progress=lambda *_: os.utime(copy))

    assert "was written to while it was read" in as_an_auditor(overtaken)
