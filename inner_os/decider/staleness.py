"""Whether a pending proposal can still be approved, and what it then asks for."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple, NotRequired, TypedDict

from attrs import evolve
from msgspec import ValidationError, convert

from inner_os import events
from inner_os.decider.view import Moment, View
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.events.codec import Record
from inner_os.machine import Approval, Machine
from inner_os.machine.charts.tree import AND, leaves_of
from inner_os.machine.days import Day
from inner_os.machine.decide import Change, Refusal, decide, same_but_for_time
from inner_os.machine.durations import duration_text
from inner_os.machine.migration import Migration
from inner_os.machine.model import Command, Snapshot, arrows
from inner_os.machine.redefinition import renames
from inner_os.machine.values import Fields, canonical
from inner_os.text import listed, show


class Terms(NamedTuple):
    """What a proposal showed, under the names that states and fields have now.

    `arrows` has the source and the destination of each transition, in order. `entered` has the
    innermost states that it would be in, and was not.
    """

    arrows: list[tuple[str, str]]
    changes: Fields
    appended: Fields
    watched: Fields
    rules: tuple[Approval, ...]
    entered: set[str]

    def renamed(self, old: Machine, new: Machine) -> Terms:
        states, fields = renames(old, new), Migration(old, new).renamed

        def moved(values: Fields) -> Fields:
            return {fields.get(name, name): value for name, value in values.items()}

        def name(state: str) -> str:
            return AND.join(states.get(each, each) for each in old.tree.split(state))

        arrows = [(name(source), name(dest)) for source, dest in self.arrows]
        rules = (evolve(r, watch=moved(dict.fromkeys(r.watch or ()))) for r in self.rules)
        entered = set(map(name, self.entered))
        changes, appended, watched = map(moved, (self.changes, self.appended, self.watched))
        return Terms(arrows, changes, appended, watched, tuple(rules), entered)


def rules_of(ballot: Fields | events.Ballot) -> tuple[Approval, ...]:
    return tuple(Approval(**rule) for rule in ballot.get("rules", ()))


def emitted(view: View, change: Change) -> Fields:
    """What a change notes and sends. A person goes unnamed, as they may be erased."""
    found: Fields = {"notes": [[note.type, note.data] for note in change.notes]}
    for send in change.sends:
        is_personal = view.projections.state.is_personal(send.to)
        to = f"{streams.machine_of(send.to)}/" if is_personal else send.to
        found.setdefault("sends", []).append([to, send.command, send.args])
    return found


class _Sent(TypedDict):
    to: str
    trigger: str
    args: Fields
    rules: NotRequired[list[events.Rule]]
    version: NotRequired[int]
    revision: NotRequired[int]


def chain_of(asked: events.Proposed) -> list[Fields]:
    """The terms of each command that it would send. BadInput if they are forged."""
    chain: list[Fields] = (asked.emits or {}).get("chain", [])
    try:
        convert(chain, list[_Sent])
    except ValidationError as error:
        raise BadInput(f"its sent commands cannot be read: {error}") from None
    return chain


def chain_rules(chain: Iterable[Fields]) -> list[Approval]:
    return [rule for terms in chain for rule in rules_of(terms)]


def _why_chain_moved(view: View, asked: events.Proposed) -> str | None:
    for terms in chain_of(asked):
        if "rules" not in terms:
            continue
        if (stream := view.plain_name(terms["to"])) is None:
            # In a replay, that may have happened since.
            if view.is_live:
                return "a person that it would change has been erased"
        elif view.revision(name := streams.machine_of(stream)) != terms.get("revision"):
            return f"{name} has been redefined"
        elif (view.snapshot(stream) or Snapshot("", 0, {})).version != terms.get("version"):
            return f"{stream} has moved on from version {terms.get('version')}"
    return None


def why_stale(view: View, opening: Record, *then: Moment) -> str | None:
    """`then` is for asking what a redefinition would do to it."""
    found = terms_of(view, opening, *then)
    return found if isinstance(found, str) else None


def terms_of(view: View, opening: Record, *then: Moment) -> Terms | str | None:
    """Why it is stale. Otherwise its terms if it has `watch`, and None if nothing has moved."""
    asked = opening.event
    assert isinstance(asked, events.Proposed)
    rules, name = rules_of(asked.ballot), streams.machine_of(asked.target)
    for rule in rules:
        if rule.expires and view.now - asked.recorded >= rule.expires:
            return f"it expired after {duration_text(rule.expires)}"
    if asked.sent and (why := _why_chain_moved(view, asked)):
        return why
    if asked.watched is None or not rules:
        instance = view.snapshot(asked.target)
        if then or view.revision(name) != asked.revision:
            return f"{name} has been redefined"
        if (instance.version if instance else 0) != asked.version:
            return f"{asked.target} has moved on from version {asked.version}"
        return None

    # Every moment since is looked at, so that a change which was undone still counts.
    own = tuple(rule for rule in rules if rule.watch is not None)
    way, entered = arrows(asked.source, asked.dest, asked.moves), _entered(asked.source, asked.dest)
    last, *moments = *view.moments_since(opening), *then
    terms = Terms(way, _set_by(asked, last), asked.appended or {}, asked.watched, own, entered)
    for moment in moments:
        if moment.revision != last.revision:
            terms = terms.renamed(last.machine, moment.machine)
        if why := _why_not_kept(view, asked, terms, last := moment):
            return why
    return terms


def _set_by(asked: events.Proposed, then: Moment) -> Fields:
    """Less the first values of the lists that it appends to: others may append before it does."""
    had, first = then.snapshot.data if then.snapshot else {}, then.machine.data
    new = [name for name in asked.appended or () if name not in had]
    return {
        name: value
        for name, value in asked.changes.items()
        if name not in new or canonical(value) != canonical(first.get(name))
    }


def _entered(source: str, dest: str) -> set[str]:
    return set(leaves_of(dest)).difference(leaves_of(source))


def _why_not_kept(view: View, asked: events.Proposed, terms: Terms, moment: Moment) -> str | None:
    machine, instance = moment.machine, moment.snapshot or moment.machine.new_instance()
    data = machine.data | instance.data
    # A new instance of a chart may move by itself first. Deciding again shows where to.
    is_placed, source = instance.version or not machine.chart, terms.arrows[0][0]
    if is_placed and source not in machine.active(instance.state):
        return f"{asked.target} has left {source}"
    if changed := [
        show(name)
        for name, value in terms.watched.items()
        if name not in machine.data or canonical(data[name]) != canonical(value)
    ]:
        return f"{listed(changed)} of {asked.target} changed"
    if not _is_still_offered(machine, instance, asked.trigger, terms):
        return f"{machine.name} no longer has this transition under this rule"
    if not view.can_decide_again(machine):
        return None
    at = max(filter(None, (asked.at, instance.at)))
    try:
        command = Command(
            asked.trigger, machine.arguments(asked.trigger, asked.args), asked.actor, at
        )
    except BadInput as error:
        return f"{machine.name} no longer takes its arguments: {error}"
    then = view.at_time(moment.recorded, moment.position)
    change = decide(machine, asked.target, instance, command, then, None, asked.due)
    if isinstance(change, Refusal):
        return f"the command would be refused: {'; '.join(change.reasons)}"
    if not is_as_asked(then, asked, terms, machine, instance, change, at):
        return "the command no longer gives the result proposed"
    return None


def _is_still_offered(machine: Machine, instance: Snapshot, trigger: str, terms: Terms) -> bool:
    """As far as can be told without deciding, which may need code."""
    if machine.chart:
        steps = [
            step
            for step in machine.transitions
            if step.trigger == trigger
            and any((source, step.target(source)) in terms.arrows for source in step.sources)
        ]
    else:
        (source, dest), steps = terms.arrows[0], machine.candidates(instance, trigger)
        steps = [step for step in steps if machine.states_from or step.target(source) == dest]
    return {step.approval for step in steps}.issuperset(terms.rules)


def delays_since(
    asked: events.Proposed, at: datetime, now: datetime, day: Day | None
) -> tuple[tuple[timedelta, ...], tuple[timedelta, ...]]:
    """How far a time, and a date, may have moved along with the command."""
    days = (day.date if day else at.date()) - (asked.day_date or asked.at.date())
    return (at - asked.at, now - asked.recorded), (days, now.date() - asked.recorded.date())


def is_as_asked(
    view: View,
    asked: events.Proposed,
    terms: Terms | None,
    machine: Machine,
    instance: Snapshot,
    change: Change,
    at: datetime,
) -> bool:
    """Whether a change, made `at` that time to that instance, is the one that a proposal showed."""
    delays, days = delays_since(asked, at, view.now, change.day)
    items = (asked.appended or {}) if terms is None else terms.appended
    if not same_but_for_time(items, change.appended or {}, delays, days):
        return False
    if terms is None:
        step = change.transition.number, change.dest, change.moves
        same_step = step == (asked.transition, asked.dest, asked.moves)
        return same_step and same_but_for_time(asked.changes, change.fields, delays, days)
    # Which fields an event lists depends on what earlier ones did, so the results are compared.
    data = machine.data | instance.data
    names = (terms.changes.keys() & machine.data.keys()) | change.fields.keys()
    shown, made = (
        {n: (data | side).get(n) for n in names} for side in (terms.changes, change.fields)
    )
    # The same arrows can end elsewhere: by history, by a default, or by resetting another region.
    ends = _entered(instance.state, change.dest), set(leaves_of(change.dest))
    if machine.chart and not ends[0] <= terms.entered <= ends[1]:
        return False
    has_code = machine.classes is not None or not machine.spec.typed
    emits = {key: value for key, value in (asked.emits or {}).items() if key != "chain"}
    return (
        (arrows(instance.state, change.dest, change.moves), change.rules)
        == (terms.arrows, terms.rules)
        and same_but_for_time(shown, made, delays, days)
        and (not has_code or same_but_for_time(emits, emitted(view, change), delays, days))
    )
