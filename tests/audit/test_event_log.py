import csv
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import make, step

ARGS = {
    "text": ' café <&> "a",b;\tc\r\nd',
    "n": -3,
    "big": 10**30,
    "x": 1e-07,
    "price": Decimal("-1.230"),
    "flag": False,
    "date": date(2024, 3, 1),
    "time": datetime(2024, 3, 1, 9, 30, tzinfo=UTC),
    "tags": ["a", 1],
    "org:role": "mine",
}
TYPES = [
    "str?",
    "int?",
    "int?",
    "float?",
    "decimal?",
    "bool?",
    "date?",
    "datetime?",
    "list?",
    "str?",
]


def define(journal, name):
    steps = [step("go", "a", "b"), step("end", "b", "c")]
    journal.define(make(steps, name=name, commands={"go": dict(zip(ARGS, TYPES, strict=True))}))


def history(journal, name):
    return {
        (each.stream.partition("/")[2], each.details["trigger"]): (
            each.at,
            each.actor,
            each.details["args"],
        )
        for each in journal.events()
        if each.kind == "applied" and each.stream.startswith(f"{name}/")
    }


@pytest.mark.parametrize("file", ["log.xes", "LOG.CSV"])
def test_import_reads_back_the_same_history(audited, cli, file):
    define(audited, "m")
    define(audited, "copy")
    for case in ("007", "NA", "a/b"):
        audited.submit(
            f"m/{case}", "go", ARGS if case == "NA" else {}, actor="Zoë", at="2024-05-01"
        )
    audited.submit("m/NA", "end", actor="bo")
    audited.note("m/NA", "remark")
    made = cli("export", file, "--machine", "m", "--json").json
    assert made == {"machine": "m", "cases": 3, "events": 4, "personal": False}
    assert cli("import", "copy", file).code == 0
    assert history(audited, "copy") == history(audited, "m")


def test_text_stays_text(audited, cli):
    define(audited, "m")
    for case in ("=1+1", "'=1+1", "-5"):
        audited.submit(f"m/{case}", "go", {"text": "\t@SUM(A1)\0", "n": -3}, actor="+1")
    text = cli("export", "-", "--machine", "m", "--format", "csv").out
    rows = list(csv.DictReader(text.splitlines()))
    assert {row["case:concept:name"] for row in rows} == {"'=1+1", "''=1+1", "'-5"}
    assert {(row["org:resource"], row["text"], row["n"]) for row in rows} == {
        ("'+1", "'\t@SUM(A1)\\u0000", "-3")
    }
    assert cli("export", "log.xes", "--machine", "m").code == 0
    assert len(ElementTree.parse("log.xes").findall("{*}trace/{*}event")) == 3


def test_a_log_has_one_machines_changes_and_nobody_who_was_erased(varied, cli):
    assert cli("export", "m.csv", "--machine", "m").code == 0
    rows = csv.DictReader(Path("m.csv").read_text().splitlines())
    steps = [(row["concept:name"], row["inner-os:approvers"]) for row in rows]
    assert steps == [("go", ""), ("end", "bo"), ("revert", "bo")]
    assert "in the clear" in cli("export", "diary.xes", "--machine", "diary").out
    assert ["maria" in (text := Path("diary.xes").read_text()), "gone" in text] == [True, False]


@pytest.mark.parametrize(
    "args",
    [
        "log.xes --machine expnse",
        "log.txt --machine expense",
        "log.xes --format xes",
        "log.xes --machine diary --no-keys",
    ],
)
def test_a_log_that_cannot_be_written_is_an_error(varied, cli, args):
    assert cli("export", *args.split()).code == 2
    assert not list(Path().glob("log.*"))


def test_without_a_machine_it_is_json_lines_whatever_the_name(expenses, cli):
    assert "--machine" in cli("export", "all.csv").err
    assert "inner_os_export" in json.loads(Path("all.csv").read_text().splitlines()[0])
