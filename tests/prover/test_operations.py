"""Each operator's formula against the evaluator, on variables that Z3 is told the values of."""

from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product
from zoneinfo import ZoneInfo

import pytest

from inner_os.machine import Context
from inner_os.machine.expressions import operations as evaluator
from inner_os.machine.expressions.compiler import compile_expression

z3 = pytest.importorskip("z3")

from inner_os.prover.expressions import Scope, translate  # noqa: E402
from inner_os.prover.operations import Operations  # noqa: E402
from inner_os.prover.terms import SPANS, Kind, Symbols, all_of, equal, lifted, no, plain  # noqa: E402

NOON = datetime(2026, 3, 28, 12, 30, 5, tzinfo=UTC)
LISBON = ZoneInfo("Europe/Lisbon")
WHOLE = [-7, -2, 0, 3]
DECIMALS = [Decimal("-7.5"), Decimal("0"), Decimal("2.5"), Decimal("3.00")]
TIMES = [NOON, datetime(1960, 1, 1, 23, 59, tzinfo=UTC)]
# The clock goes forward within a day of the first, and shows the last two alike.
ZONED = [
    NOON.astimezone(LISBON),
    *(datetime(2026, 10, 25, 1, 30, fold=n, tzinfo=LISBON) for n in (0, 1)),
]
DATES = [date(2026, 3, 28), date(1969, 12, 30)]
ONE_OF_EACH = [None, True, 0, Decimal("2.5"), 2.5, "", "Ana", NOON, DATES[0], [3], {"a": 1}]
ONE_OF_EACH += [ZONED[0], NOON.replace(tzinfo=None)]
FIRST = {"a": 0, "b": ""}
ORDER = ["<", "<=", ">", ">=", "==", "!="]
PLAIN = [None, *WHOLE, *DECIMALS]


def compare(source, pairs, *, exactly, as_variables=True):
    """The formula allows what the evaluator gives, and if `exactly` nothing else."""
    evaluate, context = (
        compile_expression(source, (), FIRST),
        Context("open", "ana", NOON, DATES[0]),
    )
    symbols, solver, known = Symbols(), z3.SimpleSolver(), {}
    pairs = list(pairs)
    for value in ("ana", "ANA", "bo", *(value for pair in pairs for value in pair)):
        symbols.value(value)
    for pair in pairs:
        data = dict(zip("ab", pair, strict=False))
        cases = {name: next(iter(symbols.value(value).items())) for name, value in data.items()}
        terms = {name: symbols.variable(name, kind) for name, (kind, _) in cases.items()}
        key = tuple(kind for kind, _ in cases.values()) if as_variables else repr(pair)
        if key not in known:
            do = Operations(symbols, "test")
            held = {
                name: plain(kind, terms[name] if as_variables else term)
                for name, (kind, (_, term)) in cases.items()
            }
            scope = Scope(held, {}, lambda name: symbols.value(getattr(context, name)), None, FIRST)
            known[key] = translate(source, scope, do), all_of(*do.facts)
        value, facts = known[key]
        try:
            real = evaluate(data, {}, context)
        except Exception:
            real, kind, term = "a fault", Kind.FAULT, 0
        else:
            is_odd = isinstance(real, float) and real - real != 0
            ((kind, (_, term)),) = (plain(Kind.ANY) if is_odd else symbols.value(real)).items()
        if kind in SPANS and kind not in value:
            kind = Kind.DAYS
        when, found = value.get(kind, (False, term))
        is_same = all_of(when, kind in (Kind.NULL, Kind.FAULT) or equal(found, term))
        given = all_of(facts, *(equal(terms[n], case[1][1]) for n, case in cases.items()))
        where = f"{source} on {data} gives {real!r}"
        if exactly:
            assert solver.check(lifted(given)) == z3.sat, where
            assert solver.check(lifted(all_of(given, no(is_same)))) == z3.unsat, where
        else:
            anything = kind is not Kind.FAULT and value.get(Kind.ANY, (False,))[0]
            allowed = z3.Or(lifted(is_same), lifted(anything))
            assert solver.check(lifted(all_of(given, allowed))) == z3.sat, where


@pytest.mark.parametrize("sign", ["+", "-", "*", "//", "%", *ORDER, "and", "or"])
@pytest.mark.parametrize("as_variables", [True, False])
def test_whole_numbers_decimals_and_null_are_exact(sign, as_variables):
    compare(f"data.a {sign} data.b", product(PLAIN, PLAIN), exactly=True, as_variables=as_variables)


@pytest.mark.parametrize(
    "source",
    [
        *("-data.a", "not data.a", "abs(data.a + 0)", "bool(data.a)", "data.a is null"),
        *("data.a is not true", "data.a == null", "1 if data.a else null", "-3 < data.a <= 2.5"),
        *("data.a in [3, null, -7]", "data.a not in (0, 2.5)", "data.a // -2", "data.a % -2"),
        *("max(data.a + 0, 1)", "min(2, data.a + 0, decimal(1))", "int(data.a + 0)"),
        *("round(data.a + 0)", "round_half_up(data.a + 0)", "round(data.a * decimal('0.1'), 1)"),
        *("round_half_up(data.a * decimal('0.1'), 1)", "decimal(data.a + 0) * 0.1"),
        *("decimal(data.a + 0) * (1 - 0.07)", "data.a < 7 / 2"),
    ],
)
def test_what_takes_one_number_is_exact(source):
    compare(source, product([*PLAIN, Decimal("-0.5"), Decimal("1.5")]), exactly=True)


@pytest.mark.parametrize("sign", [*ORDER, "-"])
def test_times_and_dates_compare_and_subtract_exactly(sign):
    pairs = [*product([*TIMES, *ZONED], repeat=2), *product(DATES, DATES), (None, NOON)]
    compare(f"data.a {sign} data.b", pairs, exactly=True)


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("data.a + hours(25)", [*TIMES, *ZONED, *DATES]),
        ("data.a - days(data.b)", [*TIMES, *DATES]),
        ("minutes(data.b) * 2 + data.a", [*TIMES, *ZONED]),
        ("(at - data.a).days", [*TIMES, *ZONED]),
        ("abs(data.a - now) < days(1) - hours(data.b)", TIMES),
        ("max(data.a, at)", TIMES),
        ("data.a.hour * 10000 + data.a.minute * 100 + data.a.second", TIMES),
        ("data.a.weekday()", [*TIMES, *DATES]),
        ("data.a.date() == day", TIMES),
        ("date(data.a)", [*TIMES, *DATES]),
        ("data.a == 'Ana' or data.a != ''", ["", "Ana", "ana", None]),
        ("actor == data.a", ["Ana", "bo", None]),
        ("actor in ['bo', data.a]", ["Ana", "bo"]),
        ("data.a == 0", ["", NOON, 0, 1]),
        ("data.a == 1", ["", NOON, 0, 1]),
        ("data.a != 1 - 1", ["", NOON, 0, 1]),
        ("data.a is true", ["", NOON, None, 1, True]),
        ("data.a is false", ["", NOON, None, 0, False]),
    ],
)
def test_durations_text_and_the_actor_are_exact(source, values):
    compare(source, product(values, [-2, 3]), exactly=True)


@pytest.mark.parametrize("sign", ["+", "-", "*", "/", "//", "%", "<", "==", "in", "and"])
def test_any_two_kinds_are_allowed_their_real_result(sign):
    compare(f"data.a {sign} data.b", product(ONE_OF_EACH, repeat=2), exactly=False)


@pytest.mark.parametrize("as_variables", [True, False])
def test_every_function_method_and_part_is_allowed_its_real_result(as_variables):
    sources = [f"{name}(data.a)" for name in evaluator.FUNCTIONS]
    sources += (f"data.a.{name}()" for name in evaluator.METHODS)
    sources += (f"data.a.{name}" for name in evaluator.PARTS)
    sources += ("data.a + days(1)", "data.a[0]", "data.a[:1]", "data.a in [1, 'Ana']", "data.a / 3")
    sources += ("data.a * (0.1 + 0.2)", "data.a == 0.30000000000000000001", "data.a.endswith('a')")
    sources += ("data.a is true", "data.a is not false", "data.a * (1 / 3)", "data.a < 1 / 3")
    for source in sources:
        compare(source, product(ONE_OF_EACH), exactly=False, as_variables=as_variables)
