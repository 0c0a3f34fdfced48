"""The benchmark's yardstick: ticket.yaml built from `eventsourcing` and `transitions` as they come.

It has the same durability (WAL, synchronous=FULL), and no hashes, types, keys or approvals.
"""

from __future__ import annotations

import csv
from datetime import datetime
from itertools import groupby
from types import SimpleNamespace
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

import click
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from eventsourcing.persistence import Transcoder
from transitions import Machine

Payload = dict[str, Any]


def _resolvable(payload: Payload) -> bool:
    return bool(payload["points"] > 0 and payload["actor"] != "")


# One for the process: a Machine is slow to build.
_cursor = SimpleNamespace()
Machine(
    _cursor,
    states=["new", "triaged", "working", "resolved", "closed"],
    initial="new",
    auto_transitions=False,
    transitions=[
        ["triage", "new", "triaged"],
        ["start", "triaged", "working"],
        ["reassign", "working", "working"],
        {"trigger": "resolve", "source": "working", "dest": "resolved", "conditions": _resolvable},
        ["reopen", "resolved", "working"],
        ["close", "resolved", "closed"],
    ],
)


def decide(state: str, trigger: str, payload: Payload) -> str:
    _cursor.state = state
    if not _cursor.trigger(trigger, payload):
        raise ValueError(f"{trigger} was refused")
    return str(_cursor.state)


class Ticket(Aggregate):
    @staticmethod
    def create_id(case: str) -> UUID:
        return uuid5(NAMESPACE_URL, case)

    def __init__(self, case: str, payload: Payload) -> None:
        self.state = "new"
        self.payload = payload

    @event("Changed")
    def change(self, trigger: str, state: str, payload: Payload) -> None:
        self.state = state
        self.payload = payload

    def submit(self, trigger: str, payload: Payload) -> None:
        self.change(trigger, decide(self.state, trigger, payload), payload)


class QuickJSON(Transcoder):
    def encode(self, obj: Any) -> bytes:
        import orjson

        return orjson.dumps(obj)

    def decode(self, data: bytes) -> Any:
        import orjson

        fields = orjson.loads(data)
        fields["timestamp"] = datetime.fromisoformat(fields["timestamp"])
        return fields


class Tuned(Application[UUID]):
    """The library's documented ways to go faster. Snapshots would not help streams this short."""

    def construct_transcoder(self) -> Transcoder:
        return QuickJSON()


def application(location: str, *, tuned: bool = False, create: bool = True) -> Application[UUID]:
    env = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": location}
    if "://" in location:
        from psycopg.conninfo import conninfo_to_dict

        given = {"host": "localhost", "port": 5432, "password": "none"} | conninfo_to_dict(location)
        env = {f"POSTGRES_{key.upper()}": str(value) for key, value in given.items()}
        env |= {"PERSISTENCE_MODULE": "eventsourcing.postgres", "POSTGRES_SCHEMA": "stock"}
    env["CREATE_TABLE"] = str(create)
    if tuned:
        return Tuned(
            env | {"AGGREGATE_CACHE_MAXSIZE": "10000", "DEEPCOPY_FROM_AGGREGATE_CACHE": "n"}
        )
    return Application(env)


def submit(app: Application[UUID], case: str, trigger: str, payload: Payload) -> None:
    ticket: Ticket = app.repository.get(Ticket.create_id(case))
    ticket.submit(trigger, payload)
    app.save(ticket)


def _payload(row: dict[str, str]) -> Payload:
    return {"actor": row["actor"], "points": int(row["points"]), "note": row["note"]}


@click.command()
@click.argument("path")
@click.argument("job", type=click.Choice(["import", "replay", "submit"]))
@click.argument("words", nargs=-1)
@click.option("--tuned", is_flag=True)
def main(path: str, job: str, words: tuple[str, ...], tuned: bool) -> None:
    app = application(path, tuned=tuned)
    if job == "submit":
        submit(app, words[0], words[1], {"actor": "ana", "points": 3, "note": "seen"})
    elif job == "import":
        unsaved: list[Ticket] = []
        with open(words[0], newline="") as file:
            for case, (first, *rest) in groupby(csv.DictReader(file), lambda row: row["case"]):
                ticket = Ticket(case, _payload(first))
                for row in rest:
                    ticket.submit(row["activity"], _payload(row))
                unsaved.append(ticket)
                if len(unsaved) == (1000 if tuned else 1):
                    app.save(*unsaved)
                    unsaved.clear()
        app.save(*unsaved)
    else:
        tickets: dict[UUID, Any] = {}
        start = 1
        while page := app.recorder.select_notifications(start, 1000):
            for change in map(app.mapper.to_domain_event, page):
                tickets[change.originator_id] = change.mutate(tickets.get(change.originator_id))  # type: ignore[attr-defined]
            start = page[-1].id + 1
        click.echo(len(tickets))
