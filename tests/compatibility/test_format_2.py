"""A stored journal of format 2. With format 1's, it has every kind of event and every key."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from compatibility.write_format_2 import standing
from support import assert_sound

from inner_os import Journal, audit
from inner_os.events import FORMAT, KINDS
from inner_os.machine import definition

HERE = Path(__file__).parent
LINES = (HERE / "format-2.checkpoints.jsonl").read_text().splitlines()
CHECKPOINTS = [msgspec.json.decode(line, type=audit.Checkpoint) for line in LINES]


@pytest.fixture(params=["the database", "its export"])
def stored(request, tmp_path):
    if request.param == "the database":
        shutil.copy(HERE / "format-2.db", tmp_path / "stored.db")
    with Journal(tmp_path / "stored.db") as journal:
        if request.param == "its export":
            assert audit.restore(journal, HERE / "format-2.jsonl").problems == []
        yield journal


def test_it_verifies_and_gives_the_pinned_states(stored):
    assert audit.verify(stored, checkpoint=CHECKPOINTS[-1]).problems == []
    assert audit.checkpoint(stored) == CHECKPOINTS[-1]
    assert audit.replay(stored).differences == []
    assert standing(stored) == json.loads((HERE / "format-2.states.json").read_text())


def test_work_goes_on_in_it(stored):
    assert stored.submit("job/3", "send", key="job/3", actor="ana").repeat
    assert stored.submit("job/3", "hold").state == "held"
    assert stored.submit("diary/stays", "write", {"price": 1}).version == 2
    assert_sound(stored)


def test_what_is_new_verifies_after_each_request(tmp_path):
    with Journal(shutil.copy(HERE / "format-2.db", tmp_path)) as journal:
        for kept in CHECKPOINTS:
            found = audit.verify(journal, checkpoint=kept, only_new=True)
            assert (found.problems, found.events) == ([], CHECKPOINTS[-1].size - kept.size)


def bodies():
    for version in range(1, FORMAT + 1):
        for line in (HERE / f"format-{version}.jsonl").read_text().splitlines():
            if "body" in (row := json.loads(line)):
                yield row["kind"], json.loads(row["body"])


def test_no_kind_of_event_and_no_key_is_missing_from_the_stored_journals():
    found = {(kind, key) for kind, body in bodies() for key in body}
    known = {(kind, key) for kind, its in KINDS.items() for key in its.__struct_encode_fields__}
    # The first release began both, or there would be no `release` event.
    assert sorted(known - found) == [("created", "rules")]


def test_no_key_of_a_definition_is_missing_from_them():
    def keys(value):
        if isinstance(value, dict):
            yield from value
        for part in value.values() if isinstance(value, dict) else value:
            yield from keys(part) if isinstance(part, dict | list) else ()

    found = set(keys([body["definition"] for kind, body in bodies() if "definition" in body]))
    parts = definition._Rules.__subclasses__()
    assert sorted({key for part in parts for key in part.__struct_fields__} - found) == []
