"""What the `fatigue` machine keeps, and the commands that it takes."""

from datetime import date, datetime
from enum import StrEnum

from attrs import frozen

from inner_os.aggregates.fatigue_terms import (
    Action,
    Band,
    Decision,
    Mode,
    OTest,
    Pattern,
    Phase,
    Situation,
    Window,
)
from inner_os.aggregates.own_days import DAYS
from inner_os.errors import BadInput


class Length(StrEnum):
    SHORT = "short"
    LONG = "long"


@frozen
class Block:
    pattern_class: Pattern
    exit_condition: str
    illegal_moves: tuple[str, ...]
    window: Window | None = None
    # None: the window lasts as long as the block.
    window_ends: datetime | None = None
    steps: int = 0


@frozen
class EndPointer:
    """Where work stopped, for whoever picks it up."""

    date: date
    mode: Mode
    band: Band
    exit_condition: str | None
    next: str | None


@frozen
class Timer:
    """It had `seconds` left at `since`. While it is paused, `since` is None."""

    phase: Phase
    seconds: float
    since: datetime | None


@frozen
class Ruling:
    at: datetime
    inputs: Situation
    output: Decision


@frozen
class Workday:
    day_starts: str = DAYS.starts
    zone: str | None = None
    end_pointer: EndPointer | None = None
    # The rest starts afresh with each day's first preflight.
    day: date | None = None
    day_ends: datetime | None = None
    band: Band = Band.OK
    block: Block | None = None
    ctx_blocks: int = 0
    rising_before: bool = False
    resets: int = 0
    # The longest reset since the last tick.
    rested: Length | None = None
    # What the last tick required, until it is done.
    due: Action | None = None
    timer: Timer | None = None
    last_tick: Ruling | None = None


@frozen
class Preflight:
    mode: Mode
    band: Band = Band.OK


@frozen
class Open:
    pattern_class: Pattern
    exit_condition: str
    illegal_moves: tuple[str, ...]
    window: Window | None = None
    window_ends: datetime | None = None

    def __attrs_post_init__(self) -> None:
        if not self.exit_condition.strip():
            raise BadInput("a block needs an exit condition")
        if not self.illegal_moves or not all(move.strip() for move in self.illegal_moves):
            raise BadInput("a block needs at least one illegal move, and none may be empty")
        if self.window_ends and not self.window_ends.tzinfo:
            raise BadInput("the end of a window needs a time zone")


@frozen
class Tick:
    otest_results: tuple[OTest, ...] = ()


@frozen
class Reset:
    length: Length


@frozen
class Close:
    next: str | None = None


@frozen
class SetTimer:
    phase: Phase
    seconds: float
    paused: bool = False

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.seconds <= 24 * 3600:
            raise BadInput("a timer runs for between 0 seconds and a day")
