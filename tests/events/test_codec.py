import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inner_os import events
from inner_os.events.codec import Unreadable, decode, encode
from inner_os.machine.values import dumps

NAIVE = st.datetimes().map(lambda at: at.replace(fold=0))
TIMES = NAIVE.map(lambda at: at.replace(tzinfo=UTC))
TEXT = st.text(st.sampled_from('$aZ"\\é\n'), max_size=4) | st.sampled_from(["$int", 'Z"'])
NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-9, 9)
VALUES = st.recursive(
    st.none() | st.booleans() | TEXT | NUMBERS | st.dates() | NAIVE | TIMES,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(TEXT, inner),
    max_leaves=5,
)


def read(kind, body):
    return decode([(1, "m/1", 1, kind, body, b"")], lambda _: None)[0]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(actor=TEXT, at=TIMES, data=st.dictionaries(TEXT, VALUES, max_size=3))
def test_an_event_is_stored_as_documented_and_reads_back_the_same(actor, at, data):
    note = events.Note(actor=actor, at=at, recorded=at, type=actor, data=data)
    said = {"actor": actor, "at": at.isoformat(), "recorded": at.isoformat()}
    assert json.loads(encode(note)) == json.loads(dumps(said | {"type": actor, "data": data}))
    assert repr(read("note", encode(note)).event) == repr(note)


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"at": "2026-01-01T00:00:00"}, "timezone"),
        ({"data": []}, "Expected `object`"),
        ({"data": {"n": {"$decimal": "many"}}}, r"\$decimal holds"),
        ({"data": {"n": {"$tuple": 1}}}, r"\$tuple holds"),
    ],
)
def test_damage_is_reported_with_its_cause(changed, why):
    now = datetime.now(UTC).isoformat()
    body = {"actor": "ana", "at": now, "recorded": now, "type": "t", "data": {}}
    with pytest.raises(Unreadable, match=f"event 1 cannot be read.*{why}"):
        read("note", json.dumps(body | changed).encode())
