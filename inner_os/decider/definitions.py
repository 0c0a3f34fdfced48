"""Defining a machine, and defining it again."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from attrs import evolve as changed
from msgspec import UNSET, ValidationError, convert

from inner_os import events
from inner_os.aggregates import built_in, built_in_version, is_reserved
from inner_os.decider import proposals
from inner_os.decider.outcomes import Applied, Outcome, Refused
from inner_os.decider.revisions import Plan, plan
from inner_os.decider.staleness import why_stale
from inner_os.decider.view import Decision, Moment, New, Request, View
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.machine import Machine
from inner_os.machine.approval import within_reach
from inner_os.machine.model import Code, Snapshot
from inner_os.machine.rules import compile_machine
from inner_os.machine.values import Fields
from inner_os.projections.state import evolve
from inner_os.text import show

_DEFINED = events.Defined.kind


class Define(Request[Outcome], frozen=True):
    machine: Machine
    actor: str
    why: str | None = None


def define(view: View, request: Define) -> Decision[Outcome]:
    new, name = request.machine, request.machine.name
    stream, version, old = streams.DEFINITION + name, view.revision(name), view.declared(name)

    def refused(reasons: list[str]) -> Decision[Refused]:
        return Decision(Refused(stream, _DEFINED if old else "undefined", version, reasons, []))

    if is_reserved(name) and not _is_built_in(old, new):
        return refused([f"{show(name)} is reserved for a built-in machine; choose another"])
    if not new.spec.typed and view.code(name):
        return refused([f"{name} is declared in Python, and a file cannot redefine it"])
    made = plan(view, old, new, request.actor, view.now)
    if made.reasons:
        return refused(made.reasons)
    if old and (new.is_revision(old) or (is_reserved(name) and new is view.stored(name))):
        indexed = [] if new.spec.index == old.spec.index else [(stream, _indexed(view, request))]
        outcome = Applied(stream, _DEFINED, version, not indexed, 0, made.warnings, 0)
        return Decision(outcome, [*_adoption(view, old, new), *indexed])
    # A built-in machine's rules are the release's, so nobody is asked about an upgrade.
    if old is None or is_reserved(name) or not (rules := old.approval_rules()):
        return defined(view, new, made, request.actor, view.now, why=request.why)
    change = events.Applied(
        actor=request.actor,
        at=view.now,
        recorded=view.now,
        trigger="define",
        args={"definition": new.definition} | _digests(new),
        source=_DEFINED,
        dest=_DEFINED,
        changes={},
        version=version + 1,
    )
    why = UNSET if request.why is None else request.why
    rules = proposals.without_watch(rules)
    fewer = [within_reach(rule) for rule in rules] if view.strict else rules
    era = 1 if fewer == rules else events.RULES
    asked = proposals.propose(view, stream, change, version, fewer, why=why, rules=era)
    stale = makes_stale(view, new, made, asked.outcome.proposal)
    said: dict[str, Any] = {
        "makes_stale": stale,
        "warnings": made.warnings,
        "makes_due": len(made.due),
    }
    return Decision(changed(asked.outcome, **said), asked.events)


def _indexed(view: View, request: Define) -> events.Indexed:
    """It is no revision, so it needs no approval and makes nothing stale."""
    said: dict[str, Any] = {"actor": request.actor, "at": view.now, "recorded": view.now}
    return events.Indexed(definition=request.machine.definition, why=request.why, **said)


def _is_built_in(old: Machine | None, new: Machine) -> bool:
    """Whether `new` is a released version of a built-in machine, and no step back from `old`."""
    version, before = built_in_version(new), built_in_version(old) if old else 0
    is_ours = new.classes is None or new is built_in(new.name, new)
    return is_ours and version is not None and before is not None and before <= version


def _digests(machine: Machine) -> dict[str, Any]:
    both = {"fingerprint": machine.code.fingerprint, "schema": machine.code.schema}
    return {key: value for key, value in both.items() if value is not None}


def install(view: View, machine: Machine) -> list[New]:
    """What must be stored before a typed machine decides: itself, its upgrade, its fingerprint."""
    if not machine.spec.typed:
        return []
    if view.stored(machine.name) is machine:
        return _adoption(view, view.declared(machine.name), machine)
    decision = define(view, Define(machine, events.SYSTEM))
    if isinstance(decision.outcome, Refused):
        raise BadInput(f"cannot store {machine.name}: {'; '.join(decision.outcome.reasons)}")
    return list(decision.events)


def revision_after(view: View, setup: list[New], stream: str) -> int:
    """Of the machine with that definition's stream, once `setup` is stored."""
    is_new = any(name == stream and type(event) is events.Defined for name, event in setup)
    return view.revision(streams.machine_of(stream)) + is_new


def _adoption(view: View, stored: Machine | None, code: Machine) -> list[New]:
    """A revision of the first release has no fingerprint, and takes the first that it meets."""
    if not (view.is_live and stored and stored.code.fingerprint is None and code.code.fingerprint):
        return []
    said: dict[str, Any] = {"actor": events.SYSTEM, "at": view.now, "recorded": view.now}
    revision, fingerprint = view.revision(code.name), code.code.fingerprint
    taken = events.Fingerprinted(revision=revision, fingerprint=fingerprint, **said)
    return [(streams.CODE + code.name, taken)]


def defined(
    view: View,
    new: Machine,
    made: Plan,
    actor: str,
    at: datetime,
    proposal: str | None = None,
    why: str | None = None,
) -> Decision[Applied]:
    stream, version = streams.DEFINITION + new.name, view.revision(new.name) + 1
    event = events.Defined(
        actor=actor,
        at=at,
        recorded=view.now,
        definition=new.definition,
        version=version,
        why=why,
        **_digests(new),
    )
    stale = makes_stale(view, new, made, proposal)
    outcome = Applied(stream, _DEFINED, version, False, stale, made.warnings, len(made.due))
    return Decision(outcome, [(stream, event), *made.events])


def makes_stale(view: View, new: Machine, made: Plan, own: str | None = None) -> int:
    """How many proposals that can be approved now could not be afterwards."""
    of_stream, count = made.by_stream(), 0
    for stream in view.pending_of(new.name):
        case = proposals.Case(view, stream)
        if case.id != own and not why_stale(view, case.opening):
            target = case.asked.target
            after: Snapshot | None = evolve(view.snapshot(target), of_stream.get(target, ()))
            then = Moment(after, new, view.revision(new.name) + 1, view.now)
            count += why_stale(view, case.opening, then) is not None
    return count


def machine_in(args: Fields) -> Machine:
    """That of a proposed redefinition, without its code. BadInput if it holds none."""
    try:
        code = convert(
            (args.get("fingerprint"), args.get("schema")), tuple[str | None, dict[str, str] | None]
        )
    except ValidationError as error:
        raise BadInput(str(error)) from None
    return compile_machine(args.get("definition", {}), Code(*code))
