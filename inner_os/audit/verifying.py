"""Everything that can be checked from the journal alone, in one pass."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from inner_os.audit.chain import Progress, broken_link, gap_before, is_well_typed, scan
from inner_os.audit.comparing import differences
from inner_os.audit.conformance import Conformance
from inner_os.audit.forgery import Forged
from inner_os.audit.sealing import Sealing
from inner_os.errors import StoreError
from inner_os.journal.derived import Derived, Head
from inner_os.journal.format import MALFORMED, Row
from inner_os.journal.journal import Journal
from inner_os.journal.people import People
from inner_os.projections.entry import SEALED

_UNREADABLE = "its content is not that of an event of its kind"
_UNOPENED = "it does not open with its person's key"


@frozen
class Problem:
    """`position` is the event concerned, or 0 for a fault of the store as a whole."""

    position: int
    problem: str


@frozen
class Verification:
    ok: bool
    events: int
    problems: list[Problem]


def verify(journal: Journal, *, progress: Progress | None = None) -> Verification:
    """Find edited, removed, reordered and forged events, and projections that disagree.

    Faults of the events come first, earliest first, since the others follow from them.
    """
    problems: list[Problem] = []
    with journal._sessions.read() as session:
        verifier = _Verifier(session.people)
        try:
            for row in scan(session.tables, progress):
                problems += verifier.check(row)
            problems += [Problem(verifier.last, fault) for fault in verifier.rules.unfinished()]
            problems += [Problem(*fault) for fault in verifier.sealing.unfinished()]
            problems.sort(key=lambda problem: problem.position)
            if (newest := session.tables.newest_known_position()) > verifier.last:
                cut = f"the events end at {verifier.last}, but the projections have seen {newest}"
                problems.append(Problem(verifier.last + 1, cut))
            found = sorted(differences(session.tables, verifier.derived), key=lambda d: d.position)
            problems += [Problem(d.position, d.problem) for d in found]
            problems += [Problem(0, fault) for fault in session.tables.structural_faults()]
        except StoreError as error:
            problems.append(Problem(verifier.last + 1, f"reading stopped: {error}"))
    return Verification(not problems, verifier.count, problems)


class _Verifier:
    def __init__(self, people: People) -> None:
        self.people = people
        self.derived = Derived()
        self.sealing = Sealing(self.derived, people)
        self.rules = Conformance(self.derived)
        self.count = 0
        self.last = 0

    def check(self, row: Row) -> Iterator[Problem]:
        position, stream, sequence, _, _, digest = row
        self.count += 1
        if gap := gap_before(position, self.last):
            yield Problem(min(position, self.last + 1), gap)
        self.last = max(position, self.last)
        if not is_well_typed(row):
            yield Problem(position, "a column holds a value of the wrong type")
            return
        try:
            entry, person = self.people.opened(row)
        except StoreError:
            entry, person = None, self.people.named_in(stream)
        stream = person.plain_name(stream) if person else stream
        before = self.derived.heads.get(stream)
        fault = broken_link(row, before)
        try:
            if entry is None:
                raise ValueError(row)
            try:
                self.rules.check(entry, before, digest)
            except Forged as forged:
                fault = fault or str(forged)
            fault = self.sealing.fault(entry, person) or fault
            self.derived.absorb(entry, before, sequence, digest, person)
        except MALFORMED:
            unopened = entry is None and row[3] == SEALED
            fault = fault or (_UNOPENED if unopened else _UNREADABLE)
            # The chain goes on from here, so that one bad event is one problem.
            self.derived.heads[stream] = Head(
                position, sequence, digest, before and before.snapshot
            )
        if fault:
            yield Problem(position, fault)
