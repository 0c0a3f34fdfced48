"""What may change when a machine is defined again."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from inner_os.errors import BadInput
from inner_os.machine.charts.tree import ROOT, History
from inner_os.machine.migration import Migration
from inner_os.machine.model import Machine
from inner_os.machine.values import Fields
from inner_os.text import listed, show


def renames(old: Machine, new: Machine) -> dict[str, str]:
    """The new path of each state that `renamed` moves, by itself or with its parent.

    Entries that are left over from earlier changes name no state, or one that has stayed.
    """
    if not (old.chart or new.chart):
        return {a: b for a, b in new.spec.renamed.items() if a in old.rank}
    moved = {}
    for name, path in new.spec.renamed.items():
        with suppress(BadInput):
            state = old.find(name)
            has_grown = old.tree.children.get(state) == [] and new.tree.children.get(state)
            if state in old.rank and (state not in new.rank or has_grown):
                moved[state] = path
    for state, spec in old.tree.specs.items():
        if state in moved or state in new.rank or (parent := moved.get(spec.parent)) is None:
            continue
        if (same := f"{parent}/{old.tree.name(state)}") in new.tree.specs:
            moved[state] = same
        elif state in old.rank and (
            not new.tree.children[parent] or parent in old.tree.ancestors[state]
        ):
            # Its parent has become one state, or has been merged into one above.
            moved[state] = parent
    return moved


class Revision(NamedTuple):
    """A machine, the one that it replaced, and the states and fields that it renamed."""

    machine: Machine
    old: Machine
    states: dict[str, str]
    fields: dict[str, str]


def revision_of(new: Machine, old: Machine | None) -> Revision:
    if old is None:
        return Revision(new, new, {}, {})
    return Revision(new, old, renames(old, new), Migration(old, new).renamed)


class Relocation:
    """Where a revision puts an instance. States that it adds are entered by their defaults."""

    def __init__(self, old: Machine, new: Machine) -> None:
        self._old, self._new, self._moved = old, new, renames(old, new)
        self.state = cache(self._state)

    def is_needed(self) -> bool:
        """Whether some instance could be moved, or be left with nowhere to be."""
        old, new = self._old.tree, self._new.tree
        if not (self._old.chart or self._new.chart):
            return bool(old.rank.keys() - new.rank.keys())
        return any(
            state not in new.specs
            or (spec.parent, spec.history) != (new.specs[state].parent, new.specs[state].history)
            or spec.parallel != new.specs[state].parallel
            # A state's first child, or a parallel one's new region, is entered at once.
            or (
                (spec.parallel or old.children.get(state) == [])
                and old.children[state] != new.children[state]
            )
            for state, spec in old.specs.items()
        )

    def _state(self, state: str) -> tuple[str, list[str]]:
        """Its new `state`, and the states that it enters. BadInput if it has none."""
        tree = self._new.tree
        kept = [self._moved.get(each, each) for each in self._old.tree.split(state)]
        if gone := [each for each in kept if each not in tree.rank]:
            raise BadInput(f"the state {show(gone[0])} is gone")
        if clash := tree.clash(kept):
            raise BadInput(f"{listed(map(show, clash))} cannot be active together")
        active, stays = (
            tree.entered(kept, ROOT, {}),
            set(kept).union(*map(tree.ancestors.__getitem__, kept)),
        )
        return tree.join(active), [each for each in active if each not in stays]

    def history(self, history: History) -> History:
        name = self._moved.get
        return self._new.tree.fitting(
            {self._history(key): [name(s, s) for s in states] for key, states in history.items()}
        )

    def _history(self, state: str) -> str:
        """Under whatever name, it is the one of that depth in the same parent."""
        new, spec = self._new.tree, self._old.tree.specs.get(state)
        if (state := self._moved.get(state, state)) in new.specs or spec is None:
            return state
        others = new.histories.get(self._moved.get(spec.parent, spec.parent), ())
        return next((each for each in others if new.specs[each].history == spec.history), state)


def objections(old: Machine, new: Machine) -> Iterator[str]:
    """Why `new` may not replace `old`, whatever instances there are."""
    if old.spec.typed and not new.spec.typed:
        yield f"{old.name} is declared in Python, and a file cannot redefine it"
    if old.spec.personal != new.spec.personal:
        yield '"personal" never changes'
    if old.states_from != new.states_from:
        yield "where a machine takes its states from never changes"
    moved = renames(old, new)
    now = {state: moved.get(state, state) for state in old.states}
    was_before, is_before = old.tree.comes_before, new.tree.comes_before
    for before, after in moved.items():
        # A region that goes, or children that become one state, are merged into what held them.
        is_merged = any(now.get(above) == after for above in old.tree.ancestors[before])
        if before in old.final and after not in new.final and not is_merged:
            yield f"{show(before)} is final, so {show(after)}, which it is renamed to, must be too"
        if not (old.spec.monotonic or new.spec.monotonic) or before not in old.rank:
            continue
        lands = (
            new.tree.entered([after], new.tree.specs[after].parent, {}) if new.chart else [after]
        )
        for other in (state for state in old.states if now[state] in new.rank):
            merged_down = other in lands and was_before(other, before)
            if (
                merged_down
                or (was_before(other, before) and is_before(after, now[other]))
                or (was_before(before, other) and is_before(now[other], after))
            ):
                yield (
                    f"renaming {show(before)} to {show(after)} would change its place beside "
                    f"{show(now[other])}; a monotonic machine keeps the order of its states"
                )
                break


def edits_asked(old: Machine, args: Fields) -> list[str]:
    """Those of a proposed redefinition."""
    return edits(
        shown(old.definition, old.code.fingerprint),
        shown(args["definition"], args.get("fingerprint")),
    )


def shown(definition: Fields, fingerprint: str | None) -> Fields:
    return definition | ({"code of guards and updates": fingerprint} if fingerprint else {})


def edits(old: Fields, new: Fields) -> list[str]:
    """For an approver: a line for each key or transition that goes ("-") or comes ("+")."""
    from difflib import unified_diff

    def line(key: str, part: object) -> str:
        return f" {key}: {json.dumps(part, ensure_ascii=False, default=str)}"

    sides = [
        [line(key, each[key]) for key in old | new if key in each and key != "transitions"]
        for each in (old, new)
    ]
    steps = [[line("transition", step) for step in each["transitions"]] for each in (old, new)]
    changed = (
        text for before, after in (sides, steps) for text in unified_diff(before, after, n=0)
    )
    return [text for text in changed if text.startswith(("- ", "+ "))]
