"""A model's choice of an instance's next command. It becomes a proposal, never a change."""

from __future__ import annotations

import sys
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from attrs import evolve, frozen

from inner_os.decider.outcomes import Outcome, Proposed, Refused
from inner_os.decider.view import too_far_ahead
from inner_os.errors import BadInput, NotFound, RolledBack
from inner_os.events import Applied
from inner_os.journal import clock
from inner_os.journal.inputs import actor_or_default, optional_text
from inner_os.journal.journal import Journal, engine_of
from inner_os.judgment.briefing import Choice, briefing, choice_among
from inner_os.judgment.ladder import Rung, judge
from inner_os.judgment.server import configured_server
from inner_os.machine.people import MODEL_PREFIX
from inner_os.machine.values import Fields
from inner_os.text import listed, show

_DECIMAL = ("decimal", "decimal?")
_NOTHING = Choice(trigger=None, confidence=0, rationale="")


@frozen
class Suggestion:
    """`proposal` is the id to approve. Without one, `reason` says why.

    `confidence` and `rationale` are the model's, and None if none answered. `refused` means that
    the journal could take no proposal: the time is wrong, or the instance moved meanwhile.
    """

    rung: Rung
    attempts: int
    proposal: str | None = None
    confidence: float | None = None
    rationale: str | None = None
    reason: str | None = None
    refused: bool = False


def suggest(
    journal: Journal,
    stream: str,
    *,
    context: str | None = None,
    actor: str | None = None,
    at: datetime | str | None = None,
) -> Suggestion:
    """Ask a model what an instance should do next, and propose that in the model's name."""
    context, actor = optional_text(context, "the context"), actor_or_default(actor)
    case = _Case(journal, stream, clock.instant(at))
    if reasons := case.reasons_against_the_time():
        return Suggestion("default", 0, reason=reasons[0], refused=True)
    if not case.instance.allowed:
        reason = f"{stream} is {case.instance.state}, which offers no command"
        return Suggestion("default", 0, reason=reason)

    judgment = judge(
        briefing(case.machine, case.instance, case.history, context),
        choice_among(case.machine, case.instance.allowed),
        _NOTHING,
        use="suggest",
        journal=journal,
        stream=stream,
        actor=actor,
        at=case.at,
        check=case.objection,
    )
    if judgment.rung == "default":
        return Suggestion("default", judgment.attempts, reason=judgment.reason)
    choice = judgment.answer
    made = Suggestion(judgment.rung, judgment.attempts, None, choice.confidence, choice.rationale)
    if choice.trigger is None:
        return evolve(made, reason="the model suggests doing nothing")

    evidence = {"asked_by": actor, "confidence": choice.confidence, "rung": judgment.rung}
    if context:
        evidence["context"] = context
    with suppress(RolledBack), journal.transaction():
        outcome = case.propose(choice, judgment.models[-1], evidence)
    if isinstance(outcome, Proposed):
        return evolve(made, proposal=outcome.proposal)
    moved = f"{stream} moved on while the model was answering; ask again"
    reason = "; ".join(outcome.reasons) if isinstance(outcome, Refused) else moved
    return evolve(made, reason=reason, refused=True)


class _Case:
    """An instance as the model is shown it."""

    def __init__(self, journal: Journal, stream: str, at: datetime | None) -> None:
        self.journal = journal
        self.at = at
        self.instance = journal.state(stream)
        with engine_of(journal).read() as session:
            # Without a typed machine's code, every choice would fail and count against the model.
            self.machine = session.rules(stream.partition("/")[0])
        self.history = journal.history(stream)

    def reasons_against_the_time(self) -> list[str]:
        last = max(event.at for event in self.history if event.kind == Applied.kind)
        if self.at is not None and self.at < last:
            when, stream = self.at.isoformat(), self.instance.stream
            return [f"the time {when} is before the last event of {stream}, at {last.isoformat()}"]
        return too_far_ahead(self.at, engine_of(self.journal).now())

    def objection(self, choice: Choice) -> str | None:
        """Why the machine would not take a choice, found by proposing it and undoing that."""
        if choice.trigger is None:
            return None
        if choice.trigger not in self.instance.allowed:
            offered = listed([*map(show, self.instance.allowed), "null"], "or", limit=100)
            return f'"trigger" must be {offered}, not {show(choice.trigger)}'
        server = configured_server()
        assert server is not None
        try:
            with suppress(RolledBack), self.journal.transaction():
                outcome = self.propose(choice, server.models[0], {})
                raise RolledBack
        except NotFound:
            # Erased meanwhile. A repair would send the person's data out once more.
            return None
        except BadInput as error:
            return str(error)
        return "; ".join(outcome.reasons) if isinstance(outcome, Refused) else None

    def propose(self, choice: Choice, model: str, evidence: Fields) -> Outcome | None:
        """None if the instance is no longer what the model saw."""
        stream = self.instance.stream
        if self.journal.state(stream).version != self.instance.version:
            return None
        assert choice.trigger is not None
        signature = self.machine.signature(choice.trigger)
        args = {
            name: _as_decimal(name, value) if signature.get(name) in _DECIMAL else value
            for name, value in (choice.args or {}).items()
        }
        return self.journal.propose(
            stream,
            choice.trigger,
            args,
            actor=MODEL_PREFIX + model,
            at=self.at,
            why=choice.rationale,
            evidence=evidence,
        )


def _as_decimal(name: str, value: object) -> object:
    """JSON has no decimals, so a model writes 12.5. A float gives a short number back exactly."""
    if not isinstance(value, float):
        return value
    number = Decimal(repr(value))
    if len(number.as_tuple().digits) > sys.float_info.dig:
        raise BadInput(f"the argument {show(name)} has too many digits for a number: quote it")
    return number
