"""The language of intent files (docs/apps/loop.md)."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from inner_os.documents import read_document
from inner_os.errors import BadInput, InvalidDefinition
from inner_os.loop.intent import DEFAULT_SECONDS, Check, Dimension, Intent, Statement
from inner_os.machine.shapes import ShapeReader, is_null
from inner_os.machine.syntax import parse, plain
from inner_os.machine.values import storable
from inner_os.text import listed, show

_KINDS = ("file", "run", "backlog")
_MOST_SECONDS = 3600
_Entry = TypeVar("_Entry")


def read_intent(path: Path, other_items: Collection[str] | None = None) -> Intent:
    """The intent in a file, or InvalidDefinition with every fault found.

    Given `other_items`, a `backlog` check must name one of those ids or an item of the file.
    """
    text = read_document(path)
    try:
        document = parse(text, {".toml": "toml", ".json": "json"}.get(path.suffix.lower(), "yaml"))
    except BadInput as error:
        raise InvalidDefinition([str(error)]) from None
    reader = _IntentReader(other_items)
    intent = reader.intent(document)
    if reader.problems:
        raise InvalidDefinition(reader.problems)
    return intent


class _IntentReader(ShapeReader):
    def __init__(self, other_items: Collection[str] | None) -> None:
        super().__init__()
        self.item_ids = None if other_items is None else dict.fromkeys(other_items)

    def intent(self, document: Any) -> Intent:
        top = self.mapping(document, "an intent file", ("dimensions", "backlog", "milestones"))
        if self.item_ids is not None and isinstance(top.get("backlog"), dict):
            self.item_ids |= dict.fromkeys(top["backlog"])
        return Intent(
            dimensions=self.section(top, "dimensions", "dimension", self.dimension),
            backlog=self.section(top, "backlog", "backlog", self.item),
            milestones=self.section(top, "milestones", "proof", self.milestone),
        )

    def section(
        self, top: dict[str, Any], key: str, machine: str, read: Callable[[Any], _Entry]
    ) -> dict[str, _Entry]:
        entries = {}
        for name, node in self.mapping(top.get(key), show(key)).items():
            with self.within(f"{key}: {show(name)}"):
                entries[f"{machine}/{self.name(name, 'the id')}"] = read(node)
        return entries

    def item(self, node: Any) -> Statement:
        return self.statement(node, "an item", "title", "done_when")

    def milestone(self, node: Any) -> Statement:
        return self.statement(node, "a milestone", "says", "shipped_when")

    def dimension(self, node: Any) -> Dimension:
        entry = self.mapping(node, "a dimension", ("states", "desired", "steps"), ["states"])
        states = self.states(entry["states"]) if "states" in entry else ()
        if not states:
            return Dimension((), "", {}, {})
        desired = self.choice(entry.get("desired"), "state", states) or states[-1]
        blockers, catalysts = {}, {}
        for key, step_node in self.mapping(entry.get("steps"), '"steps"').items():
            state = self.choice(key, "state", states)
            if state == states[0]:
                self.fault(key, f"no step leads to {show(state)}, the first state")
            with self.within(f"step {show(key)}"):
                step = self.mapping(step_node, "a step", ("blocker", "catalyst"))
                if not is_null(step.get("blocker")):
                    blockers[state] = self.condition(step, "blocker", "gone_when")
                if not is_null(step.get("catalyst")):
                    catalysts[state] = self.condition(step, "catalyst", "met_when")
        return Dimension(states, desired, blockers, catalysts)

    def states(self, node: Any) -> tuple[str, ...]:
        if not isinstance(node, list) or not node:
            self.fault(node, '"states" must be a list of one or more states, such as [draft, done]')
            return ()
        states: dict[str, None] = {}
        for item in node:
            name = self.name(item, "a state")
            if name in states:
                self.fault(item, f"the state {show(name)} is given twice")
            if name:
                states[name] = None
        return tuple(states)

    def condition(self, step: dict[str, Any], role: str, check_key: str) -> Statement:
        given = self.statement(step[role], f"a {role}", "says", check_key)
        if step[role] == {}:
            self.fault(None, f'a {role} needs "says" or {show(check_key)}')
        waiting = "waiting until " if role == "blocker" else ""
        return Statement(given.says or f"{waiting}{given.check or '?'}", given.check)

    def statement(self, node: Any, what: str, text_key: str, check_key: str) -> Statement:
        entry = self.mapping(node, what, (text_key, check_key))
        says = self.words(entry.get(text_key), show(text_key))
        if check_key not in entry:
            return Statement(says, None)
        with self.within(check_key):
            return Statement(says, self.check(entry[check_key]))

    def check(self, node: Any) -> Check | None:
        known_problems = len(self.problems)
        entry = self.mapping(node, "a check", (*_KINDS, "timeout"))
        kinds = [key for key in entry if key in _KINDS]
        if len(kinds) != 1:
            if len(self.problems) == known_problems:
                choices = listed(map(show, _KINDS), "or")
                self.fault(next(iter(entry), node), f"a check has exactly one of {choices}")
            return None
        kind, subject = str.__str__(kinds[0]), entry[kinds[0]]
        if is_null(subject) or (isinstance(subject, str) and not subject.strip()):
            self.fault(kinds[0], f"{show(kind)} is empty")
            return None
        if kind == "run":
            return Check(kind, self.words(subject, '"run"'), self.seconds(entry.get("timeout")))
        if "timeout" in entry:
            self.fault(entry["timeout"], 'only "run" takes a timeout')
        if kind == "backlog" and self.item_ids is not None:
            return Check(kind, self.choice(subject, "backlog item", self.item_ids))
        return Check(kind, self.name(subject, show(kind)))

    def seconds(self, node: Any) -> float:
        seconds = DEFAULT_SECONDS if node is None else plain(node)
        if type(seconds) in (int, float) and 0 < seconds <= _MOST_SECONDS:
            return float(seconds)
        wanted = f"a number of seconds, over 0 and at most {_MOST_SECONDS}"
        self.fault(node, f'"timeout" must be {wanted}, not {show(node)}')
        return DEFAULT_SECONDS

    def words(self, node: Any, what: str) -> str:
        text = "" if is_null(node) else self.text(node, what)
        with self.noting(node):
            storable({"text": text}, what)
        return text
