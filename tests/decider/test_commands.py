from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from support import count_events, make, step

from inner_os import Applied, BadInput, Conflict, Journal, NotFound, RolledBack
from inner_os.audit import replay, verify
from inner_os.journal import clock

TEN = {"amount": 10}
KEEPER = make(
    [step("keep", "a", None, set={"kept": "cmd.box"})],
    ["a"],
    data={"kept": None},
    commands={"keep": {"box": "dict"}},
)


def nested(levels):
    return {"k": nested(levels - 1)} if levels else 0


def test_an_instance_exists_from_its_first_applied_command(expenses):
    expenses.submit("expense/a/b", "pay")
    with pytest.raises(NotFound):
        expenses.state("expense/a/b")
    assert expenses.submit("expense/a/b", "submit", TEN) == Applied("expense/a/b", "submitted", 1)
    assert expenses.state("expense/a/b").data == {"amount": Decimal(10), "purpose": None}
    assert [each.stream for each in expenses.instances("expense", "submitted")] == ["expense/a/b"]
    assert expenses.counts("expense") == {"submitted": 1}


@pytest.mark.parametrize(
    ("stream", "trigger", "args", "options", "message"),
    [
        ("expnse/1", "submit", TEN, {}, 'did you mean "expense"'),
        ("expense", "submit", TEN, {}, "machine/id"),
        ("expense/", "submit", TEN, {}, "empty"),
        ("expense/a\nb", "submit", TEN, {}, "printable"),
        ("expense/" + "é" * 257, "submit", TEN, {}, "512 bytes"),
        ("expense/1", "sumbit", TEN, {}, 'did you mean "submit"'),
        ("expense/1", "submit", {}, {}, 'needs the argument "amount"'),
        ("expense/1", "submit", TEN | {"porpose": "x"}, {}, 'did you mean "purpose"'),
        ("expense/1", "submit", {"amount": True}, {}, "must be a decimal"),
        ("expense/1", "submit", {"amount": None}, {}, "must be a decimal"),
        ("expense/1", "submit", {"amount": 0.1}, {}, "no float"),
        ("expense/1", "submit", [1], {}, "mapping"),
        ("expense/1", "submit", TEN, {"actor": " "}, "empty"),
        ("expense/1", "submit", TEN, {"at": "yesterday"}, "not a time"),
        ("expense/1", "submit", TEN, {"key": ""}, "empty"),
        ("expense/1", "submit", TEN, {"expect_version": -1}, "whole number"),
        ("proposal/1", "approve", {}, {}, "only by `approve`"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(expenses, stream, trigger, args, options, message):
    before = count_events(expenses)
    with pytest.raises(BadInput, match=message):
        expenses.submit(stream, trigger, args, **options)
    assert count_events(expenses) == before


@pytest.mark.parametrize(
    "value",
    [
        Decimal("1.10"),
        -(2**200),
        2**53,
        1e22,
        -0.0,
        (1, [2, (3,)]),
        date(2030, 1, 2),
        datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
        datetime(2025, 1, 1, 0, 0, 0, 5, tzinfo=timezone(timedelta(hours=5, minutes=45))),
        datetime(2025, 1, 1),
        {"_type_": "x", "_data_": "y"},
        {"$decimal": "1"},
        {"$$": {"$": 1}},
        'nul \0, "$quote", 😀',
        nested(31),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_reads_back_the_same_live_after_a_restart_and_after_replay(location, value):
    with Journal(location) as journal:
        journal.define(KEEPER)
        journal.submit("m/1", "keep", {"box": {"v": value}})
        seen = [journal.state("m/1").data["kept"]]
    with Journal(location) as journal:
        seen += [
            journal.state("m/1").data["kept"],
            journal.history("m/1")[0].details["args"]["box"],
        ]
        assert verify(journal).ok
        replay(journal, rebuild=True)
        seen += [journal.state("m/1").data["kept"]]
    assert [repr(box) for box in seen] == [repr({"v": value})] * 4


@pytest.mark.parametrize(
    ("value", "why"),
    [
        (float("nan"), "finite"),
        (Decimal("Infinity"), "finite"),
        ({1: 2}, "not text"),
        ({1, 2}, "set"),
        (b"x", "bytes"),
        ("\ud800", "Unicode"),
        (Decimal("1e9999"), "digits"),
        ("x" * 2**20, "1 MiB"),
        (nested(32), "32 levels"),
    ],
    ids=range(9),
)
def test_any_other_value_is_refused_before_the_write(journal, value, why):
    journal.define(KEEPER)
    with pytest.raises(BadInput, match=why):
        journal.submit("m/1", "keep", {"box": {"v": value}})
    assert journal.instances("m") == []


def test_editing_what_was_passed_in_or_handed_out_changes_nothing(journal):
    journal.define(KEEPER)
    box = {"items": [1]}
    with journal.transaction():
        journal.submit("m/1", "keep", {"box": box})
        box["items"].append(2)
        journal.state("m/1").data["kept"]["items"].append(3)
        assert journal.state("m/1").data == {"kept": {"items": [1]}}
    assert replay(journal).differences == []


def test_time_may_not_run_backwards_or_far_ahead(expenses):
    expenses.submit("expense/1", "submit", TEN, at="2025-01-02")
    assert (
        "before the last event"
        in expenses.submit("expense/1", "accept", at="2025-01-01").reasons[0]
    )
    late = datetime.now(UTC) + timedelta(minutes=6)
    assert "five minutes" in expenses.submit("expense/1", "accept", at=late).reasons[0]
    assert expenses.submit("expense/1", "accept", at="2025-01-02")


def test_a_clock_set_back_does_not_block_commands(expenses, monkeypatch):
    expenses.submit("expense/1", "submit", TEN)
    monkeypatch.setattr(clock, "now", lambda: datetime(2001, 1, 1, tzinfo=UTC))
    assert expenses.submit("expense/1", "accept")
    first, second = expenses.history("expense/1")
    assert (second.at, second.recorded.year) == (first.at, 2001)


def test_a_time_without_a_zone_is_local(expenses, set_zone):
    set_zone("Asia/Tokyo")
    expenses.submit("expense/1", "submit", TEN, at="2025-01-02T09:00")
    assert expenses.history("expense/1")[0].at == datetime(2025, 1, 2, tzinfo=UTC)


def test_time_travel_by_time_and_by_version(expenses):
    expenses.submit("expense/1", "submit", TEN, at="2025-01-01")
    expenses.submit("expense/1", "accept", at="2025-01-03")
    then = expenses.state("expense/1", as_of="2025-01-02")
    assert (then.state, then.version, then.data["amount"]) == ("submitted", 1, 10)
    assert then == expenses.state("expense/1", version=1)
    assert expenses.state("expense/1", as_of="2025-01-03") == expenses.state("expense/1")
    for moment in ({"as_of": "2024-12-31"}, {"version": 3}):
        with pytest.raises(NotFound):
            expenses.state("expense/1", **moment)


def test_a_key_gives_the_first_outcome_after_a_restart_and_a_rebuild(expenses, location):
    expenses.submit("expense/1", "submit", TEN, actor="ana", key="k")
    expenses.submit("expense/1", "accept")
    before = count_events(expenses)
    with Journal(location) as again:
        replay(again, rebuild=True)
        repeat = again.submit("expense/1", "submit", TEN, actor="ana", key="k", expect_version=0)
    assert repeat == Applied("expense/1", "submitted", 1, repeat=True)
    assert count_events(expenses) == before


@pytest.mark.parametrize(
    "other",
    [
        ("expense/2", "submit", TEN, "ana"),
        ("expense/1", "decline", {}, "ana"),
        ("expense/1", "submit", {"amount": 11}, "ana"),
        ("expense/1", "submit", TEN, "bo"),
    ],
)
def test_a_key_reused_for_another_command_is_a_conflict(expenses, other):
    expenses.submit("expense/1", "submit", TEN, actor="ana", key="k")
    with pytest.raises(Conflict, match="already used"):
        expenses.submit(*other[:3], actor=other[3], key="k")


def test_a_refused_command_does_not_use_up_its_key(expenses):
    assert not expenses.submit("expense/1", "pay", key="k")
    assert expenses.submit("expense/1", "submit", TEN, key="k").repeat is False


def test_an_expected_version_must_hold(expenses):
    assert expenses.submit("expense/1", "submit", TEN, expect_version=0)
    with pytest.raises(Conflict, match="version 1, not 0"):
        expenses.submit("expense/1", "accept", expect_version=0)


def test_a_note_changes_neither_state_nor_version(expenses):
    expenses.submit("expense/1", "submit", TEN)
    before = expenses.state("expense/1")
    expenses.note("expense/1", "reminder", {"to": "bo"})
    expenses.note("notes:team", "handoff")
    assert expenses.state("expense/1") == before
    assert [event.kind for event in expenses.history("expense/1")] == ["applied", "note"]
    assert verify(expenses).ok
    with pytest.raises(BadInput):
        expenses.note("definition:expense", "reminder")


def test_events_come_in_order_across_pages(journal):
    with journal.transaction():
        for number in range(2500):
            journal.note("notes:n", "tick", {"n": number})
    assert [event.position for event in journal.events(after=7)] == list(range(8, 2502))
    assert len(journal.history("notes:n")) == 2500


def test_a_transaction_sees_its_own_commands_and_shows_nobody_else_early(expenses, location):
    with Journal(location) as other, expenses.transaction():
        expenses.submit("expense/1", "submit", TEN)
        assert expenses.submit("expense/1", "accept").version == 2
        assert other.instances("expense") == []
    assert expenses.state("expense/1").state == "accepted"


def test_an_exception_undoes_a_transaction_definitions_included(journal):
    with pytest.raises(KeyboardInterrupt), journal.transaction():
        journal.define(KEEPER)
        journal.submit("m/1", "keep", {"box": {}})
        raise KeyboardInterrupt
    assert count_events(journal) == 0
    with pytest.raises(NotFound):
        journal.submit("m/1", "keep", {"box": {}})


def test_a_refusal_undoes_a_transaction_and_says_so(expenses):
    with pytest.raises(RolledBack, match="needs accepted"), expenses.transaction():
        expenses.submit("expense/1", "submit", TEN)
        expenses.submit("expense/2", "pay")
    assert expenses.instances("expense") == []


def test_an_inner_transaction_is_undone_alone(expenses):
    with expenses.transaction():
        expenses.submit("expense/1", "submit", TEN)
        with pytest.raises(RolledBack), expenses.transaction():
            expenses.submit("expense/2", "submit", TEN)
            expenses.submit("expense/2", "pay")
        expenses.submit("expense/3", "submit", TEN)
    assert [each.stream for each in expenses.instances("expense")] == ["expense/1", "expense/3"]
    assert verify(expenses).ok


def test_every_missing_argument_is_named_at_once(box_office):
    with pytest.raises(BadInput, match=r'arguments "show" \(str\) and "seats" \(int\)$'):
        box_office.submit("booking/2", "hold")
