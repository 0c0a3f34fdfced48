"""The static checks that every definition passes, whether it came from a file or from Python."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal

from msgspec import to_builtins

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.approval import why_impossible
from inner_os.machine.definition import Definition
from inner_os.machine.expressions.reads import fields_in, names_in
from inner_os.machine.model import EVERY_STATE, NEXT_STATE, SAME_STATE, Machine, Transition
from inner_os.machine.values import MAX_BYTES, Fields, storable
from inner_os.text import listed, show, unknown

_ALWAYS_STORED = ("name", "states", "initial", "transitions", "trigger", "source", "dest")
# By source and trigger, the transitions that may hide a later one.
_Hiders = dict[tuple[str, str], dict[tuple[bool, bool, bool], Transition]]


def checked_definition(draft: Fields, *, complete: bool = True) -> Fields:
    """The stored form of a draft, or InvalidDefinition.

    A draft that is not `complete` is spared the checks that later transitions could satisfy.
    """
    if problems := list(_name_faults(draft)):
        raise InvalidDefinition(problems)
    entries = [
        _without_defaults(entry | {"source": sources})
        for entry, sources in zip(draft["transitions"], _expanded_sources(draft), strict=True)
    ]
    commands = {trigger: args for trigger, args in draft["commands"].items() if args}
    ends = set(draft["final"])
    final = [state for state in draft["states"] if state in ends]
    definition = draft | {"final": final, "commands": commands, "transitions": entries}
    try:
        definition = storable(_without_defaults(definition), "the definition")
    except BadInput as error:
        raise InvalidDefinition([str(error)]) from None

    machine = Machine(definition)
    hiders = _hiders(machine)
    problems = [
        f"transition {step.number} ({show(step.trigger)}): {fault}"
        for step, entry in zip(machine.transitions, draft["transitions"], strict=True)
        for fault in _transition_faults(machine, hiders, step, entry["source"] == EVERY_STATE)
    ]
    problems += _migration_faults(machine.spec)
    if complete and not machine.transitions:
        problems.append("a machine needs at least one transition")
    elif complete and not machine.states_from:
        problems += _unreachable(machine)
    if problems:
        raise InvalidDefinition(problems)
    return definition


def draft_of(spec: Definition) -> Fields:
    """A draft that would give this definition, to check it again."""
    draft: Fields = to_builtins(spec, builtin_types=(date, datetime, Decimal))
    everywhere = tuple(state for state in spec.states if state not in spec.final)
    for entry in draft["transitions"]:
        for test in (*entry["conditions"], *entry["unless"]):
            if not test["expression"]:
                del test["expression"]
        wildcard = spec.states_from or tuple(entry["source"]) == everywhere
        entry["source"] = EVERY_STATE if wildcard else list(entry["source"])
    return draft


def warnings_about(machine: Machine) -> list[str]:
    """What is legal in a definition, but probably not meant."""
    finishing = _reached(machine.final, [(dest, source) for source, dest in _edges(machine)])
    stuck = [state for state in machine.states if machine.final and state not in finishing]
    return [f"no final state can be reached from {show(state)}" for state in stuck] + [
        f"whether {show(trigger)} needs approval depends on `at` or `day`, which a caller can "
        'choose; use `now`, or set a limit with "backdate"'
        for trigger in (_approval_by_time(machine) if machine.backdate is None else ())
    ]


def _approval_by_time(machine: Machine) -> list[str]:
    """The triggers for which a caller's time, or a field set from it, picks the approval rule."""
    times, updates = {"at", "day"}, [i for s in machine.spec.transitions for i in s.set.items()]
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

    found = {
        trigger: None
        for state in machine.states or [EVERY_STATE]
        for trigger, steps in machine.ways_out(state).items()
        if len({step.approval for step in steps}) > 1 and any(map(reads_time, steps))
    }
    return list(found)


def _without_defaults(entry: Fields) -> Fields:
    # So that a key added by a later version does not make an old definition look changed.
    return {key: value for key, value in entry.items() if value or key in _ALWAYS_STORED}


def _name_faults(draft: Fields) -> Iterator[str]:
    if not re.fullmatch(r"\w([\w. -]{0,98}[\w.-])?", draft["name"]):
        yield (
            f"the machine's name {show(draft['name'])} must be at most 100 letters, digits, "
            'spaces, "_", "." and "-"'
        )
    for state in draft["states"]:
        if state in (EVERY_STATE, SAME_STATE, NEXT_STATE):
            yield f"{show(state)} cannot name a state: it has a meaning in transitions"
        if state in draft["renamed"]:
            yield f"renamed: {show(state)} is still a state"
    if not draft.get("states_from"):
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


def _expanded_sources(draft: Fields) -> list[list[str]]:
    from transitions import Machine as Table

    if draft.get("states_from"):
        return [[EVERY_STATE] for _ in draft["transitions"]]
    # The library's "*" is every state that it knows, so it is not told of the final ones.
    ends = set(draft["final"])
    open_states = [state for state in draft["states"] if state not in ends]
    wildcards = sum(entry["source"] == EVERY_STATE for entry in draft["transitions"])
    if wildcards * sum(len(state) + 1 for state in open_states) > MAX_BYTES:
        raise InvalidDefinition(
            ['with each "*" expanded, the definition is over the limit of 1 MiB']
        )
    table = Table(model=None, states=open_states, initial=None, auto_transitions=False)
    for number, entry in enumerate(draft["transitions"]):
        table.add_transition(str(number), entry["source"], entry["dest"])
    return [list(event.transitions) for event in table.events.values()]


def _transition_faults(
    machine: Machine, hiders: _Hiders, step: Transition, wildcard: bool
) -> Iterator[str]:
    if step.approval:
        yield from filter(None, [why_impossible(step.approval)])
        watched = (name for name in step.approval.watch or () if name not in machine.data)
        yield from (f"watch: {unknown('field', name, machine.data)}" for name in watched)
    if not step.sources:
        yield "it has no source state"
    if step.creates and not machine.states_from and machine.initial not in step.sources:
        yield f"it creates, so its source must include the initial state {show(machine.initial)}"
    for source in step.sources:
        if source in machine.final and step.target(source) != source:
            yield f"{show(source)} is final, so nothing may leave it"
    if machine.spec.monotonic and not machine.states_from and not step.back:
        rank = machine.rank
        if later := [source for source in step.sources if rank[step.target(source)] < rank[source]]:
            yield (
                f"it goes back from {listed(map(show, later))} to {show(step.dest)}; "
                'a monotonic machine needs "back: true" for that'
            )
    hidden = {s: by for s in step.sources if (by := _hidden_by(hiders, step, s))}
    # After a particular case, "*" means "everywhere else".
    if hidden and not (wildcard and len(hidden) < len(step.sources)):
        source, earlier = next(iter(hidden.items()))
        yield (
            f"it is never taken from {show(source)}: transition {earlier.number} comes first, "
            "has no conditions, and hides it"
        )


def _hiders(machine: Machine) -> _Hiders:
    """Of those without conditions, the first of each sort: a later one hides nothing more."""
    found: _Hiders = {}
    by_day = machine.per_day and not machine.states_from
    for step in machine.transitions:
        if machine.spec_of(step).tests():
            continue
        for source in step.sources:
            # Going back is only for a new day, which is a condition too.
            if not (by_day and machine.rank[step.target(source)] < machine.rank[source]):
                sort = step.dest == NEXT_STATE, step.creates, step.only_creates(source)
                found.setdefault((source, step.trigger), {}).setdefault(sort, step)
    return found


def _hidden_by(hiders: _Hiders, step: Transition, source: str) -> Transition | None:
    for earlier in hiders.get((source, step.trigger), {}).values():
        conditional = (
            earlier.dest == NEXT_STATE != step.dest
            or (earlier.only_creates(source) and not step.only_creates(source))
            or (step.creates and not earlier.creates)
        )
        if earlier.number < step.number and not conditional:
            return earlier
    return None


def _edges(machine: Machine) -> list[tuple[str, str]]:
    return [(s, step.target(s)) for step in machine.transitions for s in step.sources]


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


def _unreachable(machine: Machine) -> list[str]:
    start = [step.target(machine.initial) for step in machine.transitions if step.creates]
    reached = _reached(start or [machine.initial], _edges(machine)) | {machine.initial}
    return [
        f"the state {show(state)} is unreachable from the initial state {show(machine.initial)}"
        for state in machine.states
        if state not in reached
    ]
