"""Filling an empty journal from an export, once all of that has been verified."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from hashlib import sha256

from attrs import frozen

from inner_os.audit.chain import Progress
from inner_os.audit.checkpoints import Checkpoint
from inner_os.audit.export_file import DamagedExport, ExportFile, open_export
from inner_os.audit.stepwise import Stepwise
from inner_os.audit.verify import KEY_MISSING, Problem, Verifier
from inner_os.errors import BadInput
from inner_os.events import Written
from inner_os.events.codec import Record, Row
from inner_os.events.sealing import Person
from inner_os.journal import indexes
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.store.tables import PERSON_KEYS, SUBSCRIPTIONS
from inner_os.store.transaction import PAGE, Transaction, pages_of
from inner_os.text import counted


@frozen
class Restoration:
    """Unless `ok`, nothing was stored. `unreadable` counts the people whose keys were left out."""

    ok: bool
    size: int
    root: str
    unreadable: int
    problems: list[Problem]


def restore(
    journal: Journal | Callable[[], Journal],
    path: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
) -> Restoration:
    """A callable `journal` is called only if there is something sound to store. "-" is stdin.

    Users' typed machines are checked without their code, so that no edit to it can block a backup.
    """
    with open_export(path) as file, Journal(":memory:") as scratch:
        with engine_of(scratch).write() as keyring:
            reading = _Reading(keyring)
            found = reading.problems_in(file, progress)
        problems = [each for each in found if file.has_keys or each.problem != KEY_MISSING]
        if not problems:
            with engine_of(journal() if callable(journal) else journal).write() as session:
                reading.store(file, session.db, progress)
                indexes.rebuild(session, reading.verifier.past.projections)
    tree = reading.verifier.tree
    return Restoration(not problems, tree.size, tree.root(), len(found) - len(problems), problems)


class _Reading:
    """The file is read twice, so that its events need not be held in memory."""

    def __init__(self, keyring: Session) -> None:
        self._keyring = keyring
        self._people: list[Person] = []
        self._verified = sha256()
        self._format = 1
        self._positions: dict[str, int] = {}
        self.verifier = Verifier(
            keyring.people, Stepwise(keyring.catalog), rooted=math.inf, observe=self._observe
        )

    def _observe(self, record: Record) -> None:
        if isinstance(record.event, Written):
            self._format = max(self._format, record.event.needs_format())

    def problems_in(self, file: ExportFile, progress: Progress | None) -> list[Problem]:
        verifier = self.verifier
        problems: list[Problem] = []
        page: list[Row] = []
        try:
            for record in file.records(progress):
                if len(page) == PAGE or isinstance(record, Person | Checkpoint):
                    problems += verifier.check(page)
                    page = []
                if isinstance(record, Person):
                    self._add(record)
                elif not isinstance(record, Checkpoint):
                    page.append(record)
                    self._verified.update(_whole(record))
                elif record == Checkpoint(verifier.count, verifier.tree.root()):
                    self._positions = file.positions(record.size)
                else:
                    unlike = "the events are not those that the closing line covers"
                    problems.append(Problem(verifier.last + 1, unlike))
        except DamagedExport as fault:
            return [*problems, *verifier.check(page), Problem(verifier.last + 1, str(fault))]
        return [*problems, *verifier.check(page), *verifier.unfinished(), *verifier.stray_keys()]

    def _add(self, person: Person) -> None:
        db = self._keyring.db
        if db.find(PERSON_KEYS, person.pseudonym) or db.select(PERSON_KEYS, id=person.id):
            raise DamagedExport("a person has two keys")
        db.save(PERSON_KEYS, [person])
        self._people.append(person)

    def store(self, file: ExportFile, db: Transaction, progress: Progress | None) -> None:
        if size := db.position:
            raise BadInput(
                f"the journal already has {counted(size, 'event')}, and restore only fills an "
                "empty one; name a new one with --db"
            )
        stored = sha256()
        rows = (r for r in file.records(progress) if not isinstance(r, Person | Checkpoint))
        try:
            for page in pages_of(rows):
                stored.update(b"".join(map(_whole, page)))
                db.append(page, {})
            if stored.digest() != self._verified.digest():
                raise DamagedExport
        except DamagedExport:
            raise BadInput("the export changed while it was read; nothing was stored") from None
        db.need_format(max(self._format, file.format))
        db.save(PERSON_KEYS, self._people)
        if self._positions:
            db.ensure(SUBSCRIPTIONS)
            db.save(SUBSCRIPTIONS, self._positions.items())
        for each in self.verifier.past.projections.all:
            db.ensure(each.table)
            db.save(each.table, each.rows())


def _whole(row: Row) -> bytes:
    return f"{row[:4]}".encode() + row[4] + row[5]
