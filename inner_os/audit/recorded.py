"""In place of a typed machine's missing code: functions that give what an event says they gave."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import starmap

from msgspec import ValidationError, convert

from inner_os import events
from inner_os.decider.sends import MAX_COMMANDS
from inner_os.errors import BadInput
from inner_os.machine import Context, Machine, Note, Send
from inner_os.machine.model import Append, Emission, Guard, Snapshot, Transition
from inner_os.machine.rules import due_expression, expression_guards, expression_invariants
from inner_os.machine.values import Fields

# Only the event that it leads to says what it was.
UNKNOWN_SEND = Send("", "?")


def as_recorded(
    machine: Machine,
    current: Callable[[], events.Event | None],
    snapshot: Callable[[str], Snapshot | None],
) -> Machine:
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
    ) -> tuple[Fields, list[Emission]]:
        """The first transition to take the trigger does it all."""
        if not isinstance(event := current(), events.Step) or event.transition != number:
            return {}, []
        emits = event.emits if isinstance(event, events.Proposed) else None
        try:
            notes = convert((emits or {}).get("notes", []), list[tuple[str, Fields]])
            sends = convert((emits or {}).get("sends", []), list[tuple[str, str, Fields]])
        except ValidationError as error:
            raise BadInput(f"what it notes and sends cannot be read: {error}") from None
        moved = [move.transition for move in event.moves or ()] or [number]
        may_send = any(spec.sends() for n, spec in enumerate(specs, 1) if n in moved)
        unknown = [UNKNOWN_SEND] * min(event.sent * may_send, MAX_COMMANDS)
        added = (event.appended or {}).items()
        appends = (Append(name, item) for name, items in added if name in lists for item in items)
        sent = [*starmap(Send, sends)] or unknown
        return event.changes, [*appends, *starmap(Note, notes), *sent]

    def due(step: Transition, data: Fields, context: Context) -> object:
        timers = getattr(current(), "timers", None)
        if timers is None and (instance := snapshot(context._stream)):
            timers = instance.timers
        key = step.trigger, machine.timed[step.number]
        return next((each.due for each in timers or () if (each.trigger, each.rank) == key), None)

    steps, specs, lists = [], machine.spec.transitions, machine.spec.appended_to()
    for step in machine.transitions:
        tests = expression_guards(machine, step)
        guards: list[Guard] = [partial(while_known, each, step.number) for each in tests]
        if len(guards) < len(machine.spec_of(step).conditions):
            guards.insert(0, partial(is_named, step.number))
        when = (
            partial(due, step) if specs[step.number - 1].due_code else due_expression(machine, step)
        )
        done = partial(effect, step.number)
        steps.append(step._replace(guards=tuple(guards), effect=done, due=when))
    return Machine(machine.definition, steps, invariants=expression_invariants(machine))
