"""Write a journal with all that format 2 adds: `python write_format_2.py PATH FIRST_PYTHON`.

FIRST_PYTHON has the first release installed, which begins the journal.
"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path

from attrs import asdict, evolve, frozen

from inner_os import Journal
from inner_os.machine import Approval, machine

HERE = Path(__file__).resolve().parent
LAMP = """<scxml xmlns="http://www.w3.org/2005/07/scxml" initial="on">
<parallel id="on">
  <state id="light">
    <history id="last"><transition target="dim"/></history>
    <state id="dim"><transition event="finish" target="dark"/></state>
    <final id="dark"/>
  </state>
  <transition event="done.state.on" target="off"/>
</parallel>
<final id="off"/>
</scxml>"""
SECURITY_KEY = (
    "sk-ssh-ed25519@openssh.com AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAIPhyW6"
    "nd7FlXOP1ZDtsAsAz1wbDXafPUSnlqOm3G6E28AAAABHNzaDo="
)


class Status(Enum):
    OPEN = "open"
    CLOSED = "closed"


@frozen
class Tab:
    total: int = 0


@frozen
class Add:
    amount: int


def add(data, cmd):
    return evolve(data, total=data.total + cmd.amount)


def first_tab(name="tab"):
    return machine(name, Status.OPEN, Tab()).on(
        Add, Status.OPEN, Status.CLOSED, update=add, approval=Approval(count=2)
    )


def second_tab():
    from inner_os.machine import Send

    @frozen
    class Bill:
        sum: int = 0
        amounts: tuple[int, ...] = ()

    @frozen
    class Expire:
        pass

    def amount(data, cmd):
        return cmd.amount

    def never(data):
        return None

    def nothing(data, cmd):
        return list[Send]()

    def itemised(old):
        return {"sum": old["total"], "amounts": [old["total"]]}

    return (
        machine("tab", Status.OPEN, Bill(), version=2, upgrade=itemised, dropped=["total"])
        .on(Add, Status.CLOSED, None, guards=["cmd.amount > 0"], append={"amounts": amount})
        .on(Expire, Status.OPEN, Status.CLOSED, due=never, send=[nothing])
        .on_enter(Status.CLOSED, update=lambda data: data, append={"amounts": lambda data: 0})
    )


def step(trigger, source, dest, **more):
    return {"trigger": trigger, "source": source, "dest": dest, **more}


def job(second=False):
    """A chart. Its second revision renames a state and a field, and moves instances on."""
    work, size = ("active", "size") if second else ("work", "points")
    parts = [{"name": "again", "history": "deep"}, "draft", "review"]
    trail = {"append": {"trail": "'held'"}, "notes": [{"type": "held"}]}
    rule = {"group": "finance", "watch": [size], "expires": "36500d"}
    take = {"to": "'show/opera'", "trigger": "take", "args": {"seats": 25}}
    steps = [
        step("send", "draft", "review", set={size: 3}, append={"trail": "decimal('1.10')"}),
        step("hold", work, "held", unless=[f"data.{size} < 0"]),
        step("park", "review", None, set={size: 9}),
        step("resume", "held", "again"),
        step("sign", "review", None, approval=rule, append={"trail": "actor"}),
        step("book", "review", None, send=[take]),
        step("nudge", "held", None, after="1h", conditions=[f"data.{size} > 5"]),
        step("drop", "held", "done", after="2h", approval=True),
    ]
    definition = {
        "name": "job",
        "states": [
            {"name": work, "children": parts},
            {"name": "held", "on_enter": trail, "on_exit": {"notes": [{"type": "freed"}]}},
            "done",
        ],
        "initial": work,
        "data": {size: 0, "trail": [], "gone": 1},
        "transitions": steps,
        "invariants": [f"approved('sign') == null or approved('sign').{size} == data.{size}"],
        "backdate": "1d",
        "revertible": True,
    }
    if second:
        steps.append(step(None, "held", "again", conditions=["len(data.trail) > 2"]))
        steps.append(step(None, "review", "held", conditions=["data.size == 90"]))
        steps.append(step("idle", "review", None, after="36500d"))
        del definition["data"]["gone"]
        definition |= {"renamed": {"work": "active"}, "renamed_fields": {"points": "size"}}
        definition |= {"upgrade": {"size": "data.points * 10"}, "dropped": ["gone"]}
    return definition


def standing(journal):
    """Every instance, proposal and timer, in a form that JSON keeps exactly."""
    found = (each for name in journal.machines() for each in journal.find(name, limit=None).items)
    return {
        "instances": {each.stream: [each.state, each.version, repr(each.data)] for each in found},
        "proposals": [[each.stream, each.trigger, each.status] for each in journal.proposals()],
        "timers": [[each.stream, each.trigger, each.due.isoformat()] for each in journal.timers()],
    }


def begin(path):
    """Run by the first release."""
    with Journal(path) as journal:
        journal.open(first_tab(), "1").submit(Add(1), actor="ana")


def write(path, folder):
    """It gives a checkpoint after each request."""
    from inner_os import SigningKey, audit
    from inner_os.intake import import_log

    now, kept, ana = [datetime.now(UTC)], [], {"actor": "ana"}
    journal = Journal(path, clock=lambda: now[0], machines=[first_tab(), second_tab()])

    def done(outcome):
        assert outcome, outcome
        kept.append(asdict(audit.checkpoint(journal), filter=lambda _, value: value is not None))
        return outcome

    def submit(stream, trigger, args=None, **more):
        return done(journal.submit(stream, trigger, args, **ana | more))

    def passed(asked, *people, **more):
        for name in people:
            outcome = done(journal.approve(asked.proposal, actor=name, **more))
        assert outcome.outcome == "applied", outcome

    def define(definition, **more):
        (file := folder / "machine.json").write_text(json.dumps(definition))
        return done(journal.define(file, **ana, **more))

    with journal:
        done(journal.reject(journal.pending()[0].id, actor="ANA"))
        passed(submit("tab/1", "add", {"amount": 7}), "bo", "cy")
        passed(done(journal.define(second_tab(), **ana, why="itemise")), "bo", "cy")
        submit("tab/1", "add", {"amount": 2})

        done(journal.define(first_tab("slate"), **ana, why="it has a fingerprint"))
        (folder / "lamp.scxml").write_text(LAMP)
        done(journal.define(folder / "lamp.scxml", **ana))
        submit("lamp/1", "finish")

        submit("inner-os.group/finance", "create", {"members": ["ana", "bo", "cy"]})
        for name in ("show", "booking"):
            done(journal.define(HERE.parents[1] / "examples" / f"{name}.yaml", **ana))
        submit("show/opera", "release", {"seats": 100})
        submit("booking/1", "hold", {"show": "opera", "seats": 2})
        define(job())
        for stream in ("job/1", "job/2", "job/3", "job/4"):
            submit(stream, "send", key=stream)
        submit("job/4", "park")
        done(journal.propose("job/4", "hold", **ana))
        signing = submit("job/1", "sign")
        passed(submit("job/1", "book"), "bo")
        passed(signing, "bo")
        submit("job/1", "hold")
        submit("job/2", "hold")
        now[0] += timedelta(hours=3)
        done(journal.tick())
        done(journal.approve(journal.pending("job/2")[0].id, actor="bo"))
        passed(define(job(second=True)), "bo")
        define(job(second=True) | {"index": ["size"]}, why="to find them")
        passed(signed := submit("job/3", "sign"), "cy")
        passed(done(journal.revert(signed.proposal, **ana)), "bo")

        diary = {"name": "diary", "states": ["a", "b"], "initial": "a", "personal": True}
        diary |= {"data": {"lines": []}, "commands": {"write": {"price": "decimal"}}}
        diary["transitions"] = [
            step("write", "a", None, append={"lines": "cmd.price"}),
            step("end", "a", "b", approval={"by": ["bo", "cy"]}),
        ]
        define(diary | {"final": ["b"], "revertible": True})
        for person in ("stays", "goes"):
            submit(f"diary/{person}", "write", {"price": Decimal("2.50")})
            submit(f"diary/{person}", "end")
        done(journal.erase("goes", **ana))

        days = {"name": "day", "states": ["a", "b", "c"], "initial": "a", "final": ["c"]}
        days |= {"monotonic": {"per": "day", "zone": "UTC"}, "revertible": True}
        days["transitions"] = [
            step("stay", "a", None, approval=True),
            step("go", "a", "b", approval={"by": ["cy"]}),
            step("end", "*", "c", approval={"by": ["bo"]}),
        ]
        define(days)
        passed(submit("day/1", "stay", key="stay"), "bo")
        (folder / "log.csv").write_text("case,activity\n2,stay\n")
        submit("day/2", "stay")
        done(import_log(journal, "day", folder / "log.csv", **ana))
        (folder / "log.csv").write_text("case,activity\n3,stay\n")
        done(import_log(journal, "day", folder / "log.csv", **ana))
        done(journal.reject(submit("day/5", "end").proposal, actor="BO"))
        ended = done(journal.propose("day/1", "end", why="late", evidence={"seen": 1}, **ana))
        passed(ended, "BO")
        done(journal.revert(ended.proposal, **ana))

        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "bo"], check=True)
        key = SigningKey(folder / "bo")
        done(journal.add_witness("bo", key.public_key, **ana))
        passed(submit("day/4", "stay"), "Bo", key=key)
        done(journal.add_witness("cy", SECURITY_KEY, actor="bo", key=key))
        audit.export(journal, Path(path).with_suffix(".jsonl"))
    return kept


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    if len(sys.argv) == 2:
        begin(target)
    else:
        alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([sys.argv[2], __file__, target], check=True, env=alone, cwd=HERE)
        with tempfile.TemporaryDirectory() as scratch:
            checkpoints = write(target, Path(scratch))
        lines = "".join(json.dumps(each) + "\n" for each in checkpoints)
        target.with_suffix(".checkpoints.jsonl").write_text(lines)
        with Journal(target) as written:
            target.with_suffix(".states.json").write_text(json.dumps(standing(written), indent=1))
