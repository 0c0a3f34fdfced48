import json

import pytest
from logs import imported

from inner_os import BadInput
from inner_os.intake.formats import json_objects

EVENTS = [
    {
        "id": str(day),
        "type": kind,
        "actor": {"id": 5, "login": "ana"},
        "parcel": {"number": 70, "open": True},
        "meta": {"sent": {"on": f"2025-05-0{day}T09:00:00Z"}},
        "kilos": float("nan"),
    }
    for day, kind in enumerate(["pack", "send"], 1)
]
FORMS = {
    "lines": "\n".join(map(json.dumps, EVENTS)),
    "array": json.dumps(EVENTS),
    "indented": "\n" + json.dumps(EVENTS, indent=2) + "\n",
    "pages": "[]\n".join(json.dumps([each]) for each in EVENTS),
}
STEPS = [("70", "pack", "2025-05-01 09:00", "ana"), ("70", "send", "2025-05-02 09:00", "ana")]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options", [{}, {"id_column": "parcel.number", "only": {"parcel.open": "true"}}]
)
@pytest.mark.parametrize("chunk", [7, 1000])
def test_nested_values_have_dotted_names(form, options, chunk, monkeypatch):
    monkeypatch.setattr(json_objects, "CHUNK", chunk)
    fields = "case", "trigger", "at", "actor"
    assert imported(FORMS[form], *fields, trigger_column="type", **options)[1] == STEPS


def test_a_key_of_the_row_comes_before_a_nested_one_that_looks_like_it():
    row = {"case_id": 1, "case": {"id": 2}, "activity": "pack"}
    assert imported(json.dumps(row), "case")[1] == ["1"]


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ("", "line 2: .* cut short"),
        (",\n3]", "line 3: .* objects, not 3"),
        (',\n{"case":\n oops}]', "line 4: not valid JSON"),
        (",\n]", "line 3: not valid JSON"),
        ("]\nx", 'line 3: .* needs "\\["'),
        (',\n{"a": "' + "x" * (5 << 20), "4 MiB"),
    ],
    ids=range(6),
)
def test_a_damaged_array_names_its_line(end, message):
    with pytest.raises(BadInput, match=message):
        imported('[\n{"case": 1, "activity": "pack"}' + end)


def test_text_above_an_array_is_named_as_the_fault():
    with pytest.raises(BadInput, match="array may have nothing above"):
        imported("// export" + FORMS["indented"])
