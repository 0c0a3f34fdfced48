"""A machine as an SVG picture, to stand alone or to go inside a page."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from inner_os.machine.diagrams.graph import _Arrow, _Graph, _graph
from inner_os.machine.model import Machine
from inner_os.text import escaped

if TYPE_CHECKING:
    from inner_os.machine.diagrams.layout import Point, Route, Size

_STATE_FONT, _LABEL_FONT, _LEADING, _MARGIN = 13, 11, 1.25, 10
_MOST_LABEL_LINES = 12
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
    """`taken` counts the changes from state to state, and `current` is a state to highlight."""
    graph, counts = _graph(machine), None if taken is None else _counts(machine, taken)
    if machine.states_from and current is not None:
        graph.nodes["s0"] = current
    return _drawn(machine.name, graph, counts, current)


def main_paths(machine: Machine, taken: Mapping[tuple[str, str], int]) -> tuple[str, int] | None:
    """For a crowded machine, a picture of its busiest arrows, and how many changes they cover."""
    graph, counts = _graph(machine), _counts(machine, taken)
    if len(graph.arrows) <= _CROWD or not counts:
        return None
    kept = {pair for pair, _ in counts.most_common(_CROWD // 2)}
    # Then the busiest way on from what is connected, until every state that was visited is.
    reached = {graph.initial}
    while onward := [(a, b) for a, b in counts if a in reached and b not in reached]:
        kept.add(busiest := max(onward, key=counts.__getitem__))
        reached.add(busiest[1])
    arrows = [arrow for arrow in graph.arrows if (arrow.source, arrow.dest) in kept]
    covered = sum(counts[arrow.source, arrow.dest] for arrow in arrows)
    return _drawn(machine.name, graph._replace(arrows=arrows), counts, None), covered


def _drawn(
    name: str, graph: _Graph, counts: Counter[tuple[str, str]] | None, current: str | None
) -> str:
    from inner_os.machine.diagrams.layout import Link, lay_out

    most = max(counts.values(), default=0) if counts else 0
    names = {node: _wrapped(state, 20, 4) for node, state in graph.nodes.items()}
    sizes = {node: _size(lines, _STATE_FONT, (26, 16)) for node, lines in names.items()}
    drawn, links = [], [Link("start", graph.initial, (0, 0), 10)]
    for arrow in graph.arrows:
        count = None if counts is None else counts[arrow.source, arrow.dest]
        label = _label(graph, arrow, count)
        share = math.sqrt(count / most) if count else 0
        drawn.append((arrow, label, count, share))
        room = _size(label, _LABEL_FONT, (8, 2)) if label else (0, 0)
        links.append(Link(arrow.source, arrow.dest, room, 1 + round(20 * share)))
    layout = lay_out({"start": (10, 10)} | sizes, links)

    x, y = layout.boxes["start"]
    parts = [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5"/>', _line(layout.routes[0], 1.2)]
    for (arrow, label, count, share), route in zip(drawn, layout.routes[1:], strict=True):
        parts.append(_transition(graph, arrow, route, label, count, share))
    for node, state in graph.nodes.items():
        box = _box(layout.boxes[node], sizes[node], node in graph.final, state == current)
        marked = ' aria-current="true" font-weight="600"' if state == current else ""
        text = _text(names[node], layout.boxes[node], _STATE_FONT)
        parts.append(f'<g class="state"{marked}><title>{_xml(state)}</title>{box}{text}</g>')
    width, height = (math.ceil(side) + 2 * _MARGIN for side in layout.size)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="-{_MARGIN} -{_MARGIN} {width} {height}" fill="currentColor" '
        f'font-family="Helvetica, Arial, sans-serif" text-anchor="middle">'
        f"<title>{_xml(name)}</title><style>{_WHEN_ALONE}</style>"
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _counts(machine: Machine, taken: Mapping[tuple[str, str], int]) -> Counter[tuple[str, str]]:
    node = {state: name for name, state in _graph(machine).nodes.items()}
    counts: Counter[tuple[str, str]] = Counter()
    for (source, dest), count in taken.items():
        if machine.states_from:
            counts["s0", "s0" if source in (dest, machine.initial) else "s1"] += count
        elif source in node and dest in node:
            counts[node[source], node[dest]] += count
    return counts


def _label(graph: _Graph, arrow: _Arrow, count: int | None) -> list[str]:
    # A trigger named after the state that it leads to would only say that twice.
    said = [line for line in arrow.label.split("\n") if line != graph.nodes[arrow.dest]]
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


def _box(centre: Point, size: Size, final: bool, current: bool) -> str:
    def outline(inset: int, paint: str) -> str:
        width, height = size[0] - 2 * inset, size[1] - 2 * inset
        return (
            f'<rect x="{centre[0] - width / 2:.1f}" y="{centre[1] - height / 2:.1f}" '
            f'width="{width:.1f}" height="{height:.1f}" rx="{8 - inset}" {paint}/>'
        )

    if current:
        paint = f'fill="{_BLUE}" fill-opacity=".25" stroke="{_BLUE}" stroke-width="2.5"'
    else:
        paint = 'fill-opacity=".06" stroke="currentColor" stroke-opacity=".6"'
    inner = outline(3, 'fill="none" stroke="currentColor" stroke-opacity=".6"')
    return outline(0, paint) + inner * final


def _transition(
    graph: _Graph, arrow: _Arrow, route: Route, label: list[str], count: int | None, share: float
) -> str:
    title = f"{graph.nodes[arrow.source]} to {graph.nodes[arrow.dest]}: "
    title += arrow.label.replace("\n", "; ") + ("" if count is None else f" (taken: {count:,})")
    colour = _AMBER if arrow.needs_approval else _BLUE if count else "currentColor"
    opacity = 0.3 if count == 0 else 0.7 if count is None else 0.55 + 0.45 * share
    line = _line(route, 1.2 + 3.3 * share, colour, dashed=arrow.back)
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
