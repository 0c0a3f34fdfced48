"""A definition's conditions and `set` values, as the guards and effects that `decide` calls."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from typing import Any

from inner_os.machine.days import Day
from inner_os.machine.definition import Action, Condition, TransitionSpec
from inner_os.machine.expressions.compiler import Expression, compile_expression, copied_argument
from inner_os.machine.expressions.reads import fields_in
from inner_os.machine.model import (
    Append,
    Code,
    Context,
    Effect,
    Emission,
    Guard,
    Machine,
    Note,
    RuleFault,
    Send,
    Snapshot,
    Transition,
)
from inner_os.machine.values import Fields, storable, with_appended
from inner_os.text import show


def compile_machine(definition: Fields, code: Code | None = None) -> Machine:
    """A typed machine comes back without its code: good for reading, not for deciding."""
    bare = Machine(definition, code=code or Code())
    steps = [
        step._replace(
            guards=expression_guards(bare, step),
            effect=_effect(bare.spec_of(step), bare.commands.get(step.trigger, ()), bare.data),
            due=due_expression(bare, step),
        )
        for step in bare.transitions
    ]
    effects = {key: _effect(each, (), bare.data) for key, each in bare.spec.actions().items()}
    actions = {key: effect for key, effect in effects.items() if effect}
    compile_record(bare.spec.upgrade, (), None)
    invariants = expression_invariants(bare)
    if bare.spec.typed:
        # Those that are expressions need no code.
        return Machine(definition, code=bare.code, invariants=invariants) if invariants else bare
    return Machine(definition, steps, actions=actions, invariants=invariants)


def expression_invariants(machine: Machine) -> list[Guard]:
    return [
        _guard(each, compile_expression(each.when, (), machine.data), True, "the invariant")
        for each in machine.spec.invariants
        if each.expression or not machine.spec.typed
    ]


def _fault(what: str, error: Exception) -> RuleFault:
    return RuleFault(f"{what} could not be evaluated: {str(error)[:300]}")


def expression_guards(machine: Machine, step: Transition) -> tuple[Guard, ...]:
    """A transition's conditions, less those that only name a typed machine's function."""
    spec, args = machine.spec_of(step), machine.commands.get(step.trigger, ())
    return tuple(
        _guard(condition, compile_expression(condition.when, args, machine.data), wanted)
        for conditions, wanted in ((spec.conditions, True), (spec.unless, False))
        for condition in conditions
        if condition.expression or not machine.spec.typed
    )


def _guard(
    condition: Condition, holds: Expression, wanted: bool, kind: str = "the condition"
) -> Guard:
    what = f"{kind} {show(condition.when, limit=200)}"
    reason = condition.reason or f"{what} must {'' if wanted else 'not '}hold"

    def guard(data: Fields, cmd: Fields, context: Context) -> str | None:
        try:
            result = holds(data, cmd, context)
        except Exception as error:
            raise _fault(what, error) from None
        if result is wanted:
            return None
        if type(result) is not bool:
            raise RuleFault(f"{what} gave {show(result)}, not a boolean (true or false)")
        return reason

    return guard


def due_expression(
    machine: Machine, step: Transition
) -> Callable[[Fields, Context], object] | None:
    if not (source := machine.spec_of(step).due):
        return None
    value, read = compile_expression(source, (), machine.data), fields_in(source)

    def due(data: Fields, context: Context) -> object:
        try:
            return value(data, {}, context)
        except Exception as error:
            # A day before no deadline is no time either.
            if isinstance(error, TypeError) and None in map(data.get, read):
                return None
            raise _fault(f'"due" {show(source, limit=200)}', error) from None

    return due


def failed_guards(step: Transition, data: Any, cmd: Any, context: Context) -> list[str]:
    failed, broken = [], False
    for guard in step.guards:
        try:
            if (reason := guard(data, cmd, context)) is not None:
                failed.append(reason)
        except RuleFault as fault:
            # After a plain "no" the transition is out anyway, as with Python's `and`.
            broken = broken or not failed
            failed.append(str(fault))
    if broken:
        raise RuleFault(*failed)
    return failed


def too_soon(instance: Snapshot, source: str, dest: str, at: datetime, day: Day) -> list[str]:
    """Why a per-day machine cannot go back yet."""
    last = instance.day
    # The recorded end counts as well as the date, so that moving east lifts nothing early.
    if last is None or (day.date > last.date and at >= last.ends):
        return []
    return [f"going back from {source} to {dest} must wait for a day after {last.date}"]


def _effect(spec: TransitionSpec | Action, *names: Collection[str]) -> Effect | None:
    """`names` are those of the arguments, and those of the fields."""
    sent = spec.send if isinstance(spec, TransitionSpec) else ()
    if not (spec.set or spec.append or spec.notes or sent):
        return None
    copies = {field: copied_argument(source) for field, source in spec.set.items()}
    if not (spec.append or spec.notes or sent) and all(copies.values()):
        return _copying(tuple(copies.items()))
    update = compile_record(spec.set, *names)
    items = compile_record(spec.append, *names) if spec.append else None
    notes = [(note.type, compile_record(note.data, *names)) for note in spec.notes]
    sends = [
        (compile_record({"to": send.to}, *names), send.trigger, compile_record(send.args, *names))
        for send in sent
    ]

    def effect(data: Fields, cmd: Fields, context: Context) -> tuple[Fields, list[Emission]]:
        fields = storable(update(data, cmd, context), "the new data")
        added = storable_items(items(data, cmd, context)) if items else {}
        appends: list[Emission] = [Append(name, *added[name]) for name in added]
        if not (notes or sends):
            return fields, appends
        seen = with_appended(data | fields, added), cmd, context
        return fields, [
            *appends,
            *(Note(kind, fill(*seen)) for kind, fill in notes),
            *(Send(to(*seen)["to"], trigger, args(*seen)) for to, trigger, args in sends),
        ]

    return effect


def storable_items(items: Fields) -> Fields:
    """Each in a list of its own, so that it is held to the depth that it will have."""
    return storable({name: [item] for name, item in items.items()}, "what it appends")


def appends_among(emitted: Iterable[Emission], data: Fields) -> tuple[Fields, list[Note | Send]]:
    """The new items by field, and the rest. RuleFault if one has no list in `data` to go to."""
    appended: Fields = {}
    rest = []
    for each in emitted:
        if not isinstance(each, Append):
            rest.append(each)
        elif isinstance(old := data.get(each.field), list | tuple):
            appended.setdefault(each.field, []).append(each.item)
        else:
            raise RuleFault(f"it appends to {show(each.field)}, which is {show(old)}, not a list")
    return appended, rest


def _copying(pairs: tuple[tuple[str, Any], ...]) -> Effect:
    """The commonest effect. The arguments were checked, so it cannot fail."""

    def effect(data: Fields, cmd: Fields, context: Context) -> tuple[Fields, tuple[()]]:
        fields = {}
        for field, argument in pairs:
            fields[field] = cmd.get(argument)
        return fields, ()

    return effect


def compile_record(
    sources: dict[str, str], args: Collection[str], fields: Collection[str] | None
) -> Expression:
    """Several expressions as one that gives their values by name, or raises RuleFault."""
    expressions = [(name, compile_expression(text, args, fields)) for name, text in sources.items()]

    def record(data: Fields, cmd: Fields, context: Context) -> Any:
        values = {}
        for name, expression in expressions:
            try:
                values[name] = expression(data, cmd, context)
            except Exception as error:
                raise _fault(f"{show(sources[name])}, for {show(name)},", error) from None
        return values

    return record
