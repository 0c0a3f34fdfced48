"""Where boxes and the lines between them go. Graphviz decides, and is given only sizes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from threading import Lock
from typing import NamedTuple

Point = tuple[float, float]
Size = tuple[float, float]

_POINTS_PER_INCH = 72
# Past this many lines, curves and a thorough search take minutes.
_MOST_CURVES = 300
# Graphviz keeps its work in global variables.
_GRAPHVIZ = Lock()


class Link(NamedTuple):
    source: str
    dest: str
    label: Size
    # The heavier, the shorter and straighter.
    weight: int


class Route(NamedTuple):
    """`curve` is a cubic Bezier spline that stops short of the arrow's `tip`."""

    curve: list[Point]
    tip: Point
    label: Point


class Layout(NamedTuple):
    """In points from the top left. Boxes and labels are given by their centres."""

    size: Size
    boxes: dict[str, Point]
    routes: list[Route]


def lay_out(boxes: Mapping[str, Size], links: Sequence[Link]) -> Layout:
    """From top to bottom, the first box first. Names must be plain words, and pairs distinct."""
    from pygraphviz import AGraph

    with _GRAPHVIZ:
        graph = AGraph(string=f"digraph {{{';'.join(_statements(boxes, links))}}}")
        try:
            graph.layout("dot")
            left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

            def point(text: str) -> Point:
                x, y = text.split(",")[-2:]
                return float(x) - left, top - float(y)

            routes = []
            for link in links:
                placed = graph.get_edge(link.source, link.dest).attr
                tip, *curve = map(point, placed["pos"].split())
                label = point(placed["lp"]) if placed.get("lp") else _middle(curve)
                routes.append(Route(curve, tip, label))
            centres = {name: point(graph.get_node(name).attr["pos"]) for name in boxes}
        finally:
            graph.close()
    return Layout((right - left, top - bottom), centres, routes)


def _middle(curve: list[Point]) -> Point:
    return (curve[0][0] + curve[-1][0]) / 2, (curve[0][1] + curve[-1][1]) / 2


def _statements(boxes: Mapping[str, Size], links: Sequence[Link]) -> Iterator[str]:
    crowded = len(links) > _MOST_CURVES
    yield "nodesep=0.22; ranksep=0.3"
    if crowded:
        yield "splines=line; ranksep=0.8; nslimit=0.2; nslimit1=1; mclimit=0.1"
    yield 'node [shape=box, fixedsize=true, label=""]; edge [arrowsize=0.8]'
    for name, (width, height) in boxes.items():
        yield f"{name} [width={width / _POINTS_PER_INCH:f}, height={height / _POINTS_PER_INCH:f}]"
    for source, dest, (width, height), weight in links:
        # An empty table keeps room for the label, whatever fonts this computer has.
        cell = f'<td fixedsize="true" width="{width:.0f}" height="{height:.0f}"></td>'
        room = f', label=<<table border="0" cellspacing="0"><tr>{cell}</tr></table>>'
        yield f"{source} -> {dest} [weight={weight}{room if height and not crowded else ''}]"
