"""Firing a timer: its command is applied or proposed, or a note says why it was refused."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from inner_os import events
from inner_os.decider.commands import Submit, submit
from inner_os.decider.outcomes import Refused
from inner_os.decider.steps import Call
from inner_os.decider.view import Decision, Request, View
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.machine.people import TIMER
from inner_os.machine.timers import first_due, spent

REFUSED = "timer-refused"
MAX_ROUNDS = 100


class Fired(NamedTuple):
    stream: str
    trigger: str
    outcome: str


class Fire(Request[Fired | None], frozen=True):
    """An instance's next timer, if it is due `by` then. `reasons` are those of a past refusal."""

    stream: str
    by: datetime
    reasons: list[str] | None = None


def fire(view: View, request: Fire) -> Decision[Fired | None]:
    stream, instance = request.stream, view.snapshot(request.stream)
    if not (instance and (found := first_due(instance.timers, min(request.by, view.now)))):
        return Decision(None)
    (timer, due), reasons = found, request.reasons
    trigger, at = timer.trigger, max(due, instance.at or due)
    machine = view.rules(streams.machine_of(stream))
    if timer.rounds > MAX_ROUNDS:
        reasons = reasons or [f"{MAX_ROUNDS} timers in a row have fired with no time passing"]
    try:
        args = {} if reasons else view.arguments(machine, trigger, {})
    except BadInput as error:
        reasons = [str(error)]
    if not reasons:
        day = view.day_of(stream) if machine.per_day else None
        call = Call(trigger, args, TIMER, at, True, day=day, due=due, rounds=timer.rounds)
        decision = submit(view, Submit(stream, (call,)))
        (answer,) = decision.outcome
        if not isinstance(answer, Refused):
            kind = "applied" if isinstance(answer, events.Applied) else answer.outcome
            return Decision(Fired(stream, trigger, kind), decision.events)
        reasons = answer.reasons
    data: dict[str, Any] = {"trigger": trigger, "due": due, "reasons": reasons}
    timers = spent(instance.timers, trigger, due)
    note = events.Note(
        actor=TIMER, at=at, recorded=view.now, type=REFUSED, data=data, timers=timers
    )
    return Decision(Fired(stream, trigger, Refused.outcome), [(stream, note)])
