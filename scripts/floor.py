"""The benchmark's floor: bare `sqlite3` and `orjson` on the same events, deciding nothing."""

from __future__ import annotations

import csv
import hashlib
import sqlite3
import sys
from typing import Any

import orjson

_INSERT = "INSERT INTO events (stream, body) VALUES (?, ?)"


def connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    database.execute(
        "CREATE TABLE IF NOT EXISTS events (position INTEGER PRIMARY KEY, stream, body)"
    )
    return database


def append(database: sqlite3.Connection, stream: str, body: dict[str, Any]) -> None:
    with database:
        database.execute(_INSERT, (stream, orjson.dumps(body)))


def read_and_hash(journal: str) -> None:
    database = sqlite3.connect(journal)
    for row in database.execute("SELECT * FROM stored_events ORDER BY position"):
        hashlib.sha256(row[5] + row[4]).digest()
    database.close()


def main(path: str, job: str, log: str = "") -> None:
    with connect(path) as database:
        if job == "import":
            with open(log, newline="") as file:
                rows = csv.DictReader(file)
                database.executemany(_INSERT, ((row["case"], orjson.dumps(row)) for row in rows))
        else:
            events = database.execute("SELECT stream, body FROM events ORDER BY position")
            print(len({stream: orjson.loads(body) for stream, body in events}))


if __name__ == "__main__":
    main(*sys.argv[1:])
