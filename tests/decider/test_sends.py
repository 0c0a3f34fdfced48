from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from pathlib import Path

import pytest
from support import (
    BOOKING,
    SHOW,
    START,
    count_events,
    edited,
    forge,
    group,
    make,
    passed,
    step,
)

from inner_os import BadInput, InvalidDefinition, Journal, audit
from inner_os.intake import import_log
from inner_os.machine import Approval, Send, machine


def free(journal):
    return journal.state("show/opera").data["free"]


def hold(journal, number, seats, **more):
    return journal.submit(f"booking/{number}", "hold", {"show": "opera", "seats": seats}, **more)


def sender(to, trigger, args=(), name="m", settings=(), **more):
    send = [{"to": to, "trigger": trigger, "args": dict(args)}]
    return make([step("go", "a", "b", send=send, **more)], ["a", "b"], name=name, **dict(settings))


def test_a_sent_command_has_its_senders_actor_and_names_its_cause(box_office):
    held, taken = box_office.history("booking/1")[0], box_office.history("show/opera")[-1]
    assert (taken.actor, taken.at, taken.details["caused_by"]) == ("ana", held.at, held.position)
    assert (taken.details["args"], free(box_office)) == ({"seats": 2}, 8)


def test_if_a_sent_command_is_refused_so_is_the_whole(box_office):
    stored, refused = count_events(box_office), hold(box_office, 2, 9)
    assert (refused.stream, refused.state) == ("booking/2", "new")
    assert 'sends "take" to "show/opera", which is refused: there are too few' in refused.reasons[0]
    assert count_events(box_office) == stored


def test_a_timer_sends_and_a_retry_sends_nothing_again(box_office, time_now):
    assert not hold(box_office, 2, 3, key="k").repeat and hold(box_office, 2, 3, key="k").repeat
    assert free(box_office) == 5
    time_now.wait(minutes=30)
    assert (box_office.tick(), free(box_office)) == (2, 10)


def test_one_that_needs_approval_makes_the_chain_one_proposal(box_office):
    box_office.submit("show/opera", "release", {"seats": 92})
    proposed = hold(box_office, 2, 30, actor="ana")
    assert (proposed.stream, free(box_office)) == ("booking/2", 100)
    sent = {"to": "show/opera", "trigger": "take", "args": {"seats": 30}, "changes": {"free": 70}}
    assert box_office.proposal(proposed.proposal).sends == [sent]
    assert not box_office.approve(proposed.proposal, actor="ana")
    assert (passed(box_office, proposed, "bo").state, free(box_office)) == ("held", 70)
    assert box_office.history("show/opera")[-1].details["witnesses"][0]["actor"] == "bo"


@pytest.mark.parametrize("change", ["moved on", "redefined"])
def test_an_approval_does_not_outlive_a_change_to_what_it_is_for(box_office, change):
    box_office.submit("show/opera", "release", {"seats": 92})
    proposed = hold(box_office, 2, 30, actor="ana")
    if change == "moved on":
        hold(box_office, 3, 1)
    else:
        passed(box_office, box_office.define(edited(SHOW, "free: 0", "free: 1"), actor="ana"), "bo")
    assert change in box_office.proposal(proposed.proposal).stale_because
    assert change in box_office.approve(proposed.proposal, actor="bo").reasons[0]
    assert not hold(box_office, 2, 30, actor="ana").repeat


def test_a_chain_needs_every_rule_in_it(box_office):
    group(box_office, "managers", "cy")
    box_office.submit("show/opera", "release", {"seats": 92})
    rule = {"group": "managers", "watch": []}
    box_office.define(
        sender("'booking/9'", "hold", {"show": "'opera'", "seats": 30}, approval=rule)
    )
    proposed = box_office.submit("m/1", "go", actor="ana")
    assert len(proposed.needs) == 2
    assert (passed(box_office, proposed, "bo", "cy").state, free(box_office)) == ("b", 70)


def test_a_sent_command_that_needs_no_approval_need_only_still_apply(box_office):
    box_office.define(sender("'show/opera'", "take", {"seats": 5}, approval=True))
    first, second = (box_office.submit(f"m/{n}", "go", actor="ana") for n in (1, 2))
    hold(box_office, 2, 1)
    assert (passed(box_office, first, "bo").state, free(box_office)) == ("b", 2)
    assert "too few seats" in box_office.approve(second.proposal, actor="bo").reasons[0]


def test_an_approval_does_not_cover_a_rule_that_came_since(box_office):
    box_office.define(sender("'show/opera'", "take", {"seats": 5}, approval={"self": True}))
    proposed = box_office.submit("m/1", "go", actor="ana")
    passed(box_office, box_office.define(edited(SHOW, " 20", " 2"), actor="ana"), "bo")
    assert "no longer as it was" in box_office.approve(proposed.proposal, actor="ana").reasons[0]
    assert free(box_office) == 8


def test_a_command_that_sent_others_cannot_be_reverted(box_office):
    settings = {"revertible": True}
    box_office.define(
        sender("'show/opera'", "take", {"seats": 1}, settings=settings, approval=True)
    )
    passed(box_office, proposed := box_office.submit("m/1", "go", actor="ana"), "bo")
    assert "sends other commands" in box_office.revert(proposed.proposal).reasons[0]


def counting(*targets):
    """Counts down, by way of each target."""
    send = [{"to": to, "trigger": "go", "args": {"n": "cmd.n - 1"}} for to in targets]
    seen = {"seen": "data.seen + 1"}
    steps = [step("go", "a", None, conditions=["cmd.n > 0"], set=seen, send=send)]
    steps.append(step("go", "a", None, set=seen))
    return make(steps, ["a"], data={"seen": 0}, commands={"go": {"n": "int"}})


def test_a_cycle_sees_its_own_results_and_stops_16_deep(timed):
    timed.define(counting("'m/1' if cmd.n % 2 else 'm/2'"))
    assert "limit of 16 deep" in timed.submit("m/1", "go", {"n": 17}).reasons[0]
    assert timed.submit("m/1", "go", {"n": 16}).outcome == "applied"
    assert [timed.state(f"m/{n}").data["seen"] for n in (1, 2)] == [9, 8]


def test_a_chain_stops_at_1000_commands(timed):
    timed.define(counting("'m/2'", "'m/3'"))
    assert "limit of 1,000 commands" in timed.submit("m/1", "go", {"n": 9}).reasons[0]
    assert timed.submit("m/1", "go", {"n": 8}).outcome == "applied"
    assert timed.state("m/2").version == 255


@pytest.mark.parametrize(
    ("to", "why"),
    [
        ("data.to + '/1'", 'unknown machine "shwo"; did you mean "show"'),
        ("data.to", "machine/id"),
        ("null", "machine/id"),
        ("'sh' + 'ow/'", "the id is empty"),
        ("'pro' + 'posal/p1'", "only by `approve`"),
        ("'book' + 'ing/1'", 'unknown trigger "take"'),
    ],
)
def test_a_send_that_leads_nowhere_is_refused(box_office, to, why):
    box_office.define(sender(to, "take", {"seats": 1}, settings={"data": {"to": "shwo"}}))
    assert why in box_office.submit("m/1", "go").reasons[0]


@pytest.mark.parametrize(
    ("trigger", "args", "why"),
    [
        ("taek", {}, 'did you mean "take"'),
        ("take", {"seats": 1, "saets": 1}, 'did you mean "seats"'),
        ("take", {}, 'needs the argument "seats"'),
    ],
)
def test_define_catches_what_a_known_target_would_refuse(box_office, trigger, args, why):
    assert why in box_office.define(sender("'show/' + actor", trigger, args)).reasons[0]


def test_check_catches_it_within_one_machine_and_define_warns_of_an_unknown_one(timed):
    with pytest.raises(InvalidDefinition, match='did you mean "go"'):
        sender("'m/2'", "goo")
    assert timed.define(BOOKING).warnings == ['it sends to "show", which is not defined yet']


def test_a_targets_timers_fire_first_and_its_time_never_goes_back(box_office, time_now):
    box_office.define(sender("'booking/1'", "pay"))
    time_now.wait(hours=1)
    assert "booking/1 is lapsed" in box_office.submit("m/1", "go").reasons[0]
    assert free(box_office) == 10
    box_office.define(sender("'show/opera'", "take", {"seats": 1}, name="n"))
    box_office.submit("n/1", "go", at=START - timedelta(days=1))
    assert box_office.history("show/opera")[-1].at == START + timedelta(minutes=30)


def test_timers_that_send_to_each_other_both_fire(timed, time_now):
    send = [{"to": "data.other", "trigger": "poke"}]
    steps = [step("go", "a", "b", set={"other": "cmd.other"}), step("poke", "*", None)]
    steps.append(step("end", "b", "c", after="1h", send=send))
    timed.define(make(steps, data={"other": ""}, commands={"go": {"other": "str"}}))
    timed.submit("m/1", "go", {"other": "m/2"})
    timed.submit("m/2", "go", {"other": "m/1"})
    time_now.wait(hours=1)
    assert timed.submit("m/2", "poke").version == 4
    assert timed.counts("m") == {"c": 2}


def test_another_machine_is_no_way_round_backdate(box_office, time_now):
    args, past = {"show": "'opera'", "seats": 1}, START - timedelta(days=30)
    box_office.define(sender("'booking/2'", "hold", args))
    assert "further back than booking allows" in box_office.submit("m/1", "go", at=past).reasons[0]
    send = [{"to": "'booking/2'", "trigger": "hold", "args": args}]
    box_office.define(make([step("go", "a", "b"), step("on", "b", "c", after="1s", send=send)]))
    box_office.submit("m/1", "go", at=past)
    assert (box_office.tick(), box_office.history("booking/2")[0].at) == (1, START)


def test_an_import_sends_and_passes_no_approval(box_office):
    box_office.submit("show/opera", "release", {"seats": 92})
    rows = [
        "case,activity,show,seats",
        "2,hold,opera,1",
        "2,pay,,",
        "3,hold,opera,30",
        "4,hold,x,1",
    ]
    Path("log.csv").write_text("\n".join(rows))
    report = import_log(box_office, "booking", "log.csv", skip_refused=True)
    assert (report.applied, report.proposed, report.refused, free(box_office)) == (2, 1, 1, 99)


def diary(name="diary", **more):
    steps = [
        step("write", "a", None, set={"n": "data.n + 1"}),
        step("sign", "a", None, approval=True),
    ]
    steps.append(step("copy", "a", None, send=[{"to": "cmd.to", "trigger": "write"}]))
    return make(
        steps, ["a"], name=name, personal=True, data={"n": 0}, commands={"copy": {"to": "str"}}
    )


def test_a_personal_machine_sends_only_to_the_same_person(box_office):
    box_office.define(diary())
    box_office.define(diary("album"))
    box_office.submit("diary/bo", "write")
    assert box_office.submit("diary/ana", "copy", {"to": "album/ana"}).outcome == "applied"
    for to in ("diary/bo", "diary/nobody", "show/ana"):
        assert "same person's" in box_office.submit("diary/ana", "copy", {"to": to}).reasons[0]
    assert box_office.erase("ana")


@pytest.mark.parametrize("trigger", ["write", "sign"])
def test_a_send_makes_no_person_and_leaves_no_name_after_an_erasure(timed, trigger):
    timed.define(diary())
    timed.define(sender("'diary/' + 'ZEBEDEE'.lower()", trigger))
    assert (timed.submit("m/1", "go").outcome, timed.people()) == ("applied", [])
    assert timed.history("m/1")[-1].details["type"] == "send-skipped"
    timed.submit("diary/zebedee", "write")
    outcome = timed.submit("m/2", "go", actor="ana")
    if trigger == "sign":
        assert timed.pending()[0].sends[0]["to"] == "diary/zebedee"
        passed(timed, outcome, "bo")
        timed.submit("m/3", "go", actor="ana")
    assert timed.state("diary/zebedee").version == 2
    assert audit.verify(timed).problems == [] and timed.erase("zebedee")
    assert [each.stale for each in timed.pending()] == [True] * (trigger == "sign")
    audit.export(timed, "all.jsonl")
    assert "zebedee" not in Path("all.jsonl").read_text()


def test_what_if_decides_a_chain_on_the_others_as_they_really_were(box_office, time_now):
    hold(box_office, 2, 5)
    time_now.wait(hours=1)
    box_office.tick()
    for each in (BOOKING, SHOW):
        assert audit.what_if(box_office, each).differences == []
    doubled = edited(
        BOOKING, "take, args: {seats: data.seats", "take, args: {seats: data.seats * 2"
    )
    for scope in (None, "booking/2"):
        (found,) = audit.what_if(box_office, doubled, scope).differences
        assert found.stream == "booking/2" and "too few seats" in found.reasons[0]


TAKE = {"trigger": "take", "args": {"seats": 1}, "transition": 2, "from": "open", "to": "open"}


def test_verify_finds_a_sent_command_without_its_cause(journal):
    journal.define(SHOW)
    journal.submit("show/opera", "release", {"seats": 10})
    body = TAKE | {"changes": {"free": 9}, "version": 2, "caused_by": 3}
    position = forge(journal, "show/opera", "applied", body)
    assert audit.verify(journal).problems == [audit.Problem(position, "event 3 did not send it")]


@pytest.mark.parametrize(
    ("seats", "sent", "why"),
    [
        (1, TAKE | {"changes": {"free": 99}}, None),
        (1, None, 'not followed by the "take" that it sends'),
        (2, TAKE | {"changes": {"free": 99}}, "where its transition gives 98"),
        (
            30,
            TAKE | {"args": {"seats": 30}, "transition": 3, "changes": {"free": 70}},
            "lacks the approval",
        ),
    ],
)
def test_verify_holds_a_chain_to_what_was_sent(journal, seats, sent, why):
    journal.define(SHOW)
    journal.define(sender("'show/opera'", "take", {"seats": seats}))
    journal.submit("show/opera", "release", {"seats": 100})
    body = {"trigger": "go", "args": {}, "transition": 1, "from": "a", "to": "b", "changes": {}}
    cause = forge(journal, "m/1", "applied", body | {"version": 1, "sent": 1})
    if sent:
        times = {
            key: getattr(journal.history("m/1")[0], key).isoformat() for key in ("at", "recorded")
        }
        forge(journal, "show/opera", "applied", sent | times | {"version": 2, "caused_by": cause})
    assert [why in each.problem for each in audit.verify(journal).problems] == [True] * bool(why)


Only = Enum("Only", ["OPEN"])


@dataclass(frozen=True)
class Account:
    balance: int = 0


@dataclass(frozen=True)
class Credit:
    amount: int
    memo: str = "none"


@dataclass(frozen=True)
class Split:
    among: list[str]
    each: int


def shares(account, cmd):
    return [Send(f"account/{name}", Credit(cmd.each)) for name in cmd.among]


def credited(account, cmd):
    return Account(account.balance + cmd.amount)


ACCOUNT = (
    machine("account", Only.OPEN, Account())
    .on(Credit, Only.OPEN, None, guards=["cmd.amount <= 100"], update=credited)
    .on(Credit, Only.OPEN, None, approval=Approval(), update=credited)
    .on(Split, Only.OPEN, None, send=[shares])
)


@pytest.mark.parametrize("each", [5, 500])
def test_a_typed_machine_sends_and_is_verified_without_its_code(timed, each):
    outcome = timed.open(ACCOUNT, "bank").submit(Split(["x", "y", "x"], each), actor="ana")
    if each > 100:
        passed(timed, outcome, "bo")
    assert [timed.state(f"account/{n}").data["balance"] for n in "xy"] == [2 * each, each]


def test_a_file_sends_to_a_typed_machine_that_is_stored_by_that(location, time_now):
    with Journal(location, machines=[ACCOUNT], clock=time_now) as journal:
        journal.define(sender("'account/x'", "credit", {"amount": 5}))
        assert journal.submit("m/1", "go").outcome == "applied"
        assert audit.verify(journal).problems == []
    with Journal(location) as without_the_code:
        assert audit.verify(without_the_code).problems == []
        with pytest.raises(BadInput, match="needs its code"):
            without_the_code.submit("m/2", "go")


def test_a_chain_sees_the_group_that_it_changed(timed):
    group(timed, "staff", "bo")
    send = [{"to": "'inner-os.group/staff'", "trigger": "add", "args": {"member": "actor"}}]
    steps = [step("go", "a", "b", send=[*send, {"to": "'m/1'", "trigger": "enter"}])]
    timed.define(make([*steps, step("enter", "b", "c", conditions=["member('staff')"])]))
    proposed = timed.submit("m/1", "go", actor="ana")
    assert not timed.approve(proposed.proposal, actor="ana")
    assert passed(timed, proposed, "bo").state == "c"
    assert timed.groups()[0].members == ["bo", "ana"]


def there_and_back(journal):
    steps = [
        step("start", "a", "b"),
        step("lapse", "b", "c", after="30m"),
        step("go", "b", None, send=[{"to": "'n/1'", "trigger": "echo"}]),
        step("pay", "b", "d"),
        step("poke", "d", None),
    ]
    journal.define(make(steps, ["a", "b", "c", "d"]))
    echo = step("echo", "a", None, send=[{"to": "'m/1'", "trigger": "pay"}])
    journal.define(make([echo, step("poke", "a", None)], ["a"], name="n"))
    journal.submit("m/1", "start")


def test_a_chain_that_comes_back_later_does_not_pass_a_timer(timed, time_now):
    there_and_back(timed)
    time_now.wait(hours=1)
    timed.submit("n/1", "poke")
    assert timed.submit("m/1", "go", at=START).outcome == "refused"
    assert timed.state("m/1").state == "c"


def test_a_retry_says_where_the_whole_chain_left_its_instance(timed):
    there_and_back(timed)
    first = timed.submit("m/1", "go", key="k")
    assert (first.state, first.version) == ("d", 3)
    timed.define(sender("'m/1'", "poke", name="o"))
    for later in ("o/1", "o/2"):
        again = timed.submit("m/1", "go", key="k")
        assert (again.state, again.version, again.repeat) == ("d", 3, True)
        assert timed.submit(later, "go").outcome == "applied"


def test_an_import_says_that_what_it_sends_is_exempt_from_backdate(timed):
    timed.define(make([step("go", "a", "b")], ["a", "b"], name="n", backdate="1h"))
    timed.define(sender("'n/1'", "go"))
    Path("log.csv").write_text("case,activity,time\n1,go,2020-01-01\n")
    report = import_log(timed, "m", "log.csv")
    assert report.applied == 1 and '"backdate" of n' in report.warnings[0]
