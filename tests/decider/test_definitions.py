from itertools import pairwise

import pytest
from support import count_events, make, step

from inner_os import Journal, Refused
from inner_os.aggregates.backlog import backlog
from inner_os.audit import replay, verify


def chain(*states, **more):
    steps = [step("next", a, b) for a, b in pairwise(states)]
    return make(steps, states, **{"monotonic": True, "final": [states[-1]]} | more)


def guarded(*rules, **more):
    steps = [step(f"go{n}", "a", "b", approval=rule) for n, rule in enumerate(rules)]
    return make(steps, ["a", "b"], **more)


@pytest.fixture
def started(journal):
    journal.define(chain("a", "b", "c", "d"))
    journal.submit("m/1", "next", at="2025-01-01")
    return journal


def test_the_same_content_again_changes_nothing(started):
    before = count_events(started)
    assert started.define(chain("a", "b", "c", "d")).repeat
    assert count_events(started) == before


def test_a_change_that_would_strand_instances_is_refused_and_names_them(started):
    outcome = started.define(chain("a", "x", "c", "d"))
    assert isinstance(outcome, Refused)
    assert "m/1" in outcome.reasons[0]
    assert started.machine("m").states == ("a", "b", "c", "d")


def test_a_rename_moves_instances_and_leaves_history_as_it_was(started):
    assert started.define(chain("a", "x", "c", "d", renamed={"b": "x"}))
    assert (started.state("m/1").state, started.state("m/1").version) == ("x", 1)
    assert started.counts("m") == {"x": 1}
    then = started.state("m/1", as_of="2025-06-01")
    assert (then.state, then.allowed) == ("b", ["next"])
    assert started.submit("m/1", "next", at="2025-01-02").state == "c"
    assert verify(started).ok
    assert replay(started).differences == []


def test_a_rename_keeps_final_states_final_and_the_order(started):
    assert (
        "is final" in started.define(chain("a", "b", "c", "x", "y", renamed={"d": "x"})).reasons[0]
    )
    assert "order" in started.define(chain("a", "c", "x", "d", renamed={"b": "x"})).reasons[0]


def test_a_new_field_has_its_first_value_in_old_instances(started):
    started.define(chain("a", "b", "c", "d", data={"n": 7}))
    assert started.state("m/1").data == {"n": 7}
    assert started.state("m/1", version=1).data == {}
    started.submit("m/1", "next")
    assert started.state("m/1", version=2).data == {"n": 7}


def test_another_process_decides_by_the_new_definition_at_once(started, location):
    with Journal(location) as other:
        other.define(chain("a", "b", "z", "d"))
    assert started.submit("m/1", "next").state == "z"


def test_a_redefinition_makes_proposals_stale(started):
    proposal = started.propose("m/1", "next").proposal
    started.define(chain("a", "b", "c", "d", data={"n": 7}))
    assert "redefined" in started.approve(proposal).reasons[0]


def test_approval_rules_cannot_be_removed_without_satisfying_each(journal):
    journal.define(guarded({"count": 2}, {"by": ["cy"]}))
    proposal = journal.define(guarded(False), actor="ana").proposal
    assert not journal.approve(proposal, actor="ana")
    for name in ("bo", "di"):
        assert journal.approve(proposal, actor=name).outcome == "proposed"
    assert journal.submit("m/1", "go0").outcome == "proposed"
    assert journal.approve(proposal, actor="cy").outcome == "applied"
    assert journal.submit("m/1", "go0").outcome == "applied"
    assert verify(journal).ok


def test_one_approval_counts_toward_every_rule_that_allows_it(journal):
    journal.define(guarded(True, {"by": ["cy"]}))
    proposal = journal.define(guarded(False), actor="ana").proposal
    assert journal.approve(proposal, actor="cy").outcome == "applied"


def test_stranding_is_checked_again_on_approval(journal):
    journal.define(guarded(False, True))
    proposal = journal.define(chain("a", "x"), actor="ana").proposal
    journal.submit("m/1", "go0")
    assert "strand" in journal.approve(proposal, actor="bo").reasons[0]


@pytest.mark.parametrize("name", ["backlog", "proposal", "fatigue", "inner-os.later"])
def test_a_file_cannot_take_a_built_in_name(journal, name):
    assert "built-in" in journal.define(chain("a", "b", name=name)).reasons[0]
    assert journal.define(backlog)


def test_personal_never_changes(started):
    assert "personal" in started.define(chain("a", "b", "c", "d", personal=True)).reasons[0]


def test_a_rename_may_merge_a_state_upward_but_not_downward(started):
    assert "order" in started.define(chain("a", "c", "d", renamed={"b": "a"})).reasons[0]
    assert started.define(chain("a", "c", "d", renamed={"b": "c"}))


def test_a_key_is_answered_after_its_trigger_is_gone(journal):
    journal.define(guarded(False, False))
    journal.submit("m/1", "go1", key="k")
    journal.define(guarded(False))
    assert journal.submit("m/1", "go1", key="k").repeat


def test_editing_the_machine_that_was_handed_out_changes_no_decision(journal):
    journal.define(chain("a", "b", data={"n": 0}))
    journal.machine("m").data["n"] = 7
    journal.submit("m/1", "next")
    assert journal.state("m/1").data == {"n": 0}
