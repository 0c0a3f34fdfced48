import io
import re
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH
from support import make, step

from inner_os import BadInput, Journal
from inner_os.intake import LogOptions, import_log, rows
from inner_os.store import scratch

HEADER = ["case", "activity", "time", "actor", "n", "note"]
AT = datetime(2024, 3, 1, 9, 30)
SHEET = "xl/worksheets/sheet1.xml"
END = "</sheetData>"


def row(**cells):
    return list((dict(zip(HEADER, [1, "go", AT, "ana", 5, "x"], strict=True)) | cells).values())


def book(*claims, header=HEADER, merged=(), **formats):
    made = openpyxl.Workbook()
    for cells in [header, *claims]:
        made.active.append(cells)
    for span in merged:
        made.active.merge_cells(span)
    for cell, code in formats.items():
        made.active[cell].number_format = code
    return made


def parts_of(made):
    made.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as package:
        return {name: package.read(name).decode() for name in package.namelist()}


def edited(made, old, new, part=SHEET):
    parts = made if isinstance(made, dict) else parts_of(made)
    changed, count = re.subn(old, lambda _: new, parts[part], count=1)
    assert count
    return parts | {part: changed}


def with_note(cell):
    return edited(book(row()), '<c r="F2".*?</c>', cell)


def sharing(parts, *texts):
    link = '<Relationship Id="texts" Type="x/sharedStrings" Target="texts.xml"/></Relationships>'
    linked = edited(parts, "</Relationships>", link, "xl/_rels/workbook.xml.rels")
    return linked | {"xl/texts.xml": f"<sst>{''.join(f'<si>{each}</si>' for each in texts)}</sst>"}


def imported(made, method=zipfile.ZIP_DEFLATED, **options):
    with zipfile.ZipFile(Path("log.xlsx"), "w", method) as package:
        for name, content in (made if isinstance(made, dict) else parts_of(made)).items():
            package.writestr(name, content)
    commands = {"go": {"n": "decimal?", "note": "str?"}}
    with Journal(":memory:") as journal:
        journal.define(make([step("go", "a", None)], ["a"], commands=commands))
        import_log(journal, "m", "log.xlsx", LogOptions(**options), actor="importer")
        return [
            {"case": event.stream[2:], "at": event.at, "actor": event.actor} | event.details["args"]
            for event in journal.events()
            if event.kind == "applied"
        ]


def column(name, made, **options):
    return [event.get(name) for event in imported(made, **options)]


def test_dates_count_from_the_workbooks_own_epoch():
    made = book(row())
    made.epoch = MAC_EPOCH
    assert column("at", made) == column("at", book(row())) == [AT.replace(tzinfo=UTC)]


def test_a_date_cell_and_a_time_cell_are_joined():
    made = book([1, "go", date(2024, 3, 1), time(9, 30)], header=[*HEADER[:2], "date", "time"])
    assert column("at", made) == [AT.replace(tzinfo=UTC)]


def test_a_built_in_east_asian_date_format_is_a_date():
    made = book(row(time=45352), C2="mm-dd-yy")
    parts = edited(made, 'numFmtId="14"', 'numFmtId="31"', "xl/styles.xml")
    assert column("at", parts) == [datetime(2024, 3, 1, tzinfo=UTC)]


def test_a_number_is_its_value_whatever_its_format():
    claims = row(n=0.125), row(n=1234.5), row(n=0.1 + 0.2)
    made = book(*claims, E2="0.0%", E3="#,##0.00 [$DKK-406]")
    assert column("n", made) == [Decimal("0.125"), Decimal("1234.5"), Decimal("0.3")]


@pytest.mark.parametrize(
    ("cell", "note"),
    [
        ('<c r="F2"><f>2+3</f><v>5</v></c>', "5"),
        ('<c r="F2" t="str"><f>D2</f><v>ana</v></c>', "ana"),
        ('<c r="F2" t="str"><f>""</f><v></v></c>', None),
    ],
)
def test_a_formula_gives_its_saved_result(cell, note):
    assert column("note", with_note(cell)) == [note]


@pytest.mark.parametrize(
    "cell", ["<c><f>D2</f><v/></c>", '<c t="str"><f>D2</f></c>', "<c><f>D2</f><v>0</v></c>"]
)
def test_a_formula_that_was_never_worked_out_is_not_taken_for_empty_or_zero(cell):
    with pytest.raises(BadInput, match="line 2: the cell F2 holds a formula with no saved result"):
        imported(with_note(cell))


def test_zero_is_a_result_in_a_workbook_that_was_worked_out():
    parts = with_note("<c><f>1-1</f><v>0</v></c>")
    assert column("note", edited(parts, 'fullCalcOnLoad="1"', "", "xl/workbook.xml")) == ["0"]


def test_a_row_of_nothing_but_formulas_is_not_taken_for_blank():
    with pytest.raises(BadInput, match="A3 holds a formula"):
        imported(book(row(), ["=A2", "=B2", "=C2"]))


@pytest.mark.parametrize("name", HEADER)
def test_an_error_in_a_column_that_is_used_names_its_cell(name):
    with pytest.raises(BadInput, match=r"the cell [A-F]2 holds the error #REF!"):
        imported(book(row(**{name: "#REF!"})))


def test_errors_and_notes_outside_the_log_do_no_harm():
    claims = [*row(), "#N/A", "a note in the margin"], [*[None] * 6, "#N/A"]
    assert imported(book(*claims, header=[*HEADER, "lookup"])) == imported(book(row()))


def test_a_cell_merged_down_counts_in_each_of_its_rows():
    claims = row(), row(case=None, actor=None), row(case=2, actor=None)
    events = imported(book(*claims, merged=["A2:A3", "D2:D3"]))
    assert [(e["case"], e["actor"]) for e in events] == [("1", "ana")] * 2 + [("2", "importer")]


def test_an_activity_merged_down_is_not_taken_for_two_events():
    with pytest.raises(BadInput, match="line 3: the activity is empty"):
        imported(book(row(), row(activity=None), merged=["B2:B3"]))


def test_a_merged_title_is_passed_over():
    made = book([], HEADER, row(), header=["Claims"], merged=["A1:F2"])
    assert imported(made) == imported(book(row()))


def test_a_log_in_a_hidden_sheet_is_read_only_when_named():
    made = book(row())
    made.create_sheet("Cover").append(["Claims"])
    made.active.sheet_state, made.active = "hidden", 1
    with pytest.raises(BadInput, match='hidden sheet .* pass --sheet "Sheet"'):
        imported(made)
    assert column("case", made, sheet="Sheet") == ["1"]


@pytest.mark.parametrize("number", [2, 2_000_000_000])
def test_a_row_is_read_whatever_its_number(number):
    parts = edited(book(row(), row(case=2)), '<row r="3"', f'<row r="{number}"')
    assert column("case", parts) == ["1", "2"]


def test_shared_texts_lose_their_escapes_and_pronunciation():
    text = "<r><t>東京_x000D_\n</t></r> <r><t>_x005F_x000D_</t></r><rPh><t>トウキョウ</t></rPh>"
    parts = sharing(with_note('<c t="s"><v>1</v></c>'), "<t/>", text)
    assert column("note", parts) == ["東京\r\n_x000D_"]


def test_an_id_past_fifteen_digits_is_not_made_up():
    with pytest.raises(BadInput, match="the case is 1.23456789012345e.18, a long number"):
        imported(edited(book(row()), "<v>1</v>", "<v>1.23456789012345E+18</v>"))


def test_another_zip_archive_is_told_from_a_damaged_workbook():
    with pytest.raises(BadInput, match="a zip archive but no .xlsx workbook; unzip it"):
        imported({"log.csv": "case,activity\n1,go\n"})


@pytest.mark.parametrize(
    ("start", "piece", "count", "message"),
    [
        ("", "<row/>", 6 << 20, "200 times its size"),
        ("<row><c><v>", "1", 5 << 20, "limit of 4 MiB"),
        ("<row>", f"<c t='str'><v>{'a' * 1024}</v></c>", 5000, "limit of 4 MiB"),
        ("<row x='", "a", 5 << 20, "limit of 4 MiB"),
        ("<row>", "<c/>", 20_000, "16,384 columns"),
        ("", "<a>", 99, "64 levels"),
        ("", "<mergeCell ref='A8:A9'/>", 200_001, "200,000 <mergeCell>"),
    ],
    ids=["sheet", "cell", "row", "tag", "columns", "depth", "merges"],
)
def test_a_sheet_past_a_limit_is_refused(start, piece, count, message):
    with pytest.raises(BadInput, match=message):
        imported(
            edited(book(row()), END, start + piece * count + "</row>" * (start == "<row>") + END)
        )


def test_a_shared_text_counts_each_time_it_is_used():
    again = '<row><c><v>1</v></c><c t="s"><v>0</v></c></row>' * 100
    parts = sharing(edited(book(), END, again + END), f"<t>{'a' * (1 << 20)}</t>")
    with pytest.raises(BadInput, match="200 times its size"):
        imported(parts)


def test_compression_that_cannot_be_bounded_is_refused():
    with pytest.raises(BadInput, match="method of compression"):
        imported(book(row()), zipfile.ZIP_BZIP2)


def test_long_texts_count_towards_what_is_held_in_memory(monkeypatch):
    held, spill = [], scratch.Groups.spill
    monkeypatch.setattr(rows, "HELD_CHARACTERS", 5000)
    monkeypatch.setattr(scratch.Groups, "spill", lambda g: (held.append(len(g.held)), spill(g)))
    claims = [row(case=case, note="a" * 3000) for case in range(4)]
    assert column("case", book(*claims)) == ["0", "1", "2", "3"]
    assert held == [2, 2]
