"""Defining a machine, and defining it again."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from attrs import evolve as changed
from msgspec import UNSET, ValidationError, convert

from inner_os import events
from inner_os.aggregates import built_in, built_in_version, is_reserved
from inner_os.decider import proposals
from inner_os.decider.outcomes import Applied, Outcome, Refused
from inner_os.decider.staleness import why_stale
from inner_os.decider.view import Decision, Moment, New, Request, View
from inner_os.errors import BadInput, VersionSkew
from inner_os.events import streams
from inner_os.machine import Context, Machine
from inner_os.machine.approval import within_reach
from inner_os.machine.migration import Migration
from inner_os.machine.model import Code, Snapshot
from inner_os.machine.redefinition import objections, renames
from inner_os.machine.rules import compile_machine
from inner_os.machine.values import Fields
from inner_os.projections.state import evolve
from inner_os.text import counted, listed, show, unknown

_DEFINED = events.Defined.kind


class Define(Request[Outcome], frozen=True):
    machine: Machine
    actor: str
    why: str | None = None


class Plan(NamedTuple):
    """What a revision would do. `harmed` has the instances whose data stands in its way."""

    reasons: list[str]
    warnings: list[str]
    events: list[New]
    harmed: dict[str, str]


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
        outcome = Applied(stream, _DEFINED, version, True, 0, made.warnings)
        return Decision(outcome, _adoption(view, old, new))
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
    return Decision(changed(asked.outcome, makes_stale=stale, warnings=made.warnings), asked.events)


def _is_built_in(old: Machine | None, new: Machine) -> bool:
    """Whether `new` is a released version of a built-in machine, and no step back from `old`."""
    version, before = built_in_version(new), built_in_version(old) if old else 0
    is_ours = new.classes is None or new is built_in(new.name)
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


def _adoption(view: View, stored: Machine | None, code: Machine) -> list[New]:
    """A revision of the first release has no fingerprint, and takes the first that it meets."""
    if not (stored and stored.code.fingerprint is None and code.code.fingerprint):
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
    outcome = Applied(stream, _DEFINED, version, False, stale, made.warnings)
    return Decision(outcome, [(stream, event), *made.events])


def plan(view: View, old: Machine | None, new: Machine, actor: str, at: datetime) -> Plan:
    made = Plan([], [], [], {})
    for group in new.spec.groups() if not is_reserved(new.name) else ():
        if view.members(group) is None:
            advice = "make it with `inner-os group create`"
            made.reasons.append(f"{unknown('group', group, view.groups())}; {advice}")
    if not made.reasons and not is_reserved(new.name):
        made.warnings.extend(dict.fromkeys(_group_warnings(view, new)))
    if old is None:
        return made
    made.reasons.extend(sorted([*objections(old, new), *_stranded(view, old, new)]))
    said: dict[str, Any] = {"actor": actor, "at": at, "recorded": view.now}
    # An event on each instance, so that a stream's own history explains its state.
    for before, after in renames(old, new).items():
        renamed = events.Renamed(source=before, dest=after, **said)
        made.events.extend((stream, renamed) for stream, _, _ in view.instances(new.name, before))
    _migrate(view, old, new, made, said)
    return made


def _stranded(view: View, old: Machine, new: Machine) -> list[str]:
    reasons = []
    for state in set(old.states) - {*new.states, *renames(old, new)}:
        if stranded := [stream for stream, _, _ in view.instances(old.name, state)]:
            reasons.append(
                f"the state {show(state)} is gone, which would strand "
                f"{counted(len(stranded), 'instance')}: {listed(stranded)}; "
                'say where they now are with "renamed"'
            )
    return reasons


def _migrate(view: View, old: Machine, new: Machine, made: Plan, said: dict[str, Any]) -> None:
    migration = Migration(old, new)
    made.reasons.extend(migration.faults())
    if migration.runs_code and new.code.upgrade is None and view.is_live:
        raise VersionSkew(
            f"the upgrade of {new.name} is a function, so this needs the new version's code: "
            "pass --app module:name, or machines=[...] to Journal"
        )
    made.warnings.extend(migration.warnings())
    # An upgrade function that is not at hand may have explained them.
    is_known = view.strict and (new.code.upgrade or not migration.runs_code)
    lost = migration.unexplained()[0] if is_known else []
    classes = new.classes if view.is_live else None
    # Otherwise no instance is read, so the time does not grow with their number.
    if made.reasons or not (migration or lost or (classes and _may_not_fit(old, new))):
        return
    holders, unfit = {}, {}
    for stream, state, _ in view.instances(new.name):
        data = (view.snapshot(stream) or new.new_instance()).data
        context = Context(state, said["actor"], said["at"], said["at"].date())
        context._world = view
        try:
            changes, removed, given = migration.apply(data, context)
            if classes:
                classes.data(
                    new.data | {k: v for k, v in data.items() if k not in removed} | changes
                )
        except BadInput as fault:
            unfit[stream] = str(fault)
            continue
        if data.keys() & lost and data.keys() & (mixed := migration.unexplained(given))[0]:
            holders[stream] = mixed
        if changes or removed:
            made.events.append((stream, events.Upgraded(changes=changes, removed=removed, **said)))
    if holders:
        lost, gained = next(iter(holders.values()))
        loss = (
            f"it loses {listed(map(show, lost))}, held by {counted(len(holders), 'instance')}, and "
            f"gains {listed(map(show, gained))}; say what is meant with "
            '"renamed_fields", "upgrade" or "dropped"'
        )
        is_guarded = old.approval_rules() or new.approval_rules()
        (made.reasons if is_guarded else made.warnings).append(loss)
        made.harmed.update(dict.fromkeys(holders, loss))
    if unfit:
        made.reasons.append(f"it would strand {listed(unfit)}: {next(iter(unfit.values()))}")
        made.harmed.update(unfit)


def _may_not_fit(old: Machine, new: Machine) -> bool:
    """Whether a field that instances may hold accepts other values than it did."""
    before, after = old.code.schema, new.code.schema
    if after is None:
        return not old.is_same(new)
    return before is None or any(after.get(name, it) != it for name, it in before.items())


def _group_warnings(view: View, machine: Machine) -> Iterator[str]:
    for rule in machine.approval_rules():
        if rule.group is None:
            continue
        need = f"a rule needs {counted(rule.count, 'member')} of {rule.group}"
        if rule.still_due(view.members(rule.group) or (), "", view):
            yield f"{need}, and it has too few who could approve"
        if (needed := _to_admit_one(view, rule.group)) < rule.count:
            yield (
                f"{need}, but {counted(needed, 'approval')} can admit a new one; make the group "
                "with a higher --count, or --managed-by one that has it"
            )


def _to_admit_one(view: View, group: str) -> int:
    """The fewest approvals that add a member to it, or to any group above it."""
    counts: dict[str, int] = {}
    groups = view.groups()
    while group not in counts and group in groups:
        counts[group], group = groups[group]["count"], groups[group]["managed_by"]
    return min(counts.values(), default=1)


def makes_stale(view: View, new: Machine, made: Plan, own: str | None = None) -> int:
    """How many proposals that can be approved now could not be afterwards."""
    of_stream: dict[str, list[events.Known]] = {}
    for stream, event in made.events:
        of_stream.setdefault(stream, []).append(event)
    count = 0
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
