"""The decision: a machine, an instance and a command in; a change or a refusal out."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from inner_os.errors import BadInput
from inner_os.machine.approval import Approval, RuleInData
from inner_os.machine.charts.tree import ROOT, History
from inner_os.machine.days import Day, recorded_day
from inner_os.machine.model import (
    NEXT_STATE,
    Command,
    Context,
    Machine,
    Move,
    Note,
    RuleFault,
    Send,
    Snapshot,
    Transition,
    make,
)
from inner_os.machine.rules import appends_among, failed_guards, too_soon
from inner_os.machine.timers import is_due_at, too_early
from inner_os.machine.values import Fields, canonical, storable, with_appended
from inner_os.machine.world import World
from inner_os.text import checked_name, listed, show, unknown

_NO_LONGER_DUE = "its timer has been set again since"


class Change(NamedTuple):
    """`transition` is the first that took the trigger. `rules` are those of all that were taken.

    A chart has `moves`, and `history` if that changed. The items in `appended` go on the ends
    of their lists after `fields` are set.
    """

    transition: Transition
    dest: str
    fields: Fields
    notes: tuple[Note, ...]
    day: Day | None
    rules: tuple[Approval, ...]
    moves: list[Move] | None = None
    history: History | None = None
    sends: tuple[Send, ...] = ()
    appended: Fields | None = None

    def data_after(self, data: Fields) -> Fields:
        return with_appended(data | self.fields, self.appended)


class Refusal(NamedTuple):
    reasons: list[str]


def decide(
    machine: Machine,
    stream: str,
    instance: Snapshot,
    command: Command,
    world: World | None = None,
    day: Day | None = None,
    due: datetime | None = None,
) -> Change | Refusal:
    """Take the first transition whose conditions all hold.

    `day` is for deciding the past again. `due` says that the command is that timer's.
    """
    trigger, args, actor, at = command
    state, _, stored, last, _, _, _, approved = instance
    # A chart may move before the trigger comes, if it is new.
    candidates = [] if machine.chart else machine.candidates(instance, trigger)
    if not (candidates or machine.chart) or (last is not None and at < last):
        return _out_of_turn(machine, stream, instance, command)

    if machine.per_day:
        days = machine.per_day.of_instance(stored)
        if day is not None:
            with recorded_day(days, at, day):
                return decide(machine, stream, instance, command, world, None, due)
        day = days.day_of(at)
    if machine.chart:
        return _on_chart(machine, stream, instance, command, world, day, due)
    context = make(Context, (state, actor, at, day.date if day else at.date()))
    context._world = world
    if machine.remembered:
        context._machine, context._approved = machine, approved
    data: Any = machine.data | stored
    # First values are recorded when an instance first has them, so replay needs no definition.
    first = {k: v for k, v in data.items() if k not in stored} if len(data) > len(stored) else None
    cmd: Any = args
    reasons: list[str] = []
    try:
        if machine.classes is not None:
            context._stream, context._plain = stream, (data, args)
            data, cmd = machine.classes.data(data), machine.classes.command(trigger, args)
        for step in candidates:
            if due and not is_due_at(machine, instance, step, state, due):
                continue
            failed = (
                too_early(machine, instance, step, state, at) if machine.timed and not due else []
            )
            if step.guards and not failed:
                failed = failed_guards(step, data, cmd, context)
            if day and step.back and machine.leads_back(step, state):
                failed += too_soon(instance, state, step.target(state), at, day)
            if failed:
                reasons += failed
                continue
            reasons.clear()
            fields, emitted = step.effect(data, cmd, context) if step.effect else ({}, ())
            if first:
                fields = first | fields
            appended, notes = appends_among(emitted, stored | fields) if emitted else (None, None)
            if machine.per_day:
                # Checked now: once stored, an unknown zone would refuse the command to mend it.
                machine.per_day.of_instance(fields)
            if machine.states_from:
                after = with_appended(stored | fields, appended)
                dest = _destination(machine, instance, step, after)
            else:
                dest = step.target(state)
            if (rule := step.approval) and isinstance(rule, RuleInData):
                rule = rule.of_instance(machine.data | stored)
            made, sends = checked_emissions(notes) if notes else ((), ())
            rules = (rule,) if rule else ()
            parts = step, dest, fields, made, day, rules, None, None, sends, appended or None
            return make(Change, parts)
    except (RuleFault, BadInput) as fault:
        # No later transition is tried: a broken condition must not open another way.
        reasons += map(str, fault.args)
    return Refusal(list(dict.fromkeys(reasons)) or [_NO_LONGER_DUE])


def _on_chart(
    machine: Machine,
    stream: str,
    instance: Snapshot,
    command: Command,
    world: World | None,
    day: Day | None,
    due: datetime | None,
) -> Change | Refusal:
    from inner_os.machine.charts.steps import Run

    trigger, args, actor, at = command
    try:
        run = Run(machine, stream, instance, actor, at, world, day)
        if not instance.version:
            run.start()
        if not (trigger in machine.commands and run.take(trigger, args, due)):
            there = instance._replace(state=run.state)
            reasons = run.reasons if trigger in machine.commands else []
            return Refusal(
                [*dict.fromkeys(reasons)] or [not_offered(machine, stream, there, trigger)]
            )
        run.settle()
        data = machine.data | instance.data | run.fields
        fields = {k: v for k, v in data.items() if k in run.fields or k not in instance.data}
        if machine.per_day:
            machine.per_day.of_instance(fields)
        rules = tuple(dict.fromkeys(step.approval for step in run.taken if step.approval))
        first = next(step for step in run.taken if step.trigger)
        notes, sends = checked_emissions(run.emitted) if run.emitted else ((), ())
        rest = run.moves, run.new_history(), sends, run.appended or None
        return Change(first, run.state, fields, notes, day, rules, *rest)
    except (RuleFault, BadInput) as fault:
        return Refusal(list(dict.fromkeys(map(str, fault.args))))


def _out_of_turn(machine: Machine, stream: str, instance: Snapshot, command: Command) -> Refusal:
    reasons = []
    if not machine.candidates(instance, command.trigger):
        reasons.append(not_offered(machine, stream, instance, command.trigger))
    if instance.at is not None and command.at < instance.at:
        at, last = command.at.isoformat(), instance.at.isoformat()
        reasons.append(f"the time {at} is before the last event of {stream}, at {last}")
    return Refusal(reasons)


def checked_emissions(emitted: Iterable[Note | Send]) -> tuple[tuple[Note, ...], tuple[Send, ...]]:
    notes, sends = [], []
    for each in emitted:
        if isinstance(each, Note):
            kind = checked_name(each.type, "a note's type")
            notes.append(Note(kind, storable(each.data, "a note")))
        elif not isinstance(each.to, str):
            raise BadInput(f"a command is sent to machine/id, not to {show(each.to)}")
        else:
            args = storable(each.args, "a sent command")
            sends.append(Send(str.__str__(each.to), checked_name(each.command, "a trigger"), args))
    return tuple(notes), tuple(sends)


def _destination(machine: Machine, instance: Snapshot, step: Transition, fields: Fields) -> str:
    """Where a step leads along an instance's own states. BadInput if `fields` rewrites them."""
    before = machine.own_states(instance)
    given = fields.get(machine.states_from or "", before)
    after = [checked_name(n, "a state") for n in given] if isinstance(given, list | tuple) else []
    if instance.version and instance.state not in before:
        raise BadInput(f"{show(instance.state)} is not among the instance's own states")
    if not after or len(set(after)) < len(after):
        raise BadInput("the states must be one or more different names")
    reached = before[: before.index(instance.state) + 1] if instance.version else after[:1]
    if after[: len(reached)] != reached:
        raise BadInput(f"states up to the current one cannot be edited: {listed(reached)}")
    if step.dest != NEXT_STATE:
        return reached[-1]
    if len(after) == len(reached):
        raise BadInput(f"there is no state after {reached[-1]}")
    return after[len(reached)]


def not_offered(machine: Machine, stream: str, instance: Snapshot, trigger: str) -> str:
    if trigger not in machine.commands:
        return unknown("trigger", trigger, machine.commands)
    if machine.creators and not instance.version:
        creators = listed(map(show, machine.creators), "or")
        return f"{stream} does not exist, and only {creators} creates it"
    steps = [step for step in machine.transitions if step.trigger == trigger]
    if all(step.only_creates(source) for step in steps for source in step.sources):
        return f"{stream} already exists"
    if machine.states_from:
        return f"{stream} is {instance.state}, its last state"
    sources = dict.fromkeys(s for t in steps for s in t.sources if not t.only_creates(s))
    state, active = _in_the_way(machine, instance.state, sources), machine.active(instance.state)
    final = ", which is final" if state in machine.final else ""
    needs = listed((f"{each} to be done" if each in active else each for each in sources), "or")
    return f"{stream} is {state}{final}, and {show(trigger)} needs {needs}"


def _in_the_way(machine: Machine, state: str, sources: Iterable[str]) -> str:
    """Of a chart's active states, only those in the regions that the sources are in."""
    if (chart := machine.chart) is None:
        return state
    active = chart.active(state) | {ROOT}
    regions = {next(s for s in (it, *chart.ancestors[it]) if s in active) for it in sources}
    return (
        chart.join(each for each in active if not regions.isdisjoint(chart.ancestors[each]))
        or state
    )


def same_but_for_time(
    asked: Any, got: Any, delays: Collection[timedelta], days: Collection[timedelta]
) -> bool:
    """Whether two results are the same, once times that follow the command's are moved along.

    Without this, `set: {accepted_at: at}` could never be approved.
    """
    if type(asked) is not type(got):
        return False
    if isinstance(asked, dict):
        return asked.keys() == got.keys() and all(
            same_but_for_time(asked[key], got[key], delays, days) for key in asked
        )
    if isinstance(asked, list | tuple):
        return len(asked) == len(got) and all(
            same_but_for_time(a, b, delays, days) for a, b in zip(asked, got, strict=True)
        )
    if canonical(asked) == canonical(got):
        return True
    if isinstance(asked, datetime):
        return bool(asked.tzinfo and got.tzinfo and got - asked in delays)
    return isinstance(asked, date) and got - asked in days
