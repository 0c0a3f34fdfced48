"""Defining a machine, and defining it again."""

from __future__ import annotations

from datetime import datetime

from inner_os.errors import BadInput
from inner_os.journal import proposals
from inner_os.journal.catalog import (
    Catalog,
    revision,
    same_definition,
    takes_reserved_name,
)
from inner_os.journal.outcomes import Applied, Outcome, Refused
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.redefinition import objections, renames
from inner_os.machine.values import Fields
from inner_os.projections.entry import DEFINED, DEFINITION_PREFIX, RENAMED
from inner_os.text import counted, listed, show

DEFINE = "define"


def define(session: Session, catalog: Catalog, new: Machine, actor: str) -> Outcome:
    stream, version = DEFINITION_PREFIX + new.name, revision(session, new.name)
    old = catalog.stored(session, new.name)
    if takes_reserved_name(new):
        reasons = [f"{show(new.name)} is reserved for a built-in machine; choose another"]
    elif not new.spec.typed and catalog.code(new.name):
        reasons = [f"{new.name} is declared in Python, and a file cannot redefine it"]
    elif old and same_definition(old, new):
        return Applied(stream, DEFINED, version, repeat=True)
    else:
        reasons = reasons_against(session, old, new) if old else []
    if reasons:
        return Refused(stream, DEFINED if old else "undefined", version, reasons, [])
    if old is None or not (rules := old.approval_rules()):
        return record(session, old, new, actor, session.now, {})
    request = {
        "target": stream,
        "trigger": DEFINE,
        "args": {"definition": new.definition},
        "from": DEFINED,
        "to": DEFINED,
        "changes": {},
        "version": version,
        "revision": version,
    }
    return proposals.open_proposal(session, request, rules, actor, session.now, {})


def record(
    session: Session, old: Machine | None, new: Machine, actor: str, at: datetime, more: Fields
) -> Applied:
    stream, version = DEFINITION_PREFIX + new.name, revision(session, new.name) + 1
    body = {"definition": new.definition, "version": version, **more}
    session.append(stream, DEFINED, actor, at, body)
    # An event on each instance, so that a stream's own history explains its state.
    for before, after in (renames(old, new) if old else {}).items():
        for instance, _, _ in session.instances(new.name, before):
            session.append(instance, RENAMED, actor, at, {"from": before, "to": after})
    return Applied(stream, DEFINED, version)


def reasons_against(session: Session, old: Machine, new: Machine) -> list[str]:
    reasons = list(objections(old, new))
    kept = {*new.states, *renames(old, new)}
    for state in () if old.states_from else session.counts(old.name).keys() - kept:
        stranded = [stream for stream, _, _ in session.instances(old.name, state)]
        reasons.append(
            f"the state {show(state)} is gone, which would strand "
            f"{counted(len(stranded), 'instance')}: {listed(stranded)}; "
            'say where they now are with "renamed"'
        )
    return sorted(reasons) + _data_that_no_longer_fits(session, new)


def _data_that_no_longer_fits(session: Session, new: Machine) -> list[str]:
    if new.classes is None:
        return []
    faults = {}
    for stream, _, _ in session.instances(new.name):
        snapshot = session.snapshot(stream)
        try:
            new.classes.data(new.data | (snapshot.data if snapshot else {}))
        except BadInput as fault:
            faults[stream] = fault
    return [f"it would strand {listed(faults)}: {next(iter(faults.values()))}"] if faults else []
