"""Everything that can be checked from the journal alone, in one pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from attrs import frozen

from inner_os.audit.chain import Progress, broken_link, gap_before, is_well_typed, pages
from inner_os.audit.checkpoints import Checkpoint
from inner_os.audit.comparing import differences
from inner_os.audit.conformance import Conformance
from inner_os.audit.forgery import Forged
from inner_os.audit.merkle import MerkleTree
from inner_os.audit.sealing import Sealing
from inner_os.errors import StoreError
from inner_os.journal.derived import Derived, Head
from inner_os.journal.format import MALFORMED, Row
from inner_os.journal.journal import Journal
from inner_os.journal.people import People
from inner_os.journal.signing import fingerprint, plain_public_key
from inner_os.journal.tables import Tables
from inner_os.machine.model import make
from inner_os.projections.entry import SEALED, Entry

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


def verify(
    journal: Journal,
    *,
    checkpoint: Checkpoint | None = None,
    signer: str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Find edited, removed, reordered and forged events, and projections that disagree.

    With a checkpoint, also a history that was cut short or rewritten whole. `signer` is the line
    of the .pub file whose key must have signed that. Faults of the events come first, earliest
    first, since the others follow from them.
    """
    key = None if signer is None else plain_public_key(signer)
    with journal._sessions.read() as session:
        verifier = Verifier(session.people, rooted=checkpoint.size if checkpoint else 0)
        result = verifier.verify(session.tables, checkpoint, progress)
    if key and key != (checkpoint and checkpoint.signer()):
        unsigned = Problem(0, f"the checkpoint is not signed with {fingerprint(key)}")
        return Verification(False, result.events, [*result.problems, unsigned])
    return result


class Verifier:
    """`tree` takes in the first `rooted` events, and `observe` sees each that has no problem."""

    def __init__(
        self, people: People, *, rooted: float, observe: Callable[[Entry], None] | None = None
    ) -> None:
        self.people = people
        self.derived = Derived()
        self.sealing = Sealing(self.derived, people)
        self.rules = Conformance(self.derived)
        self.tree = MerkleTree()
        self.count = 0
        self.last = 0
        self._rooted = rooted
        self._observe = observe

    def verify(
        self, tables: Tables, checkpoint: Checkpoint | None, progress: Progress | None
    ) -> Verification:
        problems: list[Problem] = []
        try:
            for page in pages(tables, progress):
                for _, rows in groupby(page, itemgetter(1)):
                    run = list(rows)
                    if len(run) == 1 or not self._take_routine(run):
                        for row in run:
                            problems += self.check(row)
            if (newest := tables.newest_known_position()) > self.last:
                cut = f"the events end at {self.last}, but the projections have seen {newest}"
                problems.append(Problem(self.last + 1, cut))
            problems += self.unfinished()
            problems += self.against(checkpoint) if checkpoint else ()
            found = sorted(differences(tables, self.derived), key=lambda d: d.position)
            problems += [Problem(d.position, d.problem) for d in found]
            faults = [*self.sealing.stray_keys(), *tables.structural_faults()]
            problems += [Problem(0, fault) for fault in faults]
        except StoreError as error:
            problems.append(Problem(self.last + 1, f"reading stopped: {error}"))
        return Verification(not problems, self.count, problems)

    def unfinished(self) -> Iterator[Problem]:
        """What later events should have settled. It may be those that were damaged or removed."""
        yield from (Problem(self.last, fault) for fault in self.rules.unfinished())
        yield from (Problem(*fault) for fault in self.sealing.unfinished())

    def against(self, checkpoint: Checkpoint) -> Iterator[Problem]:
        size = checkpoint.size
        if checkpoint.signature and not checkpoint.signer():
            yield Problem(0, "the checkpoint's signature is not valid for its size and root")
        if self.last < size:
            cut = f"the events end at {self.last}, but the checkpoint covers {size}"
            yield Problem(self.last + 1, cut)
        elif self.tree.root() != checkpoint.root:
            yield Problem(size, f"events 1 to {size} are not those that the checkpoint covers")

    def check(self, row: Row) -> Iterable[Problem]:
        return () if self._take_routine([row]) else self._check_in_full(row)

    def _take_routine(self, run: list[Row]) -> bool:
        if run[0][0] != self.last + 1 or not (bodies := self.rules.take_routine(run)):
            return False
        self.count += len(run)
        self.last += len(run)
        if self._observe or run[0][0] <= self._rooted:
            for (position, stream, _, kind, _, digest), body in zip(run, bodies, strict=True):
                if position <= self._rooted:
                    self.tree.add(digest)
                if self._observe:
                    self._observe(make(Entry, (position, stream, kind, body)))
        return True

    def _check_in_full(self, row: Row) -> Iterator[Problem]:
        position, stream, sequence, _, _, digest = row
        self.count += 1
        if gap := gap_before(position, self.last):
            yield Problem(min(position, self.last + 1), gap)
        self.last = max(position, self.last)
        if not is_well_typed(row):
            yield Problem(position, "a column holds a value of the wrong type")
            return
        if position <= self._rooted:
            self.tree.add(digest)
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
        elif entry and self._observe:
            self._observe(entry)
