"""The policy's inputs as a JSON document. Whatever is wrong in one is read the safe way."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, NoReturn, TypeVar

from attrs import evolve

from inner_os.aggregates import fatigue_policy
from inner_os.aggregates.fatigue_terms import (
    Band,
    Decision,
    Mode,
    OTest,
    Pattern,
    Phase,
    Result,
    Situation,
)
from inner_os.aggregates.own_days import DAYS
from inner_os.errors import BadInput
from inner_os.journal import clock
from inner_os.machine import PerDay
from inner_os.text import listed, show, unknown

Choice = TypeVar("Choice", bound=StrEnum)

_KEYS = (
    *("preflight_snapshot", "active_block", "otest_results", "is_context_block"),
    *("is_deferred_window", "ctx_blocks_today", "rising_before", "last_end_pointer"),
)


def decide(
    document: object,
    *,
    at: datetime | str | None = None,
    day_starts: str = DAYS.starts,
    zone: str | None = None,
) -> Decision:
    """The decision on any parsed JSON. The time only says which day an end pointer must be of."""
    today = PerDay(day_starts, zone).day_of(clock.instant(at) or clock.now()).date
    reader = _Reader(document if isinstance(document, Mapping) else {})
    decision = fatigue_policy.decide(reader.situation(today))
    return evolve(decision, violations=(*decision.violations, *reader.remarks))


class _GivenTwice:
    """Valid nowhere, since the later of two values may be the rosier one."""

    def __str__(self) -> str:
        return "given twice"


def parse_json(text: str) -> object:
    def members(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in pairs:
            found[key] = _GivenTwice() if key in found else value
        return found

    def whole(digits: str) -> int | Decimal:
        # Python's int refuses thousands of digits, which are JSON all the same.
        return int(digits) if len(digits) < 100 else Decimal(digits)

    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a JSON value")

    try:
        return json.loads(text, object_pairs_hook=members, parse_int=whole, parse_constant=refuse)
    except ValueError as error:
        raise BadInput(f"not valid JSON: {error}") from None
    except RecursionError:
        raise BadInput("the JSON is nested too deeply to read") from None


class _Reader:
    def __init__(self, document: Mapping[str, Any]) -> None:
        self.document = document
        self.missing: list[str] = []
        # Faults that do not stop the policy, since each has a safe reading.
        strays = [key for key in document if key not in _KEYS]
        self.remarks = [unknown("key", key, _KEYS) for key in strays[:10]]

    def situation(self, today: date) -> Situation:
        mode = band = phase = pattern = None
        if snapshot := self._part("preflight_snapshot"):
            mode = self._choice(snapshot, "preflight_snapshot.mode", Mode)
            band = self._choice(snapshot, "preflight_snapshot.band", Band)
            phase = self._choice(snapshot, "preflight_snapshot.timer_phase", Phase)
        if block := self._part("active_block"):
            pattern = self._choice(block, "active_block.pattern_class", Pattern)
            self._boundary(block)
        end_mode, end_fault = self._end_pointer(today)
        return Situation(
            mode,
            band,
            phase,
            pattern,
            self._otests(),
            is_context_block=self._optional("is_context_block", bool, "true or false"),
            is_deferred_window=self._optional("is_deferred_window", bool, "true or false"),
            ctx_blocks_today=self._optional("ctx_blocks_today", int, "a whole number"),
            rising_before=self._rising_before(),
            end_mode=end_mode,
            end_fault=end_fault,
            missing=tuple(self.missing),
        )

    def _part(self, key: str) -> Mapping[str, Any] | None:
        part = self.document.get(key)
        if isinstance(part, Mapping) and part:
            return part
        self.missing.append(_fault(key, part, "an object"))
        return None

    def _choice(self, part: Mapping[str, Any], path: str, kind: type[Choice]) -> Choice | None:
        value = part.get(path.partition(".")[2])
        if value in list(kind):
            return kind(str(value))
        self.missing.append(_fault(path, value, listed(kind, "or")))
        return None

    def _boundary(self, block: Mapping[str, Any]) -> None:
        moves, goal = block.get("illegal_moves"), block.get("exit_condition")
        if not all(map(_is_text, moves if isinstance(moves, list | tuple) and moves else [moves])):
            self.missing.append(_fault("active_block.illegal_moves", moves, "texts"))
        if not _is_text(goal):
            self.missing.append(_fault("active_block.exit_condition", goal, "text"))

    def _optional(self, key: str, kind: type, wanted: str) -> Any:
        value = self.document.get(key)
        if value is None or type(value) is kind:
            return value
        self.remarks.append(_fault(key, value, wanted))
        return None

    def _rising_before(self) -> bool:
        if self.document.get("rising_before") is None:
            return False
        return self._optional("rising_before", bool, "true or false") is not False

    def _otests(self) -> tuple[OTest, ...]:
        results = self.document.get("otest_results")
        if not isinstance(results, list | tuple) or not results:
            self.remarks.append(_fault("otest_results", results, "a list"))
            return ()
        tests = [test if isinstance(test, Mapping) else {} for test in results]
        unread = [test.get("outcome") for test in tests if test.get("outcome") not in list(Result)]
        if unread:
            self.remarks.append(_fault("an O-test's outcome", unread[0], listed(Result, "or")))
        return tuple(
            OTest(str(number), Result.UNSURE if outcome not in list(Result) else Result(outcome))
            for number, test in enumerate(tests, 1)
            for outcome in [test.get("outcome", "")]
        )

    def _end_pointer(self, today: date) -> tuple[Mode | None, str | None]:
        pointer = self.document.get("last_end_pointer")
        if pointer is None or pointer == {}:
            return None, None
        if not isinstance(pointer, Mapping):
            return None, _fault("last_end_pointer", pointer, "an object")
        if (written := pointer.get("date")) is not None:
            if (day := _date(written)) is None:
                self.remarks.append(_fault("last_end_pointer.date", written, "YYYY-MM-DD"))
            elif day < today:
                return None, None
        if pointer.get("mode") in list(Mode):
            return Mode(pointer["mode"]), None
        return None, _fault("last_end_pointer.mode", pointer.get("mode"), listed(Mode, "or"))


def _date(written: object) -> date | None:
    with suppress(ValueError):
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", str(written)):
            return date.fromisoformat(str(written))
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _fault(path: str, value: object, wanted: str) -> str:
    if value in (None, "", [], {}):
        return f"{path} is missing"
    return f"{path} must be {wanted}, not {show(value, limit=30)}"
