import os
import time

import pytest
from support import EXPENSE, Ran

from inner_os import Journal
from inner_os.cli.main import run


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch, set_zone):
    """No test sees the user's journal, settings or time zone."""
    for name in [name for name in os.environ if name.startswith(("INNER_OS_", "CLERK_"))]:
        if name != "INNER_OS_SHARED":
            monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home" / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home" / "config"))
    monkeypatch.chdir(tmp_path)
    set_zone("UTC")


@pytest.fixture
def set_zone(monkeypatch):
    def set_local_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    return set_local_zone


@pytest.fixture
def db(tmp_path):
    """The path of an SQLite journal, for tests about the file itself."""
    return tmp_path / "journal.db"


@pytest.fixture
def location(db):
    """Where the journal is, for tests that hold on any store."""
    return str(db)


@pytest.fixture
def journal(location):
    with Journal(location) as opened:
        yield opened


@pytest.fixture
def expenses(journal):
    journal.define(EXPENSE, actor="ana")
    return journal


@pytest.fixture
def cli(location, monkeypatch, capsys):
    """Run a command in this process, as ana, on the same journal as the `journal` fixture."""
    monkeypatch.setenv("INNER_OS_DB", location)
    monkeypatch.setenv("INNER_OS_ACTOR", "ana")
    monkeypatch.setenv("INNER_OS_DEBUG", "1")

    def invoke(*args):
        capsys.readouterr()
        code = run([str(arg) for arg in args])
        return Ran(code, *capsys.readouterr())

    return invoke
