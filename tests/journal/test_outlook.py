"""`why`, and a dry run."""

from dataclasses import dataclass
from datetime import timedelta
from enum import Enum

import pytest
from support import START, count_events, make, step

from inner_os import Journal, NotFound, Timer
from inner_os.machine import machine


def verdicts(journal, stream, actor="ana"):
    return {v.trigger: v.verdict for v in journal.why(stream, actor=actor).triggers}


def test_why_says_what_each_trigger_would_do_and_what_is_waited_for(box_office):
    why = box_office.why("booking/1")
    assert (why.state, why.since, why.pending) == ("held", START, [])
    assert why.timers == [Timer("booking/1", "lapse", START + timedelta(minutes=30))]
    found = {each.trigger: (each.verdict, *each.reasons) for each in why.triggers}
    assert found["pay"] == ("possible",)
    assert found["hold"] == ("blocked", 'booking/1 is held, and "hold" needs new')
    assert found["lapse"][0] == "blocked" and "due at 2026-01-05T09:30" in found["lapse"][1]
    with pytest.raises(NotFound):
        box_office.why("booking/2")


def test_stored_data_can_rule_out_a_trigger_whatever_its_arguments(timed):
    steps = [
        step("pay", "a", None, conditions=["cmd.n > 0", "not data.paid"], set={"paid": True}),
        step("own", "a", None, conditions=["actor == 'ana'"], approval={"count": 2}),
        step("touch", "a", None),
    ]
    timed.define(make(steps, ["a"], data={"paid": False}, commands={"pay": {"n": "int"}}))
    timed.submit("m/1", "touch")
    assert verdicts(timed, "m/1") == {
        "pay": "depends",
        "own": "needs_approval",
        "touch": "possible",
    }
    assert [each.reasons for each in timed.why("m/1", actor="ana").triggers[:2]] == [
        ["cmd.n > 0"],
        ["2 people other than ana"],
    ]
    timed.submit("m/1", "pay", {"n": 1})
    assert verdicts(timed, "m/1", "bo") == {"pay": "blocked", "own": "blocked", "touch": "possible"}
    assert "pay" in timed.state("m/1").allowed


def test_why_follows_what_a_command_would_send(box_office):
    take = {"to": "'show/opera'", "trigger": "take"}
    steps = [
        step(f"take {n}", "a", None, send=[take | {"args": {"seats": n}}]) for n in (1, 30, 99)
    ]
    box_office.define(make(steps, ["a"]))
    box_office.submit("show/opera", "release", {"seats": 50})
    box_office.submit("m/1", "take 1")
    assert [*verdicts(box_office, "m/1").values()] == ["possible", "needs_approval", "blocked"]
    assert "too few seats" in box_office.why("m/1").triggers[2].reasons[0]


def test_why_and_a_dry_run_allow_for_overdue_timers_and_store_nothing(box_office, time_now):
    time_now.wait(hours=1)
    stored = count_events(box_office)
    assert (box_office.why("booking/1").state, verdicts(box_office, "booking/1")["pay"]) == (
        "held",
        "blocked",
    )
    assert box_office.submit("booking/1", "pay", dry_run=True).state == "lapsed"
    args = {"show": "opera", "seats": 1}
    assert box_office.submit("booking/2", "hold", args, key="k", dry_run=True).state == "held"
    assert count_events(box_office) == stored
    assert not box_office.submit("booking/2", "hold", args, key="k").repeat


def test_a_dry_run_in_a_transaction_sees_it_and_undoes_nothing(box_office):
    with box_office.transaction():
        box_office.submit("show/opera", "release", {"seats": 50})
        tried = box_office.submit("show/opera", "take", {"seats": 58}, dry_run=True)
        assert (tried.outcome, tried.proposal) == ("proposed", "")
        assert not box_office.submit("show/opera", "take", {"seats": 59}, dry_run=True)
    assert (box_office.state("show/opera").data, box_office.pending()) == ({"free": 58}, [])


Only = Enum("Only", ["OPEN"])


@dataclass(frozen=True)
class Tab:
    paid: bool = False


@dataclass(frozen=True)
class Pay:
    amount: int


@dataclass(frozen=True)
class Tip:
    amount: int


GUARDS = [
    lambda _, cmd: None if cmd.amount > 0 else "too little",
    lambda tab, _: "it is paid" if tab.paid else None,
]
TAB = (
    machine("tab", Only.OPEN, Tab())
    .on(Pay, Only.OPEN, None, guards=GUARDS, update=lambda *_: Tab(paid=True))
    .on(Tip, Only.OPEN, None, update=lambda tab, cmd: Tab(tab.paid and cmd.amount >= 0))
)


def test_a_typed_guard_is_asked_as_far_as_it_goes_without_the_command(timed, location):
    handle = timed.open(TAB, "1")
    assert (handle.submit(Pay(1), dry_run=True).version, count_events(timed)) == (1, 0)
    handle.submit(Tip(1))
    assert verdicts(timed, "tab/1") == {"pay": "depends", "tip": "possible"}
    (reason,) = timed.why("tab/1").triggers[0].reasons
    assert reason.startswith('its guard "') and reason.endswith('" reads the arguments')
    handle.submit(Pay(1))
    assert timed.why("tab/1").triggers[0].reasons == ["it is paid"]
    with Journal(location) as without_the_code:
        assert "needs its code" in without_the_code.why("tab/1").triggers[0].reasons[0]
