"""A definition's conditions and `set` values, as the guards and effects that `decide` calls."""

from __future__ import annotations

from collections.abc import Callable
from decimal import DecimalException
from functools import partial
from typing import Any

from inner_os.machine.definition import Condition, TransitionSpec
from inner_os.machine.expressions.compiler import Expression, compile_expression, copied_argument
from inner_os.machine.model import Context, Effect, Guard, Machine, Note, RuleFault
from inner_os.machine.values import Fields, storable
from inner_os.text import show

_Compiler = Callable[[str], Expression]


def compile_machine(definition: Fields) -> Machine:
    """A typed machine comes back without its code: good for reading, not for deciding."""
    bare = Machine(definition)
    if bare.spec.typed:
        return bare
    steps = []
    for step in bare.transitions:
        spec = bare.spec_of(step)
        compiler = partial(compile_expression, args=bare.commands[step.trigger], fields=bare.data)
        steps.append(step._replace(guards=_guards(spec, compiler), effect=_effect(spec, compiler)))
    return Machine(definition, steps)


def _fault(what: str, error: Exception) -> RuleFault:
    if isinstance(error, KeyError):
        why = f"there is no key {show(error.args[0])}"
    elif isinstance(error, DecimalException):
        why = "division by zero" if isinstance(error, ZeroDivisionError) else "no decimal result"
    else:
        why = str(error)[:200]
    return RuleFault(f"{what} could not be evaluated: {why}")


def _guards(spec: TransitionSpec, compiler: _Compiler) -> tuple[Guard, ...]:
    return tuple(
        _guard(condition, compiler(condition.when), wanted)
        for conditions, wanted in ((spec.conditions, True), (spec.unless, False))
        for condition in conditions
    )


def _guard(condition: Condition, holds: Expression, wanted: bool) -> Guard:
    what = f"the condition {show(condition.when, limit=200)}"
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


def _effect(spec: TransitionSpec, compiler: _Compiler) -> Effect | None:
    if not spec.set and not spec.notes:
        return None
    copies = {field: copied_argument(source) for field, source in spec.set.items()}
    if not spec.notes and all(copies.values()):
        return _copying(tuple(copies.items()))
    update = _record(spec.set, compiler)
    notes = [(note.type, _record(note.data, compiler)) for note in spec.notes]

    def effect(data: Fields, cmd: Fields, context: Context) -> tuple[Fields, list[Note]]:
        fields = storable(update(data, cmd, context), "the new data")
        return fields, [Note(kind, fill(data | fields, cmd, context)) for kind, fill in notes]

    return effect


def _copying(pairs: tuple[tuple[str, Any], ...]) -> Effect:
    """The commonest effect. The arguments were checked, so it cannot fail."""

    def effect(data: Fields, cmd: Fields, context: Context) -> tuple[Fields, tuple[()]]:
        fields = {}
        for field, argument in pairs:
            fields[field] = cmd.get(argument)
        return fields, ()

    return effect


def _record(sources: dict[str, str], compiler: _Compiler) -> Expression:
    expressions = [(name, compiler(source)) for name, source in sources.items()]

    def record(data: Fields, cmd: Fields, context: Context) -> Any:
        values = {}
        for name, expression in expressions:
            try:
                values[name] = expression(data, cmd, context)
            except Exception as error:
                raise _fault(f"{show(sources[name])}, for {show(name)},", error) from None
        return values

    return record
