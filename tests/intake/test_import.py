import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from support import EXPENSE, count_events, make, shared, step

from inner_os import BadInput, Journal
from inner_os.audit import replay, verify
from inner_os.intake import LogOptions, import_log, rows
from inner_os.store import scratch

HEADER = ["case", "activity", "timestamp", "actor", "amount", "purpose"]
ROWS = [
    ["007", "submit", "2024-03-01 09:00:00", "José", "12.50", "a, b; c"],
    ["NA", "submit", "2024-03-02 13:30:00", "bo", "40", ""],
    ["007", "accept", "2024-03-13 00:00:00", "bo", "", ""],
    ["007", "pay", "2024-03-13 00:00:00", "cy", "", ""],
]


def table(rows=ROWS, header=HEADER, separator=","):
    quoted = lambda cell: f'"{cell}"' if separator.strip(" ") in cell else cell  # noqa: E731
    return "".join(separator.join(map(quoted, row)) + "\n" for row in [header, *rows])


def respelt(pattern):
    return table([[*r[:2], datetime.fromisoformat(r[2]).strftime(pattern), *r[3:]] for r in ROWS])


def xes():
    keys = ["", "concept:name", "time:timestamp", "org:resource", "amount", "purpose"]
    traces = ""
    for case in ("007", "NA"):
        events = (
            "".join(
                f'<string key="{k}" value="{v}"/>'
                for k, v in zip(keys, row, strict=True)
                if k and v
            )
            + '<list key="x"><string key="concept:name" value="nested"/></list>'
            for row in ROWS
            if row[0] == case
        )
        named = f'<string key="concept:name" value="{case}"/>'
        traces += f"<trace><event>{'</event><event>'.join(events)}</event>{named}</trace>\n"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<log xmlns="urn:x">{traces}</log>'


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title, claims in sheets.items():
        sheet = book.create_sheet(title)
        for row in [["Claims"], [], HEADER]:
            sheet.append(row)
        for case, trigger, time, actor, amount, purpose in claims:
            number = case if case == "NA" else int(case)
            sheet.append(
                [
                    number,
                    trigger,
                    datetime.fromisoformat(time),
                    actor,
                    amount and float(amount),
                    purpose,
                ]
            )
            sheet.cell(sheet.max_row, 1).number_format = "000"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def load(journal, content, machine="expense", options=None, **flags):
    Path("log").write_bytes(content if isinstance(content, bytes) else content.encode())
    return import_log(journal, machine, "log", options, actor="importer", **flags)


def imported(content, options=None):
    with Journal(":memory:") as journal:
        journal.define(EXPENSE)
        load(journal, content, options=options)
        events = [event for event in journal.events() if event.kind == "applied"]
    return sorted(
        (e.stream, e.details["version"], e.at, e.actor, repr(e.details["args"])) for e in events
    )


def test_rows_become_commands_with_typed_arguments(expenses):
    report = load(expenses, table())
    assert (report.rows, report.applied, report.instances, report.stored) == (4, 4, 2, True)
    assert expenses.state("expense/007").data == {"amount": Decimal("12.50"), "purpose": "a, b; c"}
    first = expenses.history("expense/007")[0]
    assert (first.actor, first.at) == ("José", datetime(2024, 3, 1, 9, tzinfo=UTC))
    assert verify(expenses).ok


JSON_LINES = "\n".join(
    json.dumps({k: v for k, v in zip(HEADER, r, strict=True) if v}) for r in ROWS
)
AS_PEOPLE_SAVE_IT = {
    "bom": table().encode("utf-8-sig"),
    "utf-16": table(separator="\t").encode("utf-16"),
    "windows-1252": table().encode("cp1252"),
    "crlf": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "semicolons": "sep=;\n" + table(separator=";"),
    "spaces": table(separator=", "),
    "blank rows": table().replace("\n", "\n\n,,,,,\n"),
    "title": "Claims, March 2024\n\n" + table(),
    "header case": table(
        header=["Case ID", "ACTIVITY", "Complete Timestamp", "User", "Amount", "Purpose"]
    ),
    "odd time column": table(header=[*HEADER[:2], "bookedAt", *HEADER[3:]]),
    "date and time apart": table(
        [[*r[:2], *r[2].split(), *r[3:]] for r in ROWS], [*HEADER[:2], "Date", "Time", *HEADER[3:]]
    ),
    "out of order": table([ROWS[2], ROWS[3], ROWS[1], ROWS[0]]),
    "day first": respelt("%d/%m/%Y %H:%M"),
    "month first": respelt("%m/%d/%y %I:%M:%S %p"),
    "dotted": respelt("%d.%m.%Y %H:%M"),
    "slashes": respelt("%Y/%m/%d %H:%M:%S.000"),
    "month names": respelt("%a, %d %b %Y %H:%M:%S GMT"),
    "long month names": respelt("%B %d, %Y %H:%M"),
    "compact": respelt("%Y%m%d%H%M"),
    "date and start time": table(
        [[*r[:2], *r[2].split(), *r[3:]] for r in ROWS],
        [*HEADER[:2], "Event Date", "Start Time", *HEADER[3:]],
    ),
    "decimal comma": table(separator=";").replace("12.50", "12,50"),
    "keys respelt": JSON_LINES.replace('"actor": "cy"', '"Actor": "cy"').replace(
        '"amount": "40"', '"args": {"amount": 40}'
    ),
    "gzip": gzip.compress(table().encode()),
    "json lines": JSON_LINES.replace('"12.50"', "12.50"),
    "xes": xes(),
    "xes, gzip, utf-16": gzip.compress(xes().encode("utf-16")),
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_files_as_people_save_them_give_the_same_result(form):
    assert imported(AS_PEOPLE_SAVE_IT[form]) == imported(table())


def test_columns_can_be_named():
    renamed = table(header=["w", "x", "y", "z", *HEADER[4:]])
    options = LogOptions(id_column="w", trigger_column="X", at_column="y", actor_column="z")
    assert imported(renamed, options) == imported(table())
    with pytest.raises(BadInput, match="--actor-column: unknown column"):
        imported(table(), LogOptions(actor_column="nobody"))


def test_an_ambiguous_date_names_the_flags_that_settle_it():
    ambiguous = table([["1", "decline", "01/02/2024", "", "", ""]])
    with pytest.raises(BadInput, match="line 2: .*--day-first or --month-first"):
        imported(ambiguous)
    assert imported(ambiguous, LogOptions(day_first=True))[0][2].date() == date(2024, 2, 1)
    assert imported(ambiguous, LogOptions(day_first=False))[0][2].date() == date(2024, 1, 2)


def declined_on(*dates):
    return table([[str(case), "decline", day, "", "", ""] for case, day in enumerate(dates)])


@pytest.mark.parametrize("mark", "/.")
def test_short_dates_that_look_year_first_are_not_spread_over_the_years(mark):
    content = declined_on(*(f"24{mark}03{mark}{day}" for day in ("01", "02", "13")))
    with pytest.raises(BadInput, match="line 2: .* year first or last.* --day-first"):
        imported(content)
    told = imported(content, LogOptions(day_first=True))
    assert [event[2].year for event in told] == [2001, 2002, 2013]


@pytest.mark.parametrize(
    ("dates", "years"),
    [
        (["13/03/24", "14/03/24"], [2024, 2024]),
        (["30/12/23", "02/01/24"], [2023, 2024]),
        (["12/31/23", "12/31/24"], [2023, 2024]),
        (["31/12/99", "31/12/01"], [1999, 2001]),
        (["31/12/2023", "31/12/2024"], [2023, 2024]),
    ],
)
def test_other_short_dates_have_the_year_last(dates, years):
    assert [event[2].year for event in imported(declined_on(*dates))] == years


@pytest.mark.parametrize("clock", ["09.30", "9.30 PM", "14.30.05"])
def test_a_dotted_time_of_day_beside_a_date_is_not_dropped_unasked(clock):
    content = f"case,activity,Date,Start Time\n1,decline,2024-03-13,{clock}\n"
    with pytest.raises(BadInput, match='line 2: .*"Start Time".* --at-column "Date"'):
        imported(content)
    alone = imported(content, LogOptions(at_column="Date"))
    assert alone[0][2] == datetime(2024, 3, 13, tzinfo=UTC)


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("date,lead time", "2024-03-13,1.75"), ("timestamp,response time", "1710288000,0.25")],
)
def test_a_duration_is_no_time_of_day(columns, cells):
    events = imported(f"case,activity,{columns}\n1,decline,{cells}\n")
    assert events[0][2] == datetime(2024, 3, 13, tzinfo=UTC)


def test_a_file_that_stops_in_its_last_row_is_not_taken_for_whole():
    cut = table() + "9,submit,2024-04-01,bo,12"
    with pytest.raises(BadInput, match="line 6: .* cut short.* line break"):
        imported(cut)
    assert len(imported(cut + "\n")) == 5


@pytest.mark.parametrize(
    "content",
    [table().rstrip(), table() + "  ", table().replace(",,\n", "\n").rstrip()],
    ids=["whole row", "blank row", "other short rows"],
)
def test_a_whole_file_needs_no_last_line_break(content):
    assert imported(content) == imported(table())


def test_times_without_a_zone_are_utc_unless_told(set_zone):
    set_zone("Asia/Tokyo")
    assert imported(table())[0][2].hour == 9
    assert imported(table(), LogOptions(zone="Europe/Rome"))[0][2].hour == 8


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table() + ",decline,2024-04-01,,,\n", "line 6: the case is empty"),
        (table() + "9,,2024-04-01,,,\n", "line 6: the activity is empty"),
        (table() + "9,decline,2024-02-30,,,\n", "line 6: .* not a date"),
        (table() + "9,decline,,,,\n", "line 6: it has no time"),
        (table() + "9,submit,2024-04-01,,,\n", 'line 6: .* needs the argument "amount"'),
        (table() + "9,submit,2024-04-01,,ten,\n", "line 6: .* must be a decimal"),
        (table() + "9,submit,2024-04-01,,1,a,b\n", "line 6: it has 7 cells"),
        (table() + '9,submit,2024-04-01,,1,"open\n', "line 6: a quotation mark"),
        (table() + "8,pay,13/01/2024,,,\n9,pay,01/13/2024,,,\n", "line 7: .* different orders"),
        (
            table(separator=", ") + '9, submit, 2024-04-01, , 1, "open\n9, pay\n',
            "line 6: a quotation",
        ),
        (table() + "9,decline,24-03-14,,,\n", "line 6: .* year first or last"),
        (table().encode() + b"B\xe9,decline,2024-04-01,,,\n", "line 6: it is not UTF-8"),
        (table() + '9,submit,2024-04-01,,"1,5",\n', "line 6: .* different decimal marks"),
        (
            JSON_LINES.replace('"purpose": "a, b; c"', '"args": {"porpose": "a"}'),
            "line 1: .*porpose",
        ),
        (table() + "#N/A,decline,2024-04-01,,,\n", "line 6: the case is #N/A, a spreadsheet's"),
        (table() + "9,decline,2024-04-01,#REF!,,\n", "line 6: the actor is #REF!"),
        (table() + "1.23457E+15,decline,2024-04-01,,,\n", "line 6: .* spreadsheet has rounded"),
        (table() + "9,decline,45352.375,,,\n", "line 6: .* give the column a date format"),
        (JSON_LINES.replace('"NA"', "NaN"), "line 2: nan stands where a case"),
        ("# March\n" + JSON_LINES, "line 1: JSON Lines may have nothing above"),
        (f"case,activity,{','.join(map(str, range(17_000)))}\n1,pay\n", "16,384 columns"),
        ("x,y\n1,2\n", "say which with --id"),
        ("case,activity,case\n1,2,3\n", "twice"),
        (JSON_LINES + "\n{oops", "line 5: not one JSON object"),
        (JSON_LINES + '\n{"case": 1, "case": 2}', "line 5: .* given twice"),
        (xes()[:-20], "not valid XML"),
        ('<!DOCTYPE log [<!ENTITY a "b">]><log/>', "entities"),
        ("<log>" + "<a>" * 99, "64 levels"),
        (gzip.compress(b"case,activity" + b"\n" * (33 << 20)), "200 times its size"),
        ("case,activity\n1," + "a" * (4 << 20), "4 MiB"),
        ("<html></html>", "not XES"),
        (gzip.compress(table().encode())[:-9], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a CSV"),
        ("\n \n", "empty"),
    ],
    ids=lambda value: value[:30] if len(value) < 50 and isinstance(value, str) else "",
)
def test_a_row_that_cannot_be_read_names_its_line_and_stores_nothing(expenses, content, message):
    with pytest.raises(BadInput, match=message):
        load(expenses, content, skip_refused=True)
    assert expenses.instances("expense") == []


def test_with_a_refused_row_nothing_is_stored_unless_it_is_skipped(expenses):
    content = table() + "NA,pay,2024-04-01,,,\nNA,shred,2024-04-01,,,\n"
    report = load(expenses, content)
    assert (report.refused, report.stored, expenses.instances("expense")) == (2, False, [])
    assert [(r.id, r.state, r.trigger, r.line) for r in report.refusals] == [
        ("NA", "submitted", "pay", 6),
        ("NA", "submitted", "shred", 7),
    ]
    assert load(expenses, content, skip_refused=True).applied == 4
    assert expenses.counts("expense") == {"submitted": 1, "paid": 1}


def test_a_dry_run_stores_nothing(expenses):
    assert load(expenses, table(), dry_run=True).applied == 4
    assert expenses.instances("expense") == []


def test_importing_again_adds_only_new_rows_even_after_a_rebuild(expenses):
    load(expenses, table(ROWS[:3]))
    replay(expenses, rebuild=True)
    grown = load(expenses, xes())
    assert (grown.duplicates, grown.applied, grown.instances) == (3, 1, 1)
    before = count_events(expenses)
    assert load(expenses, table()).duplicates == 4
    assert count_events(expenses) == before


@pytest.mark.parametrize("time", [",2024-01-01", ""])
def test_identical_rows_are_separate_events_and_a_row_that_had_its_turn_gets_no_other(
    journal, time
):
    journal.define(make([step("open", "a", "b"), step("poke", "b", None)], ["a", "b"]))
    rows = "".join(f"1,{trigger}{time}\n" for trigger in ("poke", "open", "poke", "poke"))
    content = f"case,activity{time and ',time'}\n{rows}"
    first = load(journal, content, "m", skip_refused=True)
    again = load(journal, content, "m", skip_refused=True)
    assert (first.applied, first.refused) == (3, 1)
    assert (again.applied, again.refused, again.duplicates) == (0, 1, 3)
    assert "already stored" in again.refusals[0].reasons[0]


def test_a_row_that_needs_approval_becomes_one_proposal(expenses):
    content = table(
        [["1", "submit", "2024-01-01", "", "900", ""], ["1", "accept", "2024-01-02", "", "", ""]]
    )
    assert load(expenses, content).proposed == 1
    (proposal,) = expenses.pending()
    expenses.reject(proposal.id, actor="bo")
    assert load(expenses, content).duplicates == 2
    assert (proposal.proposer, expenses.pending()) == ("importer", [])


def test_the_real_help_desk_log_gives_the_published_figures(journal):
    journal.define(shared("examples/ticket.yaml"))
    log = shared("data/helpdesk.xes.gz")
    report = import_log(journal, "ticket", log, skip_refused=True)
    assert (report.rows, report.applied, report.refused) == (21_348, 20_238, 1_110)
    assert (report.instances, len({row.id for row in report.refusals})) == (4_502, 449)
    counts = {"closed": 4189, "triaged": 288, "resolved": 10, "registered": 7, "waiting": 7}
    assert journal.counts("ticket") == counts | {"working": 1}
    assert journal.state("ticket/Case 1", as_of="2012-10-20").state == "working"
    again = import_log(journal, "ticket", log, skip_refused=True)
    assert (again.applied, again.duplicates) == (0, 20_238)
    assert replay(journal).differences == []
    assert verify(journal).ok


def keeping(**arguments):
    return make([step("go", "a", None)], ["a"], commands={"go": arguments})


def stored_arguments(journal):
    return [event.details["args"] for event in journal.history("m/1")]


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1.234", "2,5"], {}, ["1234", "2.5"]),
        (["1,234", "2.5"], {}, ["1234", "2.5"]),
        (["1.234,50", "-1 000"], {}, ["1234.50", "-1000"]),
        (["1.234", "\u22122,5"], {}, ["1234", "-2.5"]),
        (["1,234"], {"decimal_comma": True}, ["1.234"]),
        (["1,234"], {"decimal_comma": False}, ["1234"]),
    ],
)
def test_the_file_or_a_flag_settles_the_decimal_mark(journal, cells, options, numbers):
    journal.define(keeping(n="decimal"))
    load(
        journal,
        "case;activity;n\n" + "".join(f"1;go;{n}\n" for n in cells),
        "m",
        LogOptions(**options),
    )
    assert [str(args["n"]) for args in stored_arguments(journal)] == numbers


@pytest.mark.parametrize(
    "content",
    [
        "case;activity;n\n1;go;1.000",
        "case\tactivity\tn\n1\tgo\t1.000",
        'case,activity,n\n1,go,"1,234"',
    ],
)
def test_an_ambiguous_number_names_the_flags(journal, content):
    journal.define(keeping(n="int"))
    with pytest.raises(BadInput, match="--decimal-comma or --decimal-point"):
        load(journal, content, "m")


def test_an_events_own_value_comes_before_its_traces(journal):
    journal.define(keeping(n="int"))
    go, n = '<string key="concept:name" value="go"/>', '<int key="n" value="{}"/>'.format
    trace = (
        f'<string key="concept:name" value="1"/>{n(9)}<event>{go}</event><event>{go}{n(1)}</event>'
    )
    load(journal, f"<log><trace>{trace}</trace></log>", "m")
    assert stored_arguments(journal) == [{"n": 9}, {"n": 1}]


def test_a_declared_argument_is_not_taken_for_the_time_or_the_case(journal):
    journal.define(keeping(id="str", date="date"))
    content = "order,activity,id,date,logged_at\n1,go,sku,2020-01-01,2024-05-05\n"
    with pytest.raises(BadInput, match="--id"):
        load(journal, content, "m")
    assert load(journal, content, "m", LogOptions(id_column="order")).columns["time"] == "logged_at"


def test_a_row_is_still_known_after_a_redefinition_declares_another_of_its_columns(journal):
    content = "case,activity,time,n,extra\n1,go,2024-03-14,1,q\n"
    journal.define(keeping(n="int"))
    load(journal, content, "m")
    journal.define(keeping(n="int", extra="str?"))
    assert load(journal, content, "m").duplicates == 1


def test_a_workbook_gives_the_same_result_as_its_csv():
    assert imported(workbook(March=ROWS)) == imported(table().replace("12.50", "12.5"))
    two = workbook(March=ROWS, April=ROWS[:1])
    with pytest.raises(BadInput, match="--sheet"):
        imported(two)
    assert len(imported(two, LogOptions(sheet="April"))) == 1


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("xl/sharedStrings.xml", b" " * (33 << 20), "limit of 32 MiB"),
        ("xl/worksheets/sheet2.xml", b'<!DOCTYPE x [<!ENTITY a "b">]><x>&a;</x>', "not a readable"),
        ("xl/workbook.xml", b"junk", "not a readable"),
    ],
    ids=["huge", "entity", "damaged"],
)
def test_a_hostile_or_damaged_workbook_is_refused(part, content, message):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(March=ROWS))) as old:
        parts = {name: old.read(name) for name in old.namelist()} | {part: content}
    with zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in parts.items():
            new.writestr(name, data)
    with pytest.raises(BadInput, match=message):
        imported(changed.getvalue())


@pytest.mark.parametrize("form", ["out of order", "day first", "json lines", "xes"])
def test_a_log_too_large_for_memory_gives_the_same_result(form, monkeypatch):
    expected = imported(table())
    monkeypatch.setattr(rows, "HELD_CHARACTERS", 1)
    assert imported(AS_PEOPLE_SAVE_IT[form]) == expected


def test_the_cells_that_short_rows_gain_count_towards_what_is_held_in_memory(monkeypatch):
    held, spill = [], scratch.Groups.spill
    monkeypatch.setattr(rows, "HELD_CHARACTERS", 10_000)
    monkeypatch.setattr(scratch.Groups, "spill", lambda g: (held.append(len(g.held)), spill(g)))
    content = "case,activity" + "," * 1000 + "".join(f"\n{case},decline" for case in range(50))
    assert len(imported(content)) == 50
    assert 0 < max(held) <= 10
