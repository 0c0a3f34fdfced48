"""A project that only installs Inner OS has its fixtures."""

import subprocess
import sys
from pathlib import Path

from support import BOOKING, SHOW

THEIR_TESTS = f"""
import sys
from datetime import UTC, datetime, timedelta
import pytest

def test_little_is_loaded_until_a_fixture_is_used():
    ours = {{name for name in sys.modules if name.startswith("inner_os.")}}
    assert ours == {{"inner_os.errors", "inner_os.lazy", "inner_os.pytest_plugin"}}

def test_a_hold_lapses(journal, clock):
    clock.set("2030-01-01T00:00Z")
    journal.define({str(SHOW)!r})
    journal.define({str(BOOKING)!r})
    journal.submit("show/opera", "release", {{"seats": 10}})
    journal.submit("booking/1", "hold", {{"show": "opera", "seats": 2}})
    clock.advance(timedelta(minutes=29))
    assert journal.tick() == 0
    assert clock.advance("1m") == clock.now == datetime(2030, 1, 1, 0, 30, tzinfo=UTC)
    assert (journal.tick(), journal.state("booking/1").state) == (1, "lapsed")

def test_each_test_starts_afresh(journal, clock):
    assert list(journal.events()) == []
    assert abs(clock.now - datetime.now(UTC)) < timedelta(hours=1)
    with pytest.raises(ValueError, match="not a duration"):
        clock.advance("soon")

class TestWithItsOwnClock:
    @pytest.fixture
    def clock(self):
        return "theirs"

    def test_both_work(self, journal, clock, inner_os_clock):
        assert (clock, journal.note("notes:n", "x").at) == ("theirs", inner_os_clock.now)

class TestWithItsOwnJournal:
    @pytest.fixture
    def journal(self):
        return "theirs"

    def test_theirs_wins(self, journal):
        assert journal == "theirs"
"""


def test_a_real_run_has_a_journal_and_a_clock():
    Path("test_theirs.py").write_text(THEIR_TESTS)
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "5 passed" in ran.stdout, ran.stdout + ran.stderr
