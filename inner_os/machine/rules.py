"""From a definition's stored form to a machine that can decide."""

from __future__ import annotations

from collections.abc import Callable
from decimal import DecimalException
from typing import Any

from inner_os.machine.approval import Approval
from inner_os.machine.expressions.compiler import Expression, compile_expression, copied_argument
from inner_os.machine.model import Context, Effect, Guard, Machine, Note, RuleFault, Transition
from inner_os.machine.values import Fields, storable
from inner_os.text import show

_Compiler = Callable[[str], Expression]


def compile_machine(definition: Fields) -> Machine:
    """A typed machine comes back without its code: good for reading, not for deciding."""
    steps = []
    for number, entry in enumerate(definition["transitions"], 1):
        step = bare_transition(number, entry)
        if not definition.get("typed"):
            compiler = _compiler(definition, step.trigger)
            step = step._replace(guards=_guards(entry, compiler), effect=_effect(entry, compiler))
        steps.append(step)
    return Machine(definition, steps)


def bare_transition(number: int, entry: Fields) -> Transition:
    return Transition(
        number,
        entry["trigger"],
        tuple(entry["source"]),
        entry["dest"],
        entry.get("back", False),
        entry.get("creates", False),
        Approval(**entry["approval"]) if "approval" in entry else None,
    )


def _compiler(definition: Fields, trigger: str) -> _Compiler:
    args = definition.get("commands", {}).get(trigger, {})
    return lambda source: compile_expression(source, args, definition.get("data", {}))


def _fault(what: str, error: Exception) -> RuleFault:
    if isinstance(error, KeyError):
        why = f"there is no key {show(error.args[0])}"
    elif isinstance(error, DecimalException):
        why = "division by zero" if isinstance(error, ZeroDivisionError) else "no decimal result"
    else:
        why = str(error)[:200]
    return RuleFault(f"{what} could not be evaluated: {why}")


def _guards(entry: Fields, compiler: _Compiler) -> tuple[Guard, ...]:
    return tuple(
        _guard(condition, compiler(condition["when"]), wanted)
        for key, wanted in (("conditions", True), ("unless", False))
        for condition in entry.get(key, ())
    )


def _guard(condition: Fields, holds: Expression, wanted: bool) -> Guard:
    what = f"the condition {show(condition['when'], limit=200)}"
    reason: str = condition.get("reason") or f"{what} must {'' if wanted else 'not '}hold"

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


def _effect(entry: Fields, compiler: _Compiler) -> Effect | None:
    if "set" not in entry and "notes" not in entry:
        return None
    copies = {field: copied_argument(source) for field, source in entry.get("set", {}).items()}
    if "notes" not in entry and all(copies.values()):
        return _copying(tuple(copies.items()))
    update = _record(entry.get("set", {}), compiler)
    notes = [(n["type"], _record(n.get("data", {}), compiler)) for n in entry.get("notes", ())]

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
