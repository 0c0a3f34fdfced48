import json
from datetime import date
from decimal import Decimal

import pytest
from support import EXPENSE, make, step

from inner_os import BadInput, InvalidDefinition, load_machine
from inner_os.machine.checks import warnings_about
from inner_os.machine.files import parse_machine

AB, BC = step("go", "a", "b"), step("on", "b", "c")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("initial: draft", "inital: draft", 'unknown key "inital"; did you mean "initial"?'),
        ("dest: paid", "dest: payed", 'unknown state "payed"; did you mean "paid"?'),
        ("source: accepted", "source: acepted", 'did you mean "accepted"?'),
        ("final: [paid", "final: [pad", 'unknown state "pad"'),
        ("data.amount <=", "data.amont <=", 'unknown field "amont"; did you mean "amount"?'),
        ("cmd.amount > 0", "cmd.amout > 0", 'unknown argument "amout"; did you mean "amount"?'),
        ("set: {amount", "set: {amunt", 'unknown field "amunt"'),
        ("  submit: {", "  sumbit: {", 'unknown trigger "sumbit"; did you mean "submit"?'),
        ("amount: decimal", "amount: decimel", 'did you mean "decimal"?'),
        ("approval: true", "aproval: true", 'did you mean "approval"?'),
        ("approval: true", "approval: yes", '"approval" must be true or false'),
        ("approval: true", "approval: {count: 0}", "a whole number from 1"),
        ("approval: true", "approval: {count: 2, by: [bo]}", "names only bo"),
        ("approval: true", "approval: {by: []}", "at least one person"),
        ("monotonic: true", "monotonic: true\nmonotonic: false", '"monotonic" is given twice'),
        ("monotonic: true", "monotonic: {per: week}", 'unknown period "week"'),
        ("monotonic: true", "monotonic: {per: day, starts: 25:00}", "a day starts at"),
        ("monotonic: true", "monotonic: {per: day, zone: Europe/Pari}", '"Europe/Paris"'),
        (", back: true", "", 'needs "back: true"'),
        ("source: accepted, dest: paid", "source: declined, dest: paid", '"declined" is final'),
        ("states: [draft,", "states: [draft, lost,", '"lost" is unreachable'),
        ("states: [draft,", "states: [draft, draft,", '"draft" is given twice'),
        (", conditions: [data.amount <= 100]", "", "transition 3 comes first"),
        (", dest: paid", "", 'the key "dest" is missing'),
        ("name: expense", "name: a/b", "the machine's name"),
        ("amount: 0,", "amount: .nan,", "not a finite number"),
        ("amount: 0,", "amount: !!python/name:os.system 0,", "YAML tag"),
        ("monotonic: true", "renamed: {draft: paid}", '"draft" is still a state'),
        ("transitions:", "transitions: [", "not valid YAML"),
    ],
)
def test_a_fault_is_rejected_when_declared_and_named(old, new, message):
    text = EXPENSE.read_text()
    assert old in text
    with pytest.raises(InvalidDefinition) as caught:
        parse_machine(text.replace(old, new))
    assert message in str(caught.value)


def test_every_fault_is_listed_with_its_line():
    text = EXPENSE.read_text().replace("dest: paid", "dest: pd").replace("initial: d", "initial: x")
    with pytest.raises(InvalidDefinition) as caught:
        parse_machine(text)
    assert sorted(problem.split(":")[0] for problem in caught.value.problems) == [
        "line 24",
        "line 4",
    ]


@pytest.mark.parametrize("text", ["", "[]", "just words", "name: x", "states: {a: 1}", "{}"])
def test_a_file_that_is_no_definition_is_rejected(text):
    with pytest.raises(InvalidDefinition):
        parse_machine(text)


def test_names_stay_text_as_typed():
    machine = parse_machine(
        "name: 007\nstates: [on, no, 1.10]\ninitial: on\ndata: {no: no, n: 1.10, due: 2030-01-02}\n"
        "transitions: [{trigger: true, source: on, dest: no}, [010, no, 1.10]]"
    )
    assert (machine.name, machine.states) == ("007", ("on", "no", "1.10"))
    assert list(machine.commands) == ["true", "010"]
    assert machine.data == {"no": "no", "n": 1.1, "due": date(2030, 1, 2)}


def test_yaml_toml_and_json_give_the_same_machine(tmp_path):
    texts = {
        "m.yaml": "name: m\nstates: [a, b]\ninitial: a\ndata: {n: 1}\ntransitions:\n"
        "- &first {trigger: go, source: a, dest: b, set: {n: 2}}\n"
        "- {<<: *first, trigger: stay, dest: null}",
        "m.toml": 'name="m"\nstates=["a","b"]\ninitial="a"\ndata={n=1}\ntransitions=[\n'
        '{trigger="go",source="a",dest="b",set={n=2}},{trigger="stay",source="a",set={n=2}}]',
        "m.json": json.dumps(
            {"name": "m", "states": ["a", "b"], "initial": "a", "data": {"n": 1}}
            | {"transitions": [AB | {"set": {"n": 2}}, step("stay", "a", None, set={"n": 2})]}
        ),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    first, *others = (load_machine(name).definition for name in texts)
    assert others == [first, first]


def test_a_key_given_twice_in_json_is_rejected():
    with pytest.raises(InvalidDefinition, match="given twice"):
        parse_machine('{"name": "a", "name": "b"}', "json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_definition_is_read_in_the_encoding_it_was_saved_in(tmp_path, encoding):
    text = EXPENSE.read_text().replace("paid", "payé").replace("\n", "\r\n")
    (tmp_path / "e.yaml").write_bytes(text.encode(encoding))
    assert "payé" in load_machine("e.yaml").states


def test_a_missing_file_is_bad_input():
    with pytest.raises(BadInput, match="cannot read nowhere.yaml"):
        load_machine("nowhere.yaml")


def test_the_wildcard_leaves_out_final_states():
    machine = make([AB, step("end", "*", "c")], final=["c"])
    assert machine.transitions[1].sources == ("a", "b")


def test_a_wildcard_may_follow_a_particular_case():
    assert len(make([AB, step("go", "*", "c")]).transitions) == 2


def test_a_dead_end_is_a_warning():
    machine = make([AB, step("end", "a", "c")], final=["c"])
    assert warnings_about(machine) == ['no final state can be reached from "b"']
    assert warnings_about(make([AB, BC], final=["c"])) == []


@pytest.mark.parametrize("test", ["state != 'payd'", "'payd' == state", "state in ['a', 'payd']"])
def test_a_misspelt_state_in_a_condition_is_a_warning(test):
    machine = make([step("go", "a", "paid", conditions=[test])], ["a", "paid"])
    assert warnings_about(machine) == [f'in "{test}": unknown state "payd"; did you mean "paid"?']


@pytest.mark.parametrize("syntax", ["yaml", "json"])
def test_a_first_value_keeps_more_digits_than_a_float_has(syntax):
    text = json.dumps({"name": "m", "states": ["a", "b"], "initial": "a", "transitions": [AB]})
    text = text[:-1] + ', "data": {"limit": 12345678901234567.89, "rate": 0.070}}'
    data = parse_machine(text, syntax).data
    assert repr(data) == repr({"limit": Decimal("12345678901234567.89"), "rate": 0.07})


def test_limits_are_named(tmp_path):
    (tmp_path / "big.yaml").write_text("#" * 2**20 + "\n")
    with pytest.raises(InvalidDefinition, match="1 MiB"):
        load_machine("big.yaml")
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(InvalidDefinition, match="aliases.*1 MiB"):
        parse_machine("\n".join(["a0: &a0 " + "x" * 100, *levels]))
    states = [f"s{n}" for n in range(999)]
    with pytest.raises(InvalidDefinition, match="expanded.*1 MiB"):
        make([step(state, "*", state) for state in states], states)
    for syntax in ("yaml", "json"):
        with pytest.raises(InvalidDefinition, match="32 levels"):
            parse_machine("[" * 5000 + "]" * 5000, syntax)
    with pytest.raises(InvalidDefinition, match="32 levels"):
        parse_machine("data: &loop [*loop]")


def test_null_is_a_name_only_where_yaml_could_mean_one():
    machine = parse_machine(
        "name: m\nstates: [a, Null]\ninitial: a\ntransitions: [[2024-13-01, a, Null]]"
    )
    assert machine.transitions[0][1:4] == ("2024-13-01", ("a",), "Null")
    with pytest.raises(InvalidDefinition, match="must be text"):
        make([step("go", "a", "b")], ["a", "b", None])


@pytest.mark.parametrize(
    ("old", "new"),
    [("[data.amount <= 100]", "[data.amount <= 1,000]"), ("{amount: 0,", "{amount: 0,50,")],
)
def test_a_number_that_yaml_splits_at_its_comma_is_a_fault(old, new):
    with pytest.raises(InvalidDefinition, match="a comma splits a number in two"):
        parse_machine(EXPENSE.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("text", "syntax"), [("a: 1\nb:\u00a02\nc: 3", "yaml"), ("a = 1\nb =\u00a02", "toml")]
)
def test_a_no_break_space_is_pointed_out(text, syntax):
    with pytest.raises(InvalidDefinition, match="line 2 has a no-break space"):
        parse_machine(text, syntax)


def test_a_name_that_only_looks_like_a_valid_one_is_pointed_out():
    with pytest.raises(InvalidDefinition, match="other Unicode characters"):
        make([step("go", "a", "paye\u0301")], ["a", "pay\u00e9"])


@pytest.mark.parametrize("form", ["{} =", "[{}", "x = {{y = 1, {}"])
def test_a_deep_dotted_key_is_refused_before_toml_is_parsed(form):
    with pytest.raises(InvalidDefinition, match="32 levels"):
        parse_machine(form.format("a . 'b'.\"c\"." * 30), "toml")


def test_checking_stops_after_a_hundred_faults():
    with pytest.raises(InvalidDefinition, match="not checked, after 100 faults") as raised:
        make([step("go", "a", f"x{number}") for number in range(300)])
    assert len(raised.value.problems) == 101


def test_a_transition_is_hidden_by_the_first_that_has_no_conditions():
    guarded = AB | {"conditions": ["true"]}
    with pytest.raises(InvalidDefinition) as raised:
        make([guarded, AB, AB, guarded, BC])
    assert [problem[:12] for problem in raised.value.problems] == ["transition 3", "transition 4"]
    assert all("transition 2 comes first" in problem for problem in raised.value.problems)
