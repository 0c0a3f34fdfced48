import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from support import EXPENSE, make, step

from inner_os import load_machine
from inner_os.machine import to_dot, to_mermaid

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
