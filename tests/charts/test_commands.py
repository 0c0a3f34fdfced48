"""What a command does on a chart, by every route."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

import pytest
from serving import as_agent, client, in_thread, secret_for
from support import ORDER, count_events, edited, forge, make, passed, step

from inner_os import AsyncJournal, BadInput, audit
from inner_os.intake import import_log
from inner_os.testing import given

PAID, WAITING, PACKED = "open/payment/paid", "open/shipping/waiting", "open/shipping/packed"
REFUNDED = "open/payment/refunded"


def after(journal, *triggers):
    """The last outcome on m/1, with all the others applied."""
    *earlier, last = (journal.submit("m/1", trigger) for trigger in triggers)
    assert [each.outcome for each in earlier] == ["applied"] * len(earlier), earlier
    return last


def test_an_order_runs_from_draft_to_closed_with_a_refund_approved_while_it_is_packed(cli):
    cli("define", ORDER)
    placed = cli("submit", "order/1", "place", "total=900", "--json").json
    assert placed["active"] == ["open/payment/unpaid", WAITING]
    assert placed["state"] == f"open/payment/unpaid + {WAITING}"
    cli("submit", "order/1", "pay")
    proposal = cli("submit", "order/1", "refund", "--json").json["proposal"]
    cli("approve", proposal, "--actor", "bo")
    cli("submit", "order/1", "pack")
    assert f"moves    {PAID} -> {REFUNDED}\n" in cli("pending").out
    assert cli("approve", proposal, "--actor", "cy", "--json").json["active"] == [REFUNDED, PACKED]
    assert cli("submit", "order/1", "ship", "--json").json["active"] == ["closed"]
    assert f"ship ({PACKED} -> open/shipping/sent, open -> closed)" in cli("log", "order/1").out
    assert f"{WAITING} -> {PACKED}: pack" in cli("replay", "order/1").out
    assert cli("state", "order/1", "--json").json["version"] == 5
    assert cli("verify").code == 0


def test_a_refusal_names_only_the_region_that_stands_in_the_way(shop):
    assert shop.submit("order/1", "ship").reasons == [
        f'order/1 is {WAITING}, and "ship" needs {PACKED}'
    ]
    shop.submit("order/2", "place", {"total": 1})
    shop.submit("order/2", "pack")
    refused = shop.submit("order/2", "ship")
    assert (refused.reasons, refused.active[1]) == (["it is not paid for"], PACKED)


def test_instances_are_found_and_counted_by_any_state(shop, cli):
    shop.submit("order/2", "place", {"total": 1})
    shop.submit("order/3", "place", {"total": 1})
    shop.submit("order/3", "cancel")
    found = {
        "open": "12",
        "payment": "12",
        "paid": "1",
        WAITING: "12",
        "sent": "",
        "cancelled": "3",
    }
    for state, ids in found.items():
        listed = cli("list", "order", "--state", state, "--json").json["instances"]
        assert [each["stream"] for each in listed] == [f"order/{each}" for each in ids]
    assert shop.counts("order") == {"open/payment/unpaid": 1, PAID: 1, WAITING: 2, "cancelled": 1}
    with pytest.raises(BadInput, match='did you mean "paid"'):
        shop.instances("order", "payd")


def test_the_past_has_each_regions_state(shop):
    shop.submit("order/1", "pack")
    assert shop.state("order/1", version=2).active == [PAID, WAITING]
    assert shop.state("order/1", as_of="2026-01-01T12:00Z").active == [
        "open/payment/unpaid",
        WAITING,
    ]


def regions(*children):
    both = [{"name": f"r{n}", "children": each} for n, each in enumerate(children, 1)]
    return [{"name": "p", "parallel": both}]


def test_a_command_is_one_proposal_under_every_rule_of_what_it_sets_off(audited):
    steps = [
        step("go", "a", "b", approval={"by": ["bo"]}),
        step("go", "x", "y", approval={"by": ["cy"]}),
        step("go", "i", "j", set={"n": "1"}),
    ]
    audited.define(
        make(steps, regions(["a", "b"], ["x", "y"], ["i", "j"]), initial="p", data={"n": 0})
    )
    proposed = audited.submit("m/1", "go", actor="ana")
    assert audited.instances("m") == []
    assert passed(audited, proposed, "bo", "cy").state == "p/r1/b + p/r2/y + p/r3/j"
    assert (audited.state("m/1").version, audited.state("m/1").data) == (1, {"n": 1})


def test_a_watched_proposal_is_stale_once_it_would_set_off_more(shop):
    proposed = shop.submit("order/1", "refund", actor="sam")
    shop.submit("order/1", "pack")
    assert not shop.proposal(proposed.proposal).stale
    shop.submit("order/1", "ship")
    assert "no longer gives the result" in shop.approve(proposed.proposal, actor="bo").reasons[0]
    again = shop.submit("order/1", "refund", actor="sam")
    assert passed(shop, again, "bo", "cy").state == "closed"


def test_a_revert_restores_every_region_and_the_history(audited):
    states = [{"name": "on", "children": ["a", "b", {"name": "h", "history": "shallow"}]}, "off"]
    steps = [step("next", "a", "b"), step("pause", "on", "off"), step("resume", "off", "h")]
    steps += [step("stop", "b", "off", approval=True), step("reset", "b", "a")]
    audited.define(make(steps, states, initial="on", revertible=True))
    stopped = after(audited, "pause", "resume", "next", "stop")
    passed(audited, stopped, "bo")
    assert passed(audited, audited.revert(stopped.proposal), "bo").state == "on/b"
    assert audited.history("m/1")[-3].details["history"] == {"on/h": ["on/a"]}


def test_reverting_out_of_a_regions_final_state_needs_each_rule(audited):
    audited.define(edited(ORDER, "monotonic: true", "revertible: true"))
    audited.submit("order/1", "place", {"total": 5})
    paid = audited.submit("order/1", "pay")
    refund = audited.propose("order/1", "refund", actor="ana")
    passed(audited, refund, "bo")
    assert (
        passed(audited, audited.revert(refund.proposal, actor="ana"), "bo", "cy").state
        == paid.state
    )


@pytest.mark.parametrize(("depth", "resumed"), [("shallow", "on/b/x"), ("deep", "on/b/y")])
def test_history_stands_for_where_its_parent_last_was(audited, depth, resumed):
    history = {"name": "h", "history": depth, "default": "b"}
    on = {"name": "on", "children": ["a", {"name": "b", "children": ["x", "y"]}, history]}
    steps = [step("resume", "off", "h"), step("next", "x", "y"), step("pause", "on", "off")]
    audited.define(make([*steps, step("start", "off", "on")], ["off", on]))
    assert after(audited, "resume").state == "on/b/x"
    assert after(audited, "next", "pause", "resume").state == resumed
    audit.replay(audited, rebuild=True)
    assert after(audited, "pause", "start", "pause", "resume").state == "on/a"


def test_order_holds_in_each_region_by_itself_and_on_entering_a_parent_again(audited):
    steps = [step("one", "a", "b"), step("two", "x", "y"), step("again", "p", "p")]
    steps.append(step("undo", "p", "p", back=True))
    audited.define(make(steps, regions(["a", "b"], ["x", "y"]), initial="p", monotonic=True))
    assert after(audited, "again", "two", "one").state == "p/r1/b + p/r2/y"
    assert "would go back from p/r1/b to p/r1/a" in after(audited, "again").reasons[0]
    assert after(audited, "undo").state == "p/r1/a + p/r2/x"


def test_a_region_goes_back_only_on_a_new_day_where_order_is_per_day(audited):
    steps = [step("up", "a", "b"), step("down", "b", "a", back=True), step("two", "x", "y")]
    states = regions(["a", "b"], ["x", "y"])
    audited.define(make(steps, states, initial="p", monotonic={"per": "day"}))
    audited.submit("m/1", "up", at="2026-01-01T09:00Z")
    assert audited.submit("m/1", "down", at="2026-01-01T10:00Z").outcome == "refused"
    assert audited.submit("m/1", "down", at="2026-01-02T10:00Z").state == "p/r1/a + p/r2/x"


def test_a_command_may_take_100_steps_and_no_more(audited):
    steps = [
        step("go", "a", "b", set={"n": "cmd.n"}),
        {"source": "b", "dest": "b", "conditions": ["data.n > 0"], "set": {"n": "data.n - 1"}},
    ]
    audited.define(make(steps, ["a", "b"], data={"n": 0}, commands={"go": {"n": "int"}}))
    stored = count_events(audited)
    assert "not come to rest after 100 steps" in audited.submit("m/1", "go", {"n": 100}).reasons[0]
    assert audited.submit("m/1", "go", {"n": 99}).version == 1
    assert (audited.state("m/1").data, count_events(audited)) == ({"n": 0}, stored + 1)


def test_the_first_command_enters_the_first_states_and_notes_come_in_order(audited):
    def noting(name, **more):
        return (
            {key: {"notes": [{"type": f"{key} {name}"}]} for key in ("on_enter", "on_exit")}
            | {"name": name}
            | more
        )

    states = [noting("p", children=[noting("a"), noting("b")]), noting("q")]
    steps = [{"source": "a", "dest": "b"}, step("go", "b", "q", notes=[{"type": "go"}])]
    audited.define(make(steps, states, initial="p"))
    assert after(audited, "go").state == "q"
    assert [each.details["type"] for each in audited.history("m/1") if each.kind == "note"] == [
        *("on_enter p", "on_enter a", "on_exit a", "on_enter b"),
        *("on_exit b", "on_exit p", "go", "on_enter q"),
    ]


def test_a_done_transition_that_stays_is_taken_once(audited):
    states = [{"name": "p", "children": ["a", {"name": "b", "final": True}]}]
    steps = [step("go", "a", "b"), step("touch", "p", None)]
    steps.append({"source": "p", "dest": None, "done": True, "set": {"n": "data.n + 1"}})
    audited.define(make(steps, states, initial="p", data={"n": 0}))
    assert after(audited, "go", "touch").outcome == "applied"
    assert audited.state("m/1").data == {"n": 1}


def test_only_a_transition_that_creates_makes_an_instance(audited):
    steps = [step("make", "a", "b", creates=True), step("two", "x", "y")]
    audited.define(make(steps, regions(["a", "b"], ["x", "y"]), initial="p"))
    assert 'only "make" creates it' in after(audited, "two").reasons[0]
    assert after(audited, "make", "two").state == "p/r1/b + p/r2/y"


@pytest.mark.parametrize("trigger", ["", " "])
def test_nobody_can_ask_for_an_automatic_transition(shop, trigger):
    with pytest.raises(BadInput, match="unknown trigger"):
        shop.submit("order/1", trigger)


def test_a_personal_chart_keeps_its_states_sealed_and_is_erased(audited):
    audited.define(edited(ORDER, "monotonic: true", "personal: true"))
    audited.submit("order/ana", "place", {"total": 5})
    audited.submit("order/ana", "pay")
    assert [each.stream for each in audited.instances("order", "paid")] == ["order/ana"]
    assert audited.counts("order") == {PAID: 1, WAITING: 1}
    assert audited.erase("ana") and audited.counts("order") == {}
    audit.export(audited, "all.jsonl")
    assert [line for line in Path("all.jsonl").read_text().splitlines() if PAID in line][1:] == []


def test_an_import_takes_automatic_transitions_and_passes_no_approval(shop):
    rows = [
        "7,place,5",
        "7,pack,",
        "7,pay,",
        "7,ship,",
        "7,settle,",
        "8,place,900",
        "8,pay,",
        "8,refund,",
    ]
    Path("log.csv").write_text("\n".join(["case,activity,total", *rows]))
    import_log(shop, "order", "log.csv")
    assert shop.state("order/7").state == "closed"
    assert shop.state("order/8").active == [PAID, WAITING]


PACK = {"trigger": "pack", "args": {}, "transition": 7, "version": 3, "changes": {}}
PACK |= {"from": f"{PAID} + {WAITING}", "to": f"{PAID} + {PACKED}"}
PACK["moves"] = [{"step": 0, "transition": 7, "from": WAITING, "to": PACKED}]


@pytest.mark.parametrize(
    ("wrong", "is_sound"),
    [
        ({}, True),
        ({"to": f"{REFUNDED} + {PACKED}"}, False),
        ({"to": PACKED}, False),
        ({"moves": []}, False),
        ({"history": {"open/h": [PAID]}}, False),
    ],
)
def test_verify_decides_every_region_again(journal, wrong, is_sound):
    journal.define(ORDER)
    journal.submit("order/1", "place", {"total": 900})
    journal.submit("order/1", "pay")
    position = forge(journal, "order/1", "applied", PACK | wrong, at=datetime.now(UTC))
    assert [each.position for each in audit.verify(journal).problems] == [position] * (not is_sound)


def test_verify_finds_a_move_that_no_redefinition_made(journal):
    journal.define(ORDER)
    was = journal.submit("order/1", "place", {"total": 900}).state
    body = {"from": was, "to": "closed", "changes": {}, "moves": []}
    position = forge(journal, "order/1", "settled", body)
    assert [each.position for each in audit.verify(journal).problems] == [position]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ((), []),
        (
            ("source: waiting, dest: packed", "source: waiting, dest: packed, approval: true"),
            ["unapproved"],
        ),
        (("dest: packed}", "dest: packed, conditions: [in_state('unpaid')]}"), ["refused"]),
        (
            (
                "  - {source: open, done",
                "  - {source: packed, dest: sent}\n  - {source: open, done",
            ),
            ["elsewhere"],
        ),
    ],
)
def test_what_if_decides_a_charts_history_again(shop, edit, expected):
    shop.submit("order/1", "pack")
    assert [each.kind for each in audit.what_if(shop, edited(ORDER, *edit)).differences] == expected


def test_a_scenario_is_in_any_state_that_holds_it():
    scenario = given(ORDER, ("place", {"total": 900}), "pay").when("pack")
    scenario.then("open").then("packed").then(PAID).then(f"{PAID} + {PACKED}")
    with pytest.raises(AssertionError, match="expected the state waiting"):
        scenario.then("waiting")
    scenario.when("refund").then_proposed("refunded")


def test_async_callers_move_different_regions_at_once(shop, location):
    async def both():
        async with AsyncJournal(location) as journal:
            await asyncio.gather(*(journal.submit("order/1", each) for each in ("pack", "settle")))
            return await journal.state("order/1")

    assert asyncio.run(both()).active == ["open/payment/settled", PACKED]


def test_http_gives_the_active_states_and_finds_by_any(shop):
    with in_thread(shop) as url, client(url, secret_for(shop, "ana", "approve")) as api:
        packed = api.post("/api/submit", json={"stream": "order/1", "trigger": "pack"}).json()
        state = api.get("/api/state", params={"stream": "order/1"}).json()
        assert packed["active"] == state["active"] == [PAID, PACKED]
        for state, count in (("shipping", 1), ("waiting", 0)):
            found = api.get("/api/list", params={"machine": "order", "state": state}).json()
            assert len(found["instances"]) == count


def test_an_agent_sees_the_active_states_and_only_proposes(shop, location):
    calls = [
        ("state", {"stream": "order/1"}),
        ("instances", {"machine": "order", "state": "paid"}),
        ("propose", {"stream": "order/1", "trigger": "pack"}),
    ]
    state, found, proposed = (each.structured_content for each in as_agent(location, calls)[1])
    assert state["active"] == proposed["active"] == [PAID, WAITING]
    assert (len(found["instances"]), proposed["outcome"]) == (1, "proposed")
    assert shop.approve(proposed["proposal"], actor="bo").active == [PAID, PACKED]


def test_history_in_one_region_leaves_the_other_as_it_is(audited):
    on = {"name": "on", "children": ["a", "b", {"name": "h", "history": "shallow"}]}
    steps = [step("next", "a", "b"), step("pause", "on", "off"), step("resume", "off", "h")]
    states = regions([on, "off"], ["x", "y"])
    audited.define(make([*steps, step("two", "x", "y")], states, initial="p"))
    assert after(audited, "next", "pause", "two", "resume").state == "p/r1/on/b + p/r2/y"


def test_a_watched_proposal_is_stale_once_it_would_reset_another_region(audited):
    rebill = (
        "  - {trigger: rebill, source: payment, dest: unpaid, back: true, approval: {watch: []}}\n"
    )
    audited.define(edited(ORDER, "  - {source: open", rebill + "  - {source: open"))
    audited.submit("order/1", "place", {"total": 1})
    audited.submit("order/1", "pay")
    proposed = audited.submit("order/1", "rebill")
    audited.submit("order/1", "pack")
    assert audited.proposal(proposed.proposal).stale


def test_a_watched_proposal_is_stale_once_history_leads_elsewhere(audited):
    on = {"name": "on", "children": ["a", "b", {"name": "h", "history": "shallow"}]}
    steps = [step("next", "a", "b"), step("pause", "on", "off"), step("peek", "off", "on")]
    steps += [step("resume", "off", "h", approval={"watch": []}), step("skip", "off", "b")]
    steps.append({"source": "b", "dest": "off"})
    audited.define(make(steps, [on, "off"], initial="on"))
    proposed = after(audited, "pause", "resume")
    assert not audited.proposal(proposed.proposal).stale
    assert after(audited, "skip").state == "off" and audited.proposal(proposed.proposal).stale


def test_reverting_what_went_through_a_final_state_needs_each_rule(audited):
    states = ["a", {"name": "p", "children": ["unpaid", {"name": "paid", "final": True}]}, "q"]
    steps = [step("go", "a", "p"), step("pay", "unpaid", "paid")]
    steps += [
        {"source": "p", "dest": "q", "done": True},
        step("back", "q", "a", approval={"count": 2}),
    ]
    audited.define(make(steps, states, revertible=True))
    audited.submit("m/1", "go")
    passed(audited, paid := audited.propose("m/1", "pay", actor="ana"), "ana")
    assert audited.revert(paid.proposal, actor="ana").needs == ["2 people other than ana"]


def test_a_new_instance_offers_what_it_would_after_moving_by_itself(audited):
    audited.define(make([{"source": "a", "dest": "b"}, step("go", "b", "c"), step("no", "c", "a")]))
    assert after(audited, "no").allowed == ["go"]
