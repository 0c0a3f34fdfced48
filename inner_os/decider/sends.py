"""A chain: the commands that one command sends, and those that they send, depth first."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from inner_os import events
from inner_os.decider import definitions
from inner_os.decider.proposals import without_watch
from inner_os.decider.steps import Call, Made, attempt
from inner_os.decider.view import New, Overdue, View, too_far_back
from inner_os.errors import BadInput, NotFound
from inner_os.events import streams
from inner_os.machine import Machine, Send
from inner_os.machine.approval import stored_rule
from inner_os.machine.decide import Refusal
from inner_os.machine.model import Snapshot
from inner_os.machine.people import TIMER
from inner_os.machine.timers import first_due
from inner_os.machine.values import Fields
from inner_os.projections.state import evolve
from inner_os.text import show

MAX_DEPTH, MAX_COMMANDS = 16, 1000
SKIPPED = "send-skipped"


class Waiting(NamedTuple):
    """`cause` is the index, in the chain's `events`, of the one that sent it."""

    send: Send
    cause: int
    depth: int


def last_on(stream: str, new: list[New]) -> events.Applied:
    """Where a command leaves its instance, which its chain may come back to."""
    return next(e for name, e in reversed(new) if name == stream and type(e) is events.Applied)


class Chain:
    """`events` begin with the first command's. `setup` must be stored before them.

    `terms` has an entry for each sent command, which is what a proposal records of it.
    `is_approved` says whether an entry is one that was approved, if the chain is a proposal's.
    """

    def __init__(
        self,
        view: View,
        machine: Machine,
        instance: Snapshot,
        call: Call,
        made: Made,
        setup: list[New],
        is_approved: Callable[[Fields], bool] | None = None,
    ) -> None:
        self.events, self.setup, self.terms = list(made.events), list(setup), list[Fields]()
        self.waiting = [Waiting(send, 0, 1) for send in reversed(made.change.sends)]
        self._view, self._first, self._call, self._is_approved = view, machine, call, is_approved
        self._stream, self._count = made.events[0][0], 0
        self._machines = {machine.name: machine}
        self._moved = {self._stream: evolve(instance, [made.event]) or instance}
        self._before = {self._stream: instance}

    def run(self) -> Refusal | None:
        while self.waiting:
            if refusal := self.deliver():
                return refusal
        return None

    def is_skipped(self, send: Send) -> bool:
        """A send never makes a person: they may have been erased."""
        name, _, person = send.to.partition("/")
        machine = self._machines.get(name) or self._view.stored(name) or self._view.code(name)
        is_new = machine and machine.spec.personal and not self._first.spec.personal
        return bool(is_new and not self._view.people.with_id(person))

    def deliver(self) -> Refusal | None:
        """Decide the next command that waits."""
        send, cause, depth = self.waiting.pop()
        sender, sent = self.events[cause]
        self._count += 1
        if depth > MAX_DEPTH or self._count > MAX_COMMANDS:
            limit = f"{MAX_DEPTH} deep" if depth > MAX_DEPTH else f"{MAX_COMMANDS:,} commands"
            return Refusal([f"the chain of sent commands goes past the limit of {limit}"])
        found = self._target(sender, send)
        if isinstance(found, tuple) and self.is_skipped(send):
            data = {"machine": found[0].name, "trigger": send.command}
            said: dict[str, Any] = {"actor": sent.actor, "at": sent.at, "recorded": sent.recorded}
            self.events.append((sender, events.Note(type=SKIPPED, data=data, **said)))
            return None
        made = self._attempt(send.to, *found, sent.at) if isinstance(found, tuple) else found
        if isinstance(made, list):
            sends = f"{sender} sends {show(send.command)} to {show(send.to)}"
            return Refusal([f"{sends}, which is refused: {'; '.join(made)}"])
        place = len(self.events)
        self.events += [(send.to, replace(made.event, caused_by=cause - place)), *made.events[1:]]
        self.waiting += (Waiting(each, place, depth + 1) for each in reversed(made.change.sends))
        return None

    def _target(self, sender: str, send: Send) -> tuple[Machine, Call] | list[str]:
        """Or why the send is wrong. What this process lacks, such as code, is an error instead."""
        try:
            name = streams.checked_machine_of(send.to)
            if name == "proposal":
                raise BadInput("a proposal changes only by `approve` or `reject`")
        except BadInput as error:
            return [str(error)]
        try:
            machine = self._machines.get(name) or self._view.rules(name)
        except NotFound as error:
            return [str(error)]
        is_theirs = machine.spec.personal and send.to.partition("/")[2] == sender.partition("/")[2]
        if self._machines[streams.machine_of(sender)].spec.personal and not is_theirs:
            return ["a personal machine sends only to the same person's instances"]
        try:
            trigger = str(send.command)
            args = self._view.arguments(machine, trigger, send.args)
        except BadInput as error:
            return [str(error)]
        return machine, Call(trigger, args, self._call.actor, rounds=self._call.rounds)

    def _attempt(self, stream: str, machine: Machine, call: Call, at: datetime) -> Made | list[str]:
        view = self._view
        if machine.name not in self._machines:
            self._machines[machine.name] = machine
            self.setup += definitions.install(view, machine)
        if (instance := self._moved.get(stream)) is None:
            setup = (event for name, event in self.setup if name == stream)
            instance = evolve(view.snapshot(stream), setup) or machine.new_instance()
            self._before[stream] = instance
        at, reasons = self._time(machine, max(at, instance.at or at))
        self._let_timers_go_first(stream, instance, at)
        if machine.per_day:
            call = replace(call, day=view.day_of(stream))
        # A condition may ask about a group that the chain has changed.
        so_far = copy(view)
        so_far.snapshot = lambda stream: self._moved.get(stream) or view.snapshot(stream)
        made = attempt(so_far, machine, stream, instance, call, at)
        if isinstance(made, Refusal) or reasons:
            return (made.reasons if isinstance(made, Refusal) else []) + reasons
        self.terms.append(self._terms(machine, stream, made))
        if self._is_approved and not self._is_approved(self.terms[-1]):
            return ["it is no longer as it was proposed; reject the proposal and propose again"]
        self._moved[stream] = evolve(instance, [made.event]) or instance
        return made

    def _time(self, machine: Machine, at: datetime) -> tuple[datetime, list[str]]:
        """Another machine must be no way round this one's `backdate`."""
        now, first, limit = self._view.now, self._first.backdate, machine.backdate
        if limit is None or self._call.row or not (reasons := too_far_back(machine, at, now)):
            return at, []
        if self._call.actor != TIMER:
            return at, reasons
        # A timer may be late, but only one that nobody could have backdated is believed.
        return (at if first is not None and first <= limit else now), []

    def _let_timers_go_first(self, stream: str, instance: Snapshot, at: datetime) -> None:
        """Also when the chain comes back at a later time. Those that it set fire after it."""
        had = self._before[stream].timers or ()
        kept = tuple(timer for timer in instance.timers or () if timer in had)
        if found := first_due(kept, min(at, self._view.now)):
            # A timer waits only for earlier ones, or two could wait for each other.
            own = None if self._is_approved else self._call.due
            if own is None or (found[1], stream) < (own, self._stream):
                raise Overdue(stream, *found)

    def _terms(self, machine: Machine, stream: str, made: Made) -> Fields:
        """One that needs approval is tied to its instance's version. Others need only apply."""
        view, event = self._view, made.event
        # Or an open proposal would keep what erasing the person should destroy.
        is_private = machine.spec.personal and not self._first.spec.personal
        person = view.people.with_id(stream.partition("/")[2]) if is_private else None
        to = person.stored_name(stream) if person else stream
        terms: Fields = {"to": to, "trigger": event.trigger, "args": event.args}
        if not made.change.rules:
            return terms
        name = streams.DEFINITION + machine.name
        terms |= {
            "rules": list(map(stored_rule, without_watch(made.change.rules))),
            "version": self._before[stream].version,
            "revision": definitions.revision_after(view, self.setup, name),
        }
        if is_private:
            return terms
        terms |= {"state": event.dest, "changes": event.changes}
        return terms | {"appended": event.appended} if event.appended else terms
