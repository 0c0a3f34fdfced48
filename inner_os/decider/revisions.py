"""What a revision does to a machine's instances: their states, their data, and coming to rest."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from inner_os import events
from inner_os.aggregates import is_reserved
from inner_os.decider.invariants import Approvals, approvals_after, why_broken
from inner_os.decider.notes import is_reserved_note
from inner_os.decider.schedules import Rescheduling, timers_changed
from inner_os.decider.view import New, View
from inner_os.errors import BadInput, VersionSkew
from inner_os.events import Known
from inner_os.machine import Context, Machine
from inner_os.machine.decide import checked_emissions
from inner_os.machine.migration import Migration
from inner_os.machine.model import AUTOMATIC, ON_ENTER, RuleFault, Snapshot
from inner_os.machine.redefinition import Relocation, objections, renames
from inner_os.machine.sends import known_targets, send_faults
from inner_os.machine.timers import follows_data, waiting
from inner_os.machine.values import canonical
from inner_os.projections.state import evolve
from inner_os.text import counted, listed, show, unknown

_GIVE_THE_CODE = "pass --app module:name, or machines=[...] to Journal"


class Plan(NamedTuple):
    """What a revision would do. `harmed` has the instances whose data stands in its way.

    `due` has a stream for each timer that becomes due at once.
    """

    reasons: list[str]
    warnings: list[str]
    events: list[New]
    harmed: dict[str, str]
    due: list[str]

    def by_stream(self) -> dict[str, list[Known]]:
        found: dict[str, list[Known]] = {}
        for stream, event in self.events:
            found.setdefault(stream, []).append(event)
        return found


def plan(view: View, old: Machine | None, new: Machine, actor: str, at: datetime) -> Plan:
    made = Plan([], [], [], {}, [])
    for group in new.spec.groups() if not is_reserved(new.name) else ():
        if view.members(group) is None:
            advice = "make it with `inner-os group create`"
            made.reasons.append(f"{unknown('group', group, view.groups())}; {advice}")
    if not made.reasons and not is_reserved(new.name):
        made.warnings.extend(dict.fromkeys(_group_warnings(view, new)))
    faults, doubts = why_not_sendable(view, new)
    made.reasons.extend(faults)
    made.warnings.extend(doubts)
    if old is None:
        return made
    said: dict[str, Any] = {"actor": actor, "at": at, "recorded": view.now}
    made.reasons.extend(objections(old, new))
    entered = _relocate(view, old, new, made, said)
    made.reasons.sort()
    _migrate(view, old, new, made, said)
    if new.chart and not made.reasons:
        _settle(view, old, new, made, entered, said)
    if (new.spec.invariants or new.remembered or old.remembered) and not made.reasons:
        _hold_to_invariants(view, old, new, made, said)
    if (old.timed or new.timed) and not made.reasons:
        _reschedule(view, old, new, made, said)
    return made


def why_not_sendable(view: View, new: Machine) -> tuple[list[str], list[str]]:
    """The faults of its sends, by the machines that there are now. And what only warns."""
    faults, warnings = list[str](), list[str]()
    for name in sorted({name for _, _, name in known_targets(new)} - {new.name}):
        if target := view.stored(name) or view.code(name):
            faults += (f"{new.label(number)}: {why}" for number, why in send_faults(new, target))
        else:
            warnings.append(f"it sends to {show(name)}, which is not defined yet")
    return faults, warnings


def _hold_to_invariants(
    view: View, old: Machine, new: Machine, made: Plan, said: dict[str, Any]
) -> None:
    rules = new if new.has_rules else view.with_code(new)
    if not (rules.has_rules or view.is_live):
        return
    earlier, stuck, renamed = made.by_stream(), {}, Migration(old, new).renamed
    is_same = all(
        getattr(old, key) == getattr(new, key) for key in ("remembered", "data", "states")
    )
    is_same = is_same and _invariant_rules(old) == _invariant_rules(new)
    streams = sorted(earlier) if is_same else [each for each, _, _ in view.instances(new.name)]
    if streams and len(rules.invariants) < len(new.spec.invariants):
        raise VersionSkew(f"the invariants of {new.name} take its new code: {_GIVE_THE_CODE}")
    for stream in streams:
        instance = view.snapshot(stream) or new.new_instance()
        known = Approvals(instance.approved or {}, {})
        known = known if new.remembered <= old.remembered else view.approvals(stream)
        for event in earlier.get(stream, ()):
            known = approvals_after(new, renamed, known, instance, event)
            instance = evolve(instance, [event]) or instance
        approved = {name: known.now[name] for name in sorted(new.remembered & known.now.keys())}
        if canonical(approved) != canonical(instance.approved or {}):
            event = events.Upgraded(changes={}, removed=[], approved=approved, **said)
            made.events.append((stream, event))
        if reasons := why_broken(rules, instance._replace(approved=approved), said["at"]):
            stuck[stream] = "; ".join(reasons)
    if stuck:
        why = next(iter(stuck.values()))
        made.reasons.append(f"{listed(stuck)} would break an invariant: {why}")
        made.harmed.update(stuck)


def _invariant_rules(machine: Machine) -> object:
    return machine.spec.invariants, machine.code[:2], machine.spec.version


def _reschedule(view: View, old: Machine, new: Machine, made: Plan, said: dict[str, Any]) -> None:
    rules = new if new.has_rules else view.with_code(new)
    if not (rules.has_rules or view.is_live):
        return
    earlier, stuck = made.by_stream(), {}
    changed = timers_changed(old, new)
    streams = [each for each, _, _ in view.instances(new.name)] if changed else sorted(earlier)
    if streams and not rules.has_rules and follows_data(rules):
        raise VersionSkew(f"the timers of {new.name} take its new code: {_GIVE_THE_CODE}")
    rescheduling = Rescheduling(old, rules, renames(old, new), said["at"])
    for stream in streams:
        instance, own = view.snapshot(stream) or new.new_instance(), earlier.get(stream, [])
        stays = view.stays(stream) if rescheduling.needs_stays(instance, own) else {}
        try:
            timers = rescheduling.timers(stream, instance, own, stays)
        except RuleFault as fault:
            stuck[stream] = str(fault.args[0])
            continue
        if timers != (instance.timers or ()):
            made.events.append((stream, events.Scheduled(timers=timers, **said)))
            were = {(each.trigger, each.due) for each in waiting(instance.timers)}
            new_ones = {(each.trigger, each.due) for each in waiting(timers)} - were
            made.due.extend(stream for _, due in new_ones if due and due <= view.now)
    _strand(made, stuck)


def _strand(made: Plan, stuck: dict[str, str]) -> None:
    if stuck:
        made.reasons.append(f"it would strand {listed(stuck)}: {next(iter(stuck.values()))}")
        made.harmed.update(stuck)


def _relocate(
    view: View, old: Machine, new: Machine, made: Plan, said: dict[str, Any]
) -> dict[str, list[str]]:
    """An event on each instance, so that its own history explains it. Gives what each enters."""
    relocation, entered, stranded = Relocation(old, new), {}, dict[str, list[str]]()
    if not relocation.is_needed():
        return {}
    renamed: list[tuple[str, events.Renamed]] = []
    for stream, state, _ in view.instances(new.name):
        try:
            dest, entered[stream] = relocation.state(state)
        except BadInput as fault:
            stranded.setdefault(str(fault), []).append(stream)
            continue
        instance = view.snapshot(stream) if old.tree.histories else None
        had = instance.history or {} if instance else {}
        history = None if (kept := relocation.history(had)) == had else kept
        if dest != state or history is not None:
            renamed.append(
                (stream, events.Renamed(source=state, dest=dest, history=history, **said))
            )
    # In the first release's order.
    order = {state: number for number, state in enumerate(new.spec.renamed)}
    made.events.extend(sorted(renamed, key=lambda each: order.get(each[1].source, 0)))
    made.reasons.extend(
        f"{why}, which would strand {counted(len(streams), 'instance')}: {listed(streams)}; "
        'say where they now are with "renamed"'
        for why, streams in stranded.items()
    )
    return entered


def _migrate(view: View, old: Machine, new: Machine, made: Plan, said: dict[str, Any]) -> None:
    migration = Migration(old, new)
    made.reasons.extend(migration.faults())
    if migration.runs_code and new.code.upgrade is None and view.is_live:
        raise VersionSkew(
            f"the upgrade of {new.name} is a function, so this needs the new version's code: "
            + _GIVE_THE_CODE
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
    _strand(made, unfit)


def _may_not_fit(old: Machine, new: Machine) -> bool:
    """Whether a field that instances may hold accepts other values than it did."""
    before, after = old.code.schema, new.code.schema
    if after is None:
        return not old.is_same(new)
    return before is None or any(after.get(name, it) != it for name, it in before.items())


def _settle(
    view: View,
    old: Machine,
    new: Machine,
    made: Plan,
    entered: dict[str, list[str]],
    said: dict[str, Any],
) -> None:
    """Act on entering what is new, and take the automatic transitions that now hold."""
    earlier, automatic = made.by_stream(), new.by_trigger.get(AUTOMATIC, {})
    if automatic and _automatic_rules(old) != _automatic_rules(new):
        streams = [stream for stream, _, _ in view.instances(new.name)]
    else:
        streams = sorted(earlier)
    acting, stuck = {state for when, state in new.spec.actions() if when == ON_ENTER}, {}
    for stream in streams:
        instance = evolve(view.snapshot(stream), earlier.get(stream, ())) or new.new_instance()
        states = entered.get(stream, [])
        if acting.isdisjoint(states) and new.active(instance.state).isdisjoint(automatic):
            continue
        if not (rules := new if new.has_rules else view.with_code(new)).has_rules:
            if view.is_live:
                raise VersionSkew(
                    f"instances of {new.name} may move, which takes its new code: {_GIVE_THE_CODE}"
                )
            return
        try:
            made.events.extend(
                (stream, e) for e in _at_rest(view, rules, stream, instance, states, said)
            )
        except (RuleFault, BadInput) as fault:
            stuck[stream] = str(fault.args[0])
    _strand(made, stuck)
    if moved := [stream for stream, event in made.events if isinstance(event, events.Settled)]:
        made.warnings.append(
            f'"on_enter" or automatic transitions change {counted(len(moved), "instance")} at '
            f"once: {listed(moved)}"
        )


def _automatic_rules(machine: Machine) -> object:
    """All that could make an instance that was at rest move."""
    steps = [step for step in machine.spec.transitions if not step.trigger]
    code = machine.code.fingerprint, machine.spec.version
    return steps, machine.states, machine.final, machine.data, code


def _at_rest(
    view: View,
    machine: Machine,
    stream: str,
    instance: Snapshot,
    entered: list[str],
    said: dict[str, Any],
) -> Iterator[Known]:
    from inner_os.machine.charts.steps import Run

    run = Run(machine, stream, instance, said["actor"], said["at"], view)
    run.enter(entered)
    notes, sends = checked_emissions(run.emitted)
    if sends:
        raise BadInput("an automatic transition would send a command, which a revision cannot")
    if run.moves or run.fields or run.appended or notes:
        yield events.Settled(
            source=instance.state,
            dest=run.state,
            changes=run.fields | {name: run.data[name] for name in run.appended},
            moves=run.moves,
            history=run.new_history(),
            **said,
        )
    for note in notes:
        if is_reserved_note(stream, note.type, note.data):
            raise BadInput("its note would pass for one of Inner OS's own records")
        yield events.Note(type=note.type, data=dict(note.data), **said)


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
