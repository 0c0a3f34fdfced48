"""A machine as Mermaid or Graphviz DOT text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from inner_os.machine.model import NEXT_STATE, Machine, Transition


class _Arrow(NamedTuple):
    source: str
    dest: str
    label: str
    back: bool
    needs_approval: bool


class _Graph(NamedTuple):
    # Nodes get names of our own, so that a state's name is only ever a label.
    nodes: dict[str, str]
    initial: str
    final: list[str]
    arrows: list[_Arrow]


def _graph(machine: Machine) -> _Graph:
    if machine.states_from:
        nodes = {"s0": f"a state in {machine.states_from}", "s1": "the next one"}
        arrows = [
            _arrow(machine, step, "s0", "s1" if step.dest == NEXT_STATE else "s0", back=False)
            for step in machine.transitions
        ]
        return _Graph(nodes, "s0", [], _merged(arrows))
    rank = machine.rank
    node = {state: f"s{number}" for state, number in rank.items()}
    arrows = [
        _arrow(
            machine, step, node[source], node[dest], back=step.back and rank[dest] < rank[source]
        )
        for step in machine.transitions
        for source in step.sources
        for dest in [step.target(source)]
    ]
    final = [node[state] for state in machine.states if state in machine.final]
    return _Graph({v: k for k, v in node.items()}, node[machine.initial], final, _merged(arrows))


def _arrow(machine: Machine, step: Transition, source: str, dest: str, *, back: bool) -> _Arrow:
    conditions = machine.spec_of(step).tests()
    label = step.trigger + (f" [{', '.join(conditions)}]" if conditions else "")
    marks = {
        "creates": step.creates,
        "needs approval": step.approval,
        "back, on a later day" if machine.per_day else "back": back,
    }
    if marked := [mark for mark, applies in marks.items() if applies]:
        label += f" ({', '.join(marked)})"
    return _Arrow(source, dest, " ".join(label.split()), back, step.approval is not None)


def _merged(arrows: list[_Arrow]) -> list[_Arrow]:
    """One arrow for each pair of states. Mermaid would draw only the last of several loops."""
    merged: dict[tuple[str, str], _Arrow] = {}
    for arrow in arrows:
        if earlier := merged.get(arrow[:2]):
            needs_approval = earlier.needs_approval or arrow.needs_approval
            label = f"{earlier.label}\n{arrow.label}"
            arrow = arrow._replace(label=label, needs_approval=needs_approval)
        merged[arrow[:2]] = arrow
    return list(merged.values())


def _mermaid_text(text: str) -> str:
    # Mermaid also takes a line that holds "direction LR" for an instruction.
    risky = r"[^\w \n.,()=!?'+/-]|(?<=direction) |(?<![^\W_])_|_(?![^\W_])"
    return re.sub(risky, lambda found: f"#{ord(found[0])};", text).replace("\n", "<br>")


def _mermaid_lines(graph: _Graph) -> Iterator[str]:
    for node, state in graph.nodes.items():
        yield f'state "{_mermaid_text(state)}" as {node}'
    yield f"[*] --> {graph.initial}"
    for arrow in graph.arrows:
        yield f"{arrow.source} --> {arrow.dest}: {_mermaid_text(arrow.label)}"
    for node in graph.final:
        yield f"{node} --> [*]"


def to_mermaid(machine: Machine) -> str:
    return "\n    ".join(["stateDiagram-v2", *_mermaid_lines(_graph(machine))]) + "\n"


def _dot_text(text: str) -> str:
    for old, new in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(old, new)
    return f'"{text}"'


def _dot_lines(graph: _Graph) -> Iterator[str]:
    yield 'node [shape=box, style=rounded, fontname="Helvetica"]'
    yield 'edge [fontname="Helvetica", fontsize=10]'
    yield 'start [shape=point, width=0.15, label=""]'
    for node, state in graph.nodes.items():
        yield f"{node} [label={_dot_text(state)}{', peripheries=2' if node in graph.final else ''}]"
    yield f"start -> {graph.initial}"
    for arrow in graph.arrows:
        style = ", style=dashed" * arrow.back + ", penwidth=2" * arrow.needs_approval
        yield f"{arrow.source} -> {arrow.dest} [label={_dot_text(arrow.label)}{style}]"


def to_dot(machine: Machine) -> str:
    body = "".join(f"    {line};\n" for line in _dot_lines(_graph(machine)))
    return f"digraph {_dot_text(machine.name)} {{\n{body}}}\n"
