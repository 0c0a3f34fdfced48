import json
from pathlib import Path

import pytest
from support import count_events


def test_declare_creates_each_entry_and_then_stores_nothing(project, journal):
    streams = ["backlog/licence", "backlog/tutorial", "dimension/packaging", "proof/changelog"]
    assert project.declare()["created"] == streams
    assert [i.state for i in project.what_is_so().values()] == ["open", "open", "local", "unproven"]
    before = count_events(journal)
    assert project.declare()["unchanged"] == streams
    assert count_events(journal) == before


def test_declare_updates_words_but_moves_and_deletes_nothing(project, journal):
    project.declare()
    project.close("licence")
    project.edit("Choose a licence", "Pick a licence")
    project.edit("the build is described", "it builds")
    project.edit("  tutorial: {title: Write a tutorial}\n", "")
    result = project.declare()
    assert result["updated"] == ["backlog/licence", "dimension/packaging"]
    assert result["dropped"] == ["backlog/tutorial"]
    licence = journal.state("backlog/licence")
    assert (licence.state, licence.data["title"]) == ("done", "Pick a licence")
    assert journal.state("backlog/tutorial").state == "open"
    assert project.ok("dimension", "list")["dimensions"][0]["catalyst"] == "it builds"


def test_an_entry_without_a_title_keeps_the_one_it_has(project, journal):
    project.ok("backlog", "add", "logo", "Draw a logo")
    project.declare("backlog: {logo: {done_when: {file: logo.svg}}}")
    assert journal.state("backlog/logo").data == {"title": "Draw a logo"}


def test_one_refused_entry_stores_none(project, journal, cli):
    project.declare()
    before = count_events(journal)
    project.edit("Choose a licence", "Pick a licence")
    project.edit("[local,", "[private,")
    ran = cli("declare")
    assert ran.code == 1
    assert "dimension/packaging: states up to the current one cannot be edited" in ran.out
    assert count_events(journal) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("milestone: {}", 'line 1: unknown key "milestone"; did you mean "milestones"?'),
        ("backlog:\n  a: {}\n  a: {}", 'line 3: the key "a" is given twice'),
        ("backlog: [a]", '"backlog" must be a mapping'),
        ("backlog: {a: {title: [x]}}", '"title" must be text'),
        ("backlog: {a: {done_when: {fille: x}}}", 'did you mean "file"?'),
        ("backlog: {a: {done_when: {file: x, run: y}}}", "exactly one of"),
        ("backlog: {a: {done_when: }}", "exactly one of"),
        ("backlog: {a: {done_when: {run: ' '}}}", '"run" is empty'),
        ("backlog: {a: {done_when: {run: x, timeout: soon}}}", "number of seconds"),
        ("backlog: {a: {done_when: {file: x, timeout: 3}}}", 'only "run"'),
        ("backlog: {logo: {}, a: {done_when: {backlog: lgo}}}", 'did you mean "logo"?'),
        ("dimensions: {d: {desired: a}}", '"states" is missing'),
        ("dimensions: {d: {states: []}}", "one or more states"),
        ("dimensions: {d: {states: [a, a]}}", "given twice"),
        ("dimensions: {d: {states: [a, beta], desired: bta}}", 'did you mean "beta"?'),
        ("dimensions: {d: {states: [a, b], steps: {a: {}}}}", "the first state"),
        ("dimensions: {d: {states: [a, b], steps: {b: {blocker: {}}}}}", 'needs "says"'),
        ("dimensions: {d: {states: [a, b], steps: {b: {blocker: {met_when: 1}}}}}", "gone_when"),
    ],
)
def test_a_fault_in_the_file_is_named_and_makes_no_journal(cli, db, text, message):
    Path("intent.yaml").write_text(text)
    ran = cli("declare")
    assert (ran.code, db.exists()) == (2, False)
    assert message in ran.err


def test_every_fault_is_reported_at_once(cli):
    Path("intent.yaml").write_text("backlog:\n  a: {titel: x}\nmilestones:\n  b: {say: y}")
    assert [line.split(":")[-4].strip() for line in cli("declare").err.splitlines()] == [
        "line 2",
        "line 4",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "dimensions:\r\n  007: {states: [no, 1.10]}\r\n".encode("utf-16")),
        ("a.toml", b'[dimensions.007]\nstates = ["no", 1.10]'),
        ("a.json", json.dumps({"dimensions": {"007": {"states": ["no", "1.10"]}}}).encode()),
    ],
)
def test_names_stay_as_typed_in_every_syntax(project, name, content):
    Path(name).write_bytes(content)
    project.ok("declare", name)
    (found,) = project.ok("dimension", "list")["dimensions"]
    assert (found["id"], found["state"], found["desired"]) == ("007", "no", "1.10")


def test_the_file_is_found_from_a_subfolder_but_never_above_the_project(project, cli, monkeypatch):
    project.write("src/inner/file")
    monkeypatch.chdir("src/inner")
    assert project.declare()["created"]
    project.git("init", "-q")
    assert cli("declare").code == 2


def test_the_views_show_state_words_and_what_is_pending(project, cli):
    project.declare()
    project.ok("backlog", "add", "logo", "Draw \x1b[2Ja logo")
    assert cli("backlog", "add", "logo", "again").code == 1
    proposal = project.ok("submit", "backlog/logo", "close")["proposal"]
    rows = [line.split() for line in cli("backlog", "list").out.splitlines()]
    assert ["logo", "open", "Draw", "\\x1b[2Ja", "logo", proposal] in rows
    assert " ".join(cli("dimension", "list").out.splitlines()[1].split()) == (
        "packaging local published installable nobody has chosen a licence the build is described"
    )


def test_naming_an_existing_item_for_the_first_time_is_reported_as_a_change(project):
    project.ok("backlog", "add", "logo", "Draw a logo")
    assert project.declare("backlog: {logo: {title: Draw a logo}}")["updated"] == ["backlog/logo"]
    assert project.declare()["unchanged"] == ["backlog/logo"]


def test_a_bad_time_is_bad_input_even_when_nothing_changed(project, cli):
    project.declare()
    assert cli("declare", "--at", "teatime").code == 2
