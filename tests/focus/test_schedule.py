from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import ROOT

from inner_os import BadInput
from inner_os.focus import load_schedule
from inner_os.focus.deferred import defer


def schedule(text, encoding="utf-8"):
    Path("week.yaml").write_text(text, encoding)
    return load_schedule("week.yaml")


@pytest.mark.parametrize(
    ("windows", "at", "ends"),
    [
        ("Mon 9:00-10:00", "06T09:00", "06T10:00"),
        ("Mon 9:00-10:00", "06T10:00", None),
        ("Mon 9:00-10:00", "07T09:30", None),
        ("Sat-Monday 09:00 – 10:00", "05T09:30", "05T10:00"),
        ("weekdays 23:00-01:00", "11T00:30", "11T01:00"),
        ("weekdays 23:00-01:00", "06T00:30", None),
        ("[daily 9:00-10:00, 'mon, wed 10:00-24:00']", "08T09:30", "09T00:00"),
    ],
)
def test_a_window_is_open_from_its_start_until_its_end(windows, at, ends):
    found = schedule(f"context: {windows}").window_at(datetime.fromisoformat(f"2025-01-{at}Z"))
    assert found == (ends and ("context", datetime.fromisoformat(f"2025-01-{ends}Z")))


def test_windows_keep_to_the_clock_on_the_day_that_it_changes(set_zone):
    week, at = schedule("deferred: Sun 09:00-10:00"), datetime(2025, 3, 30, 7, 30, tzinfo=UTC)
    assert week.window_at(at) is None
    assert week.window_at(at, "Europe/Rome") == ("deferred", at.replace(hour=8, minute=0))
    set_zone("Europe/Rome")
    assert week.window_at(at) == ("deferred", at.replace(hour=8, minute=0))


def test_the_example_reads_the_same_as_windows_saves_it():
    example = ROOT / "examples" / "schedule.yaml"
    saved = schedule(example.read_text().replace("\n", "\r\n"), "utf-16")
    assert saved == load_schedule(example)
    assert (len(saved.slots), list(saved.otests)) == (8, ["recall", "typing"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("contxt: Mon 9:00-10:00", 'did you mean "context"'),
        ("context:\n- Mon 9-10", "line 2: a window is written as"),
        ("context: Mun 9:00-10:00", 'unknown day "mun"'),
        ("context: Mon 9:00-9:00", "ends when it starts"),
        ("minutes: {work: 0}", "number of minutes"),
        ("otests: {recall: }", "needs a question"),
        ("[", "not valid YAML"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(BadInput, match=message):
        schedule(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_deferred_note_is_one_inert_line_in_the_files_own_encoding(encoding):
    file = Path("deferred.md")
    file.write_bytes("# Café\r\nold".encode(encoding))
    defer(file, "é\n<b>\x1b", datetime(2025, 1, 6, 9, tzinfo=UTC))
    line = r"- [CTX] é \<b>\\x1b (2025-01-06 09:00)"
    assert file.read_bytes().decode(encoding) == f"# Café\r\nold\r\n{line}\r\n"
