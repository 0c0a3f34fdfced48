"""Proposing to undo an approved change. The undoing is one more event; nothing is removed."""

from __future__ import annotations

from datetime import datetime

from inner_os.journal import clock, commands, proposals
from inner_os.journal.catalog import Catalog, revision
from inner_os.journal.outcomes import Proposed, Refused
from inner_os.journal.session import Session
from inner_os.machine import Approval, Machine
from inner_os.machine.model import Snapshot
from inner_os.machine.values import Fields
from inner_os.projections import current_state
from inner_os.projections.entry import APPLIED, APPROVED, Entry, machine_of

REVERT = "revert"


def revert(
    session: Session,
    catalog: Catalog,
    proposal: str,
    actor: str,
    why: str | None,
    at: datetime | None,
) -> Proposed | Refused:
    row = proposals.find(session, proposal)
    original, name = session.request(row).body, proposals.id_of(row.stream)
    target = original["target"]
    machine = catalog.to_read(session, machine_of(target))
    instance = session.snapshot(target) or machine.new_instance()
    when = at or clock.by_default(session.now, instance.at)

    reasons = clock.too_far_ahead(at, session.now)
    if "transition" not in original:
        reasons.append("only a transition can be reverted; propose the change that you want")
    elif not machine.definition.get("revertible"):
        reasons.append(f"{machine.name} is not revertible")
    elif row.status != APPROVED:
        reasons.append(f"proposal {name} is {row.status}, so there is nothing to undo")
    elif instance.version != original["version"] + 1:
        reasons.append(f"{target} has changed since proposal {name}; only its last change can go")
    if instance.at and when < instance.at:
        reasons.append(f"the time {when.isoformat()} is before the last event of {target}")
    if reasons:
        return commands.refusal(machine, target, instance, reasons)

    undoing = restoration(machine, *_last_change(session, target), instance)
    if not machine.states_from and undoing["to"] not in machine.rank:
        gone = f"{undoing['to']}, where {target} was, is no longer a state"
        return commands.refusal(machine, target, instance, [gone])
    now = {"version": instance.version, "revision": revision(session, machine.name)}
    request = {"target": target, **undoing, **now, "why": why}
    rules = [Approval(**rule) for rule in original["ballot"]["rules"]]
    return proposals.open_proposal(session, request, rules, actor, when, {})


def restoration(machine: Machine, before: Snapshot | None, change: Entry, now: Snapshot) -> Fields:
    """The keys of the event that takes an instance back to where it was `before` a change."""
    was = change.body["from"]
    earlier = machine.data | (before.data if before else {})
    if machine.states_from and before is None:
        # It cannot go back to having no states.
        was, earlier = (
            machine.own_states(now)[0],
            earlier | {machine.states_from: machine.own_states(now)},
        )
    return {
        "trigger": REVERT,
        "args": {},
        "reverts": change.body["proposal"],
        "from": now.state,
        "to": machine.definition.get("renamed", {}).get(was, was),
        "changes": {name: earlier[name] for name in change.body["changes"] if name in earlier},
    }


def undoing_in(body: Fields) -> Fields:
    return {key: body[key] for key in ("trigger", "args", "reverts", "from", "to", "changes")}


def _last_change(session: Session, stream: str) -> tuple[Snapshot | None, Entry]:
    snapshot: Snapshot | None = None
    last = None
    for entry in session.entries(stream):
        if entry.kind == APPLIED:
            last = snapshot, entry
        snapshot = current_state.fold(snapshot, entry)
    assert last is not None
    return last
