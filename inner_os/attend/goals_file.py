"""The goals file, which is all that passes from `attend` to the enforcer."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import Any

from attrs import asdict, frozen

from inner_os.attend.signals import Draft
from inner_os.attend.sources import read_text
from inner_os.errors import BadInput
from inner_os.machine.shapes import ShapeReader
from inner_os.machine.syntax import parse, plain

_GOAL_KEYS = ("kind", "subject", "condition")


@frozen
class Goal:
    kind: str
    subject: str
    condition: str


@frozen
class Goals:
    """`root` is given only when the file is kept outside its repository."""

    goals: tuple[Goal, ...]
    root: str | None = None

    def document(self) -> dict[str, Any]:
        goals = {"goals": [asdict(goal) for goal in self.goals]}
        return goals | ({"root": self.root} if self.root else {})


def goals_of(draft: Draft, root: str | None) -> Goals:
    goals = (Goal(c.signal.kind.value, c.subject, c.command) for c in draft.conditions)
    return Goals(tuple(dict.fromkeys(goals)), root)


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return plain(parse(text, "json"))
    except BadInput as error:
        raise BadInput(f"cannot read {path}: {error}") from None


def read_goals(path: Path) -> Goals:
    return parse_goals(read_json(path), path)


def parse_goals(document: Any, path: Path) -> Goals:
    reader, goals = ShapeReader(), []
    top = reader.mapping(document, "the file", ("goals", "root"), required=["goals"])
    if not isinstance(entries := top.get("goals", []), list):
        reader.fault(None, '"goals" must be a list')
    for number, entry in enumerate(reader.items(entries), 1):
        with reader.within(f"goal {number}"):
            fields = reader.mapping(entry, "a goal", _GOAL_KEYS, required=["condition"])
            kind, subject, condition = (
                reader.text(fields.get(key), f"the {key}") for key in _GOAL_KEYS
            )
            # A shell takes the empty command for a success.
            if not condition or "\0" in condition:
                reader.fault(None, "the condition must be a shell command")
            goals.append(Goal(kind, subject or condition, condition))
    root = reader.text(top.get("root"), "the root")
    if reader.problems:
        raise BadInput(f"{path} is not a goals file: {reader.problems[0]}")
    return Goals(tuple(goals), root or None)


def write_json(path: Path, document: Any, indent: int | str = 2) -> None:
    """Whole or not at all, and through a symbolic link."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if target.exists() and not target.is_file():
            raise BadInput(f"cannot write {path}: it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(document, indent=indent, ensure_ascii=False)
        partial.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace")
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
