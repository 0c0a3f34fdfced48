"""In place of a typed machine's missing code: functions that give what an event says they gave."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from msgspec import ValidationError, convert

from inner_os import events
from inner_os.errors import BadInput
from inner_os.machine import Context, Machine, Note
from inner_os.machine.model import Guard
from inner_os.machine.rules import expression_guards
from inner_os.machine.values import Fields


def as_recorded(machine: Machine, current: Callable[[], events.Event | None]) -> Machine:
    """`current` gives the event that is being decided again."""

    def steps_of(number: int) -> list[int]:
        """The steps in which the event says that a transition was chosen."""
        if not isinstance(event := current(), events.Step):
            return []
        if event.moves is None:
            return [0] * (event.transition == number)
        return [move.step for move in event.moves if move.transition == number]

    def is_named(number: int, data: object, cmd: object, context: Context) -> str | None:
        return None if context._step in steps_of(number) else "the event names another transition"

    def while_known(
        guard: Guard, number: int, data: object, cmd: object, context: Context
    ) -> str | None:
        """Once a function has run, the data is unknown until the command is at rest."""
        is_first = isinstance(event := current(), events.Step) and event.version <= 1
        is_known = not context._step and not (is_first and machine.spec.actions())
        return guard(data, cmd, context) if is_known else is_named(number, data, cmd, context)

    def effect(
        number: int, data: object, cmd: object, context: Context
    ) -> tuple[Fields, list[Note]]:
        """The first transition to take the trigger does it all."""
        if not isinstance(event := current(), events.Step) or event.transition != number:
            return {}, []
        emits = event.emits if isinstance(event, events.Proposed) else None
        try:
            notes = convert((emits or {}).get("notes", []), list[tuple[str, Fields]])
        except ValidationError as error:
            raise BadInput(f"its notes cannot be read: {error}") from None
        return event.changes, [Note(*note) for note in notes]

    steps = []
    for step in machine.transitions:
        tests = expression_guards(machine, step)
        guards: list[Guard] = [partial(while_known, each, step.number) for each in tests]
        if len(guards) < len(machine.spec_of(step).conditions):
            guards.insert(0, partial(is_named, step.number))
        steps.append(step._replace(guards=tuple(guards), effect=partial(effect, step.number)))
    return Machine(machine.definition, steps)
