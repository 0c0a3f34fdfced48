"""The fatigue policy: a situation in; one decision, one reason and one next step out."""

from typing import NamedTuple

from attrs import evolve

from inner_os.aggregates.fatigue_terms import (
    Action,
    Band,
    Decision,
    MicroStep,
    Mode,
    Pattern,
    Phase,
    Situation,
    Verdict,
    all_pass,
    shifted,
    worse,
)


class Row(NamedTuple):
    verdict: Verdict
    mode: Mode
    action: Action


TABLE = {
    (Mode.GREEN, Band.OK): Row(Verdict.CONTINUE, Mode.GREEN, Action.MICRO_STEP),
    (Mode.GREEN, Band.RISING): Row(Verdict.RESET_SHORT, Mode.GREEN, Action.RESET_SHORT),
    (Mode.GREEN, Band.NEAR_LIMIT): Row(Verdict.DOWNGRADE, Mode.YELLOW, Action.RESET_LONG),
    (Mode.YELLOW, Band.OK): Row(Verdict.CONTINUE, Mode.YELLOW, Action.MICRO_STEP),
    (Mode.YELLOW, Band.RISING): Row(Verdict.RESET_LONG, Mode.YELLOW, Action.RESET_LONG),
    (Mode.YELLOW, Band.NEAR_LIMIT): Row(Verdict.DOWNGRADE, Mode.RED, Action.CLOSE_BLOCK),
    **{(Mode.RED, band): Row(Verdict.CLOSE_BLOCK, Mode.RED, Action.CLOSE_BLOCK) for band in Band},
}

NO_PREFLIGHT = "the day has had no preflight"
NO_BLOCK = "no block is open"

MICRO_STEPS = {
    MicroStep.EXTRACT: "Extract 1 fact from the task statement, in your own words.",
    MicroStep.WRITE: "Write 1 line of what you are making: a bullet, an invariant or a TODO.",
    MicroStep.CHECK: "Run 1 mechanical check on the last thing that you wrote.",
    MicroStep.BOUNDARY: "Define 1 boundary: a block with its illegal moves and exit condition.",
}
RESET_PROTOCOL = "Stand, rest your eyes on the distance, drink water, then write: "
CLOSE_STEP = "Write 1 line on where to pick up, and close the block."

_DENIALS = {
    "outside_window": "CTX work needs a context block or a deferred window, and neither is open.",
    "daily_limit": "A day has room for one CTX block, and today's is used.",
    "count_unknown": "A day has room for one CTX block, and today's count is unknown.",
}


def decide(now: Situation) -> Decision:
    # The mode never lifts within a day. It is worked out first, since every answer carries it.
    known = [mode for mode in (now.mode, now.end_mode) if mode]
    mode = worse(known[0], known[-1]) if known else Mode.RED
    band = now.band or Band.NEAR_LIMIT

    # Without the essentials, only notes are safe.
    if now.missing or None in (now.mode, now.band, now.timer_phase, now.pattern_class):
        return _notes_only(mode, band, *(now.missing or ["the snapshot or the block is missing"]))

    # CTX work is legal in a window, once a day.
    if now.pattern_class is Pattern.CTX:
        windows = (now.is_context_block, now.is_deferred_window)
        if windows == (False, False):
            return _denied(mode, band, "outside_window")
        if not any(windows):
            return _notes_only(mode, band, "is_context_block or is_deferred_window is unknown")
        if now.ctx_blocks_today is None:
            return _denied(mode, band, "count_unknown")
        if now.ctx_blocks_today != 0:
            return _denied(mode, band, "daily_limit")

    # An end pointer that cannot be read may hide a worse mode.
    if now.end_fault:
        return _notes_only(mode, band, now.end_fault)

    # O-tests drive the band, and uncertain is a fail.
    if not all_pass(now.otest_results):
        band = shifted(band, 1)

    # With a reset still owed, a pass is no sign of more fatigue: it may only have gone unrecorded.
    if now.reset_due and mode is not Mode.RED and all_pass(now.otest_results):
        return _asked_again(now, now.reset_due, mode, band)

    # Mode and band give the action.
    row = TABLE[mode, band]
    if band is Band.RISING and now.rising_before:
        row = row._replace(mode=worse(row.mode, Mode.YELLOW))

    # A reset is never interrupted with work.
    if now.timer_phase is not Phase.WORK:
        row = _during_reset(row, now)

    return _worded(row, now, mode, band)


def micro_step(now: Situation) -> MicroStep:
    """Work goes round: read something, write something, check it."""
    turns = (MicroStep.EXTRACT, MicroStep.WRITE, MicroStep.CHECK)
    return turns[now.steps % len(turns)]


def _asked_again(now: Situation, reset: Action, mode: Mode, band: Band) -> Decision:
    length = reset.removeprefix("reset_")
    row = Row(Verdict[reset.name], mode, reset)
    if now.timer_phase is not Phase.WORK:
        return _worded(_during_reset(row, now), now, mode, band)
    return evolve(
        _worded(row, now, mode, band),
        why=f"The O-tests passed, but a {length} reset is due and none is recorded.",
        fallback=f"If you have taken it, record it with `focus reset {length}` and tick again.",
    )


def _during_reset(row: Row, now: Situation) -> Row:
    if now.timer_phase is Phase.RESET_LONG or row.action is Action.RESET_LONG:
        verdict, action = Verdict.RESET_LONG, Action.RESET_LONG
    else:
        verdict, action = Verdict.RESET_SHORT, Action.RESET_SHORT
    return Row(verdict, row.mode, row.action if row.action is Action.CLOSE_BLOCK else action)


def _worded(row: Row, now: Situation, mode: Mode, band: Band) -> Decision:
    head = f"{row.verdict} | mode={row.mode} band={band}"
    if row.verdict is Verdict.CONTINUE:
        kind = micro_step(now)
        step = MICRO_STEPS[kind] + (" Do not expand it." if mode is Mode.YELLOW else "")
        log = f"TICK_END | mode={mode} band={band} | continue | next={kind}"
        fallback = "If you are stuck after 60 s, go NOTES_ONLY and write down what is missing."
    elif row.action is Action.CLOSE_BLOCK and now.timer_phase is Phase.WORK:
        step, log = CLOSE_STEP, f"{head} | action={row.action}"
        fallback = "If that is too much, close it without the line and stop."
    else:
        step = f"{RESET_PROTOCOL}state={row.mode} {band.lower()} | next=<one micro-step>"
        is_plain = row.verdict is not Verdict.DOWNGRADE and row.action is not Action.CLOSE_BLOCK
        log = f"{head} | {'protocol=done' if is_plain else f'action={row.action}'}"
        fallback = "If you will not reset, CLOSE_BLOCK: stopping is safe."
    why = _why(row, now, mode, band)
    return Decision(row.verdict, row.mode, band, row.action, why, step, log, fallback)


def _why(row: Row, now: Situation, mode: Mode, band: Band) -> str:
    if now.timer_phase is not Phase.WORK:
        return "The timer is in a reset, so there is no work now."
    if row.verdict is Verdict.CONTINUE:
        return f"Every O-test passed, and nothing forbids this {now.pattern_class} block."
    if row.verdict is Verdict.CLOSE_BLOCK:
        return "The mode is RED, so today's work is over."
    level = "near the limit" if band is Band.NEAR_LIMIT else "rising"
    if band is Band.RISING and row.mode is not mode:
        level = "rising again"
    cause = "" if now.otest_results else "With no O-test run, "
    effect = f" in {mode}" if row.mode is mode else f", so {mode} becomes {row.mode}"
    return f"{cause}{'fatigue counts as' if cause else 'Fatigue is'} {level}{effect}."


def _notes_only(mode: Mode, band: Band, *faults: str) -> Decision:
    if faults[0] == NO_PREFLIGHT:
        step = "Write 1 line on how you are, and run the preflight."
    elif faults[0] == NO_BLOCK or faults[0].startswith("active_block"):
        step = MICRO_STEPS[MicroStep.BOUNDARY]
    else:
        step = "Write 1 line that supplies what is missing."
    return Decision(
        Verdict.NOTES_ONLY,
        mode,
        band,
        Action.WRITE_NOTE,
        why=f"Only notes are safe: {faults[0]}.",
        next_micro_step=step,
        log_line=f"NOTES_ONLY | mode={mode} band={band} | action={Action.WRITE_NOTE}",
        fallback="If that is too much, write 1 note on where you are and stop.",
        notes_only_reason="; ".join(faults),
        violations=faults,
    )


def _denied(mode: Mode, band: Band, reason: str) -> Decision:
    return Decision(
        Verdict.DENY_ILLEGAL,
        mode,
        band,
        Action.DEFER,
        why=_DENIALS[reason],
        next_micro_step="Write 1 line tagged [CTX] in deferred.md, and leave it there.",
        log_line=f"DENY | pattern=CTX | reason={reason} | action={Action.DEFER}",
        fallback="If it cannot wait, cut it down to what the task statement asks, as a SYL block.",
        violations=(reason,),
    )
