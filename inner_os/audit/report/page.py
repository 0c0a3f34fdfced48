"""The report: one pass over the events, and one page that needs nothing beside it."""

from __future__ import annotations

import math
import os
from collections import Counter
from datetime import UTC
from functools import partial
from statistics import median

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from inner_os.audit.chain import Progress
from inner_os.audit.output import saving
from inner_os.audit.report.figures import MOST_ROWS, Figures, Tally, moved_by
from inner_os.audit.report.subjects import subject
from inner_os.audit.stepwise import Stepwise
from inner_os.audit.verify import Verification, Verifier
from inner_os.decider.staleness import why_stale
from inner_os.journal.journal import Journal, engine_of
from inner_os.machine.diagrams.svg import main_paths, to_svg
from inner_os.text import counted, escaped, show

_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("min", 60))
# How many of the instances that have waited longest are named.
_LONGEST = 10


def report(
    journal: Journal,
    path: str | os.PathLike[str],
    machine: str | None = None,
    *,
    progress: Progress | None = None,
) -> Verification:
    """Write the page, of one machine or of all. It is written also if the journal is damaged."""
    tally = Tally()
    with saving(path, journal, mode=0o666) as file, engine_of(journal).read() as session:
        asked = None if machine is None else session.machine(machine)
        verifier = Verifier(
            session.people, Stepwise(session.catalog), rooted=math.inf, observe=tally.observe
        )
        tally.past = verifier.past
        result = verifier.verify(session, None, progress)
        shown = sorted(tally.machines.values(), key=lambda each: -each.changes)
        if asked:
            shown = [tally.machines.get(asked.name) or Figures(asked)]
        page = (
            _templates()
            .get_template("report.html")
            .render(
                title=f"Audit report{f': {machine}' if machine else ''}",
                result=result,
                root=verifier.tree.root(),
                machines=shown,
                now=session.now,
                waiting={
                    each: each.stays.waiting(each.machine, session.now, _LONGEST) for each in shown
                },
                data_of=tally.data_of,
                why_stale=partial(why_stale, verifier.past.at_time(session.now)),
            )
        )
        file.write(page.encode())
    return result


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Controls and reordering marks in users' text are spelt out.
        finalize=lambda value: escaped(value) if type(value) is str else value,
    )
    templates.globals |= {"MOST_ROWS": MOST_ROWS, "UTC": UTC, "pictures": _pictures}
    templates.filters |= {"counted": counted, "duration": _duration, "show": show}
    templates.filters |= {"median": median, "number": "{:,}".format, "moves": moved_by}
    templates.filters |= {"subject": subject}
    return templates


def _pictures(figures: Figures) -> tuple[Markup, tuple[Markup, int, int] | None]:
    """The whole diagram. For a crowded one also its main paths, their changes, and all changes."""
    pairs: Counter[tuple[str, str]] = Counter()
    for (source, trigger, dest), count in figures.taken.items():
        if trigger in figures.machine.by_trigger:
            pairs[source, dest] += count
    busiest = main_paths(figures.machine, pairs)
    main = (Markup(busiest[0]), busiest[1], pairs.total()) if busiest else None
    return Markup(to_svg(figures.machine, taken=pairs)), main


def _duration(seconds: float) -> str:
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{seconds / size:,.{1 if seconds < 100 * size else 0}f} {unit}"
    return f"{max(seconds, 0):.0f} s"
