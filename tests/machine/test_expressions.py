import decimal
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from support import make, step

from inner_os import BadInput, InvalidDefinition
from inner_os.machine import Context
from inner_os.machine.expressions.compiler import compile_expression
from inner_os.machine.values import canonical, storable

DATA = {"n": 3, "price": Decimal("19.99"), "tags": ["a"], "meta": {"k": 1}, "two words": "x"}
AT = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


def evaluate(source):
    expression = compile_expression(source, ["name", "left_out"], DATA)
    return expression(DATA, {"name": " Ana "}, Context("draft", "bo", AT, AT.date()))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 < data.n <= 3 and not false", True),
        ("data.n * 2 + 1 - 7 % 4 + 7 // 2", 7),
        ("cmd.name.strip().lower() + '!'", "ana!"),
        ("cmd.left_out is null", True),
        ("cmd.left_out or 'none'", "none"),
        ("state == 'draft' and actor in ['ana', 'bo']", True),
        ("data.tags + [actor]", ["a", "bo"]),
        ("data.meta.k + data.meta['k'] + data.meta.get('z', 5)", 7),
        ("data['two words']", "x"),
        ("'big' if data.n > 2 else 'small'", "big"),
        ("data.price <= 19.99", True),
        ("data.price in [5, 19.99] and at > datetime('2026-01-31T09:00')", True),
        ("data.price * 1.1", Decimal("21.989")),
        ("round(data.price / 3, 2)", Decimal("6.66")),
        ("sum([1, data.price]) + max(1, 2) + len(data.tags)", Decimal("23.99")),
        ("day + days(1)", date(2026, 2, 1)),
        ("at.hour == 9 and day.weekday() == 5 and day > date('2026-01-01')", True),
        ("data.n > 1 and\ndata.n < 5", True),
        ("{'a': -data.n}", {"a": -3}),
        ("minutes(20) / hours(1) * decimal(300)", 100),
        ("cmd.left_out is not true and (data.n > 1) is true", True),
    ],
)
def test_what_an_expression_can_do(source, value):
    assert evaluate(source) == value


@pytest.mark.parametrize(
    "source",
    [
        "__import__('os')",
        "open('x')",
        "data.meta.__class__",
        "cmd.name.format(1)",
        "cmd.name.ljust(10)",
        "(lambda: 1)()",
        "[x for x in data.tags]",
        "(x := 1)",
        "9 ** 9",
        "1 << 99",
        "f'{actor}'",
        "max(data.tags, key=len)",
        "max(*data.tags)",
        "context",
        "data.n is 3",
        "at.tzinfo",
        "b'x'",
        "{**data.meta}",
        "1 +",
        "(" * 500 + "1" + ")" * 500,
        "1" + " + 1" * 600,
    ],
)
def test_what_is_rejected_when_compiled(source):
    with pytest.raises(BadInput):
        compile_expression(source, ["name"], DATA)


@pytest.mark.parametrize(
    "source",
    [
        "'a' * 999999999999",
        "data.tags * 999999999999",
        "'%999999999s' % 1",
        "round(1, -999999999)",
        "int(decimal('1e999999'))",
        "int('9' + str(data.tags))",
        "cmd.name.upper.x",
        " * ".join(["int(decimal('1e3999'))"] * 3),
    ],
)
def test_nothing_runs_long_or_grows_without_bound(source):
    with pytest.raises((TypeError, ValueError)):
        evaluate(source)


def test_the_applications_decimal_context_changes_nothing():
    with decimal.localcontext(prec=2):
        assert evaluate("-data.price + 100") == Decimal("80.01")


ROME = ZoneInfo("Europe/Rome")
VALUES = {
    "v": Decimal(100),
    "n": 100,
    "rate": 0.07,
    "rates": [0.1, 0.2],
    "text": "2026-01-31",
    "on": date(2026, 1, 31),
    "none": None,
    "naive": datetime(2026, 1, 31, 9, 30),
    "eve": datetime(2026, 3, 28, 12, tzinfo=ROME),
    "noon": datetime(2026, 3, 29, 12, tzinfo=ROME),
    "summer": datetime(2025, 10, 26, 2, 45, tzinfo=ROME),
    "winter": datetime(2025, 10, 26, 2, 15, fold=1, tzinfo=ROME),
}


def on_values(source):
    expression = compile_expression(source, VALUES, {"unset": "", "since": "2026-01-01"})
    data = {"unset": VALUES["on"], "since": VALUES["on"]}
    return expression(data, VALUES, Context("draft", "bo", AT, AT.date()))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("cmd.v * (1 - 0.07)", Decimal("93.00")),
        ("cmd.v * (1 - cmd.rate)", Decimal("93.00")),
        ("cmd.v * -(cmd.rate - 1)", Decimal("93.00")),
        ("cmd.v * abs(cmd.rate - 1)", Decimal("93.00")),
        ("cmd.v * (1 - 7 / cmd.n if true else 1)", Decimal("93.00")),
        ("cmd.v * sum(cmd.rates)", Decimal("30.0")),
        ("cmd.v * (1 / 3 * 3)", Decimal("100.0")),
        ("cmd.v + 0.12345678901234567890123", Decimal("100.12345678901234567890123")),
        ("decimal(cmd.rate * 100)", Decimal(7)),
        ("cmd.v * 3 * (1 / 3) + 1 / 12 * decimal('1.50') + cmd.v / (2 / 3)", Decimal("250.125")),
        ("min(cmd.v + 20, cmd.n * 1.15)", Decimal("115.0")),
        ("sum([0.1, cmd.rate, cmd.v])", Decimal("100.17")),
        ("cmd.n * 1.15", 115.0),
        ("int(cmd.n * 1.15)", 115),
        ("0.1 + 0.2", 0.3),
        ("cmd.rate * 100", 7.000000000000001),
        ("round(decimal('11.50') * 0.19, 2)", Decimal("2.18")),
        ("round_half_up(decimal('11.50') * 0.19, 2)", Decimal("2.19")),
        ("[round(2.5), round(-2.5), round(2.185, 2), round(2.675, 2)]", [2, -2, 2.18, 2.68]),
        ("[round_half_up(2.5), round_half_up(-2.5), round_half_up(25, -1)]", [3, -3, 30]),
        ("round_half_up(cmd.rate * 14.5 - 0.01, 2)", 1.01),
        ("at + hours(cmd.v / 40)", datetime(2026, 1, 31, 12, tzinfo=UTC)),
        ("at + minutes(1) * cmd.v", datetime(2026, 1, 31, 11, 10, tzinfo=UTC)),
        ("cmd.on - hours(24)", date(2026, 1, 30)),
        ("datetime(cmd.on) - hours(1)", datetime(2026, 1, 30, 23, tzinfo=UTC)),
        ("(cmd.noon - cmd.eve).total_seconds() / 3600", 23.0),
        ("(cmd.winter - cmd.summer) / hours(1)", 0.5),
        ("cmd.eve + days(1)", VALUES["noon"]),
        ("cmd.eve + (cmd.noon - cmd.eve)", VALUES["noon"]),
        ("cmd.noon + -days(2) / 2", VALUES["eve"]),
        ("hours(24) + cmd.eve", datetime(2026, 3, 29, 13, tzinfo=ROME)),
        ("cmd.eve + (days(1) + hours(1))", datetime(2026, 3, 29, 13, tzinfo=ROME)),
        ("cmd.eve - hours(9.5) + days(1)", datetime(2026, 3, 29, 3, 30, tzinfo=ROME)),
        ("cmd.summer + minutes(30)", VALUES["winter"]),
        ("max(cmd.summer, cmd.winter)", VALUES["winter"]),
    ],
)
def test_results_are_exact_and_keep_their_type(source, value):
    assert canonical(storable({"x": on_values(source)}, "it")) == canonical({"x": value})


@pytest.mark.parametrize(
    "source",
    [
        "cmd.v + 15 <= 100 * 1.15 <= cmd.n * 1.15 == 115",
        "cmd.v - 93 in [1, cmd.rate * 100]",
        "{'a': [cmd.v / 1000]} == {'a': (0.1,)}",
        "cmd.summer < cmd.winter and [cmd.summer] < [cmd.winter]",
        "cmd.winter == datetime('2025-10-26T01:15Z')",
        "cmd.winter in [datetime('2025-10-26T01:15Z')]",
        "cmd.summer != cmd.summer + hours(1)",
        "cmd.none != 'a' and cmd.none not in [1, 2] and cmd.on != null and cmd.on != cmd.none",
        "cmd.n not in [1, 'a'] and cmd.on not in [null, ''] and cmd.on not in []",
        "[1, 'a'] != ['a', 1]",
        "data.unset != ''",
        "actor in {'BO': 1} and 'Bo' == actor and actor in ['BO', 1]",
    ],
)
def test_comparisons_that_hold(source):
    assert on_values(source) is True


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("cmd.on == cmd.text", 'the date 2026-01-31 cannot be compared with the text "2026-01-31"'),
        ("cmd.on != '2026-01-31'", "write date("),
        ("data.since == '2026-01-01'", "write date("),
        ("cmd.on in ['2026-01-31']", "write date("),
        ("cmd.on in [null, date('2020-01-01'), '2026-01-31']", "write date("),
        ("[cmd.on] == [cmd.text]", "write date("),
        ("{'2026-01-31': 1}.get(day)", "write date("),
        ("day == at", "gives a time's date"),
        ("cmd.naive < at", "(without a zone)"),
        ("cmd.n == '100'", "the number 100 cannot be compared with the text"),
        ("cmd.text not in [1, 2]", "cannot be compared with the number 1"),
        ("cmd.none > 1", "null cannot be compared with the number 1"),
        ("max(1, 'a')", "cannot be compared"),
        ("1 in cmd.none", '"in" needs a list, a mapping or text, not null'),
        ("cmd.on - hours(1)", "a date moves by whole days"),
        ("cmd.none + 1", "+ does not work on null and the number 1"),
        ("cmd.v % 0", "division by zero"),
        ("1 / 0", "division by zero"),
        ("at + days(9999999)", "beyond the years 1 to 9999"),
        ("len(cmd.none)", "len takes text, a list or a mapping, but got null"),
        ("int('x')", "int takes a number, or text such as '12', but got the text \"x\""),
        ("cmd.n.lower()", "lower takes text, but got the number 100"),
        ("cmd.rates[2]", "there is no index 2 among 2 items"),
        ("{'a': 1}.b", 'there is no key "b"'),
        ("cmd.on.hour", 'the date 2026-01-31 has no "hour"'),
    ],
)
def test_a_failure_says_why_in_the_languages_words(source, why):
    with pytest.raises((TypeError, ValueError)) as raised:
        on_values(source)
    assert why in str(raised.value)


def conditional(when):
    keep = step(
        "go", "a", "b", set={"due": "cmd.on + days(1)", "copy": "data.due", "any": "cmd.l[0]"}
    )
    return make(
        [keep, step("end", "b", "c", conditions=[when])],
        data={"n": 0, "due": None, "copy": None, "any": None, "names": []},
        commands={"go": {"on": "date", "l": "list"}, "end": {"flag": "bool?", "name": "str"}},
    )


@pytest.mark.parametrize(
    "when",
    [
        "day in ['2025-12-24', '2025-12-25']",
        "day not in [date('2025-12-24'), '2025-12-25']",
        "data.copy == '2025-12-24'",
        "data.due < at",
        "at - hours(1) > 5",
        "data.n + 1 != cmd.name",
        "cmd.flag == 'true'",
        "data.names == actor",
        "day.weekday() in ['Sat', 'Sun']",
        "day in '2025-12-24'",
        "actor in data.n",
    ],
)
def test_a_comparison_that_could_never_be_true_is_rejected(when):
    with pytest.raises(InvalidDefinition, match=r'transition 2 \("end"\): in .*(compared|needs)'):
        conditional(when)


@pytest.mark.parametrize("source", ["cmd.name is true", "cmd.name is not false"])
def test_text_is_neither_true_nor_false(source):
    with pytest.raises(TypeError, match="cannot be compared"):
        evaluate(source)


def test_a_method_without_its_brackets_is_named():
    with pytest.raises(BadInput, match=r"write at.weekday\(\)"):
        evaluate("at.weekday == 5")


def test_an_invariant_is_checked_too():
    rule = {"when": "approved('go').n != 'none'"}
    with pytest.raises(InvalidDefinition, match="cannot be compared"):
        make([step("go", "a", "b", approval=True)], ["a", "b"], data={"n": 0}, invariants=[rule])


def test_what_check_cannot_know_is_refused_when_it_runs(journal):
    journal.define(conditional("data.due != null and data.n in [0, 'a'] and data.any != day"))
    for name, first, outcome in [("1", "2026-01-31", "refused"), ("2", None, "applied")]:
        journal.submit(f"m/{name}", "go", {"on": date(2026, 1, 31), "l": [first]})
        assert journal.submit(f"m/{name}", "end", {"name": "x"}).outcome == outcome


@pytest.mark.parametrize("name", ["आदेश", "ใบสั่งซื้อ", "ஆர்டர்", "cafe\u0301", "درخواست\u200cها"])
def test_a_machines_name_may_have_combining_marks(journal, name):
    journal.define(make([step("go", "a", "b")], states=("a", "b"), name=name))
    assert journal.submit(f"{name}/1", "go").state == "b"


@pytest.mark.parametrize("name", ["\u0301a", "a \u0301", "a\u200db", "a\u0301/b", "क" + "ा" * 100])
def test_a_mark_needs_a_letter(name):
    with pytest.raises(InvalidDefinition, match="name"):
        make([step("go", "a", "b")], states=("a", "b"), name=name)
