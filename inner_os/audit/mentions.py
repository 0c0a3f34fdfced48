"""Where a journal names someone in events that can be read: what an erasure has not reached."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from attrs import frozen

from inner_os.events.streams import PROPOSAL, is_instance, machine_of
from inner_os.journal.journal import Journal
from inner_os.journal.views import Event
from inner_os.machine.people import same_person
from inner_os.text import checked_name

How = Literal["instance", "actor", "text"]


@frozen
class Mention:
    """`where` is the instance that has the id, or else a machine or another kind of stream."""

    where: str
    how: How
    events: int
    first: int


def mentions(journal: Journal, id: str) -> list[Mention]:
    """It reads the whole journal. Each event counts once, and `first` is a position."""
    word = re.compile(rf"(?<!\w){re.escape(checked_name(id, 'the id'))}(?!\w)", re.IGNORECASE)
    counts: Counter[tuple[str, How]] = Counter()
    first: dict[tuple[str, How], int] = {}
    for event in journal.events():
        if place := _place(event, id, word):
            counts[place] += 1
            first.setdefault(place, event.position)
    return [Mention(*place, count, first[place]) for place, count in counts.items()]


def _place(event: Event, id: str, word: re.Pattern[str]) -> tuple[str, How] | None:
    if event.kind in ("sealed", "erased"):
        return None
    where = stream = str(event.details.get("target", event.stream))
    if is_instance(stream):
        if same_person(stream.partition("/")[2], id):
            return stream, "instance"
        where = machine_of(stream)
    elif stream.startswith(PROPOSAL):
        where = "proposal"
    if same_person(event.actor, id):
        return where, "actor"
    texts = _texts([stream, event.actor, *event.details.values()])
    return (where, "text") if any(map(word.search, texts)) else None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.items() if isinstance(value, Mapping) else value:
            yield from _texts(each)
