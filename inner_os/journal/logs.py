"""A page of the journal's events, or of one stream's with those of the proposals on it."""

from __future__ import annotations

from itertools import accumulate

from inner_os.journal import queries
from inner_os.journal.session import Session
from inner_os.journal.views import Event, Page
from inner_os.store.transaction import pages_of

# A page ends early once its events hold this much, so that large ones cannot fill the memory.
MOST_BYTES = 4 << 20


def page(
    session: Session, stream: str | None, after: int | None, limit: int, *, newest_first: bool
) -> Page[Event, int]:
    db, asked = session.db, (after, limit + 1, newest_first)
    if stream is None:
        sizes = db.event_sizes(None, *asked)
    else:
        queries.check_stream(session, stream)
        own, cases = session.projections.state.stored_name(stream), session.proposals_on(stream)
        if not (own and (cases or db.event_sizes([own], None, 1, False))):
            raise queries.no_instance(stream)
        groups = [[own], *pages_of(row.stream for row in cases)]
        sizes = [each for names in groups for each in db.event_sizes(names, *asked)]
        sizes.sort(reverse=newest_first)
    before = accumulate((size for _, size in sizes), initial=0)
    shown = [at for (at, _), held in zip(sizes[:limit], before, strict=False) if held < MOST_BYTES]
    rows = sorted(
        (row for some in pages_of(shown) for row in db.events(some)), reverse=newest_first
    )
    items = [*map(queries.event_of, session.decode(rows))]
    return Page(items, shown[-1] if len(sizes) > len(shown) else None)
