"""The language of definition files (docs/machines.md)."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import Any

from msgspec import convert

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.approval import Approval, stored_rule
from inner_os.machine.arguments import TYPES
from inner_os.machine.charts.files import StateReader, as_entries
from inner_os.machine.charts.tree import AND, Chart
from inner_os.machine.checks import checked_definition, draft_of
from inner_os.machine.days import PerDay
from inner_os.machine.definition import StateSpec
from inner_os.machine.durations import duration, duration_text
from inner_os.machine.expressions.compiler import compile_expression
from inner_os.machine.expressions.reads import asked_of
from inner_os.machine.model import AUTOMATIC, EVERY_STATE, ON_ENTER, ON_EXIT, SAME_STATE, Machine
from inner_os.machine.rules import compile_machine
from inner_os.machine.shapes import is_null
from inner_os.machine.syntax import Scalar, parse, plain
from inner_os.machine.values import Fields, storable
from inner_os.text import show, unknown

_REQUIRED = ("name", "states", "initial", "transitions")
_KEYS = (
    *(*_REQUIRED, "final", "monotonic", "data", "commands", "revertible", "personal", "backdate"),
    *("renamed", "renamed_fields", "upgrade", "dropped", "invariants", "index"),
)
_STEP_KEYS = (
    *("trigger", "source", "dest", "conditions", "unless"),
    *("set", "notes", "approval", "back", "creates", "done", "after", "due", "send"),
    "append",
)
# Each costs a search for the nearest valid name.
_MOST_FAULTS = 100
_SPLIT_NUMBER = "in brackets a comma splits a number in two, so write 5000 or 1.5"


class _TooManyFaults(Exception):
    pass


def parse_machine(text: str, syntax: str = "yaml", name: str = "") -> Machine:
    """The machine that `text` declares, or InvalidDefinition with every fault found.

    `name` is for SCXML, which need not have one.
    """
    try:
        if syntax == "scxml":
            from inner_os.machine.charts.scxml import read_scxml

            document = read_scxml(text, name)
        else:
            document = parse(text, syntax)
    except BadInput as error:
        raise InvalidDefinition([str(error)]) from None
    return _read(document, has_null=syntax != "toml", is_scxml=syntax == "scxml")


def checked_again(machine: Machine) -> Machine:
    """A machine that came as an object, whose `definition` anyone could have edited."""
    try:
        bare = Machine(storable(machine.definition, "the definition"))
    except InvalidDefinition:
        raise
    except BadInput as error:
        raise InvalidDefinition([str(error)]) from None
    spec = bare.spec
    draft = draft_of(spec)
    if not spec.typed:
        is_scxml = draft.pop("scxml")
        return _read(_as_a_file(draft, bare), has_null=True, is_scxml=is_scxml)
    checked_definition(draft)
    if machine.classes is None:
        return compile_machine(machine.definition, machine.code)
    if spec != machine.spec:
        raise InvalidDefinition([f"the definition of {spec.name} was edited; change its code"])
    return machine


def _as_a_file(draft: Fields, bare: Machine) -> Fields:
    """Keys that only a typed machine may have are left in, for the reader to refuse."""
    if per_day := draft.pop("per_day"):
        draft["monotonic"] = {"per": "day"} | {key: v for key, v in per_day.items() if v}
    if chart := bare.chart:
        structure = draft.pop("structure")
        for action in filter(
            None, (s[when] for s in structure.values() for when in (ON_ENTER, ON_EXIT))
        ):
            for key in ("code", "append_code"):
                if not action[key]:
                    del action[key]
        draft |= {"states": as_entries(chart, structure), "initial": chart.split(bare.initial)}
    for entry in draft["transitions"]:
        entry["trigger"] = entry["trigger"] or None
        for key in ("due_code", "send_code", "append_code"):
            if not entry[key]:
                del entry[key]
        if chart and entry["dest"] not in (None, SAME_STATE):
            entry["dest"] = chart.split(entry["dest"])
        if rule := entry["approval"]:
            rule["self"] = rule.pop("allow_self")
            entry["approval"] = {
                k: v for k, v in rule.items() if v is not None and (v or k != "by")
            }
    return {key: value for key, value in draft.items() if value or key in _KEYS}


def _read(document: Any, *, has_null: bool, is_scxml: bool) -> Machine:
    reader = _DefinitionReader(has_null=has_null)
    try:
        draft = reader.definition(document)
    except _TooManyFaults:
        last = f"the rest of the file was not checked, after {_MOST_FAULTS} faults"
        raise InvalidDefinition([*reader.problems, last]) from None
    if reader.problems:
        raise InvalidDefinition(reader.problems)
    return compile_machine(checked_definition(draft | {"scxml": is_scxml}, lines=reader.lines))


class _DefinitionReader(StateReader):
    def __init__(self, *, has_null: bool) -> None:
        super().__init__()
        self.has_null = has_null
        self.lines: dict[int | str, int] = {}
        self.data: Fields = {}
        self.commands: dict[str, dict[str, str]] = {}

    def fault(self, node: object, message: str) -> None:
        if len(self.problems) == _MOST_FAULTS:
            raise _TooManyFaults
        super().fault(node, message)

    def definition(self, document: Any) -> Fields:
        top = self.mapping(document, "a definition", _KEYS, _REQUIRED)
        self.read_states(top.get("states"))
        if not self.chart.rank:
            if not self.problems:
                self.fault(None, '"states" must list at least one state')
            return {}
        self.read_data(top.get("data"))
        self.read_commands(top.get("commands"))
        entries = enumerate(self.items(top.get("transitions")), 1)
        transitions = [self.transition(number, entry) for number, entry in entries]
        triggers = dict.fromkeys(entry["trigger"] for entry in transitions)
        with self.within("commands"):
            for trigger in top["commands"] if self.commands else ():
                self.choice(trigger, "trigger", triggers)
        renamed = self.mapping(top.get("renamed"), '"renamed"')
        final = [self.state(name) for name in self.items(top.get("final"))]
        for path, entry in self.entries.items():
            final += [path] * self.flag(entry.get("final"), "final")
            if line := _line_of(entry):
                self.lines[path] = line
        structure = {path: self.structure(path) for path in self.entries}
        if not self.problems:
            specs = convert(structure, dict[str, StateSpec])
            for path, why in Chart(list(self.chart.rank), specs, final).faults():
                self.fault(self.entries[path]["name"], f"the state {show(path)}: {why}")
        return {
            "name": self.name(top.get("name"), "the machine's name"),
            "states": list(self.chart.rank),
            "initial": AND.join(self.together(top.get("initial"))),
            "final": final,
            **self.order(top.get("monotonic")),
            "data": self.data,
            "commands": self.commands,
            "transitions": transitions,
            "renamed": {self.name(old, "a state"): self.state(new) for old, new in renamed.items()},
            "revertible": self.flag(top.get("revertible"), "revertible"),
            "personal": self.flag(top.get("personal"), "personal"),
            "backdate": self.duration(top.get("backdate")),
            **self.migration(top),
            "structure": structure,
            "invariants": self.invariants(top.get("invariants")),
            "index": [self.choice(n, "field", self.data) for n in self.items(top.get("index"))],
        }

    def invariants(self, node: Any) -> list[Fields]:
        with self.within("invariants"):
            found = self.conditions(node, ())
        for each, item in zip(found, self.items(node), strict=True):
            if line := _line_of(item if isinstance(item, dict) else {"when": item}):
                self.lines[each["when"]] = line
        return found

    def duration(self, node: Any) -> str | None:
        if not is_null(node):
            with self.noting(node):
                return duration_text(duration(plain(node)))
        return None

    def migration(self, top: dict[str, Any]) -> Fields:
        renamed = self.mapping(top.get("renamed_fields"), '"renamed_fields"')
        upgrade = self.mapping(top.get("upgrade"), '"upgrade"')
        return {
            "renamed_fields": {
                self.name(old, "a field"): self.choice(new, "field", self.data)
                for old, new in renamed.items()
            },
            "upgrade": {
                self.choice(name, "field", self.data): self.expression(value, (), of_old_data=True)
                for name, value in upgrade.items()
            },
            "dropped": [self.name(name, "a field") for name in self.items(top.get("dropped"))],
        }

    def structure(self, path: str) -> Fields:
        with self.within(f"the state {show(path)}"):
            actions = {
                when: self.action(self.entries[path].get(when)) for when in (ON_ENTER, ON_EXIT)
            }
            return self.placing(path) | actions

    def action(self, node: Any) -> Fields | None:
        effect = self.effect(self.mapping(node, "an action", ("set", "append", "notes")), ())
        return {key: value for key, value in effect.items() if value} or None

    def effect(self, entry: dict[str, Any], args: Collection[str]) -> Fields:
        def by_field(key: str) -> Fields:
            return {
                self.choice(name, "field", self.data): self.expression(value, args)
                for name, value in self.mapping(entry.get(key), f'"{key}"').items()
            }

        return {
            "set": by_field("set"),
            "append": by_field("append"),
            "notes": [self.note(note, args) for note in self.items(entry.get("notes"))],
        }

    def read_data(self, node: Any) -> None:
        fields = self.mapping(node, '"data"')
        self.data = {self.name(key, "a field"): plain(value) for key, value in fields.items()}
        for key, value in fields.items():
            if key.isdigit() and value == "" and is_null(value):
                self.fault(key, f"the field {show(key)} has no value; {_SPLIT_NUMBER}")
        with self.noting(next(iter(fields), None)):
            self.data = storable(self.data, "the data")

    def read_commands(self, node: Any) -> None:
        for trigger, args in self.mapping(node, '"commands"').items():
            signature = self.commands[self.name(trigger, "a trigger")] = {}
            with self.within(f"command {show(trigger)}"):
                for name, kind in self.mapping(args, "its arguments").items():
                    declared = signature[self.name(name, "an argument")] = self.text(kind, "a type")
                    if declared.removesuffix("?") not in TYPES:
                        self.fault(kind, unknown("type", declared, TYPES))

    def order(self, node: Any) -> Fields:
        if not isinstance(node, dict):
            return {"monotonic": self.flag(node, "monotonic")}
        with self.within("monotonic"):
            self.mapping(node, "it", ("per", "starts", "zone"), ["per"])
            self.choice(node.get("per"), "period", ["day"])
            per_day = {"starts": self.text(node.get("starts", "00:00"), '"starts"').zfill(5)}
            if not is_null(node.get("zone")):
                per_day["zone"] = self.text(node["zone"], '"zone"')
            with self.noting(next(iter(node), None)):
                PerDay(**per_day)
        return {"monotonic": True, "per_day": per_day}

    def transition(self, number: int, node: Any) -> Fields:
        # `transitions` also spells one [trigger, source, dest, conditions, unless].
        if isinstance(node, list) and 3 <= len(node) <= 5:
            node = dict(zip(_STEP_KEYS, node, strict=False))
        named = node.get("trigger") if isinstance(node, dict) else None
        with self.within(f"transition {number}" + (f" ({show(named)})" if named else "")):
            # TOML has no null, so there a missing `dest` stands for it.
            entry = self.mapping(node, "it", _STEP_KEYS, _STEP_KEYS[1 : 3 if self.has_null else 2])
            if line := _line_of(entry):
                self.lines[number] = line
            # In YAML, a trigger may be called null.
            is_automatic = is_null(named) and not (named and getattr(named, "line", None))
            trigger = AUTOMATIC if is_automatic else self.name(named, "a trigger")
            args = self.commands.get(trigger, {})
            return {
                "trigger": trigger,
                "source": self.sources(entry.get("source")),
                "dest": self.dest(entry.get("dest")),
                "conditions": self.conditions(entry.get("conditions"), args),
                "unless": self.conditions(entry.get("unless"), args),
                **self.effect(entry, args),
                "approval": self.approval(entry.get("approval")),
                "back": self.flag(entry.get("back"), "back"),
                "creates": self.flag(entry.get("creates"), "creates"),
                "done": self.flag(entry.get("done"), "done"),
                "after": self.duration(entry.get("after")),
                "due": None if is_null(entry.get("due")) else self.expression(entry["due"], ()),
                "send": [self.send(each, args) for each in self.items(entry.get("send"))],
            }

    def send(self, node: Any, args: Collection[str]) -> Fields:
        entry = self.mapping(node, "a send", ("to", "trigger", "args"), ["to", "trigger"])
        given = self.mapping(entry.get("args"), "a send's arguments").items()
        return {
            "to": self.expression(entry.get("to", ""), args),
            "trigger": self.name(entry.get("trigger"), "a trigger"),
            "args": {self.name(k, "an argument"): self.expression(v, args) for k, v in given},
        }

    def sources(self, node: Any) -> str | list[str]:
        names = self.items(node)
        return EVERY_STATE if names == [EVERY_STATE] else [self.state(name) for name in names]

    def dest(self, node: Any) -> str | None:
        if is_null(node) and (node == "null" or node not in self.chart.rank):
            return None
        return SAME_STATE if node == SAME_STATE else AND.join(self.together(node))

    def conditions(self, node: Any, args: Collection[str]) -> list[Fields]:
        conditions = []
        for item in self.items(node):
            if type(plain(item)) in (int, float):
                self.fault(item, f"the number {show(item)} is no condition; {_SPLIT_NUMBER}")
            spelt_out = item if isinstance(item, dict) else {"when": item}
            entry = self.mapping(spelt_out, "a condition", ("when", "reason"), ["when"])
            condition = {"when": self.expression(entry.get("when", "true"), args)}
            if not is_null(entry.get("reason")):
                condition["reason"] = self.text(entry["reason"], "a reason")
            conditions.append(condition)
        return conditions

    def expression(self, node: Any, args: Collection[str], *, of_old_data: bool = False) -> str:
        """The old data's fields are known only to `define`."""
        part = partial(self.expression, args=args, of_old_data=of_old_data)
        if isinstance(node, list):
            return f"[{', '.join(part(item) for item in node)}]"
        if isinstance(node, dict):
            pairs = (f"{str(key)!r}: {part(item)}" for key, item in node.items())
            return f"{{{', '.join(pairs)}}}"
        source = _source_of(plain(node))
        with self.noting(node):
            compile_expression(source, args, None if of_old_data else self.data)
            for name in asked_of("in_state", source):
                self.chart.find(name)
        return source

    def note(self, node: Any, args: Collection[str]) -> Fields:
        entry = self.mapping(node, "a note", ("type", "data"), ["type"])
        data = self.mapping(entry.get("data"), "a note's data")
        return {
            "type": self.name(entry.get("type"), "a note's type"),
            "data": {self.name(k, "a field"): self.expression(v, args) for k, v in data.items()},
        }

    def approval(self, node: Any) -> Fields | None:
        if not isinstance(node, dict):
            return stored_rule(Approval()) if self.flag(node, "approval") else None
        with self.within("approval"), self.noting(next(iter(node), None)):
            self.mapping(node, "it", ("self", "count", "by", "group", "watch", "expires"))
            people = [self.name(name, "an approver") for name in self.items(node.get("by"))]
            if "by" in node and not people:
                raise BadInput('"by" must name at least one person')
            allow_self = self.flag(node.get("self"), "self")
            count = plain(node.get("count", 1))
            watch = [
                self.choice(name, "field", self.data) for name in self.items(node.get("watch"))
            ]
            rule = Approval(
                count=count,
                by=people,
                allow_self=allow_self,
                group=self.text(node["group"], '"group"') if "group" in node else None,
                watch=watch if "watch" in node else None,
                expires=duration(plain(node["expires"])) if "expires" in node else None,
            )
            return stored_rule(rule)
        return None


def _line_of(entry: dict[str, Any]) -> int | None:
    parts = (*entry, entry.get("dest"), *entry.values())
    return next((part.line for part in parts if isinstance(part, Scalar) and part.line), None)


def _source_of(value: Any) -> str:
    """Text is an expression already. Any other scalar stands for itself."""
    if isinstance(value, str):
        return value.strip() or "''"
    if hasattr(value, "isoformat"):
        return f"{type(value).__name__}('{value.isoformat()}')"
    return show(value) if isinstance(value, bool | None) else repr(value)
