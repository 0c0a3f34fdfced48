"""The static checks that every definition passes, whether it came from a file or from Python."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, pairwise
from unicodedata import category

from msgspec import to_builtins

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.approval import why_impossible
from inner_os.machine.charts import checks as charts
from inner_os.machine.charts.tree import ROOT
from inner_os.machine.definition import Action, Definition, TransitionSpec
from inner_os.machine.expressions.reads import (
    asked_of,
    fields_in,
    item_added,
    names_in,
    states_named,
)
from inner_os.machine.expressions.types import type_faults
from inner_os.machine.model import EVERY_STATE, NEXT_STATE, SAME_STATE, Machine, Transition
from inner_os.machine.sends import send_faults
from inner_os.machine.times import real
from inner_os.machine.values import MAX_BYTES, Fields, storable
from inner_os.text import listed, show, unknown

_ALWAYS_STORED = ("name", "states", "initial", "transitions", "trigger", "source", "dest")
MOST_INDEXED = 16
_OF_A_COMMAND = {"at", "now", "day", "actor", "member", "cmd"}
# By source, trigger and timer, the transitions that may hide a later one.
_Hiders = dict[tuple[str, str, str | None], dict[tuple[bool, bool, bool], Transition]]


class Mistyped(InvalidDefinition):
    """Its only faults are of types, which the first release allowed, so it may be in force."""

    def __init__(self, problems: Sequence[str], definition: Fields | None = None) -> None:
        super().__init__(problems)
        self.definition = definition


def checked_definition(
    draft: Fields, *, complete: bool = True, lines: Mapping[int | str, int] | None = None
) -> Fields:
    """The stored form of a draft, or InvalidDefinition.

    A draft that is not `complete` is spared the checks that later transitions could satisfy.
    `lines` has a file's line for each state, and for each transition's number.
    """
    if problems := list(_name_faults(draft)):
        raise InvalidDefinition(problems)
    specs = draft.get("structure", {}).items()
    structure = {state: kept for state, spec in specs if (kept := _without_defaults(spec, ()))}
    entries = [
        _without_defaults(entry | {"source": sources})
        for entry, sources in zip(draft["transitions"], _expanded_sources(draft), strict=True)
    ]
    commands = {trigger: args for trigger, args in draft["commands"].items() if args}
    ends = set(draft["final"])
    final = [state for state in draft["states"] if state in ends]
    definition = draft | {"final": final, "commands": commands, "transitions": entries}
    definition["structure"] = structure
    try:
        definition = storable(_without_defaults(definition), "the definition")
    except BadInput as error:
        raise InvalidDefinition([str(error)]) from None

    machine = Machine(definition)
    wildcards = {
        n for n, each in enumerate(draft["transitions"], 1) if each["source"] == EVERY_STATE
    }
    found = [(t.number, why) for t in machine.transitions for why in _transition_faults(machine, t)]
    found += send_faults(machine, machine) if complete else ()
    if not machine.spec.scxml:
        found += _hidden(machine, wildcards)
    if machine.chart and complete and not found:
        found += ((t.number, why) for t, why in charts.endless_loops(machine, machine.chart))
    placed: list[tuple[int | str, str]] = [*_of_transitions(machine, sorted(found))]
    placed += (("", why) for why in (*_migration_faults(machine.spec), *_unknown_states(machine)))
    placed += (("", f"index: {why}") for why in index_faults(machine.spec.index, machine))
    for (when, state), action in machine.spec.actions().items():
        placed += (
            (state, f"{when} of {show(state)}: {w}") for w in _append_faults(machine, action)
        )
    placed += _invariant_faults(machine, complete=complete)
    if complete and not machine.spec.scxml and not machine.commands:
        placed.append(("", "a machine needs at least one transition with a trigger"))
    elif complete and not machine.spec.scxml and not machine.states_from:
        placed += _unreachable(machine)
    is_sound = not placed
    for at, why in type_faults(machine.spec):
        placed.append((at, f"{machine.label(at)}: {why}" if isinstance(at, int) else why))
    if placed:
        lines = lines or {}
        problems = [f"line {lines[at]}: {why}" if at in lines else why for at, why in placed]
        raise Mistyped(problems, definition) if is_sound else InvalidDefinition(problems)
    return definition


def _of_transitions(
    machine: Machine, faults: Iterable[tuple[int, str]]
) -> Iterator[tuple[int, str]]:
    return ((number, f"{machine.label(number)}: {why}") for number, why in faults)


def _invariant_faults(machine: Machine, *, complete: bool) -> Iterator[tuple[str, str]]:
    spec = machine.spec
    for source in (each.when for each in spec.invariants if each.expression or not spec.typed):
        if read := sorted(names_in(source) & _OF_A_COMMAND):
            yield (
                source,
                f"the invariant {show(source)} is about an instance, so it cannot read `{read[0]}`",
            )
    for source in spec.sources() if complete else ():
        for name in sorted(asked_of("approved", source) - machine.commands.keys()):
            yield source, f"in {show(source)}: {unknown('trigger', name, machine.commands)}"


def index_faults(fields: Sequence[str], machine: Machine) -> Iterator[str]:
    for name in dict.fromkeys(fields):
        if name not in machine.data:
            yield unknown("field", name, machine.data)
        elif fields.count(name) > 1:
            yield f"{show(name)} is listed twice"
    if len(fields) > MOST_INDEXED:
        yield f"at most {MOST_INDEXED} fields can be indexed"


def _unknown_states(machine: Machine) -> Iterator[str]:
    for source in machine.spec.sources():
        for name in sorted(asked_of("in_state", source)):
            try:
                if machine.find(name) not in machine.rank and not machine.states_from:
                    yield f"in {show(source)}: {show(name)} is a history state, and never active"
            except BadInput as error:
                yield f"in {show(source)}: {error}"


def draft_of(spec: Definition) -> Fields:
    """A draft that would give this definition, to check it again."""
    draft: Fields = to_builtins(spec, builtin_types=(real.date, real.datetime, Decimal))
    everywhere = tuple(_everywhere(draft))
    for test in chain(
        draft["invariants"], *(e["conditions"] + e["unless"] for e in draft["transitions"])
    ):
        if not test["expression"]:
            del test["expression"]
    for entry in draft["transitions"]:
        wildcard = spec.states_from or tuple(entry["source"]) == everywhere
        entry["source"] = EVERY_STATE if wildcard else list(entry["source"])
    return draft


def warnings_about(machine: Machine) -> list[str]:
    """What is legal in a definition, but probably not meant."""
    tops = [] if machine.states_from else machine.tree.children[ROOT]
    ends = machine.final.intersection(tops)
    finishing = _reached(ends, [(dest, source) for source, dest in _edges(machine)])
    stuck = [state for state in tops if ends and state not in finishing]
    found = [f"no final state can be reached from {show(state)}" for state in stuck]
    if machine.spec.scxml:
        hidden = _of_transitions(machine, _hidden(machine, ()))
        found += (why for _, why in (*hidden, *_unreachable(machine)))
    for source in machine.spec.sources():
        if not (machine.chart and machine.chart.is_nested):
            for name in sorted(states_named(source).difference(machine.states)):
                found.append(f"in {show(source)}: {unknown('state', name, machine.states)}")
        elif "state" in names_in(source):
            found.append(f"in {show(source)}: `state` is every active path, joined; use in_state")
    if machine.chart:
        found += (
            why for _, why in _of_transitions(machine, charts.passed_by(machine, machine.chart))
        )
    for name in sorted(machine.remembered - {t.trigger for t in machine.transitions if t.approval}):
        found.append(
            f"no transition of {show(name)} has an approval rule, so `approved` gives null"
        )
    found += _lists_set_whole(machine)
    if machine.spec.index and machine.spec.personal:
        found.append('personal data is never indexed, so "index" does nothing and `find` scans')
    if machine.timed and machine.backdate is None:
        found.append(
            "it has timers, and a caller who chooses `at` can start one early or get in ahead of "
            'one that is overdue; set a limit with "backdate"'
        )
    return found + [
        f"whether {show(trigger)} needs approval depends on `at` or `day`, which a caller can "
        'choose; use `now`, or set a limit with "backdate"'
        for trigger in (_approval_by_time(machine) if machine.backdate is None else ())
    ]


def _lists_set_whole(machine: Machine) -> Iterator[str]:
    places = [machine.label(step.number) for step in machine.transitions]
    places += (f"{when} of {show(state)}" for when, state in machine.spec.actions())
    for place, effect in zip(places, machine.spec.effects(), strict=True):
        for name, source in effect.set.items():
            if isinstance(machine.data.get(name), list) and (item := item_added(source, name)):
                yield (
                    f"{place}: this `set` stores all of {show(name)} again with each command; "
                    f"`append: {{{name}: {json.dumps(item, ensure_ascii=False)}}}` stores only "
                    "the new item"
                )


def _append_faults(machine: Machine, effect: TransitionSpec | Action) -> Iterator[str]:
    for name in effect.append | effect.append_code:
        if name not in machine.data:
            yield f"append: {unknown('field', name, machine.data)}"
        elif not isinstance(first := machine.data[name], list | tuple):
            yield f"append: {show(name)} starts as {show(first)}, and must start as a list"
        elif name in effect.set:
            yield f'{show(name)} is in both "set" and "append"; keep one'


def _approval_by_time(machine: Machine) -> list[str]:
    """The triggers for which a caller's time, or a field set from it, picks the approval rule."""
    effects = [each.set | each.append for each in machine.spec.effects()]
    times, updates = {"at", "day"}, [item for each in effects for item in each.items()]
    copies = [(read, name) for name, source in updates for read in fields_in(source)]
    dated = _reached((name for name, source in updates if names_in(source) & times), copies)

    def reads_time(step: Transition) -> bool:
        if any(getattr(guard, "reads", set()) & times for guard in step.guards):
            return True
        spec = machine.spec_of(step)
        tests = (
            c.when
            for c in (*spec.conditions, *spec.unless)
            if c.expression or not machine.spec.typed
        )
        return any(names_in(source) & times or fields_in(source) & dated for source in tests)

    def picks_by_time(steps: list[Transition]) -> bool:
        return len({step.approval for step in steps}) > 1 and any(map(reads_time, steps))

    # In a chart, a parent's transition, another region's and an automatic one are alternatives too.
    automatic = [step for step in machine.transitions if not step.trigger]
    return [
        trigger
        for trigger in machine.commands
        for by_source in [machine.by_trigger[trigger].values()]
        if any(
            map(picks_by_time, [[*chain(*by_source), *automatic]] if machine.chart else by_source)
        )
    ]


def _without_defaults(entry: Fields, always: Collection[str] = _ALWAYS_STORED) -> Fields:
    # So that a key added by a later version does not make an old definition look changed.
    return {key: value for key, value in entry.items() if value or key in always}


def _is_machine_name(name: str) -> bool:
    """Many scripts spell a word with marks and joiners, which `\\w` leaves out."""
    letters = name[:1]
    for before, each in pairwise(name[:101]):
        is_part = category(each) in ("Mn", "Mc") or (
            each in "\u200c\u200d" and not before.isascii()
        )
        letters += "a" if is_part and before not in ". -" else each
    return bool(re.fullmatch(r"\w([\w. -]{0,98}[\w.-])?", letters))


def _name_faults(draft: Fields) -> Iterator[str]:
    if not _is_machine_name(draft["name"]):
        yield (
            f"the machine's name {show(draft['name'])} must be at most 100 letters, digits, "
            'spaces, "_", "." and "-"'
        )
    parents = {spec.get("parent") for spec in draft.get("structure", {}).values()}
    for state in draft["states"]:
        if state in (EVERY_STATE, SAME_STATE, NEXT_STATE):
            yield f"{show(state)} cannot name a state: it has a meaning in transitions"
        if state in draft["renamed"] and state not in parents:
            hint = "; a nested state that moves goes by its old path" * (
                state == draft["renamed"][state]
            )
            yield f"renamed: {show(state)} is still a state{hint}"
    # A chart's names are checked as its tree is built.
    if not (draft.get("states_from") or any(parents)):
        named = [draft["initial"], *draft["final"], *draft["renamed"].values()]
        for entry in draft["transitions"]:
            named += [*entry["source"], entry["dest"]]
        known = {*draft["states"], EVERY_STATE, SAME_STATE, None}
        yield from (unknown("state", name, draft["states"]) for name in named if name not in known)


def _migration_faults(spec: Definition) -> Iterator[str]:
    targets = list(spec.renamed_fields.values())
    for key, names in (("renamed_fields", targets), ("upgrade", spec.upgrade)):
        yield from (f"{key}: {unknown('field', n, spec.data)}" for n in names if n not in spec.data)
    yield from (f"dropped: {show(n)} is still a field" for n in spec.dropped if n in spec.data)
    yield from (
        f"renamed_fields: two fields become {show(n)}" for n in set(targets) if targets.count(n) > 1
    )


def _everywhere(draft: Fields) -> list[str]:
    """What "*" stands for. A nested state is covered by the one at its top."""
    ends, specs = set(draft["final"]), draft.get("structure", {})
    return [s for s in draft["states"] if s not in ends and not specs.get(s, {}).get("parent")]


def _expanded_sources(draft: Fields) -> list[list[str]]:
    from transitions import Machine as Table

    if draft.get("states_from"):
        return [[EVERY_STATE] for _ in draft["transitions"]]
    # The library's "*" is every state that it knows, so it is not told of the final ones.
    open_states = _everywhere(draft)
    wildcards = sum(entry["source"] == EVERY_STATE for entry in draft["transitions"])
    if wildcards * sum(len(state) + 1 for state in open_states) > MAX_BYTES:
        raise InvalidDefinition(
            ['with each "*" expanded, the definition is over the limit of 1 MiB']
        )
    table = Table(model=None, states=open_states, initial=None, auto_transitions=False)
    for number, entry in enumerate(draft["transitions"]):
        table.add_transition(str(number), entry["source"], entry["dest"])
    return [list(event.transitions) for event in table.events.values()]


def _transition_faults(machine: Machine, step: Transition) -> Iterator[str]:
    if machine.chart:
        yield from charts.transition_faults(machine.chart, step)
    if step.approval:
        yield from filter(None, [why_impossible(step.approval)])
        watched = (name for name in step.approval.watch or () if name not in machine.data)
        yield from (f"watch: {unknown('field', name, machine.data)}" for name in watched)
    yield from _timer_faults(machine, step) if step.number in machine.timed else ()
    yield from _append_faults(machine, machine.spec_of(step))
    if not step.sources:
        yield "it has no source state"
    first = machine.active(machine.new_instance().state)
    if step.creates and not machine.states_from and first.isdisjoint(step.sources):
        yield f"it creates, so its source must include the initial state {show(machine.initial)}"
    for source in step.sources:
        if source in machine.final and step.target(source) != source:
            yield f"{show(source)} is final, so nothing may leave it"
    is_ordered = machine.spec.monotonic and not machine.states_from and not step.back
    if later := [
        source for source in step.sources if is_ordered and machine.leads_back(step, source)
    ]:
        yield (
            f"it goes back from {listed(map(show, later))} to {show(step.dest)}; "
            'a monotonic machine needs "back: true" for that'
        )


def _timer_faults(machine: Machine, step: Transition) -> Iterator[str]:
    spec = machine.spec_of(step)
    if spec.after and (spec.due or spec.due_code):
        yield 'it has both "after" and "due"; give each a transition of its own'
    if not step.trigger:
        yield "a timer needs a trigger, under which it is recorded"
    if step.creates:
        yield "a timer cannot create: there is no instance for it to wait on"
    signature = machine.commands.get(step.trigger, {}).items()
    if needed := [show(name) for name, declared in signature if not declared.endswith("?")]:
        yield f"a timer gives no arguments, and its trigger needs {listed(needed)}"
    if read := sorted(names_in(spec.due or "") & (_OF_A_COMMAND | {"approved"})):
        yield (
            f'"due" follows the data, so it cannot read `{read[0]}`; use "after", or keep the time '
            "in a field"
        )


def _hidden(machine: Machine, wildcards: Collection[int]) -> Iterator[tuple[int, str]]:
    hiders = _hiders(machine)
    for step in machine.transitions:
        timer = machine.spec_of(step).timer()
        hidden = {s: by for s in step.sources if (by := _hidden_by(hiders, step, s, timer))}
        # After a particular case, "*" means "everywhere else".
        if hidden and not (step.number in wildcards and len(hidden) < len(step.sources)):
            source, earlier = next(iter(hidden.items()))
            yield (
                step.number,
                f"it is never taken from {show(source)}: transition {earlier.number} comes first, "
                "has no conditions, and hides it",
            )


def _hiders(machine: Machine) -> _Hiders:
    """Of those without conditions, the first of each sort: a later one hides nothing more."""
    found: _Hiders = {}
    by_day = machine.per_day and not machine.states_from
    for step in machine.transitions:
        # Two functions may share a name.
        if (spec := machine.spec_of(step)).tests() or spec.due_code:
            continue
        for source in step.sources:
            # Going back is only for a new day, which is a condition too.
            if not (by_day and machine.leads_back(step, source)):
                sort = step.dest == NEXT_STATE, step.creates, step.only_creates(source)
                found.setdefault((source, step.trigger, spec.timer()), {}).setdefault(sort, step)
    return found


def _hidden_by(
    hiders: _Hiders, step: Transition, source: str, timer: str | None
) -> Transition | None:
    for earlier in hiders.get((source, step.trigger, timer), {}).values():
        conditional = (
            earlier.dest == NEXT_STATE != step.dest
            or (earlier.only_creates(source) and not step.only_creates(source))
            or (step.creates and not earlier.creates)
        )
        if earlier.number < step.number and not conditional:
            return earlier
    return None


def _edges(machine: Machine) -> list[tuple[str, str]]:
    """Between the states at the top."""
    pairs = [(s, step.target(s)) for step in machine.transitions for s in step.sources]
    if (chart := machine.chart) is None:
        return pairs
    top = {state: (state, *above)[-2] for state, above in chart.ancestors.items() if above}
    return [(top[source], top[chart.split(dest)[0]]) for source, dest in pairs]


def _reached(start: Iterable[str], edges: Iterable[tuple[str, str]]) -> set[str]:
    following: dict[str, list[str]] = {}
    for source, dest in edges:
        following.setdefault(source, []).append(dest)
    reached = set(start)
    frontier = list(reached)
    while frontier:
        new = set(following.get(frontier.pop(), ())) - reached
        reached |= new
        frontier += new
    return reached


def _unreachable(machine: Machine) -> list[tuple[str, str]]:
    first = show(machine.initial)
    if machine.chart:
        reached = charts.reachable(machine, machine.chart)
    else:
        start = [step.target(machine.initial) for step in machine.transitions if step.creates]
        reached = _reached(start or [machine.initial], _edges(machine)) | {machine.initial}
    reached.add(ROOT)
    return [
        (state, f"the state {show(state)} is unreachable from the initial state {first}")
        for state in machine.states
        if state not in reached and machine.tree.specs[state].parent in reached
    ]
