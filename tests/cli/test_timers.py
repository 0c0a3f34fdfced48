"""Timers, sent commands, `why`, dry runs and `status`, on the command line."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import BOOKING, INNER_OS, SHOW, count_events, forge, make, step

from inner_os.focus import Focus
from inner_os.journal import clock

LAPSE = {"stream": "booking/1", "trigger": "lapse", "due": "2026-01-05T09:30:00+00:00"}
TOO_FEW = 'sends "take" to "show/opera", which is refused: there are too few seats'


@pytest.fixture
def cli(cli, time_now, monkeypatch):
    """On the clock of `timed`."""
    monkeypatch.setattr(clock, "now", time_now)
    return cli


def lines(ran):
    return [" ".join(line.split()) for line in ran.out.splitlines() if line]


def revised(*pair):
    Path("new.yaml").write_text(BOOKING.read_text().replace(*pair))
    return "new.yaml"


@contextmanager
def worker(location, *options):
    command = [*INNER_OS, "worker", "--db", location, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert "Ctrl-C stops it" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def test_timers_are_listed_and_a_tick_fires_those_that_are_due(box_office, cli, time_now):
    time_now.wait(minutes=10)
    cli("submit", "booking/2", "hold", "show=opera", "seats=1")
    assert cli("timers", "--limit", 1, "--json").json == {"timers": [LAPSE]}
    assert lines(cli("timers", "booking/2"))[1:] == ["booking/2 lapse 2026-01-05 09:40:00 in 30m"]
    assert cli("tick")[:2] == (0, "no timer is due\n")
    time_now.wait(hours=2)
    assert "overdue by 1h 40m" in cli("timers").out
    assert cli("tick", "--at", "2027-01-01").code == 2
    assert cli("tick", "--at", "2026-01-05T09:35", "--json").json == {"fired": 1, "warnings": []}
    assert lines(cli("tick")) == ["applied: lapse on booking/2", "1 timer fired"]
    assert cli("timers").out == "no timer waits\n"


@pytest.mark.parametrize("command", ["tick", "worker", "timers", "status", "why m/1"])
def test_none_of_them_makes_a_journal(cli, db, command):
    assert (cli(*command.split()).code, db.exists()) == (4, False)


def test_one_of_two_workers_lapses_a_booking_after_a_restart_and_why_explains(
    timed, location, cli, time_now
):
    cli("define", SHOW)
    take = "{to: \"'show/' + data.show\", trigger: take, args: {seats: data.seats}}"
    double = f"trigger: double, source: held, dest: null, set: {{seats: 12}}, send: [{take}]"
    cli("define", revised("transitions:\n", f"transitions:\n  - {{{double}}}\n"))
    cli("submit", "show/opera", "release", "seats=10")
    with worker(location) as first:
        first.send_signal(signal.SIGINT)
        assert (first.communicate(), first.returncode) == (("", ""), 0)
    # The workers are on the system's clock, by which this is long overdue.
    cli("submit", "booking/1", "hold", "show=opera", "seats=6")
    stored = count_events(timed)
    refused = cli("submit", "booking/1", "double")
    assert (refused.code, TOO_FEW in refused.out, count_events(timed)) == (1, True, stored)
    assert f"double blocked booking/1 {TOO_FEW}" in " ".join(lines(cli("why", "booking/1")))

    with ExitStack() as stack:
        workers = [stack.enter_context(worker(location)) for _ in range(2)]
        next(each for each in timed.follow() if each.actor == "inner-os:timer")
        for each in workers:
            each.terminate()
        said = "".join(each.communicate()[0] for each in workers)
    assert [each.returncode for each in workers] == [0, 0]
    assert [line.split("  ")[1] for line in said.splitlines()] == ["applied: lapse on booking/1"]
    assert timed.state("show/opera").data == {"free": 10}
    time_now.now = timed.history("booking/1")[-1].recorded
    assert (
        "came by lapse (held -> lapsed), when its timer fired" in lines(cli("why", "booking/1"))[1]
    )


TIMED_CODE = """
from dataclasses import dataclass
from enum import Enum
from inner_os.machine import machine
State = Enum("State", ["NEW", "LIT", "OUT"])
@dataclass(frozen=True)
class Data: ...
@dataclass(frozen=True)
class Light: ...
@dataclass(frozen=True)
class Burn: ...
candle = (
    machine("candle", State.NEW, Data(), backdate=0)
    .on(Light, State.NEW, State.LIT)
    .on(Burn, State.LIT, State.OUT, after="1h", update=lambda data, burn: data)
)
"""


def test_a_timer_whose_code_is_missing_is_a_warning(cli, location, time_now, monkeypatch):
    Path("candles.py").write_text(TIMED_CODE)
    monkeypatch.syspath_prepend(os.getcwd())
    assert cli("submit", "candle/1", "light", "--app", "candles:candle").code == 0
    time_now.wait(hours=1)
    ran = cli("tick", "--json")
    assert (ran.code, ran.json["fired"]) == (0, 0)
    assert [each.partition(":")[0] for each in ran.json["warnings"]] == [
        "timers of candle are due, and were left"
    ]
    with worker(location, "--json") as process:
        assert process.stderr.readline().startswith("warning: timers of candle are due")
        process.terminate()
        assert process.communicate() == ('{"fired": 0}\n', "")


def test_why_gives_the_way_here_the_timers_and_a_verdict_on_each_trigger(box_office, cli, time_now):
    time_now.wait(minutes=5)
    found = cli("why", "booking/1", "--json").json
    verdicts = {each["trigger"]: each["verdict"] for each in found.pop("triggers")}
    assert verdicts == {
        "hold": "blocked",
        "lapse": "blocked",
        "pay": "possible",
        "remind": "blocked",
    }
    standing = {"stream": "booking/1", "state": "held", "since": "2026-01-05T09:00:00+00:00"}
    assert found == standing | {"pending": [], "timers": [LAPSE]}
    said = lines(cli("why", "booking/1"))
    assert said[0] == "booking/1 is held, since 2026-01-05 09:00:00 (5m ago)"
    assert said[1].startswith(
        "came by hold show=opera seats=2 (new -> held), sending 1 command (ana"
    )
    assert said[2] == "timer lapse is due at 2026-01-05 09:30:00 (in 25m)"
    assert "sent by booking/1 in event 5" in lines(cli("why", "show/opera"))[2]
    time_now.wait(hours=1)
    overdue = cli("why", "booking/1").out
    assert "(overdue by 35m); `inner-os worker`" in overdue and "fires before any" in overdue
    assert box_office.state("booking/1").state == "held"
    assert cli("why", "booking/9").code == 2


def test_why_says_what_would_be_sent_and_that_a_send_blocks(box_office, cli):
    take = {"to": "'show/opera'", "trigger": "take"}
    some = step("some", "b", "c", send=[take | {"args": {"seats": "cmd.n"}}])
    nine = step("nine", "b", "c", send=[take | {"args": {"seats": "9"}}])
    box_office.define(make([step("go", "a", "b"), some, nine], commands={"some": {"n": "int"}}))
    assert lines(cli("submit", "m/1", "go"))[-1] == "now possible: some"
    said = lines(cli("why", "m/1"))
    assert "some depends it depends on the arguments; it would send take to show" in said
    assert f'nine blocked m/1 {TOO_FEW}; the condition "cmd.seats > 20" must hold' in said


def test_why_and_the_log_tell_of_a_timer_that_was_refused(timed, cli, time_now):
    ready = {"when": "data.ready", "reason": "it is not ready"}
    steps = [step("go", "a", "b"), step("end", "b", "c", after="1h", conditions=[ready])]
    steps.append(step("fix", "b", None, set={"ready": "True"}))
    timed.define(make(steps, data={"ready": False}))
    timed.submit("m/1", "go")
    time_now.wait(hours=1)
    assert lines(cli("tick"))[0] == "refused: end on m/1"
    assert "the timer of end was refused" in cli("log", "m/1").out
    timed.submit("m/1", "fix")
    said = lines(cli("why", "m/1"))
    assert said[2].startswith("timer the timer of end was refused") and "not ready" in said[2]
    assert said[3] == "it will not fire again, but anyone may now submit end"
    assert "end possible" in said
    timed.submit("m/1", "end")
    assert "refused" not in cli("why", "m/1").out


def test_why_tells_of_a_timers_proposal_and_of_its_rejection(timed, cli, time_now):
    timed.define(make([step("go", "a", "b"), step("end", "b", "c", after="1h", approval=True)]))
    timed.submit("m/1", "go")
    time_now.wait(hours=1)
    timed.tick()
    (asked,) = timed.pending()
    assert f"pending {asked.id} (end, by inner-os:timer) needs " in lines(cli("why", "m/1"))[2]
    assert lines(cli("log", "m/1"))[-1].endswith("scheduled no timer waits")
    timed.reject(asked.id, actor="bo", note="not yet")
    assert f'rejected {asked.id}: end on m/1, "not yet" (bo;' in lines(cli("why", "m/1"))[2]


def test_now_possible_leaves_out_what_is_blocked(timed, cli):
    few = step("push", "a", None, conditions=["data.n < 1"], set={"n": "data.n + 1"})
    own = step("take", "a", "b", conditions=["actor == 'bo'"], approval=True)
    timed.define(make([few, own], ["a", "b"], data={"n": 0}))
    stuck = "no command is possible now; see: inner-os why m/1"
    assert lines(cli("submit", "m/1", "push"))[-1] == stuck
    assert lines(cli("submit", "m/1", "push", "--actor", "bo"))[-1] == (
        "now possible: take (needs approval)"
    )
    assert lines(cli("state", "m/1"))[-1] == stuck
    assert cli("submit", "m/1", "push", "--json").json["allowed"] == ["push", "take"]


def test_state_marks_an_approval_that_depends_on_arguments_and_shows_timers(box_office, cli):
    assert (
        lines(cli("state", "show/opera"))[-1] == "now possible: release, take (may need approval)"
    )
    assert lines(cli("state", "booking/1"))[-2:] == [
        "now possible: pay",
        "timer: lapse, due 2026-01-05 09:30:00",
    ]


@pytest.mark.parametrize(
    ("seats", "code", "outcome", "words"),
    [
        (1, 0, "applied", "booking/2 would be held (version 1)"),
        (
            30,
            0,
            "proposed",
            "booking/2 would stay new, and it would need one person other than ana",
        ),
        (99, 1, "refused", 'booking/2 sends "take" to "show/opera", which is refused'),
    ],
)
def test_a_dry_run_gives_the_outcome_and_stores_nothing(
    box_office, cli, seats, code, outcome, words
):
    box_office.submit("show/opera", "release", {"seats": 30})
    stored = count_events(box_office)
    command = "submit", "booking/2", "hold", "show=opera", f"seats={seats}", "--dry-run"
    ran, found = cli(*command), cli(*command, "--json").json
    assert ran.code == code and ran.out.startswith(f"would be {outcome}: {words}")
    assert lines(ran)[-1] == "dry run: nothing was stored"
    assert (found["outcome"], found["dry_run"], count_events(box_office)) == (outcome, True, stored)


def test_a_dry_run_and_a_check_make_no_journal(cli, db):
    assert cli("submit", "backlog/1", "add", "--dry-run", "--json").json["outcome"] == "applied"
    assert cli("check", BOOKING, "--json").json == {"ok": True, "problems": []}
    assert not db.exists()


def test_check_finds_a_faulty_send_by_the_journals_machines(box_office, cli):
    ran = cli("check", revised("trigger: take", "trigger: tkae"), "--json")
    (problem,) = ran.json["problems"]
    assert (ran.code, ran.json["ok"], problem["severity"]) == (1, False, "error")
    assert 'did you mean "take"' in problem["message"]
    ran = cli("check", revised("'show/'", "'gig/'"))
    assert ran.code == 0 and 'it sends to "gig", which is not defined yet' in ran.out


def test_check_works_without_a_journal_that_cannot_be_read(cli, db):
    db.write_text("this is no database")
    ran = cli("check", BOOKING)
    assert ran.code == 0 and "its sends were not checked" in ran.out


def test_a_revision_says_how_many_timers_it_makes_due(box_office, cli, time_now):
    time_now.wait(minutes=10)
    sooner = revised("30m", "5m")
    assert "would make 1 timer due at once" in cli("replay", "--against", sooner).out
    assert "it made 1 timer due at once" in cli("define", sooner).out
    assert cli("define", sooner, "--json").json["makes_due"] == 0
    assert lines(cli("log", "booking/1"))[-1].endswith("lapse is due at 2026-01-05 09:05:00")


def test_so_does_one_that_needs_approval(timed, cli, time_now):
    text = "{name: m, states: [a, b, c], initial: a, transitions: [%s, %s]}"
    go = "{trigger: go, source: a, dest: b}"
    for name, more in (("old.yaml", ""), ("new.yaml", ", after: 5m")):
        end = f"{{trigger: end, source: b, dest: c, approval: true{more}}}"
        Path(name).write_text(text % (go, end))
    cli("define", "old.yaml")
    timed.submit("m/1", "go")
    time_now.wait(minutes=10)
    assert "approving it will make 1 timer due at once" in cli("define", "new.yaml").out
    assert "makes 1 timer due at once" in lines(cli("pending"))
    assert (
        "it made 1 timer due at once" in cli("approve", timed.pending()[0].id, "--actor", "bo").out
    )


def test_pending_shows_what_would_be_sent_and_set(box_office, cli):
    box_office.submit("show/opera", "release", {"seats": 30})
    cli("submit", "booking/2", "hold", "show=opera", "seats=30")
    assert "sends take seats=30 to show/opera, which sets free=8" in lines(cli("pending"))
    assert lines(cli("why", "booking/2"))[0] == "booking/2 does not exist yet"


def test_log_and_replay_name_timers_and_causes(box_office, cli, time_now):
    time_now.wait(hours=1)
    box_office.tick()
    sent = "release seats=2 (open -> open), sent by booking/1 in event 7"
    assert lines(cli("log"))[-2].endswith(
        "(held -> lapsed), when its timer fired, sending 1 command"
    )
    assert lines(cli("log"))[-1].endswith(sent) and lines(cli("log", "show/opera"))[-1].endswith(
        sent
    )
    assert "lapse, when its timer fired" in cli("replay", "booking/1").out
    assert "release seats=2, sent by booking/1 in event 7" in cli("replay", "show/opera").out
    steps = cli("replay", "show/opera", "--json").json["steps"]
    causes = [(each["caused_by"], each["sender"]) for each in steps]
    assert causes == [(None, None), (5, "booking/1"), (7, "booking/1")]


def test_a_forged_cause_leaves_the_log_readable(journal, cli):
    journal.define(SHOW)
    body = {"trigger": "release", "args": {}, "from": "open", "to": "open", "changes": {}}
    forge(journal, "show/1", "applied", body | {"version": 1, "caused_by": 99})
    assert "sent by nothing in event 99" in cli("log").out


def test_status_when_all_is_well(box_office, cli):
    assert cli("status")[:2] == (0, "nothing waits for ana\n")
    nothing = {"waiting": [], "stale": [], "overdue": [], "subscribers": [], "focus": None}
    assert cli("status", "--json").json == {"actor": "ana"} | nothing


def test_status_gathers_what_needs_attention(box_office, cli, time_now):
    stale = box_office.propose("show/opera", "release", {"seats": 1}, actor="cy").proposal
    box_office.submit("show/opera", "release", {"seats": 1})
    box_office.submit("show/gig", "release", {"seats": 60})
    yours, _ = (
        box_office.submit("show/gig", "take", {"seats": 30}, actor=name).proposal
        for name in ("bo", "ana")
    )
    list(box_office.subscribe("mail", wait=False))
    seen = count_events(box_office)
    time_now.wait(minutes=45)
    Focus(box_office, "ana").preflight("GREEN")
    lag = count_events(box_office) - seen
    found = cli("status", "--json").json
    assert [[each["id"] for each in found[key]] for key in ("waiting", "stale")] == [
        [yours],
        [stale],
    ]
    assert (found["overdue"], found["focus"]["mode"]) == ([LAPSE], "GREEN")
    assert found["subscribers"] == [{"name": "mail", "position": seen, "lag": lag}]
    assert {
        f"{yours} take on show/gig, by bo",
        "stale proposals: 1",
        "lapse on booking/1, by 15m",
        f"mail is {lag} events behind",
        "Mode GREEN, band OK.",
    } <= set(lines(cli("status")))
    assert cli("status", "--actor", "bo", "--json").json["focus"] is None


def test_status_finds_every_overdue_timer_and_no_other(timed, cli, time_now):
    timed.define(make([step("go", "a", "b"), step("end", "b", "c", after="1h")]))
    with timed.transaction():
        for number in range(80):
            time_now.wait(seconds=1)
            timed.submit(f"m/{number}", "go")
    time_now.wait(minutes=59, seconds=50)
    assert len(cli("status", "--json").json["overdue"]) == 70
    assert "and 50 more" in cli("status").out


def test_a_revision_that_only_recalls_an_approval_is_not_shown_as_a_change_of_data(timed, cli):
    steps, data = [step("go", "a", "b", approval={"self": True})], {"n": 0}
    timed.define(make(steps, ["a", "b"], data=data))
    timed.approve(timed.submit("m/1", "go").proposal)
    invariants = ["state == 'a' or approved('go').n == data.n"]
    timed.approve(timed.define(make(steps, ["a", "b"], data=data, invariants=invariants)).proposal)
    assert lines(cli("log", "m/1"))[-1].endswith("its data stays; `approved` now recalls go")
    assert "upgraded" not in cli("replay", "m/1").out
