from xml.etree import ElementTree

from support import EXPENSE, make, step

from inner_os import load_machine
from inner_os.machine import to_svg


def groups(svg, kind):
    found = ElementTree.fromstring(svg).findall(f"{{*}}g[@class='{kind}']")
    return {group.find("{*}title").text: group for group in found}


def texts(group):
    return [node.text for node in group.findall(".//{*}text")]


def test_states_are_drawn_apart_with_the_current_and_the_final_ones_marked():
    machine = load_machine(EXPENSE)
    states = groups(to_svg(machine, current="submitted"), "state")
    assert list(states) == list(machine.states)
    assert [name for name, g in states.items() if g.get("aria-current")] == ["submitted"]
    assert {name for name, g in states.items() if len(g.findall("{*}rect")) == 2} == machine.final
    corners = {(g.find("{*}rect").get("x"), g.find("{*}rect").get("y")) for g in states.values()}
    assert len(corners) == len(states)


def test_an_arrow_shows_how_often_it_was_taken():
    machine = make([step("go", "a", "b"), step("stay", "b", "b")], ["a", "b"])
    arrows = groups(to_svg(machine, taken={("a", "b"): 1234, ("gone", "b"): 5}), "transition")
    assert {title: texts(group) for title, group in arrows.items()} == {
        "a to b: go (taken: 1,234)": ["go", "1,234"],
        "b to b: stay (taken: 0)": ["stay"],
    }


def test_names_stay_text():
    names = ["<script>x</script>", '"&amp;\\N', "状態 ]]>"]
    svg = to_svg(make([step(names[2], *names[:2]), step(names[0], *names[1:])], names))
    assert [texts(group) for group in groups(svg, "state").values()] == [[n] for n in names]
    assert svg.isascii() and "<script" not in svg


def test_a_machine_in_which_every_state_leads_to_every_other_is_drawn():
    names = [f"state {number}" for number in range(20)]
    svg = to_svg(make([step(f"to {name}", "*", name) for name in names], names))
    assert len(groups(svg, "transition")) == 400


def test_the_command_needs_no_program_on_the_path(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "draft" in groups(cli("diagram", EXPENSE, "--format", "svg").out, "state")
