import pytest
from support import EXPENSE, forge, make, sql, step

from inner_os import Journal, NotFound, StoreError
from inner_os.audit import replay, verify
from inner_os.journal.journal import engine_of

COLUMNS = ["position", "originator_id", "originator_version", "topic", "state", "hash"]
ACCEPT = {"trigger": "accept", "args": {}, "from": "submitted", "to": "accepted", "changes": {}}
DECLINE = ACCEPT | {"trigger": "decline", "transition": 6, "to": "declined"}


@pytest.fixture
def books(db):
    """Events 3 and 4 submit two claims; 5 to 7 accept the first; 8 proposes to accept the other."""
    with Journal(db) as journal:
        journal.define(EXPENSE)
        for stream in ("expense/1", "expense/2"):
            journal.submit(stream, "submit", {"amount": 120}, actor="ana", key=stream)
        journal.approve(journal.submit("expense/1", "accept", actor="ana").proposal, actor="bo")
        journal.submit("expense/2", "accept", actor="ana")
        assert verify(journal).problems == []
        yield journal


def only_problem(journal):
    (problem,) = verify(journal).problems
    return problem.position, problem.problem


@pytest.mark.parametrize("column", COLUMNS[1:])
@pytest.mark.parametrize("value", ["{0} || 'x'", "CAST(x'ff' AS TEXT)", "77", "x''"])
@pytest.mark.parametrize("position", [1, 2, 5, 7, 8])
def test_an_edit_to_any_column_is_found_where_it_is(books, db, column, value, position):
    sql(
        db,
        f"UPDATE stored_events SET {column} = {value.format(column)} WHERE position = {position}",
    )
    assert verify(books).problems[0].position == position


@pytest.mark.parametrize("position", range(1, 9))
def test_a_removed_event_is_found(books, db, position):
    sql(db, "DELETE FROM stored_events WHERE position = ?", position)
    assert verify(books).problems[0].position == position


def test_reordered_events_are_found(books, db):
    for old, new in ((3, 99), (4, 3), (99, 4)):
        sql(db, "UPDATE stored_events SET position = ? WHERE position = ?", new, old)
    assert verify(books).problems[0].position == 3


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE streams SET state = 'paid' WHERE stream = 'expense/2'",
        "UPDATE streams SET detail = CAST(replace(detail, '120', '1') AS BLOB) WHERE version = 2",
        "UPDATE streams SET detail = 'junk' WHERE stream = 'expense/2'",
        "DELETE FROM streams WHERE stream = 'expense/2'",
        "INSERT INTO streams VALUES ('expense/9', 1, 1, x'00', 'paid', 1, NULL, NULL)",
        "UPDATE proposals SET status = 'pending'",
        "DELETE FROM idempotency_keys",
    ],
)
def test_an_edited_projection_is_found_and_only_a_rebuild_repairs_it(books, db, change):
    expected = books.state("expense/2")
    sql(db, change)
    assert not verify(books).ok
    assert replay(books).differences
    assert replay(books).differences, "replay alone must not write"
    assert replay(books, rebuild=True).repaired
    assert verify(books).ok
    assert books.state("expense/2") == expected


def test_a_rebuild_does_not_turn_an_edited_event_into_state(books, db):
    sql(db, "UPDATE stored_events SET state = replace(state, '120', '1') WHERE position = 4")
    with pytest.raises(StoreError, match="at event 4"):
        replay(books, rebuild=True)
    assert books.state("expense/2").data["amount"] == 120


def test_replay_can_be_narrowed(books, db):
    sql(db, "UPDATE streams SET state = 'paid' WHERE stream = 'expense/2'")
    assert (replay(books).events, replay(books).instances) == (8, 2)
    one = replay(books, "expense/1")
    assert (one.events, one.instances, one.differences) == (2, 1, [])
    (difference,) = replay(books, "expense").differences
    assert (difference.stored, difference.replayed) == ({"state": "paid"}, {"state": "submitted"})
    with pytest.raises(NotFound):
        replay(books, "expense/3")


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (ACCEPT | {"transition": 4}, "lacks the approval"),
        (ACCEPT | {"transition": 3}, "lacks the approval"),
        (ACCEPT | {"transition": 4, "proposal": "p1", "witnesses": []}, "claims an approval"),
        (ACCEPT | {"transition": 5, "trigger": "pay", "to": "paid"}, "has no transition"),
        (DECLINE | {"changes": {"amount": 1}}, "does not set"),
        (ACCEPT | {"transition": 6, "trigger": "decline"}, "has no transition"),
        (ACCEPT | {"transition": 5, "trigger": "pay", "from": "accepted"}, "the state was"),
    ],
)
def test_a_well_hashed_change_that_the_rules_forbid_is_found(books, body, why):
    position = forge(books, "expense/2", "applied", body | {"version": 2})
    assert only_problem(books)[0] == position
    assert why in only_problem(books)[1]


def forge_approval(journal, actor, **more):
    (proposal,) = journal.pending()
    with engine_of(journal).read() as session:
        subject = session.record(8).hash.hex()
    body = {
        "note": None,
        "subject": subject,
        "status": "approved",
        "ballot": {"approvers": [actor]},
    }
    forge(journal, f"proposal/{proposal.id}", "approved", body | more, actor)
    (witness,) = journal.proposal(proposal.id).witnesses
    witnesses = [{"actor": actor, "at": witness.at.isoformat(), "note": None}]
    return ACCEPT | {"transition": 4, "version": 2, "proposal": proposal.id, "witnesses": witnesses}


def test_a_forged_approval_by_the_proposer_is_found(books):
    forge(books, "expense/2", "applied", forge_approval(books, "ana"))
    assert "their own" in verify(books).problems[0].problem


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"changes": {"amount": 9}}, "does not set"),
        ({"args": {"amount": 9}}, "not the change that was approved"),
        ({"witnesses": []}, "witnesses"),
    ],
)
def test_a_change_that_is_not_the_approved_one_is_found(books, more, why):
    forge(books, "expense/2", "applied", forge_approval(books, "bo") | more)
    assert why in only_problem(books)[1]


def test_an_approval_without_its_change_is_found(books):
    forge_approval(books, "bo")
    assert "not followed by its change" in only_problem(books)[1]


def test_a_definition_slipped_past_its_approval_is_found(books):
    lax = make([step("go", "a", "b")], ["a", "b"], name="expense")
    forge(books, "definition:expense", "defined", {"definition": lax.definition, "version": 2})
    assert "lacks the approval" in only_problem(books)[1]


def test_a_kind_of_event_from_a_later_version_is_kept(books):
    forge(books, "expense/2", "annotated", {"text": "new"})
    assert verify(books).ok
    replay(books, rebuild=True)
    assert books.history("expense/2")[-1].details == {"text": "new"}
    assert books.state("expense/2").version == 1


def test_a_cut_tail_is_called_that(books, db):
    sql(db, "DELETE FROM stored_events WHERE position = 8")
    assert "end at 7" in verify(books).problems[0].problem


def test_a_false_day_is_found(journal):
    journal.define(make([step("go", "a", "b")], ["a", "b"], monotonic={"per": "day"}))
    body = {"trigger": "go", "args": {}, "transition": 1, "from": "a", "to": "b", "changes": {}}
    day = {"day": "2001-01-01", "day_ends": "2001-01-02T00:00:00+00:00", "version": 1}
    forge(journal, "m/1", "applied", body | day)
    assert "not in the day" in only_problem(journal)[1]


def test_a_false_built_in_is_found(journal):
    lax = make([step("close", "open", "done")], ["open", "done"], name="backlog")
    forge(journal, "definition:backlog", "defined", {"definition": lax.definition, "version": 1})
    assert "built-in" in only_problem(journal)[1]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE stored_events SET state = replace(state, '\"args\"', '\"argz\"')",
        "UPDATE proposals SET position = 1",
        "DELETE FROM stored_events",
    ],
)
def test_reading_a_damaged_journal_is_a_store_error(books, db, change):
    sql(db, change)
    with pytest.raises(StoreError, match="damaged"):
        books.pending()


@pytest.mark.parametrize(
    ("forged", "why"),
    [
        ({"key": "first"}, "already used"),
        ({"key": 7}, "got `int` - at `$.key`"),
        ({"at": "2001-01-01T00:00:00+00:00"}, "time"),
        ({"changes": {"n": 1}}, "does not set"),
    ],
)
def test_a_forgery_amid_a_run_of_changes_is_found(journal, forged, why):
    journal.define(make([step("stay", "a", "=")], ["a"]))
    journal.submit("m/1", "stay", key="first")
    body = {"trigger": "stay", "args": {}, "transition": 1, "from": "a", "to": "a", "changes": {}}
    position = forge(journal, "m/1", "applied", body | {"version": 2} | forged)
    journal.submit("m/1", "stay")
    first = verify(journal).problems[0]
    assert (first.position, why in first.problem) == (position, True), first


def test_an_index_that_disagrees_with_the_events_is_found(books, db):
    books.close()
    ((page,),) = sql(db, "SELECT rootpage FROM sqlite_master WHERE name = 'events_by_stream'")
    ((size,),) = sql(db, "PRAGMA page_size")
    whole, start = bytearray(db.read_bytes()), (page - 1) * size
    whole[whole.index(b"expense/2", start, start + size) + len("expense/")] = ord("3")
    db.write_bytes(whole)
    with Journal(db) as journal:
        assert "events_by_stream" in verify(journal).problems[0].problem
