"""Ctrl-C at each point where Python could raise it, in a program that then goes on."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from support import EXPENSE, assert_sound

from inner_os import Journal
from inner_os.store import sqlite_pool

# Those that take and give back what callers share.
WATCHED = {"engine", "commits", "lock", "sqlite", "postgres", "postgres_pool"}
WATCHED |= {"threading", "contextlib"}


def interrupt(call, point, watched=WATCHED):
    """Python looks for signals as a function begins, and after a call of C."""
    points = count()

    def profile(frame, event, _):
        is_watched = Path(frame.f_code.co_filename).stem in watched
        if event in ("call", "c_return") and is_watched and next(points) == point:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        call()
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.setprofile(None)
    return None


@pytest.mark.parametrize("dry_run", [False, True])
def test_ctrl_c_anywhere_in_a_command_holds_up_no_other_and_loses_no_later_one(location, dry_run):
    with Journal(location, timeout=10) as journal, ThreadPoolExecutor(1) as pool:
        journal.define(EXPENSE)

        def claim(name, **more):
            return journal.submit(f"expense/{name}", "submit", {"amount": 5}, **more)

        for point in count():
            if not (error := interrupt(lambda n=point: claim(f"a{n}", dry_run=dry_run), point)):
                break
            # A notebook keeps it, and so all that its frames hold.
            if dry_run:
                del error
            assert claim(f"b{point}").outcome == "applied"
            assert pool.submit(journal.submit, f"expense/b{point}", "accept").result().version == 2
        assert point > 20
        assert_sound(journal)
        # One that was left would make every later fork's child refuse this file.
        gc.collect()
        assert not sqlite_pool._process.loans


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_ctrl_c_while_statements_are_prepared_spoils_no_connection(expenses, location):
    expenses.submit("expense/1", "submit", {"amount": 5})
    for point in count(step=3):
        with Journal(location) as journal:
            journal.state("expense/1")
            if not interrupt(lambda: journal.state("expense/1"), point, {"postgres_connection"}):
                break
            assert journal.note("notes:n", "on").kind == "note"
            assert journal.state("expense/1").version == 1
    assert point > 20
