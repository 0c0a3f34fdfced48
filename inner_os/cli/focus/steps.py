"""The steps of a day, each done and printed. A command takes one, and `focus run` takes many."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from attrs import asdict, evolve

from inner_os import BadInput, Refused, StoreError
from inner_os.aggregates.fatigue import band_if_passed
from inner_os.aggregates.fatigue_terms import Action, Band, Decision
from inner_os.cli.focus import output
from inner_os.cli.focus.questions import Boundary
from inner_os.cli.output import hint, print_json, say, say_error, styled
from inner_os.cli.settings import Settings
from inner_os.focus import Denied, Focus, Schedule, Status, load_schedule
from inner_os.focus.deferred import defer

When = datetime | str | None

_Result = TypeVar("_Result")

_SCHEDULE = "schedule.yaml"


def find_schedule(settings: Settings, named: Path | None) -> Schedule:
    if named is not None:
        return load_schedule(named)
    from platformdirs import user_config_path

    journals = settings.location(), settings.outside_projects().location()
    folders = [Path(each).expanduser().parent for each in journals if "://" not in each]
    folders.append(user_config_path("inner-os", appauthor=False))
    found = [folder / _SCHEDULE for folder in folders if (folder / _SCHEDULE).exists()]
    return load_schedule(found[0]) if found else Schedule()


def reader(settings: Settings) -> Focus:
    """Having no journal yet is no error, unless one was named: its name may be misspelt."""
    settings = settings.outside_projects()
    is_new = settings.named_location() is None and settings.journal_is_missing()
    return Focus(settings.scratch_journal() if is_new else settings.journal(), settings.actor)


def note_earlier_days(settings: Settings, at: When) -> None:
    """The first release kept days in a project's journal. Say so until there are others."""
    if settings.address() == settings.outside_projects().address() or settings.journal_is_missing():
        return
    if not reader(settings).status(at).version:
        with suppress(StoreError):
            if Focus(settings.journal(), settings.actor).status(at).version:
                where = shlex.quote(settings.location())
                say(
                    f"note: this project's journal has earlier days; see them with --db {where}",
                    err=True,
                )


def _noted(_: Status) -> None:
    say("Noted.")


class Steps:
    """Each gives its exit code. With `guided`, a run says what comes next, so they do not."""

    def __init__(self, settings: Settings, *, guided: bool = False, use_model: bool = True) -> None:
        # A person has one day, whichever project they are in.
        self.settings = settings.outside_projects()
        self.guided = guided
        self.use_model = use_model
        self._focus: Focus | None = None

    def preflight(self, mode: str, band: str = Band.OK, at: When = None, **days: Any) -> int:
        def describe(now: Status) -> None:
            output.levels(now)
            output.end_pointer(now.data.end_pointer)
            if now.warning:
                say(styled("warning: ", "yellow", bold=True), now.warning)
                hint("if you have not slept: inner-os focus preflight --mode red")

        return self._report(self.do(lambda f: f.preflight(mode, band, at=at, **days)), describe, at)

    def open(self, block: Boundary, window: str | None, plan: Schedule, at: When) -> int:
        outcome = self.do(lambda focus: focus.open(*block, window=window or plan, at=at))
        if isinstance(outcome, Denied):
            return self._deny(outcome, block.goal, plan.deferred_file)
        return self._report(outcome, output.status, at)

    def tick(self, otests: Mapping[str, str], at: When) -> int:
        outcome = self.do(lambda focus: focus.tick(otests, at=at))
        if isinstance(outcome, Refused):
            return self._refuse(outcome, at)
        assert outcome.data.last_tick is not None
        decision, more = self._worded(outcome.data.last_tick.output, outcome)
        if self.settings.as_json:
            print_json(asdict(decision) | more)
            return 0
        output.decision(decision)
        # What is piped is the five lines and no more.
        if sys.stdout.isatty() and not self.guided:
            if decision.required_action is Action.WRITE_NOTE:
                hint("to write the note: inner-os focus note TEXT")
            output.next_command(outcome)
        return 0

    def reset(self, length: str, at: When) -> int:
        def describe(now: Status) -> None:
            lifts = band_if_passed(now.data, now.mode) is not now.data.band
            more = " The band lifts if the next O-tests pass." * lifts
            if now.data.due is Action.RESET_LONG:
                more = " The long one is still due."
            say(f"{length.capitalize()} reset done.{more}")

        return self._report(self.do(lambda focus: focus.reset(length, at=at)), describe, at)

    def note(self, text: str, at: When) -> int:
        return self._report(self.do(lambda focus: focus.note(text, at=at)), _noted, at)

    def close(self, next_step: str | None, at: When) -> int:
        outcome = self.do(lambda focus: focus.close(next_step, at=at))
        return self._report(outcome, lambda now: output.end_pointer(now.data.end_pointer), at)

    def do(self, action: Callable[[Focus], _Result]) -> _Result:
        actor = self.settings.actor
        if self.settings.journal_is_missing():
            return self.settings.write(lambda journal: action(Focus(journal, actor)))
        # Opened once, since a run takes many steps.
        self._focus = self._focus or Focus(self.settings.journal(create=True), actor)
        return action(self._focus)

    def status(self, at: When) -> Status:
        return self.do(lambda focus: focus.status(at))

    def _worded(self, decision: Decision, now: Status) -> tuple[Decision, dict[str, str]]:
        """The decision with a model's words for its step, and the rung that gave them."""
        from inner_os.focus.wording import word_micro_step

        try:
            judgment = self.do(lambda f: word_micro_step(f, now)) if self.use_model else None
        except BadInput as error:
            # The tick is stored, and a model's faulty settings must not hide its decision.
            say(f"note: the step is not worded by a model: {error}", err=True)
            return decision, {}
        if judgment is None:
            return decision, {}
        if judgment.reason:
            say(f"note: the step is not worded by a model: {judgment.reason}", err=True)
        step = judgment.answer.step.strip()
        return evolve(decision, next_micro_step=step), {"wording": judgment.rung}

    def _report(
        self, outcome: Status | Refused, describe: Callable[[Status], None], at: When
    ) -> int:
        if isinstance(outcome, Refused):
            return self._refuse(outcome, at)
        if self.settings.as_json:
            applied = {"stream": outcome.stream, "state": outcome.mode, "version": outcome.version}
            print_json({"outcome": "applied", **applied, **output.status_fields(outcome)})
            return 0
        describe(outcome)
        if not self.guided:
            output.next_command(outcome)
        return 0

    def _refuse(self, refused: Refused, at: When) -> int:
        if self.settings.as_json:
            print_json({"outcome": refused.outcome, **asdict(refused)})
        else:
            output.refusal(refused, self.status(at))
        return 1

    def _deny(self, denied: Denied, goal: str, file: Path) -> int:
        decision, written = denied.decision, None
        try:
            defer(file, goal, denied.at)
        except OSError as error:
            say_error(f"cannot write {file}: {error.strerror}", "the journal has the note")
        else:
            written = str(file.absolute())
            step = f"Let it go for now: it is in {file}, tagged [CTX]."
            decision = evolve(decision, next_micro_step=step)
        if self.settings.as_json:
            refusal = {"outcome": denied.refused.outcome, **asdict(denied.refused)}
            print_json({**asdict(decision), **refusal, "deferred_file": written})
        else:
            output.decision(decision)
        return 1
