"""Which row each node of a chart is in, and so how Graphviz is told of each edge.

Graphviz joins only nodes, and can cut a line off at the side of a box. Left to choose the rows, it
puts a box beside the states that lead to it, with their labels on the part that is cut off.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from inner_os.machine.charts.tree import ROOT
from inner_os.machine.diagrams.drawing import Drawing


class Span(NamedTuple):
    """A line down so many `rows`, between nodes that are not boxes. It is cut off at `boxes`."""

    upper: str
    lower: str
    rows: int = 1
    points_up: bool = False
    boxes: tuple[str, str] = ("", "")

    def settings(self) -> list[str]:
        """As DOT attributes."""
        ends = zip(("ltail", "lhead"), self.boxes, strict=True)
        cuts = [f"{end}=cluster_{box}" for end, box in ends if box]
        return [f"minlen={self.rows}"] * (self.rows > 1) + ["dir=back"] * self.points_up + cuts


def spans(drawing: Drawing) -> list[Span]:
    """One for each edge."""
    if not drawing.tree.is_nested:
        return [Span(edge.tail, edge.head) for edge in drawing.edges]
    neighbours: dict[str, list[str]] = {name: [] for name in drawing.nodes}
    for edge in drawing.edges:
        # The two nodes of one box that its ends are or lie in.
        pairs = zip(_line(drawing, edge.tail), _line(drawing, edge.head), strict=False)
        one, other = next(((a, b) for a, b in pairs if a != b), edge[:2])
        neighbours[one].append(other)
        neighbours[other].append(one)
    # The highest and the lowest node in each box. Any other node is its own.
    top, bottom = ({name: name for name in drawing.nodes} for _ in range(2))

    def stack(box: str) -> dict[str, int]:
        """Each child goes wholly under the earlier ones that it is joined to."""
        rows: dict[str, int] = {}
        for name in sorted(drawing.inside[box], key=lambda each: drawing.nodes[each].place):
            above = (bottom[each] for each in neighbours[name])
            first = max((rows[each] + 1 for each in above if each in rows), default=0)
            own = stack(name) if name in drawing.inside else {name: 0}
            rows |= {each: first + row for each, row in own.items()}
        top[box], bottom[box] = min(rows, key=rows.__getitem__), max(rows, key=rows.__getitem__)
        return rows

    row, found = stack(ROOT), []
    for tail, head, *_ in drawing.edges:
        points_up = row[top[head]] < row[top[tail]]
        upper, lower = (head, tail) if points_up else (tail, head)
        boxes = upper * (upper in drawing.inside), lower * (lower in drawing.inside)
        upper, lower = bottom[upper], top[lower]
        found.append(Span(upper, lower, row[lower] - row[upper], points_up, boxes))
    return found


def crossings(drawing: Drawing) -> Counter[str]:
    """How many edges enter or leave each region."""
    found: Counter[str] = Counter()
    for tail, head, *_ in drawing.edges:
        crossed = {*_line(drawing, tail)} ^ {*_line(drawing, head)}
        found.update(name for name in crossed if drawing.nodes[name].region)
    return found


def _line(drawing: Drawing, name: str) -> list[str]:
    """The boxes around a node, outermost first, and then the node."""
    return [*_line(drawing, drawing.nodes[name].within), name] if name else []
