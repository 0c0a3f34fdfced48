"""Made-up logs in the shapes that trackers, SAP and process miners export."""

import json

import pytest
from logs import PARCEL, imported, load, steps

from inner_os import BadInput, Journal
from inner_os.intake.formats import source

MAY_5, MAY_6 = "2025-05-05 09:00", "2025-05-06 09:00"
BOTH = [("pack", MAY_5), ("send", MAY_6)]


def table(header, first, second):
    return f"case,activity,{header}\n70,send,{second}\n70,pack,{first}\n"


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("CPUDT,CPUTM", "20250505,090000", "20250505,210000"),
        ("Date,Time", "/Date(1746403200000)/,PT09H00M00S", "/Date(1746403200000)/,PT21H"),
        ("date,time,half", "2025-05-05,9:00,AM", "2025-05-05,9:00,PM"),
        ("timestamp,half", f"{MAY_5},a.m.", f"{MAY_5},p.m."),
        ("date,changed_at", f"2025-05-05,{MAY_5}", "2025-05-05,2025-05-05 21:00"),
        ("updated,_fivetran_synced", f"{MAY_5},2025-06-01", "2025-05-05 21:00,2025-06-02"),
        ("time,timezone", f"{MAY_5},UTC", "2025-05-05 21:00,UTC"),
        ("time,timezone", f"{MAY_5}Z,Asia/Tokyo", "2025-05-05 21:00Z,Asia/Tokyo"),
        ("time,created", "20250505T090000Z,2025-01-01 10:00", "20250505T210000Z,2025-01-02 10:00"),
    ],
)
def test_no_part_of_a_time_is_dropped(header, first, second):
    assert imported(table(header, first, second), "at")[1] == [MAY_5, "2025-05-05 21:00"]


@pytest.mark.parametrize(
    ("header", "first", "second", "said"),
    [
        ("date,updated", f"2025-05-01,{MAY_5}", f"2025-05-01,{MAY_6}", '"updated".*--at-column'),
        ("time,created", f"12,{MAY_5}", f"3,{MAY_6}", '"created".*--at-column'),
        ("at,tz", f"{MAY_5},Asia/Tokyo", f"{MAY_6},Asia/Tokyo", '--at-column "at\\+tz"'),
        ("user_id,changed_by", "c1,ana", "c1,bo", '"changed_by".*--actor-column'),
    ],
)
def test_a_usual_name_does_not_settle_what_the_values_put_in_doubt(header, first, second, said):
    with pytest.raises(BadInput, match=said):
        imported(table(header, first, second))


@pytest.mark.parametrize(
    ("options", "times"),
    [
        ({"at_column": "date+time+tz"}, ["2025-05-04 15:00", "2025-05-06 07:00"]),
        ({"at_column": "date+time"}, ["2025-05-05 00:00", MAY_6]),
        ({"zone": "Europe/London"}, ["2025-05-04 23:00", "2025-05-06 08:00"]),
    ],
)
def test_an_option_says_whether_a_column_of_zones_counts(options, times):
    content = table("date,time,tz", "2025-05-05,00:00,Asia/Tokyo", "2025-05-06,09:00,+02:00")
    assert imported(content, "at", **options)[1] == times


@pytest.mark.parametrize(
    ("header", "first", "second", "then", "now"),
    [
        ("at,tz", f"{MAY_5},CET", f"{MAY_6},CET", {"at_column": "at"}, {}),
        ("at,tz", f"{MAY_5},CET", f"{MAY_6},CET", {"at_column": "at"}, {"at_column": "at+tz"}),
        ("date,changed", f"2025-05-05,{MAY_5}", f"2025-05-06,{MAY_6}", {"at_column": "date"}, {}),
    ],
)
def test_a_file_that_was_read_by_names_alone_adds_nothing(header, first, second, then, now):
    with Journal(":memory:") as journal:
        journal.define(PARCEL)
        load(journal, table(header, first, second), **then)
        assert load(journal, table(header, first, second), **now).duplicates == 2
        assert steps(journal, "trigger") == ["pack", "send"]


@pytest.mark.parametrize(
    "text",
    [
        "2025-05-05 11:00 (CEST)",
        "2025-05-05 11:00:00 (GMT+2)",
        "2025-05-05 11:00 (Europe/Rome)",
        "Mon May 05 2025 11:00:00 GMT+0200 (Mitteleuropäische Sommerzeit)",
        "2025-05-05 9:00 a. m.",
        "2025-05-05 0900",
        "20250505090000000",
        "2025-05-05-09:00",
    ],
)
def test_more_spellings_of_a_time(text):
    assert imported(f"case,activity,time\n70,pack,{text}\n", "at")[1] == [MAY_5]


def test_a_zone_that_is_not_known_is_not_passed_over():
    with pytest.raises(BadInput, match="line 2"):
        imported("case,activity,time\n70,pack,2025-05-05 11:00 (Pacific Time)\n")


@pytest.mark.parametrize("others", ["pull_request_url", "pull_request_url,commit_id", "order"])
def test_a_column_that_may_be_the_case_is_asked_about(others):
    cells = ",".join("7" for _ in others.split(","))
    with pytest.raises(BadInput, match=f'"{others.split(",")[0]}".*--id'):
        imported(f"id,action,{others}\n1,pack,{cells}\n2,send,{cells}\n")


@pytest.mark.parametrize("name", ["lifecycle_id", "registration_type", "status"])
def test_a_lifecycle_is_known_by_its_values(name):
    content = f"case,activity,{name}\n70,pack,Started\n70,pack,Completed\n70,send,Completed\n"
    report, triggers = imported(content)
    assert (triggers, report.left_out) == (["pack", "send"], 1)


def test_a_status_is_no_lifecycle_if_no_activity_both_starts_and_completes():
    assert imported(table("status", "start", "complete"), skip_refused=True)[0].left_out == 0


def test_a_repeated_name_matters_only_if_its_column_is_read():
    content = table("at,Labels,Labels", f"{MAY_5},a,b", f"{MAY_6},a,b")
    assert imported(content, "trigger", "at")[1] == BOTH
    for wrong, options in (
        (content.replace("Labels", "kilos"), {}),
        (content, {"only": {"labels": "a"}}),
    ):
        with pytest.raises(BadInput, match="twice"):
            imported(wrong, **options)


def test_a_list_as_sap_prints_it():
    ruler = "-" * 30
    lines = [ruler, "|case|activity|kilos   |", ruler, "|70  |pack    |1.234,5-|", ruler]
    assert imported("\n".join(lines), "args")[1] == [{"kilos": -1234.5}]


def test_ties_in_a_file_with_the_newest_first_are_warned_of():
    rows = [f"70,scan,{MAY_6}\n", f"70,scan,{MAY_5}\n", f"70,pack,{MAY_5}\n"]
    for order, count in (rows, 1), (rows[::-1], 0), (rows[:2], 0):
        warnings = imported("".join(["case,activity,at\n", *order]))[0].warnings
        assert sum("newest row comes first" in each for each in warnings) == count


def test_a_case_that_looks_missing_is_warned_of():
    report, cases = imported("case,activity,user\nNULL,pack,None\n", "case", "actor")
    assert cases == [("NULL", "me")]
    assert any('NULL or the like in "case"' in each for each in report.warnings)


EVENTS = [{"parcel_id": 70, "action": trigger, "at": at} for trigger, at in BOTH]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "objects",
    [
        EVENTS,
        [{"totalSize": 2, "records": EVENTS, "users": [{"id": 1}]}],
        [{"d": {"results": EVENTS}}],
        [{"events": EVENTS[:1]}, {"events": EVENTS[1:]}, {"events": []}],
        [each | {"at": {"$date": each["at"]}, "parcel_id": {"$oid": "a"}} for each in EVENTS],
    ],
)
def test_json_as_an_api_or_jq_gives_it(objects, indent):
    content = "\n".join(json.dumps(each, indent=indent) for each in objects)
    assert imported(content, "trigger", "at")[1] == BOTH


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([{"events": EVENTS}, {"error": "slow down"}], 'line 2: .* no list of objects in "events"'),
        ([{"new": EVENTS, "old": EVENTS}], '"new" or "old"'),
    ],
)
def test_no_page_of_json_is_passed_over(objects, said):
    with pytest.raises(BadInput, match=said):
        imported("\n".join(map(json.dumps, objects)))


def test_an_option_that_names_part_of_a_list_makes_a_row_of_each_item():
    def change(at, old, new):
        items = [{"field": "owner", "toString": "bo"}]
        items.append({"field": "status", "fromString": old, "toString": new})
        return {"created": at, "author": {"displayName": "Ana"}, "items": items}

    histories = [change(MAY_6, "Packed", "Sent"), change(MAY_5, "New", "Packed")]
    issue = {"key": "P-1", "changelog": {"histories": histories}}
    item = "changelog.histories.items"
    options = {"state_column": f"{item}.toString", "only": {f"{item}.field": "status"}}
    content = json.dumps({"issues": [issue]})
    report, found = imported(content, "trigger", "at", "actor", id_column="key", **options)
    assert found == [(*each, "Ana") for each in BOTH]
    assert (report.left_out, report.columns["from"]) == (2, f"{item}.fromString")


def test_two_lists_are_not_multiplied():
    row = {"case": 70, "a": [{"x": "pack"}], "b": [{"y": "ana"}]}
    with pytest.raises(BadInput, match="only one of the lists"):
        imported(json.dumps(row), trigger_column="a.x", actor_column="b.y")


@pytest.mark.parametrize("chunk", range(1, 8))
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_may_straddle_the_blocks_that_are_read(chunk, end, monkeypatch):
    monkeypatch.setattr(source, "CHUNK", chunk)
    lines = ["case,activity,label", f'70,pack,"a{end}b"', "70,send,", "70,scan"]
    assert imported(end.join([*lines, ""]), "args")[1] == [{"label": f"a{end}b"}, {}, {}]
    with pytest.raises(BadInput, match=r"line 5: .* cut short"):
        imported(end.join(lines))
