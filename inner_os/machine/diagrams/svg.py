"""A machine as an SVG picture, to stand alone or to go inside a page."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from inner_os.machine.charts.tree import ROOT
from inner_os.machine.diagrams.drawing import NEXT, THIS, Arrow, Drawing, Edge, Node
from inner_os.machine.diagrams.rows import crossings, spans
from inner_os.machine.model import Machine
from inner_os.text import escaped

if TYPE_CHECKING:
    from inner_os.machine.diagrams.layout import Layout, Point, Route, Size

_STATE_FONT, _LABEL_FONT, _LEADING, _MARGIN = 13, 11, 1.25, 10
_MOST_LABEL_LINES = 12
_DIAMETERS = {"start": 10, "junction": 6, "history": 26}
# With more arrows than this, the eye cannot follow one.
_CROWD = 40
# Both stand out from white and from near black. All else takes the colour of the text around it.
_BLUE, _AMBER = "#3584e4", "#c2740a"
_WHEN_ALONE = "svg:root{color-scheme:light dark;color:CanvasText;background:Canvas}"


def to_svg(
    machine: Machine,
    *,
    taken: Mapping[tuple[str, str], int] | None = None,
    current: str | None = None,
) -> str:
    """`taken` counts transitions by source and destination. `current` is an instance's state."""
    drawing, counts = Drawing(machine), None if taken is None else _counts(machine, taken)
    active = frozenset() if current is None else machine.active(current)
    if machine.states_from and current is not None:
        name, active = drawing.node[THIS], frozenset([THIS])
        drawing.nodes[name] = drawing.nodes[name]._replace(label=current)
    return _drawn(machine.name, drawing, counts, active)


def main_paths(machine: Machine, taken: Mapping[tuple[str, str], int]) -> tuple[str, int] | None:
    """For a crowded machine, a picture of its busiest arrows, and how many changes they cover."""
    drawing, counts = Drawing(machine), _counts(machine, taken)
    if len(drawing.arrows) <= _CROWD or not counts:
        return None
    tree, kept = drawing.tree, {pair for pair, _ in counts.most_common(_CROWD // 2)}

    def entered(dest: str) -> list[str]:
        return [dest, *tree.entered(tree.targets(tree.split(dest), {}), ROOT, {})]

    # Then the busiest way on from what is connected, until every state that was visited is.
    reached = set(entered(drawing.initial))
    while onward := [(a, b) for a, b in counts if a in reached and b not in reached]:
        kept.add(busiest := max(onward, key=counts.__getitem__))
        reached.update(entered(busiest[1]))
    arrows = [arrow for arrow in drawing.arrows if arrow[:2] in kept]
    covered = sum(counts[arrow[:2]] for arrow in arrows)
    return _drawn(machine.name, Drawing(machine, arrows), counts, ()), covered


def _drawn(
    name: str, drawing: Drawing, counts: Counter[tuple[str, str]] | None, active: Collection[str]
) -> str:
    from inner_os.machine.diagrams.layout import Link, lay_out

    most = max(counts.values(), default=0) if counts else 0
    usage: dict[Arrow | None, tuple[int | None, float]] = {None: (None, 0)}
    for each in drawing.arrows:
        count = None if counts is None else counts[each[:2]]
        usage[each] = count, math.sqrt(count / most) if count else 0
    labels, links = [], []
    for edge, span in zip(drawing.edges, spans(drawing), strict=True):
        count, share = usage[edge.arrow]
        labels.append(label := _label(drawing, edge, count))
        room = _size(label, _LABEL_FONT, (8, 2)) if label else (0, 0)
        weight = 1 + round(20 * share) if edge.arrow else 10
        links.append(Link(span.upper, span.lower, room, weight, span.settings()))
    sizes = {key: _room(node) for key, node in drawing.nodes.items()}
    # Graphviz passes a box on its right, so the region with most such lines goes there.
    order = crossings(drawing).__getitem__
    layout = lay_out(sizes, links, {k: sorted(v, key=order) for k, v in drawing.inside.items()})

    def shapes(*kinds: str) -> list[str]:
        nodes = ((key, node) for key, node in drawing.nodes.items() if node.kind in kinds)
        return [_shape(drawing, key, layout, node.state in active) for key, node in nodes]

    pieces: dict[Arrow | None, list[tuple[Route, list[str]]]] = {}
    for edge, route, label in zip(drawing.edges, layout.routes, labels, strict=True):
        pieces.setdefault(edge.arrow, []).append((route, label))
    parts = [*shapes("box"), *shapes("start", "junction")]
    parts.append("".join(_line(route, 1.2) for route, _ in pieces[None]))
    parts += (_transition(drawing, each, pieces[each], *usage[each]) for each in drawing.arrows)
    parts += shapes("state", "history")
    width, height = (math.ceil(side) + 2 * _MARGIN for side in layout.size)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="-{_MARGIN} -{_MARGIN} {width} {height}" fill="currentColor" '
        f'font-family="Helvetica, Arial, sans-serif" text-anchor="middle">'
        f"<title>{_xml(name)}</title><style>{_WHEN_ALONE}</style>"
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _counts(machine: Machine, taken: Mapping[tuple[str, str], int]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for (source, dest), count in taken.items():
        if machine.states_from:
            counts[THIS, THIS if source in (dest, machine.initial) else NEXT] += count
        elif source in machine.rank and machine.tree.specs.keys() >= {*machine.tree.split(dest)}:
            counts[source, dest] += count
    return counts


def _label(drawing: Drawing, edge: Edge, count: int | None) -> list[str]:
    if not edge.label:
        return []
    # A trigger named after the state that it leads to would only say that twice.
    said = [line for line in edge.label.split("\n") if line != drawing.nodes[edge.head].label]
    lines = [part for line in said for part in _wrapped(line, 30, 3)]
    if len(lines) > _MOST_LABEL_LINES:
        lines[_MOST_LABEL_LINES:] = ["..."]
    return [*lines, f"{count:,}"] if count else lines


def _wrapped(text: str, width: int, most: int) -> list[str]:
    from textwrap import wrap

    return wrap(escaped(text), width, max_lines=most, placeholder="...") or [text]


def _size(lines: list[str], font: int, padding: Size) -> Size:
    def ems(letter: str) -> float:
        if letter in "MWmw@%" or east_asian_width(letter) in "WF":
            return 1
        return 0.32 if letter in " .,:;'()[]!ijlft" else 0.72 if letter.isupper() else 0.58

    widest = max(sum(map(ems, line)) for line in lines)
    return widest * font + padding[0], len(lines) * font * _LEADING + padding[1]


def _xml(text: str) -> str:
    """ASCII, so that the picture survives whatever encoding it is saved or served in."""
    from html import escape

    allowed = escaped(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return escape(allowed).encode("ascii", "xmlcharrefreplace").decode()


def _text(lines: list[str], centre: Point, font: int, *, last_bold: bool = False) -> str:
    top = centre[1] + font * (0.35 - _LEADING * (len(lines) - 1) / 2)
    return "".join(
        f'<text x="{centre[0]:.1f}" y="{top + number * font * _LEADING:.1f}" font-size="{font}"'
        + ' font-weight="700"' * (last_bold and number == len(lines) - 1)
        + f">{_xml(line)}</text>"
        for number, line in enumerate(lines)
    )


def _room(node: Node) -> Size:
    """For a box, that of its title."""
    if node.kind in _DIAMETERS:
        return _DIAMETERS[node.kind], _DIAMETERS[node.kind]
    return _size(
        _wrapped(node.label, 20, 4), _STATE_FONT, (12, 0) if node.kind == "box" else (26, 16)
    )


def _title(drawing: Drawing, state: str) -> str:
    return state if drawing.tree.is_nested else drawing.nodes[drawing.node[state]].label


def _shape(drawing: Drawing, name: str, layout: Layout, current: bool) -> str:
    node, (x, y) = drawing.nodes[name], layout.boxes[name]
    room = _room(node)
    size = layout.frames.get(name, room)
    if not node.state:
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{size[0] / 2:g}"/>'

    def outline(inset: int, paint: str) -> str:
        width, height = size[0] - 2 * inset, size[1] - 2 * inset
        radius = width / 2 if node.kind == "history" else 8 - inset
        return (
            f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" '
            f'width="{width:.1f}" height="{height:.1f}" rx="{radius:g}" {paint}/>'
        )

    # Boxes are not filled, since the tints would add up with each level.
    is_box, centre = node.kind == "box", (x, y)
    if is_box:
        paint = f'fill="none" stroke="{_BLUE}" stroke-width="1.8"'
        paint = paint if current else 'fill="none" stroke="currentColor" stroke-opacity=".45"'
        centre = x - (size[0] - room[0]) / 2 + 4, y - (size[1] - room[1]) / 2 + 5
    elif current:
        paint = f'fill="{_BLUE}" fill-opacity=".25" stroke="{_BLUE}" stroke-width="2.5"'
    else:
        paint = 'fill-opacity=".06" stroke="currentColor" stroke-opacity=".6"'
    inner = outline(3, 'fill="none" stroke="currentColor" stroke-opacity=".6"')
    border = outline(0, paint + ' stroke-dasharray="3 3"' * node.region) + inner * node.final
    marked = ' aria-current="true" font-weight="600"' * current
    title = f"<title>{_xml(_title(drawing, node.state))}</title>"
    text = _text(_wrapped(node.label, 20, 4), centre, _STATE_FONT)
    return f'<g class="state"{marked}>{title}{border}{text}</g>'


def _transition(
    drawing: Drawing,
    arrow: Arrow,
    pieces: list[tuple[Route, list[str]]],
    count: int | None,
    share: float,
) -> str:
    title = f"{_title(drawing, arrow.source)} to {_title(drawing, arrow.dest)}: "
    title += arrow.label.replace("\n", "; ") + ("" if count is None else f" (taken: {count:,})")
    colour = _AMBER if arrow.needs_approval else _BLUE if count else "currentColor"
    opacity = 0.3 if count == 0 else 0.7 if count is None else 0.55 + 0.45 * share
    line = "".join(_line(each, 1.2 + 3.3 * share, colour, dashed=arrow.back) for each, _ in pieces)
    route, label = pieces[0]
    text = _text(label, route.label, _LABEL_FONT, last_bold=bool(count))
    return (
        f'<g class="transition"><title>{_xml(title)}</title><g opacity="{opacity:.2f}">{line}</g>'
        f'<g opacity="{0.65 if count == 0 else 1}">{text}</g></g>'
    )


def _line(route: Route, width: float, colour: str = "currentColor", *, dashed: bool = False) -> str:
    start, *rest = (f"{x:.1f},{y:.1f}" for x, y in route.curve)
    (x, y), (tip_x, tip_y) = route.curve[-1], route.tip
    angle, half = math.atan2(tip_y - y, tip_x - x), 2.6 + width * 0.6
    across, down = half * math.sin(angle), -half * math.cos(angle)
    head = (route.tip, (x + across, y + down), (x - across, y - down))
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in head)
    return (
        f'<path d="M{start}C{" ".join(rest)}" fill="none" stroke="{colour}" '
        f'stroke-width="{width:.1f}"' + ' stroke-dasharray="6 4"' * dashed + "/>"
        f'<polygon points="{points}" fill="{colour}"/>'
    )
