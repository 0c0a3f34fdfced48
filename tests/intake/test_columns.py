"""Columns are chosen by their values too, and a doubt stops the import."""

from pathlib import Path

import pytest
from logs import PARCEL, imported, load
from support import Clock

from inner_os import BadInput, Journal
from inner_os.intake import rows

MAY_5, MAY_6 = "2025-05-05 09:00", "2025-05-06 09:00"


@pytest.mark.parametrize("name", ["shipment_id", "ParentId", "order no", "OBJECTID", "documentkey"])
def test_an_id_that_never_repeats_is_not_the_case(name):
    content = f"id,{name},action,user_id\n1,70,pack,u\n2,70,send,u\n3,71,pack,u\n"
    assert imported(content, "case")[1] == ["70", "70", "71"]
    assert imported(content, "case", id_column="id", skip_refused=True)[1] == ["1", "3"]


def test_an_id_that_repeats_anywhere_is_the_case(monkeypatch):
    monkeypatch.setattr(rows, "_SAMPLE_ROWS", 2)
    content = "id,customer_id,action\n1,9,pack\n2,9,pack\n3,9,pack\n1,9,send\n"
    assert imported(content, "case")[1] == ["1", "1", "2", "3"]


def test_the_other_id_may_repeat_only_late_in_a_log_too_large_for_memory(monkeypatch):
    monkeypatch.setattr(rows, "_SAMPLE_ROWS", 2)
    monkeypatch.setattr(rows, "HELD_CHARACTERS", 1)
    content = "id,box_id,action\n1,7,pack\n2,8,pack\n3,7,send\n"
    assert imported(content, "case")[1] == ["7", "7", "8"]


def test_an_id_that_repeats_only_in_rows_that_are_left_out_is_the_case():
    content = "id,team_id,field,action\n1,9,status,pack\n1,9,tag,x\n2,9,status,pack\n"
    assert imported(content, "case", only={"field": "status"})[1] == ["1", "2"]


def test_a_bad_time_of_day_does_not_hide_its_column():
    rows = "".join(f"{clock},pack,20250505,{clock}\n" for clock in ("083000", "153000", "996000"))
    with pytest.raises(BadInput, match="line 4"):
        imported(f"case,activity,UDATE,UTIME\n{rows}")


def test_an_id_with_no_rival_is_the_case_with_a_warning():
    report, cases = imported("id,action\n1,pack\n2,pack\n", "case")
    assert cases == ["1", "2"]
    assert any("a case of its own" in each for each in report.warnings)


@pytest.mark.parametrize(
    ("header", "first", "second", "times"),
    [
        ("updated", MAY_5, MAY_6, None),
        ("Zeitpunkt", "05.05.2025 09:00", "06.05.2025 09:00", None),
        ("changed", "1746435600", "1746522000", None),
        ("start,end", f"2025-05-01,{MAY_5}", f"2025-05-02,{MAY_6}", None),
        ("deadline,updated", f"2025-07-01,{MAY_5}", f"2025-08-01,{MAY_6}", None),
        ("due_date,updated", f"2025-07-01,{MAY_5}", f"2025-08-01,{MAY_6}", None),
        ("created_at,updated_at", f"2025-01-01,{MAY_5}", f"2025-01-01,{MAY_6}", None),
        ("phone,updated", f"1746435611,{MAY_5}", f"1746435622,{MAY_6}", None),
        ("UDATE,UTIME", "20250505,090000", "20250506,090000", None),
        ("ERDAT,ERZET", "20250505,90000", "20250506,90000", None),
        ("date,time", "2025-05-05,0900", "2025-05-06,0900", None),
        ("Datum,Uhrzeit", "05.05.2025,09:00", "06.05.2025,09:00", None),
        ("day,x", "2025-05-05 00:00:00,9:00 AM", "2025-05-06 00:00:00,9:00 AM", None),
        (
            "Start Date,Start Time,End Date,End Time",
            "2025-05-01,01:00,2025-05-05,09:00",
            "2025-05-02,01:00,2025-05-06,09:00",
            None,
        ),
        (
            "UDATE,UTIME",
            "20250505,500",
            "20250505,153000",
            ["2025-05-05 00:05", "2025-05-05 15:30"],
        ),
        (
            "date,processing time",
            "2025-05-05,01:30",
            "2025-05-06,02:30",
            ["2025-05-05 00:00", "2025-05-06 00:00"],
        ),
    ],
)
def test_the_time_is_found_by_its_values(header, first, second, times):
    content = f"case,activity,{header}\n70,send,{second}\n70,pack,{first}\n"
    assert imported(content, "at", day_first=True)[1] == (times or [MAY_5, MAY_6])


@pytest.mark.parametrize("named", ["UDATE", "UTIME", "UDATE+UTIME", "udate + utime"])
def test_a_time_of_day_belongs_to_the_date_that_is_named(named):
    content = "case,activity,UDATE,UTIME\n70,pack,20250505,090000\n"
    assert imported(content, "at", at_column=named)[1] == [MAY_5]


def test_a_spreadsheets_count_of_days_is_not_passed_over():
    with pytest.raises(BadInput, match="date format"):
        imported("case,activity,updated\n1,pack,45792.375\n")


def test_a_persons_number_is_no_time():
    content = f"case,activity,changed_by,updated\n1,pack,1746435600,{MAY_5}\n"
    assert imported(content, "at", "actor")[1] == [(MAY_5, "1746435600")]


def test_a_bad_date_does_not_hide_its_column():
    content = f"case,activity,updated\n1,pack,{MAY_5}\n2,pack,soon\n3,pack,{MAY_5}\n"
    with pytest.raises(BadInput, match='line 3: "soon" is not a date'):
        imported(content)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("actor_id", "u17", "u23"),
        ("CreatedById", "u17", "u23"),
        ("author_id,author_name", "1,u17", "2,u23"),
        ("sys_created_by,sys_updated_by", "u1,u17", "u1,u23"),
    ],
)
def test_the_actor_goes_by_many_names(header, first, second):
    content = f"case,activity,{header}\n70,pack,{first}\n70,send,{second}\n"
    report, actors = imported(content, "actor")
    assert actors == ["u17", "u23"]
    assert not any("put down" in each for each in report.warnings)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("case,activity\n1,pack\n1,send\n", "2 rows put down to me, as no column"),
        (
            "case,activity,user\n1,pack,\n1,send,NULL\n2,pack,Nan\n",
            "2 rows put down to me, with no",
        ),
    ],
)
def test_it_says_when_rows_are_put_down_to_the_importer(content, warning):
    assert any(each.startswith(warning) for each in imported(content)[0].warnings)


DOUBTS = [
    (
        "id,box_id,van_id,action\n1,7,9,pack\n2,7,9,send\n",
        '"box_id" or "van_id".* --id',
        "--id=box_id",
    ),
    ("id,box_id,action\n1,7,pack\n2,8,pack\n", '"id" or "box_id".* --id', "--id=id"),
    (f"case,activity,a,b\n1,pack,{MAY_5},{MAY_6}\n", '"a" or "b".* --at-column', "--at-column=a"),
    ("case,activity,date,cook time\n1,pack,2025-05-05,120\n", "or numbers", "--at-column=date"),
    (f"case,activity,deadline\n1,pack,{MAY_5}\n", '"deadline".* --at-column ""', "--at-column="),
    ("case,activity,date,a,b\n1,pack,2025-05-05,09:00,10:00\n", '"date\\+a"', "--at-column=date+b"),
    (
        "case,activity,author,changed_by\n1,pack,a,b\n",
        '"author" or .* --actor-c',
        "--actor-column=",
    ),
]


@pytest.mark.parametrize(("content", "question", "answer"), DOUBTS)
def test_a_doubt_is_asked_by_import_and_by_discover_alike(cli, content, question, answer):
    with pytest.raises(BadInput, match=question):
        imported(content)
    Path("m.yaml").write_text(cli("discover", "log", "--name", "m", answer).out)
    cli("define", "m.yaml")
    asked, again = cli("import", "m", "log"), cli("discover", "log", "--name", "m")
    assert (asked.code, again.code, asked.err) == (2, 2, again.err)
    assert cli("import", "m", "log", answer, "--json").json["duplicates"] == 0


def test_discover_gives_the_warnings_of_an_import(cli):
    Path("log").write_text("case,activity,lifecycle\n1,a,start\n1,a,complete\n")
    draft = cli("discover", "log", "--name", "m").out
    assert all(said in draft for said in ("dated now", '1 "start"', "1 row put down to"))


HISTORY = "case,field,value,team\n70,status,pack,a\n,priority,high,a\n70,state,send,b\n"


@pytest.mark.parametrize(
    ("only", "triggers"),
    [
        ({"Field": "Status"}, ["pack"]),
        ({"field": ["status", "state"]}, ["pack", "send"]),
        ({"field": ["status", "state"], "team": "a"}, ["pack"]),
    ],
)
def test_only_keeps_some_rows_and_counts_the_others(only, triggers):
    report, taken = imported(HISTORY, trigger_column="value", only=only)
    assert (taken, report.rows, report.left_out) == (triggers, 3, 3 - len(triggers))


@pytest.mark.parametrize(
    ("flag", "message"),
    [("feild=status", 'column "feild"'), ("field=statuses", '"status"'), ("field", "COLUMN=VALUE")],
)
def test_a_slip_in_only_is_no_empty_import(cli, flag, message):
    Path("log").write_text(HISTORY)
    ran = cli("discover", "log", "--name", "m", "--trigger", "value", "--only", flag)
    assert ran.code == 2 and message in ran.err


def test_a_later_row_is_not_taken_for_one_that_was_stored_without_a_time():
    with Journal(":memory:", clock=(clock := Clock())) as journal:
        journal.define(PARCEL)
        load(journal, "case,activity\n70,scan\n")
        then = clock.wait(days=2)
        newest_first = f"case,activity,updated\n70,scan,{then}\n70,scan,2025-05-05\n"
        report = load(journal, newest_first)
        assert (report.applied, report.duplicates) == (1, 1)
        assert journal.history("parcel/70")[-1].at == then


def test_todays_import_is_not_taken_for_one_by_row_ids(journal):
    journal.define(PARCEL)
    content = "id,box_id,action\n1,1,scan\n2,1,scan\n3,2,scan\n4,3,scan\n5,3,scan\n"
    assert load(journal, content).instances == 3
    again = load(journal, content)
    assert (again.duplicates, again.columns["case"]) == (5, "box_id")
