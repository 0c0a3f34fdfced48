import decimal
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from inner_os import BadInput
from inner_os.machine import Context
from inner_os.machine.expressions.compiler import compile_expression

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
    with pytest.raises((TypeError, ValueError, ArithmeticError)):
        evaluate(source)


def test_the_applications_decimal_context_changes_nothing():
    with decimal.localcontext(prec=2):
        assert evaluate("-data.price + 100") == Decimal("80.01")
