import asyncio
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pytest
from eventsourcing.system import NotificationLogReader
from support import ROOT, count_events, make, step

from inner_os import AsyncJournal, BadInput, Journal, NotFound
from inner_os.audit import export, replay, restore, verify
from inner_os.journal.journal import engine_of
from inner_os.journal.subscriber import Subscriber


def tick(journal, times=1):
    for _ in range(times):
        journal.note("notes:n", "tick")


def waiting_for(journal, name):
    return [event.position for event in journal.subscribe(name, wait=False)]


def test_a_follower_sees_each_event_of_racing_writers_once_and_in_order(journal, location):
    def write():
        with Journal(location) as own:
            for _ in range(20):
                tick(own)
                with pytest.raises(ZeroDivisionError), own.transaction():
                    own.note("notes:n", "undone")
                    raise ZeroDivisionError

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write) for _ in range(3)]
        seen = list(islice(journal.follow(after=1), 60))
    assert [writer.exception() for writer in writers] == [None] * 3
    assert [(e.position, e.details["type"]) for e in seen] == [(n, "tick") for n in range(2, 62)]


def test_closing_the_journal_ends_a_follower_on_another_thread(journal):
    tick(journal)
    events = journal.follow(after=1)
    assert next(events).position == 2
    with ThreadPoolExecutor(1) as pool:
        rest = pool.submit(list, events)
        journal.close()
        assert rest.result(60) == []


def test_ctrl_c_ends_a_follower(journal, location):
    tick(journal)
    script = "import sys, inner_os\nfor e in inner_os.Journal(sys.argv[1]).follow(1): print(e.kind)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = f"import signal; signal.signal(2, signal.default_int_handler)\n{script}"
    with subprocess.Popen([sys.executable, "-uc", script, location], **pipes) as follower:
        assert follower.stdout.readline() == "note\n"
        follower.send_signal(signal.SIGINT)
        assert follower.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")


def test_a_subscriber_resumes_with_the_event_that_it_did_not_finish(journal, location):
    tick(journal, 4)
    with pytest.raises(ZeroDivisionError):
        for event in journal.subscribe("mail"):
            1 / (event.position - 3)
    with Journal(location) as restarted:
        assert restarted.subscriptions() == {"mail": 2}
        assert waiting_for(restarted, "mail") == [3, 4, 5]
        assert waiting_for(restarted, "mail") == []
        assert waiting_for(restarted, "another") == [1, 2, 3, 4, 5]


def test_a_place_is_no_event_and_outlasts_a_rebuild_until_it_is_forgotten(journal):
    assert (journal.subscriptions(), journal.unsubscribe("mail")) == ({}, False)
    tick(journal)
    waiting_for(journal, "mail")
    replay(journal, rebuild=True)
    assert (waiting_for(journal, "mail"), count_events(journal)) == ([], 2)
    assert verify(journal).ok
    assert journal.unsubscribe("mail") is True
    assert waiting_for(journal, "mail") == [1, 2]


def test_a_slower_process_of_the_same_name_does_not_move_the_place_back(journal):
    tick(journal, 3)
    slow = journal.subscribe("mail")
    next(slow)
    waiting_for(journal, "mail")
    next(slow)
    assert journal.subscriptions() == {"mail": 4}


def test_a_subscriber_is_not_handed_a_person_erased_while_it_was_busy(journal):
    journal.define(make([step("go", "a", None)], ["a"], personal=True))
    journal.submit("m/user_quince", "go")
    events = journal.subscribe("mail", wait=False)
    next(events)
    journal.erase("user_quince")
    assert [event.kind for event in events] == ["defined", "sealed", "erased"]


def test_nothing_uncommitted_can_be_followed(journal):
    for events in (journal.follow(), journal.subscribe("mail")):
        with pytest.raises(BadInput, match="only committed"), journal.transaction():
            tick(journal)
            next(events)


def test_a_bad_position_or_name_is_refused_at_once(journal):
    for call, given in ((journal.follow, -1), (journal.subscribe, ""), (journal.unsubscribe, 5)):
        with pytest.raises(BadInput):
            call(given)


@pytest.mark.parametrize(
    "options",
    [
        *({"start": "later"}, {"batch": 0}, {"batch": True}, {"kind": "aplied"}),
        *({"kind": []}, {"machine": 5}, {"machine": [""]}),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_at_once(options):
    with Journal(":memory:") as journal, pytest.raises(BadInput):
        journal.subscribe("mail", **options)


def test_a_misspelt_machine_passes_over_nothing(expenses):
    for start in ("first", "now"):
        with pytest.raises(NotFound, match="expense"):
            next(expenses.subscribe("mail", machine="expence", start=start))
    assert expenses.subscriptions() == {}


def test_now_is_the_first_call_and_a_restart_skips_nothing(journal):
    tick(journal, 2)
    journal.subscribe("mail", start="now")
    tick(journal, 2)
    assert [e.position for e in journal.subscribe("mail", start="now", wait=False)] == [4, 5]


def test_a_batch_is_done_whole_or_comes_again_whole(journal):
    tick(journal, 7)

    def batches():
        for batch in journal.subscribe("mail", wait=False, batch=3):
            yield [event.position for event in batch]

    assert list(islice(batches(), 2)) == [[1, 2, 3], [4, 5, 6]]
    assert journal.subscriptions() == {"mail": 3}
    assert list(batches()) == [[4, 5, 6], [7, 8]]
    assert journal.subscriptions() == {"mail": 8}


def test_a_filter_gives_a_machines_proposals_too_and_passes_over_the_rest(expenses):
    expenses.define(make([step("go", "a", None)], ["a"]))
    expenses.submit("expense/1", "submit", {"amount": 500}, actor="ana")
    asked = expenses.submit("expense/1", "accept", actor="ana")
    other = expenses.propose("m/1", "go", actor="ana")

    def kinds(name, **only):
        return [event.kind for event in expenses.subscribe(name, wait=False, **only)]

    assert kinds("mail", machine="expense") == ["defined", "applied", "proposed"]
    for each in (other, asked):
        expenses.approve(each.proposal, actor="bo")
    tick(expenses)
    # The proposal was made before this loop began.
    assert kinds("mail", machine="expense") == ["approved", "applied"]
    assert kinds("a", machine=["m"], kind=("applied", "note")) == ["applied"]
    assert kinds("b", kind="note") == ["note"]
    assert set(expenses.subscriptions().values()) == {count_events(expenses)}


def test_filters_and_batches_reach_across_pages(journal, monkeypatch):
    monkeypatch.setattr("inner_os.journal.subscriber.PAGE", 4)
    monkeypatch.setattr("inner_os.store.notifications.PAGE", 4)
    journal.define(make([step("go", "a", None)], ["a"]))
    with journal.transaction():
        for gap in (0, 13, 1, 0, 9):
            tick(journal, gap)
            journal.submit("m/1", "go")
    wanted = [event.position for event in journal.events() if event.kind == "applied"]
    for size in (1, 2, 7, 100):
        batches = list(journal.subscribe(f"{size}", wait=False, batch=size, kind="applied"))
        assert [event.position for batch in batches for event in batch] == wanted
        assert all(0 < len(batch) <= size for batch in batches)
    assert [n.id for n in journal.notification_log().select(1, 4, topics=["applied"])] == wanted[:4]


def test_each_batch_is_read_after_the_last_so_it_has_nobody_erased_by_then(expenses):
    expenses.define(make([step("go", "a", None)], ["a"], personal=True))
    for _ in range(3):
        expenses.submit("m/user_quince", "go")
    batches = expenses.subscribe("mail", wait=False, batch=2, machine="m")
    assert [event.kind for event in next(batches)] == ["defined", "applied"]
    expenses.erase("user_quince")
    assert [e.kind for batch in batches for e in batch] == ["sealed", "sealed", "erased"]
    assert [e.kind for e in expenses.subscribe("b", wait=False, machine="expense")] == ["defined"]


def test_a_task_has_the_same_options_and_can_subscribe_again_after_a_break(location):
    async def main():
        async with AsyncJournal(location) as journal:
            await journal.note("notes:n", "old")
            kept = journal.subscribe("mail", start="now", batch=2, kind="note")
            async with journal.transaction():
                for name in "abc":
                    await journal.note("notes:n", name)
            async for batch in kept:
                assert [event.details["type"] for event in batch] == ["a", "b"]
                break
            again = journal.subscribe("mail", start="now", wait=False)
            assert [event.details["type"] async for event in again] == ["a", "b", "c"]
            with pytest.raises(BadInput, match="only committed"):
                async with journal.transaction():
                    await anext(journal.subscribe("other", start="now"))

    asyncio.run(main())


def test_positions_come_back_with_a_restore_and_leave_the_checkpoint_alone(journal):
    tick(journal, 2)
    before = export(journal, "before.jsonl")
    waiting_for(journal, 'mail "é"')
    assert export(journal, "after.jsonl") == before
    tick(journal)
    export(journal, "later.jsonl")
    for file, rest in (("before", [1, 2, 3]), ("after", []), ("later", [4])):
        with Journal(f"{file}.db") as copy:
            assert restore(copy, f"{file}.jsonl").ok
            assert waiting_for(copy, 'mail "é"') == rest


def test_a_subscriber_that_waits_on_an_empty_journal_takes_its_restored_position(journal):
    with Journal(":memory:") as old:
        tick(old, 2)
        waiting_for(old, "mail")
        tick(old)
        export(old, "old.jsonl")
    feed = Subscriber(engine_of(journal), "mail", True, "first", None, None, None).feed()
    assert next(feed) is None
    restore(journal, "old.jsonl")
    assert next(feed).position == 4


@pytest.mark.parametrize(
    "places",
    ['{"m": 3}', '{"m": -1}', '{"m": true}', '{"": 1}', "[1]", "{", None, 5, "[" * 9999],
    ids=lambda places: str(places)[:12],
)
def test_damaged_positions_restore_nothing(places):
    with Journal(":memory:") as journal, Journal(":memory:") as copy:
        tick(journal)
        export(journal, file := Path("all.jsonl"))
        header, rest = file.read_text().split("\n", 1)
        file.write_text(json.dumps(json.loads(header) | {"subscriptions": places}) + f"\n{rest}")
        (problem,) = restore(copy, file).problems
        assert "positions" in problem.problem
        assert count_events(copy) == 0


@pytest.mark.parametrize("timer", [{}, {"after": "1h"}], ids=["format 1", "format 2"])
def test_the_auditors_script_takes_an_export_with_positions(timer):
    with Journal(":memory:") as journal:
        journal.define(make([step("go", "a", "b"), step("end", "b", "c", **timer)]))
        waiting_for(journal, "mail")
        made = export(journal, "all.jsonl")
    Path("kept.json").write_text(json.dumps({"size": made.size, "root": made.root}))
    script = [sys.executable, ROOT / "scripts" / "verify_export.py", "all.jsonl", "kept.json"]
    assert subprocess.run(script, capture_output=True, text=True).stdout.startswith("ok")


def test_the_command_line_shows_lag(journal, cli):
    tick(journal)
    assert cli("subscriptions").out == "no subscriber has a position yet\n"
    waiting_for(journal, "mail")
    tick(journal, 3)
    assert cli("subscriptions").out.split() == ["name", "position", "lag", "mail", "2", "3"]
    found = [{"name": "mail", "position": 2, "lag": 3}]
    assert cli("subscriptions", "--json").json == {"subscriptions": found}


def test_the_notification_log_opens_a_persons_events_until_they_are_erased(journal):
    journal.define(make([step("go", "a", None)], ["a"], personal=True))
    for _ in range(3):
        journal.submit("m/quince", "go", actor="ana")
    log = journal.notification_log()
    assert [n.id for n in NotificationLogReader(log, 2).read(start=1)] == [1, 2, 3, 4, 5]
    assert [n.id for n in log.select(2, 9, 4, inclusive_of_start=False)] == [3, 4]
    assert (log["1,2"].next_id, log["9,12"].items, log.select(1, 0)) == ("3,4", [], [])
    last = log.select(None, 9, topics=["applied"])[-1]
    assert (last.id, last.originator_id, last.originator_version) == (5, "m/quince", 3)
    assert json.loads(last.state)["actor"] == "ana"
    journal.erase("quince")
    assert "quince" not in repr(rest := log.select(3, 9))
    assert [n.topic for n in rest] == ["sealed"] * 3 + ["erased"]
    with pytest.raises(BadInput, match="only committed"), journal.transaction():
        log.select(1, 1)


def test_the_example_counts_each_event_once_through_a_crash_and_a_race(journal, location):
    journal.define(make([step("go", "a", None)], ["a"]))
    with journal.transaction():
        for number in range(120):
            journal.submit("m/1", "go", actor="ana" if number % 3 else "bo")
    example = ROOT / "examples" / "read_model.py"
    # It dies between storing the position of an event and counting it.
    crash = (
        "import json, os, runpy, sys; calls = iter(range(40)); loads = json.loads\n"
        "json.loads = lambda raw: loads(raw) if next(calls, None) is not None else os._exit(9)\n"
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    assert subprocess.run([sys.executable, "-c", crash, example, location, "m.db"]).returncode == 9
    command = [sys.executable, example, location, "m.db"]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [each.communicate()[0] for each in racers] == ["ana 80\nbo 40\n"] * 2
