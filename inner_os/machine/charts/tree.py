"""A chart's states as a tree, and which of them a transition leaves and enters.

The terms and rules are those of the SCXML recommendation, appendix D. A state goes by its path.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import combinations

from inner_os.errors import BadInput
from inner_os.machine.definition import StateSpec
from inner_os.text import listed, show, unknown

ROOT = ""
AND = " + "
MAX_LEVELS = 32
_PLAIN = StateSpec()

# For each history state, where its parent last was.
History = dict[str, list[str]]


def leaves_of(state: str) -> list[str]:
    """The paths in a `state`, for a reader without its machine. Regions share their top state."""
    if AND not in state:
        return [state]
    parts = state.split(AND)
    top = parts[0].partition("/")[0]
    return parts if all(part.startswith(f"{top}/") for part in parts) else [state]


def why_not_a_part(name: str) -> str | None:
    """Why a name cannot be part of a path."""
    if "/" in name or AND in f" {name} " or name in ("*", "=", ">"):
        return f'{show(name)} cannot name a state where states are nested: paths use "/" and " + "'
    return None


class Chart:
    """`states` are in document order, and leave out the history states."""

    def __init__(
        self, states: Sequence[str], structure: Mapping[str, StateSpec], final: Collection[str] = ()
    ) -> None:
        self.specs = dict.fromkeys([ROOT, *states], _PLAIN) | dict(structure)
        self.rank = {state: rank for rank, state in enumerate(states)}
        self.final = frozenset(final)
        self.children: dict[str, list[str]] = {ROOT: []}
        self.histories: dict[str, list[str]] = {}
        # Innermost first, and last the root.
        self.ancestors: dict[str, tuple[str, ...]] = {ROOT: ()}
        for state in (*states, *(name for name in structure if name not in self.rank)):
            spec = self.specs[state]
            is_placed = spec.parent in self.children and state not in self.ancestors
            if not is_placed or bool(spec.history) == (state in self.rank):
                raise BadInput(f"the state {show(state)} is out of place")
            self.ancestors[state] = spec.parent, *self.ancestors[spec.parent]
            if len(self.ancestors[state]) > MAX_LEVELS:
                raise BadInput(f"states are nested past the limit of {MAX_LEVELS} levels")
            if spec.history:
                self.histories.setdefault(spec.parent, []).append(state)
            else:
                self.children[state] = []
                self.children[spec.parent].append(state)
        self.is_nested = len(self.children[ROOT]) < len(self.ancestors) - 1
        self.active = lru_cache(maxsize=1024)(self._active)

    # Names

    def name(self, state: str) -> str:
        parent = self.specs[state].parent
        return state[len(parent) + 1 :] if parent else state

    @cached_property
    def _endings(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for state, ancestors in self.ancestors.items():
            for above in ancestors:
                found.setdefault(state[len(above) + 1 :] if above else state, []).append(state)
        return found

    def find(self, name: str, within: str = ROOT) -> str:
        """The state that a path, or an ending of only one path, names. Or BadInput."""
        if (whole := f"{within}/{name}" if within else name) in self.ancestors and name:
            return whole
        found = [state for state in self._endings.get(name, ()) if within in self.ancestors[state]]
        if len(found) > 1:
            raise BadInput(f"the state {show(name)} is ambiguous: {listed(map(show, found), 'or')}")
        if not found:
            inside = (state for state, above in self.ancestors.items() if within in above)
            is_path = any(mark in name for mark in "/.")
            raise BadInput(unknown("state", name, inside if is_path else map(self.short, inside)))
        return found[0]

    def short(self, state: str) -> str:
        """The shortest ending that names it."""
        endings = (state[len(above) + 1 :] for above in self.ancestors[state][:-1])
        return next((ending for ending in endings if len(self._endings[ending]) == 1), state)

    # Configurations

    def split(self, state: str) -> list[str]:
        """The paths in an instance's `state`, or in a destination."""
        return state.split(AND) if self.is_nested else [state]

    def join(self, active: Iterable[str]) -> str:
        leaves = [state for state in active if not self.children[state]]
        return AND.join(sorted(leaves, key=self.rank.__getitem__))

    def _active(self, state: str) -> frozenset[str]:
        """With all that they lie in. A state of another revision is left out."""
        leaves = [leaf for leaf in self.split(state) if leaf in self.rank]
        return frozenset(leaves).union(*(self.ancestors[leaf][:-1] for leaf in leaves))

    def is_configuration(self, state: str) -> bool:
        leaves = self.split(state)
        is_sound = all(leaf in self.rank for leaf in leaves) and not self.clash(leaves)
        return is_sound and self.join(self.entered(leaves, ROOT, {})) == state

    def is_done(self, state: str, active: Collection[str]) -> bool:
        children = self.children[state]
        if self.specs[state].parallel:
            return all(each in self.final or self.is_done(each, active) for each in children)
        return any(each in self.final and each in active for each in children)

    def _parting(self, one: str, other: str) -> tuple[str, str] | None:
        """The two siblings that they are or lie in. None if one lies in the other."""
        lines = (reversed((state, *self.ancestors[state])) for state in (one, other))
        return next(((a, b) for a, b in zip(*lines, strict=False) if a != b), None)

    def clash(self, states: Iterable[str]) -> tuple[str, str] | None:
        """Two that cannot be active together."""
        for one, other in combinations(dict.fromkeys(states), 2):
            if parting := self._parting(one, other):
                is_history = any(self.specs[each].history for each in parting)
                if is_history or not self.specs[self.specs[parting[0]].parent].parallel:
                    return one, other
        return None

    def comes_before(self, one: str, other: str) -> bool:
        """Order holds among siblings that are not regions."""
        parting = self._parting(one, other)
        if parting is None or not self.rank.keys() >= set(parting):
            return False
        is_region = self.specs[self.specs[parting[0]].parent].parallel
        return not is_region and self.rank[parting[0]] < self.rank[parting[1]]

    def step_back(self, before: Iterable[str], after: Iterable[str]) -> tuple[str, str] | None:
        """An active state, and an earlier sibling that takes its place."""
        was = {self.specs[state].parent: state for state in before}
        for state in sorted(after, key=self.rank.__getitem__):
            old = was.get(self.specs[state].parent)
            if old is not None and self.comes_before(state, old):
                return old, state
        return None

    # Transitions

    def targets(self, named: Iterable[str], history: History) -> list[str]:
        """With each history state replaced by what it stands for."""
        found: list[str] = []
        for state in named:
            if (spec := self.specs[state]).history:
                found += history.get(state) or self.targets(self._default(spec), history)
            else:
                found.append(state)
        return found

    def _default(self, spec: StateSpec) -> Sequence[str]:
        own = self.histories[spec.parent]
        first = [state for state in self.first_in(spec.parent) if state not in own]
        return spec.default or first or self.children[spec.parent][:1]

    def first_in(self, state: str) -> Sequence[str]:
        spec, children = self.specs[state], self.children[state]
        return children if spec.parallel else spec.initial or children[:1]

    def domain(self, source: str, targets: Sequence[str]) -> str:
        """The innermost state, not a parallel one, that a transition stays inside."""
        return next(
            above
            for above in self.ancestors[source]
            if not self.specs[above].parallel
            and all(above in self.ancestors[each] for each in targets)
        )

    def entered(self, targets: Sequence[str], domain: str, history: History) -> list[str]:
        """The targets, the states above them within the domain, and the defaults. In order."""
        found: set[str] = set()
        waiting: list[str] = []

        def add(states: Iterable[str], below: str) -> None:
            for state in states:
                while state != below and state not in found:
                    found.add(state)
                    waiting.append(state)
                    state = self.specs[state].parent

        add(targets, domain)
        for state in waiting:
            if self.specs[state].parallel or found.isdisjoint(self.children[state]):
                add(self.targets(self.first_in(state), history), state)
        return sorted(found, key=self.rank.__getitem__)

    def remembered(self, left: Collection[str]) -> Iterator[tuple[str, list[str]]]:
        """What the history states record when these states are left."""
        for parent in self.histories.keys() & left:
            for state in self.histories[parent]:
                if self.specs[state].history == "deep":
                    inside = (s for s in left if parent in self.ancestors[s])
                    kept = [each for each in inside if not self.children[each]]
                else:
                    kept = [each for each in self.children[parent] if each in left]
                yield state, sorted(kept, key=self.rank.__getitem__)

    def fitting(self, history: History) -> History:
        """Less the entries that another revision's states left."""
        return {
            name: states
            for name, states in history.items()
            if name in self.specs
            and self.specs[name].history
            and self.rank.keys() >= set(states)
            and not self.why_not_within(self.specs[name].parent, states)
        }

    def why_not_within(self, parent: str, states: Sequence[str]) -> str | None:
        """Why they cannot be entered together, inside a parent."""
        if outside := [state for state in states if parent not in self.ancestors.get(state, ())]:
            return f"{show(outside[0])} is not a state" + f" inside {show(parent)}" * bool(parent)
        if clash := self.clash(states):
            return f"{listed(map(show, clash))} cannot be active together"
        return None

    def faults(self) -> Iterator[tuple[str, str]]:
        """Each state that cannot be entered as it says, and why."""
        for state, spec in self.specs.items():
            within, children = spec.parent if spec.history else state, self.children.get(state)
            if why := self.why_not_within(within, spec.default if spec.history else spec.initial):
                yield state, why
            elif spec.history and not (spec.parent and self.children[spec.parent]):
                yield state, "a history state belongs among a parent's other children"
            elif spec.history and not set(spec.default).isdisjoint(self.histories[spec.parent]):
                yield state, "its default cannot be a history state of the same parent"
            elif children and state in self.final:
                yield state, "a final state has no children"
            elif spec.parallel and not children:
                yield state, "it has no region"
