"""Logs that have a row for an activity's start, another for its completion, and so on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from inner_os.intake.columns import ACTIVITY, CASE, Columns, column_named
from inner_os.intake.layout import Raw
from inner_os.intake.options import LogOptions
from inner_os.intake.sample import Sample
from inner_os.text import listed, show

_START, _COMPLETE = {"start", "started"}, {"complete", "completed"}
# The standard lifecycle of XES.
_STAGES = {
    *("schedule", "assign", "reassign", "suspend", "resume", "withdraw", "autoskip", "manualskip"),
    *("ate_abort", "pi_abort", "unknown", *_START, *_COMPLETE),
}


class Lifecycle:
    """`column` is None where every row is a step."""

    def __init__(self, sample: Sample) -> None:
        self.column: str | None = None
        self.left_out: Counter[str] = Counter()
        self._sample = sample

    def choose(self, columns: Columns, options: LogOptions) -> None:
        if options.all_lifecycle or not (name := self._find(columns)):
            return
        # A classifier that has the lifecycle in it makes a step of each stage.
        activities = self._sample.values(columns.used().get(ACTIVITY, ""))
        stages = self._sample.values(name)
        is_classified = all(s in a.split("+") for a, s in zip(activities, stages, strict=True))
        if not (column_named(name, options.only) or (is_classified and "+" in activities[0])):
            self.column = name

    def _find(self, columns: Columns) -> str | None:
        free, values = self._sample.free(), self._sample.values
        stages = {name: set(map(str.lower, values(name))) - {""} for name in free}
        for usual in ("lifecycle:transition", "lifecycle", "event lifecycle"):
            if name := column_named(usual, free):
                # Some logs keep a status of their own under this name.
                is_standard = stages[name] & (_STAGES - {"started", "completed"})
                if is_standard or not stages[name]:
                    return name
        cases, activities = (values(columns.used().get(role, "")) for role in (CASE, ACTIVITY))
        for name in (name for name in free if stages[name] <= _STAGES):
            rows = list(zip(cases, activities, map(str.lower, values(name)), strict=True))
            # Under any other name, it takes an activity that both starts and completes.
            started = {row[:2] for row in rows if row[2] in _START}
            if any(row[2] in _COMPLETE and row[:2] in started for row in rows):
                return name
        return None

    def steps(self, raws: list[Raw]) -> list[Raw]:
        if self.column is None:
            return raws
        taken, places = [], self._sample.places(self.column)
        for raw in raws:
            is_plain = (place := places[raw[1]]) is None or raw[2][place] == "complete"
            stage = "" if is_plain else self._sample.text(raw, self.column).lower()
            if not stage or stage in _COMPLETE:
                taken.append(raw)
            else:
                self.left_out[stage] += 1
        return taken

    def warnings(self) -> Iterator[str]:
        if stages := self.left_out:
            counts = listed(f"{n:,} {show(stage, 40)}" for stage, n in stages.most_common())
            yield (
                f'left out, as {show(self.column)} is not "complete": {counts}; '
                "--all-lifecycle takes them too"
            )
