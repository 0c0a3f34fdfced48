import tracemalloc

import pytest
from support import EXPENSE, group, make, step

from inner_os import BadInput, NotFound
from inner_os.journal import logs
from inner_os.projections import proposals
from inner_os.store.transaction import Transaction


@pytest.fixture
def queue(journal):
    """Three machines' proposals in turn: for bo, for finance, and people's own for anyone."""
    group(journal, "finance", "cy", "di")
    rules = {"m": {"by": ["Bo"]}, "m2": {"group": "finance"}, "own": True}
    for name, rule in rules.items():
        steps = [step("go", "a", "b", approval=rule)]
        journal.define(make(steps, ["a", "b"], name=name, personal=name == "own"))
    with journal.transaction():
        for number in range(8):
            for name in rules:
                journal.submit(f"{name}/p{number}", "go", actor="ana")
            if number == 3:
                steps = [step("go", "a", "b", approval=rules["m"])]
                journal.define(make(steps, ["a", "b"], revertible=True), actor="ana")
    return journal


def paged(journal, **query):
    found = journal.pending(limit=2, **query)
    while more := found and journal.pending(limit=2, after=found[-1].id, **query):
        found += more
    return [each.stream for each in found]


@pytest.mark.parametrize("few", [2, 1000])
def test_pages_of_proposals_by_machine_and_approver(queue, monkeypatch, few):
    monkeypatch.setattr(proposals, "FEW", few)
    of = {name: [f"{name}/p{number}" for number in range(8)] for name in ("m", "m2", "own")}
    of["m"].insert(4, "definition:m")
    assert paged(queue) == [each.stream for each in queue.pending()]
    assert {name: paged(queue, machine=name) for name in of} == of
    assert paged(queue, approver="bo", machine="m") == of["m"]
    assert paged(queue, approver="cy") == [s for s in paged(queue) if s not in of["m"]]
    assert paged(queue, approver="ana") == []


def test_a_cursor_outlives_its_proposal(queue):
    _, decided, erased, following = queue.pending(limit=4)
    queue.approve(decided.id, actor="cy")
    queue.erase("p0")
    for each in (decided, erased):
        assert queue.pending(after=each.id, limit=1) == [following]
    assert [each.status for each in queue.proposals(limit=2)] == ["pending", "approved"]
    assert queue.proposals(after=decided.id, limit=1) == [following]
    with pytest.raises(NotFound, match="the page before"):
        queue.pending(after="junk")


def test_a_page_of_proposals_reads_no_others(queue, monkeypatch):
    rows, read = [], Transaction._read
    monkeypatch.setattr(Transaction, "_read", lambda *a: rows.extend(got := read(*a)) or got)
    assert len(queue.pending(limit=1)) == 1
    assert len(rows) < 10


@pytest.fixture
def story(expenses):
    expenses.submit("expense/1", "submit", {"amount": 500}, actor="ana")
    expenses.reject(expenses.submit("expense/1", "accept", actor="ana").proposal, actor="bo")
    expenses.submit("expense/2", "submit", {"amount": 5}, actor="ana")
    expenses.approve(expenses.submit("expense/1", "accept", actor="ana").proposal, actor="bo")
    expenses.note("expense/1", "seen")
    return expenses


@pytest.mark.parametrize("stream", [None, "expense/1"])
def test_a_log_is_paged_from_either_end(story, stream):
    whole = story.history(stream) if stream else list(story.events())
    for newest_first in (False, True):
        pages = [story.log(stream, limit=2, newest_first=newest_first)]
        while after := pages[-1].next:
            pages.append(story.log(stream, limit=2, after=after, newest_first=newest_first))
        assert [each for page in pages for each in page.items] == whole[:: 1 - 2 * newest_first]
        assert pages[-1].items


def test_a_bad_page_of_a_log_is_refused(story):
    for query in ({"limit": 0}, {"after": -1}, {"after": "1"}, {"stream": "expense/9"}):
        with pytest.raises(BadInput):
            story.log(**query)


def test_a_page_of_large_events_stays_small(journal):
    with journal.transaction():
        for _ in range(20):
            journal.note("notes:big", "blob", {"text": "x" * 1_000_000})
    tracemalloc.start()
    try:
        assert len(journal.log(after=1, limit=1).items) == 1
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    page = journal.log("notes:big", limit=1000)
    assert len(page.items) == logs.MOST_BYTES // 1_000_000 + 1
    assert page.next == page.items[-1].position


def test_list_filters_orders_and_pages(story, cli):
    query = "list", "expense", "--where", "data.amount >= 5", "--order-by", "-data.amount"
    first = cli(*query, "--limit", 1, "--json").json
    assert [(i["stream"], i["data"]["amount"]) for i in first["instances"]] == [
        ("expense/1", "500")
    ]
    assert first["instances"][0]["since"] == story.why("expense/1").since.isoformat()
    assert f"--after {first['next']}" in cli(*query, "--limit", 1).out
    rest = cli(*query, "--after", first["next"], "--json").json
    assert ([i["stream"] for i in rest["instances"]], rest["next"]) == (["expense/2"], None)
    counted = cli("list", "expense", "--count", "--where", "data.amount < 9", "--json")
    assert counted.json == {"counts": {"submitted": 1}}
    assert "no instances of expense match" in cli("list", "expense", "--where", "id == 'x'").out
    for bad in (["--where", "data.amont > 1"], ["--after", "x"], ["--count", "--limit", 1]):
        assert cli("list", "expense", *bad).code == 2
    assert cli("list", "--where", "true").code == 2


def test_a_page_of_the_log_is_explained_and_filtered_as_the_whole_is(story, cli, tmp_path):
    (edit := tmp_path / "expense.yaml").write_text(EXPENSE.read_text() + "\nbackdate: 1h\n")
    story.approve(story.define(edit, actor="ana").proposal, actor="bo")
    edit.write_text(edit.read_text() + "index: [amount]\n")
    story.define(edit)

    def lines(*flags):
        return {" ".join(line.split()) for line in cli("log", *flags).out.splitlines()}

    whole = lines("--machine", "expense")
    assert any("backdate" in line for line in whole)
    assert any("indexed definition:expense amount" in line for line in whole)
    assert lines("--machine", "expense", "--newest-first") == whole
    assert lines("--machine", "expense", "--after", 4) < whole
    page = cli("log", "--machine", "expense", "--after", 4, "--limit", 1, "--json").json
    assert ([each["kind"] for each in page["events"]], page["next"]) == (["rejected"], 5)
    assert "there are more: --after 2" in lines("--limit", 2)
    assert cli("log", "--follow", "--newest-first").code == 2
