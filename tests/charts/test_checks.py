import pytest
import support
from support import make, step

from inner_os import InvalidDefinition, load_machine
from inner_os.machine.checks import warnings_about
from inner_os.machine.files import parse_machine

ORDER = support.ORDER.read_text()


def problems(text, syntax="yaml"):
    with pytest.raises(InvalidDefinition) as raised:
        parse_machine(text, syntax)
    return raised.value.problems


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dest: packed}", "dest: pakced}", 'did you mean "packed"'),
        ("source: waiting", "source: shiping/waiting", 'did you mean "'),
        ("source: waiting", "source: open/shipping/waitng", 'mean "open/shipping/waiting"'),
        ("in_state('unpaid')", "in_state('unpayed')", 'did you mean "unpaid"'),
        ("dest: open, set", "dest: [paid, unpaid], set", "cannot be active together"),
        ("dest: open, set", "dest: [paid, closed], set", "cannot be active together"),
        ("{name: sent, final: true}", "{name: sent, finel: true}", 'did you mean "final"'),
        ("[waiting, packed,", "[waiting, waiting, packed,", "given twice"),
        ("[waiting, packed,", "[waiting, lost, packed,", '"open/shipping/lost" is unreachable'),
        ("[waiting, packed,", "[waiting, a/b, packed,", "cannot name a state"),
        ("[waiting, packed,", "[waiting, {name: h, history: depe}, packed,", 'mean "deep"'),
        ("[waiting, packed,", "[waiting, {name: h, history: deep, default: paid}, packed,", "paid"),
        ("done: true, dest: closed", "done: true, dest: closed, approval: true", "need approval"),
        ("{source: open, done", "{source: draft, done", '"draft" is never done'),
        ("settle, source: paid", "settle, source: refunded", "is final"),
        ("source: waiting, dest: packed}", "source: packed, dest: waiting}", '"back: true"'),
    ],
)
def test_a_fault_is_given_with_its_line(old, new, message):
    assert old in ORDER
    found = problems(ORDER.replace(old, new))
    wanted = f"line {line_of(ORDER, old)}: "
    assert any(each.startswith(wanted) and message in each for each in found), found


def test_a_name_that_two_states_end_with_must_be_given_more_fully():
    twice = ORDER.replace("unpaid", "waiting")
    assert (
        'the state "waiting" is ambiguous: "open/payment/waiting" or "open/shipping/waiting"'
        in problems(twice)[0]
    )
    clear = ORDER.replace("[unpaid", "[waiting").replace(
        "source: waiting", "source: shipping/waiting"
    )
    machine = parse_machine(clear.replace("unpaid", "payment/waiting"))
    assert machine.by_trigger["pay"].keys() == {"open/payment/waiting"}


def test_a_loop_of_automatic_transitions_needs_a_condition_that_could_end_it():
    def looping(*more, **last):
        steps = [step("go", "a", "b"), *more, {"source": "b", "dest": "c"}]
        return make([*steps, {"source": "c", "dest": "b", **last}], data={"n": 0})

    with pytest.raises(
        InvalidDefinition, match=r'loop through "[bc]" and "[bc]", and no condition'
    ):
        looping()
    assert looping(conditions=["data.n < 3"]).chart
    assert looping({"source": "c", "dest": "a", "conditions": ["data.n > 3"]}).chart


def test_a_loop_through_a_parents_first_state_is_found():
    states = ["a", {"name": "p", "children": ["x", {"name": "y", "final": True}]}]
    steps = [{"source": "x", "dest": "y"}, {"source": "p", "dest": "p", "done": True}]
    with pytest.raises(InvalidDefinition, match="no condition can end"):
        make([step("go", "a", "p"), *steps], states)


def test_a_loop_in_many_regions_is_one_fault_and_a_long_way_is_no_loop():
    both = [{"name": f"r{n}", "children": [f"x{n}", f"y{n}"]} for n in range(60)]
    steps = [{"source": f"{a}{n}", "dest": f"{b}{n}"} for n in range(60) for a, b in ("xy", "yx")]
    with pytest.raises(InvalidDefinition) as raised:
        make([step("go", "a", "p"), *steps], ["a", {"name": "p", "parallel": both}])
    assert len(raised.value.problems) == 1
    states = [f"s{n}" for n in range(121)]
    steps = [{"source": f"s{n}", "dest": f"s{n + 1}"} for n in range(1, 120)]
    with pytest.raises(InvalidDefinition, match="go on past 100 steps"):
        make([step("go", "s0", "s1"), *steps], states)


REGIONS = {
    "name": "p",
    "parallel": [{"name": "r", "children": ["x"]}, {"name": "s", "children": ["y"]}],
}


@pytest.mark.parametrize(
    ("first", "gated", "warning"),
    [
        (step("end", "x", "c"), "p", "is taken instead, with no approval"),
        (step("end", "x", "c"), "y", "is taken instead, with no approval"),
        ({"source": "x", "dest": "c"}, "y", "is taken instead, with no approval"),
        ({"source": "x", "dest": "c", "conditions": ["day.year < 2020"]}, "y", "backdate"),
        (step("end", "x", "c", conditions=["actor == 'bo'"]), "y", None),
    ],
)
def test_an_approval_that_another_transition_gets_round_is_warned_of(first, gated, warning):
    steps = [step("go", "a", "p"), first, step("end", gated, "c", approval=True)]
    found = warnings_about(make(steps, ["a", REGIONS, "c"]))
    assert [warning in each for each in found] == [True] * bool(warning)


@pytest.mark.parametrize("encoding", ["windows-1251", "Shift_JIS", "utf-16"])
def test_scxml_is_read_in_the_encoding_that_it_declares(encoding, tmp_path):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + scxml('<state id="заказ"/>')
    (tmp_path / "m.scxml").write_bytes(text.encode(encoding))
    assert load_machine(tmp_path / "m.scxml").states == ("заказ",)


def nested(levels, syntax):
    if syntax == "scxml":
        opening = "".join(f'<state id="s{n}">' for n in range(levels))
        return f'<scxml name="m">{opening}<transition event="go"/>{"</state>" * levels}</scxml>'
    opening = "".join(f'{{"name": "s{n}", "children": [' for n in range(levels - 1))
    rest = '"initial": "s0", "transitions": [{"trigger": "go", "source": "s0", "dest": "s0"}]'
    return f'{{"name": "m", "states": [{opening}"leaf"{"]}" * (levels - 1)}], {rest}}}'


@pytest.mark.parametrize("syntax", ["yaml", "json", "scxml"])
def test_states_nest_32_deep_and_no_deeper(syntax, journal):
    journal.define(parse_machine(nested(32, syntax), syntax))
    assert journal.submit("m/1", "go").active[0].count("/") == 31
    assert "limit of 32 levels" in problems(nested(33, syntax), syntax)[0]
    assert "nested" in problems(nested(5000, syntax), syntax)[0]


def test_a_flat_machine_keeps_names_that_look_like_paths(journal):
    journal.define(make([step("go", "n/a", "this + that")], ["n/a", "this + that"]))
    outcome = journal.submit("m/1", "go")
    assert outcome.active == journal.state("m/1").active == ["this + that"]
    assert journal.counts("m") == {"this + that": 1}


def test_comparing_state_with_a_name_is_warned_of():
    machine = parse_machine(ORDER.replace("in_state('unpaid')", "state == 'unpaid'"))
    assert ["use in_state" in each for each in warnings_about(machine)] == [True]


def scxml(inside, root=""):
    return f'<scxml xmlns="http://www.w3.org/2005/07/scxml" {root}>\n{inside}\n</scxml>'


@pytest.mark.parametrize(
    ("inside", "named"),
    [
        ('<datamodel/><state id="a"/>', "<datamodel>"),
        ('<state id="a"><onentry/></state>', "<onentry>"),
        ('<state id="a"><invoke src="x"/></state>', "<invoke>"),
        ('<state id="a"><transition event="t" cond="x" target="a"/></state>', '"cond"'),
        ('<state id="a"><transition event="t"><raise event="u"/></transition></state>', "<raise>"),
        ('<state id="a"><transition event="*" target="a"/></state>', '"*"'),
        ('<state id="a"><transition event="t" type="internal"/></state>', '"internal"'),
        ('<state id="apple"><transition event="t" target="aple"/></state>', 'mean "apple"'),
        ("<state/>", '"id"'),
        ('<state id="a">hello</state>', "stray text"),
        ('<state id="a"></stat>', "not valid XML"),
    ],
)
def test_what_scxml_has_beside_structure_is_refused_by_name(inside, named):
    (problem,) = problems(scxml(inside, 'name="m"'), "scxml")
    assert problem.startswith("line 2: ") and named in problem


@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "secret.txt"'])
def test_scxml_may_declare_no_entity(entity):
    text = f"<!DOCTYPE scxml [<!ENTITY x {entity}>]>" + scxml('<state id="a">&x;</state>')
    assert "entities are not allowed" in problems(text, "scxml")[0]


def test_scxml_is_named_by_its_file_and_only_warned_of_what_is_never_used(cli, tmp_path):
    steps = '<transition event="t" target="b"/><transition event="t" target="a"/>'
    inside = f'<state id="a">{steps}</state><state id="b"/><state id="c"/>'
    (tmp_path / "door.scxml").write_text(scxml(inside))
    (tmp_path / "other.scxml").write_text(scxml(inside, 'name="gate"'))
    checked = cli("check", "door.scxml")
    assert checked.code == 0 and "hides it" in checked.out and '"c" is unreachable' in checked.out
    for file, name in (("door.scxml", "door"), ("other.scxml", "gate")):
        assert cli("define", file).code == 0
        assert cli("submit", f"{name}/1", "t", "--json").json["active"] == ["b"]
