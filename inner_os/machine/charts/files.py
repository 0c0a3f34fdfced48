"""The `states` of a definition file, to and from their stored form."""

from __future__ import annotations

from typing import Any

from inner_os.machine.charts.tree import MAX_LEVELS, ROOT, Chart, why_not_a_part
from inner_os.machine.definition import StateSpec
from inner_os.machine.model import ON_ENTER, ON_EXIT
from inner_os.machine.shapes import ShapeReader, is_null
from inner_os.machine.values import Fields
from inner_os.text import show

_KEYS = ("name", "children", "initial", "parallel", "final", ON_ENTER, ON_EXIT)
_DEPTHS = ("shallow", "deep")
_HISTORY_KEYS = ("name", "history", "default")


class StateReader(ShapeReader):
    """`read_states` comes first, so that every other part can name any state."""

    def __init__(self) -> None:
        super().__init__()
        # By path, as the file has them.
        self.entries: dict[str, dict[str, Any]] = {}
        self._specs: dict[str, StateSpec] = {}
        self.chart = Chart((), {})

    def read_states(self, node: Any) -> None:
        self._read(node, ROOT, 1)
        is_nested = any(spec.parent for spec in self._specs.values())
        for entry in self.entries.values() if is_nested else ():
            if why := why_not_a_part(entry["name"]):
                self.fault(entry["name"], why)
        with self.noting(None):
            states = [path for path, spec in self._specs.items() if not spec.history]
            self.chart = Chart(states, self._specs)

    def _read(self, node: Any, parent: str, level: int) -> None:
        for item in self.items(node):
            entry = {"name": item}
            if isinstance(item, dict):
                keys = _HISTORY_KEYS if "history" in item else (*_KEYS, "history")
                entry = self.mapping(item, "a state", keys, ["name"])
            if not (name := self.name(entry.get("name"), "a state")):
                continue
            path = f"{parent}/{name}" if parent else name
            if level > MAX_LEVELS or path in self.entries:
                too_deep = f"states are nested past the limit of {MAX_LEVELS} levels"
                twice = f"the state {show(path)} is given twice"
                self.fault(entry["name"], twice if path in self.entries else too_deep)
                continue
            if "parallel" in entry and (entry.get("children") or entry.get("initial")):
                self.fault(entry["name"], f'{show(name)} is parallel: no "children" or "initial"')
            if isinstance(entry.get("parallel"), str) and not is_null(entry["parallel"]):
                self.fault(entry["parallel"], '"parallel" is a list of regions')
            depth = "history" in entry and self.choice(entry["history"], "history", _DEPTHS)
            self.entries[path] = entry
            self._specs[path] = StateSpec(parent, "parallel" in entry, history=depth or None)
            if not depth:
                self._read(entry.get("parallel") or entry.get("children"), path, level + 1)

    def state(self, node: Any, within: str = ROOT, *, or_history: bool = False) -> str:
        if name := self.name(node, "a state"):
            with self.noting(node):
                if (
                    self.chart.specs[path := self.chart.find(name, within)].history
                    and not or_history
                ):
                    self.fault(node, f"{show(name)} is a history state, which is never active")
                return path
        return ""

    def together(self, node: Any, within: str = ROOT) -> list[str]:
        """One state to enter, or several in different regions."""
        items = self.items(node) if isinstance(node, list | tuple) else [node]
        if not items and within == ROOT:
            self.fault(None, "an empty list names no state")
        paths = [self.state(item, within, or_history=True) for item in items]
        if all(paths) and (why := self.chart.why_not_within(within, paths)):
            self.fault(items[0], why)
        return list(dict.fromkeys(filter(None, paths)))

    def placing(self, path: str) -> Fields:
        """A state's stored form, but for what it does on entry and exit."""
        entry, spec = self.entries[path], self._specs[path]
        key, within = ("default", spec.parent) if spec.history else ("initial", path)
        first = [] if is_null(entry.get(key)) else self.together(entry[key], within)
        return {
            "parent": spec.parent,
            "parallel": spec.parallel,
            "history": spec.history,
            key: first,
        }


def as_entries(chart: Chart, structure: Fields, parent: str = ROOT) -> list[Fields]:
    """Stored states, as a file would have them."""
    entries = []
    for path in (*chart.children.get(parent, ()), *chart.histories.get(parent, ())):
        stored = structure.get(path, {})
        entry = {key: v for key, v in stored.items() if v and key not in ("parent", "parallel")}
        if children := as_entries(chart, structure, path):
            entry["parallel" if stored.get("parallel") else "children"] = children
        entries.append({"name": chart.name(path)} | entry)
    return entries
