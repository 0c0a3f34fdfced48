"""Direct changes to the database, one at a time. Each gives the position that verify must name."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

from support import forge

from inner_os.audit import verify
from inner_os.events.codec import event_hash

CHANGES = 1200
COLUMNS = ["originator_id", "originator_version", "topic", "state", "hash"]
# A change beside the events has no position of its own.
ANYWHERE = None


def altered(dice, value):
    if value is None or dice.random() < 0.15:
        junk = dice.choice([b"", b"\xff\x00", "junk", 77.5, -1, 2**62, b"[" * 2000, b"null", b"{}"])
        return junk if junk != value else "other junk"
    if isinstance(value, int):
        return value + dice.choice([-1, 1, 1000])
    raw = bytearray(value.encode() if isinstance(value, str) else value)
    place, how = dice.randrange(len(raw)), dice.randrange(3)
    if how == 0:
        raw[place] ^= 1 << dice.randrange(7)
    elif how == 1:
        del raw[place]
    else:
        raw.insert(place, dice.choice(b' 0"x'))
    return raw.decode() if isinstance(value, str) else bytes(raw)


def put(db, row, column, value):
    db.execute(f"UPDATE stored_events SET {column} = ? WHERE position = ?", [value, row[0]])
    return row[0]


def move(db, *moves):
    for old, new in moves:
        db.execute("UPDATE stored_events SET position = ? WHERE position = ?", [new, old])


def edit_a_column(db, dice, rows, journal):
    row, index = dice.choice(rows), dice.randrange(5)
    return put(db, row, COLUMNS[index], altered(dice, row[index + 1]))


def edit_a_position(db, dice, rows, journal):
    old, new = dice.choice(rows)[0], dice.choice([-5, 0, len(rows) + 1, 2**62])
    move(db, (old, new))
    return min(old, new)


def remove(db, dice, rows, journal):
    first = dice.choice(rows)[0]
    last = first + dice.randrange(3)
    db.execute("DELETE FROM stored_events WHERE position BETWEEN ? AND ?", [first, last])
    if dice.random() < 0.5:
        move(db, *((n, n - last + first - 1) for n in range(last + 1, len(rows) + 1)))
    return first


def insert_a_copy(db, dice, rows, journal):
    position, (_, stream, _, *rest) = dice.randint(1, len(rows) + 1), dice.choice(rows)
    move(db, *((n, n + 1) for n in range(len(rows), position - 1, -1)))
    db.execute("INSERT INTO stored_events VALUES (?,?,?,?,?,?)", [position, stream, 99, *rest])
    return position


def reorder(db, dice, rows, journal):
    one, other = (row[0] for row in dice.sample(rows, 2))
    move(db, (one, -1), (other, one), (-1, other))
    return min(one, other)


def edit_a_row_beside_the_events(db, dice, rows, journal):
    table = dice.choice(["streams", "streams", "proposals", "idempotency_keys", "person_keys"])
    cursor = db.execute(f"SELECT * FROM {table} ORDER BY 2")
    names, record = [column[0] for column in cursor.description], dice.choice(cursor.fetchall())
    index, how, where = dice.randrange(len(names)), dice.random(), f"WHERE {names[0]} = ?"
    if how < 0.15:
        db.execute(f"DELETE FROM {table} {where}", [record[0]])
    elif how < 0.3:
        copy = [f"{value}2" if isinstance(value, str) else value for value in record]
        db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(copy))})", copy)
    else:
        value = altered(dice, record[index])
        db.execute(f"UPDATE {table} SET {names[index]} = ? {where}", [value, record[0]])
    return ANYWHERE


def rehashed(db, rows, row, body):
    """The event, and all after it in its stream, get hashes that match."""
    previous = bytes(32)
    for each in (each for each in rows if each[1] == row[1]):
        stored = json.dumps(body).encode() if each is row else each[4]
        previous = event_hash(previous, *each[:4], stored)
        put(db, each, "state", stored)
        put(db, each, "hash", previous)
    db.execute("UPDATE streams SET hash = ? WHERE stream = ?", [previous, row[1]])
    return row[0]


def edit_a_definition(db, dice, rows, journal):
    row = dice.choice([row for row in rows if row[3] == "defined"])
    body = json.loads(row[4])
    dice.choice(body["definition"]["transitions"])[dice.choice(["dest", "trigger"])] += "x"
    return put(db, row, "state", json.dumps(body, separators=(",", ":")).encode())


def edit_a_witness_and_rehash(db, dice, rows, journal):
    row = dice.choice([row for row in rows if row[3] == "approved" or b'"witnesses"' in row[4]])
    body = json.loads(row[4])
    if row[3] == "approved":
        body[dice.choice(["actor", "subject", *["note"] * ("signature" in body)])] = "mallory"
    elif key := dice.choice(["actor", "at", "note", None]):
        body["witnesses"][0][key] = "mallory"
    else:
        body["witnesses"] = []
    return rehashed(db, rows, row, body)


def append_without_approval(db, dice, rows, journal):
    stream, body = dice.choice(
        [
            ("expense/3", {"trigger": "accept", "transition": 4, "version": 2}),
            ("expense/4", {"trigger": "accept", "transition": 3, "version": 2}),
            ("expense/4", {"trigger": "accept", "transition": 4, "version": 2}),
            ("m/1", {"trigger": "end", "transition": 2, "version": 4, "from": "x", "to": "c"}),
        ]
    )
    body = {"args": {}, "changes": {}, "from": "submitted", "to": "accepted"} | body
    now = datetime.now(UTC)
    if dice.random() < 0.5:
        body["proposal"] = dice.choice(journal.proposals()).id
        body["witnesses"] = [{"actor": "bo", "at": now.isoformat(), "note": None}]
    return forge(journal, stream, "applied", body, at=now)


WEIGHTS = {
    edit_a_column: 10,
    edit_a_position: 1,
    remove: 2,
    insert_a_copy: 2,
    reorder: 2,
    edit_a_row_beside_the_events: 6,
    edit_a_definition: 1,
    edit_a_witness_and_rehash: 1,
    append_without_approval: 1,
}


def test_every_direct_change_is_found_at_its_first_bad_position(varied_file, db):
    dice, made, missed = random.Random(6962), Counter(), []
    with (
        closing(sqlite3.connect(db, isolation_level=None)) as live,
        closing(sqlite3.connect(":memory:")) as pristine,
    ):
        live.execute("PRAGMA synchronous = OFF")
        live.backup(pristine)
        rows = pristine.execute("SELECT * FROM stored_events ORDER BY position").fetchall()
        while made.total() < CHANGES:
            (change,) = dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
            pristine.backup(live)
            try:
                position = change(live, dice, rows, varied_file)
            except sqlite3.IntegrityError:
                continue
            made[change] += 1
            problems = verify(varied_file).problems
            if not problems or position not in (ANYWHERE, problems[0].position):
                missed.append((made.total(), change.__name__, position, problems[:1]))
        pristine.backup(live)
    assert not missed, "\n".join(map(str, missed))
    assert made.keys() == WEIGHTS.keys()
    assert verify(varied_file).ok
