"""On PostgreSQL, a write is decided without the lock, and sent whole with its checks."""

import pytest
from support import BOOKING, EXPENSE, SHOW, assert_sound, edited

from inner_os import Journal, audit
from inner_os.store.postgres_connection import Connection
from inner_os.store.postgres_transaction import PostgresSQL, PostgresTransaction

pytestmark = pytest.mark.parametrize("store", ["postgres"], indirect=True)


@pytest.fixture
def trips(monkeypatch):
    """For each round trip, whether the lock was held when it ended."""
    held, real = [], Connection.exchange

    def exchange(self, statements):
        texts = [text for text, _ in statements]
        is_held = (PostgresSQL.LOCK in texts or held[-1:] == [True]) and "COMMIT" not in texts
        held.append(is_held)
        return real(self, statements)

    monkeypatch.setattr(Connection, "exchange", exchange)
    return held


@pytest.fixture
def meanwhile(monkeypatch):
    """Run something between the next write's decision and its commit."""
    waiting, real = [], PostgresTransaction.commit_unlocked

    def commit_unlocked(self, *given):
        if waiting:
            waiting.pop()()
        return real(self, *given)

    monkeypatch.setattr(PostgresTransaction, "commit_unlocked", commit_unlocked)
    yield waiting.append
    assert not waiting


@pytest.fixture
def other(location):
    with Journal(location) as opened:
        yield opened


@pytest.mark.parametrize("index", ["", "index: [amount]\n"])
def test_a_command_takes_two_round_trips_and_holds_the_lock_across_none(audited, trips, index):
    audited.define(edited(EXPENSE, "transitions:", f"{index}transitions:"))
    audited.submit("expense/0", "submit", {"amount": 5})
    for outcome in ("applied", "refused"):
        trips.clear()
        assert audited.submit("expense/1", "submit", {"amount": 7}).outcome == outcome
        assert trips == [False, False]
    assert [each.stream for each in audited.find("expense", where="data.amount == 7").items] == [
        "expense/1"
    ]


def test_a_proposal_and_its_approval_hold_the_lock_across_none(audited, trips):
    audited.define(EXPENSE)
    audited.submit("expense/1", "submit", {"amount": 500}, actor="sam", key="a")
    trips.clear()
    asked = audited.submit("expense/1", "accept", actor="sam", key="b")
    assert audited.approve(asked.proposal, actor="bo").state == "accepted"
    assert not any(trips)


def test_a_command_that_sends_holds_it_across_one(audited, trips):
    audited.define(SHOW)
    audited.define(BOOKING)
    audited.submit("show/opera", "release", {"seats": 10})
    audited.submit("booking/0", "hold", {"show": "opera", "seats": 2})
    trips.clear()
    assert audited.submit("booking/1", "hold", {"show": "opera", "seats": 2}).outcome == "applied"
    assert sum(trips) == 1


def test_a_write_to_another_instance_only_moves_the_position(expenses, other, meanwhile, trips):
    expenses.submit("expense/0", "submit", {"amount": 5})
    other.submit("expense/3", "submit", {"amount": 5})
    meanwhile(lambda: other.submit("expense/2", "submit", {"amount": 5}))
    trips.clear()
    expenses.submit("expense/1", "submit", {"amount": 5})
    assert [event.stream for event in expenses.events()][-2:] == ["expense/2", "expense/1"]
    assert not any(trips)
    assert_sound(expenses)


def test_a_write_to_the_same_instance_makes_it_decide_again(expenses, other, meanwhile):
    meanwhile(lambda: other.submit("expense/1", "submit", {"amount": 500}))
    assert expenses.submit("expense/1", "submit", {"amount": 5}).outcome == "refused"
    meanwhile(lambda: other.submit("expense/2", "submit", {"amount": 5}))
    assert expenses.submit("expense/2", "accept").outcome == "applied"
    assert_sound(expenses)


def test_a_key_that_is_taken_meanwhile_is_seen(expenses, other, meanwhile):
    meanwhile(lambda: other.submit("expense/1", "submit", {"amount": 5}, key="k"))
    assert expenses.submit("expense/1", "submit", {"amount": 5}, key="k").repeat


def test_a_member_who_leaves_meanwhile_makes_no_change(orders, other, meanwhile):
    asked = orders.submit("order/1", "refund", actor="sam").proposal
    assert orders.approve(asked, actor="ana").outcome == "proposed"
    leaving = other.submit("inner-os.group/finance", "remove", {"member": "ana"}, actor="cy")
    meanwhile(lambda: other.approve(leaving.proposal, actor="cy"))
    assert orders.approve(asked, actor="bo").outcome == "proposed"
    assert audit.verify(orders).ok


def test_the_server_hashes_any_text_as_python_does(audited):
    audited.note("notes:n", "first")
    note = audited.note("notes:ü?$1'\\ 訂單", "tÿpe", {"text": "?\0\\x00'é😀"})
    assert note == list(audited.events())[-1]


def test_a_transaction_on_one_stream_writes_its_row_once(expenses, trips):
    trips.clear()
    with expenses.transaction():
        for number in range(200):
            expenses.note("notes:n", "tick", {"number": number})
    assert len(trips) == 3


def test_a_new_index_has_statistics_at_once(expenses, cluster, location):
    expenses.submit("expense/1", "submit", {"amount": 5})
    expenses.define(edited(EXPENSE, "transitions:", "index: [amount]\ntransitions:"))
    known = "SELECT attname FROM pg_stats WHERE schemaname = current_schema()"
    assert ("field0",) in cluster.sql(location, known)
