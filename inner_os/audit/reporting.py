"""The report: one pass over the events, and one page that needs nothing beside it."""

from __future__ import annotations

import math
import os
from importlib.resources import files

from inner_os.audit import sections
from inner_os.audit.chain import Progress
from inner_os.audit.markup import Html, joined, tag
from inner_os.audit.saving import saving
from inner_os.audit.tally import Figures, Tally
from inner_os.audit.verifying import Verification, Verifier
from inner_os.journal.journal import Journal

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def report(
    journal: Journal,
    path: str | os.PathLike[str],
    machine: str | None = None,
    *,
    progress: Progress | None = None,
) -> Verification:
    """Write the page, of one machine or of all. It is written also if the journal is damaged."""
    tally = Tally()
    with saving(path, journal, mode=0o666) as file, journal._sessions.read() as session:
        asked = None if machine is None else journal._catalog.to_read(session, machine)
        verifier = Verifier(session.people, rooted=math.inf, observe=tally.observe)
        result = verifier.verify(session.tables, None, progress)
        shown = sorted(tally.machines.values(), key=lambda each: -each.taken.total())
        if asked:
            shown = [tally.machines.get(asked.name) or Figures(asked)]
        title = f"Audit report{f': {machine}' if machine else ''}"
        body = [
            tag("h1", title),
            sections.summary(result, verifier.tree.root(), shown, session.now),
            *(sections.machine(figures, verifier.derived, session.now) for figures in shown),
        ]
        file.write(_page(title, joined(body)).encode())
    return result


def _page(title: str, body: Html) -> str:
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{tag('title', title)}<style>\n{style}</style></head>\n"
        f"<body>{tag('main', body)}</body></html>\n"
    )
