"""Where boxes and the lines between them go. Graphviz decides, and is given only sizes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

Point = tuple[float, float]
Size = tuple[float, float]

_POINTS_PER_INCH = 72
# Past this many lines, curves and a thorough search take minutes.
_MOST_CURVES = 300
# What Graphviz allows for a letter of one-point Courier. It looks at no font on this computer.
_LETTER_WIDTH, _LETTER_HEIGHT = 0.6, 1.2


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
    from inner_os.machine.diagrams.graphviz import run_dot

    graph = json.loads(run_dot(f"digraph {{{';'.join(_statements(boxes, links))}}}"))
    left, bottom, right, top = map(float, graph["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return float(x) - left, top - float(y)

    names = {node["_gvid"]: node["name"] for node in graph["objects"]}
    edges = {(names[edge["tail"]], names[edge["head"]]): edge for edge in graph.get("edges", [])}
    routes = []
    for link in links:
        placed = edges[link.source, link.dest]
        tip, *curve = map(point, placed["pos"].split())
        label = point(placed["lp"]) if placed.get("lp") else _middle(curve)
        routes.append(Route(curve, tip, label))
    centres = {node["name"]: point(node["pos"]) for node in graph["objects"]}
    return Layout((right - left, top - bottom), centres, routes)


def _middle(curve: list[Point]) -> Point:
    return (curve[0][0] + curve[-1][0]) / 2, (curve[0][1] + curve[-1][1]) / 2


def _statements(boxes: Mapping[str, Size], links: Sequence[Link]) -> Iterator[str]:
    crowded = len(links) > _MOST_CURVES
    yield "nodesep=0.22; ranksep=0.3"
    if crowded:
        yield "splines=line; ranksep=0.8; nslimit=0.2; nslimit1=1; mclimit=0.1"
    yield 'node [shape=box, fixedsize=true, label=""]'
    yield "edge [arrowsize=0.8, fontname=Courier, fontsize=1]"
    for name, (width, height) in boxes.items():
        yield f"{name} [width={width / _POINTS_PER_INCH:f}, height={height / _POINTS_PER_INCH:f}]"
    for source, dest, (width, height), weight in links:
        room = f', label="{_filler(width, height)}"' if height and not crowded else ""
        yield f"{source} -> {dest} [weight={weight}{room}]"


def _filler(width: float, height: float) -> str:
    """Text that keeps room for a label. This build would ignore the size of an HTML table."""
    return "x" * round(width / _LETTER_WIDTH) + "\\nx" * (round(height / _LETTER_HEIGHT) - 1)
