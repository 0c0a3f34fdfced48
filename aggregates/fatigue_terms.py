"""The words of fatigue mode: what its policy is told, and what it answers."""

from enum import StrEnum
from typing import TypeVar

from attrs import frozen


class Mode(StrEnum):
    GREEN = "GREEN"
    YELLOW = "YELLOW"
    RED = "RED"


class Band(StrEnum):
    OK = "OK"
    RISING = "RISING"
    NEAR_LIMIT = "NEAR_LIMIT"


class Phase(StrEnum):
    WORK = "WORK"
    RESET_SHORT = "RESET_SHORT"
    RESET_LONG = "RESET_LONG"


class Pattern(StrEnum):
    SYL = "SYL"
    CTX = "CTX"


class Window(StrEnum):
    CONTEXT = "context"
    DEFERRED = "deferred"


class Result(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    UNSURE = "UNSURE"


class Verdict(StrEnum):
    CONTINUE = "CONTINUE"
    DOWNGRADE = "DOWNGRADE"
    RESET_SHORT = "RESET_SHORT"
    RESET_LONG = "RESET_LONG"
    CLOSE_BLOCK = "CLOSE_BLOCK"
    NOTES_ONLY = "NOTES_ONLY"
    DENY_ILLEGAL = "DENY_ILLEGAL"


class Action(StrEnum):
    MICRO_STEP = "do_next_micro_step"
    RESET_SHORT = "reset_short"
    RESET_LONG = "reset_long"
    CLOSE_BLOCK = "close_block"
    WRITE_NOTE = "write_note"
    DEFER = "defer"


class MicroStep(StrEnum):
    """The only kinds of work that are ever proposed. The first word is the step's verb."""

    EXTRACT = "extract-1-fact"
    WRITE = "write-1-line"
    CHECK = "run-1-check"
    BOUNDARY = "define-1-boundary"


@frozen
class OTest:
    """One quick test of how well the person is working, and how it went."""

    id: str
    outcome: Result


@frozen
class Situation:
    """All that the policy looks at. None means unknown."""

    mode: Mode | None = None
    band: Band | None = None
    timer_phase: Phase | None = None
    pattern_class: Pattern | None = None
    otest_results: tuple[OTest, ...] = ()
    is_context_block: bool | None = None
    is_deferred_window: bool | None = None
    ctx_blocks_today: int | None = None
    rising_before: bool = False
    # The mode of today's end pointer, and why it cannot be read if it cannot.
    end_mode: Mode | None = None
    end_fault: str | None = None
    # How many micro-steps the block has had.
    steps: int = 0
    # What is wrong with the snapshot or the block.
    missing: tuple[str, ...] = ()
    # A reset that was required and has not been recorded.
    reset_due: Action | None = None


@frozen
class Decision:
    decision: Verdict
    recommended_mode: Mode
    recommended_fatigue_band: Band
    required_action: Action
    why: str
    next_micro_step: str
    log_line: str
    fallback: str
    notes_only_reason: str | None = None
    violations: tuple[str, ...] = ()


Level = TypeVar("Level", Mode, Band)


def worse(one: Level, other: Level) -> Level:
    return max(one, other, key=list(type(one)).index)


def shifted(band: Band, steps: int) -> Band:
    """The band so many steps worse, or better if negative. It stops at either end."""
    bands = list(Band)
    return bands[min(max(bands.index(band) + steps, 0), len(bands) - 1)]


def all_pass(results: tuple[OTest, ...]) -> bool:
    return bool(results) and all(test.outcome is Result.PASS for test in results)
