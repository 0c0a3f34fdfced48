"""`append`, on every route. Each `audited` journal is also verified, replayed and restored."""

import json
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path

import pytest
from attrs import evolve, field, frozen, validators
from support import assert_sound, forge, make, passed, step

from inner_os import InvalidDefinition, Journal, audit
from inner_os.intake import import_log
from inner_os.journal.journal import engine_of
from inner_os.machine import Approval, Note, machine
from inner_os.machine.checks import warnings_about


def diary(*extra, add=None, data=None, **more):
    steps = [step("add", "a", None, append={"lines": "cmd.text"}) | (add or {}), *extra]
    data = {"lines": [], "n": 0} | (data or {})
    return make(
        steps, more.pop("states", ["a"]), data=data, commands={"add": {"text": "str"}}, **more
    )


def asking(**rule):
    return step(
        "ask", "a", None, append={"lines": {"by": "actor", "at": "now"}}, approval=rule or True
    )


def add(journal, *texts, stream="m/1"):
    return [journal.submit(stream, "add", {"text": text}, actor="ana") for text in texts][-1]


def lines(journal, stream="m/1", **when):
    return journal.state(stream, **when).data["lines"]


def bodies(journal, stream="m/1"):
    with engine_of(journal).read() as session:
        return [record.body for record in session.records(stream)]


@pytest.mark.parametrize("personal", [False, True])
def test_only_the_new_item_is_recorded(audited, personal):
    audited.define(diary(data={"lines": ["first"]}, personal=personal))
    add(audited, *"abcdefgh")
    assert lines(audited) == ["first", *"abcdefgh"]
    assert lines(audited, version=2) == ["first", "a", "b"]
    first, *rest = (event.details for event in audited.history("m/1"))
    assert (first["changes"], first["appended"]) == ({"lines": ["first"], "n": 0}, {"lines": ["a"]})
    assert [(each["changes"], each["appended"]) for each in rest] == [
        ({}, {"lines": [text]}) for text in "bcdefgh"
    ]


def test_other_events_have_no_such_key_and_it_needs_format_2(audited):
    def version():
        with engine_of(audited).read() as session:
            return session.db.format()

    audited.define(diary(add={"append": {}, "set": {"n": 1}}))
    add(audited, "x")
    assert version() == 1
    assert not any(b"append" in body for body in bodies(audited) + bodies(audited, "definition:m"))
    audited.define(diary())
    assert version() == 2


def test_items_keep_their_types_and_a_list_is_one_item(audited):
    item = ["decimal('1.10')", "date('2026-01-31')", {"$key": "data.n"}, None]
    notes = [{"type": "count", "data": {"now": "len(data.lines)"}}]
    audited.define(diary(add={"append": {"lines": item}, "set": {"n": 7}, "notes": notes}))
    add(audited, "x")
    assert repr(lines(audited)) == repr([[Decimal("1.10"), date(2026, 1, 31), {"$key": 0}, None]])
    assert audited.history("m/1")[-1].details["data"] == {"now": 1}


def test_the_limit_is_on_the_item_and_not_on_the_list(audited):
    double = {"append": {"lines": "[cmd.text, cmd.text]"}}
    audited.define(diary(add=double))
    add(audited, *["x" * 300_000] * 3)
    assert len(lines(audited)) == 3
    assert "over the limit of 1 MiB" in add(audited, "x" * 600_000).reasons[0]


def test_a_field_that_is_no_longer_a_list_refuses_it(audited):
    audited.define(diary(step("lose", "a", None, set={"lines": "null"})))
    audited.submit("m/1", "lose")
    assert add(audited, "x").reasons == ['it appends to "lines", which is null, not a list']


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"append": {"line": 1}}, 'unknown field "line"'),
        ({"append": {"n": 1}}, '"n" starts as 0, and must start as a list'),
        ({"append": {"lines": "cmd.txt"}}, "txt"),
        ({"append": {"lines": "day == 'x'"}}, "date"),
        ({"append": ["lines"]}, '"append" must be a mapping'),
        ({"set": {"lines": []}}, 'both "set" and "append"'),
    ],
)
def test_check_rejects(keys, fault):
    with pytest.raises(InvalidDefinition, match=fault):
        diary(add=keys)


@pytest.mark.parametrize(
    ("source", "item"),
    [
        ("data.lines + [cmd.text]", "cmd.text"),
        ("data['lines']+[{'a': 1}]", "{'a': 1}"),
        ("[cmd.text] + data.lines", None),
        ("data.lines[-9:] + [cmd.text]", None),
        ("data.other + [cmd.text]", None),
    ],
)
def test_check_suggests_it(source, item):
    whole = diary(add={"append": {}, "set": {"lines": source}}, data={"other": []})
    hint = f'`append: {{lines: "{item}"}}`'
    assert [hint in each for each in warnings_about(whole)] == [True] * bool(item)


def test_on_a_chart_items_come_in_order_and_a_set_drops_the_earlier_ones(audited):
    def noting(name):
        return {"name": name} | {
            when: {"append": {"lines": f"'{when} {name}'"}} for when in ("on_enter", "on_exit")
        }

    go = step("go", "a", "b", append={"lines": "len(data.lines)"})
    back = step("back", "b", "a", set={"lines": "['reset']"})
    states = [noting("a"), noting("b")]
    audited.define(diary(go, back, states=states, initial="a"))
    audited.submit("m/1", "go")
    assert lines(audited) == ["on_enter a", "on_exit a", 2, "on_enter b"]
    audited.submit("m/1", "back")
    last = audited.history("m/1")[-1].details
    assert (last["changes"], last["appended"]) == ({"lines": ["reset"]}, {"lines": ["on_enter a"]})
    assert lines(audited) == ["reset", "on_enter a"]


def test_an_automatic_transition_of_a_new_revision_appends(audited):
    audited.define(diary())
    add(audited, "x")
    auto = step(None, "a", "b", conditions=["len(data.lines) > 0"], append={"lines": "'closed'"})
    audited.define(diary(auto, states=["a", "b"]))
    assert lines(audited) == ["x", "closed"]


def test_an_approver_sees_the_item_and_a_revert_takes_it_away(audited, cli):
    audited.define(diary(asking(), revertible=True))
    add(audited, "x")
    asked = audited.submit("m/1", "ask", actor="sam")
    shown = audited.proposal(asked.proposal)
    assert (shown.changes, shown.appended["lines"][0]["by"]) == ({}, "sam")
    assert 'appends  {"by": "sam"' in cli("pending").out
    assert cli("report", "r.html").code == 0
    assert "to lines" in Path("r.html").read_text()
    passed(audited, asked, "bo")
    assert [each["by"] for each in lines(audited)[1:]] == ["sam"]
    assert "lines: appends x" in cli("replay", "m/1").out
    passed(audited, audited.revert(asked.proposal, actor="sam"), "bo")
    assert lines(audited) == ["x"]


@pytest.mark.parametrize("earlier", [[], ["x"]])
def test_a_watched_proposal_appends_after_what_came_meanwhile(audited, earlier):
    audited.define(diary(asking(watch=["n"])))
    for text in earlier:
        add(audited, text)
    asked = audited.submit("m/1", "ask", actor="sam")
    add(audited, "y")
    passed(audited, asked, "bo")
    assert lines(audited)[:-1] == [*earlier, "y"]


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (asking(watch=["lines"]), '"lines" of m/1 changed'),
        (asking(watch=["n"]) | {"append": {"lines": "len(data.lines)"}}, "no longer gives"),
    ],
)
def test_it_goes_stale_if_the_list_is_watched_or_the_item_would_differ(audited, ask, cause):
    audited.define(diary(ask))
    add(audited, "x")
    asked = audited.submit("m/1", "ask", actor="sam")
    add(audited, "y")
    assert cause in audited.approve(asked.proposal, actor="bo").reasons[0]


def test_a_watched_proposal_follows_its_renamed_list(audited):
    def shelf(name, **more):
        ask = step("ask", "a", None, append={name: 1}, approval={"watch": ["n"]})
        return make([ask, step("go", "a", None)], ["a"], data={name: [0], "n": 0}, **more)

    audited.define(shelf("old"))
    audited.submit("m/1", "go")
    asked = audited.submit("m/1", "ask", actor="sam")
    passed(audited, audited.define(shelf("new", renamed_fields={"old": "new"}), actor="sam"), "bo")
    passed(audited, asked, "bo")
    assert audited.state("m/1").data == {"new": [0, 1], "n": 0}


def test_invariants_and_approved_see_the_longer_list(audited):
    since = "approved('ask') == null or len(data.lines) <= len(approved('ask').lines) + 1"
    audited.define(diary(asking(), invariants=[since]))
    add(audited, "x")
    passed(audited, audited.submit("m/1", "ask", actor="sam"), "bo")
    assert [add(audited, "y").outcome, add(audited, "z").outcome] == ["applied", "refused"]


def test_a_timer_follows_the_list_and_appends(timed, time_now):
    due = "data.times[-1] + hours(1) if data.times else null"
    ring = step("ring", "a", None, due=due, append={"lines": "actor"})
    timed.define(diary(ring, add={"append": {"times": "at"}}, data={"times": []}))
    add(timed, "x")
    assert [each.due for each in timed.timers()] == [time_now.now + timedelta(hours=1)]
    time_now.wait(hours=2)
    assert (timed.tick(), len(lines(timed))) == (1, 1)


def test_a_chain_shows_and_makes_its_appends(audited, cli):
    audited.define(diary(add={"approval": True}))
    send = [{"to": "'m/1'", "trigger": "add", "args": {"text": f"'{text}'"}} for text in "xy"]
    audited.define(make([step("go", "a", None, send=send)], ["a"], name="n"))
    asked = audited.submit("n/1", "go", actor="sam")
    sends = audited.proposal(asked.proposal).sends
    assert [each["appended"] for each in sends] == [{"lines": ["x"]}, {"lines": ["y"]}]
    assert "which appends y to lines" in cli("pending").out
    passed(audited, asked, "bo")
    assert lines(audited) == ["x", "y"]


def test_import_find_and_what_if(audited, tmp_path):
    audited.define(diary(index=["lines"]))
    (tmp_path / "log.csv").write_text("case,activity,text\n1,add,x\n2,add,y\n1,add,z\n")
    import_log(audited, "m", "log.csv")
    assert [each.stream for each in audited.find("m", where="'z' in data.lines").items] == ["m/1"]
    stricter = diary(add={"conditions": ["len(data.lines) < 1"]})
    assert [(d.stream, d.version) for d in audit.what_if(audited, stricter).differences] == [
        ("m/1", 2)
    ]


@pytest.mark.parametrize(
    "appended", [{"lines": ["other"]}, {"lines": ["y", "y"]}, {"lines": ["y"], "n": [1]}, None, 7]
)
def test_verify_finds_a_forged_item(journal, appended):
    journal.define(diary())
    add(journal, "x")
    body = {"trigger": "add", "args": {"text": "y"}, "transition": 1, "from": "a", "to": "a"}
    body |= {"changes": {}, "version": 2, "appended": appended}
    position = forge(journal, "m/1", "applied", body)
    first = audit.verify(journal).problems[0]
    assert (first.position, "append" in first.problem) == (position, True)


class Cart(Enum):
    OPEN = "open"
    PAID = "paid"


@frozen
class Line:
    sku: str
    price: Decimal


@frozen
class Basket:
    lines: tuple[Line, ...] = field(default=(), validator=validators.max_len(3))
    log: list[str] = field(factory=list)
    total: Decimal = Decimal(0)


@frozen
class Add:
    sku: str
    price: Decimal


@frozen
class Pay:
    pass


def cart(line=lambda data, cmd: Line(cmd.sku, cmd.price)):
    return (
        machine("cart", Cart.OPEN, Basket())
        .on(
            Add,
            Cart.OPEN,
            None,
            append={"lines": line, "log": "actor"},
            update=lambda data, cmd: evolve(data, total=data.total + cmd.price),
            notes=[lambda data, cmd: Note("size", {"lines": len(data.lines)})],
        )
        .on(Pay, Cart.OPEN, Cart.PAID, append={"log": "'paid'"}, approval=Approval())
    )


def test_a_typed_machine_appends_by_function_and_by_expression(audited):
    declared = cart().on_enter(Cart.PAID, append={"log": lambda data, context: context.state})
    one = audited.open(declared, "1")
    outcomes = [one.submit(Add(sku, Decimal("1.10")), actor="ana") for sku in "abcd"]
    assert [each.outcome for each in outcomes] == ["applied"] * 3 + ["refused"]
    assert "must be <= 3" in outcomes[-1].reasons[0]
    *_, last, note = (event.details for event in audited.history("cart/1"))
    assert last["changes"] == {"total": Decimal("3.30")}
    assert last["appended"] == {"lines": [{"sku": "c", "price": Decimal("1.10")}], "log": ["ana"]}
    assert note["data"] == {"lines": 3}
    passed(audited, one.submit(Pay(), actor="ana"), "bo")
    assert one.state().data.lines == tuple(Line(sku, Decimal("1.10")) for sku in "abc")
    assert one.state().data.log == [*["ana"] * 3, "paid", "paid"]


@pytest.mark.parametrize("item", ["text", Line("a", 1.5), None])
def test_a_typed_item_of_the_wrong_type_is_refused(audited, item):
    refused = audited.open(cart(lambda data, cmd: item), "1").submit(Add("a", Decimal(1)))
    assert 'what it appends to "lines"' in refused.reasons[0]


def test_a_typed_list_may_outgrow_the_limit_and_other_updates_go_on(db):
    @dataclass(frozen=True)
    class Big:
        parts: tuple[str, ...] = ()
        is_paid: bool = False

    declared = (
        machine("big", Cart.OPEN, Big())
        .on(Add, Cart.OPEN, None, append={"parts": lambda data, cmd: cmd.sku})
        .on(Pay, Cart.OPEN, Cart.PAID, update=lambda data, cmd: Big(data.parts, True))
    )
    with Journal(db) as journal:
        one = journal.open(declared, "1")
        commands = [*[Add("x" * 400_000, Decimal(1))] * 3, Pay()]
        assert [one.submit(each).version for each in commands] == [1, 2, 3, 4]
        assert json.loads(bodies(journal, "big/1")[-1])["changes"] == {"is_paid": True}
        assert_sound(journal)


def test_an_append_function_is_part_of_the_fingerprint():
    other = cart(lambda data, cmd: Line(cmd.sku, Decimal(0)))
    assert cart().compile().code.fingerprint != other.compile().code.fingerprint


@pytest.mark.parametrize(
    "append", [{"total": "1"}, {"lime": "1"}, {"log": 1}, ["log"], {"log": "x"}]
)
def test_a_typed_append_is_checked_where_it_is_declared(append):
    with pytest.raises(InvalidDefinition):
        machine("cart", Cart.OPEN, Basket()).on(Pay, Cart.OPEN, Cart.PAID, append=append)
