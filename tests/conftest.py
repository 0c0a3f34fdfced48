import os
import signal
import time
from datetime import timedelta

import pytest
from postgres import Cluster
from support import BOOKING, EXPENSE, REFUND, SHOW, Clock, Ran, assert_sound, group

from inner_os import Journal
from inner_os.cli.main import run
from inner_os.journal import clock


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, which the tested programs would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch, set_zone):
    """No test sees the user's journal, settings or time zone."""
    for name in [name for name in os.environ if name.startswith(("INNER_OS_", "CLERK_", "PG"))]:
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


@pytest.fixture(scope="session")
def cluster():
    """One server for each process of the run, started when first needed."""
    with Cluster() as started:
        yield started


def pytest_generate_tests(metafunc):
    # A test that also takes `db` is about the SQLite file.
    chosen = any(
        mark.args[0] == "store" for mark in metafunc.definition.iter_markers("parametrize")
    )
    if "location" in metafunc.fixturenames and "db" not in metafunc.fixturenames and not chosen:
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def store(request):
    """The kind of store that `location` is on."""
    return getattr(request, "param", "sqlite")


@pytest.fixture
def location(store, request):
    """Where the journal is. A test that takes this runs once on each store."""
    if store == "postgres":
        return request.getfixturevalue("cluster").new_location()
    return str(request.getfixturevalue("db"))


@pytest.fixture
def journal(location):
    with Journal(location) as opened:
        yield opened


@pytest.fixture
def expenses(journal):
    journal.define(EXPENSE, actor="ana")
    return journal


@pytest.fixture
def audited(journal):
    """A journal that must still be sound when the test ends."""
    yield journal
    assert_sound(journal)


@pytest.fixture
def orders(audited):
    """examples/refund.yaml, with ana, bo and cy in finance, and order/1 paid with 900."""
    group(audited, "finance", "ana", "bo", "cy")
    audited.define(REFUND)
    audited.submit("order/1", "pay", {"total": 900}, actor="sam")
    return audited


@pytest.fixture
def time_now():
    return Clock()


@pytest.fixture
def timed(location, time_now):
    """A journal on the clock `time_now`, that must still be sound when the test ends."""
    with Journal(location, clock=time_now) as opened:
        yield opened
        assert_sound(opened)


@pytest.fixture
def box_office(timed):
    """examples/booking.yaml and show.yaml. booking/1 holds 2 of show/opera's 10 seats."""
    timed.define(SHOW)
    timed.define(BOOKING)
    timed.submit("show/opera", "release", {"seats": 10})
    timed.submit("booking/1", "hold", {"show": "opera", "seats": 2}, actor="ana")
    return timed


@pytest.fixture
def wait(monkeypatch):
    """Moves the journal's clock on."""

    def move(**span):
        before = clock.now
        monkeypatch.setattr(clock, "now", lambda: before() + timedelta(**span))

    return move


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
