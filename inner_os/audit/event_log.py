"""One machine's changes as a process miner's log: XES (IEEE 1849), or CSV with the same columns."""

from __future__ import annotations

import csv
import json
import os
import re
from codecs import getwriter
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any
from xml.sax.saxutils import quoteattr

from attrs import frozen

from inner_os.audit.chain import Progress
from inner_os.audit.output import inert, saving
from inner_os.errors import BadInput
from inner_os.events import Applied, Defined, streams
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.machine.values import Fields
from inner_os.text import checked_name, unknown

FORMATS = ("xes", "csv")
_CASE = "case:concept:name"
_COLUMNS = ("concept:name", "time:timestamp", "org:resource")
_OWN_COLUMNS = ("inner-os:from", "inner-os:to", "inner-os:approvers", "inner-os:position")
# XML cannot hold these in any spelling.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XES_START = """\
<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1849-2016" xmlns="http://www.xes-standard.org/">
  <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
  <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
  <extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
  <classifier name="Activity" keys="concept:name"/>
"""

_Case = tuple[str, list[Fields]]


@frozen
class EventLog:
    """A `personal` machine's log is in the clear."""

    machine: str
    cases: int
    events: int
    personal: bool


def export_log(
    journal: Journal,
    machine: str,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    progress: Progress | None = None,
) -> EventLog:
    """Write each command that was applied. By default, the file's extension gives the format."""
    form = format or os.path.splitext(path)[1][1:].lower()
    if form not in FORMATS:
        raise BadInput(
            unknown("format", format, FORMATS)
            if format
            else "name the file .xes or .csv, or give --format"
        )
    sizes: list[int] = []
    with engine_of(journal).read() as session:
        is_personal = bool(session.machine(checked_name(machine, "the machine")).spec.personal)
        cases = _cases(session, machine, sizes, progress)
        with saving(path, journal, mode=0o600) as file:
            if form == "xes":
                file.writelines(line.encode() for line in _xes(machine, cases))
            else:
                _write_csv(file, _arguments(session, machine), cases)
    return EventLog(machine, len(sizes), sum(sizes), is_personal)


def _cases(
    session: Session, machine: str, sizes: list[int], progress: Progress | None
) -> Iterator[_Case]:
    instances = session.instances(machine)
    for done, (stream, _, _) in enumerate(instances, 1):
        records = session.records(stream)
        if rows := [_row(r.position, r.event) for r in records if isinstance(r.event, Applied)]:
            sizes.append(len(rows))
            yield stream.partition("/")[2], rows
        if progress and not done % 1000:
            progress(done, len(instances))


def _column(argument: str) -> str:
    """A name with a colon could pass for a column of the standard's, or of ours."""
    return f"args:{argument}" if ":" in argument or inert(argument) != argument else argument


def _row(position: int, event: Applied) -> Fields:
    approvers = ", ".join(each.actor for each in event.witnesses or ()) or None
    return {
        **dict(zip(_COLUMNS, (event.trigger, event.at, event.actor), strict=True)),
        **{_column(name): value for name, value in event.args.items()},
        **dict(zip(_OWN_COLUMNS, (event.source, event.dest, approvers, position), strict=True)),
    }


def _arguments(session: Session, machine: str) -> list[str]:
    """Those of every revision."""
    revisions = (record.event for record in session.records(streams.DEFINITION + machine))
    commands = (each.definition.get("commands", {}) for each in revisions if type(each) is Defined)
    return list({_column(n): 0 for each in commands for args in each.values() for n in args})


def _typed(value: Any) -> tuple[str, str]:
    """Its type in XES, and its text."""
    if isinstance(value, bool):
        return "boolean", str(value).lower()
    if isinstance(value, int):
        return "int" if value.bit_length() < 64 else "string", str(value)
    if isinstance(value, float | Decimal):
        return "float", str(value)
    if isinstance(value, datetime):
        # pandas reads a column by the form of its first time.
        return "date", value.isoformat(timespec="microseconds")
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=lambda each: _typed(each)[1])
    text = value.isoformat() if isinstance(value, date) else value
    return "string", _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _attribute(key: str, value: Any) -> str:
    kind, text = _typed(value)
    return f"<{kind} key={quoteattr(_typed(key)[1])} value={quoteattr(text)}/>\n"


def _xes(machine: str, cases: Iterable[_Case]) -> Iterator[str]:
    yield f"{_XES_START}  {_attribute('concept:name', machine)}"
    for case, rows in cases:
        yield f"  <trace>\n    {_attribute('concept:name', case)}"
        for row in rows:
            given = (f"      {_attribute(*item)}" for item in row.items() if item[1] is not None)
            yield f"    <event>\n{''.join(given)}    </event>\n"
        yield "  </trace>\n"
    yield "</log>\n"


def _write_csv(file: IO[bytes], arguments: list[str], cases: Iterable[_Case]) -> None:
    # All text is quoted: where `;` separates cells, what follows one could start a formula.
    writer = csv.writer(getwriter("utf-8")(file), quoting=csv.QUOTE_NONNUMERIC)
    columns = [*_COLUMNS, *arguments, *_OWN_COLUMNS]
    writer.writerow([_CASE, *columns])
    for case, rows in cases:
        writer.writerows(map(_cell, [case, *map(row.get, columns)]) for row in rows)


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float, Decimal):
        return value
    return inert(_typed(value)[1])
