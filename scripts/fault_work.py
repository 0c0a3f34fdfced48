"""The machines that faults are tried on, a lone writer's work, and what must hold after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from inner_os import Journal, Proposed
from inner_os.audit import verify
from inner_os.intake import import_log

COUNTER = """
name: counter
states: [open]
initial: open
data: {n: 0}
commands: {pass: {to: str}}
transitions:
  - {trigger: add, source: open, dest: null, set: {n: data.n + 1}}
  - {trigger: gated, source: open, dest: null, set: {n: data.n + 1}, approval: true}
  - {trigger: pass, source: open, dest: null, send: [{to: "'counter/' + cmd.to", trigger: add}]}
"""
DIARY = """
name: diary
personal: true
states: [open]
initial: open
data: {n: 0}
transitions:
  - {trigger: add, source: open, dest: null, set: {n: data.n + 1}}
"""
OFFER = """
name: offer
states: [new, open, lapsed]
initial: new
data: {counter: ""}
commands: {open: {counter: str}}
transitions:
  - {trigger: open, source: new, dest: open, set: {counter: cmd.counter}}
  - trigger: lapse
    source: open
    dest: lapsed
    after: 1h
    send: [{to: "'counter/' + data.counter", trigger: add}]
"""
IMPORTED_CASES, IMPORTED_ROWS = 20, 5

# Work goes on for ever, and yields a stream's id once the journal has acknowledged it.
Work = Callable[[Journal, str], Iterator[str]]
Check = Callable[[Journal, str, list[str]], None]


class Broken(Exception):
    pass


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def check_sound(journal: Journal) -> None:
    demand((found := verify(journal)).ok, f"the journal does not verify: {found.problems[:3]}")


def versions(journal: Journal, machine: str, tag: str) -> dict[str, int]:
    found = ((each.stream.partition("/")[2], each.version) for each in journal.instances(machine))
    return {name: version for name, version in found if name.startswith(f"{tag}-")}


def commands(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        with journal.transaction():
            for half in "ab":
                journal.submit(f"counter/{tag}-{number}", "add", key=f"{tag}-{number}{half}")
        yield f"{tag}-{number}"


def check_commands(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    stored = versions(journal, "counter", tag)
    demand(stored.keys() >= set(acknowledged), "an acknowledged command is lost")
    demand(set(stored.values()) <= {2}, "half of a transaction is stored")
    for name in stored:
        again = journal.submit(f"counter/{name}", "add", key=f"{name}a")
        demand(getattr(again, "repeat", False), "a retry was applied again")


def approvals(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        asked = journal.submit(f"counter/{tag}-{number}", "gated", actor="ana")
        assert isinstance(asked, Proposed)
        journal.approve(asked.proposal, actor="bo")
        yield f"{tag}-{number}"


def check_approvals(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    changed = versions(journal, "counter", tag).keys()
    demand(changed >= set(acknowledged), "an acknowledged approval is lost")
    # The one after the last acknowledged is the one that was under way.
    name = f"{tag}-{len(acknowledged)}"
    approved = any(p.status == "approved" for p in journal.proposals(f"counter/{name}"))
    demand(approved == (name in changed), "an approval and its change have come apart")


def imports(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        rows = [f"{tag}-{number}-{case},add\n" for case in range(IMPORTED_CASES)] * IMPORTED_ROWS
        Path("log.csv").write_text("case,activity\n" + "".join(rows))
        import_log(journal, "counter", "log.csv")
        yield f"{tag}-{number}"


def check_imports(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    rows, whole = sum(versions(journal, "counter", tag).values()), IMPORTED_CASES * IMPORTED_ROWS
    demand(rows >= whole * len(acknowledged), "an acknowledged import is lost")
    demand(rows % whole == 0, "part of an import is stored")


def erasures(journal: Journal, tag: str) -> Iterator[str]:
    for number in count():
        journal.submit(f"diary/{tag}-{number}", "add")
        journal.erase(f"{tag}-{number}")
        yield f"{tag}-{number}"


def check_erasures(journal: Journal, tag: str, acknowledged: list[str]) -> None:
    keyed = {person for person in journal.people() if person.startswith(f"{tag}-")}
    demand(not keyed & set(acknowledged), "an erased person is back")
    demand(keyed == versions(journal, "diary", tag).keys(), "a person is half erased")


KINDS: dict[str, tuple[Work, Check]] = {
    "command": (commands, check_commands),
    "approval": (approvals, check_approvals),
    "import": (imports, check_imports),
    "erasure": (erasures, check_erasures),
}


def set_up(location: str) -> None:
    with Journal(location) as journal:
        if next(journal.events(), None):
            raise Broken("the journal must be empty")
        for definition in (COUNTER, DIARY, OFFER):
            Path("machine.yaml").write_text(definition)
            demand(journal.define("machine.yaml"), "a definition was refused")
