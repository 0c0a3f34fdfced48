"""`verify` decides each event again, wherever it has the rules."""

import json
import random
from decimal import Decimal
from enum import Enum

import pytest
from attrs import evolve, frozen
from support import forge, make, rewrite, sql, step

from inner_os import Journal, StoreError
from inner_os.audit import export, replay, report, restore, verify
from inner_os.focus import Focus
from inner_os.intake import import_log
from inner_os.machine import machine

SUBMIT = {"trigger": "submit", "transition": 1, "from": "draft", "to": "submitted", "version": 1}


def claim(asked, stored):
    changes = {"amount": Decimal(stored), "purpose": None}
    return SUBMIT | {"args": {"amount": Decimal(asked)}, "changes": changes}


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (claim(5000, 1), 'it sets "amount" to 1, where its transition gives 5000'),
        (claim("1.0", "1.00"), 'it sets "amount" to 1.00, where its transition gives 1.0'),
        (claim(9000, 9000), "a claim may be 5000 at most"),
        (claim(5, 5) | {"changes": {}}, 'it leaves "amount"'),
        (claim(5, 5) | {"args": {"amount": True}}, "must be a decimal"),
        (claim(5, 5) | {"version": 7}, 'its "version" is 7, where the rules give 1'),
        (claim(5, 5) | {"at": "2999-01-01T00:00:00+00:00"}, "in the future"),
    ],
)
def test_a_forged_claim_is_reported_and_not_restored(expenses, cli, body, why):
    position = forge(expenses, "expense/1", "applied", body)
    (problem,) = verify(expenses).problems
    assert (problem.position, why in problem.problem) == (position, True), problem
    assert cli("verify").code == 1
    export(expenses, "all.jsonl")
    assert restore(Journal(":memory:"), "all.jsonl").problems == [problem]


def test_the_same_event_spelt_otherwise_or_with_a_later_key_is_sound(expenses):
    forge(expenses, "expense/1", "applied", claim(5, 5) | {"colour": "red"})
    assert verify(expenses).problems == []
    assert expenses.history("expense/1")[0].details["colour"] == "red"


@pytest.mark.parametrize("after", [None, {"type": "told", "data": {"n": 2}}])
def test_a_transitions_note_cannot_be_left_out_or_changed(journal, after):
    told = [{"type": "told", "data": {"n": "1"}}]
    journal.define(make([step("go", "a", "b", notes=told)], ["a", "b"]))
    body = {"trigger": "go", "args": {}, "transition": 1, "from": "a", "to": "b", "changes": {}}
    position = forge(journal, "m/1", "applied", body | {"version": 1})
    if after:
        position = forge(journal, "m/1", "note", after)
    assert [each.position for each in verify(journal).problems] == [position]


class Status(Enum):
    NEW = "new"
    PAID = "paid"


@frozen
class Order:
    total: int = 0


@frozen
class Pay:
    total: int


def shop(limit, version=None):
    def small(_, cmd):
        return None if cmd.total <= limit else "it is over the limit"

    return machine("shop", Status.NEW, Order(), version=version).on(
        Pay, Status.NEW, Status.PAID, guards=[small], update=lambda o, c: evolve(o, total=c.total)
    )


def test_a_typed_machine_is_decided_again_with_its_code_and_says_so_without(location, cli):
    with Journal(location, machines=[shop(500)]) as journal:
        journal.submit("shop/1", "pay", {"total": 5})
        assert (verify(journal).ok, verify(journal).warnings) == (True, [])
        forged = journal.history("shop/1")[0].details | {"args": {"total": 900}}
        position = forge(journal, "shop/2", "applied", forged)
        (problem,) = verify(journal).problems
        assert (problem.position, "over the limit" in problem.problem) == (position, True)
    said = cli("verify")
    assert (said.code, "only the structure of 2 events of shop" in said.out) == (0, True)
    assert [each["position"] for each in cli("verify", "--json").json["warnings"]] == [3]


def test_edited_code_is_told_to_take_a_new_version_and_then_verifies(location):
    with Journal(location, machines=[shop(500)]) as journal:
        journal.submit("shop/1", "pay", {"total": 400})
    with Journal(location, machines=[shop(50)]) as journal:
        assert "new version=" in verify(journal).problems[0].problem
        assert journal.define(shop(50, version=2)).version == 2
    with Journal(location, machines=[shop(50, version=2)]) as journal:
        assert verify(journal).problems == []


def test_a_day_that_followed_the_writers_zone_verifies_in_any_other(journal, set_zone):
    set_zone("Pacific/Auckland")
    day = Focus(journal, "ana")
    assert day.preflight("YELLOW", at="2025-01-06T09:00")
    assert day.tick(at="2025-01-07T09:00")
    assert day.preflight("GREEN", at="2025-01-07T09:05")
    set_zone("America/Los_Angeles")
    assert verify(journal) == evolve(verify(journal), ok=True, problems=[], warnings=[])


def test_a_stored_rule_that_this_version_does_not_know_is_an_error(db, cli):
    with Journal(db) as journal:
        lax = make([step("go", "a", "b")], ["a", "b"]).definition
        lax["transitions"][0]["quorum"] = 3
        forge(journal, "journal", "created", {"format": 1, "journal": "0" * 32})
        forge(journal, "definition:m", "defined", {"definition": lax, "version": 1})
        with pytest.raises(StoreError, match="does not know.*quorum.*upgrade"):
            journal.submit("m/1", "go")
        assert "quorum" in verify(journal).problems[0].problem
    assert cli("submit", "m/1", "go").code == 4


JUNK = [None, True, 0, -1, 2**70, 1.5, "", "x", "a/b", [], [1], ["x"], {}, {"x": {}}, {"$int": 1}]
JUNK += ["0001-01-01T00:00:00+05:00", "9999-12-31T23:59:59+00:00", "9999-12-31", "approved"]


def mutated(dice, value):
    """One value somewhere within it is replaced or removed."""
    if not (value and isinstance(value, dict | list)) or dice.random() < 0.1:
        return dice.choice(JUNK)
    copy, place = (
        value.copy(),
        dice.choice(list(value if isinstance(value, dict) else range(len(value)))),
    )
    if dice.random() < 0.2:
        del copy[place]
    else:
        copy[place] = mutated(dice, value[place])
    return copy


def test_no_well_hashed_nonsense_makes_the_audit_raise(varied_file, db):
    Focus(varied_file, "ana").preflight("GREEN")
    varied_file.submit("dimension/d", "declare", {"states": ["a", "b"], "desired": "b"})
    varied_file.submit("dimension/d", "advance")
    dice, found = random.Random(13), 0
    rows = sql(db, "SELECT position, state FROM stored_events")
    for turn in range(600):
        position, sound = dice.choice(rows)
        rewrite(db, position, json.dumps(mutated(dice, json.loads(sound))).encode())
        result = verify(varied_file) if turn % 50 else report(varied_file, "page.html")
        found += any(each.position == position for each in result.problems)
        try:
            replay(varied_file)
        except StoreError as error:
            assert f"event {position} cannot be read" in str(error)
        rewrite(db, position, sound)
    assert found > 450
    assert verify(varied_file).ok


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("applied", b'"changes":{"n":3}', b'"changes":{"n":3.0}'),
        ("applied", b'"args":{"n":2}', b'"args":{"n":-2}'),
        ("applied", b'"version":2', b'"version":2,"proposal":"p1"'),
        ("note", b'"data":{"n":3}', b'"data":{"n":4}'),
    ],
)
def test_a_forged_event_among_those_of_one_request_is_the_first_problem(
    db, tmp_path, kind, old, new
):
    does = {"set": {"n": "data.n + cmd.n"}, "notes": [{"type": "sum", "data": {"n": "data.n"}}]}
    steps = [step("add", "*", "b", conditions=["cmd.n > 0"], **does)]
    (tmp_path / "log.csv").write_text("case,activity,n\n1,add,1\n1,add,2\n1,add,4\n")
    with Journal(db) as journal:
        journal.define(make(steps, ["a", "b"], data={"n": 0}, commands={"add": {"n": "int"}}))
        import_log(journal, "m", "log.csv")
        assert verify(journal).ok
        query = "SELECT position, state FROM stored_events WHERE topic = ? AND INSTR(state, ?)"
        ((position, body),) = sql(db, query, kind, old)
        rewrite(db, position, body.replace(old, new))
        assert verify(journal).problems[0].position == position
