from itertools import product

import pytest

from inner_os.aggregates.fatigue_policy import MICRO_STEPS, RESET_PROTOCOL, decide
from inner_os.aggregates.fatigue_terms import (
    Band,
    Mode,
    OTest,
    Pattern,
    Phase,
    Result,
    Situation,
    Verdict,
)

MODES = ["GREEN", "YELLOW", "RED"]
BANDS = ["OK", "RISING", "NEAR_LIMIT"]
PASS, FAIL, UNSURE = (OTest("t", result) for result in Result)
ROWS = {
    ("GREEN", "OK"): ("CONTINUE", "GREEN", "do_next_micro_step"),
    ("GREEN", "RISING"): ("RESET_SHORT", "GREEN", "reset_short"),
    ("GREEN", "NEAR_LIMIT"): ("DOWNGRADE", "YELLOW", "reset_long"),
    ("YELLOW", "OK"): ("CONTINUE", "YELLOW", "do_next_micro_step"),
    ("YELLOW", "RISING"): ("RESET_LONG", "YELLOW", "reset_long"),
    ("YELLOW", "NEAR_LIMIT"): ("DOWNGRADE", "RED", "close_block"),
    **{("RED", band): ("CLOSE_BLOCK", "RED", "close_block") for band in BANDS},
}


@pytest.fixture(scope="module")
def cases():
    flags = (True, False, None)
    inputs = product(
        *([*kind, None] for kind in (Mode, Band, Phase, Pattern)),
        [(), (PASS, PASS), (PASS, UNSURE), (FAIL, FAIL)],
        *(flags, flags, (0, 1, None), (False, True), [*Mode, None]),
    )
    return [(now, decide(now)) for now in (Situation(*values) for values in inputs)]


def complete(now):
    return None not in (now.mode, now.band, now.timer_phase, now.pattern_class)


def legal(now):
    in_window = True in (now.is_context_block, now.is_deferred_window)
    return complete(now) and (
        now.pattern_class == "SYL" or (in_window and now.ctx_blocks_today == 0)
    )


def row_of(now):
    mode = max(now.mode, now.end_mode or "GREEN", key=MODES.index)
    worsens = now.otest_results != (PASS, PASS)
    band = BANDS[min(BANDS.index(now.band) + worsens, 2)]
    verdict, after, action = ROWS[mode, band]
    if (mode, band, now.rising_before) == ("GREEN", "RISING", True):
        after = "YELLOW"
    return verdict, after, band, action


def told(made):
    return made.decision, made.recommended_mode, made.recommended_fatigue_band, made.required_action


def test_all_seven_decisions_occur(cases):
    assert {made.decision for _, made in cases} == set(Verdict)


def test_a_missing_essential_allows_only_notes(cases):
    for now, made in cases:
        if not complete(now):
            assert made.decision == "NOTES_ONLY", now
        assert bool(made.notes_only_reason) == (made.decision == "NOTES_ONLY"), now


def test_ctx_work_needs_a_known_window_and_a_known_count_of_none(cases):
    for now, made in cases:
        if complete(now) and not legal(now):
            windows = {now.is_context_block, now.is_deferred_window}
            is_unknown = None in windows and True not in windows
            assert made.decision == ("NOTES_ONLY" if is_unknown else "DENY_ILLEGAL"), now


def test_no_decision_improves_the_mode_or_the_band(cases):
    for now, made in cases:
        for mode in filter(None, (now.mode, now.end_mode)):
            assert MODES.index(made.recommended_mode) >= MODES.index(mode), now
        assert BANDS.index(made.recommended_fatigue_band) >= BANDS.index(now.band or "OK"), now


def test_legal_work_follows_the_table(cases):
    for now, made in cases:
        if legal(now) and now.timer_phase == "WORK":
            assert told(made) == row_of(now), now


def test_a_reset_phase_proposes_the_reset_and_keeps_the_rows_mode(cases):
    for now, made in cases:
        if legal(now) and now.timer_phase != "WORK":
            _, mode, band, action = row_of(now)
            is_long = now.timer_phase == "RESET_LONG" or action == "reset_long"
            verdict = "RESET_LONG" if is_long else "RESET_SHORT"
            action = action if action == "close_block" else verdict.lower()
            assert told(made) == (verdict, mode, band, action), now
            assert made.next_micro_step.startswith(RESET_PROTOCOL), now


def test_every_answer_is_single_lines_and_work_is_one_of_four_types(cases):
    for made in {made for _, made in cases}:
        for text in (made.why, made.next_micro_step, made.log_line, made.fallback):
            assert len(text.splitlines()) == 1
        assert " or " not in made.next_micro_step.partition(":")[0]
        if made.decision == "CONTINUE":
            assert made.next_micro_step.startswith(tuple(MICRO_STEPS.values()))
