"""What a machine's diagram holds, in any format."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from inner_os.machine.charts.tree import ROOT, Chart
from inner_os.machine.definition import TransitionSpec
from inner_os.machine.expressions.reads import opening_text
from inner_os.machine.model import NEXT_STATE, Machine, Transition

# The two states that stand for all, where each instance lists its own.
THIS, NEXT = "this", "next"


class Arrow(NamedTuple):
    """The transitions from a state to a destination, which may be several states."""

    source: str
    dest: str
    label: str
    back: bool
    needs_approval: bool


class Node(NamedTuple):
    """A `box` is a state with children, and `within` is the box that the node lies in."""

    kind: Literal["state", "box", "history", "start", "junction"]
    within: str
    # Its order from top to bottom, among those of its box.
    place: float
    state: str = ""
    label: str = ""
    final: bool = False
    region: bool = False


class Edge(NamedTuple):
    """One from a start or a history state has no `arrow`. One from a junction has no label."""

    tail: str
    head: str
    arrow: Arrow | None = None
    label: str = ""


class Drawing:
    """Nodes get names of our own, so that a state's name is only ever a label."""

    def __init__(self, machine: Machine, arrows: Iterable[Arrow] | None = None) -> None:
        self.tree, self.initial = machine.tree, machine.initial
        if machine.states_from:
            self.tree, self.initial = Chart([THIS, NEXT], {}), THIS
        own = {THIS: f"a state in {machine.states_from}", NEXT: "the next one"}
        tree, self.arrows = self.tree, arrows_of(machine) if arrows is None else list(arrows)
        states = [state for state in tree.ancestors if state != ROOT]
        self.node = {ROOT: ROOT} | {state: f"s{number}" for number, state in enumerate(states)}
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self._add_start(ROOT, tree.split(self.initial))
        for state in states:
            self._add_state(state, own[state] if machine.states_from else tree.name(state))
        for arrow in self.arrows:
            self._add_arrow(arrow)
        self.inside: dict[str, list[str]] = {}
        for name, node in self.nodes.items():
            self.inside.setdefault(node.within, []).append(name)

    def _add_start(self, parent: str, first: Iterable[str]) -> None:
        box = self.node[parent]
        self.nodes[f"start{box}"] = Node("start", box, -2)
        self.edges += (Edge(f"start{box}", self.node[state]) for state in first)

    def _add_state(self, state: str, label: str) -> None:
        tree, name = self.tree, self.node[state]
        spec = tree.specs[state]
        node = Node("state", self.node[spec.parent], tree.rank.get(state, -1), state, label)
        if spec.history:
            self.nodes[name] = node._replace(
                kind="history", label="H" + "*" * (spec.history == "deep")
            )
            self.edges += (Edge(name, self.node[each]) for each in spec.default)
            return
        self.nodes[name] = node._replace(
            kind="box" if tree.children[state] else "state",
            final=state in tree.final,
            region=tree.specs[spec.parent].parallel,
        )
        if tree.children[state] and not spec.parallel:
            self._add_start(state, tree.first_in(state))

    def _add_arrow(self, arrow: Arrow) -> None:
        tree, source, dests = self.tree, arrow.source, self.tree.split(arrow.dest)
        tail, heads = self.node[source], [self.node[each] for each in dests]
        domain, line = tree.domain(source, dests), (source, *tree.ancestors[source])
        left = line[line.index(domain) - 1]
        # No format can join a box to itself or to what it holds. So an arrow that enters again the
        # box that it left goes by a point outside, as does one that forks.
        is_plain_loop = arrow.dest == source and not tree.children[source]
        if len(dests) > 1 or (left in (dests[0], *tree.ancestors[dests[0]]) and not is_plain_loop):
            junction = f"j{len(self.nodes)}"
            self.nodes[junction] = Node("junction", self.node[domain], tree.rank[left] + 0.5)
            self.edges.append(Edge(tail, junction, arrow, arrow.label))
            self.edges += (Edge(junction, head, arrow) for head in heads)
        else:
            self.edges.append(Edge(tail, heads[0], arrow, arrow.label))


def arrows_of(machine: Machine) -> list[Arrow]:
    """One arrow for each pair of states. Mermaid would draw only the last of several loops."""
    merged: dict[tuple[str, str], Arrow] = {}
    for step in machine.transitions:
        for source in [THIS] if machine.states_from else step.sources:
            arrow = _arrow(machine, step, source)
            if earlier := merged.get(arrow[:2]):
                needs_approval = earlier.needs_approval or arrow.needs_approval
                label = f"{earlier.label}\n{arrow.label}"
                arrow = arrow._replace(label=label, needs_approval=needs_approval)
            merged[arrow[:2]] = arrow
    return list(merged.values())


def _arrow(machine: Machine, step: Transition, source: str) -> Arrow:
    if machine.states_from:
        dest, back = NEXT if step.dest == NEXT_STATE else THIS, False
    else:
        dest, back = step.target(source), step.back and machine.leads_back(step, source)
    spec = machine.spec_of(step)
    conditions, timer, sends = spec.tests(), spec.timer(), sends_text(spec)
    label = step.trigger + (f" [{', '.join(conditions)}]" if conditions else "")
    marks = {
        timer or "": timer,
        "automatic": not step.trigger,
        # Otherwise a loop on a parent starts its children again.
        "stays": step.dest is None and machine.tree.children.get(source),
        "creates": step.creates,
        "needs approval": step.approval,
        "back, on a later day" if machine.per_day else "back": back,
    }
    if marked := [mark for mark, applies in marks.items() if applies]:
        label += f" ({', '.join(marked)})"
    # On a line of its own, so that a long condition cannot crowd it out of a picture.
    lines = [label, f"/ send {sends}"] if sends else [label]
    label = "\n".join(" ".join(line.split()) for line in lines)
    return Arrow(source, dest, label, back, step.approval is not None)


def sends_text(spec: TransitionSpec) -> str:
    """Each command, with the machine that it goes to, or else the expression that says where."""
    sends = []
    for send in spec.send:
        name, slash, _ = opening_text(send.to).partition("/")
        sends.append(f"{send.trigger} to {name if slash else send.to}")
    return ", ".join([*sends, *(f"{name}()" for name in spec.send_code)])
