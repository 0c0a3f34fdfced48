import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from support import BOOKING, EXPENSE, ORDER, make, step

from inner_os import load_machine
from inner_os.machine import to_dot, to_mermaid, to_svg

HOSTILE = ['a"; x -> y [', "<b>&amp;</b> \\N", "c --> d: #1; %% direction LR"]


def hostile():
    return make([step(HOSTILE[2], *HOSTILE[:2]), step(HOSTILE[0], *HOSTILE[1:])], HOSTILE)


def test_mermaid_shows_ends_conditions_approvals_and_steps_back():
    lines = [line.strip() for line in to_mermaid(load_machine(EXPENSE)).splitlines()]
    assert {"[*] --> s0", "s3 --> [*]", "s1 --> s0: withdraw (back)"} <= set(lines)
    assert "s1 --> s2: accept #91;data.amount #60;= 100#93;<br>accept (needs approval)" in lines


def test_names_cannot_add_mermaid_syntax():
    text = to_mermaid(hostile())
    assert (text.count("-->"), text.count('"')) == (3, 6)
    assert not any(mark in text for mark in ("<b>", "%%", "direction LR"))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_as_they_are():
    svg = subprocess.run(["dot", "-Tsvg"], input=to_dot(hostile()).encode(), capture_output=True)
    texts = [node.text for node in ElementTree.fromstring(svg.stdout).findall(".//{*}text")]
    assert sorted(texts) == sorted([*HOSTILE, HOSTILE[0], HOSTILE[2]])


def lines_of(text):
    return [line.strip() for line in text.splitlines()]


def player():
    playing = {"name": "playing", "children": ["slow", "fast", {"name": "h", "history": "shallow"}]}
    last = {"name": "last", "history": "deep", "default": "idle"}
    regions = [{"name": "net", "children": ["down", "up"]}, "lamp"]
    states = [
        "off",
        {"name": "on", "initial": "slow", "children": ["idle", playing, last]},
        {"name": "update", "parallel": regions},
    ]
    steps = [
        step("boot", "off", "on"),
        step("resume", "off", "last"),
        step("play", "idle", "h"),
        step("faster", "slow", "fast"),
        step("reset", "on", "on"),
        step("tick", "update", None),
        step("fetch", "idle", "update"),
        step("hurry", "on", ["up", "lamp"], approval=True),
    ]
    return make(steps, states)


def test_mermaid_has_a_box_for_each_parent_and_a_part_for_each_region():
    assert lines_of(to_mermaid(load_machine(ORDER)))[9:] == [
        "s1 --> s11: #91;done#93; (automatic)",
        "s11 --> [*]",
        "s12 --> [*]",
        'state "draft" as s0',
        'state "open" as s1 {',
        'state "payment" as s2 {',
        "[*] --> s3",
        'state "unpaid" as s3',
        'state "paid" as s4',
        'state "settled" as s5',
        "s5 --> [*]",
        'state "refunded" as s6',
        "s6 --> [*]",
        "}",
        "--",
        'state "shipping" as s7 {',
        "[*] --> s8",
        'state "waiting" as s8',
        'state "packed" as s9',
        'state "sent" as s10',
        "s10 --> [*]",
        "}",
        "}",
        'state "closed" as s11',
        'state "cancelled" as s12',
    ]


def test_mermaid_shows_history_forks_and_loops_on_parents():
    lines = lines_of(to_mermaid(player()))
    assert {'state "H" as s11', 'state "H#42;" as s12', "s0 --> s12: resume", "s12 --> s2"} <= {
        *lines
    }
    # Mermaid takes a point for a state unless it is declared before it is named.
    assert lines[1:4] == [f"state j{number} <<fork>>" for number in (17, 18, 19)]
    assert [line for line in lines[4:] if "j1" in line] == [
        "s1 --> j17: reset",
        "j17 --> s1",
        "s6 --> j18: tick (stays)",
        "j18 --> s6",
        "s1 --> j19: hurry (needs approval)",
        "j19 --> s9",
        "j19 --> s10",
    ]
    assert lines[lines.index('state "on" as s1 {') + 1] == "[*] --> s4"


def drawn_by_dot(machine, form):
    ran = subprocess.run(["dot", form], input=to_dot(machine), capture_output=True, text=True)
    assert ran.stderr == ""
    return ran.stdout


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_puts_states_in_their_boxes_and_ends_arrows_at_them():
    graph = json.loads(drawn_by_dot(player(), "-Tjson0"))
    label = {each["_gvid"]: each["label"] for each in graph["objects"]}
    boxes = {each["name"]: each for each in graph["objects"] if "nodes" in each}
    assert {box["label"]: {label[n] for n in box["nodes"]} - {""} for box in boxes.values()} == {
        "on": {"idle", "slow", "fast", "H", "H*"},
        "playing": {"slow", "fast", "H"},
        "update": {"down", "up", "lamp"},
        "net": {"down", "up"},
    }
    assert [box["label"] for box in boxes.values() if "dashed" in box["style"]] == ["net"]
    edges = {edge.get("label"): edge for edge in graph["edges"]}
    assert boxes[edges["boot"]["lhead"]]["label"] == "on"
    hurry = edges["hurry (needs approval)"]
    assert (boxes[hurry["ltail"]]["label"], hurry["penwidth"]) == ("on", "2")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_the_name_of_a_parent_stays_text():
    names = ['a" { x -> y', "} <i> \\N %% direction LR"]
    machine = make(
        [step("go", "b", "b")],
        [{"name": names[0], "children": [{"name": names[1], "children": ["b"]}]}],
        initial="b",
    )
    svg = ElementTree.fromstring(drawn_by_dot(machine, "-Tsvg"))
    assert sorted(node.text for node in svg.findall(".//{*}text")) == sorted([*names, "b", "go"])
    text = to_mermaid(machine)
    assert [text.count(mark) for mark in ('"', "{", "}", "<", "%", "direction LR")] == [
        6,
        2,
        2,
        0,
        0,
        0,
    ]


def test_every_format_labels_timers_and_sends():
    booking = load_machine(BOOKING)
    mermaid, dot = to_mermaid(booking), to_dot(booking)
    assert "s1 --> s3: lapse (after 30m)<br>/ send release to show\n" in mermaid
    assert "s2 --> s2: remind (due data.starts - days(1))\n" in mermaid
    assert 'label="hold\\n/ send take to show"' in dot
    drawn = {each.strip() for each in ElementTree.fromstring(to_svg(booking)).itertext()}
    assert {"lapse (after 30m)", "/ send release to show", "/ send take to show"} <= drawn


def test_a_send_to_no_known_machine_is_labelled_with_its_expression():
    sends = [{"to": "data.next", "trigger": "go"}, {"to": "'m/2'", "trigger": "go"}]
    machine = make([step("go", "a", "b", send=sends)], ["a", "b"], data={"next": ""})
    assert "go<br>/ send go to data.next, go to m\n" in to_mermaid(machine)
