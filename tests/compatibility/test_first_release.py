"""The first release's own code, from git, on a journal that it shares with this one."""

import subprocess
import sys
from enum import Enum

import pytest
from attrs import frozen
from support import EXPENSE, ROOT

from inner_os import Journal, audit
from inner_os.machine import machine

COMMIT = "3f53e93"
SERVER = """
import sys
sys.meta_path = [each for each in sys.meta_path if "editable" not in repr(each).lower()]
from inner_os import *
from inner_os import audit
import inner_os.journal.session
for line in sys.stdin:
    try:
        print(repr(eval(line)), flush=True)
    except InnerOSError as error:
        print(repr(str(error)), flush=True)
"""


class Status(Enum):
    NEW = "new"


@frozen
class Touch:
    pass


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", ROOT, "archive", "-o", folder / "all.tar", COMMIT]
    if subprocess.run(archive, capture_output=True).returncode:
        pytest.skip("this checkout has no history")
    subprocess.run(["tar", "-xf", "all.tar"], cwd=folder, check=True)
    return folder


@pytest.fixture
def first(source, location):
    """Evaluates a line in a process of the first release, in which `j` is the open journal."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=source, **pipes) as process:

        def run(line):
            print(line, file=process.stdin, flush=True)
            return eval(process.stdout.readline())

        assert run(f"bool(j := Journal({location!r}))")
        yield run


def test_both_releases_write_one_journal_and_each_verifies_it(first, location):
    assert first(f"j.define({str(EXPENSE)!r}).version") == 1
    first("j.submit('expense/1', 'submit', {'amount': 500}, key='k', actor='ana').state")
    with Journal(location) as journal:
        assert journal.submit("expense/1", "submit", {"amount": 500}, key="k", actor="ana").repeat
        assert [event.kind for event in journal.events(after=3)] == []
        proposal = journal.submit("expense/1", "accept", actor="ana").proposal
        assert first(f"j.approve({proposal!r}, actor='bo').state") == "accepted"
        proposal = first("j.propose('expense/1', 'pay').proposal")
        assert journal.approve(proposal, actor="bo", note="$1").state == "paid"
        journal.submit("stage/ana", "log", {"note": "Z"})
        journal.submit("fatigue/ana", "preflight", {"mode": "GREEN"})
        assert first("j.submit('stage/ana', 'log').version") == 2
    with Journal(location) as journal:
        assert journal.erase("ana")
        assert [event.kind for event in journal.history("journal")] == ["created", "release"]
        assert audit.verify(journal).problems == []
    assert first("[each.problem for each in audit.verify(j).problems]") == []


def test_format_2_shuts_the_first_release_out_even_where_it_is_open(first, location, tmp_path):
    versioned = machine("m", Status.NEW, Touch(), version=2).on(Touch, Status.NEW, None)
    with Journal(location) as journal, Journal(location) as other:
        with pytest.raises(ZeroDivisionError), journal.transaction():
            journal.define(versioned)
            raise ZeroDivisionError
        assert first("j.note('notes:n', 'before').position") == 2
        journal.define(versioned)
        assert "upgrade" in first("j.note('notes:n', 'after').position")
        assert "newer format 2" in first(f"bool(Journal({location!r}))")
        other.note("notes:n", "ours")
        assert [each.details["type"] for each in other.history("notes:n")] == ["before", "ours"]
        audit.export(journal, exported := str(tmp_path / "all.jsonl"))
    assert "newer format 2" in first(f"audit.restore(Journal(':memory:'), {exported!r}).ok")
    with Journal("copy.db") as copy:
        assert audit.restore(copy, exported).ok
    assert "newer format 2" in first(f"bool(Journal({str(tmp_path / 'copy.db')!r}))")
