"""Choosing the case, the activity and the actor by their values, where names mislead."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from inner_os.intake.columns import (
    ACTIVITY,
    ACTOR,
    CASE,
    CLASSIFIER,
    FROM,
    INNER,
    Columns,
    simplified,
    words,
)
from inner_os.intake.layout import Raw
from inner_os.intake.sample import PERSON, Sample, is_id, is_person, spaced
from inner_os.intake.time_survey import WHEN

_OLD, _NEW = "old|from|previous|prev|prior|before", "new|to|next|current|after"
# GitHub's reviews name their pull request only by its address, and `order` may be a rank.
_MAY_BE_ID = re.compile(r"(?i)[a-z][\w ]*url|ticket|issue|order|incident|invoice|shipment|claim")


def could_have_a_role(name: str) -> bool:
    """Whether a nested value is worth a column, though no option names it."""
    last = simplified(name.rpartition(".")[2])
    is_inner = any(last in keys for keys in INNER.values())
    is_named = WHEN.search(spaced(name)) or PERSON.fullmatch(last) or re.match(_OLD, last)
    return is_inner or is_id(name) or bool(is_named)


class Survey:
    """Each method corrects `columns`, or raises Doubt."""

    def __init__(self, columns: Columns, sample: Sample) -> None:
        self._columns, self._sample = columns, sample

    # The case

    def may_be_row_ids(self) -> bool:
        name = self._columns.found[CASE]
        if self._columns.was_asked(CASE) or simplified(name) != "id":
            return False
        return len(set(self._sample.values(name))) == len(self._sample.rows)

    def other_ids(self) -> list[str]:
        sample = self._sample
        free = [name for name in sample.free() if not is_person(name) and sample.mostly(name, bool)]
        ids = [name for name in free if is_id(name)]
        stems = {word for name in ids for word in words(name)[:1]}
        for name in filter(_MAY_BE_ID.fullmatch, free):
            values = sample.values(name)
            if words(name)[0] not in stems and len(set(values)) < len(values):
                ids.append(name)
        return ids

    def case_among(self, ids: list[str], rows: Iterable[Raw]) -> str:
        """For a file whose `id` never repeats."""
        unique: dict[str, set[int]] = {name: set() for name in ids}
        for raw in rows:
            for name, seen in list(unique.items()):
                if (text := self._sample.text(raw, name)) and hash(text) in seen:
                    del unique[name]
                seen.add(hash(text))
            if not unique:
                break
        machine = simplified(self._columns.machine)
        repeating = [name for name in ids if name not in unique]
        if not any(map(is_id, repeating)):
            repeating = []
        its_own = [name for name in repeating or ids if simplified(name).startswith(machine)]
        its_own = list(filter(is_id, its_own))
        return self._sample.one_of(CASE, its_own or repeating or [self._columns.found[CASE], *ids])

    # The activity, or the states

    def choose_classifier(self, triggers: Collection[str]) -> None:
        """An XES classifier is the activity if it has the machine's triggers, and the name none."""
        columns = self._columns
        names = [name for name in columns.seen if name.startswith(CLASSIFIER)]
        if names and not columns.was_asked(ACTIVITY):
            for name in (columns.found[ACTIVITY], *names):
                if any(text in triggers for text in self._sample.values(name)):
                    columns.found[ACTIVITY] = name
                    return

    def choose_old_state(self) -> None:
        columns = self._columns
        if not columns.of_states or columns.was_asked(FROM):
            return
        new = simplified(columns.found[ACTIVITY])
        stems = {new, re.sub(f"^({_NEW})", "", new), re.sub(f"({_NEW})$", "", new)}
        spellings = {both for old in _OLD.split("|") for s in stems for both in (old + s, s + old)}
        # The word may also stand inside the name, as in `items.toString`.
        parts = words(columns.found[ACTIVITY])
        for place, part in enumerate(parts):
            before, after = parts[:place], parts[place + bool(re.fullmatch(_NEW, part)) :]
            spellings |= {"".join([*before, old, *after]) for old in _OLD.split("|")}
        if len(names := [n for n in self._sample.free() if simplified(n) in spellings]) == 1:
            columns.found[FROM] = names[0]

    # The actor

    def choose_actor(self) -> None:
        columns = self._columns
        named = columns.used().get(ACTOR)
        is_sure = simplified(columns.found.get(ACTOR, "")) in ("orgresource", "actor")
        if is_sure or columns.was_asked(ACTOR):
            return
        people: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        around = columns.found[ACTIVITY].split(".")[:-1]
        for name in self._sample.free():
            # `histories.author` made `histories.items.toString`; `issue.user` made no `event`.
            near = name
            for part in around:
                near = near.removeprefix(f"{part}.")
            if (found := PERSON.fullmatch(simplified(near))) and any(self._sample.values(name)):
                people[found[1]].append((["", *INNER[ACTOR]].index(found[2] or ""), name))
        # A name, a login and an id of one person are no choice between people.
        names = [min(spellings)[1] for spellings in people.values()]
        if named:
            # A `user_id` that never changes within a case may be its customer.
            if not self._sample.varying([named]) and (others := self._sample.varying(names)):
                self._sample.one_of(ACTOR, [named, *others])
            return
        names = (
            [min(people["actor"])[1]] if "actor" in people else self._sample.varying(names) or names
        )
        if names:
            none = "to put the rows down to you" * (len(names) > 1)
            columns.found[ACTOR] = self._sample.one_of(ACTOR, names, none)
