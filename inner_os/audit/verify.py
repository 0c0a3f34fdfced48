"""Everything that can be checked from the journal alone, in one pass."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, takewhile
from operator import attrgetter

from attrs import Factory, evolve, frozen

from inner_os import events
from inner_os.audit.chain import Progress, are_well_typed, broken_link, gap_before, pages, scan
from inner_os.audit.checkpoints import Checkpoint, MerkleTree, root_from
from inner_os.audit.conformance import Conformance, Forged
from inner_os.audit.replay import differences
from inner_os.audit.stepwise import Stepwise
from inner_os.audit.trusted import Partial, earlier_records
from inner_os.errors import BadInput, StoreError
from inner_os.events import streams
from inner_os.events.codec import Record, Row, Unreadable, decode
from inner_os.events.signatures import fingerprint
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.journal.signing import plain_public_key
from inner_os.projections.state import Head, State
from inner_os.store.people import People
from inner_os.text import show

_POSITION = attrgetter("position")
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
    only_new: bool = False,
) -> Verification:
    """Find edited, removed, reordered and forged events, and projections that disagree.

    With a checkpoint, also a history that was cut short or rewritten whole. `signer` is the line
    of the .pub file whose key must have signed that. Faults of the events come first, earliest
    first, since the others follow from them.

    `only_new` takes the checkpoint's events on trust, and checks and counts those after it.
    """
    if only_new and checkpoint is None:
        raise BadInput("only_new needs a checkpoint, to say what is new")
    unsigned = signature_problems(checkpoint, signer)
    with engine_of(journal).read() as session:
        if only_new and checkpoint and checkpoint.size:
            result = _only_new(session, checkpoint, progress)
        else:
            rooted = checkpoint.size if checkpoint else 0
            verifier = Verifier(session.people, Stepwise(session.catalog), rooted=rooted)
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
        past: Stepwise,
        *,
        rooted: float,
        observe: Callable[[Record], None] | None = None,
    ) -> None:
        self._people = people
        self._rules = Conformance(past)
        self.past = past
        self._heads = past.projections.state.changed
        self.tree = MerkleTree()
        self.count = 0
        self.last = 0
        self._rooted = rooted
        self._observe = observe
        # The first event of each person whose key is gone and whose erasure has not come yet.
        self._keyless: dict[str, int] = {}

    def verify(
        self,
        session: Session,
        checkpoint: Checkpoint | None,
        progress: Progress | None,
        trusted: tuple[int, Collection[str]] | None = None,
    ) -> Verification:
        """`trusted` is how many events are, and the machines of which every instance is read."""
        problems: list[Problem] = []
        try:
            if trusted:
                self.last = trusted[0]
                for record in chain.from_iterable(earlier_records(session, *trusted)):
                    self._rules.trust(record)
            for page in pages(session.db, progress, self.last):
                problems += self.check(page)
            if (newest := State.newest_position(session.db)) > self.last:
                cut = f"the events end at {self.last}, but the projections have seen {newest}"
                problems.append(Problem(self.last + 1, cut))
            problems += self.unfinished()
            problems += self._against(checkpoint) if checkpoint else ()
            found = differences(session, self.past.projections, is_whole=not trusted)
            problems += [Problem(d.position, d.problem) for d in sorted(found, key=_POSITION)]
            if not trusted:
                problems += self.stray_keys()
                problems += [Problem(0, fault) for fault in session.db.structural_faults()]
        except StoreError as error:
            problems.append(Problem(self.last + 1, f"reading stopped: {error}"))
        warnings = [Problem(*warning) for warning in self._rules.warnings()]
        return Verification(not problems, self.count, problems, warnings)

    def check(self, rows: Sequence[Row]) -> list[Problem]:
        """The next rows of the journal, at most a page."""
        why = None
        if are_well_typed(rows):
            try:
                records = decode(rows, self._people.with_pseudonym)
            except Unreadable as unreadable:
                why = unreadable.args[1]
            else:
                return self._check_records(rows, records)
        if len(rows) > 1:
            return [problem for row in rows for problem in self.check([row])]
        if why is None:
            wrong = Problem(rows[0][0], "a column holds a value of the wrong type")
            return [*self._count(rows, has_hashes=False), wrong]
        return [*self._count(rows), self._unreadable(rows[0], why)]

    def _check_records(self, rows: Sequence[Row], records: list[Record]) -> list[Problem]:
        problems: list[Problem] = []
        for start, end in _runs(records):
            own, run = rows[start:end], records[start:end]
            problems += self._count(own)
            if len(run) == 1 or not self._holds_together(own, run):
                problems += filter(None, map(self._problem, own, run))
        return problems

    def _count(self, rows: Sequence[Row], *, has_hashes: bool = True) -> list[Problem]:
        """Of rows that have no gap between them."""
        position, before = rows[0][0], self.last
        self.count, self.last = self.count + len(rows), max(rows[-1][0], before)
        for row in rows if has_hashes and position <= self._rooted else ():
            if row[0] <= self._rooted:
                self.tree.add(row[5])
        gap = gap_before(position, before)
        return [Problem(min(position, before + 1), gap)] if gap else []

    def _holds_together(self, rows: Sequence[Row], run: list[Record]) -> bool:
        if broken_link(rows, self._heads.get(run[0].stream)) or self._sealing_fault(run[0]):
            return False
        if not self._rules.holds_together(run):
            return False
        self.past.fold_commands(run)
        if self._observe:
            for record in run:
                self._observe(record)
        return True

    def _problem(self, row: Row, record: Record) -> Problem | None:
        fault = broken_link((row,), self._heads.get(record.stream))
        try:
            self._rules.check(record)
        except Forged as forged:
            fault = fault or str(forged)
        fault = self._sealing_fault(record) or fault
        self.past.fold(record)
        if fault:
            return self._gone_past(row, record.stream, fault)
        if self._observe:
            self._observe(record)
        return None

    def _unreadable(self, row: Row, why: str) -> Problem:
        if (stream := row[1]).startswith(streams.PERSON):
            person = self._people.with_pseudonym(stream.split(":")[1])
            stream = person.plain_name(stream) if person else stream
        fault = broken_link([row], self._heads.get(stream)) or f"it cannot be read: {why}"
        return self._gone_past(row, stream, fault)

    def _gone_past(self, row: Row, stream: str, fault: str) -> Problem:
        """The chain goes on from here, so that one bad event is one problem."""
        position, _, sequence, _, _, digest = row
        head = self._heads.get(stream) or Head(0, 0, digest, None)
        self._heads[stream] = Head(position, sequence, digest, head.snapshot, head.person)
        return Problem(position, fault)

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
        used = {head.person.pseudonym for head in self._heads.values() if head.person}
        for each in self._people.everyone():
            if each.pseudonym not in used:
                yield Problem(0, f"the key of person {show(each.pseudonym)} opens no event")

    def _against(self, checkpoint: Checkpoint) -> Iterator[Problem]:
        size = checkpoint.size
        if self.last < size:
            yield _cut_short(self.last, size)
        elif self.tree.root() != checkpoint.root:
            yield _not_covered(size)


def _runs(records: Sequence[Record]) -> Iterator[tuple[int, int]]:
    """Where each run starts and ends: one event, or an instance's commands that came together."""
    start, last = 0, None
    for number, record in enumerate(records):
        event = record.event
        mark = record.stream, event.recorded, record.position - number, record.person
        if mark != last or type(event) not in (events.Applied, events.Note):
            if number:
                yield start, number
            start, last = number, mark if type(event) is events.Applied else None
    if records:
        yield start, len(records)


def _only_new(session: Session, checkpoint: Checkpoint, progress: Progress | None) -> Verification:
    if unlike := _why_another_history(session, checkpoint):
        return Verification(False, 0, [unlike])
    size, whole = checkpoint.size, set[str]()
    while True:
        past = Partial(session, size)
        verifier = Verifier(session.people, past, rooted=0)
        result = verifier.verify(session, None, progress, (size, whole))
        # Only deciding a redefinition again shows whether it reads its machine's instances.
        if past.listed <= whole:
            return result
        whole |= past.listed


def _why_another_history(session: Session, checkpoint: Checkpoint) -> Problem | None:
    db, size = session.db, checkpoint.size
    if (last := db.last_position()) < size:
        return _cut_short(last, size)
    row = db.event(size)
    if checkpoint.path is not None and row and are_well_typed([row]):
        root = root_from(row[5], size - 1, size, checkpoint.path)
    else:
        tree = MerkleTree()
        for row in takewhile(lambda row: row[0] <= size, scan(db, None)):
            tree.add(row[5] if type(row[5]) is bytes else b"")
        root = tree.root()
    return None if root == checkpoint.root else _not_covered(size)


def _cut_short(last: int, size: int) -> Problem:
    return Problem(last + 1, f"the events end at {last}, but the checkpoint covers {size}")


def _not_covered(size: int) -> Problem:
    return Problem(size, f"events 1 to {size} are not those that the checkpoint covers")
