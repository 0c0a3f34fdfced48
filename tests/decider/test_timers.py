from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import Enum
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from support import START, count_events, forge, make, passed, step

from inner_os import BadInput, Conflict, InvalidDefinition, Journal, Timer, audit
from inner_os.intake import import_log
from inner_os.machine import machine
from inner_os.machine.checks import warnings_about

TIMER = "inner-os:timer"


def later(**span):
    return START + timedelta(**span)


def expiring(*more, states=("a", "b", "c"), settings=(), **timer):
    """ "go" leads to b, which expires to c."""
    expire = step("expire", "b", "c", **(timer or {"after": "30m"}))
    return make([step("go", "a", "b"), expire, *more], states, **dict(settings))


def started(journal, definition):
    assert journal.define(definition).outcome == "applied"
    assert journal.submit("m/1", "go").outcome == "applied"
    return journal


def by_timer(journal, stream="m/1"):
    return [each for each in journal.history(stream) if each.actor == TIMER]


def dues(journal):
    return [each.due for each in journal.timers("m/1")]


def test_a_timer_fires_once_with_its_due_time_after_a_restart(timed, location, time_now):
    started(timed, expiring())
    assert timed.timers() == [Timer("m/1", "expire", later(minutes=30))]
    time_now.wait(minutes=29, seconds=59)
    assert timed.tick() == 0
    time_now.wait(days=3)
    with Journal(location, clock=time_now) as restarted:
        assert (restarted.tick(), restarted.tick(), timed.tick()) == (1, 0, 0)
    (fired,) = by_timer(timed)
    assert (fired.at, fired.recorded) == (later(minutes=30), time_now())
    assert (timed.state("m/1").state, timed.timers()) == ("c", [])


def test_timers_survive_a_rebuild_and_a_restore(timed, time_now):
    before = started(timed, expiring()).timers()
    assert audit.replay(timed, rebuild=True).repaired == [] and timed.timers() == before
    audit.export(timed, "all.jsonl")
    with Journal("copy.db", clock=time_now) as copy:
        audit.restore(copy, "all.jsonl")
        assert copy.timers() == before
        time_now.wait(hours=1)
        assert copy.tick() == 1


@pytest.mark.parametrize(
    ("triggers", "minutes"),
    [(["touch"], [30]), (["again"], [40]), (["back"], []), (["back", "go"], [40])],
)
def test_leaving_cancels_and_entering_again_restarts(timed, time_now, triggers, minutes):
    started(
        timed, expiring(step("touch", "b", None), step("again", "b", "="), step("back", "b", "a"))
    )
    time_now.wait(minutes=10)
    for trigger in triggers:
        timed.submit("m/1", trigger)
    assert dues(timed) == [later(minutes=each) for each in minutes]


def test_a_regions_timer_is_left_alone_by_the_others(timed, time_now):
    both = [{"name": "r", "children": ["b", "c"]}, {"name": "s", "children": ["x", "y"]}]
    steps = [step("on", "x", "y"), step("reset", "p", "p"), step("end", "p", "a", after="1h")]
    started(timed, expiring(*steps, states=["a", {"name": "p", "parallel": both}]))
    time_now.wait(minutes=10)
    timed.submit("m/1", "on")
    assert dues(timed) == [later(minutes=30), later(hours=1)]
    timed.submit("m/1", "reset")
    assert dues(timed) == [later(minutes=40), later(minutes=70)]
    time_now.wait(hours=2)
    assert (timed.tick(), timed.state("m/1").state) == (2, "a")


def test_a_timer_on_the_initial_state_starts_with_the_first_command(timed):
    timed.define(make([step("touch", "a", None), step("end", "a", "b", after="1h")], ["a", "b"]))
    timed.submit("m/1", "touch")
    assert dues(timed) == [later(hours=1)]


@pytest.mark.parametrize("ask", ["submit", "propose"])
def test_nobody_takes_a_timed_transition_early(timed, time_now, ask):
    started(timed, expiring())
    time_now.wait(minutes=28)
    for at in (None, later(minutes=31)):
        assert "waits for its timer" in getattr(timed, ask)("m/1", "expire", at=at).reasons[0]
    with pytest.raises(BadInput, match="only a timer"):
        timed.submit("m/1", "expire", actor="Inner-OS:timer")
    with pytest.raises(BadInput, match="in the future"):
        timed.tick(at=later(minutes=31))


def test_a_refused_timer_leaves_a_note_and_from_then_on_anyone_may_ask(timed, time_now):
    test = {"when": "data.ready", "reason": "not ready"}
    prepare = step("prepare", "b", None, set={"ready": True})
    started(
        timed,
        expiring(prepare, after="30m", conditions=[test], settings={"data": {"ready": False}}),
    )
    time_now.wait(hours=1)
    assert (timed.tick(), timed.tick()) == (1, 0)
    (note,) = by_timer(timed)
    assert (note.kind, note.details["data"]["reasons"]) == ("note", ["not ready"])
    assert timed.submit("m/1", "expire").reasons == ["not ready"]
    timed.submit("m/1", "prepare")
    assert (timed.tick(), timed.submit("m/1", "expire").state) == (0, "c")


@pytest.mark.parametrize("watch", [{}, {"watch": []}])
def test_a_timer_only_proposes_what_needs_approval(timed, time_now, watch):
    started(timed, expiring(step("touch", "b", None), after="30m", approval={"count": 1} | watch))
    time_now.wait(hours=1)
    assert (timed.tick(), timed.tick(), timed.state("m/1").state) == (1, 0, "b")
    (proposal,) = timed.pending()
    assert (proposal.proposer, proposal.stale) == (TIMER, False)
    if watch:
        timed.submit("m/1", "touch")
    assert timed.approve(proposal.id, actor="bo").state == "c"


def test_a_timer_takes_only_its_own_transition(timed, time_now):
    steps = [
        step("go", "a", "b"),
        step("nudge", "b", "c", approval=True),
        step("nudge", "b", None, after="1d", notes=[{"type": "first"}]),
        step("nudge", "b", None, after="3d", notes=[{"type": "second"}]),
    ]
    started(timed, make(steps))
    time_now.wait(days=5)
    assert timed.tick() == 2
    assert [each.details["type"] for each in by_timer(timed) if each.kind == "note"] == [
        "first",
        "second",
    ]
    assert timed.pending() == []


def reminding(due="data.deadline - days(1)", kind="datetime?", **more):
    steps = [step("go", "a", "b"), step("move", "b", None, set={"deadline": "cmd.to"})]
    steps.append(step("remind", "b", None, due=due))
    return make(steps, ["a", "b"], data={"deadline": None}, commands={"move": {"to": kind}}, **more)


def test_due_follows_the_data_and_fires_once_for_each_time(timed, time_now):
    started(timed, reminding())
    fired = []
    for days in (None, 3, 2, 4, 2, None):
        timed.submit("m/1", "move", {"to": days and later(days=days)})
        time_now.wait(days=5 if days in (2, 4) else 0)
        fired.append(timed.tick())
    assert fired == [0, 0, 1, 1, 0, 0]
    # The second was due before the command that set it.
    assert [each.at for each in by_timer(timed)] == [later(days=1), later(days=5)]


def test_after_is_elapsed_time_and_due_keeps_to_its_zones_clock(timed, time_now, set_zone):
    set_zone("Europe/Rome")
    time_now.now = datetime(2026, 3, 28, 11, tzinfo=UTC)
    started(timed, reminding())
    timed.submit("m/1", "move", {"to": datetime(2026, 3, 29, 12, tzinfo=ZoneInfo("Europe/Rome"))})
    assert dues(timed) == [datetime(2026, 3, 28, 11, tzinfo=UTC)]
    timed.define(expiring(after="1d", settings={"name": "n"}))
    timed.submit("n/1", "go")
    assert timed.timers("n/1")[0].due == datetime(2026, 3, 29, 11, tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("date", date(2026, 2, 1), [datetime(2026, 2, 1, tzinfo=UTC)]),
        ("datetime", datetime.max.replace(tzinfo=UTC), []),
        ("str", "soon", 'gave "soon", not a time'),
    ],
)
def test_due_is_a_time_or_a_date(timed, kind, value, expected):
    outcome = started(timed, reminding("data.deadline", kind)).submit("m/1", "move", {"to": value})
    assert expected in outcome.reasons[0] if kind == "str" else dues(timed) == expected


@pytest.mark.parametrize("has_worker", [False, True])
def test_no_result_depends_on_whether_a_worker_ran(timed, time_now, has_worker):
    started(timed, expiring(step("pay", "b", "a"), step("waive", "b", "a", approval=True)))
    timed.submit("m/2", "go")
    proposed = timed.submit("m/2", "waive", actor="ana")
    time_now.wait(minutes=30)
    if has_worker:
        timed.tick()
    assert timed.submit("m/1", "pay").reasons == ['m/1 is c, and "pay" needs b']
    assert "stale" in timed.approve(proposed.proposal, actor="bo").reasons[0]
    assert (timed.counts("m"), timed.tick()) == ({"c": 2}, 0)


def test_a_conflict_that_a_timer_caused_is_not_met_again(timed, time_now):
    started(timed, expiring(step("reopen", "c", "a")))
    time_now.wait(hours=1)
    with pytest.raises(Conflict, match="at version 2"):
        timed.submit("m/1", "reopen", expect_version=1)
    assert timed.submit("m/1", "reopen", expect_version=timed.state("m/1").version).state == "a"


def test_a_periodic_timer_catches_up_in_order(timed, time_now):
    started(timed, make([step("go", "a", "b"), step("beat", "b", "=", after="1m")], ["a", "b"]))
    time_now.wait(minutes=1300)
    assert (timed.tick(at=later(minutes=3)), timed.tick()) == (3, 1297)
    assert [each.at for each in by_timer(timed)] == [later(minutes=n) for n in range(1, 1301)]


def test_timers_that_set_each_other_off_with_no_time_passing_are_stopped(timed):
    started(timed, expiring(step("loop", "c", "b", after="0s"), after="0s"))
    assert timed.tick() == 101
    assert "no time passing" in by_timer(timed)[-1].details["data"]["reasons"][0]


def test_an_import_goes_by_its_rows_times(timed):
    timed.define(expiring(step("pay", "b", "a")))
    rows = [
        "1,go,08:00",
        "1,pay,08:29",
        "2,go,08:00",
        "2,pay,08:31",
        "3,go,08:00",
        "3,expire,08:45",
    ]
    lines = [
        row.replace(",08", ",2026-01-01T08") for row in [*rows, "4,go,08:00", "4,expire,08:10"]
    ]
    Path("log.csv").write_text("\n".join(["case,activity,time", *lines]))
    report = import_log(timed, "m", "log.csv", skip_refused=True)
    assert [(each.id, each.state) for each in report.refusals] == [("2", "c"), ("4", "b")]
    assert [each.state for each in timed.instances("m")] == ["a", "c", "c", "b"]
    assert by_timer(timed, "m/3") == []
    assert import_log(timed, "m", "log.csv", skip_refused=True).applied == 0


def test_a_revert_enters_its_state_again(timed, time_now):
    started(timed, expiring(step("pay", "b", "a", approval=True), settings={"revertible": True}))
    paid = timed.submit("m/1", "pay", actor="ana")
    passed(timed, paid, "bo")
    time_now.wait(hours=1)
    passed(timed, timed.revert(paid.proposal, actor="ana"), "bo")
    assert dues(timed) == [later(minutes=90)]


def test_timers_go_with_an_erased_person(timed, time_now):
    started(timed, expiring(settings={"personal": True})).submit("m/2", "go")
    assert timed.erase("1")
    assert [each.stream for each in timed.timers()] == ["m/2"]
    time_now.wait(hours=1)
    assert (timed.tick(), timed.people(), timed.state("m/2").state) == (1, ["2"], "c")


def test_a_revision_sets_timers_for_instances_that_already_wait(timed, time_now):
    others = step("touch", "b", None), step("again", "b", "=")
    started(timed, make([step("go", "a", "b"), step("expire", "b", "c"), *others]))
    timed.submit("m/2", "go")
    time_now.wait(hours=1)
    timed.submit("m/1", "touch")
    timed.submit("m/2", "again")
    assert timed.define(expiring(*others)).makes_due == 1
    assert [each.due for each in timed.timers()] == [later(minutes=30), later(minutes=90)]
    assert timed.define(expiring(*others, after="2h")).makes_due == 0
    assert [each.due for each in timed.timers()] == [later(hours=2), later(hours=3)]
    stored = count_events(timed)
    timed.define(expiring(*others, step("new", "a", "c"), after="2h"))
    assert count_events(timed) == stored + 1
    timed.define(make([step("go", "a", "b"), step("expire", "b", "c")]))
    assert timed.timers() == []


def test_a_stay_outlives_a_renaming_into_a_parent(timed, time_now):
    started(timed, make([step("go", "a", "b"), step("expire", "b", "c")]))
    time_now.wait(minutes=10)
    states, settings = ["a", {"name": "p", "children": ["b", "c"]}], {"renamed": {"b": "p/b"}}
    timed.define(expiring(states=states, settings=settings))
    time_now.wait(minutes=10)
    timed.define(expiring(step("end", "p", "a", after="1h"), states=states))
    assert dues(timed) == [later(minutes=30), later(hours=1)]


def test_an_upgrade_moves_a_timer_that_follows_the_data(timed):
    started(timed, reminding())
    timed.define(reminding(upgrade={"deadline": "datetime('2026-01-08T09:00')"}))
    assert dues(timed) == [later(days=2)]


def test_a_proposed_revision_says_how_many_would_be_due(timed, time_now):
    gated = step("waive", "b", "a", approval=True)
    started(timed, expiring(gated, after="2h"))
    time_now.wait(hours=1)
    proposed = timed.define(expiring(gated), actor="ana")
    assert proposed.makes_due == timed.pending()[0].makes_due == 1 and timed.tick() == 0
    assert (passed(timed, proposed, "bo").makes_due, timed.tick()) == (1, 1)


@pytest.mark.parametrize(
    ("timer", "expected"),
    [
        ({"after": "30m"}, []),
        ({"after": "10m"}, [("m/2", "refused")]),
        ({"after": "2h"}, [("m/1", "refused")]),
        ({"after": "30m", "approval": True}, [("m/1", "unapproved")]),
    ],
)
def test_what_if_fires_the_other_rules_timers(timed, time_now, timer, expected):
    pay = step("pay", "b", "a")
    started(timed, expiring(pay)).submit("m/2", "go")
    time_now.wait(minutes=20)
    timed.submit("m/2", "pay")
    time_now.wait(minutes=20)
    timed.tick()
    found = audit.what_if(timed, expiring(pay, **timer)).differences
    assert [(each.stream, each.kind) for each in found] == expected


EXPIRE = {"trigger": "expire", "args": {}, "transition": 2, "from": "b", "to": "c"}
EXPIRE |= {"changes": {}, "version": 2, "timers": []}


@pytest.mark.parametrize(
    ("ago", "kind", "actor", "body", "why"),
    [
        (10, "applied", TIMER, EXPIRE | {"due": True}, "it fired early"),
        (10, "applied", TIMER, EXPIRE, "the rules refuse it"),
        (10, "applied", "ana", EXPIRE, "waits for its timer"),
        (40, "applied", "ana", EXPIRE | {"trigger": "pay", "transition": 3}, "had not fired"),
        (40, "applied", TIMER, EXPIRE | {"due": True}, "the rules give"),
        (10, "scheduled", "ana", {"timers": []}, "no redefinition sets"),
        (
            40,
            "note",
            TIMER,
            {"type": "timer-refused", "data": {"reasons": ["no"]}, "timers": []},
            "the rules take",
        ),
    ],
)
def test_verify_finds_a_timer_that_fired_early_or_was_passed_by(
    journal, ago, kind, actor, body, why
):
    now = datetime.now(UTC)
    journal.define(expiring(step("pay", "b", "c")))
    journal.submit("m/1", "go", at=now - timedelta(minutes=ago))
    position = forge(
        journal, "m/1", kind, body | ({"due": now.isoformat()} if "due" in body else {}), actor
    )
    (problem,) = audit.verify(journal).problems
    assert problem.position == position and why in problem.problem, problem


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"after": "soon"}, "not a duration"),
        ({"after": "1h", "due": "data.when"}, 'both "after" and "due"'),
        ({"due": "at + hours(1)"}, "cannot read `at`"),
        ({"due": "data.whne"}, 'did you mean "when"'),
        ({"after": "1h", "trigger": None}, "needs a trigger"),
        ({"after": "1h", "trigger": "ask"}, 'its trigger needs "n"'),
    ],
)
def test_a_faulty_timer_is_refused_by_check(keys, message):
    steps = [step("ask", "a", "b"), step("end", "b", "c") | keys]
    with pytest.raises(InvalidDefinition, match=message):
        make(steps, data={"when": None}, commands={"ask": {"n": "int"}})


def test_timers_without_backdate_are_warned_of():
    assert ["backdate" in each for each in warnings_about(expiring())] == [True]
    assert warnings_about(expiring(settings={"backdate": "1h"})) == []


Status = Enum("Status", ["NEW", "OPEN", "LATE"])


@dataclass(frozen=True)
class Task:
    deadline: datetime | None = None


@dataclass(frozen=True)
class Open:
    deadline: datetime


@dataclass(frozen=True)
class Remind:
    loudly: bool = False


@dataclass(frozen=True)
class Miss: ...


def tasks(due, version=None):
    return (
        machine("task", Status.NEW, Task(), version=version)
        .on(Open, Status.NEW, Status.OPEN, update=lambda _, cmd: Task(cmd.deadline))
        .on(Remind, Status.OPEN, None, after=timedelta(hours=1), guards=[lambda *_: None])
        .on(Miss, Status.OPEN, Status.LATE, due=due)
    )


@pytest.mark.parametrize("due", ["data.deadline", lambda task: task.deadline])
def test_a_typed_machine_has_timers_and_is_verified_without_its_code(timed, time_now, due):
    handle = timed.open(tasks(due), "1")
    handle.submit(Open(later(days=1)))
    timed.define(tasks(lambda task: task.deadline + timedelta(days=1), version=2))
    assert [each.due for each in timed.timers()] == [later(hours=1), later(days=2)]
    time_now.wait(days=3)
    assert (timed.tick(), handle.state().state) == (2, Status.LATE)


def test_a_timer_whose_code_is_missing_holds_up_no_other(timed, location, time_now, caplog):
    timed.open(tasks("data.deadline"), "1").submit(Open(later(minutes=1)))
    started(timed, expiring())
    time_now.wait(minutes=45)
    with Journal(location, clock=time_now) as without_the_code:
        assert without_the_code.tick() == 1
    assert "timers of task are due" in caplog.text and "--app" in caplog.text
    assert timed.tick() == 1


def test_what_if_finds_nothing_when_one_timer_makes_another_due_at_once(timed, time_now):
    steps = [step("go", "a", "b", set={"t": "at"}), step("end", "b", "c", after="1h")]
    rules = make([*steps, step("last", "c", "d", due="data.t")], list("abcd"), data={"t": None})
    timed.define(rules)
    timed.submit("m/1", "go")
    time_now.wait(hours=1)
    assert (timed.tick(), audit.what_if(timed, rules).differences) == (2, [])


def test_what_if_finds_nothing_in_the_revert_of_what_a_timer_proposed(timed, time_now):
    steps = [step("go", "a", "b"), step("end", "b", "c", after="1h", approval=True)]
    timed.define(rules := make(steps, revertible=True))
    timed.submit("m/1", "go")
    time_now.wait(hours=1)
    timed.tick()
    (asked,) = timed.pending()
    timed.approve(asked.id, actor="bo")
    passed(timed, timed.revert(asked.id, actor="ana"), "bo")
    assert audit.what_if(timed, rules).differences == []


def test_what_if_finds_nothing_in_an_approved_row_of_a_timer(timed):
    timed.define(rules := make([step("go", "a", "b", approval=True)], ["a", "b"]))
    Path("log.csv").write_text(f"case,activity,time,actor\n1,go,2020-01-01,{TIMER}\n")
    import_log(timed, "m", "log.csv")
    assert timed.approve(timed.pending()[0].id, actor="bo").outcome == "applied"
    assert audit.what_if(timed, rules).differences == []


@pytest.mark.parametrize("first", [{}, {"approval": {"self": True, "watch": []}}])
def test_a_proposal_that_time_has_overtaken_is_no_repeat(timed, time_now, first):
    steps = [step("go", "a", "b", set={"t": "now"})]
    steps.append(step("refund", "b", "c", conditions=["now < data.t + days(30)"], **first))
    steps.append(step("refund", "b", "c", approval={"count": 2}))
    timed.define(make(steps, data={"t": None}))
    timed.submit("m/1", "go")
    early = timed.propose("m/1", "refund", actor="ana")
    assert timed.propose("m/1", "refund", actor="ana").repeat
    time_now.wait(days=31)
    late = timed.submit("m/1", "refund", actor="ana")
    assert (late.repeat, late.needs) == (False, ["2 people other than ana"])
    assert timed.approve(early.proposal, actor="ana").outcome == "refused"
    assert passed(timed, late, "bo", "cy").state == "c"
