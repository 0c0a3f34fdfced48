"""What a proposal asked for, as the lines that a report shows."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from inner_os import events
from inner_os.audit.report.figures import Case
from inner_os.decider.staleness import chain_of
from inner_os.events.streams import PERSON
from inner_os.machine.values import Fields

_MOST_LINES = 20
_MOST_CHARACTERS = 300


class Line(NamedTuple):
    label: str
    text: str


def subject(case: Case, data: Fields) -> list[Line]:
    """`data` is the instance's, before the change."""
    # What differs in a rule may be at its end.
    most = _MOST_CHARACTERS * (10 if case.edits else 1)
    lines = [Line(label, _cut(text, most)) for label, text in _lines(case, data)]
    if (over := len(lines) - _MOST_LINES) > 1:
        lines[_MOST_LINES:] = [Line("", f"and {over:,} more: inner-os log proposal/{case.id}")]
    return lines


def _lines(case: Case, data: Fields) -> Iterator[tuple[str, str]]:
    asked = case.asked
    if "/" not in asked.target:
        for line in case.edits:
            key, _, part = line[2:].partition(": ")
            yield f"{'adds' if line[0] == '+' else 'removes'} {key}", _written(json.loads(part))
        return
    for name, new in asked.changes.items():
        differs = name in data and data[name] != new
        yield name, f"{_written(data[name])} → {_written(new)}" if differs else _written(new)
    for name, given in asked.args.items():
        if name not in asked.changes or asked.changes[name] != given:
            yield f"given {name}", _written(given)
    yield from _effects(asked)
    yield from ((name, _written(item)) for name, item in data.items() if name not in asked.changes)
    yield from ((f"evidence {key}", _written(item)) for key, item in (asked.evidence or {}).items())


def _effects(asked: events.Proposed) -> Iterator[tuple[str, str]]:
    for name, items in (asked.appended or {}).items():
        yield f"appends to {name}", ", ".join(map(_written, items))
    if asked.reverts:
        yield "undoes", asked.reverts
    for terms in chain_of(asked):
        to = "a person" if terms["to"].startswith(PERSON) else terms["to"]
        given = f" {_written(terms['args'])}" if terms["args"] else ""
        yield "sends", f"{terms['trigger']}{given} to {to}"


def _written(value: object) -> str:
    match value:
        case None | bool():
            return {None: "none", True: "true", False: "false"}[value]
        case Decimal() if abs(value.adjusted()) < 100:
            return f"{value:f}"
        case datetime() if value.tzinfo:
            return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
        case dict():
            return f"({', '.join(f'{key}: {_written(item)}' for key, item in value.items())})"
        case list():
            return f"[{', '.join(map(_written, value))}]"
    return str(value) or '""'


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."
