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
    # Further attributes, in DOT.
    settings: Sequence[str] = ()


class Route(NamedTuple):
    """`curve` is a cubic Bezier spline that stops short of the arrow's `tip`."""

    curve: list[Point]
    tip: Point
    label: Point


class Layout(NamedTuple):
    """In points from the top left. Boxes, frames and labels are given by their centres."""

    size: Size
    boxes: dict[str, Point]
    routes: list[Route]
    frames: dict[str, Size]


def lay_out(
    boxes: Mapping[str, Size],
    links: Sequence[Link],
    inside: Mapping[str, Sequence[str]] | None = None,
) -> Layout:
    """From top to bottom, the first box first. Names must be plain words.

    `inside` has what lies in each frame, and under "" the rest. A frame's size is its title's.
    """
    from inner_os.machine.diagrams.graphviz import run_dot

    statements = _statements(boxes, links, inside or {"": list(boxes)})
    graph = json.loads(run_dot(f"digraph {{{';'.join(statements)}}}"))
    left, bottom, right, top = map(float, graph["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return float(x) - left, top - float(y)

    edges = {int(edge["id"]): edge for edge in graph.get("edges", [])}
    routes = []
    for placed in map(edges.__getitem__, range(len(links))):
        tip, *curve = map(point, placed["pos"].split())
        if placed["pos"].startswith("s"):
            # The tip is at its start.
            curve.reverse()
        label = point(placed["lp"]) if placed.get("lp") else _middle(curve)
        routes.append(Route(curve, tip, label))
    centres, frames = {}, {}
    for each in graph["objects"]:
        if (name := each["name"].removeprefix("cluster_")) == each["name"]:
            centres[name] = point(each["pos"])
        else:
            x0, y0, x1, y1 = map(float, each["bb"].split(","))
            centres[name] = (x0 + x1) / 2 - left, top - (y0 + y1) / 2
            frames[name] = x1 - x0, y1 - y0
    return Layout((right - left, top - bottom), centres, routes, frames)


def _middle(curve: list[Point]) -> Point:
    return (curve[0][0] + curve[-1][0]) / 2, (curve[0][1] + curve[-1][1]) / 2


def _statements(
    boxes: Mapping[str, Size], links: Sequence[Link], inside: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    def content(frame: str) -> Iterator[str]:
        for name in inside[frame]:
            if name in inside:
                title = f'fontname=Courier; fontsize=1; label="{_filler(*boxes[name])}"'
                yield f"subgraph cluster_{name} {{margin=10; {title}; {';'.join(content(name))}}}"
            else:
                width, height = (side / _POINTS_PER_INCH for side in boxes[name])
                yield f"{name} [width={width:f}, height={height:f}]"

    crowded = len(links) > _MOST_CURVES
    yield "nodesep=0.22; ranksep=0.3; compound=true"
    if crowded:
        yield "splines=line; ranksep=0.8; nslimit=0.2; nslimit1=1; mclimit=0.1"
    yield 'node [shape=box, fixedsize=true, label=""]'
    yield "edge [arrowsize=0.8, fontname=Courier, fontsize=1]"
    yield from content("")
    for number, (source, dest, (width, height), weight, settings) in enumerate(links):
        room = f', label="{_filler(width, height)}"' if height and not crowded else ""
        more = "".join(f", {setting}" for setting in settings)
        yield f"{source} -> {dest} [id={number}, weight={weight}{room}{more}]"


def _filler(width: float, height: float) -> str:
    """Text that keeps room for a label. This build would ignore the size of an HTML table."""
    return "x" * round(width / _LETTER_WIDTH) + "\\nx" * (round(height / _LETTER_HEIGHT) - 1)
