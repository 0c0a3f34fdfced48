"""Checks of one event against the definition or the witness keys then in force."""

from __future__ import annotations

from datetime import timedelta

from inner_os.errors import BadInput
from inner_os.journal import witnesses
from inner_os.journal.derived import Derived
from inner_os.journal.signing import is_signed_by
from inner_os.machine import Machine
from inner_os.machine.decide import Change, decide, destination, too_soon_to_go_back
from inner_os.machine.model import Command, Snapshot, Transition
from inner_os.machine.values import canonical
from inner_os.projections.current_state import recorded_day
from inner_os.projections.entry import WITNESS_ADDED, WITNESSES, Entry
from inner_os.text import show

_LONGEST_DAY = timedelta(hours=27)


class Forged(Exception):
    pass


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Forged(otherwise)


def transition_of(entry: Entry, machine: Machine, instance: Snapshot) -> Transition:
    """The transition that an applied or proposed event names, if it could have been taken."""
    body, at = entry.body, entry.at
    if body["from"] != instance.state:
        raise Forged(f"it starts from {show(body['from'])}, but the state was {instance.state}")
    candidates = machine.candidates(instance, body["trigger"])
    step = next((each for each in candidates if each.number == body["transition"]), None)
    try:
        if step is None or destination(machine, instance, step, body["changes"]) != body["to"]:
            raise BadInput
    except BadInput:
        raise Forged(
            f"the definition then in force has no transition {show(body['trigger'])} "
            f"from {show(body['from'])} to {show(body['to'])}"
        ) from None
    demand(instance.at is None or at >= instance.at, "its time is before the instance's last")
    day = recorded_day(body) if machine.per_day else None
    if not machine.spec.typed:
        settable = machine.definition["transitions"][step.number - 1].get("set", {})
        for name in body["changes"].keys() - settable.keys():
            first = name in machine.data and name not in instance.data
            if not first or canonical(body["changes"][name]) != canonical(machine.data[name]):
                raise Forged(f"it changes {show(name)}, which its transition does not set")
    if day:
        # The zone may have been the writer's own, so only the bounds can be checked.
        near = at < day.ends <= at + _LONGEST_DAY and abs((day.date - at.date()).days) <= 2
        demand(near, "its time is not in the day that it records")
        demand(body.get("dest_named", True) == (step.dest is not None), "it misstates its day")
        if wait := too_soon_to_go_back(machine, instance, step, at, day):
            raise Forged(wait)
    # Where conditions choose between approval rules, naming the easier way must not pass.
    if len(candidates) > 1 and not machine.spec.typed and any(each.approval for each in candidates):
        command = Command(body["trigger"], body["args"], body["actor"], at)
        change = decide(machine, entry.stream, instance, command, day)
        demand(
            isinstance(change, Change) and change.transition is step,
            "its conditions lead to another transition, so it lacks the approval demanded there",
        )
    return step


def check_signature(entry: Entry, derived: Derived) -> None:
    keys, signature = witnesses.registered(derived), entry.body.get("signature")
    if signature is None:
        demand(not keys, "it is not signed, though witness keys were registered before it")
        return
    public_key = signature["public_key"]
    demand(keys.get(public_key) == entry.body["actor"], "its key was not valid for its actor then")
    signed = witnesses.message(derived, entry.stream, entry.kind, entry.body)
    demand(
        is_signed_by(public_key, signed, signature["value"]), "its signature is not valid for it"
    )


def check_key_change(entry: Entry, derived: Derived) -> None:
    demand(entry.stream == WITNESSES, "its stream is not that of the witness keys")
    check_signature(entry, derived)
    keys, public_key = witnesses.registered(derived), entry.body["public_key"]
    if entry.kind == WITNESS_ADDED:
        demand(public_key not in keys, "the key was already registered")
    else:
        demand(public_key in keys and len(keys) > 1, "it revokes an unknown key, or the last one")
