"""The one loop behind every command: load, decide, append."""

from __future__ import annotations

from datetime import datetime

from inner_os.errors import Conflict
from inner_os.journal import clock, proposals
from inner_os.journal.catalog import record_on_first_use, revision
from inner_os.journal.outcomes import Applied, Outcome, Proposed, Refused
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.approval import ANYONE
from inner_os.machine.decide import Change, Refusal, decide
from inner_os.machine.model import Command, Snapshot, make
from inner_os.machine.values import Fields
from inner_os.projections.current_state import day_fields
from inner_os.projections.entry import APPLIED, NOTE
from inner_os.text import show


def execute(
    session: Session,
    machine: Machine,
    stream: str,
    trigger: str,
    args: Fields,
    actor: str,
    at: datetime | None,
    marks: Fields,
    *,
    expect_version: int | None = None,
    grounds: Fields | None = None,
) -> Outcome:
    """Decide a command whose arguments are checked. With `grounds`, only propose it."""
    if "key" in marks and (first := first_outcome(session, marks, stream, trigger, args, actor)):
        return first
    instance = session.snapshot(stream) or machine.new_instance()
    if expect_version is not None and expect_version != instance.version:
        raise Conflict(f"{stream} is at version {instance.version}, not {expect_version}")

    when = at or clock.by_default(session.now, instance.at)
    command = make(Command, (trigger, args, actor, when))
    decision = decide(machine, stream, instance, command)
    reasons = clock.too_far_ahead(at, session.now)
    if isinstance(decision, Refusal):
        return refusal(machine, stream, instance, decision.reasons + reasons)
    if reasons:
        return refusal(machine, stream, instance, reasons)

    record_on_first_use(session, machine)
    rule = decision.transition.approval
    if rule is None and grounds is None:
        return apply(session, stream, instance, command, decision, marks)
    request = {
        "target": stream,
        **_recorded(instance, command, decision),
        "version": instance.version,
        "revision": revision(session, machine.name),
        **(grounds or {}),
    }
    return proposals.open_proposal(session, request, [rule or ANYONE], actor, command.at, marks)


def apply(
    session: Session,
    stream: str,
    instance: Snapshot,
    command: Command,
    change: Change,
    more: Fields,
) -> Applied:
    body = _recorded(instance, command, change)
    body["version"] = instance.version + 1
    body |= more
    session.append(stream, APPLIED, command.actor, command.at, body)
    for note in change.notes:
        session.append(
            stream, NOTE, command.actor, command.at, {"type": note.type, "data": note.data}
        )
    return Applied(stream, change.dest, body["version"])


def refusal(machine: Machine, stream: str, instance: Snapshot, reasons: list[str]) -> Refused:
    return Refused(stream, instance.state, instance.version, reasons, machine.allowed(instance))


def _recorded(instance: Snapshot, command: Command, change: Change) -> Fields:
    body = {
        "trigger": command.trigger,
        "args": command.args,
        "transition": change.transition.number,
        "from": instance.state,
        "to": change.dest,
        "changes": change.fields,
    }
    if change.day:
        body |= day_fields(change.day)
        if change.transition.dest is None:
            body["dest_named"] = False
    return body


def first_outcome(
    session: Session, marks: Fields, stream: str, trigger: str, args: Fields, actor: str
) -> Applied | Proposed | None:
    entry = session.keyed(marks["key"])
    if entry is None:
        return None
    if entry.kind != APPLIED:
        entry = next(session.entries(entry.stream))
    body = entry.body
    target = body.get("target", entry.stream)
    if target != stream or not proposals.same_command(
        body, {"trigger": trigger, "args": args}, actor
    ):
        raise Conflict(
            f"the key {show(marks['key'])} was already used for another command, in event "
            f"{entry.position}; a repeat needs the same stream, trigger, arguments and actor"
        )
    if entry.kind == APPLIED:
        return Applied(stream, body["to"], body["version"], repeat=True)
    return proposals.proposed(session, entry, repeat=True)
