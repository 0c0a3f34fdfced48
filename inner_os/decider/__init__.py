"""The one decider: a view of the journal and a request in, events or a refusal out.

It reads no clock and writes nothing. Commands, imports, `verify` and what-if all come through it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from inner_os.decider import approvals, commands, definitions, notes, reverts, timers, witnesses
from inner_os.decider.view import Decision, Overdue, Request, Result, View

_DECIDERS: dict[type, Callable[[View, Any], Decision[Any]]] = {
    commands.Submit: commands.submit,
    timers.Fire: timers.fire,
    approvals.Approve: approvals.approve,
    approvals.Vote: approvals.vote,
    approvals.Enact: approvals.enact,
    approvals.Reject: approvals.reject,
    reverts.Revert: reverts.revert,
    definitions.Define: definitions.define,
    notes.AddNote: notes.add_note,
    witnesses.AddKey: witnesses.add_key,
    witnesses.RevokeKey: witnesses.revoke_key,
}


def decide(view: View, request: Request[Result]) -> Decision[Result]:
    """BadInput or Conflict if the request itself is wrong. Overdue if a timer must go first."""
    return _DECIDERS[type(request)](view, request)


def decisions(view: View, request: Request[Any]) -> Iterator[Decision[Any]]:
    """Those of the timers that must fire first, and last the request's own.

    The view must have taken in each one's events before the next is asked for.
    """
    waiting = [request]
    while waiting:
        try:
            decision = decide(view, waiting[-1])
        except Overdue as overdue:
            waiting.append(timers.Fire(overdue.stream, overdue.due))
        else:
            waiting.pop()
            yield decision
