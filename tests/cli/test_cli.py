import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support import EXPENSE, INNER_OS, ROOT, Terminal, sql

from inner_os.cli.main import root


def all_commands(group=root, prefix=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from all_commands(command, (*prefix, name))
        else:
            yield " ".join((*prefix, name))


@pytest.fixture
def claim(cli):
    cli("define", EXPENSE)
    cli("submit", "expense/1", "submit", "amount=120.50", "--at", "2025-01-01", "--key", "k")
    return cli


def test_an_expense_goes_through_a_proposal_to_a_second_persons_approval(claim):
    proposed = claim("submit", "expense/1", "accept", "--json")
    assert (proposed.code, proposed.json["outcome"], proposed.json["state"]) == (
        0,
        "proposed",
        "submitted",
    )
    proposal = proposed.json["proposal"]
    (pending,) = claim("pending", "--json").json["proposals"]
    expected = {"id": proposal, "stream": "expense/1", "trigger": "accept", "args": {}}
    assert pending.items() >= (expected | {"proposer": "ana", "why": None, "stale": False}).items()
    assert claim("approve", proposal).code == 1
    approved = claim("--actor", "bo", "--json", "approve", proposal, "--note", "seen").json
    assert (approved["outcome"], approved["state"], approved["version"]) == (
        "applied",
        "accepted",
        2,
    )
    assert claim("state", "expense/1", "--json").json == {
        "stream": "expense/1",
        "state": "accepted",
        "active": ["accepted"],
        "version": 2,
        "data": {"amount": "120.50", "purpose": None},
        "allowed": ["pay", "decline"],
    }
    events = claim("log", "expense/1", "--json").json["events"]
    assert [event["kind"] for event in events] == ["applied", "proposed", "approved", "applied"]
    assert (events[-1]["from"], events[-1]["witnesses"][0]["note"]) == ("submitted", "seen")
    assert claim("list", "expense", "--count", "--json").json == {"counts": {"accepted": 1}}
    assert claim("verify", "--json").json == {
        "ok": True,
        "events": 6,
        "problems": [],
        "warnings": [],
    }


def test_a_refusal_says_why_and_what_can_be_done(claim):
    refused = claim("submit", "expense/1", "pay")
    assert refused.code == 1
    assert refused.out == (
        'refused: expense/1 is submitted, and "pay" needs accepted\n'
        "  now possible: withdraw, accept (needs approval), decline\n"
    )


@pytest.mark.parametrize("command", ["approve", "revert"])
def test_a_refused_decision_offers_no_triggers_except_in_json(claim, command):
    proposal = claim("submit", "expense/1", "accept", "--json").json["proposal"]
    refused = claim(command, proposal)
    assert (refused.code, "now possible" in refused.out) == (1, False)
    assert claim(command, proposal, "--json").json["allowed"] == ["withdraw", "accept", "decline"]


def test_defining_again_says_that_nothing_is_new(claim):
    assert "expense already has this definition (revision 1)" in claim("define", EXPENSE).out


def test_a_missing_journal_is_met_with_how_to_make_one(cli):
    assert "`inner-os init` makes one" in cli("pending").err
    assert cli("init").code == cli("pending").code == 0
    assert "init" not in cli("state", "backlog/1").err


def test_an_empty_result_is_said_in_words_and_not_as_bare_headings(claim):
    assert claim("log", "--actor", "nobody").out == "no event matches\n"
    assert claim("list", "backlog", "--count").out == "backlog has no instances\n"


def test_a_table_has_no_trailing_spaces(claim):
    assert claim("list", "expense", "--count").out.startswith("state      instances\n")


def test_rejecting_exits_zero(claim):
    proposal = claim("propose", "expense/1", "decline", "--why", "no receipt", "--json").json[
        "proposal"
    ]
    assert "no receipt" in claim("pending").out
    rejected = claim("reject", proposal, "--json")
    assert (rejected.code, rejected.json["outcome"]) == (0, "rejected")


def test_a_proposed_redefinition_shows_what_it_would_change(claim, tmp_path):
    (tmp_path / "lax.yaml").write_text(EXPENSE.read_text().replace("<= 100]", "<= 999]"))
    assert claim("define", "lax.yaml", "--json").json["outcome"] == "proposed"
    removed, added = (line for line in claim("pending").out.splitlines() if "changes" in line)
    assert "- " in removed and "<= 100" in removed
    assert "+ " in added and "<= 999" in added


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("submit expnse/1 submit", 2, "expense"),
        ("submit expense/2 submit amount=ten", 2, "decimal"),
        ("submit expense/2 submit amount=NaN", 2, "decimal"),
        ("submit expense/2 submit amount", 2, "NAME=VALUE"),
        ("submit expense/2 submit amount=1 amount=2", 2, "twice"),
        ("submit expense/2 decline --at noon", 2, "not a time"),
        ("submit expense/1 decline --expect-version 5", 3, "version 1"),
        ("submit expense/1 decline --key k", 3, "already used"),
        ("submit expense/1", 2, "TRIGGER"),
        ("sumbit", 2, "submit"),
        ("state expense/9", 2, "no instance"),
        ("state expense/1 --version 1 --as-of 2025-01-01", 2, "not both"),
        ("state expense/1 --db missing.db", 4, "no journal"),
        ("state expense/1 --db :memory:", 2, "give a path"),
        ("log expense/9", 2, "no instance"),
        ("list expense --state payd", 2, "paid"),
        ("approve nothing", 2, "no proposal"),
        ("define missing.yaml", 2, "cannot read"),
        ("check missing.yaml", 2, "cannot read"),
        ("diagram nothing", 2, "unknown machine"),
        ("import expense missing.csv", 2, "cannot read"),
        ("import expense x.csv --zone Mars", 2, "time zone"),
        ("verify --app nowhere:x", 2, "cannot import"),
        ("replay --nope", 2, "--nope"),
    ],
)
def test_an_error_has_its_exit_code_and_message_in_both_forms(claim, line, code, message):
    before = claim("log", "--json").out
    for_people, for_programs = claim(*line.split()), claim(*line.split(), "--json")
    assert (for_people.code, for_programs.code) == (code, code)
    assert (for_people.out, for_programs.err) == ("", "")
    assert message in for_people.err
    assert message in for_programs.json["error"]["message"]
    assert claim("log", "--json").out == before


@pytest.mark.parametrize(
    "line",
    ["pending", "log", "verify", "replay", "list x", "state x/1", "submit x/1 go", "approve p",
     "submit backlog/1 start", "define none.yaml", "import backlog none.csv", "diagram x"],
)  # fmt: skip
def test_a_command_that_stores_nothing_makes_no_journal(cli, db, tmp_path, line):
    assert cli(*line.split(), "--db", db).code in (1, 2, 4)
    assert list(tmp_path.iterdir()) == []


def test_the_journal_is_the_flag_then_the_variable_then_the_folder_then_the_users(
    cli, tmp_path, monkeypatch
):
    monkeypatch.delenv("INNER_OS_DB")
    cli("submit", "backlog/user", "add")
    cli("init")
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    cli("submit", "backlog/folder", "add")
    monkeypatch.setenv("INNER_OS_DB", str(tmp_path / "variable.db"))
    cli("submit", "backlog/variable", "add")
    cli("--db", tmp_path / "flag.db", "submit", "backlog/flag", "add")
    query = "SELECT stream FROM streams WHERE stream LIKE 'backlog/%'"
    assert {str(p.relative_to(tmp_path)): sql(p, query) for p in tmp_path.rglob("*.db")} == {
        "home/data/inner-os/journal.db": [("backlog/user",)],
        ".inner-os/journal.db": [("backlog/folder",)],
        "variable.db": [("backlog/variable",)],
        "flag.db": [("backlog/flag",)],
    }


def test_check_exits_one_on_an_error_and_zero_on_a_warning(cli, tmp_path):
    (tmp_path / "bad.yaml").write_text(EXPENSE.read_text().replace("dest: paid", "dest: pd"))
    (tmp_path / "odd.yaml").write_text(EXPENSE.read_text().replace("[paid, declined]", "[paid]"))
    for name, code, severity in (("bad.yaml", 1, "error"), ("odd.yaml", 0, "warning")):
        checked = cli("check", name, "--json")
        assert (checked.code, checked.json["ok"]) == (code, not code)
        assert [problem["severity"] for problem in checked.json["problems"]] == [severity]
    assert cli("define", "bad.yaml").code == 2


def test_app_gives_the_command_line_a_typed_machine(cli, tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "typed_expense.py", tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    app = ("--app", "typed_expense:expense")
    assert cli("define", *app).code == 0
    assert "over the budget" in cli("submit", "expense/1", "submit", "amount=900", *app).out
    cli("submit", "expense/1", "submit", "amount=9", *app)
    proposal = cli(*app, "submit", "expense/1", "accept", "--json").json["proposal"]
    assert "--app" in cli("approve", proposal, "--actor", "bo").err
    assert cli("approve", proposal, "--actor", "bo", *app).code == 0
    assert "within_budget" in cli("diagram", "expense").out
    assert "cannot redefine" in cli("define", EXPENSE).out


def test_import_groups_refusals_commonest_first_and_reads_standard_input(claim):
    log = "case,activity\n2,withdraw\n3,pay\n4,pay\n5,decline\n"
    command = [*INNER_OS, "import", "expense", "-"]
    refused = subprocess.run(command, input=log, capture_output=True, text=True)
    groups = [line.split()[:3] for line in refused.stdout.splitlines() if "(line " in line]
    assert (refused.returncode, groups) == (1, [["2", "draft", "pay"], ["1", "draft", "withdraw"]])
    assert subprocess.run([*command, "--skip-refused"], input=log.encode()).returncode == 0
    assert claim("state", "expense/5", "--json").json["state"] == "declined"


def test_damage_exits_one_until_it_is_rebuilt(cli, db):
    cli("submit", "backlog/1", "add", "--db", db)
    sql(db, "UPDATE streams SET state = 'done' WHERE stream = 'backlog/1'")
    lines = ["verify", "replay", "replay --rebuild", "replay", "verify"]
    assert [cli(*line.split(), "--db", db).code for line in lines] == [1, 1, 0, 0, 0]


def test_users_text_cannot_steer_the_terminal(claim):
    hostile = "\x1b[2J\x9b\r\nforged line\u202e"
    claim("propose", "expense/2", "submit", "amount=1", f"purpose={hostile}", "--why", hostile)
    claim("submit", "expense/3", "submit", "amount=1", f"purpose={hostile}")
    for line in (["pending"], ["log"], ["state", "expense/3"], ["log", "--json"], [hostile]):
        printed = "".join(claim(*line)[1:])
        assert "forged line" in printed
        assert not any(mark in printed for mark in ("\x1b", "\x9b", "\r", "\nforged", "\u202e"))


def test_a_terminal_gets_colour_and_a_progress_bar(claim, tmp_path):
    (tmp_path / "log.csv").write_text("case,activity\n2,decline\n")
    terminal = Terminal("import", "expense", "log.csv")
    assert terminal.finish() == 0
    assert "deciding" in terminal.screen
    assert "\x1b[32m" in terminal.screen


def test_a_closed_pipe_ends_quietly(claim):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*INNER_OS, "log"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-"])
def test_a_closed_standard_stream_does_not_fail_a_command(cli, db, tmp_path, closing):
    (tmp_path / "log.csv").write_text("case,activity\n1,add\n")
    shell = ["sh", "-c", f'exec "$@" {closing}', "sh", *INNER_OS]
    assert subprocess.run([*shell, "import", "backlog", "log.csv"]).returncode == 0
    assert subprocess.run([*shell, "erase", "ana"], stdin=subprocess.DEVNULL).returncode == 2
    assert cli("state", "backlog/1", "--json").json["state"] == "open"


def test_the_demo_runs_real_commands_and_leaves_nothing_behind(cli, tmp_path):
    steps = cli("demo", "--json").json["steps"]
    assert [step["exit"] for step in steps] == [0, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0]
    assert "approved by bo" in cli("demo").out
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", list(all_commands()))
def test_every_command_has_an_example_and_is_in_the_docs(cli, name):
    assert f"inner-os {name}" in cli(*name.split(), "--help").out.partition("Example")[2]
    assert any(f"`{name}" in page.read_text() for page in (ROOT / "docs").rglob("*.md"))


def test_the_help_keeps_the_bundled_tools_apart_and_cuts_no_summary_short(cli):
    framework, tools = cli("--help").out.split("Bundled tools")
    bundled = {"declare", "backlog", "dimension", "mode", "attend", "goals", "focus", "practice"}
    assert set(re.findall(r"^ {4}([a-z]+)  ", tools, re.MULTILINE)) == bundled
    listed = set(re.findall(r"^ {2}([a-z]+)  ", framework, re.MULTILINE))
    assert listed == set(root.list_commands(None)) - bundled
    assert "..." not in framework.partition("Options:")[2] + tools


GROUPS = sorted({name.split()[0] for name in all_commands() if " " in name})


# `focus` alone is `focus status`.
@pytest.mark.parametrize("name", [name for name in GROUPS if name != "focus"])
def test_a_group_alone_lists_its_commands_with_an_example(cli, db, name):
    ran = cli(name)
    assert (ran.code, "Commands:" in ran.err) == (2, True)
    assert f"Example: inner-os {name} " in ran.err


@pytest.mark.parametrize("name", GROUPS)
def test_a_misspelt_command_of_a_group_names_the_nearest(cli, db, name):
    meant = root.get_command(None, name).list_commands(None)[0]
    assert f'unknown command "{meant}x"; did you mean "{meant}"?' in cli(name, f"{meant}x").err


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("subm", ["submit"]),
        ("state exp", ["expense/"]),
        ("state expense/", ["expense/1"]),
        ("submit expense/1 wi", ["withdraw"]),
        ("submit expense/1 submit am", ["amount="]),
    ],
)
def test_bash_completes_commands_and_names_from_the_journal(claim, words, offered):
    script = (
        f'eval "$(inner-os completion bash)"; COMP_WORDS=(inner-os {words}); '
        f'COMP_CWORD={len(words.split())}; _inner_os_completion inner-os; echo "${{COMPREPLY[@]}}"'
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True
    )
    assert shell.stdout.decode().split() == offered


def test_a_piped_log_can_be_a_journals_first_write(cli):
    command = [*INNER_OS, "import", "backlog", "-"]
    assert subprocess.run(command, input=b"case,activity\n1,add\n").returncode == 0
    assert cli("state", "backlog/1", "--json").json["state"] == "open"


@pytest.mark.parametrize("before", [[], ["state"], ["define"], ["verify"]])
def test_a_url_in_the_wrong_place_does_not_show_its_password(claim, before):
    assert "hedgehog" not in "".join(claim(*before, "postgresql://ana:hedgehog@db/app")[1:])


@pytest.mark.parametrize("flags", [[], ["--json"], ["--format", "csv"]])
def test_log_follows_a_stream_until_ctrl_c(claim, flags):
    terminal = Terminal("log", "expense/1", "--follow", *flags).expect("120.50")
    claim("submit", "expense/2", "decline")
    claim("propose", "expense/1", "withdraw", "--why", "second thoughts")
    assert terminal.expect("second thoughts").send("\x03").finish() == 130
    assert "expense/2" not in terminal.screen
    if flags == ["--json"]:
        events = json.loads(terminal.screen.replace("^C", ""))["events"]
        assert [event["kind"] for event in events] == ["applied", "proposed"]
