"""The schedule file: a week's windows for CTX work, and the O-tests and timer of one's own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from attrs import frozen

from inner_os.aggregates.fatigue_terms import Window
from inner_os.documents import read_document
from inner_os.errors import BadInput
from inner_os.machine.shapes import ShapeReader
from inner_os.machine.syntax import parse, plain
from inner_os.text import show

OTESTS = {
    "recall": "Without looking, can you say what ends this block?",
    "reread": "Read your last line once. Did it make sense the first time?",
    "count": "Count down from 50 in sevens. Did you reach 1 without losing your place?",
}
MINUTES = {"work": 25.0, "short": 5.0, "long": 15.0}
MOST_MINUTES = 24 * 60

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_DASH = " ?[-\u2013\u2014] ?"
_CLOCK = r"((?:[01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)"


class Slot(NamedTuple):
    """A window on one day of the week. Its times count from that day's midnight."""

    window: Window
    weekday: int
    starts: timedelta
    ends: timedelta


@frozen
class Schedule:
    slots: tuple[Slot, ...] = ()
    otests: Mapping[str, str] = OTESTS
    minutes: Mapping[str, float] = MINUTES
    deferred_file: Path = Path("deferred.md")

    def window_at(self, at: datetime, zone: str | None = None) -> tuple[Window, datetime] | None:
        """The window that is open, and when it and those that adjoin it end."""
        found = None
        for starts, ends, window in sorted(self._around(at, ZoneInfo(zone) if zone else None)):
            if found is None and starts <= at < ends:
                found = window, ends
            elif found and starts <= found[1] < ends:
                found = found[0], ends
        return found

    def _around(
        self, at: datetime, zone: ZoneInfo | None
    ) -> Iterator[tuple[datetime, datetime, Window]]:
        today = datetime.combine(at.astimezone(zone).date(), time(), zone)
        for midnight in (today + timedelta(days=offset) for offset in (-1, 0, 1)):
            for window, weekday, starts, ends in self.slots:
                if weekday == midnight.weekday():
                    opens, shuts = ((midnight + span).astimezone(UTC) for span in (starts, ends))
                    yield opens, shuts, window


def load_schedule(path: str | os.PathLike[str]) -> Schedule:
    """The schedule in a YAML, TOML or JSON file, or BadInput with all of its faults."""
    file, reader = Path(path), ShapeReader()
    text = read_document(file)
    try:
        root = parse(text, {".toml": "toml", ".json": "json"}.get(file.suffix.lower(), "yaml"))
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    keys = (*(window.value for window in Window), "otests", "minutes", "deferred_file")
    given = reader.mapping(root, "a schedule", keys)
    slots: list[Slot] = []
    for window in Window:
        for node in reader.items(given.get(window)):
            with reader.noting(node):
                slots += _slots(window, node)
    notes = reader.name(given.get("deferred_file"), "deferred_file")
    schedule = Schedule(
        tuple(slots),
        _otests(reader, given.get("otests")),
        _minutes(reader, given.get("minutes")),
        file.parent / os.path.expanduser(notes) if notes else Schedule().deferred_file,
    )
    if reader.problems:
        raise BadInput("\n".join(f"{file}: {problem}" for problem in reader.problems))
    return schedule


def _slots(window: Window, node: object) -> list[Slot]:
    text = " ".join(node.lower().split()) if isinstance(node, str) else ""
    found = re.fullmatch(rf"(.+?) {_CLOCK}{_DASH}{_CLOCK}", text[:200])
    if not found:
        raise BadInput(f'a window is written as "Mon-Fri 16:00-17:00", not {show(node)}')
    starts, ends = (
        timedelta(hours=int(clock[:-3]), minutes=int(clock[-2:])) for clock in found.groups()[1:]
    )
    if starts == ends:
        raise BadInput(f"the window {show(node)} ends when it starts")
    overnight = timedelta(days=ends < starts)
    return [Slot(window, day, starts, ends + overnight) for day in _weekdays(found[1])]


def _weekdays(text: str) -> Iterator[int]:
    for part in (part.strip() for part in text.split(",")):
        span = [_weekday(name) for name in re.split(_DASH, _GROUPS.get(part, part), maxsplit=1)]
        yield from ((span[0] + offset) % 7 for offset in range((span[-1] - span[0]) % 7 + 1))


def _weekday(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise BadInput(f"unknown day {show(name)}; write Mon to Sun, daily, weekdays or weekends")


def _otests(reader: ShapeReader, node: Any) -> Mapping[str, str]:
    tests = {}
    for name, question in reader.mapping(node, "otests").items():
        if not (text := reader.text(question, "a question")) or plain(question) is None:
            reader.fault(name, f"the O-test {show(name)} needs a question")
        tests[reader.name(name, "an O-test's name")] = " ".join(text.split())
    return tests or OTESTS


def _minutes(reader: ShapeReader, node: Any) -> Mapping[str, float]:
    minutes = dict(MINUTES)
    for name, written in reader.mapping(node, "minutes", MINUTES).items():
        if type(value := plain(written)) in (int, float) and 0 < value <= MOST_MINUTES:
            minutes[str(name)] = float(value)
        else:
            wanted = f"a number of minutes, over 0 and up to {MOST_MINUTES}"
            reader.fault(written, f"{show(name)} must be {wanted}, not {show(written)}")
    return minutes
