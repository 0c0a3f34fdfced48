"""`focus run`. Each turn is chosen from the journal alone, so a run can stop at any point."""

from __future__ import annotations

import math
import select
import signal
import sys
from datetime import datetime

import click

from inner_os import Refused
from inner_os.aggregates.fatigue_data import Length
from inner_os.aggregates.fatigue_policy import RESET_PROTOCOL
from inner_os.aggregates.fatigue_terms import Action, Mode, Phase
from inner_os.cli.focus import output, questions
from inner_os.cli.focus.steps import Steps
from inner_os.cli.output import ask_line, hint, say
from inner_os.focus import Schedule, Status
from inner_os.journal import clock

_RESETS = {Action.RESET_SHORT: Phase.RESET_SHORT, Action.RESET_LONG: Phase.RESET_LONG}
_LENGTHS = {Phase.WORK: "work", Phase.RESET_SHORT: Length.SHORT, Phase.RESET_LONG: Length.LONG}
_LABELS = {Phase.WORK: "Work", Phase.RESET_SHORT: "Short reset", Phase.RESET_LONG: "Long reset"}
_STOPS = {signal.SIGHUP, signal.SIGTERM}
_BAR = 12
_INTERRUPTED = 130


class Run:
    def __init__(self, steps: Steps, plan: Schedule, at: str | None) -> None:
        self.steps = steps
        self.plan = plan
        start = clock.instant(at)
        self.offset = start - clock.now() if start else None

    def lead(self) -> int:
        try:
            if (now := self.steps.status(self._at())).started:
                output.status(now)
            while (code := self._turn(self.steps.status(self._at()))) is None:
                pass
        except (KeyboardInterrupt, EOFError):
            say()
            say("Paused.")
            hint("next: inner-os focus run")
            return _INTERRUPTED
        return code

    def _turn(self, now: Status) -> int | None:
        """Do the one thing that is due. Gives the exit code if the run is over."""
        data = now.data
        if not now.started:
            return self.steps.preflight(questions.mode(), at=self._at()) or None
        if data.block and (now.mode is Mode.RED or data.due is Action.DEFER):
            return self._close()
        if now.mode is Mode.RED:
            output.next_command(now)
            return 0
        if data.due in _RESETS:
            return self._rest(now, _RESETS[data.due])
        if data.timer and data.timer.phase is not Phase.WORK:
            return self._rest(now, data.timer.phase)
        if data.block is None:
            block = questions.block(None, None, ())
            return self.steps.open(block, None, self.plan, self._at()) or None
        return self._work(now)

    def _close(self) -> int:
        next_step = ask_line("Closing the block. Where will you pick up? (Enter to skip)")
        return self.steps.close(next_step, self._at())

    def _work(self, now: Status) -> int | None:
        typed = self._count_down(now, Phase.WORK)
        # The day may have turned over, or another terminal have closed the block.
        now = self.steps.status(self._at())
        if not now.started or now.data.block is None:
            return None
        if typed and typed.lower() in ("d", "done"):
            return self._close()
        return self.steps.tick(questions.otests(self.plan.otests), self._at()) or None

    def _rest(self, now: Status, phase: Phase) -> int | None:
        if now.data.timer:
            say(f"{RESET_PROTOCOL}your state, and the next micro-step.")
        if self._count_down(now, phase) is None:
            # Work must not start while the person is still away.
            ask_line("Press Enter when you are back.")
        if not self.steps.status(self._at()).started:
            return None
        return self.steps.reset(_LENGTHS[phase], self._at()) or None

    def _count_down(self, now: Status, phase: Phase) -> str | None:
        """Gives the line that was typed to end it early, if one was."""
        whole = left = self.plan.minutes[_LENGTHS[phase]] * 60
        if (timer := now.data.timer) and timer.phase is phase:
            gone = (now.at - timer.since).total_seconds() if timer.since else 0
            left = max(timer.seconds - max(gone, 0), 0)
        if not left:
            return None
        # The wall clock, since a monotonic one stands still while a laptop sleeps.
        ends, typed = clock.now().timestamp() + left, None
        # A closed window or a shutdown waits until the time that is left has been stored.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        if isinstance(refused := self._set_timer(phase, left, paused=False), Refused):
            output.refusal(refused, now)
            raise click.exceptions.Exit(1)
        try:
            while typed is None and (left := ends - clock.now().timestamp()) > 0:
                if signal.sigpending() & _STOPS:
                    raise KeyboardInterrupt
                _draw(phase, left, max(whole, left))
                if select.select([sys.stdin], [], [], min(left, 1))[0]:
                    typed, left = ask_line(""), 0
        finally:
            if (timer := self.steps.status(self._at()).data.timer) and timer.phase is phase:
                self._set_timer(phase, max(left, 0), paused=True)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        if typed is None:
            click.echo(f"\r\x1b[K\a{_LABELS[phase]} is over.", err=True)
        return typed

    def _set_timer(self, phase: Phase, seconds: float, *, paused: bool) -> Status | Refused:
        at = self._at()
        return self.steps.do(lambda focus: focus.set_timer(phase, seconds, paused=paused, at=at))

    def _at(self) -> datetime | None:
        return None if self.offset is None else clock.now() + self.offset


def _draw(phase: Phase, left: float, whole: float) -> None:
    minutes, seconds = divmod(math.ceil(left), 60)
    done = round(_BAR * (1 - left / whole))
    bar = "█" * done + "·" * (_BAR - done)
    keys = "Enter: check in  d Enter: done" if phase is Phase.WORK else "Enter: back"
    text = f"{_LABELS[phase]} {minutes:02}:{seconds:02} {bar}  {keys}  Ctrl-C: pause "
    click.echo(f"\r{text}\x1b[K", nl=False, err=True)
