"""A machine as Mermaid or Graphviz DOT text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from inner_os.machine.charts.tree import ROOT
from inner_os.machine.diagrams.drawing import Drawing
from inner_os.machine.diagrams.rows import crossings, spans
from inner_os.machine.model import Machine

_DOT_SHAPES = {
    "start": 'shape=point, width=0.15, label=""',
    "junction": 'shape=point, width=0.08, label=""',
}


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _mermaid_text(text: str) -> str:
    # Mermaid also takes a line that holds "direction LR" for an instruction.
    risky = r"[^\w \n.,()=!?'+/-]|(?<=direction) |(?<![^\W_])_|_(?![^\W_])"
    return re.sub(risky, lambda found: f"#{ord(found[0])};", text).replace("\n", "<br>")


def _mermaid_states(drawing: Drawing, box: str, crossed: Counter[str]) -> Iterator[str]:
    # Mermaid 11 can fail on an arrow to a parallel state whose first region has no way in or out.
    inside = sorted(drawing.inside[box], key=lambda name: not crossed[name])
    for name in inside:
        node = drawing.nodes[name]
        if node.region and name != inside[0]:
            yield "--"
        if node.kind == "box":
            yield f'state "{_mermaid_text(node.label)}" as {name} {{'
            # A state lies in the last box that names it, so an arrow to one further in goes first.
            yield from _indented(_mermaid_starts(drawing, name))
            yield from _indented(_mermaid_states(drawing, name, crossed))
            yield "}"
        elif node.kind == "junction":
            yield from [name] * bool(box)
        elif node.kind != "start":
            yield f'state "{_mermaid_text(node.label)}" as {name}'
        if node.final and box:
            yield f"{name} --> [*]"


def _mermaid_starts(drawing: Drawing, box: str) -> list[str]:
    return [f"[*] --> {edge.head}" for edge in drawing.edges if edge.tail == f"start{box}"]


def to_mermaid(machine: Machine) -> str:
    drawing = Drawing(machine)
    nodes, arrows = drawing.nodes, _mermaid_starts(drawing, ROOT)
    for tail, head, _, label in drawing.edges:
        if nodes[tail].kind != "start":
            arrows.append(f"{tail} --> {head}" + f": {_mermaid_text(label)}" * bool(label))
    arrows += (f"{name} --> [*]" for name in drawing.inside[ROOT] if nodes[name].final)
    states = list(_mermaid_states(drawing, ROOT, crossings(drawing)))
    forks = [f"state {name} <<fork>>" for name in nodes if nodes[name].kind == "junction"]
    # Mermaid 11 can also fail on boxes that are declared before the arrows between them.
    lines = forks + arrows + states if drawing.tree.is_nested else states + arrows
    return "\n".join(["stateDiagram-v2", *_indented(lines), ""])


def _dot_text(text: str) -> str:
    for old, new in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(old, new)
    return f'"{text}"'


def _dot_nodes(drawing: Drawing, box: str) -> Iterator[str]:
    for name in drawing.inside[box]:
        node = drawing.nodes[name]
        label = f"label={_dot_text(node.label)}"
        style = 'style="rounded,dashed"' if node.region else "style=rounded"
        if node.kind == "box":
            yield f"subgraph cluster_{name} {{"
            yield from _indented([f"graph [{label}, {style}];", *_dot_nodes(drawing, name)])
            yield "}"
        else:
            marks = ", shape=circle, margin=0, width=0.35" * (node.kind == "history")
            marks += f", {style}" * node.region + ", peripheries=2" * node.final
            yield f"{name} [{_DOT_SHAPES.get(node.kind, label + marks)}];"


def _dot_lines(drawing: Drawing) -> Iterator[str]:
    if drawing.tree.is_nested:
        yield 'graph [compound=true, fontname="Helvetica", labeljust=l];'
    yield 'node [shape=box, style=rounded, fontname="Helvetica"];'
    yield 'edge [fontname="Helvetica", fontsize=10];'
    yield from _dot_nodes(drawing, ROOT)
    for (_, _, arrow, label), span in zip(drawing.edges, spans(drawing), strict=True):
        marks = [f"label={_dot_text(label)}"] * bool(label) + span.settings()
        if arrow:
            marks += ["style=dashed"] * arrow.back + ["penwidth=2"] * arrow.needs_approval
        yield f"{span.upper} -> {span.lower}" + f" [{', '.join(marks)}]" * bool(marks) + ";"


def to_dot(machine: Machine) -> str:
    body = _indented(_dot_lines(Drawing(machine)))
    return "\n".join([f"digraph {_dot_text(machine.name)} {{", *body, "}\n"])
