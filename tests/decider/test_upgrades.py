"""What a new revision does to its instances' data."""

from dataclasses import dataclass, replace
from enum import Enum

import pytest
from attrs import evolve, frozen
from support import assert_sound, count_events, forge, make, passed, step

from inner_os import InvalidDefinition, Journal, VersionSkew, audit
from inner_os.machine import machine
from inner_os.projections.state import State


def shop(field="total", approval=True, data=None, **more):
    steps = [
        step("pay", "a", "b", set={field: "cmd.n"}),
        step("refund", "b", "c", conditions=[f"data.{field} <= 500"]),
        step("refund", "b", "c", approval=approval),
    ]
    shape = {"data": {field: 0} | (data or {}), "commands": {"pay": {"n": "int"}}}
    return make(steps, final=["c"], **shape, **more)


def ship(journal, new):
    return passed(journal, journal.define(new, actor="dev"), "bo")


def with_orders(journal, first):
    journal.define(first)
    journal.submit("m/1", "pay", {"n": 900})
    journal.submit("m/2", "pay", {"n": 20})
    journal.submit("m/2", "refund")
    return journal


def data_of(journal):
    return [journal.state(stream).data for stream in ("m/1", "m/2")]


@pytest.mark.parametrize("personal", [False, True])
def test_a_renamed_field_keeps_its_value_and_its_say_in_approval(audited, personal):
    with_orders(audited, shop(personal=personal))
    ship(audited, shop("amount", renamed_fields={"total": "amount"}, personal=personal))
    assert data_of(audited) == [{"amount": 900}, {"amount": 20}]
    assert audited.state("m/1").version == 1
    assert audited.submit("m/1", "refund").outcome == "proposed"
    assert audited.erase("2") == personal


def test_a_rename_with_no_word_of_it_is_refused_where_there_are_approval_rules(audited):
    with_orders(audited, shop())
    assert '"renamed_fields"' in audited.define(shop("amount")).reasons[0]
    found = audit.what_if(audited, shop("amount")).differences
    assert [(each.stream, each.kind) for each in found] == [("m/1", "data"), ("m/2", "data")]
    ship(audited, shop("amount", dropped=["total"]))
    assert data_of(audited) == [{"amount": 0}, {"amount": 0}]


@pytest.mark.parametrize(
    "keys",
    [
        {"renamed_fields": {"totl": "amount"}},
        {"upgrade": {"large": "data.total > 100"}, "data": {"large": False}},
        {"upgrade": {"currency": "'EUR'"}, "data": {"currency": ""}},
    ],
    ids=["misspelt", "only read", "another field"],
)
def test_a_word_of_something_else_does_not_excuse_it(audited, keys):
    assert 'loses "total"' in with_orders(audited, shop()).define(shop("amount", **keys)).reasons[0]


def test_an_upgrade_that_carries_the_value_over_is_word_enough(audited):
    new = shop("cents", upgrade={"cents": "data.total * 100"}, data={"discount": 0})
    ship(with_orders(audited, shop()), new)
    assert audited.state("m/1").data["cents"] == 90000


def test_a_rename_that_is_rolled_back_and_shipped_again_keeps_the_value(audited):
    old, new = shop(approval=False), shop("amount", False, renamed_fields={"total": "amount"})
    with_orders(audited, old)
    assert [audited.define(each).version for each in (new, old, new)] == [2, 3, 4]
    assert data_of(audited) == [{"amount": 900}, {"amount": 20}]


def test_it_is_only_warned_of_where_there_are_none(audited):
    outcome = with_orders(audited, shop(approval=False)).define(shop("amount", approval=False))
    assert outcome.outcome == "applied" and 'loses "total"' in outcome.warnings[0]


def test_an_upgrade_runs_once_on_every_instance(audited):
    cents = {"upgrade": {"total": "data.total * 100", "unit": "'cent'"}, "data": {"unit": "?"}}
    before = count_events(with_orders(audited, shop()))
    shown = audit.what_if(audited, shop(**cents)).upgrades[0]
    assert (shown.before, shown.after) == ({"total": 900}, {"total": 90000, "unit": "cent"})
    assert count_events(audited) == before
    ship(audited, shop(**cents))
    assert audited.define(shop(**cents)).repeat
    ship(audited, shop(**cents, revertible=True))
    cents["upgrade"]["total"] = "(data.total*100)"
    ship(audited, shop(**cents))
    assert data_of(audited) == [{"total": 90000, "unit": "cent"}, {"total": 2000, "unit": "cent"}]


def test_an_instance_made_while_the_revision_was_pending_is_upgraded_too(audited):
    audited.define(shop())
    asked = audited.define(shop("amount", renamed_fields={"total": "amount"}), actor="dev")
    audited.submit("m/1", "pay", {"n": 900})
    passed(audited, asked, "bo")
    assert audited.state("m/1").data == {"amount": 900}


def test_an_upgrade_that_fails_on_one_instance_changes_none(audited):
    new = shop(upgrade={"total": "1 // (data.total - 20)"})
    assert "strand m/2" in with_orders(audited, shop()).define(new).reasons[0]
    assert data_of(audited) == [{"total": 900}, {"total": 20}]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"renamed_fields": {"sum": "totl"}}, 'did you mean "total"'),
        ({"renamed_fields": {"x": "total", "y": "total"}}, "two fields become"),
        ({"upgrade": {"totl": "1"}}, 'did you mean "total"'),
        ({"upgrade": {"total": "1 +"}}, "not an expression"),
        ({"dropped": ["total"]}, "still a field"),
    ],
)
def test_a_misspelt_key_fails_when_declared(keys, message):
    with pytest.raises(InvalidDefinition, match=message):
        shop(**keys)


def test_a_forged_upgrade_is_found(journal):
    with_orders(journal, shop())
    position = forge(journal, "m/1", "upgraded", {"changes": {"total": 1}, "removed": []})
    assert [each.position for each in audit.verify(journal).problems] == [position]


def test_a_revision_that_touches_no_instance_reads_none(audited, monkeypatch):
    with_orders(audited, shop())
    with monkeypatch.context() as patched:
        patched.delattr(State, "instances")
        assert ship(audited, shop(data={"new": 1}, revertible=True)).version == 2


class Status(Enum):
    OPEN = "open"


@frozen
class Paint:
    colour: str


def typed(colours, **more):
    colour = Enum("Colour", {name.upper(): name for name in colours})

    @frozen
    class Car:
        paint: colour

    def painted(car, cmd):
        return evolve(car, paint=colour(cmd.colour))

    return machine("car", Status.OPEN, Car(colour(colours[0])), **more).on(
        Paint, Status.OPEN, None, update=painted
    )


def test_a_changed_enum_value_is_refused_until_an_upgrade_mends_it(journal):
    journal.open(typed(["red", "gray"]), "1").submit(Paint("gray"))
    journal.submit("car/2", "paint", {"colour": "red"})
    assert "strand car/1:" in journal.define(typed(["red", "grey"])).reasons[0]

    def respelt(old):
        return {"paint": old["paint"].replace("gray", "grey")}

    new = typed(["red", "grey"], upgrade=respelt)
    assert journal.define(new).version == 2
    assert journal.open(new, "1").state().data.paint.value == "grey"
    assert_sound(journal)


def test_a_value_that_was_added_and_used_cannot_be_taken_away(journal):
    journal.define(typed(["red"]))
    assert journal.define(typed(["red", "blue"])).version == 2
    assert journal.define(typed(["red", "blue"])).repeat
    journal.submit("car/1", "paint", {"colour": "blue"})
    assert "strand car/1:" in journal.define(typed(["red"])).reasons[0]
    assert_sound(journal)


def test_of_two_versions_that_differ_in_an_enum_the_one_in_force_decides(journal, location):
    old, new = typed(["red", "gray"]), typed(["red", "grey"])
    journal.define(old)
    with Journal(location, machines=[old, new]) as both:
        assert not both.submit("car/1", "paint", {"colour": "grey"})
        both.define(new)
        assert both.submit("car/1", "paint", {"colour": "grey"}).version == 1


@dataclass(frozen=True)
class Euros:
    total: int = 0


@dataclass(frozen=True)
class Cents:
    cents: int = 0


@dataclass(frozen=True)
class Pay:
    n: int


EUROS = machine("m", Status.OPEN, Euros()).on(
    Pay, Status.OPEN, None, update=lambda data, cmd: replace(data, total=cmd.n), approval=True
)


def in_cents(upgrade):
    return machine("m", Status.OPEN, Cents(), upgrade=upgrade).on(
        Pay, Status.OPEN, None, update=lambda data, cmd: Cents(cmd.n), approval=True
    )


def test_an_upgrade_function_is_approved_as_written_and_replays_without_its_code(journal, location):
    passed(journal, journal.open(EUROS, "1").submit(Pay(9), actor="ana"), "bo")
    new = in_cents(lambda old: {"cents": old["total"] * 100})
    asked = journal.define(new, actor="dev")
    for code in ([], [EUROS, in_cents(lambda old: {"cents": 0})]):
        with Journal(location, machines=code) as other, pytest.raises(VersionSkew):
            other.approve(asked.proposal, actor="bo")
    passed(journal, asked, "bo")
    assert journal.open(new, "1").state().data == Cents(900)
    with Journal(location) as bare:
        audit.replay(bare, rebuild=True)
        assert bare.state("m/1").data == {"cents": 900}
        assert_sound(bare)
    assert_sound(journal)


def test_an_upgrade_function_that_forgets_a_renamed_field_is_refused(journal):
    passed(journal, journal.open(EUROS, "1").submit(Pay(9), actor="ana"), "bo")
    assert 'loses "total"' in journal.define(in_cents(lambda old: {})).reasons[0]


@pytest.mark.parametrize("upgrade", [lambda old: old["typo"], lambda old: 7, lambda old: {"x": 1}])
def test_a_faulty_upgrade_function_is_a_refusal(journal, upgrade):
    passed(journal, journal.open(EUROS, "1").submit(Pay(9), actor="ana"), "bo")
    assert "strand m/1" in journal.define(in_cents(upgrade)).reasons[0]
