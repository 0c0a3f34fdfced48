import gzip
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from support import EXPENSE, INNER_OS, ROOT, forge, make, sql, step

from inner_os import BadInput, Journal, NotFound, StoreError
from inner_os.audit import checkpoint, export, restore, verify

FILE = Path("export.jsonl")


def script():
    command = [sys.executable, "-I", "-S", ROOT / "scripts/verify_export.py", FILE, "kept.json"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in ran.stderr
    return ran.returncode


@pytest.fixture
def lines(varied, cli):
    Path("kept.json").write_text(cli("checkpoint", "--json").out)
    assert cli("export", FILE).code == 0
    return FILE.read_bytes().splitlines(keepends=True)


def test_the_script_reads_format_2(orders, cli):
    Path("kept.json").write_text(cli("checkpoint", "--json").out)
    assert cli("export", FILE).code == 0
    assert FILE.read_text().startswith('{"inner_os_export":2')
    assert script() == 0


def test_a_restored_journal_is_the_same_and_goes_on(varied, lines):
    with Journal("copy.db") as copy:
        assert restore(copy, FILE).ok
        assert checkpoint(copy) == checkpoint(varied) and verify(copy).ok
        assert list(copy.events()) == list(varied.events())
        assert copy.pending() == varied.pending()
        export(copy, "again.jsonl")
        assert Path("again.jsonl").read_bytes() == FILE.read_bytes()
        retry = {"actor": "maria", "key": "maria"}
        assert copy.submit("diary/maria", "write", {"text": "a secret"}, **retry).repeat
        assert copy.submit("expense/1", "pay").version == 3
    assert FILE.stat().st_mode & 0o077 == 0


def test_a_journal_moves_through_a_pipe(varied_file, db):
    sent = subprocess.run([*INNER_OS, "export", "-", "--db", db], capture_output=True, check=True)
    subprocess.run([*INNER_OS, "restore", "-", "--db", "copy.db"], input=sent.stdout, check=True)
    with Journal("copy.db") as copy:
        assert checkpoint(copy) == checkpoint(varied_file)


def test_restore_fills_the_store_under_test(journal):
    with Journal(":memory:") as source:
        source.submit("backlog/1", "add", {"title": "x"}, key="once", actor="ana")
        made = export(source, FILE)
    assert restore(journal, FILE).root == made.root == checkpoint(journal).root
    assert journal.submit("backlog/1", "add", {"title": "x"}, key="once", actor="ana").repeat
    assert journal.submit("backlog/1", "start") and verify(journal).ok


def test_without_keys_people_stay_unreadable_and_verify_says_so(varied, lines, cli):
    assert cli("export", FILE, "--no-keys", "--json").json["keys"] == 0
    assert b"maria" not in FILE.read_bytes() and script() == 0
    assert cli("restore", FILE, "--db", "copy.db", "--json").json["unreadable"] == 1
    with Journal("copy.db") as copy:
        assert checkpoint(copy) == checkpoint(varied)
        assert copy.state("expense/2") == varied.state("expense/2")
        assert [p.stream for p in copy.pending()] == ["expense/4"]
        with pytest.raises(NotFound):
            copy.state("diary/maria")
        (problem,) = verify(copy).problems
    assert "key is missing" in problem.problem


def swapped(lines, old, new):
    changed = b"".join(lines).replace(old, new, 1)
    assert changed != b"".join(lines)
    return [changed]


EVENTS_DAMAGED = {
    "an edit": lambda lines: swapped(lines, rb"\"120\"", rb"\"121\""),
    "a stray byte": lambda lines: swapped(lines, b"seen", b"s\xffen"),
    "a line removed": lambda lines: lines[:6] + lines[7:],
    "a line doubled": lambda lines: lines[:7] + lines[6:],
    "lines swapped": lambda lines: [*lines[:4], lines[5], lines[4], *lines[6:]],
    "cut at a line's end": lambda lines: lines[:-3],
    "cut within a line": lambda lines: [*lines[:-2], lines[-2][:50]],
    "the last events removed": lambda lines: lines[:-4] + lines[-1:],
    "more after the end": lambda lines: lines + lines[-1:],
    "a wrong type": lambda lines: swapped(lines, b'"position":3', b'"position":"3"'),
    "not an object": lambda lines: [*lines[:4], b"7\n", *lines[4:]],
}
KEYS_DAMAGED = {
    "a key removed": lambda lines: lines[:1] + lines[2:],
    "a key doubled": lambda lines: lines[:2] + lines[1:],
    "a key edited": lambda lines: swapped(lines, b'"key":"', b'"key":"00'),
    "another's key": lambda lines: swapped(lines, b"maria", b"mario"),
    "a key added": lambda lines: [lines[0], b'{"pseudonym":"p","id":"x","key":""}\n', *lines[1:]],
}


def test_a_damaged_export_restores_nothing_and_fails_the_independent_script(lines, cli):
    assert script() == 0
    for name, damage in (EVENTS_DAMAGED | KEYS_DAMAGED).items():
        FILE.write_bytes(b"".join(damage(lines)))
        ran = cli("restore", FILE, "--db", "copy.db", "--json")
        assert ran.code == 1 and ran.json["problems"], name
        assert not list(Path().glob("copy.db*")), name
        assert name in KEYS_DAMAGED or script() == 1, name


def test_no_odd_value_in_an_export_is_restored(lines):
    for number in (1, 5, -1):
        line = json.loads(lines[number])
        for name in line:
            for odd in (None, True, -1, 2**63, 4.0, "", "\0", [], {}):
                changed = [*lines]
                changed[number] = json.dumps(line | {name: odd}).encode() + b"\n"
                FILE.write_bytes(b"".join(changed))
                with Journal(":memory:") as copy:
                    assert not restore(copy, FILE).ok, (name, odd)


def test_the_script_takes_an_earlier_checkpoint_but_not_a_later_or_another(varied, lines, cli):
    varied.submit("expense/1", "pay")
    later = cli("checkpoint", "--json").json
    export(varied, FILE)
    assert script() == 0
    for change, code in [({}, 0), ({"size": later["size"] + 1}, 1), ({"root": "0" * 64}, 1)]:
        Path("kept.json").write_text(json.dumps(later | change))
        assert script() == code


def test_a_well_hashed_forgery_is_not_restored(varied):
    body = {"trigger": "accept", "args": {}, "transition": 4, "changes": {}, "version": 2}
    body |= {"from": "submitted", "to": "accepted"}
    forge(varied, "expense/4", "applied", body)
    export(varied, FILE)
    with Journal(":memory:") as copy:
        assert "lacks the approval" in restore(copy, FILE).problems[0].problem
        assert list(copy.events()) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_survives_being_reformatted_and_saved_again(lines, cli, encoding):
    text = "\r\n\r\n".join(json.dumps(json.loads(line), sort_keys=True) for line in lines)
    FILE.write_bytes(text.encode(encoding))
    assert (cli("restore", FILE, "--db", "copy.db").code, script()) == (0, 0)


def test_a_gzipped_export_is_restored_unless_it_is_damaged(varied, lines, cli):
    packed = gzip.compress(b"".join(lines))
    for damaged in (packed[:-9], packed[:-8] + bytes(8), packed[:10] + b"\xff" * 20):
        FILE.write_bytes(damaged)
        ran = cli("restore", FILE, "--db", "copy.db")
        assert ran.code == 2 and "gzip file is damaged" in ran.err
        assert not list(Path().glob("copy.db*"))
    FILE.write_bytes(packed)
    assert cli("restore", FILE, "--db", "copy.db", "--json").json["root"] == checkpoint(varied).root


def test_a_gzip_bomb_is_not_unpacked():
    FILE.write_bytes(gzip.compress(b"\n" * (1 << 20)) * 40)
    with Journal(":memory:") as copy, pytest.raises(BadInput, match="200 times its size"):
        restore(copy, FILE)


def test_a_long_line_of_nested_values_is_damage_that_takes_no_memory():
    with Journal(":memory:") as copy:
        export(copy, FILE)
        FILE.write_text(f"{FILE.read_text().splitlines()[0]}\n[{'{},' * 1_000_000}0]\n")
        tracemalloc.start()
        try:
            (found,) = restore(copy, FILE).problems
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert found.problem == "line 2 cannot be read"
    assert peak < 30_000_000


def test_a_well_hashed_event_whose_key_is_no_text_is_not_restored():
    with Journal(":memory:") as journal, Journal(":memory:") as copy:
        journal.define(make([step("go", "a", "b")], ["a", "b"]))
        body = {"trigger": "go", "args": {}, "transition": 1, "changes": {}, "version": 1}
        forge(journal, "m/1", "applied", body | {"from": "a", "to": "b", "key": 7})
        export(journal, FILE)
        (found,) = restore(copy, FILE).problems
    assert found.problem == "it cannot be read: Expected `str | null`, got `int` - at `$.key`"


def test_a_long_event_is_restored():
    with Journal(":memory:") as journal, Journal(":memory:") as copy:
        journal.define(EXPENSE)
        journal.submit("expense/1", "submit", {"amount": 1, "purpose": '[{"\\\x01' * 200_000})
        export(journal, FILE)
        assert restore(copy, FILE).root == checkpoint(journal).root
        assert copy.state("expense/1").data == journal.state("expense/1").data


def test_restore_refuses_a_used_journal_another_file_and_a_newer_format(varied, lines, cli):
    before = checkpoint(varied)
    assert "only fills an empty one" in cli("restore", FILE).err
    assert checkpoint(varied) == before
    assert [cli("restore", name, "--db", "copy.db").code for name in ("kept.json", "no")] == [2, 2]
    FILE.write_bytes(swapped(lines, b'export":1', b'export":99')[0])
    assert cli("restore", FILE, "--db", "copy.db").code == 4


def test_no_export_lands_on_a_journal(varied_file, db, cli):
    Journal("other.db").close()
    Path("link").symlink_to(db)
    for target in (db, f"{db}-wal", "link", "other.db", ".", "", "no/folder", "no/.."):
        assert cli("export", target, "--db", db).code == 2, target
    assert verify(varied_file).ok


def test_a_failed_export_leaves_the_earlier_file_and_no_other(varied_file, db):
    FILE.write_text("earlier")
    before = set(Path().iterdir())
    sql(db, "DELETE FROM stored_events WHERE position = 20")
    with pytest.raises(StoreError, match="20 is missing"):
        export(varied_file, FILE)
    assert (FILE.read_text(), set(Path().iterdir())) == ("earlier", before)
