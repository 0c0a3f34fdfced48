"""One person's working days. The state is the mode, which lifts only on a later day.

Commands carry observations, never results: each decision is computed here, from the policy.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from attrs import evolve

from inner_os.aggregates.fatigue_data import (
    Block,
    Close,
    EndPointer,
    Length,
    Open,
    Preflight,
    Reset,
    Ruling,
    SetTimer,
    Tick,
    Timer,
    Workday,
)
from inner_os.aggregates.fatigue_policy import NO_BLOCK, NO_PREFLIGHT, decide
from inner_os.aggregates.fatigue_terms import (
    Action,
    Band,
    Decision,
    Mode,
    Pattern,
    Phase,
    Situation,
    Verdict,
    Window,
    all_pass,
    shifted,
    worse,
)
from inner_os.aggregates.own_days import DAYS, SetDay
from inner_os.machine import ANY, SAME, Aggregate, Context, Note, PerDay, machine

_RESETS = (Action.RESET_SHORT, Action.RESET_LONG)


def is_started(data: Workday, at: datetime) -> bool:
    """Whether `at` is in the day of the last preflight."""
    if data.day is None or data.day_ends is None:
        return False
    # A day is over only by date and by instant, so no change of zone or start cuts it short.
    return at < data.day_ends or PerDay(data.day_starts, data.zone).day_of(at).date <= data.day


def denial(data: Workday, cmd: Open, mode: Mode, at: datetime) -> Decision | None:
    """The policy's answer if it forbids opening this block."""
    used = data.ctx_blocks if is_started(data, at) else 0
    answer = decide(_working_on(_block(cmd), at, mode, data.band, other_ctx_blocks=used))
    return answer if answer.decision is Verdict.DENY_ILLEGAL else None


def _block(cmd: Open) -> Block:
    return Block(
        cmd.pattern_class, cmd.exit_condition, cmd.illegal_moves, cmd.window, cmd.window_ends
    )


def _working_on(
    block: Block, at: datetime, mode: Mode, band: Band, other_ctx_blocks: int
) -> Situation:
    window = block.window if block.window_ends is None or at < block.window_ends else None
    return Situation(
        mode,
        band,
        Phase.WORK,
        block.pattern_class,
        is_context_block=window is Window.CONTEXT,
        is_deferred_window=window is Window.DEFERRED,
        ctx_blocks_today=other_ctx_blocks,
        steps=block.steps,
    )


def reset_due(data: Workday) -> Action | None:
    """The reset that the last tick required, until it is recorded or the band is set worse."""
    judged = data.last_tick and data.last_tick.output.recommended_fatigue_band
    return data.due if data.due in _RESETS and data.band is judged else None


def band_if_passed(data: Workday, mode: Mode) -> Band:
    """What the resets since the last tick make of the band, if the next O-tests pass."""
    if data.rested is not Length.SHORT:
        return Band.OK if data.rested else data.band
    asked = data.last_tick and data.last_tick.output.required_action
    # In YELLOW, rising fatigue takes a long reset, unless a short one is what was asked for.
    if (mode, data.band) == (Mode.YELLOW, Band.RISING) and asked is not Action.RESET_SHORT:
        return data.band
    return shifted(data.band, -1)


def _ruling(data: Workday, cmd: Tick, ctx: Context) -> Ruling:
    mode, band, started = Mode(ctx.state), data.band, is_started(data, ctx.at)
    if started and all_pass(cmd.otest_results):
        band = band_if_passed(data, mode)
    if started and data.block:
        others = data.ctx_blocks - (data.block.pattern_class is Pattern.CTX)
        inputs = evolve(
            _working_on(data.block, ctx.at, mode, band, others),
            timer_phase=data.timer.phase if data.timer else Phase.WORK,
            rising_before=data.rising_before,
            reset_due=reset_due(data),
        )
    else:
        inputs = Situation(mode, band, missing=(NO_BLOCK if started else NO_PREFLIGHT,))
    inputs = evolve(inputs, otest_results=cmd.otest_results)
    return Ruling(ctx.at, inputs, decide(inputs))


def started(data: Workday, cmd: object, ctx: Context) -> str | None:
    return None if is_started(data, ctx.at) else NO_PREFLIGHT


def not_red(data: Workday, cmd: Open, ctx: Context) -> str | None:
    is_over = ctx.state == Mode.RED and is_started(data, ctx.at)
    return "the mode is RED, so today's work is over" if is_over else None


def no_block(data: Workday, cmd: Open, ctx: Context) -> str | None:
    return "a block is already open" if data.block and is_started(data, ctx.at) else None


def legal(data: Workday, cmd: Open, ctx: Context) -> str | None:
    denied = denial(data, cmd, Mode(ctx.state), ctx.at)
    return denied.why if denied else None


def has_end(data: Workday, cmd: Close) -> str | None:
    """There is a block to close, or at least a line for the end pointer."""
    return None if data.block or (cmd.next and data.day) else NO_BLOCK


def _asks_for(mode: Mode) -> Callable[[Workday, Preflight, Context], str | None]:
    def asked(data: Workday, cmd: Preflight, ctx: Context) -> str | None:
        if is_started(data, ctx.at) and worse(cmd.mode, Mode(ctx.state)) is not cmd.mode:
            return f"today is already {ctx.state}, and the mode does not lift within a day"
        return None if cmd.mode is mode else f"the mode asked for is {cmd.mode}"

    return asked


def downgrades(data: Workday, cmd: Tick, ctx: Context) -> str | None:
    stays = _ruling(data, cmd, ctx).output.recommended_mode == ctx.state
    return "the policy keeps the mode" if stays else None


def _in_the_day(data: Workday, cmd: object, ctx: Context) -> Workday:
    # After a change of zone or start, the day lasts until it is over by both reckonings.
    day = PerDay(data.day_starts, data.zone).day_of(ctx.at)
    ends = max(day.ends, data.day_ends or day.ends)
    return evolve(data, day=max(day.date, data.day or day.date), day_ends=ends)


def _preflown(data: Workday, cmd: Preflight, ctx: Context) -> Workday:
    if not is_started(data, ctx.at):
        # A block that was left open ends with its day, or it would be a free CTX block.
        ended = _closed(data, Close(), ctx) if data.block else data
        data = Workday(data.day_starts, data.zone, ended.end_pointer)
    return _in_the_day(evolve(data, band=worse(data.band, cmd.band)), cmd, ctx)


def _opened(data: Workday, cmd: Open) -> Workday:
    used = data.ctx_blocks + (cmd.pattern_class is Pattern.CTX)
    return evolve(data, block=_block(cmd), ctx_blocks=used)


def _ticked(data: Workday, cmd: Tick, ctx: Context) -> Workday:
    ruling = _ruling(data, cmd, ctx)
    if not is_started(data, ctx.at):
        return evolve(data, last_tick=ruling)
    band, action = ruling.output.recommended_fatigue_band, ruling.output.required_action
    block = data.block
    if block and action is Action.MICRO_STEP:
        block = evolve(block, steps=block.steps + 1)
    return evolve(
        _in_the_day(data, cmd, ctx),
        band=band,
        block=block,
        rising_before=data.rising_before or band is Band.RISING,
        rested=None,
        due=action if block else data.due,
        timer=data.timer if data.timer and data.timer.phase is not Phase.WORK else None,
        last_tick=ruling,
    )


def _rested(data: Workday, cmd: Reset) -> Workday:
    longest = Length.LONG if Length.LONG in (data.rested, cmd.length) else Length.SHORT
    met = (Action.RESET_SHORT, Action.RESET_LONG if longest is Length.LONG else None)
    due = None if data.due in met else data.due
    return evolve(data, resets=data.resets + 1, rested=longest, due=due, timer=None)


def _closed(data: Workday, cmd: Close, ctx: Context) -> Workday:
    # A line added after the block was closed belongs to that block's work.
    last = data.end_pointer if data.end_pointer and data.end_pointer.date == data.day else None
    goal = work.exit_condition if (work := data.block or last) else None
    pointer = EndPointer(data.day or ctx.day, Mode(ctx.state), data.band, goal, cmd.next)
    due = data.due if data.due in _RESETS else None
    return evolve(data, block=None, end_pointer=pointer, due=due, timer=None)


def _timed(data: Workday, cmd: SetTimer, ctx: Context) -> Workday:
    return evolve(data, timer=Timer(cmd.phase, cmd.seconds, None if cmd.paused else ctx.at))


def _explained(data: Workday, cmd: Tick) -> Note | None:
    if data.last_tick is None:
        return None
    said = data.last_tick.output
    levels = {"mode": said.recommended_mode.value, "band": said.recommended_fatigue_band.value}
    return Note("decision", {"decision": said.decision.value, **levels, "why": said.why})


def _with_day_set(data: Workday, cmd: SetDay) -> Workday:
    starts, zone = cmd.replacing(data.day_starts, data.zone)
    return evolve(data, day_starts=starts, zone=zone)


def _declared(*, personal: bool) -> Aggregate[Mode, Workday, Any]:
    # A command that can come before a day's preflight names no destination: one that did would
    # hold yesterday's mode for the whole of today.
    return (
        machine("fatigue", Mode.GREEN, Workday(), monotonic=DAYS, personal=personal, version=2)
        .on(Preflight, ANY, Mode.GREEN, guards=[_asks_for(Mode.GREEN)], back=True)
        .on(Preflight, ANY, Mode.YELLOW, guards=[_asks_for(Mode.YELLOW)], back=True)
        .on(Preflight, ANY, Mode.RED, guards=[_asks_for(Mode.RED)])
        .on(Open, ANY, SAME, guards=[started, not_red, no_block, legal], update=_in_the_day)
        .on(Tick, Mode.GREEN, Mode.YELLOW, guards=[downgrades], notes=[_explained])
        .on(Tick, Mode.YELLOW, Mode.RED, guards=[downgrades], notes=[_explained])
        .on(Tick, ANY, SAME, guards=[started], notes=[_explained])
        .on(Tick, ANY, None, notes=[_explained])
        .on(Reset, ANY, SAME, guards=[started], update=_in_the_day)
        .on(Close, ANY, None, guards=[has_end], update=_closed)
        .on(SetTimer, ANY, None, guards=[started], update=_timed)
        .on(SetDay, ANY, None)
        .fold(Preflight, _preflown)
        .fold(Open, _opened)
        .fold(Tick, _ticked)
        .fold(Reset, _rested)
        .fold(SetDay, _with_day_set)
    )


fatigue, plain_fatigue = _declared(personal=True), _declared(personal=False)
