"""A draft definition from a log: each activity leads to a state of its own name."""

from __future__ import annotations

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from attrs import Factory, frozen

from inner_os.aggregates import is_reserved
from inner_os.decider.view import too_far_ahead
from inner_os.errors import BadInput, InvalidDefinition
from inner_os.intake.options import LogOptions
from inner_os.intake.rows import Log, read_log
from inner_os.intake.values.cells import Row
from inner_os.journal import clock
from inner_os.machine import Machine
from inner_os.machine.files import parse_machine
from inner_os.machine.model import EVERY_STATE, NEXT_STATE, SAME_STATE
from inner_os.text import counted, escaped, show

_NOT_TEXT_IN_YAML = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
# No activity is empty, so this can stand for the time before the first.
_START = ""


@frozen
class Draft:
    """`definition` is YAML."""

    machine: str
    definition: str
    rows: int
    cases: int
    columns: dict[str, str] = Factory(dict)
    warnings: list[str] = Factory(list)


def discover(
    path: str | os.PathLike[str],
    name: str,
    options: LogOptions | None = None,
    *,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Draft:
    """A definition that allows each step that the log has, and no other."""
    if is_reserved(name):
        raise BadInput(f"{show(name)} is reserved for a built-in machine; choose another")
    blank = Machine({"name": name, "states": [], "initial": _START, "transitions": []})
    with read_log(path, blank, options or LogOptions(), progress) as log:
        paths = _Paths((rows for _, rows, _ in log.cases()), log.reader.old_state)
    warnings = [*log.warnings(), *_warnings(log, paths)]
    if not paths.rows:
        raise BadInput("; ".join(["the log has no rows to learn from", *warnings]))
    preface = [*_preface(log, paths), *(escaped(f"# Note: {each}.") for each in warnings)]
    text = "\n".join([*preface, f"name: {_yaml(name)}", *_body(paths), ""])
    try:
        parse_machine(text)
    except InvalidDefinition as error:
        advice = "; is --trigger the right column?" if len(paths.rows) > 1000 else ""
        raise BadInput(f"no definition can be made: {error.problems[0]}{advice}") from None
    return Draft(name, text, paths.rows.total(), paths.endings.total(), log.columns, warnings)


class _Paths:
    def __init__(self, cases: Iterable[list[Row]], old_state: Callable[[Row], str]) -> None:
        self.rows: Counter[str] = Counter()
        self.endings: Counter[str] = Counter()
        self.sources: defaultdict[str, Counter[str]] = defaultdict(Counter)
        places: Counter[str] = Counter()
        self.future_lines: list[int] = []
        self.unattributed = self.gaps = 0
        now, starts = clock.now(), Counter[str]()
        for rows in cases:
            self.unattributed += sum(row.actor is None for row in rows)
            starts[old_state(rows[0])] += 1
            self.gaps += sum(old_state(b) not in ("", a.trigger) for a, b in pairwise(rows))
            self.future_lines += (row.line for row in rows if too_far_ahead(row.at, now))
            activities = [row.trigger for row in rows]
            self.rows.update(activities)
            self.endings[activities[-1]] += 1
            for place, (before, activity) in enumerate(pairwise([_START, *activities])):
                self.sources[activity][before] += 1
                places[activity] += place
        # A log of states may say where its cases begin.
        self.start = starts.most_common(1)[0][0] if starts else _START
        self.gaps += sum(
            n for name, n in starts.items() if name in self.rows and name != self.start
        )
        for sources in self.sources.values():
            if _START in sources:
                first = sources.pop(_START)
                sources[self.start] += first
        # In the order in which they tend to come, which is a start for "monotonic".
        self.order = sorted(self.rows, key=lambda name: (places[name] / self.rows[name], name))
        self.states = {activity: self._state(activity) for activity in [self.start, *self.order]}

    def _state(self, activity: str) -> str:
        if activity not in (_START, EVERY_STATE, SAME_STATE, NEXT_STATE):
            return activity
        name = f"after {activity}" if activity else "new"
        while name in self.rows:
            name += "_"
        return name


def _preface(log: Log, paths: _Paths) -> Iterator[str]:
    size = f"{counted(paths.rows.total(), 'row')} in {counted(paths.endings.total(), 'case')}"
    yield f"# A draft from {size}. It allows all that happened, mistakes too."
    yield "# Take out what should not happen, and try the result with `inner-os replay --against`."
    yield escaped(f"# Columns: {', '.join(f'{k} = {v}' for k, v in log.columns.items())}")
    if early := paths.future_lines:
        some = f"{counted(len(early), 'row')}, the first on line {min(early)}"
        yield f"# Dated in the future, so refused under any definition: {some}."


def _warnings(log: Log, paths: _Paths) -> Iterator[str]:
    if count := paths.unattributed:
        yield log.without_actor(count, "whoever imports")
    if count := paths.gaps:
        yield (
            f"the old state is not where the case then is in {counted(count, 'row')}, which an "
            'import refuses unless it has --from-column ""'
        )


def _body(paths: _Paths) -> Iterator[str]:
    state = {activity: _yaml(name) for activity, name in paths.states.items()}
    yield from (f"initial: {state[paths.start]}", "", "states:")
    if paths.start not in paths.rows:
        yield f"  - {state[paths.start]}"
    for activity in paths.order:
        ended = paths.endings[activity]
        remark = f"  # the end of {counted(ended, 'case')}" if ended else ""
        yield f"  - {state[activity]}{remark}"
    left = {source for sources in paths.sources.values() for source in sources}
    if never_left := [state[activity] for activity in paths.order if activity not in left]:
        yield from ("", "# No case ever left these.", f"# final: [{', '.join(never_left)}]")
    yield from ("", "transitions:")
    for activity in paths.order:
        yield f"  - trigger: {_yaml(activity)}  # {counted(paths.rows[activity], 'time')}"
        yield from (f"    dest: {state[activity]}", "    source:")
        for source, count in sorted(paths.sources[activity].items(), key=lambda s: (-s[1], s[0])):
            yield f"      - {state[source]}  # {count:,}"


def _yaml(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z]([\w ./()-]*[\w.)])?", name, re.ASCII)
    if plain and name.lower() not in _NOT_TEXT_IN_YAML:
        return name
    quoted = json.dumps(name, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
