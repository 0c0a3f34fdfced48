"""The one decider: a view of the journal and a request in, events or a refusal out.

It reads no clock and writes nothing. Commands, imports, `verify` and what-if all come through it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from inner_os.decider import approvals, commands, definitions, notes, reverts, witnesses
from inner_os.decider.view import Decision, Request, Result, View

_DECIDERS: dict[type, Callable[[View, Any], Decision[Any]]] = {
    commands.Submit: commands.submit,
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
    """BadInput or Conflict if the request itself is wrong."""
    return _DECIDERS[type(request)](view, request)
