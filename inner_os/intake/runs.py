"""A short cut for imports: a stream's run of routine commands, decided and stored in one go.

It writes the very bytes that `commands.execute` would. It stops at the first command that needs
more than a decision and one event, and leaves that to `execute`.
"""

from __future__ import annotations

from inner_os.intake.values.cells import Row
from inner_os.journal.catalog import record_on_first_use
from inner_os.journal.session import Session
from inner_os.machine import Machine
from inner_os.machine.decide import Change, decide
from inner_os.machine.model import Command, Snapshot, make


def apply_run(
    session: Session, machine: Machine, stream: str, rows: list[Row], marks: list[str], actor: str
) -> int:
    """How many of the rows, from the first, were applied. `actor` is for rows that name none."""
    if machine.per_day or machine.definition.get("personal"):
        return 0
    instance = session.snapshot(stream) or machine.new_instance()
    bodies = []
    for (_, trigger, args, at, named, stamped), mark in zip(rows, marks, strict=True):
        if at is None or at > session.now:
            break
        who = named or actor
        decision = decide(machine, stream, instance, make(Command, (trigger, args, who, at)))
        if type(decision) is not Change:
            break
        step, dest, changes, notes, _ = decision
        if notes or step.approval:
            break
        state, version, data, _, day = instance
        bodies.append(
            {
                "actor": who,
                "at": stamped,
                "recorded": session.recorded,
                "trigger": trigger,
                "args": args,
                "transition": step.number,
                "from": state,
                "to": dest,
                "changes": changes,
                "version": version + 1,
                "row": mark,
            }
        )
        instance = make(Snapshot, (dest, version + 1, data | changes, at, day))
    if bodies:
        record_on_first_use(session, machine)
        session.append_changes(stream, bodies)
    return len(bodies)
