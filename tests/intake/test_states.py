"""A log that has each row's new state, and no activity."""

from pathlib import Path

import pytest
from logs import load, steps
from support import BOOKING, ORDER, SHOW, assert_sound, count_events, make, step

from inner_os import BadInput

STATES = ["new", "in_progress", "done", "dropped"]
STEPS = [
    step("begin", "new", "in_progress"),
    step("finish", "in_progress", "done"),
    step("reopen", "done", "in_progress"),
    step("comment", "*", None),
    step("cancel", "*", "dropped"),
    step("expire", "in_progress", "dropped"),
]


def history(*states, header="", case=1):
    rows = (f"{case},2025-05-05 09:{n:02},{state}\n" for n, state in enumerate(states))
    return f"case,time,status{header}\n" + "".join(rows)


def follow(journal, content, machine="m", **options):
    """Also checks the dry run, and that importing again adds nothing."""
    options |= {"state_column": "status", "skip_refused": True}
    tried = load(journal, content, machine, dry_run=True, **options)
    report, before = load(journal, content, machine, **options), count_events(journal)
    tried.stored = True
    assert tried == report
    again = load(journal, content, machine, **options)
    assert (again.duplicates, again.left_out) == (report.applied + report.proposed, report.left_out)
    assert count_events(journal) == before
    assert_sound(journal)
    return report


def test_each_row_takes_the_transition_that_leads_to_its_state(journal):
    journal.define(make(STEPS, STATES))
    report = follow(journal, history("New", "In Progress", "In Progress", "done", "in_progress"))
    assert steps(journal, "trigger") == ["begin", "finish", "reopen"]
    assert (report.left_out, report.refused) == (2, 0)


def test_a_state_that_cannot_be_reached_or_is_unknown_is_refused(journal):
    journal.define(make(STEPS, STATES))
    first, second = follow(journal, history("done", "lost")).refusals
    assert first.reasons == ['no transition leads from new to "done"']
    assert 'unknown state "lost"' in second.reasons[0]


def test_it_asks_where_several_lead_there(journal):
    journal.define(make(STEPS, STATES))
    content = history("in_progress", "dropped")
    with pytest.raises(BadInput, match='line 3: "cancel" and "expire" each lead .* --prefer'):
        load(journal, content, "m", state_column="status")
    assert journal.instances("m") == []
    with pytest.raises(BadInput, match="--prefer: unknown trigger"):
        load(journal, content, "m", state_column="status", prefer=["expires"])
    follow(journal, content, prefer=["reopen", "expire", "cancel"])
    assert steps(journal, "trigger") == ["begin", "expire"]


def test_conditions_choose_but_a_missing_argument_does_not(journal):
    small = step("small", "a", "b", conditions=["cmd.n < 10"])
    large = step("large", "a", "b", conditions=["cmd.n >= 10"])
    commands = {name: {"n": "int"} for name in ("small", "large", "pay")}
    journal.define(
        make([small, large, step("pay", "b", "c"), step("waive", "b", "c")], commands=commands)
    )
    follow(journal, history("b,50", header=",n"))
    assert steps(journal, "trigger", "args") == [("large", {"n": 50})]
    later = "case,status\n1,c\n"
    with pytest.raises(BadInput, match="--prefer"):
        load(journal, later, "m", state_column="status")
    with pytest.raises(BadInput, match='line 2: "pay" needs the argument "n"'):
        load(journal, later, "m", state_column="status", prefer=["pay"])


def test_the_old_state_shows_a_gap_in_the_log(journal):
    journal.define(make(STEPS, STATES))
    content = history("in_progress,", "dropped,done", header=",old_status")
    (gap,) = follow(journal, content, prefer=["cancel"]).refusals
    assert gap.reasons == ['the row leaves "done", but m/1 is in_progress']
    assert load(
        journal, content, "m", state_column="status", prefer=["cancel"], from_column=""
    ).applied


def test_a_row_that_needs_approval_is_proposed(journal):
    journal.define(make([step("go", "a", "b", approval=True), step("on", "b", "c")]))
    assert follow(journal, history("a", "b")).proposed == 1


def test_on_a_chart_a_row_names_any_state_that_a_command_enters(journal):
    journal.define(ORDER)
    states = "open,900", "waiting,", "payment/paid,", "Packed,", "settled,", "sent,", "closed,"
    report = follow(journal, history(*states, header=",total"), "order")
    assert steps(journal, "trigger") == ["place", "pay", "pack", "settle", "ship"]
    assert (report.left_out, journal.state("order/1").state) == (2, "closed")


def test_a_state_that_automatic_transitions_reach_counts(journal):
    automatic = [{"source": a, "dest": b} for a, b in ("ab", "cd", "de")]
    journal.define(make([*automatic, step("go", "b", "c")], list("abcde")))
    assert follow(journal, history("a", "b", "c", "d", "e")).left_out == 4
    assert follow(journal, history("e", case=2)).applied == 1


def test_a_row_stands_for_the_timer_that_leads_there_and_commands_are_sent(journal):
    for machine in (SHOW, BOOKING):
        journal.define(machine)
    journal.submit("show/opera", "release", {"seats": 10}, at="2025-01-01")
    content = """case,time,status,show,seats
        1,2025-05-05 09:00,held,opera,2
        1,2025-05-05 09:45,lapsed,,
        2,2025-05-06 09:00,held,opera,3
        2,2025-05-06 09:10,lapsed,,
        3,2025-05-07 09:00,held,opera,99
    """
    early, full = follow(journal, content, "booking").refusals
    assert "waits for its timer" in early.reasons[0] and "show/opera" in full.reasons[0]
    assert ("lapse", "2025-05-05 09:45") in steps(journal, "trigger", "at")
    assert journal.state("show/opera").data == {"free": 7}


def test_a_timer_that_the_log_leaves_out_fires_before_the_row_is_routed(journal):
    timed = step("wait", "b", "c", after="1m")
    journal.define(
        make([step("go", "a", "b"), timed, step("x", "b", "d"), step("y", "c", "d")], list("abcd"))
    )
    follow(journal, history("b", "d"))
    assert steps(journal, "trigger") == ["go", "wait", "y"]


def test_a_log_of_states_imports_under_its_own_draft(cli):
    rows = "1,Open,Doing\n1,Doing,Open\n1,Open,Doing\n2,Open,Doing\n2,Doing,Doing\n"
    Path("log").write_text(f"case,fromString,toString\n{rows}")
    Path("m.yaml").write_text(cli("discover", "log", "--name", "m", "--state-column=toString").out)
    assert "initial: Open" in Path("m.yaml").read_text()
    cli("define", "m.yaml")
    report = cli("import", "m", "log", "--state-column=toString", "--json").json
    assert (report["applied"], report["columns"]["from"]) == (5, "fromString")
