"""A journal's life with times of every kind, for test_clocks.py to run in a fresh process.

Arguments: what fakes the time, and whether Inner OS is imported "before" or "inside" that.
It prints what was stored, first under the fake and then after it.
"""

import asyncio
import datetime as dt
import json
import os
import random
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from zoneinfo import ZoneInfo

EXAMPLES = Path(__file__).parents[2] / "examples"
START = "2026-01-05T03:00:00.000123+00:00"
TRIP = """
name: trip
states: [new, booked, gone]
initial: new
monotonic: {per: day}
data: {first: 2026-01-01, leaves: null, day: null, seen: null}
commands: {book: {leaves: datetime, day: date, more: "list?"}}
transitions:
  - trigger: book
    source: new
    dest: booked
    conditions: [cmd.day > data.first, "cmd.leaves.date() >= date('2026-01-02')"]
    set:
      leaves: cmd.leaves + days(1)
      day: date(cmd.leaves)
      seen: "[at, now, str(at), datetime('2026-01-01T10:00')]"
  - {trigger: pack, source: booked, dest: null, due: data.day}
  - {trigger: leave, source: booked, dest: gone, due: data.leaves, approval: {expires: 1h}}
  - {trigger: undo, source: booked, dest: new, back: true}
"""


def tasks():
    from inner_os.machine import machine

    Status = Enum("Status", ["NEW", "OPEN", "LATE"])
    earliest = dt.date(2026, 1, 1)

    @dataclass(frozen=True)
    class Task:
        deadline: dt.datetime | None = None
        days: tuple[dt.date, ...] = (earliest,)

    @dataclass(frozen=True)
    class Open:
        deadline: dt.datetime
        day: dt.date

    @dataclass(frozen=True)
    class Miss: ...

    def in_time(_, command):
        return None if dt.date.min < earliest < command.day else "too early"

    def opened(task, command):
        return Task(command.deadline, (*task.days, command.day, dt.date(2026, 2, 1)))

    declared = (
        machine("task", Status.NEW, Task(), personal=True)
        .on(Open, Status.NEW, Status.OPEN, guards=[in_time], update=opened)
        .on(Miss, Status.OPEN, Status.LATE, due=lambda task: task.deadline)
    )
    return declared, Open


def story(move, clock, moment, day):
    from inner_os import AsyncJournal, Journal, audit
    from inner_os.focus import Focus
    from inner_os.intake import import_log
    from inner_os.practice import Practice
    from inner_os.testing import given

    # So that ids and keys, and with them the sealed bytes, are the same in each run.
    os.urandom = random.Random(1).randbytes
    for old in Path().glob("story*"):
        old.unlink()
    Path("story.yaml").write_text(TRIP)
    Path("story.csv").write_text(
        "case,activity,timestamp,leaves,day\n"
        "2,book,2026-01-04T09:00:00+01:00,2026-01-09 10:00,2026-01-09\n"
        "3,book,4 Jan 2026 09:00,9 Jan 2026,1767949200\n"
    )
    # The second 02:30 of that night.
    leaves = moment(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=1)
    args = {"leaves": leaves, "day": day(2026, 1, 9), "more": [day(2026, 1, 1), moment(2026, 1, 1)]}
    task, Open = tasks()
    move(START)
    with Journal("story.db", clock=clock) as journal:
        for file in (EXAMPLES / "show.yaml", EXAMPLES / "booking.yaml", "story.yaml"):
            assert journal.define(file)
        assert journal.submit("show/opera", "release", {"seats": 9}, at=day(2026, 1, 2))
        assert journal.submit("booking/1", "hold", {"show": "opera", "seats": 2})
        assert journal.submit("trip/1", "book", args, at=moment(2026, 1, 4, 20))
        assert not journal.submit("trip/1", "undo")
        assert journal.open(task, "ana").submit(Open(leaves, day(2026, 1, 9)))
        journal.note("trip/1", "seen", {"on": day(2026, 1, 3)})
        import_log(journal, "trip", "story.csv")
        import_log(journal, "trip", "story.csv")
        assert Practice(journal).log("ana") and Focus(journal, "ana").preflight("GREEN")

        move("2026-11-01T00:00:00+00:00")
        assert journal.tick() == 8
        first, second, _ = journal.pending()
        assert journal.approve(first.id, actor="bo").outcome == "applied"
        move("2026-11-01T02:00:00+00:00")
        assert journal.approve(second.id, actor="bo").outcome == "refused"
        assert journal.why("trip/2").pending and journal.state("trip/1", as_of=day(2026, 2, 1))

        assert audit.verify(journal).problems == []
        assert audit.replay(journal, rebuild=True).differences == []
        audit.report(journal, "story.html")
        audit.export(journal, "story.jsonl")
        with Journal(":memory:", clock=clock) as copy:
            assert audit.restore(copy, "story.jsonl").problems == []

    async def work():
        async with AsyncJournal("story.db", clock=clock) as journal:
            await journal.submit("booking/2", "hold", {"show": "opera", "seats": 2})
            worker = asyncio.create_task(journal.work())
            # Both have to pause and go on, since nothing is due yet.
            await asyncio.to_thread(time.sleep, 0.1)
            move("2026-11-02T00:00:00+00:00")
            async for event in journal.follow():
                if event.stream == "booking/2" and event.details["trigger"] == "lapse":
                    break
        await worker

    asyncio.run(work())
    given(task, Open(moment(2999, 1, 1), day(2026, 1, 9))).wait("360000d").then("late")
    return Path("story.jsonl").read_text().splitlines()


@contextmanager
def faked(tool):
    """Gives the arguments of `story`."""
    if tool == "freezegun":
        import freezegun

        with freezegun.freeze_time(START) as frozen:
            yield frozen.move_to, None, dt.datetime, dt.date
    elif tool == "time-machine":
        import time_machine

        with time_machine.travel(0, tick=False) as traveller:
            zone = dt.timezone(dt.timedelta(hours=1))
            move = lambda to: traveller.move_to(dt.datetime.fromisoformat(to).astimezone(zone))  # noqa: E731
            yield move, None, dt.datetime, dt.date
    else:
        times, moment, day = [], dt.datetime, dt.date
        if tool == "subclasses":
            moment, day = type("Moment", (moment,), {}), type("Day", (day,), {})
        yield times.append, lambda: moment.fromisoformat(times[-1]), moment, day


def plainly():
    with faked("nothing") as arguments:
        return story(*arguments)


if __name__ == "__main__":
    if sys.argv[2] == "before":
        plainly()
    with faked(sys.argv[1]) as arguments:
        during = story(*arguments)
    print(json.dumps([during, plainly()]))
