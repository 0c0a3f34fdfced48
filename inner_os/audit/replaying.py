"""Folding history from the start, to compare with the projections or to rebuild them."""

from __future__ import annotations

from collections.abc import Callable

from attrs import frozen

from inner_os.audit.chain import Progress
from inner_os.audit.comparing import Difference, differences
from inner_os.audit.folding import fold_checked, fold_quickly
from inner_os.errors import NotFound
from inner_os.journal.derived import Derived
from inner_os.journal.journal import Journal
from inner_os.projections.entry import DEFINITION_PREFIX, is_instance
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
        derived = fold_checked(tables, progress) if rebuild else fold_quickly(tables, progress)
        in_scope = _scope(journal, derived, scope)
        plain = {h.person.stored_name(s): s for s, h in derived.heads.items() if h.person}
        found = [
            each
            for each in differences(tables, derived)
            if not each.stream or in_scope(plain.get(each.stream, each.stream))
        ]
        if rebuild:
            tables.recreate_projections()
            for table, records in derived.records().items():
                tables.save(table, records)
    heads = {stream: head for stream, head in derived.heads.items() if in_scope(stream)}
    return Replay(
        events=sum(head.sequence for head in heads.values()),
        instances=sum(h.snapshot is not None and is_instance(s) for s, h in heads.items()),
        differences=[] if rebuild else found,
        repaired=found if rebuild else [],
    )


def _scope(journal: Journal, derived: Derived, scope: str | None) -> Callable[[str], bool]:
    if scope is None:
        return lambda stream: True
    if "/" in scope and scope in derived.heads:
        return lambda stream: stream == scope
    if DEFINITION_PREFIX + scope in derived.heads or journal._catalog.code(scope):
        return lambda stream: stream.startswith(f"{scope}/")
    raise NotFound(f"there is no {'instance' if '/' in scope else 'machine'} {show(scope)}")
