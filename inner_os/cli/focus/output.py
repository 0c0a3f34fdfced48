"""What `focus` prints: few lines, and at most one thing to type next."""

from __future__ import annotations

from typing import Any

from attrs import asdict

from inner_os import Refused
from inner_os.aggregates.fatigue_data import EndPointer
from inner_os.aggregates.fatigue_policy import NO_BLOCK, NO_PREFLIGHT
from inner_os.aggregates.fatigue_terms import Action, Decision, Mode, Verdict
from inner_os.cli.output import hint, say, styled
from inner_os.focus import Status

COLOURS = {Mode.GREEN: "green", Mode.YELLOW: "yellow", Mode.RED: "red"}

_VERDICT_COLOURS = {
    Verdict.CONTINUE: "green",
    Verdict.CLOSE_BLOCK: "red",
    Verdict.DENY_ILLEGAL: "red",
}
_DUE = {
    Action.RESET_SHORT: "take a short reset, then: inner-os focus reset short",
    Action.RESET_LONG: "take a long reset, then: inner-os focus reset long",
    Action.CLOSE_BLOCK: "inner-os focus close",
    Action.DEFER: "inner-os focus close",
}


def decision(made: Decision) -> None:
    colour = _VERDICT_COLOURS.get(made.decision, "yellow")
    say("Decision: ", styled(made.decision, colour, bold=True))
    say("Why: ", made.why)
    say("Next step: ", styled(made.next_micro_step, bold=True))
    say(styled(f"Log line: {made.log_line}", dim=True))
    say(styled(f"Fallback: {made.fallback}", dim=True))


def status_fields(now: Status) -> dict[str, Any]:
    data, has_begun = now.data, now.data.day is not None
    return {
        "mode": now.mode if has_begun else None,
        "band": data.band if has_begun else None,
        "started": now.started,
        **({"warning": now.warning} if now.warning else {}),
        **asdict(data, filter=lambda field, _: field.name != "band", recurse=False),
    }


def status(now: Status) -> None:
    data = now.data
    if not now.started:
        say("Today has had no preflight.")
    else:
        levels(now)
    if now.started and data.block:
        say(f"{data.block.pattern_class} block, until: {data.block.exit_condition}")
        say(f"Not now: {', '.join(data.block.illegal_moves)}")
    else:
        end_pointer(data.end_pointer)


def levels(now: Status) -> None:
    say("Mode ", styled(now.mode, COLOURS[now.mode], bold=True), f", band {now.data.band}.")


def end_pointer(pointer: EndPointer | None) -> None:
    if pointer is None:
        return
    goal = f", working on: {pointer.exit_condition}" if pointer.exit_condition else ""
    say(f"Stopped {pointer.date} in {pointer.mode}{goal}")
    if pointer.next:
        say("Pick up with: ", styled(pointer.next, bold=True))


def next_command(now: Status) -> None:
    data = now.data
    if not now.started:
        step = "inner-os focus preflight"
    elif now.mode is Mode.RED:
        step = _DUE[Action.CLOSE_BLOCK] if data.block else "rest; RED lasts until the next day"
    elif data.timer:
        step = "inner-os focus run"
    elif data.due in _DUE:
        step = _DUE[data.due]
    else:
        step = "work, then: inner-os focus tick" if data.block else "inner-os focus open"
    hint(f"next: {step}")


def refusal(refused: Refused, now: Status) -> None:
    say(styled("refused: ", "red", bold=True), refused.reasons[0])
    if refused.reasons[0] in (NO_PREFLIGHT, NO_BLOCK) or now.started:
        next_command(now)
