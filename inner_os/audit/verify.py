"""Everything that can be checked from the journal alone, in one pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from attrs import Factory, evolve, frozen

from inner_os import events
from inner_os.audit.chain import Progress, broken_link, gap_before, is_well_typed, scan
from inner_os.audit.checkpoints import Checkpoint, MerkleTree
from inner_os.audit.conformance import Conformance, Forged
from inner_os.audit.replay import differences
from inner_os.errors import StoreError
from inner_os.events import streams
from inner_os.events.codec import Record, Row, Unreadable, decode
from inner_os.events.signatures import fingerprint
from inner_os.journal.catalog import Catalog
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.journal.signing import plain_public_key
from inner_os.projections.state import Head, State
from inner_os.store.people import People
from inner_os.text import show

KEY_MISSING = "its person's key is missing, and no later event says that they were erased"


@frozen
class Problem:
    """`position` is the event concerned, or 0 for a fault of the store as a whole."""

    position: int
    problem: str


@frozen
class Verification:
    """`warnings` say what could not be checked in full. They do not count against `ok`."""

    ok: bool
    events: int
    problems: list[Problem]
    warnings: list[Problem] = Factory(list)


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
    unsigned = signature_problems(checkpoint, signer)
    with engine_of(journal).read() as session:
        rooted = checkpoint.size if checkpoint else 0
        verifier = Verifier(session.people, session.catalog, rooted=rooted)
        result = verifier.verify(session, checkpoint, progress)
    return evolve(result, ok=False, problems=[*result.problems, *unsigned]) if unsigned else result


def signature_problems(checkpoint: Checkpoint | None, signer: str | None) -> list[Problem]:
    """A signature that is there must be valid. With a `signer`, it must be there, and theirs."""
    found, by = [], checkpoint and checkpoint.signer()
    if checkpoint and checkpoint.signature and not by:
        found.append(Problem(0, "the checkpoint's signature is not valid for its size and root"))
    if signer is not None and (key := plain_public_key(signer)) != by:
        found.append(Problem(0, f"the checkpoint is not signed with {fingerprint(key)}"))
    return found


class Verifier:
    """`tree` takes in the first `rooted` events, and `observe` sees each that has no problem."""

    def __init__(
        self,
        people: People,
        catalog: Catalog,
        *,
        rooted: float,
        observe: Callable[[Record], None] | None = None,
    ) -> None:
        self._people = people
        self._rules = Conformance(catalog)
        self.past = self._rules.past
        self.tree = MerkleTree()
        self.count = 0
        self.last = 0
        self._rooted = rooted
        self._observe = observe
        # The first event of each person whose key is gone and whose erasure has not come yet.
        self._keyless: dict[str, int] = {}

    def verify(
        self, session: Session, checkpoint: Checkpoint | None, progress: Progress | None
    ) -> Verification:
        problems: list[Problem] = []
        try:
            for row in scan(session.db, progress):
                problems += self.check(row)
            if (newest := State.newest_position(session.db)) > self.last:
                cut = f"the events end at {self.last}, but the projections have seen {newest}"
                problems.append(Problem(self.last + 1, cut))
            problems += self.unfinished()
            problems += self._against(checkpoint) if checkpoint else ()
            found = sorted(differences(session, self.past.projections), key=lambda d: d.position)
            problems += [Problem(d.position, d.problem) for d in found]
            problems += self.stray_keys()
            problems += [Problem(0, fault) for fault in session.db.structural_faults()]
        except StoreError as error:
            problems.append(Problem(self.last + 1, f"reading stopped: {error}"))
        warnings = [Problem(*warning) for warning in self._rules.warnings()]
        return Verification(not problems, self.count, problems, warnings)

    def check(self, row: Row) -> list[Problem]:
        position, problems = row[0], []
        self.count += 1
        if gap := gap_before(position, self.last):
            problems.append(Problem(min(position, self.last + 1), gap))
        self.last = max(position, self.last)
        if not is_well_typed(row):
            return [*problems, Problem(position, "a column holds a value of the wrong type")]
        if position <= self._rooted:
            self.tree.add(row[5])
        if fault := self._fault(row):
            problems.append(Problem(position, fault))
        return problems

    def _fault(self, row: Row) -> str | None:
        position, stream, sequence, _, _, digest = row
        heads = self.past.projections.state.changed
        fault: str | None
        try:
            (record,) = decode((row,), self._people.with_pseudonym)
        except Unreadable as unreadable:
            if stream.startswith(streams.PERSON):
                person = self._people.with_pseudonym(stream.split(":")[1])
                stream = person.plain_name(stream) if person else stream
            fault = (
                broken_link(row, heads.get(stream)) or f"it cannot be read: {unreadable.args[1]}"
            )
        else:
            fault = broken_link(row, heads.get(stream := record.stream))
            try:
                self._rules.check(record)
            except Forged as forged:
                fault = fault or str(forged)
            fault = self._sealing_fault(record) or fault
            self.past.fold(record)
            if self._observe and not fault:
                self._observe(record)
        if fault:
            # The chain goes on from here, so that one bad event is one problem.
            head = heads.get(stream) or Head(0, 0, digest, None)
            heads[stream] = Head(position, sequence, digest, head.snapshot, head.person)
        return fault

    def _sealing_fault(self, record: Record) -> str | None:
        """Personal events are sealed, and each key is there exactly until its person is erased."""
        match event := record.event:
            case events.Sealed():
                self._keyless.setdefault(event.person, record.position)
            case events.Erased():
                pseudonym = record.stream.removeprefix(streams.PERSON)
                self._keyless.pop(pseudonym, None)
                if self._people.with_pseudonym(pseudonym):
                    return "it says that a person was erased, but their key is still there"
            case _ if record.person is None:
                subject = event.target if isinstance(event, events.Proposed) else record.stream
                if self.past.projections.state.is_personal(subject):
                    return "it is about a person, but is not encrypted"
        return None

    def unfinished(self) -> Iterator[Problem]:
        """What later events should have settled. It may be those that were damaged or removed."""
        yield from (Problem(self.last, fault) for fault in self._rules.unfinished())
        yield from (Problem(position, KEY_MISSING) for position in self._keyless.values())

    def stray_keys(self) -> Iterator[Problem]:
        heads = self.past.projections.state.changed.values()
        used = {head.person.pseudonym for head in heads if head.person}
        for each in self._people.everyone():
            if each.pseudonym not in used:
                yield Problem(0, f"the key of person {show(each.pseudonym)} opens no event")

    def _against(self, checkpoint: Checkpoint) -> Iterator[Problem]:
        size = checkpoint.size
        if self.last < size:
            cut = f"the events end at {self.last}, but the checkpoint covers {size}"
            yield Problem(self.last + 1, cut)
        elif self.tree.root() != checkpoint.root:
            yield Problem(size, f"events 1 to {size} are not those that the checkpoint covers")
