import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from support import count_events, make, step

from inner_os import BadInput, Journal
from inner_os.audit import replay, verify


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
