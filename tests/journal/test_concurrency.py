import asyncio
import json
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import make, step

from inner_os import Applied, Conflict, Journal, StoreError
from inner_os.audit import verify
from inner_os.machine.expressions.compiler import compile_expression
from inner_os.store import lock

COUNTER = {
    "name": "m",
    "states": ["a"],
    "initial": "a",
    "data": {"n": 0},
    "transitions": [step("add", "a", None, set={"n": "data.n + 1"})],
}
WRITER = """
import sys
from inner_os import Journal
print("ready", flush=True)
sys.stdin.read()
with Journal(sys.argv[1]) as journal:
    journal.define("counter.json")
    for _ in range(50):
        print(journal.submit("m/shared", "add").version)
"""


def at_once(*actions):
    barrier = threading.Barrier(len(actions))

    def when_all_are_ready(action):
        barrier.wait()
        return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(when_all_are_ready, actions))


def test_eight_processes_writing_one_new_journal_lose_nothing(tmp_path, location):
    (tmp_path / "counter.json").write_text(json.dumps(COUNTER))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", WRITER, location]
    writers = [subprocess.Popen(command, text=True, **pipes) for _ in range(8)]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 8
    printed = at_once(*(writer.communicate for writer in writers))
    assert [err for _, err in printed] == [""] * 8
    assert sorted(int(n) for out, _ in printed for n in out.split()) == list(range(1, 401))
    with Journal(location) as journal:
        assert journal.state("m/shared").data == {"n": 400}
        assert verify(journal).ok


@pytest.mark.parametrize("in_memory", [False, True])
def test_threads_share_one_journal(location, in_memory):
    with Journal(":memory:" if in_memory else location) as journal:
        journal.define(make(COUNTER["transitions"], ["a"], data={"n": 0}))

        def work():
            for _ in range(25):
                version = journal.submit("m/1", "add").version
                assert journal.state("m/1").version >= version

        at_once(*[work] * 6)
        assert journal.state("m/1").data == {"n": 150}


def test_the_loser_of_a_race_decides_again_on_stored_state(expenses, location):
    with Journal(location) as other:
        for number in range(10):
            stream = f"expense/{number}"
            outcomes = at_once(
                *(lambda j=j, s=stream: j.submit(s, "decline") for j in (expenses, other))
            )
            assert sorted(outcome.outcome for outcome in outcomes) == ["applied", "refused"]


def test_of_approve_and_reject_at_once_exactly_one_wins(expenses, location):
    with Journal(location) as other:
        for number in range(10):
            proposal = expenses.propose(f"expense/{number}", "decline").proposal
            approved, rejected = at_once(
                lambda p=proposal: expenses.approve(p), lambda p=proposal: other.reject(p)
            )
            assert bool(approved) != bool(rejected)
    assert verify(expenses).ok


def test_a_writer_that_never_finishes_gives_others_an_error_not_a_hang(db, monkeypatch):
    with Journal(db) as first, Journal(db) as second:
        with first.transaction(), monkeypatch.context() as patch:
            patch.setattr(lock, "WAIT_SECONDS", 0.05)
            with pytest.raises(StoreError, match="busy"):
                second.note("notes:n", "blocked")
        assert second.note("notes:n", "free").position == 2


def test_a_task_is_never_drawn_into_anothers_transaction(expenses):
    async def holder():
        with expenses.transaction():
            await asyncio.sleep(0)
            return expenses.submit("expense/1", "decline")

    async def bystander():
        return expenses.submit("expense/2", "decline")

    async def both():
        return await asyncio.gather(holder(), bystander(), return_exceptions=True)

    assert [type(result) for result in asyncio.run(both())] == [Applied, Conflict]


def test_closing_the_journal_lets_another_threads_transaction_finish(expenses, location):
    with expenses.transaction():
        expenses.submit("expense/1", "decline")
        at_once(expenses.close)
        expenses.submit("expense/2", "decline")
    with pytest.raises(StoreError, match="closed"):
        expenses.counts("expense")
    with Journal(location) as again:
        assert again.counts("expense") == {"declined": 2}


def test_threads_that_compile_expressions_at_once_silence_no_warnings():
    """Each sets the process's filters aside for a moment, and puts back what it found."""
    source, start = " and ".join(["data.n > 1"] * 50), threading.Barrier(6)

    def compile_it(_):
        start.wait()
        return compile_expression(source, (), None)

    filters, interval = warnings.filters[:], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            for _ in range(10):
                assert all(pool.map(compile_it, range(6)))
                assert warnings.filters == filters
    finally:
        sys.setswitchinterval(interval)
