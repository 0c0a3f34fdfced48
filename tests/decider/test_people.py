"""One person counts once, however the name is spelt."""

import pytest
from ssh import keygen
from support import make, passed, step

from inner_os import InvalidDefinition, SigningKey
from inner_os.machine import same_person

SPELLINGS = {
    "case": ("ana", "ANA"),
    "composed": ("zo\u00eb", "zoe\u0308"),
    "full width": ("ana", "\uff41\uff4e\uff41"),
    "mathematical": ("ana", "\U0001d400na"),
    "sharp s": ("strau\u00df", "STRAUSS"),
    "turkish": ("ilker", "\u0130LKER"),
    "spaces": ("ana maria", "ana  maria"),
    "no-break space": ("ana maria", "ana\u00a0maria"),
    "zero width": ("ana", "a\u200bna"),
    "soft hyphen": ("ana", "an\u00ada"),
    "filler": ("ana", "ana\u3164"),
    "null notehead": ("ana", "ana\U0001d159"),
    "variation selector": ("ana", "ana\ufe0f"),
    "joiner before an accent": ("zo\u00eb", "zoe\u034f\u0308"),
}
spellings = pytest.mark.parametrize(("one", "other"), SPELLINGS.values(), ids=SPELLINGS)


def guarded(journal, approval):
    journal.define(make([step("go", "a", "b", approval=approval)], ["a", "b"]))


@spellings
def test_another_spelling_is_neither_a_second_person_nor_a_second_approver(audited, one, other):
    guarded(audited, {"count": 2})
    own = audited.submit("m/1", "go", actor=one).proposal
    assert "their own" in audited.approve(own, actor=other).reasons[0]
    assert audited.submit("m/1", "go", actor=other).proposal == own

    sams = audited.submit("m/2", "go", actor="sam").proposal
    assert audited.approve(sams, actor=other).needs == [
        f"one more person other than sam and {other}"
    ]
    assert "already approved" in audited.approve(sams, actor=one).reasons[0]
    assert [each.actor for each in audited.proposal(sams).witnesses] == [other]


@pytest.mark.parametrize(("one", "other"), [("ana", "anna"), ("zoe", "zo\u00eb"), ("a-b", "ab")])
def test_names_that_look_different_are_two_people(one, other):
    assert not same_person(one, other)


def test_a_named_approver_is_known_in_any_spelling(audited):
    guarded(audited, {"by": ["Bo"]})
    assert passed(audited, audited.submit("m/1", "go", actor="ana"), "bo").state == "b"


@pytest.mark.parametrize("name", ["LOOP", "Agent:x", "a\u200bgent:x", "\uff4dodel:x"])
def test_a_program_is_known_in_any_spelling(audited, name):
    guarded(audited, True)
    proposal = audited.submit("m/1", "go", actor="ana").proposal
    assert "program" in audited.approve(proposal, actor=name).reasons[0]


@pytest.mark.parametrize(
    "rule",
    [{"by": ["agent:x"]}, {"by": ["bo", "loop"], "count": 2}, {"by": ["bo", "BO"], "count": 2}],
    ids=str,
)
def test_a_rule_that_nobody_could_satisfy_is_rejected(rule):
    with pytest.raises(InvalidDefinition, match="nobody could approve"):
        make([step("go", "a", "b", approval=rule)], ["a", "b"])


@pytest.mark.parametrize("test", ["actor != data.owner", "actor not in [data.owner]"])
def test_a_condition_on_the_actor_takes_one_person_in_any_spelling(audited, test):
    steps = [
        step("open", "a", "b", set={"owner": "actor"}),
        step("ok", "b", "c", conditions=[test]),
    ]
    audited.define(make(steps, data={"owner": None}))
    audited.submit("m/1", "open", actor="Ana")
    assert not audited.submit("m/1", "ok", actor="ANA")
    assert audited.submit("m/1", "ok", actor="bo").state == "c"


def test_a_key_signs_for_its_holder_in_any_spelling_and_counts_once(audited):
    guarded(audited, {"count": 2})
    audited.add_witness("bo", keygen("first"))
    audited.add_witness("BO", keygen("second"), key=SigningKey("first"))
    proposal = audited.submit("m/1", "go", actor="ana").proposal
    assert audited.approve(proposal, actor="Bo", key=SigningKey("first")).outcome == "proposed"
    assert "already approved" in audited.approve(proposal, key=SigningKey("second")).reasons[0]


def test_a_name_that_cannot_be_seen_approves_nothing(audited):
    guarded(audited, True)
    proposal = audited.submit("m/1", "go", actor="ana").proposal
    assert "no visible letter" in audited.approve(proposal, actor="\u200b").reasons[0]
