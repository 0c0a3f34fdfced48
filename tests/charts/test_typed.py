import subprocess
import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum

import pytest
from support import ORDER, ROOT, assert_sound, forge, module, passed

from inner_os import InvalidDefinition, Journal, audit
from inner_os.machine import History, Note, machine
from inner_os.machine.files import parse_machine
from inner_os.testing import given

SOURCE = (ROOT / "examples" / "typed_order.py").read_text()


@pytest.fixture
def app():
    return module(SOURCE)


def test_the_typed_order_is_the_chart_that_the_file_is(app):
    typed, filed = app.order.compile(), parse_machine(ORDER.read_text())
    assert (typed.states, typed.final) == (filed.states, filed.final)
    assert [each[:8] for each in typed.transitions] == [each[:8] for each in filed.transitions]


def test_a_typed_order_runs_to_closed_and_verifies_without_its_code(app, audited):
    order = audited.open(app.order, "1")
    order.submit(app.Place(Decimal(900)))
    order.submit(app.Pack())
    assert order.submit(app.Ship()).reasons == ["it is not paid for"]
    order.submit(app.Pay())
    now = order.state()
    assert (now.state, now.active) == (app.Status.OPEN, [app.Payment.PAID, app.Shipping.PACKED])
    assert [each.stream for each in audited.instances("order", app.Payment.PAID)] == ["order/1"]
    passed(audited, order.submit(app.Refund(), actor="ana"), "bo", "cy")
    order.submit(app.Ship())
    assert order.state().state is app.Status.CLOSED


def test_a_refund_past_its_rule_is_found_without_the_code(app, location):
    with Journal(location, machines=[app.order]) as journal:
        journal.submit("order/1", "place", {"total": 900})
        was = journal.submit("order/1", "pay").state
    body = {"trigger": "refund", "args": {}, "transition": 5, "version": 3, "changes": {}}
    body |= {"from": was, "to": was.replace("paid", "refunded")}
    move = {"step": 0, "transition": 5, "from": "open/payment/paid", "to": "open/payment/refunded"}
    with Journal(location) as journal:
        position = forge(journal, "order/1", "applied", body | {"moves": [move]})
        assert [each.position for each in audit.verify(journal).problems] == [position]


def test_a_scenario_takes_the_member_of_any_region(app):
    paid = given(app.order, app.Place(Decimal(5))).when(app.Pay())
    paid.then(app.Payment.PAID, total=5).then(app.Shipping.WAITING).then(app.Status.OPEN)
    with pytest.raises(AssertionError):
        paid.then(app.Shipping.PACKED)


def test_a_wrong_state_is_a_type_error(tmp_path):
    mistakes = [
        "order.on(Pay, Other.X, Payment.PAID)",
        "order.on(Pay, Payment.UNPAID, Other.X)",
        "order.on(Pay, Payment.UNPAID, [Payment.PAID, Other.X])",
        'order.on(Pay, "unpaid", Payment.PAID)',
        "order.on(Pay, Payment.UNPAID, History(Other))",
        "order.auto(Other.X, Status.CLOSED)",
        "order.auto(Status.OPEN, Status.CLOSED, update=placed)",
        "order.on_enter(Other.X, update=lambda order: order)",
        "order.region(Other.X, Other.X)",
    ]
    sound = (
        'Other = Enum("Other", ["X"])\norder.on(Pay, Status.DRAFT, [Payment.PAID, Shipping.SENT])\n'
    )
    sound += "order.on(Pay, Payment, History(Shipping, default=Shipping.PACKED))\n"
    source = "from inner_os.machine import History\n" + SOURCE + sound
    (tmp_path / "mistakes.py").write_text(source + "\n".join(mistakes) + "\n")
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "mistakes.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    faulty = {int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line}
    first = source.count("\n") + 1
    assert faulty == set(range(first, first + len(mistakes))), printed


Power, Track = Enum("Power", ["OFF", "ON"]), Enum("Track", ["ONE", "TWO", "THREE"])


@dataclass(frozen=True)
class Player:
    starts: int = 0


@dataclass(frozen=True)
class Toggle: ...


@dataclass(frozen=True)
class Skip: ...


def player():
    return (
        machine("player", Power.OFF, Player())
        .children(Power.ON, Track.ONE)
        .on(Toggle, Power.OFF, History(Track))
        .on(Toggle, Power.ON, Power.OFF)
        .on(Skip, Track.ONE, Track.TWO)
        .on_enter(Power.ON, update=lambda data: replace(data, starts=data.starts + 1))
        .on_exit(Track.TWO, notes=[lambda data: Note("left", {"starts": data.starts})])
        .auto(Track.TWO, Track.THREE, guards=[lambda data: None if data.starts > 1 else "not yet"])
    )


def test_children_history_actions_and_automatic_transitions(audited):
    handle, states = audited.open(player(), "1"), []
    for command in (Toggle(), Skip(), Toggle(), Toggle()):
        handle.submit(command)
        states.append(handle.state().state)
    assert states == [Track.ONE, Track.TWO, Power.OFF, Track.THREE]
    notes = [each.details["data"] for each in audited.history("player/1") if each.kind == "note"]
    assert (notes, handle.state().data) == ([{"starts": 1}, {"starts": 2}], Player(2))


def test_a_typed_revision_brings_instances_to_rest_with_its_code(location):
    with Journal(location, machines=[player()]) as journal:
        journal.submit("player/1", "toggle")
    second = player().auto(Track.ONE, Track.TWO, update=lambda data: Player(7))
    with Journal(location, machines=[player(), second]) as journal:
        assert journal.define(second).outcome == "applied"
        assert (journal.state("player/1").state, journal.state("player/1").data) == (
            "on/three",
            {"starts": 7},
        )
        assert_sound(journal)


def test_an_edited_action_is_a_new_revision_that_needs_approval(journal):
    action = "    .on_enter(Payment.PAID, update=lambda order: Order(order.total - {}))\n    .auto("
    first, second = (module(SOURCE.replace("    .auto(", action.format(n))).order for n in (0, 500))
    assert [journal.define(each).outcome for each in (first, second)] == ["applied", "proposed"]


@pytest.mark.parametrize(
    ("grow", "message"),
    [
        (lambda m: m.children(Power.OFF, Track.ONE), "already has a place"),
        (lambda m: m.region(Power.ON, Enum("Volume", ["LOW"]).LOW), "already has children"),
        (lambda m: m.on(Skip, Track.TWO, [Track.ONE, Track.THREE]), "cannot be active together"),
        (lambda m: m.on(Skip, Track.TWO, History(Power)), "has no history"),
        (lambda m: m.on(Skip, Track.TWO, Enum("Volume", ["LOW"]).LOW), "unknown state"),
        (lambda m: m.auto(Track.THREE, Track.THREE).compile(), "no condition can end"),
    ],
)
def test_a_faulty_chart_is_refused_where_it_is_declared(grow, message):
    with pytest.raises(InvalidDefinition, match=message):
        grow(player())
