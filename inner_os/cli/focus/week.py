"""`focus week`: a row of modes and a row of bands for each day, two columns to the hour."""

from __future__ import annotations

from datetime import datetime, time
from zoneinfo import ZoneInfo

from inner_os.aggregates.fatigue_terms import Band, worse
from inner_os.cli.focus.output import COLOURS
from inner_os.cli.output import hint, say, styled
from inner_os.focus.week import DaySummary, Moment
from inner_os.text import counted

_HEIGHTS = {Band.OK: "▁", Band.RISING: "▄", Band.NEAR_LIMIT: "█"}
_MARGIN = " " * len("Mon 05 Jan  ")
_COLUMN_SECONDS = 1800


def draw(days: list[DaySummary], zone: str | None) -> None:
    rows = [_columns(day, ZoneInfo(zone) if zone else None) for day in days]
    used = [column for row in rows for column in row]
    if not used:
        say("Nothing was recorded in the last seven days.")
        hint("next: inner-os focus preflight")
        return
    span = range(min(used) - min(used) % 4, max(used) + 1)
    hours = "".join(f"{column // 2 % 24:02}  " for column in span[::4])
    say(styled(_MARGIN + hours.rstrip(), dim=True))
    for day, row in zip(days, rows, strict=True):
        label = f"{day.date:%a %d %b}  "
        if not row:
            say(styled(f"{label}·", dim=True))
            continue
        cells = [row.get(column) for column in span]
        modes = [styled(cell.mode[0], COLOURS[cell.mode]) if cell else " " for cell in cells]
        bands = [styled(_HEIGHTS[c.band], COLOURS[c.mode]) if c else " " for c in cells]
        totals = f"  {counted(day.ticks, 'tick')}, {counted(day.resets, 'reset')}"
        say(label, *modes, styled(totals, dim=True))
        say(_MARGIN, *bands[: max(row) - span.start + 1])
    hint("mode: G green, Y yellow, R red   band: ▁ ok, ▄ rising, █ near the limit")


def _columns(day: DaySummary, zone: ZoneInfo | None) -> dict[int, Moment]:
    """Each half hour's worst moment. One in which nothing happened carries the last on."""
    midnight = datetime.combine(day.date, time())
    columns: dict[int, Moment] = {}
    last: Moment | None = None
    for moment in day.timeline:
        clock_face = moment.at.astimezone(zone).replace(tzinfo=None)
        column = int((clock_face - midnight).total_seconds() // _COLUMN_SECONDS)
        if last:
            columns |= dict.fromkeys(range(max(columns) + 1, column), last)
        band = worse(moment.band, columns.get(column, moment).band)
        columns[column], last = Moment(moment.at, moment.mode, band), moment
    return columns
