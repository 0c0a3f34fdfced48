"""An SCXML file that holds only structure, as the document that a YAML file would give."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn
from xml.parsers import expat

from inner_os.errors import BadInput
from inner_os.machine.charts.tree import MAX_LEVELS
from inner_os.machine.syntax import Scalar
from inner_os.text import show

_NAMESPACE = "http://www.w3.org/2005/07/scxml"
_STATES = ("state", "parallel", "final")
# For each element, the attributes and the elements that it may have.
_GRAMMAR = {
    "": ((), ("scxml",)),
    "scxml": (("name", "initial", "version", "datamodel", "binding"), _STATES),
    "state": (("id", "initial"), (*_STATES, "history", "initial", "transition")),
    "parallel": (("id",), ("state", "parallel", "history", "transition")),
    "final": (("id",), ()),
    "history": (("id", "type"), ("transition",)),
    "initial": ((), ("transition",)),
    "transition": (("event", "target", "type"), ()),
}
_ONLY = "only states, history, and transitions with events and targets are read"


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    children: list[_Element]

    def text(self, text: str) -> Scalar:
        return Scalar(text, text, self.line)

    def words(self, attribute: str) -> list[Scalar]:
        return list(map(self.text, self.attributes.get(attribute, "").split()))

    def refuse(self, what: str) -> NoReturn:
        raise BadInput(f"line {self.line}: {what}")


def read_scxml(text: str, name: str) -> dict[str, Any]:
    """`name` is the machine's unless the file gives one."""
    root, steps = _parse(text), list[dict[str, Any]]()
    states = [_state(each, steps) for each in root.children]
    # An event also matches those whose names go on from its own, after a dot.
    events = dict.fromkeys(event for step in steps for event in step["trigger"])
    longer: dict[str, list[str]] = {event: [] for event in events}
    for event in events:
        for start in (event[:place] for place, letter in enumerate(event) if letter == "."):
            longer.get(start, []).append(event)
    return {
        "name": root.text(root.attributes.get("name", name)),
        "states": states,
        "initial": root.words("initial") or [each["name"] for each in states[:1]],
        "transitions": [
            step | {"trigger": trigger}
            for step in steps
            for trigger in {t: 0 for e in step["trigger"] for t in (e, *longer[e])} or [None]
        ],
    }


def _parse(text: str) -> _Element:
    parser, stack = expat.ParserCreate(namespace_separator=" "), [_Element("", {}, 0, [])]

    def start(name: str, attributes: dict[str, str]) -> None:
        space, _, tag = name.rpartition(" ")
        element, parent = _Element(tag, attributes, parser.CurrentLineNumber, []), stack[-1]
        if space not in ("", _NAMESPACE) or tag not in _GRAMMAR[parent.tag][1]:
            element.refuse(
                f"<{tag}> is not supported{f' in <{parent.tag}>' * bool(parent.tag)}; {_ONLY}"
            )
        for key in attributes:
            if key not in _GRAMMAR[tag][0] and not key.endswith(" schemaLocation"):
                element.refuse(f"{show(key.split()[-1])} of <{tag}> is not supported; {_ONLY}")
        if tag in _STATES and len(stack) > MAX_LEVELS + 1:
            element.refuse(f"states are nested past the limit of {MAX_LEVELS} levels")
        parent.children.append(element)
        stack.append(element)

    def refuse(what: str) -> NoReturn:
        raise BadInput(f"line {parser.CurrentLineNumber}: {what}")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
    parser.EntityDeclHandler = lambda *_: refuse("XML entities are not allowed")
    parser.CharacterDataHandler = lambda data: data.isspace() or refuse(f"stray text {show(data)}")
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        why = expat.ErrorString(error.code)
        raise BadInput(f"line {error.lineno}: not valid XML: {why}") from None
    return stack[0].children[0]


def _state(element: _Element, steps: list[dict[str, Any]]) -> dict[str, Any]:
    if not (name := element.text(element.attributes.get("id", ""))):
        element.refuse(f'<{element.tag}> needs an "id", since a journal records states by name')
    if element.tag == "history":
        depth = element.text(element.attributes.get("type", "shallow"))
        return {"name": name, "history": depth, "default": _default(element)}
    state: dict[str, Any] = {"name": name, "final": element.tag == "final"}
    for child in element.children:
        if child.tag == "transition":
            steps.append(_transition(child, name))
        elif child.tag == "initial":
            state["initial"] = _default(child)
        else:
            key = "parallel" if element.tag == "parallel" else "children"
            state.setdefault(key, []).append(_state(child, steps))
    return {"initial": element.words("initial")} | state


def _default(element: _Element) -> list[Scalar]:
    if len(element.children) > 1 or any(each.words("event") for each in element.children):
        element.refuse(f"<{element.tag}> takes one <transition>, without an event")
    return [target for each in element.children for target in each.words("target")]


def _transition(element: _Element, source: Scalar) -> dict[str, Any]:
    if (kind := element.attributes.get("type", "external")) != "external":
        element.refuse(f"type={show(kind)} of <transition> is not supported; {_ONLY}")
    events, step = (
        element.words("event"),
        {"source": source, "dest": element.words("target") or None},
    )
    if events == [f"done.state.{source}"]:
        return step | {"trigger": [], "done": True}
    for event in events:
        if event.startswith("done.state"):
            element.refuse(f"the event {show(event)} is supported only alone, on that state itself")
        if "*" in event or event.endswith("."):
            element.refuse(f"the event {show(event)} is not supported: name each trigger in full")
    return step | {"trigger": events}
