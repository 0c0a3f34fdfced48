"""Whether personal events are sealed, and each key is there exactly until its person is erased."""

from __future__ import annotations

from inner_os.journal.derived import Derived
from inner_os.journal.people import People, Person
from inner_os.projections.entry import ERASED, PERSON_PREFIX, SEALED, Entry
from inner_os.text import show

KEY_MISSING = "its person's key is missing, and no later event says that they were erased"


class Sealing:
    def __init__(self, derived: Derived, people: People) -> None:
        self._derived = derived
        self._people = people
        # The first event of each person whose key is gone and whose erasure has not come yet.
        self._keyless: dict[str, int] = {}

    def fault(self, entry: Entry, person: Person | None) -> str | None:
        if entry.kind == SEALED:
            self._keyless.setdefault(entry.body["person"], entry.position)
        elif entry.kind == ERASED:
            pseudonym = entry.stream.removeprefix(PERSON_PREFIX)
            self._keyless.pop(pseudonym, None)
            if self._people.with_pseudonym(pseudonym):
                return "it says that a person was erased, but their key is still there"
        elif person is None and self._derived.is_personal(entry.body.get("target", entry.stream)):
            return "it is about a person, but is not encrypted"
        return None

    def unfinished(self) -> list[tuple[int, str]]:
        return [(position, KEY_MISSING) for position in self._keyless.values()]

    def stray_keys(self) -> list[str]:
        used = {head.person.pseudonym for head in self._derived.heads.values() if head.person}
        strays = [each for each in self._people.everyone() if each.pseudonym not in used]
        return [f"the key of person {show(each.pseudonym)} opens no event" for each in strays]
