import asyncio
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import combinations
from zoneinfo import ZoneInfo

import pytest
from attrs import evolve, frozen
from support import ORDER, START, edited, forge, make, passed, sql, step

from inner_os import AsyncJournal, BadInput, InvalidDefinition, Journal, StoreError, audit
from inner_os.journal import finder
from inner_os.journal.journal import engine_of
from inner_os.machine import machine
from inner_os.machine.expressions.compiler import compile_expression
from inner_os.machine.model import Context
from inner_os.machine.order import sort_key
from inner_os.projections.index import PREFIX
from inner_os.store.transaction import Transaction

ROME = ZoneInfo("Europe/Rome")
LONG = "é" * 3000
# In the documented order. Those in one list are equal.
LADDER = [
    [None],
    [-(10**400)],
    [Decimal("-10.5")],
    [-10, Decimal("-1E+1")],
    [-1.5],
    [-1],
    [0, False, -0.0, Decimal("0.00")],
    [Decimal("1E-30")],
    [0.1, Decimal("0.10")],
    [Decimal("0.1000000000000000000000000000000000001")],
    [1, True, 1.0],
    [2],
    [10],
    [2**53],
    [2**53 + 1],
    [1e23, 10**23],
    [10**400 + 1],
    [10**400 + 2],
    [""],
    ["%"],
    ["10"],
    ["B"],
    ["a"],
    ["a\0"],
    ["a' OR 1=1 --"],
    ["ab"],
    [LONG],
    [LONG + "a"],
    [LONG + "b"],
    ["\uffff"],
    ["😀"],
    [date(1, 1, 1)],
    [date(2026, 1, 1)],
    [datetime(2026, 1, 1)],
    [datetime(2025, 10, 26, 2, 45, tzinfo=ROME)],
    [datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=ROME), datetime(2025, 10, 26, 1, 30, tzinfo=UTC)],
    [datetime(9999, 12, 31, 23, tzinfo=UTC)],
    [[1], {"a": 1}],
]
RANKED = [(rank, value) for rank, equal in enumerate(LADDER) for value in equal]


def box(**more):
    """Its fields take any value."""
    fill = {"x": "cmd.values[0]", "y": "cmd.values[1]"}
    steps = [step("put", "*", "=", set=fill), step("mark", "*", None, set=fill)]
    steps += [step("next", a, b) for a, b in ("ab", "bc", "ca")]
    commands = {name: {"values": "list"} for name in ("put", "mark")}
    return make(steps, **{"data": {"x": None, "y": 0}, "commands": commands} | more)


def put(journal, name, x, y=0, trigger="put"):
    assert journal.submit(f"m/{name}", trigger, {"values": [x, y]}).outcome == "applied"


def ids(journal, name="m", limit=None, **query):
    found, after = [], None
    while True:
        page = journal.find(name, limit=limit, after=after, **query)
        found += [each.stream.partition("/")[2] for each in page.items]
        if (after := page.next) is None:
            return found
        assert len(page.items) == limit
        assert len(after) < 500


def tables(journal):
    with engine_of(journal).read() as session:
        return session.db.tables_from(PREFIX)


@pytest.fixture(params=[[], ["x", "y"]], ids=["scan", "index"])
def boxes(request, timed):
    timed.define(box(index=request.param))
    return timed


def test_sort_keys_follow_the_documented_order():
    for (rank, one), (other_rank, other) in combinations(RANKED, 2):
        keys = sort_key(one), sort_key(other)
        assert (keys[0] < keys[1], keys[0] == keys[1]) == (rank < other_rank, rank == other_rank)
    chance = random.Random(1)
    numbers = [Decimal(chance.randint(-999, 999)).scaleb(chance.randint(-3, 3)) for _ in range(999)]
    assert sorted(numbers, key=sort_key) == sorted(numbers, key=Fraction)


def test_values_of_every_kind_order_and_compare(boxes):
    values = random.Random(2).sample(RANKED, len(RANKED))
    with boxes.transaction():
        for number, (_, value) in enumerate(values):
            put(boxes, f"{number:02}", value)
    ordered = sorted((rank, f"{number:02}") for number, (rank, _) in enumerate(values))
    for limit in (1, 7):
        assert ids(boxes, order_by="data.x", limit=limit) == [name for _, name in ordered]
        assert ids(boxes, order_by="-data.x", limit=limit) == [name for _, name in ordered[::-1]]
    for rank, value in RANKED[:-2]:
        kind = [r for r, v in RANKED if sort_key(v)[0] == sort_key(value)[0]]
        query = {"params": {"v": value}, "order_by": "data.x"}
        assert ids(boxes, where="data.x == v", **query) == [n for r, n in ordered if r == rank]
        above = [n for r, n in ordered if r > rank and r in kind]
        assert ids(boxes, where="v < data.x", **query) == above


def test_the_index_changes_no_result(timed, time_now, monkeypatch):
    chance = random.Random(3)
    values = [v for _, v in chance.sample(RANKED, 12)] + [1, 2, 10, "a", "ab", LONG + "a", LONG]
    timed.define(box(index=["x", "y"]))
    with timed.transaction():
        for _ in range(150):
            time_now.wait(seconds=chance.choice([0, 1]))
            name, trigger = chance.randrange(60), chance.choice(["put", "mark", "next"])
            args = {} if trigger == "next" else {"values": chance.choices(values, k=2)}
            timed.submit(f"m/{name}", trigger, args)
    tests = [
        *(
            f"data.{f} {op} {p}"
            for f in "xy"
            for op in ("==", "<", "<=", ">", ">=", "!=")
            for p in "pq"
        ),
        *(
            "p <= data.x < q",
            "data.x in [p, q, 1]",
            "data.y in []",
            "data.x is null",
            "data['y'] == 1.0",
        ),
        *(
            "data.x == p or data.y == q",
            "not data.x == p",
            "data.x == data.y",
            "data.x.startswith('a')",
        ),
        *("data.x.startswith(long)", "id.startswith('1')", "'2' in id", "id in ['3', '30', 3]"),
        *(
            "id > '3'",
            "id <= '40'",
            "stream == 'm/7'",
            "'m' in id",
            "state != 'b'",
            "in_state('a')",
        ),
        *("since < now - minutes(0.5)", "at >= now - minutes(0.5)", "since == at", "version > 2"),
        "data.x > 99999999999999999999999",
    ]
    orders = [
        way + key for way in ("", "-") for key in ("stream", "since", "at", "data.x", "data.y")
    ]
    queries = [
        {
            "where": " and ".join(
                f"({each})" for each in chance.sample(tests, chance.choice([1, 1, 2]))
            ),
            "params": {"p": chance.choice(values), "q": chance.choice(values), "long": LONG},
            "state": chance.choice([None, None, "a", "b"]),
            "order_by": chance.choice(orders),
        }
        for _ in range(150)
    ]

    def answers(limit):
        return [ids(timed, limit=limit, **each) for each in queries]

    assert audit.verify(timed).problems == []
    sorted_few = answers(9)
    monkeypatch.setattr(finder, "FEW", 2)
    walked = answers(4)
    timed.define(box())
    assert sorted_few == walked == answers(None)
    assert sum(map(bool, walked)) > 75


@pytest.mark.parametrize("op", ["==", "<", "<=", ">", ">=", "in"])
def test_a_computed_number_compares_as_in_a_condition(boxes, op):
    """`0.1 * 3` is one number to a float, and another to a decimal."""
    long = "0.1000000000000000000000000000000000001"
    values = [0.1, 0.3, 0.1 * 3, 1 / 3, 1e23, 10**23, 10**23 + 1]
    values += map(
        Decimal, ["0.1", "0.3", "0.30000000000000004", long, "0." + "3" * 28, "0." + "3" * 17]
    )
    with boxes.transaction():
        for number, value in enumerate(values):
            put(boxes, f"{number:02}", value)
    for number in (long, "1 / 3", "0.1 * 3", "cmd.p * 3", "1e23 + 1", f"-(-{long})"):
        where = f"data.x {op} {f'[{number}]' if op == 'in' else number}"
        condition = compile_expression(where, ["p"], {"x": None})
        context = Context("a", "ana", START, START.date())
        wanted = [
            f"{n:02}" for n, x in enumerate(values) if condition({"x": x}, {"p": 0.1}, context)
        ]
        assert ids(boxes, where=where.replace("cmd.", ""), params={"p": 0.1}) == wanted, where


@pytest.mark.parametrize(
    ("where", "value"),
    [
        ("data.total > v", "100"),
        ("data.total == '100'", None),
        ("id == v", 17),
        ("id in v", [17, 18]),
        ("version > 1 or not since < v", "2026-01-31"),
    ],
)
def test_a_comparison_that_is_never_true_is_an_error_and_not_an_empty_page(where, value):
    with Journal(":memory:") as journal:
        journal.define(ORDER)
        with pytest.raises(BadInput, match="cannot be compared"):
            journal.find("order", where=where, params={"v": value})
        assert journal.find("order", where="id in v", params={"v": []}).items == []


def test_a_page_reads_about_what_it_gives(timed, monkeypatch):
    timed.define(box(index=["x", "y"]))
    with timed.transaction():
        for number in range(300):
            put(timed, number, number % 3, number)
    rows, read = [], Transaction._read
    monkeypatch.setattr(Transaction, "_read", lambda *a: rows.extend(got := read(*a)) or got)
    query = {"state": "a", "where": "data.x == 1 and data.y > 100", "order_by": "-data.y"}
    assert [each.data["y"] for each in timed.find("m", limit=3, **query).items] == [298, 295, 292]
    assert len(rows) < 15


@pytest.mark.parametrize("order", ["data.x", "-data.x", "since", "-stream"])
def test_a_page_neither_skips_nor_repeats_what_did_not_change(boxes, time_now, order):
    with boxes.transaction():
        for number in range(12):
            put(boxes, number, f"{LONG}{number % 4}")
    seen, changed, page = [], set(), boxes.find("m", order_by=order, limit=3)
    for turn in range(3):
        seen += [each.stream for each in page.items]
        time_now.wait(seconds=1)
        changed |= {seen[-1], f"m/new{turn}"}
        put(boxes, seen[-1][2:], "")
        put(boxes, f"new{turn}", None)
        page = boxes.find("m", order_by=order, limit=3 if turn < 2 else None, after=page.next)
    seen += [each.stream for each in page.items]
    unchanged = {f"m/{number}" for number in range(12)} - changed
    assert sorted(each for each in seen if each not in changed) == sorted(unchanged)


def test_since_is_when_the_state_was_entered(boxes, time_now):
    def times():
        (found,) = boxes.find("m").items
        assert found == boxes.state("m/1")
        assert found.since == boxes.why("m/1").since
        return [(each - START) // timedelta(hours=1) for each in (found.since, found.at)]

    put(boxes, 1, 0, trigger="mark")
    assert times() == [0, 0]
    for trigger, expected in [("mark", [0, 1]), ("put", [2, 2]), ("mark", [2, 3])]:
        time_now.wait(hours=1)
        put(boxes, 1, 0, trigger=trigger)
        assert times() == expected
    time_now.wait(hours=1)
    boxes.note("m/1", "seen")
    index = list(boxes.machine("m").spec.index)
    steps = [step("go", "z", "b")]
    boxes.define(make(steps, ["z", "b"], data={"x": 0, "y": 0}, renamed={"a": "z"}, index=index))
    assert times() == [2, 3]
    assert ids(boxes, state="z", where="since < now - hours(1.5)") == ["1"]


@pytest.mark.parametrize("index", ["", "index: [total]\n"])
def test_any_state_of_a_chart_finds_those_within_it(timed, index):
    timed.define(edited(ORDER, "transitions:", f"{index}transitions:"))
    chance, known = random.Random(4), timed.machine("order")
    with timed.transaction():
        for number in range(12):
            timed.submit(f"order/{number}", "place", {"total": number + 1})
    for stream in [f"order/{number}" for number in range(12)] * 3:
        free = [name for name in timed.state(stream).allowed if not known.commands[name]]
        if free:
            timed.submit(stream, chance.choice(free))
    assert len(timed.counts("order")) > 3
    for state in known.states:
        expected = [each.stream[6:] for each in timed.instances("order", state)]
        assert ids(timed, "order", limit=2, state=state) == expected
        assert ids(timed, "order", where=f"in_state({state!r})") == expected


def test_changing_only_the_index_needs_no_approval_and_makes_nothing_stale(audited):
    def guarded(**more):
        steps = [step("put", "a", "a", set={"x": "cmd.x"}), step("end", "a", "b", approval=True)]
        return make(steps, ["a", "b"], data={"x": 0}, commands={"put": {"x": "int"}}, **more)

    audited.define(guarded())
    audited.submit("m/1", "put", {"x": 5})
    asked = audited.submit("m/1", "end", actor="ana")
    redefinition = audited.define(guarded(revertible=True, index=["x"]), actor="ana")
    outcome = audited.define(guarded(index=["x"]), why="lists")
    assert (outcome.outcome, outcome.version, outcome.repeat) == ("applied", 1, False)
    assert audited.define(guarded(index=["x"])).repeat
    assert audited.machine("m").definition["index"] == ["x"]
    assert [each.stale for each in audited.pending()] == [False, False]
    assert (len(tables(audited)), ids(audited, where="data.x == 5")) == (1, ["1"])
    passed(audited, asked, "bo")
    assert ids(audited, state="b") == ["1"]
    assert not audited.define(guarded()).repeat
    assert not tables(audited)
    passed(audited, redefinition, "bo")
    assert len(tables(audited)) == 1


def test_the_index_follows_first_values_upgrades_reverts_and_rollbacks(audited):
    audited.define(box(index=["x"], revertible=True))
    put(audited, 1, 5)
    data = {"x": None, "y": 0, "z": 7}
    audited.define(box(index=["z", "x"], data=data, revertible=True))
    assert ids(audited, where="data.z == 7") == ["1"]
    later = {"data": data | {"z": 8}, "upgrade": {"x": "data.x * 2"}, "revertible": True}
    audited.define(box(index=["z", "x"], **later))
    assert ids(audited, where="data.z == 8 and data.x == 10") == ["1"]
    asked = audited.propose("m/1", "put", {"values": [11, 0]}, actor="ana")
    passed(audited, asked, "bo")
    assert ids(audited, where="data.x == 11") == ["1"]
    passed(audited, audited.revert(asked.proposal, actor="ana"), "bo")
    with pytest.raises(ZeroDivisionError), audited.transaction():
        put(audited, 1, 12)
        audited.define(box(index=["x"], **later))
        assert ids(audited, where="data.x == 12") == ["1"]
        raise ZeroDivisionError
    assert (len(tables(audited)), ids(audited, where="data.x == 10")) == (1, ["1"])


@pytest.mark.parametrize(
    "damage",
    ["UPDATE {} SET field0 = x'01'", "DELETE FROM {}", "DROP TABLE {}", "UPDATE {} SET since = 1"],
)
def test_verify_finds_a_damaged_index_and_a_rebuild_mends_it(journal, db, damage):
    journal.define(box(index=["x"]))
    put(journal, 1, 5)
    sql(db, damage.format(*tables(journal)))
    assert not audit.verify(journal).ok
    assert audit.replay(journal, rebuild=True).repaired
    assert (audit.verify(journal).ok, ids(journal, where="data.x == 5")) == (True, ["1"])


def test_a_rebuild_needs_none_of_the_other_projections(journal, db):
    journal.define(box(index=["x"]))
    put(journal, 1, 4)
    put(journal, 1, 5, trigger="mark")
    sql(db, "DROP TABLE streams")
    sql(db, f"CREATE TABLE {PREFIX}stray (x)")
    audit.replay(journal, rebuild=True)
    assert (audit.verify(journal).ok, ids(journal, where="data.x == 5")) == (True, ["1"])
    assert len(tables(journal)) == 1


def test_a_row_with_no_instance_asks_for_a_rebuild(journal, db):
    journal.define(box(index=["x"]))
    put(journal, 1, 5)
    sql(db, "UPDATE {} SET stream = 'm/2'".format(*tables(journal)))
    with pytest.raises(StoreError, match="--rebuild"):
        journal.find("m")


@pytest.mark.parametrize("more", [{"index": ["w"]}, {"index": ["x"], "revertible": True}, {}])
def test_a_forged_index_does_not_verify(journal, db, more):
    journal.define(box())
    forge(journal, "definition:m", "indexed", {"definition": box().definition | more})
    assert audit.verify(journal).problems[0].position == 3


def test_personal_data_is_never_indexed(audited):
    outcome = audited.define(box(index=["x"], personal=True))
    assert "never indexed" in outcome.warnings[0]
    for name, value in [("ana", 2), ("bo", 1), ("cy", 3)]:
        put(audited, name, value)
    audited.define(box(index=["y", "x"], personal=True))
    page = audited.find("m", order_by="data.x", limit=1)
    assert (page.items[0].stream, tables(audited)) == ("m/bo", set())
    audited.erase("bo")
    rest = audited.find("m", order_by="data.x", after=page.next).items
    assert [each.stream for each in rest] == ["m/ana", "m/cy"]


def test_a_read_only_journal_is_searched_without_the_lock(journal, db, monkeypatch):
    journal.define(box(index=["x"]))
    put(journal, 1, 5)
    journal.close()
    db.with_name("second").hardlink_to(db)
    monkeypatch.delattr(Transaction, "lock")
    with Journal(db) as reader:
        assert ids(reader, where="data.x == 5") == ["1"]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"where": "data.x =="}, "not an expression"),
        ({"where": "data.w == 1"}, 'field "w"'),
        ({"where": "data.x == ana"}, "text needs quotes"),
        ({"where": "cmd.x == 1"}, "no command is made"),
        ({"where": "since > '2026-01-01'"}, "is a time"),
        ({"where": "actor == 'a'"}, "no command is made"),
        ({"where": "member('a')"}, "no command is made"),
        ({"where": "approved('put').x == 1"}, "keeps approved"),
        ({"where": "in_state('q')"}, 'state "q"'),
        ({"where": "data.x + 1"}, "not a condition"),
        ({"where": "__import__('os')"}, "function"),
        ({"where": " "}, "must be a condition"),
        ({"where": 1}, "must be a condition"),
        ({"params": {"data": 1}}, "name of a parameter"),
        ({"params": {"a": float("nan")}}, "finite"),
        ({"params": [1]}, "mapping"),
        ({"state": "q"}, 'state "q"'),
        ({"order_by": "x"}, "order"),
        ({"order_by": "data.x; DROP TABLE streams"}, "order"),
        ({"order_by": None}, "order"),
        *(({"limit": each}, "limit") for each in (0, -1, "1", True, 2**63)),
        *(({"after": each}, "not a cursor") for each in ("junk", "n/1", "m/\0", 5, b"m/1")),
        *(({"after": each, "order_by": "at"}, "not a cursor") for each in ("m/1", "é", "kQE", 5)),
    ],
)
def test_a_bad_query_says_what_is_wrong(query, said):
    with Journal(":memory:") as journal:
        journal.define(box())
        with pytest.raises(BadInput, match=said):
            journal.find("m", **query)


def test_a_cursor_fits_only_its_own_order(boxes):
    put(boxes, 1, 1)
    put(boxes, 2, 2)
    with pytest.raises(BadInput, match="not a cursor"):
        boxes.find("m", order_by="-data.x", after=boxes.find("m", order_by="data.x", limit=1).next)


def test_parameters_may_have_any_name(boxes):
    put(boxes, 1, "Ana")
    for name in ("actor", "state", "since", "id", "now", "len"):
        assert ids(boxes, where=f"data.x == {name}", params={name: "Ana"}) == ["1"]
        assert ids(boxes, where=f"data.x == {name}", params={name: "ana"}) == []


@pytest.mark.parametrize(("index", "said"), [(["w"], 'field "w"'), (["x", "x"], "twice")])
def test_an_index_names_each_field_once(index, said):
    with pytest.raises(InvalidDefinition, match=said):
        box(index=index)
    with pytest.raises(InvalidDefinition, match=said):
        typed(index=index).compile()


class Status(Enum):
    OPEN = "open"
    DONE = "done"


@frozen
class Task:
    x: Decimal = Decimal(0)
    was: Status = Status.DONE


@frozen
class Put:
    x: Decimal


def typed(**more):
    declared = machine("task", Status.OPEN, Task(), **more)
    declared = declared.on(Put, Status.OPEN, None, update=lambda task, cmd: evolve(task, x=cmd.x))
    return declared.on(Put, Status.DONE, None).auto(Status.OPEN, Status.DONE, guards=["data.x > 9"])


def test_a_typed_machine_is_found_with_its_own_classes(audited, location):
    plain, indexed = typed(), typed(index=["x"])
    for number in (1, 2, 10):
        audited.open(plain, str(number)).submit(Put(Decimal(number)))
    query = {"state": Status.OPEN, "where": "data.was == was", "params": {"was": Status.DONE}}
    expected = [(Status.OPEN, Task(Decimal(2))), (Status.OPEN, Task(Decimal(1)))]
    assert not audited.define(indexed).repeat
    with Journal(location, machines=[plain]) as earlier:
        # Code that lacks the index still decides, and keeps it up.
        earlier.submit("task/3", "put", {"x": 30})
        assert earlier.machine("task").definition["index"] == ["x"]
    page = audited.find(indexed, order_by="-data.x", **query)
    assert [(each.state, each.data) for each in page.items] == expected
    assert page.items[0].since is not None

    async def awaited():
        async with AsyncJournal(location) as journal:
            return await journal.find(indexed, order_by="-data.x", **query), await journal.log(
                limit=1
            )

    assert asyncio.run(awaited()) == (page, audited.log(limit=1))
