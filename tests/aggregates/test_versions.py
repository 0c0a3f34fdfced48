"""A built-in machine can change without breaking the journals that have stored it."""

import json

import pytest
from support import forge, rewrite, sql

from inner_os import BadInput, Journal, aggregates
from inner_os.aggregates import BUILT_IN, EARLIER_SHAPES, built_in, shape
from inner_os.aggregates.fatigue import plain_fatigue
from inner_os.audit import replay, verify
from inner_os.focus import Focus
from inner_os.machine import Machine

# When a shape changes, add the new one here and the old one to EARLIER_SHAPES.
RELEASED = {
    "inner-os.group": ["fd5d24a2bed5e2de3517c82b39e21e83"],
    "backlog": ["48a0a0fdd3415e3674b672393eaf2f14"],
    "dimension": ["f454684820f794b785f0864150eb0f09"],
    "fatigue": ["e791938fb08de1b0b331541c6918cb2f", "07fe898d345db0b4b0f0e74218c1a5c8"],
    "proof": ["61cddfeddd5bc596680ecc1e218b8890"],
    "proposal": ["ec4fadf5ab0f21622acb45ec29f7fad6"],
    "stage": ["bf9ead8b8f06e0a37ec62260a45b7af1"],
}


def test_every_released_shape_is_still_known():
    known = {name: [*EARLIER_SHAPES.get(name, ()), shape(built_in(name))] for name in BUILT_IN}
    assert known == RELEASED


def test_fatigues_plain_form_differs_in_nothing_else():
    plain = built_in("fatigue", plain_fatigue.compile())
    assert not plain.spec.personal
    assert plain.definition | {"personal": True} == built_in("fatigue").definition


def test_renaming_a_guard_breaks_no_journal(db):
    with Journal(db) as journal:
        Focus(journal, "ana").preflight("GREEN")
        ((body,),) = sql(db, "SELECT state FROM stored_events WHERE position = 2")
        rewrite(db, 2, body.replace(b'"downgrades"', b'"its_old_name"'))
    with Journal(db) as journal:
        assert b"downgrades" in body
        assert Focus(journal, "ana").tick()
        assert (verify(journal).problems, verify(journal).warnings) == ([], [])


@pytest.fixture
def earlier(journal, monkeypatch):
    """A backlog whose `in_progress` was `busy`, and today's as the version that renames it."""
    today = built_in("backlog")
    old = json.loads(json.dumps(today.definition).replace("in_progress", "busy"))
    journal.note("notes:n", "first")
    forge(journal, "definition:backlog", "defined", {"definition": old, "version": 1})
    added = {"trigger": "add", "args": {"title": ""}, "changes": {"title": ""}, "to": "open"}
    forge(journal, "backlog/1", "applied", added | {"transition": 1, "from": "open", "version": 1})
    started = {"trigger": "start", "args": {}, "changes": {}, "from": "open", "to": "busy"}
    forge(journal, "backlog/1", "applied", started | {"transition": 2, "version": 2})

    more = {"version": 2, "renamed": {"busy": "in_progress"}}
    new = Machine(today.definition | more, today.transitions, today.classes)
    monkeypatch.setattr(
        aggregates,
        "_compiled",
        lambda n, real=aggregates._compiled: new if n == "backlog" else real(n),
    )
    monkeypatch.setitem(EARLIER_SHAPES, "backlog", (shape(Machine(old)),))
    return journal


def test_an_earlier_version_is_read_and_then_upgraded_by_the_first_command(earlier):
    assert earlier.state("backlog/1").state == "busy"
    assert (verify(earlier).ok, len(verify(earlier).warnings)) == (True, 1)
    assert not earlier.submit("backlog/1", "start")
    assert earlier.state("backlog/1").state == "busy"

    closing = earlier.submit("backlog/1", "close")
    assert (closing.state, earlier.approve(closing.proposal).state) == ("in_progress", "done")
    assert [e.actor for e in earlier.history("definition:backlog")] == ["ana", "inner-os"]
    assert (verify(earlier).problems, replay(earlier).differences) == ([], [])


def test_a_step_back_to_an_earlier_version_is_a_forgery(earlier):
    earlier.submit("backlog/1", "retitle", {"title": "new"})
    first = earlier.history("definition:backlog")[0].details
    position = forge(earlier, "definition:backlog", "defined", first | {"version": 3})
    assert [each.position for each in verify(earlier).problems] == [position]


def test_a_version_that_this_release_does_not_know_is_not_replaced(earlier, monkeypatch):
    monkeypatch.delitem(EARLIER_SHAPES, "backlog")
    with pytest.raises(BadInput, match="upgrade Inner OS"):
        earlier.submit("backlog/1", "close")
