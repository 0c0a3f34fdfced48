"""Proposals by the stream that they would change, and whether they are still pending."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from inner_os.projections.entry import APPLIED, APPROVED, PROPOSAL_PREFIX, PROPOSED, REJECTED, Entry

PENDING = "pending"
REVERTED = "reverted"


class ProposalRow(NamedTuple):
    stream: str
    position: int
    target: str
    status: str


def fold(known: Callable[[str], ProposalRow | None], entry: Entry) -> ProposalRow | None:
    """The row that an event adds or changes, if any."""
    if entry.kind == PROPOSED:
        return ProposalRow(entry.stream, entry.position, entry.body["target"], PENDING)
    if entry.kind in (APPROVED, REJECTED) and (row := known(entry.stream)):
        return row._replace(status=entry.body["status"])
    if entry.kind == APPLIED and "reverts" in entry.body:
        row = known(PROPOSAL_PREFIX + entry.body["reverts"])
        return row and row._replace(status=REVERTED)
    return None
