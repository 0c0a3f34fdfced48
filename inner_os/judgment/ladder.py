"""The ladder: ask, then repair or escalate, then default and say why."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from attrs import frozen

from inner_os.decider.view import not_ahead
from inner_os.errors import NotFound
from inner_os.events import SYSTEM
from inner_os.events.streams import is_instance, machine_of
from inner_os.journal import clock
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.notes import keep_note
from inner_os.judgment.faults import Denied, Failed, Fault, Invalid, Unreadable, Unsure
from inner_os.judgment.replies import object_in
from inner_os.judgment.schemas import answer_from, schema_of
from inner_os.judgment.server import Server, configured_server
from inner_os.machine.values import Fields
from inner_os.text import checked_name

A = TypeVar("A")
Rung = Literal["parsed", "repaired", "escalated", "default"]

THRESHOLD = 0.6
MAX_ATTEMPTS = 3
NOTE_TYPE = "judgment"
SHARED_STREAM = "notes:judgments"
NO_MODEL = "no model is configured"
# Enough to show a model its mistake, and little enough for a small context window.
_QUOTED_BACK = 2000
_MORE_EFFORT = (
    "This one needs more care than a quick answer. Go through each fact that is given, weigh the "
    "strongest case for another answer, and only then reply. Give your honest confidence, even "
    "if it is low."
)


@frozen
class Judgment(Generic[A]):
    """`reason` says why the answer is the default, and is None when it is a model's.

    `models` has the model of each attempt, and `faults` what was wrong with each that failed.
    """

    answer: A
    rung: Rung
    attempts: int
    reason: str | None = None
    models: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()


def judge(
    prompt: str,
    schema: type[A],
    default: A,
    *,
    use: str,
    journal: Journal | None = None,
    stream: str | None = None,
    actor: str | None = None,
    at: datetime | str | None = None,
    check: Callable[[A], str | None] | None = None,
) -> Judgment[A]:
    """Ask for an answer of the attrs class `schema`, in three requests at most.

    `check` gives None, or why an answer is invalid. With a journal, the judgment is recorded
    under the name `use`, as a note on `stream`. Neither the prompt nor the answer is.
    """
    use, described, server = checked_name(use, "the use"), schema_of(schema), configured_server()
    if journal is not None:
        # Bad input should not cost a request.
        actor, at = actor_or_default(actor), clock.instant(at)
        not_ahead(at, engine_of(journal).now())
        if stream is not None and is_instance(stream):
            journal.machine(machine_of(stream))

    def read(found: Fields) -> A:
        answer = answer_from(found, schema)
        if check is not None and (why := check(answer)) is not None:
            raise Invalid(why)
        if (confidence := found["confidence"]) < THRESHOLD:
            raise Unsure(f"its confidence, {confidence:g}, is under {THRESHOLD}")
        return answer

    started = time.monotonic()
    if server is None:
        judgment = Judgment(default, "default", 0, NO_MODEL)
    else:
        judgment = _climb(server, prompt, described, read, default)
    if journal is not None:
        record = _record(judgment, use, time.monotonic() - started)
        keep_for_rates(journal, stream, NOTE_TYPE, record, actor, clock.instant(at))
    return judgment


def keep_for_rates(
    journal: Journal,
    stream: str | None,
    kind: str,
    data: Fields,
    actor: str | None,
    at: datetime | None,
) -> None:
    try:
        keep_note(journal, stream or SHARED_STREAM, kind, data, actor=actor, at=at)
    except NotFound:
        # An unknown or erased person's still counts toward the rates. The actor may be them.
        keep_note(journal, SHARED_STREAM, kind, data, actor=SYSTEM, at=at)


def _climb(
    server: Server, prompt: str, schema: Fields, read: Callable[[Fields], A], default: A
) -> Judgment[A]:
    from inner_os.judgment.client import Client

    client = Client(server, schema)
    form = f"Reply with one JSON object and nothing else. Its JSON Schema: {json.dumps(schema)}"
    question = [_message("system", form), _message("user", prompt)]
    repair: list[Fields] = []
    models: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    tier, harder = 0, False
    while True:
        model, text = server.models[tier], ""
        models += (model,)
        try:
            text, finish_reason = client.ask(model, question + repair)
            answer = read(object_in(text, finish_reason))
        except Fault as caught:
            fault = caught
        else:
            rung: Rung = "escalated" if tier or harder else "repaired" if repair else "parsed"
            return Judgment(answer, rung, len(models), None, models, faults)

        faults += (fault.cause,)
        following = _next_tier(fault, tier, len(server.models), MAX_ATTEMPTS - len(models))
        # A single model is its own next tier, once, with a prompt that asks for more effort.
        is_alone = len(server.models) == 1 and len(models) < MAX_ATTEMPTS
        if isinstance(fault, Unsure) and is_alone and not harder:
            question[-1] = _message("user", f"{prompt}\n\n{_MORE_EFFORT}")
            following, harder = tier, True
        if following is None:
            reason = f"{model}: {_explained(fault)}"
            return Judgment(default, "default", len(models), reason, models, faults)
        if isinstance(fault, Unreadable | Invalid):
            # The first message has the schema, and a long one twice would fill a small window.
            again = form if len(form) <= _QUOTED_BACK else "Reply again, by the schema above."
            repair = [
                _message("assistant", text[:_QUOTED_BACK].strip() or "(nothing)"),
                _message("user", f"That reply is {fault.cause}: {fault}. {again}"),
            ]
        elif isinstance(fault, Unsure):
            repair = []
        elif isinstance(fault, Failed) and following == tier:
            time.sleep(fault.wait)
        tier = following


def _next_tier(fault: Fault, tier: int, tiers: int, attempts_left: int) -> int | None:
    """Which of the models to ask now, if any."""
    further = tier + 1 if tier + 1 < tiers else None
    if not attempts_left:
        return None
    if isinstance(fault, Unsure | Denied):
        return further
    return further if attempts_left == 1 and further is not None else tier


def _message(role: str, content: str) -> Fields:
    return {"role": role, "content": content}


def _explained(fault: Fault) -> str:
    if isinstance(fault, Unreadable | Invalid):
        return f"the reply is {fault.cause}: {fault}"
    return str(fault)


def _record(judgment: Judgment[Any], use: str, seconds: float) -> Fields:
    return {
        "use": use,
        "rung": judgment.rung,
        "attempts": judgment.attempts,
        "models": list(judgment.models),
        "faults": list(judgment.faults),
        "confidence": None if judgment.rung == "default" else judgment.answer.confidence,
        "seconds": round(seconds, 3),
        "reason": judgment.reason,
    }
