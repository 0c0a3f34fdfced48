"""Filling an empty journal from an export, once all of that has been verified."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from hashlib import sha256
from itertools import islice

from attrs import frozen

from inner_os.audit.chain import Progress
from inner_os.audit.checkpoints import Checkpoint
from inner_os.audit.export_file import DamagedExport, ExportFile, open_export
from inner_os.audit.sealing import KEY_MISSING
from inner_os.audit.verifying import Problem, Verifier
from inner_os.errors import BadInput
from inner_os.journal.format import Row
from inner_os.journal.journal import Journal
from inner_os.journal.people import People, Person
from inner_os.journal.tables import PAGE, PERSON_KEYS, Tables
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
    """A callable `journal` is called only if there is something sound to store. "-" is stdin."""
    with open_export(path) as file, Journal(":memory:") as scratch:
        with scratch._sessions.write() as keyring:
            reading = _Reading(keyring.tables)
            found = reading.problems_in(file, progress)
        problems = [each for each in found if file.has_keys or each.problem != KEY_MISSING]
        if not problems:
            with (journal() if callable(journal) else journal)._sessions.write() as session:
                reading.store(file, session.tables, progress)
    tree = reading.verifier.tree
    return Restoration(not problems, tree.size, tree.root(), len(found) - len(problems), problems)


class _Reading:
    """The file is read twice, so that its events need not be held in memory."""

    def __init__(self, keyring: Tables) -> None:
        self._keyring = keyring
        self._people: list[Person] = []
        self._verified = sha256()
        self.verifier = Verifier(People(keyring), rooted=math.inf)

    def problems_in(self, file: ExportFile, progress: Progress | None) -> list[Problem]:
        verifier = self.verifier
        problems: list[Problem] = []
        try:
            for record in file.records(progress):
                if isinstance(record, Person):
                    self._add(record)
                elif not isinstance(record, Checkpoint):
                    problems += verifier.check(record)
                    self._verified.update(_whole(record))
                elif record != Checkpoint(verifier.count, verifier.tree.root()):
                    unlike = "the events are not those that the closing line covers"
                    problems.append(Problem(verifier.last + 1, unlike))
        except DamagedExport as fault:
            return [*problems, Problem(verifier.last + 1, str(fault))]
        problems += verifier.unfinished()
        return problems + [Problem(0, fault) for fault in verifier.sealing.stray_keys()]

    def _add(self, person: Person) -> None:
        if self._keyring.find(PERSON_KEYS, person.pseudonym) or self._keyring.person(person.id):
            raise DamagedExport("a person has two keys")
        self._keyring.save(PERSON_KEYS, [person])
        self._people.append(person)

    def store(self, file: ExportFile, tables: Tables, progress: Progress | None) -> None:
        if size := tables.last_position():
            raise BadInput(
                f"the journal already has {counted(size, 'event')}, and restore only fills an "
                "empty one; name a new one with --db"
            )
        stored = sha256()
        rows = (r for r in file.records(progress) if not isinstance(r, Person | Checkpoint))
        try:
            while page := list(islice(rows, PAGE)):
                stored.update(b"".join(map(_whole, page)))
                tables.insert_events(page)
            if stored.digest() != self._verified.digest():
                raise DamagedExport
        except DamagedExport:
            raise BadInput("the export changed while it was read; nothing was stored") from None
        tables.save(PERSON_KEYS, self._people)
        for table, records in self.verifier.derived.records().items():
            tables.save(table, records)


def _whole(row: Row) -> bytes:
    return f"{row[:4]}".encode() + row[4] + row[5]
