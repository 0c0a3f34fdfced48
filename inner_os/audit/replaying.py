"""Folding history from the start, to compare with the projections or to rebuild them."""

from __future__ import annotations

from collections.abc import Callable

from attrs import frozen

from inner_os.audit.chain import Progress, broken_link, gap_before, is_well_typed, scan
from inner_os.audit.comparing import Difference, differences
from inner_os.errors import NotFound
from inner_os.journal.derived import Derived
from inner_os.journal.format import MALFORMED, damaged, entry_of
from inner_os.journal.journal import Journal
from inner_os.journal.tables import Tables
from inner_os.projections.entry import DEFINITION_PREFIX, NOTES_PREFIX, PROPOSAL_PREFIX
from inner_os.text import show


@frozen
class Replay:
    """After a rebuild there are no `differences`; `repaired` lists those that there were."""

    events: int
    instances: int
    differences: list[Difference]
    repaired: list[Difference]


def replay(
    journal: Journal,
    scope: str | None = None,
    *,
    rebuild: bool = False,
    progress: Progress | None = None,
) -> Replay:
    """Report on a machine, a stream or everything. `rebuild` rewrites all of the projections."""
    with journal._sessions.write() if rebuild else journal._sessions.read() as session:
        tables = session.tables
        # A rebuild checks the chain, or it would turn an edited event into live state.
        derived = _fold(tables, progress, check_chain=rebuild)
        in_scope = _scope(journal, derived, scope)
        found = [d for d in differences(tables, derived) if not d.stream or in_scope(d.stream)]
        if rebuild:
            tables.recreate_projections()
            for table, records in derived.records().items():
                tables.save(table, records)
    heads = {stream: head for stream, head in derived.heads.items() if in_scope(stream)}
    others = (DEFINITION_PREFIX, NOTES_PREFIX, PROPOSAL_PREFIX)
    return Replay(
        events=sum(head.sequence for head in heads.values()),
        instances=sum(
            h.snapshot is not None and not s.startswith(others) for s, h in heads.items()
        ),
        differences=[] if rebuild else found,
        repaired=found if rebuild else [],
    )


def _fold(tables: Tables, progress: Progress | None, *, check_chain: bool) -> Derived:
    derived, last = Derived(), 0
    for row in scan(tables, progress):
        position, stream = row[:2]
        before = derived.heads.get(stream)
        try:
            if not is_well_typed(row):
                raise TypeError(row)
            if check_chain and (fault := gap_before(position, last) or broken_link(row, before)):
                raise damaged(f"at event {position}, {fault}")
            derived.absorb(entry_of(row), before, before.sequence + 1 if before else 1, row[5])
        except MALFORMED:
            raise damaged(f"event {position} cannot be read") from None
        last = position
    return derived


def _scope(journal: Journal, derived: Derived, scope: str | None) -> Callable[[str], bool]:
    if scope is None:
        return lambda stream: True
    if "/" in scope and scope in derived.heads:
        return lambda stream: stream == scope
    if DEFINITION_PREFIX + scope in derived.heads or journal._catalog.code(scope):
        return lambda stream: stream.startswith(f"{scope}/")
    raise NotFound(f"there is no {'instance' if '/' in scope else 'machine'} {show(scope)}")
