from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from pathlib import Path

import pytest
from support import forge, make, passed, step

from inner_os import InvalidDefinition, Journal, VersionSkew, audit
from inner_os.intake import import_log
from inner_os.machine import machine
from inner_os.machine.checks import warnings_about

AS_APPROVED = "state != 'paid' or data.amount <= 100 or approved('accept').amount == data.amount"


def claims(*invariants, field="amount", **more):
    steps = [
        step("amend", ["filed", "accepted"], None, set={field: "cmd.to"}),
        step("accept", ["filed", "accepted"], "accepted", conditions=[f"data.{field} <= 100"]),
        step("accept", ["filed", "accepted"], "accepted", approval=True),
        step("pay", "accepted", "paid"),
    ]
    rules = [each.replace("amount", field) for each in invariants]
    shape = {"data": {field: 0}, "commands": {"amend": {"to": "decimal"}}, "invariants": rules}
    return make(steps, ["filed", "accepted", "paid"], **shape, **more)


def accepted(journal, amount, stream="m/1"):
    journal.submit(stream, "amend", {"to": amount})
    if (outcome := journal.submit(stream, "accept", actor="ana")).outcome == "proposed":
        passed(journal, outcome, "bo")
    return outcome


def pays(journal, stream="m/1"):
    return bool(journal.submit(stream, "pay", dry_run=True))


def test_only_the_amount_that_a_rule_had_approved_is_paid(timed):
    timed.define(claims(AS_APPROVED))
    accepted(timed, 90)
    timed.submit("m/1", "amend", {"to": 5000})
    assert timed.submit("m/1", "pay").reasons == [
        f'it would break an invariant: the invariant "{AS_APPROVED}" must hold'
    ]
    accepted(timed, 5000)
    assert pays(timed)
    timed.submit("m/1", "amend", {"to": 5001})
    assert not pays(timed) and timed.why("m/1").triggers[2].verdict == "blocked"


def test_an_approval_that_no_rule_demanded_does_not_count(timed):
    timed.define(claims("state != 'paid' or approved('accept') != null"))
    passed(timed, timed.propose("m/1", "accept", actor="ana"), "ana")
    assert not pays(timed)


def test_a_revert_takes_the_approval_back(timed):
    timed.define(claims(AS_APPROVED, revertible=True))
    accepted(timed, 200)
    second = accepted(timed, 300)
    passed(timed, timed.revert(second.proposal, actor="ana"), "bo")
    assert not pays(timed)
    timed.submit("m/1", "amend", {"to": 200})
    assert pays(timed)


def test_a_revert_that_would_break_one_is_refused(timed):
    steps = [step("up", "a", None, set={"n": "data.n + 1"}, approval=True)]
    timed.define(make(steps, ["a"], data={"n": 0}, invariants=["data.n > 0"], revertible=True))
    passed(timed, up := timed.submit("m/1", "up", actor="ana"), "bo")
    assert "would break an invariant" in timed.revert(up.proposal).reasons[0]


def counter(**keys):
    steps = [step("add", "a", None, set={"n": "data.n + 1"}), step("go", "a", "b")]
    steps.append(step("more", "b", None, set={"n": "9"}) | keys)
    invariants = [{"when": "data.n < 3", "reason": "too many"}]
    return make(steps, ["a", "b"], data={"n": 0}, invariants=invariants)


def test_a_timer_a_send_a_proposal_and_an_import_are_held_to_them(timed, time_now):
    timed.define(counter(after="1h"))
    timed.submit("m/1", "go")
    time_now.wait(hours=1)
    assert (
        timed.tick() == 1 and "too many" in timed.history("m/1")[-1].details["data"]["reasons"][0]
    )
    assert "too many" in timed.propose("m/1", "more").reasons[0]
    timed.define(
        make([step("go", "a", None, send=[{"to": "'m/2'", "trigger": "add"}] * 3)], ["a"], name="n")
    )
    assert "too many" in timed.submit("n/1", "go").reasons[0]
    Path("log.csv").write_text("case,activity\n" + "3,add\n" * 3)
    report = import_log(timed, "m", "log.csv", skip_refused=True)
    assert (report.applied, report.refused) == (2, 1)


def test_a_chart_need_only_keep_them_at_rest(timed):
    steps = [step("go", "a", "b"), {"source": "b", "dest": "c"}]
    timed.define(make(steps, invariants=["not in_state('b')"]))
    assert timed.submit("m/1", "go").state == "c"


def test_a_revision_finds_what_was_approved_in_history_and_names_who_breaks_it(timed):
    timed.define(claims())
    for stream, amount in (("m/1", 500), ("m/2", 90)):
        accepted(timed, amount, stream)
    timed.submit("m/1", "pay")
    timed.submit("m/2", "amend", {"to": 5000})
    stricter = AS_APPROVED.replace("state != 'paid'", "state == 'filed'")
    assert timed.define(claims(stricter)).reasons[0].startswith("m/2 would break an invariant")
    assert [each.stream for each in audit.what_if(timed, claims(stricter)).differences] == ["m/2"]
    assert passed(timed, timed.define(claims(AS_APPROVED), actor="ana"), "bo").outcome == "applied"
    assert not pays(timed, "m/2")


@pytest.mark.parametrize("is_kept", [True, False])
def test_approved_data_follows_a_renaming_and_an_upgrade(timed, is_kept):
    timed.define(claims(*[AS_APPROVED] * is_kept))
    accepted(timed, 500)
    accepted(timed, 500, "m/2")
    timed.submit("m/2", "amend", {"to": 600})
    keys = {"field": "cents", "renamed_fields": {"amount": "cents"}}
    for invariants, upgrade in (
        ([AS_APPROVED] * is_kept, {}),
        ([AS_APPROVED], {"cents": "data.cents * 100"}),
    ):
        passed(timed, timed.define(claims(*invariants, upgrade=upgrade, **keys), actor="ana"), "bo")
    assert (pays(timed), pays(timed, "m/2")) == (True, False)


def test_an_upgrade_that_would_break_one_is_refused(timed):
    timed.define(claims("data.amount >= 0"))
    accepted(timed, 5)
    assert (
        "m/1 would break"
        in timed.define(claims("data.amount >= 0", upgrade={"amount": -1})).reasons[0]
    )


@pytest.mark.parametrize("approved", [{}, {"approved": {"accept": {"amount": 5000}}}])
def test_verify_finds_a_change_that_breaks_one(journal, approved):
    journal.define(claims(AS_APPROVED))
    accepted(journal, 90)
    journal.submit("m/1", "amend", {"to": 5000})
    body = {"trigger": "pay", "args": {}, "transition": 4, "from": "accepted", "to": "paid"}
    forge(journal, "m/1", "applied", body | {"changes": {}, "version": 4} | approved)
    assert ["invariant" in each.problem for each in audit.verify(journal).problems] == [True]


@pytest.mark.parametrize(
    ("invariant", "message"),
    [
        ("approved('acept').amount > 0", 'did you mean "accept"'),
        ("approved('accept').amont > 0", 'did you mean "amount"'),
        ("actor != 'ana'", "cannot read `actor`"),
        ("cmd.to > 0", "unknown argument"),
    ],
)
def test_a_faulty_invariant_is_refused_by_check(invariant, message):
    with pytest.raises(InvalidDefinition, match=message):
        claims(invariant)


def test_asking_about_a_trigger_without_a_rule_is_warned_of():
    assert "gives null" in warnings_about(claims("approved('pay') == null"))[0]


Status = Enum("Status", ["FILED", "ACCEPTED", "PAID"])


@dataclass(frozen=True)
class Claim:
    amount: Decimal = Decimal(0)


@dataclass(frozen=True)
class Amend:
    to: Decimal


@dataclass(frozen=True)
class Accept: ...


@dataclass(frozen=True)
class Pay: ...


def as_approved(claim, context):
    is_sound = not context.in_state(Status.PAID) or context.approved(Accept) == claim
    return None if is_sound else "not as approved"


def typed(*invariants):
    return (
        machine("m", Status.FILED, Claim(), invariants=invariants)
        .on(
            Amend,
            [Status.FILED, Status.ACCEPTED],
            None,
            update=lambda c, cmd: replace(c, amount=cmd.to),
        )
        .on(Accept, Status.FILED, Status.ACCEPTED, approval=True)
        .on(Pay, Status.ACCEPTED, Status.PAID)
    )


@pytest.mark.parametrize("invariant", [as_approved, (AS_APPROVED, "not as approved")])
def test_a_typed_invariant_is_a_function_or_an_expression(timed, invariant):
    timed.define(typed())
    accepted(timed, 500)
    passed(timed, timed.define(typed(invariant), actor="ana"), "bo")
    accepted(timed, 500, "m/2")
    timed.submit("m/2", "amend", {"to": 501})
    assert pays(timed) and "not as approved" in timed.submit("m/2", "pay").reasons[0]


def test_approving_a_new_invariant_function_takes_its_code(timed, location):
    timed.define(typed())
    accepted(timed, 500)
    proposed = timed.define(typed(as_approved), actor="ana")
    with Journal(location) as without_the_code, pytest.raises(VersionSkew):
        without_the_code.approve(proposed.proposal, actor="bo")
