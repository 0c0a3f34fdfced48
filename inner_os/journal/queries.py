"""An instance now or in the past, the events of a stream, and proposals."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from datetime import datetime
from enum import Enum
from functools import cache
from itertools import islice

from msgspec.json import decode, encode

from inner_os import events
from inner_os.decider import proposals
from inner_os.decider.approvals import could_approve
from inner_os.decider.definitions import machine_in, makes_stale
from inner_os.decider.notes import is_named_stream
from inner_os.decider.revisions import plan
from inner_os.decider.staleness import chain_of, rules_of, why_stale
from inner_os.errors import BadInput, NotFound, VersionSkew
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.journal.catalog import compile_stored
from inner_os.journal.session import Session
from inner_os.journal.views import Event, Instance, Proposal, Witness
from inner_os.machine import Machine
from inner_os.machine.model import Snapshot
from inner_os.machine.values import Fields
from inner_os.projections.proposals import PENDING, ProposalRow
from inner_os.projections.state import evolve
from inner_os.store.transaction import PAGE
from inner_os.text import checked_name, counted, show

# Proposals read at once. Each may be large.
_MOST_OPENED = 256


def current(session: Session, stream: str) -> Instance[str, Fields]:
    machine = session.machine(streams.checked_machine_of(stream))
    snapshot = session.snapshot(stream)
    if snapshot is None:
        raise no_instance(stream)
    # A field added by a redefinition has its first value until a command sets it.
    data = deepcopy(machine.data | snapshot.data)
    return _instance(machine, stream, snapshot._replace(data=data))


def _instance(machine: Machine, stream: str, snapshot: Snapshot) -> Instance[str, Fields]:
    state, version, data = snapshot[:3]
    active = machine.chart.split(state) if machine.chart else [state]
    return Instance(stream, state, version, data, machine.allowed(snapshot), active)


def past(
    session: Session, stream: str, as_of: datetime | None, version: int | None
) -> Instance[str, Fields]:
    latest = current(session, stream)
    snapshot: Snapshot | None = None
    found = None
    for record in session.records(stream):
        before, snapshot = snapshot, evolve(snapshot, [event := record.event])
        if snapshot is None or snapshot is before or not isinstance(event, events.Written):
            continue
        if as_of is not None and event.at <= as_of:
            found = record.position, snapshot
        elif snapshot.version == version and isinstance(event, events.Applied):
            found = record.position, snapshot
            break
    if found is None:
        if as_of is not None:
            raise NotFound(f"{stream} did not exist yet at {as_of.isoformat()}")
        raise NotFound(
            f"{stream} has no version {version}: it has {counted(latest.version, 'version')}"
        )
    position, then = found
    name = streams.machine_of(stream)
    earlier = [each for each in definitions(session, name) if each.position < position]
    machine = compile_stored(earlier[-1]) if earlier else session.machine(name)
    return _instance(machine, stream, then)


def instances(
    session: Session, machine: Machine, state: str | Enum | None
) -> list[tuple[str, str, int]]:
    if state is None:
        return session.instances(machine.name)
    wanted = state_of(machine, state)
    if machine.chart is None:
        return session.instances(machine.name, wanted)
    return [each for each in session.instances(machine.name) if wanted in machine.active(each[1])]


def state_of(machine: Machine, state: str | Enum) -> str:
    name = state if isinstance(state, Enum) else checked_name(state, "the state")
    try:
        return machine.find(name)
    except BadInput as error:
        raise BadInput(f"{machine.name}: {error}") from None


def definitions(session: Session, name: str) -> list[Record]:
    records = session.records(streams.DEFINITION + name)
    return [each for each in records if isinstance(each.event, events.Defined)]


def check_stream(session: Session, stream: str) -> Machine | None:
    """The machine if this names an instance, None if it names another kind of stream."""
    return None if is_named_stream(stream) else session.machine(streams.checked_machine_of(stream))


def history(session: Session, stream: str) -> list[Event]:
    check_stream(session, stream)
    names = [stream, *(row.stream for row in session.proposals_on(stream))]
    records = [record for name in names for record in session.records(name)]
    if not records:
        raise no_instance(stream)
    return [event_of(record) for record in sorted(records, key=lambda each: each.position)]


def list_proposals(
    session: Session,
    stream: str | None,
    approver: str | None = None,
    machine: str | None = None,
    limit: int | None = None,
    after: str | None = None,
    *,
    pending: bool = False,
) -> list[Proposal]:
    start = 0 if after is None else _opened_at(session, after)
    rows = _rows(session, stream, machine, start, min(limit or PAGE, PAGE), pending=pending)
    if approver is not None:
        rows = _open_to(session, rows, approver)
    cases = (proposals.Case(session, row.stream) for row in rows)
    wanted = (each for each in cases if approver is None or could_approve(session, each, approver))
    return [proposal(session, case) for case in islice(wanted, limit)]


def pending_cases(
    session: Session, stream: str | None, machine: str | None, open_to: str | None
) -> Iterator[proposals.Case]:
    """Oldest first. `open_to` only leaves out those whose rules do not admit that person."""
    rows = _rows(session, stream, machine, 0, PAGE, pending=True)
    rows = rows if open_to is None else _open_to(session, rows, open_to)
    return (proposals.Case(session, row.stream) for row in rows)


def count_pending(session: Session, stream: str | None, machine: str | None) -> int:
    if stream is not None:
        return sum(1 for _ in _rows(session, stream, machine, 0, PAGE, pending=True))
    of = None if machine is None else session.machine(machine)
    return session.projections.proposals.count_pending(session.db, of)


def _rows(
    session: Session,
    stream: str | None,
    machine: str | None,
    start: int,
    size: int,
    *,
    pending: bool,
) -> Iterator[ProposalRow]:
    of = None if machine is None else session.machine(machine)
    if stream is None:
        return session.projections.proposals.after(session.db, start, size, pending=pending, of=of)
    check_stream(session, stream)
    rows = session.proposals_on(stream, **({"status": PENDING} if pending else {}))
    later = (row for row in rows if row.position > start)
    return (row for row in later if not of or streams.belongs_to(row.target, of.name))


def _opened_at(session: Session, cursor: str) -> int:
    """By its events, which stay when it is decided and when its person is erased."""
    # The first release's server put a time before the id.
    name = streams.proposal_id(checked_name(cursor, "the cursor")).rpartition("-")[2]
    if first := session.db.event_sizes([streams.PROPOSAL + name], None, 1, False):
        return first[0][0]
    raise NotFound(f"there is no proposal {show(cursor)}; give the `next` of the page before")


def _open_to(session: Session, rows: Iterator[ProposalRow], name: str) -> Iterator[ProposalRow]:
    """Leaves out those whose rules do not admit that person, which is quick to tell."""

    @cache
    def admits(ballot: bytes) -> bool:
        fields = decode(ballot)
        return any(r.allows(name, fields.get("proposer", ""), session) for r in rules_of(fields))

    size = 64
    while some := list(islice(rows, size)):
        opened = {
            r.position: r.event
            for r in session.decode(session.db.events([row.position for row in some]))
        }
        for row in some:
            asked = opened.get(row.position)
            # A revert may be held to more rules than it was proposed under.
            if (
                not isinstance(asked, events.Proposed)
                or asked.reverts
                or admits(encode(asked.ballot))
            ):
                yield row
        size = min(size * 2, _MOST_OPENED)


def proposal(session: Session, case: proposals.Case) -> Proposal:
    asked, is_pending = case.asked, case.status == PENDING
    stale_because, needs = why_stale(session, case.opening) if is_pending else None, case.needs()
    machine, data = session.machine(streams.machine_of(asked.target)), {}
    stale = due = None
    if "/" in asked.target:
        instance = session.snapshot(asked.target) or machine.new_instance()
        data = deepcopy(machine.data | instance.data)
    elif is_pending and not stale_because:
        stale, due = _consequences(session, case)
    return Proposal(
        id=case.id,
        stream=asked.target,
        trigger=asked.trigger,
        args=asked.args,
        proposer=asked.actor,
        why=asked.why if isinstance(asked.why, str) else None,
        stale=stale_because is not None,
        status=case.status,
        at=asked.at,
        source=asked.source,
        dest=asked.dest,
        changes=asked.changes,
        appended=asked.appended or {},
        evidence=asked.evidence or {},
        witnesses=[Witness(e.actor, e.at, e.note, e.signature is not None) for e in case.approvals],
        needs=needs,
        reverts=asked.reverts,
        awaits=", and ".join(needs) if needs and not stale_because else None,
        stale_because=stale_because,
        data=data,
        makes_stale=stale,
        makes_due=due,
        sends=[
            {
                key: terms[key]
                for key in ("to", "trigger", "args", "changes", "appended")
                if key in terms
            }
            | {"to": session.plain_name(terms["to"])}
            for terms in chain_of(asked)
        ],
    )


def _consequences(session: Session, case: proposals.Case) -> tuple[int | None, int | None]:
    """How many proposals it makes stale, and timers due. None without the code that it takes."""
    new = session.with_code(machine_in(case.asked.args))
    try:
        made = plan(session, session.declared(new.name), new, case.asked.actor, session.now)
    except VersionSkew:
        return None, None
    return makes_stale(session, new, made, case.id), len(made.due)


def event_of(record: Record) -> Event:
    event, details = record.event, record.fields()
    for name in ("actor", "at", "recorded"):
        details.pop(name, None)
    actor, at = ("", None) if isinstance(event, events.Sealed) else (event.actor, event.at)
    place = record.position, record.kind, record.stream
    return Event(*place, actor, at or event.recorded, event.recorded, details)


def no_instance(stream: str) -> NotFound:
    return NotFound(f"there is no instance {stream}: no command has been applied to it")
