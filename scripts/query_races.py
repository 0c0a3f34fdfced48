"""The benchmark's queries: a page of 50 in a small journal, and in a large one."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from races import must, seconds

from inner_os import Journal
from inner_os.intake import import_log

ORDER = """
name: order
states: [new, unpaid, paid]
initial: new
data: {customer: "", total: 0}
commands: {place: {customer: str, total: decimal}, prepay: {customer: str, total: decimal}}
transitions:
  - {trigger: place, source: new, dest: unpaid, set: {customer: cmd.customer, total: cmd.total}}
  - {trigger: prepay, source: new, dest: paid, set: {customer: cmd.customer, total: cmd.total}}
  - {trigger: pay, source: unpaid, dest: paid}
"""
CLAIM = """
name: NAME
states: [new, paid]
initial: new
transitions:
  - {trigger: pay, source: new, dest: paid, approval: {by: [APPROVER]}}
"""
# Each machine's approver, and its share of the proposals. The last has none.
CLAIMS = {"expense": ("bo", 9), "refund": ("cy", 1), "bonus": ("di", 0)}
CUSTOMERS, PAGE, TURNS = 40, 50, 15
FINDS: dict[str, dict[str, Any]] = {
    "find, by stream": {},
    "find, by -data.total": {"order_by": "-data.total"},
    "find, a state by since": {"state": "unpaid", "order_by": "since"},
    "find, a customer": {"where": "data.customer == 'c7'"},
    "find, a state and a customer above a total, by -data.total": {
        "state": "unpaid",
        "where": "data.customer == who and data.total > 100",
        "params": {"who": "c7"},
        "order_by": "-data.total",
    },
    "find, above a total, by -since": {"where": "data.total > 500", "order_by": "-since"},
    "find, an id's start": {"where": "id.startswith('77')"},
}
QUEUES: dict[str, dict[str, Any]] = {
    "pending": {},
    "pending --machine, a tenth of them": {"machine": "refund"},
    "pending --machine, none of them": {"machine": "bonus"},
    "pending --for, a tenth of them": {"approver": "cy"},
    "pending --for, none of them": {"approver": "di"},
}


def fill_orders(journal: Journal, folder: Path, size: int) -> None:
    (file := folder / "order.yaml").write_text(ORDER)
    journal.define(file)
    chance, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    with (log := folder / "orders.csv").open("w") as lines:
        lines.write("case,activity,timestamp,customer,total\n")
        for case in range(size):
            trigger, at = chance.choice(["place", "prepay"]), start + timedelta(seconds=case)
            data = f"c{chance.randrange(CUSTOMERS)},{chance.randrange(100_000) / 100:.2f}"
            lines.write(f"{case},{trigger},{at.isoformat()},{data}\n")
    import_log(journal, "order", log, actor="ana")


def add_index(journal: Journal, folder: Path) -> None:
    (file := folder / "indexed.yaml").write_text(ORDER + "index: [customer, total]\n")
    must(journal.define(file))


def fill_queue(journal: Journal, folder: Path, size: int) -> None:
    for name, (approver, _) in CLAIMS.items():
        (file := folder / "claim.yaml").write_text(
            CLAIM.replace("NAME", name).replace("APPROVER", approver)
        )
        journal.define(file)
    names = [name for name, (_, share) in CLAIMS.items() for _ in range(share)]
    with journal.transaction():
        for case in range(size):
            journal.submit(f"{names[case % len(names)]}/{case}", "pay", actor="ana")


def compared(name: str, sides: list[Callable[[], Sized]], rounds: int) -> list[str]:
    """In turns, so that a slow spell of the machine falls on both."""
    found = " and ".join(str(len(side())) for side in sides)
    times = [[seconds(side) for side in sides] for _ in range(rounds * TURNS)]
    small, large = (median(each) * 1000 for each in zip(*times, strict=True))
    return [name, found, f"{small:.2f}", f"{large:.2f}", f"{large / small:.2f}"]


def _items(journal: Journal, query: dict[str, Any]) -> Sized:
    return journal.find("order", limit=PAGE, **query).items


def finds(journals: list[Journal], rounds: int) -> Iterator[list[str]]:
    for name, query in FINDS.items():
        yield compared(name, [partial(_items, each, query) for each in journals], rounds)
    # From the middle of the journal, where an offset would be slow.
    query, sides = {"order_by": "-data.total"}, []
    for each in journals:
        middle = each.find("order", where="data.total < 500", order_by="-data.total", limit=1)
        sides.append(partial(_items, each, query | {"after": middle.next}))
    yield compared("find, by -data.total, from half way", [*sides], rounds)


def queues(journals: list[Journal], rounds: int) -> Iterator[list[str]]:
    for name, query in QUEUES.items():
        yield compared(
            name, [partial(each.pending, limit=PAGE, **query) for each in journals], rounds
        )


def rows(url: str | None, folder: Path, streams: int, rounds: int) -> Iterator[list[str]]:
    """Each journal is a file, or with a `url` a schema of that database."""
    with ExitStack() as stack:

        def filled(fill: Callable[[Journal, Path, int], None], size: int) -> Journal:
            name = f"{fill.__name__}_{size}"
            schema = f"{'&' if url and '?' in url else '?'}schema={name}"
            journal = stack.enter_context(Journal(url + schema if url else folder / f"{name}.db"))
            fill(journal, folder, size)
            return journal

        orders, waiting = (streams, 100 * streams), (streams // 5, 2 * streams)
        small, large = (
            f"{a:,} instances, {b:,} pending" for a, b in zip(orders, waiting, strict=True)
        )
        yield ["a page", "rows", f"ms at {small}", f"ms at {large}", "ratio"]
        journals = [filled(fill_orders, size) for size in orders]
        took = [seconds(partial(add_index, each, folder)) * 1000 for each in journals]
        yield [
            "adding the index",
            "",
            *(f"{each:,.0f}" for each in took),
            f"{took[1] / took[0]:.0f}",
        ]
        yield from finds(journals, rounds)
        yield from queues([filled(fill_queue, size) for size in waiting], rounds)
