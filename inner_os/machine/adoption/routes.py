"""The transitions that do here what one trigger's arrows do in the library.

The library leaves only what stands in the destination's way, wherever the source is. Here a
transition leaves all up to the parent that it shares with its source, other regions included.
So one that leads into a region is made to start in that region.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from inner_os.machine.adoption.hierarchy import Arrow
from inner_os.machine.charts.tree import Chart


class Route(NamedTuple):
    """Beside its arrow's conditions, it `needs` and `shuns` states, and yields to `rivals`."""

    arrow: Arrow
    source: str
    dest: str | None
    needs: tuple[str, ...] = ()
    shuns: tuple[str, ...] = ()
    rivals: tuple[Arrow, ...] = ()

    def is_certain(self) -> bool:
        return not (self.arrow.step.conditions or self.needs or self.shuns or self.rivals)


def routes(chart: Chart, arrows: list[Arrow]) -> dict[str, list[Route]]:
    """By source, in the order to try them."""
    found: list[Route] = []
    for arrow in arrows:
        found += [each._replace(rivals=_rivals(chart, each, found)) for each in _of(chart, arrow)]
    table: dict[str, list[Route]] = {}
    for source, last in {each.source: n for n, each in enumerate(found)}.items():
        # A parent's route that the library tries first is repeated, as here the child's would win.
        for each in found[: last + 1]:
            if each.source == source or each.source in chart.ancestors[source]:
                table.setdefault(source, []).append(each._replace(source=source))
                if each.is_certain():
                    break
    return table


def _of(chart: Chart, arrow: Arrow) -> Iterator[Route]:
    _, source, dest, _ = arrow
    above = chart.ancestors[dest] if dest else ()
    parallel = next((state for state in above if chart.specs[state].parallel), None)
    if dest is None or parallel is None or chart.clash([source, parallel]):
        yield Route(arrow, source, dest)
        return
    changes = list(_changes(chart, dest))
    for region, target in changes:
        if region in chart.ancestors[source]:
            yield Route(arrow, source, target)
        else:
            needs = () if _implies(chart, region, source) else (source,)
            yield from (Route(arrow, child, target, needs) for child in chart.children[region])
    if not _implies(chart, source, parallel):
        yield Route(arrow, source, dest, shuns=(parallel,))
    if not changes:
        yield Route(arrow, source, None)


def _changes(chart: Chart, dest: str) -> Iterator[tuple[str, str]]:
    """Each region that changes on the way to a state in a parallel one, and what it enters."""
    line = (dest, *chart.ancestors[dest])
    region = next(each for each in line if chart.specs[chart.specs[each].parent].parallel)
    if region != dest:
        yield region, dest
    elif chart.specs[dest].parallel:
        for child in chart.children[dest]:
            yield from _changes(chart, child)
    elif chart.children[dest]:
        yield dest, chart.first_in(dest)[0]


def _implies(chart: Chart, active: str, state: str) -> bool:
    """Whether the second is active whenever the first is."""
    if state == active or state in chart.ancestors[active]:
        return True
    parent = chart.specs[state].parent
    return chart.specs[parent].parallel and _implies(chart, active, parent)


def _rivals(chart: Chart, route: Route, earlier: list[Route]) -> tuple[Arrow, ...]:
    """The library passes a parent over if any state in it takes the trigger.

    Here that follows only on the way up from that state, or if both would leave a state.
    """
    parent = route.arrow.source
    found: dict[Arrow, None] = {}
    for other in earlier:
        above = chart.ancestors[other.arrow.source]
        if parent not in above:
            continue
        has_regions = any(chart.specs[each].parallel for each in above[: above.index(parent) + 1])
        may_not_conflict = route.source != parent or None in (route.dest, other.dest)
        if other.source != other.arrow.source or (has_regions and may_not_conflict):
            found[other.arrow] = None
    return tuple(found)
