from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from support import make, step

from inner_os import BadInput, Journal, Projection
from inner_os.journal.journal import engine_of

DIARY = make([step("go", "a", None)], ["a"], personal=True)


def add_stream(streams, event):
    if event.kind == "applied":
        streams.append(event.stream)
    return streams


STREAMS = Projection("streams", [], add_stream)


def test_each_event_is_folded_once_until_a_rebuild_or_a_new_version(expenses, location):
    folded = []

    def fold(total, event):
        folded.append(event.position)
        return total + event.details.get("args", {}).get("amount", 0)

    total = Projection("total", Decimal(0), fold)
    expenses.submit("expense/1", "submit", {"amount": "0.10"})
    assert expenses.project(total) == Decimal("0.10")
    expenses.submit("expense/2", "submit", {"amount": "0.20"})
    with Journal(location) as other:
        assert [other.project(total), other.project(total)] == [Decimal("0.30")] * 2
    assert folded == [1, 2, 3, 4]
    assert expenses.project(total, rebuild=True) == Decimal("0.30")
    assert folded == [1, 2, 3, 4] * 2
    assert expenses.project(Projection("total", Decimal(1), fold, version=2)) == Decimal("1.30")


def test_neither_the_caller_nor_an_undone_transaction_changes_the_value(expenses):
    expenses.submit("expense/1", "decline")
    expenses.project(STREAMS).append("mine")
    with pytest.raises(ZeroDivisionError), expenses.transaction():
        expenses.submit("expense/2", "decline")
        assert expenses.project(STREAMS) == ["expense/1", "expense/2"]
        raise ZeroDivisionError
    assert (expenses.project(STREAMS), STREAMS.initial) == (["expense/1"], [])


@pytest.mark.parametrize("value", [Counter(a=1), {1: 2}, {"a"}, float("nan"), object(), None])
def test_a_value_that_would_not_read_back_is_refused(value):
    with Journal(":memory:") as journal, pytest.raises(BadInput, match='"p"'):
        journal.note("notes:n", "tick")
        journal.project(Projection("p", {}, lambda _, event: value))


def test_an_erased_person_leaves_the_value_and_the_stores_files(journal, store, location, request):
    def in_files(text):
        if store == "postgres":
            cluster = request.getfixturevalue("cluster")
            return cluster.in_table_files(location, text)
        return any(text.encode() in path.read_bytes() for path in Path().glob("journal.db*"))

    journal.define(DIARY)
    for person in ("user_quince", "user_medlar"):
        journal.submit(f"m/{person}", "go")
        journal.project(STREAMS)
    assert in_files("m/user_quince")
    journal.erase("user_quince")
    assert not in_files("user_quince")
    assert journal.project(STREAMS) == ["m/user_medlar"]


def test_an_erasure_during_the_fold_is_not_undone_by_storing_it(journal, location, monkeypatch):
    journal.define(DIARY)
    journal.submit("m/user_quince", "go")
    with Journal(location) as other:
        # The fold's own snapshot would hold this step up, and it is not what is tested.
        monkeypatch.setattr(engine_of(other).store, "scrub", lambda: None)

        def fold(streams, event):
            other.erase("user_quince")
            return add_stream(streams, event)

        assert journal.project(Projection("streams", [], fold)) == []
    assert journal.project(STREAMS) == []
