"""A redefinition leaves every instance of a chart at rest."""

import pytest
from support import ORDER, edited, make, passed, step

from inner_os import audit

PAID, WAITING = "open/payment/paid", "open/shipping/waiting"
SHIPPING = "        children: [waiting, packed, {name: sent, final: true}]\n"
DONE = "  - {source: open, done"


def redefine(journal, machine):
    outcome = journal.define(machine, actor="ana")
    return passed(journal, outcome, "bo", "cy") if outcome.outcome == "proposed" else outcome


def test_a_flat_machine_becomes_nested_with_renamed(audited):
    flat = [step("place", "draft", "unpaid"), step("pay", "unpaid", "paid")]
    audited.define(make(flat, ["draft", "unpaid", "paid"], name="order", data={"total": 0}))
    for stream, triggers in (("order/1", ["place", "pay"]), ("order/2", ["place"])):
        for trigger in triggers:
            audited.submit(stream, trigger)
    assert 'say where they now are with "renamed"' in audited.define(ORDER).reasons[0]
    nested = edited(ORDER, "data:", "renamed: {unpaid: payment/unpaid, paid: payment/paid}\ndata:")
    assert redefine(audited, nested).outcome == "applied"
    assert audited.state("order/1").active == [PAID, WAITING]
    assert audited.state("order/2").active == ["open/payment/unpaid", WAITING]
    assert audited.state("order/1", version=1).state == "unpaid"
    assert audited.submit("order/1", "pack").outcome == "applied"
    assert audited.define(nested).repeat


def test_a_state_that_gains_children_enters_the_first(audited):
    audited.define(make([step("go", "a", "b")], ["a", "b"]))
    audited.submit("m/1", "go")
    audited.define(
        make(
            [step("go", "a", "b"), step("on", "x", "y")],
            ["a", {"name": "b", "children": ["x", "y"]}],
        )
    )
    assert audited.state("m/1").state == "b/x"


def test_a_new_region_is_entered_and_acts_as_events(shop):
    entry = "{name: due, on_enter: {set: {total: data.total + 1}, notes: [{type: billed}]}}"
    region = f"      - name: invoice\n        children: [{entry}, {{name: issued, final: true}}]\n"
    automatic = "  - {source: due, dest: issued, conditions: [in_state('paid')]}\n"
    redefine(shop, edited(ORDER, SHIPPING, SHIPPING + region, DONE, automatic + DONE))
    now = shop.state("order/1")
    assert (now.active, now.data["total"]) == ([PAID, WAITING, "open/invoice/issued"], 901)
    assert [each.kind for each in shop.history("order/1")[2:]] == ["renamed", "settled", "note"]


def test_an_automatic_transition_that_now_holds_is_taken_only_once_approved(shop):
    shop.submit("order/2", "place", {"total": 5})
    automatic = "  - {source: waiting, dest: packed, conditions: [data.total > 100]}\n"
    proposed = shop.define(edited(ORDER, DONE, automatic + DONE), actor="ana")
    assert shop.state("order/1").active[1] == WAITING
    passed(shop, proposed, "bo", "cy")
    assert [each.stream for each in shop.instances("order", "packed")] == ["order/1"]


def test_an_upgrade_can_set_off_an_automatic_transition(audited):
    steps = [step("go", "a", "b"), {"source": "b", "dest": "c", "conditions": ["data.n > 5"]}]
    audited.define(make(steps, data={"n": 0}))
    audited.submit("m/1", "go")
    audited.define(make(steps, data={"n": 0}, upgrade={"n": "9"}))
    assert audited.state("m/1").state == "c"


def test_a_revision_under_which_an_instance_never_rests_is_refused(shop):
    loop = "  - {source: waiting, dest: waiting, conditions: [data.total > 100]}\n"
    (reason,) = shop.define(edited(ORDER, DONE, loop + DONE)).reasons
    assert "strand order/1" in reason and "100 steps" in reason


def test_a_renamed_parent_takes_its_children_and_a_watched_proposal_with_it(shop):
    proposed = shop.submit("order/1", "refund", actor="sam")
    renamed = ("name: payment", "name: money", "data:", "renamed: {payment: money}\ndata:")
    redefine(shop, edited(ORDER, *renamed))
    assert passed(shop, proposed, "bo", "cy").active == ["open/money/refunded", WAITING]


def test_a_region_cannot_go_while_instances_are_in_it_without_a_word(audited):
    def chart(*regions, **more):
        states = [{"name": "p", "parallel": [{"name": r, "children": [f"{r}1"]} for r in regions]}]
        return make([step("go", "a1", None)], states, initial="p", **more)

    audited.define(chart("a", "b", "c"))
    audited.submit("m/1", "go")
    assert '"p/c/c1" is gone' in audited.define(chart("a", "b")).reasons[0]
    audited.define(chart("a", "b", renamed={"c": "p"}))
    assert audited.state("m/1").active == ["p/a/a1", "p/b/b1"]


@pytest.mark.parametrize(("renamed", "resumed"), [({"b": "c"}, "on/c"), ({}, "on/a")])
def test_history_is_mapped_or_cleared(audited, renamed, resumed):
    def chart(second, **more):
        on = {"name": "on", "children": ["a", second, {"name": "h", "history": "deep"}]}
        steps = [step("next", "a", second), step("pause", "on", "off"), step("resume", "off", "h")]
        return make(steps, [on, "off"], initial="on", **more)

    audited.define(chart("b"))
    audited.submit("m/1", "next")
    audited.submit("m/1", "pause")
    assert audited.define(chart("c", renamed=renamed)).outcome == "applied"
    assert audited.submit("m/1", "resume").state == resumed


def test_history_outlives_a_new_name_for_its_own_state(audited):
    def chart(name):
        on = {"name": "on", "children": ["a", "b", {"name": name, "history": "deep"}]}
        steps = [step("next", "a", "b"), step("pause", "on", "off"), step("resume", "off", name)]
        return make(steps, [on, "off"], initial="on")

    audited.define(chart("h"))
    audited.submit("m/1", "next")
    audited.submit("m/1", "pause")
    audited.define(chart("last"))
    assert audited.submit("m/1", "resume").state == "on/b"


def without_shipping(renamed):
    text = ORDER.read_text()
    steps = text[text.index("  - {trigger: pack") : text.index(DONE)]
    return edited(
        ORDER,
        "      - name: shipping\n" + SHIPPING,
        "",
        steps,
        "",
        "data:",
        f"renamed: {renamed}\ndata:",
    )


def test_a_region_with_a_final_state_can_go(shop):
    shop.submit("order/1", "pack")
    shop.submit("order/1", "ship")
    assert redefine(shop, without_shipping("{shipping: open}")).outcome == "applied"
    assert shop.state("order/1").state == PAID


def test_a_rename_to_the_parent_is_no_way_back_to_its_first_child(shop):
    edits = (
        "waiting, packed,",
        "waiting,",
        "  - {trigger: pack, source: waiting, dest: packed}\n",
        "",
    )
    more = "source: packed", "source: waiting", "data:", "renamed: {packed: shipping}\ndata:"
    assert "keeps the order" in shop.define(edited(ORDER, *edits, *more)).reasons[0]


def test_define_and_what_if_say_what_entering_a_new_region_does(shop):
    region = (
        "      - {name: bill, children: [{name: x, final: true}], on_enter: {set: {total: 0}}}\n"
    )
    new = edited(ORDER, SHIPPING, SHIPPING + region)
    assert audit.what_if(shop, new).upgrades == [
        audit.Upgrade("order/1", {"total": 900}, {"total": 0})
    ]
    assert "change 1 instance at once: order/1" in shop.define(new).warnings[0]


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        (("waiting", "queued", "data:", "renamed: {waiting: queued}\ndata:"), "proposed"),
        ((DONE, "  - {source: paid, dest: settled}\n" + DONE), "refused"),
    ],
)
def test_a_revert_after_a_revision_follows_its_names_and_leaves_nothing_to_settle(
    audited, edit, outcome
):
    revertible = "monotonic: true", "revertible: true"
    audited.define(edited(ORDER, *revertible))
    audited.submit("order/1", "place", {"total": 900})
    audited.submit("order/1", "pay")
    passed(audited, refund := audited.submit("order/1", "refund", actor="ana"), "bo", "cy")
    redefine(audited, edited(ORDER, *revertible, *edit))
    assert audited.revert(refund.proposal).outcome == outcome


def test_a_rename_cannot_move_an_instance_back_within_its_region(shop):
    swapped = (
        "[unpaid, paid,",
        "[early, unpaid,",
        ": paid",
        ": early",
        "data:",
        "renamed: {paid: early}\ndata:",
    )
    more = ("dest: early}", "dest: early, back: true}", "dest: open,", "dest: unpaid,")
    assert "keeps the order of its states" in shop.define(edited(ORDER, *swapped, *more)).reasons[0]


def test_what_if_goes_by_the_new_names(audited):
    flat = [step("go", "a", "b"), step("on", "b", "c")]
    audited.define(make(flat))
    audited.submit("m/1", "go")
    audited.submit("m/1", "on")
    states, renamed = ["a", {"name": "p", "children": ["b", "c"]}], {"b": "p/b", "c": "p/c"}
    assert audit.what_if(audited, make(flat, states, renamed=renamed)).differences == []
