import subprocess
import sys
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from datetime import date
from decimal import Decimal
from enum import Enum, auto
from typing import Any, ClassVar

import pytest
from attrs import evolve, field, frozen, validators
from support import ROOT, count_events, make, step

from inner_os import BadInput, InvalidDefinition, Journal, Refused, RolledBack
from inner_os.audit import replay, verify
from inner_os.machine import ANY, NEXT, SAME, Note, PerDay, StatesFrom, machine
from inner_os.testing import given


class Status(Enum):
    NEW = auto()
    DONE = auto()


class Colour(Enum):
    RED = "red"


@frozen
class Line:
    price: Decimal
    colour: Colour


@frozen
class Order:
    lines: tuple[Line, ...] = ()
    due: date | None = None
    extra: Any = None


@frozen
class PlaceOrder:
    lines: tuple[Line, ...] = ()
    due: date | None = None
    extra: Any = None
    rush: bool = False
    copies: int = field(default=1, validator=validators.gt(0))


def start():
    return machine("order", Status.NEW, Order(), monotonic=True, final=[Status.DONE])


def placing(**options):
    return start().on(PlaceOrder, Status.NEW, Status.DONE, **options)


order = placing().fold(PlaceOrder, lambda _, cmd: Order(cmd.lines, cmd.due, cmd.extra))


def test_typed_values_come_back_as_their_classes_after_a_restart(location):
    command = PlaceOrder((Line(Decimal("1.10"), Colour.RED),), date(2030, 1, 2), (1, [2**80]))
    with Journal(location) as journal:
        journal.open(order, "1").submit(command, actor="ana")
    with Journal(location) as journal:
        instance = journal.open(order, "1").state()
    assert instance.state is Status.DONE
    assert instance.data == Order(command.lines, command.due, command.extra)


def test_a_journal_is_read_and_checked_without_the_code(location):
    with Journal(location) as journal:
        journal.open(order, "1").submit(PlaceOrder(), actor="ana")
    with Journal(location) as journal:
        assert journal.state("order/1").state == "done"
        assert verify(journal).ok
        assert replay(journal).differences == []
        with pytest.raises(BadInput, match="--app"):
            journal.submit("order/2", "place_order")
        stored = repr(list(journal.events()))
    assert "PlaceOrder" not in stored
    assert "test_typed" not in stored


@pytest.mark.parametrize(
    "command",
    [
        PlaceOrder(rush="false"),
        PlaceOrder(copies=1.5),
        PlaceOrder(lines=(Line(1.1, Colour.RED),)),
        PlaceOrder(lines=("a",)),
        PlaceOrder(extra=Colour.RED),
        PlaceOrder(extra=float("nan")),
        Order(),
    ],
)
def test_a_value_that_would_not_read_back_is_bad_input(journal, command):
    with pytest.raises(BadInput):
        journal.open(order, "1").submit(command)
    assert count_events(journal) == 0


def test_validators_run_on_plain_arguments_too(journal):
    journal.define(order)
    with pytest.raises(BadInput, match="copies"):
        journal.submit("order/1", "place_order", {"copies": 0})


@pytest.mark.parametrize("answer", [True, False, "", 0])
def test_a_guard_gives_none_or_a_reason_and_nothing_else(answer):
    scenario = given(placing(guards=[lambda data, cmd: answer]))
    scenario.when(PlaceOrder()).then_refused("a guard gives None when it holds")


def test_guards_may_take_the_context():
    def not_bo(data, cmd, context):
        return f"not by {context.actor} from {context.state}" if context.actor == "bo" else None

    scenario = given(placing(guards=[not_bo]))
    scenario.when(PlaceOrder(), actor="bo").then_refused("not by bo from new")
    scenario.when(PlaceOrder(), actor="ana").then(Status.DONE)


@pytest.mark.parametrize(
    ("update", "why"),
    [
        (lambda data, cmd: 1 / 0, "ZeroDivisionError"),
        (lambda data, cmd: None, "not a Order"),
        (lambda data, cmd: evolve(data, due=5), "due"),
    ],
)
def test_a_broken_update_stores_nothing(journal, update, why):
    outcome = journal.open(placing(update=update), "1").submit(PlaceOrder())
    assert why in outcome.reasons[0]
    assert count_events(journal) == 0


def test_a_guard_that_edits_its_input_changes_nothing_stored():
    def meddle(data, cmd):
        cmd.extra.append("meddled")

    scenario = given(placing(guards=[meddle]), PlaceOrder(extra=[]))
    assert scenario.journal.history("order/1")[0].details["args"]["extra"] == []


def test_notes_see_the_new_data():
    noting = placing(
        update=lambda data, cmd: evolve(data, extra=1),
        notes=[lambda data, cmd: Note("seen") if data.extra == 1 else None, lambda d, c: None],
    )
    given(noting).when(PlaceOrder()).then_noted("seen")


def test_faults_are_raised_where_they_are_declared():
    with pytest.raises(InvalidDefinition, match="is final"):
        start().on(PlaceOrder, Status.DONE, Status.NEW, back=True)
    with pytest.raises(InvalidDefinition, match="unknown state"):
        start().on(PlaceOrder, Status.NEW, Colour.RED)
    with pytest.raises(InvalidDefinition, match="hides it"):
        placing().on(PlaceOrder, Status.NEW, SAME)
    with pytest.raises(InvalidDefinition, match="unreachable"):
        start().on(PlaceOrder, Status.NEW, None).compile()
    with pytest.raises(InvalidDefinition, match="no transition"):
        placing().fold(Order, lambda data, cmd: data).compile()


def test_changed_code_must_be_defined_before_it_decides(journal):
    journal.open(order, "1").submit(PlaceOrder())
    changed = placing(approval=True)
    with pytest.raises(BadInput, match="differs from its definition"):
        journal.open(changed, "2").submit(PlaceOrder())
    journal.define(changed)
    assert journal.open(changed, "2").submit(PlaceOrder()).outcome == "proposed"


def test_new_classes_that_cannot_read_old_data_are_refused(journal):
    @frozen
    class Narrow:
        extra: int = 0

    journal.open(order, "1").submit(PlaceOrder(extra="text"))
    outcome = journal.define(
        machine("order", Status.NEW, Narrow()).on(PlaceOrder, ANY, Status.DONE)
    )
    assert isinstance(outcome, Refused)
    assert "order/1" in outcome.reasons[0]


def test_an_instance_may_keep_its_own_days():
    days = PerDay(zone="UTC", zone_from="extra")
    scenario = given(
        machine("order", Status.NEW, Order(), monotonic=days)
        .on(PlaceOrder, ANY, None, update=lambda data, cmd: evolve(data, extra=cmd.extra))
        .on(Order, ANY, Status.DONE)
    )
    scenario.when(PlaceOrder(extra="Mars/Olympus")).then_refused("unknown time zone")
    scenario.when(PlaceOrder(extra="Asia/Tokyo"), at="2025-01-01T20:00Z")
    scenario.when(Order(), at="2025-01-01T20:00Z")
    recorded = [event.details["day"] for event in scenario.journal.history("order/1")]
    assert recorded == ["2025-01-01", "2025-01-02"]


@frozen
class Route:
    stops: tuple[str, ...] = ()


@frozen
class Plan:
    stops: tuple[str, ...]


@frozen
class Move:
    trigger: ClassVar[str] = "move on"


route = (
    machine("route", StatesFrom("stops"), Route())
    .on(Plan, ANY, None, update=lambda _, cmd: Route(cmd.stops))
    .on(Move, ANY, NEXT)
)


def test_states_from_the_data_are_checked_also_when_days_are_counted():
    daily = machine("route", StatesFrom("stops"), Route(), monotonic=PerDay()).on(Move, ANY, NEXT)
    with pytest.raises(InvalidDefinition, match="hides it"):
        daily.on(Move, ANY, NEXT)


def test_states_may_come_from_each_instances_data():
    scenario = given(route).when(Plan(("x", "y"))).then("x").when("move on").then("y")
    assert scenario.journal.state("route/1").allowed == ["plan"]
    scenario.when(Move()).then_refused("its last state")
    scenario.when(Plan(("x", "z"))).then_refused("cannot be edited")
    scenario.when(Plan(("x", "y", "y"))).then_refused("different names")
    scenario.when(Plan(("x", "y", "z"))).then("y").when(Move()).then("z")
    assert verify(scenario.journal).ok


def test_a_wrong_command_state_or_guard_is_a_type_error(tmp_path):
    mistakes = [
        'journal.open(expense, "1").submit(Claim())',
        'expense.on(Accept, "draft", Status.ACCEPTED)',
        "expense.on(Accept, Status.DRAFT, Status.ACCEPTED, guards=[within_budget])",
        'journal.open(expense, "1").state().data.amont',
    ]
    source = (ROOT / "examples" / "typed_expense.py").read_text() + 'journal = Journal("x")\n'
    (tmp_path / "mistakes.py").write_text(source + "\n".join(mistakes) + "\n")
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "mistakes.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    faulty = {int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line}
    first = source.count("\n") + 1
    assert faulty == set(range(first, first + len(mistakes))), printed


def test_a_file_cannot_stand_in_for_code_of_the_same_name(journal, location):
    lax = make([step("place_order", "new", "done")], ["new", "done"], name="order")
    handle = journal.open(placing(approval=True), "1")
    assert "declared in Python" in journal.define(lax).reasons[0]
    with Journal(location) as without_the_code:
        without_the_code.define(lax)
    with pytest.raises(BadInput, match="differs from its definition"):
        handle.submit(PlaceOrder())


def test_data_and_commands_may_be_frozen_dataclasses(journal):
    @dataclass(frozen=True)
    class Line:
        price: Decimal

    @dataclass(frozen=True)
    class Basket:
        lines: tuple[Line, ...] = ()

    @dataclass(frozen=True)
    class Put:
        line: Line
        times: int = dataclass_field(default_factory=lambda: 2)

    basket = machine("basket", Status.NEW, Basket()).on(
        Put, ANY, Status.DONE, update=lambda data, cmd: Basket((cmd.line,) * cmd.times)
    )
    journal.open(basket, "1").submit(Put(Line(Decimal("1.10"))))
    journal.submit("basket/2", "put", {"line": {"price": Decimal("1.10")}})
    for handle in (journal.open(basket, "1"), journal.open(basket, "2")):
        assert handle.state().data == Basket((Line(Decimal("1.10")),) * 2)
    assert len(journal.instances("basket", handle.state().state)) == 2


def test_a_rollback_carries_its_refusal(journal):
    with pytest.raises(RolledBack) as raised, journal.transaction():
        journal.submit("backlog/1", "add")
        refused = journal.submit("backlog/1", "add")
    assert raised.value.refusal == refused
