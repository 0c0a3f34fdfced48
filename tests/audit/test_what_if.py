import sys
from pathlib import Path

import pytest
from support import EXPENSE, ROOT, count_events, make, shared, step

from inner_os import Journal
from inner_os.audit import steps, what_if
from inner_os.intake import import_log


def found(journal, machine, scope=None):
    return [(d.stream, d.kind, d.version) for d in what_if(journal, machine, scope).differences]


def expense_with(old, new):
    assert old in EXPENSE.read_text()
    Path("other.yaml").write_text(EXPENSE.read_text().replace(old, new))
    return "other.yaml"


@pytest.mark.parametrize("name", ["expense", "diary", "m"])
def test_history_agrees_with_the_definition_in_force(varied, name):
    result = what_if(varied, varied.machine(name))
    assert result.events and result.differences == []
    assert result.unreadable == (name == "diary")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("<= 5000", "<= 150", [("expense/3", "refused", 1), ("expense/4", "refused", 1)]),
        ("<= 100", "<= 50", [("expense/1", "unapproved", 2)]),
        ("approval: true", "approval: {count: 2}", [("expense/2", "unapproved", 2)]),
        ("approval: true", "approval: {by: [cy]}", [("expense/2", "unapproved", 2)]),
        ("approval: true", "approval: {by: [bo]}", []),
        ("accepted, conditions", "paid, conditions", [("expense/1", "elsewhere", 2)]),
        ("amount: cmd.amount,", "amount: cmd.amount * 2,", [("expense/1", "unapproved", 2)]),
        ('"str?"', '"str?", code: int', [(f"expense/{n}", "refused", 1) for n in range(1, 5)]),
    ],
)
def test_each_instances_first_difference_is_reported(varied, old, new, expected):
    assert found(varied, expense_with(old, new)) == expected


def test_the_command_groups_by_cause_gates_and_writes_nothing(varied, cli):
    before, other = count_events(varied), expense_with("<= 5000", "<= 150")
    ran = cli("replay", "--against", other, "--json")
    assert (ran.code, ran.json["events"], ran.json["instances"]) == (1, 6, 4)
    assert [(c["count"], c["example"]) for c in ran.json["causes"]] == [(2, "expense/3")]
    assert "2 of 4 instances" in cli("replay", "expense", "--against", other).out
    codes = [cli("replay", s, "--against", other).code for s in ("expense/1", "expense/3", "m")]
    assert codes == [0, 1, 2]
    assert cli("replay", "expense/9", "--against", other).code == 2
    assert cli("replay", "--against", expense_with("name: expense", "name: claim")).code == 2
    assert cli("replay", "--against", EXPENSE, "--rebuild").code == 2
    assert count_events(varied) == before


def test_renamed_states_are_the_same_states_in_either_direction(journal):
    def named(middle, **more):
        return make([step("go", "a", middle), step("on", middle, "c")], ["a", middle, "c"], **more)

    journal.define(named("b"))
    journal.submit("m/1", "go")
    journal.define(named("x", renamed={"b": "x"}))
    journal.submit("m/1", "on")
    journal.submit("m/2", "go")
    for machine in (named("b"), named("x"), named("y", renamed={"x": "y"})):
        assert found(journal, machine) == []
    assert found(journal, named("y")) == [("m/1", "elsewhere", 1), ("m/2", "elsewhere", 1)]


def test_a_revert_restores_what_the_other_rules_would_have_had(journal):
    def machine(first, **more):
        ending = step("end", "b", "c", set={"n": 9}, approval=True)
        check = step("check", "b", None, conditions=["data.n == 1"])
        return make([step("go", "a", "b", set={"n": first}), ending, check], data={"n": 0}, **more)

    journal.define(machine(1, revertible=True))
    journal.submit("m/1", "go")
    journal.approve(ended := journal.submit("m/1", "end", actor="ana").proposal, actor="bo")
    journal.approve(journal.revert(ended, actor="ana").proposal, actor="bo")
    journal.submit("m/1", "check")
    assert found(journal, machine(1, revertible=True)) == []
    assert found(journal, machine(1)) == [("m/1", "refused", 3)]
    assert found(journal, machine(2, revertible=True)) == [("m/1", "refused", 4)]


def test_days_are_those_recorded_unless_the_other_rules_count_them_otherwise(journal, set_zone):
    def machine(**day):
        ways = [step("up", "a", "b"), step("down", "b", "a", back=True)]
        return make(ways, ["a", "b"], monotonic={"per": "day", **day})

    journal.define(machine())
    journal.submit("m/1", "up", at="2024-03-01T23:00Z")
    assert journal.submit("m/1", "down", at="2024-03-02T01:00Z")
    set_zone("Asia/Tokyo")
    assert found(journal, machine()) == []
    assert found(journal, machine(starts="04:00", zone="UTC")) == [("m/1", "refused", 2)]


def test_a_python_machine_comes_through_app(cli, monkeypatch):
    source = (ROOT / "examples/typed_expense.py").read_text()
    Path("lenient_rules.py").write_text(source)
    Path("strict_rules.py").write_text(source.replace("<= claim.budget", "<= 10"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    for number, amount in enumerate((5, 50, 60.5)):
        cli(
            "submit",
            f"expense/{number}",
            "submit",
            f"amount={amount}",
            "--app",
            "lenient_rules:expense",
        )
    assert cli("replay", "--against", "--app", "lenient_rules:expense").code == 0
    ran = cli("replay", "--against", "expense", "--app", "strict_rules:expense", "--json")
    assert [(c["count"], c["reasons"]) for c in ran.json["causes"]] == [
        (2, ["50 is over the budget"])
    ]
    assert cli("replay", "--against").code == 2


def test_a_stream_is_walked_with_what_changed_in_its_data(expenses, cli):
    expenses.submit("expense/1", "submit", {"amount": 50, "purpose": "tea"})
    expenses.submit("expense/1", "withdraw")
    expenses.submit("expense/1", "submit", {"amount": 500, "purpose": "tea"})
    expenses.approve(expenses.submit("expense/1", "accept", actor="ana").proposal, actor="bo")
    walked = cli("replay", "expense/1", "--json").json["steps"]
    assert [each["changes"] for each in walked] == [
        {"amount": {"after": "50"}, "purpose": {"after": "tea"}},
        {},
        {"amount": {"before": "50", "after": "500"}},
        {},
    ]
    printed = cli("replay", "expense/1").out
    assert "amount: 50 -> 500" in printed and "ana, approved by bo" in printed


def test_the_walk_shows_renamings_and_reverts(varied):
    walked = [(each.trigger, each.dest) for each in steps(varied, "m/1")]
    assert walked == [("go", "b"), (None, "x"), ("end", "c"), ("revert", "x")]


def test_a_stricter_help_desk_refuses_the_tickets_that_an_import_under_it_would():
    log, lenient = shared("data/helpdesk.xes.gz"), shared("examples/ticket.yaml")
    strict = Path("strict.yaml")
    strict.write_text(lenient.read_text().replace("[working, waiting, resolved]", "[working]"))
    with Journal(":memory:") as past, Journal(":memory:") as other:
        past.define(lenient), other.define(strict)
        before = {row.line for row in import_log(past, "ticket", log, skip_refused=True).refusals}
        refused = import_log(other, "ticket", log, dry_run=True).refusals
        expected = {f"ticket/{row.id}" for row in refused if row.line not in before}
        assert {stream for stream, _, _ in found(past, strict)} == expected != set()
