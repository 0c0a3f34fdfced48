"""Deciding past commands again under another definition. Nothing is written."""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import frozen

from inner_os.audit.chain import Progress, scan
from inner_os.audit.retrial import Divergence, Retrial
from inner_os.errors import BadInput, NotFound
from inner_os.journal import reading
from inner_os.journal.catalog import MachineSource, load_machine
from inner_os.journal.format import MALFORMED, unreadable
from inner_os.journal.journal import Journal
from inner_os.journal.session import Session
from inner_os.projections.entry import APPLIED, DEFINITION_PREFIX, PERSON_PREFIX, SEALED, Entry
from inner_os.text import show, unknown


@frozen
class Cause:
    """The differences that are alike. `example` is the stream of the first, with its `reasons`."""

    kind: str
    state: str
    trigger: str
    count: int
    example: str
    reasons: list[str]


@frozen
class WhatIf:
    """`events` counts the commands of `instances`. `unreadable` instances have lost their key."""

    machine: str
    events: int
    instances: int
    unreadable: int
    differences: list[Divergence]
    causes: list[Cause]


def what_if(
    journal: Journal,
    machine: MachineSource,
    scope: str | None = None,
    *,
    progress: Progress | None = None,
) -> WhatIf:
    """The first command of each instance that `machine` would have treated differently."""
    rules = load_machine(machine)
    name, stream = rules.name, scope if scope and "/" in scope else None
    if scope is not None and scope.partition("/")[0] != name:
        raise BadInput(f"the definition is that of {show(name)}, so it cannot decide {show(scope)}")
    if name == "proposal" or (rules.spec.typed and rules.classes is None):
        raise BadInput(f"{name} cannot be decided again without its code")
    found: dict[str, Divergence | None] = {}
    events, keyless = 0, set()
    with journal._sessions.read() as session:
        if stream:
            reading.current(session, journal._catalog, stream)
        elif not session.head(DEFINITION_PREFIX + name):
            # Code that was never used here would pass a gate that has checked nothing.
            known = [
                n for n in journal._catalog.names(session) if session.head(DEFINITION_PREFIX + n)
            ]
            raise NotFound(unknown("machine", name, known))
        revisions = [entry.position for entry in session.entries(DEFINITION_PREFIX + name)]
        past = {at: journal._catalog.as_at(session, name, at + 1) for at in revisions}
        retrial = Retrial(rules, past)
        for entry in session.entries(stream) if stream else _entries(session, name, progress):
            if entry.kind == SEALED:
                keyless.add(entry.stream)
            elif entry.kind == APPLIED:
                events += 1
                try:
                    found[entry.stream] = found.get(entry.stream) or retrial.decide(entry)
                except MALFORMED:
                    raise unreadable(entry.position) from None
    differences = sorted(filter(None, found.values()), key=lambda each: each.position)
    return WhatIf(name, events, len(found), len(keyless), differences, _causes(differences))


def _entries(session: Session, name: str, progress: Progress | None) -> Iterator[Entry]:
    for row in scan(session.tables, progress):
        stream = str(row[1])
        is_personal = stream.startswith(PERSON_PREFIX) and stream.endswith(f":{name}")
        if is_personal or stream.startswith(f"{name}/"):
            yield session.opened(row)


def _causes(differences: list[Divergence]) -> list[Cause]:
    groups: dict[tuple[str, ...], list[Divergence]] = {}
    for each in differences:
        # A reason may quote the instance's own name, amounts and dates.
        gist = (re.sub(r"\d[\d.,]*", "", why.replace(each.stream, "")) for why in each.reasons)
        ends = (each.to, each.would_be) if each.kind == "elsewhere" else ()
        groups.setdefault((each.kind, each.state, each.trigger, *ends, *gist), []).append(each)
    return [
        Cause(first.kind, first.state, first.trigger, 1 + len(rest), first.stream, first.reasons)
        for first, *rest in sorted(groups.values(), key=len, reverse=True)
    ]
