import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from support import EXPENSE, ORDER, make, step

from inner_os import BadInput, load_machine
from inner_os.machine import to_svg
from inner_os.machine.diagrams.graphviz import run_dot
from inner_os.machine.diagrams.layout import Link, lay_out
from inner_os.machine.diagrams.svg import main_paths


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


def sides(group):
    x, y, width, height = (
        float(group.find("{*}rect").get(k)) for k in ("x", "y", "width", "height")
    )
    return x, y, x + width, y + height


def lies_in(inner, outer):
    a, b = sides(inner), sides(outer)
    return b[0] < a[0] and b[1] < a[1] and a[2] < b[2] and a[3] < b[3]


def tips(group):
    return [
        tuple(map(float, p.get("points").split()[0].split(",")))
        for p in group.findall(".//{*}polygon")
    ]


def test_a_state_lies_in_the_boxes_of_its_parents_and_all_active_ones_are_marked():
    machine = load_machine(ORDER)
    states = groups(to_svg(machine, current="open/payment/paid + open/shipping/sent"), "state")
    assert {name: texts(g) for name, g in states.items()} == {
        name: [name.split("/")[-1]] for name in machine.states
    }
    for name, group in states.items():
        around = {other for other in states if lies_in(group, states[other])}
        assert around == {other for other in states if name.startswith(f"{other}/")}

    def marked(test):
        return {name.split("/")[-1] for name, group in states.items() if test(group)}

    assert marked(lambda g: g.get("aria-current")) == {
        "open",
        "payment",
        "paid",
        "shipping",
        "sent",
    }
    assert marked(lambda g: g.find("{*}rect").get("stroke-dasharray")) == {"payment", "shipping"}
    finals = {"settled", "refunded", "sent", "closed", "cancelled"}
    assert marked(lambda g: len(g.findall("{*}rect")) == 2) == finals


def test_arrows_end_at_parents_histories_and_each_of_several_destinations():
    one = {"name": "x", "children": ["x1", "x2", {"name": "h", "history": "deep"}]}
    states = ["a", {"name": "<p>", "parallel": [one, {"name": "y", "children": ["y1", "y2"]}]}]
    steps = [step("in", "a", "<p>"), step("out", "<p>", "a"), step("both", "a", ["x2", "y2"])]
    steps += [step("back", "a", "h"), step("again", "<p>", "<p>")]
    svg = to_svg(make(steps, states), taken={("a", "<p>/x/x2 + <p>/y/y2"): 3})
    boxes, arrows = groups(svg, "state"), groups(svg, "transition")

    def touched(x, y):
        def within(group, more):
            left, top, right, bottom = sides(group)
            return left - more < x < right + more and top - more < y < bottom + more

        return [texts(g)[0] for g in boxes.values() if within(g, 3) and not within(g, -6)]

    assert {title: [touched(*tip) for tip in tips(g)] for title, g in arrows.items()} == {
        "a to <p>: in (taken: 0)": [["<p>"]],
        "<p> to a: out (taken: 0)": [["a"]],
        "a to <p>/x/x2 + <p>/y/y2: both (taken: 3)": [[], ["x2"], ["y2"]],
        "a to <p>/x/h: back (taken: 0)": [["H*"]],
        "<p> to <p>: again (taken: 0)": [[], ["<p>"]],
    }


def test_a_chart_of_32_levels_is_drawn():
    states = ["x", "y"]
    for level in range(31):
        states = [{"name": f"l{level}", "children": states}]
    drawn = groups(to_svg(make([step("go", "x", "y")], states, initial="l30")), "state")
    *parents, x, y = drawn.values()
    assert len(parents) == 31 and all(map(lies_in, [*parents[1:], x], parents))
    assert lies_in(y, parents[-1])


def test_the_main_paths_of_a_chart_reach_every_visited_state_in_a_parent():
    names = [f"s{number}" for number in range(8)]
    steps = [step("in", "a", "p"), *(step(name, names, name) for name in names)]
    machine = make(steps, ["a", {"name": "p", "children": names}])
    busy = {(f"p/{a}", f"p/{b}"): 10 for a in names[:5] for b in names[:4]}
    svg, covered = main_paths(machine, busy | {("a", "p"): 1, ("p/s0", "p/s7"): 2})
    assert covered == 203 and "p/s0 to p/s7: s7 (taken: 2)" in groups(svg, "transition")


def test_a_machine_in_which_every_state_leads_to_every_other_is_drawn():
    names = [f"state {number}" for number in range(20)]
    svg = to_svg(make([step(f"to {name}", "*", name) for name in names], names))
    assert len(groups(svg, "transition")) == 400


def test_the_command_needs_no_program_on_the_path(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "draft" in groups(cli("diagram", EXPENSE, "--format", "svg").out, "state")


@pytest.mark.parametrize("label", [(40, 14), (200, 180)])
def test_a_label_gets_the_room_that_it_asks_for(label):
    layout = lay_out({"a": (10, 10), "b": (10, 10)}, [Link("a", "b", label, 1)])
    line, (centre, _) = layout.routes[0].tip[0], layout.routes[0].label
    assert 2 * (centre - line) == pytest.approx(label[0], abs=1)
    assert label[1] < layout.boxes["b"][1] - layout.boxes["a"][1] < label[1] + 35


def test_a_machine_of_200_states_is_drawn():
    names = [f"state {number}" for number in range(200)]
    svg = to_svg(make([step("next", *names[at : at + 2]) for at in range(199)], names))
    tops = [float(group.find("{*}rect").get("y")) for group in groups(svg, "state").values()]
    assert len(tops) == 200 and tops == sorted(set(tops))


def test_threads_draw_at_once():
    machine = load_machine(EXPENSE)
    alone = to_svg(machine)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(to_svg, [machine] * 64)) == {alone}


def test_a_failure_is_explained_and_spoils_no_later_picture():
    before = run_dot("digraph {a -> b}")
    with pytest.raises(BadInput, match="use the format mermaid or dot"):
        run_dot("digraph {a ->")
    assert run_dot("digraph {a -> b}") == before


FORKING = """
import os, signal, sys
import wasmtime
from inner_os import load_machine
from inner_os.machine import to_svg

machine = load_machine(sys.argv[1])
{before}
if not os.fork():
    signal.alarm(60)
    print(to_svg(machine), end="", flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.parametrize(
    "before",
    ["to_svg(machine)", "wasmtime.Module(wasmtime.Engine(), '(module (func) (func))')"],
    ids=["the parent drew", "the parent started wasmtime's threads"],
)
def test_a_forked_child_draws(before):
    command = [sys.executable, "-c", FORKING.format(before=before), EXPENSE]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ran.stdout == to_svg(load_machine(EXPENSE))
