"""Saying how an event differs from what the decider gives. Nothing here judges one."""

from __future__ import annotations

import json

from inner_os import events
from inner_os.aggregates import is_reserved
from inner_os.decider.outcomes import Refused
from inner_os.decider.view import New, View
from inner_os.decider.witnesses import registered
from inner_os.events import streams
from inner_os.events.codec import Record, encode
from inner_os.machine.values import Fields, canonical, loads
from inner_os.text import listed, show

_UNAPPROVED = "it lacks the approval that its definition demands"
_BY_KEY = {
    "witnesses": "its witnesses are not those who approved",
    "subject": "it approves something else",
    "ballot": "it misstates who must approve, or who has",
    "status": "it misstates the approvals that it has",
    "revision": "it misstates the revision that it was made on",
    "moves": "its transitions are not those that the chart takes",
    "approved": "it misstates the data that was approved",
    "appended": "it does not append what its transition gives",
    "timers": "its timers are not those that the rules set",
    "sent": "it misstates how many commands it sends",
    "definition": "it is not what was approved",
}


def why_not_decided(view: View, record: Record, outcome: object) -> str:
    """For an event whose request gives no event at all."""
    event, outcome = record.event, outcome[0] if isinstance(outcome, list) else outcome
    if not isinstance(outcome, Refused):
        return "it repeats what was already so"
    if isinstance(event, events.Defined) and event.proposal is None:
        old = view.stored(streams.machine_of(record.stream))
        if old and old.approval_rules() and not is_reserved(old.name):
            return _UNAPPROVED
    is_signed_kind = isinstance(event, events.Approved | events.KeyChange)
    if is_signed_kind and registered(view) and not getattr(event, "signature", None):
        return "it is not signed, though witness keys were registered before it"
    return _no_such_step(view, record) or f"the rules refuse it: {'; '.join(outcome.reasons)}"


def why_different(view: View, due: New, record: Record) -> str | None:
    """None if they differ only in spelling, or in keys that this version does not know."""
    (stream, expected), event = due, record.event
    if isinstance(expected, events.Proposed) and not isinstance(event, events.Proposed):
        return _UNAPPROVED
    if (
        isinstance(expected, events.Note)
        and expected.timers is not None
        and record.kind != expected.kind
    ):
        return f"the rules refuse it: {'; '.join(expected.data['reasons'])}"
    if type(event) is not type(expected) or stream != record.stream:
        return f"the decision behind it gives a {expected.kind} event on {stream} here"
    assert isinstance(event, type(expected))
    given, gives = loads(encode(event)), loads(encode(expected))
    keys = [k for k in gives | given if canonical(given.get(k)) != canonical(gives.get(k))]
    if not keys:
        return None
    if why := _no_such_step(view, record):
        return why
    if isinstance(event, events.Step) and isinstance(expected, events.Step):
        if "changes" in keys:
            return _other_changes(event.changes, expected.changes)
        if given.get("proposal") and {"actor", "trigger", "args", "reverts"} & set(keys):
            return "it is not the change that was approved"
    worded = (_BY_KEY[key] for key in keys if key in _BY_KEY)
    key = keys[0]
    was, due_value = _value(given.get(key)), _value(gives.get(key))
    return next(worded, f"its {show(key)} is {was}, where the rules give {due_value}")


def _no_such_step(view: View, record: Record) -> str | None:
    step = record.event
    if not isinstance(step, events.Step) or step.transition is None:
        return None
    stream = step.target if isinstance(step, events.Proposed) else record.stream
    if (machine := view.stored(streams.machine_of(stream))) is None:
        return None
    instance = view.snapshot(stream) or machine.new_instance()
    if step.source != instance.state:
        return f"it starts from {show(step.source)}, but the state was {instance.state}"
    if machine.chart:
        return None
    for each in machine.candidates(instance, step.trigger):
        leads_there = machine.states_from or each.target(step.source) == step.dest
        if each.number == step.transition and leads_there:
            return None
    return (
        f"the definition then in force has no transition {show(step.trigger)} "
        f"from {show(step.source)} to {show(step.dest)}"
    )


def _value(value: object) -> str:
    return (
        show(json.dumps(value, default=str), 200)[1:-1]
        if isinstance(value, list | dict)
        else show(value)
    )


def _other_changes(given: Fields, gives: Fields) -> str:
    if extra := [show(name) for name in given if name not in gives]:
        return f"it changes {listed(extra)}, which its transition does not set"
    name = next(n for n in gives if n not in given or canonical(given[n]) != canonical(gives[n]))
    did = f"sets {show(name)} to {_value(given[name])}" if name in given else f"leaves {show(name)}"
    return f"it {did}, where its transition gives {_value(gives[name])}"
