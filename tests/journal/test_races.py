"""A command is decided without the lock, and decided again if what it read has moved."""

from enum import Enum

import pytest
from attrs import evolve, frozen

from inner_os import Conflict, Journal
from inner_os.audit import verify
from inner_os.journal.journal import engine_of
from inner_os.machine import machine


class Status(Enum):
    OPEN = "open"


@frozen
class Count:
    n: int = 0


@frozen
class Add:
    pass


@frozen
class Ask:
    pass


@pytest.fixture
def race(location):
    """Two journals. `meanwhile` runs once, in the middle of a decision of the first."""

    class Race:
        meanwhile, decisions = None, 0

    def interrupted(count, _):
        Race.decisions += 1
        action, Race.meanwhile = Race.meanwhile, None
        if action:
            decisions = Race.decisions
            action()
            Race.decisions = decisions
        return None if count.n < 2 else "it is full"

    def counter(name, **flags):
        return (
            machine(name, Status.OPEN, Count(), **flags)
            .on(Add, Status.OPEN, None, guards=[interrupted])
            .on(Ask, Status.OPEN, None, guards=[interrupted], approval=True)
            .fold(Add, lambda count, _: evolve(count, n=count.n + 1))
        )

    machines = [counter("m"), counter("diary", personal=True)]
    with Journal(location, machines=machines) as one, Journal(location, machines=machines) as other:
        Race.one, Race.other = one, other
        one.submit("m/1", "add")
        Race.decisions = 0
        yield Race
        assert verify(one).problems == []


def test_a_guard_holds_up_no_other_writer_and_others_streams_are_no_race(race):
    race.meanwhile = lambda: race.other.submit("m/2", "add")
    assert race.one.submit("m/1", "add").version == 2
    assert race.one.state("m/2").version == 1


def test_the_loser_decides_again_on_the_winners_result(race):
    race.meanwhile = lambda: race.other.submit("m/1", "add")
    assert race.one.submit("m/1", "add").reasons == ["it is full"]
    assert race.decisions == 2


def test_a_move_is_seen_behind_any_number_of_others(race):
    def many():
        with race.other.transaction():
            for number in range(1, 150):
                race.other.submit(f"m/{number}", "add")

    race.meanwhile = many
    assert not race.one.submit("m/1", "add")


def test_a_key_taken_meanwhile_on_another_stream_is_a_conflict(race):
    race.meanwhile = lambda: race.other.submit("m/2", "add", key="once")
    with pytest.raises(Conflict):
        race.one.submit("m/1", "add", key="once")


def test_the_same_proposal_made_meanwhile_is_given_back(race):
    race.meanwhile = lambda: race.other.submit("m/1", "ask", actor="ana")
    assert race.one.submit("m/1", "ask", actor="ana").repeat
    assert len(race.one.pending()) == 1


def test_an_approval_is_not_added_to_a_proposal_rejected_meanwhile(race):
    proposal = race.one.submit("m/1", "ask", actor="ana").proposal
    race.meanwhile = lambda: race.other.reject(proposal, actor="ana")
    assert "already rejected" in race.one.approve(proposal, actor="bo").reasons[0]


def test_a_person_enrolled_meanwhile_gets_one_key(race):
    race.other.submit("diary/bo", "add")
    race.meanwhile = lambda: race.other.submit("diary/ana", "add")
    assert race.one.submit("diary/ana", "add").version == 2


def test_nothing_is_written_under_the_key_of_a_person_erased_meanwhile(race, monkeypatch):
    # On PostgreSQL this last step waits for the decision, which here waits for it.
    monkeypatch.setattr(engine_of(race.other).store, "scrub", lambda: None)
    race.one.submit("diary/ana", "add")
    race.meanwhile = lambda: race.other.erase("ana")
    assert race.one.submit("diary/ana", "add").version == 1


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_guard_may_read_the_journal_but_not_write_to_it(location, in_memory):
    def reads(count, _):
        return "one is enough" if journal.instances("nosy") else None

    def writes(count, _):
        journal.note("notes:n", "from a guard")

    nosy = (
        machine("nosy", Status.OPEN, Count())
        .on(Add, Status.OPEN, None, guards=[reads])
        .on(Ask, Status.OPEN, None, guards=[writes])
    )
    with Journal(":memory:" if in_memory else location, machines=[nosy]) as journal:
        assert journal.submit("nosy/1", "add").version == 1
        assert journal.submit("nosy/2", "add").reasons == ["one is enough"]
        assert "cannot write" in journal.submit("nosy/1", "ask").reasons[0]
        assert "note" not in {event.kind for event in journal.events()}
