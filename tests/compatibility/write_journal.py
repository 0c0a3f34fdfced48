"""Write a small journal with every kind of event: `python write_journal.py PATH`.

Run it for each new format, and keep the earlier files as they are.
"""

import json
import subprocess
import sys
import tempfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

from inner_os import Journal, SigningKey
from inner_os.focus import Focus
from inner_os.intake import import_log
from inner_os.loop import declare
from inner_os.practice import Practice

EXAMPLES = Path(__file__).parents[2] / "examples"
VALUES = {
    "big": 2**70,
    "price": Decimal("1.10"),
    "pair": (1, "two"),
    "$key": date(2025, 1, 31),
    "time": datetime(2025, 1, 31, 9, 30, tzinfo=ZoneInfo("Europe/Rome")),
}


def box(folder, first, **more):
    steps = [{"trigger": "keep", "source": first, "dest": None, "set": {"kept": "cmd.values"}}]
    definition = {"name": "box", "states": [first], "initial": first, "transitions": steps}
    definition |= {"data": {"kept": None}, "commands": {"keep": {"values": "dict"}}}
    (folder / "box.json").write_text(json.dumps(definition | more))
    return folder / "box.json"


def key_of(name, folder):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
    return SigningKey(folder / name)


def write(journal, folder):
    ana = {"actor": "ana"}
    journal.define(box(folder, "old"), **ana)
    journal.submit("box/1", "keep", {"values": VALUES}, key="box", **ana)
    journal.define(box(folder, "new", renamed={"old": "new"}), **ana)

    journal.define(EXAMPLES / "expense.yaml", **ana)
    (folder / "log.csv").write_text("case,activity,time,amount\n1,submit,2025-01-01,120.50\n")
    import_log(journal, "expense", folder / "log.csv", **ana)
    journal.submit("expense/1", "accept", **ana)
    journal.submit("expense/1", "accept", key="again", **ana)
    journal.reject(journal.propose("expense/1", "decline", why="late", **ana).proposal, **ana)

    keys = {name: key_of(name, folder) for name in ("ana", "bo")}
    for name, key in keys.items():
        journal.add_witness(name, key.public_key, key=keys["ana"], **ana)
    declare(journal, EXAMPLES / "intent.yaml", **ana)
    closed = journal.submit("backlog/licence", "close", **ana).proposal
    journal.approve(closed, actor="bo", note="seen", key=keys["bo"])
    journal.approve(journal.revert(closed, **ana).proposal, key=keys["ana"], **ana)
    journal.revoke_witness("bo", key=keys["ana"], **ana)

    day = Focus(journal, "ana")
    day.preflight("YELLOW", at="2025-01-06T09:00Z")
    day.open("SYL", "an outline", ["email"], at="2025-01-06T09:05Z")
    day.tick({"recall": "PASS"}, at="2025-01-06T09:30Z")
    for person in ("stays", "goes"):
        Practice(journal).log(person, focus=5, note="calm", key=person, **ana)
    journal.erase("goes", **ana)


if __name__ == "__main__":
    with Journal(sys.argv[1]) as journal, tempfile.TemporaryDirectory() as scratch:
        write(journal, Path(scratch))
