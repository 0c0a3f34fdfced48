import csv
from pathlib import Path

import pytest
from support import shared


def write_log(cases):
    with open("log.csv", "w", newline="") as file:
        rows = [(case, name) for case, names in enumerate(cases) for name in names]
        csv.writer(file).writerows([("case", "activity"), *rows])


def imported_under_its_draft(cli, log, *options):
    Path("draft.yaml").write_text(cli("discover", log, "--name", "m", *options).out)
    assert cli("check", "draft.yaml", "--json").json == {"ok": True, "problems": []}
    cli("define", "draft.yaml")
    result = cli("import", "m", log, "--json", *options).json
    return result["applied"], result["refused"]


def test_the_draft_allows_what_happened_with_counts_and_nothing_else(cli):
    write_log([["open", "fix", "close"], ["open", "fix", "fix", "close"], ["open", "close"]])
    assert imported_under_its_draft(cli, "log.csv") == (9, 0)
    closing = "trigger: close # 3 times dest: close source: - fix # 2 - open # 1"
    assert closing in " ".join(Path("draft.yaml").read_text().split())
    assert cli("submit", "m/9", "fix").code == cli("submit", "m/0", "open").code == 1


def test_any_activity_survives_as_a_name(cli):
    names = [
        "new",
        "*",
        "=",
        ">",
        "null",
        "~",
        "No",
        "1.10",
        "a: b # c",
        "[x], 'y' \"z\"",
        "- é😀\ufffe",
    ]
    write_log([names, names[::-1]])
    assert imported_under_its_draft(cli, "log.csv") == (22, 0)


def test_columns_and_dates_are_named_as_for_import(cli):
    Path("log.csv").write_text("ref;what;date\n1;b;01/02/2024\n1;a;02/01/2024\n")
    assert cli("discover", "log.csv", "--name", "m").code == 2
    options = "--id", "ref", "--trigger", "what", "--day-first"
    assert imported_under_its_draft(cli, "log.csv", *options) == (2, 0)
    assert cli("state", "m/1", "--json").json["state"] == "b"


def test_the_draft_warns_of_rows_that_no_definition_would_take(cli):
    Path("log.csv").write_text("case,activity,time\n1,a,2020-01-01\n1,b,2999-01-01\n")
    assert "1 row, the first on line 3" in cli("discover", "log.csv", "--name", "m").out


@pytest.mark.parametrize(("cases", "name"), [([], "m"), (["a"], "backlog"), (["a"], "a/b")])
def test_an_empty_log_or_an_unusable_name_is_bad_input(cli, cases, name):
    write_log(cases)
    ran = cli("discover", "log.csv", "--name", name)
    assert (ran.code, ran.out) == (2, "")


def test_the_receipt_log_imports_whole_under_its_own_draft(cli):
    assert imported_under_its_draft(cli, shared("data/receipt.csv")) == (8577, 0)
