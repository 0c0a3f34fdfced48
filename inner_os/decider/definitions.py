"""Defining a machine, and defining it again."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from inner_os import events
from inner_os.aggregates import built_in, built_in_version, is_reserved
from inner_os.decider import proposals
from inner_os.decider.outcomes import Applied, Outcome, Refused
from inner_os.decider.view import Decision, New, Request, View
from inner_os.errors import BadInput
from inner_os.events import streams
from inner_os.machine import Machine
from inner_os.machine.redefinition import objections, renames
from inner_os.text import counted, listed, show

_DEFINED = events.Defined.kind


class Define(Request[Outcome], frozen=True):
    machine: Machine
    actor: str


def define(view: View, request: Define) -> Decision[Outcome]:
    new, name = request.machine, request.machine.name
    stream, version, old = streams.DEFINITION + name, view.revision(name), view.stored(name)
    if is_reserved(name) and not _is_built_in(old, new):
        reasons = [f"{show(name)} is reserved for a built-in machine; choose another"]
    elif not new.spec.typed and view.code(name):
        reasons = [f"{name} is declared in Python, and a file cannot redefine it"]
    elif old and old.is_same(new):
        return Decision(Applied(stream, _DEFINED, version, repeat=True))
    else:
        reasons = reasons_against(view, old, new) if old else []
    if reasons:
        return Decision(Refused(stream, _DEFINED if old else "undefined", version, reasons, []))
    # A built-in machine's rules are the release's, so nobody is asked about an upgrade.
    if old is None or is_reserved(name) or not (rules := old.approval_rules()):
        return defined(view, old, new, request.actor, view.now)
    change = events.Applied(
        actor=request.actor,
        at=view.now,
        recorded=view.now,
        trigger="define",
        args={"definition": new.definition},
        source=_DEFINED,
        dest=_DEFINED,
        changes={},
        version=version + 1,
    )
    return proposals.propose(view, stream, change, version, rules)


def _is_built_in(old: Machine | None, new: Machine) -> bool:
    """Whether `new` is a released version of a built-in machine, and no step back from `old`."""
    version, before = built_in_version(new), built_in_version(old) if old else 0
    is_ours = new.classes is None or new is built_in(new.name)
    return is_ours and version is not None and before is not None and before <= version


def install(view: View, machine: Machine) -> list[New]:
    """The events that store a typed machine on its first use, or upgrade a built-in one."""
    if not machine.spec.typed or view.stored(machine.name) is machine:
        return []
    decision = define(view, Define(machine, events.SYSTEM))
    if isinstance(decision.outcome, Refused):
        raise BadInput(f"cannot upgrade {machine.name}: {'; '.join(decision.outcome.reasons)}")
    return list(decision.events)


def defined(
    view: View, old: Machine | None, new: Machine, actor: str, at: datetime
) -> Decision[Applied]:
    stream, version = streams.DEFINITION + new.name, view.revision(new.name) + 1
    said: dict[str, Any] = {"actor": actor, "at": at, "recorded": view.now}
    made: list[New] = [(stream, events.Defined(definition=new.definition, version=version, **said))]
    # An event on each instance, so that a stream's own history explains its state.
    for before, after in (renames(old, new) if old else {}).items():
        renamed = events.Renamed(source=before, dest=after, **said)
        made += [(instance, renamed) for instance, _, _ in view.instances(new.name, before)]
    return Decision(Applied(stream, _DEFINED, version), made)


def reasons_against(view: View, old: Machine, new: Machine) -> list[str]:
    reasons = list(objections(old, new))
    for state in set(old.states) - {*new.states, *renames(old, new)}:
        if stranded := [stream for stream, _, _ in view.instances(old.name, state)]:
            reasons.append(
                f"the state {show(state)} is gone, which would strand "
                f"{counted(len(stranded), 'instance')}: {listed(stranded)}; "
                'say where they now are with "renamed"'
            )
    return sorted(reasons) + _data_that_no_longer_fits(view, new)


def _data_that_no_longer_fits(view: View, new: Machine) -> list[str]:
    if new.classes is None:
        return []
    faults = {}
    for stream, _, _ in view.instances(new.name):
        snapshot = view.snapshot(stream)
        try:
            new.classes.data(new.data | (snapshot.data if snapshot else {}))
        except BadInput as fault:
            faults[stream] = fault
    return [f"it would strand {listed(faults)}: {next(iter(faults.values()))}"] if faults else []
