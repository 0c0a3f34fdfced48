"""How often judgments end on each rung, so that a model that mostly defaults is noticed."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from typing import get_args

from attrs import Factory, define

from inner_os.events import Note
from inner_os.journal.views import Event
from inner_os.judgment.ladder import NOTE_TYPE, Rung

RUNGS: tuple[str, ...] = get_args(Rung)
# A long healthy past would hide a model that broke yesterday.
RECENT = 20
# A note that a model's answer was thrown away by a screen: {"use", "screen"}.
FLAG_TYPE = "answer-flagged"


@define
class Tally:
    counts: dict[str, int] = Factory(lambda: dict.fromkeys(RUNGS, 0))
    # For the defaults: the fault of the last attempt, or "no_model".
    causes: Counter[str] = Factory(Counter)
    last_reason: str | None = None
    # The answers that were not used, by the screen that stopped them.
    flagged_by: Counter[str] = Factory(Counter)
    recent: deque[str] = Factory(lambda: deque(maxlen=RECENT))

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def default_rate(self) -> float:
        return self.counts["default"] / self.total if self.total else 0.0

    @property
    def flagged(self) -> int:
        return self.flagged_by.total()

    def add(self, rung: str, faults: object, reason: object) -> None:
        self.counts[rung] += 1
        self.recent.append(rung)
        if rung == "default":
            self.causes[str(faults[-1]) if faults and isinstance(faults, list) else "no_model"] += 1
            self.last_reason = reason if isinstance(reason, str) else None

    def warning(self) -> str | None:
        lately = self.recent.count("default")
        if 2 * self.counts["default"] > self.total:
            return f"{self.counts['default']:,} of {self.total:,} judgments fell to the default"
        if 2 * lately > len(self.recent):
            return f"{lately} of the last {len(self.recent)} judgments fell to the default"
        answers = self.total - self.counts["default"]
        if 2 * self.flagged > answers:
            return f"{self.flagged:,} of {answers:,} answers were flagged, and not used"
        return None


def tally(events: Iterable[Event]) -> tuple[Tally, dict[str, Tally]]:
    """The judgments on any stream: all together, and by use."""
    overall = Tally()
    by_use: dict[str, Tally] = defaultdict(Tally)
    for event in events:
        # An application may have notes of its own that it calls judgments.
        match event.details if event.kind == Note.kind else None:
            case {"type": kind, "data": {"use": str(use), "rung": rung, **data}} if (
                kind == NOTE_TYPE and rung in RUNGS
            ):
                for each in (overall, by_use[use]):
                    each.add(rung, data.get("faults"), data.get("reason"))
            case {"type": kind, "data": {"use": str(use), "screen": str(by)}} if kind == FLAG_TYPE:
                for each in (overall, by_use[use]):
                    each.flagged_by[by] += 1
    return overall, dict(sorted(by_use.items()))
